"""The crowd's staged presets do what they say, in their sets and without them."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.characters import figures

pytestmark = [pytest.mark.usefixtures("scene"), pytest.mark.one_bpy]


def test_the_stampede_gallops_over_its_dunes():
    herd = api.add_demo("stampede", count=60)
    bpy.context.scene.frame_end = 48
    api.bake(herd)
    last, dunes = api.read_frame(herd, 48), bpy.data.objects["Dunes"]
    assert np.median(last["velocity"][:, 0]) > 6.5
    hits = [dunes.ray_cast((x, y, 50), (0, 0, -1))[1].z for x, y, _ in last["position"]]
    assert np.ptp(hits) > 0.1
    np.testing.assert_allclose(last["position"][:, 2], hits, atol=0.03)


def test_the_plazas_streams_go_round_the_basin_and_wave():
    people = api.add_demo("plaza", count=50)
    bpy.context.scene.frame_end = 180
    api.bake(people)
    frames = [api.read_frame(people, frame) for frame in range(1, 181, 4)]
    points = np.array([frame["position"] for frame in frames])
    assert 3.4 < np.linalg.norm(points[..., :2] - (2, 0), axis=-1).min() < 4.5
    np.testing.assert_allclose(points[..., 2], -0.35, atol=0.01)
    toward_middle = (points[-1, :, 0] - points[0, :, 0]) * np.sign(2 - points[0, :, 0])
    assert toward_middle.min() > 3
    assert np.mean(~np.isin(frames[-1]["clip"], frames[20]["clip"])) > 0.5


def test_the_plaza_asks_no_wave_of_the_artists_own_character():
    horse = figures.add("horse", bpy.context.collection)
    crowd = api.add("crowd", preset="plaza", character=horse)
    assert not crowd.procanim.crowd.word
    assert not crowd.animation_data
