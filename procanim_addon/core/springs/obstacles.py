"""Vertices against the colliders.

Before a stage, each vertex near one gets up to three touching planes, on which its small steps rest
and rub. After it, the whole move is swept, which catches what no plane foresaw.
"""

from __future__ import annotations

import numpy as np

from ..blocks import BLOCK, Blocks
from ..colliders import layout as ball
from ..colliders.balls import collide
from ..colliders.scene import Colliders
from ..jit import bare_kernel, kernel
from ..lanes import WIDTH, bits, dot, load, load_vec, splat, store, where
from ..quads import give, take
from ..settings import Values
from ..vectors import largest
from . import layout as at
from .batches import Batch
from .body import Body

_HOME = np.zeros(3)
_PLANES = 3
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
        mesh = body.mesh
        # Against primitives alone, waking another thread costs more than it saves.
        self._block = BLOCK // 4 if colliders.world[1].size else BLOCK
        self._spikes = _SPIKE * mesh.summed(mesh.edges, mesh.lengths(mesh.edges))
        self._spikes += 4 * _lopsided(mesh.points.astype(np.float32), mesh.edges)  # At a border.
        #: 1 for the vertices that collide.
        self._active = np.zeros((1, body.vertices), np.float32)
        self._active[0, : body.count] = ~body.held

    def release(self, places: np.ndarray, targets: np.ndarray | None, settings: Values) -> None:
        """Let vertices that are pinched or snagged ignore the colliders for a stage."""
        body, points = self._body, places[: self._body.count, :3]
        caught = np.zeros(body.count, bool)
        if settings["topology"] in ("cloth", "solid"):
            caught = _lopsided(places, body.mesh.edges)[: body.count] > self._spikes
        if targets is not None:
            slack = settings["thickness"] + body.mesh.spacing
            allowed = np.where(body.reach < np.inf, body.reach, 1e9) * max(
                settings["limit_distance"], 1e-6
            )
            caught |= (body.reach < np.inf) & (
                np.linalg.norm(points - targets, axis=1) > allowed + slack
            )
        self._active[0, : body.count] = ~body.held & ~caught

    def contacts(self, state: np.ndarray, settings: Values, h: float, steps: int) -> Batch:
        world, thickness = self.colliders.world, float(settings["thickness"])
        least_margin = 0.1 * self._body.mesh.spacing + 1e-3

        def planes(block: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
            """Which of the block's balls meet one, and its numbers with the gap at their start."""
            collide(world, block, count, ball.LOOK, float(steps), np.inf, _HOME)
            found = np.flatnonzero(block[ball.TOUCHED, :count] > 0)
            numbers = np.zeros((at.PLANE_ROWS, len(found)), np.float32)
            _read_planes(block, found, steps, thickness, float(settings["friction"]), numbers)
            return found, numbers

        def work(first: int, last: int, block: np.ndarray) -> Batch:
            _look(
                state[0], state[1], self._active, first, last, steps, thickness, least_margin, block
            )
            found, plane = planes(block, last - first)
            numbers = np.zeros((_PLANES, at.PLANE_ROWS, len(found)), np.float32)
            numbers[0], chosen, who, shift = plane, found, np.arange(len(found)), 0 * plane[:3]
            for number in range(1, _PLANES):
                # From far enough off one plane to be clear of it, any other is that of a corner.
                balls = block[: ball.SEEN_HEIGHT + 1].take(chosen, axis=1)
                gaps = balls[ball.SEEN_HEIGHT], plane[at.GAP] + thickness - balls[ball.SIZE]
                step = plane[:3] * (1e-3 - np.minimum(np.minimum(*gaps), 0))
                balls[ball.FROM : ball.TO + 3] += np.vstack([step, step])
                (
                    block[: len(balls), : len(who)],
                    block[ball.TO_TIME, len(who) : len(who) + WIDTH],
                ) = balls, -1
                chosen, plane = planes(block, len(who))
                who, shift = who[chosen], (shift + step)[:, chosen]
                if not len(who):
                    break
                numbers[number][:, who] = plane
                numbers[number, at.GAP, who] -= np.sum(plane[:3] * shift, axis=0)
            return found + first, numbers.reshape(_PLANES * at.PLANE_ROWS, -1)

        found = self._blocks.run(work, 0, self._body.vertices, self._block)
        spare = np.full(-sum(len(rows) for rows, _ in found) % WIDTH, self._body.points - 1)
        rows = np.concatenate([*(rows for rows, _ in found), spare]).astype(np.int32)[None]
        numbers = np.hstack(
            [*(n for _, n in found), np.zeros((_PLANES * at.PLANE_ROWS, len(spare)), "f4")]
        )
        gaps = numbers[at.GAP :: at.PLANE_ROWS]
        gaps *= np.abs(gaps) > _SETTLED
        numbers[at.RECOVERY :: at.PLANE_ROWS] = np.minimum(
            _RECOVERY * h, np.abs(gaps) / (2 * steps)
        )
        used = sum(plane.any() for plane in np.split(numbers, _PLANES))
        return rows, numbers[: max(used, 1) * at.PLANE_ROWS]

    def guard(
        self,
        state: np.ndarray,
        before: np.ndarray | None,
        settings: Values,
        steps: int,
        rescue: bool,
    ) -> None:
        """Stop what went into a collider since `before`; with `rescue`, bring out what is in one.

        With no `before`, this places the starting mesh.
        """
        newborn = ball.FROM_HOME if before is None else ball.FROM_HERE * rescue
        radius = settings["thickness"] * (1.0 if before is None else 0.5)
        start, per_step = (state[0], 0.0) if before is None else (before, 1 / steps)

        # From deep inside, as in a pinch, the nearest way out may be on the far side of a limb.
        furthest = np.inf if before is None else _RESCUE * self._body.mesh.spacing + radius

        def work(first: int, last: int, block: np.ndarray) -> None:
            _retrace(start, state[0], self._active, first, last, radius, newborn, block)
            collide(self.colliders.world, block, last - first, ball.GLIDE, 1.0, np.inf, _HOME)
            _correct(state, start, first, last, per_step, furthest, block)

        self._blocks.run(work, 0, self._body.vertices, self._block)


@kernel
def _lopsided(places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each point, the length of the sum of its edges."""
    sums, lengths = np.zeros((len(places), 3), np.float32), np.empty(len(places), np.float32)
    for edge in range(len(edges)):
        a, b = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1])
        for axis in range(3):
            sums[a, axis] += places[b, axis] - places[a, axis]
            sums[b, axis] -= places[b, axis] - places[a, axis]
    for i in range(len(places)):
        lengths[i] = np.sqrt(sums[i, 0] ** 2 + sums[i, 1] ** 2 + sums[i, 2] ** 2)
    return lengths


@bare_kernel
def _look(
    places: np.ndarray,
    moves: np.ndarray,
    active: np.ndarray,
    first: int,
    last: int,
    steps: int,
    thickness: float,
    margin: float,
    block: np.ndarray,
) -> None:
    """Balls along the way that the vertices are going, large enough for a change of course."""
    for i in range(first, last, WIDTH):
        j, start, path = i - first, take(places, i)[0], take(moves, i)[0] * steps
        store(block, ball.FROM, j, start)
        store(block, ball.TO, j, start + path)
        store(block, ball.FROM_TIME, j, splat(0.0))
        store(block, ball.TO_TIME, j, 2.0 * load(active, 0, i) - 1.0)
        store(block, ball.SIZE, j, largest(abs(path)) + (thickness + margin))


@bare_kernel
def _read_planes(
    block: np.ndarray,
    found: np.ndarray,
    steps: int,
    thickness: float,
    friction: float,
    out: np.ndarray,
) -> None:
    for i in range(len(found)):
        j = found[i]
        gap = block[ball.SEEN_HEIGHT, j] + block[ball.SIZE, j] - thickness
        for axis in range(3):
            normal, carry = block[ball.HIT_NORMAL + axis, j], block[ball.HIT_VELOCITY + axis, j]
            out[at.NORMAL + axis, i], out[at.CARRY + axis, i] = normal, carry
            gap -= normal * (block[ball.TO + axis, j] - block[ball.FROM + axis, j] - carry * steps)
        out[at.GAP, i], out[at.FRICTION, i] = gap, max(block[ball.SEEN_FRICTION, j], friction)


@bare_kernel
def _retrace(
    before: np.ndarray,
    places: np.ndarray,
    active: np.ndarray,
    first: int,
    last: int,
    radius: float,
    newborn: int,
    block: np.ndarray,
) -> None:
    """Balls that fly straight from where the vertices were to where they are, in unit time."""
    for i in range(first, last, WIDTH):
        j, start, end = i - first, take(before, i)[0], take(places, i)[0]
        store(block, ball.FROM, j, start)
        store(block, ball.TO, j, end)
        store(block, ball.FROM_VELOCITY, j, end - start)
        store(block, ball.TO_VELOCITY, j, end - start)
        for row in (ball.FROM_TIME, ball.GIVE, ball.STUCK):
            store(block, row, j, splat(0.0))
        store(block, ball.TO_TIME, j, 2.0 * load(active, 0, i) - 1.0)
        store(block, ball.SIZE, j, splat(radius))
        store(block, ball.NEWBORN, j, splat(newborn))


@bare_kernel
def _correct(
    state: np.ndarray,
    before: np.ndarray,
    first: int,
    last: int,
    per_step: float,
    furthest: float,
    block: np.ndarray,
) -> None:
    for i in range(first, last, WIDTH):
        j = i - first
        rescue = load_vec(block, ball.FROM, j) - take(before, i)[0]
        near = dot(rescue, rescue) <= furthest * furthest
        touched = near & (load(block, ball.TOUCHED, j) > 0.0)
        moved = touched | (near & (dot(rescue, rescue) > 0.0))
        if not bits(moved):
            continue
        (place, fourth), (move, ease) = take(state[0], i), take(state[1], i)
        give(state[0], i, where(moved, load_vec(block, ball.TO, j), place), fourth)
        if per_step:
            slowed = load_vec(block, ball.TO_VELOCITY, j) * per_step
            give(state[1], i, where(touched, slowed, move), ease)
