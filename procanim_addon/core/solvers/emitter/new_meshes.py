"""Hands the particles over to the meshes that colliders have at the next frame."""

from __future__ import annotations

from ...base.job import Chunk
from ...physics.colliders.scene import Colliders
from ...physics.particle_buffer import ParticleBuffer
from .layout import ANCHOR, DEAD, LIFETIME, POSITION, RADIUS


def follow_new_meshes(
    particles: ParticleBuffer, colliders: Colliders, inputs: Chunk, frame: int
) -> None:
    """Keep the living on their side of each surface, and stuck to it while their face lasts."""
    table = particles.active
    positions, alive = table[POSITION : POSITION + 3], table[LIFETIME] > DEAD
    colliders.finish_frame(inputs, frame, positions, table[RADIUS], table[ANCHOR], alive)
