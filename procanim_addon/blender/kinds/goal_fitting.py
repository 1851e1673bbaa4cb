"""Fits the size of the Add button's sparks and boids to the goal that the artist picks.

Only what is still as ProcAnim left it is changed, and that goes back when the goal is cleared.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from bpy.types import Object

from ...core.base.settings import Values
from ...core.geometry.arrays import area_vectors
from ..base import dependencies, units
from ..base.placement import world_matrix
from ..nodes import playback
from ..sampling import goal_arrays, mesh_proxy
from ..scene import mesh_inputs, simulation

#: Beside the settings, as JSON: the name of the `goal`, and the `values` that were fitted to it.
_RECORD = "fitted_to_goal"


def fit(
    obj: Object, usual: Values, suit: Callable[[Callable[[float], float]], Values], again: bool
) -> None:
    """Fit the settings in `usual` that have those values, or the ones that they were fitted to.

    `suit` is given a function from a count to the distance between so many on the goal, or to 0 if
    that is not known, and returns the new values. With `again`, a goal that has been fitted to is
    measured anew, unless it is animated: the result would then depend on the playhead.
    """
    stored = simulation.stored(obj)
    goal, record = stored.goal, json.loads(stored.get(_RECORD, "{}"))
    if not (goal or record) or simulation.is_linked(obj) or not playback.modifier_of(obj):
        return
    parts = goal_arrays.parts_of(goal, obj) if goal else []
    is_known = goal and goal.name == record.get("goal")
    if is_known and not (again and all(map(_is_still, parts))):
        return
    left = usual | record.get("values", {})
    free = [name for name in usual if _is_left_at(obj, name, left[name])]
    wanted = usual | suit(partial(_spacing, parts)) if parts and free else usual
    changes = {name: wanted[name] for name in free if wanted[name] != left[name]}
    if not goal:
        del stored[_RECORD]
    elif changes or not is_known:
        stored[_RECORD] = json.dumps({"goal": goal.name, "values": left | changes})
    simulation.store_values(obj, changes)


def _is_still(part: Object) -> bool:
    return not dependencies.can_move(part) and not mesh_inputs.can_deform(part)


def _is_left_at(obj: Object, name: str, value: float) -> bool:
    setting, path = simulation.kind_of(obj).setting(name), ""
    if playback.in_modifier(setting):
        path = playback.input_path(playback.require_modifier(obj), setting.label)
    is_keyed = dependencies.is_animated(obj, path or simulation.data_path(obj, setting))
    return not is_keyed and bool(np.isclose(simulation.value_of(obj, setting), value))


def _spacing(parts: list[Object], count: float) -> float:
    area, length = np.sum(list(map(_size, parts)), axis=0)
    return float(np.sqrt(area / count) if area else length / count)


def _size(part: Object) -> tuple[float, float]:
    """Return the area of an object's faces and the length of its edges, in metres."""
    if part.type in ("EMPTY", "CURVES") or simulation.is_simulation(part):
        return 0.0, 0.0
    evaluated = part.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not (mesh := evaluated.to_mesh()):
        return 0.0, 0.0
    surface = mesh_proxy.surface_of(mesh)
    evaluated.to_mesh_clear()
    points = surface.vertices @ np.array(world_matrix(part))[:3, :3].T * units.of(part)
    areas = np.linalg.norm(area_vectors(points, surface.triangles), axis=1) / 2
    return areas.sum(), np.linalg.norm(np.diff(points[surface.edges], axis=1), axis=2).sum()
