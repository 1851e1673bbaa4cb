"""`--scheduler`, on a real Dask scheduler with two worker processes."""

import shutil
import socket
import sys
from collections import defaultdict
from dataclasses import replace

import bpy
import numpy as np
import pytest

import procanim_addon
from procanim_addon import api, cli, terminal
from procanim_addon.blender.bake import executor
from procanim_addon.blender.base import compat
from procanim_addon.blender.pipeline.video import pixels
from procanim_addon.core.runtime.cluster.connection import Connection
from procanim_addon.core.runtime.tasks import Task
from support.chains import hail, hammock
from support.cluster_rig import Farm, is_over, until
from support.helpers import bake_folders, camera, empty, frame_files, joints, save
from support.layers import all_files, layers, states
from support.simulation_cases import CASES

pytestmark = pytest.mark.exhaustive


@pytest.fixture(scope="module")
def _farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("dask"))
    try:
        farm.start()
        yield farm
    finally:
        farm.close()


@pytest.fixture
def farm(_farm):
    _farm.gate.open()
    for name in set(_farm.workers) - {"a", "b"}:
        _farm.dismiss(name)
    for name in {"a", "b"} - set(_farm.workers):
        _farm.hire(name)
    _farm.settle()
    return _farm


@pytest.fixture
def blend(tmp_path):
    """A saved file. Not `shot`, since Blender's version plays no part and one bpy will do."""
    procanim_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1001, 1008
    path = tmp_path / "a #1 é" / "shot.blend"
    save(path)
    return path


def command(capfd, *arguments, code=0):
    capfd.readouterr()
    result = cli.main(list(map(str, arguments)))
    out, err = capfd.readouterr()
    assert result == code, err
    return out + err


def beside(blend):
    return {path.name for path in blend.parent.iterdir()} - {"shot.blend", "shot.blend1"}


def pictures(folder):
    return np.array([pixels(path) for path in sorted(folder.glob("frame_*"))])


def stream(video):
    """Return an mp4's pictures, without its date."""
    content = video.read_bytes()
    start = content.index(b"mdat") - 4
    return content[start : start + int.from_bytes(content[start : start + 4])]


class Watch:
    """A `progress` that notes who is at work, and calls `act` once `when` holds."""

    def __init__(self, farm, when=lambda _: False, act=None):
        self.farm, self.when, self.act = farm, when, act
        self.blenders, self.peak, self.seen, self.notes = defaultdict(set), 0, [], []

    def __call__(self, progress):
        self.seen.append(progress)
        counts = [0]
        for name in self.farm.workers:
            running = self.farm.blenders(name)
            assert len(running) <= 1, "a worker with four threads does one task at a time"
            self.blenders[name].update(running)
            counts.append(len(running))
        self.peak = max(self.peak, sum(counts))
        if self.act and self.when(progress):
            act, self.act = self.act, None
            act()


def kill_a_busy_worker(farm):
    """Kill a worker that runs a Blender, and return all the processes that it had started."""
    name = next(name for name in farm.workers if farm.blenders(name))
    orphans = farm.workers[name].children(recursive=True)
    farm.dismiss(name)
    return orphans


def interrupt():
    raise KeyboardInterrupt


