"""A setting is declared once; properties, panels, presets, `--set` and the docs derive from it."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import ramp_stops
from .errors import InputError

Values: TypeAlias = dict[str, Any]

#: The type of a setting that is an object or a collection, as the artist chooses.
OBJECTS = "object or collection"
#: Setting types whose value is a Blender data-block.
POINTERS = ("object", "collection", OBJECTS, "material", "image")
#: Setting types whose value is a list of stops: numbers for a curve, and colours for a gradient.
RAMPS = ("curve", "gradient")
LOOK = "Look"
#: Blender's frames go this far on either side of zero.
LAST_FRAME = 1_048_574

_MAX_VALUE = {"int": 2**31 - 1, "float": 1e9, "vector": 1e9}
_DEGREES = re.compile(r"(.+?)\s*(?:°|deg|degrees)(?:/s)?")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting: its type, default, limits and place in the panel."""

    name: str
    type: str  # bool, int, float, vector, enum, text, or one of POINTERS or RAMPS.
    default: Any
    tooltip: str
    group: str = ""  # Its sub-panel; none for the main settings.
    unit: str = ""
    minimum: float = 0
    maximum: float | None = None
    soft_maximum: float | None = None  # Where dragging stops; typing goes on.
    choices: tuple[str, ...] = ()
    keyable: bool = False
    title: str = ""  # Where the name does not read well as a label.
    #: Shown only while another setting has one of these values, or with none given is set.
    needs: tuple[Any, ...] = ()
    #: For text with a grammar: checks what is given, and returns the text to store.
    as_text: Callable[[Any], str] | None = None
    #: Text that names a bone of its own armature, which presets therefore leave alone.
    names_bone: bool = False
    #: It is accepted because every kind has it, but has no effect and is not shown.
    unused: bool = False
    #: A Look setting whose input or ramp a node group only gains once it is needed.
    on_demand: bool = False

    @property
    def label(self) -> str:
        return self.title or self.name.replace("_", " ").title()

    @property
    def description(self) -> str:
        return f"{self.tooltip} ({self.unit})" if self.unit else self.tooltip

    @property
    def is_look(self) -> bool:
        """Whether it changes only how a bake is drawn, and so needs no re-bake."""
        return self.group.endswith(LOOK)

    @property
    def limits(self) -> tuple[Any, Any]:
        low, high = self.minimum, _MAX_VALUE[self.type] if self.maximum is None else self.maximum
        return (int(low), int(high)) if self.type == "int" else (float(low), float(high))

    def checked(self, value: Any) -> Any:
        """Convert `value` to this setting's type, or refuse it. Text is parsed, as for `--set`."""
        if self.as_text:
            return self.as_text(value)
        if self.type == "enum":
            choice = str(value).strip().lower()
            if choice not in self.choices:
                raise self._refusal(value, f"one of {', '.join(self.choices)}")
            return choice
        if self.type == "bool":
            truth = _TRUTH.get(str(value).strip().lower())
            if truth is None:
                raise self._refusal(value, "true or false")
            return truth
        if self.type == "text":
            if not isinstance(value, str | None):
                raise self._refusal(value, "a name")
            return value or ""
        if self.type in RAMPS:
            try:
                return ramp_stops.checked(value, colours=self.type == "gradient")
            except ValueError as wanted:
                raise self._refusal(value, str(wanted)) from None
        return self._vector(value) if self.type == "vector" else self._number(value)

    def _vector(self, value: Any) -> tuple[float, ...]:
        parts = re.split(r"\s*,\s*|\s+", value.strip("()[] ")) if isinstance(value, str) else value
        try:
            x, y, z = map(self._number, parts)
        except (InputError, TypeError, ValueError):
            raise self._refusal(value, "three numbers, such as 0, 0, 1.5") from None
        return x, y, z

    def _number(self, value: Any) -> float:
        low, high = self.limits
        number = self._parse(value) if isinstance(value, str) else value
        whole = self.type == "int"
        if (
            isinstance(number, numbers.Real)
            and not isinstance(number, bool)
            # The slack lets a limit that went through Blender's float32 come back.
            and low - abs(low) * 1e-7 <= number <= high + abs(high) * 1e-7
            and (not whole or (number % 1 == 0 and low <= number <= high))
        ):
            return int(float(number)) if whole else min(max(float(number), low), high)
        wanted = f"a {'whole ' if whole else ''}number from {low:,.10g} to {high:,.10g} {self.unit}"
        hint = "; for degrees write '90deg'" if self.unit.startswith("rad") else ""
        raise self._refusal(value, wanted.strip() + hint)

    def _parse(self, text: str) -> float | None:
        degrees = _DEGREES.fullmatch(text.strip()) if self.unit.startswith("rad") else None
        try:
            return math.radians(float(degrees[1])) if degrees else float(text)
        except ValueError:
            return None

    def _refusal(self, value: Any, wanted: str) -> InputError:
        return InputError(f"{self.name} cannot be {value!r}. Set it to {wanted}.")


def number(name: str, default: float, tooltip: str, **details: Any) -> Setting:
    """Declare a float setting, keyable unless told otherwise."""
    return Setting(name, "float", default, tooltip, **{"keyable": True, **details})


def vector(name: str, default: tuple[float, ...], tooltip: str, **details: Any) -> Setting:
    """Declare a keyable setting of three floats."""
    floats = tuple(map(float, default))
    return Setting(name, "vector", floats, tooltip, keyable=True, minimum=-1e9, **details)


_FRAMES: Values = {"group": "Time", "minimum": -LAST_FRAME, "maximum": LAST_FRAME}
_FRAMES["needs"] = ("custom_range",)

#: What every simulation has.
# fmt: off
COMMON = (
    Setting("custom_range", "bool", False, "Bake a custom frame range instead of the scene's",
            group="Time"),
    Setting("frame_start", "int", 1, "First frame to bake", **_FRAMES),
    Setting("frame_end", "int", 250, "Last frame to bake", **_FRAMES),
    number("preroll", 0.0,
           "Time to simulate before the first frame, so that the shot starts already settled",
           group="Time", unit="s", maximum=3600, soft_maximum=30, keyable=False, title="Pre-roll"),
    Setting("substeps", "int", 0,
            "Solver steps per frame. 0 chooses them from the frame rate and the settings",
            group="Time", maximum=1000, soft_maximum=16),
    Setting("seed", "int", 0, "Random seed. Change it to get a different version of the same shot",
            group="Time"),
    Setting("colliders", "collection", None,
            "Use only the colliders in this collection. "
            "If empty, all colliders in the scene are used", group="Advanced",
            title="Collision Collection"),
    number("time_offset", 0.0, "Delay the playback of the bake by this many frames", group=LOOK,
           unit="frames", minimum=-1e6, maximum=1e6),
    number("playback_speed", 1.0, "Playback speed of the bake. Values below 1 give slow motion",
           group=LOOK, maximum=100, soft_maximum=4, title="Speed"),
    Setting("thin_viewport", "bool", True,
            "Show less in the viewport to keep it fast: at most 100,000 points, 5,000 when drawn "
            "as streaks or as one mesh, and coarser snow. Renders always show everything",
            group=LOOK),
)
#: For the kinds that can repeat. See `Job.period`.
LOOP = Setting("loop", "bool", False,
               "Make the motion repeat over the frame range with no visible seam, and play on "
               "before and after it", group="Time")
# fmt: on
