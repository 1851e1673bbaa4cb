"""The PLY columns that the particle solvers' frames have in common (see docs/cache.md)."""

from __future__ import annotations

import numpy as np

from ..base.job import Arrays

#: Metres, in the world.
POSITION = [(name, "<f4") for name in ("x", "y", "z")]
#: Fixed point. Each solver has its own scale.
VELOCITY = [(name, "<i2") for name in ("vx", "vy", "vz")]
#: The halves of a uint32. Blender reads columns as float32, which could not hold it whole.
ID = [("id_low", "<u2"), ("id_high", "<u2")]
#: The columns with which every particle starts.
PARTICLE = POSITION + VELOCITY + ID


def unique_ids(particles: Arrays) -> np.ndarray:
    """Return ids that tell a frame's particles apart, since a loop's twins share their `id`."""
    ids = particles["id"].astype(np.int64)
    return ids | particles["lap"].astype(np.int64) << 32 if "lap" in particles else ids


def decode_particles(stored: Arrays, speed_unit: float | np.ndarray) -> Arrays:
    """Return the position, velocity and id of the particles that `ply.read` gave.

    `speed_unit` is what 1 m/s is stored as: one number, or one for each particle as (n, 1).
    """
    return {
        "position": stored["position"],
        "velocity": stored["velocity"] / np.float32(speed_unit),
        "id": stored["id_high"].astype(np.int64) << 16 | stored["id_low"],
    }
