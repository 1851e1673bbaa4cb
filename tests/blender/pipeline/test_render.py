"""Render Video."""

import json
import shutil
import signal
import subprocess
from contextlib import ExitStack

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.blends import is_trusted
from procanim_addon.blender.base.overrides import override
from procanim_addon.blender.pipeline.render_process import RenderRun
from procanim_addon.blender.pipeline.render_request import request
from procanim_addon.blender.pipeline.video import pixels
from procanim_addon.core.runtime.runs import run_to_end
from support.helpers import camera, empty, file_output, save

pytestmark = pytest.mark.each_bpy

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")


@pytest.fixture
def flock(shot):
    bpy.context.scene.frame_end = 6
    obj = api.add("flock", count=80, leader=empty(keys={1: (0, 0, 0), 6: (2, 0, 0)}), scale=3)
    camera((0, -20, 0), size=(97, 65))
    bpy.context.scene.render.film_transparent = False
    bpy.context.scene.world = bpy.data.worlds.new("World")
    bpy.context.scene.world.color = (0.2, 0.4, 0.8)
    api.bake(obj)
    return obj


@pytest.fixture
def renders():
    """The frames that Blender renders of the scene."""
    frames = []

    def note(scene, *_):
        if scene == bpy.context.scene:
            frames.append(scene.frame_current)

    bpy.app.handlers.render_post.append(note)
    yield frames
    bpy.app.handlers.render_post.remove(note)


def interrupted(output, after, **options):
    def stop(progress):
        if progress.done == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.render(output, progress=stop, **options)


def all_settings(struct):
    plain = (
        p.identifier for p in struct.bl_rna.properties if p.type not in ("POINTER", "COLLECTION")
    )
    return {n: str(np.asarray(getattr(struct, n))) for n in plain if n != "use_nodes"}


@needs_ffmpeg
def test_the_video_is_h264_at_the_scenes_rate_and_shows_the_frames(flock, tmp_path):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1.001
    video = api.render(tmp_path / "a #1 {é}.mp4", quality="draft", keep_frames="png")
    probe = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", video]
    [stream] = json.loads(subprocess.check_output(probe))["streams"]
    names = "codec_name", "pix_fmt", "r_frame_rate", "nb_frames", "width", "height"
    assert [stream[name] for name in names] == ["h264", "yuv420p", "30000/1001", "6", 96, 64]

    decode = ["ffmpeg", "-v", "error", "-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    decoded = np.frombuffer(subprocess.check_output(decode), np.uint8).reshape(6, 64, 96, 3) / 255
    stills = np.array([pixels(p) for p in sorted(tmp_path.glob("*_frames/*.png"))])[:, ::-1, :, :3]
    np.testing.assert_allclose(decoded.mean(axis=(1, 2)), stills.mean(axis=(1, 2)), atol=0.02)
    errors = np.abs(decoded[:, None] - stills[None, :, :64, :96]).mean(axis=(2, 3, 4))
    assert list(errors.argmin(axis=1)) == list(range(6))


@pytest.mark.parametrize("file_format", ["OPEN_EXR", "JPEG", "FFMPEG"])
def test_the_artists_settings_stay_as_they_were(flock, tmp_path, file_format):
    from procanim_addon.blender.base.overrides import set_format

    scene = bpy.context.scene
    scene.render.engine = "BLENDER_WORKBENCH"
    set_format(scene.render.image_settings, file_format, color_mode="BW")
    scene.frame_set(4)

    def snapshot():
        parts = scene, scene.render, scene.render.image_settings, scene.render.ffmpeg, scene.cycles
        return [*map(all_settings, parts), len(bpy.data.scenes)]

    before = snapshot()
    api.render(tmp_path / "out.mp4", (1, 2), "draft", "exr")
    assert snapshot() == before
    kept = sorted(path.name for path in (tmp_path / "out_frames").iterdir())
    assert kept == ["frame_0001.exr", "frame_0002.exr", "render.json"]
    assert pixels(tmp_path / "out_frames" / kept[0]).shape == (65, 97, 4)


def test_an_interrupted_render_resumes(flock, tmp_path, renders):
    output = tmp_path / "out.mp4"
    output.write_text("yesterday's")
    interrupted(output, after=4)
    assert output.read_text() == "yesterday's"
    cut = tmp_path / "out_unfinished_final" / "frame_0002.png"
    cut.write_bytes(cut.read_bytes()[:100])
    renders.clear()
    api.render(output)
    assert renders == [4, 2, 5, 6]  # The first is the check that nothing has changed.
    assert b"avc1" in output.read_bytes()
    assert not list(tmp_path.glob("out_*"))


def test_frames_of_a_changed_scene_are_not_reused(flock, tmp_path, renders):
    interrupted(tmp_path / "out.mp4", after=4)
    api.update(flock, model="cube")
    renders.clear()
    api.render(tmp_path / "out.mp4")
    assert renders == [1, 2, 3, 4, 5, 6]


def test_the_artists_own_frames_are_not_overwritten(flock, tmp_path):
    (tmp_path / "out_frames").mkdir()
    (tmp_path / "out_frames" / "frame_0001.png").write_text("mine")
    with pytest.raises(api.InputError, match="did not render"):
        api.render(tmp_path / "out.mp4", keep_frames="png")


def test_later_renders_leave_kept_and_unfinished_frames(flock, tmp_path):
    output = tmp_path / "out.mp4"
    api.render(output, (1, 2), keep_frames="exr")
    interrupted(output, after=3)
    api.render(output, (4, 4), "draft")
    assert len(list(tmp_path.glob("out_frames/*.exr"))) == 2
    assert len(list(tmp_path.glob("out_unfinished_final/frame_*"))) == 3


def test_ctrl_c_in_mid_frame_stops_the_render(flock, tmp_path, renders):
    def press(*_):
        signal.raise_signal(signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    bpy.app.handlers.render_pre.append(press)
    try:
        with pytest.raises(KeyboardInterrupt):
            api.render(tmp_path / "out.mp4")
    finally:
        bpy.app.handlers.render_pre.remove(press)
        signal.signal(signal.SIGINT, usual)
    assert renders == [1]


def test_a_background_scene_is_checked_too(flock, tmp_path):
    background = bpy.context.scene.background_set = bpy.data.scenes.new("Set")
    background.collection.objects.link(flock)
    bpy.context.scene.collection.objects.unlink(flock)
    api.free(flock)
    with pytest.raises(api.InputError, match="not baked"):
        api.render(tmp_path / "out.mp4")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (api.status(f).folder / "points_3.ply").unlink(), r"missing.*\(frame 3\)"),
        (lambda f: (api.status(f).folder / "points_3.ply").write_text("ply"), r"\(frame 3\)"),
        (lambda f: shutil.rmtree(api.status(f).folder), "cache is missing"),
        (lambda f: setattr(bpy.context.scene, "frame_end", 9), r"\(frame 7 to 9\)"),
        (api.free, "not baked"),
        (lambda f: setattr(bpy.context.scene, "camera", None), "no camera"),
    ],
    ids=["deleted", "cut", "folder", "longer", "freed", "camera"],
)
def test_no_empty_render(flock, tmp_path, renders, spoil, message):
    spoil(flock)
    with pytest.raises(api.ProcAnimError, match=message):
        api.render(tmp_path / "out.mp4")
    assert not renders


