"""The particle buffer: a growable structure of arrays that the particle solvers share.

Particles are the columns of one float32 table, with a row for each attribute, so that a kernel
loads sixteen of them as one value (see `compute.lanes`). A row may hold the bits of an integer:
the buffer moves bits and never does arithmetic on them. A *hole* is a column that stands for no
particle. A solver describes its holes in its `ParticleLayout`, and its kernels skip them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..base.errors import ProcAnimError
from ..base.job import Arrays
from ..compute.blocks import BLOCK
from ..compute.jit import aligned, bare_kernel, kernel, parallel
from ..compute.lane_memory import pick, prefetch
from ..compute.lane_stores import stream
from ..compute.lanes import WIDTH

#: Values that are worth a thread when they are only moved.
_VALUES_A_THREAD = 2**20
_GATHER_AHEAD = 2048


@dataclass(frozen=True)
class ParticleLayout:
    """What a solver's particles consist of."""

    #: What they are called: their key in a checkpoint, and their name in messages.
    name: str
    rows: int
    #: The settings to lower when they do not fit in memory.
    count_settings: str
    #: The row in which `spawn` numbers them, as uint32. None if the solver gives its own ids.
    id_row: int | None = None
    #: The values, by row, that `spawn` sets. The other rows are left for the solver to fill.
    initial: Mapping[int, float] = field(default_factory=dict)
    #: The values of a hole, by row. The other rows are zero.
    hole: Mapping[int, float] = field(default_factory=dict)
    #: Whether holes round `count` up to whole lanes, so that each new batch starts on a lane.
    padded: bool = False
    #: Rows of `ParticleBuffer.scratch`.
    scratch_rows: int = 0


