"""Sweeps sixteen spheres against a mesh: `mesh_search` finds candidates, and these are tested."""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.compaction import new_table
from ...compute.jit import bare_helper, routine
from ...compute.lane_memory import pick
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    splat_vec,
    store,
)
from ...compute.vectors import Lanes, Mask, Record, Vec, cross, length
from ...geometry.closest_points import Corners, interpolate, lerp_corners, project
from ...geometry.mesh_queries import contains
from ...geometry.triangle_bvh import CORNER_ROWS, load_triangles, splat_triangle
from . import mesh_search
from .hits import CONTACT_GAP, store_lanes
from .mesh_search import ITEM_BITS, ITEM_MASK, LIST_LENGTH, LISTS, Search, bounds, may_meet
from .motion import displacement_at, to_end_of_step
from .records import World
from .sweep_rows import (
    ANCHOR,
    DISPLACEMENT,
    END,
    END_TIME,
    NORMAL,
    ORDER,
    RADIUS,
    SAFE,
    SPARE,
    START,
    START_TIME,
)
from .triangle_sweep import sweep_triangles

#: Added to a row of a sweep's output: the same for the first hit on this mesh alone.
_OWN = SPARE - ORDER
#: Where `_sweep_pairs` gathers the triangles, after the spheres.
_CORNERS = SPARE
assert mesh_search.SKIN < ORDER


@routine
def sweep_mesh(world: World, collider: Record, table: np.ndarray, near: Mask, skin: Lanes) -> None:
    """Add a mesh's hits to a sweep's table."""
    first, last = load_vec(table, START, 0), load_vec(table, END, 0)
    start_time, end_time = load(table, START_TIME, 0), load(table, END_TIME, 0)
    start = to_end_of_step(collider, first, start_time)
    end = to_end_of_step(collider, last, end_time)
    radius, before = maximum(load(table, RADIUS, 0), collider.margin), load(table, ORDER, 0)
    search = Search(scratch(), new_table(LISTS, LIST_LENGTH), new_table(1, LISTS))
    store(search.spheres, mesh_search.START_TIME, 0, start_time)
    store(search.spheres, mesh_search.END_TIME, 0, end_time)
    store(search.spheres, mesh_search.RADIUS, 0, radius)
    store(search.spheres, mesh_search.SKIN, 0, skin)
    mesh_search.begin(search, collider, near, start, end, radius + skin)
    if collider.count <= WIDTH // 2 and not collider.closed:
        # A floor or a wall: each triangle against all the spheres fills the lanes better.
        late_row = CORNER_ROWS if collider.deforming else 0
        for column in range(collider.first, collider.first + collider.count):
            early = splat_triangle(world.triangles, 0, column)
            late = splat_triangle(world.triangles, late_row, column)
            lanes = near
            if not collider.deforming:
                lanes &= _may_touch(start, end, radius + skin * CONTACT_GAP, early)
            if bits(lanes):
                _sweep(collider, table, search.spheres, splat(-1 - column), lanes, early, late)
    else:
        _sweep_tree(world, collider, table, search)
    if collider.moving:
        displacement = displacement_at(collider, first + (last - first) * load(table, SAFE, 0))
        found = load(table, ORDER, 0) < before
        store_lanes(table, DISPLACEMENT, found, load_vec(table, DISPLACEMENT, 0) + displacement)


@bare_helper
def _may_touch(start: Vec, end: Vec, reach: Lanes, corners: Corners) -> Mask:
    """Return False where a path is clear of a still triangle's box, or of its plane."""
    a, b, c = corners
    area, box = cross(b - a, c - a), bounds(corners)
    before, after = dot(start - a, area), dot(end - a, area)
    height = maximum(minimum(before, after), -maximum(before, after))
    return may_meet(start, end, box, box, reach) & (height <= reach * length(area))


@bare_helper
def _sweep(
    collider: Record,
    table: np.ndarray,
    spheres: np.ndarray,
    anchor: Lanes,
    lanes: Mask,
    early: Corners,
    late: Corners,
) -> int:
    """Call `sweep_triangles` for spheres that are in the rows of a `Search`."""
    first = last = early
    if collider.deforming:
        first = lerp_corners(early, late, load(spheres, mesh_search.START_TIME, 0))
        last = lerp_corners(early, late, load(spheres, mesh_search.END_TIME, 0))
    motion = late[0] - early[0], late[1] - early[1], late[2] - early[2]
    start, path = load_vec(spheres, mesh_search.START, 0), load_vec(spheres, mesh_search.PATH, 0)
    radius, skin = load(spheres, mesh_search.RADIUS, 0), load(spheres, mesh_search.SKIN, 0)
    return sweep_triangles(
        collider, table, anchor, lanes, start, path, radius, skin, first, last, motion
    )


