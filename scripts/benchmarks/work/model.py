"""Plays a recorded bake back on a machine with a core for each thread, to find its critical path.

It has the GIL, helpers that fall asleep and are woken, and the cost of claims and barriers. It has
no limit to memory's bandwidth or the disk's, no other cache lines that pass between cores, and no
clock that slows as cores get busy.
"""

from __future__ import annotations

import heapq
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

#: Assumed, in seconds: waking a thread, passing the GIL to one that waits, releasing a barrier, and
#: one task's turn at the barrier's counter.
WAKE, HAND_OVER, RELEASE, TURN = 30e-6, 10e-6, 0.5e-6, 0.05e-6
#: And: posting a job, what it costs a thread to wake another, one claim of a piece or a seat, which
#: passes a cache line from core to core, and one pause of a thread that spins.
POST, RING, CLAIM, PAUSE = 5e-6, 3e-6, 0.1e-6, 20e-9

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
    #: Of a kernel whose pieces need no GIL: the caller's time in passing it the arguments.
    entry: float | None = None

    @property
    def under_gil(self) -> float:
        return sum(self.times) * self.site.gil_share if self.entry is None else self.entry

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
    #: How long an idle helper spins before it sleeps.
    patience: float = 0.0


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


class _Helpers:
    """A caller's helpers. Each spins for a while after its last piece, and then sleeps."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        #: When each that has worked fell idle, the latest first.
        self._idle: list[float] = []

    def _arrivals(self, now: float, threads: int) -> list[float]:
        """Return when each thread can begin on a call, the caller first."""
        fan_out, others = self._trace.fan_out, threads - 1
        awake = sum(now - since < self._trace.patience for since in self._idle[:others])
        posted, asleep = now + POST, others - awake
        spinning = [posted + RELEASE + CLAIM * n for n in range(awake)]
        # The caller wakes the first few, and each of those a few more.
        ringing, level = RING * min(asleep, fan_out), 1
        woken: list[float] = []
        while len(woken) < asleep:
            woken += [posted + level * (WAKE + ringing)] * fan_out**level
            level += 1
        return [posted + ringing, *spinning, *woken[:asleep]]

    def _leave(self, ends: list[float], idle: list[float]) -> float:
        """Return when the caller goes on, given when each thread left and each helper fell idle."""
        self._idle = sorted([*idle, *self._idle[len(idle) :]], reverse=True)
        last = max(ends)
        return last + (WAKE if last - ends[0] > self._trace.patience else RELEASE)

    def _pieces(self, step: Step, now: float) -> float:
        """Give each piece to the first thread that is idle. Claims take turns, as does the GIL."""
        idle = [(time, n) for n, time in enumerate(self._arrivals(now, step.threads))]
        heapq.heapify(idle)
        share = step.site.gil_share if step.entry is None else 0.0
        ends, gil_free, claimed = [0.0] * step.threads, 0.0, 0.0
        for seconds in step.times:
            ready, thread = idle[0]
            start = claimed = max(ready, claimed) + CLAIM
            if share:
                start = start if start >= gil_free else gil_free + HAND_OVER
                gil_free = start + seconds * share
            ends[thread] = start + seconds
            heapq.heapreplace(idle, (ends[thread], thread))
        # Each that has a seat by then makes one claim in vain, and leaves.
        last = max(ends)
        for ready, thread in sorted(idle):
            if ready <= last or not thread:
                ends[thread] = claimed = max(ready, claimed) + 2 * CLAIM
        return self._leave(ends, [ready for ready, thread in idle if thread])

    def _rounds(self, step: Step, now: float) -> float:
        """Return when rounds end. They lose the time that their threads come late."""
        arrivals, others = self._arrivals(now, step.threads), step.threads - 1
        late = sum(arrivals) / step.threads - now
        end = now + step.times[0] + min(late, arrivals[0] - now + others * step.times[0])
        end += 2 * CLAIM * others
        return self._leave([end], [max(end, ready) for ready in arrivals[1:]])

    def end_of(self, step: Step, now: float) -> float:
        """Return when a step ends that begins now."""
        now += step.entry or 0.0
        if step.threads <= 1:
            return now + sum(step.times)
        return self._rounds(step, now) if step.site.kind == ROUNDS else self._pieces(step, now)


def _length_of_write(write: Step, trace: Trace) -> float:
    """A writer has helpers of its own, which are asleep as it begins."""
    helpers, now = _Helpers(trace), 0.0
    for part in write.parts:
        now = helpers.end_of(part, now)
    return now


def critical_path(trace: Trace) -> float:
    """Return the bake's length in seconds, and note each site's part in that."""
    for step in trace.steps:
        step.site.path = 0.0
    now, allowed, writing = 0.0, 1, None
    ends: deque[float] = deque()
    helpers = _Helpers(trace)
    for step in trace.steps:
        began = now
        if step.parts:
            while ends and (ends[0] <= now or len(ends) >= allowed):
                now, allowed = max(now, ends.popleft()), min(allowed + 1, trace.writers)
            ends.append(now + _length_of_write(step, trace))
            # While it holds the GIL the solver can start no kernel.
            now += sum(part.under_gil for part in step.parts)
            writing = step.site
        else:
            now = helpers.end_of(step, now)
        step.site.path += now - began
    end = max([now, *ends])
    if writing:
        writing.path += end - now
    return end
