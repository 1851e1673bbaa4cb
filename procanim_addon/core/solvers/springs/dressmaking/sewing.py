"""Closes the seams of a garment's panels, and welds them.

A *stitch* is a loose edge between two vertices of faces. It starts as a spring that only pulls, and
shortens until its ends touch. Those then become one point, in a new `Body`.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....base.settings import Values
from ....geometry.arrays import area_vectors
from ....geometry.solids import components, mend
from ..body_mesh import HARD_PIN
from ..mesh import Mesh, Pattern, weld
from ..model import REST_LENGTH, Model
from ..settings import EARTH_GRAVITY
from ..state import State
from ..topology import SpringSet

if TYPE_CHECKING:
    from ..time_step import Interval

#: The widest seam's mean closing speed, over √(g times the garment's size).
_FROUDE_NUMBER = 0.18
#: When gravity starts to act and when it is whole, in closing times.
_GRAVITY_START, _GRAVITY_END = 0.8, 1.5
#: The rate at which the panels' motion is damped until then, in e-foldings a closing time.
_DAMPING = 8.0
#: A stitch is closed from the start if it is shorter than these fractions of an edge and the size.
_CLOSED_BY_SPACING, _CLOSED_BY_SIZE = 0.5, 0.01
#: In self-collision's thicknesses: the length that stitches shorten to, and the gap within which
#: they are welded. That has room for the layers of a pleat.
_FINAL_LENGTH, _WELD_REACH = 1.2, 4.0
#: After each this many seconds of stalling, those within `_STALLED_REACH` times that are welded.
_STALL_TIME, _STALLED_REACH = 0.25, 2.0
#: A stitch's weight, over that of the cloth's typical spring.
_STITCH_WEIGHT = 2.0
#: The stitches' largest damping over their stiffness, in seconds.
_SMOOTHING_TIME = 0.01
#: The higher, the later the panels stop being carried. At 3 they go three quarters of the way.
_CARRYING_POWER = 3
_SHIFT_ITERATIONS = 50


def find_stitches(mesh: Mesh) -> np.ndarray:
    """Return which edges are stitches. A loose edge with an end on no face is a string."""
    on_face = np.zeros(len(mesh.points), bool)
    on_face[mesh.triangles] = True
    return mesh.loose_edges & on_face[mesh.edges[:, 0]] & on_face[mesh.edges[:, 1]]


def _smoothstep(x: float) -> float:
    x = min(max(x, 0.0), 1.0)
    return x * x * (3 - 2 * x)


class Seams:
    """The stitches of `panels`, of which those that are `welded` have become points of `mesh`.

    `pins` has each vertex's pin weight. With `collides`, which is self-collision, no weld makes the
    cloth cross itself. Times are in seconds from the start of the simulation.
    """

    def __init__(
        self,
        panels: Mesh,
        is_stitch: np.ndarray,
        pins: np.ndarray,
        welded: np.ndarray | None,
        collides: bool,
    ) -> None:
        stitches = panels.edges[is_stitch]
        panels = replace(panels, edges=panels.edges[~is_stitch])
        gaps, size = panels.distances(stitches), float(np.ptp(panels.points, axis=0).max())
        self._closed_gap = min(_CLOSED_BY_SPACING * panels.spacing, _CLOSED_BY_SIZE * size)
        widest = float(gaps[gaps > self._closed_gap].max(initial=0))
        #: How long the seams take to close. 0 if they all start closed.
        self.closing_time = widest / (_FROUDE_NUMBER * math.sqrt(EARTH_GRAVITY * size))

        panels, self._collides = _oriented(panels, stitches), collides
        if welded is None:
            welded = gaps <= self._closed_gap
            if collides and welded.any():
                pinned = np.bincount(panels.point_of_vertex, pins >= HARD_PIN) > 0
                args = panels.points, stitches, welded, np.ones(len(pinned)), pinned
                points, welded = _clear_welds(panels, *args)
                panels = replace(panels, points=points)
        self.mesh = _joined(panels, stitches[welded], pins)
        self._ends = self.mesh.point_of_vertex[panels.vertex_of_point[stitches]]
        self.welded = np.equal(*self._ends.T)  # Others too, where several panels meet.
        #: The two points of each stitch that is not yet welded.
        self.open = self._ends[~self.welded]
        #: The stitches' columns in the model and their starting lengths; and `_panel_shifts`.
        self._packed: tuple[np.ndarray, np.ndarray] | None = None
        self._shifts: np.ndarray | None = None

    def springs(self, cloth: SpringSet) -> SpringSet:
        """Return the open stitches as springs, about as stiff as those of the cloth."""
        weight = _STITCH_WEIGHT * float(np.median(cloth.weights))
        return SpringSet(self.open, np.full(len(self.open), weight))

    def _length_scale(self, time: float) -> float:
        """Return the fraction of the gaps that is still to be closed."""
        return 1 - _smoothstep(time / self.closing_time) if self.closing_time else 0.0

    def shorten(self, model: Model, family: int, time: float, thickness: float, damp: bool) -> None:
        """Set the rest lengths of the open stitches, which are a `family` of the model's springs.

        They stop short of the `thickness` by which contact holds borders apart, or the two would
        fight. With `damp`, a damper spreads each step's change over the substeps. That fades as
        they stop, since one pass of XPBD makes a damped spring soft.
        """
        lengths, scale = model.springs.data[REST_LENGTH], self._length_scale(time)
        if self._packed is None:
            ranges = model.patches["springs"][:, family : family + 2]
            columns = np.concatenate([np.arange(*pair) for pair in ranges])
            self._packed = columns, lengths[columns]
        columns, gaps = self._packed
        lengths[columns] = gaps * scale + _FINAL_LENGTH * thickness * (1 - scale)
        stitches = model.families[family]
        stitches["damping"] += stitches["stiffness"] * _SMOOTHING_TIME * math.sqrt(scale) * damp

    def is_settled(self, time: float) -> bool:
        """Return whether sewing no longer changes gravity or damps the cloth."""
        return time >= _GRAVITY_END * self.closing_time

    def _gravity_share(self, time: float) -> float:
        return _smoothstep(
            (time / self.closing_time - _GRAVITY_START) / (_GRAVITY_END - _GRAVITY_START)
        )

    def with_eased_gravity(self, settings: Values, time: float) -> Values:
        """Return the settings with less gravity, so that no panel falls before it is attached."""
        share = self._gravity_share(time)
        return settings | {"gravity": [share * axis for axis in settings["gravity"]]}

    def _carrying_speed(self, time: float) -> float:
        """Return how fast the panels are carried, in their whole shifts a second."""
        x = min(time / self.closing_time, 1.0)
        # It fades, since by then the body has stopped most of them.
        return 6 * x * (1 - x) / self.closing_time * (1 - _smoothstep(x) ** _CARRYING_POWER)

    def carry(
        self, state: State, masses: np.ndarray, pinned: np.ndarray, time: float, interval: Interval
    ) -> None:
        """Carry the panels toward their seams as wholes, and damp their other motion.

        Pulled by its seams alone, a heavy panel would lag and draw its straps down off a shoulder.
        """
        if self._shifts is None:
            self._shifts = _panel_shifts(self.mesh, self.open, masses, pinned)
        seconds, moves = interval.substeps * interval.h, state.displacements[: len(masses), :3]
        before, after = (self._carrying_speed(t) * interval.h for t in (time, time + seconds))
        own = moves - self._shifts * before
        own -= np.average(own, axis=0, weights=masses)
        rate = _DAMPING * (1 - self._gravity_share(time)) / self.closing_time
        change = self._shifts * (after - before) + own * math.expm1(-rate * seconds)
        moves += change * ~pinned[:, None]

    def _reach(self, thickness: float) -> float:
        """Return the gap within which a stitch counts as closed."""
        return max(_WELD_REACH * thickness, self._closed_gap)

    def stuck_points(self, positions: np.ndarray, thickness: float, time: float) -> np.ndarray:
        """Return the points of the stitches that should have closed by now."""
        a, b = positions[self.open.T, :3]
        is_late = time > self.closing_time + 2 * _STALL_TIME
        return self.open[(np.linalg.norm(a - b, axis=1) > self._reach(thickness)) & is_late].ravel()

    def to_weld(
        self, positions: np.ndarray, thickness: float, before: float, now: float
    ) -> np.ndarray | None:
        """Return `welded` with more stitches, if some are to be welded after a step, or None.

        A stitch that something holds open stays a spring: to weld it would drag cloth through that.
        """
        # With no time to close, any that are open have just been refused.
        if not len(self.open) or now < (self.closing_time or _STALL_TIME):
            return None
        a, b = positions[self._ends.T, :3]
        gaps, reach = np.linalg.norm(a - b, axis=1), self._reach(thickness)
        if gaps.max() <= reach:
            return np.ones(len(gaps), bool)
        waited, stalls = (max(t - self.closing_time, 0) // _STALL_TIME for t in (before, now))
        near = gaps <= _STALLED_REACH * reach
        return near if stalls > waited and (near & ~self.welded).any() else None

    def next_try(self, time: float) -> float:
        """Return when to try again the welds that could not be made at `time`."""
        return self.closing_time + ((time - self.closing_time) // _STALL_TIME + 1) * _STALL_TIME

    def place_welds(
        self,
        wanted: np.ndarray,
        mesh: Mesh,
        positions: np.ndarray,
        masses: np.ndarray,
        pinned: np.ndarray,
    ) -> np.ndarray:
        """Return `welded` with those of `wanted` that can be welded, and move `positions` to suit.

        `mesh` is the body's, which rips may have given more points.
        """
        if not self._collides:
            return wanted
        points = positions[: len(masses), :3]
        points[:], welded = _clear_welds(mesh, points, self._ends, wanted, masses, pinned)
        return welded | self.welded


def _clear_welds(
    mesh: Mesh,
    points: np.ndarray,
    stitches: np.ndarray,
    wanted: np.ndarray,
    masses: np.ndarray,
    pinned: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the points after welding the `wanted` stitches that make no crossing, and those."""
    from .welding import weld_without_crossing  # Only here, since it loads kernels.

    welded = wanted.copy()
    points, welded[wanted] = weld_without_crossing(mesh, points, stitches[wanted], masses, pinned)
    return points, welded


