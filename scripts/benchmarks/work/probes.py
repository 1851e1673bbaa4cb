"""Native probes for the recorder: who holds the GIL, and when pieces and tasks end. Linux only.

They are LLVM's own language, since that compiles in milliseconds and needs no GIL to run.
"""

from __future__ import annotations

import ctypes
import signal
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
from llvmlite import binding

#: In seconds. It is no round number, so as not to keep step with anything.
_INTERVAL = 3.7e-4
_MAX_EVENTS = 1 << 24
_SAMPLES, _HELD, _PROFILING, _EVENTS = range(4)

_SOURCE = """
define void @sample(i32 %signal) {{
  %answer = call i32 {holds_gil}()
  %held = zext i32 %answer to i64
  atomicrmw add ptr {samples}, i64 1 monotonic
  atomicrmw add ptr {held}, i64 %held monotonic
  %flag = load i64, ptr {profiling}
  %on = icmp ne i64 %flag, 0
  br i1 %on, label %interrupt, label %done
interrupt:
  call i32 {interrupt}(i32 %signal)
  br label %done
done:
  ret void
}}
define void @observe(i64 %event) {{
  %count = atomicrmw add ptr {events}, i64 1 monotonic
  %index = urem i64 %count, {capacity}
  %row = getelementptr [4 x i64], ptr {table}, i64 %index
  call i32 {clock}(i32 {thread_clock}, ptr %row)
  %kind = getelementptr i64, ptr %row, i64 2
  store i64 %event, ptr %kind
  %so_far = load i64, ptr {samples}
  %column = getelementptr i64, ptr %row, i64 3
  store i64 %so_far, ptr %column
  ret void
}}
; Stands in for the job board's `lead`. The job holds this function, its pieces and their count.
define i32 @lead(ptr %result, ptr %exception, ptr %job, ptr %thunk, ptr %frame) {{
first:
  %second = getelementptr i64, ptr %job, i64 1
  %third = getelementptr i64, ptr %job, i64 2
  %pieces = load ptr, ptr %second
  %count = load i64, ptr %third
  br label %between
between:
  %piece = phi i64 [0, %first], [%next, %work]
  call void @observe(i64 0)
  %more = icmp slt i64 %piece, %count
  br i1 %more, label %work, label %done
work:
  %row = getelementptr [2 x i64], ptr %pieces, i64 %piece
  %column = getelementptr i64, ptr %row, i64 1
  %start = load i64, ptr %row
  %stop = load i64, ptr %column
  call i64 %thunk(ptr %frame, i64 %start, i64 %stop)
  %next = add i64 %piece, 1
  br label %between
done:
  ret i32 0
}}
"""


def _pointer(target: Any) -> str:
    return f"inttoptr (i64 {ctypes.cast(target, ctypes.c_void_p).value} to ptr)"


class Probes:
    """Samples the main thread from now on. `profile` gets its frame while `profiling` is on."""

    def __init__(self, profile: Callable[[int, FrameType | None], None]) -> None:
        self._counters, libc = (ctypes.c_int64 * 4)(), ctypes.CDLL(None)
        self._table = np.empty((_MAX_EVENTS, 4), np.int64)
        names = "samples", "held", "profiling", "events"
        source = _SOURCE.format(
            **{n: _pointer(ctypes.addressof(self._counters) + 8 * i) for i, n in enumerate(names)},
            holds_gil=_pointer(ctypes.pythonapi.PyGILState_Check),
            interrupt=_pointer(ctypes.pythonapi.PyErr_SetInterruptEx),
            clock=_pointer(libc.clock_gettime),
            table=_pointer(self._table.ctypes.data),
            capacity=_MAX_EVENTS,
            thread_clock=time.CLOCK_THREAD_CPUTIME_ID,
        )
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(jit=True)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(source), machine)
        self._engine.finalize_object()
        #: For `spin_barrier.make`.
        self.observer: int = self._engine.get_function_address("observe")
        self._job = (ctypes.c_int64 * 3)(self._engine.get_function_address("lead"))
        signal.signal(signal.SIGALRM, profile)
        libc.signal(signal.SIGALRM, ctypes.c_void_p(self._engine.get_function_address("sample")))
        signal.setitimer(signal.ITIMER_REAL, _INTERVAL, _INTERVAL)
        self._sample_cost = 0.0
        self._sample_cost = self._time_samples()

    def _time_samples(self) -> float:
        """Return the CPU seconds that a sample takes. It can be more than a task's."""
        times, samples, _ = np.array([self.read() for _ in range(30_000)]).T
        # Over three readings, as a sample may fall between a reading's time and its count.
        spans, hit = times[3:] - times[:-3], samples[2:-1] > samples[1:-2]
        return float(np.median(spans[hit]) - np.median(spans[~hit]))

    def read(self) -> tuple[float, int, int]:
        """Return the thread's CPU seconds, the samples so far, and those with the GIL held.

        The seconds leave out the samples' own.
        """
        seconds, samples = time.thread_time(), self._counters[_SAMPLES]
        return seconds - samples * self._sample_cost, samples, self._counters[_HELD]

    def job(self, pieces: np.ndarray) -> int:
        """Return the address of a job that runs on this thread, with an event around each piece."""
        self._job[1], self._job[2] = pieces.ctypes.data, len(pieces)
        return ctypes.addressof(self._job)

    def profiling(self, on: bool) -> None:
        self._counters[_PROFILING] = on

    def take_events(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each event since the last call but the first, and the CPU seconds before it."""
        count, self._counters[_EVENTS] = self._counters[_EVENTS], 0
        if count > _MAX_EVENTS:
            raise RuntimeError("One call has more tasks than can be recorded. Raise _MAX_EVENTS.")
        rows = self._table[:count]
        seconds, nanoseconds, _, samples = np.diff(rows, axis=0).T
        return rows[1:, 2].copy(), seconds + 1e-9 * nanoseconds - samples * self._sample_cost

    def stop(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
