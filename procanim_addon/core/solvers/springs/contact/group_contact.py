"""All the contact of a bake's members, as the solver uses it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ....base.job import Arrays, Chunk, Job
from ....base.settings import Values
from ....compute.lanes import WIDTH
from ....physics.colliders import frame_meshes
from ....physics.colliders.paths import Paths
from ....physics.colliders.settings import KINDS, MATRICES, MESH
from ... import group
from ..body import Body
from ..member import Member
from ..time_step import Interval
from . import collider_shapes, meetings
from .collider_shapes import ColliderShape, Variant
from .planes import Planes
from .records import IGNORES_COLLIDERS, Contacts, new_contacts
from .redressing import Redressing
from .snags import Snags, draw_in_spikes
from .ties import break_ties
from .world import World

if TYPE_CHECKING:
    from .primitives import Primitives

#: Substeps a second where cloth meets cloth: the least, and the most that speed may ask for.
_MIN_RATE, _MAX_RATE = 1500, 5000
_NO_CONTACTS = new_contacts()


class _OwnContact:
    """What one body needs of its own: its planes, and the watch for snags."""

    def __init__(self, member: Member, inputs: Chunk) -> None:
        self.body: Body = member.body
        body, used = member.body, group.colliders_used(member.job)
        self.snags = Snags(body) if used.any() else None
        self.primitives: Primitives | None = None
        self.planes = Planes(np.zeros(body.vertex_rows // WIDTH, np.int8), body.vertex_table(0))
        if used.any() and len(
            chosen := np.flatnonzero(used & (inputs.job.static[KINDS][:, 0] != MESH))
        ):
            from . import primitives  # Only here, since it loads the colliders' kernel.

            self.primitives = primitives.Primitives(body, inputs, chosen)
            self.planes = self.primitives.planes


class GroupContact:
    """Finds the contacts of each step. Little of what it knows outlasts one (see `checkpoint`)."""

    def __init__(self, job: Job, first: Chunk, members: list[Member]) -> None:
        self._job, self._members, self._paths = job, members, Paths(job)
        self._first_matrices = first.arrays[MATRICES][0] if KINDS in job.static else np.zeros(0)
        #: Whether anything may have crossed. If not, that is checked only once a frame.
        self._tangled = True
        self._redressing = Redressing(members)
        self._own: dict[int, _OwnContact] = {}
        self._shapes: dict[Variant, ColliderShape] = {}
        self._world: World | None = None
        self._inputs: Chunk | None = None
        self._has_series = False
        #: Whether no collider's matrix changes in `_inputs`. A rig only deforms.
        self._stay_put = True
        self._variants: list[Variant] | None = None

    @property
    def contacts(self) -> Contacts:
        return self._world.contacts if self._world else _NO_CONTACTS

    def planes(self, member: int) -> Planes:
        return self._own[member].planes

    def first_row(self, member: int) -> int:
        """Return where a member's vertices start in the points of `contacts`."""
        return self._world.first_rows[member] if self._world else 0

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        """Return how many steps it takes to follow the colliders through a frame."""
        return self._paths.steps_wanted(inputs, frame)

    def substep_rate(self) -> float:
        """Return the substeps a second at which no cloth passes through other cloth unseen."""
        members = [m for m in self._members if meetings.meets_cloth(self._members, m)]
        rate = max((m.speed_range() / m.body.self_thickness for m in members), default=0)
        return min(max(rate, _MIN_RATE), _MAX_RATE) if members else 0

    def _prepare(self, inputs: Chunk, frame: int) -> None:
        """Build anew what a member's new body, a new chunk or a collider's new mesh outdates."""
        members, outdated = self._members, False
        for i, member in enumerate(members):
            if i not in self._own or self._own[i].body is not member.body:
                self._own[i], outdated = _OwnContact(member, inputs), True
        if inputs is self._inputs and not outdated and not self._has_series:
            return
        thickness = min(member.body.thickness(member.job.settings) for member in members)
        self._inputs, variants = inputs, collider_shapes.variants(inputs, frame, thickness)
        self._has_series = collider_shapes.has_series(inputs)
        matrices = inputs.arrays.get(MATRICES)
        self._stay_put = matrices is None or bool((matrices == matrices[0]).all())
        if variants == self._variants and not outdated:
            return
        self._variants, (planned, needed) = variants, meetings.plan(members, variants)
        self._shapes = {
            variant: self._shapes.get(variant)
            or collider_shapes.build(inputs, frame, self._first_matrices, variant)
            for variant in needed
        }
        self._world = None  # First, so that two are never in memory at once.
        if planned:
            self._world = World(members, planned, list(self._shapes.values()))

    def begin_step(
        self, inputs: Chunk, chunks: list[Chunk], settings: list[Values], interval: Interval
    ) -> None:
        """Find a step's planes and pairs. `inputs` are the group's, and `chunks` the members'."""
        self._prepare(inputs, interval.frame)
        if interval.frame == self._job.first_frame and not interval.start:
            break_ties(self._members)
        snagged = []
        for i, member in enumerate(self._members):
            own, state = self._own[i], member.state
            self._tangled |= self._redressing.move(i, chunks[i], interval)
            if own.snags:
                snagged.append(own.snags.find(state.positions, member.pose, settings[i]))
            else:
                snagged.append(np.zeros(member.body.count, bool))
        if self._world:
            args = inputs, settings, interval, self._poses(inputs, interval), snagged
            self._tangled = self._world.begin_step(*args, self._tangled)
            snagged = [self._world.flags(i) & IGNORES_COLLIDERS > 0 for i in range(len(snagged))]
        for i, member in enumerate(self._members):
            if primitives := self._own[i].primitives:
                primitives.detect(member.state, inputs, settings[i], interval, snagged[i])

    def _poses(self, inputs: Chunk, interval: Interval) -> np.ndarray:
        """Return the colliders' matrices at a step's two ends, if any has a shape."""
        if not self._shapes:
            return np.zeros(0)
        if self._stay_put:
            return inputs.arrays[MATRICES][:2, :, :3].astype(float)
        return self._paths.poses(inputs, interval.frame, interval.start, interval.end)[0]

    def horizon(self, done: int, substeps: int) -> int:
        """Bring the pairs up to date after `done` substeps, and return up to which they hold."""
        if self._world and done:
            self._world.renew(done)
        return min(self._world.horizon, substeps) if self._world else substeps

    def finish_step(self, chunks: list[Chunk], settings: list[Values], interval: Interval) -> None:
        """Stop what went through a primitive unforeseen. At a frame's end, look for crossings."""
        for i, member in enumerate(self._members):
            if primitives := self._own[i].primitives:
                primitives.stop_tunnelling(member.state, settings[i], interval)
        if not (world := self._world):
            return
        if self._tangled or self._redressing.clocks.any():
            for i in range(len(self._members)):
                self._redressing.count(i, world.flags(i), interval.substeps * interval.h)
            now = interval.frame + interval.end
            for i in self._redressing.due(chunks, now):
                pose = self._members[i].body.animated_pose(chunks[i], now)
                self._redressing.decide(i, world.flags_at(i, pose.points))
        self._tangled |= bool(world.contacts.control["crossed"][0])
        if interval.end == 1:
            self._tangled = world.check()
            each = enumerate(self._members if self._tangled else ())
            if sum(draw_in_spikes(member, settings[i], world.flags(i)) for i, member in each):
                self._tangled = world.check()

    def finish_frame(self, inputs: Chunk, frame: int) -> None:
        """Keep the members on their side of the meshes that colliders have at the next frame."""
        count = len(self._first_matrices) if self._has_series else 0
        for index in (i for i in range(count) if frame_meshes.changes(inputs, i, frame)):
            from .new_meshes import hand_over  # Only here, for its kernels.

            known = (s.mesh for s in self._shapes.values() if s.variant.collider == index)
            mesh = next(known, None) or frame_meshes.FrameMesh(inputs, index, frame)
            if mesh.is_remade:
                pose = self._paths.poses(inputs, frame, 1, 1)[0][1, index]
                hand_over(self._members, index, mesh, pose, inputs, frame)
                self._tangled = True  # Its edges may have come through a face.

    def checkpoint(self) -> Arrays:
        redressing = np.array([self._redressing.clocks, self._redressing.counts])
        return {"tangled": np.array(self._tangled), "redressing": redressing}

    def restore(self, saved: Arrays) -> None:
        self._tangled = bool(saved["tangled"])
        self._redressing.clocks, self._redressing.counts = saved["redressing"].copy()