def test_dependent_bakes_equal_local_ones(farm, blend, capfd, tmp_path):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 12
    walker = CASES["motion"].build()
    walker.name = "Walker"
    hat = empty("Hat")
    hat.parent, hat.parent_type, hat.parent_bone = walker, "BONE", walker.data.bones[0].name
    # The workers must be told to run it, and must still end once they have.
    hat.driver_add("delta_location", 0).driver.expression = "[frame][0] / 9"
    api.add("flock", name="Flies", count=50, leader=hat)
    blast = CASES["explosion"].build(volume=False)
    blast.name = "Blast"
    api.add("emitter", name="Ash", burst=50, drag=2, gas=blast)
    net = api.add_collider(hammock("Net", gas=blast))
    for name in ("Flies", "Blast", "Ash"):
        api.update(name, colliders=[])
    hail(height=1.05, colliders=[net])
    save()
    local = shutil.copytree(blend.parent, tmp_path / "local") / blend.name

    def results():
        names = "Flies", "Blast", "Ash", "Net", "Hail"
        assert {api.status(obj).state for obj in api.simulations()} == {"baked"}
        assert api.settings("Flies")["cohesion"] == 2.5
        pose = np.array(list(joints(bpy.data.objects["Walker"], 8).values())).tobytes()
        return pose, *map(frame_files, names)

    options = "--set", "Flies.cohesion=2.5", "--frames", "1-8", "--trust-scripts"
    command(capfd, "bake", local, *options)
    expected = results()
    said = command(capfd, "bake", blend, *options, "--scheduler", farm.address)
    assert "Baking Ash: 8 / 8" in said
    bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=True)
    assert results() == expected
    assert len(expected[1]) == 8
    assert beside(blend) == {"procanim_cache"}
    folders = bake_folders(blend)
    assert folders == {api.status(obj).folder for obj in api.simulations()}

    # Nothing is left to resume; and a refusal by a worker is bad input, which changes nothing.
    command(capfd, "bake", blend, *options, "--resume", "--scheduler", farm.address)
    saved = blend.read_bytes()
    options = "--object", "Ash", "--set", "Ash.source=faces", "--scheduler", farm.address
    assert "'Ash': " in command(capfd, "bake", blend, *options, code=2)
    assert (blend.read_bytes(), bake_folders(blend)) == (saved, folders)


def test_a_bake_outlives_ctrl_c_and_a_killed_worker(farm, blend):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 20
    flock = CASES["flock"].build()
    api.bake(flock)
    expected, earlier = frame_files(flock), api.status(flock).folder

    farm.gate.shut(2)
    watch = Watch(farm, lambda now: now.done >= 2, interrupt)
    with pytest.raises(KeyboardInterrupt):
        api.bake(progress=watch, scheduler=farm.address)
    assert not farm.at_work()
    stopped = api.status(flock)
    assert (stopped.state, stopped.can_resume, stopped.can_restore) == ("partly baked", True, True)
    assert bake_folders(blend) == {earlier, stopped.folder}
    first = (stopped.folder / "points_1.ply").stat().st_mtime_ns

    orphans = []

    def kill():
        orphans.extend(kill_a_busy_worker(farm))
        until(lambda: all(map(is_over, orphans)))
        farm.gate.open()

    farm.gate.shut(11)
    watch = Watch(farm, lambda now: now.done > stopped.frames_done, kill)
    api.bake(resume=True, progress=watch, notify=watch.notes.append, scheduler=farm.address)
    assert len(orphans) == 2  # Its Blender and its solver.
    assert ["is gone. Going on with Sim" in note for note in watch.notes] == [True]
    assert all(watch.blenders[name] for name in "ab")
    assert api.status(flock).state == "baked"
    assert frame_files(flock) == expected
    assert bake_folders(blend) == {stopped.folder}
    assert (stopped.folder / "points_1.ply").stat().st_mtime_ns == first
    records = {"bake.json", "bake.json.bak", "lock"}
    assert {path.name for path in stopped.folder.iterdir()} == {*expected, *records}
    assert beside(blend) == {"procanim_cache"}


def test_a_group_is_one_task_that_can_be_resumed(farm, blend):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 20
    net, top = layers()
    api.add_collider(top)
    stones = hail(height=1.15)
    api.bake()
    expected = all_files("Net", "Cloth", "Hail")
    api.free()

    farm.gate.shut(2)
    watch = Watch(farm, lambda now: now.done >= 2, interrupt)
    with pytest.raises(KeyboardInterrupt):
        api.bake(progress=watch, scheduler=farm.address)
    assert watch.peak == 1
    assert states(net, top, stones) == ["partly baked", "partly baked", "not baked"]
    begun = bake_folders(blend)
    farm.gate.open()
    api.bake(resume=True, scheduler=farm.address)
    assert states(net, top, stones) == ["baked"] * 3
    assert {api.status(obj).folder for obj in (net, top)} == begun
    assert all_files("Net", "Cloth", "Hail") == expected


