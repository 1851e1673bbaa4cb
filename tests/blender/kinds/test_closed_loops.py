"""Flocks and fires that loop, as Blender plays them."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base.scratch import helpers
from procanim_addon.blender.characters import figures
from procanim_addon.blender.fire import firelight
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.kinds.flock.instances import Instances
from support.cloud_rig import CELL, Run, sky, source
from support.helpers import empty, go_to, sheet


def poses(flock, frames):
    """Return the pose that each boid shows on some frames, and how many a model has."""
    with helpers(bpy.context.scene) as made:
        drawn = Instances(flock, made, retimed=True)
        return np.array([drawn.at(frame).pose for frame in frames]), drawn.poses_each


def test_wings_beat_on_over_the_seam(scene):
    scene.frame_end = 31
    flock = api.add("flock", count=50, model="bird", min_speed=2, flap_speed=0.5, loop=True)
    api.bake(flock)
    shown, count = poses(flock, range(28, 37))
    beats = np.diff(shown, axis=0) % count
    assert beats.mean() > 0.5
    assert np.ptp(beats, axis=0).max() <= 1


@pytest.mark.exhaustive
def test_legs_stride_on_over_the_seam_whatever_the_animals_size(scene):
    scene.frame_end, floor = 150, sheet("Floor", 2)
    floor.scale = 60, 60, 1
    turns = np.linspace(0, 2 * np.pi, 16)
    keys = {1 + 10 * n: (7 * np.cos(turn), 7 * np.sin(turn), 0) for n, turn in enumerate(turns)}
    horse = figures.add("horse", scene.collection)
    plain = {"count": 4, "poses": 16, "scale_random": 0.3, "loop": True}
    herd = api.add("flock", model_object=horse, ground=floor, leader=empty(keys=keys), **plain)
    api.bake(herd)
    strides = np.diff(poses(herd, range(147, 155))[0], axis=0) % 16
    assert strides.mean() > 0.3
    assert np.abs(strides[1:5] - np.median(strides, axis=0)).max() <= 1


@pytest.mark.parametrize("walks", [False, True])
def test_only_a_herd_is_told_that_its_leader_does_not_come_round(scene, walks):
    leader = empty("Leader", {1: (0, 0, 0), 250: (30, 0, 0)})
    flock = api.add("flock", count=4, leader=leader, ground=sheet() if walks else None, loop=True)
    with sampler(flock) as reading:
        assert reading.job(1, 100).unrepeating == ["Leader"] * walks


@pytest.mark.parametrize(("life", "is_told"), [(0, True), (7, False), (60, True)])
def test_it_says_that_smoke_which_stays_cannot_loop(scene, life, is_told):
    gas = api.add("smoke", loop=True, smoke_life=life)
    assert any("cannot loop" in text for text in adapters.notices(gas)) == is_told


def test_a_volume_and_its_lamp_play_on_before_and_after_the_range(shot):
    bpy.context.scene.frame_end = 12
    gas = sky(12, loop=True, smoke_life=0.5)
    api.update(gas, resolution=400)
    source(gas, (0, 0, 1), width=1, fuel=1, heat=1)
    api.bake(gas)
    [lamp] = firelight.of(gas)
    played = []
    for frame in (4, 5, 4 - 24, 4 + 120):
        go_to(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        grids = gas.procanim.volume.evaluated_get(graph).data.grids
        played.append((grids.frame, lamp.evaluated_get(graph).data.energy))
    assert played[0] == played[2] == played[3]
    assert (played[0][0], played[1][0]) == (4, 5)
    assert 0 < played[0][1] != played[1][1]
    assert all(each.driver.is_simple_expression for each in lamp.data.animation_data.drivers)


def smoke_in_cells(run):
    positions, amounts = run.smoke()
    found = {}
    for cell, amount in zip(
        map(tuple, np.floor(positions / CELL).astype(int)), amounts, strict=True
    ):
        found[cell] = found.get(cell, 0) + amount
    return found


def difference(one, other):
    return sum(abs(one.get(cell, 0) - other.get(cell, 0)) for cell in one.keys() | other.keys())


@pytest.mark.one_bpy
def test_separate_clouds_come_round_in_windows_of_their_own(scene, tmp_path):
    gas = sky(30, loop=True, smoke_life=0.5)
    source(gas, (-20, 0, 1), smoke=1, heat=1)
    source(gas, (20, 0, 1), smoke=1, heat=1, start=0.75, duration=0.3)
    run = Run(gas, folder=tmp_path)
    first, second = smoke_in_cells(run.to(1)), smoke_in_cells(run.to(2))
    puffs = []
    for frame in (18, 26):
        positions, amounts = run.to(frame).smoke()
        puffs.append(amounts[positions[:, 0] > 0].sum())
    assert puffs[0] < 0.1 * puffs[1]
    run.assert_resumes(gas, 31)
    assert run.counts[-1] == 2
    assert difference(first, smoke_in_cells(run)) < 0.05 * difference(first, second)
