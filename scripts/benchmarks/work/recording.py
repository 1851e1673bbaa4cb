"""Blender's side of a recorded bake, and the listing of where its critical path lies."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from ..measures import Figures
from . import model
from .model import Site

_LISTED = 14


@dataclass
class Work:
    """The record of one bake, split for so many threads. Times are in seconds."""

    threads: int
    sites: list[Site]
    #: Serial time by line, the largest first.
    lines: dict[str, float]
    loading: float
    #: The worker's critical path on so many cores: `threads`, and those of `model.CORES` below it.
    worker_paths: dict[int, float]
    #: Blender's work before the worker has a job, and its sampling beside the worker.
    before: float
    beside: float

    @property
    def total(self) -> float:
        return self.before + self.beside + sum(site.work for site in self.sites)

    @property
    def path(self) -> float:
        return self.before + max(self.beside, self.worker_paths[self.threads])

    def projected(self, cores: int) -> float:
        """Return the whole bake's time on so many cores. Blender and the writers share them."""
        shared = (self.total - self.before) / cores
        return self.before + max(self.beside, self.worker_paths[cores], shared)

    def figures(self) -> Figures:
        projected = {f"projected_{cores}_s": self.projected(cores) for cores in self.worker_paths}
        return {"work_s": self.total, "path_s": self.path} | projected


def record(obj: Any, threads: int) -> Work:
    """Bake an object with the recorder for a worker."""
    from procanim_addon import api

    for _ in range(2):
        api.free(obj)
        if work := _record_once(obj, threads):
            return work
    raise RuntimeError("The worker compiles every time. Can it write in NUMBA_CACHE_DIR?")


def listed(obj: Any, frames: int, threads: int) -> Figures:
    """A `measures.method` that prints the listing, and gives the projected time as the bake's."""
    work = record(obj, threads)
    print(*listing(work), sep="\n", file=sys.stderr, flush=True)
    whole = {"ms_a_frame": 1000 * work.projected(threads) / frames, "frames": frames}
    return whole | work.figures()


def _record_once(obj: Any, threads: int) -> Work | None:
    from procanim_addon import api
    from procanim_addon.blender.bake import baking
    from procanim_addon.core.base.stopwatch import Stopwatch
    from procanim_addon.core.runtime import workers
    from procanim_addon.core.runtime.child import Child

    class Recorder(Child):
        returncode = property(lambda self: self.process.returncode)

        def limit_threads(self, count: int) -> None:
            pass

    watch, before, sampled_before = Stopwatch(time.process_time), 0.0, 0.0

    def start(folder: Path, kernels: Path, *_: str) -> Child:
        nonlocal before, sampled_before
        before, sampled_before = time.process_time() - began, watch.seconds["sampling"]
        environment = workers.environment(kernels) | {
            "NUMBA_NUM_THREADS": str(threads),
            "PROCANIM_CHECKPOINT_SECONDS": "inf",  # They go by the clock on the wall.
        }
        command = [sys.executable, "-m", f"{__package__}.recorder", str(folder), result.name]
        return Recorder(command, environment)

    stand_ins = {"start_worker": start, "warm_up": lambda *_: None, "Stopwatch": lambda: watch}
    with tempfile.NamedTemporaryFile() as result, mock.patch.dict(vars(baking), stand_ins):
        began = time.process_time()
        api.bake(obj)
        found = json.load(result)
    sites, beside = [Site(**s) for s in found["sites"]], watch.seconds["sampling"] - sampled_before
    paths = dict(found["paths"])
    work = Work(threads, sites, found["lines"], found["loading"], paths, before, beside)
    return None if found["compiled"] else work


def listing(work: Work) -> Iterator[str]:
    """Yield the lines that show a tuner what to shorten."""
    yield (
        f"For {work.threads} threads: work {work.total:.3f} s, critical path {work.path:.3f} s "
        f"({work.path / work.total:.1%}), projected {work.projected(work.threads):.3f} s. "
        f"Left out: {work.loading:.2f} s of loading."
    )
    yield f"Blender: {work.before:.3f} s before the worker, {work.beside:.3f} s beside it."
    for kind in (model.SERIAL, model.PIECES, model.ROUNDS, model.WRITING):
        if sites := [site for site in work.sites if site.kind == kind]:
            path, total = sum(site.path for site in sites), sum(site.work for site in sites)
            gil = sum(site.work * site.gil_share for site in sites)
            yield f"{kind:>8}: path {path:.3f} s, work {total:.3f} s, under the GIL {gil:.3f} s"
    yield "\n      ms  The largest serial stretches"
    for line, seconds in list(work.lines.items())[:_LISTED]:
        yield f"{1000 * seconds:8.1f}  {line}"
    yield "\n path ms  work ms   GIL ms   calls  pieces a call"
    shared = [site for site in work.sites if site.kind != model.SERIAL]
    for site in sorted(shared, key=lambda site: -site.path)[: 2 * _LISTED]:
        times = (f"{1000 * s:8.1f}" for s in (site.path, site.work, site.work * site.gil_share))
        text = f"{site.calls:7d} {site.pieces / (site.rounds or site.calls):7.1f}  {site.name}"
        if site.rounds:
            text += (
                f" ({site.rounds} rounds, {1000 * site.tails:.1f} ms on one thread at their ends)"
            )
        yield f"{' '.join(times)} {text}"
