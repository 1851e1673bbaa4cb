"""Plays a recorded bake back on a machine with a core for each thread, to find its critical path.

It has the GIL, the waking of threads and the barriers' cost. It has no limit to memory's bandwidth
or the disk's, no cache lines that pass between cores, and no clock that slows as cores get busy.
"""

from __future__ import annotations

import heapq
import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

#: Assumed, in seconds: waking a thread, passing the GIL to one that waits, releasing a barrier, and
#: one task's turn at the barrier's counter.
WAKE, HAND_OVER, RELEASE, TURN = 30e-6, 10e-6, 0.5e-6, 0.05e-6

#: The machines for which a speed is projected.
CORES = (8, 16, 64)

SERIAL, PIECES, ROUNDS, WRITING = "serial", "pieces", "rounds", "writing"


@dataclass
class Site:
    """A place in the code, and all that was done there. Times are in seconds."""

    kind: str
    name: str
    calls: int = 0
    pieces: int = 0
    work: float = 0.0
    samples: int = 0
    held: int = 0
    #: What it adds to the critical path.
    path: float = 0.0
    #: Of rounds: how many, and the work of the one thread that ends each.
    rounds: int = 0
    tails: float = 0.0

    @property
    def gil_share(self) -> float:
        return self.held / self.samples if self.samples else 0.0


@dataclass
class Step:
    """One serial stretch, parallel call, run of rounds or write."""

    site: Site
    #: Of each piece. Rounds have one time, which is their length on all their threads.
    times: list[float]
    threads: int = 1
    #: Of a write: its own stretches and calls.
    parts: list[Step] = field(default_factory=list)
    #: Of rounds: their length on fewer cores than `threads`.
    on_fewer: dict[int, float] = field(default_factory=dict)

    def on(self, cores: int) -> Step:
        """Return the same pieces, shared by no more than so many threads."""
        times = [self.on_fewer[cores]] if cores in self.on_fewer else self.times
        parts = [part.on(cores) for part in self.parts]
        return replace(self, times=times, threads=min(self.threads, cores), parts=parts)


@dataclass
class Trace:
    fan_out: int
    #: How many writes may be under way. The first is alone, and each that ends allows another.
    writers: int
    steps: list[Step] = field(default_factory=list)


def length_of_rounds(ends: np.ndarray, times: np.ndarray, threads: int) -> float:
    """Return how long rounds take. Of their times in order, `ends` marks each round's last part."""
    lasts = np.flatnonzero(ends)
    if not len(lasts):
        return float(times.sum())
    firsts, tasks = np.append(0, lasts[:-1] + 1), np.where(ends, 0, times)[: lasts[-1] + 1]
    counts = np.maximum(lasts - firsts, 1)
    even = np.add.reduceat(tasks, firsts) / counts * np.ceil(counts / threads)
    shared = np.maximum(np.maximum.reduceat(tasks, firsts), even)
    barriers = (RELEASE + TURN * counts).sum() if threads > 1 else 0
    return float(shared.sum() + barriers + times[ends].sum() + times[lasts[-1] + 1 :].sum())


def _length_of_pieces(step: Step, fan_out: int) -> float:
    """Give each piece to the first thread that is idle. It starts under the GIL."""
    if step.threads <= 1:
        return sum(step.times)
    idle = [WAKE * math.ceil(math.log(n + 1, fan_out + 1)) for n in range(step.threads)]
    gil_free = end = 0.0
    for seconds in step.times:
        start = idle[0] if idle[0] >= gil_free else gil_free + HAND_OVER
        gil_free, end = start + seconds * step.site.gil_share, max(end, start + seconds)
        heapq.heapreplace(idle, start + seconds)
    return end + WAKE


def _joining(step: Step) -> float:
    """Return what rounds lose as their threads enter the kernel in turn, and leave it in turn."""
    site, others = step.site, step.threads - 1
    last_in = WAKE + others * (site.work * site.gil_share / site.calls + HAND_OVER)
    return min(last_in / 2, others * step.times[0]) + WAKE + others * HAND_OVER if others else 0.0


def _length(step: Step, fan_out: int) -> float:
    if step.parts:
        return sum(_length(part, fan_out) for part in step.parts)
    if step.site.kind == PIECES:
        return _length_of_pieces(step, fan_out)
    return step.times[0] + (_joining(step) if step.site.kind == ROUNDS else 0)


def critical_path(trace: Trace) -> float:
    """Return the bake's length in seconds, and note each site's part in that."""
    for step in trace.steps:
        step.site.path = 0.0
    now, allowed, writing = 0.0, 1, None
    ends: deque[float] = deque()
    for step in trace.steps:
        began, length = now, _length(step, trace.fan_out)
        if step.parts:
            while ends and (ends[0] <= now or len(ends) >= allowed):
                now, allowed = max(now, ends.popleft()), min(allowed + 1, trace.writers)
            ends.append(now + length)
            # While it holds the GIL the solver can start no kernel.
            now += sum(sum(part.times) * part.site.gil_share for part in step.parts)
            writing = step.site
        else:
            now += length
        step.site.path += now - began
    end = max([now, *ends])
    if writing:
        writing.path += end - now
    return end
