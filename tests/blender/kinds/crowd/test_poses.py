"""A crowd's hidden poses follow its characters and its bake, and none is left behind."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.characters import library
from support.crowd_stage import figures, helpers_in_file, marching, painted
from support.helpers import reopen, save
from support.simulation_cases import stick_figure, walker


def tables():
    return [block for block in helpers_in_file() if isinstance(block, bpy.types.Collection)]


def test_an_edit_of_the_mesh_shows_and_one_of_the_clips_outdates(scene):
    crowd = marching()
    api.bake(crowd)
    before, skin = figures(crowd, 8), bpy.data.objects["Figure Skin"]
    skin.data.vertices[0].co.z += 0.5
    skin.data.update()
    bpy.context.view_layer.update()
    moved = np.linalg.norm(figures(crowd)[0] - before[0], axis=1)
    assert moved[0] > 0.4
    assert moved[1:].max() < 1e-5
    skin.modifiers.new("Solidify", "SOLIDIFY")
    bpy.context.view_layer.update()
    edited = figures(crowd)
    assert len(edited[0]) == 2 * len(before[0])
    assert (api.status(crowd).state, len(tables())) == ("baked", 1)

    library.entries(skin.parent)[1].use = False
    skin.parent.scale = (2, 2, 2)
    bpy.context.view_layer.update()
    assert api.status(crowd).state == "out of date"
    np.testing.assert_array_equal(figures(crowd), edited)


def test_posing_the_character_or_opening_the_file_makes_nothing_anew(shot):
    crowd, rig = marching(), bpy.data.objects["Figure"]
    painted(bpy.data.objects["Figure Skin"], (0, 0, 1))
    api.bake(crowd)
    tables()[0]["first"] = True
    rig.pose.bones[1].location.x, rig.location.x = 1, 3
    bpy.context.view_layer.update()
    save()
    reopen(shot)
    assert ["first" in table for table in tables()] == [True]


def test_a_take_plays_with_the_poses_that_it_was_baked_with(shot):
    rig = stick_figure(clips=("walk", "stand", "run"))
    crowd = marching(character=rig, speed=3)
    api.bake(crowd)
    save()
    first, running = api.status(crowd).folder.name, figures(crowd, 12)
    library.entries(rig)[2].use = False
    api.bake(crowd)
    assert np.abs(np.subtract(figures(crowd), running)).max() > 0.05
    api.use_take(crowd, first)
    np.testing.assert_allclose(figures(crowd), running, atol=1e-5)
    assert len(tables()) == 1


def test_each_agent_plays_its_own_character(scene):
    rigs = [stick_figure("One"), stick_figure("Other", ("walk", "stand", "run"))]
    bpy.data.objects["Other Skin"].modifiers.new("Solidify", "SOLIDIFY")
    crowd = marching(character=rigs, count=12)
    assert len({len(points) for points in figures(crowd)}) == 2
    api.bake(crowd)
    sizes, which = (
        np.array(list(map(len, figures(crowd, 12)))),
        api.read_frame(crowd, 12)["character"],
    )
    assert set(which) == {0, 1}
    np.testing.assert_array_equal(sizes, sizes.min() * (1 + which))


def test_duplicates_share_poses_until_they_differ_and_removal_leaves_none(shot):
    crowd = marching(together=False)
    painted(bpy.data.objects["Figure Skin"], (0, 0, 1))
    api.bake(crowd)
    twin = crowd.copy()
    bpy.context.scene.collection.objects.link(twin)
    save()
    assert len(tables()) == 1
    playing = figures(crowd, 6)
    api.free(twin)
    assert len(tables()) == 2
    np.testing.assert_array_equal(figures(crowd), playing)
    bpy.data.objects.remove(twin)
    save()
    assert len(tables()) == 1

    def stored():
        return sum(len(b.vertices) for b in helpers_in_file() if isinstance(b, bpy.types.Mesh))

    baked = stored()
    api.free(crowd)
    assert stored() < baked / 20
    api.remove(crowd)
    assert helpers_in_file() == []
    assert [material.name for material in bpy.data.materials] == ["Paint"]


def test_append_brings_the_characters_mesh_and_keeps_the_poses_hidden(shot, tmp_path):
    crowd = marching()
    api.bake(crowd)
    expected = figures(crowd, 7)
    save()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Sim")
    save(other := tmp_path / "other" / "shot.blend")
    reopen(other)
    np.testing.assert_allclose(figures(bpy.data.objects["Sim"], 7), expected, atol=1e-5)
    assert set(bpy.context.scene.objects.keys()) == {"Sim", "Leader", "Figure", "Figure Skin"}
    assert len(tables()) == 1


def test_a_rig_with_no_mesh_is_drawn_as_a_mannequin_and_gains_none(scene):
    crowd = marching(character=walker("Bare", ("walk", "stand")), count=1)
    assert 1.5 < np.ptp(figures(crowd)[0][:, 2]) < 2
    assert set(scene.objects.keys()) == {"Sim", "Leader", "Bare"}


def test_live_shows_what_a_bake_would_and_stand_ins_again_afterwards(shot):
    crowd = marching()
    waiting = figures(crowd, 8)
    api.set_live(crowd)
    api.update(crowd, size=1.3)
    api.update_live()
    preview = figures(crowd)
    api.set_live(crowd, False)
    assert np.ptp(figures(crowd)[0][:, 2]) == pytest.approx(1.3 * np.ptp(waiting[0][:, 2]), 0.02)
    api.bake(crowd)
    np.testing.assert_array_equal(figures(crowd), preview)
    assert len(tables()) == 1
