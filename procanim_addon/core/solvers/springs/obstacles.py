"""Vertices against the colliders.

Before a stage, each vertex near one gets up to three touching planes, on which its small steps rest
and rub. After it, the whole move is swept, which catches what no plane foresaw.
"""

from __future__ import annotations

import numpy as np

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
from ...physics.colliders import layout as ball
from ...physics.colliders.scene import Colliders
from ...physics.colliders.settings import MESH
from ...physics.colliders.swept_spheres import collide
from . import layout as at
from .batches import in_order
from .body import Body

_HOME = np.zeros(3)
# Rows of what is kept for each vertex.
_FREE, _ACTIVE = 0, 1  # 1 if it is not pinned; 1 if it collides in this stage.
_LOPSIDED = 2  # How long the sum of its edges may be.
_START, _PATH = 3, 6  # 3 rows each: the way that was looked along.
_CLEAR = 9  # How far round that way nothing was seen.
_OWN_ROWS = 10
#: In m/s: how fast a vertex that is nearer than the thickness backs off.
_RECOVERY = 0.5
#: A gap within this many metres of the thickness is rounding, and is left as it is.
_SETTLED = 2e-5
#: A vertex this many of its edges' lengths from its neighbours is caught behind something.
_SPIKE = 1
#: In edges' lengths: the deepest from which a vertex is put back on the surface at once.
_RESCUE = 0.5


