"""A guide's settings, and how a job stores its curve. No Numba here."""

from __future__ import annotations

import numpy as np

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

# A job with no guide has none of these arrays. There are s samples.
#: Static, (n, 2) int32: the points of each segment, in the order and direction of the flow.
SEGMENTS = "guide.segments"
#: (v, 3) in the curve's own space. Static, and animated too in a chunk in which it deforms.
POINTS = "guide.points"
#: Animated, (s, 4, 4): from that space to the world.
MATRIX = "guide.matrix"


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
