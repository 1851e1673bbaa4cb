"""Smooth functions of time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

Keys = Mapping[float, float]


def keyed(keys: Keys, times: np.ndarray) -> np.ndarray:
    """Interpolate keys by a cubic that never overshoots, and is flat at and past both ends."""
    knots, values = np.array(sorted(keys.items())).T
    spans = np.diff(knots)
    rates = np.diff(values) / spans
    before, after = rates[:-1], rates[1:]
    slopes = np.zeros(len(knots))
    np.divide(2 * before * after, before + after, out=slopes[1:-1], where=before * after > 0)
    at = np.clip(np.searchsorted(knots, times) - 1, 0, len(spans) - 1)
    u = np.clip((times - knots[at]) / spans[at], 0, 1)
    bow = (slopes[at] - rates[at]) * (1 - u) - (slopes[at + 1] - rates[at]) * u
    return values[at] + spans[at] * u * (rates[at] + (1 - u) * bow)


def ramp(times: np.ndarray, start: float, end: float) -> np.ndarray:
    """Ease from 0 at `start` to 1 at `end`."""
    return keyed({start: 0, end: 1}, times)


def swing(phase: np.ndarray, peak: np.ndarray | float = 0.0) -> np.ndarray:
    """Return a cosine of period 1 that peaks at `peak`."""
    return np.cos(2 * np.pi * (phase - peak))


def soft_positive(values: np.ndarray, softness: np.ndarray | float) -> np.ndarray:
    """Return max(values, 0), with the corner rounded."""
    return (values + np.hypot(values, softness)) / 2
