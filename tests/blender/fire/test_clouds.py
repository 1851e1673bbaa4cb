"""Separate clouds have separate windows, so that cost follows the smoke."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.physics.fire import feeders, matter
from procanim_addon.core.physics.gas import tiling, window
from procanim_addon.core.solvers.registry import KINDS
from support.cloud_rig import CELL, WIDTH, Run, sky, source
from support.helpers import key, mesh_object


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


def test_many_particles_take_no_more_markers_than_one_mesh():
    mesh, particles = np.array([0]), np.arange(1000) + (1 << feeders.ID_BITS)
    assert feeders.share_of(mesh, particles) == pytest.approx(0.5)
    assert feeders.share_of(particles[:500], np.append(mesh, particles[500:])) == pytest.approx(
        0.25
    )


def test_the_shares_of_a_tiling_add_up_to_one():
    along = np.arange(0, 200, 4)[:, None, None]
    boxes = np.vstack([along * way + np.array([[0], [4]]) for way in ((1, 1, 1), (-1, 1, 0))])
    found = tiling.tiles(boxes, np.zeros(len(boxes), bool))
    assert tiling.total_cost(found) < 0.2 * tiling.cost(tiling.bounds(boxes))
    box = np.array([(-20, 0, 0), (120, 120, 120)])
    np.testing.assert_allclose(sum(tiling.shares(t.region, box) for t in found), 1, atol=1e-6)
    points = np.random.default_rng(0).uniform(*box, (5000, 3))
    assert (sum(tiling.takes(t.region, points) for t in found) == 1).all()


def blasts(*places, frames=17, **settings):
    gas = sky(frames, "explosion", size=1.5, particle_count=3000, **settings)
    for charge in api.charges(gas):
        bpy.data.objects.remove(charge)
    return gas, [api.add_charge(gas, **place) for place in places]


def test_far_explosions_with_particles_each_have_a_window_and_keep_their_ids(shot):
    places = {"location": (-20, -20, 1)}, {"location": (20, 20, 1), "time": 0.33}
    gas, _ = blasts(*places, all_points=True, upres=2)
    run = Run(gas).to(11)
    run.assert_resumes(gas, 17)
    assert run.counts[-1] == 2
    assert run.work < 440 * 440 * 40 * 5  # Five steps of the box round both.
    api.bake(gas)
    for frame in (9, 17):
        ids = api.read_frame(gas, frame)["id"]
        assert len(np.unique(ids)) == len(ids) >= 3000
    # The first goes on as if the second were not there.
    voxels = api.read_volume(gas, 17)
    first = voxels["density"][voxels["position"][:, 0] < 0].sum()
    api.update(gas, particle_count=1500)
    bpy.data.objects.remove(api.charges(gas)[1])
    api.bake(gas)
    assert first == pytest.approx(api.read_volume(gas, 17)["density"].sum(), rel=0.05)


def test_a_fire_in_any_window_sets_a_charge_off(scene):
    places = [{"location": (x, x, 0.9), "trigger": "heat"} for x in (-20, 0)]
    gas, _ = blasts(*places, {"location": (20, 20, 1)}, ignition_temperature=600)
    source(gas, (-20, -20, 0.4), width=1, fuel=3)
    run = Run(gas).to(17)
    assert sorted(shock[1] for shock in run.solver.detonations.shocks()) == pytest.approx([-20, 20])


def test_the_trail_of_a_flying_jet_goes_on_in_pieces_with_all_its_particles(scene):
    gas, (jet,) = blasts({"shape": "jet", "location": (0, 0, 2)}, frames=25, upres=1)
    key(jet, "location", 1, (0, 0, 2))
    key(jet, "location", 25, (14, 14, 14))
    cut, one = Run(gas).to(25), Run(gas, divides=False).to(25)
    assert len(cut.windows) > 2
    assert cut.work < 0.6 * one.work

    def heights(run):
        rows = [each.own(run.solver.fire).carriers() for each in run.windows]
        floors = [each.gas.domain.corner[2] for each in run.windows]
        found = [p[2, : len(free)][free] + z for (p, free), z in zip(rows, floors, strict=True)]
        return np.histogram(np.concatenate(found), 5, (2, 17))[0]

    np.testing.assert_allclose(heights(cut), heights(one), rtol=0.1, atol=50)


def test_particles_feel_the_wind_of_each_far_chimney(shot):
    gas, dust = sky(17), []
    for x in (-25, 0, 25):
        if x:
            source(gas, (x, 0, 0.5), heat=3)
        mote = mesh_object("Mote", [(0, 0, 0)])
        mote.location = x, 0, 0.7
        still = {"gravity": (0, 0, 0), "velocity": (0, 0, 0), "normal_speed": 0}
        dust.append(api.add("emitter", obj=mote, rate=0, burst=1, drag=20, gas=gas, **still))
    api.bake()
    left, middle, right = (api.read_frame(each, 17)["position"][0, 2] - 0.7 for each in dust)
    assert min(left, right) > 0.3
    assert middle == pytest.approx(0, abs=1e-3)
