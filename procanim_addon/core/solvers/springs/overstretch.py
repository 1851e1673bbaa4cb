"""Finds edges that are stretched far more than the material and its loads explain.

docs/methods/springs.md has the rule. It only reports: it has no effect on the motion.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import bare_kernel, parallel
from .body import Body
from .mesh import norms
from .settings import EARTH_GRAVITY

#: The ratio of an edge's length to its explained length at which it begins to show as a fault.
_FABRIC, _ELASTIC = 1.5, 4.0
#: Cloth that resists shear this much is a rubber sheet, and not woven.
_RUBBER_SHEAR = 0.5
#: How many times a steady load a body may feel, as when a fall is stopped.
_JOLT = 4.0
#: A sliver's edge is judged as if it were this fraction of the usual edge long.
_SHORTEST = 0.5


class StretchGauge:
    """Judges a body's edges. Plain springs are not judged, as they obey Hooke's law at any size."""

    def __init__(self, body: Body, topology: str) -> None:
        self._body, mesh = body, body.mesh
        pairs, weights = body.material.stretch.pairs, body.material.stretch.weights
        if topology == "strands":
            pairs, weights = mesh.edges, 1 / np.maximum(mesh.lengths(mesh.edges), 1e-12)
        # Between two pins, an edge does as the animation says.
        judged = ~(body.pinned[pairs[:, 0]] & body.pinned[pairs[:, 1]]) & (weights > 0)
        judged &= topology not in ("edges", "all_pairs")
        self._pairs = pairs = np.ascontiguousarray(pairs.compress(judged, axis=0), np.uint32)
        # An edge that shrinks, or that starts out stretched, may be held at its modelled length.
        a, b = (body.reference_points.take(end, axis=0) for end in pairs.T)
        lengths = np.maximum(mesh.lengths(pairs), norms((b - a).T))
        self._lengths = np.maximum(lengths, _SHORTEST * mesh.spacing).astype(np.float32)
        self._compliances = (1 / weights[judged]).astype(np.float32)

    def measure(self, positions: np.ndarray, settings: Values) -> np.ndarray:
        """Return a bool a point: whether it ends an edge that is stretched too far."""
        body = self._body
        stiffness = settings["stiffness"] * body.stiffness_factors(settings)[0]
        # Under a limit, no load explains more stretch than that.
        give = 0 if body.max_stretch else _JOLT * _load(body, settings) / max(stiffness, 1e-30)
        marks = np.zeros(body.count, bool)
        edges = self._pairs, self._lengths, self._compliances
        ratio = _allowed_ratio(settings, body.max_stretch)
        args = positions, *edges, float(ratio), float(give), marks
        parallel(_mark, len(self._pairs), *args, grain=32768)
        return marks


def _allowed_ratio(settings: Values, max_stretch: float) -> float:
    topology = settings["topology"]
    elastic = topology == "solid" or (topology == "cloth" and settings["shear"] >= _RUBBER_SHEAR)
    grown = max(1 - settings["shrink"], 1) if topology == "cloth" else 1
    if max_stretch:
        return grown * _FABRIC * (1 + max_stretch)
    return grown * max(_ELASTIC if elastic else _FABRIC, 1 + settings["tear_strain"])


def _load(body: Body, settings: Values) -> float:
    """Return in newtons the steady force on the whole body, all of which one edge may bear."""
    wind = math.hypot(*settings["wind"])
    # What is weightless is still shaken by its pins and colliders.
    gravity = max(math.hypot(*settings["gravity"]), EARTH_GRAVITY)
    weight = body.mass * (gravity + settings["turbulence"])
    pressure = abs(settings["pressure"]) + settings["air_density"] * wind**2 / 2
    return weight + pressure * body.area + settings["drag"] * wind


@bare_kernel
def _mark(
    start: int,
    stop: int,
    positions: np.ndarray,
    pairs: np.ndarray,
    lengths: np.ndarray,
    compliances: np.ndarray,
    ratio: float,
    give: float,
    marks: np.ndarray,
) -> None:
    for edge in range(start, stop):
        a, b = pairs[edge, 0], pairs[edge, 1]
        squared = 0.0
        for axis in range(3):
            squared += (positions[a, axis] - positions[b, axis]) ** 2
        if squared > (ratio * lengths[edge] + give * compliances[edge]) ** 2:
            marks[a] = marks[b] = True
