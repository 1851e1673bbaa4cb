"""The uniform cubic B-spline: C2, and approximating its de Boor points."""

from __future__ import annotations

import numpy as np

from .chain import C1, Chain, corners_and_ends


def b_spline(points: np.ndarray, continuity: np.ndarray) -> Chain:
    """Return the B-spline of the points as Béziers.

    End points and corners are tripled, so that the curve passes through them. C1 points are
    doubled.
    """
    corners = corners_and_ends(continuity)
    repeats = np.where(corners, 3, 1 + (continuity == C1))
    de_boor = np.repeat(points, repeats, axis=0)
    third = (de_boor[1:] - de_boor[:-1]) / 3
    left, right = de_boor[1:-1] - third[:-1], de_boor[1:-1] + third[1:]
    keys = (left + right) / 2
    owners = np.repeat(np.arange(len(points)), repeats)[1:-1]

    # The segments at a tripled point are straight but start at zero speed, which Blender solves
    # badly. Handles at thirds give the same line.
    straight = np.flatnonzero((owners[1:] == owners[:-1]) & corners[owners[1:]])
    third = (keys[straight + 1] - keys[straight]) / 3
    right[straight], left[straight + 1] = keys[straight] + third, keys[straight + 1] - third
    return Chain(keys, left, right, owners)
