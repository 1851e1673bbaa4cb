"""Rows of the scratch table of one sweep (see `sweep`), with one column for each of 16 spheres."""

# Input.
START, END = 0, 3  # 3 rows each.
START_TIME, END_TIME, RADIUS = 6, 7, 8

# Output.
CURVED = 9  # 1 near a rotating or deforming collider: only the path's ends are known to clear it.
ORDER = 10  # Lowest for the first hit; infinite for none.
SAFE = 11  # The fraction of the path that is clear.
NORMAL = 12  # 3 rows.
DISPLACEMENT = 15  # 3 rows; how far the surface at the hit moves in a whole step.
HEIGHT = 18  # Of the path's end above where it would rest on the contact plane; negative.
SKIN = 19  # The gap that a resting sphere keeps, to stay clear of rounding.
RESTITUTION, FRICTION, RESPONSE = 20, 21, 22
ANCHOR = 23  # What was hit: 1 + a primitive's index, or -1 - a triangle's column.

SPARE = 24  # Work space: the rows from ORDER to ANCHOR again.
ROWS = 2 * SPARE - ORDER
