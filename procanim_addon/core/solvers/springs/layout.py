"""The arrays that the springs' kernels share.

A body is two tables of four floats a row (see `quads`). *Places* has a position in metres from the
simulation's origin. *Moves* has how far that goes in one step, then the inverse mass, which is 0
for what is pinned. Working on moves keeps a step's small changes, such as gravity's, from being
rounded away.

The rows are the vertices; then ghosts, which follow the animated mesh; then spare rows, on which
the lanes that fill up a batch act; then, for strands, *turns*: a quaternion x, y, z, w from the
rest pose, moved by a rotation vector, with an inverse inertia.
"""

import numpy as np

#: Springs that share their settings.
FAMILY = np.dtype(
    [
        ("stiffness", "f4"),  # Times each spring's own weight, as the damping is.
        ("damping", "f4"),
        ("scale", "f4"),  # Of the rest lengths.
        ("slack", "i4"),  # It only pulls.
        ("limit", "i4"),  # It is rigid, and applied as a contact is.
    ],
    align=True,
)

#: A range of rows, with the columns of the constraints that touch no others. One thread steps it.
#: After the patches comes one more record, with no rows, for the *seams*: all other constraints.
PATCH = np.dtype(
    [
        ("rows", "i4", 2),
        ("hinges", "i4", 2),
        ("springs", "i4", 6),  # Where each family starts, and where the last ends.
    ],
    align=True,
)

STEP = np.dtype(
    [
        ("h", "f4"),
        ("count", "i4"),  # Steps to take.
        ("vertices", "i4"),  # Rows, padded to whole lanes.
        ("ghosts", "i4"),  # The same with the ghosts.
        ("points", "i4"),  # And with the spare rows.
        ("implicit", "i4"),
        ("bend_stride", "i4"),  # Steps for which the hinges' forces are held.
        ("bending", "f4"),
        ("bend_damping", "f4"),
        ("stiffness", "f4"),  # Of rods.
        ("damping", "f4"),
        ("bulk", "f4"),  # In Pa; 0 if no volume is kept.
        ("self_friction", "f4"),
    ],
    align=True,
)

# Rows of a batch's numbers.
WEIGHT, REST = 0, 1  # A rod's rest is 3 rows.
SHARES, LENGTH = 0, 2  # A spring's instead: its weight times each end's inverse mass; its rest.

# Rows of the loads, with one column a vertex. They hold for one stage, and are in moves.
PUSH = 0  # 3 rows; added in each step.
DRAG = 3  # The share of a move that drag takes in a step.
SAIL = 4  # 3 rows; the normal, whose squared length is that share for the move along it.
WIND = 7  # 3 rows.
BENT = 10  # 3 rows; PUSH and the hinges' forces together.
LOAD_ROWS = 13

# Rows of the contacts with colliders, with one column a vertex: up to PLANES, each of PLANE_ROWS.
NORMAL, CARRY = 0, 3  # 3 rows each; the second is the surface's move.
GAP, RECOVERY, FRICTION = 6, 7, 8  # Of an overlap, only the recovery is undone in each step.
PLANES, PLANE_ROWS = 3, 9
