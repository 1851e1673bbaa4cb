"""What a job's sources give and how wide they are, without solving anything. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Job
from ....geometry import solids
from .. import matter
from . import layout
from .layout import BALL, COLUMNS, EDGES, named

#: Fires that are at least this share of the largest source's width burn at its pace.
_ALIKE = 0.8


def count(job: Job) -> int:
    return len(job.static.get(layout.KINDS, ()))


def contents(job: Job, charges: bool = False, paced: bool = True) -> matter.Contents:
    """Return what the gas must carry for the job's sources. Unless `paced`, all burn alike."""
    fuel, unlit, color = job.static.get(layout.GIVES, np.zeros((0, 3), bool)).any(axis=0).tolist()
    paces = paced and fuel and smallest_fire(job) < _ALIKE * largest(job)
    return matter.Contents(charges, fuel, unlit, bool(paces), color)


def smallest_fire(job: Job) -> float:
    """Return the width of the narrowest source that may give fuel, or else of the widest one."""
    fires = (first_size(job, i) for i in range(count(job)) if job.static[layout.GIVES][i, 0])
    return min(filter(None, fires), default=largest(job))


def ball_size(matrix: np.ndarray) -> float:
    """Return the width of a ball with the area of the ellipsoid that a matrix makes of one."""
    a, b, c = np.linalg.norm(matrix[:3, :3], axis=0) ** 1.6  # Thomsen's formula, good to 1%.
    return 2 * float((a * b + b * c + c * a) / 3) ** (1 / 3.2)


def mesh_size(area: float, positions: np.ndarray, matrix: np.ndarray, radius: float = 0) -> float:
    """Return the width of a mesh whose own vertices a matrix places. Turning it changes nothing."""
    scales = np.linalg.norm(matrix[:3, :3], axis=0)
    extent = max(np.ptp(positions[:, axis]) * scales[axis] for axis in range(3))
    return matter.size_of(area, float(extent) + 2 * radius)


def first_size(job: Job, index: int) -> float:
    """Return a source's width on the first frame, or that of each of its particles or vertices."""
    shape, matrix = job.static[layout.KINDS][index, 0], job.static[layout.MATRICES][index]
    radius = float(job.static[layout.VALUES][index, COLUMNS["radius"]])
    if shape > EDGES:
        return ball_size(matrix) if shape == BALL else 2 * radius
    positions, elements = (job.static[named(index, n)] for n in (layout.POSITIONS, layout.ELEMENTS))
    return elements_size(positions, elements, matrix, radius)


def elements_size(
    positions: np.ndarray, elements: np.ndarray, matrix: np.ndarray, radius: float
) -> float:
    """Return the width of a mesh's triangles, or of tubes of that radius round its edges."""
    if not len(elements):
        return 0.0
    a, b, *c = (positions @ matrix[:3, :3].T)[elements.T]
    if not c:
        area = 2 * math.pi * radius * np.linalg.norm(b - a, axis=1).sum()
        return mesh_size(area, positions, matrix, radius)
    sides = 2 - solids.mend(positions, elements).solid
    return mesh_size(
        np.linalg.norm(np.cross(b - a, c[0] - a), axis=1) @ sides / 2, positions, matrix
    )


def first_places(job: Job) -> list[tuple[np.ndarray, float]]:
    """Return the middle in the world and the width of each source that is no sink, at first."""
    found = []
    for index in range(count(job)):
        points = job.static.get(named(index, layout.POSITIONS), ())
        middle = np.append(np.mean(points, axis=0) if len(points) else np.zeros(3), 1)
        if not job.static[layout.VALUES][index, COLUMNS["sink"]]:
            found.append(
                ((job.static[layout.MATRICES][index] @ middle)[:3], first_size(job, index))
            )
    return found


def largest(job: Job) -> float:
    """Return the width of the widest source that is no sink, or 1 m if none has any at first."""
    return max((size for _, size in first_places(job)), default=0) or 1.0
