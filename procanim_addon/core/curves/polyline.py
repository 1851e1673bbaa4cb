"""Flattens a chain of Béziers into a polyline."""

from __future__ import annotations

import numpy as np

from ..base.errors import InputError
from .chain import Chain

_MAX_KEYS = 1_000_000
#: Blender evaluates a frame this near to a key as that key.
_MIN_SPAN = 2e-4


def _segments(chain: Chain) -> np.ndarray:
    """Return the segments' control points, as (4, segments, 2)."""
    return np.array([chain.points[:-1], chain.right[:-1], chain.left[1:], chain.points[1:]], float)


def _require_key_count(count: int) -> None:
    if count > _MAX_KEYS:
        raise InputError(
            f"that would make over {_MAX_KEYS:,} keys. Lower the density or raise the tolerance."
        )


def _as_keys(starts: np.ndarray, chain: Chain) -> np.ndarray:
    """Sort the points, add the chain's last, and drop those that float32 cannot tell apart."""
    points = np.vstack([starts[np.argsort(starts[:, 0], kind="stable")], chain.points[-1:]])
    points = points.astype(np.float32)
    return points[np.append(points[1:, 0] > points[:-1, 0], True)]


def by_density(chain: Chain, density: int) -> np.ndarray:
    """Return points at `density` even steps of each segment's parameter."""
    _require_key_count(len(chain.points) * density)
    u = np.arange(density) / density
    weights = np.array([(1 - u) ** 3, 3 * u * (1 - u) ** 2, 3 * u**2 * (1 - u), u**3])
    return _as_keys(np.einsum("pu,psc->suc", weights, _segments(chain)).reshape(-1, 2), chain)


def to_tolerance(chain: Chain, tolerance: float) -> np.ndarray:
    """Subdivide by de Casteljau's algorithm until each segment is flat to `tolerance` in value."""
    done, segments = [np.empty((0, 2))], _segments(chain)
    while segments.size:
        _require_key_count(sum(map(len, done)) + segments.shape[1])
        a, b, c, d = segments
        span, rise = (d - a).T
        # The handles' weights sum to at most 3/4, so the curve deviates by at most 3/4 of theirs.
        deviations = [np.abs(p[:, 1] - a[:, 1] - rise * (p[:, 0] - a[:, 0]) / span) for p in (b, c)]
        min_span = np.maximum(_MIN_SPAN, 2 * np.spacing(np.abs(d[:, 0]).astype(np.float32)))
        flat = (0.75 * np.maximum(*deviations) <= tolerance) | (span < 2 * min_span)
        done.append(a[flat])
        a, b, c, d = segments[:, ~flat]
        ab, bc, cd = (a + b) / 2, (b + c) / 2, (c + d) / 2
        before, after = (ab + bc) / 2, (bc + cd) / 2
        middle = (before + after) / 2
        segments = np.hstack([np.array([a, ab, before, middle]), np.array([middle, after, cd, d])])
    return _as_keys(np.vstack(done), chain)
