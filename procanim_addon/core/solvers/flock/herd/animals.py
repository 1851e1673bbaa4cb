"""A herd's animals, in id order, and their step. docs/methods/particles.md gives the equations."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Arrays, Job
from ....base.settings import Values
from ....cache.ply import UNIT
from ....compute.vectors import Record
from ....physics.avoidance.bodies import Bodies
from ....physics.avoidance.courses import choose_courses
from ....physics.avoidance.neighbourhood import find_neighbours
from ....physics.avoidance.parting import part
from ....physics.avoidance.walkers import new_walkers
from ....physics.avoidance.walking import walk
from ....physics.flocking.boid_state import DRIFT, ID, POSITION, VELOCITY
from ....physics.ground import probe
from .. import builds
from ..attitude import attitude
from ..obstacles import Obstacles
from ..output import refuse_non_finite
from ..records import HERD_POINT, SWERVE, UNBOUNDED
from . import places, room, start, terrain, walls
from .gaits import Gaits
from .lead import Lead, middle
from .open_ground import OpenGround
from .wishes import lag_of, wishes

_GRAVITY = 9.81
#: The Froude number of a walk, for a model that has no gait: speed² / (g · half its length).
_WALK = 0.18
#: Shares of its walking speed. It stops for a wish below the first, and sets off above the second.
_STOP, _GO = 0.3, 0.6
#: Both are this much higher once the herd is with a leader at rest, within so many radii.
_CONTENT, _STRAYED = 0.7, 1.3
#: Seconds for which one that is held up keeps trying, and for which it then stands.
_PATIENCE, _REST = 1.0, 4.0
#: The share of its length and width over which even a body with one foot feels the slope.
_FEET = 0.15
_LEAN_TIME, _HORIZON = 0.025, 1.5  # s.
#: The share of its own check or spurt that an animal passes on. More would start waves of stops.
_PASSED_ON = 0.3
#: One that is held at more than this angle to its wish turns anyway, at this many rad/s if it
#: reaches a metre from its middle.
_ASKEW, _SHOULDERING = 0.6, 0.9


class Herd:
    """Moves the boids of a flock over its ground. `boids` is always the table of `boid_state`."""

    def __init__(
        self,
        job: Job,
        obstacles: Obstacles | None,
        boids: np.ndarray,
        settings: Values,
        step: Record,
        trail: np.ndarray,
    ) -> None:
        ground = probe.of(job.static)
        assert ground
        self._ground, self._obstacles, self._origin = ground, obstacles, job.static["origin"]
        self._walls = walls.Walls(ground, obstacles, self._origin)
        self._open = OpenGround(job.static, settings["max_slope"])
        count, models = settings["count"], builds.stored(job.static)
        random = np.random.default_rng([settings["seed"], 1])
        variant = random.permutation(count) % len(models)
        radius, half_length, height = (each[variant].astype("f4") for each in room.capsules(job))
        self._reach = (radius + half_length).astype(float)
        self._slack = math.sqrt(count * room.roomy_stall(job).prod() / math.pi)
        sizes = np.maximum([(each.length, each.width, each.height) for each in models], 1e-3)[
            variant
        ]
        self._feet = np.maximum(np.array([m.stance for m in models])[variant], _FEET * sizes[:, :2])
        # What is tall for its length or its width keeps its balance, and leans less that way.
        self._leaning = np.minimum(1.2 * sizes[:, :2] / sizes[:, 2:], 1) ** (2, 1)

        speed = min(math.hypot(*middle(trail)[3:5]), settings["max_speed"])
        heading = math.atan2(trail[4, 0], trail[3, 0]) if speed else random.uniform(-3, 3)
        position = start.places(
            job, ground, self._limits(settings, step), obstacles, heading, speed, random
        )
        headings = random.uniform(heading - 0.12, heading + 0.12, int(count)).astype("f4")
        facing = np.column_stack([np.cos(headings), np.sin(headings)])
        self._bodies = Bodies(position, facing, radius, half_length, height)
        walks = np.array([m.strides[0] / m.periods[0] if m.strides else np.inf for m in models])
        natural = np.sqrt(_WALK * _GRAVITY * self._reach)
        walk_speed, turn_rate = (
            np.minimum(walks[variant], natural).astype("f4"),
            np.zeros(count, "f4"),
        )
        self._walkers = new_walkers(walk_speed, np.zeros((count, 3), "f4"), headings, turn_rate)
        self._walkers.space[:], self._walkers.horizon[:] = radius + half_length / 3, _HORIZON
        self._walkers.speed[:] = speed
        self._walkers.velocity[:, :2] = facing * self._walkers.speed[:, None]
        self._lead = Lead(self._slack, self._reach.max(), heading, speed)
        self._side = np.zeros(count)  # See `walls.swerve`.
        self._held = np.zeros(count)  # Seconds for which it has got nowhere.
        self._height, self._slopes = np.zeros(count), np.zeros((count, 2))
        self._gaits = Gaits(models, variant, random)
        self._gaits.advance(self._walkers.speed.astype(float), 0.0, at_once=True)
        self._lean(math.inf)
        self._write_to(boids)

    @property
    def radius(self) -> float:
        """That of a disc in which all the animals have room."""
        return self._slack

    def scaled(self, settings: Values) -> Values:
        """Return the settings with the rules' distances grown, if need be, to suit the animals."""
        by = max(4 * self._reach.max() / settings["range"], 1.0)
        grown = {name: settings[name] * by for name in ("range", "avoidance_gain")}
        return settings | grown | {"cohesion_gain": settings["cohesion_gain"] / by}

    def step(
        self,
        boids: np.ndarray,
        rules: np.ndarray,
        fields: np.ndarray,
        trail: np.ndarray,
        predators: np.ndarray,
        settings: Values,
        step: Record,
        guided: np.ndarray | None = None,
        holds: np.ndarray | None = None,
    ) -> None:
        """Advance by one step, in place of `steering.integrate`, whose arguments these are.

        `guided` (4, n) has velocities that take the place of the animals' own wishes, and how far.
        `holds` are those of a goal (see `goals.layout`).
        """
        bodies, walkers, h = self._bodies, self._walkers, float(step["h"])
        is_led = step["follow"] > 0 and settings["roost_radius"] <= 0
        pace = float(np.abs(trail[3:5]).max()) if is_led else math.inf
        if is_led:
            stands = bool(np.mean(walkers.speed < _GO * walkers.walk_speed) > 0.7)
            trail = self._lead.trail(
                trail, bodies.position - self._origin, bodies.facing, stands, settings, h
            )
        wished = wishes(boids, rules, fields, trail, predators, step, self._slack)
        if guided is not None:
            pushed = guided[:2] + fields[SWERVE : SWERVE + 2] * lag_of(step)
            wished[:2] += (pushed - wished[:2]) * guided[3]
            pace = math.inf if guided[3].any() else pace  # None of them has arrived.
        if len(boids) > DRIFT:  # Animals run from a blast, and are not blown along by it.
            wished += boids[DRIFT : DRIFT + 3]
        refuse_non_finite(not np.isfinite(wished).all())
        ids = boids[ID, : len(self._reach)].view(np.int32)
        walkers.wish[ids] = wished[:, : len(ids)].T
        self._decide(0.0 if is_led else settings["min_speed"], settings["max_speed"], pace, h)
        if holds is not None:
            local = bodies.position - self._origin
            places.head_for_slots(holds, local, walkers, self._reach, settings["max_speed"])

        before, limits = bodies.position.copy(), self._limits(settings, step)
        ahead, give = walkers.speed * settings["look_ahead"], 0.3 * h * walkers.walk_speed
        clear = self._open.round(before)
        near_walls = self._walls.round(bodies, limits, ahead, settings["clearance"], give, clear)
        wish, heading = walkers.wish.copy(), walkers.heading.copy()
        walls.swerve(bodies, near_walls, walkers.wish, ahead + self._reach, self._side)
        sight = 3 * self._reach.max() + float(walkers.speed.max())
        near = find_neighbours(bodies, np.arange(len(ids)), sight)
        if holds is not None:
            places.swap_slots(holds, local, near)
        choose_courses(bodies, near, walkers, near_walls)
        walk(bodies, near, walkers, near_walls, h)
        self._shoulder_round(wish, heading, h)
        part(bodies, near, near_walls)
        self._set_down(before, limits, h)

        height = self._height
        self._lean(h)
        walkers.velocity[:] = (bodies.position - before) / h
        walkers.velocity[:, 2] = (self._height - height) / h
        forward = np.abs(np.einsum("ij,ij->i", walkers.velocity[:, :2], bodies.facing))
        covered = forward * np.hypot(1, self._slopes[:, 0])
        self._gaits.advance(np.maximum(covered, np.abs(walkers.turn_rate) * self._feet[:, 0]), h)
        self._write_to(boids)
        if is_led:
            boids[VELOCITY : VELOCITY + 3] *= _PASSED_ON
            boids[VELOCITY : VELOCITY + 3] += (1 - _PASSED_ON) * trail[3:, :1]

    def _limits(self, settings: Values, step: Record) -> Record:
        box = np.array([step["low"], step["high"]]) + self._origin
        return terrain.new_limits(
            settings["max_slope"], box if step["bounds_mode"] != UNBOUNDED else None
        )

    def _decide(self, min_speed: float, max_speed: float, pace: float, h: float) -> None:
        """Turn the wished velocities into directions and speeds. A faint wish is one to stand.

        `pace` is the leader's speed, or infinity if there is none to wait for.
        """
        walkers, wish = self._walkers, self._walkers.wish
        speed = np.hypot(wish[:, 0], wish[:, 1])
        wish[:, :2] = np.where(speed[:, None] > 1e-6, wish[:, :2], self._bodies.facing)
        wish[:, :2] /= np.hypot(wish[:, :1], wish[:, 1:2])
        walk_speed = np.minimum(walkers.walk_speed, max_speed)
        has_arrived = np.maximum(pace, self._lead.course[1]) < _STOP * walk_speed
        plan = (self._bodies.position - self._origin) @ (1, 1j, 0)
        if not self._lead.has_given_up:
            has_arrived &= np.abs(plan - self._lead.centre) < _STRAYED * self._slack
        least = np.where(walkers.speed > 0, _STOP, _GO) + _CONTENT * has_arrived
        goes = speed > least * walk_speed
        # One that cannot get any nearer to a leader at rest gives up, unless it is frightened.
        is_held = goes & (walkers.speed < _STOP * walk_speed) & (pace < _STOP * walk_speed)
        resting = self._held > _PATIENCE
        self._held = np.where(is_held | resting, self._held + h, 0.0)
        self._held[(self._held > _PATIENCE + _REST) | (pace > _GO * walk_speed)] = 0
        goes &= ~resting | (speed > 3 * walk_speed)
        wish[:, 2] = np.clip(speed * goes, min_speed, max_speed)

    def _shoulder_round(self, wish: np.ndarray, heading: np.ndarray, h: float) -> None:
        """Turn those that are wedged, from the `heading` before the step toward their own `wish`.

        A walker never pushes, so long ones in a corner would wait for each other. Here they do, and
        `part` makes the room.
        """
        walkers = self._walkers
        slow = np.flatnonzero(
            (walkers.speed < _GO * walkers.walk_speed) & (wish[:, 2] > walkers.walk_speed)
        )
        angle = np.angle((wish[slow] @ (1, 1j, 0)) * np.exp(-1j * heading[slow]))
        wedged, angle = slow[np.abs(angle) > _ASKEW], angle[np.abs(angle) > _ASKEW]
        rate = np.copysign(_SHOULDERING / np.sqrt(self._reach[wedged]), angle)
        is_behind = walkers.turn_rate[wedged] / rate < 1
        wedged, rate = wedged[is_behind], rate[is_behind]
        turned = np.exp(1j * (heading[wedged] + rate * h))
        walkers.heading[wedged], walkers.turn_rate[wedged] = np.angle(turned), rate
        self._bodies.facing[wedged] = np.column_stack([turned.real, turned.imag])

    def _set_down(self, before: np.ndarray, limits: Record, h: float) -> None:
        """Keep the moved animals out of the colliders, and stop any that would leave the ground."""
        bodies, position = self._bodies, self._bodies.position
        if self._obstacles:  # Which may be moving, and then push.
            way = position - before
            starts = walls.centres(bodies) - way - self._origin
            ends = self._obstacles.slid(starts, way, bodies.radius, h)
            pushed = (ends - starts - way)[:, :2]
            position[:, :2] += np.where(np.abs(pushed) > 1e-4, pushed, 0)  # Less is rounding.
        position[:, 2] = terrain.heights(self._ground, limits, before, position, self._reach)
        stopped = np.isnan(position[:, 2])
        position[stopped], self._walkers.speed[stopped] = before[stopped], 0

    def _lean(self, h: float) -> None:
        clear = self._open.round(self._bodies.position)
        found = terrain.stance(self._ground, self._bodies, self._feet, clear)
        slopes = np.column_stack([found["ahead"], found["left"]])
        self._slopes += (slopes - self._slopes) * -math.expm1(-h / _LEAN_TIME)
        self._height = found["height"]

    def _write_to(self, boids: np.ndarray) -> None:
        ids = boids[ID].view(np.int32)
        boids[POSITION : POSITION + 3] = (self._bodies.position[ids] - self._origin).T
        boids[VELOCITY : VELOCITY + 3] = (self._walkers.velocity[ids] * (1, 1, 0)).T

    def points(self) -> np.ndarray:
        """Return the animals as HERD_POINT records."""
        pitch, roll = np.arctan(self._slopes * self._leaning).T
        turned = np.rint(attitude(self._walkers.heading, pitch, roll) * UNIT)
        points = np.empty(len(pitch), HERD_POINT)
        columns = *self._bodies.position.T[:2], self._height, *self._walkers.velocity.T, *turned.T
        for name, column in zip(HERD_POINT.names or (), columns, strict=False):
            points[name] = column
        self._gaits.write(points)
        return points

    def _changing(self) -> Arrays:
        own = {"held": self._held, "height": self._height, "slopes": self._slopes}
        own |= {"lead": self._lead.course, "effort": self._lead.effort, "side": self._side}
        own |= {"position": self._bodies.position, "facing": self._bodies.facing}
        return {f"herd.{name}": array for name, array in (own | self._walkers._asdict()).items()}

    def state(self) -> Arrays:
        return {
            name: array.copy() for name, array in self._changing().items()
        } | self._gaits.state()

    def restore(self, state: Arrays) -> None:
        for name, array in self._changing().items():
            array[:] = state[name]
        self._gaits.restore(state)
