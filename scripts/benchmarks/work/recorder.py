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
from procanim_addon.core.compute import job_board, pool, spin_barrier, thunks
from procanim_addon.core.runtime import bake_loop, writer

from . import model
from .model import Site, Step
from .probes import Probes

_CORE = str(Path(bake_loop.__file__).parents[1]) + os.sep
#: Files that only pass calls on. A site is named after the code that called them.
_RELAYS = ("compute/pool.py", "compute/blocks.py", "compute/spin_barrier.py", "slab_executor.py")
_ONE_THREAD = np.zeros((1, 2), np.int64)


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
            for piece in pieces.tolist():
                function(*piece, *args)
            return
        self._pause()
        site = self._site(model.PIECES, _place(sys._getframe()))
        if threads > 1 and pool.is_native(function):
            entry, _, times = self._through_thunk(site, function, self._ticket(pieces), 0, *args)
            site.pieces += len(pieces) - 1
            self._add(Step(site, times.tolist(), threads, entry=entry))
        else:
            spans = [self._timed(site, function, *piece, *args) for piece in pieces.tolist()]
            self._add(Step(site, spans, threads))

    def run_on_threads(self, kernel: Callable[..., bool], tasks: int, *args: Any) -> None:
        if self._inside:
            kernel(spin_barrier.make(tasks), 0, *args)
            return
        if not pool.is_native(kernel, 1):
            raise RuntimeError(f"{kernel} has no thunk. Name its parameters as thunks.py says.")
        self._pause()
        site = self._site(model.ROUNDS, _place(sys._getframe()))
        given = spin_barrier.make(tasks, self._probes.observer), self._ticket(_ONE_THREAD), *args
        entry, events, times = self._through_thunk(site, kernel, *given)
        ends = events == spin_barrier.ROUND_ENDED
        site.pieces += int((~ends).sum()) - 2
        site.rounds, site.tails = site.rounds + int(ends.sum()), site.tails + times[ends].sum()
        threads = spin_barrier.thread_count(tasks)
        fewer = {n: model.length_of_rounds(ends, times, n) for n in model.CORES if n < threads}
        length = model.length_of_rounds(ends, times, threads)
        self._add(Step(site, [length], threads, on_fewer=fewer, entry=entry))

    def _ticket(self, pieces: pool.Pieces) -> int:
        return thunks.ticket(self._probes.job(pieces))

    def _through_thunk(
        self, site: Site, kernel: Any, *args: Any
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Call a kernel with a ticket. Return its entry's time, its events, and their times."""
        seconds = self._timed(site, kernel, *args)
        events, times = self._probes.take_events()
        entry = max(seconds - float(times.sum()) - self._event_cost, 0.0)
        times = np.maximum(times - self._event_cost, 0)
        site.work += entry + float(times.sum()) - seconds
        return entry, events, times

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
        writers, patience = writer.most_writers(cores), pool.idle_patience(cores) * model.PAUSE
        return model.critical_path(model.Trace(job_board.FAN_OUT, writers, steps, patience))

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
