"""Reads the charges out of a job, with a default one for a job that has none. No Numba here."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk, Job
from ...physics.gas.domain import Domain
from .charges_layout import (
    DURATION,
    JET,
    KINDS,
    MATRICES,
    NUMBERS,
    SETTINGS,
    SHAPE,
    SPHERE,
    STRENGTH,
    VALUES,
)


def charge_kinds(job: Job) -> np.ndarray:
    """Return the array `charges_layout.KINDS`, with at least one row."""
    return job.static[KINDS] if KINDS in job.static else np.array([[SPHERE, 0]])


def localised(inputs: Chunk, domain: Domain) -> Chunk:
    """Return the chunk with its colliders and at least one charge in the domain's space."""
    job, arrays = inputs.job, dict(domain.localised(inputs).arrays)
    if KINDS in job.static:
        arrays[MATRICES] = domain.matrices(arrays[MATRICES])
        return Chunk(job, inputs.index, arrays)
    size, samples = job.settings["size"], len(job.sample_frames(inputs.index))
    whole = domain.whole.size
    matrix = np.diag([*[min(size / 8, whole.min() / 4)] * 3, 1])
    matrix[:3, 3] = (*whole[:2] / 2, min(0.45 * size, 0.3 * whole[2])) - domain.corner
    arrays[MATRICES] = np.tile(matrix, (samples, 1, 1, 1))
    arrays[VALUES] = np.tile([SETTINGS[name].default for name in NUMBERS], (samples, 1, 1))
    return Chunk(job, inputs.index, arrays)


def fuel_amounts(kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each charge's fuel, in charges of strength 1. A jet's is that of its first second."""
    duration = values[:, DURATION]
    lasting = np.where((kinds[:, SHAPE] == JET) & (duration > 0), np.minimum(duration, 1), 1)
    return values[:, STRENGTH] * lasting
