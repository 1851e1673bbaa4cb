"""A worker that records its bake: python -m benchmarks.work.recorder BAKE_FOLDER RESULT_FILE.

The solver splits its work as for NUMBA_NUM_THREADS threads, but every piece and every write runs
on this one and is timed by its CPU clock. So the record holds on a small or a busy machine.
Importing and loading kernels are left out, as a warm worker has done them.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.core.compute import pool, spin_barrier
from procanim_addon.core.runtime import bake_loop, writer

from . import model
from .model import Site, Step
from .probes import Probes

_CORE = str(Path(bake_loop.__file__).parents[1]) + os.sep
#: Files that only pass calls on. A site is named after the code that called them.
_RELAYS = ("compute/pool.py", "compute/blocks.py", "compute/spin_barrier.py", "slab_executor.py")


def _place(frame: FrameType | None) -> str:
    while frame:
        path = frame.f_code.co_filename
        if path.startswith(_CORE) and not path.endswith(_RELAYS):
            return f"{path.removeprefix(_CORE)}:{frame.f_lineno} {frame.f_code.co_name}"
        frame = frame.f_back
    return "elsewhere"


class _Recorder:
    """Cuts the thread's time into steps. Between two calls lies a serial stretch."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.loading = 0.0
        self.sites: dict[tuple[str, str], Site] = {}
        #: Samples of serial code by line.
        self.lines: Counter[str] = Counter()
        self._probes = Probes(self._profile)
        self._serial, self._inside = self._site(model.SERIAL, ""), False
        self._left_out, self._profiled = np.zeros(3), 0
        self._event_cost = self._calibrate()
        self._resume()

    def _calibrate(self) -> float:
        return float(np.median(np.diff([time.thread_time() for _ in range(1000)])))

    def _site(self, kind: str, name: str) -> Site:
        return self.sites.setdefault((kind, name), Site(kind, name))

    def _profile(self, _: int, frame: FrameType | None) -> None:
        if not self._inside and self._serial.kind == model.SERIAL:
            samples = self._probes.read()[1]
            self.lines[_place(frame)] += samples - self._profiled
            self._profiled = samples

    def _timed(self, site: Site, function: Callable[..., Any], *args: Any) -> float:
        left_out, before = self._left_out, self._probes.read()
        function(*args)
        return self._count(site, self._probes.read(), before, left_out)

    def _count(self, site: Site, after: Any, before: Any, left_out: np.ndarray) -> float:
        spent = np.subtract(after, before) - (self._left_out - left_out)
        seconds = max(float(spent[0]) - self._event_cost, 0.0)
        site.pieces, site.work = site.pieces + 1, site.work + seconds
        site.samples, site.held = site.samples + int(spent[1]), site.held + int(spent[2])
        return seconds

    def _resume(self) -> None:
        """Begin a serial stretch."""
        self._began = self._probes.read(), self._left_out
        self._profiled, self._inside = self._began[0][1], False
        self._probes.profiling(True)

    def _pause(self) -> None:
        self._inside, now = True, self._probes.read()
        self._probes.profiling(False)
        self.steps.append(Step(self._serial, [self._count(self._serial, now, *self._began)]))

    def _add(self, step: Step) -> None:
        step.site.calls += 1
        self.steps.append(step)
        self._resume()

    def run_pieces(self, function: Any, pieces: pool.Pieces, threads: int, args: tuple) -> None:
        if self._inside:  # A call within a piece counts as part of that.
            for piece in pieces:
                function(*piece, *args)
            return
        self._pause()
        site = self._site(model.PIECES, _place(sys._getframe()))
        self._add(Step(site, [self._timed(site, function, *p, *args) for p in pieces], threads))

    def run_on_threads(self, kernel: Callable[..., bool], tasks: int, *args: Any) -> None:
        if self._inside:
            kernel(spin_barrier.make(tasks), 0, *args)
            return
        self._pause()
        site, barrier = self._site(model.ROUNDS, _place(sys._getframe())), self._barrier(tasks)
        loaded = self.loading
        self._probes.observe(spin_barrier.TASK_ENDED)
        seconds = self._timed(site, kernel, barrier, 0, *args)
        events, times = self._probes.take_events()
        times[:1] -= self.loading - loaded
        times, ends = np.maximum(times - self._event_cost, 0), events == spin_barrier.ROUND_ENDED
        site.work -= min(seconds, len(times) * self._event_cost)
        site.pieces += int((~ends).sum()) - 1
        site.rounds, site.tails = site.rounds + int(ends.sum()), site.tails + times[ends].sum()
        threads = spin_barrier.thread_count(tasks)
        fewer = {n: model.length_of_rounds(ends, times, n) for n in model.CORES if n < threads}
        length = model.length_of_rounds(ends, times, threads)
        self._add(Step(site, [length], threads, on_fewer=fewer))

    def _barrier(self, tasks: int) -> np.ndarray:
        return spin_barrier.make(tasks, self._probes.observer)

    def submit(self, function: Callable[..., float], *args: Any) -> Future[float]:
        """Stand in for a writer's thread. Its stretches and calls are steps within the write's."""
        self._pause()
        steps, serial, done = self.steps, self._serial, Future[float]()
        self.steps, self._serial = [], self._site(model.WRITING, "the writers")
        self._resume()
        function(*args)
        self._pause()
        write = Step(self._serial, [], parts=self.steps)
        self.steps, self._serial = steps, serial
        self._add(write)
        done.set_result(0.0)
        return done

    def shutdown(self) -> None:
        pass

    def leaving_out(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return a function whose time counts as loading."""

        def call(*args: Any) -> Any:
            inside, self._inside = self._inside, True
            left_out, before = self._left_out, self._probes.read()
            try:
                return function(*args)
            finally:
                self._left_out = left_out + np.subtract(self._probes.read(), before)
                self.loading = float(self._left_out[0])
                self._profiled, self._inside = self._probes.read()[1], inside

        return call

    def _path(self, cores: int) -> float:
        steps = [step.on(cores) for step in self.steps]
        return model.critical_path(model.Trace(pool.FAN_OUT, writer.most_writers(cores), steps))

    def result(self) -> dict[str, Any]:
        self._pause()
        self._probes.stop()
        # The sites keep their shares of the last path.
        machines = *(cores for cores in model.CORES if cores < pool.THREADS), pool.THREADS
        per_sample = self._serial.work / self.lines.total()
        return {
            "paths": [(cores, self._path(cores)) for cores in machines],
            "loading": self.loading,
            "sites": [asdict(site) for site in self.sites.values()],
            "lines": {line: samples * per_sample for line, samples in self.lines.most_common()},
        }


def main(folder: str, result: str) -> None:
    from numba.core import event

    from procanim_addon.core.compute.kernel_files import use_files

    use_files()
    recorder, bake = _Recorder(), Bake(Path(folder))
    loader: Any = importlib.import_module("importlib._bootstrap")
    for owner, name in ((loader, "_find_and_load"), (Dispatcher, "_compile_for_args")):
        setattr(owner, name, recorder.leaving_out(getattr(owner, name)))
    vars(pool)["run_pieces"] = recorder.run_pieces
    vars(spin_barrier)["run_on_threads"] = recorder.run_on_threads
    vars(writer)["ThreadPoolExecutor"] = lambda _: recorder
    gc.disable()
    with event.install_recorder("numba:compile") as compiles:
        bake_loop.run(bake, threading.Event(), lambda: None)
    Path(result).write_text(json.dumps(recorder.result() | {"compiled": bool(compiles.buffer)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
