"""A guide's settings, and how a job stores its curves and a solver its riders. No Numba here."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...base.job import SETTING, Arrays, Chunk
from ...base.settings import Setting, Values, number

_WITH_GUIDE: Values = {"group": "Forces", "needs": ("guide",)}

# fmt: off
SETTINGS = (
    Setting("guide", "object", None,
            "Curve to flow along, from its start to its end. It may move and deform",
            group="Forces"),
    number("guide_radius", 0.0,
           "The guide carries all that is within this distance, and draws in what is within twice "
           "that. 0 suits it to the sources", unit="m", maximum=1e5, soft_maximum=10,
           **_WITH_GUIDE),
    number("guide_speed", 3.0, "Speed along the guide. Below 0 the flow runs backward", unit="m/s",
           minimum=-1000, maximum=1000, soft_maximum=20, **_WITH_GUIDE),
    number("guide_twist", 0.0, "How fast the flow turns around the guide", unit="rad/s",
           minimum=-1000, maximum=1000, soft_maximum=20, **_WITH_GUIDE),
    number("guide_strength", 1.0, "How firmly the guide holds the flow. At 0 it lets go",
           maximum=100, soft_maximum=4, **_WITH_GUIDE),
)
# fmt: on


def for_riders(bodies: str, automatic_speed: str) -> tuple[Setting, ...]:
    """Return the settings as particles and boids have them, with an automatic speed."""
    guide, radius, speed, *others = SETTINGS
    return (
        guide,
        replace(
            radius,
            tooltip=f"Radius of the tube that the {bodies} fill, times the curve's own Radius. "
            "0 suits it to the curve",
        ),
        replace(speed, default=0.0, tooltip=f"{speed.tooltip}. 0, without keys, {automatic_speed}"),
        *others,
    )


# A job with no guide has none of these arrays. There are s samples.
#: Static, (n, 2) int32: the points of each segment, in the order and direction of the flow.
SEGMENTS = "guide.segments"
#: (v, 5): a position in its curve's own space, the curve's Radius there, and its Tilt. Static, and
#: animated too in a chunk in which they change.
POINTS = "guide.points"
WIDTH, TILT = 3, 4
#: Static, (v,) int32: each point's curve. A job has either its `guide` or n Curve Guide fields.
OWNERS = "guide.owners"
#: Animated, (s, n, 4, 4): from each curve's space to the world.
MATRIX = "guide.matrix"
#: Animated, (s, n, len(OF_FIELD)), only for fields. The names are Blender's.
FIELDS = "guide.fields"
OF_FIELD = (
    *("falloff_power", "use_min_distance", "distance_min", "use_max_distance", "distance_max"),
    *("guide_free", "use_guide_path_add", "guide_clump_amount", "guide_clump_shape"),
)

# Rows of the table of riders, with one column a particle or boid. Checkpoints store them in order.
PATH = 0  # NEW, FREE, or 1 + the index of its path.
STATION = 1  # How far along that its mark is, from 0 to 1.
PACE, GRIP = 2, 3  # Its own factors of the guide's speed and strength.
LANE = 4  # 3 rows; its offset from the path, along the normal, the binormal and the tangent.
LEAD_IN = 7  # 3 rows; the way from where it boarded to where it enters its lane.
LEFT = 10  # The share of that way that is still to go.
HOLD = 11  # How firmly the guide had it in the last step, from 0 to 1.
RIDE_ROWS = 12
NEW, FREE = 0.0, -1.0


def points_at(inputs: Chunk, frame: float) -> np.ndarray:
    """Return POINTS at a frame, in the world."""
    own = inputs.at(POINTS, frame) if POINTS in inputs.arrays else inputs.job.static[POINTS]
    matrices = inputs.at(MATRIX, frame)[inputs.job.static[OWNERS], :3]
    positions = np.sum(matrices[:, :, :3] * own[:, None, :3], axis=2) + matrices[:, :, 3]
    return np.column_stack([positions, own[:, 3:]])


def fields_at(inputs: Chunk, frame: float) -> Arrays:
    """Return the Curve Guides' values at a frame, each (n,), by Blender's names."""
    values = zip(OF_FIELD, inputs.at(FIELDS, frame).T, strict=True)
    return {name: each > 0.5 if name.startswith("use_") else each for name, each in values}


def is_keyed(inputs: Chunk, name: str) -> bool:
    return SETTING + name in inputs.arrays


def has_automatic_speed(inputs: Chunk) -> bool:
    """Return whether riders find their own speed. One that is keyed to 0 stops them instead."""
    return not inputs.job.settings["guide_speed"] and not is_keyed(inputs, "guide_speed")


def chained(edges: np.ndarray) -> np.ndarray:
    """Order edges (n, 2) into paths, each of which runs from its end with the lower index.

    A loop runs from its lowest point to the lower of that point's neighbours. Both are the
    directions of Blender's splines.
    """
    neighbours: dict[int, set[int]] = {}
    for one, other in edges.tolist():
        neighbours.setdefault(one, set()).add(other)
        neighbours.setdefault(other, set()).add(one)
    segments = []
    for start in sorted(neighbours, key=lambda point: (len(neighbours[point]) != 1, point)):
        while neighbours[start]:
            here = start
            while neighbours[here]:
                there = min(neighbours[here])
                neighbours[here].discard(there)
                neighbours[there].discard(here)
                segments.append((here, there))
                here = there
    return np.array(segments, np.int32).reshape(-1, 2)
