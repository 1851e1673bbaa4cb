"""Collision of a body's vertices with the colliders.

Before a step, a sphere cast gives each vertex near a collider up to three tangent planes, which
`contact_solve` enforces in the substeps. After it, a sweep along each vertex's whole path catches
what no plane foresaw.
"""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...compute.blocks import BLOCK, Blocks
from ...compute.float4 import gather, load_rows, scatter_add, store_rows
from ...compute.jit import aligned, bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    splat,
    store,
    where,
)
from ...compute.vectors import length, max_component
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.scene import Colliders
from ...physics.colliders.settings import MESH
from ...physics.colliders.swept_spheres import collide
from .batches import uncoloured_batch
from .body import Body
from .contacts import (
    MAX_PLANES,
    PLANE_DISPLACEMENT,
    PLANE_FRICTION,
    PLANE_GAP,
    PLANE_NORMAL,
    PLANE_RECOVERY,
    PLANE_ROWS,
    ColliderContacts,
)
from .mesh import Pose
from .state import State
from .time_step import Interval

_ORIGIN = np.zeros(3)
# Rows of the table that is kept for each vertex.
_UNPINNED, _ACTIVE = 0, 1  # 1 if it is not pinned; 1 if it collides in this step.
_MAX_LAPLACIAN = 2  # The longest that the sum of its edges, as vectors, may be.
_CAST_START, _CAST_PATH = 3, 6  # 3 rows each: the path of its last sphere cast.
_CLEARANCE = 9  # The radius round that path in which the cast met nothing.
_VERTEX_ROWS = 10
#: In m/s: how fast a vertex that is nearer than the thickness backs off.
_RECOVERY_SPEED = 0.5
#: A gap within this many metres of the thickness is rounding, and is left as it is.
_GAP_TOLERANCE = 2e-5
#: A vertex this many edge lengths from its neighbours is snagged behind something.
_SNAG_DISTANCE = 1
#: In edge lengths: the deepest from which a vertex is put back on the surface at once.
_MAX_DEPENETRATION = 0.5


