"""Turns a small flock into real objects with actions."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.progress import Notifier
from ...bake.preview import live as previews
from ...base import compat, key_arrays, timeline
from ...base.scratch import helpers, temporary_scene
from ...kinds.flock.playback import RANDOM_ATTRIBUTE
from ...nodes import playback
from ...sampling.mesh_proxy import vertices_of
from ...scene import simulation
from . import checks, twins

#: More objects than this make Blender slow, so they have to be asked for.
LIMIT = 500


def count_of(obj: bpy.types.Object) -> int:
    """How many objects it would become. Raises if it cannot be converted."""
    if simulation.kind_of(obj).name != "flock":
        raise InputError("only a flock can be converted to keyframes. Publish it as USD instead.")
    simulation.require_editable(obj)
    return checks.whole_bake(obj)[1].outputs["points"]["count"]


def convert(obj: bpy.types.Object, limit: int, notify: Notifier) -> list[bpy.types.Object]:
    count, scene = count_of(obj), simulation.scene_of(obj)
    if count > limit:
        raise InputError(
            f"it has {count:,} boids, and more than {limit:,} objects would make Blender slow. "
            "Lower its count and bake again, raise the limit, or publish it as USD."
        )
    checks.say_if_stale(obj, "converting", notify)
    start, end = timeline.span(scene)
    frames, unit = np.arange(start, end + 1), playback.unit_played(obj)
    with previews.withdrawn(), temporary_scene(scene) as scratch, helpers(scratch) as made:
        drawn = twins.Flock(obj, made, retimed=True)
        shown = [drawn.at(frame) for frame in frames.tolist()]
        # Each as [boid, frame, ...].
        places, turns, sizes, poses = (
            np.stack([getattr(boids, name) for boids in shown], axis=1)
            for name in ("position", "rotation", "scale", "pose")
        )
        places, sizes = places / unit, sizes / unit
        collection = bpy.data.collections.new(f"{obj.name} Keyframes")
        each, still, boids = drawn.poses_each, {}, []
        for index in range(count):
            name, first = f"{obj.name} {index:03}", poses[index, 0] // each * each
            cycle = drawn.poses[first : first + each]
            flaps = np.ptp(poses[index]) > 0 and len({len(m.vertices) for m in cycle}) == 1
            if not flaps and poses[index, 0] not in still:
                still[poses[index, 0]] = drawn.poses[poses[index, 0]].copy()
            boid = bpy.data.objects.new(name, cycle[0].copy() if flaps else still[poses[index, 0]])
            boid.data.name = name
            # Materials look for it on the instance, and failing that on the object.
            boid[RANDOM_ATTRIBUTE] = float(shown[0].random[index])
            _key_motion(boid, frames, places[index], turns[index], sizes[index])
            if flaps:
                _key_poses(boid, frames, cycle, poses[index] - first)
            collection.objects.link(boid)
            boids.append(boid)
    scene.collection.children.link(collection)
    obj.hide_render = True
    for layer in scene.view_layers:
        layer.update()
        if obj.name in layer.objects:
            obj.hide_set(True, view_layer=layer)
    return boids


def _key_motion(
    boid: bpy.types.Object,
    frames: np.ndarray,
    places: np.ndarray,
    turns: np.ndarray,
    sizes: np.ndarray,
) -> None:
    # q and -q are one rotation, but keys that change sign spin the long way round in between.
    flips = np.einsum("ij,ij->i", turns[1:], turns[:-1]) < 0
    signs = np.cumprod(np.where([False, *flips], -1, 1))
    channels = {"location": places, "rotation_quaternion": turns * signs[:, None]}
    if np.ptp(sizes) > 0:
        channels["scale"] = sizes[:, None].repeat(3, axis=1)
    boid.rotation_mode, boid.scale = "QUATERNION", [sizes[0]] * 3
    for path, values in channels.items():
        setattr(boid, path, values[0])
        for index, column in enumerate(values.T):
            _key(compat.ensure_fcurve(boid, path, index), frames, column)


def _key_poses(
    boid: bpy.types.Object, frames: np.ndarray, cycle: list[bpy.types.Mesh], poses: np.ndarray
) -> None:
    """A shape key for each pose but the first, which is the basis."""
    boid.shape_key_add(name="Basis")
    for index, mesh in enumerate(cycle[1:], 1):
        shape = boid.shape_key_add(name=f"Pose {index}", from_mix=False)
        shape.data.foreach_set("co", vertices_of(mesh).ravel())
        weights = (poses == index).astype(float)
        shape.value = weights[0]
        steps = np.diff(weights) != 0
        needed = np.r_[True, steps] | np.r_[steps, True]
        curve = compat.ensure_fcurve(boid.data.shape_keys, shape.path_from_id("value"), 0)
        _key(curve, frames[needed], weights[needed])


def _key(curve: bpy.types.FCurve, frames: np.ndarray, values: np.ndarray) -> None:
    curve.keyframe_points.add(len(frames))
    key_arrays.write(curve, co=np.column_stack([frames, values]), interpolation="LINEAR")
    curve.update()
