"""The records of a flock: the parameters of one step, and a boid in a cache file."""

import numpy as np

# Rows of the table of obstacle avoidance, one column a boid.
SWERVE = 0  # 3 rows; the acceleration that avoids a collider ahead.
WALL = 3  # 3 rows; that collider's normal, from length 0 far off to length 1 close by.
OBSTACLE_ROWS = 6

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

#: The parameters of one step.
STEP = np.dtype(
    [(name, "f4") for name in (*PLAIN_SETTINGS, *WEIGHTS)]
    + [
        ("h", "f4"),  # The step's length in seconds.
        ("follow_speed", "f4"),
        ("wander_phase", "f4"),
        ("max_turn", "f4"),  # Radians allowed in this step; 0 for no limit.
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

#: What herds and perching birds add: a row of the table of poses (see `builds`), how far they are
#: into its cycle, and the cycles a second. At 0 of those, playback paces the row by the clock.
_POSED = [*POINT.descr, ("cycles", "<f4"), ("cadence", "<f4"), ("pose_row", "|u1")]
HERD_POINT = np.dtype([*_POSED, ("variant", "<u2")])
#: `has_room` is 0 for the birds that the perch is too small for.
BIRD_POINT = np.dtype([*_POSED, ("perched", "|u1"), ("has_room", "|u1")])
#: What both add in a loop: the cycles gained on the lap before, and how much of the odd part of
#: those is to be taken back by now. Only playback knows that part, which depends on the size.
SLIP = [("slip", "<f4"), ("slip_share", "<f4")]
