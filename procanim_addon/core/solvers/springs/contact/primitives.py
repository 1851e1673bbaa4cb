"""Collision of a body's vertices with the colliders that are primitives.

Before a step, a sphere cast gives each vertex near a collider up to three tangent planes, which
`planes` enforces in the substeps. After it, a sweep along each vertex's whole path catches
what no plane foresaw.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....base.job import Chunk
from ....base.settings import Values
from ....compute.blocks import BLOCK, Blocks
from ....compute.float4 import load_rows, store_rows
from ....compute.jit import bare_kernel
from ....compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ....compute.vectors import length, max_component
from ....physics.colliders import modes, sphere_rows
from ....physics.colliders.scene import Colliders
from ....physics.colliders.settings import KINDS, MATRICES, SURFACES
from ....physics.colliders.swept_spheres import collide
from ..body import Body
from ..state import State
from ..time_step import Interval
from .planes import (
    MAX_PLANES,
    PLANE_DISPLACEMENT,
    PLANE_FRICTION,
    PLANE_GAP,
    PLANE_NORMAL,
    PLANE_RECOVERY,
    PLANE_ROWS,
    Planes,
)

_ORIGIN = np.zeros(3)
# Rows of the table that is kept for each vertex.
_ACTIVE = 0  # 1 if it collides in this step.
_CAST_START, _CAST_PATH = 1, 4  # 3 rows each: the path of its last sphere cast.
_CLEARANCE = 7  # The radius round that path in which the cast met nothing.
_VERTEX_ROWS = 8
#: In m/s: how fast a vertex that is nearer than the thickness backs off.
_RECOVERY_SPEED = 0.5
#: A gap within this many metres of the thickness is rounding, and is left as it is.
_GAP_TOLERANCE = 2e-5


class Primitives:
    """Finds a body's `planes` on the colliders `chosen`, and stops it tunnelling through them."""

    def __init__(self, body: Body, inputs: Chunk, chosen: np.ndarray) -> None:
        self._body, self._blocks, self._chosen = body, Blocks(sphere_rows.ROWS), chosen
        self._job = replace(inputs.job, static={KINDS: inputs.job.static[KINDS][chosen]})
        self._views: tuple[Chunk, Chunk] | None = None
        self.colliders = Colliders(self._job, self._own(inputs), body.origin)
        convex = len(chosen) == 1 and not self.colliders.world.colliders[0]["container"]
        self._max_planes = 1 if convex else MAX_PLANES
        self.planes = Planes(
            np.zeros(body.vertex_rows // WIDTH, np.int8),
            body.vertex_table(self._max_planes * PLANE_ROWS),
        )
        self._table = body.vertex_table(_VERTEX_ROWS)

    def _own(self, inputs: Chunk) -> Chunk:
        """Return a chunk with only the chosen colliders."""
        if not self._views or self._views[0] is not inputs:
            arrays = {name: inputs.arrays[name][:, self._chosen] for name in (MATRICES, SURFACES)}
            self._views = inputs, Chunk(self._job, inputs.index, arrays)
        return self._views[1]

    def detect(
        self, state: State, inputs: Chunk, settings: Values, interval: Interval, snagged: np.ndarray
    ) -> None:
        """Move the colliders through a step, and fill `planes` for all but `snagged` vertices."""
        self._table[_ACTIVE, : self._body.count] = ~(self._body.pinned | snagged)
        self.colliders.move(self._own(inputs), interval.frame, interval.start, interval.end)
        world, table, substeps = self.colliders.world, self._table, interval.substeps
        thickness, friction = float(self._body.thickness(settings)), float(settings["friction"])
        min_radius = thickness + 0.1 * self._body.mesh.spacing + 1e-3
        response = substeps, thickness, friction, _RECOVERY_SPEED * interval.h

        def cast(first: int, last: int, spheres: np.ndarray) -> None:
            _prepare_casts(state, table, first, last, substeps, min_radius, spheres)
            for plane in range(self._max_planes):
                collide(world, spheres, last - first, modes.CAST, float(substeps), np.inf, _ORIGIN)
                if not _record_planes(spheres, table, first, last, plane, *response, self.planes):
                    break

        self._blocks.run(cast, 0, self._body.vertex_rows, BLOCK)

    def stop_tunnelling(self, state: State, settings: Values, interval: Interval) -> None:
        """Slide each vertex from where its cast began toward where it is, round the colliders."""
        world, table = self.colliders.world, self._table
        radius, per_substep = 0.25 * self._body.thickness(settings), 1 / interval.substeps
        # A cast does not see the whole path of a collider that turns.
        sweep_all = any(world.colliders[name].any() for name in ("teleported", "rotating"))

        def sweep(first: int, last: int, spheres: np.ndarray) -> None:
            _prepare_sweeps(state.positions, table, first, last, radius, sweep_all, spheres)
            collide(world, spheres, last - first, modes.SLIDE, 1.0, np.inf, _ORIGIN)
            _apply_sweeps(state, table, first, last, per_substep, spheres)

        self._blocks.run(sweep, 0, self._body.vertex_rows, BLOCK)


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
    planes: Planes,
) -> bool:
    """Store the planes that the spheres hit as contacts, and aim those spheres to find another.

    Returns whether any was hit.
    """
    top, any_hit = plane * PLANE_ROWS, False
    for i in range(first, last, WIDTH):
        j = i - first
        hit = load(spheres, sphere_rows.TOUCHED, j) > 0.0
        radius = load(spheres, sphere_rows.RADIUS, j)
        store(spheres, sphere_rows.END_TIME, j, where(hit, 1.0, -1.0))
        if not plane:
            store(table, _CLEARANCE, i, where(hit, 0.0, radius))
            planes.counts[i // WIDTH] = 0
        if not bits(hit):
            continue
        planes.counts[i // WIDTH] = plane + 1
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
        if plane:  # A sphere that was shifted through a thin collider has met its far side.
            far_side = (gap < -thickness) & (height + radius - rise > 0.0)
            hit, gap = hit & ~far_side, where(far_side, 0.0, gap)
            normal, surface_motion = where(hit, normal, 0.0), where(hit, surface_motion, 0.0)
            store(spheres, sphere_rows.END_TIME, j, where(hit, 1.0, -1.0))
        # What is inside already is let out gently by its plane. A sweep would throw it out.
        store(table, _ACTIVE, i, where(gap < -thickness, 0.0, load(table, _ACTIVE, i)))
        coefficient = where(hit, maximum(load(spheres, sphere_rows.HIT_FRICTION, j), friction), 0.0)
        store(planes.table, top + PLANE_NORMAL, i, normal)
        store(planes.table, top + PLANE_DISPLACEMENT, i, surface_motion)
        store(planes.table, top + PLANE_GAP, i, gap)
        store(planes.table, top + PLANE_RECOVERY, i, minimum(abs(gap) * (0.5 / substeps), recovery))
        store(planes.table, top + PLANE_FRICTION, i, coefficient)
        any_hit = True

        # From far enough off one plane to be clear of it, any other is that of a corner.
        shift = normal * (1e-3 - minimum(minimum(height, height - rise), 0.0))
        store(spheres, sphere_rows.START, j, start + shift)
        store(spheres, sphere_rows.END, j, end + shift)
    return any_hit


@bare_kernel
def _prepare_sweeps(
    positions: np.ndarray,
    table: np.ndarray,
    first: int,
    last: int,
    radius: float,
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
        store(spheres, sphere_rows.SPAWN, j, splat(sphere_rows.NO_SPAWN))


@bare_kernel
def _apply_sweeps(
    state: State,
    table: np.ndarray,
    first: int,
    last: int,
    per_substep: float,
    spheres: np.ndarray,
) -> None:
    """Move the vertices to where their spheres ended, and slow them."""
    for i in range(first, last, WIDTH):
        j = i - first
        touched = load(spheres, sphere_rows.TOUCHED, j) > 0.0
        if not bits(touched):
            continue
        position, fourth = load_rows(state.positions, i)
        dx, inverse_mass = load_rows(state.displacements, i)
        store_rows(
            state.positions,
            i,
            where(touched, load_vec(spheres, sphere_rows.END, j), position),
            fourth,
        )
        slowed = load_vec(spheres, sphere_rows.END_VELOCITY, j) * per_substep
        store_rows(state.displacements, i, where(touched, slowed, dx), inverse_mass)
