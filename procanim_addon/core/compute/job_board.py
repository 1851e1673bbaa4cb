"""The board on which calls are posted as jobs, and the compiled loops of the threads that do them.

A caller posts a job with so many seats, and works on it. An idle helper takes a seat, and claims
pieces until none is left. The caller then withdraws the seats that are still free, and waits for
the helpers that took one. So no thread is waited for unless it has joined, and none looks at a job
without a seat. Nothing here needs the GIL: threads sleep on bare locks of Python's C API, "bells".
"""

from __future__ import annotations

import ctypes
import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .atomics import LINE, add, pause, read, swap
from .jit import bare_helper, bare_kernel
from .kernel_cache import is_shipped_numba

#: Each thread that posts a job or wakes up wakes so many others, so that none has to wake them all.
FAN_OUT = 3
#: A caller that finds so many jobs under way works alone.
_MOST_JOBS, _MOST_HELPERS = 16, 1024

#: Slots of a job. `thunks` expects the first. `_PIECES` is the address of rows of two int64.
_LEAD, _BOARD, _BELL, _THUNK, _FRAME, _PIECES, _COUNT, _HELPERS, _RESUME, _NUMBER = range(10)
#: Its counters: free seats, claimed pieces, helpers yet to leave, and threads that gave up waiting.
_SEATS, _CLAIMED, _PENDING, _STALLED = range(LINE, 5 * LINE, LINE)
#: How often the job has called `_RESUME`.
_RESUMED = _STALLED + 1
_JOB = 5 * LINE
#: What `_STALLED` holds, at least, once a thread has seen the end of the rounds.
_OVER = 1 << 32

#: Slots of the board. Only the first `_ALLOWED` helpers may be awake.
_ALLOWED, _PATIENCE, _ACQUIRE, _RELEASE = range(4)
#: The free seats of all jobs, less the helpers that are awake and have none.
_WANTED = LINE
_ASLEEP = 2 * LINE
_BELLS = _ASLEEP + _MOST_HELPERS
_JOBS = _BELLS + _MOST_HELPERS


