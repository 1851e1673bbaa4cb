"""Interpolates one frame's animation samples, so that a fast spin or swerve has no corners."""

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

#: A fourth difference above this fraction of the longest interval's distance is a corner, round
#: which a quartic would ring. A steady turn stays under it up to 0.79 rad a sample: 12 turns a
#: second at 24 fps.
_CORNER = 0.5
#: An interval that covers this many times the distance of all the others together is a teleport.
_JUMP = 50


def samples_of(inputs: Chunk, name: str, frame: int) -> np.ndarray:
    """Return an array's samples from `frame` to the next, both included."""
    row = (frame - inputs.job.first_frame - inputs.index * CHUNK_FRAMES) * SAMPLES_PER_FRAME
    return inputs.arrays[name][row : row + SAMPLES_PER_FRAME + 1]


def are_jumps(distances: np.ndarray) -> np.ndarray:
    """Return which intervals of a frame are teleports, given the distances (interval, n)."""
    return distances > _JUMP * (distances.sum(axis=0) - distances)


def polynomials(samples: np.ndarray, cuts: bool = False) -> np.ndarray:
    """Fit curves to the samples (5, n, k) of n things; return (interval, power, n, k).

    The variable runs from 0 to 1 across an interval. With `cuts`, a teleport takes no time.
    """
    offsets = samples - samples[0]  # So that what is still comes out exactly still.
    if not offsets.any():
        result = np.zeros((*_QUARTIC.shape[:2], *samples.shape[1:]))
        result[:, 0] = samples[0]
        return result
    distances = np.linalg.norm(np.diff(offsets, axis=0), axis=2)
    longest = distances.max(axis=0)
    smooth = np.linalg.norm(np.diff(offsets, 4, axis=0)[0], axis=1) <= _CORNER * longest
    result = np.where(
        smooth[:, None], np.tensordot(_QUARTIC, offsets, 1), np.tensordot(_LINEAR, offsets, 1)
    )
    # Far from the origin, Blender's float32 jitters, and a curve through that would show in speed.
    deviation = np.abs(offsets - np.linspace(offsets[0], offsets[-1], len(offsets))).max(axis=0)
    straight = deviation <= 2.4e-7 * np.abs(samples).max(axis=0)
    result = np.where(straight, np.tensordot(_STRAIGHT, offsets, 1), result)
    if cuts:
        result[:, 1] *= ~are_jumps(distances)[..., None]
    result[:, 0] += samples[0]
    return result


def evaluate(coefficients: np.ndarray, fraction: float) -> np.ndarray:
    """Return the value (n, k) of `polynomials`' curves at a fraction of the frame."""
    interval = min(int(fraction * SAMPLES_PER_FRAME), SAMPLES_PER_FRAME - 1)
    powers = (fraction * SAMPLES_PER_FRAME - interval) ** _KNOTS
    return np.tensordot(powers, coefficients[interval], 1)
