"""How a gas's passes are shared among threads, and what they give against NumPy and SciPy."""

import numba
import numpy as np
import pytest
from scipy import ndimage

from procanim_addon.core.compute import pool
from procanim_addon.core.physics.fire import deposit, weak_flames
from procanim_addon.core.physics.fire.masks import dilated
from procanim_addon.core.physics.gas import occupancy, window, work_tables
from procanim_addon.core.physics.gas.fluid import Gas, GasParameters
from procanim_addon.core.physics.gas.layout import HEAT
from procanim_addon.core.physics.gas.projection import IS_GAS
from procanim_addon.core.physics.gas.stored_wind import as_halves, is_finite
from support.gas_rig import gas_in


@pytest.mark.parametrize("order", [1, -1])
def test_a_step_is_the_same_slab_by_slab_in_either_order(monkeypatch, order):
    def plume():
        gas = gas_in((14, 11, 19), wind=(2, -1, 0), scalars=1)
        gas.view(HEAT)[:, 3:8, :9] = np.linspace(100, 900, 14)[:, None, None]
        air = GasParameters(wind=(2, -1, 0), buoyancy=(0, 0, 9.8), confinement=1, diffusion=1e-3)
        for _ in range(4):
            gas.step(0.03, air)
        return gas.fields

    whole = plume()

    def singly(kernel, count, *args, grain):
        for slab in range(count)[::order]:
            kernel(slab, slab + 1, *args)

    monkeypatch.setattr(pool, "parallel", singly)
    np.testing.assert_array_equal(plume(), whole)


def test_a_work_table_is_lent_to_one_piece_at_a_time_and_cleared_only_once(monkeypatch):
    @numba.njit
    def borrow(states, tables, returned):
        if returned >= 0:
            work_tables.give_back(states, returned)
        return work_tables.borrow(states, tables)

    monkeypatch.setattr(pool, "THREADS", 3)
    states, tables = work_tables.work_tables(2, 48)
    tables[:] = 1
    assert [borrow(states, tables, -1) for _ in range(2)] == [0, 1]
    assert tables.sum(axis=(1, 2)).tolist() == [0, 0, 96]
    tables[1] = 5
    assert borrow(states, tables, 1) == 1
    assert (tables[1] == 5).all()


def test_a_deposit_is_the_same_slab_by_slab_and_loses_nothing(monkeypatch):
    random = np.random.default_rng(0)
    points = random.uniform(-0.049, 0.949, (3, 500))
    amounts, rows = random.random((1, 500), np.float32), np.array([HEAT + 1], np.int64)

    def deposited(pieces):
        def run(function, count, *args, grain):
            for start, stop in pieces(count):
                function(start, stop, *args)

        monkeypatch.setattr(deposit, "parallel", run)
        gas = gas_in((9, 9, 9), scalars=1)
        deposit.deposit(gas.grid, gas.fields, gas.pressure[IS_GAS], points, amounts, rows, 0.0, 0.0)
        return gas.fields

    whole = deposited(lambda count: [(0, count)])
    np.testing.assert_array_equal(
        deposited(lambda count: [(n, n + 1) for n in range(count)]), whole
    )
    assert whole[HEAT + 1].sum() == pytest.approx(amounts.sum(), 1e-5)


def test_a_window_takes_over_and_absorbs_what_numpy_would():
    whole, random = gas_in((20, 18, 50)).domain, np.random.default_rng(0)
    boxes = np.array([[(0, 3, 5), (12, 18, 45)], [(4, 0, 2), (20, 11, 31)]])
    one, other = (Gas(whole.window(*box), (1, 0, 0), scalars=1) for box in boxes)
    for gas in (one, other):
        for row in range(5):
            gas.view(row)[:] = random.normal(size=gas.view(row).shape)

    def common(gas, row):
        faces = window.intersection(*boxes) + np.outer((0, 1), np.arange(3) == row)
        return gas.view(row)[window.slices(faces, gas.domain.first)]

    moved, wanted = one.copy_in(other.domain), other.copy_in(other.domain)
    for row in range(5):
        given, kept, rest = common(one, row), common(wanted, row), np.float32(row == 0)
        np.testing.assert_array_equal(common(moved, row), given)
        assert (moved.view(row) != rest).sum() <= given.size
        stronger = np.where(np.abs(given - rest) > np.abs(kept - rest), given, kept)
        kept[:] = kept + given if row > HEAT else stronger
    divergence = sum(np.diff(common(one, axis), axis=axis) for axis in range(3)) / whole.cell
    assert moved.expansion.sum() == pytest.approx(divergence.sum(), 1e-4)
    other.absorb(one)
    for row in range(5):
        np.testing.assert_array_equal(other.view(row), wanted.view(row))


@pytest.mark.parametrize("share", [0.0005, 0.003, 0.5])
def test_the_occupied_box_is_tight(share):
    gas = gas_in((9, 7, 50))
    gas.view(HEAT)[:] = np.random.default_rng(1).random(gas.domain.shape) < share
    cells = np.argwhere(gas.view(HEAT))
    found = occupancy.occupied(gas.domain, gas.grid, gas.fields, {HEAT: 0.5})
    assert found.cells == len(cells)
    np.testing.assert_array_equal(found.box, [cells.min(axis=0), cells.max(axis=0) + 1])


def test_the_stored_wind_is_rounded_as_numpy_does():
    halves = np.arange(0x7B00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    sizes = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [1e9]])
    velocity = np.array([sizes, -sizes, sizes[::-1]], np.float32)
    found = as_halves(velocity, np.eye(3)[[1, 2, 0]])
    np.testing.assert_array_equal(found, velocity[[1, 2, 0]].T.clip(-6e4, 6e4).astype(np.float16))
    assert is_finite(found)
    assert not is_finite(as_halves(np.array([[0], [np.nan], [0]]), np.eye(3)))


@pytest.mark.parametrize("cells", [0, 1, 2, 5, 24])
def test_dilating_spreads_the_greatest_value(cells):
    values = np.random.default_rng(0).random((40, 9, 3))
    wanted = ndimage.maximum_filter(values, 2 * cells + 1, mode="nearest")
    np.testing.assert_array_equal(dilated(values, cells), wanted)


def test_a_lean_fire_is_judged_by_its_smoothed_peaks():
    fuel = np.random.default_rng(0).random((30, 7, 5), np.float32) ** 40
    peaks = ndimage.maximum_filter(fuel.max(axis=2), 11, mode="nearest")
    wanted = (4 / ndimage.uniform_filter(peaks, 5, mode="nearest")) ** 0.8
    np.testing.assert_allclose(weak_flames.gains(fuel, 1, 5), wanted.clip(1, 10), rtol=1e-5)