@intrinsic
def _call(_: Any, function: Any, a: Any, b: Any, c: Any) -> Any:
    """Call a C function of at most three integers or pointers, which all travel in registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(args[0].type, [args[0].type] * 3)
        return builder.call(builder.inttoptr(args[0], shape.as_pointer()), args[1:])

    return types.int64(*[types.int64] * 4), generate


@bare_helper
def _wake(board: int) -> None:
    """Wake a few helpers, if more are wanted. Whoever raises `_WANTED` or wakes up calls this."""
    helper = woken = 0
    while woken < FAN_OUT and helper < read(board, _ALLOWED) and read(board, _WANTED) > 0:
        if read(board, _ASLEEP + helper) != 0 and swap(board, _ASLEEP + helper, 0) != 0:
            add(board, _WANTED, -1)
            _call(read(board, _RELEASE), read(board, _BELLS + helper), 0, 0)
            woken += 1
        helper += 1


@bare_helper
def _work(job: int, piece: int) -> None:
    """Do a piece that has been claimed, and then others until none is left."""
    pieces, resume = read(job, _PIECES), read(job, _RESUME)
    while piece < read(job, _COUNT) and read(job, _STALLED) < _OVER:
        start, stop = read(pieces, 2 * piece), read(pieces, 2 * piece + 1)
        is_done = _call(read(job, _THUNK), read(job, _FRAME), start, stop)
        if resume != 0:
            # A thread that has waited in vain for a round goes on in Python, which has timers.
            if is_done == 0 and add(job, _STALLED, 1) < _OVER:
                add(job, _RESUMED, 1)
                _call(resume, read(job, _NUMBER), start, stop)
            if 0 < swap(job, _STALLED, _OVER) < _OVER:
                add(job, _RESUMED, 1)
                _call(resume, read(job, _NUMBER), -1, -1)
        piece = add(job, _CLAIMED, 1)


@bare_kernel
def _lead(job: int, thunk: int, frame: int) -> None:
    """Post a job and work on it. Return once every thread has left it."""
    board, seats = read(job, _BOARD), read(job, _HELPERS)
    swap(job, _THUNK, thunk)
    swap(job, _FRAME, frame)
    swap(job, _SEATS, seats)
    add(board, _WANTED, seats)
    _wake(board)
    _work(job, np.int64(0))
    free = swap(job, _SEATS, 0)
    if free > 0:
        add(board, _WANTED, -free)
        seats -= free
    # Until now `_PENDING` was not above zero, so no helper has taken itself for the last.
    if add(job, _PENDING, seats) + seats != 0:
        spins = read(board, _PATIENCE)
        while spins > 0 and read(job, _PENDING) != 0:
            pause()
            spins -= 1
        _call(read(board, _ACQUIRE), read(job, _BELL), 1, 0)


@bare_kernel
def _serve(board: int, helper: int) -> None:
    """Be a helper, for ever."""
    add(board, _WANTED, -1)
    spins = 0
    while True:
        job = board + 8 * _JOBS
        while job < board + 8 * (_JOBS + _MOST_JOBS * _JOB):
            if (
                read(job, _SEATS) > 0
                and helper < read(board, _ALLOWED)
                and add(job, _SEATS, -1) > 0
            ):
                _work(job, add(job, _CLAIMED, 1))
                add(board, _WANTED, -1)
                if add(job, _PENDING, -1) == 1:
                    _call(read(board, _RELEASE), read(job, _BELL), 0, 0)
                spins = 0
            job += 8 * _JOB
        pause()
        spins += 1
        if spins > read(board, _PATIENCE):
            swap(board, _ASLEEP + helper, 1)
            add(board, _WANTED, 1)
            _wake(board)  # A job may have counted on it just now. Then it may wake itself.
            _call(read(board, _ACQUIRE), read(board, _BELLS + helper), 1, 0)
            _wake(board)
            spins = 0


def _c_function(name: str, *argument_types: Any) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, *argument_types)((name, ctypes.pythonapi))


def _address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _allocated(address: int | None) -> int:
    if not address:
        raise MemoryError
    return address


def _new_bell() -> int:
    bell = _allocated(_c_function("PyThread_allocate_lock")())
    _c_function("PyThread_acquire_lock", ctypes.c_void_p, ctypes.c_int)(bell, 1)
    return bell


class _PythonPieces:
    """Calls a Python function for compiled code, which cannot pass an exception on."""

    def __init__(self, function: Callable[..., Any], args: tuple) -> None:
        self._function, self._args = function, args
        self.errors: list[BaseException] = []
        self.ended = itertools.count()

    def run(self, start: int, stop: int) -> None:
        try:
            if start < 0 or not self.errors:  # The end of rounds is always passed on.
                self._function(start, stop, *self._args)
        except BaseException as error:
            self.errors.append(error)
        next(self.ended)


class Board:
    """A process has one. Its memory is never freed, as helpers may still spin while Python ends."""

    def __init__(self) -> None:
        size = _JOBS + _MOST_JOBS * _JOB
        allocate = _c_function("PyMem_RawCalloc", ctypes.c_size_t, ctypes.c_size_t)
        memory = _allocated(allocate(size + LINE, 8))
        self._address = memory + -memory % (8 * LINE)
        self._slots = slots = (ctypes.c_int64 * size).from_address(self._address)
        slots[_ACQUIRE] = _address_of(ctypes.pythonapi.PyThread_acquire_lock)
        slots[_RELEASE] = _address_of(ctypes.pythonapi.PyThread_release_lock)
        three = (types.int64,) * 3
        _lead.compile(three)
        _serve.compile(three[:2])
        #: The first slots of the jobs that nobody has.
        self._free = list(range(_JOBS, size, _JOB))[::-1]
        for job in self._free:
            slots[job + _BOARD], slots[job + _BELL] = self._address, _new_bell()
            slots[job + _NUMBER] = job
        if is_shipped_numba():
            from . import thunks

            self._tickets = {job: thunks.ticket(self._address + 8 * job) for job in self._free}
            for job in self._free:
                slots[job + _LEAD] = thunks.address_of(_lead)
        self._python: dict[int, _PythonPieces] = {}
        self._callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(
            lambda job, start, stop: self._python[job].run(start, stop)
        )
        self._python_thunk = _address_of(self._callback)
        self._helpers, self._hiring = 0, threading.Lock()

    def allow(self, helpers: int, patience: int) -> None:
        """Say how many helpers may be awake, and for how many pauses an idle one spins."""
        helpers = min(helpers, _MOST_HELPERS)
        if self._slots[_ALLOWED] != helpers or self._slots[_PATIENCE] != patience:
            with self._hiring:
                self._slots[_ALLOWED], self._slots[_PATIENCE] = helpers, patience
                with suppress(RuntimeError):  # The system allows no more. Those there are will do.
                    while self._helpers < helpers:
                        self._slots[_BELLS + self._helpers] = _new_bell()
                        place = self._address, self._helpers
                        self._helpers += 1
                        threading.Thread(target=_serve, args=place, daemon=True).start()

    def run(
        self,
        function: Callable[..., Any],
        pieces: np.ndarray,
        threads: int,
        args: tuple,
        enter: Callable[[int], Any] | None = None,
        has_rounds: bool = False,
    ) -> bool:
        """Call `function(*piece, *args)` on so many threads. Return False if the board is full.

        `enter(ticket)` calls a kernel, whose thunk then does the pieces. If it
        has rounds, `function` gets the piece of each thread for which it returns False, and then
        (-1, -1) once a thread has seen the end.
        """
        try:
            job = self._free.pop()
        except IndexError:
            return False
        slots, python = self._slots, _PythonPieces(function, args)
        try:
            self._python[job] = python
            slots[job + _PIECES], slots[job + _COUNT] = pieces.ctypes.data, len(pieces)
            slots[job + _RESUME] = self._python_thunk if enter and has_rounds else 0
            slots[job + _HELPERS], slots[job + _CLAIMED] = threads - 1, 1  # The caller's piece.
            slots[job + _STALLED] = slots[job + _RESUMED] = 0
            if enter:
                enter(self._tickets[job])
            else:
                _lead(self._address + 8 * job, self._python_thunk, job)
            callbacks = slots[job + _RESUMED] if enter else len(pieces)
        finally:
            del self._python[job]
            self._free.append(job)
        if python.errors:
            del python.errors[1:]
            raise python.errors.pop()
        if next(python.ended) != callbacks:
            # ctypes only prints what a signal's handler raises as a callback begins.
            raise RuntimeError("A piece of parallel work was interrupted.")
        return True
