"""How a setting's unit is shown: in its field where Blender can do that, and else in its label."""

from __future__ import annotations

from typing import Any

from ...core.base.settings import Setting
from ..nodes.playback import in_modifier

#: The arguments of a float property by which Blender writes a unit, or part of it, in the field.
#: Mass is not here: Blender would show it times the cube of Unit Scale.
_FIELDS: dict[str, dict[str, Any]] = {
    "m": {"subtype": "DISTANCE"},
    "m/s": {"unit": "VELOCITY"},
    "m/s²": {"unit": "ACCELERATION"},
    "s": {"subtype": "TIME_ABSOLUTE", "unit": "TIME_ABSOLUTE"},
    "K": {"unit": "TEMPERATURE"},
    "rad": {"subtype": "ANGLE"},
    "rad/s": {"subtype": "ANGLE"},
}
#: The same for a vector.
_VECTOR_FIELDS: dict[str, dict[str, Any]] = {
    "m/s": {"subtype": "VELOCITY"},
    "m/s²": {"subtype": "ACCELERATION"},
    "rad/s": {"subtype": "EULER"},
    "RGB": {"subtype": "COLOR"},
}
#: Decimals, for units whose usual values are small. A leaf's drag is a few thousandths.
_PRECISIONS = {"N·s/m": 3, "N·m²": 3, "m²/s": 4}
#: Units as a label has them. The field of an angle per second shows the degrees.
_WRITTEN = {"1/s": "/s", "1/s²": "/s²", "rad/s": "/s"}


def field_options(setting: Setting) -> dict[str, Any]:
    """Return the arguments that give a float or vector property its unit and decimals."""
    if setting.type == "vector":
        return _VECTOR_FIELDS.get(setting.unit, {"subtype": "XYZ"})
    if setting.unit in _PRECISIONS:
        return {"precision": _PRECISIONS[setting.unit]}
    return _FIELDS.get(setting.unit, {})


def caption(setting: Setting) -> str:
    """Return a setting's label, with as much of its unit as its field does not show."""
    fields = {"float": _FIELDS, "vector": _VECTOR_FIELDS}.get(setting.type, {})
    # A modifier's inputs are plain numbers, in metres at any Unit Scale.
    in_field = setting.unit in fields and setting.unit != "rad/s" and not in_modifier(setting)
    if not setting.unit or in_field or setting.unit in setting.label.lower().split():
        return setting.label
    return f"{setting.label} ({_WRITTEN.get(setting.unit, setting.unit)})"
