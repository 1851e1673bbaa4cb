"""Puts a mesh whose topology changes into a chunk (see `core.geometry.mesh_series`)."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from ...core.base.job import SAMPLES_PER_FRAME, Arrays
from ...core.geometry import mesh_series
from .samples import Surface


def packed(
    name: str, surface: Surface, extras: Callable[[Surface], Arrays] | None = None
) -> Arrays:
    """Return the arrays of a surface's series, if it has one. `extras` gives more for each mesh."""
    meshes, series = [], surface.series or []
    for row, each in list(enumerate(series))[::SAMPLES_PER_FRAME]:
        within = itertools.pairwise(series[row : row + SAMPLES_PER_FRAME + 1])
        jumps = sum(not _is_same(*pair) for pair in within) == 1 and not surface.is_cached
        mesh = {mesh_series.VERTICES: each.vertices, mesh_series.TRIANGLES: each.triangles}
        mesh[mesh_series.JUMPS] = np.array([jumps])
        if each.weights is not None:
            mesh[mesh_series.WEIGHTS] = each.weights
        meshes.append(mesh | extras(each) if extras else mesh)
    return mesh_series.pack(name, meshes) if meshes else {}


def _is_same(one: Surface, other: Surface) -> bool:
    pairs = (one.vertices, other.vertices), (one.triangles, other.triangles)
    return one is other or all(np.array_equal(*pair) for pair in pairs)
