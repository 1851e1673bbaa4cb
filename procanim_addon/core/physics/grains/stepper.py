"""Takes grains through a step. docs/methods/grains.md gives the method."""

from __future__ import annotations

import math
import zlib
from typing import Any, NamedTuple

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...compute import spin_barrier
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from ...compute.vectors import Record
from ..colliders.records import BOUNCES, World
from ..colliders.settings import MESH
from . import (
    batches,
    checkpoints,
    ending,
    layout,
    mesh_planes,
    ordering,
    pacing,
    pairs,
    planes,
    primitive_planes,
    sleep,
    substeps,
)
from . import body_columns as columns
from .layout import PairLedger, PlaneLedger, Sorted
from .pairs import Pairs
from .storage import Storage
from .tiles import block_count, on_blocks

_GRAVITY = 9.81
#: The weights of a grain, on Earth, that a contact holds at a cohesion of 1.
_BOND_WEIGHTS = 100
#: In typical radii.
_BOND_RANGE = 0.2
#: Overlaps are undone at up to the speed of a fall through this many typical radii.
_PARTING_FALL = 1.0
#: Grains are sorted again after this many steps, or once this share of them is new.
_STEPS_UNSORTED, _MAX_NEW = 4, 0.05
#: With a larger share of restless grains, it does not pay to look for islands that sleep.
_MAX_RESTLESS = 0.1
_MATERIAL = ("friction", "rolling_friction", "cohesion")


class Hits(NamedTuple):
    """The first hit on a collider of each grain that had one fast enough."""

    rows: np.ndarray  #: In the caller's table.
    values: np.ndarray  #: (`layout.HIT_ROWS`, hits).


NO_HITS = Hits(np.zeros(0, np.int32), np.zeros((layout.HIT_ROWS, 0), np.float32))


class _Obstacles(NamedTuple):
    """What a step needs to know of the colliders' records, which often stay as they are."""

    records: bytes
    #: The kernels that find planes, each with its colliders.
    searches: list[tuple[Any, np.ndarray]]
    move: bool
    jump: bool

    @classmethod
    def of(cls, colliders: np.ndarray) -> _Obstacles:
        solid, is_mesh = colliders["response"] == BOUNCES, colliders["shape"] == MESH
        moves = (colliders["moving"] | colliders["deforming"]) > 0
        # Still colliders come last, so that a press cannot drive grains through the floor.
        searches = [
            (find, chosen)
            for group in (solid & moves, solid & ~moves)
            for find, shapes in ((primitive_planes.find, ~is_mesh), (mesh_planes.find, is_mesh))
            if len(chosen := np.flatnonzero(group & shapes))
        ]
        jump = bool(colliders["teleported"].any())
        return cls(colliders.tobytes(), searches, jump or bool(moves.any()), jump)


