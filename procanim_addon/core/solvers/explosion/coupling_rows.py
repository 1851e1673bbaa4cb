"""Rows of the particles' scratch table, which holds their coupling with the gas during a step.

What can be worked out again from a particle's own rows is not stored, as memory is the slower.
"""

CELL = 0  # int32: the offset of the cell that it is coupled with, or 0.
BURNT = 1  # Only in lanes that have some fuel.
# Only in lanes that have some heavy fuel:
DRAG_GAIN = 2  # How much it takes on of its cell's change of velocity.
MOMENTUM = 3  # 3 rows: what it would give to gas that does not yield.
ROWS = 6

SOOT_DUE = DRAG_GAIN  # Reused after the move: how many soot particles it gives off.
