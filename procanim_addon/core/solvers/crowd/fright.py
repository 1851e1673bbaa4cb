"""Makes agents flee from predators and blasts, pass their fear on, and calm down again."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.randomness import uniforms
from ...physics.avoidance.neighbourhood import Neighbourhood
from ...physics.gas_wind.shock_fronts import fronts_of
from .. import group
from .agents import Agents
from .escape import Escape, threats_at
from .routing import Guidance, Routes
from .wishes import Wish, split

#: In m/s: a shock with slower air goes unnoticed, and one with faster frightens an agent in full.
_FAINT, _VIOLENT = 0.05, 1.5
#: The least fear that a fright gives.
_LEAST = 0.4
#: The shortest and the longest time, in seconds, that an agent takes to react to a blast.
_REACTION = (0.1, 0.5)
#: The random stream of `agents` that chooses between them.
_STREAM = 3
#: The share of a close neighbour's fear that an agent catches, and how close that is, in radii.
_CAUGHT, _CATCHING_DISTANCE = 0.7, 7
#: The boldest and the wariest calm agent keep this many times Fear Radius from a predator.
_BERTH = (1.1, 1.5)
#: No way out passes a predator within this share of Fear Radius.
_TOO_CLOSE = 0.4
#: Ways out shun the place of a blast within so many agents' heights.
_BLAST_BERTH = 3


class Fright:
    """The fear of one crowd's agents, which is kept in `Agents.fear`."""

    def __init__(self, job: Job, agents: Agents, routes: Routes) -> None:
        self._agents, count = agents, len(agents)
        self._fronts = fronts_of(job, np.zeros(3), group.colliders_used(job))
        numbers = uniforms(job.settings["seed"], np.arange(count, dtype=np.uint32), _STREAM, 1)[0]
        self._reaction = np.interp(numbers, (0, 1), _REACTION)
        self._berth = np.interp(numbers, (0, 1), _BERTH[::-1])
        #: The unit vector along which each flees.
        self._escape = np.zeros((count, 2), np.float32)
        #: The fear from a blast to which it has yet to react, and the seconds until it does.
        self._startle, self._delay = np.zeros(count, np.float32), np.zeros(count, np.float32)
        #: The frame up to which shocks have been followed.
        self._followed = np.array([job.first_frame], float)
        #: The last blast's centre and how far off it has startled anyone, or 0 once all are calm.
        self._blast = np.zeros(4)
        self._way_out = Escape(job, agents, routes)

    def follow_shocks(self, inputs: Chunk, now: float) -> None:
        """Startle those whom a shock has passed since the last call, up to the frame `now`."""
        start, agents = float(self._followed[0]), self._agents
        if not self._fronts or now <= start:
            return
        self._followed[0], ids = now, np.arange(len(agents))

        def locate(_: float) -> tuple[np.ndarray, np.ndarray]:
            return ids, (agents.position + np.outer(agents.height, [0, 0, 0.9])).T.astype("f4")

        for gust in self._fronts.gusts(inputs, start, now, ids, locate):
            air = np.linalg.norm(gust.air, axis=0)
            hit = (gust.kick > 0) & (air > _FAINT) & agents.present[gust.points]
            who, fear = gust.points[hit], np.minimum(_LEAST + air[hit] / _VIOLENT, 1)
            self._delay[who] = np.where(self._startle[who], self._delay[who], self._reaction[who])
            self._startle[who] = np.maximum(self._startle[who], fear)
            self._escape[who], distance = split(agents.position[who] - gust.shock.centre)
            if len(who):
                self._blast[:] = *gust.shock.centre, max(distance.max(), self._blast[3], 1e-3)

    def update(
        self, predators: np.ndarray, velocities: np.ndarray, settings: Values, seconds: float
    ) -> None:
        """Let `seconds` pass, and frighten those who are near the predators (p, 3)."""
        agents, fear = self._agents, self._agents.fear
        if fear.max():
            calming = np.float32(seconds / settings["calm_time"]) * self._way_out.calming
            fear[:] = np.maximum(fear - calming, 0)
        if self._startle.any():
            self._delay -= np.float32(seconds)
            due = self._delay <= 0
            fear[due], self._startle[due] = np.maximum(fear[due], self._startle[due]), 0
        elif self._blast[3] and not fear.any():
            self._blast[3] = 0
        if not len(predators):
            return
        away = np.zeros((len(agents), 2), np.float32)
        for predator, velocity in zip(predators, velocities, strict=True):
            who, outward, distance = self._near(predator, settings["fear_radius"])
            alarm = 1 - distance / settings["fear_radius"]
            fear[who] = np.maximum(fear[who], np.minimum(_LEAST + 2 * alarm, 1))
            # Before a predator that runs, they part to both sides of its path.
            (path,), (speed,) = split(velocity[None])
            aside = np.array([-path[1], path[0]])
            ahead = np.maximum(outward @ path, 0) * np.minimum(speed / agents.run_speed[who], 1)
            outward += np.copysign(1.5 * ahead, outward @ aside)[:, None] * aside
            away[who] += outward * (alarm[:, None] + 1e-3)
        seen = away.any(axis=1)
        self._escape[seen] = split(away[seen])[0]

    def _near(self, point: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return who is within reach of a point, the way from it to each, and how far that is."""
        agents = self._agents
        offsets = agents.position - point
        offsets[:, 2] -= np.clip(offsets[:, 2], -agents.height, 0)  # To the nearest of its body.
        squares = np.einsum("ij,ij->i", offsets, offsets)
        who = np.flatnonzero((squares < reach * reach) & agents.present)
        return who, split(offsets[who])[0], np.sqrt(squares[who])

    def spread(self, near: Neighbourhood, first: int) -> None:
        """Pass fear on within the crowd, whose first agent is the body `first` of `near`."""
        agents, fear = self._agents, self._agents.fear
        if fear.max() * _CAUGHT < _LEAST:
            return
        own = slice(first, first + len(agents))
        others = near.lists[own] - first
        listed = np.arange(others.shape[1]) < near.counts[own, None]
        theirs = fear.take(others, mode="clip") * (listed & (others >= 0) & (others < len(agents)))
        caught = theirs.max(axis=1) * _CAUGHT
        who = np.flatnonzero(caught > np.maximum(fear, _LEAST))
        source = others[who, theirs[who].argmax(axis=1)]
        distance = split(agents.position[who] - agents.position[source])[1]
        close = distance < _CATCHING_DISTANCE * agents.radius[who] + 2 * agents.half_length[who]
        who, source = who[close], source[close]
        fear[who], self._escape[who] = caught[who], self._escape[source]

    def override(
        self, wish: Wish, predators: np.ndarray, settings: Values, highest: np.ndarray
    ) -> None:
        """Send the frightened away at up to their `highest` speed, and the calm round predators."""
        agents = self._agents
        for predator in predators:
            self._skirt(wish, predator, settings["fear_radius"])
        if not len(who := np.flatnonzero(agents.fear > 0)):
            return
        slowest = np.minimum(agents.walk_speed[who], highest[who])
        wish.speed[who] = slowest + (highest[who] - slowest) * np.minimum(agents.fear[who] / 0.7, 1)
        wish.direction[who], wish.insists[who] = self._escape[who], True
        wish.remaining[who] = np.inf

    def lead_out(
        self, wish: Wish, way: Guidance, predators: np.ndarray, settings: Values, seconds: float
    ) -> np.ndarray:
        """Turn those who flee from the walls in their way (see `Escape.steer`)."""
        radius = settings["fear_radius"]
        threats = threats_at(predators, radius, radius, _TOO_CLOSE * radius)
        if self._blast[3]:
            berth = _BLAST_BERTH * float(self._agents.height.mean())
            threats = np.r_[threats, threats_at(self._blast[None, :3], self._blast[3], berth, 0)]
        return self._way_out.steer(wish, way, self._escape, threats, seconds)

    def _skirt(self, wish: Wish, predator: np.ndarray, fear_radius: float) -> None:
        """Turn those who are heading too near a predator onto the tangent that passes it."""
        who, outward, distance = self._near(predator, 2 * _BERTH[1] * fear_radius)
        berth, direction = self._berth[who] * fear_radius, wish.direction[who]
        aside = outward[:, ::-1] * np.array([-1, 1], np.float32)
        inward, side = -(direction * outward).sum(axis=1), (direction * aside).sum(axis=1)
        sine = np.minimum(berth / np.maximum(distance, 1e-6), 1)
        heads_in = (inward > 0) & (np.abs(side) < sine) & (wish.remaining[who] > distance - berth)
        # One whose way ends that near the predator waits at its distance for it to leave.
        end = outward * distance[:, None] + direction * wish.remaining[who, None]
        waits = heads_in & (split(end)[1] < berth)
        wish.speed[who[waits & (distance < 1.1 * berth)]] = 0
        tangent = aside * np.copysign(sine, side)[:, None] - outward * np.sqrt(1 - sine**2)[:, None]
        wish.direction[who[heads_in & ~waits]] = tangent[heads_in & ~waits]

    def _arrays(self) -> Arrays:
        return {
            "fright.escape": self._escape,
            "fright.startle": self._startle,
            "fright.delay": self._delay,
            "fright.followed": self._followed,
            "fright.blast": self._blast,
        }

    def state(self) -> Arrays:
        own = {name: array.copy() for name, array in self._arrays().items()}
        return own | self._way_out.state() | (self._fronts.state() if self._fronts else {})

    def restore(self, state: Arrays) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self._way_out.restore(state)
        if self._fronts:
            self._fronts.restore(state)