def test_a_render_goes_on_from_a_local_one_and_outlives_a_killed_worker(farm, blend):
    scene = bpy.context.scene
    api.add("flock", count=80, leader=empty(keys={1001: (0, 0, 0), 1008: (4, 0, 0)}), scale=3)
    # Blender's own physics, unbaked, is right only if the frames before have been played.
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 3))
    bpy.ops.rigidbody.object_add()
    cache = scene.rigidbody_world.point_cache
    cache.frame_start, cache.frame_end = 1001, 1008
    camera((0, -20, 0), size=(224, 168))
    api.bake()
    video = blend.with_name("out.mp4")
    api.render(blend.with_name("local.mp4"), keep_frames="exr")
    with pytest.raises(KeyboardInterrupt):
        api.render(video, None, "final", "exr", lambda now: now.done == 2 and interrupt())
    unfinished = blend.with_name("out_unfinished_final")
    first = (unfinished / "frame_1001.exr").stat().st_mtime_ns
    scene.rigidbody_world.substeps_per_frame += 0  # Drops what the local renders have cached.
    scene.frame_set(1001)

    orphans = []
    watch = Watch(
        farm,
        lambda _: len(list(unfinished.glob("frame_*.png"))) > 2 and watch.peak == 2,
        lambda: orphans.extend(kill_a_busy_worker(farm)),
    )
    api.render(video, None, "final", "exr", watch, farm.address, watch.notes.append)
    assert orphans
    assert all(map(is_over, orphans))
    assert not farm.at_work()
    assert ["is gone. Going on with frames" in note for note in watch.notes] == [True]
    assert watch.peak == 2
    counts = [now.done for now in watch.seen]
    assert (counts, counts[-1]) == (sorted(counts), 8)
    expected = pictures(blend.with_name("local_frames"))
    assert len(expected) == 8
    assert np.abs(np.diff(expected, axis=0)).max(axis=(1, 2, 3)).min() > 0.1
    np.testing.assert_array_equal(pictures(blend.with_name("out_frames")), expected)
    assert (blend.with_name("out_frames") / "frame_1001.exr").stat().st_mtime_ns == first
    assert stream(video) == stream(blend.with_name("local.mp4"))
    assert {name for name in beside(blend) if "local" not in name} == {
        *("procanim_cache", "out.mp4", "out_frames")
    }

    scene.objects["Cube"].modifiers.new("Cloth", "CLOTH").point_cache.use_disk_cache = True
    with pytest.raises(api.InputError, match="Disk Cache"):
        api.render(video, scheduler=farm.address)


def test_a_wedge_equals_a_local_one(farm, blend):
    bpy.context.scene.frame_end = 1002
    api.add("flock", count=30, scale=3)
    camera((0, -20, 0), size=(48, 32))
    watch, vary = Watch(farm), {"seed": [1, 2]}
    api.wedge(vary, "//local")
    api.wedge(vary, "//spread", scheduler=farm.address, progress=watch)
    assert watch.peak == 2
    assert {"variant 1 of 2", "variant 2 of 2"} <= {now.name for now in watch.seen}
    local, spread = (
        [pixels(path) for path in sorted(blend.with_name(name).rglob("*.png"))]
        for name in ("local", "spread")
    )
    assert len(local) >= 5  # Two frames of each, and the sheet.
    np.testing.assert_equal(spread, local)


def test_unfit_workers_are_left_out_or_explained(farm, blend, monkeypatch):
    def refusal(task):
        notes = []
        with (
            executor.for_scheduler(farm.address) as cluster,
            pytest.raises(api.InputError) as caught,
        ):
            cluster.run([task], lambda _: None, notes.append)
        assert str(caught.value).startswith("No worker can do the work. The one at tcp://127.0.0.1")
        assert len(notes) == len(farm.workers) - 1
        return " ".join([*notes, str(caught.value)])

    farm.hire("lacking", procanim=False)
    farm.hire("lost", PROCANIM_BLENDER=str(blend.with_name("blender")))
    farm.dismiss("b")
    farm.settle()
    task, own = Task("blender.pipeline.cluster.frames:render_frames", "work"), executor.versions()
    unseen = refusal(replace(task, blend=str(blend.with_name("elsewhere.blend"))))
    assert f"cannot see or read {blend.with_name('elsewhere.blend')}" in unseen
    assert "lacks ProcAnim" in unseen
    monkeypatch.setattr(executor, "versions", lambda: replace(own, code="other"))
    assert "another version of ProcAnim" in refusal(task)
    monkeypatch.setattr(executor, "versions", lambda: replace(own, blender="3.6"))
    said = refusal(task)
    assert f"has Blender {own.blender}, not 3.6" in said
    assert "Set PROCANIM_BLENDER" in said

    for name in list(farm.workers):
        farm.dismiss(name)
    farm.settle()
    with pytest.raises(
        api.InputError,
        match=f"no workers.*dask worker {farm.address} --host HOST --dashboard-address 127",
    ):
        executor.for_scheduler(farm.address).__enter__()


