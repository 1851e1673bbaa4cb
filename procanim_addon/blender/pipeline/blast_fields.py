"""Hands a baked explosion's shocks to Blender's rigid bodies, as keyed force fields.

A field pushes all bodies with the same force, and through walls. So each body gets a small one of
its own, at the place where the shock finds it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...core.base.errors import InputError
from ...core.physics.gas_wind.settings import BLAST_FIELD, OUTPUT
from ...core.physics.gas_wind.shock import Shock
from ..bake import status, storage
from ..base import compat, timeline, units
from ..base.scenes import scene_of
from ..nodes import playback
from ..scene import simulation
from . import blast_loads

#: Blender tries every field on every body, so only this many bodies get one of their own.
MAX_OWN = 200
#: In radii of the fireball: the distances between which a field's falloff is fitted.
_NEAR, _FAR = 0.15, 6.0
#: Blender's limit.
_MAX_POWER = 10.0


class _Push(NamedTuple):
    """A field on one frame, in Blender's units."""

    place: np.ndarray
    strength: float
    #: For one that acts on a single body.
    direction: np.ndarray = np.array([0.0, 0.0, 1.0])
    radius: float = 0.0


def of(explosion: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the fields that were made for an explosion in its scene, by name."""
    found = (obj for obj in scene_of(explosion).objects if obj.get(BLAST_FIELD) == explosion)
    return sorted((obj for obj in found if not simulation.is_linked(obj)), key=lambda o: o.name)


def make(
    explosion: bpy.types.Object, charges: list[bpy.types.Object], strength: float
) -> list[bpy.types.Object]:
    """Make the fields, and return them. Those made before are used again."""
    shocks, fps = _shocks(explosion)
    scene = scene_of(explosion)
    world, playhead = scene.rigidbody_world, (scene.frame_current, scene.frame_subframe)
    if not (world and world.collection and any(_is_active(obj) for obj in scene.objects)):
        raise InputError("its scene has no active rigid body. Add those first.")
    if world.point_cache.is_baked:
        raise InputError(
            "the rigid bodies are baked, so nothing can push them. "
            "Delete that bake under Scene > Rigid Body World > Cache."
        )
    hits: dict[int, list[tuple[Shock, float]]] = defaultdict(list)
    for shock in shocks:
        for frame, pace in _crossings(explosion, shock).items():
            hits[frame].append((shock, strength * pace * simulation.frame_rate(scene) / fps))
    fields = _Fields(explosion)
    try:
        with timeline.unstretched(scene):
            for frame in sorted(hits):  # In order, as each shock moves the bodies for the next.
                _hit(explosion, charges, fields, frame, hits[frame])
    finally:
        _forget_frames(scene)
        scene.frame_set(playhead[0], subframe=playhead[1])
    return fields.finish()


def _is_active(obj: bpy.types.Object) -> bool:
    return bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE")


def _forget_frames(scene: bpy.types.Scene) -> None:
    world = scene.rigidbody_world
    world.time_scale = world.time_scale  # This makes Blender drop the frames that it holds.


def _hit(
    explosion: bpy.types.Object,
    charges: list[bpy.types.Object],
    fields: _Fields,
    frame: int,
    shocks: list[tuple[Shock, float]],
) -> None:
    """Key the fields for the shocks of one frame, each with a factor on its air's speed."""
    scene, unit = scene_of(explosion), units.of(explosion)
    world, rate = scene.rigidbody_world, simulation.frame_rate(scene)
    graph, before, now = _play_up_to(scene, frame)
    loads = [blast_loads.loads(explosion, charges, shock, graph) for shock, _ in shocks]
    bodies = [load.obj for load in loads[0]]
    if not bodies:
        return
    places = np.array([now[obj] for obj in bodies])
    masses = np.array([obj.evaluated_get(graph).rigid_body.mass for obj in bodies])
    # Blender divides a strength by the frame rate to get a force, which then acts for a frame.
    to_strength = rate**2 / (world.time_scale or 1)
    wanted, given = np.zeros((2, *places.shape))
    for (shock, factor), own in zip(shocks, loads, strict=True):
        wanted += np.array([load.momentum for load in own]) * factor / unit
        if len(bodies) > MAX_OWN:  # One field does for the typical ones.
            distance, power, speed = _falloff(shock, unit)
            most = float(np.median([load.inertia for load in own])) * speed * factor / unit
            fields.add_wide(frame, _Push(shock.centre / unit, most * to_strength), distance, power)
            offsets = places - shock.centre / unit
            spans = np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9)
            given += most * (1 + (spans - distance).clip(0)) ** -power * offsets / spans
    momenta = wanted - given
    # By how much each body's own field and all fields change its step in a frame.
    kicks, net = np.linalg.norm([momenta, wanted], axis=2) / masses / rate
    travels = net / 2 + np.linalg.norm(places - [before[obj] for obj in bodies], axis=1)
    substeps = world.substeps_per_frame
    for slot, n in enumerate(np.argsort(-kicks, kind="stable")[:MAX_OWN].tolist()):
        if not kicks[n]:
            break
        gaps = np.linalg.norm(places - places[n], axis=1)
        gaps[n] = np.inf
        room, push = (gaps - 1.2 * travels).min(), np.linalg.norm(momenta[n]) * to_strength
        if room > 1.2 * travels[n]:  # No other body can get into this sphere.
            radius = min(room, max(2 * travels[n], max(bodies[n].dimensions) / 2))
        elif kicks[n] > 1.01 * net[n]:  # It holds back a wide field, so it must last as long.
            radius = max(1.2 * travels[n], gaps.min() / 100)
        else:  # In a crowd it gets all in the first substep, in a sphere that it leaves at once.
            radius = max(min(gaps.min() / 100, kicks[n] / substeps / 3), 1e-5)
            push *= substeps
        fields.add_own(slot, frame, _Push(places[n], float(push), momenta[n], radius))


