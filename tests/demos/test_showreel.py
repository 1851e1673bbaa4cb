"""The showreel's list, shots and sounds, and its staged blast. It renders two tiny frames."""

import shutil
import wave

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

import procanim_addon
from procanim_addon import api, cli
from procanim_addon.core.pipeline.film import shot_list, timeline
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.demos.showreel import edit, sources, synth
from support.helpers import go_to

pytestmark = pytest.mark.exhaustive

KEG = next(cut for cut in edit.CUTS if cut.preset == "powder_keg")


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    procanim_addon.register()
    return sources.prepare(tmp_path_factory.mktemp("reel") / "my réel #1.mp4", lambda _: None)


def places(film, fps):
    footage = [timeline.Footage(*shot.frames, edit.FPS, 16, 9) for shot in film.shots]
    return timeline.lay_out(film.shots, footage, fps)


def samples(path):
    with wave.open(str(path)) as wav:
        assert wav.getparams()[:3] == (2, 2, synth.RATE)
        return np.frombuffer(wav.readframes(wav.getnframes()), "<i2").reshape(-1, 2) / 32768


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files}


def test_the_shots_hold_every_kind_and_are_cut_within_their_scenes(listed):
    kinds = set()
    for shot in shot_list.load(listed).shots:
        bpy.ops.wm.open_mainfile(filepath=shot.file)
        scene = bpy.context.scene
        kinds |= {obj.procanim.kind for obj in api.simulations()}
        kinds |= {"curves" for action in bpy.data.actions if "procanim_curves" in action}
        keyed_range = scene.camera.animation_data.action.frame_range
        assert (
            keyed_range[0]
            <= shot.frames[0]
            < shot.frames[1]
            <= min(keyed_range[1], scene.frame_end)
        )
        assert scene.render.fps == edit.FPS
        go_to(shot.frames[0])
        caption = scene.objects["Caption"]
        for corner in caption.bound_box:
            seen = world_to_camera_view(scene, scene.camera, caption.matrix_world @ Vector(corner))
            assert 0.02 < seen.x < 0.98
            assert 0.02 < seen.y < 0.3
    assert kinds == {*KINDS, "curves"}


@pytest.mark.parametrize("fps", [24, 30])
def test_it_is_under_a_minute_and_cut_to_its_music(listed, fps):
    film = shot_list.load(listed)
    ends = np.array([place.end for place in places(film, fps)]) / fps
    assert 25 < ends[-1] < 60
    assert ends == pytest.approx(edit.ends(), abs=0.51 / fps)
    assert len(samples(film.music)) / synth.RATE == pytest.approx(ends[-1], abs=0.51 / fps)
    assert all(cue.frame in range(c.frames[0], c.frames[1]) for c in edit.CUTS for cue in c.cues)


def test_the_mix_does_not_clip_or_click_and_is_loudest_as_the_kegs_go_up(listed):
    film = shot_list.load(listed)
    mix = samples(film.music) * film.music_volume
    for sound in film.sounds:
        effect = samples(sound.file)
        assert np.abs(effect[[0, -1]]).max() < 0.001
        room = mix[round(sound.at * synth.RATE) :][: len(effect)]
        room += sound.volume * effect[: len(room)]
    assert 0.5 < np.abs(mix).max() < 0.95
    assert np.abs(mix[[0, -1]]).max() < 0.01

    index = edit.CUTS.index(KEG)
    bpy.ops.wm.open_mainfile(filepath=film.shots[index].file)
    (charge,) = api.charges("Powder Keg")
    place, frame = places(film, 24)[index], 1 + round(24 * api.charge_settings(charge)["time"])
    blast = place.start + place.frames.index(frame)
    level = np.array([part.std() for part in np.array_split(mix, places(film, 24)[-1].end)])
    assert 0 <= level.argmax() - blast <= 3
    assert level[blast] > 4 * level[blast - 1]
    assert level[12:-12].min() > 0.005


def test_a_recut_is_kept_and_a_second_run_writes_and_renders_nothing(listed, tmp_path, capfd):
    output = tmp_path / "cut.mp4"
    mine = sources.list_for(output)
    shutil.copytree(listed.parent, mine.parent)
    mine.write_text(
        'music = "sounds/music.wav"\n[[shot]]\nfile = "curve_types.blend"\nframes = "9-10"'
    )
    bpy.ops.wm.open_mainfile(filepath=str(mine.with_name("curve_types.blend")))
    bpy.data.curves["Caption"].body = "Mine"
    bpy.ops.wm.save_mainfile()
    mine.with_name("cape.blend").unlink()
    before, command = stamps(mine.parent), ["showreel", "-o", str(output), "--size", "32x18"]
    for rendered in (1, 0):
        assert cli.main(command) == 0
        assert f"32x18 at 24 fps. Shots rendered: {rendered};" in capfd.readouterr().out
        assert stamps(mine.parent) == before

    mine.with_name("curve_types.blend").unlink()
    sources.prepare(output, print)
    assert bpy.data.curves["Caption"].body == "Curves"
    assert stamps(mine.parent).keys() == before.keys()


@pytest.mark.parametrize(
    ("output", "in_the_way", "message"),
    [
        ("reel.mov", "", "ending in .mp4"),
        ("reel.mp4", "reel_sources", "is not a folder"),
        ("reel.mp4", "reel_sources/showreel.toml", "needs mending"),
    ],
)
def test_a_refusal_comes_before_anything_is_written(tmp_path, capfd, output, in_the_way, message):
    if in_the_way:
        (tmp_path / in_the_way).parent.mkdir(exist_ok=True)
        (tmp_path / in_the_way).write_text("mine")
    before = stamps(tmp_path)
    assert cli.main(["showreel", "-o", str(tmp_path / output)]) == 2
    assert message in capfd.readouterr().err
    assert stamps(tmp_path) == before


def test_the_blast_and_nothing_else_blows_the_flags_out_and_scatters_the_doves():
    procanim_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, cursor = bpy.context.scene, np.array((300, -200, 50))
    scene.cursor.location = cursor
    keg = api.add_demo("powder_keg", resolution=28, particle_count=2000, volume=False)
    scene.frame_end = last = edit.BLAST + 18
    api.update("Flags", preroll=2)

    def take():
        for name in ("Powder Keg", "Flags", "Doves"):
            api.bake(name)
        return [
            [api.read_frame(name, frame)["position"] - cursor for name in ("Flags", "Doves")]
            for frame in (edit.BLAST - 2, edit.BLAST + 8, last)
        ]

    before, (flags, _), (_, doves) = take()
    fire = api.read_frame(keg, last)["position"] - cursor
    api.update_charge(api.charges(keg)[0], time=10)
    calm_before, (calm_flags, _), (_, calm_doves) = take()
    for blown, calm in zip(before, calm_before, strict=True):
        assert np.abs(blown - calm).max() < 0.05
    for side in (-1, 1):
        assert (side * flags[:, 0]).max() > (side * calm_flags[:, 0]).max() + 1.5
    assert np.linalg.norm(doves.std(axis=0)) > 1.6 * np.linalg.norm(calm_doves.std(axis=0))

    go_to(last)
    for points in (fire[::20], flags[::10], doves):
        seen = np.array(
            [world_to_camera_view(scene, scene.camera, Vector(p + cursor)) for p in points]
        )
        assert np.all((seen > 0) & (seen < (1, 1, np.inf)), axis=1).mean() > 0.8
    api.free()
