"""Rows of the particles' scratch table, which holds their coupling with the gas during a step."""

# What a particle contributes to its cell. These are also the columns of the table of the cells'
# sums, which has a row for each offset in a field.
WEIGHTED_HEAT, CAPACITY, BURNT, MASS = range(4)
MOMENTUM = 4  # 3 rows: what it would give to gas that does not yield.
OCCUPIED, SUM_COLUMNS = 7, 8  # In the sums only: 1 if any particle has contributed.

CELL = 7  # int32: the offset of the cell that it is coupled with, or 0.
HEAT_GAIN, DRAG_GAIN = 8, 9  # How much it takes on of its cell's heat and change of velocity.
ROWS = 10

SOOT_DUE = WEIGHTED_HEAT  # Reused after the move: how many soot particles it gives off.
