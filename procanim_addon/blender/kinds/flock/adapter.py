"""The flock's Blender side."""

from __future__ import annotations

import itertools
from typing import Any

import bpy
import numpy as np

from ....core.base.job import Arrays
from ....core.base.settings import Setting
from ....core.solvers.flock import builds
from ...base import units
from ...base.bulk import column
from ...nodes import playback
from ...sampling import fields, goal_arrays, ground_arrays, guide_arrays
from ...sampling.samples import Request, Samples, joined
from ...scene import gas_source, simulation
from ..adapters import Adapter
from . import fitting, materials, perches, scene_objects
from .playback import WIRING, build
from .posing import table


class FlockAdapter(Adapter):
    coerce = staticmethod(scene_objects.coerce)
    add_helpers = staticmethod(scene_objects.add_helpers)
    fit_to_choice = staticmethod(fitting.fit_to_goal)
    place = staticmethod(fitting.place)
    result = perches.Boids()

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        if modifier := simulation.add_playback(obj, WIRING, build):
            playback.set_inputs(modifier, {"Material": materials.plain()})
            self.changed(obj, None)
        elif table.is_due(obj):  # As when its ground has been deleted.
            self.changed(obj, None)

    def changed(self, obj: bpy.types.Object, setting: Setting | None) -> None:
        modifier, flock = playback.modifier_of(obj), simulation.stored(obj)
        if modifier is None:
            return
        radius = flock.spawn_radius * units.of(obj)
        radii = [radius, radius * flock.spawn_flatness]
        playback.set_inputs(
            modifier, {"Count": flock.count, "Spawn Radius": radii[0], "Spawn Height": radii[1]}
        )
        was_due = table.is_due(obj)
        if setting is None or setting.is_look or was_due:
            table.show(obj, modifier)
        if setting and (setting.is_look or setting.name == "ground" or was_due):
            fitting.fit(obj)

    def further_request(self, obj: bpy.types.Object) -> Request:
        requests = [fields.request(obj), guide_arrays.request(obj), goal_arrays.request(obj)]
        role, request = table.role_of(obj), joined(requests)
        return joined([request, ground_arrays.request(obj, role)]) if role else request

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        flock = simulation.stored(obj)
        return [*filter(None, (flock.leader, flock.bounds)), *_predators(obj)]

    def describe(self, obj: bpy.types.Object) -> Any:
        flock = simulation.stored(obj)
        box = _local_corners(flock.bounds).tolist() if flock.bounds else None
        has_leader = bool(flock.leader and flock.leader.users_collection)
        plain = (
            has_leader,
            box,
            len(_predators(obj)),
            *fields.describe(obj),
            *goal_arrays.describe(obj),
        )
        role = table.role_of(obj)
        if role == "perch" and (share := perches.share(obj)):
            plain = *plain, share
        return (*plain, role, builds.encoded(table.builds_of(obj))) if role else plain

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = {"origin": samples.matrices[obj][0, :3, 3]} | fields.static(obj)
        arrays |= guide_arrays.static(obj, samples)
        arrays |= goal_arrays.static(obj, samples)
        if role := table.role_of(obj):
            surface = ground_arrays.static if role == "ground" else perches.static
            arrays |= surface(obj, samples) | builds.arrays(table.builds_of(obj))
        return arrays

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        flock = simulation.stored(obj)
        predators = np.zeros((len(samples.matrices[obj]), len(_predators(obj)), 3))
        for index, predator in enumerate(_predators(obj)):
            predators[:, index] = samples.matrices[predator][:, :3, 3]
        arrays = {"predators": predators} | fields.animated(obj, samples)
        arrays |= guide_arrays.animated(obj, samples)
        arrays |= goal_arrays.animated(obj, samples)
        if flock.leader:
            arrays["leader"] = samples.matrices[flock.leader][:, :3, 3]
        if flock.bounds:
            matrix = samples.matrices[flock.bounds]
            corners = matrix[:, :3, :3] @ _local_corners(flock.bounds).T + matrix[:, :3, 3:]
            arrays["bounds"] = np.stack([corners.min(axis=2), corners.max(axis=2)], axis=1)
        return arrays

    def joins_ends_of(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        """Animals cannot step sideways, so a herd that has to turn back is left to slide a bit."""
        leader = simulation.stored(obj).leader
        return [leader] if leader and table.role_of(obj) != "ground" else []

    def notices(self, obj: bpy.types.Object) -> list[str]:
        sentences = fields.notices(obj, wind_flow=False) + gas_source.notices(obj)
        sentences += goal_arrays.notices(obj) + fitting.goal_notices(obj)
        if role := table.role_of(obj):
            sentences += ground_arrays.notices(obj, role)
        if role == "ground" and simulation.stored(obj).perch:
            sentences.append(
                "A herd does not fly, so its Perch is ignored. For birds that land on the ground, "
                "clear Ground and put that in the Perch."
            )
        return sentences


def _predators(obj: bpy.types.Object) -> list[bpy.types.Object]:
    collection = simulation.stored(obj).predators
    return [other for other in collection.all_objects if other != obj] if collection else []


def _local_corners(box: bpy.types.Object) -> np.ndarray:
    if box.type == "EMPTY":
        points = np.outer([-1, 1], [box.empty_display_size] * 3)
    elif box.type == "MESH" and box.data.vertices:
        # From the mesh itself: `bound_box` is stale while the object is hidden.
        points = column(box.data.vertices, "co", "f4", 3)
    else:
        points = np.array(box.bound_box)
    extents = zip(points.min(axis=0), points.max(axis=0), strict=True)
    return np.array(list(itertools.product(*extents)), float)


ADAPTER = FlockAdapter()
