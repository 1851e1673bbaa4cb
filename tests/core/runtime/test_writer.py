"""Several frames are written at once, within a bound on memory, and counted only in order."""

import errno
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from procanim_addon.core.base.stopwatch import Stopwatch
from procanim_addon.core.cache import bake_folder, ply
from procanim_addon.core.cache.manifest import Manifest
from procanim_addon.core.compute import pool
from procanim_addon.core.runtime import writer
from procanim_addon.core.solvers.registry import KINDS

PATIENCE, FRAME_BYTES = 60, 1200


class Rig:
    """A writer with four threads, that has written frames 1 to 4. It holds those in `held`."""

    def __init__(self, folder, monkeypatch, room=10**9, held=(), failing=()):
        monkeypatch.setattr(pool, "THREADS", 8)
        monkeypatch.setattr(writer, "_SLOW_SECONDS", PATIENCE)
        self.gate, self.written = threading.Event(), defaultdict(threading.Event)
        self.bake, write = bake_folder.Bake(folder), ply.write

        def held_write(path, *args):
            frame = int(path.stem.rpartition("_")[2])
            assert frame not in held or self.gate.wait(PATIENCE)
            if frame in failing:
                raise OSError(errno.ENOSPC, "full")
            write(path, *args)
            self.written[frame].set()

        monkeypatch.setattr(ply, "write", held_write)
        members = [(self.bake, Manifest("flock", "", 24, 1, 20, {}, "", ""))]
        self.writer = writer.Writer(KINDS["flock"].result, members, -1, room, Stopwatch())
        for frame in range(1, 5):
            self.add(frame)
            self.writer._queue._writes[-1][0].result()

    def add(self, frame, count=100):
        self.written[frame].clear()
        self.writer.frame(frame, {"points": np.full(count, frame, [(a, "<f4") for a in "xyz"])})

    def add_and_wait(self, frame, count=100):
        self.add(frame, count)
        assert self.written[frame].wait(PATIENCE)


def test_frames_that_overtake_one_are_not_counted_and_nor_is_a_checkpoint(tmp_path, monkeypatch):
    rig = Rig(tmp_path, monkeypatch, held=[5])
    rig.add(5)
    rig.add_and_wait(6)
    rig.writer.checkpoint(6, {})
    rig.add_and_wait(7)
    assert (rig.bake.manifest().finished, rig.bake.checkpoint.exists()) == (4, False)
    rig.gate.set()
    rig.writer.close()
    assert (rig.bake.manifest().finished, rig.bake.checkpoint.exists()) == (7, True)


def test_a_full_disk_keeps_the_frames_before_it_and_frees_those_after(tmp_path, monkeypatch):
    rig = Rig(tmp_path, monkeypatch, held=[5, 6], failing=[6])
    rig.add(5)
    rig.add(6)
    rig.add_and_wait(7)
    rig.writer.checkpoint(7, {})
    rig.gate.set()
    with pytest.raises(OSError, match="full"):
        rig.writer.close()
    assert rig.bake.manifest().finished == 5
    frames = {f"points_{frame}.ply" for frame in range(1, 6)}
    assert {path.name for path in tmp_path.iterdir()} == frames | {"bake.json", "bake.json.bak"}


@pytest.mark.parametrize(("room", "at_once"), [(0, 1), (2 * FRAME_BYTES, 2), (10**9, 4)])
def test_the_solver_waits_for_room(tmp_path, monkeypatch, room, at_once):
    rig = Rig(tmp_path, monkeypatch, room, held=[5])
    rig.add(5)
    for frame in range(6, 5 + at_once):
        rig.add_and_wait(frame)
    with ThreadPoolExecutor(1) as solver:
        one_more = solver.submit(rig.add_and_wait, 5 + at_once)
        overtook = rig.written[5 + at_once].wait(0.1)
        rig.gate.set()
        one_more.result()
    rig.writer.close()
    assert (overtook, rig.bake.manifest().finished) == (False, 5 + at_once)


def test_a_large_frame_that_overtakes_gives_every_frame_a_preview(tmp_path, monkeypatch):
    rig = Rig(tmp_path, monkeypatch, held=[5])
    monkeypatch.setattr(bake_folder, "PREVIEW_POINTS", 150)
    rig.add(5)
    rig.add_and_wait(6, count=200)
    rig.add_and_wait(7)
    rig.gate.set()
    rig.writer.close()
    previews = [ply.read(rig.bake.frame_path("points_preview", f))["position"] for f in (5, 6, 7)]
    assert [(len(each), each[0, 0]) for each in previews] == [(100, 5), (150, 6), (100, 7)]
