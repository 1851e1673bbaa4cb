"""Points that are fixed to the source's mesh, and move as it deforms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....geometry.arrays import unit
from ..source_mesh import SourceMesh

#: As shares of the source's size: a gap that is only rounding, and one too wide to be motion.
_ON_SURFACE, _FAR = 1e-3, 0.15


@dataclass
class Sites:
    """Each array has a column a site. `which` is always an array of their indices."""

    corners: np.ndarray  # (3, n), the vertices that it lies between.
    blend: np.ndarray  # (3, n), barycentric.
    #: (3, n), in the frame of its triangle, for a site inside the mesh. Otherwise (3, 0).
    offsets: np.ndarray

    @staticmethod
    def on(corners: np.ndarray, blend: np.ndarray) -> Sites:
        offsets = np.zeros((3, 0), np.float32)
        return Sites(np.array(corners, np.int32), np.array(blend, np.float32), offsets)

    @staticmethod
    def near(mesh: SourceMesh, points: np.ndarray) -> Sites:
        """Fix points (3, n) to the nearest triangles of a mesh."""
        vertices = mesh.vertices
        sites = _nearest(vertices, mesh.triangles, points)
        every = np.arange(points.shape[1])
        away = points - sites.mix(vertices, every)
        sites.offsets = np.einsum("fna,an->fn", sites._frames(vertices, every), away)
        return sites

    def mix(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Interpolate the vertices' values, (v,) or (v, k), to (n,) or (k, n)."""
        corners, blend = self.corners.take(which, axis=1), self.blend.take(which, axis=1)
        a, b, c = (values.take(i, axis=0).T * w for i, w in zip(corners, blend, strict=True))
        return a + b + c

    def positions(self, vertices: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Return where they are, (3, n), when the mesh has these vertices."""
        on_surface = self.mix(vertices, which)
        if not self.offsets.size:
            return on_surface
        frames = self._frames(vertices, which)
        return on_surface + np.einsum("fna,fn->an", frames, self.offsets[:, which])

    def normals(self, vertices: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Return the unit normals of their triangles, (3, n)."""
        return self._frames(vertices, which)[2].T

    def _frames(self, vertices: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Return the three axes, each (n, 3), of their triangles."""
        a, b, c = vertices[self.corners[:, which]]
        along = unit(b - a)
        normal = unit(np.cross(along, unit(c - a)))
        return np.array([along, np.cross(normal, along), normal])

    def moved_to(
        self, old: SourceMesh, mesh: SourceMesh, which: np.ndarray, on_vertices: bool
    ) -> tuple[Sites, np.ndarray]:
        """Fix them to another mesh, from where they are on the `old` one at the end of its frame.

        Returns all the sites, and a mask of those in `which` whose surface is no longer there. A
        surface that moves leaves its nearest point above or below, and one that is cut away to one
        side.
        """
        vertices = old.at(-1)
        loose = np.arange(len(mesh.vertices), dtype=np.int32)[:, None].repeat(3, axis=1)
        triangles = loose if on_vertices else mesh.triangles
        if not len(triangles):
            return self, np.ones(len(which), bool)
        points, every = self.mix(vertices, which), np.arange(len(which))
        found = _nearest(mesh.vertices, triangles, points)
        gap = found.mix(mesh.vertices, every) - points
        distance, size = np.linalg.norm(gap, axis=0), np.linalg.norm(np.ptp(vertices, axis=0))
        is_beside = np.abs(np.sum(gap * self.normals(vertices, which), axis=0)) < distance / 2
        lost = distance > size * np.where(is_beside | (old.samples is None), _ON_SURFACE, _FAR)

        moved = Sites(np.zeros_like(self.corners), self.blend.copy(), self.offsets.copy())
        moved.corners[:, which], moved.blend[:, which] = found.corners, found.blend
        if self.offsets.size:
            away = self.positions(vertices, which) - points
            frames = moved._frames(mesh.vertices, which)
            moved.offsets[:, which] = np.einsum("fna,an->fn", frames, away)
        return moved, lost


def _nearest(vertices: np.ndarray, triangles: np.ndarray, points: np.ndarray) -> Sites:
    from ....geometry.nearest import Nearest  # Only here, since it has kernels.

    found = Nearest(vertices, triangles).find(points.T)
    return Sites.on(found.triangles.T, found.weights.T)