class ColliderCollision:
    """Finds a body's `contacts` with the job's colliders, and stops it tunnelling through them."""

    def __init__(self, body: Body, job: Job, first: Chunk) -> None:
        self._body, self._blocks = body, Blocks(sphere_rows.ROWS)
        self.colliders = colliders = Colliders(job, first, body.origin)
        mesh, records = body.mesh, colliders.world.colliders
        # Against primitives alone, waking another thread costs more than it saves.
        self._block_size = BLOCK // 4 if colliders.world.triangles.size else BLOCK
        convex = len(records) == 1 and records[0]["shape"] != MESH and not records[0]["container"]
        self._max_planes = 1 if convex else MAX_PLANES
        self.contacts = ColliderContacts(
            np.zeros(body.vertex_rows // WIDTH, np.int8),
            body.vertex_table(self._max_planes * PLANE_ROWS),
        )
        #: The largest displacement of a vertex toward a collider, as of the last `detect`.
        self.max_approach = 0.0
        self._table = body.vertex_table(_VERTEX_ROWS)
        self._table[[_UNPINNED, _ACTIVE], : body.count] = ~body.pinned
        self._limited = np.flatnonzero(body.limit_weights < np.inf)

        self._edges = uncoloured_batch(mesh.edges, [], [0, 0]).indices
        self._laplacians, rest = aligned(2, body.vertex_rows, 4)
        rest[: body.count, :3] = mesh.points
        _sum_edges(rest, self._edges, self._laplacians)
        at_border = 4 * np.linalg.norm(self._laplacians[: body.count], axis=1)
        edge_lengths = mesh.sum_at_points(mesh.edges, mesh.lengths(mesh.edges))
        self._table[_MAX_LAPLACIAN, : body.count] = _SNAG_DISTANCE * edge_lengths + at_border
        colliders.move(first, job.first_frame, 0, 0)

    def resolve_starting_overlaps(self, state: State, settings: Values) -> None:
        """Move the starting mesh out of the colliders."""
        rows = self._body.vertex_rows
        self._table[_CAST_START : _CAST_START + 3, :rows] = state.positions[:rows, :3].T
        self._sweep(
            state, float(self._body.thickness(settings)), sphere_rows.SPAWN_FROM_SOURCE, 0.0, np.inf
        )

    def detect(
        self, state: State, inputs: Chunk, settings: Values, interval: Interval, pose: Pose | None
    ) -> None:
        """Move the colliders through a step, and fill `contacts`. `pose` is that at its start."""
        self._release_trapped(state.positions, pose, settings)
        self.colliders.move(inputs, interval.frame, interval.start, interval.end)
        world, table, substeps = self.colliders.world, self._table, interval.substeps
        thickness, friction = float(self._body.thickness(settings)), float(settings["friction"])
        min_radius = thickness + 0.1 * self._body.mesh.spacing + 1e-3
        response = substeps, thickness, friction, _RECOVERY_SPEED * interval.h

        def cast(first: int, last: int, spheres: np.ndarray) -> float:
            _prepare_casts(state, table, first, last, substeps, min_radius, spheres)
            approaches = []
            for plane in range(self._max_planes):
                collide(world, spheres, last - first, modes.CAST, float(substeps), np.inf, _ORIGIN)
                approaches.append(
                    _record_planes(spheres, table, first, last, plane, *response, self.contacts)
                )
                if approaches[-1] < 0:
                    break
            return max(approaches[0], 0)

        self.max_approach = max(self._blocks.run(cast, 0, self._body.vertex_rows, self._block_size))

    def stop_tunnelling(self, state: State, settings: Values, interval: Interval) -> None:
        """Stop what went into a collider in a step. At a frame's end, move out what is in one."""
        radius = 0.5 * self._body.thickness(settings)
        spawn = sphere_rows.SPAWN_IN_PLACE if interval.end == 1 else sphere_rows.NO_SPAWN
        # From deep inside, as in a pinch, the nearest way out may be on the far side of a limb.
        max_depth = _MAX_DEPENETRATION * self._body.mesh.spacing + radius
        self._sweep(state, radius, spawn, 1 / interval.substeps, max_depth)

    def _release_trapped(self, positions: np.ndarray, pose: Pose | None, settings: Values) -> None:
        """Let vertices that are snagged, or dragged past their limit, ignore the colliders."""
        body, limited = self._body, self._limited
        self._table[_ACTIVE] = self._table[_UNPINNED]
        if settings["topology"] in ("cloth", "solid"):
            _sum_edges(positions, self._edges, self._laplacians)
            _release_snagged(self._laplacians, self._table)
        if pose and len(limited):
            allowed = body.limit_weights[limited] * max(settings["limit_distance"], 1e-6)
            allowed += self._body.thickness(settings) + body.mesh.spacing
            distances = np.linalg.norm(positions[limited, :3] - pose.points[limited], axis=1)
            self._table[_ACTIVE, limited[distances > allowed]] = 0

    def _sweep(
        self, state: State, radius: float, spawn: int, per_substep: float, max_depth: float
    ) -> None:
        """Slide each vertex from where its cast began toward where it is, round the colliders."""
        world, table = self.colliders.world, self._table
        # A cast sees neither the inside of a mesh nor the whole path of one that turns or deforms.
        unforeseen = ("teleported", "rotating", "deforming")
        sweep_all = spawn != sphere_rows.NO_SPAWN or any(
            world.colliders[name].any() for name in unforeseen
        )

        def sweep(first: int, last: int, spheres: np.ndarray) -> None:
            _prepare_sweeps(state.positions, table, first, last, radius, spawn, sweep_all, spheres)
            collide(world, spheres, last - first, modes.SLIDE, 1.0, np.inf, _ORIGIN)
            _apply_sweeps(state, table, first, last, per_substep, max_depth, spheres)

        self._blocks.run(sweep, 0, self._body.vertex_rows, self._block_size)


@bare_kernel
def _sum_edges(positions: np.ndarray, edges: np.ndarray, laplacians: np.ndarray) -> None:
    """Sum each vertex's edges as vectors, which gives its graph Laplacian."""
    flat = laplacians.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for i in range(0, edges.shape[1], WIDTH):
        edge = gather(positions, edges, 1, i)[0] - gather(positions, edges, 0, i)[0]
        scatter_add(laplacians, edges, 0, i, edge)
        scatter_add(laplacians, edges, 1, i, -edge)


@bare_kernel
def _release_snagged(laplacians: np.ndarray, table: np.ndarray) -> None:
    for i in range(0, len(laplacians), WIDTH):
        snagged = length(load_rows(laplacians, i)[0]) > load(table, _MAX_LAPLACIAN, i)
        store(table, _ACTIVE, i, where(snagged, 0.0, load(table, _ACTIVE, i)))


@bare_kernel
def _prepare_casts(
    state: State,
    table: np.ndarray,
    first: int,
    last: int,
    substeps: int,
    min_radius: float,
    spheres: np.ndarray,
) -> None:
    """Aim spheres where the vertices are going, large enough to cover a change of course."""
    for i in range(first, last, WIDTH):
        j = i - first
        start = load_rows(state.positions, i)[0]
        path = load_rows(state.displacements, i)[0] * substeps
        store(table, _CAST_START, i, start)
        store(table, _CAST_PATH, i, path)
        store(spheres, sphere_rows.START, j, start)
        store(spheres, sphere_rows.END, j, start + path)
        store(spheres, sphere_rows.START_TIME, j, splat(0.0))
        store(spheres, sphere_rows.END_TIME, j, 2.0 * load(table, _ACTIVE, i) - 1.0)
        store(spheres, sphere_rows.RADIUS, j, max_component(abs(path)) + min_radius)


@bare_kernel
def _record_planes(
    spheres: np.ndarray,
    table: np.ndarray,
    first: int,
    last: int,
    plane: int,
    substeps: int,
    thickness: float,
    friction: float,
    recovery: float,
    contacts: ColliderContacts,
) -> float:
    """Store the planes that the spheres hit as contacts, and aim those spheres to find another.

    Returns the largest displacement toward one, or -1 if none was hit.
    """
    top, approach = plane * PLANE_ROWS, splat(-1.0)
    for i in range(first, last, WIDTH):
        j = i - first
        hit = load(spheres, sphere_rows.TOUCHED, j) > 0.0
        radius = load(spheres, sphere_rows.RADIUS, j)
        store(spheres, sphere_rows.END_TIME, j, where(hit, 1.0, -1.0))
        if not plane:
            store(table, _CLEARANCE, i, where(hit, 0.0, radius))
            contacts.counts[i // WIDTH] = 0
        if not bits(hit):
            continue
        contacts.counts[i // WIDTH] = plane + 1
        start, end = load_vec(spheres, sphere_rows.START, j), load_vec(spheres, sphere_rows.END, j)
        normal = where(hit, load_vec(spheres, sphere_rows.HIT_NORMAL, j), 0.0)
        surface_motion = where(hit, load_vec(spheres, sphere_rows.HIT_VELOCITY, j), 0.0)
        height = where(hit, load(spheres, sphere_rows.HIT_HEIGHT, j), 0.0)
        rise = dot(normal, end - start - surface_motion * substeps)
        gap = (
            height
            + radius
            - thickness
            - rise
            - dot(normal, start - load_vec(table, _CAST_START, i))
        )
        gap = where(hit & (abs(gap) > _GAP_TOLERANCE), gap, 0.0)
        coefficient = where(hit, maximum(load(spheres, sphere_rows.HIT_FRICTION, j), friction), 0.0)
        store(contacts.planes, top + PLANE_NORMAL, i, normal)
        store(contacts.planes, top + PLANE_DISPLACEMENT, i, surface_motion)
        store(contacts.planes, top + PLANE_GAP, i, gap)
        store(
            contacts.planes, top + PLANE_RECOVERY, i, minimum(abs(gap) * (0.5 / substeps), recovery)
        )
        store(contacts.planes, top + PLANE_FRICTION, i, coefficient)
        approach = maximum(approach, maximum(rise * (-1 / substeps), 0.0))

        # From far enough off one plane to be clear of it, any other is that of a corner.
        shift = normal * (1e-3 - minimum(minimum(height, height - rise), 0.0))
        store(spheres, sphere_rows.START, j, start + shift)
        store(spheres, sphere_rows.END, j, end + shift)
    return reduce_max(approach)


@bare_kernel
def _prepare_sweeps(
    positions: np.ndarray,
    table: np.ndarray,
    first: int,
    last: int,
    radius: float,
    spawn: int,
    sweep_all: bool,
    spheres: np.ndarray,
) -> None:
    """Aim spheres straight from where the vertices were to where they are, in unit time."""
    for i in range(first, last, WIDTH):
        j, start, end = i - first, load_vec(table, _CAST_START, i), load_rows(positions, i)[0]
        wanted = load(table, _ACTIVE, i) > 0.0
        if not sweep_all:  # What stayed within a cast that hit nothing has hit nothing itself.
            deviation = length(end - start - load_vec(table, _CAST_PATH, i))
            wanted &= ~(deviation + radius < load(table, _CLEARANCE, i))
        store(spheres, sphere_rows.START, j, start)
        store(spheres, sphere_rows.START_TIME, j, splat(0.0))
        store(spheres, sphere_rows.END_TIME, j, where(wanted, 1.0, -1.0))
        if not bits(wanted):
            continue
        store(spheres, sphere_rows.END, j, end)
        store(spheres, sphere_rows.START_VELOCITY, j, end - start)
        store(spheres, sphere_rows.END_VELOCITY, j, end - start)
        store(spheres, sphere_rows.DRAG_RATE, j, splat(0.0))
        store(spheres, sphere_rows.ANCHOR, j, splat(0.0))
        store(spheres, sphere_rows.RADIUS, j, splat(radius))
        store(spheres, sphere_rows.SPAWN, j, splat(spawn))


@bare_kernel
def _apply_sweeps(
    state: State,
    table: np.ndarray,
    first: int,
    last: int,
    per_substep: float,
    max_depth: float,
    spheres: np.ndarray,
) -> None:
    """Move the vertices to where their spheres ended, and slow them unless `per_substep` is 0."""
    for i in range(first, last, WIDTH):
        j = i - first
        pushed_out = load_vec(spheres, sphere_rows.START, j) - load_vec(table, _CAST_START, i)
        shallow = dot(pushed_out, pushed_out) <= max_depth * max_depth
        touched = shallow & (load(spheres, sphere_rows.TOUCHED, j) > 0.0)
        moved = touched | (shallow & (dot(pushed_out, pushed_out) > 0.0))
        if not bits(moved):
            continue
        position, fourth = load_rows(state.positions, i)
        dx, inverse_mass = load_rows(state.displacements, i)
        store_rows(
            state.positions,
            i,
            where(moved, load_vec(spheres, sphere_rows.END, j), position),
            fourth,
        )
        if per_substep:
            slowed = load_vec(spheres, sphere_rows.END_VELOCITY, j) * per_substep
            store_rows(state.displacements, i, where(touched, slowed, dx), inverse_mass)
