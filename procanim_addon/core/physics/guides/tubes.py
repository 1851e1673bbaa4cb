"""The tubes round a job's guide curves, as tables of evenly spaced nodes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk
from . import layout

# Rows of `Tubes.nodes`. The three axes of a node's cross-section are as long as the tube is wide.
CENTRE, NORMAL, BINORMAL, TANGENT, VELOCITY = 0, 3, 6, 9, 12  # 3 rows each.
RADIUS, LENGTH, IS_CLOSED = 15, 16, 17  # The last two are the whole path's.

#: The automatic radius, in diagonals of a path's bounds; and its limit, in radii of its bends.
_SLIM, _SLIMMEST, _OF_BEND = 0.04, 0.01, 0.4
#: Corners are rounded over this share of the radius, which is also the spacing of the nodes.
_ROUNDING = 0.25
_MIN_NODES, _MAX_NODES, _ALL_NODES = 32, 4096, 200_000
#: Where a curve's own Radius goes to nothing, bodies are held as in a tube this much as wide.
_NARROWEST = 0.25
_TINY = 1e-12


class Tubes(NamedTuple):
    """All the paths at one moment. Each has the same number of nodes, from its start to its end."""

    nodes: np.ndarray  # float32, (rows, paths, nodes).
    start_axes: np.ndarray  # (paths, 3, 3): the unit normal, binormal and tangent at each start.


class Paths:
    """The splines of a job's guides, with their measures on its first frame, in metres."""

    def __init__(self, first: Chunk, origin: np.ndarray) -> None:
        self._origin, segments = origin, first.job.static[layout.SEGMENTS]
        owners, own = first.job.static[layout.OWNERS], first.job.static[layout.POINTS][:, :3]
        linear = first.at(layout.MATRIX, first.job.first_frame)[:, :3, :3]
        # A curve that has yet to grow from nothing is measured at a scale of 1.
        linear[np.linalg.matrix_rank(linear) < 2] = np.eye(3)
        points = _dot(linear[owners], own[:, None])
        runs = np.split(segments, 1 + np.flatnonzero(segments[1:, 0] != segments[:-1, 1]))
        chains = [np.append(run[:, 0], run[-1, 1]) for run in runs]
        chains = [chain for chain in chains if np.ptp(points[chain], axis=0).any()]
        self._order = np.concatenate(chains)
        self._lasts = np.cumsum([len(chain) for chain in chains]) - 1
        self._firsts = np.append(0, self._lasts[:-1] + 1)
        self.is_closed = np.array([chain[0] == chain[-1] for chain in chains])
        #: Which curve each belongs to.
        self.owners = owners[self._order[self._firsts]]
        self._scales = np.linalg.norm(linear[self.owners], axis=(1, 2))

        measures = np.array([_measure(points[chain]) for chain in chains])
        #: `bends` is the mean radius of curvature, and `sizes` the diagonal of the bounds.
        self.lengths, self.bends, self.sizes = measures[:, :3].T
        #: Tubes that look right on these paths.
        self.radii = np.clip(_OF_BEND * self.bends, _SLIMMEST * self.sizes, _SLIM * self.sizes)
        # The cross-section starts out fixed to the object, so that it turns with that.
        heading = measures[:, 3:]
        normal = _unit(np.cross(heading, np.eye(3)[np.abs(heading).argmin(axis=1)]))
        to_own = np.linalg.pinv(linear[self.owners])
        self._own_axes = to_own @ np.stack([heading, normal], axis=2)

    def _linear(self, inputs: Chunk, frame: float) -> np.ndarray:
        return inputs.at(layout.MATRIX, frame)[self.owners, :3, :3]

    def radii_at(self, inputs: Chunk, frame: float) -> np.ndarray:
        """Return `radii`, grown as their objects have since the first frame."""
        growth = np.linalg.norm(self._linear(inputs, frame), axis=(1, 2)) / self._scales
        return self.radii * np.maximum(growth, _SLIMMEST)

    def tubes(
        self, inputs: Chunk, frame: float, radii: np.ndarray, widths: np.ndarray, count: int
    ) -> Tubes:
        """Return tubes of `count` nodes. `widths` (paths, 1 or count) scale their sections."""
        spots, lengths = self._resampled(inputs, frame, count)
        blur = np.minimum(radii, self.radii_at(inputs, frame)) / lengths
        centres = self._blurred(spots[..., :3], _ROUNDING * blur)
        # The cross-section turns more gently than the centre, or the inner lanes would run back.
        tangents = np.gradient(self._blurred(spots[..., :3], blur), axis=1)
        tangents[self.is_closed, 0] = tangents[self.is_closed, -1] = (
            tangents[:, 0] + tangents[:, -1]
        )[self.is_closed]
        tangents = _unit(tangents)
        normals = self._normals(inputs, frame, tangents, spots[..., layout.TILT])
        axes = np.stack([normals, np.cross(tangents, normals), tangents], axis=2)

        own = spots[..., layout.WIDTH]
        columns = [
            centres - self._origin,
            (axes * (own * widths)[..., None, None]).reshape(-1, count, 9),
            spots[..., -3:],
            (radii[:, None] * np.maximum(own, _NARROWEST))[..., None],
            np.column_stack([lengths, self.is_closed])[:, None].repeat(count, axis=1),
        ]
        nodes = np.concatenate(columns, axis=2).transpose(2, 0, 1)
        return Tubes(np.ascontiguousarray(nodes, np.float32), axes[:, 0])

    def node_count(self, radii: np.ndarray) -> int:
        """Return the nodes that each path needs, for tubes of these radii."""
        wanted = (self.lengths / (_ROUNDING * np.minimum(radii, self.radii))).max()
        return int(max(min(wanted, _MAX_NODES, _ALL_NODES / len(radii)), _MIN_NODES))

    def _resampled(self, inputs: Chunk, frame: float, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (paths, count, 8): evenly spaced points and their velocities; and the lengths."""
        frames, half = inputs.job.sample_frames(inputs.index), 0.5 / SAMPLES_PER_FRAME
        early, late = max(frame - half, frames[0]), min(frame + half, frames[-1])
        before, now, after = (layout.points_at(inputs, time) for time in (early, frame, late))
        velocity = (after - before)[:, :3] * (inputs.job.fps / (late - early))
        points = np.column_stack([now, velocity])[self._order]
        steps = np.linalg.norm(np.diff(points[:, :3], axis=0), axis=1)
        along = np.append(0, np.cumsum(steps + 1e-9 * self.lengths.max()))
        starts, ends = along[self._firsts], along[self._lasts]
        places = np.linspace(starts, ends, count, axis=1)
        return np.stack([np.interp(places, along, each) for each in points.T], 2), ends - starts

    def _blurred(self, points: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Blur paths by Gaussians whose widths are shares of their lengths. Open ends stay put."""
        count = points.shape[1]
        line = np.linspace(points[:, 0], points[:, -1], count, axis=1)
        rest = points - line
        beyond = np.where(self.is_closed[:, None, None], rest, -rest[:, ::-1])
        waves = np.fft.rfft(np.concatenate([rest[:, :-1], beyond[:, :-1]], axis=1), axis=1)
        waves *= np.exp(-0.5 * (np.pi * np.arange(count) * widths[:, None]) ** 2)[..., None]
        return line + np.fft.irfft(waves, axis=1)[:, :count]

    def _normals(
        self, inputs: Chunk, frame: float, tangents: np.ndarray, tilts: np.ndarray
    ) -> np.ndarray:
        """Return normals that turn about the path only by its tilt, and meet round a loop."""
        heading, normal = _unit(np.moveaxis(self._linear(inputs, frame) @ self._own_axes, 2, 0))
        # Any normals will do to measure from. Their own turning is summed up and taken out.
        across = _unit(np.cross(tangents, np.eye(3)[np.abs(tangents).argmin(axis=2)]))
        other = np.cross(tangents, across)
        carried = _transported(
            np.concatenate([normal[:, None], across[:, :-1]], axis=1),
            np.concatenate([heading[:, None], tangents[:, :-1]], axis=1),
            tangents,
        )
        turns = np.arctan2(_dot(carried, other), _dot(carried, across))
        angles = np.cumsum(turns, axis=1)
        gap = np.angle(np.exp(1j * (angles[:, -1] - angles[:, 0]))) * self.is_closed
        # Blender's Curve Guide turns its particles the other way than its bevel.
        angles += (-tilts if layout.FIELDS in inputs.arrays else tilts) - gap[
            :, None
        ] * np.linspace(0, 1, angles.shape[1])
        return across * np.cos(angles)[..., None] + other * np.sin(angles)[..., None]


class Course:
    """Makes the tubes of each moment once, and those of a curve at rest once for all."""

    def __init__(self, paths: Paths, radii: np.ndarray, first: Chunk, own_lanes: bool) -> None:
        """`radii` are the automatic ones. With `own_lanes`, lanes are in metres, not in radii."""
        self.paths, self._automatic, self._own_lanes = paths, radii, own_lanes
        self._count = paths.node_count(self._radii(first, first.job.first_frame))
        self._last: tuple[object, Tubes] | None = None

    def _radii(self, inputs: Chunk, frame: float) -> np.ndarray:
        radius = 0 if self._own_lanes else inputs.settings_at(frame)["guide_radius"]
        if radius > 0 or layout.is_keyed(inputs, "guide_radius"):
            return np.maximum(radius, 1e-3 * self._automatic)
        return np.maximum(self._automatic, self.paths.radii_at(inputs, frame))

    def at(self, inputs: Chunk, frame: float) -> Tubes:
        radii, matrices = self._radii(inputs, frame), inputs.arrays[layout.MATRIX]
        widths = np.ones((len(radii), 1)) if self._own_lanes else radii[:, None]
        if layout.FIELDS in inputs.arrays:
            widths = widths * _unclumped(inputs, frame, self._count)[self.paths.owners]
        moves = layout.POINTS in inputs.arrays or (matrices != matrices[0]).any()
        moment = (inputs.index, frame) if moves else matrices[0].tobytes()
        key = moment, radii.tobytes(), widths.tobytes()
        if not self._last or self._last[0] != key:
            self._last = key, self.paths.tubes(inputs, frame, radii, widths, self._count)
        return self._last[1]


def _unclumped(inputs: Chunk, frame: float, count: int) -> np.ndarray:
    """Return (curves, count): the share of its width that each Curve Guide's Clumping leaves."""
    field, along = layout.fields_at(inputs, frame), np.linspace(0, 1, count)
    amount, shape = field["guide_clump_amount"][:, None], field["guide_clump_shape"][:, None]
    exponent = 1 + np.where(shape < 0, shape, 9 * shape)
    return 1 - np.abs(amount) * np.where(amount < 0, 1 - along, along) ** exponent


def _measure(points: np.ndarray) -> np.ndarray:
    """Return a path's length, mean radius of curvature, size, and its direction at the start."""
    steps = np.diff(points, axis=0)
    ways = _unit(steps[steps.any(axis=1)])
    length = np.linalg.norm(steps, axis=1).sum()
    turning = np.arccos(np.clip(np.sum(ways[1:] * ways[:-1], axis=1), -1, 1)).sum()
    size = np.linalg.norm(np.ptp(points, axis=0))
    return np.array([length, length / max(turning, 1e-3), size, *ways[0]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _TINY)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sum(a * b, axis=-1)


def _transported(normals: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Turn normals of the unit vectors `old` by the shortest arcs from those to `new`."""
    share = _dot(normals, new) / np.maximum(1 + _dot(old, new), 1e-6)
    return normals - (old + new) * share[..., None]
