"""Films, checked with ffprobe and ffmpeg.

A second Blender takes a second to start, so only the last test's first film goes through them. The
others call the same tasks in this process.
"""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

import procanim_addon
from procanim_addon import api, cli
from procanim_addon.blender.bake import blends, executor
from procanim_addon.blender.bake.executor import ThisBlender
from procanim_addon.blender.base import compat
from procanim_addon.blender.pipeline import changes, video
from procanim_addon.blender.pipeline.film import store
from procanim_addon.core.pipeline.film import shot_list
from support.helpers import camera, empty, file_output, mesh_object, reopen, save

pytestmark = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
ORANGE = (200, 100, 40)


def ffmpeg(*arguments):
    command = ["ffmpeg", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def streams(path):
    command = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["streams"]


def pictures(path):
    """Return a video's pictures as (frame, row, column, RGB), at 64 x 36."""
    scale = "scale=64:36:flags=accurate_rnd+full_chroma_int"
    data = ffmpeg("-i", path, "-vf", scale, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, 36, 64, 3).astype(int)


def loudness(path, pitch):
    """Return the amplitude at one pitch in each hundredth of a second."""
    data = ffmpeg("-i", path, "-af", "pan=mono|c0=c0", "-ar", 48000, "-f", "f32le", "-")
    samples = np.frombuffer(data, np.float32)
    windows = samples[: len(samples) // 480 * 480].reshape(-1, 480)
    return np.abs(np.fft.rfft(windows)[:, pitch // 100]) / 240


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media") / "médias #1"
    folder.mkdir()
    tags = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709"]
    sources = {
        # Frame n, from 0, is a grey of 4n. Its tone starts 0.4 s in.
        "ramp.mp4": ["color=s=64x36:r=50:d=1,format=rgb24,geq=r=4*N:g=4*N:b=4*N,"
        "format=yuv420p[out0];sine=2000:d=0.6,adelay=400[out1]"],
        "square.mov": ["color=0xC86428:s=96x96:r=24000/1001:d=1,format=rgb24,"
        "scale=out_color_matrix=bt709,format=yuv420p", *tags],
        "music.flac": ["sine=500:d=9"],
        "bang.wav": ["sine=4000:d=0.2"],
    }  # fmt: skip
    arguments = [word for graph, *_ in sources.values() for word in ("-f", "lavfi", "-i", graph)]
    for index, (name, (_, *options)) in enumerate(sources.items()):
        arguments += ["-map", index, *options, folder / name]
    ffmpeg(*arguments)
    (folder / "notes.wav").write_text("Not a sound")
    (folder / "notes.blend").write_text("Not a scene")
    return folder


@pytest.fixture
def make(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "SecondBlender", ThisBlender)

    def make(shots, **options):
        blends.start_empty()
        return api.film(shots, tmp_path / "out #1" / "film {1}.mp4", **options)

    return make


def stage(path, colour=(0.2, 0.4, 0.8), frames=(1, 3), size=(64, 36)):
    """Give the current scene a camera and a plain sky, and save it."""
    scene = bpy.context.scene
    camera((0, -20, 0), size)
    scene.frame_start, scene.frame_end = frames
    scene.render.film_transparent, scene.cycles.samples = False, 1
    scene.world = bpy.data.worlds.new("World")
    tree = compat.node_tree(scene.world)
    tree.nodes["Background"].inputs[0].default_value = (*colour, 1)
    save(path)
    return path


def test_clips_are_fitted_retimed_faded_and_mixed(make, media):
    film = make(
        [
            {"file": media / "ramp.mp4", "frames": (11, 50), "fade": 0.2},  # 0 to 0.8 s
            {"file": media / "square.mov", "fade": 0.2},  # 0.6 to 1.6 s
            {"file": media / "ramp.mp4", "fade": 0.4},  # 1.2 to 2.2 s
        ],
        music=media / "music.flac",
        music_volume=0.5,
        sounds=[{"file": media / "bang.wav", "at": at, "volume": 2} for at in (0.52, 0.82)],
        fps=30,
        size=(128, 72),
    )
    picture, sound = streams(film.path)
    assert [picture[key] for key in ("codec_name", "pix_fmt", "r_frame_rate", "width")] == [
        *("h264", "yuv420p", "30/1", 128)
    ]
    assert sound["codec_name"] == "aac"
    assert film.seconds == float(picture["duration"]) == 2.2
    assert float(sound["duration"]) == pytest.approx(2.2, abs=1 / 30)

    frames = pictures(film.path)
    middle, side = frames[:, 18, 32], frames[:, 18, 3]
    first, last = (4 * (start + np.round(np.arange(30) * 50 / 30)) for start in (10, 0))
    first[:6] *= np.arange(6) / 6  # Out of black.
    np.testing.assert_allclose(middle[:18, 1], first[:18], atol=3)
    np.testing.assert_allclose(middle[48:, 1], last[12:], atol=3)
    np.testing.assert_allclose(middle[24:36], [ORANGE] * 12, atol=5)
    assert side[24:36].max() < 4  # Bars, beside a square.
    for frame, grey in ((21, first[21]), (42, last[6])):  # The middles of the fades.
        np.testing.assert_allclose(middle[frame], (np.array(ORANGE) + grey) / 2, atol=5)
        np.testing.assert_allclose(side[frame], grey / 2, atol=4)
    np.testing.assert_allclose(side[37:48, 1], last[1:12] * np.arange(1, 12) / 12, atol=4)

    music, own, bangs = (loudness(film.path, pitch) for pitch in (500, 2000, 4000))

    def starts(levels):
        return np.flatnonzero(np.diff((levels > levels.max() / 2).astype(int)) == 1) + 1

    np.testing.assert_allclose(starts(bangs), [52, 82], atol=1)
    np.testing.assert_allclose(starts(own), [20, 160], atol=1)
    assert own[83:155].max() < own[30] / 20
    assert own[70] == pytest.approx(own[30] / 2, rel=0.35)
    assert bangs[60] == pytest.approx(4 * music[30], rel=0.1)
    assert music[150] == pytest.approx(music[30], rel=0.1)
    assert music[218] < music[30] / 6


def test_a_scene_keeps_its_colours_and_goes_on_when_interrupted(make, tmp_path, media):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 24, 1.001
    blend = stage(tmp_path / "sky.blend", frames=(1001, 1006), size=(640, 360))
    bpy.context.scene.render.resolution_percentage = 5
    bpy.context.scene.render.filepath = str(tmp_path / "still.png")
    bpy.ops.render.render(write_still=True)
    expected = video.pixels(tmp_path / "still.png")[..., :3].mean(axis=(0, 1)) * 255
    output = make(media / "square.mov").path
    finished = output.read_bytes()
    counts = []

    def stop(progress):
        if progress.phase == "rendering":
            counts.append(progress.done)
        if counts == [0, 1, 2]:
            counts.append("stopped")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make(blend, size=(64, 64), progress=stop)
    assert output.read_bytes() == finished
    film = make(blend, size=(64, 64), progress=stop)
    assert counts == [0, 1, 2, "stopped", 2, 3, 4, 5, 6]
    [folder] = output.parent.glob("*_shots/sky*")
    assert video.pixels(folder / "frame_1001.png").shape == (36, 64, 4)
    frames = pictures(film.path)
    np.testing.assert_allclose(frames[:, 18, 32], [expected] * 6, atol=4)
    assert frames[:, 2].max() < 4
    assert streams(film.path)[1]["codec_name"] == "aac"
    assert loudness(film.path, 500).max() == 0

    assert not make({"file": blend, "frames": "1002-1003"}, size=(64, 64)).rendered
    assert make({"file": blend, "frames": "1006-1007"}, size=(64, 64)).rendered
    one = {"file": blend, "frames": "1001"}
    assert make(one, size=(32, 32)).rendered
    assert make(one, size=(32, 32), quality="draft").rendered
    (folder / "shot.json").write_text('{"format": 2, "signature": ""}')
    with pytest.raises(api.InputError, match="newer ProcAnim"):
        make(blend, size=(64, 64))


def test_blenders_own_physics_is_played_and_its_file_outputs_are_not_written(make, tmp_path):
    scene = bpy.context.scene
    falling = mesh_object("Falling", [(-9, 0, 0), (9, 0, 0), (0, 0, 9)], faces=[(0, 1, 2)])
    bpy.context.view_layer.objects.active = falling
    bpy.ops.rigidbody.object_add()
    file_output("//renders/")
    scene.gravity = 0, 0, -500
    blend = stage(tmp_path / "fall.blend", frames=(1, 5))

    falling.modifiers.new("Cloth", "CLOTH").point_cache.use_disk_cache = True
    with pytest.raises(api.InputError, match=r"'Falling' keeps .* Disk Cache.*procanim film"):
        api.film(scene, tmp_path / "film.mp4")

    late = pictures(make({"file": blend, "frames": "5"}).path)[0]
    whole = pictures(make(blend).path)
    assert np.abs(whole[-1] - late).mean() < np.abs(whole[-1] - whole[0]).mean() / 3
    assert not (tmp_path / "renders").exists()

    notes = []
    make(blend, size=(32, 18), notify=notes.append)
    assert not notes
    make(shutil.copy(blend, tmp_path / "next.blend"), size=(32, 18), notify=notes.append)
    assert re.search(r"dropped shots take .* kB .*: fall_Scene-.*32x18, fall_Scene", notes[0])


def test_what_cannot_work_is_refused_before_any_work(make, tmp_path, media):
    api.add("flock", count=5)
    save(tmp_path / "blind.blend")
    good, clip = stage(tmp_path / "good.blend", frames=(1, 24)), media / "ramp.mp4"
    output = tmp_path / "out #1" / "film {1}.mp4"
    output.parent.mkdir()
    shutil.copy(clip, output)
    (tmp_path / "half.mp4").write_bytes(clip.read_bytes()[:2000])
    for shot, options, message in [
        (tmp_path / "half.mp4", {}, "half.mp4 is incomplete"),
        (tmp_path / "gone.blend", {}, "no shot file .*gone.blend"),
        (clip, {"music": tmp_path / "gone.wav"}, "no sound file .*gone.wav"),
        (clip, {"sounds": [media / "notes.wav"]}, "notes.wav has no sound"),
        (media / "notes.blend", {}, "Shot 2, notes.blend: Blender cannot open"),
        (media / "bang.wav", {}, "Shot 2, bang.wav: Blender cannot read it as a video"),
        (f"{good}:Scen", {}, "no scene 'Scen'. Did you mean 'Scene'"),
        (tmp_path / "blind.blend", {}, "Shot 2, blind.blend: .* has no camera"),
        ({"file": clip, "frames": "40-51"}, {}, "frames are 1 to 50"),
        (clip, {"fade": 1.5}, "lasts 1 s, and the fades .* take 1.5 s"),
        (clip, {"sounds": [{"file": clip, "at": 2}]}, "starts at 2 s, and the film ends at 2.00"),
        (output, {}, "both a shot and the output"),
        (clip, {"max_seconds": 1.9}, "would last 2.00 s"),
    ]:
        with pytest.raises(api.InputError, match=message):
            make([good, shot], **options)
    assert list(output.parent.iterdir()) == [output]
    assert output.read_bytes() == clip.read_bytes()
    assert not (tmp_path / "procanim_cache").exists()


def test_a_signature_follows_all_that_shows_and_nothing_else(shot):
    def paint(name, value):
        image = bpy.data.images.new(name, 2, 2)
        image.pixels = [value] * 16
        image.save(filepath=str(shot.with_name(name)))
        bpy.data.images.remove(image)

    def textured(name, file):
        obj = mesh_object(name, [(0, 0, 0), (1, 0, 0), (0, 0, 1)], faces=[(0, 1, 2)])
        obj.data.materials.append(bpy.data.materials.new(name))
        tree = compat.node_tree(obj.data.materials[0])
        paint(file, 0.5)
        tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.load(f"//{file}")
        return obj

    library = shot.with_name("library.blend")
    textured("Prop", "far.png")
    save(library)
    reopen(shot)
    with bpy.data.libraries.load(str(library), link=True, relative=True) as (_, linked):
        linked.objects = ["Prop"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    wall = textured("Wall", "near_1.png")
    wall.vertex_groups.new().add([0], 0.5, "REPLACE")
    wall.parent = empty(keys={1: (0, 0, 0), 9: (1, 0, 0)})
    bpy.data.images["near_1.png"].source = "SEQUENCE"
    save(shot)

    def signature():
        reopen(shot)
        found = changes.signature(bpy.data.scenes["Scene"], False)
        reopen(shot)
        return found

    seen = [signature()]
    scene = bpy.context.scene
    scene.frame_set(5)
    scene.cursor.location.x = 3
    bpy.data.objects["Wall"].select_set(True)
    bpy.ops.procanim.film_add_scene()
    bpy.data.scenes.new("Other").collection.objects.link(bpy.data.objects.new("Extra", None))
    save()
    assert signature() == seen[0]

    def edit_library():
        reopen(library)
        bpy.data.objects["Prop"].location.x = 1

    for change in (
        lambda: setattr(bpy.data.meshes["Wall"].vertices[1].co, "x", 1.001),
        lambda: bpy.data.objects["Wall"].vertex_groups[0].add([0], 0.6, "REPLACE"),
        lambda: bpy.data.meshes["Wall"].materials.append(bpy.data.materials["Prop"]),
        lambda: bpy.data.objects["Empty"].keyframe_insert("location", frame=20),
        lambda: setattr(bpy.context.scene.cycles, "samples", 3),
        lambda: paint("near_2.png", 0.1),
        lambda: paint("far.png", 0.1),
        edit_library,
    ):
        change()
        save()
        seen.append(signature())
    assert len(set(seen)) == len(seen)


def test_a_scene_that_is_built_again_has_the_same_signature(shot):
    def built():
        reopen(shot)
        mesh_object("Wall", [(0, 0, 0)])
        save(shot.with_name("built.blend"))
        reopen(shot.with_name("built.blend"))
        return changes.signature(bpy.context.scene, False)

    first = built()
    time.sleep(1)  # A new mesh takes a seed from the clock's second.
    assert built() == first


def test_the_panel_keeps_a_list(shot, media):
    ops, stored = bpy.ops.procanim, bpy.context.scene.procanim_film
    ops.film_add_scene(scene=bpy.data.scenes.new("Other").name)
    ops.film_add_files(directory=str(media), files=[{"name": "square.mov"}, {"name": "ramp.mp4"}])
    ops.film_move(step=-1)
    stored.shots[1].fade = 0.1
    stored.shots_index = 2
    ops.film_remove(which="shots")
    ops.film_add_sounds(directory=str(media), files=[{"name": "bang.wav"}])
    stored.sounds[0].at, stored.fps, stored.shots[0].custom_range = 0.3, "30", True
    bpy.data.scenes["Other"].name = "Renamed"
    ops.film_save(filepath="//cut")
    saved = shot_list.load(shot.with_name("cut.toml"))
    assert [(s.name, s.frames, s.fade) for s in saved.shots] == [
        ("shot.blend:Renamed", (1, 250), 0),
        ("square.mov", None, 0.1),
    ]
    assert (saved.sounds[0].at, saved.fps, Path(saved.output).name) == (0.3, 30, "film.mp4")

    before = store.read(bpy.context.scene)
    bpy.context.scene.property_unset("procanim_film")
    ops.film_load(filepath="//cut.toml")
    assert store.read(bpy.context.scene) == before
    bpy.data.scenes.remove(bpy.data.scenes["Renamed"])
    with pytest.raises(RuntimeError, match="Shot 1 has no scene or file"):
        ops.make_film()


@pytest.mark.exhaustive
def test_only_what_changed_is_baked_and_rendered(tmp_path, media, capfd, monkeypatch):
    procanim_addon.register()
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        blends.start_empty()
        api.add("flock", count=20, name="Flock")
        stage(tmp_path / f"{name}.blend")
    on_disk = (tmp_path / "b.blend").read_bytes()
    bpy.context.scene.frame_end = 4  # b.blend is open, and this is not saved.

    film = api.film(["a.blend", bpy.context.scene], "film.mp4")
    assert (film.rendered, streams(film.path)[0]["nb_frames"]) == (
        ("a.blend", "b.blend:Scene"),
        "7",
    )
    assert api.status("Flock").state == "baked"
    assert (tmp_path / "b.blend").read_bytes() == on_disk
    assert not list(tmp_path.glob(".*"))

    save()
    monkeypatch.setattr(executor, "SecondBlender", ThisBlender)
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path / "moved"))
    stamps = {path: path.stat().st_mtime_ns for path in Path().glob("film_shots/*/*")}
    Path("film.toml").write_text('output = "film.mp4"\nshot = ["a.blend", "b.blend"]')
    assert cli.main(["film", "film.toml", "--sound", f"{media / 'bang.wav'}@0.1"]) == 0
    assert "rendered: 0; unchanged: 2" in capfd.readouterr().out
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    assert np.argmax(loudness("film.mp4", 4000) > 0.03) == pytest.approx(10, abs=1)
    reopen(tmp_path / "a.blend")
    assert api.status("Flock").state == "baked"

    reopen(Path("b.blend").absolute())
    api.update("Flock", scale=4)
    assert api.film(["b.blend", "a.blend"], "film.mp4").rendered == ("b.blend",)
