"""Puts a mesh whose topology changes into a chunk (see `core.geometry.mesh_series`)."""

from __future__ import annotations

from collections.abc import Callable

from ...core.base.job import SAMPLES_PER_FRAME, Arrays
from ...core.geometry import mesh_series
from .samples import Surface


def packed(
    name: str, surface: Surface, extras: Callable[[Surface], Arrays] | None = None
) -> Arrays:
    """Return the arrays of a surface's series, if it has one. `extras` gives more for each mesh."""
    meshes = []
    for each in (surface.series or [])[::SAMPLES_PER_FRAME]:
        mesh = {mesh_series.VERTICES: each.vertices, mesh_series.TRIANGLES: each.triangles}
        if each.weights is not None:
            mesh[mesh_series.WEIGHTS] = each.weights
        meshes.append(mesh | extras(each) if extras else mesh)
    return mesh_series.pack(name, meshes) if meshes else {}
