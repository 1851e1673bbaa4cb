"""Spreads work over the cores, on a plain pool of threads.

Every piece of work starts and ends under the GIL, so with many threads that is what must be spared:
the pieces are few, a thread is woken by one bare lock, and only while there are pieces left for it.

Nothing here may reach compiled code, since editing this file compiles nothing (`kernel_cache`).
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ..base import resources, thread_share, waiting

THREADS = resources.threads()

#: A call has at most so many pieces, or two for each thread if that is more.
_MOST_PIECES = 64
#: In seconds: about how long a piece holds up the others as it starts and hands the GIL over.
_DISPATCH = 1.5e-5
#: What is left after each call of a kernel's greatest need for pieces. Some are busy only at times.
_MEMORY = 0.9
#: Each thread that joins a call wakes so many others, so that none has to wake them all.
FAN_OUT = 3
#: In seconds. Each sleep of a thread that waits for a round is twice as long as its last.
_FIRST_SLEEP, _LONGEST_SLEEP = 1e-4, 1e-2

Pieces = tuple[tuple[int, int], ...]

#: On Windows a thread's own clock ticks only every 16 ms.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
#: How many pieces a kernel is worth, by the kernel and the bits in its count.
_worth: dict[tuple[Any, int], float] = {}


def parallel(function: Callable[..., Any], count: int, *args: Any, grain: int) -> None:
    """Call `function(start, stop, *args)` on pieces of range(count) no smaller than `grain`.

    Threads take pieces as they fall idle, since the cost of a piece varies with density and one
    core is often busy writing. Each item's result must not depend on the piece that it falls in.
    """
    threads = threads_now()
    most = max(_MOST_PIECES, 2 * threads)
    if threads > 1 and count >= 2 * grain and hasattr(function, "py_func"):
        _run_kernel(function, int(count), grain, threads, most, args)
    else:
        run_pieces(function, *_split(count, grain, threads, most), args)


def _run_kernel(
    kernel: Callable[..., Any], count: int, grain: int, threads: int, most: int, args: tuple
) -> None:
    """Run a compiled kernel in no more pieces than its last calls were worth.

    Pieces start one at a time. They end together, and soonest, if each is shorter than the one
    before by the time that its start takes. Then there are as many as the root of twice the work
    over that time.
    """
    key, seconds = (kernel, count.bit_length()), []

    def timed(start: int, stop: int) -> None:
        began = _clock()
        kernel(start, stop, *args)
        seconds.append(_clock() - began)

    worth = _worth.get(key)
    if worth and worth <= 2 * threads:
        pieces = _tapered(count, grain, round(worth))
        run_pieces(timed, pieces, min(threads, len(pieces)), ())
    else:
        most = min(most, 2 ** round(math.log2(worth or most)))
        run_pieces(timed, *_split(count, grain, threads, most), ())
    if worth is None:  # The first call may have loaded the kernel, so it does not count.
        _worth[key] = 0
    else:
        _worth[key] = max(math.sqrt(2 * sum(seconds) / _DISPATCH), _MEMORY * worth, 1)


def threads_now() -> int:
    """Return how many threads may be busy, which is fewer while other bakes run."""
    return min(THREADS, thread_share.limit)


@functools.lru_cache(64)  # A step repeats a few counts. Those of particles seldom come again.
def _split(count: int, grain: int, threads: int, most: int) -> tuple[Pieces, int]:
    """Return the pieces of range(count), and how many threads are worth waking for them."""
    smallest = max(grain, -(-count // most))
    size, ends = max(smallest, -(-count // (6 * threads))), [0]
    while left := count - ends[-1]:
        # The last pieces are smaller, so that no thread waits long for another to finish.
        ends.append(ends[-1] + min(max(left // (2 * threads), smallest), size, left))
    return tuple(itertools.pairwise(ends)), min(threads, len(ends) - 1, count // grain)


@functools.lru_cache(128)
def _tapered(count: int, grain: int, most: int) -> Pieces:
    """Return at most so many pieces of range(count), whose sizes fall evenly toward `grain`."""
    ends = [0]
    for remaining in range(most, 0, -1):
        if left := count - ends[-1]:
            ends.append(ends[-1] + min(max(round(2 * left / (remaining + 1)), grain), left))
    return tuple(itertools.pairwise(ends))


def run_pieces(function: Callable[..., Any], pieces: Pieces, threads: int, args: tuple) -> None:
    """Run the pieces on up to so many threads, this one among them, and wait for them all."""
    if threads > 1:
        _Call(function, pieces, threads, args).run()
    else:
        for start, stop in pieces:
            function(start, stop, *args)


class _Call:
    """One call's pieces. Its counters need no lock, as each step of one is atomic under the GIL."""

    def __init__(
        self, function: Callable[..., Any], pieces: Pieces, threads: int, args: tuple
    ) -> None:
        self._function, self._args = function, args
        self._waiting = list(reversed(pieces))
        self._unfinished = itertools.count(len(pieces) - 1, -1)
        self._seats, self._invitations = threads - 1, threads - 1
        self._errors: list[BaseException] = []
        self._over = _held_lock()

    def run(self) -> None:
        _calls.append(self)
        try:
            self.work()
        finally:
            _calls.remove(self)
        self._over.acquire()
        # A helper may keep this object for a while, but must not keep arrays alive.
        del self._function, self._args
        if self._errors:
            raise self._errors.pop(0)

    def has_room(self) -> bool:
        return self._seats > 0 and bool(self._waiting)

    def admits(self) -> bool:
        self._seats -= 1
        return self._seats >= 0 and bool(self._waiting)

    def work(self) -> None:
        for _ in range(min(FAN_OUT, self._invitations, len(self._waiting) - 1)):
            self._invitations -= 1
            _wake_one()
        while True:
            try:
                start, stop = self._waiting.pop()
            except IndexError:
                return
            try:
                if not self._errors:
                    self._function(start, stop, *self._args)
            except BaseException as error:
                self._errors.append(error)
            if not next(self._unfinished):
                self._over.release()


