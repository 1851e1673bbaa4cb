"""The emitter's particle buffer: its layout, and when dead particles are removed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...compute.blocks import BLOCK
from ...compute.jit import bare_kernel, parallel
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


def count_alive(particles: ParticleBuffer) -> tuple[np.ndarray, np.ndarray]:
    """Return `is_alive`, and how many live before each `BLOCK` of columns and in all."""
    lifetimes, alive = particles.active[LIFETIME], np.empty(particles.count, bool)
    counts = np.zeros(-(-len(alive) // BLOCK) + 1, np.int64)
    parallel(_count_alive, len(counts) - 1, lifetimes, alive, counts[1:], grain=8)
    return alive, counts.cumsum()


@bare_kernel
def _count_alive(
    start: int, stop: int, lifetimes: np.ndarray, alive: np.ndarray, counts: np.ndarray
) -> None:
    for block in range(start, stop):
        found = np.int32(0)
        for i in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(alive)))):
            alive[i] = lives = lifetimes[i] > 0
            found = np.int32(found + lives)
        counts[block] = found


def remove_dead(particles: ParticleBuffer) -> None:
    """Compact the buffer, if it has enough holes to be worth it."""
    alive, starts = count_alive(particles)
    if particles.count - starts[-1] > _MAX_HOLES * particles.count + WIDTH:
        particles.compact(alive)
