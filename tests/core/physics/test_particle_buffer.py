"""The particle buffer, held against a plain NumPy model."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.base.errors import ProcAnimError
from procanim_addon.core.compute.blocks import BLOCK
from procanim_addon.core.compute.lanes import WIDTH
from procanim_addon.core.physics.particle_buffer import (
    ParticleBuffer,
    ParticleLayout,
    block_offsets,
)

ROWS, ID = 5, 3
PLAIN = ParticleLayout("grains", ROWS, "count or size")
NUMBERED = replace(PLAIN, id_row=ID, initial={0: -1.0}, hole={1: -np.inf, 2: 1.0})
LAYOUTS = {
    "plain": PLAIN,
    "padded": replace(NUMBERED, padded=True),
    "with_scratch": replace(NUMBERED, scratch_rows=2),
}


def random_bits(rng, *shape):
    """Return any bits at all, so NaNs with payloads too."""
    return rng.integers(2**32, size=shape, dtype=np.uint32)


class Model:
    """What a buffer must hold, as uint32 bits in an array that is made anew by each change."""

    def __init__(self, layout):
        self.layout, self.bits, self.born = layout, np.zeros((ROWS, 0), np.uint32), 0

    def holes(self, number):
        hole = np.float32([self.layout.hole.get(row, 0) for row in range(ROWS)])
        return np.tile(hole.view(np.uint32)[:, None], number)

    def become(self, *parts):
        bits = np.hstack(parts)
        self.bits = np.hstack([bits, self.holes(-bits.shape[1] % WIDTH * self.layout.padded)])

    def check(self, buffer):
        table = buffer.table.view(np.uint32)
        assert (buffer.count, buffer.born) == (self.bits.shape[1], self.born)
        assert np.array_equal(buffer.active.view(np.uint32), self.bits)
        assert np.array_equal(table[:, buffer.count : buffer.count + WIDTH], self.holes(WIDTH))
        assert buffer.scratch.shape == (self.layout.scratch_rows, table.shape[1])
        assert table.flags.c_contiguous
        assert table.ctypes.data % 64 == 0
        assert table.shape[1] % (2 * WIDTH) == WIDTH


def spawn(buffer, model, rng, size):
    layout, bits = model.layout, random_bits(rng, ROWS, rng.integers(size))
    given = [row for row in range(ROWS) if row != layout.id_row and row not in layout.initial]
    buffer.spawn(bits.shape[1]).view(np.uint32)[given] = bits[given]
    for row, value in layout.initial.items():
        bits[row] = np.float32(value).view(np.uint32)
    if layout.id_row is not None:
        bits[ID] = model.born + np.arange(bits.shape[1])
        model.born += bits.shape[1]
    model.become(model.bits, bits)


def append(buffer, model, rng, size):
    bits = random_bits(rng, ROWS, rng.integers(size))
    buffer.append(bits.view(np.float32))
    model.become(model.bits, bits)


def some(buffer, rng):
    return rng.random(buffer.count) < rng.choice([0, 0.02, 0.5, 0.98, 1])


def compact(buffer, model, rng, _):
    keep = some(buffer, rng)
    buffer.compact(keep)
    model.become(model.bits[:, keep])


def remove(buffer, model, rng, _):
    gone = some(buffer, rng)
    removed = buffer.remove(np.flatnonzero(gone))
    assert np.array_equal(removed.copy().view(np.uint32), model.bits[:, gone])
    model.become(model.bits[:, ~gone])


def reorder(buffer, model, rng, _):
    order = rng.permutation(np.flatnonzero(some(buffer, rng))).astype(np.uint32)
    buffer.reorder(order)
    model.become(model.bits[:, order])


def rewind(buffer, model, rng, size):
    state = buffer.state()
    reorder(buffer, copy(model), rng, size)
    spawn(buffer, copy(model), rng, size)
    buffer.restore(state)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("size", "changes"), [(3, 300), (70, 300), (500_000, 14)])
def test_any_run_of_changes_gives_what_numpy_gives(layout, size, changes):
    rng, buffer, model = np.random.default_rng(size), ParticleBuffer(layout), Model(layout)
    model.check(buffer)
    for change in rng.choice([spawn, spawn, append, compact, remove, reorder, rewind], changes):
        change(buffer, model, rng, size)
        model.check(buffer)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_checkpoint_restores_into_a_smaller_buffer(layout):
    rng, buffer, model = np.random.default_rng(0), ParticleBuffer(layout), Model(layout)
    spawn(buffer, model, rng, 1000)
    state, fresh = buffer.state(), ParticleBuffer(layout)
    assert set(state) == ({"grains"} if layout.id_row is None else {"grains", "born"})
    assert state["grains"].shape == (ROWS, buffer.count)
    fresh.restore(state | {"other": np.zeros(3)})
    model.check(fresh)


def test_ids_wrap_round():
    buffer = ParticleBuffer(NUMBERED)
    buffer.born = 2**32 - 1
    ids = [buffer.spawn(2)[ID].view(np.uint32).tolist() for _ in range(2)]
    assert ids == [[2**32 - 1, 0], [1, 2]]


def test_scratch_survives_growth_and_is_zero_for_new_particles():
    buffer = ParticleBuffer(LAYOUTS["with_scratch"])
    buffer.spawn(5)
    buffer.scratch[:] = 7
    for number in (20, 1000):
        buffer.spawn(number)
        assert (buffer.scratch[:, :5] == 7).all()
        assert not buffer.scratch[:, 5 : buffer.count + WIDTH].any()


def test_it_grows_seldom_and_not_within_its_capacity():
    buffer, widths = ParticleBuffer(PLAIN, capacity=1000), []
    for _ in range(1000):
        buffer.spawn(100)
        widths.append(buffer.table.shape[1])
    assert len(set(widths[:10])) == 1
    assert len(set(widths)) < 15


def test_too_many_particles_are_refused_and_change_nothing():
    buffer = ParticleBuffer(NUMBERED, max_count=1000)
    buffer.spawn(1000)
    message = "^it has 1,001 grains, more than fit in memory. Lower count or size.$"
    with pytest.raises(ProcAnimError, match=message):
        buffer.spawn(1)
    with pytest.raises(ProcAnimError, match=message):
        buffer.append(np.zeros((ROWS, 1), np.float32))
    with pytest.raises(ProcAnimError, match=r"^it grew to 1,002 grains.*Lower rate"):
        buffer.require_room(2.2, "it grew to", "rate")
    assert (buffer.count, buffer.born) == (1000, 1000)


@pytest.mark.parametrize("count", [0, 5, BLOCK, 2 * BLOCK + 5])
def test_block_offsets_count_what_is_kept_before_each_block(count):
    keep = np.random.default_rng(0).random(count) < 0.3
    expected = [keep[:end].sum() for end in range(0, count + BLOCK, BLOCK)]
    assert block_offsets(keep).tolist() == expected
