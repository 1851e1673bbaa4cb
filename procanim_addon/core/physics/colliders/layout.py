"""The arrays that the colliders' kernels share.

Time within a step is a share from 0 to 1, during which every collider moves in straight lines.
"""

import numpy as np

#: One collider during one step. Lengths are in metres from the simulation's own origin.
COLLIDER = np.dtype(
    [
        *((name, "i4") for name in ("shape", "container", "endless", "fate")),
        ("moving", "i4"),
        ("turning", "i4"),  # Or scaling: its parts do not all move alike.
        ("bending", "i4"),  # A mesh that deforms.
        ("uneven", "i4"),  # Its round section is an ellipse.
        ("closed", "i4"),  # It has an inside.
        ("oriented", "i4"),  # A closed mesh whose faces agree on which side that is.
        ("jumped", "i4"),  # It was cut to this place as the step began.
        ("restitution", "f4"),
        ("friction", "f4"),
        ("extent", "f4"),  # The largest coordinate that goes into a distance to it.
        ("low", "f4", 3),  # A box round all that it sweeps.
        ("high", "f4", 3),
        ("centre", "f4", 3),  # At the end of the step.
        # The point p of it moves by shift + spin @ (p - centre) in the step, bending aside.
        ("shift", "f4", 3),
        ("spin", "f4", (3, 3)),
        # A primitive, as it is at the end of the step.
        ("axes", "f4", (3, 3)),  # Unit normals of its three pairs of faces.
        ("half", "f4", 3),  # From the centre to those faces.
        # A mesh.
        ("margin", "f4"),  # The least radius that a ball has for it.
        ("first", "i4"),  # Its first column of the triangles.
        ("count", "i4"),
        ("depth", "i4"),  # Levels of its tree, from the boxes of leaves up to the root's children.
        ("levels", "i4", 7),  # Where each starts in the boxes.
    ],
    align=True,
)

# What a hit does to a particle.
BOUNCES, STICKS, DIES = range(3)

# Rows of the tables of triangles and of boxes, which are placed as at the end of the step. First
# comes the shape at its start; then, for a mesh that bends, the shape at its end.
CORNER_ROWS, BOX_ROWS = 9, 6

# Rows of the scratch table of a sweep, with one column a particle. The question:
START = 0  # 3 rows.
END = 3  # 3 rows.
START_TIME, END_TIME, RADIUS = 6, 7, 8
# The answer:
CURVED = 9  # 1 near a collider that turns or bends: to it, only the path's ends are known clear.
ORDER = 10  # Lowest for the first hit; infinite for none.
SAFE = 11  # The share of the way that is clear.
NORMAL = 12  # 3 rows.
CARRY = 15  # 3 rows; how far the surface there moves in a whole step.
HEIGHT = 18  # Of the end above the place of rest on the touching plane; under 0.
SKIN = 19  # The gap that a resting particle keeps, to stay clear of rounding.
RESTITUTION, FRICTION, FATE = 20, 21, 22
ANCHOR = 23  # What was hit: 1 + a primitive's index, or -1 - a triangle's column.
SPARE = 24  # Work space, as the rows from ORDER to ANCHOR again.
SWEEP_ROWS = 2 * SPARE - ORDER

#: Far enough to be out of everyone's reach, and small enough to be blended and squared.
FAR = 1e18
#: The skin, as a share of the coordinates at hand: some thirty float32 roundings.
SKIN_SHARE = 4e-6
#: A ball has hit once its gap is under this share of the skin; searches aim at half of that.
TOUCHING = 0.5
#: A point this share of the skin behind a sheet is still on it, and counts as in front.
ON_FRONT = 0.1

# Rows of the table that a simulation hands to `balls.collide`, with one column a ball. Its flight
# if nothing were in the way, 3 rows each; `collide` corrects all but the first velocity:
FROM, TO, FROM_VELOCITY, TO_VELOCITY = 0, 3, 6, 9
FROM_TIME, TO_TIME = 12, 13  # A ball whose times are in the wrong order is left out.
SIZE = 14  # Its radius.
GIVE = 15  # How fast drag answers a change of velocity, in 1/s.
NEWBORN = 16  # One of the next three values.
OLD, FROM_HOME, FROM_HERE = range(3)
STUCK = 17  # As ANCHOR, or 0 if it is free; `collide` sets it.
# What happened; the rest is set only where this is not 0:
TOUCHED = 18
SINCE = 19  # Seconds from the last bounce to the end; infinite for none.
KILLED = 20  # When it was killed; infinite if not, and under 0 if there was no room to be born.
HIT_TIME = 21  # Of its first hard hit; infinite for none. Then 3 rows each:
HIT_POINT, HIT_NORMAL, HIT_VELOCITY = 22, 25, 28
BALL_ROWS = 31

NO_COLLIDER = np.int64(-1)  # Not a plain -1, for which Numba would compile a copy.

#: What `collide` does. GLIDE ignores the colliders' surface settings. LOOK moves nothing: it gives
#: the share of the way that is clear as HIT_TIME, the surface's velocity as HIT_VELOCITY, what
#: it is as STUCK, and a sweep's HEIGHT and FRICTION in these rows:
SEEN_HEIGHT, SEEN_FRICTION = SINCE, KILLED
BOUNCE, GLIDE, LOOK = range(3)
