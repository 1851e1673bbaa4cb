"""Makes a clip fit for the graph: on the floor, travelling, and with a cycle's ends joined."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import contacts, cycles
from .clips import Clip
from .footing.steadying import steadied
from .skeleton import Skeleton

_OPENING = 3  # Frames.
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
    # What treads on the spot was made to be looped, even if its maker left a pop in the seam.
    if velocity.any() and clip.loop == "auto" and cycles.nearly_closes(skeleton, clip, fps):
        return replace(clip, root=root, loop="yes")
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
    shared = alike[alike.sum(axis=1).argmax()]
    belt = np.median(low[shared], axis=0)
    # Feet that were keyed by hand keep to no one speed. Then all that go that way have a say.
    along = low @ belt > 0.2 * belt @ belt
    if 2 * shared.sum() < along.sum():
        belt = np.median(low[along], axis=0)
    return -belt if np.linalg.norm(belt) > _SLOWEST_CYCLE * size else np.zeros(2)


def trimmed(skeleton: Skeleton, clip: Clip) -> Clip:
    """Cut off a pop in the first frames, as a capture has while its solver finds the markers."""
    if len(clip) < 4 * _OPENING:
        return clip
    heads = skeleton.pose(clip.root, clip.rotations).heads
    jumps = np.linalg.norm(np.diff(heads - heads[:, :1], axis=0), axis=-1).max(axis=1)
    pops = np.flatnonzero(jumps[:_OPENING] > 2 * jumps[_OPENING:].max() + 0.05 * skeleton.size)
    return clip.rows(slice(pops[-1] + 1, None)) if len(pops) else clip


def looped(skeleton: Skeleton, clip: Clip, margin: int, fps: float) -> Clip:
    """Extend a cycle by `margin` frames at each end. Return any other clip as it is."""
    cycle = cycles.of(skeleton, clip, fps)
    return clip if cycle is None else unrolled(steadied(skeleton, cycle), margin, fps)


def unrolled(cycle: cycles.Cycle, margin: int, fps: float) -> Clip:
    """Return a cycle with `margin` more frames at each end.

    Its period is rounded to whole frames, so that the graph finds a frame that repeats exactly.
    """
    period = max(round(cycle.period * fps), 2)
    return cycle.travelling(np.arange(-margin, period + margin + 1) / period)
