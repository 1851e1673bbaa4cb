"""Killed workers, full disks and cut files lose no finished frame, for every kind."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking, storage
from procanim_addon.core.base import resources
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.runtime import child
from procanim_addon.core.solvers.registry import KINDS
from support import warm_workers
from support.helpers import (
    assert_plays,
    drawn_at,
    frame_file,
    frame_files,
    joints,
    reopen,
    save,
    shown,
)
from support.mesh_rig import sample
from support.promise_rig import (
    also_motion,
    artists_data,
    differing,
    finish,
    finished_files,
    half_bake,
    is_alive,
    linux_only,
    sim,
    spread,
    start,
)
from support.simulation_cases import CASES

DYING = Path(warm_workers.__file__).with_name("dying_worker.py")
KILLS, PAGE = 20, 4096
sweep = pytest.mark.parametrize(
    "case",
    [pytest.param(kind, marks=[] if kind == "flock" else pytest.mark.exhaustive) for kind in CASES],
    indirect=True,
)


@pytest.fixture
def long(case, shot):
    """A small simulation, with enough frames for every kill to fall before the end."""
    bpy.context.scene.frame_end = 48
    return case.build()


def unbroken_bake(obj, as_after):
    """Return the finished files of a whole bake, and the sizes of all. It is left not baked."""
    files = finished_files(as_after(api.bake, obj))
    sizes = Bake(api.status(obj).folder).sizes()
    api.free(obj)
    return files, sizes


def assert_kept(obj, before, whole):
    """Assert that the frames finished before are intact, and return what is finished now."""
    now = finished_files(obj)
    assert before.keys() <= now.keys()
    assert not differing(now, {name: whole[name] for name in now})
    if now:
        assert api.status(obj).can_resume
        last = api.status(obj).frames_done
        expected = drawn_at(api.read_frame(obj, last))
        np.testing.assert_allclose(shown(obj, last)[:, :3, 3], expected, atol=1e-4)
    assert not list(storage.root().glob("*/*.tmp"))
    return now


def moments(sizes, keyed, random):
    """Return kills: a way to die, how the name of the file in hand starts, and which such file."""
    stems = sorted({re.sub(r"[-\d]*\..*", "", name) for name in sizes} - {"lock"})
    once = [stem for stem in stems if stem.startswith("static")]
    often = [*(stem for stem in stems if stem not in once), "phase" if keyed else "checkpoint"]
    drawn = [("starting", "", share) for share in random.uniform(size=3)]
    drawn += [("writing", stem, 1) for stem in once]
    ways = [(way, stem) for way in ("writing", "renaming") for stem in often]
    turns = itertools.cycle(random.permutation(ways).tolist())
    while len(drawn) < KILLS:
        drawn.append((*next(turns), 1 if keyed else random.integers(1, 4)))
    return drawn


@linux_only
@sweep
@pytest.mark.one_bpy
def test_a_worker_killed_at_twenty_moments(long, as_after, monkeypatch):
    whole, sizes = unbroken_bake(long, as_after)
    data, kept, random = artists_data(), {}, np.random.default_rng(20)
    monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", "0")
    for way, stem, when in moments(
        sizes, not KINDS[long.procanim.kind].result.frame_by_frame, random
    ):
        with monkeypatch.context() as patch:
            if way == "starting":
                patch.setattr(child, "subprocess", subprocess)
                run = start(long, until=0, resume=True)
            else:
                patch.setenv(warm_workers.PRELUDE, str(DYING))
                patch.setenv("PROCANIM_TEST_DEATH", f"{way} {stem} {when} {random.integers(1, 12)}")
                run = baking.BakeRun(long, resume=True)
        if way == "starting":
            time.sleep(0.3 * when)
            os.kill(run.worker_pid, signal.SIGKILL)
        with pytest.raises(api.ProcAnimError, match=r"'Sim': the solver stopped.*signal.*Resume"):
            finish(run)
        assert not is_alive(run.worker_pid)
        kept = assert_kept(long, kept, whole)
    assert kept or run.edits_file
    api.bake(long, resume=True)
    assert not differing(finished_files(long), whole)
    assert artists_data() == data


@pytest.fixture
def small_disk(shot):
    """The cache folder, as a disk of its own. None where that cannot be mounted."""
    folder = api.cache_folder()
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if os.geteuid() or subprocess.run(mount, capture_output=True, check=False).returncode:
        yield None
        return
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@linux_only
@sweep
@pytest.mark.one_bpy
@pytest.mark.also_elsewhere
def test_a_disk_that_fills_up_at_several_points(long, small_disk, as_after, monkeypatch):
    whole, sizes = unbroken_bake(long, as_after)
    data, kept, require = artists_data(), {}, resources.require
    monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", "0")
    taken = {name: -(-size // PAGE) * PAGE for name, size in sizes.items()}
    # A crowd's pose table comes before its frames and outweighs them, in the job and in the cache.
    tables = taken.pop("static_poses.ply", 0)
    tables += tables and sum(array.nbytes for array in sample(long).job.static.values()) + 8 * PAGE
    total = sum(taken.values())

    def fill_after_the_estimate(*needs):
        require(*needs)
        with (small_disk / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(small_disk).free - room)

    for room in (0, PAGE, 3 * PAGE, 8 * PAGE, total // 10, total // 5, tables + total // 4):
        with monkeypatch.context() as patch:
            if small_disk:
                patch.setattr(resources, "require", fill_after_the_estimate)
            else:
                patch.setenv(warm_workers.PRELUDE, str(DYING))
                files = (
                    3
                    if not KINDS[long.procanim.kind].result.frame_by_frame
                    else 1 + 60 * room // total
                )
                patch.setenv("PROCANIM_TEST_DEATH", f"full - {files} 1")
            with pytest.raises(api.ProcAnimError, match=r"'Sim': cannot write.*Free some disk"):
                api.bake(long, resume=True)
        assert not baking.running
        kept = assert_kept(long, kept, whole)
        if small_disk:
            (small_disk / "filler").unlink()
    assert kept or not KINDS[long.procanim.kind].result.frame_by_frame
    api.bake(long, resume=True)
    assert not differing(finished_files(long), whole)
    assert artists_data() == data


def cut(path, left):
    """Truncate a file, as a copy that broke off would. Other links to it stay whole."""
    kept = path.read_bytes()[:left]
    path.unlink()
    path.write_bytes(kept)


def test_resume_mends_lost_and_cut_frames(baked):
    whole, folder = frame_files(baked), api.status(baked).folder
    # Each output loses one frame and has another cut short.
    series = [name.replace("_1.", "_{}.") for name in sorted(whole) if "_1." in name]
    for index, name in enumerate(series):
        (folder / name.format(3 + index)).unlink()
        cut(folder / name.format(7 + index), -9)
    state = api.status(baked)
    assert (state.state, state.frames_done) == ("partly baked", 12 - 2 * len(series))
    with pytest.raises(api.ProcAnimError, match=r"frame 7 is missing.*Resume"):
        api.read_frame(baked, 7)
    api.bake(baked, resume=True)
    assert not differing(frame_files(baked), whole)


@pytest.mark.parametrize("case", ["motion"], indirect=True)
@pytest.mark.parametrize("left", [0, 200, -9])
def test_resume_mends_a_cut_action_and_graph(baked, left):
    whole, folder, pose = finished_files(baked), api.status(baked).folder, joints(baked, 9)
    cut(folder / "action.npz", left)
    cut(folder / "graph.npz", left)
    np.testing.assert_equal(joints(baked, 9), pose)
    assert api.status(baked).state == "cache missing"
    api.bake(baked, resume=True)
    assert not differing(finished_files(baked), whole)


@spread("left", 0, 200, -9)
def test_a_cut_checkpoint_costs_only_time(large, unbroken, as_after, left):
    cut(api.status(as_after(half_bake, large)).folder / "checkpoint.npz", left)
    api.bake(large, resume=True)
    assert not differing(frame_files(large), unbroken)


@also_motion
@pytest.mark.parametrize("left", [0, 200])
def test_a_cut_manifest_loses_nothing(baked, shot, tmp_path, left):
    whole, folder = finished_files(baked), api.status(baked).folder
    save()
    cut(folder / "bake.json", left)
    reopen(shot)
    api.bake(sim(), resume=True)
    assert (api.status(sim()).state, api.status(sim()).folder) == ("baked", folder)
    save(tmp_path / "other" / "shot.blend")
    shutil.rmtree(shot.parent)
    assert not differing(finished_files(sim()), whole)
    assert_plays(sim(), 12)


def test_an_unfinished_bake_resumes_from_a_cut_manifest(large, unbroken, as_after):
    before = api.status(as_after(half_bake, large))
    first_written = (before.folder / frame_file(large, 1)).stat().st_mtime_ns
    cut(before.folder / "bake.json", 200)
    assert api.status(large).frames_done == before.frames_done
    api.bake(large, resume=True)
    assert (before.folder / frame_file(large, 1)).stat().st_mtime_ns == first_written
    assert not differing(frame_files(large), unbroken)
    assert json.loads((before.folder / "bake.json").read_bytes())["finished"] > before.frames_done
