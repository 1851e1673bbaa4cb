"""An endless run along +X, as keys on the figure's armature."""

from __future__ import annotations

import math

import bpy
import numpy as np
from mathutils import Euler

from ....assets import parts
from .figure import HIP, SHIN, THIGH

SPEED = 3.4
_STRIDE, _KEYS = 0.75, 18  # Seconds for two steps, and the keys in them.
#: Share of the stride, then the ankle's place ahead of the hips, its height, and how far the toes
#: point down in degrees. While the foot is down it goes back as fast as the figure goes on.
_FOOT = np.array(
    [
        (0.0, 0.27, 0.085, -8),
        (0.1, 0.015, 0.08, 0),
        (0.2, -0.235, 0.1, 14),
        (0.3, -0.45, 0.21, 58),
        (0.42, -0.56, 0.42, 105),
        (0.55, -0.36, 0.52, 108),
        (0.68, -0.02, 0.42, 62),
        (0.8, 0.29, 0.27, 12),
        (0.91, 0.4, 0.17, -12),
    ]
)


def animate(rig: bpy.types.Object, arms_out: float = -8) -> None:
    """Key the run. `arms_out` is in degrees from the rest pose."""
    start = rig.location.x
    onward = parts.key(rig, "location", 0, [(0, start), (1, start + SPEED)])
    onward.extrapolation = "LINEAR"
    for key in onward.keyframe_points:
        key.interpolation = "LINEAR"

    phases = np.linspace(0, 1, _KEYS + 1)
    poses = [_pose(phase, arms_out) for phase in phases]
    channels = {("Hips", "location", 1): [_height(phase) - HIP for phase in phases]}
    for name in poses[0]:
        rest = rig.data.bones[name].matrix_local.to_quaternion()
        rotations = [
            rest.inverted() @ Euler(np.radians(p[name])).to_quaternion() @ rest for p in poses
        ]
        for index in range(4):
            channels[name, "rotation_quaternion", index] = [
                rotation[index] for rotation in rotations
            ]
    for (name, path, index), values in channels.items():
        keys = zip(phases * _STRIDE, values, strict=True)
        curve = parts.key(rig, f'pose.bones["{name}"].{path}', index, keys)
        curve.modifiers.new("CYCLES")
        curve.update()


def _height(phase: float) -> float:
    return 0.905 - 0.035 * math.cos(2 * math.tau * (phase - 0.13))


def _pose(phase: float, arms_out: float) -> dict[str, tuple[float, float, float]]:
    """Return each bone's rotation from its parent's, in degrees about the figure's own axes."""
    lean, swing = 8, math.cos(math.tau * (phase - 0.88))
    pose: dict[str, tuple[float, float, float]] = {
        "Hips": (0, lean, -4 * swing),
        "Chest": (0, 6, 15 * swing),
        "Neck": (0, -8, -10 * swing),
    }
    for side, sign, own in ((".L", 1, phase), (".R", -1, phase + 0.5)):
        ahead, up, toes = (float(np.interp(own, _FOOT[:, 0], c, period=1)) for c in _FOOT.T[1:])
        down = _height(phase) - up
        fold = math.degrees(math.acos(min(math.hypot(ahead, down) / (THIGH + SHIN), 0.995)))
        thigh = -math.degrees(math.atan2(ahead, down)) - fold
        pose["Thigh" + side] = (-2 * sign, thigh - lean, 4 * swing)
        pose["Shin" + side] = (0, 2 * fold, 0)
        pose["Foot" + side] = (0, toes - thigh - 2 * fold, 0)
        pose["Arm" + side] = (arms_out * sign, 38 * sign * swing + 2, 0)
        pose["Forearm" + side] = (0, 8 * sign * swing - 100, -10 * sign)
    return pose
