"""Makes a clip fit for the graph: on the floor, travelling, and with a cycle's ends joined."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import contacts, planar, quaternions
from .clips import Clip
from .skeleton import Skeleton

_OPENING, _BY_SEAM = 3, 8  # Frames.
_SLOWEST_CYCLE = 0.25  # m/s. Feet that slip less than this are only badly captured.


def grounded(skeleton: Skeleton, clip: Clip, fps: float) -> Clip:
    """Put a clip's planted feet at their rest height, and give an in-place clip its travel."""
    if len(clip) < 3:
        return clip
    soles = skeleton.pose(clip.root, clip.rotations).soles()
    velocity = _treadmill(soles, clip.root, skeleton.size, fps)
    travel = np.arange(len(clip))[:, None] * np.append(velocity, 0) / fps
    root, soles = clip.root + travel, soles + travel[:, None, None]
    down = contacts.of_soles(soles, root, skeleton.size, fps)
    if down.any():
        root[:, 2] += contacts.sole_heights(skeleton)[1] - np.quantile(soles[..., 1, 2][down], 0.35)
    return replace(clip, root=root)


def _treadmill(soles: np.ndarray, root: np.ndarray, size: float, fps: float) -> np.ndarray:
    """Return the velocity that a clip lacks, if its root stays put while its feet slide back."""
    if np.linalg.norm(root[-1, :2] - root[0, :2]) * fps / len(root) > _SLOWEST_CYCLE * size / 2:
        return np.zeros(2)
    displacements = np.diff(soles[..., :2], axis=0) * fps
    heights = soles[..., 2] - soles[..., 2].min(axis=(0,), keepdims=True)
    low = displacements[np.maximum(heights[1:], heights[:-1]) < 0.025 * size]
    if len(low) < 2:
        return np.zeros(2)
    # A swinging foot may skim the floor too, so take the velocity that most low points share.
    low = low[:: len(low) // 500 + 1]
    alike = np.linalg.norm(low[:, None] - low, axis=-1) < 0.1 * (size + np.hypot(*low.T))[:, None]
    belt = np.median(low[alike[alike.sum(axis=1).argmax()]], axis=0)
    return -belt if np.linalg.norm(belt) > _SLOWEST_CYCLE * size else np.zeros(2)


def trimmed(skeleton: Skeleton, clip: Clip) -> Clip:
    """Cut off a pop in the first frames, as a capture has while its solver finds the markers."""
    if len(clip) < 4 * _OPENING:
        return clip
    heads = skeleton.pose(clip.root, clip.rotations).heads
    jumps = np.linalg.norm(np.diff(heads - heads[:, :1], axis=0), axis=-1).max(axis=1)
    pops = np.flatnonzero(jumps[:_OPENING] > 2 * jumps[_OPENING:].max() + 0.05 * skeleton.size)
    return clip.rows(slice(pops[-1] + 1, None)) if len(pops) else clip


def looped(skeleton: Skeleton, clip: Clip, margin: int) -> Clip:
    """Extend a cycle by `margin` frames at each end. Return any other clip as it is."""
    if clip.loop == "no" or len(clip) < 4:
        return clip
    pose = skeleton.pose(clip.root, clip.rotations)
    placements = np.column_stack([clip.root[:, :2], pose.facing()])
    shapes = planar.rotate_z(pose.heads - clip.root[:, None] * (1, 1, 0), -placements[:, 2:])

    def apart(a: np.ndarray, b: np.ndarray) -> float:
        return float(np.sqrt(np.mean(np.sum((a - b) ** 2, axis=-1), axis=-1)).max())

    def kink(*rows: int) -> float:
        return apart(shapes[rows[0]] + shapes[rows[2]], 2 * shapes[rows[1]])

    # A cycle either repeats its first frame at its end, or stops one frame short of that. Either
    # way, its seam is hardly rougher than the rest of it.
    repeats = max(kink(-3, -2, 0), kink(-2, 0, 1)) + apart(shapes[-1], shapes[0])
    stops_short = max(kink(-2, -1, 0), kink(-1, 0, 1))
    roughest = apart(shapes[:-2] + shapes[2:], 2 * shapes[1:-1])
    # A hard landing in the middle of a take is no excuse for a pop between its two calm ends.
    ends = shapes[:_BY_SEAM], shapes[-_BY_SEAM:]
    roughest = min(roughest, 3 * max(apart(end[:-2] + end[2:], 2 * end[1:-1]) for end in ends))
    if clip.loop == "auto" and min(repeats, stops_short) > 1.25 * roughest + 1e-4 * skeleton.size:
        return clip
    rotations, heights = clip.rotations.copy(), clip.root[:, 2]
    rotations[:, 0] = quaternions.product(quaternions.yaw(-placements[:, 2]), rotations[:, 0])
    if stops_short < repeats and apart(shapes[-1], shapes[0]) > apart(shapes[1], shapes[0]) / 2:
        rotations = np.concatenate([rotations, rotations[:1]])
        heights = np.append(heights, heights[0])
    period = len(heights) - 1

    # What the two ends still differ by is spread over the whole cycle, about its middle.
    fraction = np.arange(period) / period - 0.5
    seam = quaternions.product(quaternions.inverse(rotations[-1]), rotations[0])
    spread = quaternions.slerp(quaternions.IDENTITY, seam, fraction[:, None])
    rows = np.arange(-margin, period + margin + 1) % period
    rotations = quaternions.product(rotations[:-1], spread)[rows]
    heights = (heights[:-1] + (heights[0] - heights[-1]) * fraction)[rows]
    track = planar.integrate_steps(np.zeros(3), planar.to_steps(placements)[rows])
    placements = placements[0] + planar.rotate_z(
        track - track[margin], placements[0, 2] - track[margin, 2]
    )
    rotations[:, 0] = quaternions.product(quaternions.yaw(placements[:, 2]), rotations[:, 0])
    root = np.column_stack([placements[:, :2], heights])
    return replace(clip.rows(rows), root=root, rotations=rotations, loop="no")