def test_a_worker_that_lacks_a_texture_names_it(farm, blend, monkeypatch):
    texture = blend.parent.parent / "sky é.png"
    bpy.data.images.new("Sky", 2, 2).save(filepath=str(texture))
    bpy.context.scene.world = bpy.data.worlds.new("World")
    tree = compat.node_tree(bpy.context.scene.world)
    tree.nodes.new("ShaderNodeTexEnvironment").image = bpy.data.images.load(str(texture))
    tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.new("Lost", 2, 2)
    bpy.data.images["Lost"].source, bpy.data.images["Lost"].filepath = "FILE", "//nowhere.png"
    camera((0, -20, 0), size=(16, 16))
    send, hidden = Connection.send, texture.with_suffix(".hidden")

    def send_elsewhere(*arguments):
        """Hide the texture once the caller has seen it, since the workers share this disk."""
        if texture.exists():
            texture.rename(hidden)
        return send(*arguments)

    monkeypatch.setattr(Connection, "send", send_elsewhere)
    with pytest.raises(api.InputError, match=r"cannot see or read \S+/sky é.png\. Keep"):
        api.render(blend.with_name("out.mp4"), scheduler=farm.address, notify=len)
    assert not beside(blend)


@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_a_scheduler_that_does_not_answer(blend, capfd, listens, monkeypatch):
    monkeypatch.setattr("procanim_addon.core.runtime.cluster.connection._CONNECT_SECONDS", 0.3)
    api.add("flock", count=5)
    save()
    saved = blend.read_bytes()
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        said = command(capfd, "bake", blend, "--set", "count=6", "--scheduler", address, code=2)
    assert said.startswith(f"procanim: No Dask scheduler answers at {address}.")
    assert "`dask scheduler --host HOST --dashboard-address 127.0.0.1:0`" in said
    assert said.count("\n") == 1
    assert (blend.read_bytes(), beside(blend)) == (saved, set())


def test_tasks_side_by_side_share_a_line_and_do_not_flood_a_log(capsys, monkeypatch):
    def shown():
        line = terminal.ProgressLine()
        for name in "ABABAB":
            line(api.Progress(name, "baking", 1, 4))
        line(api.Progress("A", "rendering", 2, 4))
        line(api.Progress("B", "baking", 4, 4))
        return capsys.readouterr().err

    assert shown().splitlines() == [
        *("Baking A: 1 / 4", "Baking B: 1 / 4", "Rendering A: 2 / 4", "Baking B: 4 / 4")
    ]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\rRendering A: 2 / 4 | Baking B: 1 / 4\rBaking B: 4 / 4   " in shown()


def test_refusals_before_any_connection(blend, monkeypatch):
    api.add("flock", count=5)
    monkeypatch.setitem(sys.modules, "distributed", None)  # As in the extension.
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        for wrong in ("", "127.0.0.1", f"http://{address}", f"{address}000", f"{address}/a", 5):
            with pytest.raises(api.InputError, match="is not a scheduler's address"):
                api.bake(scheduler=wrong)
        with pytest.raises(api.InputError, match=r"pip install \"\.\[cluster\]\""):
            api.bake(scheduler=address)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        with pytest.raises(api.InputError, match="not saved"):
            api.bake(api.add("flock"), scheduler=address)


def test_workers_bake_into_a_cache_folder_that_is_not_saved_yet(farm, blend, tmp_path):
    root = api.set_cache_folder(tmp_path / "fast")
    flock = api.add("flock", count=5)
    api.bake(scheduler=farm.address)
    assert (api.status(flock).state, api.status(flock).folder.parent) == ("baked", root)
    assert not beside(blend)