def test_a_hidden_or_shorter_simulation_does_not_stop_a_render(flock, tmp_path):
    api.add("flock").hide_render = True
    api.update(flock, frame_end=3)
    api.bake(flock)
    assert api.render(tmp_path / "out.mp4").exists()


def test_the_buttons_second_blender_renders_the_file_as_it_now_is(flock, shot):
    api.update(flock, model="cube")  # Not saved, like the bake.
    api.render("//here.mp4", (1, 1), keep_frames="png")
    run = RenderRun(
        bpy.context.scene, request(bpy.context.scene, "//a.mp4", (1, 1), "final", "png")
    )
    run_to_end(run)
    here, there = (pixels(shot.parent / f"{n}_frames/frame_0001.png") for n in ("here", "a"))
    np.testing.assert_array_equal(there, here)
    assert not list(shot.parent.glob(".*"))


def test_a_draft_does_not_write_the_compositors_files(shot):
    camera((0, -20, 0), size=(16, 16))
    file_output("//renders/")
    api.render(shot.with_name("draft.mp4"), (1, 1), "draft")
    assert not shot.with_name("renders").exists()
    api.render(shot.with_name("final.mp4"), (1, 1), "final")
    assert shot.with_name("renders").exists()


def test_blenders_own_physics_is_played_up_to_a_late_or_resumed_frame(flock, tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    cube, heights = bpy.context.object, []

    def note(scene, *_):
        if scene == cube.users_scene[0]:
            fallen = cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world[2][3]
            heights.append((scene.frame_current, fallen))

    bpy.app.handlers.render_post.append(note)
    try:
        interrupted(tmp_path / "late.mp4", after=1, frames=(5, 6))
        cube.rigid_body.mass = 2  # It falls as before, but its cache is gone.
        api.render(tmp_path / "late.mp4", frames=(5, 6))
    finally:
        bpy.app.handlers.render_post.remove(note)
    assert [frame for frame, _ in heights] == [5, 5, 6]
    for frame, height in heights:
        assert height == pytest.approx(-9.81 / 2 * ((frame - 1) / 24) ** 2, rel=0.1)


@pytest.mark.parametrize("allowed", [True, False])
def test_a_second_blender_trusts_what_the_artist_allowed_for_this_file(shot, allowed):
    empty().driver_add("location", 0).driver.expression = "frame % 7"
    save()
    bpy.ops.wm.open_mainfile(filepath=str(shot), use_scripts=False)
    assert not is_trusted()
    assert not bpy.app.autoexec_fail, "it raised Blender's warning for a harmless file"

    # In no scene, so Blender has had no cause to block it.
    unseen = bpy.data.objects.new("Unseen", None)
    unseen.use_fake_user = True
    unseen.driver_add("location", 0).driver.expression = "frame.real"
    save()
    with ExitStack() as cleanup:
        override(cleanup, bpy.context.preferences.filepaths, use_scripts_auto_execute=not allowed)
        # As Allow Execution does, or Trusted Source when it is turned off.
        bpy.ops.wm.open_mainfile(filepath=str(shot), use_scripts=allowed)
        assert is_trusted() == allowed
    assert len(bpy.data.objects) == 2