@bare_helper
def _sweep_tree(world: World, collider: Record, table: np.ndarray, search: Search) -> None:
    """Test all the pairs that a search finds, sixteen at a time, and keep the first hits."""
    store(table, ORDER + _OWN, 0, splat(np.inf))
    while True:
        if search.counts[0, 0] < WIDTH:
            mesh_search.find_more(search, world, collider)
        if not search.counts[0, 0]:
            break
        _sweep_pairs(collider, world.triangles, table, search)
    sooner = load(table, ORDER + _OWN, 0) < load(table, ORDER, 0)
    if collider.closed and not collider.container and (collider.moving or collider.deforming):
        waiting = bits(sooner)
        while waiting:
            lane = trailing_zeros(waiting)
            waiting &= waiting - 1
            if _is_escaping(world, collider, table, search.spheres, lane):
                sooner &= ~(lane_numbers() == lane)
    for row in range(ORDER, SPARE if bits(sooner) else ORDER):
        store_lanes(table, row, sooner, load(table, row + _OWN, 0))


@bare_helper
def _sweep_pairs(
    collider: Record, triangles: np.ndarray, table: np.ndarray, search: Search
) -> None:
    """Take up to sixteen pairs off a search's list, and put their hits in the `_OWN` rows."""
    spheres, pairs, counts = search
    count = min(counts[0, 0], WIDTH)
    counts[0, 0] -= count
    packed, places = scratch(), new_table(2, WIDTH)
    lanes, columns = places[0], places[1]
    for index in range(WIDTH):
        pair = pairs[0, np.uint64(counts[0, 0] + min(index, count - 1))]
        lanes[index], columns[index] = pair >> ITEM_BITS, collider.first + (pair & ITEM_MASK)
        packed[ANCHOR, index] = -1 - columns[index]
    late_row = CORNER_ROWS if collider.deforming else 0
    for row in range(mesh_search.SKIN + 1):
        store(packed, row, 0, pick(spheres, row, lanes))
    for row in range(late_row + CORNER_ROWS):
        store(packed, _CORNERS + row, 0, pick(triangles, row, columns))
    store(packed, ORDER, 0, splat(np.inf))
    early = load_triangles(packed, _CORNERS, 0)
    late = load_triangles(packed, _CORNERS + late_row, 0)
    anchor = load(packed, ANCHOR, 0)
    hits = _sweep(collider, packed, packed, anchor, lane_numbers() < count, early, late)
    while hits:
        hit = np.uint64(trailing_zeros(hits))
        hits &= hits - 1
        lane = np.uint32(lanes[hit])
        order, best = packed[ORDER, hit], table[ORDER + _OWN, lane]
        if order < best or (
            order == best and _rank(packed[ANCHOR, hit]) < _rank(table[ANCHOR + _OWN, lane])
        ):
            for row in range(ORDER, SPARE):
                table[row + _OWN, lane] = packed[row, hit]


@bare_helper
def _rank(anchor: float) -> int:
    """Settle a tie between triangles, whatever the order in which they were found."""
    column = -1 - int(anchor)
    return column % WIDTH << ITEM_BITS | column


@bare_helper
def _is_escaping(
    world: World, collider: Record, table: np.ndarray, spheres: np.ndarray, lane: int
) -> bool:
    """Return whether a lane's hit in the `_OWN` rows is from inside a moving solid.

    A solid may press a sphere against something else, and so swallow it. Such a sphere must not
    be trapped when the solid moves off again.
    """
    a, b, c = splat_triangle(world.triangles, 0, -1 - int(table[ANCHOR + _OWN, lane]))
    if not bits(dot(cross(b - a, c - a), splat_vec(table, NORMAL + _OWN, lane)) < 0.0):
        return False
    start, time = splat_vec(spheres, mesh_search.START, lane), spheres[mesh_search.START_TIME, lane]
    return contains(collider, world.triangles, world.boxes, start, splat(time), 1.0)


@bare_helper
def follow_triangle(triangles: np.ndarray, column: int, point: Vec) -> Vec:
    """Return where a point fixed over a triangle at the start of the step is at its end."""
    early = splat_triangle(triangles, 0, column)
    late = splat_triangle(triangles, CORNER_ROWS, column)
    weights, height, normal = project(point, early)
    motion = late[0] - early[0], late[1] - early[1], late[2] - early[2]
    return point + interpolate(motion, weights) + (project(point, late).normal - normal) * height
