"""Rows of the explosion's particle table. Masses are in shares of a whole fuel particle."""

POSITION, VELOCITY = 0, 3  # 3 rows each.
HEAT = 6  # Kelvin above the ambient air.
STATE = 7  # One of the next values, or HELD plus the index of the charge that it waits in.
DEAD, SOOT, FUEL, HELD = range(4)
UNBURNT = 8  # The share of its fuel that is left.
GRAIN = 9  # The relative size of its grains: large ones burn longer and fly further.
FUSE = 10  # Seconds that it still flies in a streamer; inf if it waits for heat; 0 once it burns.
AGE = 11  # Seconds. At 0 or under, it is newborn and has that much less of the step to move in.
ID = 12  # uint32.
GAS_CELL = 13  # int32: the offset of the last cell that it was in that is not solid, or 0.
ROWS = 14
#: Only with `breakup`: two rest positions, in the whole box's space.
REST, REST_ROWS = ROWS, 6

#: Soot has no grain. In that row, a puff of dust holds the area in m² that it blacks out, a puff
#: from debris the negative of its area, and the soot of fuel 0.
PUFF = GRAIN
#: Fuel with less than this left is a passive tracer of the gas, as soot is.
TRACER_FUEL = 0.15