def _panel_shifts(
    mesh: Mesh, stitches: np.ndarray, masses: np.ndarray, pinned: np.ndarray
) -> np.ndarray:
    """Return for each point the translation of its panel that best closes the stitches.

    It is a least-squares fit, by damped Jacobi iterations. Panels with pins stay where they are.
    """
    across = stitches[np.not_equal(*mesh.parts[stitches.T])]
    own, other = np.vstack([across, across[:, ::-1]]).T
    count, gaps = mesh.parts.max() + 1, mesh.points[other] - mesh.points[own]
    own, other, shifts = mesh.parts[own], mesh.parts[other], np.zeros((count, 3))
    is_free = np.bincount(mesh.parts, pinned, count) == 0
    shares = 0.5 * is_free / np.maximum(np.bincount(own, minlength=count), 1)
    for _ in range(_SHIFT_ITERATIONS):
        np.add.at(shifts, own, (gaps + shifts[other] - shifts[own]) * shares[own, None])
    # Each garment that no pin holds keeps its centre of mass.
    garments, weights = components(count, own, other), np.bincount(mesh.parts, masses)
    centres = np.column_stack([np.bincount(garments, weights * axis) for axis in shifts.T])
    centres *= ((np.bincount(garments, ~is_free) == 0) / np.bincount(garments, weights))[:, None]
    return (shifts - centres[garments])[mesh.parts]


