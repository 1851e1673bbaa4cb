"""Each source's fuel burns at its own pace, and only once it is lit."""

import numpy as np
import pytest

from procanim_addon.core.physics.fire import matter
from procanim_addon.core.physics.fire.flame_look import EDGE
from procanim_addon.core.physics.fire.rows import FUEL
from support.cloud_rig import CELL, WIDTH, Run, sky, source

UNLIT = FUEL + 1


def left_side(run, *row):
    positions, amounts = run.smoke(*row)
    return amounts[positions[:, 0] < -4].sum()


def test_a_small_fire_burns_and_smokes_beside_a_large_one_as_it_does_alone(scene):
    def burn(run):
        """Return the mean fuel in its flame, and the smoke that it has made."""
        fuel = np.mean([left_side(run.to(frame), FUEL) for frame in range(8, 20)])
        return fuel, left_side(run)

    gas = sky(20, smoke_life=0)
    source(gas, (-8, 0, 0.5), width=0.4, smoke=0, fuel=1)
    alone = burn(Run(gas))
    source(gas, (2, 0, 1), width=3.6, smoke=0, fuel=1)
    assert burn(Run(gas)) == pytest.approx(alone, rel=0.2)


@pytest.mark.parametrize("cells", [0.3, 0.7, 1.2])
def test_a_source_no_wider_than_a_cell_shows_a_small_flame(scene, cells):
    gas = sky(12, upres=1)
    source(gas, (0, 0, 0.5), width=cells * CELL, smoke=0, fuel=1)
    flame = Run(gas).to(12).solver.fire.grids()["flame"].values
    assert 0 < (flame > EDGE).sum() < 40


def test_fuel_without_heat_drifts_until_something_hot_lights_it(scene):
    gas = sky(50, wind=(1, 0, 0), smoke_life=0)
    source(gas, (0, 0, 1), smoke=0, fuel=2, heat=0, duration=1)
    source(gas, (1, 0, 0.8), smoke=0, heat=30, start=1, duration=0.2)
    run, given = Run(gas).to(25), 2 * matter.rates(WIDTH).fuel
    positions, unlit = run.smoke(UNLIT)
    assert unlit.sum() == pytest.approx(given, rel=0.01)
    assert np.average(positions[:, 0], weights=unlit) == pytest.approx(0.5, abs=0.05)
    assert not len(run.smoke()[1])
    assert not run.solver.fire.grids()["flame"].values.any()

    assert run.to(31).solver.fire.grids()["flame"].values.any()
    run.assert_resumes(gas, 50)
    assert run.smoke(UNLIT)[1].sum() < 0.03 * given
    burnt = given - run.smoke(UNLIT)[1].sum() - run.smoke(FUEL)[1].sum()
    assert run.smoke()[1].sum() == pytest.approx(burnt * run.solver.fire.model.soot, rel=0.01)
