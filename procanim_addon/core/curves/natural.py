"""The natural cubic spline of value against frame: C2, and interpolating every point."""

from __future__ import annotations

import numpy as np

from .chain import C0, C1, Chain, linear


def natural(points: np.ndarray, continuity: np.ndarray) -> Chain:
    """Return the natural cubic spline of the points as Béziers.

    Its second derivative is zero at the ends and beside a corner. A C1 point takes the slope from
    its previous neighbour to its next.
    """
    frames, values = points.T
    spans, rises = frames[1:] - frames[:-1], values[1:] - values[:-1]
    # One unknown slope a key, and two at a corner, where nothing links the pair.
    arriving = np.arange(len(points))
    leaving = arriving + np.cumsum(continuity == C0)
    arriving = leaving - (continuity == C0)
    inv_spans, terms = np.zeros((2, leaving[-1] + 2))
    inv_spans[arriving[1:]], terms[arriving[1:]] = 1 / spans, 3 * rises / spans**2
    diagonal = np.maximum(2 * (inv_spans[:-1] + inv_spans[1:]), 1e-300)
    below, above = inv_spans[:-1] / diagonal, inv_spans[1:] / diagonal
    slopes = (terms[:-1] + terms[1:]) / diagonal

    fixed = np.flatnonzero(continuity[1:-1] == C1) + 1
    if fixed.size:
        rows = leaving[fixed]
        below[rows] = above[rows] = 0
        slopes[rows] = (rises[fixed - 1] + rises[fixed]) / (spans[fixed - 1] + spans[fixed])
    _solve_tridiagonal(below, above, slopes)

    chain = linear(points)
    chain.left[1:, 1] = values[1:] - slopes[arriving[1:]] * spans / 3
    chain.right[:-1, 1] = values[:-1] + slopes[leaving[:-1]] * spans / 3
    return chain


def _solve_tridiagonal(below: np.ndarray, above: np.ndarray, x: np.ndarray) -> None:
    """Solve a tridiagonal system with ones on its diagonal, in place, by cyclic reduction.

    Blender has no SciPy, and a Python loop over the keys is too slow for live editing. Each row's
    other terms sum to at most 1/2 and each pass squares that, so five passes leave under 1e-9.
    """
    for step in (1, 2, 4, 8, 16):
        if step >= len(x):
            return
        from_below, from_above = below[step:].copy(), above[:-step].copy()
        diagonal, old = np.ones(len(x)), x.copy()
        diagonal[step:] -= from_below * from_above
        diagonal[:-step] -= from_above * from_below
        x[step:] -= from_below * old[:-step]
        x[:-step] -= from_above * old[step:]
        below[step:], above[:-step] = -from_below * below[:-step], -from_above * above[step:]
        scale = 1 / diagonal
        below *= scale
        above *= scale
        x *= scale