def _merged(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the points, with each set that `pairs` join moved to its mean."""
    labels = components(len(points), *pairs.T)
    sums = np.column_stack([np.bincount(labels, axis) for axis in points.T])
    return (sums / np.bincount(labels)[:, None])[labels]


def _oriented(panels: Mesh, stitches: np.ndarray) -> Mesh:
    """Return the panels with a pattern, and turned to face the same way once they are sewn."""
    pattern = panels.pattern or Pattern(panels.points, panels.points[panels.triangles])
    sewn = _merged(panels.points, stitches)
    wanted = area_vectors(sewn, mend(sewn, panels.triangles).triangles)
    flipped = np.sum(area_vectors(sewn, panels.triangles) * wanted, axis=1) < 0
    triangles, corners = panels.triangles.copy(), pattern.corners.copy()
    triangles[flipped], corners[flipped] = triangles[flipped, ::-1], corners[flipped, ::-1]
    return replace(panels, triangles=triangles, pattern=pattern._replace(corners=corners))


def _joined(panels: Mesh, stitches: np.ndarray, pins: np.ndarray) -> Mesh:
    """Return the panels with the ends of these stitches welded."""
    points = _merged(panels.points, stitches)
    mesh = weld(points, panels.edges, panels.triangles, True, panels.pattern)
    point_of_vertex = mesh.point_of_vertex[panels.point_of_vertex]
    # A point follows the animation of whichever of its vertices is pinned hardest.
    order = np.argsort(-pins, kind="stable")
    return replace(
        mesh,
        point_of_vertex=point_of_vertex,
        vertex_of_point=order[np.unique(point_of_vertex[order], return_index=True)[1]],
        source_triangles=panels.source_triangles[mesh.source_triangles],
    )
