"""The setting that fills a mesh, and the estimate of how many grains that takes. No Numba."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Job
from ....base.settings import Setting, Values
from ....geometry.solids import mend

#: Static, (), only with `fill`: the source's volume in m³ on the first frame.
SOURCE_VOLUME = "source.volume"
#: The share of a filled volume that is grain. Random packings jam at 0.64.
PACKING_FRACTION = 0.61
#: A mesh is filled as if its holes had lids, unless they have more than this share of its area.
_MAX_HOLES = 0.9

# fmt: off
SETTINGS = (
    Setting("fill", "bool", False,
            "Start with the mesh packed full of particles, as many as fit, instead of a burst",
            needs=("source", "volume")),
)
# fmt: on


def fills(settings: Values) -> bool:
    """Return whether the source starts full."""
    return bool(settings.get("fill")) and settings["source"] == "volume"


def is_packed(settings: Values) -> bool:
    """Return whether bursts are packed into the source."""
    return fills(settings) or (bool(settings.get("collide")) and settings["source"] == "volume")


def closed(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return the triangles of a mesh's solid parts, facing outward and with their holes capped."""
    mended = mend(vertices, triangles, _MAX_HOLES)
    return np.vstack([mended.triangles[mended.solid], mended.caps])


def volume_of(vertices: np.ndarray, triangles: np.ndarray) -> float:
    """Return the volume that filling a mesh fills. Where parts overlap, it counts both."""
    corners = (vertices - vertices.mean(axis=0, dtype=float))[closed(vertices, triangles)]
    return abs(float(np.linalg.det(corners).sum())) / 6


def grain_volume(radius: float, radius_random: float) -> float:
    """Return the mean volume of grains whose radii are spread evenly about `radius`."""
    return 4 / 3 * math.pi * radius**3 * (1 + radius_random**2)


def radius_for(count: float, volume: float, radius_random: float) -> float:
    """Return the radius at which about `count` grains fill a volume."""
    return (PACKING_FRACTION * volume / count / grain_volume(1, radius_random)) ** (1 / 3)


def counted(job: Job) -> Values:
    """Return a job's settings, with a fill as the one burst that it roughly amounts to."""
    settings = job.settings
    if not fills(settings):
        return settings
    each = max(grain_volume(settings["radius"], settings["radius_random"]), 1e-30)
    count = math.ceil(PACKING_FRACTION * float(job.static.get(SOURCE_VOLUME, 0)) / each)
    return settings | {"burst": count, "burst_interval": 0.0}
