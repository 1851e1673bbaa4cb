"""Turns a flock's boids into real objects with actions."""

from __future__ import annotations

import bpy
import numpy as np

from ...base import compat, key_arrays
from ...base.scratch import Helpers
from ...nodes import playback
from ...sampling.mesh_proxy import vertices_of
from .instances import Instances
from .playback import RANDOM_ATTRIBUTE


def make_boids(obj: bpy.types.Object, frames: np.ndarray, made: Helpers) -> list[bpy.types.Object]:
    """Return an object for each boid, keyed on these frames as the flock is drawn."""
    drawn, unit = Instances(obj, made, retimed=True), playback.unit_played(obj)
    shown = [drawn.at(frame) for frame in frames.tolist()]
    # Each as [boid, frame, ...].
    positions, orientations, sizes, poses = (
        np.stack([getattr(boids, name) for boids in shown], axis=1)
        for name in ("position", "rotation", "scale", "pose")
    )
    positions, sizes = positions / unit, sizes / unit
    each, still, boids = drawn.poses_each, {}, []
    for index in range(len(positions)):
        name, first = f"{obj.name} {index:03}", poses[index, 0] // each * each
        cycle = drawn.poses[first : first + each]
        flaps = np.ptp(poses[index]) > 0 and len({len(m.vertices) for m in cycle}) == 1
        if not flaps and poses[index, 0] not in still:
            still[poses[index, 0]] = drawn.poses[poses[index, 0]].copy()
        boid = bpy.data.objects.new(name, cycle[0].copy() if flaps else still[poses[index, 0]])
        boid.data.name = name
        # Materials look for it on the instance, and failing that on the object.
        boid[RANDOM_ATTRIBUTE] = float(shown[0].random[index])
        _key_motion(boid, frames, positions[index], orientations[index], sizes[index])
        if flaps:
            _key_poses(boid, frames, cycle, poses[index] - first)
        boids.append(boid)
    return boids


def _key_motion(
    boid: bpy.types.Object,
    frames: np.ndarray,
    positions: np.ndarray,
    orientations: np.ndarray,
    sizes: np.ndarray,
) -> None:
    # q and -q are one rotation, but keys that change sign spin the long way round in between.
    flips = np.einsum("ij,ij->i", orientations[1:], orientations[:-1]) < 0
    signs = np.cumprod(np.where([False, *flips], -1, 1))
    channels = {"location": positions, "rotation_quaternion": orientations * signs[:, None]}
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
    """Add and key a shape key for each pose that shows. The cycle's first is the basis."""
    boid.shape_key_add(name="Basis")
    for index in np.unique(poses[poses > 0]).tolist():
        shape = boid.shape_key_add(name=f"Pose {index}", from_mix=False)
        shape.data.foreach_set("co", vertices_of(cycle[index]).ravel())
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
