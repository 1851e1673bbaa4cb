"""Smooth functions of time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

Keys = Mapping[float, float]


def keyed(keys: Keys, times: np.ndarray) -> np.ndarray:
    """A cubic through the keys that never overshoots them, and is level at and past both ends."""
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
    return keyed({start: 0, end: 1}, times)


def swing(phase: np.ndarray, peak: float = 0.0) -> np.ndarray:
    """From 1 to -1 and back as `phase` gains 1."""
    return np.cos(2 * np.pi * (phase - peak))


def softly_over(values: np.ndarray, softness: np.ndarray | float) -> np.ndarray:
    """The part over zero, with the corner rounded."""
    return (values + np.hypot(values, softness)) / 2
