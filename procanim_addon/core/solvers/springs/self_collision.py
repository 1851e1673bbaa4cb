"""Finds where a mesh is near itself: a vertex near a triangle, or an edge near an edge.

The broad phase lists pairs whose boxes come near in a step. The narrow phase, here, gives each pair
that truly does a separating plane, as at the step's start. While its four vertices keep to their
sides of that plane, which `contact_solve` sees to, they cannot cross.
"""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.float4 import gather
from ...compute.jit import aligned, bare_helper, bare_kernel, parallel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
)
from ...compute.vectors import TINY, Lanes, Vec, length
from ...geometry import broad_phase
from ...geometry.closest_points import closest_between_segments, closest_on_triangle, interpolate
from .contacts import (
    PAIR_COLUMNS,
    PAIR_NORMAL,
    PAIR_SEPARATION,
    PAIR_WEIGHTS,
    SelfContacts,
    empty_self_contacts,
)
from .mesh import Mesh, triangle_sides
from .state import State

#: Pairs are found within this many thicknesses, plus what they close in the step.
_SEARCH_RADIUS = 1.8
#: A pair is held apart by at most this fraction of its distance at rest.
_MAX_REST_FRACTION = 0.6
#: Edges or vertices that one thread searches for at a time.
_BLOCK = 4096


class SelfCollision:
    """Finds a mesh's `SelfContacts`. A `thickness` of 0 takes a quarter of an edge."""

    def __init__(self, mesh: Mesh, thickness: float) -> None:
        self.thickness = thickness or mesh.spacing / 4
        sides = np.vstack([mesh.edges, triangle_sides(mesh.triangles)])
        edges = broad_phase.build(mesh.points, mesh.key_pairs(np.unique(mesh.pair_keys(sides))))
        self._bvhs, searches = [edges], [(edges, edges)]
        self._has_faces = len(mesh.triangles) > 0
        if self._has_faces:
            vertices = broad_phase.build(mesh.points, np.arange(len(mesh.points))[:, None])
            searches.append((vertices, broad_phase.build(mesh.points, mesh.triangles)))
            self._bvhs += searches[-1]
        self._blocks = [
            (own, other, first, min(first + _BLOCK, own.indices.shape[1]))
            for own, other in searches
            for first in range(0, own.indices.shape[1], _BLOCK)
        ]
        #: For each block, how many candidate pairs to make room for.
        self._capacities = [0] * len(self._blocks)
        self._rest_positions = aligned(len(mesh.points), 4)
        self._rest_positions[:, :3] = mesh.points

    def detect(self, state: State, substeps: int) -> SelfContacts:
        """Return the contacts for a step of `substeps`, in the same order on any threads."""
        for bvh in self._bvhs:
            broad_phase.refit(bvh, state.positions, state.displacements, substeps)
        found: dict[int, SelfContacts] = {}

        def search(first: int, last: int) -> None:
            for block in range(first, last):
                found[block] = self._detect_block(block, state, substeps)

        parallel(search, len(self._blocks), grain=1)
        vertices, data = zip(*(found[block] for block in range(len(found))), strict=True)
        return SelfContacts(np.vstack(vertices), np.vstack(data))

    def max_relative_displacement(self, state: State, contacts: SelfContacts) -> float:
        """Return the furthest that one side of a contact moves past the other in a substep."""
        return _max_relative_displacement(contacts, state.displacements)

    def _detect_block(self, block: int, state: State, substeps: int) -> SelfContacts:
        own, other, first, last = self._blocks[block]
        reach = np.float32(_SEARCH_RADIUS * self.thickness)
        while True:
            capacity = self._capacities[block]
            candidates = np.empty((4, capacity + WIDTH), np.int32)
            count = broad_phase.find_pairs(own, other, first, last, reach, candidates)
            self._capacities[block] = count + count // 4
            if count <= capacity:
                break
        candidates[:, count : count + WIDTH] = 0
        contacts, edge_edge = empty_self_contacts(count), own is other
        options = substeps, self.thickness, edge_edge, self._has_faces
        count = _narrow_phase(candidates, state, self._rest_positions, *options, contacts)
        # So that the solve sweeps over the mesh, and settles one vertex's contacts together.
        order = np.argsort(contacts.vertices[:count, 0], kind="stable")
        return SelfContacts(*(table.take(order, axis=0) for table in contacts))


