"""Keyed objects for the tests of curve types."""

import numpy as np

from procanim_addon.blender.base import compat
from support.helpers import empty


def random_points(count, seed, shortest=1, longest=12):
    random = np.random.default_rng(seed)
    gaps = np.exp(random.uniform(np.log(shortest), np.log(longest), count))
    frames = np.round(np.cumsum(gaps) * 16) / 16
    return np.column_stack([frames, random.uniform(-3, 3, count).astype(np.float32)])


def keyed(points):
    """Return an empty with these keys on its height, and their F-curve."""
    obj = empty()
    curve = compat.ensure_fcurve(obj, "location", 2)
    for frame, value in points:
        curve.keyframe_points.insert(frame, value, options={"FAST"})
    curve.update()
    return obj, curve


def evaluate(curve, frames):
    return np.array([curve.evaluate(frame) for frame in frames])
