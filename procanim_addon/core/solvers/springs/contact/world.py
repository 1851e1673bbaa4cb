"""Keeps the pairs of all members and colliders up to date, step by step."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Chunk
from ....base.settings import Values
from ....physics.colliders.settings import SURFACES
from ..member import Member
from ..state import displacement_range
from ..time_step import Interval
from . import detection, pair_list, paths, shapes, snags, untangling
from .buried_pins import PinWatch
from .collider_shapes import ColliderShape
from .layout import Layout
from .meetings import Meeting, Searches
from .records import (
    CROSSES_CLOTH,
    CROSSES_COLLIDER,
    IGNORES_COLLIDERS,
    ONE_SIDED,
    new_contacts,
)
from .shapes import CAPS, EDGES, FACES, VERTICES
from .tangles import Tangles

#: An overlap shrinks at this rate, in 1/s, but no faster than this many m/s.
_RECOVERY_RATE, _RECOVERY_SPEED = 150.0, 0.5
#: The rate while a collider's facets are new on each frame, which would else make cloth hop.
_REMESHED_RECOVERY_RATE = 15.0
#: Renewal leaves dead pairs in the list, which is made afresh once it has grown by this factor.
_MAX_GROWTH = 2
#: In edge lengths: how far vertices may pass each other before the horizon. Long paths list many
#: pairs, and fast cloth soon leaves them anyway.
_MAX_TRAVEL = 3
_MIN_HORIZON = 4
#: How far a vertex may stray from its path, as a fraction of the reach. Two that both stray so far,
#: straight at each other, are rare enough to leave to untangling.
_ALLOWANCE = 0.75
_ALL_TREES = VERTICES, EDGES, FACES, CAPS


class World:
    """The members' present bodies, and the shapes of the colliders that they meet."""

    def __init__(
        self, members: list[Member], meetings: list[Meeting], colliders: list[ColliderShape]
    ) -> None:
        self._members, self._origin = members, members[0].body.origin
        self._layout = layout = Layout([shapes.of_body(m.body) for m in members], colliders)
        sheets = [meeting.own for meeting in meetings if meeting.against == detection.ITSELF]
        deforming = [s for s, c in enumerate(colliders, len(members)) if c.variant.deforming]
        for number in sheets + deforming:
            layout.watch_creases(number)
        self.searches = Searches(members, meetings, layout)
        self._finder = pair_list.Finder(layout, self.searches.pairs)
        patches = [patch for member in members for patch in member.body.model.patches[::2]]
        patch_rows = [int(last - first) for first, last in (patch["rows"] for patch in patches)]
        self.contacts = new_contacts(patch_rows, int(layout.starts[-1]))
        #: Each member's first row in the contacts' points.
        self.first_rows = layout.starts[: len(members)].tolist()
        points = self.contacts.points
        points.paths[:, 3] = np.inf
        self._displacements = [points.displacements[layout.rows(i)] for i in range(len(members))]
        #: Each member's origin, in a row for each vertex: NumPy is slow to repeat a row of four.
        self._offsets = [
            np.tile(np.append(m.body.origin - self._origin, 0).astype("f4"), (m.body.count, 1))
            for m in members
        ]
        for i, shape in enumerate(layout.members):
            points.reference[layout.rows(i), :3] = shape.points + self._offsets[i][0, :3]
            points.reference[layout.rows(i), 3] = i
        points.strides[: layout.cloth_rows, 3], self._seconds = 1, 0.0
        self._tangles = Tangles(members, layout, self.searches, points)
        self._pin_watches = [
            PinWatch(member, i, layout, solids)
            for i, (member, solids) in enumerate(zip(members, self._tangles.solids, strict=True))
            if solids and len(layout.members[i].faces) and member.body.pinned.any()
        ]
        #: For each still collider, the pose that its rows and trees hold.
        self._placed: dict[int, np.ndarray] = {}
        #: The shapes that move in this step.
        self._moving: list[int] = []
        #: The groups that the step's nudges take, and all the groups when last listed from scratch.
        self._nudge_groups = self._groups_at_first = 0
        #: In substeps of the frame: the step's first, the one up to which the list holds unless a
        #: vertex strays, and the last up to which it could.
        self._first = self._horizon = self._last = 0
        self._max_travel = _MAX_TRAVEL * float(np.mean([m.body.mesh.spacing for m in members]))

    def begin_step(
        self,
        inputs: Chunk,
        settings: list[Values],
        interval: Interval,
        poses: np.ndarray,
        snagged: list[np.ndarray],
        tangled: bool,
    ) -> bool:
        """List a step's pairs, with nudges if it may be `tangled`. Return whether it is.

        `poses` (2, n, 3, 4) are those of the job's colliders at the step's two ends.
        """
        layout, points, control = self._layout, self.contacts.points, self.contacts.control
        frictions = inputs.at(SURFACES, interval.middle)[:, 1] if layout.colliders else np.zeros(0)
        self.searches.update(settings, frictions)
        self._seconds = (interval.middle - inputs.job.first_frame) / inputs.job.fps
        self._place_members()
        moved = self._place_colliders(inputs, interval, poses)
        is_remeshed = any(each.mesh and each.mesh.is_remade for each in layout.colliders)
        rate = _REMESHED_RECOVERY_RATE if is_remeshed else _RECOVERY_RATE
        control["recovery"] = min(rate * interval.h, 0.3)
        control["max_recovery"] = _RECOVERY_SPEED * interval.h
        frame_substeps = round(interval.substeps / (interval.end - interval.start))
        self._first = round(interval.start * frame_substeps)
        nudges = [n for w in self._pin_watches for n in w.nudges(points, self._moving, interval.h)]
        # Among still colliders, the list can hold for the rest of the frame.
        calm = not tangled and not nudges and len(self._moving) == len(self._members)
        calm = calm and not points.flags.any() and not any(rows.any() for rows in snagged)
        self._last = frame_substeps if calm else self._first + interval.substeps
        if calm and not moved and 0 < self._first < self._horizon:
            self._finder.measure_all(self.contacts)
            self.renew(0)
            return False
        control["groups"] = control["crossed"] = points.flags[:] = 0

        nudges += self._find_tangles() if tangled else []
        tangled = bool(points.flags.any())
        for i, rows in enumerate(snagged):
            self._let_go(i, rows, settings[i], interval.substeps)
        if nudges:
            self.contacts = pair_list.append(
                self.contacts, [untangling.as_pairs(nudges, interval.h, self._seconds)]
            )
        self._nudge_groups = int(control["groups"][0])
        self._list_all(0)
        return tangled

    def _let_go(self, member: int, snagged: np.ndarray, settings: Values, substeps: int) -> None:
        """Flag the vertices that colliders must let go of altogether."""
        flags, caught = self.flags(member), snagged.copy()
        if (flags & CROSSES_COLLIDER).any():
            caught[snags.overstretched(self._members[member], settings, flags, substeps)] = True
        flags[caught] &= ~np.uint8(ONE_SIDED)
        flags[caught] |= IGNORES_COLLIDERS

    @property
    def horizon(self) -> int:
        """The substep, counted from the step's first, up to which the list holds."""
        return self._horizon - self._first

    def flags(self, member: int) -> np.ndarray:
        """Return a member's `Points.flags`, as of the last search for tangles."""
        return self.contacts.points.flags[self._layout.rows(member)]

    def flags_at(self, member: int, points: np.ndarray) -> np.ndarray:
        """Return the flags that a member would have at `points`, after a step."""
        self._place_members()
        rows, offset = self._layout.rows(member), self._offsets[member][0, :3]
        self.contacts.points.positions[rows, :3] = points + offset
        self._find_tangles()
        return self.flags(member)

    def renew(self, done: int) -> None:
        """Bring the list up to date once `done` substeps of the step are taken."""
        left = self.horizon - done
        grown = self.contacts.control["groups"][0] > _MAX_GROWTH * self._groups_at_first
        if left <= 0 or grown or 2 * self._foreseeable() < left:
            self._list_all(done)
        elif paths.renew(self.contacts.points, self._layout.cloth_rows, left):
            self.contacts = self._finder.extend(self.contacts, self._moving, left, True)

    def _foreseeable(self) -> int:
        """Return for how many substeps paths are worth following at the present speeds."""
        spread = max(displacement_range(table, len(table))[0] for table in self._displacements)
        return max(int(self._max_travel / max(spread, 1e-6 * self._max_travel)), _MIN_HORIZON)

    def _list_all(self, done: int) -> None:
        """Give every vertex a fresh path, and list the pairs up to a new horizon."""
        control, points, rows = self.contacts.control, self.contacts.points, self._layout.cloth_rows
        points.paths[:rows] = points.positions[:rows]
        points.strides[:rows] = points.displacements[:rows]
        points.strides[:rows, 3], control["groups"] = 1, self._nudge_groups
        left = self._last - self._first - done
        self._horizon = self._first + done + math.ceil(left / math.ceil(left / self._foreseeable()))
        self.contacts = self._finder.extend(self.contacts, self._moving, self.horizon - done, False)
        self._groups_at_first = int(control["groups"][0])

    def check(self) -> bool:
        """Tell the members where they cross, after a step. Return whether anything is tangled."""
        self._place_members()
        self._find_tangles()
        flags = self.contacts.points.flags
        for i, member in enumerate(self._members):
            member.crossed = flags[self._layout.rows(i)] & (CROSSES_CLOTH | CROSSES_COLLIDER) > 0
        return bool(flags.any())

    def _find_tangles(self) -> list[untangling.Nudges]:
        layout, points = self._layout, self.contacts.points
        trees = [layout.trees([s], (layout.shapes[s].skin, CAPS)) for s in self._moving]
        layout.refit(np.concatenate(trees), points.positions, points.strides, 0)
        return self._tangles.find(self._seconds)

    def _place_members(self) -> None:
        """Copy the members' vertices, all as fresh (see `broad_phase`)."""
        points = self.contacts.points
        for i, member in enumerate(self._members):
            rows, count = self._layout.rows(i), member.body.count
            np.add(member.state.positions[:count], self._offsets[i], out=points.positions[rows])
            points.positions[rows, 3] = (self.searches.reaches[i] * _ALLOWANCE) ** 2
            points.displacements[rows] = member.state.displacements[:count]
            points.strides[rows, 3] = 1

    def _place_colliders(self, inputs: Chunk, interval: Interval, poses: np.ndarray) -> bool:
        """Set the colliders going through a step. Return whether any is not as it was."""
        layout, points = self._layout, self.contacts.points
        self._moving, moved = list(range(len(self._members))), False
        for s, shape in enumerate(layout.colliders, len(self._members)):
            own = poses[:, shape.variant.collider].copy()
            own[:, :, 3] -= self._origin
            still = not shape.variant.deforming and np.array_equal(own[0], own[1])
            if still and np.array_equal(self._placed.get(s, ()), own):
                continue
            start = shape.vertices_at(inputs, interval.frame, interval.start)
            end = shape.vertices_at(inputs, interval.frame, interval.end)
            paths.set_going(points, layout.rows(s).start, start, end, own, interval.substeps)
            moved = True
            self._placed.pop(s, None)
            if still:
                self._placed[s] = own
                layout.refit(layout.trees([s], _ALL_TREES), points.positions, points.strides, 0)
            else:
                self._moving.append(s)
        self.contacts.control["moving_rows"] = layout.starts[self._moving[-1] + 1]
        return moved
