"""The objects that an emitter preset adds: a mesh to emit from, and colliders."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.settings import Values
from ....core.pipeline import presets
from ...assets import preset_colliders, solids
from ...base import units
from ...scene import simulation
from . import goals, look
from .release import sweep


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Make what a preset's scene table asks for. The artist's own mesh is left as it is."""
    is_artists = bool(len(obj.data.vertices) or given.get("source_object"))
    if is_artists:
        if "show_emitter" not in given:  # A preset hides only the mesh that it would have made.
            simulation.store_values(obj, {"show_emitter": True})
    elif "source" in scene:
        _shape_source(obj, scene["source"])
    elif "dissolve" in scene:
        sweep.add_subject(obj)
    if "dissolve" in scene:
        (fitted,) = sweep.set_up(
            [obj], scene["dissolve"], simulation.solver_values(obj), is_artists
        )
        simulation.store_values(obj, {name: fitted[name] for name in fitted.keys() - given.keys()})
        look.changed(obj, None)
    if "goal" in scene:
        goals.add_shapes(obj, scene["goal"], given)
    for layout in () if "colliders" in given else scene.get("colliders", ()):
        preset_colliders.add(obj, layout)


def fitted_preset(obj: bpy.types.Object, layout: Values) -> Values:
    """Fit the dissolve to the source of an emitter that is there already."""
    if "dissolve" not in layout:
        return {}
    return sweep.set_up([obj], layout["dissolve"], _dissolve().settings)[0]


def _dissolve() -> presets.Preset:
    return presets.load("dissolve", presets.BUILT_IN, "emitter")


def dissolve_as_one(emitters: list[bpy.types.Object]) -> list[Values]:
    """Give new emitters one sweep, and return the settings of the dissolve for each."""
    preset = _dissolve()
    for emitter in emitters:
        emitter.procanim.stage = preset.stage
    fitted = sweep.set_up(emitters, preset.scene["dissolve"], preset.settings)
    return [preset.settings | each for each in fitted]


def _shape_source(obj: bpy.types.Object, layout: Values) -> None:
    """Give the emitter a level ellipse that faces up, or a drum on that, and move it into place."""
    unit = units.of(obj)
    if "size" in layout:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        rim = np.column_stack([np.cos(angles), np.sin(angles)]) * layout["size"] / 2 / unit
        points, faces = np.column_stack([rim, 0 * angles]), [tuple(range(len(rim)))]
        if "height" in layout:
            top = np.add(points, (0, 0, layout["height"] / unit))
            points, faces = solids.loft(np.array([points, top]))
        obj.data.from_pydata(points.tolist(), [], faces)
    obj.location += Vector(layout.get("location", (0, 0, 0))) / unit
