"""Rows of the boids' float32 state table, which has one column a boid, in the order of their BVH.

Checkpoints hold this table, so its rows are stored data.
"""

POSITION = 0  # 3 rows; m from where the flock spawned, so that float32 suffices anywhere.
VELOCITY = 3  # 3 rows; m/s.
ORIENTATION = 6  # 4 rows; quaternion w, x, y, z, with +X forward and +Z up.
BANK = 10  # Tangent of the bank angle that the boid is rolling toward.
SINCE_STARTLE = 11  # Seconds since it was last startled.
RANDOM = 12  # Its own random number in [0, 1).
ID = 13  # An int32's bits.
KNN_GUESS = 14  # Squared distance to its furthest neighbour, to warm-start the next search.
STATE_ROWS = 15
DRIFT = 15  # 3 more rows, only with a gas: the velocity at which that advects it.

# A startle, in seconds since it began: neighbours notice, the roll ends, it can happen again.
STARTLE_NOTICED, STARTLE_OVER, STARTLE_REST = 0.06, 0.6, 1.2
