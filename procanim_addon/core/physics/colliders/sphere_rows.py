"""Rows of the float32 table that a solver hands to `swept_spheres.collide`, one column a sphere.

Positions are in metres and velocities in m/s. Times are fractions of the step, from 0 to 1.
"""

# Input: the flight if nothing were in the way, 3 rows each. `collide` corrects all of these but
# START_VELOCITY.
START, END, START_VELOCITY, END_VELOCITY = 0, 3, 6, 9
START_TIME, END_TIME = 12, 13  # A sphere that ends before it starts is skipped.
RADIUS = 14
DRAG_RATE = 15  # How fast drag answers a change of velocity, in 1/s.
SPAWN = 16  # One of the three values below.
ANCHOR = 17  # What it sticks to (see `sweep_rows.ANCHOR`), or 0 if it is free; `collide` sets it.

# Output. The rows after TOUCHED are set only where that is not 0.
TOUCHED = 18
SINCE_BOUNCE = 19  # Seconds from the last bounce to the end; infinite for none.
KILL_TIME = 20  # Infinite if it was not killed, and negative if there was no room to spawn.
HIT_TIME = 21  # Of its first reported hit; infinite for none.
HIT_POINT, HIT_NORMAL, HIT_VELOCITY = 22, 25, 28  # 3 rows each.
ROWS = 31

#: What `modes.CAST` writes in place of those two: `sweep_rows.HEIGHT` and the collider's friction.
HIT_HEIGHT, HIT_FRICTION = SINCE_BOUNCE, KILL_TIME

#: Values of SPAWN. A sphere that spawns inside a collider is first moved out of it. A container
#: claims it if its source (the `source` point given to `collide`, or its own place) is inside.
NO_SPAWN, SPAWN_FROM_SOURCE, SPAWN_IN_PLACE = range(3)
