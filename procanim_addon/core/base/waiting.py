"""A wait on a thread's event that keeps short timeouts on Windows too."""

from __future__ import annotations

import sys
import time
from threading import Event

_SLICE_SECONDS = 5e-4


def wait(event: Event, seconds: float) -> bool:
    """Wait as `Event.wait` does, without running on to the next tick of Windows's 16 ms clock."""
    if sys.platform != "win32":
        return event.wait(seconds)
    deadline = time.perf_counter() + seconds
    while not event.is_set() and (left := deadline - time.perf_counter()) > 0:
        time.sleep(min(left, _SLICE_SECONDS))  # It has a fine timer of its own.
    return event.is_set()
