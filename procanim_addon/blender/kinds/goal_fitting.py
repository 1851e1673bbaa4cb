"""Fits the size of the Add button's sparks and boids to the goal that the artist picks.

Only what is still as ProcAnim left it is changed, and that goes back when the goal is cleared. It
is part of that one edit, so one undo reverts it, and nothing changes later or in a bake.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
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

#: Beside the settings, as JSON: the values that were fitted to the goal.
_RECORD = "fitted_to_goal"


def fit(
    obj: Object,
    chosen: Collection[str],
    usual: Values,
    suit: Callable[[Callable[[float], float]], Values],
) -> None:
    """Fit the settings in `usual` that have those values, or the ones that they were fitted to.

    It acts if the goal is among the settings just `chosen`, and leaves those alone. `suit` is given
    a function from a count to the distance between so many on the goal, or to 0 if that is not
    known, and returns the new values.
    """
    stored = simulation.stored(obj)
    if "goal" not in chosen or not playback.modifier_of(obj):
        return
    parts = goal_arrays.parts_of(stored.goal, obj) if stored.goal else []
    left = usual | json.loads(stored.pop(_RECORD, "{}"))
    free = [name for name in usual if name not in chosen and _is_left_at(obj, name, left[name])]
    wanted = usual | suit(partial(_spacing, parts)) if parts and free else usual
    changes = {name: wanted[name] for name in free if wanted[name] != left[name]}
    if stored.goal:
        stored[_RECORD] = json.dumps(left | changes)
    simulation.store_values(obj, changes)


def room_in_plan(obj: Object, stall: float) -> float | None:
    """Return how many squares of `stall` m² the goal covers from above, or None if that varies."""
    parts = goal_arrays.parts_of(simulation.stored(obj).goal, obj)
    if not all(map(_is_still, parts)):
        return None
    area, length, plan = np.reshape(list(map(_size, parts)), (-1, 3)).sum(axis=0)
    return float(plan / stall if area else length / np.sqrt(stall)) if length else None


def _is_still(part: Object) -> bool:
    return not dependencies.can_move(part) and not mesh_inputs.can_deform(part)


def _is_left_at(obj: Object, name: str, value: float) -> bool:
    setting, path = simulation.kind_of(obj).setting(name), ""
    if playback.in_modifier(setting):
        path = playback.input_path(playback.require_modifier(obj), setting.label)
    is_keyed = dependencies.is_animated(obj, path or simulation.data_path(obj, setting))
    return not is_keyed and bool(np.isclose(simulation.value_of(obj, setting), value))


def _spacing(parts: list[Object], count: float) -> float:
    area, length, _ = np.sum(list(map(_size, parts)), axis=0)
    return float(np.sqrt(area / count) if area else length / count)


def _size(part: Object) -> tuple[float, float, float]:
    """Return an object's area, the length of its edges, and its area from above, in metres."""
    if part.type in ("EMPTY", "CURVES") or simulation.is_simulation(part):
        return 0.0, 0.0, 0.0
    evaluated = part.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not (mesh := evaluated.to_mesh()):
        return 0.0, 0.0, 0.0
    surface = mesh_proxy.surface_of(mesh)
    evaluated.to_mesh_clear()
    points = surface.vertices @ np.array(world_matrix(part))[:3, :3].T * units.of(part)
    vectors = area_vectors(points, surface.triangles) / 2
    length = np.linalg.norm(np.diff(points[surface.edges], axis=1), axis=2).sum()
    plan = max(np.maximum(side * vectors[:, 2], 0).sum() for side in (1, -1))
    return np.linalg.norm(vectors, axis=1).sum(), length, plan
