"""Look sizes stay as large as they were beside the scene's objects when Unit Scale comes in."""

import shutil

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.nodes import playback
from support import stored_cases
from support.helpers import mesh_object, poly_line, reopen, save, shown, vertices

CM = 0.01


def model_sizes(obj, frame=1):
    return np.sort(np.linalg.norm(shown(obj, frame)[:, :3, 0], axis=1))


@pytest.mark.parametrize("model", ["cone", "object"])
@pytest.mark.parametrize(
    ("kind", "settings"), [("flock", {"count": 5}), ("emitter", {"burst": 5, "rate": 0})]
)
def test_models_keep_their_size_through_a_bake_and_back(shot, scene, kind, settings, model):
    scene.frame_end = 2
    own = mesh_object("Model", np.eye(3), faces=[(0, 1, 2)])
    obj = api.add(kind, model=model, model_object=own, scale=30, **settings)
    api.bake(obj)
    save()
    expected, first = model_sizes(obj, 2), api.status(obj).folder.name
    assert len(expected) == 5
    scene.unit_settings.scale_length = CM
    told = api.settings(obj)
    api.bake(obj)
    np.testing.assert_allclose(model_sizes(obj, 2), expected, rtol=1e-4)
    assert (api.settings(obj), api.status(obj).state) == (told, "baked")
    api.use_take(obj, first)
    np.testing.assert_allclose(model_sizes(obj, 2), expected, rtol=1e-4)
    assert playback.get_input(playback.modifier_of(obj), "Scale") == 30


def rope(scene):
    scene.frame_end = 2
    line = poly_line("Rope", [(0, 0, 0), (50, 0, 0), (100, 0, 0)])
    obj = api.add("springs", obj=line, gravity=(0, 0, 0), taper=0)
    api.bake(obj)
    return obj


def radius(obj, frame):
    return np.linalg.norm(vertices(obj, frame)[:, 1:], axis=1).max()


def test_keys_on_a_size_follow_but_not_for_another_user_of_the_action(scene):
    obj = rope(scene)
    modifier = playback.modifier_of(obj)
    path = playback.input_path(modifier, "Strand Radius")
    for frame, value in ((1, 2.0), (2, 3.0)):
        playback.set_inputs(modifier, {"Strand Radius": value})
        obj.keyframe_insert(path, frame=frame)
    other = obj.copy()
    scene.collection.objects.link(other)
    scene.unit_settings.scale_length = CM
    api.bake(obj)
    found = [radius(each, frame) for each in (obj, other) for frame in (1, 2)]
    assert found == pytest.approx([2, 3, 2, 3], rel=1e-3)
    assert api.status(obj).state == "baked"


def test_a_size_that_is_given_before_the_new_bake_is_in_metres(scene):
    obj = rope(scene)
    scene.unit_settings.scale_length = CM
    api.update(obj, strand_radius=0.05)
    for _ in range(2):
        assert (radius(obj, 1), api.settings(obj)["strand_radius"]) == (pytest.approx(5), 0.05)
        api.bake(obj)


@pytest.mark.exhaustive
def test_the_first_releases_boids_keep_their_size(scene, tmp_path):
    folder = shutil.copytree(stored_cases.FIXTURES / "first_release", tmp_path / "project")
    reopen(folder / "shot.blend")
    bpy.context.scene.unit_settings.scale_length = CM
    save()
    reopen(folder / "shot.blend")
    flock = bpy.data.objects["Flock"]
    expected = model_sizes(flock, 3)
    api.bake(flock)
    np.testing.assert_allclose(model_sizes(flock, 3), expected, rtol=1e-4)
