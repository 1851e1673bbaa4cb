"""Takes agents to their goal: along the route, then to a place of their own, where they stand."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...characters.planar import rotate_z
from ...physics.avoidance.neighbourhood import Neighbourhood
from .agents import Agents
from .places import Places, exchange
from .routing import Guidance, Routes
from .wishes import INSISTS_AFTER, Headway, Wish, footprint, gathering_radius, split

#: Seconds without headway after which an agent asks one who stands in its way to move on, and
#: after which it makes do with where it is.
_SWAP_AFTER, _PATIENCE = 0.6, 2.5
#: An agent chooses its place from this far off, as a share of the goal's width.
_APPROACH = 0.5
#: It slows down over at least this many seconds before its place, and by at most these m/s².
_SLOWING_TIME, _SLOWING = 0.7, 1.8
#: It has arrived when it would be there in this many seconds. Nearer, it could only circle.
_STOPPING_TIME = 0.45


class Arrival:
    """The places of one crowd's agents. They move and turn with their goal.

    `way` is their guidance at the start, and `first` the first one's index in the group.
    """

    def __init__(
        self, agents: Agents, routes: Routes, settings: Values, way: Guidance, first: int
    ) -> None:
        self._first = first
        self._agents, self._routes, count = agents, routes, len(agents)
        self._extent = agents.radius + agents.half_length
        space = settings["personal_space"] * settings["size"]
        self._footprint = footprint(agents, settings["personal_space"])
        closest = 2 * float(self._extent.max()) + space / 2
        pitches = closest, closest + 3 * float(agents.radius.mean()) + space
        self._parties = {int(g): np.flatnonzero(routes.goal == g) for g in np.unique(routes.goal)}
        self._parties.pop(-1, None)
        self._places = {}
        for goal, party in self._parties.items():
            points, cell = routes.goal_cells(goal)
            roomy = routes.walls(points)[0] > agents.radius.mean()
            points = (points[roomy] - routes.goal_centres[goal])[:, :2]
            self._places[goal] = Places(points, cell, len(party), pitches, settings["seed"])
        self._starts, self._margin = agents.position[:, :2].copy(), float(agents.radius.mean())
        self._headway = Headway(agents)
        self._claim = np.full(count, -1)
        self._place = np.zeros((count, 2))
        self._has_place, self._stands = np.zeros(count, bool), np.zeros(count, bool)
        #: As of the last `wish`.
        self.arrived = np.zeros(count, bool)
        #: Those who cross the goal on which they start. No route leads there.
        self._crosses = ~np.isnan(routes.opposite[:, 0]) & (way.distance <= self._extent)
        for goal, party in self._parties.items():
            crossing = party[self._crosses[party]]
            targets = routes.opposite[crossing] - routes.goal_centres[goal, :2]
            self._take(goal, crossing, self._places[goal].claim(targets))
            left_over = ~self._has_place[crossing]
            self._place[crossing[left_over]] = targets[left_over]
            self._has_place[crossing] = True

    def wish(
        self,
        way: Guidance,
        near: Neighbourhood,
        speed: np.ndarray,
        active: np.ndarray,
        seconds: float,
    ) -> Wish:
        """Decide, `seconds` after the last time. Only the `active` agents heed their goal now."""
        agents, routes = self._agents, self._routes
        direction, remaining = way.direction.copy(), way.distance.copy()
        speed = np.where(active & (routes.goal >= 0), speed, np.float32(0))
        on_goal = way.distance <= 1.5 * self._extent  # A goal may be only a point.
        for goal, party in self._parties.items():
            self._hand_out(goal, party, way, on_goal, active)
            self._exchange(goal, party, near)

        placed = np.flatnonzero(self._has_place & active)
        targets, goals, turns = self._place[placed], routes.goal[placed], routes.goal_turns
        if turns.any():
            targets = rotate_z(targets, turns[goals])
        targets += routes.goal_centres[goals, :2]
        straight, distance = split(targets - agents.position[placed, :2])
        reach, stands = self._extent[placed], self._stands[placed]
        slowest = 0.3 * agents.walk_speed
        close_enough = np.maximum(0.8 * reach, slowest[placed] * _STOPPING_TIME)
        self._stands[placed] = stands = distance < close_enough * np.where(stands, 6, 1)
        direct = on_goal[placed] | self._crosses[placed] | stands
        if len(unsure := np.flatnonzero(~direct)):
            points = agents.position[placed[unsure]]
            ends = np.c_[targets[unsure], points[:, 2]]
            direct[unsure] = routes.in_sight(points, ends, self._margin)
        direction[placed[direct]] = straight[direct]
        remaining[placed] = np.maximum(distance, remaining[placed])
        left = remaining.copy()
        for goal, party in self._parties.items():
            left[party[~self._has_place[party]]] += self._beyond_edge(goal, party)
        left = np.maximum(left, 0)
        speed = np.minimum(
            speed, np.minimum(left / _SLOWING_TIME, np.sqrt(2 * _SLOWING * left)) + slowest
        )
        speed[self._stands | ~direction.any(axis=1)] = 0

        stalled = self._headway.update(remaining, speed > 0, seconds)
        near_enough = np.where(self._crosses, remaining < 6 * self._extent, on_goal)
        self._stay(np.flatnonzero(self._has_place & near_enough & (stalled > _PATIENCE)))
        may_insist = ~near_enough
        for goal, party in self._parties.items():
            if self._places[goal].is_full:
                may_insist[self._gather(goal, party[active[party]], way.distance, stalled)] = False
        speed[self._stands] = 0
        self.arrived[:] = self._stands | near_enough
        return Wish(direction, speed, remaining, may_insist & (stalled > INSISTS_AFTER))

    def _hand_out(
        self, goal: int, party: np.ndarray, way: Guidance, on_goal: np.ndarray, active: np.ndarray
    ) -> None:
        """Give places to those who have a goal close before them, and free those of any who fled.

        Were they to follow the route to its end, all would file through the goal's nearest corner.
        """
        places, has_place, agents = self._places[goal], self._has_place[party], self._agents
        fled = party[has_place & (agents.fear[party] > 0) & ~self._crosses[party]]
        places.release(self._claim[fled])
        self._claim[fled], self._has_place[fled], self._stands[fled] = -1, False, False
        is_close = way.distance[party] < _APPROACH * math.sqrt(places.area)
        new = party[~has_place & (is_close | on_goal[party]) & active[party]]
        if not len(new) or places.is_full:
            return
        new = new[np.argsort(way.distance[new], kind="stable")]
        # Going on as the whole journey did keeps streams from two sides out of each other's way.
        onward = split(self._routes.goal_centres[goal, :2] - self._starts[new])[0]
        onward = rotate_z(onward + way.direction[new] / 2, -self._routes.goal_turns[goal])
        self._take(goal, new, places.claim(self._from_goal(new), onward))

    def _exchange(self, goal: int, party: np.ndarray, near: Neighbourhood) -> None:
        """Let neighbours swap places where that shortens their ways (see `places.exchange`)."""
        holders = party[(self._claim[party] >= 0) & ~self._crosses[party]]
        if not self._stands[holders].all():
            held_up = self._headway.stalled > _SWAP_AFTER
            position = self._agents.position
            if turn := self._routes.goal_turns[goal]:
                position = rotate_z(position, -turn)
            tables = position, self._place, self._claim, self._stands, held_up
            swapped = exchange(holders, near, self._first, *tables, self._places[goal].pitch)
            self._headway.nearest[swapped] = np.inf

    def _take(self, goal: int, who: np.ndarray, claimed: np.ndarray) -> None:
        who, claimed = who[claimed >= 0], claimed[claimed >= 0]
        self._claim[who], self._place[who] = claimed, self._places[goal].points[claimed]
        self._has_place[who], self._headway.nearest[who] = True, np.inf

    def _beyond_edge(self, goal: int, party: np.ndarray) -> float:
        """Return how far past a goal's edge the next newcomer will stand. Negative is before it."""
        places = self._places[goal]
        inner = math.sqrt(places.area / math.pi)
        if not places.is_full:
            return inner
        outside = np.count_nonzero(self._stands[party] & (self._claim[party] < 0))
        return inner - float(gathering_radius(inner, outside * self._footprint))

    def _gather(
        self, goal: int, party: np.ndarray, distance: np.ndarray, stalled: np.ndarray
    ) -> np.ndarray:
        """Let those for whom a goal has no room stand round it. Return those who are about to."""
        places = self._places[goal]
        outside = party[self._stands[party] & (self._claim[party] < 0)]
        edge = -self._beyond_edge(goal, party)
        last = distance[outside].max(initial=0) + 3 * places.pitch
        close = party[~self._has_place[party] & (distance[party] < max(last, edge))]
        self._stay(close[(distance[close] <= edge) | (stalled[close] > _PATIENCE)])
        return close

    def _stay(self, who: np.ndarray) -> None:
        self._place[who] = self._from_goal(who)
        self._has_place[who] = self._stands[who] = True

    def _from_goal(self, who: np.ndarray) -> np.ndarray:
        """Return where agents are from their goal, as that lay on the first frame."""
        routes, goals = self._routes, self._routes.goal[who]
        offsets = self._agents.position[who, :2] - routes.goal_centres[goals, :2]
        return rotate_z(offsets, -routes.goal_turns[goals])

    def arrays(self) -> Arrays:
        """Return the arrays that a checkpoint must hold."""
        return {f"places_{goal}": places.cells for goal, places in self._places.items()} | {
            "claim": self._claim,
            "place": self._place,
            "has_place": self._has_place,
            "stands": self._stands,
            **self._headway.arrays(),
        }
