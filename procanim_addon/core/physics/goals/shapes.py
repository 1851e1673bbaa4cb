"""One of a goal's shapes: where its vertices are during a frame."""

from __future__ import annotations

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk
from ...geometry import mesh_series
from .. import track
from ..guides.layout import chained
from . import layout


class _Part:
    """One object's mesh and motion from a frame to the next."""

    def __init__(self, inputs: Chunk, frame: int, name: str) -> None:
        static = inputs.job.static
        self.triangles, self.edges = static[name + layout.TRIANGLES], static[name + layout.EDGES]
        #: The vertices at evenly spaced times, or once if they are still.
        self.samples = static[name + layout.VERTICES][None]
        if mesh_series.is_in(inputs, name):
            self._use_series(inputs, frame, name)
        elif name + layout.VERTICES in inputs.arrays:
            self.samples = track.samples_of(inputs, name + layout.VERTICES, frame)
        matrices = track.samples_of(inputs, name + layout.MATRIX, frame)[:, :3].reshape(-1, 1, 12)
        self._places = track.polynomials(matrices)
        self._smooth = track.polynomials(matrices, cuts=True)  # A teleport gives no velocity.

    def _use_series(self, inputs: Chunk, frame: int, name: str) -> None:
        """Take the next frame's mesh and trace it back, so that the frame ends exactly on it."""
        from ...geometry import surface_flow  # Only here, as it has a kernel to compile.

        was, will = (mesh_series.at(inputs, name, each) for each in (frame, frame + 1))
        self.triangles, self.edges = will["triangles"], will["edges"]
        starts = surface_flow.ends(
            will["vertices"], will["triangles"], was["vertices"], was["triangles"]
        )
        self.samples = np.array([starts, will["vertices"]])

    def pose(self, fraction: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices in the world, and how far they have been moving in a frame."""
        interval = _interval(fraction, SAMPLES_PER_FRAME)
        powers = np.arange(self._smooth.shape[1])
        slopes = powers[1:] * (fraction * SAMPLES_PER_FRAME - interval) ** powers[:-1]
        change = (slopes @ self._smooth[interval, 1:, 0]).reshape(3, 4) * SAMPLES_PER_FRAME
        matrix = track.evaluate(self._places, fraction).reshape(3, 4)
        local, own = self.samples[0], np.zeros(3)
        if intervals := len(self.samples) - 1:
            row = _interval(fraction, intervals)
            step = self.samples[row + 1] - self.samples[row]
            local = self.samples[row] + step * (fraction * intervals - row)
            own = intervals * step @ matrix[:, :3].T
        return local @ matrix[:, :3].T + matrix[:, 3], local @ change[:, :3].T + change[:, 3] + own


def _interval(fraction: float, count: int) -> int:
    """Return which of so many equal intervals leads up to a fraction of the frame."""
    return min(max(int(np.ceil(fraction * count - 1e-9)) - 1, 0), count - 1)


class Shape:
    """The parts of a shape as one mesh, with positions from `origin`."""

    def __init__(self, parts: np.ndarray, origin: np.ndarray) -> None:
        self._names, self._origin = list(map(layout.part, parts)), origin
        self._parts: list[_Part] = []
        self._fps, self._topology = 1.0, [np.zeros(0)] * (len(parts) + 1)
        #: (n, 3) int32: its triangles, or without any its edges, in order along each line.
        self.elements = np.zeros((0, 3), np.int32)

    def prepare(self, inputs: Chunk, frame: int) -> None:
        """Get ready for the time from `frame` to the next."""
        self._parts = parts = [_Part(inputs, frame, name) for name in self._names]
        self._fps, has_faces = inputs.job.fps, any(len(part.triangles) for part in parts)
        topology = [part.triangles if has_faces else part.edges for part in parts]
        topology.append(np.cumsum([0, *(part.samples.shape[1] for part in parts)]))
        if all(
            a is b or np.array_equal(a, b) for a, b in zip(topology, self._topology, strict=True)
        ):
            return
        self._topology = topology
        own = topology[:-1] if has_faces else [chained(e)[:, [0, 1, 1]] for e in topology[:-1]]
        joined = np.vstack([each + first for each, first in zip(own, topology[-1], strict=False)])
        self.elements = np.ascontiguousarray(joined, np.int32)

    def pose(self, fraction: float) -> np.ndarray:
        """Return (v, 6) float32: the vertices and their velocities at a fraction of the frame."""
        poses = (part.pose(fraction) for part in self._parts)
        rows = [np.hstack([at - self._origin, motion * self._fps]) for at, motion in poses]
        return np.vstack(rows).astype(np.float32)

    def unplaced(self) -> np.ndarray:
        """Return the vertices (v, 3), each part's in its own space."""
        return np.vstack([part.samples[-1] for part in self._parts])
