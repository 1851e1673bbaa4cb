"""Chooses guides from a dense groom, so that only they are simulated, and carries it on them.

Each hair starts from its animated root, and each of its segments turns as the rods of its three
nearest guides have turned there. So it keeps its length and its curls, and bends smoothly.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....base.job import SAMPLES_PER_FRAME, Chunk
from ....compute.jit import kernel, parallel
from ..mesh import weld
from ..settings import MATRIX, VERTICES
from .quaternions import product, rotated, shortest_arcs
from .runs import MAX_GUIDE_RODS, strand_offsets

#: The guides that a hair blends.
_BLENDED = 3
#: Rounds of k-means, which spread the guides evenly and onto typical hairs.
_ROUNDS = 4


def find_groom(points: np.ndarray, edges: np.ndarray, guides: int) -> Groom | None:
    """Return a groom, or None unless the edges form more open strands than `guides`."""
    offsets = strand_offsets(len(points), edges)
    if offsets is None:
        return None
    steps = np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1)
    steps[offsets[:-1]] = 0
    distances = np.cumsum(steps)
    lengths = distances[offsets[1:] - 1] - distances[offsets[:-1]]
    usable = np.flatnonzero(lengths > 1e-4 * np.ptp(points, axis=0).max())
    return Groom(points, offsets, distances, usable, guides) if len(usable) > guides else None


class Groom:
    """The artist's hair, and the `mesh` of its guides.

    Hair i has the vertices from `offsets[i]` to `offsets[i + 1]`. `distances` grow along each.
    """

    def __init__(
        self,
        points: np.ndarray,
        offsets: np.ndarray,
        distances: np.ndarray,
        usable: np.ndarray,
        count: int,
    ) -> None:
        self._points, self._offsets = points.astype(np.float32), offsets
        roots, tips, sizes = offsets[:-1], offsets[1:] - 1, np.diff(offsets)
        lengths = distances[tips] - distances[roots]
        along = distances - distances[roots].repeat(sizes)
        self._fractions = (along / np.maximum(lengths, 1e-30).repeat(sizes)).astype(np.float32)

        # Hairs are alike if their roots, middles and tips are near, which keeps a parting apart.
        shapes = np.hstack([points[roots], points[roots + sizes // 2], points[tips]]).astype("f4")
        chosen = usable[_typical(shapes[usable], count)]
        self._guides, gaps = nearest_rows(shapes, shapes[chosen], min(_BLENDED + 1, len(chosen)))
        # Franke and Nielson's weights, which are 0 by the time that another guide is nearer.
        closeness = 1 / np.maximum(gaps, 1e-9)
        if len(chosen) > _BLENDED:
            closeness = (closeness - closeness[:, -1:] * (1 - 1e-6))[:, :_BLENDED]
        self._weights = closeness**2 / np.sum(closeness**2, axis=1, keepdims=True)
        # A short hair follows only the first part of a long guide. Curls add no length to a chord.
        chords = np.maximum(np.linalg.norm(points[tips] - points[roots], axis=1), 1e-9)
        self._spans = np.minimum(chords[:, None] / chords[chosen][self._guides], 1)
        #: How many hairs a guide stands for, by length.
        self.bundle = float(lengths.sum() / lengths[chosen].sum())
        self._build_guides(points, chosen)
        #: The roots' positions and velocities, as (hairs, 6), from the body's origin.
        self.roots = np.hstack([points[roots], np.zeros((len(roots), 3))])

    def _build_guides(self, points: np.ndarray, chosen: np.ndarray) -> None:
        """Make `mesh`, and list each guide's rods from the root, repeating the last to fill up."""
        offsets = self._offsets
        segments = np.diff(offsets)[chosen, None] - 1
        rods = np.minimum(segments, MAX_GUIDE_RODS)
        steps = np.minimum(np.arange(MAX_GUIDE_RODS + 1), rods) * segments // rods
        vertices = offsets[chosen, None] + steps
        kept, rows = np.unique(vertices, return_inverse=True)
        rows = rows.reshape(vertices.shape).astype(np.int32)
        pairs = np.stack([rows[:, :-1], rows[:, 1:]], axis=2).reshape(-1, 2)
        own = weld(points[kept], pairs, np.zeros((0, 3), np.int32), coincident=False)

        chain = own.point_of_vertex[rows]
        is_rod = chain[:, :-1] != chain[:, 1:]
        order = np.argsort(~is_rod, axis=1, kind="stable")
        last = is_rod.sum(axis=1, keepdims=True) - 1
        slots = np.take_along_axis(order, np.minimum(np.arange(MAX_GUIDE_RODS), last), axis=1)
        keys = own.pair_keys(own.point_of_vertex[pairs]).reshape(is_rod.shape)
        middles = (self._fractions[vertices[:, :-1]] + self._fractions[vertices[:, 1:]]) / 2
        self._rods = np.searchsorted(own.pair_keys(own.edges), np.take_along_axis(keys, slots, 1))
        self._middles = np.take_along_axis(middles, slots, axis=1)

        guide = self._guides[:, 0].repeat(np.diff(offsets))
        beside = chain[guide, np.rint(self._fractions * rods[guide, 0]).astype(int)]
        beside[kept] = own.point_of_vertex
        self.mesh = replace(own, point_of_vertex=beside, vertex_of_point=kept[own.vertex_of_point])

    def move_roots(self, inputs: Chunk, frame: float, way: int, origin: np.ndarray) -> None:
        """Put the roots where the animation has them. Velocities look `way` 1 ahead or -1 back."""
        first, job = self._offsets[:-1], inputs.job
        if VERTICES in inputs.arrays:
            roots = {VERTICES: inputs.arrays[VERTICES].take(first, axis=1)}
            inputs = Chunk(job, inputs.index, inputs.arrays | roots)

        def at(time: float) -> np.ndarray:
            matrix, deforms = inputs.at(MATRIX, time), VERTICES in inputs.arrays
            own = inputs.at(VERTICES, time) if deforms else job.static[VERTICES][first]
            return own @ matrix[:3, :3].T + (matrix[:3, 3] - origin)

        now, other = at(frame), at(frame + way / SAMPLES_PER_FRAME)
        self.roots = np.hstack([now, (other - now) * (way * SAMPLES_PER_FRAME * job.fps)])

    def carried(self, points: np.ndarray, turns: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Return every vertex's world position and velocity, as (v, 6) float32.

        `points` are likewise the guides', but from `origin`, and `turns` their rods' quaternions.
        """
        (a, b), positions, velocities = self.mesh.edges.T, points[:, :3], points[:, 3:]
        was, now = self.mesh.points[b] - self.mesh.points[a], positions[b] - positions[a]
        spins = np.cross(now, velocities[b] - velocities[a])
        spins /= np.maximum(np.sum(now**2, axis=1, keepdims=True), 1e-30)
        motions = np.hstack([_aligned(turns, was, now), spins]).astype(np.float32)[self._rods]
        # A quaternion's negative is the same rotation, but would not blend with its neighbour's.
        flips = np.sum(motions[:, 1:, :4] * motions[:, :-1, :4], axis=2, keepdims=True) < 0
        motions[:, 1:, :4] *= np.cumprod(1 - 2 * flips, axis=1)
        out = np.empty((len(self._points), 6), np.float32)
        hairs = self._points, self._offsets, self._fractions, self.roots + np.pad(origin, (0, 3))
        guides = self._guides, self._weights, self._spans, self._middles, motions
        parallel(_carry, len(self.roots), *hairs, *guides, out, grain=2048)
        return out


def _aligned(turns: np.ndarray, was: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Correct rods' orientations for their shear, so that they turn `was` exactly along `now`."""
    return product(shortest_arcs(rotated(was, turns), now), turns)


def _typical(shapes: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` rows, each the nearest to the mean of a cluster."""
    centres = shapes[np.random.default_rng(0).choice(len(shapes), count, replace=False)]
    for _ in range(_ROUNDS):
        clusters, gaps = (column[:, 0] for column in nearest_rows(shapes, centres, 1))
        sums = np.column_stack([np.bincount(clusters, column, count) for column in shapes.T])
        sizes = np.bincount(clusters, minlength=count)[:, None]
        centres = np.where(sizes, sums / np.maximum(sizes, 1), centres).astype(np.float32)
    order = np.lexsort((gaps, clusters))
    return np.sort(order[np.unique(clusters[order], return_index=True)[1]])


def nearest_rows(
    shapes: np.ndarray, others: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each shape the rows of the `count` nearest others, and their distances."""
    rows, gaps = np.zeros((len(shapes), count), np.int32), np.full((len(shapes), count), np.inf)
    parallel(_find_nearest, len(shapes), shapes, others.T.copy(), rows, gaps, grain=2048)
    return rows, np.sqrt(gaps)


@kernel
def _find_nearest(
    start: int,
    stop: int,
    shapes: np.ndarray,
    others: np.ndarray,
    rows: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Search by brute force, as a tree gains little in nine dimensions. `gaps` are squared."""
    squares, last = np.empty(others.shape[1], np.float32), rows.shape[1] - 1
    for shape in range(start, stop):
        for other in range(len(squares)):
            squares[other] = 0
        for axis in range(len(others)):
            value = shapes[shape, axis]
            for other in range(len(squares)):
                squares[other] += (others[axis, other] - value) ** 2
        worst = np.inf
        for other in range(len(squares)):
            if squares[other] < worst:
                slot = last
                while slot and gaps[shape, slot - 1] > squares[other]:
                    rows[shape, slot] = rows[shape, slot - 1]
                    gaps[shape, slot] = gaps[shape, slot - 1]
                    slot -= 1
                rows[shape, slot], gaps[shape, slot] = other, squares[other]
                worst = gaps[shape, last]


@kernel
def _carry(
    start: int,
    stop: int,
    points: np.ndarray,
    offsets: np.ndarray,
    fractions: np.ndarray,
    roots: np.ndarray,
    guides: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    middles: np.ndarray,
    motions: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the hairs' rows of `out`. `motions` has each rod's quaternion and angular velocity."""
    rods, now = np.empty(weights.shape[1], np.int64), np.empty(6)
    sampled, blend = np.empty((len(rods), 7)), np.empty(7)
    for hair in range(start, stop):
        for i in range(len(rods)):
            rods[i] = 0
        for i in range(6):
            now[i] = out[offsets[hair], i] = roots[hair, i]
        for point in range(offsets[hair] + 1, offsets[hair + 1]):
            for j in range(7):
                blend[j] = 0
            total = 0.0
            for i in range(len(rods)):
                guide, rod = guides[hair, i], rods[i]
                along = 0.5 * (fractions[point - 1] + fractions[point]) * spans[hair, i]
                while rod < middles.shape[1] - 2 and middles[guide, rod + 1] < along:
                    rod += 1
                rods[i], low, high = rod, middles[guide, rod], middles[guide, rod + 1]
                share = min(max((along - low) / max(high - low, 1e-9), 0.0), 1.0)
                for j in range(7):
                    before = motions[guide, rod, j]
                    sampled[i, j] = before + (motions[guide, rod + 1, j] - before) * share
                # A guide that turns away from the nearest one fades out, or the hair would kink
                # between them. An odd power also gives its quaternion the same sign.
                agreement = 0.0
                for j in range(4):
                    agreement += sampled[0, j] * sampled[i, j]
                weight = weights[hair, i] * agreement**3
                total += abs(weight)
                for j in range(7):
                    blend[j] += (weight if j < 4 else abs(weight)) * sampled[i, j]
            for j in range(7):
                blend[j] /= total

            qx, qy, qz, qw = blend[0], blend[1], blend[2], blend[3]
            x, y = points[point, 0] - points[point - 1, 0], points[point, 1] - points[point - 1, 1]
            z = points[point, 2] - points[point - 1, 2]
            twice = 2 / (qx * qx + qy * qy + qz * qz + qw * qw)
            tx, ty, tz = qy * z - qz * y, qz * x - qx * z, qx * y - qy * x
            dx = x + twice * (qw * tx + qy * tz - qz * ty)
            dy = y + twice * (qw * ty + qz * tx - qx * tz)
            dz = z + twice * (qw * tz + qx * ty - qy * tx)
            now[0], now[1], now[2] = now[0] + dx, now[1] + dy, now[2] + dz
            now[3] += blend[5] * dz - blend[6] * dy
            now[4] += blend[6] * dx - blend[4] * dz
            now[5] += blend[4] * dy - blend[5] * dx
            for i in range(6):
                out[point, i] = now[i]
