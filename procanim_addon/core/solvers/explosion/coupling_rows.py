"""Rows of the particles' scratch table, which holds their coupling with the gas during a step."""

# What a particle contributes to its cell.
WEIGHTED_HEAT, CAPACITY, BURNT = range(3)
MOMENTUM = 3  # 3 rows: what it would give to gas that does not yield.
MASS = 6
#: The cells' sums are tables of (offsets in a field, 4): the first three rows, and then the others.
OF_HEAT, OF_MOMENTUM, OF_MASS = range(3)

CELL = 7  # int32: the offset of the cell that it is coupled with, or 0.
HEAT_GAIN, DRAG_GAIN = 8, 9  # How much it takes on of its cell's heat and change of velocity.
ROWS = 10
# Only lanes that have some fuel fill in BURNT, MASS and DRAG_GAIN, and only heavy ones MOMENTUM.

SOOT_DUE = WEIGHTED_HEAT  # Reused after the move: how many soot particles it gives off.
