"""A mesh collider whose topology changes, one frame at a time (see `geometry.mesh_series`).

Through a frame it keeps the triangles that it began with, and moves them toward the next frame's
surface. At the frame's end the next mesh takes over (see `handover`).
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...base.job import Chunk
from ...geometry import mesh_series
from ...geometry.mesh_series import TRIANGLES, VERTICES
from . import settings


class FrameMesh:
    """A collider's mesh from one whole frame to the next, in its own space."""

    def __init__(self, inputs: Chunk, index: int, frame: int) -> None:
        name = settings.mesh(index)
        own, following = (mesh_series.at(inputs, name, frame + step) for step in (0, 1))
        # Copies, since views would keep the whole chunk in memory.
        self.vertices, self.triangles = own[VERTICES].copy(), own[TRIANGLES].copy()
        #: Whether the next frame's mesh differs in any way.
        self.changes = changes(inputs, index, frame)
        self.next_vertices, self.next_triangles = self.vertices, self.triangles
        if self.changes:
            self.next_vertices = following[VERTICES].copy()
            self.next_triangles = following[TRIANGLES].copy()
        self._jumps = mesh_series.jumps(inputs, name, frame)
        self.key = key(inputs, index, frame)

    @cached_property
    def ends(self) -> np.ndarray:
        """Where its vertices are as the frame ends. It is `vertices` itself if none moves."""
        if not self.changes or self._jumps:
            return self.vertices
        from ...geometry import surface_flow  # Only here, since it has kernels of its own.

        return surface_flow.ends(
            self.vertices, self.triangles, self.next_vertices, self.next_triangles
        )

    @cached_property
    def is_remade(self) -> bool:
        """Whether the next frame's surface is any other than this one at its `ends`."""
        is_alike = np.array_equal(self.triangles, self.next_triangles)
        return not is_alike or self.ends is not self.next_vertices

    def is_like(self, other: FrameMesh) -> bool:
        """Return whether another begins as this one does."""
        pairs = (self.vertices, other.vertices), (self.triangles, other.triangles)
        return all(np.array_equal(*pair) for pair in pairs)

    def at(self, fraction: float) -> np.ndarray:
        """Return its vertices at a fraction of the frame."""
        if not fraction or self.ends is self.vertices:
            return self.vertices
        return self.vertices + (self.ends - self.vertices) * np.float32(fraction)


def is_in(inputs: Chunk, index: int) -> bool:
    """Return whether a chunk has a series for a collider."""
    return mesh_series.is_in(inputs, settings.mesh(index))


def changes(inputs: Chunk, index: int, frame: int) -> bool:
    """Return whether a collider has a series, whose mesh differs between `frame` and the next."""
    name = settings.mesh(index)
    return is_in(inputs, index) and any(
        mesh_series.changes(inputs, name, frame, each) for each in (VERTICES, TRIANGLES)
    )


def key(inputs: Chunk, index: int, frame: int) -> tuple[int, ...]:
    """Return what tells a job's `FrameMesh`es apart, or () if the chunk has no series."""
    if not is_in(inputs, index):
        return ()
    name = settings.mesh(index)
    return inputs.index, *(
        n for f in (frame, frame + 1) for n in mesh_series.place(inputs, name, f)
    )
