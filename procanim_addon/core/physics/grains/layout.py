"""The tables that the grains' kernels share during a step.

Grains are in Hilbert order, sixteen to a *leaf* and a power of two to a *block*. A *tiled* table
is (tiles * rows, 16): each leaf, or each batch of sixteen contacts, has its rows side by side, so a
pass over it reads one stream of memory.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: A block has at most 2 ** this many grains, so that it stays in a core's own cache.
MAX_BLOCK_BITS = 12
#: The level (see `batches`) of the pairs that fit on no other. One thread takes all its tasks.
LAST_LEVEL = 4

# Rows of a leaf's tile.
START, RADIUS = 0, 3
END = 4  # Where it would end the step if it met nothing new.
MARGIN = 7  # How far it is expected to stray from that path at most.
ACCELERATION, INVERSE_MASS = 8, 11
MOVED = 12  # Since START. Apart from it, so that small moves are not lost to rounding.
SPEED = 15  # At the end of the last substep.
PLANES = 16  # How many planes it has.
AWAKE, CALM = 17, 18
CALM_SPEED = 19  # The speed up to which it counts as still.
LEAF_ROWS = 20

# Rows that every contact has. Forces are those on the first grain.
FORCE, TORQUE = 0, 3  # 3 rows each. The torque is the resistance to rolling and twisting.
FADING = 6  # The part of the normal force that is relaxing.
STATE_ROWS = 7
# Further rows of a batch of pairs. The grains' numbers are int32.
FIRST, SECOND, FIRST_INVERSE_MASS, SECOND_INVERSE_MASS = range(7, 11)
BATCH_ROWS = 11
# Further rows of a layer of planes, which has one plane or none for each grain of a leaf.
NORMAL, GAP = 7, 10
SURFACE_VELOCITY, SURFACE_SPIN, FRICTION, RESTITUTION = 11, 14, 17, 18
PLANE_ROWS = 19
MAX_PLANES = 6

# Rows of a leaf's first hits on colliders. The time is a fraction of the step, or infinite.
HIT_TIME, HIT_POINT, HIT_NORMAL, HIT_VELOCITY = 0, 1, 4, 7
HIT_ROWS = 10

# Rows of a block's tile of measurements, which are yet to be reduced over the lanes.
PAIR_SPEED, WALL_SPEED = 0, 1  # The fastest approach.
LOAD, LOADED = (
    2,
    3,
)  # The sum of the squares of the contacts' lasting accelerations, and their number.
LOWEST, HIGHEST = 4, 5  # Of those contacts, along `STEP.down`.
PLANE_COUNT, RESTLESS = 6, 7
MEASURE_ROWS = 8

#: What is the same for all the grains in a step.
STEP = np.dtype(
    [
        ("seconds", "f4"),
        ("substeps", "i4"),
        ("h", "f4"),  # A substep's length.
        ("radius", "f4"),  # Of a typical grain.
        ("down", "f4", 3),  # The direction in which most grains are pulled.
        ("friction", "f4"),
        ("rolling_friction", "f4"),
        ("restitution", "f4"),
        ("bond", "f4"),  # The pull at which a cohesive contact gives, as m/s² on the pair.
        ("bond_range", "f4"),  # The gap at which it breaks.
        ("parting_speed", "f4"),  # The fastest that overlaps are undone.
        ("hit_speed", "f4"),  # Faster hits on colliders are reported.
        ("colliders_move", "i4"),
        ("colliders_jump", "i4"),
    ],
    align=True,
)


class Sorted(NamedTuple):
    """The grains of a step."""

    total: int
    block_bits: int  #: A block has 2 ** this many grains.
    leaves: np.ndarray  #: Tiled.
    #: (padded count, 16), for `wide_rows`: position, radius, velocity, spin, and the sums of the
    #: forces and of the torques with which the next substep starts.
    bodies: np.ndarray
    pushes: np.ndarray  #: (padded count, 4): the displacements that would undo overlaps.
    planes: np.ndarray  #: Tiled: the first layer of every leaf, then the second, and so on.
    measures: np.ndarray  #: Tiled by block.
    former: np.ndarray  #: int32: each grain's place in the last step's order, or -1.


class PlaneLedger(NamedTuple):
    """The planes that bore a force as a step ended, grouped by grain."""

    spans: np.ndarray  #: int32 (grains, 2): each grain's first entry, and one past its last.
    entries: np.ndarray  #: float32, a row each: the STATE_ROWS, then the normal.


class PairLedger(NamedTuple):
    """The pairs as a step ended. The first three are those of `pairs.Pairs`."""

    spans: np.ndarray
    seconds: np.ndarray
    places: np.ndarray
    #: float32 (2, 16 + places, 4): the force and its fading part, then the torque. The first
    #: sixteen rows are zero, and stand for no pair.
    states: np.ndarray
