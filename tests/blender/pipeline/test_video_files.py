"""The mp4 files of renders and films: their rate, their shape, their index and their place."""

import json
import shutil
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.api import wedges
from procanim_addon.blender.bake import blends, executor
from procanim_addon.blender.bake.executor import ThisBlender
from procanim_addon.blender.pipeline.film import store
from procanim_addon.core.base import files
from procanim_addon.core.pipeline import mp4
from procanim_addon.core.pipeline.film import shot_list
from support.helpers import camera, reopen, save

pytestmark = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-xerror", *map(str, arguments)])


def picture_stream(path):
    command = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", path]
    return json.loads(subprocess.check_output(command))["streams"][0]


def greys(path):
    """Return a video's grey levels as (frame, row, column)."""
    stream = picture_stream(path)
    data = ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "gray", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, stream["height"], stream["width"]).astype(int)


def starts_fast(path):
    data = path.read_bytes()
    return data[struct.unpack_from(">I", data)[0] + 4 :].startswith(b"moov")


def ramp(path, rate, frames, more="", sound=""):
    """Return a clip whose frame n, from 0, is a grey of 40 + 6n."""
    graph = f"color=s=32x32:r={rate},format=gray,geq=40+6*N,trim=end_frame={frames}{more}"
    ffmpeg("-f", "lavfi", "-i", f"{graph},format=yuv420p[out0]{sound}", path)
    return path


@pytest.fixture
def tiny(shot):
    bpy.context.scene.frame_end = 2
    camera((0, -20, 0), size=(32, 16))
    return bpy.context.scene


@pytest.fixture
def make(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "SecondBlender", ThisBlender)

    def make(shots, **options):
        blends.start_empty()
        return api.film(shots, tmp_path / "film.mp4", **options)

    return make


@pytest.mark.parametrize("rate", ["24000/1001", "25/1", "30000/1001", "50/1", "60/1"])
def test_a_film_has_its_shots_rate_and_each_of_their_frames(make, tiny, shot, tmp_path, rate):
    tiny.render.fps = round(Fraction(rate))
    tiny.render.fps_base = tiny.render.fps / float(Fraction(rate))
    save()
    clip, notes = ramp(tmp_path / "ramp.mp4", rate, 30), []
    film = make([clip, shot], notify=notes.append)
    assert (picture_stream(film.path)["r_frame_rate"], notes) == (rate, [])
    assert film.fps == round(float(Fraction(rate)), 3)
    expected = [*greys(clip)[:, 16, 16], 0, 0]
    np.testing.assert_allclose(greys(film.path)[:, 16, 16], expected, atol=2)
    assert starts_fast(film.path)


def test_shots_of_another_rate_are_named(make, tmp_path):
    shots = [ramp(tmp_path / f"{r}.mp4", r, n) for r, n in ((60, 12), (25, 10), (24, 4))]
    notes = []
    assert make(shots, notify=notes.append).fps == 25
    assert notes == [
        "The film runs at 25 fps, so it repeats frames of what runs at 24 fps: 24.mp4.",
        "The film runs at 25 fps, so it skips frames of what runs at 60 fps: 60.mp4.",
    ]
    film = make(shots[1], fps=29.97, notify=notes.append)
    assert (picture_stream(film.path)["r_frame_rate"], len(notes)) == ("30000/1001", 3)


def test_the_panel_keeps_each_rate_and_the_numbers_of_older_files(shot):
    bpy.ops.procanim.film_add_scene()
    choices = bpy.context.scene.procanim_film.bl_rna.properties["fps"].enum_items
    assert [choices[name].value for name in ("auto", "24", "30")] == [0, 1, 2]
    for rate in shot_list.RATES:
        bpy.context.scene.procanim_film.fps = str(rate)
        bpy.ops.procanim.film_save(filepath="//cut.toml")
        bpy.context.scene.procanim_film.fps = "auto"
        bpy.ops.procanim.film_load(filepath="//cut.toml")
        assert store.read(bpy.context.scene).fps == rate


def test_a_render_states_its_pixel_aspect_and_starts_fast(tiny, shot):
    tiny.render.pixel_aspect_x, tiny.render.film_transparent = 2, False
    tiny.world = bpy.data.worlds.new("White")
    tiny.world.color = 1, 1, 1
    video = api.render(shot.with_name("wide.mp4"))
    assert picture_stream(video)["display_aspect_ratio"] == "4:1"
    assert mp4.pixel_aspect(video, (32, 16)) == 2
    assert starts_fast(video)
    assert greys(video).shape == (2, 16, 32)
    assert greys(video).min() > 30  # No bars.


