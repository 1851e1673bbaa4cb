"""Cloth that tears in the springs' solver, and measures of its rips that use only the cache."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

from procanim_addon.core.solvers.springs import settings as names
from support.springs_rig import Rig, Shape

FABRIC = {"area_density": 0.15, "stiffness": 1000, "shear": 0.02, "bend_length": 0.028}
FABRIC |= {"air_resistance": True, "friction": 0.6}


def quads(count, size=1.0):
    """Return the points and faces of a level square about the origin, row by row along X."""
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, count)] * 2)
    i = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).ravel()
    faces = np.column_stack([i, i + 1, i + count + 1, i + count])
    return np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]), faces


def irregular(count, size=1.0):
    """Return the same square as triangles between points that are shaken about."""
    points, _ = quads(count, size)
    inner = (np.abs(points[:, :2]) < 0.499 * size).all(axis=1)
    shake = np.random.default_rng(1).uniform(-0.3, 0.3, (inner.sum(), 2))
    points[inner, :2] += shake * size / (count - 1)
    return points, Delaunay(points[:, :2]).simplices


def sides(faces):
    return np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2)


def piece_sizes(faces):
    """Return how many faces each connected piece has, the largest first."""
    a, b = sides(faces).T
    graph = coo_matrix((np.ones(len(a)), (a, b)), (faces.max() + 1,) * 2)
    sizes = np.bincount(connected_components(graph, directed=False)[1][faces[:, 0]])
    return sorted(sizes[sizes > 0].tolist(), reverse=True)


class Cloth(Rig):
    """A rig for faces of one size. `weakness` is a weight for each vertex."""

    def __init__(self, points, faces, weakness=None, stitches=(), **options):
        self.points, self.faces = np.asarray(points, float), np.asarray(faces)
        fans = [self.faces[:, [0, i, i + 1]] for i in range(1, self.faces.shape[1] - 1)]
        edges = np.unique(np.sort(sides(self.faces), axis=1), axis=0)
        edges = np.vstack([edges, np.reshape(stitches, (-1, 2))]).astype(int)
        shape = Shape(self.points, edges, np.stack(fans, axis=1).reshape(-1, 3))
        arrays = {} if weakness is None else {names.WEAKNESS: weakness}
        super().__init__(shape, arrays=arrays, **FABRIC | options)

    def torn(self):
        """Return the positions and the faces of the torn mesh, as docs/cache.md describes it."""
        rips, position = self.solver.outputs()["rips"], self.position
        listed = {(r["vertex"], r["next"], r["previous"]): int(r["torn_vertex"]) for r in rips}
        keys = zip(*(np.roll(self.faces, by, axis=1).ravel() for by in (0, -1, 1)), strict=True)
        faces = np.reshape([listed.get(key, key[0]) for key in keys], self.faces.shape)
        position = np.resize(position, (max(faces.max() + 1, len(position)), 3))
        position[rips["torn_vertex"].astype(int)] = np.column_stack([rips[x] for x in "xyz"])
        return position, faces

    def ripped_edges(self):
        """Return the artist's edges whose two faces have parted, as (m, 2)."""
        whole, torn = (np.sort(sides(faces), axis=1) for faces in (self.faces, self.torn()[1]))
        edges, counts = np.unique(
            np.unique(np.hstack([whole, torn]), axis=0)[:, :2], axis=0, return_counts=True
        )
        return edges[counts > 1]

    def rip_lengths(self):
        """Return the rest length of each connected rip, the longest first."""
        a, b = self.ripped_edges().T
        graph = coo_matrix((np.ones(len(a)), (a, b)), (len(self.points),) * 2)
        rip = connected_components(graph, directed=False)[1][a]
        lengths = np.bincount(rip, np.linalg.norm(self.points[a] - self.points[b], axis=1))
        return sorted(lengths[lengths > 0].tolist(), reverse=True)

    def pieces(self):
        return piece_sizes(self.torn()[1])

    def worst_strain(self):
        position, faces = self.torn()
        now = np.linalg.norm(np.subtract(*position[sides(faces).T]), axis=1)
        return (
            now / np.linalg.norm(np.subtract(*self.points[sides(self.faces).T]), axis=1)
        ).max() - 1


def pulled(points, faces, speed=0.5, **options):
    """Return a square whose two sides across X are pinned, and part at `speed` m/s."""
    side = np.sign(points[:, 0]) * (np.abs(points[:, 0]) > 0.999 * points[:, 0].max())

    def bend(seconds):
        return points + np.outer(side * speed * seconds / 2, (1, 0, 0))

    return Cloth(
        points, faces, **{"pins": np.abs(side), "bend": bend, "tear_strain": 0.2} | options
    )
