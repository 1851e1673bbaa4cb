"""Applies painted stiffness and bending to a sheet's springs and hinges."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..topology import Material, SpringSet


def with_stiffness(material: Material, weights: np.ndarray, factor: float) -> Material:
    """Multiply the stretch and shear springs by `factor` to the power of their points' weights."""

    def scaled(springs: SpringSet) -> SpringSet:
        scales = factor ** weights[springs.pairs].mean(axis=1)
        return replace(springs, weights=springs.weights * scales)

    return material._replace(stretch=scaled(material.stretch), shear=scaled(material.shear))


def with_bending(material: Material, scales: np.ndarray) -> Material:
    """Multiply each hinge by the geometric mean of the `scales` at the ends of its edge."""
    if (hinges := material.hinges) is None:
        return material
    weights = hinges.weights * np.sqrt(scales[hinges.corners[:, :2]].prod(axis=1))
    return material._replace(hinges=replace(hinges, weights=weights))