#: The calls under way. There are several if a piece or a writer makes one of its own.
_calls: list[_Call] = []
#: The locks that sleeping helpers wait on. The last to sleep is woken first, as its cache is warm.
_asleep: list[threading.Lock] = []
_helpers: list[threading.Thread] = []


def _held_lock() -> threading.Lock:
    lock = threading.Lock()
    lock.acquire()
    return lock


def _wake_one() -> None:
    try:
        _asleep.pop().release()
    except IndexError:
        if len(_helpers) < THREADS - 1:
            _helpers.append(helper := threading.Thread(target=_help, daemon=True))
            try:
                helper.start()
            except RuntimeError:  # The system allows no more threads. Those that there are will do.
                return


def _help() -> None:
    bell = _held_lock()
    while True:
        while call := next(filter(_Call.admits, _calls[::-1]), None):
            call.work()
        _asleep.append(bell)
        if any(map(_Call.has_room, _calls[:])):  # It began just now, and found nobody to wake.
            _wake_one()
        bell.acquire()


def patience() -> int:
    """Return how many pauses, of about 20 ns, a thread spins for at a barrier before it sleeps.

    With few cores a writer needs the one that spins. With many, a thread that has slept must queue
    for the GIL with all the others to get back into its kernel.
    """
    return 10_000 if threads_now() <= 4 else 100_000


def until_one_is_done(attempt: Callable[[int], bool], threads: int) -> None:
    """Call `attempt(thread)` on each thread, with sleeps between, until one call returns True."""
    over = threading.Event()

    def work(thread: int, _: int) -> None:
        sleep = _FIRST_SLEEP
        try:
            while not (over.is_set() or attempt(thread)):
                waiting.wait(over, sleep)
                sleep = min(2 * sleep, _LONGEST_SLEEP)
        finally:
            over.set()

    parallel(work, threads, grain=1)