def test_a_film_gives_a_clip_of_wide_pixels_its_true_shape(make, tmp_path):
    clip = ramp(tmp_path / "wide.mp4", 24, 2, ",setsar=2")
    assert make(clip).size == (64, 32)
    picture = greys(make(clip, size=(64, 64)).path)[0]
    np.testing.assert_allclose(picture[18:46, 1:-1], 40, atol=3)
    assert picture[:14].max() < 4


@pytest.mark.parametrize("largest", [0xFFFFFFFF, 0], ids=["small", "over 4 GB"])
def test_moving_the_index_changes_no_picture_or_sound(tmp_path, monkeypatch, largest):
    monkeypatch.setattr(mp4, "_MAX_SHORT_OFFSET", largest)
    slow, fast = ramp(tmp_path / "a.mp4", 24, 30, sound=";sine=d=1[out1]"), tmp_path / "b.mp4"
    mp4.write_fast_start(slow, fast)
    assert (starts_fast(slow), starts_fast(fast)) == (False, True)
    assert (b"co64" in fast.read_bytes()) == (not largest)
    assert ffmpeg("-i", fast, "-f", "framemd5", "-") == ffmpeg("-i", slow, "-f", "framemd5", "-")


@pytest.mark.parametrize("length", [245, 300])
def test_an_overlong_name_is_refused(tiny, shot, length):
    output = shot.with_name("a" * length + ".mp4")
    with pytest.raises(api.InputError, match="too long"):
        api.render(output)
    with pytest.raises(api.InputError, match="too long"):
        api.film(tiny, output.with_stem(output.stem + "aaaa"))


def test_a_video_that_a_player_holds_is_kept_beside_it(make, tiny, shot, tmp_path, monkeypatch):
    replace = files.replace

    def refuse(source, target):
        if target.suffix == ".mp4" and target.exists():
            raise files.InUse("held")
        replace(source, target)

    save()
    monkeypatch.setattr(files, "replace", refuse)
    for name, write in (
        ("out", lambda: api.render(tmp_path / "out.mp4")),
        ("film", lambda: make(shot)),
    ):
        (tmp_path / f"{name}.mp4").write_text("playing")
        with pytest.raises(api.ProcAnimError, match=rf"{name}.mp4 is open.*{name}-new.mp4"):
            write()
        assert len(greys(tmp_path / f"{name}-new.mp4")) == 2


def test_nothing_is_written_or_deleted_through_a_link(make, tiny, shot, tmp_path):
    api.add("flock", count=5).hide_render = True
    save()
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    before = {"frame_0001.png": "mine", "render.json": "{}", "shot.json": "{}"}
    for name, text in before.items():
        (theirs / name).write_text(text)
    make(shot)
    [frames] = tmp_path.glob("film_shots/shot*")
    shutil.rmtree(tmp_path / "film_shots")
    (tmp_path / "wedge").mkdir()
    (tmp_path / "wedge" / ".procanim-wedge").touch()

    def render():
        api.render(tmp_path / "out.mp4", keep_frames="png")

    def wedge():
        api.wedge("seed=1", tmp_path / "wedge")

    reopen(shot)
    variant = wedges.planned("seed=1", tmp_path / "wedge").variants()[0].blend.parent
    for link, work in [
        *((name, render) for name in ("out_unfinished_final", "out_frames")),
        *((name, lambda: make(shot)) for name in ("film_shots", frames)),
        *((name, wedge) for name in ("wedge/variants", "wedge/variants/base", variant)),
        *((f"{variant}/{name}", wedge) for name in ("procanim_cache", "variant_frames")),
    ]:
        reopen(shot)
        (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / link).symlink_to(theirs)
        with pytest.raises(api.InputError, match=f"{Path(link).name} is a link"):
            work()
        (tmp_path / link).unlink()

    for folder in (tmp_path / "out_unfinished_final", frames):
        folder.mkdir()
        (folder / "scratch.png").symlink_to(theirs / "frame_0001.png")
    render()
    make(shot)
    assert {path.name: path.read_text() for path in theirs.iterdir()} == before
