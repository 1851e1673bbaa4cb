"""Takes agents to their goal: along the route, then to a place of their own, where they stand."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...characters.planar import rotate_z
from ...compute.jit import parallel
from ...physics.avoidance.neighbourhood import Neighbourhood
from .agents import Agents
from .approaching import GOAL, ON_GOAL, PATIENCE, Approach, decide
from .places import Holders, Places, exchange
from .routing import Guidance, Routes
from .wishes import Headway, Wish, footprint, gathering_radius, split

#: Seconds without headway after which an agent asks one who stands in its way to move on.
_SWAP_AFTER = 0.6
#: An agent chooses its place from this far off, as a share of the goal's width.
_APPROACH = 0.5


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
            centre = routes.goal_centres[goal]
            points = np.array([points[:, axis][roomy] - centre[axis] for axis in range(2)]).T
            self._places[goal] = Places(points, cell, len(party), pitches, settings["seed"])
        #: From how far off each agent claims its place.
        self._choosing_distance = np.float32(ON_GOAL) * self._extent
        for goal, party in self._parties.items():
            far = _APPROACH * math.sqrt(self._places[goal].area)
            self._choosing_distance[party] = np.maximum(self._choosing_distance[party], far)
        self._starts, self._margin = agents.position[:, :2].copy(), float(agents.radius.mean())
        self._headway = Headway.of(agents)
        self._claim = np.full(count, -1)
        self._place = np.zeros((count, 2))
        self._has_place, self._stands = np.zeros(count, bool), np.zeros(count, bool)
        #: As of the last `wish`.
        self.arrived = np.zeros(count, bool)
        #: Those who cross the goal on which they start. No route leads there.
        self._crosses = ~np.isnan(routes.opposite[:, 0]) & (way.distance <= self._extent)
        self._own = Approach(
            *(routes.goal, agents.position, agents.walk_speed, self._extent, self._crosses),
            *(self._place, self._has_place, self._stands, self.arrived),
        )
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
        routes, count = self._routes, len(self._agents)
        centres, turns = routes.goal_centres, routes.goal_turns
        self._hand_out(way, active, centres, turns)
        self._exchange(near, turns)

        goals = np.zeros(len(centres), GOAL)
        goals["x"], goals["y"] = centres[:, :2].T
        goals["cos"], goals["sin"] = np.cos(turns), np.sin(turns)
        for goal, party in self._parties.items():
            goals["beyond_edge"][goal] = self._beyond_edge(goal, party)
        speeds, remaining = np.empty((2, count), np.float32)
        wish = Wish(np.empty((count, 2), np.float32), speeds, remaining, np.empty(count, bool))
        given = self._own, self._headway, goals, routes.terrain.grid, self._margin, way
        parallel(decide, count, *given, speed, active, float(seconds), wish, grain=1024)

        for goal, party in self._parties.items():
            if self._places[goal].is_full:
                close = self._gather(goal, party[active[party]], way.distance)
                stays = close[self._stands[close]]
                wish.insists[close], wish.speed[stays], self.arrived[stays] = False, 0, True
        return wish

    def _hand_out(
        self, way: Guidance, active: np.ndarray, centres: np.ndarray, turns: np.ndarray
    ) -> None:
        """Give places to those who have a goal close before them, and free those of any who fled.

        Were they to follow the route to its end, all would file through the goal's nearest corner.
        """
        fled = np.flatnonzero(self._has_place & (self._agents.fear > 0) & ~self._crosses)
        new = np.flatnonzero(~self._has_place & active & (way.distance <= self._choosing_distance))
        for goal, places in self._places.items():
            places.release(self._claim[fled[self._routes.goal[fled] == goal]])
            own = new[self._routes.goal[new] == goal]
            if len(own) and not places.is_full:
                own = own[np.argsort(way.distance[own], kind="stable")]
                # Going on as the whole journey did keeps streams from two sides out of each
                # other's way.
                onward = split(centres[goal, :2] - self._starts[own])[0]
                onward = rotate_z(onward + way.direction[own] / 2, -turns[goal])
                self._take(goal, own, places.claim(self._from_goal(own), onward))
        self._claim[fled], self._has_place[fled], self._stands[fled] = -1, False, False

    def _exchange(self, near: Neighbourhood, turns: np.ndarray) -> None:
        """Let neighbours swap places where that shortens their ways (see `places.exchange`)."""
        may_swap = (self._claim >= 0) & ~self._crosses
        held_up = self._headway.stalled > _SWAP_AFTER
        for goal, places in self._places.items():
            holds = may_swap & (self._routes.goal == goal)
            if (holds & ~self._stands).any():
                position = self._agents.position
                position = rotate_z(position, -turns[goal]) if turns[goal] else position
                holders = Holders(holds, position, self._place, self._claim, self._stands, held_up)
                self._headway.nearest[exchange(holders, near, self._first, places.pitch)] = np.inf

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

    def _gather(self, goal: int, party: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Let those for whom a goal has no room stand round it. Return those who are about to."""
        places, stalled = self._places[goal], self._headway.stalled
        outside = party[self._stands[party] & (self._claim[party] < 0)]
        edge = -self._beyond_edge(goal, party)
        last = distance[outside].max(initial=0) + 3 * places.pitch
        close = party[~self._has_place[party] & (distance[party] < max(last, edge))]
        self._stay(close[(distance[close] <= edge) | (stalled[close] > PATIENCE)])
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
