"""The `procanim` command."""

import json

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from support.helpers import python, reopen

pytestmark = pytest.mark.each_bpy

LEADER = "# t x y z\n0 0 0 0\n0.5 4 2 0\n1 4 2 4\n"


@pytest.fixture
def run(scene, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "path.txt").write_text(LEADER)

    def run(line, code=0):
        capfd.readouterr()
        result = cli.main(line.split())
        out, err = capfd.readouterr()
        assert result == code, err
        return out, err

    return run


def test_new_bake_info_render(run, tmp_path):
    run("new follow_leader -o shots/a.blend --set count=50")
    reopen(tmp_path / "shots/a.blend")
    api.simulations()[0].name = "My.Flock"
    bpy.context.scene.render.resolution_percentage = 5
    bpy.ops.wm.save_mainfile()
    assert "not baked" in run("render shots/a.blend -o a.mp4", code=2)[1]

    run("bake shots/a.blend --object My.Flock --set My.Flock.cohesion=2.5 --frames 1-4")
    [flock] = json.loads(run("info shots/a.blend --json")[0])["simulations"]
    assert (flock["name"], flock["state"], flock["frames_done"]) == ("My.Flock", "baked", 4)
    assert (flock["settings"]["cohesion"], flock["settings"]["count"]) == (2.5, 50)
    assert flock["folder"] in run("bake shots/a.blend --resume --frames 1-4")[0]

    assert "missing" in run("render shots/a.blend -o a.mp4 --frames 1-5", code=1)[1]
    run("render shots/a.blend -o a.mp4 --frames 2-3 --quality draft")
    assert b"avc1" in (tmp_path / "a.mp4").read_bytes()
    assert "120 of frames 1-120" in run("bake shots/a.blend --resume")[0]


def test_another_scene_is_baked_with_its_own_range(run, tmp_path):
    other = bpy.data.scenes.new("Other")
    other.frame_end = 3
    other.collection.objects.link(api.add("flock", count=5))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert "baked, 3 of frames 1-3" in run("bake a.blend --scene Other")[0]


@pytest.mark.parametrize("preset", ["murmuration", "fish_school", "follow_leader"])
@pytest.mark.exhaustive
def test_each_demo_shows_its_flock(run, tmp_path, preset):
    from procanim_addon.blender.pipeline.video import pixels

    assert preset in run("presets")[0]
    pictures = []
    for scale in ("", "--set scale=0 --set count=1"):
        run(f"demo {preset} --frames 1-1 --keep-frames png {scale}")
        pictures.append(pixels(tmp_path / f"{preset}_frames" / "frame_0001.png"))
    assert (tmp_path / f"{preset}.mp4").stat().st_size > 5000
    assert np.mean(np.abs(pictures[0] - pictures[1]).max(axis=2) > 0.1) > 0.02
    assert not list(tmp_path.glob("**/*.ply"))


def test_flock_from_a_leader_file(run, tmp_path):
    flags = "--nboids 40 --collision 2 --velocitym 3 --centering 4 --follow 5 --range 1.5"
    _, err = run(f"flock --leader path.txt --loops 2 --up y {flags} -o out.blend")
    assert "clos" in err
    reopen(tmp_path / "out.blend")
    [flock] = api.simulations()
    values = api.settings(flock)
    assert [values[name] for name in cli.FLOCK_FLAGS.values()] == [40, 2, 3, 4, 5, 1.5]
    assert (api.status(flock).state, values["frame_end"]) == ("baked", 73)
    bpy.context.scene.frame_set(25 + 36)
    assert tuple(values["leader"].location) == pytest.approx((4, -4, 2))
    centre = api.read_frame(flock, 25 + 36)["position"].mean(axis=0)
    assert np.linalg.norm(centre - (4, -4, 2)) < 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("bkae", "invalid choice"),
        ("demo murmeration", "Did you mean 'murmuration'"),
        ("demo --frames 9-3", "not a range"),
        ("demo -o out.avi", "ending in .mp4"),
        ("demo -o path.txt/out.mp4", "Cannot write in"),
        ("new follow_leader -o a.blend --set cohesion", "NAME.setting=VALUE"),
        ("new follow_leader -o a.blend --set Nobody.cohesion=1", "no object 'Nobody'"),
        ("bake missing.blend", "no file"),
        ("bake path.txt", "give it a .blend"),
        ("info", "Name a .blend"),
        ("flock --leader missing.txt -o a.blend", "no file"),
        ("flock --leader path.txt --loops 0 -o a.blend", "1 or more"),
        ("flock --leader path.txt --range -1 -o a.blend", "range cannot be"),
        ("flock --leader path.txt --nboids 1000000000 -o a.blend", "GB of memory"),
        (
            "flock --leader path.txt --collision 0 --velocitym 0 --centering 0 --follow 0 -o a.mp4",
            "weights are zero",
        ),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(run, tmp_path, line, message):
    _, err = run(line, code=2)
    assert message in err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["path.txt"]


def test_no_file_is_overwritten_by_new_or_by_a_refused_bake(run, tmp_path):
    run("new follow_leader -o a.blend")
    before = (tmp_path / "a.blend").read_bytes()
    assert "--force" in run("new fish_school -o a.blend", code=2)[1]
    run("bake a.blend --set min_speed=99", code=2)
    assert (tmp_path / "a.blend").read_bytes() == before


def test_a_files_scripts_run_only_when_trusted(run, tmp_path):
    flock = api.add("flock", preset="follow_leader", count=5, preroll=0)
    api.settings(flock)["leader"].driver_add("delta_location", 0).driver.expression = "[frame][0]"
    script = bpy.data.texts.new("mine.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    script.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert "--trust-scripts" in run("bake a.blend", code=2)[1]
    assert not (tmp_path / "ran").exists()
    run("bake a.blend --trust-scripts")
    assert (tmp_path / "ran").exists()


def test_the_console_script_prints_json_and_nothing_else(run, tmp_path):
    run("new follow_leader -o a.blend")
    program = "from procanim_addon import cli; cli.run()"
    report = json.loads(python(program, "info", tmp_path / "a.blend", "--json"))
    assert report["simulations"][0]["state"] == "not baked"