@bare_kernel
def _max_relative_displacement(contacts: SelfContacts, displacements: np.ndarray) -> float:
    max_squared = 0.0
    for i in range(len(contacts.vertices)):
        x = y = z = 0.0
        for corner in range(4):
            row = np.uint32(contacts.vertices[i, corner])
            weight = contacts.data[i, PAIR_WEIGHTS + corner]
            x += weight * displacements[row, 0]
            y += weight * displacements[row, 1]
            z += weight * displacements[row, 2]
        max_squared = max(max_squared, x * x + y * y + z * z)
    return np.sqrt(max_squared)


@bare_helper
def _weighted_offset(
    table: np.ndarray, candidates: np.ndarray, i: int, own: Lanes, theirs: Vec
) -> Vec:
    """Return a pair's first vertex times `own`, minus its other three blended by `theirs`."""
    corners = (
        gather(table, candidates, 1, i)[0],
        gather(table, candidates, 2, i)[0],
        gather(table, candidates, 3, i)[0],
    )
    return gather(table, candidates, 0, i)[0] * own - interpolate(corners, theirs)


@bare_kernel
def _narrow_phase(
    candidates: np.ndarray,
    state: State,
    rest_positions: np.ndarray,
    substeps: int,
    thickness: float,
    edge_edge: bool,
    has_faces: bool,
    contacts: SelfContacts,
) -> int:
    """Fill `contacts`, which has a row for each candidate, with those that come near.

    Returns how many there are.
    """
    work, reach, count = scratch(), np.float32(_SEARCH_RADIUS * thickness), 0
    positions, total = state.positions, len(contacts.vertices)
    for i in range(0, total, WIDTH):
        a, b = gather(positions, candidates, 0, i)[0], gather(positions, candidates, 1, i)[0]
        c, d = gather(positions, candidates, 2, i)[0], gather(positions, candidates, 3, i)[0]
        lanes = lane_numbers() < total - i
        if edge_edge:
            s, t = closest_between_segments(a, b, c, d)
            own, theirs = 1.0 - s, vec(-s, 1.0 - t, t)
            offset = a + (b - a) * s - (c + (d - c) * t)
            if has_faces:  # An end that is nearest is a vertex near a triangle.
                lanes &= (minimum(s, t) > 0.0) & (maximum(s, t) < 1.0)
                if not bits(lanes):
                    continue
        else:
            own, theirs = splat(1.0), closest_on_triangle(a, (b, c, d), splat(0.0)).weights
            offset = a - interpolate((b, c, d), theirs)
        distance = length(offset)
        normal = offset * (1.0 / maximum(distance, TINY))
        later = (
            distance
            + dot(_weighted_offset(state.displacements, candidates, i, own, theirs), normal)
            * substeps
        )
        found = bits(lanes & (minimum(distance, later) < reach) & (distance > 1e-3 * thickness))
        if not found:
            continue
        store(work, PAIR_WEIGHTS, 0, own)
        store(work, PAIR_WEIGHTS + 1, 0, -theirs)
        store(work, PAIR_NORMAL, 0, normal)
        at_rest = length(_weighted_offset(rest_positions, candidates, i, own, theirs))
        store(work, PAIR_SEPARATION, 0, minimum(at_rest * _MAX_REST_FRACTION, thickness))
        while found:
            lane = trailing_zeros(found)
            found &= found - 1
            for corner in range(4):
                contacts.vertices[count, corner] = candidates[corner, i + lane]
            for row in range(PAIR_COLUMNS):
                contacts.data[count, row] = work[row, lane]
            count += 1
    return count
