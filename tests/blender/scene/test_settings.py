"""Settings and presets, as the API takes them."""

import math

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import user_folders
from procanim_addon.core.solvers.registry import KINDS
from scripts.settings_reference import reference
from support.helpers import ROOT, empty


@pytest.fixture
def user_preset(scene):
    path = user_folders.presets() / "flock" / "mine.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    yield path
    for file in path.parent.iterdir():
        file.unlink()


def test_a_plain_flock_has_the_declared_defaults_and_no_helpers(scene):
    values = api.settings(api.add("flock"))
    for name, setting in KINDS["flock"].settings.items():
        if name not in ("material", "frame_end"):
            assert values[name] == pytest.approx(setting.default), name
    assert len(scene.objects) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohesoin": 1}, "no flock setting 'cohesoin'. Did you mean 'cohesion'"),
        ({"preset": "murmeration"}, "no preset 'murmeration'. Did you mean 'murmuration'"),
        ({"range": -1}, "range cannot be -1. Set it to a number from 0.0001"),
        ({"range": math.nan}, "range cannot be nan"),
        ({"count": 2.5}, "whole number"),
        ({"count": 10**400}, "whole number"),
        ({"count": True}, "whole number"),
        ({"count": None}, "whole number"),
        ({"field_of_view": 270}, "for degrees write"),
        ({"bounds_mode": "warp"}, "one of force, bounce, wrap"),
        ({"bounds": (1, 0, 1)}, "bounds cannot be"),
        ({"bounds": (1, 1, 1), "leader": "Nobody"}, "no object 'Nobody'"),
        ({"leader": 3}, "Give a Blender object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_add_leaves_nothing_behind(scene, settings, message):
    with pytest.raises(api.InputError, match=message):
        api.add("flock", **settings)
    assert not bpy.data.objects
    assert not bpy.data.meshes


def test_a_misspelt_kind(scene):
    with pytest.raises(api.InputError, match="Did you mean 'flock'"):
        api.add("flok")


def test_values_as_people_give_them(scene):
    empty("Boss")
    given = {"count": "2e3", "field_of_view": "90°", "bounds_mode": "WRAP", "realize": "yes"}
    values = api.settings(api.add("flock", leader="Boss", range=np.float32(3), **given))
    assert [values[name] for name in given] == [2000, pytest.approx(math.pi / 2), "wrap", True]
    assert (values["leader"].name, values["range"]) == ("Boss", 3)


def test_settings_can_be_given_back_as_they_were_read(scene):
    flock = api.add("flock", preset="murmuration")
    values = api.settings(flock)
    api.update(flock, **values)
    assert api.settings(flock) == values


def test_the_frame_range_follows_the_scene_until_it_is_set(scene):
    flock = api.add("flock")
    scene.frame_start, scene.frame_end = 5, 30
    api.update(flock, frame_end=9)
    scene.frame_start = 2
    assert (api.status(flock).frame_start, api.status(flock).frame_end) == (5, 9)


def test_a_flock_on_the_artists_mesh_leaves_that_mesh_alone(scene):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    assert api.add("flock", obj=cube, count=10) == cube
    api.bake(cube)
    assert len(cube.data.vertices) == 8
    with pytest.raises(api.InputError, match="is a flock already"):
        api.add("flock", obj=cube)


def test_a_saved_preset_gives_the_same_settings(user_preset):
    first = api.add("flock", preset="fish_school", cohesion=0.3, scale=4, max_turn_rate="33deg")
    assert api.save_preset(first, "Mine") == user_preset
    assert api.presets("flock") == [
        "fish_school",
        "follow_leader",
        "murmuration",
        "pigeons",
        "mine",
    ]
    second = api.add("flock", count=7, wander_time=77)
    api.apply_preset(second, "mine")
    differing = {k for k, v in api.settings(first).items() if api.settings(second)[k] != v}
    assert differing == {"leader", "predators", "material"}
    with pytest.raises(api.InputError, match="taken by a built-in"):
        api.save_preset(first, "Murmuration")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_preset_edited_on_windows(user_preset, encoding):
    user_preset.write_bytes('[settings]\r\ncount = 9\r\nfield_of_view = "90°"'.encode(encoding))
    assert api.settings(api.add("flock", preset="mine"))["count"] == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[settings]\ncuont = 3", "Did you mean 'count'"),
        ("[settings]\ncount = 3,5", "line 2"),
        ("[settings]\nrange = -2", "range cannot be -2"),
        ("count = 3", r"under a line that reads \[settings\]"),
        ("format = 2\n[settings]", "newer ProcAnim"),
        ("", r"no \[settings\]"),
    ],
)
def test_a_broken_preset_is_named(user_preset, text, message):
    user_preset.write_text(text)
    with pytest.raises(api.InputError, match=f"mine.toml.*{message}"):
        api.add("flock", preset="mine")


@pytest.mark.exhaustive
def test_the_murmuration_is_a_polarised_sheet_and_not_a_ball(scene):
    flock = api.add_demo("murmuration")
    api.bake(flock)
    assert api.settings(flock)["count"] >= 20_000
    flatness, order = [], []
    for frame in range(1, scene.frame_end, 10):
        points = api.read_frame(flock, frame)
        spread = np.sqrt(np.linalg.eigvalsh(np.cov(points["position"].T)))
        heading = points["velocity"] / np.linalg.norm(points["velocity"], axis=1)[:, None]
        flatness.append(spread[0] / spread[2])
        order.append(np.linalg.norm(heading.mean(axis=0)))
    assert np.mean(flatness) < 0.6
    assert np.mean(order) > 0.65


def test_the_settings_reference_is_current():
    stored = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert stored == reference(), "run: python scripts/settings_reference.py"
