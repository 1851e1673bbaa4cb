"""Smooth motion through one frame's samples, so that a fast spin or swerve has no corners."""

from __future__ import annotations

import numpy as np

from ..base.job import CHUNK_FRAMES, SAMPLES_PER_FRAME, Chunk

_KNOTS = np.arange(SAMPLES_PER_FRAME + 1)
#: For each interval, from the frame's samples to the coefficients of the quartic through them all.
_QUARTIC = np.array([np.linalg.inv(np.vander(_KNOTS - i, increasing=True)) for i in _KNOTS[:-1]])
#: The same for straight lines from sample to sample, and for one from the first to the last.
_LINEAR, _STRAIGHT = np.zeros((2, *_QUARTIC.shape))
for _i in _KNOTS[:-1]:
    _STRAIGHT[_i, :2, -1] = np.array([_i, 1]) / SAMPLES_PER_FRAME
    _LINEAR[_i, 0, _i], _LINEAR[_i, 1, _i : _i + 2] = 1, (-1, 1)

#: A fourth difference above this share of the longest stride is a corner, round which a quartic
#: would ring. A steady turn stays under it up to 0.79 rad a sample: 12 turns a second at 24 fps.
_CORNER = 0.5
#: One stride this many times all the others together is a cut to another place.
_JUMP = 50


def samples_of(inputs: Chunk, name: str, frame: int) -> np.ndarray:
    """An array's samples from `frame` to the next, both included."""
    row = (frame - inputs.job.first_frame - inputs.index * CHUNK_FRAMES) * SAMPLES_PER_FRAME
    return inputs.arrays[name][row : row + SAMPLES_PER_FRAME + 1]


def are_jumps(strides: np.ndarray) -> np.ndarray:
    """Which of a frame's strides (interval, n) are cuts."""
    return strides > _JUMP * (strides.sum(axis=0) - strides)


def polynomials(samples: np.ndarray, cuts: bool = False) -> np.ndarray:
    """Coefficients (interval, power, n, k) for the samples (5, n, k) of n things.

    The variable runs from 0 to 1 across an interval. With `cuts`, a jump takes no time.
    """
    moved = samples - samples[0]  # So that what is still comes out exactly still.
    if not moved.any():
        result = np.zeros((*_QUARTIC.shape[:2], *samples.shape[1:]))
        result[:, 0] = samples[0]
        return result
    strides = np.linalg.norm(np.diff(moved, axis=0), axis=2)
    longest = strides.max(axis=0)
    smooth = np.linalg.norm(np.diff(moved, 4, axis=0)[0], axis=1) <= _CORNER * longest
    result = np.where(
        smooth[:, None], np.tensordot(_QUARTIC, moved, 1), np.tensordot(_LINEAR, moved, 1)
    )
    # Far from the origin, Blender's float32 wobbles, and a curve through that would show in speed.
    wobble = np.abs(moved - np.linspace(moved[0], moved[-1], len(moved))).max(axis=0)
    straight = wobble <= 2.4e-7 * np.abs(samples).max(axis=0)
    result = np.where(straight, np.tensordot(_STRAIGHT, moved, 1), result)
    if cuts:
        result[:, 1] *= ~are_jumps(strides)[..., None]
    result[:, 0] += samples[0]
    return result


def evaluate(coefficients: np.ndarray, share: float) -> np.ndarray:
    """The value (n, k) at a share of the way through the frame."""
    interval = min(int(share * SAMPLES_PER_FRAME), SAMPLES_PER_FRAME - 1)
    powers = (share * SAMPLES_PER_FRAME - interval) ** _KNOTS
    return np.tensordot(powers, coefficients[interval], 1)
