"""Says how many tasks to give `spin_barrier.run_on_threads`. No result depends on that."""

from __future__ import annotations

import math

from ...compute import spin_barrier

#: In seconds: what each thread costs a call, as they enter and leave one by one, with the GIL.
_ENTRY = 2e-5


def task_count(most: int, seconds: float) -> int:
    """Return `most`, or fewer if that would wake more threads than so much work pays for."""
    worthwhile = max(int(math.sqrt(seconds / _ENTRY)), 1)
    return most if spin_barrier.thread_count(most) <= worthwhile else worthwhile
