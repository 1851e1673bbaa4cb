"""Takes the members through a frame that holds a cut.

The rigid part of a party's jump is made at once, at the frame's start, by its members and by its
animation alike. If its pose changes too, that is eased in *hidden frames*, which take no time for
anything else.
"""

from __future__ import annotations

import math
from collections.abc import Generator

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ....base.job import SAMPLES_PER_FRAME, Chunk
from ....physics.colliders import settings as colliders
from ... import group
from ..member import Member
from ..settings import MATRIX, VERTICES
from . import support
from .detection import Cut, first_row, radii, transformed
from .parties import Party, find_parties, nearest_rotation, overlap

#: In m/s: the mean speed at which the furthest point goes to its new pose.
_POSE_SPEED = 1.5
#: In seconds: the longest that it takes, and the time to settle after it.
_MAX_POSE_TIME, _SETTLING_TIME = 1.0, 0.25
#: A smaller change of pose, as a fraction of the radius, needs no hidden frames.
_MIN_POSE_CHANGE = 0.15
_WHOLE_FRAME = np.linspace(0, 1, SAMPLES_PER_FRAME + 1)


def carry(cut: Cut, inputs: Chunk, members: list[Member]) -> Generator[Chunk, None, np.ndarray]:
    """Move the members, and yield the inputs for each solve of the frame.

    Returns how far the tracks would move in a frame after the cut, as far as that is known.
    """
    count, strides = len(members), cut.strides.copy()
    is_collider = np.arange(len(cut.jumps)) >= 2 * count
    is_pins = np.zeros(len(cut.jumps), bool)
    is_pins[: 2 * count : 2] = [len(member.body.held) > 0 for member in members]
    found = find_parties(cut, is_pins, is_collider)
    chosen = _parties_of_members(cut, inputs, members, found)
    animation = _Animation(inputs, cut.frame, count)
    # A rigid collider that carries nothing jumps by the colliders' own rules.
    kept = [
        p for i, p in enumerate(found) if i in chosen or animation.deforms(p.tracks & is_collider)
    ]
    changes = [_pose_change(cut, party, is_pins | is_collider) for party in kept]
    posing = [party for party, change in zip(kept, changes, strict=True) if change]

    for party in kept:
        strides[party.tracks] = strides[party.tracks] @ party.matrix[:3, :3].T
    for member, index in zip(members, chosen, strict=True):
        if index is not None:
            _move(member, found[index].matrix)
            # Its starting velocity may have been taken from the jump.
            if cut.frame == inputs.job.first_frame:
                member.state.displacements[:, :3] = 0

    if posing:
        places = np.concatenate([cut.end[party.tracks] for party in posing])
        saved = {}
        for member, index in zip(members, chosen, strict=True):
            if index is not None and any(found[index] is party for party in posing):
                _halt(member)
            elif not overlap(_world_points(member)[None], places).any():
                saved[member] = member.checkpoint()
        frames = math.ceil(min(max(changes) / _POSE_SPEED, _MAX_POSE_TIME) * inputs.job.fps)
        for hidden in range(frames + round(_SETTLING_TIME * inputs.job.fps)):
            t = np.minimum((hidden + _WHOLE_FRAME) / frames, 1)
            eased = t * t * (3 - 2 * t)
            yield animation.rewritten([(p, eased * _is_in(p, posing)) for p in kept], hold=True)
        for member, checkpoint in saved.items():
            member.restore(checkpoint)
        for party in posing:
            strides[party.tracks] = 0
    yield animation.rewritten([(p, np.maximum(_WHOLE_FRAME, _is_in(p, posing))) for p in kept])
    return strides


def _is_in(party: Party, parties: list[Party]) -> bool:
    return any(party is each for each in parties)


def _parties_of_members(
    cut: Cut, inputs: Chunk, members: list[Member], parties: list[Party]
) -> list[int | None]:
    """Return the party that carries each member, if any.

    A member follows its pins. With none it follows what bears it: a collider, or else another
    member. In mid-air it follows its own object.
    """
    count = len(members)
    views = group.member_chunks(inputs, [member.job for member in members])
    own = [next((i for i, p in enumerate(parties) if p.tracks[2 * m]), None) for m in range(count)]
    chosen: dict[int, int | None] = {}
    for m, member in enumerate(members):
        if len(member.body.held):
            chosen[m] = own[m]
        elif (shares := support.weight_shares(member, views[m], cut.frame)).any():
            borne = [shares[party.tracks[2 * count :]].sum() for party in parties]
            chosen[m] = int(np.argmax(borne)) if max(borne) > 0.5 else None

    borne_members = list(chosen)
    for bearer in borne_members:
        waiting = [m for m in range(count) if m not in chosen]
        if not waiting:
            break
        tree = cKDTree(_world_points(members[bearer]))
        for m in waiting:
            radius = max(support.reach(members[m]), support.reach(members[bearer]))
            distances, _ = tree.query(_world_points(members[m]), distance_upper_bound=radius)
            if np.isfinite(distances).any():
                chosen[m] = chosen[bearer]
                borne_members.append(m)
    return [chosen.get(m, own[m]) for m in range(count)]