class Grains:
    """Steps grains, and remembers the forces between them."""

    def __init__(self) -> None:
        self._storage = Storage()
        #: For the pairs of alternate steps, since the ledger uses the last step's.
        self._pair_storages = Storage(), Storage()
        self._tree, self._obstacles = pairs.Tree(), _Obstacles(b"", [], False, False)
        self._planes, self._pairs = checkpoints.restored(checkpoints.EMPTY)
        self._most_pairs, self._margin = 0, pairs.PACKED_MARGIN
        self._count = self._unsorted_steps = 0
        #: Checksums of the last step's material, and of all its inputs if every grain slept, or -1.
        self._material = self._dormant = -1
        #: The fastest that anything closed in on a grain in the last step, in m/s.
        self.closing_speed = 0.0
        #: Grains times substeps so far, without those that slept.
        self.grain_steps = 0

    def step(
        self,
        bodies: np.ndarray,
        heaviest: float,
        world: World,
        settings: Values,
        seconds: float,
        hit_speed: float = math.inf,
    ) -> Hits:
        """Advance the grains in `bodies` (see `body_columns`), of which none outweighs `heaviest`.

        Only the colliders that things bounce off act. Hits at `hit_speed` m/s or more are returned.
        """
        material = _checksum([settings[name] for name in _MATERIAL], world.colliders["friction"])
        if self._dormant >= 0 and self._dormant == _inputs(bodies, world, material):
            bodies[:, columns.STRAYED] = 0
            return NO_HITS
        order = self._order(bodies)
        if not self._count:
            self.closing_speed = 0.0
            return NO_HITS
        typical = pacing.Typical.of(bodies, order[0, : self._count], heaviest)
        if world.colliders.tobytes() != self._obstacles.records:
            self._obstacles = _Obstacles.of(world.colliders)
        step = _step_record(settings, typical, self._obstacles, seconds, hit_speed)
        grains = self._allocate()
        on_blocks(ordering.read, grains, bodies, order, step)
        for find, chosen in self._obstacles.searches:
            on_blocks(find, grains, world, chosen, step)
        on_blocks(planes.warm_start, grains, self._planes, step)
        found = self._find_pairs(grains, step)
        schedule, packed = self._make_batches(grains, found, step)
        on_blocks(sleep.find_restless, grains)
        blocks = block_count(grains)
        first_planes = np.empty(blocks, np.int64)
        totals = pacing.Totals(*pacing.add_up(grains.measures, first_planes))
        may_sleep = material == self._material and totals.restless <= _MAX_RESTLESS * grains.total
        asleep = self._sleep(grains, found, schedule, packed) if may_sleep else 0

        self._material, self.closing_speed = material, totals.closing_speed
        dormant = asleep == grains.total and not self._obstacles.move
        self._dormant = _inputs(bodies, world, material) if dormant else -1
        touching = bool(len(packed) or totals.planes)
        rate = pacing.substep_rate(totals, typical, float(step["bond"]), touching)
        step["substeps"] = count = math.ceil(rate * seconds)
        step["h"] = seconds / count
        leaves = len(grains.bodies) // WIDTH if hit_speed < math.inf else 0
        hits = self._storage("hits", leaves * layout.HIT_ROWS, WIDTH)
        if leaves:
            hits[layout.HIT_TIME :: layout.HIT_ROWS] = np.inf
        if asleep < grains.total:
            args = grains, schedule, packed, hits, step, blocks // spin_barrier.thread_count(blocks)
            spin_barrier.run_on_threads(substeps.run, blocks, *args)
        self.grain_steps += count * (grains.total - asleep)

        states = self._new_ledgers(grains, found, packed, totals.planes)
        ledgers = states, first_planes, self._planes
        on_blocks(ending.end_step, grains, schedule.firsts, packed, *ledgers, bodies, order, step)
        return _list_hits(hits, order[0]) if leaves else NO_HITS

    def state(self) -> Arrays:
        """Return a copy of what a checkpoint needs."""
        counters = self._count, self._unsorted_steps, self._material, self._dormant
        ledgers = checkpoints.saved(self._planes, self._pairs)
        return ledgers | {
            "grains.counters": np.array(counters, np.int64),
            "grains.margin": np.array(self._margin),
        }

    def restore(self, state: Arrays) -> None:
        counters = state["grains.counters"].tolist()
        self._count, self._unsorted_steps, self._material, self._dormant = counters
        self._planes, self._pairs = checkpoints.restored(state)
        self._margin = float(state["grains.margin"])

    def _order(self, bodies: np.ndarray) -> np.ndarray:
        """Count the grains, and return their rows in order as (1, padded count)."""
        order = self._storage("order", self._count + len(bodies) + WIDTH, dtype=np.int32)
        self._count, new = ordering.carry_order(bodies, self._count, order)
        self._unsorted_steps += self._dormant < 0
        if self._count and (self._unsorted_steps > _STEPS_UNSORTED or new > _MAX_NEW * self._count):
            ordering.sort(bodies, order[: self._count])
            self._unsorted_steps = 0
        order[self._count : padded(self._count)] = order[self._count - 1]
        return order[None, : padded(self._count)]

    def _allocate(self) -> Sorted:
        storage, size = self._storage, padded(self._count)
        # Enough blocks for many cores, and each small enough for a core's own cache.
        block_bits = min(max(self._count.bit_length() - 6, 9), layout.MAX_BLOCK_BITS)
        leaves, blocks = size // WIDTH, -(-size >> block_bits)
        return Sorted(
            total=self._count,
            block_bits=block_bits,
            leaves=storage("leaves", leaves * layout.LEAF_ROWS, WIDTH),
            bodies=storage("bodies", size, WIDTH),
            pushes=storage("pushes", size, 4),
            planes=storage("planes", layout.MAX_PLANES * leaves * layout.PLANE_ROWS, WIDTH),
            measures=storage("measures", blocks * layout.MEASURE_ROWS, WIDTH),
            former=storage("former", size, dtype=np.int32),
        )

    def rouse(self) -> None:
        """Have the next step look at the colliders, even if all the grains sleep."""
        self._dormant = -1

    def _find_pairs(self, grains: Sorted, step: Record) -> Pairs:
        self._pair_storages = self._pair_storages[::-1]
        tree, boxes = self._tree.fitted(grains, self._margin, step)
        storages, expected = (self._pair_storages[0], self._storage), self._most_pairs * 5 // 4
        found = pairs.find(grains, step, tree, boxes, storages, expected)
        counts = found.regions[:, 2].tolist()
        self._margin = pairs.next_margin(self._margin, sum(counts) / grains.total)
        self._most_pairs = max(counts)
        return found

    def _make_batches(
        self, grains: Sorted, found: Pairs, step: Record
    ) -> tuple[batches.Schedule, np.ndarray]:
        blocks = len(found.regions)
        schedule = batches.Schedule(
            self._storage("starts", blocks, batches.RUNS + 1, dtype=np.int32),
            np.zeros(blocks + 1, np.int64),
            batches.choose_levels(found, np.zeros(grains.total, np.uint8)),
        )
        on_blocks(batches.colour, grains, found, schedule)
        schedule.firsts.cumsum(out=schedule.firsts)
        packed = self._storage("batches", int(schedule.firsts[-1]) * layout.BATCH_ROWS, WIDTH)
        on_blocks(batches.fill, grains, found, schedule, self._pairs, packed, step)
        if schedule.levels > 1:
            on_blocks(batches.warm_start, grains, schedule, (1, 1), packed, step)
            batches.warm_start(0, blocks, grains, schedule, (2, layout.LAST_LEVEL), packed, step)
        return schedule, packed

    def _sleep(
        self, grains: Sorted, found: Pairs, schedule: batches.Schedule, packed: np.ndarray
    ) -> int:
        """Freeze the islands that may sleep through this step, and return how many grains do."""
        parents = self._storage("parents", grains.total + 1, dtype=np.int32)
        if asleep := sleep.mark_islands(grains, found, parents):
            on_blocks(sleep.freeze, grains, schedule.firsts, packed)
        return asleep

    def _new_ledgers(
        self, grains: Sorted, found: Pairs, packed: np.ndarray, plane_count: int
    ) -> np.ndarray:
        """Make ledgers for this step, and return the pairs' states."""
        self._planes = PlaneLedger(
            self._storage("spans", len(grains.bodies), 2, dtype=np.int32),
            self._storage("entries", plane_count, layout.NORMAL + 3),
        )
        rows = (len(packed) // layout.BATCH_ROWS + 1) * WIDTH
        states = self._storage("states", 2 * rows, 4).reshape(2, rows, 4)
        states[:, :WIDTH] = 0
        self._pairs = PairLedger(found.spans, found.seconds, found.places, states)
        return states


def _checksum(*arrays: Any) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total


def _inputs(bodies: np.ndarray, world: World, material: int) -> int:
    """Return a checksum of what a step depends on."""
    shape = ("low", "high", "centre", "axes", "half", "moving", "deforming", "teleported", "count")
    return _checksum(bodies, material, *(world.colliders[name] for name in shape))


def _step_record(
    settings: Values,
    typical: pacing.Typical,
    obstacles: _Obstacles,
    seconds: float,
    hit_speed: float,
) -> Record:
    step = np.zeros(1, layout.STEP)[0]
    step["seconds"], step["hit_speed"] = seconds, hit_speed
    step["radius"], step["down"] = typical.radius, typical.down
    for name in ("friction", "rolling_friction", "restitution"):
        step[name] = settings[name]
    step["bond"] = 2 * settings["cohesion"] * _BOND_WEIGHTS * _GRAVITY
    step["bond_range"] = _BOND_RANGE * typical.radius * bool(settings["cohesion"])
    step["parting_speed"] = math.sqrt(2 * _GRAVITY * _PARTING_FALL * typical.radius)
    step["colliders_move"], step["colliders_jump"] = obstacles.move, obstacles.jump
    return step


def _list_hits(hits: np.ndarray, order: np.ndarray) -> Hits:
    tiles = hits.reshape(-1, layout.HIT_ROWS, WIDTH)
    leaf, lane = np.nonzero(tiles[:, layout.HIT_TIME] < np.inf)
    return Hits(order[leaf * WIDTH + lane], tiles[leaf, :, lane].T)
