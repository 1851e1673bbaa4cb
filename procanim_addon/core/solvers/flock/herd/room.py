"""The room that a herd's animals take, and a quick check that the ground has it. No Numba here."""

from __future__ import annotations

import numpy as np

from ....base.errors import InputError
from ....base.job import Job
from ....geometry.arrays import area_vectors
from ....physics.ground import layout
from .. import builds

_MIN_RADIUS = 1e-3
_ROOMY = (1.2, 1.8)
_SPACING = 0.4  # The share of Range at which the rules hold small animals apart.
_USABLE = 0.8  # The share of a ground that is likely to be left after its edges.
#: The advice for a herd that does not start on its ground.
MOVE = "move the flock object over it"


def capsules(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each variant's radius, half the length of its spine, and its height."""
    sizes = [(each.length, each.width, each.height) for each in builds.stored(job.static)]
    length, width, height = np.array(sizes).T
    radius = np.maximum(width / 2, max(job.settings["body_radius"], _MIN_RADIUS))
    return radius, np.maximum(length / 2 - radius, 0), np.maximum(height, _MIN_RADIUS)


def stall(job: Job) -> np.ndarray:
    """Return the length and the width of the ground that an animal needs to start on."""
    radius, half_length, _ = capsules(job)
    widest = radius.max()
    return np.array([2 * (half_length + radius).max() + widest, 3 * widest + half_length.max() / 2])


def roomy_stall(job: Job) -> np.ndarray:
    """Return likewise what an animal has in a herd that is at ease, and can turn."""
    return np.maximum(
        stall(job) * _ROOMY, _SPACING * min(job.settings["range"], 10 * stall(job)[0])
    )


def too_small(job: Job, room: int) -> InputError:
    length = max(each.length for each in builds.stored(job.static))
    return InputError(
        f"its ground has room for about {room:,} animals that are {length:.2g} m long, and count "
        f"is {job.settings['count']:,}. Lower count, scale or body_radius, or enlarge the ground."
    )


def check(job: Job) -> None:
    """Refuse a ground that is nowhere near the start, or that is plainly too small."""
    centre, points, triangles = layout.stored(job.static)
    corners = points[triangles, :2] - (job.static["origin"] - centre)[:2]
    outside = np.maximum(np.maximum(corners.min(axis=1), -corners.max(axis=1)), 0)
    if np.hypot(*outside.T).min() > job.settings["spawn_radius"]:
        raise layout.missing("the herd", job.static["origin"], MOVE)
    room = int(np.abs(area_vectors(points, triangles)[:, 2]).sum() / 2 / stall(job).prod())
    if room < job.settings["count"]:
        raise too_small(job, int(_USABLE * room))
