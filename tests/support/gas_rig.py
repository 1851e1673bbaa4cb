"""A bare gas, among colliders that are described as for the emitter's rig."""

import numpy as np

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.physics.colliders.scene import Colliders
from procanim_addon.core.physics.gas.domain import Domain
from procanim_addon.core.physics.gas.fluid import Gas
from procanim_addon.core.physics.gas.solids import voxelise
from support.emitter_rig import collider_samples, collider_statics

CLOSED, OPEN = np.zeros((3, 2), bool), np.ones((3, 2), bool)
ON_THE_GROUND = np.array([[1, 1], [1, 1], [0, 1]], bool)


def gas_in(shape, cell=0.1, open_sides=ON_THE_GROUND, colliders=(), **options):
    gas = Gas(Domain(shape, cell, np.eye(4), np.array(open_sides, bool)), **options)
    if colliders:
        gas.set_solids(solids_of(gas.domain, colliders), 1 / 24)
    return gas


def colliders_of(colliders):
    """Return the solver's `Colliders` at 24 fps, and the chunk to move them with."""
    job = Job("explosion", 1, {"preroll": 0}, 24, 0, 8, collider_statics(colliders))
    chunk = Chunk(job, 0, collider_samples(colliders, job.sample_frames(0) / 24))
    return Colliders(job, chunk, np.zeros(3)), chunk


def solids_of(domain, colliders):
    """Voxelise the colliders as they are after the first 24th of a second."""
    placed, chunk = colliders_of(colliders)
    placed.move(chunk, 0, 0, 1)
    return voxelise(domain, placed)


def divergence(gas):
    return sum(np.diff(gas.view(axis).astype(float), axis=axis) for axis in range(3)) / (
        gas.domain.cell
    )


def positions(gas, row):
    """Return the x, y and z of each value of a field."""
    indices = np.indices(gas.view(row).shape)
    return [(indices[axis] + 0.5 * (axis != row)) * gas.domain.cell for axis in range(3)]


def energy(gas):
    return sum(np.sum(gas.view(axis).astype(float) ** 2) for axis in range(3))
