"""Decides which shapes meet, at what distance, and which searches that takes."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from ....base.settings import Values
from ....physics.colliders.settings import KINDS, MESH
from ... import group
from ..body import Body
from ..member import Member
from .collider_shapes import MAX_SAG, Variant
from .detection import CLOTH, COLLIDER, ITSELF, SEARCH
from .layout import Layout
from .records import EDGE_EDGE, SEGMENTS, VERTEX_FACE
from .shapes import EDGES, FACES, TREES, VERTICES

#: Items that one search takes. Threads share the searches.
_BLOCK = 1024
#: Pairs are listed beyond their separation by this many edge lengths, but by at least one and at
#: most three separations.
_MARGIN = 0.3
#: Planes hold vertices off a primitive. Its faces are met at this fraction of the thickness, and
#: only so that impact zones know of them.
_GUARD = 0.5
#: In edge lengths. Faces with no thickness at all could not be kept apart.
_MIN_SEPARATION = 0.01


class Meeting(NamedTuple):
    """A member and what it meets: itself, a later member or a collider, by shape number."""

    own: int
    other: int
    against: int  # See `detection`.
    faces: bool = True  # Whether its vertices meet the other's faces.
    edges: bool = True  # Whether its faces and edges meet the other's vertices and edges.


def meets_cloth(members: list[Member], member: Member) -> bool:
    """Return whether a member meets itself or another."""
    return len(members) > 1 or bool(
        member.job.settings["self_collision"] and len(member.body.mesh.edges)
    )


def plan(members: list[Member], variants: list[Variant]) -> tuple[list[Meeting], list[Variant]]:
    """Return the meetings, and the colliders in any of them, which follow the members."""
    meetings = [Meeting(a, b, CLOTH) for a, b in itertools.combinations(range(len(members)), 2)]
    meetings += [Meeting(i, i, ITSELF) for i, own in enumerate(members) if meets_cloth([own], own)]
    needed: list[Variant] = []
    for variant, (i, member) in itertools.product(variants, enumerate(members)):
        job = member.job
        is_mesh = job.static[KINDS][variant.collider, 0] == MESH
        faces = is_mesh or meets_cloth(members, member)
        edges = _may_show_through(variant, member.body, job.settings)
        if group.colliders_used(job)[variant.collider] and (faces or edges):
            needed += [variant] * (variant not in needed)
            meetings.append(Meeting(i, len(members) + len(needed) - 1, COLLIDER, faces, edges))
    return meetings, needed


def _may_show_through(variant: Variant, body: Body, settings: Values) -> bool:
    """Return False for a sphere so large that the body's faces hardly sag into it."""
    if not len(body.mesh.edges):
        return False
    if not variant.radius:
        return True
    # The circle round a face is at most about one and a half of its longest edge across.
    longest = body.reference_lengths.max()
    return (1.5 * longest) ** 2 / (8 * variant.radius) > MAX_SAG * body.thickness(settings)


class Searches:
    """The searches for pairs and for crossings. Call `update` before the first."""

    def __init__(self, members: list[Member], meetings: list[Meeting], layout: Layout) -> None:
        self._members, self.meetings, self._layout = members, meetings, layout
        pairs, crossings = [], []
        for number, meeting in enumerate(meetings):
            own, other = layout.shapes[meeting.own], layout.shapes[meeting.other]
            a, b = TREES * meeting.own, TREES * meeting.other
            wanted = []
            # Leaves of the cloth's faces are smaller than leaves of vertices, and so meet less.
            if meeting.faces and meeting.against != COLLIDER:
                wanted.append((b + FACES, a + VERTICES, VERTEX_FACE, 1.0))
            elif meeting.faces:
                guard = getattr(other, "is_primitive", False)
                wanted.append((a + VERTICES, b + FACES, VERTEX_FACE, _GUARD if guard else 1.0))
            if meeting.edges:
                kind = EDGE_EDGE if len(own.faces) and len(other.faces) else SEGMENTS
                wanted.append((a + EDGES, b + EDGES, kind, 1.0))
            if meeting.edges and meeting.against != ITSELF:
                wanted.append((a + FACES, b + VERTICES, VERTEX_FACE, 1.0))
            for *search, scale in wanted:
                pairs += [(block, number, scale) for block in self._blocks(meeting, *search)]
            if len(own.faces) or len(other.faces):
                crossings += self._blocks(meeting, a + own.skin, b + other.skin, VERTEX_FACE)
        self.pairs = np.array([block for block, _, _ in pairs], SEARCH)
        self.crossings = np.array(crossings, SEARCH)
        self._numbers = np.array([number for _, number, _ in pairs], int)
        self._scales = np.array([scale for _, _, scale in pairs])
        #: For each member, the least reach of its searches, in metres.
        self.reaches = np.zeros(len(members))
        #: What `update` was last given.
        self._given: tuple = ()

    def _blocks(self, meeting: Meeting, own: int, other: int, kind: int) -> list[tuple]:
        counts = self._layout.forest.trees["count"]
        return [
            (own, other, first, min(first + _BLOCK, counts[own]), 0, kind, meeting.against, 0, 0)
            for first in range(0, counts[own] if counts[other] else 0, _BLOCK)
        ]

    def update(self, settings: list[Values], collider_frictions: np.ndarray) -> None:
        """Follow keyed settings. `collider_frictions` has one for each of the job's colliders."""
        if (given := (settings, collider_frictions.tolist())) == self._given:
            return
        self._given = given
        bodies, rules = [member.body for member in self._members], []
        self.reaches[:] = np.inf
        for own, other, against, *_ in self.meetings:
            both = [own] if against == COLLIDER else [own, other]
            if against == COLLIDER:
                index = self._layout.colliders[other - len(bodies)].variant.collider
                separation = bodies[own].thickness(settings[own])
                friction = max(settings[own]["friction"], collider_frictions[index])
            else:
                separation = (bodies[own].self_thickness + bodies[other].self_thickness) / 2
                friction = (settings[own]["self_friction"] + settings[other]["self_friction"]) / 2
            spacing = min(bodies[i].mesh.spacing for i in both)
            separation = max(separation, _MIN_SEPARATION * spacing)
            reach = separation + min(max(_MARGIN * spacing, separation), 3 * separation)
            rules.append((separation, friction, reach))
            self.reaches[both] = np.minimum(self.reaches[both], reach)
        separations, self.pairs["friction"], self.pairs["reach"] = np.array(rules)[self._numbers].T
        self.pairs["separation"] = separations * self._scales
