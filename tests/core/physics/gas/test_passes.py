"""How a gas's passes are shared among threads, and what they give against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from procanim_addon.core.compute import pool
from procanim_addon.core.physics.fire import weak_flames
from procanim_addon.core.physics.fire.masks import dilated
from procanim_addon.core.physics.gas.fluid import GasParameters
from procanim_addon.core.physics.gas.layout import HEAT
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
