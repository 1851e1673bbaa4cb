"""Separate clouds have separate windows, so that cost follows the smoke."""

import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.physics.fire import matter
from procanim_addon.core.physics.gas import tiling, window
from procanim_addon.core.solvers.registry import KINDS
from support.cloud_rig import CELL, WIDTH, Run, sky, source
from support.helpers import mesh_object


def test_two_far_chimneys_cost_two_chimneys_and_each_is_as_it_would_be_alone(scene):
    gas = sky(25, swirl=0, flicker=0)
    source(gas, (-20, -20, 0.5))
    alone = Run(gas).to(25)
    source(gas, (20, 20, 0.5))
    both = Run(gas).to(25)
    assert both.work < 2.2 * alone.work
    needs = [KINDS["smoke"].needs(run.job, 25)[0] for run in (both, alone)]
    assert needs[0] == pytest.approx(2 * needs[1], rel=0.1)

    (positions, amounts), (lone, weights) = both.smoke(), alone.smoke()
    wind = both.solver.clouds.wind()
    to_voxels = np.linalg.inv(wind.window["matrix"])
    for side in (-20, 20):
        own = positions[:, 0] * side > 0
        assert amounts[own].sum() == pytest.approx(matter.rates(WIDTH).smoke, rel=0.005)
        middle = np.average(positions[own], 0, amounts[own])
        assert middle == pytest.approx((side, side, np.average(lone[:, 2], 0, weights)), abs=0.03)
        low = np.floor(to_voxels @ (*middle, 1))[:3].astype(int)
        assert wind.velocity[window.slices(np.array([low, low + 2]), 0)][..., 2].max() > 0.3


def test_clouds_merge_when_they_meet_and_lose_nothing(scene):
    gas = sky(25)
    source(gas, (10, 10, 1))
    source(gas, keys={1: (2, 2, 1), 8: (9, 9, 1), 25: (9, 9, 1)})
    run = Run(gas).to(3)
    run.assert_resumes(gas, 25)
    assert run.counts[0] == 2
    assert len({id(each) for each in run.windows if len(each.fed.keys)}) == 1
    assert run.smoke()[1].sum() == pytest.approx(2 * matter.rates(WIDTH).smoke, rel=0.01)


def test_a_flame_lights_a_source_whichever_window_it_is_in(scene):
    gas = sky(16)
    for side in (-20, 20):
        source(gas, (side, side, 0.4), smoke=0, fuel=1)
        source(gas, (side, side, 0.9), smoke=0, fuel=1, ignition="by_heat")
    source(gas, (0, 0, 0.9), smoke=0, fuel=1, ignition="by_heat")
    assert [len(each.fed.keys) for each in Run(gas).to(16).windows] == [2, 2]


@pytest.mark.parametrize("markers", [pytest.param(0, marks=pytest.mark.exhaustive), 20_000])
def test_debris_that_flies_apart_leaves_whole_trails_in_small_windows(shot, markers):
    ways = [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (-1, -1, 0.5)]
    gas = sky(17, markers=markers, fade=0, smoke_life=0)
    for way in ways:
        ends = np.add((0, 0, 1), np.outer((0, 13), way)).tolist()
        source(gas, keys={1: ends[0], 17: ends[1]}, smoke=20)
    run = Run(gas).to(12)
    run.assert_resumes(gas, 17)
    box = tiling.bounds(np.array([window.box_of(each.gas.domain) for each in run.windows]))
    assert sum(each.gas.domain.cells for each in run.windows) < 0.4 * np.diff(box, axis=0).prod()
    api.bake(gas)
    voxels = api.read_volume(gas, 17)
    amounts = voxels["density"] * CELL**3
    each = 20 * matter.rates(WIDTH).smoke * 16 / 24
    for way in ways:
        own = (voxels["position"][:, :2] * way[:2] > 0).all(axis=1)
        assert amounts[own].sum() == pytest.approx(each, rel=0.02)
        metres = np.histogram(abs(voxels["position"][own, 0]), 11, (1, 12), weights=amounts[own])[0]
        np.testing.assert_allclose(metres, each / 13, rtol=0.15)


def test_each_particle_of_a_source_gives_to_one_window(shot):
    gas = sky(17, fade=0, smoke_life=0)
    burst = mesh_object("Burst", [(0, 0, 0)])
    burst.location.z = 20
    sparks = api.add(
        "emitter",
        obj=burst,
        rate=0,
        burst=6,
        normal_speed=20,
        spread=1.3,
        lifetime=9,
    )
    api.add_source(gas, sparks, smoke=20, radius=WIDTH / 2)
    api.bake()
    voxels = api.read_volume(gas, 17)
    assert np.ptp(voxels["position"], axis=0).max() > 12
    total = 6 * 20 * matter.rates(WIDTH).smoke * 16 / 24
    assert voxels["density"].sum(dtype=float) * CELL**3 == pytest.approx(total, rel=0.02)


def test_the_shares_of_a_tiling_add_up_to_one():
    along = np.arange(0, 200, 4)[:, None, None]
    boxes = np.vstack([along * way + np.array([[0], [4]]) for way in ((1, 1, 1), (-1, 1, 0))])
    found = tiling.tiles(boxes, np.zeros(len(boxes), bool))
    assert tiling.total_cost(found) < 0.2 * tiling.cost(tiling.bounds(boxes))
    box = np.array([(-20, 0, 0), (120, 120, 120)])
    np.testing.assert_allclose(sum(tiling.shares(t.region, box) for t in found), 1, atol=1e-6)
    points = np.random.default_rng(0).uniform(*box, (5000, 3))
    assert (sum(tiling.takes(t.region, points) for t in found) == 1).all()
