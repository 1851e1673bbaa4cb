"""Memory does not grow with the frames, and a worker ends with its parent."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.core.runtime import workers
from support.gates import Gate
from support.helpers import (
    ROOT,
    frame_files,
    python,
    python_command,
    save,
)
from support.promise_rig import cancel, differing, linux_only, sim, spread, start


@pytest.mark.one_bpy
class TestBounded:
    @pytest.mark.exhaustive
    def test_the_loop_holds_on_to_no_frames_or_chunks(self, case, shot, monkeypatch):
        """Counted in live objects, in the loop itself; the benchmark measures the process."""
        # A real worker would use up the chunks that the copy needs.
        monkeypatch.setattr(workers.Child, "send", lambda *_: None)
        monkeypatch.setattr(baking, "_BACKLOG", float("inf"))
        run = baking.BakeRun(case.build(frame_end=400))
        while run.sampling:
            run.poll(1)
        copy = shutil.copytree(api.status(sim()).folder, shot.parent / "copy")
        run.stop()
        output = python(
            """
            import gc, itertools, pathlib, sys, threading, tracemalloc
            from concurrent.futures import ThreadPoolExecutor
            from procanim_addon.core.runtime import bake_loop, writer as writing
            from procanim_addon.core.cache import bake_folder as cache
            writer, frames = ThreadPoolExecutor(1), itertools.count(2)
            writing.ThreadPoolExecutor = lambda _: writer
            def after_step():
                frame = next(frames)
                if frame == 20:
                    tracemalloc.start()
                    # Python makes its table of names anew now and then. Trace it from the start.
                    for number in range(300_000):
                        sys.intern(f"name {number}")
                if frame in (80, 400):
                    writer.submit(int).result()  # On a slow disk it still holds a frame.
                    sys._clear_type_cache()  # It keeps thousands of names alive.
                    gc.collect()
                    print(tracemalloc.get_traced_memory()[0])
            bake_loop.run(cache.Bake(pathlib.Path(sys.argv[1])), threading.Event(), after_step)
            """,
            copy,
        )
        early, late = map(int, output.split())
        # The manifest's hashes of the 40 chunks take 3 kB. Any array a frame would take 36 kB.
        assert late - early < 12_000

    @spread()
    def test_sampling_waits_for_the_solver(self, large, unbroken, monkeypatch):
        monkeypatch.setattr(baking, "_BACKLOG", 1)
        run = start(large, until=3)
        for _ in range(3):
            run.poll()
        chunks = api.status(large).folder.glob("job/chunk*npz")
        assert [path.name for path in chunks] == ["chunk_1.npz"]
        cancel(run)
        # A resumed worker skips chunks, which must not hold up the others.
        cancel(start(large, until=11, resume=True))
        api.bake(large, resume=True)
        assert not differing(frame_files(large), unbroken)

    @linux_only
    @spread()
    def test_the_worker_ends_with_its_parent(self, large, shot):
        save()
        source = """
            import sys, time, bpy, procanim_addon
            from procanim_addon.blender.bake import baking
            procanim_addon.register()
            bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
            run = baking.BakeRun(bpy.data.objects["Sim"])
            while run.poll() and not run.progress().done: pass
            print("worker", run.worker_pid, "numba" in sys.modules, flush=True)
            while run.poll(): time.sleep(0.1)
        """
        command = python_command(source, shot)
        environment = os.environ | Gate(1).environment([ROOT])
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment
        ) as parent:
            _, pid, has_numba = next(s for s in parent.stdout if s.startswith("worker")).split()
            parent.kill()
        assert has_numba == "False"
        command_line = Path("/proc", pid, "cmdline")
        for _ in range(300):
            if not command_line.exists() or not command_line.read_bytes():
                return
            time.sleep(0.1)
        pytest.fail("the worker outlived its parent")
