"""The tables that an explosion's kernels share. Masses are in shares of a whole fuel particle."""

import numpy as np

# Rows of the particles, with one column each.
POSITION, VELOCITY = 0, 3  # 3 rows each.
HEAT = 6  # Kelvin above the ambient air.
STATE = 7  # One of the next values, or HELD plus the index of the charge that it waits in.
GONE, SOOT, FUEL, HELD = range(4)
LEFT = 8  # The share of its fuel that is not yet burnt.
GRAIN = 9  # The size of its grains, against the usual: large ones burn longer and fly further.
FUSE = 10  # Seconds until it lights by itself; 0 once it burns.
AGE = 11  # Seconds. At 0 or under, it is newborn and has that much less of the step to move in.
ID = 12  # uint32.
HOME = 13  # int32: where in a field the last cell of gas is that it was in, or 0.
ROWS = 14

# Rows of what is kept of each particle during a step. First what it offers its cell, which are also
# the columns of the cells' sums, with one row a place in a field.
HEAT_OFFERED, CAPACITY, BURNT, MASS = range(4)
PUSH = 4  # 3 rows: the momentum that it gives to gas that does not yield.
OFFERS, CELL_COLUMNS = 7, 8
PLACE = 7  # int32: the cell that it trades with, or 0.
WARMING, DRAGGING = 8, 9  # How much of its cell's change it takes on.
TRADE_ROWS = 10
DUE = HEAT_OFFERED  # After the move: how many soot particles it gives off.

STEP = np.dtype(
    [
        *((name, "f4") for name in ("h", "drag", "ignition", "scatter", "life")),
        ("burn_rate", "f4"),  # Share a second.
        ("heat_yield", "f4"),  # K, if a kilogram of fuel had only itself to heat.
        ("gas_yield", "f4"),  # Cells of gas from a whole particle.
        ("soot_yield", "f4"),
        ("exchange", "f4"),  # 1/s: the conductance of a whole grain over its thermal mass.
        ("soot_exchange", "f4"),
        ("air_mass", "f4"),  # Of one cell.
        ("air_capacity", "f4"),  # The mass of fuel that holds as much heat as one cell.
        ("gravity", "f4", 3),
        ("soot_count", "f4"),
        ("phase", "f4", 3),  # Random, and new for each step.
        ("among_solids", "i4"),
        ("solids_move", "i4"),
    ],
    align=True,
)

#: Fuel with less of its mass left than this rides the flow, as soot does.
RIDES = 0.15
