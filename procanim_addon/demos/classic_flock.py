"""Fits a flock and a studio shot to a leader path of any size and speed, for `procanim flock`."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ..blender.bake import setup
from ..blender.base import compat
from ..blender.base.scenes import scene_of
from ..blender.scene import simulation
from ..core.base.settings import Values
from .timing import frame_scale

#: The settings' defaults suit a path up to about this wide (m), flown this fast (m/s).
_USUAL_WIDTH, _USUAL_SPEED = 25.0, 6.0


def fit_to_leader(obj: bpy.types.Object, keep_range: bool) -> Values:
    """Scale the flock's lengths and times to its leader's, and return a scene layout for it."""
    flock, scene = simulation.stored(obj), scene_of(obj)
    curves = [curve for curve in compat.fcurves(flock.leader) if curve.data_path == "location"]
    start, end = curves[0].range()
    frames = np.linspace(start, end, min(20 * len(curves[0].keyframe_points), 20_000))
    path = np.array([[curve.evaluate(frame) for curve in curves] for frame in frames])
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    speed = np.percentile(steps, 90) / (frames[1] - frames[0]) * simulation.frame_rate(scene)
    low, high = path.min(axis=0), path.max(axis=0)

    # The same flock in other units: `size` times as large, and `pace` times as quick.
    size = float(np.clip(np.linalg.norm(high - low) / _USUAL_WIDTH or 1, 1e-3, 1e4))
    pace = float(np.clip(speed / (size * _USUAL_SPEED), 0.25, 8))
    factors = {
        "range": 1 if keep_range else size,
        "scale": 1.4 * size,
        "spawn_radius": 0.5 * size * (flock.count / 1000) ** (1 / 3),
        "spawn_speed": size * pace,
        "max_speed": size * pace,
        "max_force": size * pace**2,
        "banking": min(1 / (size * pace**2), 100),
        "follow_time": 1 / pace,
        "avoidance_gain": min((size * pace) ** 2, 1e4),
        "alignment_gain": pace,
        "cohesion_gain": pace**2,
        "follow_gain": pace,
    }
    declared = simulation.kind_of(obj).settings
    setup.update(obj, {k: simulation.value_of(obj, declared[k]) * f for k, f in factors.items()})

    centre = ((low + high) / 2).tolist()
    margin = size * 3.5 * (flock.count / 1000) ** (1 / 3)
    radius = np.linalg.norm(path - centre, axis=1).max() + margin
    location = (centre + radius * np.array([0.4, -2.4, 1.0])).tolist()
    return {
        "set": "studio",
        "frames": (math.ceil(end - 1e-3) - scene.frame_start + 1) / frame_scale(scene),
        "floor": float(low[2] - 1.2 * margin),
        "camera": {"lens": 40, "location": [location] * 2, "target": [centre] * 2},
    }
