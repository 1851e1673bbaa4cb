"""Straight lines that stand in for a chain of Béziers."""

from __future__ import annotations

import numpy as np

from ..base.errors import InputError
from .chain import Chain

_MOST_KEYS = 1_000_000
#: Blender evaluates a frame this near to a key as that key.
_FINEST = 2e-4


def _segments(chain: Chain) -> np.ndarray:
    """Shape (4, segments, 2)."""
    return np.array([chain.points[:-1], chain.right[:-1], chain.left[1:], chain.points[1:]], float)


def _require_few(count: int) -> None:
    if count > _MOST_KEYS:
        raise InputError(
            f"that would make over {_MOST_KEYS:,} keys. Lower the density or raise the tolerance."
        )


def _as_keys(starts: np.ndarray, chain: Chain) -> np.ndarray:
    """In order, with the last point, and with none so close that Blender cannot tell them apart."""
    points = np.vstack([starts[np.argsort(starts[:, 0], kind="stable")], chain.points[-1:]])
    points = points.astype(np.float32)
    return points[np.append(points[1:, 0] > points[:-1, 0], True)]


def by_density(chain: Chain, density: int) -> np.ndarray:
    """Points at `density` even steps of each segment's parameter."""
    _require_few(len(chain.points) * density)
    u = np.arange(density) / density
    weights = np.array([(1 - u) ** 3, 3 * u * (1 - u) ** 2, 3 * u**2 * (1 - u), u**3])
    return _as_keys(np.einsum("pu,psc->suc", weights, _segments(chain)).reshape(-1, 2), chain)


def to_tolerance(chain: Chain, tolerance: float) -> np.ndarray:
    """Halve segments by de Casteljau's rule until each is a line, to `tolerance` in value."""
    done, segments = [np.empty((0, 2))], _segments(chain)
    while segments.size:
        _require_few(sum(map(len, done)) + segments.shape[1])
        a, b, c, d = segments
        span, rise = (d - a).T
        # The handles' weights sum to at most 3/4, so the curve strays by no more than that of them.
        strays = [np.abs(p[:, 1] - a[:, 1] - rise * (p[:, 0] - a[:, 0]) / span) for p in (b, c)]
        finest = np.maximum(_FINEST, 2 * np.spacing(np.abs(d[:, 0]).astype(np.float32)))
        flat = (0.75 * np.maximum(*strays) <= tolerance) | (span < 2 * finest)
        done.append(a[flat])
        a, b, c, d = segments[:, ~flat]
        ab, bc, cd = (a + b) / 2, (b + c) / 2, (c + d) / 2
        before, after = (ab + bc) / 2, (bc + cd) / 2
        middle = (before + after) / 2
        segments = np.hstack([np.array([a, ab, before, middle]), np.array([middle, after, cd, d])])
    return _as_keys(np.vstack(done), chain)