def _pose_change(cut: Cut, party: Party, followed: np.ndarray) -> float:
    """Return how far the party's points are from a rigid jump at most, or 0 if that is little."""
    tracks = party.tracks & followed
    if not tracks.any():
        return 0.0
    expected = transformed(party.matrix, (cut.start + cut.strides)[tracks])
    change = float(np.linalg.norm(cut.end[tracks] - expected, axis=2).max())
    return change if change > _MIN_POSE_CHANGE * radii(cut.end[party.tracks]).max() else 0.0


def _world_points(member: Member) -> np.ndarray:
    return member.state.positions[: member.body.count, :3] + member.body.origin


def _move(member: Member, matrix: np.ndarray) -> None:
    """Move a member rigidly, and turn its velocities with it."""
    body, state, rotation = member.body, member.state, matrix[:3, :3]
    state.positions[: body.count, :3] = transformed(matrix, _world_points(member)) - body.origin
    state.displacements[:, :3] = state.displacements[:, :3] @ rotation.T
    state.rounding_errors[:] = 0
    if body.strands:
        rows = body.strands.rod_rows
        turned = Rotation.from_matrix(rotation) * Rotation.from_quat(state.positions[rows])
        state.positions[rows] = turned.as_quat()


def _halt(member: Member) -> None:
    """Take away a member's mean velocity, as its wearer stands still in hidden frames."""
    displacements = member.state.displacements[: member.body.count, :3]
    displacements -= np.average(displacements, axis=0, weights=member.body.masses)


class _Animation:
    """The matrices and vertices of the members and then the colliders, in one frame of a chunk."""

    def __init__(self, inputs: Chunk, frame: int, members: int) -> None:
        self._inputs, self._members = inputs, members
        self._rows = slice(first_row(inputs, frame), first_row(inputs, frame + 1) + 1)
        names = group.split({name: name for name in inputs.arrays}, members)
        #: For each object, the name and the column of its matrices, and the name of any vertices.
        self._objects: list[tuple[str, tuple[int, ...], str | None]] = [
            (own[MATRIX], (), own.get(VERTICES)) for own in names
        ]
        self._objects += [
            (colliders.MATRICES, (i,), names[0].get(colliders.vertices(i)))
            for i in range(len(inputs.job.static.get(colliders.KINDS, ())))
        ]

    def _objects_of(self, tracks: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.delete(tracks, np.s_[1 : 2 * self._members : 2]))

    def deforms(self, tracks: np.ndarray) -> bool:
        return any(self._objects[i][2] for i in self._objects_of(tracks))

    def rewritten(self, parties: list[tuple[Party, np.ndarray]], hold: bool = False) -> Chunk:
        """Return the chunk with each party at these fractions of the way from its jump to its end.

        With `hold`, all else stands still.
        """
        arrays, rows = dict(self._inputs.arrays), self._rows
        for name in {name for matrix, _, vertices in self._objects for name in (matrix, vertices)}:
            if name:
                arrays[name] = arrays[name].copy()
                if hold:
                    arrays[name][rows] = arrays[name][rows.start]
        for party, fractions in parties:
            for i in self._objects_of(party.tracks):
                matrix, column, vertices = self._objects[i]
                start, *_, end = self._inputs.arrays[matrix][rows, *column]
                if vertices is None:
                    arrays[matrix][rows, *column] = _blend(party.matrix @ start, end, fractions)
                    continue
                first, *_, last = self._inputs.arrays[vertices][rows]
                first = transformed(np.linalg.pinv(end) @ party.matrix @ start, first)
                arrays[matrix][rows, *column] = end
                arrays[vertices][rows] = first + (last - first) * fractions[:, None, None]
        return Chunk(self._inputs.job, self._inputs.index, arrays)


def _blend(start: np.ndarray, end: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Return the matrices between two, by a steady turn: a straight blend would shrink them."""
    turn = Rotation.from_matrix(nearest_rotation(end[:3, :3] @ np.linalg.pinv(start[:3, :3])))
    unturned = end.copy()
    unturned[:3, :3] = turn.inv().as_matrix() @ end[:3, :3]
    matrices = start + (unturned - start) * fractions[:, None, None]
    turns = Rotation.from_rotvec(fractions[:, None] * turn.as_rotvec()).as_matrix()
    matrices[:, :3, :3] = turns @ matrices[:, :3, :3]
    return matrices
