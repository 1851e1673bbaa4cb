"""Rows that `response.respond` adds to a sweep's scratch table, after `sweep_rows`."""

from ...compute.lanes import SCRATCH_ROWS
from . import sweep_rows

# Input.
DRAG_RATE = sweep_rows.ROWS  # How fast drag answers a change of velocity, in 1/s.
MIN_HIT_SPEED = DRAG_RATE + 1  # Slower hits are not reported.

# Output.
SINCE_BOUNCE = MIN_HIT_SPEED + 1  # Seconds from the last bounce to the end; infinite for none.
ANCHOR = SINCE_BOUNCE + 1  # What the sphere now sticks to, or 0.
KILL_TIME = ANCHOR + 1  # As a fraction of the step; infinite if it was not killed.
HIT_TIME = KILL_TIME + 1  # The same for its first reported hit. Then 3 rows each:
HIT_POINT, HIT_NORMAL, HIT_VELOCITY = HIT_TIME + 1, HIT_TIME + 4, HIT_TIME + 7
assert HIT_VELOCITY + 3 <= SCRATCH_ROWS
