"""What earlier releases stored still opens, and what they named is still there.

Fix a failure here in the add-on, never by making the fixtures again.
"""

import json
import shutil
from dataclasses import replace

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import usd_readers
from procanim_addon.blender.base import user_folders
from procanim_addon.blender.pipeline.film import store
from procanim_addon.blender.usd.stamps import stamp_of
from procanim_addon.core.base.files import load_arrays, save_arrays
from procanim_addon.core.pipeline import pack_folder, presets
from procanim_addon.core.pipeline.film import shot_list
from procanim_addon.core.pipeline.film.shot_folder import ShotFolder
from procanim_addon.core.pipeline.frame_folder import FrameFolder
from procanim_addon.core.pipeline.wedge.variant_folder import VariantFolder
from procanim_addon.core.solvers.registry import KINDS
from support import released_names, stored_cases
from support.helpers import assert_plays, reopen, save, sheet, shown

RELEASES = sorted(path.parent.name for path in stored_cases.FIXTURES.glob("*/shot.blend"))
MOVED = sorted(path.parent.name for path in stored_cases.FIXTURES.glob("*/moved.blend"))


@pytest.fixture(params=RELEASES)
def project(request, scene, tmp_path):
    folder = shutil.copytree(stored_cases.FIXTURES / request.param, tmp_path / "project")
    reopen(folder / "shot.blend")
    return folder


def stored(path):
    return json.loads(path.read_bytes())


