"""The rows and records that the emitter's kernels share. Checkpoints store the rows in order."""

import numpy as np

from ...physics.colliders import sphere_rows

# Rows of the particle buffer, which has one column a particle, in the order of their ids.
POSITION = 0  # 3 rows; m from where the source started, so that float32 suffices anywhere.
VELOCITY = 3  # 3 rows.
AGE = 6  # Seconds, as the frame began; negative if it is born during the frame.
LIFETIME = 7  # Seconds; DEAD once it has died.
FLIGHT_TIME = 8  # Seconds since its birth or last bounce; UNBORN until its first step.
MASS, RADIUS = 9, 10
ANCHOR = 11  # What it sticks to, or 0. See `sphere_rows.ANCHOR`.
LINEAGE = 12  # 256 * generation + family; see `columns`.
ID, KEY = 13, 14  # A uint32's bits each. Its random numbers come from its key.
PARTICLE_ROWS = 15

DEAD, UNBORN = -np.inf, -1.0

# Rows of a block's scratch table, after those for the colliders.
DIED = sphere_rows.ROWS  # 1 for a particle that died in this step.
BLOCK_ROWS = DIED + 1

#: The timing of one step. The colliders see each step as one sweep.
STEP = np.dtype(
    [
        ("h", "f4"),  # Its length in seconds.
        ("elapsed", "f4"),  # Seconds since the frame began.
        ("seconds", "f4"),  # Seconds since the simulation began.
        ("fraction", "f4"),  # How much of it is taken: 1, or 0 to only place new particles.
        ("aging", "f4"),  # Added to AGE: the length of the frame in its last step, else 0.
        ("integrator_steps", "i4"),  # How many the step is divided into.
        ("has_colliders", "i4"),
    ],
    align=True,
)