def _play_up_to(
    scene: bpy.types.Scene, frame: int
) -> tuple[bpy.types.Depsgraph, dict[bpy.types.Object, Vector], dict[bpy.types.Object, Vector]]:
    """Simulate up to the frame before this one. Return the bodies' places on the last two."""
    _forget_frames(scene)
    seen = []
    for each in range(min(scene.rigidbody_world.point_cache.frame_start, frame - 1), frame):
        scene.frame_set(each)
        graph = scene.view_layers[0].depsgraph
        if each >= frame - 2:
            bodies = filter(_is_active, scene.objects)
            seen.append({o: o.evaluated_get(graph).matrix_world.to_translation() for o in bodies})
    return graph, seen[0], seen[-1]


class _Fields:
    """An explosion's fields as they are keyed: wide ones, and those for single bodies."""

    def __init__(self, explosion: bpy.types.Object) -> None:
        self._explosion, self._spare = explosion, of(explosion)
        self._wide: list[bpy.types.Object] = []
        self._own: list[bpy.types.Object] = []
        for obj in self._spare:
            for curve in compat.fcurves(obj):
                curve.keyframe_points.clear()
            obj.field.strength = 0

    def add_wide(self, frame: int, push: _Push, distance: float, power: float) -> None:
        self._wide.append(obj := self._next("FORCE"))
        obj.field.distance_min, obj.field.falloff_power = distance, power
        _key(obj, frame, push)

    def add_own(self, slot: int, frame: int, push: _Push) -> None:
        if slot == len(self._own):
            self._own.append(self._next("WIND"))
        _key(self._own[slot], frame, push)

    def finish(self) -> list[bpy.types.Object]:
        """Delete the fields that are no longer needed, and return the others."""
        actions = [obj.animation_data.action for obj in self._spare if obj.animation_data]
        bpy.data.batch_remove(self._spare)
        bpy.data.batch_remove([action for action in actions if action and not action.users])
        return self._wide + self._own

    def _next(self, kind: str) -> bpy.types.Object:
        obj = self._spare.pop(0) if self._spare else _new_field(self._explosion)
        field, is_own = obj.field, kind == "WIND"
        field.type, field.shape, field.flow, field.falloff_power = kind, "POINT", 0, 0
        field.use_max_distance, field.use_min_distance = is_own, not is_own
        return obj


