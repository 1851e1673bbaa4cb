"""The rows and records that the snow's kernels share. Lengths are metres, in the domain's space.

Checkpoints store the flakes' rows in this order, and `CELL`s with these fields.
"""

import numpy as np

# Rows of the particle buffer, which has one column a flake, in the order of their births.
POSITION, VELOCITY = 0, 3  # 3 rows each.
FALL_SPEED = 6  # Its terminal velocity in still air.
EJECTION = 7  # What is left of the upward speed with which the wind lifted it.
VOLUME = 8  # Of the settled snow that it stands for.
BIRTH_TIME = 9  # The fraction of the coming step before it is born; ALREADY_BORN after that.
ID = 10  # The bits of a uint32.
STATUS = 11  # AIRBORNE, LANDED or GONE, after a step.
FLAKE_ROWS = 12

ALREADY_BORN = -1.0
AIRBORNE, LANDED, GONE = range(3)

#: Seconds in which a lifted flake's ejection speed decays to 1/e.
EJECTION_DECAY = 0.2

#: The parameters of one step of the flakes.
STEP = np.dtype(
    [
        ("h", "f4"),  # Its length in seconds.
        ("still_air", "i4"),
        ("has_colliders", "i4"),
        ("ejection_mean", "f4"),  # The fraction of EJECTION that is left, on average over the step
        ("ejection_end", "f4"),  # and at its end.
        ("turbulence", "f4"),  # m/s.
        ("inverse_eddy_size", "f4"),
        ("eddy_time", "f4"),  # In the eddies' lifetimes, at the start,
        ("eddy_time_step", "f4"),  # and what the step adds.
        ("eddy_offset", "f4", 3),  # How far the wind has advected the eddies,
        ("eddy_offset_step", "f4", 3),  # and what the step adds.
        ("size", "f4", 3),  # Of the domain.
        ("open", "i4", (3, 2)),  # Its sides, by axis and by low and high.
    ],
    align=True,
)

#: Offsets to a column's eight neighbours. The first four lie along the axes, and the opposite of
#: `direction` is `direction ^ 1`.
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
#: The `owner` of the domain's own floor.
FLOOR = -1

#: A square of ground or roof on which snow can lie. A column has one for each layer, top first.
CELL = np.dtype(
    [
        ("i", "i4"),
        ("j", "i4"),
        ("owner", "i4"),  # The index of its collider.
        ("sheltered", "i2"),  # Something is over it.
        ("drain", "i2"),  # Snow that comes here is gone: an open floor, or a collider that kills.
        ("base", "f4"),  # The height of the bare surface.
        ("ceiling", "f4"),  # The height of whatever is over it, or of the domain.
        ("slope", "f4", 2),  # Of the base, along X and Y.
        ("sill", "f4", 8),  # Snow must be higher than this to pass in each direction.
        ("reach", "f4", 4),  # The fraction of the way to each axial neighbour that is clear.
    ],
    align=True,
)

#: In cells: how far above a surface its visibility rays run.
CLEARANCE = 0.1