class Obstacles:
    def __init__(self, body: Body, colliders: Colliders) -> None:
        self._body, self.colliders, self._blocks = body, colliders, Blocks(ball.BALL_ROWS)
        mesh, records = body.mesh, colliders.world[0]
        # Against primitives alone, waking another thread costs more than it saves.
        self._block = BLOCK // 4 if colliders.world[1].size else BLOCK
        convex = len(records) == 1 and records[0]["shape"] != MESH and not records[0]["container"]
        self._planes = 1 if convex else at.PLANES
        self.contacts = (
            np.zeros(body.vertices // WIDTH, np.int8),
            body.table(self._planes * at.PLANE_ROWS),
        )
        self._edges, self._sums = in_order(mesh.edges, [], [0, 0])[0], aligned(body.vertices, 4)
        self._own = body.table(_OWN_ROWS)
        self._own[[_FREE, _ACTIVE], : body.count] = ~body.held

        self._sums[: body.count, :3] = mesh.points
        _sum_edges(self._sums.copy(), self._edges, self._sums)
        at_border = 4 * np.linalg.norm(self._sums[: body.count], axis=1)
        usual = mesh.summed(mesh.edges, mesh.lengths(mesh.edges))
        self._own[_LOPSIDED, : body.count] = _SPIKE * usual + at_border
        self._limited = np.flatnonzero(body.reach < np.inf)

    def release(self, places: np.ndarray, targets: np.ndarray | None, settings: Values) -> None:
        """Let vertices that are pinched or snagged ignore the colliders for a stage."""
        body, limited = self._body, self._limited
        self._own[_ACTIVE] = self._own[_FREE]
        if settings["topology"] in ("cloth", "solid"):
            _sum_edges(places, self._edges, self._sums)
            _release_spikes(self._sums, self._own)
        if targets is not None and len(limited):
            allowed = body.reach[limited] * max(settings["limit_distance"], 1e-6)
            allowed += settings["thickness"] + body.mesh.spacing
            strayed = np.linalg.norm(places[limited, :3] - targets[limited], axis=1) > allowed
            self._own[_ACTIVE, limited[strayed]] = 0

    def look(self, state: np.ndarray, settings: Values, h: float, steps: int) -> float:
        """Find the `contacts` for a stage. Returns the longest move of a vertex into a collider."""
        thickness, friction = float(settings["thickness"]), float(settings["friction"])
        least_size = thickness + 0.1 * self._body.mesh.spacing + 1e-3
        numbers = steps, thickness, friction, _RECOVERY * h

        def work(first: int, last: int, block: np.ndarray) -> float:
            _look(state, self._own, first, last, steps, least_size, block)
            landings = []
            for plane in range(self._planes):
                collide(
                    self.colliders.world,
                    block,
                    last - first,
                    ball.LOOK,
                    float(steps),
                    np.inf,
                    _HOME,
                )
                landings.append(
                    _read_planes(block, self._own, first, last, plane, *numbers, *self.contacts)
                )
                if landings[-1] < 0:
                    break
            return max(landings[0], 0)

        return max(self._blocks.run(work, 0, self._body.vertices, self._block))

    def place(self, state: np.ndarray, settings: Values) -> None:
        """Bring the starting mesh out of the colliders."""
        self._own[_START : _START + 3, : self._body.vertices] = state[
            0, : self._body.vertices, :3
        ].T
        self._sweep(state, float(settings["thickness"]), ball.FROM_HOME, 0.0, np.inf)

    def guard(self, state: np.ndarray, settings: Values, steps: int, rescue: bool) -> None:
        """Stop what went into a collider since `look`; with `rescue`, bring out what is in one."""
        radius = 0.5 * settings["thickness"]
        # From deep inside, as in a pinch, the nearest way out may be on the far side of a limb.
        furthest = _RESCUE * self._body.mesh.spacing + radius
        self._sweep(state, radius, ball.FROM_HERE if rescue else ball.OLD, 1 / steps, furthest)

    def _sweep(
        self, state: np.ndarray, radius: float, newborn: int, per_step: float, furthest: float
    ) -> None:
        world = self.colliders.world
        # A look sees neither what is inside a mesh nor the whole path of one that turns or bends.
        unsure = ("jumped", "turning", "bending")
        everyone = newborn != ball.OLD or any(world[0][name].any() for name in unsure)

        def work(first: int, last: int, block: np.ndarray) -> None:
            _retrace(state[0], self._own, first, last, radius, newborn, everyone, block)
            collide(world, block, last - first, ball.GLIDE, 1.0, np.inf, _HOME)
            _correct(state, self._own, first, last, per_step, furthest, block)

        self._blocks.run(work, 0, self._body.vertices, self._block)


@bare_kernel
def _sum_edges(places: np.ndarray, edges: np.ndarray, sums: np.ndarray) -> None:
    """For each vertex, the sum of its edges as vectors."""
    flat = sums.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for i in range(0, edges.shape[1], WIDTH):
        edge = gather(places, edges, 1, i)[0] - gather(places, edges, 0, i)[0]
        scatter_add(sums, edges, 0, i, edge)
        scatter_add(sums, edges, 1, i, -edge)


@bare_kernel
def _release_spikes(sums: np.ndarray, own: np.ndarray) -> None:
    for i in range(0, len(sums), WIDTH):
        caught = length(load_rows(sums, i)[0]) > load(own, _LOPSIDED, i)
        store(own, _ACTIVE, i, where(caught, 0.0, load(own, _ACTIVE, i)))


@bare_kernel
def _look(
    state: np.ndarray,
    own: np.ndarray,
    first: int,
    last: int,
    steps: int,
    least_size: float,
    block: np.ndarray,
) -> None:
    """Balls along the way that the vertices are going, large enough for a change of course."""
    for i in range(first, last, WIDTH):
        j, start, path = i - first, load_rows(state[0], i)[0], load_rows(state[1], i)[0] * steps
        store(own, _START, i, start)
        store(own, _PATH, i, path)
        store(block, ball.FROM, j, start)
        store(block, ball.TO, j, start + path)
        store(block, ball.FROM_TIME, j, splat(0.0))
        store(block, ball.TO_TIME, j, 2.0 * load(own, _ACTIVE, i) - 1.0)
        store(block, ball.SIZE, j, max_component(abs(path)) + least_size)


@bare_kernel
def _read_planes(
    block: np.ndarray,
    own: np.ndarray,
    first: int,
    last: int,
    plane: int,
    steps: int,
    thickness: float,
    friction: float,
    recovery: float,
    planes: np.ndarray,
    out: np.ndarray,
) -> float:
    """Note the planes that the balls met, and set those balls off to look for another.

    Returns the longest move into one, or -1 if none was met.
    """
    top, landing = plane * at.PLANE_ROWS, splat(-1.0)
    for i in range(first, last, WIDTH):
        j = i - first
        met, size = load(block, ball.TOUCHED, j) > 0.0, load(block, ball.SIZE, j)
        store(block, ball.TO_TIME, j, where(met, 1.0, -1.0))
        if not plane:
            store(own, _CLEAR, i, where(met, 0.0, size))
            planes[i // WIDTH] = 0
        if not bits(met):
            continue
        planes[i // WIDTH] = plane + 1
        start, end = load_vec(block, ball.FROM, j), load_vec(block, ball.TO, j)
        normal = where(met, load_vec(block, ball.HIT_NORMAL, j), 0.0)
        carry = where(met, load_vec(block, ball.HIT_VELOCITY, j), 0.0)
        height = where(met, load(block, ball.SEEN_HEIGHT, j), 0.0)
        rise = dot(normal, end - start - carry * steps)
        gap = height + size - thickness - rise - dot(normal, start - load_vec(own, _START, i))
        gap = where(met & (abs(gap) > _SETTLED), gap, 0.0)
        grip = where(met, maximum(load(block, ball.SEEN_FRICTION, j), friction), 0.0)
        store(out, top + at.NORMAL, i, normal)
        store(out, top + at.CARRY, i, carry)
        store(out, top + at.GAP, i, gap)
        store(out, top + at.RECOVERY, i, minimum(abs(gap) * (0.5 / steps), recovery))
        store(out, top + at.FRICTION, i, grip)
        landing = maximum(landing, maximum(rise * (-1 / steps), 0.0))

        # From far enough off one plane to be clear of it, any other is that of a corner.
        shift = normal * (1e-3 - minimum(minimum(height, height - rise), 0.0))
        store(block, ball.FROM, j, start + shift)
        store(block, ball.TO, j, end + shift)
    return reduce_max(landing)


@bare_kernel
def _retrace(
    places: np.ndarray,
    own: np.ndarray,
    first: int,
    last: int,
    radius: float,
    newborn: int,
    everyone: bool,
    block: np.ndarray,
) -> None:
    """Balls that fly straight from where the vertices were to where they are, in unit time."""
    for i in range(first, last, WIDTH):
        j, start, end = i - first, load_vec(own, _START, i), load_rows(places, i)[0]
        wanted = load(own, _ACTIVE, i) > 0.0
        if not everyone:  # What stayed within a ball that met nothing has met nothing itself.
            strayed = length(end - start - load_vec(own, _PATH, i))
            wanted &= ~(strayed + radius < load(own, _CLEAR, i))
        store(block, ball.FROM, j, start)
        store(block, ball.FROM_TIME, j, splat(0.0))
        store(block, ball.TO_TIME, j, where(wanted, 1.0, -1.0))
        if not bits(wanted):
            continue
        store(block, ball.TO, j, end)
        store(block, ball.FROM_VELOCITY, j, end - start)
        store(block, ball.TO_VELOCITY, j, end - start)
        store(block, ball.GIVE, j, splat(0.0))
        store(block, ball.STUCK, j, splat(0.0))
        store(block, ball.SIZE, j, splat(radius))
        store(block, ball.NEWBORN, j, splat(newborn))


@bare_kernel
def _correct(
    state: np.ndarray,
    own: np.ndarray,
    first: int,
    last: int,
    per_step: float,
    furthest: float,
    block: np.ndarray,
) -> None:
    for i in range(first, last, WIDTH):
        j = i - first
        rescue = load_vec(block, ball.FROM, j) - load_vec(own, _START, i)
        near = dot(rescue, rescue) <= furthest * furthest
        touched = near & (load(block, ball.TOUCHED, j) > 0.0)
        moved = touched | (near & (dot(rescue, rescue) > 0.0))
        if not bits(moved):
            continue
        (place, fourth), (move, ease) = load_rows(state[0], i), load_rows(state[1], i)
        store_rows(state[0], i, where(moved, load_vec(block, ball.TO, j), place), fourth)
        if per_step:
            slowed = load_vec(block, ball.TO_VELOCITY, j) * per_step
            store_rows(state[1], i, where(touched, slowed, move), ease)
