"""Evaluates the pair forces at each stage of the integrator.

They depend on where all the particles are at that stage, so `integrate`, which sees one block at a
time, cannot find them by itself. They are found first, and it reads them from a table.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import aligned
from ...compute.vectors import Record
from ...physics.colliders import sphere_rows
from ...physics.particle_buffer import ParticleBuffer
from .integration import ForceModel, integrate
from .layout import AGE, ANCHOR, POSITION
from .pair_forces import pair_forces
from .particles import is_alive


def with_pair_forces(
    particles: ParticleBuffer,
    step: Record,
    method: Record,
    model: ForceModel,
    settings: Values,
    blocks: Blocks,
) -> ForceModel:
    """Return `model` with the pair forces among the particles that live as the step begins."""
    table, born = particles.table, particles.active[AGE] + step["elapsed"] >= 0
    living = np.flatnonzero(is_alive(particles) & born)
    if len(living) < 2:
        return model
    model = model._replace(pair_forces=aligned(3 * method["stages"], particles.count))
    positions = particles.active[POSITION : POSITION + 3].copy()

    def predict_positions(stage: int, first: int, last: int, block: np.ndarray) -> None:
        integrate(table, first, last, block, step, method, model, stage)
        predicted = block[sphere_rows.END : sphere_rows.END + 3, : last - first]
        np.copyto(positions[:, first:last], predicted, where=table[ANCHOR, first:last] == 0)

    for stage in range(method["stages"]):
        if stage:
            blocks.run(partial(predict_positions, stage), 0, particles.count)
        forces = pair_forces(positions[:, living], settings)
        model.pair_forces[3 * stage : 3 * stage + 3, living] = forces
    return model