class ParticleBuffer:
    """Stores particles in `table[:, :count]`, followed by a lane's width of holes.

    So a kernel may run on past the last particle to the end of its lanes. Growing replaces `table`
    and `scratch`, so a view of either is valid only until particles are next added.
    """

    #: float32, (layout.rows, capacity).
    table: np.ndarray
    #: Work space with a column for each particle. It is zero for a new particle and survives
    #: growth. It does not follow particles that are moved, and is not in a checkpoint.
    scratch: np.ndarray

    def __init__(
        self, layout: ParticleLayout, capacity: int = 0, max_count: float = math.inf
    ) -> None:
        self.layout, self._max_count = layout, max_count
        #: Columns in use, holes among them included.
        self.count = 0
        #: Particles ever spawned. The next id is this, modulo 2³².
        self.born = 0
        self._hole = np.zeros((layout.rows, 1), np.float32)
        for row, value in layout.hole.items():
            self._hole[row] = value
        self._allocate(capacity)
        self._resize(0)

    @property
    def active(self) -> np.ndarray:
        """A view of the columns in use."""
        return self.table[:, : self.count]

    def require_room(self, more: float, cause: str = "it has", settings: str = "") -> None:
        """Raise unless `more` particles fit within `max_count`.

        `cause` and `settings` are parts of the message.
        """
        if self.count + more > self._max_count:
            raise ProcAnimError(
                f"{cause} {self.count + more:,.0f} {self.layout.name}, more than fit in memory. "
                f"Lower {settings or self.layout.count_settings}."
            )

    def spawn(self, number: int) -> np.ndarray:
        """Add particles with the next ids and the layout's initial values; return their view."""
        new = self._add(number)
        _fill([(new[row], value) for row, value in self.layout.initial.items()], number)
        if self.layout.id_row is not None:
            ids = new[self.layout.id_row].view(np.uint32)
            parallel(_number, number, ids, self.born, grain=_VALUES_A_THREAD // 8)
            self.born += number
        return new

    def spawn_unset(self, number: int) -> int:
        """Add particles whose every row the caller must set, and return the first one's id.

        Their `scratch` holds whatever it did.
        """
        self.require_room(number)
        self._resize(self.count + number)
        self.born += number
        return self.born - number

    def append(self, particles: np.ndarray) -> None:
        """Add copies of finished particles, (rows, n), ids and all."""
        self._add(particles.shape[1])[:] = particles

    def compact(self, keep: np.ndarray) -> None:
        """Keep, in order, the columns where the mask `keep`, (count,), is true.

        Its cost does not depend on how many go. `remove` is faster for a few.
        """
        self._move_rows(_compact, keep)
        self._resize(int(np.count_nonzero(keep)))

    def remove(self, indices: np.ndarray) -> np.ndarray:
        """Remove the columns at the rising `indices` and return them. The rest keep their order."""
        removed = self.table[:, indices]
        if len(indices):
            self._move_rows(_remove, self.count, indices)
            self._resize(self.count - len(indices))
        return removed

    def reorder(self, order: np.ndarray) -> None:
        """Keep the columns that `order` names, in that order. This overwrites `scratch`."""
        rows, spare, words = len(self.table), len(self.scratch), self._storage
        if not spare:
            self.table[:, : len(order)] = self.table[:, order]
        # So that nothing need be copied back, the table changes places with the scratch. It moves
        # as many rows at a time as are free.
        firsts = range(0, rows, spare) if spare else range(0)
        columns = np.ascontiguousarray(order)
        columns = columns.view(np.int32) if columns.itemsize == 4 else columns.astype(np.int32)
        groups = len(order) // WIDTH
        for first in reversed(firsts) if self._is_table_first else firsts:
            last = min(first + spare, rows)
            early, late = words[first:last], words[first + spare : last + spare]
            moved = (early, late) if self._is_table_first else (late, early)
            parallel(_gather, groups, columns, *moved, grain=_VALUES_A_THREAD // 256 // WIDTH)
            moved[1][:, groups * WIDTH : len(order)] = moved[0][:, order[groups * WIDTH :]]
        self._split(not self._is_table_first)
        self._resize(len(order))

    def state(self) -> Arrays:
        """Return a copy of what a checkpoint needs."""
        copy = np.empty_like(self.active)
        parallel(_copy, self.count, self.table, copy, grain=_VALUES_A_THREAD // len(copy) + 1)
        state = {self.layout.name: copy}
        return state if self.layout.id_row is None else state | {"born": np.array(self.born)}

    def restore(self, state: Arrays) -> None:
        """Replace the particles with those of `state`, which may hold other arrays too."""
        particles, self.count = state[self.layout.name], 0
        self._resize(particles.shape[1])
        self.table[:, : particles.shape[1]] = particles
        if self.layout.id_row is not None:
            self.born = int(state["born"])

    def _add(self, number: int) -> np.ndarray:
        self.require_room(number)
        first = self.count
        self._resize(first + number)
        _fill([(row, 0) for row in self.scratch[:, first : first + number]], number)
        return self.table[:, first : first + number]

    def _resize(self, used: int) -> None:
        """Make room for `used` columns, and put holes after them."""
        count = -(-used // WIDTH) * WIDTH if self.layout.padded else used
        if count + WIDTH > self.table.shape[1]:
            kept = self.active, self.scratch[:, : self.count]
            self._allocate(count + count // 2)
            self.table[:, : self.count], self.scratch[:, : self.count] = kept
        self.table[:, used : count + WIDTH], self.scratch[:, used : count + WIDTH] = self._hole, 0
        self.count = int(count)

    def _allocate(self, capacity: int) -> None:
        # An odd number of lanes wide, so that the rows fall in different cache sets. Pages that are
        # never touched take no memory.
        rows = self.layout.rows + self.layout.scratch_rows
        self._storage = aligned(rows, (capacity // WIDTH + 2) * WIDTH | WIDTH)
        self._split(is_table_first=True)

    def _split(self, is_table_first: bool) -> None:
        self._is_table_first = is_table_first
        if is_table_first:
            self.table, self.scratch = np.split(self._storage, [self.layout.rows])
        else:
            self.scratch, self.table = np.split(self._storage, [self.layout.scratch_rows])

    def _move_rows(self, move: Callable[..., None], *args: object) -> None:
        grain = 1 + _VALUES_A_THREAD // max(self.count, 1)
        parallel(move, len(self.table), self.table.view(np.int32), *args, grain=grain)


def _fill(rows: list[tuple[np.ndarray, float]], length: int) -> None:
    """Set each row to its value. Most of the time goes on new pages, which threads can share."""

    def fill_rows(start: int, stop: int) -> None:
        for row, value in rows[start:stop]:
            row.fill(value)

    parallel(fill_rows, len(rows), grain=1 + _VALUES_A_THREAD // 8 // max(length, 1))


def _copy(start: int, stop: int, source: np.ndarray, target: np.ndarray) -> None:
    target[:, start:stop] = source[:, start:stop]


def _number(start: int, stop: int, ids: np.ndarray, first: int) -> None:
    offset = np.uint32((first + start) % 2**32)
    np.add(np.arange(stop - start, dtype=np.uint32), offset, out=ids[start:stop])


def block_offsets(keep: np.ndarray) -> np.ndarray:
    """Return where each `BLOCK` of columns starts among those that the mask keeps; then the total.

    With these, threads can pack the blocks into one output without waiting for each other.
    """
    counts = [np.count_nonzero(keep[i : i + BLOCK]) for i in range(0, len(keep), BLOCK)]
    return np.cumsum([0, *counts])


@kernel
def _compact(start: int, stop: int, table: np.ndarray, keep: np.ndarray) -> None:
    for row in range(start, stop):
        values, kept = table[row], np.uint64(0)
        for i in range(len(keep)):
            values[kept] = values[i]
            kept += np.uint64(keep[i])


@kernel
def _remove(start: int, stop: int, table: np.ndarray, count: int, indices: np.ndarray) -> None:
    for row in table[start:stop]:
        for gap in range(len(indices)):
            last = indices[gap + 1] if gap + 1 < len(indices) else count
            for n in range(np.uint64(indices[gap] + 1), np.uint64(last)):
                row[n - np.uint64(gap + 1)] = row[n]


@bare_kernel
def _gather(
    start: int, stop: int, order: np.ndarray, source: np.ndarray, target: np.ndarray
) -> None:
    """Move some whole groups of lanes."""
    for row in range(len(source)):
        for n in range(start * WIDTH, stop * WIDTH, WIDTH):
            for lane in range(0, WIDTH, 4):  # A nearly sorted order soon comes to those further on.
                prefetch(source, row, order[np.uint64(n + lane)] + _GATHER_AHEAD)
            stream(target, row, n, pick(source, row, order[np.uint64(n) :]))
