"""The arrays that the flock's kernels share."""

import numpy as np

# Rows of the state table, which has one column a boid, in the order of the neighbour tree.
POSITION = 0  # 3 rows; m from where the flock spawned, so that float32 suffices anywhere.
VELOCITY = 3  # 3 rows; m/s.
ROTATION = 6  # 4 rows; quaternion w, x, y, z, with +X forward and +Z up.
LEAN = 10  # Tangent of the bank angle that the boid is rolling toward.
STARTLED = 11  # Seconds since it was last startled.
QUIRK = 12  # Its own random number in [0, 1).
ID = 13  # An int32's bits.
REACH = 14  # Squared distance to its furthest neighbour: where the next search looks first.
STATE_ROWS = 15
DRIFT = 15  # 3 more rows, only with a gas: the velocity at which that carries it.

# Rows of the table of what each boid senses of its neighbours.
COHESION = 0  # 3 rows each: the local rules' forces, before gain and weight.
ALIGNMENT = 3
AVOIDANCE = 6
ALARM = 9  # The share of its neighbours that are showing a startle.
SWERVE = 10  # 3 rows; the acceleration that avoids a collider ahead.
WALL = 13  # 3 rows; that collider's normal, from nothing far off to length 1 close by.
SENSE_ROWS = 16

# A startle, in seconds since it began: neighbours notice, the roll ends, it can happen again.
STARTLE_NOTICED, STARTLE_OVER, STARTLE_REST = 0.06, 0.6, 1.2

BOUNDS_MODES = ("force", "bounce", "wrap")
UNBOUNDED, FORCE, BOUNCE, WRAP = range(4)

#: Settings that reach the kernels under their own names.
PLAIN_SETTINGS = (
    "range",
    "mass",
    "max_force",
    "min_speed",
    "max_speed",
    "avoidance_gain",
    "alignment_gain",
    "cohesion_gain",
    "follow_gain",
    "follow_time",
    "roost_radius",
    "roost_height",
    "wander",
    "wander_size",
    "fear",
    "fear_radius",
    "banking",
    "bounds_margin",
)
WEIGHTS = ("avoidance", "alignment", "cohesion", "follow")

#: Everything else that one step needs.
STEP = np.dtype(
    [(name, "f4") for name in (*PLAIN_SETTINGS, *WEIGHTS)]
    + [
        ("h", "f4"),
        ("follow_speed", "f4"),
        ("wander_phase", "f4"),
        ("turn", "f4"),  # Radians allowed in this step; 0 for no limit.
        ("low", "f4", 3),
        ("high", "f4", 3),
        ("bounds_mode", "i4"),
        ("obstacles", "i4"),
    ],
    align=True,
)

#: One boid in a cache file. A row's number is the boid's id.
POINT = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")]
    + [(name, "<i2") for name in ("qw", "qx", "qy", "qz")]
)
