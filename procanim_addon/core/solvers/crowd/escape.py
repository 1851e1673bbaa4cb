"""Finds the way out, such as a door, for those who flee and have a wall in their way."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Job
from ...characters.planar import rotate_z
from ...compute.randomness import uniforms
from ...physics.navigation import marching
from ...physics.navigation.grid import Grid
from ...physics.navigation.regions import Region
from .agents import Agents
from .routing import Guidance, Routes
from .wishes import Headway, Wish, split

#: In agents' heights: how far a way must be clear to be run straight, and how far beyond the reach
#: of a threat safety lies.
_FLIGHT = 12
#: A metre at a threat costs this much more, fading to nothing at its berth.
_DREAD = 8.0
#: The seconds between two fields, which are more where that would march more nodes a second.
_PERIOD, _NODES_A_SECOND = 0.5, 300_000
#: Seconds without headway for any of the cornered, after which they give up and calm down.
_PATIENCE = 5.0
#: The share of the usual rate at which those who got out calm down, so that they clear the door.
_SHAKEN = 0.5
#: The widest angle, in radians, by which those who have got out fan out, and its random stream.
_FAN, _STREAM = 0.6, 7

#: A row of threats is a position, the distance within which it frightens, that within which routes
#: shun it, and that within which none passes.
_REACH, _BERTH, _SHUT = 3, 4, 5


def threats_at(points: np.ndarray, reach: float, berth: float, shut: float) -> np.ndarray:
    threats = np.empty((len(points), 6))
    threats[:, :_REACH], threats[:, _REACH:] = points, (reach, berth, shut)
    return threats


class Escape:
    """One field of routes to safety, shared by all of a crowd's agents."""

    def __init__(self, job: Job, agents: Agents, routes: Routes) -> None:
        self._agents, self._routes, self._headway = agents, routes, Headway.of(agents)
        ids = np.arange(len(agents), dtype=np.uint32)
        self._fan = _FAN * (2 * uniforms(job.settings["seed"], ids, _STREAM, 1)[0] - 1)
        #: Those who have met a wall in this fright, and those of them who are not out yet.
        self._cornered, self._trapped = np.zeros((2, len(agents)), bool)
        #: The threats that the field is for, and the seconds until it may follow them.
        self._threats, self._wait = np.zeros((0, 6)), np.zeros(1)
        self._solved: tuple[Grid, np.ndarray, np.ndarray, np.ndarray] | None = None

    @property
    def calming(self) -> np.ndarray:
        """How fast each agent's fear fades: not while it is trapped, and slowly once it is out."""
        return np.where(self._cornered, np.float32(_SHAKEN), np.float32(1)) * ~self._trapped

    def steer(
        self, wish: Wish, way: Guidance, away: np.ndarray, threats: np.ndarray, seconds: float
    ) -> np.ndarray:
        """Lead the frightened whose line `away` (n, 2) is blocked. Return who has a route.

        Their rows of `way` become that route, and `away` turns as they go round the threats.
        """
        agents, grid = self._agents, self._routes.terrain.grid
        who, was_trapped = np.flatnonzero(agents.fear > 0), self._trapped.any()
        self._wait -= seconds
        self._trapped[:] = False
        if was_trapped:  # Were they to go back now, they would block the door for the rest.
            wish.speed[self._cornered & (agents.fear == 0)] = 0
        else:
            self._cornered &= agents.fear > 0
        if not (len(who) and len(threats) and len(grid.segments)):
            self._headway.nearest[:], self._wait[:] = np.inf, 0
            return who[:0]
        blocked = ~self._is_clear(who, away[who])
        self._cornered[who] |= blocked
        if not self._cornered[who].any():
            return who[:0]
        if self._wait[0] <= 0:
            self._wait[0] = max(_PERIOD, len(grid.z) * (1 + len(threats) / 10) / _NODES_A_SECOND)
            self._threats = threats
        lengths, directions = marching.routes_from(grid, self._field(), agents.position[who])
        found = np.isfinite(lengths) & (lengths > agents.radius[who])
        who, blocked = who[found], blocked[found]
        way.direction[who], way.distance[who] = directions[found], lengths[found]
        wish.direction[who[blocked]] = way.direction[who[blocked]]

        queues = split(agents.velocity[who])[1] < agents.walk_speed[who] / 2
        self._trapped[who] = blocked | (queues & self._cornered[who])
        stalled = self._headway.update(way.distance, self._trapped, seconds)
        self._trapped &= stalled[self._trapped].min(initial=np.inf) < _PATIENCE
        led = who[blocked]
        away[led] = rotate_z(_outward(agents.position[led], threats), self._fan[led])
        return who

    def _is_clear(self, who: np.ndarray, directions: np.ndarray) -> np.ndarray:
        grid, points = self._routes.terrain.grid, self._agents.position[who]
        x, y, cell, nx, ny = grid.lattice
        # What lies beyond the grid is taken to be open.
        edges = np.where(directions > 0, (x + (nx - 2) * cell, y + (ny - 2) * cell), (x, y))
        room = np.abs(edges - points[:, :2]) / np.maximum(np.abs(directions), 1e-9)
        ends = points.copy()
        ends[:, :2] += directions * np.minimum(room.min(axis=1), self._flight)[:, None]
        return self._routes.in_sight(points, ends, grid.walker.radius)

    @property
    def _flight(self) -> float:
        return _FLIGHT * self._routes.terrain.walker.height

    def _field(self) -> np.ndarray:
        """Return the field. It follows from what a checkpoint holds, and so is not in one."""
        grid, covered, known = self._routes.terrain.grid, self._routes.covered, self._solved
        is_current = known and known[0] is grid and known[1] is covered
        if not (known and is_current and np.array_equal(known[2], self._threats)):
            known = self._solved = grid, covered, self._threats, self._march(grid, covered)
        return known[3]

    def _march(self, grid: Grid, covered: np.ndarray) -> np.ndarray:
        """Return the routes to where it is safe: far from all threats, or at the land's edge."""
        points, cost = grid.points(np.arange(len(grid.z))), self._routes.terrain.cost.copy()
        cost[covered] = np.inf
        is_far, is_calm = np.ones((2, len(cost)), bool)
        for threat in self._threats:
            offsets = points - threat[:3]
            distance = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
            cost += _DREAD * np.maximum(1 - distance / threat[_BERTH], 0) ** 2
            cost[distance < threat[_SHUT]] = np.inf
            is_far &= distance > threat[_REACH] + self._flight
            is_calm &= distance > threat[_BERTH]
        plan, rim = points[:, :2], grid.walker.radius + 1.5 * grid.lattice.cell
        at_edge = ((plan < plan.min(axis=0) + rim) | (plan > plan.max(axis=0) - rim)).any(axis=1)
        nodes = np.flatnonzero((is_far | (at_edge & is_calm)) & np.isfinite(cost))
        return marching.march(grid, cost, Region(nodes.astype(np.int32), np.zeros((len(nodes), 2))))

    def _arrays(self) -> Arrays:
        own = {"cornered": self._cornered, "trapped": self._trapped, "wait": self._wait}
        return {f"escape.{name}": each for name, each in (own | self._headway.arrays()).items()}

    def state(self) -> Arrays:
        own = {name: array.copy() for name, array in self._arrays().items()}
        return own | {"escape.threats": self._threats}

    def restore(self, state: Arrays) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self._threats = state["escape.threats"]


def _outward(points: np.ndarray, threats: np.ndarray) -> np.ndarray:
    """Return the direction (n, 2) to each point from the nearest threat."""
    outward, least = np.zeros((len(points), 2), np.float32), np.full(len(points), np.inf)
    for threat in threats:
        direction, distance = split(points - threat[:3])
        outward[distance < least], least = direction[distance < least], np.minimum(distance, least)
    return outward
