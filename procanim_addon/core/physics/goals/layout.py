"""A goal's settings, how a job stores its shapes, and the state of what it holds. No Numba here."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...base.settings import OBJECTS, Setting, Values, number

ORDERS = ("random", "x", "y", "z", "outward")
WITH_GOAL: Values = {"group": "Goal", "needs": ("goal",)}


def settings(seconds: float) -> tuple[Setting, ...]:
    """Return the settings of a kind that takes `seconds` by default to reach its goal."""
    # fmt: off
    return (
        Setting("goal", OBJECTS, None,
                "Mesh, curve or text to gather on. A collection counts as one shape. "
                "It may move and deform", group="Goal"),
        number("goal_strength", 1.0,
               "How firmly the goal holds. At 1 no force has any effect, and at 0 it lets go",
               maximum=1, title="Strength", **WITH_GOAL),
        number("goal_time", seconds, "How long the flight to the goal takes", unit="s",
               minimum=0.01, maximum=3600, soft_maximum=5, title="Flight Time", **WITH_GOAL),
        number("goal_stagger", 0.0,
               "The last ones gather, change shape and let go this long after the first", unit="s",
               maximum=600, soft_maximum=5, keyable=False, title="Stagger", **WITH_GOAL),
        Setting("goal_order", "enum", "random",
                "Which come first: any, those that are lowest along a world axis, or those in the "
                "middle of the goal", group="Goal", choices=ORDERS, title="Order",
                needs=("goal_stagger",)),
        Setting("goal_next", OBJECTS, None,
                "Shape to pass on to. In a collection, each object and each collection is one "
                "shape, in the order of their names", title="Next Shapes", **WITH_GOAL),
        number("goal_shape", 0.0,
               "0 is the goal, 1 the next shape, and so on. Key it to pass from one to another",
               group="Goal", maximum=10_000, soft_maximum=4, title="Shape", needs=("goal_next",)),
    )
    # fmt: on


# A shape has one or more *parts*, which are objects. A job with no goal has none of these arrays.
#: Static, (parts,): the number of each part's shape.
SHAPES = "goal.shapes"
#: After `part`. Static, (v, 3) in its own space; animated too in a chunk in which it deforms.
VERTICES = ".vertices"
TRIANGLES, EDGES = ".triangles", ".edges"
#: Animated, (s, 4, 4): from that space to the world.
MATRIX = ".matrix"


def part(index: int) -> str:
    """Return how the names of a part's arrays begin. It also names its `mesh_series`."""
    return f"goal.{index}"


def is_in(static: Arrays) -> bool:
    return SHAPES in static


#: A *slot* is the place of one particle, and has a *seat* on each shape: the point in a triangle of
#: these vertices at which the last two have these weights. An edge repeats its last vertex.
SEAT = np.dtype([("corners", "i4", 3), ("weights", "f4", 2)])

# Rows of a table of holds, which has one column a particle. All are zero until it gets a slot.
SLOT = 0  # An int32's bits: the slot's number plus 1.
GRIP = 1  # The strength that acts on it. Below 0 while it waits its turn.
PULL = 2  # From 0 to 1 over a flight, which eases its start.
SHAPE = 3  # The `goal_shape` at which it last aimed, or `NO_SHAPE`.
AIM, AIM_VELOCITY = 4, 7  # 3 rows each: its slot at the end of the last step.
HOLD_ROWS = 10
NO_SHAPE = -9.0

_WORK_MEMORY = 120  # Bytes a slot, while seats are placed and matched.


def memory(static: Arrays) -> int:
    """Return the bytes for a slot, if there is a goal. A checkpoint copies its seats."""
    return 2 * SEAT.itemsize * (int(static[SHAPES][-1]) + 1) + _WORK_MEMORY if is_in(static) else 0
