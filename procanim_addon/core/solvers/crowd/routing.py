"""Puts the agents in their start areas, and tells each which way its goal or its leader lies.

Each goal has one field of routes. It is solved again when the goal or a slow collider has moved,
or when agents are held up, so that those behind them use the rest of the door, or another.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.job import Arrays, Chunk
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...physics.ground import probe
from ...physics.navigation import clearance, crowding, marching
from ...physics.navigation.scenery import Walker
from . import areas, journeys
from .agents import Agents
from .layout import LEADER
from .spawning import Places
from .terrain import Terrain
from .wishes import dot

#: The seconds between two looks at what has moved, and between two at who is held up.
_MOVED_PERIOD, _JAM_PERIOD = 0.25, 0.75
#: Both are longer where that would march more nodes a second than these, and these for each agent.
_NODES_A_SECOND, _NODES_AN_AGENT = 400_000, 10
#: What a metre costs under a collider that may move away, so that agents wait at a shut gate
#: only if there is no other way.
_SHUT_COST = 400.0
#: What a metre costs more where there is one agent at a standstill in each square of its width.
_JAM_COST = 10.0
#: Jams are smoothed over so many bodies, and this share of the last is kept, so routes do not flap.
_JAM_REACH, _JAM_MEMORY = 3.0, 0.6
#: Jams count within so many heights of a wall, and fade over as many again. In the open they would
#: only make an army fan out.
_NARROWS = 5
#: A smaller change of cost than this is not worth solving the fields again.
_NOTICED = 0.15
#: The seconds for which an agent that enters keeps the next from its place.
_LEAVING_TIME = 4.0
#: The agents whose box is worth a thread.
_RUN = 8192


@bare_helper
def settle_one(
    floor: probe.Ground, walker: Walker, position: np.ndarray, slope: np.ndarray, k: int
) -> None:
    """Do `Routes.settle` for the agent `k`. For kernels."""
    x, y, z = position[k, 0], position[k, 1], position[k, 2]
    height, nx, ny, nz = probe.under(floor, x, y, z + walker.max_step + 0.01)
    if abs(height - z) <= walker.height:
        position[k, 2] = height
        # A stair's bevel is no slope to lean with.
        if nx * nx + ny * ny <= (walker.max_grade * nz) ** 2:
            slope[k, 0], slope[k, 1] = -nx / nz, -ny / nz


@bare_kernel
def _settle(
    start: int,
    stop: int,
    floor: probe.Ground,
    walker: Walker,
    position: np.ndarray,
    slope: np.ndarray,
) -> None:
    for k in range(start, stop):
        settle_one(floor, walker, position, slope, k)


@bare_kernel
def _find_corners(start: int, stop: int, position: np.ndarray, corners: np.ndarray) -> None:
    """Write the low and the high corner, from above, of some runs of agents."""
    for run in range(start, stop):
        low_x, low_y, high_x, high_y = np.inf, np.inf, -np.inf, -np.inf
        for k in range(run * _RUN, min((run + 1) * _RUN, len(position))):
            low_x, high_x = min(low_x, position[k, 0]), max(high_x, position[k, 0])
            low_y, high_y = min(low_y, position[k, 1]), max(high_y, position[k, 1])
        corners[2 * run, 0], corners[2 * run, 1] = low_x, low_y
        corners[2 * run + 1, 0], corners[2 * run + 1, 1] = high_x, high_y


class Guidance(NamedTuple):
    """What each of n agents is told, as float32."""

    direction: np.ndarray  #: (n, 2): a unit vector along its route, or zero if it has none.
    distance: np.ndarray  #: Along that route to the goal's edge. 0 on the goal, or with none.


class Routes:
    """The routes of one crowd. `first` is that member's own chunk. Making it places the agents."""

    def __init__(self, first: Chunk, agents: Agents) -> None:
        settings, count = first.job.settings, len(agents)
        starts, self._goals = areas.starts(first), areas.goals(first)
        self._has_leader = LEADER in first.arrays
        self._terrain = terrain = Terrain(first, agents, starts, self._goals)
        regions = journeys.connect(terrain, starts, self._goals, not self._has_leader)
        length = 2.02 * float((agents.radius + agents.half_length).max())
        turnover = (
            min(_LEAVING_TIME / settings["enter_time"], 0.99) if settings["enter_time"] else 1
        )
        self._matrices = areas.goal_matrices(first, first.job.first_frame)
        self._fields: dict[int, np.ndarray] = {}
        self._forget(first, first.job.first_frame)
        places = Places(terrain, count, length, settings["seed"])
        origins = np.empty(count, int)

        def start(low: int, high: int) -> None:
            """Place the agents, and march each goal's field. Each is mostly one thread's work."""
            for task in range(low, high):
                if task:
                    self._field(task - 1)
                else:
                    agents.position[:], origins[:] = places.fill(starts, regions, turnover)

        parallel(start, 1 if self._has_leader else 1 + len(self._goals), grain=1)
        self.settle(agents)

        #: (n,) int32: each agent's goal, or -1. A leader is goal 0.
        self.goal = np.full(count, 0 if self._goals else -1, np.int32)
        #: (n, 2): the mirror image of its start for an agent that starts on a goal, else NaN.
        self.opposite = np.full((count, 2), np.nan)
        if self._goals and not self._has_leader:
            everyone = np.arange(count)
            each = range(len(self._goals))
            lengths = np.array([self._read(g, agents.position, everyone).distance for g in each])
            self.goal, self.opposite = journeys.choose(
                settings, starts, self._goals, origins, agents.position, lengths
            )
        self._bound = {
            int(g): np.flatnonzero(self.goal == g) for g in np.unique(self.goal) if g >= 0
        }
        self._fields = {goal: self._fields[goal] for goal in self._bound if goal in self._fields}
        #: (n,) bool: those who have had no way to their goal or leader at any time so far.
        self.barred = self.goal >= 0
        self._starts = agents.position.copy()
        self._unbar()

    @property
    def fixed(self) -> np.ndarray:
        """(colliders,) bool: those that `walls` holds. One that moves leaves for good."""
        return self._terrain.fixed

    @property
    def floor(self) -> probe.Ground:
        """All that agents stand on: the ground, and the tops of the fixed colliders."""
        return self._terrain.floor

    @property
    def terrain(self) -> Terrain:
        return self._terrain

    @property
    def covered(self) -> np.ndarray:
        """The nodes under colliders that may move, but are slow just now."""
        return self._covered

    @property
    def goal_turns(self) -> np.ndarray:
        """(g,): the angle about Z by which each goal had turned at the last `guide`."""
        first = np.array([goal.matrix for goal in self._goals]).reshape(-1, 4, 4)
        turn = self._matrices[:, :2, :3] @ first[:, :2, :3].transpose(0, 2, 1)
        return np.arctan2(turn[:, 1, 0] - turn[:, 0, 1], turn[:, 0, 0] + turn[:, 1, 1])

    @property
    def goal_centres(self) -> np.ndarray:
        """(g, 3): where the goals were at the last `guide`."""
        pairs = zip(self._matrices, self._goals, strict=True)
        return np.array([matrix @ goal.middle for matrix, goal in pairs]).reshape(-1, 4)[:, :3]

    def goal_cells(self, goal: int) -> tuple[np.ndarray, float]:
        """Return points (m, 3) that cover the goal where one can stand, and the cells' size."""
        terrain, area = self._terrain, self._goals[goal]
        region, cell = terrain.locate_goal(area, self._matrices[goal]), terrain.grid.lattice.cell
        if len(region.inside):
            return terrain.grid.points(region.inside), cell
        if not len(region.nodes):
            return self.goal_centres[goal : goal + 1], cell
        gaps = np.linalg.norm(region.offsets, axis=1)
        near = np.flatnonzero(gaps <= gaps.min() + cell / 2)[: 1 if area.is_point else None]
        points = terrain.grid.points(region.nodes[near])
        points[:, :2] += region.offsets[near]
        return points, cell

    def ways_from(self, points: np.ndarray) -> dict[int, Guidance]:
        """Return the guidance at points (m, 3) for each goal that agents have, but no leader."""
        goals = () if self._has_leader else self._bound
        return {goal: self._read(goal, points, np.arange(len(points))) for goal in goals}

    def walls(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for feet at points (m, 3), the signed distance from walls and the way (m, 2)."""
        return clearance.from_walls(self._terrain.grid, points)

    def in_sight(self, points: np.ndarray, targets: np.ndarray, margin: float) -> np.ndarray:
        """Return whether the way from each point (m, 3) to its target is straight and clear."""
        return clearance.in_sight(self._terrain.grid, points, targets, margin)

    def settle(self, agents: Agents) -> None:
        """Put the agents on the floor, and set their slopes. One with none keeps its height."""
        tables = self.floor, self._terrain.walker, agents.position, agents.slope
        parallel(_settle, len(agents), *tables, grain=1024)

    def guide(self, agents: Agents, inputs: Chunk, now: float) -> Guidance:
        """Return the guidance at the frame `now`."""
        self._matrices, position = areas.goal_matrices(inputs, now), agents.position
        centres = self.goal_centres
        runs = -(-len(position) // _RUN)
        parallel(_find_corners, runs, position, corners := np.empty((2 * runs, 2)), grain=1)
        if self._terrain.follow(inputs, np.concatenate([corners, centres[:, :2]])):
            self._forget(inputs, now)
            self._unbar()
        elif now >= self._next_look:
            self._look(inputs, now)
        way = Guidance(np.zeros((len(agents), 2), np.float32), np.zeros(len(agents), np.float32))
        for goal, chosen in self._bound.items():
            is_straight = self._goes_straight(goal, position, chosen, centres[goal])
            if not is_straight.all():
                self._read(
                    goal, position, chosen[~is_straight] if is_straight.any() else chosen, way
                )
                # With no route, as to a leader who flies over a wall, they go as near as they can.
                is_lost = np.isinf(way.distance)
                is_lost = is_lost[chosen] if is_lost.any() else np.zeros(len(chosen), bool)
                is_straight |= is_lost
                if self._has_leader:
                    self.barred[chosen[~is_lost]] = False
            elif self._has_leader:
                self.barred[:] = False
            direct = chosen[is_straight]
            offsets = (centres[goal, :2] - position[direct, :2]).astype(np.float32)
            way.distance[direct] = lengths = np.hypot(offsets[:, 0], offsets[:, 1])
            way.direction[direct] = offsets / np.maximum(lengths, np.float32(1e-9))[:, None]
        if now >= self._next_count and self._fields and len(self._terrain.grid.segments):
            self._count_jams(agents, way, inputs, now)
        return way

    def state(self) -> Arrays:
        own = {"jam": self._jam, "covered": self._covered, "matrices": self._matrices}
        own |= {
            "solved_for": self._solved_for,
            "barred": self.barred.copy(),
            "clock": np.array([self._next_look, self._next_count]),
        }
        own |= {f"field.{goal}": field for goal, field in self._fields.items()}
        return {f"routes.{name}": array for name, array in (own | self._terrain.state()).items()}

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""
        own = {n.removeprefix("routes."): a for n, a in state.items() if n.startswith("routes.")}
        self._terrain.restore(own)
        self._jam, self._covered, self.barred[:] = own["jam"], own["covered"], own["barred"]
        self._matrices, self._solved_for = own["matrices"], own["solved_for"]
        self._next_look, self._next_count = own["clock"].tolist()
        self._fields = {g: own[f"field.{g}"] for g in self._bound if f"field.{g}" in own}

    def _goes_straight(
        self, goal: int, position: np.ndarray, chosen: np.ndarray, centre: np.ndarray
    ) -> np.ndarray:
        """Return which agents need no field: one is neither exact at a point nor up to date."""
        terrain = self._terrain
        if not self._goals[goal].is_point:
            return np.zeros(len(chosen), bool)
        if terrain.is_open and not len(self._covered):
            return np.ones(len(chosen), bool)
        points, walker = position[chosen], terrain.walker
        is_near = np.hypot(*(points - centre)[:, :2].T) < walker.height + terrain.grid.lattice.cell
        is_near |= self._has_leader and not len(self._covered)
        is_near[is_near] = self.in_sight(points[is_near], centre, 3 * walker.radius)
        return is_near

    def _read(
        self, goal: int, position: np.ndarray, chosen: np.ndarray, way: Guidance | None = None
    ) -> Guidance:
        """Fill in the chosen agents' rows from a goal's field."""
        count, grid = len(position), self._terrain.grid
        way = way or Guidance(np.empty((count, 2), np.float32), np.empty(count, np.float32))
        chosen = np.asarray(chosen, np.int64)
        tables = grid, self._field(goal), position, chosen, way.distance, way.direction
        parallel(marching.read, len(chosen), *tables, grain=512)
        return way

    def _field(self, goal: int) -> np.ndarray:
        """Return a goal's field, which is solved when it is first needed."""
        if goal not in self._fields:
            terrain = self._terrain
            cost = terrain.cost + self._jam
            cost[self._covered] += _SHUT_COST
            region = terrain.locate_goal(self._goals[goal], self._solved_for[goal])
            self._fields[goal] = marching.march(terrain.grid, cost, region)
        return self._fields[goal]

    def _period(self, least: float, inputs: Chunk) -> float:
        """Return the frames until the fields may be solved again."""
        nodes = len(self._terrain.cost) * max(len(self._fields), 1)
        budget = _NODES_A_SECOND + _NODES_AN_AGENT * inputs.job.settings["count"]
        return max(least, nodes / budget) * inputs.job.fps

    def _forget(self, inputs: Chunk, now: float) -> None:
        """Start again on a new grid."""
        self._fields = {}
        self._jam = np.zeros(len(self._terrain.cost), np.float32)
        self._covered, self._solved_for = self._terrain.covered(inputs, now), self._matrices
        self._next_look = now + self._period(_MOVED_PERIOD, inputs)
        # Nobody is held up who is only getting under way.
        self._next_count = now + self._period(2 * _JAM_PERIOD, inputs)

    def _look(self, inputs: Chunk, now: float) -> None:
        """Drop the fields that what has moved has outdated."""
        self._next_look = now + self._period(_MOVED_PERIOD, inputs)
        covered = self._terrain.covered(inputs, now)
        if has_changed := not np.array_equal(covered, self._covered):
            self._covered, self._fields = covered, {}
        moved = (self._matrices != self._solved_for).any(axis=(1, 2))
        self._fields = {goal: field for goal, field in self._fields.items() if not moved[goal]}
        self._solved_for = self._matrices
        if has_changed or moved.any():
            self._unbar()

    def _unbar(self) -> None:
        """Clear `barred` for those whose start has a way to their goal past all that is shut."""
        terrain = self._terrain
        for goal, chosen in () if self._has_leader else self._bound.items():
            barred = chosen[self.barred[chosen]]
            if len(barred) and len(self._covered):
                region = terrain.locate_goal(self._goals[goal], self._solved_for[goal])
                cost = terrain.cost.copy()
                cost[self._covered] = np.inf
                if np.isfinite(cost[region.nodes]).any():  # Else the goal is itself what moves.
                    field = marching.march(terrain.grid, cost, region)
                    lengths = marching.routes_from(terrain.grid, field, self._starts[barred])[0]
                    barred = barred[np.isfinite(lengths)]
            self.barred[barred] = False

    def _count_jams(self, agents: Agents, way: Guidance, inputs: Chunk, now: float) -> None:
        """Raise the cost where agents are held up on their way."""
        self._next_count = now + self._period(_JAM_PERIOD, inputs)
        terrain, settings = self._terrain, inputs.settings_at(now)
        room = self.walls(agents.position)[0] / (_NARROWS * terrain.walker.height)
        who = np.flatnonzero(agents.present & (room < 2))
        who = who[(way.distance[who] > 2 * terrain.walker.height) & (agents.fear[who] < 0.1)]
        walk = agents.walk_speed[who]
        usual = agents.pace[who] * settings["speed"] if settings["speed"] else walk
        wished = usual * settings["pace"]
        progress = dot(agents.velocity[who], way.direction[who])
        delay = np.clip((wished - progress) / np.maximum(wished, 1e-6), 0, 1)
        # One who slows from a run is hardly in the way, and runners cannot turn sharply.
        delay **= np.clip(wished / np.maximum(walk, 1e-6), 1, 4)
        footprint = 4 * agents.radius * (agents.radius + agents.half_length)
        weights = _JAM_COST * (delay * footprint[who]) * np.clip(2 - room[who], 0, 1)
        if not weights.any() and not self._jam.any():
            return
        held, reach = weights > 0, _JAM_REACH * float(np.sqrt(footprint.max()))
        jam = crowding.density(terrain.grid, agents.position[who[held]], weights[held], reach)
        jam = _JAM_MEMORY * self._jam + (1 - _JAM_MEMORY) * jam
        if np.abs(jam - self._jam).max(initial=0) > _NOTICED:
            self._jam, self._fields = jam, {}
