"""Estimates a bake's memory and disk, and refuses unusable meshes. It imports no Numba."""

from __future__ import annotations

import numpy as np

from ...base.errors import InputError
from ...base.job import Chunk, Job
from ...geometry.solids import mend
from ...physics import closing
from .settings import EDGES, MATRIX, POINT, TRIANGLES, VERTICES
from .strands.runs import MAX_GUIDE_RODS, guides_wanted, strand_offsets

#: That is two million springs.
MAX_ALL_PAIRS_VERTICES = 2000
#: As a fraction of a part's area. A cube may lack a face, but a bowl is no jelly.
MAX_JELLY_HOLES = 0.25
#: Bytes a vertex at the peak, which is while the springs are being laid out.
_MEMORY = {"edges": 1200, "cloth": 2200, "solid": 6000, "strands": 1500, "all_pairs": 0}
_MEMORY_A_PAIR = 200
#: Further bytes a vertex for self-collision, where a fair part of the cloth lies in folds.
_CONTACT_MEMORY = 1000
#: Bytes a vertex of hair that guides carry.
_MEMORY_CARRIED = 300
#: In seconds: how long a loop takes to get into full swing, and to close.
_SETTLING_SECONDS, CLOSING_SECONDS = 2.0, 2.0


def lead_in(job: Job) -> int:
    """Return the frames before a loop: those to settle in, and those that it closes onto."""
    settling = max(job.settings["preroll"], _SETTLING_SECONDS)
    return round(settling * job.fps) + closing.length(job, CLOSING_SECONDS)


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    count, topology = len(job.static[VERTICES]), job.settings["topology"]
    pairs = count * count // 2 if topology == "all_pairs" else 0
    memory = count * _MEMORY[topology] + pairs * _MEMORY_A_PAIR
    memory += count * _CONTACT_MEMORY * job.settings["self_collision"]
    guides = guides_wanted(job)
    if guides and strand_offsets(count, job.static[EDGES].reshape(-1, 2)) is not None:
        of_guides = guides * (MAX_GUIDE_RODS + 1) * _MEMORY[topology]
        memory = min(memory, count * _MEMORY_CARRIED + of_guides)
    frames += round(1.2 * closing.length(job, CLOSING_SECONDS))  # What a loop keeps for a while.
    return memory, (count * (frames + 10) + pairs) * POINT.itemsize


def check(inputs: Chunk) -> None:
    """Refuse a mesh that the topology cannot use."""
    if inputs.index:
        return
    static, topology = inputs.job.static, inputs.job.settings["topology"]
    vertices, triangles = static[VERTICES], static[TRIANGLES]
    if not len(vertices):
        raise InputError("it has no vertices to join with springs. Add springs to a mesh or curve.")
    if topology == "all_pairs" and len(vertices) > MAX_ALL_PAIRS_VERTICES:
        raise InputError(
            f"all_pairs would join its {len(vertices):,} vertices by "
            f"{len(vertices) * (len(vertices) - 1) // 2:,} springs. Use a mesh of at most "
            f"{MAX_ALL_PAIRS_VERTICES:,} vertices, or set topology to solid."
        )
    if topology == "solid" and not mend(vertices, triangles, MAX_JELLY_HOLES).solid.any():
        raise InputError(
            "its mesh is not closed, or even nearly so, and has no volume to keep. "
            "Fill its large holes, or set topology to cloth or all_pairs."
        )
    linear = inputs.arrays[MATRIX][0, :3, :3]
    if len(vertices) > 1 and not np.ptp(vertices @ linear.T, axis=0).any():
        raise InputError("all of its vertices are at one place. Give it a size and a scale.")
