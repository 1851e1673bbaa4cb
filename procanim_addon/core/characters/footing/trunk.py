"""Carries the body over its feet: how high, and how it is pitched."""

from __future__ import annotations

import numpy as np

from .. import limbs, planar, quaternions
from ..quaternions import UP
from ..skeleton import Pose

_LEVEL_SECONDS, _SINK_SECONDS, _POSTURE_SECONDS = 0.12, 0.1, 0.3
#: The share of a knee's bend that it may give up to reach, and the most that the pelvis sinks, as
#: a share of the leg. A knee that straightens wholly snaps.
_STRAIGHTEN, _MAX_SINK = 0.25, 0.4
#: The share of its length to which any leg may stretch, however bent the clip has it.
_EASY_REACH = 0.96
#: Where the feet's floors differ by this much, in metres for a grown person, no leg stretches to
#: more than this share. They land and leave faster there, which would snap a straighter knee.
_UNEVEN, _SOFT_REACH = 0.1, 0.97
#: The share of the slope's angle by which a climber leans forward.
_LEAN = 0.35


def settle(
    pose: Pose,
    rotations: np.ndarray,
    planted: np.ndarray,
    travel: np.ndarray,
    floors: np.ndarray,
    ankles: np.ndarray,
    fps: float,
) -> np.ndarray:
    """Return the root's positions over the ground, and pitch the trunk in `rotations`.

    `pose` is the level motion, `travel` (t, 3) moves it over the plan, `floors` (t, legs) is how
    far the floor has risen under each foot, and `ankles` (t, legs, 3) is where the legs must reach.
    """
    skeleton, count = pose.skeleton, len(travel)
    root, hips = pose.heads[:, 0], pose.heads[:, [leg.hip for leg in skeleton.legs]]
    spans = [limbs.span(pose, list(leg[:3])) for leg in skeleton.legs]
    now, straight = np.transpose(spans, (1, 2, 0))
    longest = np.maximum(now + _STRAIGHTEN * (straight - now), _EASY_REACH * straight)
    uneven = planar.gaussian_smooth(np.ptp(floors, axis=1), _POSTURE_SECONDS * fps)
    softness = planar.smoothstep(uneven / (_UNEVEN * skeleton.size))[:, None]
    longest -= softness * np.maximum(longest - _SOFT_REACH * straight, 0)
    # A pair of legs carries the pelvis, and an animal's other pair its shoulders.
    rises = planar.gaussian_smooth(floors.reshape(count, -1, 2).mean(axis=2), _LEVEL_SECONDS * fps)
    leftward = planar.rotate_z(np.array([0, 1.0, 0]), pose.facing())

    def excess(moved: np.ndarray, longest: np.ndarray = longest) -> np.ndarray:
        """Return (t, legs): how much too high hips at `moved` are for their legs to reach."""
        apart = moved + travel[:, None] - ankles
        height = np.sqrt(np.maximum(longest**2 - np.sum(apart[..., :2] ** 2, axis=-1), 0))
        return np.minimum(apart[..., 2] - height, _MAX_SINK * straight)

    # Over shortened steps it would crouch, so it rises until a knee is as straight as it was.
    room = -excess(hips + np.repeat(rises, 2, axis=1)[..., None] * UP, np.minimum(now, longest))
    room = np.where(planted, room, np.inf).reshape(count, -1, 2).min(axis=2)
    room = np.where(np.isfinite(room), np.maximum(room, 0), 0)
    rises += planar.gaussian_smooth(room, _POSTURE_SECONDS * fps)
    if len(skeleton.legs) == 2:
        _lean(pose, rotations, root + travel, rises[:, 0], leftward, fps)
    else:
        needed = excess(hips + np.repeat(rises, 2, axis=1)[..., None] * UP)
        rises -= _envelope(needed.reshape(count, 2, 2).max(axis=2), fps)
        hind, fore = hips.reshape(count, 2, 2, 3).mean(axis=2).swapaxes(0, 1)
        sine = (rises[:, 1] - rises[:, 0]) / np.linalg.norm(fore - hind, axis=1)
        pitch = quaternions.about(leftward, -np.arcsin(np.clip(sine, -0.8, 0.8)))
        rotations[:, 0] = quaternions.product(pitch, rotations[:, 0])
        middle = (hind + fore) / 2
        root = middle + quaternions.rotate(pitch, root - middle)
        hips = middle[:, None] + quaternions.rotate(pitch[:, None], hips - middle[:, None])
    rise = rises.mean(axis=1, keepdims=True)
    sink = _envelope(excess(hips + rise[..., None] * UP).max(axis=1, keepdims=True), fps)
    return root + travel + (rise - sink) * UP


def _envelope(needed: np.ndarray, fps: float) -> np.ndarray:
    """Return smooth curves (t, n) that are nowhere below `needed`, or below zero."""
    reach, found = max(round(_SINK_SECONDS * fps), 1), np.zeros(needed.shape)
    for _ in range(4):  # A blur lowers each peak, so what is left is done again.
        left = np.pad(np.maximum(needed - found, 0), ((reach, reach), (0, 0)), "edge")
        windows = np.lib.stride_tricks.sliding_window_view(left, 2 * reach + 1, axis=0)
        found += planar.gaussian_smooth(windows.max(axis=-1), 0.8 * reach)
    return np.maximum(found, needed)


def _lean(
    pose: Pose,
    rotations: np.ndarray,
    track: np.ndarray,
    rise: np.ndarray,
    leftward: np.ndarray,
    fps: float,
) -> None:
    """Bend the spine forward while it climbs."""
    skeleton = pose.skeleton
    if "spine" not in skeleton.roles or len(track) < 2:
        return
    climb, speed = np.gradient(rise), np.linalg.norm(np.gradient(track[:, :2], axis=0), axis=1)
    climb, speed = (planar.gaussian_smooth(x * fps, _POSTURE_SECONDS * fps) for x in (climb, speed))
    angle = _LEAN * np.arctan2(np.maximum(climb, 0), np.maximum(speed, 0.3 * skeleton.size))
    spine = skeleton.roles["spine"]
    parent = pose.orientations[:, skeleton.parents[spine]]
    axis = quaternions.rotate(quaternions.inverse(parent), leftward)
    lean = quaternions.about(axis, planar.gaussian_smooth(angle, _POSTURE_SECONDS * fps / 2))
    rotations[:, spine] = quaternions.product(lean, rotations[:, spine])
