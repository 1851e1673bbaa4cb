"""A member or a collider as contact sees it: vertices, edges and faces for the broad phase."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....compute.jit import parallel
from ....geometry.arrays import area_vectors
from ....geometry.broad_phase import in_tree_order
from ....geometry.solids import mend
from ..body import Body
from ..mesh import triangle_sides

#: A shape's trees, in their order in the forest.
VERTICES, EDGES, FACES, CAPS = range(4)
TREES = 4
NO_FACES = np.zeros((0, 3), np.int32)


@dataclass(frozen=True)
class Shape:
    """Indices into `points`, each list in the order of its tree."""

    points: np.ndarray  # (n, 3), in some typical pose.
    vertices: np.ndarray  # (v, 1)
    edges: np.ndarray  # (e, 2)
    faces: np.ndarray  # (t, 3)
    caps: np.ndarray  # (c, 3): triangles that close a solid's holes, for inside tests alone.

    @property
    def trees(self) -> tuple[np.ndarray, ...]:
        return self.vertices, self.edges, self.faces, self.caps

    @property
    def skin(self) -> int:
        """The tree whose items can cross something: the faces, or a strand's edges."""
        return FACES if len(self.faces) else EDGES

    @cached_property
    def facing(self) -> np.ndarray:
        """For each face, 1 or -1: what turns its normal to agree with its neighbours'."""
        mended = mend(self.points, self.faces).triangles
        agreement = np.sum(
            area_vectors(self.points, mended) * area_vectors(self.points, self.faces), 1
        )
        return np.where(agreement < 0, -1.0, 1.0)

    @cached_property
    def inner(self) -> np.ndarray:
        """For each vertex, whether faces go all round it."""
        faces = np.bincount(self.faces.ravel(), minlength=len(self.points))
        return faces >= np.maximum(np.diff(self.neighbours[0]), 3)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each vertex's list of neighbours starts, and those lists."""
        ends = self.edges.ravel()
        starts = np.append(0, np.cumsum(np.bincount(ends, minlength=len(self.points))))
        return starts, self.edges[:, ::-1].ravel()[np.argsort(ends, kind="stable")].astype(np.int32)


def of_body(body: Body) -> Shape:
    mesh, points = body.mesh, body.reference_points
    edges = mesh.edges
    if body.strands and mesh.parts.any():
        # A hair's root lies in the skin. Pushing its first edge out would stand the hair on end.
        edges = edges[body.pinned[edges].sum(axis=1) != 1]
    sides = np.vstack([edges, triangle_sides(mesh.triangles)])
    edges = mesh.key_pairs(np.unique(mesh.pair_keys(sides)))
    lists = edges, mesh.triangles, np.arange(body.count)[:, None]
    edges, faces, vertices = in_tree_orders([(points, items) for items in lists])
    return Shape(points, vertices, edges, faces, NO_FACES)


def in_tree_orders(lists: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """Return `in_tree_order` of each (points, items), found side by side."""
    ordered = [items for _, items in lists]

    def order(first: int, last: int) -> None:
        ordered[first:last] = [in_tree_order(*each) for each in lists[first:last]]

    parallel(order, len(lists), grain=1)
    return ordered
