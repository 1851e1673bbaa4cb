"""The paths of another bake's particles, as the shape of a source."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ....base.errors import ProcAnimError
from ....base.job import Arrays, Chunk, Job
from ....base.settings import Values
from ....cache import ply
from ....cache.point_columns import unique_ids
from ...gas.domain import Domain
from . import layout
from .boxes import box_corners, placed
from .scatter import Sweep, balls
from .shapes import Body, split

#: Given the name of a kind, returns the function that decodes the columns of its cache.
Decoders: TypeAlias = Callable[[str], Callable[[Arrays, Values], Arrays]]
#: The ids of some of a source's particles, or `ALL`.
Choice: TypeAlias = np.ndarray | None
ALL = None


class _Paths(NamedTuple):
    """Straight paths from one frame of the bake to the next, in the world."""

    early: np.ndarray
    late: np.ndarray
    #: When each begins and stops giving, as fractions of the frame.
    begins: np.ndarray
    stops: np.ndarray
    ids: np.ndarray


class Particles:
    """A ball round each particle (see `shapes.Shape`). Each gives until it is `duration` old."""

    def __init__(self, job: Job, index: int, decoders: Decoders, duration: float) -> None:
        self._job, self._index, self._duration = job, index, duration or math.inf
        self._bake = json.loads(str(job.static[layout.named(index, layout.BAKE)]))
        self._decode, self._whole = decoders(self._bake["kind"]), Domain.of(job)
        self._frames: dict[int, Arrays] = {}
        self._paths: dict[int, _Paths] = {}
        #: Those that `corners` and `body` stand for.
        self.chosen: Choice = ALL

    def _read(self, frame: int) -> Arrays:
        if frame not in self._frames:
            path = self._job.folder / layout.particle_file(self._index, frame)
            if not ply.is_whole(path):
                raise ProcAnimError(
                    f"the particles of its source are damaged at frame {frame}. Bake those again."
                )
            kept = {n: rows for n, rows in self._frames.items() if abs(n - frame) == 1}
            self._frames = kept | {frame: self._decode(ply.read(path), self._bake["settings"])}
        return self._frames[frame]

    def _paths_from(self, frame: int) -> _Paths:
        if frame not in self._paths:
            kept = {n: paths for n, paths in self._paths.items() if abs(n - frame) == 1}
            self._paths = kept | {frame: self._joined(self._read(frame), self._read(frame + 1))}
        return self._paths[frame]

    def _joined(self, before: Arrays, after: Arrays) -> _Paths:
        """Match particles by id. One that is on only one frame goes by its velocity there."""
        h = 1 / self._bake["fps"]
        _, old, new = np.intersect1d(unique_ids(before), unique_ids(after), return_indices=True)
        born = np.setdiff1d(np.arange(len(after["id"])), new, assume_unique=True)
        late = before["position"] + before["velocity"] * np.float32(h)
        late[old] = after["position"][new]
        lives = before["lifetime"].copy()
        lives[old] = np.inf
        early = after["position"][born] - after["velocity"][born] * np.float32(h)
        ages = np.concatenate([before["age"], after["age"][born] - h])
        lives = np.minimum(np.concatenate([lives, np.full(len(born), np.inf)]), self._duration)
        paths = _Paths(
            np.vstack([before["position"], early]),
            np.vstack([late, after["position"][born]]),
            np.maximum(-ages / h, 0),
            np.minimum((lives - ages) / h, 1),
            np.concatenate([before["id"], after["id"][born]]).astype(np.int64) & 0xFFFFFFFF,
        )
        to_domain = np.linalg.inv(self._whole.to_world)
        ends, margin = [placed(to_domain, each) for each in paths[:2]], 0.1 * self._whole.size
        near = (np.maximum(*ends) > -margin) & (np.minimum(*ends) < self._whole.size + margin)
        return _Paths(*(rows[near.all(axis=1) & (paths.begins < paths.stops)] for rows in paths))

    def _shown(self, inputs: Chunk, start: float, end: float) -> list[float]:
        """Return the bake's frames at two of the job's. It plays straight over a loop's seam."""
        clock, bake = layout.named(self._index, layout.CLOCK), self._bake
        if not (self._job.period or bake["settings"].get("loop")):
            return [float(inputs.at(clock, frame)) for frame in (start, end)]
        samples, frames = inputs.arrays[clock], self._job.sample_frames(inputs.index)
        paces = np.diff(samples)
        usual = np.median(paces)
        paces[np.abs(paces - usual) > 1] = usual
        unbroken = np.cumsum([0, *paces])
        latest = np.searchsorted(frames, start + 1e-9) - 1
        shown = np.interp([start, end], frames, unbroken) + samples[latest] - unbroken[latest]
        return shown.tolist()

    def swept(self, inputs: Chunk, start: float, end: float) -> tuple[np.ndarray, ...]:
        """Return the paths' ends between two frames of the job, their shares of it, and ids."""
        shown = self._shown(inputs, start, end)
        low, high = min(shown), max(*shown, min(shown) + 1e-4)  # It may stand still.
        found = [(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0), np.zeros(0, np.int64))]
        first, last = math.floor(low + 1e-6), math.ceil(high - 1e-6)
        for frame in range(
            max(first, self._bake["frame_start"]), min(last, self._bake["frame_end"])
        ):
            paths = self._paths_from(frame)
            a, b = np.maximum(paths.begins, low - frame), np.minimum(paths.stops, high - frame)
            kept = a < b if self.chosen is None else (a < b) & np.isin(paths.ids, self.chosen)
            early, late, a, b = (rows[kept] for rows in (paths.early, paths.late, a, b))
            moved = late - early
            ends = early + moved * a[:, None], early + moved * b[:, None]
            ends = ends if shown[0] <= shown[1] else ends[::-1]
            found.append((*ends, (b - a) / (high - low), paths.ids[kept]))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def corners(self, inputs: Chunk, start: float, end: float, radius: float) -> np.ndarray:
        points = np.vstack(self.swept(inputs, start, end)[:2])
        if not len(points):
            return points
        own = placed(np.linalg.inv(self._whole.to_world), points)
        return placed(self._whole.to_world, box_corners(own, radius))

    def times(self, inputs: Chunk, start: float, end: float, cell: float) -> list[float]:
        return split(start, end, per_frame=1)

    def body(
        self, inputs: Chunk, start: float, end: float, domain: Domain, radius: float
    ) -> Body | None:
        early, late, shares, _ = self.swept(inputs, start, end)
        to_domain = np.linalg.inv(domain.to_world)
        sweep = balls(placed(to_domain, early), placed(to_domain, late), radius, shares)
        body = Body(sweep._replace(rest=early), 2 * radius, 4 * math.pi * radius**2)
        return body if len(shares) else None

    def inside(self, body: Body, cell: float, random: np.random.Generator) -> Sweep:
        return body.sweep
