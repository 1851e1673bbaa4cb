"""The arrays that the emitter's kernels share."""

import numpy as np

# Rows of the state table, which has one column a particle, in the order of their ids.
POSITION = 0  # 3 rows; m from where the source started, so that float32 suffices anywhere.
VELOCITY = 3  # 3 rows.
AGE = 6  # Seconds, as the frame began; under 0 if it is born during the frame.
LIFETIME = 7  # GONE once it has died.
FLIGHT = 8  # Seconds since its birth or last bounce; UNBORN until its first step.
MASS, RADIUS = 9, 10
STUCK = 11  # See `colliders.layout`.
LINEAGE = 12  # 256 * generation + family; see `columns`.
ID, KEY = 13, 14  # A uint32's bits each. Its random numbers come from its key.
STATE_ROWS = 15

GONE, UNBORN = -np.inf, -1.0

# Rows of a block's table, after those for the colliders.
DIED = 31  # 1 for a particle that died in this step.
BLOCK_ROWS = 32

STEP = np.dtype(
    [
        ("h", "f4"),
        ("elapsed", "f4"),  # Seconds since the frame began.
        ("seconds", "f4"),  # And since the simulation did.
        ("reach", "f4"),  # The share of the step that is taken: 0 only places newborns.
        ("aging", "f4"),  # The length of the frame in its last step, else 0.
        ("parts", "i4"),  # Steps of the integrator in this one, which is swept whole.
        ("paired", "i4"),  # The columns before this feel pair forces.
        ("collided", "i4"),
    ],
    align=True,
)
