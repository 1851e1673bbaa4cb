"""Vertices against the colliders.

Before a stage, each vertex near one gets up to two touching planes, on which its small steps rest
and rub. After it, the whole move is swept, which catches what no plane foresaw.
"""

from __future__ import annotations

import numpy as np

from ..blocks import Blocks
from ..colliders import layout as ball
from ..colliders.balls import collide
from ..colliders.scene import Colliders
from ..lanes import WIDTH
from ..settings import Values
from . import layout as at
from .batches import Batch
from .body import Body

_HOME = np.zeros(3)
_BLOCK = 4096
#: In m/s: how fast a vertex that is nearer than the thickness backs off.
_RECOVERY = 0.5
#: A gap within this many metres of the thickness is rounding, and is left as it is.
_SETTLED = 2e-5
#: A vertex this many of its edges' lengths from its neighbours is caught behind something.
_SPIKE = 3


class Obstacles:
    def __init__(self, body: Body, colliders: Colliders) -> None:
        self._body, self.colliders, self._blocks = body, colliders, Blocks(ball.BALL_ROWS)
        mesh = body.mesh
        self._valence = np.maximum(mesh.summed(mesh.edges, np.ones(len(mesh.edges))), 1)
        self._spacing = mesh.summed(mesh.edges, mesh.lengths(mesh.edges)) / self._valence
        self._active = np.flatnonzero(~body.held)

    def release(self, places: np.ndarray, targets: np.ndarray | None, settings: Values) -> None:
        """Let vertices that are pinched or snagged ignore the colliders for a frame, to get back."""
        body, points = self._body, places[: self._body.count, :3]
        caught = np.zeros(body.count, bool)
        if settings["topology"] in ("cloth", "solid"):
            a, b = body.mesh.edges.T
            spans = points[b] - points[a]
            pulls = [np.bincount(a, s, body.count) - np.bincount(b, s, body.count) for s in spans.T]
            caught = np.linalg.norm(pulls, axis=0) > _SPIKE * self._spacing * self._valence
        if targets is not None:
            slack = settings["thickness"] + self._spacing
            allowed = np.where(body.reach < np.inf, body.reach, 1e9) * max(
                settings["limit_distance"], 1e-6
            )
            caught |= (body.reach < np.inf) & (
                np.linalg.norm(points - targets, axis=1) > allowed + slack
            )
        self._active = np.flatnonzero(~body.held & ~caught)

    def _ask(
        self, block: np.ndarray, start: np.ndarray, end: np.ndarray, radius: np.ndarray | float
    ) -> np.ndarray:
        count = start.shape[1]
        block[ball.FROM_TIME, : count + WIDTH], block[ball.TO_TIME, count : count + WIDTH] = 0, -1
        balls = block[:, :count]
        balls[ball.FROM : ball.FROM + 3], balls[ball.TO : ball.TO + 3] = start, end
        balls[ball.TO_TIME], balls[ball.SIZE] = 1, radius
        return balls

    def contacts(self, state: np.ndarray, settings: Values, h: float, steps: int) -> Batch:
        def plane(
            block: np.ndarray,
            start: np.ndarray,
            path: np.ndarray,
            margin: np.ndarray,
            shift: np.ndarray,
        ) -> tuple[np.ndarray, np.ndarray]:
            """Which vertices have one, seen from `shift` away, and their numbers."""
            balls = self._ask(
                block, start + shift, start + shift + path, settings["thickness"] + margin
            )
            collide(
                self.colliders.world, block, len(margin), ball.LOOK, float(steps), np.inf, _HOME
            )
            found = np.flatnonzero(balls[ball.TOUCHED] > 0)
            numbers = np.empty((at.PLANE_ROWS, len(found)), np.float32)
            numbers[: at.GAP] = balls[ball.HIT_NORMAL : ball.HIT_VELOCITY + 3, found]
            normal, carry = numbers[: at.CARRY], numbers[at.CARRY : at.GAP]
            gone = np.sum(normal * ((path + shift)[:, found] - carry * steps), axis=0)
            gap = balls[ball.SEEN_HEIGHT, found] + margin[found] - gone
            numbers[at.GAP] = gap * (np.abs(gap) > _SETTLED)
            numbers[at.RECOVERY] = np.minimum(_RECOVERY * h, np.abs(gap) / (2 * steps))
            numbers[at.FRICTION] = np.maximum(
                balls[ball.SEEN_FRICTION, found], settings["friction"]
            )
            return found, numbers

        def work(first: int, last: int, block: np.ndarray) -> Batch:
            rows = self._active[first:last]
            start, path = state[0, rows, :3].T, state[1, rows, :3].T * np.float32(steps)
            margin = np.abs(path).max(axis=0) + np.float32(0.1 * self._body.mesh.spacing + 1e-3)
            found, one = plane(block, start, path, margin, np.zeros_like(start))
            # From far enough off the first plane to be clear of it, any other is that of a corner.
            start, path, margin = start[:, found], path[:, found], margin[found]
            closing = np.sum(one[: at.CARRY] * (path - one[at.CARRY : at.GAP] * steps), axis=0)
            clear = np.maximum(margin - one[at.GAP] - np.minimum(closing, 0), 0) + 1e-3
            again, other = plane(block, start, path, margin, one[: at.CARRY] * clear)
            numbers = np.zeros((2 * at.PLANE_ROWS, len(found)), np.float32)
            numbers[: at.PLANE_ROWS], numbers[at.PLANE_ROWS :, again] = one, other
            return rows[found], numbers

        found = self._blocks.run(work, 0, len(self._active), _BLOCK)
        count = sum(len(rows) for rows, _ in found)
        spare = np.full(-count % WIDTH, self._body.points - 1)
        rows = np.concatenate([*(rows for rows, _ in found), spare]).astype(np.int32)[None]
        numbers = np.hstack(
            [*(n for _, n in found), np.zeros((2 * at.PLANE_ROWS, len(spare)), "f4")]
        )
        return rows, numbers if numbers[at.PLANE_ROWS :].any() else numbers[: at.PLANE_ROWS]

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

        def work(first: int, last: int, block: np.ndarray) -> None:
            rows = self._active[first:last]
            end = state[0, rows, :3].T
            start = end if before is None else before[rows, :3].T
            balls = self._ask(
                block, start, end, settings["thickness"] * (1 if before is None else 0.5)
            )
            # In strides a stage, so that the flight is the straight line.
            balls[ball.FROM_VELOCITY : ball.TO_VELOCITY + 3] = np.vstack([end - start] * 2)
            balls[ball.GIVE], balls[ball.STUCK] = 0, 0
            balls[ball.NEWBORN] = ball.FROM_HOME if before is None else ball.FROM_HERE * rescue
            collide(self.colliders.world, block, len(rows), ball.GLIDE, 1.0, np.inf, _HOME)
            touched = balls[ball.TOUCHED] > 0
            moved = np.flatnonzero(
                touched | (balls[ball.FROM : ball.FROM + 3] != start).any(axis=0)
            )
            state[0, rows[moved], :3], state[2, rows[moved]] = (
                balls[ball.TO : ball.TO + 3, moved].T,
                0,
            )
            if before is not None:
                state[1, rows[touched], :3] = (
                    balls[ball.TO_VELOCITY : ball.TO_VELOCITY + 3, touched].T / steps
                )

        self._blocks.run(work, 0, len(self._active), _BLOCK)
