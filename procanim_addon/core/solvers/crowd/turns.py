"""Lets agents take turns at gates: streams that meet go one at a time, and so do long bodies."""

from __future__ import annotations

import numpy as np

from ...compute.randomness import uniforms
from ...physics.avoidance.walkers import Walkers
from ...physics.navigation.gates import Gates, find_gates
from ...physics.navigation.grid import Grid
from .agents import Agents
from .member import Member
from .wishes import footprint, gathering_radius, split

#: In radii: a wider gate has room for two lanes.
_WIDEST = 8.0
#: In heights: agents heed a gate within the first, and want their turn within the second.
_HEEDED, _AT_HAND = 6.0, 2.2
#: Seconds for which one side waits at most.
_LONGEST_WAIT = 15.0
#: In lengths of a long body: how far behind the one before it goes, and where it waits for that.
_HEADWAY, _STANDOFF = 1.1, 1.9
#: Seconds in which it makes up what it lags, and the share of its walk below which it stands.
_CATCH_UP_TIME, _STOP = 0.6, 0.3
#: Those who wait keep up to this many radii more from the lane, lest they stand in two rows, and
#: the random stream for that.
_SHYNESS, _STREAM = 4.0, 44


class Turns:
    """Changes the wishes of a group's agents. The gates are those of its first crowd's grid."""

    def __init__(self, members: list[Member], agents: Agents) -> None:
        self._members, self._agents = members, agents
        self._is_long = agents.half_length > agents.radius
        goals = sum(len(np.unique(member.routes.goal)) for member in members)
        self._is_needed = goals > 1 or self._is_long.any()
        self._known: tuple[Grid, Gates] | None = None
        ids, seed = np.arange(len(agents), dtype=np.uint32), members[0].job.settings["seed"]
        self._shyness = _SHYNESS * agents.radius * uniforms(seed, ids, _STREAM, 1)[0]
        #: Seconds for which each has waited for the other side.
        self.waited = np.zeros(len(agents), np.float32)

    def keep(self, walkers: Walkers, seconds: float) -> None:
        """Hold back those whose turn it is not, `seconds` after the last time."""
        grid, agents = self._members[0].routes.terrain.grid, self._agents
        if not (self._is_needed and len(grid.segments)):
            return
        if self._known is None or self._known[0] is not grid:
            self._known = grid, find_gates(grid, _WIDEST * float(agents.radius.mean()))
        gates, waits = self._known[1], np.zeros(len(agents), bool)
        if len(gates.widths):
            chosen, sides, distance = self._approaches(gates, walkers)
            for gate in np.unique(chosen[chosen >= 0]):
                who = np.flatnonzero(chosen == gate)
                who = who[np.argsort(distance[who], kind="stable")]
                has_turn = sides[who] == self._side_to_go(who, sides[who], distance[who])
                has_turn |= distance[who] < gates.widths[gate] / 2  # It is too late to turn back.
                going, waiting = who[has_turn], who[~has_turn]
                self._file(going, distance[going], walkers)
                self._stand_aside(waiting, gates, gate, walkers)
                waits[waiting] = True
        self.waited[:] = (self.waited + np.float32(seconds)) * waits

    def _approaches(
        self, gates: Gates, walkers: Walkers
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the next gate on each agent's route or -1, its side of it, and how far it is."""
        agents = self._agents
        chosen, sides = np.full(len(agents), -1), np.zeros(len(agents), bool)
        nearest = _HEEDED * agents.height
        reach = nearest.max() * np.array([-1, 1])
        is_bound = (
            agents.present & (agents.fear == 0) & (walkers.wish[:, 2] > 0) & (walkers.errand >= 0)
        )
        for member in self._members:
            first, routes = member.rows.start, member.routes
            for goal, there in routes.ways_from(gates.centres).items():
                party = np.flatnonzero((routes.goal == goal) & is_bound[member.rows]) + first
                party = party[np.argsort(agents.position[party, 0], kind="stable")]
                spans = np.searchsorted(agents.position[party, 0], gates.centres[:, :1] + reach)
                onward = (there.direction * gates.axes).sum(axis=1)
                for gate in np.flatnonzero((np.abs(onward) > 0.5) & (there.distance > 0)):
                    own = party[slice(*spans[gate])]
                    offsets = agents.position[own] - gates.centres[gate]
                    distance = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
                    comes = offsets[:, :2] @ gates.axes[gate] * onward[gate] < 0
                    comes &= (distance < nearest[own]) & (np.abs(offsets[:, 2]) < 1 + distance / 2)
                    # One whose route is shorter than the way through this gate takes another.
                    slack = gates.widths[gate] / 2 + 0.15 * distance
                    comes &= walkers.remaining[own] > there.distance[gate] + distance - slack
                    who = own[comes]
                    chosen[who], sides[who], nearest[who] = gate, onward[gate] > 0, distance[comes]
        return chosen, sides, nearest

    def _side_to_go(self, who: np.ndarray, sides: np.ndarray, distance: np.ndarray) -> bool:
        """Return whose turn it is, of agents in the order of their distance."""
        waited = self.waited[who]
        if waited.max() > _LONGEST_WAIT:
            return bool(sides[waited.argmax()])
        # The side that is going keeps its turn for as long as it has someone at hand.
        goes_on = (waited == 0) & (distance < _AT_HAND * self._agents.height[who])
        waiting = bool(sides[waited.argmax()])
        if waited.any():
            return waiting != bool((sides[goes_on] != waiting).any())
        return bool(sides[0])

    def _file(self, who: np.ndarray, distance: np.ndarray, walkers: Walkers) -> None:
        """Keep long bodies off a gate until the one before is through, or they would wedge."""
        agents = self._agents
        if len(who) > 1 and self._is_long[who].any():
            length = 2 * (agents.radius + agents.half_length)[who[1:]]
            kept = np.minimum(distance[:-1] + _HEADWAY * length, _STANDOFF * length)
            kept += np.minimum(np.arange(len(kept)), 2) * 0.3 * length
            following = walkers.speed[who[:-1]] * (kept < _STANDOFF * length)
            speed = (distance[1:] - kept) / _CATCH_UP_TIME + following
            speed[speed < _STOP * agents.walk_speed[who[1:]]] = 0
            held = self._is_long[who[1:]]
            who = who[1:][held]
            walkers.wish[who, 2] = np.minimum(walkers.wish[who, 2], speed[held])
            walkers.insists[who] = False

    def _stand_aside(self, who: np.ndarray, gates: Gates, gate: int, walkers: Walkers) -> None:
        """Let those who wait, in the order of their distance, leave a lane for those who come."""
        agents = self._agents
        offsets = agents.position[who, :2] - gates.centres[gate, :2]
        outward, distance = split(offsets)
        across = gates.axes[gate, ::-1] * (-1, 1)
        extent, aside = (agents.radius + agents.half_length)[who], offsets @ across
        room = footprint(agents, float(walkers.space.mean()))
        kept = gathering_radius(gates.widths[gate] + room**0.5, np.arange(len(who)) * 1.5 * room)
        lane = gates.widths[gate] / 2 + extent + self._shyness[who]
        is_near = distance < kept + 2 * agents.height[who]
        in_lane = is_near & (np.abs(aside) < lane)
        # They come no nearer to the lane, so that they need not step out of it again.
        edges = is_near & (np.abs(aside) < lane + extent)
        walkers.wish[who[(distance < kept) | edges], 2] = 0
        backward = outward * np.clip(kept - distance, -1, 0.5)[:, None]
        step = np.copysign(1, aside)[:, None] * across + backward
        leaving = who[in_lane]
        walkers.wish[leaving, :2] = split(step[in_lane])[0]
        walkers.wish[leaving, 2] = 0.7 * agents.walk_speed[leaving]
        walkers.insists[who], walkers.errand[leaving] = in_lane, -1
