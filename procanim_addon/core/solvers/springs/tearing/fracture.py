"""Decides where cloth rips.

A point's *load* is its smoothed strain over the strain at which it tears. A rip starts at a load of
1, and runs on from its *tips* at far less, so that a few long rips relieve the cloth.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ....base.job import Arrays
from ....base.settings import Values
from ....geometry.arrays import unit
from ..body import Body
from ..mesh import norms
from .splitting import Rips, around

#: In seconds: the strain is averaged for this long, and the cloth then rips if it must.
_WINDOW = 1 / 48
#: Passes of averaging over neighbours.
_SMOOTHING = 2
#: Among triangles, slanted edges bring a thread's mean strain down to this share of the true one.
_SLANTED_SHARE = 0.75
#: The loads at which a tip starts to run, and at which it stops.
_TIP_LOAD, _RUNNING_LOAD = 0.55, 0.35
#: The load at which a new rip starts in a piece where another is still running.
_OVERLOAD = 2.0
#: No rip starts this near, in sizes of the cloth, to one that has only just opened: the strain
#: there is about to fall. Only so many of that rip's points are compared.
_SHADOW, _SHADOW_POINTS = 0.08, 128
#: A tip's speed at a load of 1, in sizes of the cloth a second. It grows with the load squared.
_TIP_SPEED = 5.0
#: A tip's heading is taken over this many edges, and it turns by no more than this cosine.
_HEADING_EDGES, _SHARPEST_TURN = 3, -0.3
#: The share of its score that an edge to a pin keeps: to split a pin relieves nothing.
_TO_PIN = 0.3
#: No piece comes off that has under this share of the triangles, unless it has a pin. That is at
#: least and at most so many triangles, but never over a quarter of them.
_SCRAP_SHARE, _MIN_SCRAP, _MAX_SCRAP = 0.005, 32, 400

#: An edge, the point that it leads to, and the vector there.
_Step: TypeAlias = tuple[int, int, np.ndarray]


class Tearing:
    """Watches the strain of one body. A body that replaces it gets a new one."""

    def __init__(self, body: Body, rips: Rips) -> None:
        self._body, self._rips = body, rips
        self._ends = np.ascontiguousarray(body.mesh.edges.T)
        self._rest_lengths = np.maximum(body.mesh.lengths(body.mesh.edges), 1e-12)
        #: The window's seconds so far, and then each edge's length integrated over those.
        self.window = np.zeros(1 + len(self._rest_lengths))

    def after_step(
        self, positions: np.ndarray, settings: Values, start: float, time: float
    ) -> Arrays:
        """Measure a step from `start` to `time`, in seconds. Return any changes to the body."""
        body, window, seconds = self._body, self.window, time - start
        if settings["tear_strain"] <= 0 or (body.seams and not body.seams.is_settled(time)):
            window[:] = 0
            return {}
        a, b = positions.take(self._ends, axis=0)
        window[0] += seconds
        window[1:] += norms((b - a)[:, :3].T) * seconds
        if window[0] < 0.99 * _WINDOW:
            return {}
        elapsed, rest = float(window[0]), self._rest_lengths
        if body.rest_scales is not None:
            rest = rest * body.rest_scales[self._ends].mean(axis=0)
        strains = np.maximum(window[1:] / (elapsed * rest) - 1, 0)
        window[:] = 0
        limits = settings["tear_strain"] * body.strengths
        if strains.max(initial=0) < _SLANTED_SHARE * _TIP_LOAD * limits.min():
            return {}
        cuts = self._cuts(strains, limits, elapsed, time)
        return self._rips.with_cuts(cuts, time) if len(cuts) else {}

    @cached_property
    def _dyads(self) -> np.ndarray:
        """(6, e): each edge's direction times itself. Two columns' product is a cosine squared."""
        a, b = self._body.reference_points[self._ends]
        x, y, z = unit(b - a).T
        return np.array([x * x, y * y, z * z, *np.sqrt(2) * np.array([x * y, y * z, z * x])])

    def _aligned_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum the values of the edges at each edge's two ends, by their cosines to it squared."""
        (a, b), count, total = self._ends, self._body.count, np.zeros(len(values))
        for dyad in self._dyads:
            at_points = np.bincount(a, dyad * values, count) + np.bincount(b, dyad * values, count)
            total += dyad * (at_points[a] + at_points[b])
        return total

    @cached_property
    def _thread_weights(self) -> np.ndarray:
        in_quad = np.zeros(self._body.count, bool)
        in_quad[self._body.material.shear.pairs] = True
        share = np.where(in_quad, 1, _SLANTED_SHARE)[self._ends].mean(axis=0)
        return np.maximum(self._aligned_sums(self._rest_lengths) * share, 1e-30)

    def _along_threads(self, strains: np.ndarray) -> np.ndarray:
        """Average each edge's strain with that of the edges that go on from it.

        One pass of Gauss-Seidel leaves all of a thread's stretch in every second edge.
        """
        return self._aligned_sums(strains * self._rest_lengths) / self._thread_weights

    def _smoothed(self, values: np.ndarray) -> np.ndarray:
        """Average each point's value with its neighbours'."""
        own, others = self._ends.ravel(), self._ends[::-1].ravel()
        counts = 1 + np.bincount(own, minlength=len(values))
        for _ in range(_SMOOTHING):
            values = (values + np.bincount(own, values[others], len(values))) / counts
        return values

    def _cuts(
        self, strains: np.ndarray, limits: np.ndarray, seconds: float, time: float
    ) -> np.ndarray:
        """Return the corners opposite the sides that rip in the `seconds` before `time`."""
        peaks = np.zeros(len(limits))
        np.maximum.at(peaks, self._ends.ravel(), np.tile(self._along_threads(strains), 2))
        loads = self._smoothed(peaks) / limits
        if loads.max() < (_TIP_LOAD if len(self._rips.cuts) else 1):
            return np.zeros(0, int)
        net, parts = self._net, self._body.mesh.parts
        march = _March(net, strains, loads, seconds)
        needed = np.ones(parts.max() + 1)
        for tip in sorted(net.tips, key=lambda tip: -loads[tip]):
            if loads[tip] >= _TIP_LOAD and march.run(tip, net.tips[tip], loads[tip]):
                needed[parts[tip]] = _OVERLOAD

        # One new rip in each piece, at its greatest load.
        starts = np.flatnonzero((loads >= needed[parts]) & net.can_start)
        fresh = np.union1d(self._rips.points_cut_since(time - 1.5 * seconds), [*march.reached])
        for centre in net.points[fresh.astype(int)[:: len(fresh) // _SHADOW_POINTS + 1]]:
            starts = starts[norms((net.points[starts] - centre).T) > _SHADOW * net.size]
        for point in starts[np.argsort(-loads[starts], kind="stable")].tolist():
            if needed[parts[point]] < np.inf and march.start(point):
                needed[parts[point]] = np.inf
        return net.corners[march.edges].ravel()

    @cached_property
    def _net(self) -> _Net:
        return _Net(self._body, self._rips)


class _Net:
    """The edges along which a body can rip, and the tips of its rips."""

    def __init__(self, body: Body, rips: Rips) -> None:
        mesh, self.points, self.pinned = body.mesh, body.reference_points, body.pinned
        self.size = np.sqrt(body.area)
        points, corners = mesh.triangles.ravel(), np.arange(mesh.triangles.size)
        sides = np.column_stack([points[around(corners, 1)], points[around(corners, 2)]])
        keys, edge_keys = mesh.pair_keys(sides), mesh.pair_keys(mesh.edges)
        order = np.argsort(keys, kind="stable")
        first, last = (np.searchsorted(keys[order], edge_keys, side) for side in ("left", "right"))
        #: For each edge that has two faces, the corners opposite it.
        self.corners = np.append(order, [0, 0])[first[:, None] + (0, 1)]
        self.on_border = np.zeros(body.count, bool)
        self.on_border[mesh.edges[last - first == 1]] = True
        # A face that welding has flattened is not simulated, and could follow neither side.
        flattened = np.ones(len(rips.point_of_corner), bool)
        flattened[rips.job_corners] = False
        locked = np.zeros(body.count, bool)
        locked[rips.point_of_corner[flattened]] = True
        self.can_rip = (last - first == 2) & ~locked[mesh.edges].any(axis=1)
        self.can_rip &= ~np.isin(self.corners[:, 0], rips.cuts)
        self.can_start = ~body.pinned & (mesh.sum_at_points(mesh.edges, self.can_rip) > 0)
        self._triangles = mesh.triangles
        # For each corner, the triangle across its opposite side, or -1.
        self._across = np.full(len(corners), -1)
        shared = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        one, other = order[shared], order[shared + 1]
        self._across[one], self._across[other] = other // 3, one // 3
        self._across[rips.cuts] = -1
        count = len(mesh.triangles)
        self._scrap = min(np.clip(_SCRAP_SHARE * count, _MIN_SCRAP, _MAX_SCRAP), count // 4)

        ends = mesh.edges.ravel()
        self._spokes = np.argsort(ends, kind="stable")
        self._starts = np.searchsorted(ends[self._spokes], np.arange(body.count + 1))
        self._ends = ends
        #: The heading of each tip.
        self.tips = self._find_tips(rips.origins[sides[rips.cuts]], rips.origins)

    def _find_tips(self, ripped: np.ndarray, origins: np.ndarray) -> dict[int, np.ndarray]:
        """Return the unsplit points at which just one of the `ripped` edges ends."""
        along: dict[int, set[int]] = defaultdict(set)
        for a, b in ripped.tolist():
            along[a].add(b)
            along[b].add(a)
        copies, tips = np.bincount(origins), {}
        for tip in sorted(p for p, others in along.items() if len(others) == copies[p] == 1):
            path = [tip, *along[tip]]
            while len(path) <= _HEADING_EDGES and len(along[path[-1]]) == 2:
                path += along[path[-1]] - {path[-2]}
            tips[tip] = unit(self.points[tip] - self.points[path[-1]])
        return tips

    def cut(self, edge: int, may_part: bool) -> bool:
        """Cut an edge, unless it `may_part` the cloth and a scrap would come off. Return if so."""
        corners = self.corners[edge]
        before, self._across[corners] = self._across[corners], -1
        one, other = (corners // 3).tolist()
        if may_part and (self._is_scrap(one, other) or self._is_scrap(other, one)):
            self._across[corners] = before
            return False
        self.can_rip[edge] = False
        return True

    def _is_scrap(self, triangle: int, other: int) -> bool:
        """Return whether a triangle is in a small piece with no pin, and without `other`."""
        found, waiting = {-1, triangle}, [triangle]
        while waiting and len(found) <= self._scrap:
            own = waiting.pop()
            waiting += (new := set(self._across[3 * own : 3 * own + 3].tolist()) - found)
            found |= new
        if waiting or other in found:
            return False
        return not self.pinned[self._triangles[list(found - {-1})]].any()

    def spokes(self, point: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a point's edges, their other ends, and the vectors to those."""
        rows = self._spokes[self._starts[point] : self._starts[point + 1]]
        others = self._ends[rows ^ 1]
        return rows // 2, others, self.points[others] - self.points[point]


class _March:
    """Runs rips from edge to edge for one window, through the strains that it measured."""

    def __init__(self, net: _Net, strains: np.ndarray, loads: np.ndarray, seconds: float) -> None:
        self._net, self._strains, self._loads = net, strains, loads
        self._reach = _TIP_SPEED * net.size * seconds
        #: The edges that have ripped, and their ends.
        self.edges: list[int] = []
        self.reached: set[int] = set()
        self._tensions: dict[int, np.ndarray] = {}

    def start(self, point: int) -> bool:
        """Start a rip across the tension at a point, and return whether that could be done."""
        if point in self.reached or (best := self._best_edge(point, None)) is None:
            return False
        heading, load = unit(best[2]), self._loads[point]
        moved = self.run(point, heading, load, best)
        if moved and not self._net.on_border[point]:
            self.run(point, -heading, load, self._best_edge(point, -heading))
        return moved

    def run(self, tip: int, heading: np.ndarray, load: float, step: _Step | None = None) -> bool:
        """Run a tip on, by `step` first if that is given. Return whether it moved."""
        net, left, before = self._net, self._reach * load**2, len(self.edges)
        if tip not in self.reached:
            step = step or self._best_edge(tip, heading)
        while step:
            edge, end, vector = step
            is_over = net.on_border[end] or end in net.tips or end in self.reached
            if not net.cut(edge, is_over):
                break
            self.edges.append(edge)
            self.reached.update((tip, end))
            tip, left = end, left - float(np.sqrt(vector @ vector))
            if is_over or left <= 0 or self._loads[tip] < _RUNNING_LOAD:
                break
            heading = unit(heading * (_HEADING_EDGES - 1) + unit(vector))
            step = self._best_edge(tip, heading)
        return len(self.edges) > before

    def _tension(self, point: int) -> np.ndarray:
        """Return the sum over a point's edges of their strain times their direction's square."""
        if point not in self._tensions:
            edges, _, vectors = self._net.spokes(point)
            directions = unit(vectors)
            self._tensions[point] = directions.T * self._strains[edges] @ directions
        return self._tensions[point]

    def _best_edge(self, point: int, heading: np.ndarray | None) -> _Step | None:
        """Choose the edge that leads to the most load, most nearly across it and straight on."""
        net = self._net
        edges, others, vectors = net.spokes(point)
        tension = self._tension(point) + sum(map(self._tension, others.tolist()))
        directions = unit(vectors)
        along = ((directions @ tension) * directions).sum(axis=1) / max(tension.trace(), 1e-30)
        scores = (self._loads[others] ** 2 + 1e-9) * (1.1 - along) * net.can_rip[edges]
        scores *= np.where(net.pinned[others], _TO_PIN, 1)
        if heading is not None:
            ahead = directions @ heading
            scores *= (1 + ahead) ** 2 * (ahead > _SHARPEST_TURN)
        best = int(scores.argmax())
        return (int(edges[best]), int(others[best]), vectors[best]) if scores[best] > 0 else None
