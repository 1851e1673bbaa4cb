"""The emitter's particle buffer: its layout, and when dead particles are removed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...compute.lanes import WIDTH
from ...physics.particle_buffer import ParticleBuffer, ParticleLayout
from .extras import Rows
from .layout import ANCHOR, DEAD, FLIGHT_TIME, ID, LIFETIME, MASS, PARTICLE_ROWS, UNBORN

_PLAIN = ParticleLayout(
    name="particles",
    rows=PARTICLE_ROWS,
    count_settings="rate or lifetime",
    id_row=ID,
    initial={FLIGHT_TIME: UNBORN, ANCHOR: 0},
    hole={LIFETIME: DEAD, MASS: 1},
    padded=True,
)

#: Dead particles are left as holes until they are this share of the buffer.
_MAX_HOLES = 1 / 8


def layout_of(rows: Rows) -> ParticleLayout:
    """Return the buffer's layout, with the rows that a job's features add."""
    return replace(_PLAIN, rows=rows.count, initial={**_PLAIN.initial, **rows.initial})


def is_alive(particles: ParticleBuffer) -> np.ndarray:
    """Return a mask, (count,), that is false for holes."""
    return particles.active[LIFETIME] > 0


def remove_dead(particles: ParticleBuffer) -> None:
    """Compact the buffer, if it has enough holes to be worth it."""
    alive = is_alive(particles)
    if particles.count - np.count_nonzero(alive) > _MAX_HOLES * particles.count + WIDTH:
        particles.compact(alive)