def _shocks(explosion: bpy.types.Object) -> tuple[list[Shock], float]:
    """Return the shocks of the explosion's bake, and its frames a second."""
    state, manifest = status.status(explosion).state, storage.playing_manifest(explosion)
    if state != status.BAKED or manifest is None:
        raise InputError(f"it is {state}. Bake it first, to find when its charges go off.")
    rows = manifest.outputs[OUTPUT].get("shocks")
    if not rows:
        raise InputError(
            "its bake has no shock. Raise shock and violence above 0, "
            "give it a charge that goes off and is no jet, and bake again."
        )
    return [Shock(*row) for row in rows], manifest.fps


def _new_field(explosion: bpy.types.Object) -> bpy.types.Object:
    obj = bpy.data.objects.new(f"{explosion.name} Blast", None)
    obj[BLAST_FIELD], obj.empty_display_size = explosion, 0.1
    _collection(explosion).objects.link(obj)
    if obj.field is None:  # Only an operator can give an object a field.
        with bpy.context.temp_override(object=obj, active_object=obj):
            bpy.ops.object.forcefield_toggle()
    return obj


def _collection(explosion: bpy.types.Object) -> bpy.types.Collection:
    """Return the collection of the explosion's fields, which the rigid bodies feel."""
    scene = scene_of(explosion)
    parent = scene.rigidbody_world.effector_weights.collection or scene.collection
    found = next((c for c in parent.children if c.get(BLAST_FIELD) == explosion), None)
    if found is None:
        found = bpy.data.collections.new(f"{explosion.name} Blast")
        found[BLAST_FIELD] = explosion
        parent.children.link(found)
    return found


def _falloff(shock: Shock, unit: float) -> tuple[float, float, float]:
    """Fit Blender's speed · (1 + r - distance)^-power to the shock's air, in Blender's units."""
    radii = np.geomspace(_NEAR, _FAR, 32) * shock.radius
    wanted, fits = np.log(shock.air_speed(radii)), []
    for distance in np.linspace(0, shock.radius, 21) / unit:
        spans = np.log1p(np.maximum(radii / unit - distance, 0))
        power = min(-np.polyfit(spans, wanted, 1)[0], _MAX_POWER)
        levels = wanted + power * spans
        fits.append((np.ptp(levels), distance, power, math.exp((levels.min() + levels.max()) / 2)))
    return min(fits)[1:]


def _crossings(explosion: bpy.types.Object, shock: Shock) -> dict[int, float]:
    """Return the frames into which the explosion plays past a shock, with its speed there."""
    first, last = timeline.span(scene_of(explosion))
    shown = np.array([playback.frame_shown(explosion, f) for f in range(first - 1, last + 2)])
    paces, found = np.diff(shown), {}
    since, period = shown[1:-1] - shock.frame, playback.period_played(explosion)
    passed = np.ceil(since / period) if period else (since > 0).astype(int)
    for index in np.flatnonzero(np.diff(passed) > 0):
        # No faster than on the frames beside it, so that a cut is not taken for a gale.
        found[first + 1 + int(index)] = min(paces[index + 1], paces[[index, index + 2]].max())
    return found


def _key(obj: bpy.types.Object, frame: int, push: _Push) -> None:
    """Key the field to push on this frame and not on the next. Frames must come in order."""
    turn = Vector(push.direction).to_track_quat("Z", "Y").to_euler()
    keys = {"location": push.place, "rotation_euler": turn, "field.distance_max": [push.radius]}
    for path, values in keys.items():
        for index, value in enumerate(values):
            points = compat.ensure_fcurve(obj, path, index).keyframe_points
            points.insert(frame, value).interpolation = "CONSTANT"
    points = compat.ensure_fcurve(obj, "field.strength", 0).keyframe_points
    for side, value in [(-1, 0.0)] * (not points) + [(0, push.strength), (1, 0.0)]:
        points.insert(frame + side, value).interpolation = "CONSTANT"
    obj.update_tag()
