"""The arrays that the snow's kernels share. Lengths are in metres, in the domain's space."""

import numpy as np

# Rows of the table of flakes, which has one column a flake.
POSITION, VELOCITY = 0, 3  # 3 rows each.
FALL = 6  # Its speed in still air.
KICK = 7  # What is left of the upward speed with which it was lifted.
VOLUME = 8  # Of the settled snow that it stands for.
BIRTH = 9  # The share of the coming step that passes before it is born; OLD after that.
ID = 10  # The bits of a uint32.
FATE = 11
FLAKE_ROWS = 12

OLD = -1.0
FLYING, LANDED, GONE = range(3)

#: Seconds in which a lifted flake loses all but 1/e of its kick.
KICK_TIME = 0.2

#: One step of the flakes.
STEP = np.dtype(
    [
        ("h", "f4"),
        ("still", "i4"),  # The gas is at rest.
        ("collided", "i4"),
        ("kick_mean", "f4"),  # Shares of a kick: over the step, and at its end.
        ("kick_left", "f4"),
        ("turbulence", "f4"),
        ("per_eddy", "f4"),
        ("eddy_time", "f4"),  # In their lifetimes, at the start; then what the step adds.
        ("eddy_step", "f4"),
        ("blown", "f4", 3),  # How far the wind has carried the eddies; then what the step adds.
        ("blown_step", "f4", 3),
        ("size", "f4", 3),
        ("open", "i4", (3, 2)),
    ],
    align=True,
)

#: To the eight columns round a column. The first four are straight, and `way ^ 1` leads back.
WAYS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
#: The `owner` of the domain's own floor.
FLOOR = -1

#: A square of ground or roof on which snow can lie. A column has one for each floor, top first.
CELL = np.dtype(
    [
        ("i", "i4"),
        ("j", "i4"),
        ("owner", "i4"),  # The index of its collider.
        ("sheltered", "i2"),  # Something is over it.
        ("drain", "i2"),  # Snow that comes here is gone: an open floor, or a collider that kills.
        ("base", "f4"),
        ("ceiling", "f4"),
        ("slope", "f4", 2),  # Of the base, along X and Y.
        ("sill", "f4", 8),  # Snow must be higher than this to pass each way.
        ("reach", "f4", 4),  # The share of each straight way that is clear at the base.
    ],
    align=True,
)

#: In cells: how far above a surface its sight lines run.
CLEARANCE = 0.1