def assert_within(then, now, where=""):
    """Assert that `now` holds all of `then`. Later releases may add keys."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{where} lacks {name}"
            assert_within(value, now[name], f"{where}/{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_within(value, now[index], f"{where}/{index}")
    else:
        assert now == (pytest.approx(then, 1e-5) if isinstance(then, float) else then), where


def test_the_public_names_are_just_those_that_the_manual_shows_and_all_still_exist(scene):
    listed, shown_now = set(released_names.read(released_names.PUBLIC)), {*released_names.public()}
    assert not listed - shown_now, "gone from the program or from the manual"
    assert not shown_now - listed, "run: python tests/fixtures/make.py names"


def test_no_stored_name_has_gone_or_changed_its_type_or_number(scene):
    listed, stored_now = set(released_names.read(released_names.STORED)), {*released_names.stored()}
    assert not listed - stored_now, "older files store these"
    assert not stored_now - listed, "run: python tests/fixtures/make.py names"


def test_there_is_a_release_to_open():
    assert RELEASES
    assert MOVED


def test_the_file_opens_whole_is_up_to_date_and_plays(project):
    assert bpy.data.objects["Motion"].animation_data.action.name == "walk"
    api.preview_clip("Motion", None)
    for _ in range(2):
        assert_within(stored(project / "expected.json")["contents"], stored_cases.contents())
        states = {obj.name: api.status(obj).state for obj in api.simulations()}
        assert states == dict.fromkeys(states, "baked") | {"Unfinished": "partly baked"}
        for obj in api.simulations():
            assert_plays(obj, 3)
        save()
        reopen(project / "shot.blend")
    assert {obj.procanim.kind for obj in api.simulations()} >= set(list(KINDS)[:6])


@pytest.mark.parametrize("name", ["Springs", "Motion"])
def test_an_edit_that_its_release_overlooked_outdates_it_for_good(project, name):
    def state():
        return api.status(name).state

    def edit(on):
        """Toggle which axis of an object counts as up, which the first release did not look at."""
        obj = bpy.data.objects[name]
        edited = obj.procanim.motion.path if name == "Motion" else obj
        edited.up_axis = "X" if on else "Z"

    api.preview_clip("Motion", None)
    edit(True)
    assert state() == "out of date"
    save()
    reopen(project / "shot.blend")
    assert state() == "out of date"
    edit(False)
    assert state() == "baked"


def test_a_bake_that_was_out_of_date_when_saved_stays_so(project):
    api.update("Flock", seed=77)
    bpy.data.objects["Flock"].procanim.adopted = ""  # As its release saves it.
    save()
    reopen(project / "shot.blend")
    assert api.status("Flock").state == "out of date"


@pytest.mark.parametrize("kind", ["HARMONIC", "GUIDE"])
def test_a_field_that_its_release_ignored_outdates_a_bake_which_still_plays(project, kind):
    bpy.ops.object.effector_add(type=kind)
    bpy.data.objects["Emitter"].procanim.adopted = ""  # As its release saves it.
    save()
    reopen(project / "shot.blend")
    assert api.status("Emitter").state == "out of date"
    assert_plays(bpy.data.objects["Emitter"], 3)
    assert api.status("Flock").state == "baked"


def test_its_node_groups_play_new_bakes(project):
    api.free("Unfinished")
    api.bake()
    for obj in api.simulations():
        api.update(obj, **api.settings(obj))
        assert_plays(obj, 2)


def test_its_emitter_can_show_its_sources_colours(project):
    emitter = next(obj for obj in api.simulations() if obj.procanim.kind == "emitter")
    assert api.settings(emitter)["source_color"] == "off"
    source = sheet("Painted")
    colours = source.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data
    colours.foreach_set("color", [0.1, 0.7, 0.2, 1] * len(colours))
    plain = {"model": "points", "color_ramp": [(0, 1, 1, 1)], "hue_random": 0, "shade_random": 0}
    api.update(emitter, source_object=source, source="faces", source_color="on", **plain)
    api.bake(emitter)
    bpy.context.scene.frame_set(3)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    clouds = (i.object.data for i in instances if i.is_instance and i.parent.original == emitter)
    shown = next(clouds).attributes["particle_color"].data[0].color
    assert shown[:3] == pytest.approx((0.1, 0.7, 0.2), abs=1e-3)


def test_its_flock_can_land_and_fold_its_wings(project):
    flock, perch = bpy.data.objects["Flock"], sheet("Perch")
    perch.scale = 20, 20, 1
    api.update(flock, perch=perch, model="bird", realize=False)
    api.bake(flock)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    own = (i.object for i in instances if i.is_instance and i.parent.original == flock)
    spans = [np.ptp([v.co.y for v in each.data.vertices]) for each in own if each.type == "MESH"]
    assert 0 < max(spans) < 0.1


def test_its_character_may_still_play_any_clip(project):
    dance = bpy.data.actions["walk"].copy()
    dance.name = "dance"
    api.add_clip("Motion", dance)
    assert api.sort_clips("Motion")[-1].taken_for == "gait"
    api.bake("Motion")
    assert "dance" in api.motion_report("Motion").clips
    api.update("Motion", locomotion_only=True)
    assert api.sort_clips("Motion")[-1].taken_for == "other"


def test_its_motion_graph_serves_a_new_bake(project):
    if KINDS["motion"].revision > 1:
        pytest.skip("the nodes of a later solver are other frames")
    then = load_arrays(api.status("Motion").folder / "graph.npz")
    api.bake("Motion")
    # The key holds last bits that differ between processors, so it takes this one's.
    file = api.status("Motion").folder / "graph.npz"
    save_arrays(file, then | {"key": load_arrays(file)["key"]})
    api.bake("Motion")
    report = api.motion_report("Motion")
    assert report.graph_cached
    assert {outcome.met for outcome in report.outcomes} == {True}


def test_its_unfinished_bake_resumes_unless_the_solver_has_changed(project):
    obj = bpy.data.objects["Unfinished"]
    before = api.status(obj)
    assert before.can_resume
    assert (before.folder / "checkpoint.npz").exists()
    if KINDS["flock"].revision == stored(project / "expected.json")["revision"]:
        api.bake(obj, resume=True)
        assert (api.status(obj).state, api.status(obj).folder) == ("baked", before.folder)
        last, first = (api.read_frame(obj, before.frames_done + n)["position"] for n in (0, 1))
        assert 0 < np.abs(first - last).max() < 0.5
    else:
        with pytest.raises(api.InputError, match=r"cannot be resumed.*afresh"):
            api.bake(obj, resume=True)
    assert_plays(obj, before.frames_done)


def test_a_newer_solver_says_why_it_cannot_resume(project, monkeypatch):
    monkeypatch.setitem(KINDS, "flock", replace(KINDS["flock"], revision=9))
    with pytest.raises(api.InputError, match=r"earlier version of the solver.*afresh"):
        api.bake("Unfinished", resume=True)
    assert_plays(bpy.data.objects["Unfinished"], api.status("Unfinished").frames_done)


def test_its_presets_give_the_settings_that_they_were_saved_from(project):
    shutil.copytree(project / "presets", user_folders.presets(), dirs_exist_ok=True)
    expected = stored(project / "expected.json")["contents"]
    for kind in (folder.name for folder in (project / "presets").iterdir()):
        loaded = presets.load(f"kept_{kind}", user_folders.presets(), kind)
        assert len(loaded.settings) > 10
        # A setting that came later must be what the old object has for it.
        own = stored_cases.plain(api.settings(kind.title()))
        saved_from = own | expected[f"settings of {kind.title()}"]
        assert_within(stored_cases.plain(loaded.settings), saved_from)
        api.apply_preset(kind.title(), f"kept_{kind}")


def test_its_usd_plays_without_the_cache(project):
    obj = bpy.data.objects["Published"]
    assert stamp_of(usd_readers.file_of(obj)).bake == obj.procanim.bake
    baked = api.read_frame(obj, 2)["position"]
    shutil.rmtree(project / "procanim_cache")
    reopen(project / "shot.blend")
    np.testing.assert_allclose(shown(bpy.data.objects["Published"], 2)[:, :3, 3], baked, atol=1e-4)


def test_its_wedge(project):
    assert api.read_wedge(project / "wedge").source == project / "shot.blend"
    variant = api.apply_wedge(project / "wedge", 2)
    assert api.settings("Flock")["seed"] == 2
    record = stored(variant.blend.with_suffix(".json"))
    for name, size in record["files"].items():  # Only their sizes are kept.
        (variant.blend.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (variant.blend.parent / name).write_bytes(bytes(size))
    assert VariantFolder(None, variant.blend).is_done(record["key"])


def test_its_film_render_and_pack(project):
    film = shot_list.load(project / "film.toml")
    assert (film.fps, [shot.frames for shot in film.shots]) == (24, [(1, 2)])
    in_scene = store.read(bpy.context.scene)
    assert (in_scene.output, in_scene.shots[0].frames) == (film.output, (1, 2))

    (shot,) = (project / "film_shots").iterdir()
    assert not ShotFolder(shot).missing(stored(shot / "shot.json")["signature"], [1, 2, 3])

    frames = FrameFolder(project / "video.mp4", "draft", range(1, 4), None)
    frames.open(stored(frames.record)["signature"])
    assert frames.missing() == [2, 3]

    assert "shot.blend" in pack_folder.earlier(project / "pack", "shot.blend").files


@pytest.mark.parametrize("release", MOVED)
def test_a_chosen_cache_folder_is_found_by_its_file_and_by_a_backup(scene, tmp_path, release):
    project = shutil.copytree(stored_cases.FIXTURES / release, tmp_path / "project")
    (bake,) = project.glob("caches/*/Flock-*")
    for blend, root in (("backup.blend", project / "procanim_cache"), ("moved.blend", bake.parent)):
        reopen(project / blend)
        assert api.cache_folder() == root
        assert (api.status("Flock").state, api.status("Flock").folder) == ("baked", bake)
        assert_plays(bpy.data.objects["Flock"], 3)
