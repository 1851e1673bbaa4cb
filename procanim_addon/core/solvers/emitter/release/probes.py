"""The probes: points on the source whose release says where it has vanished."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from ....base.job import SAMPLES_PER_FRAME, Arrays, Job
from ....cache.outputs import REMAINS
from ....cache.point_columns import POSITION
from ....geometry.arrays import area_vectors
from ..source_mesh import SourceMesh
from .settings import NEVER, PROBES, RELEASED_AT, SURFACE_VELOCITY
from .sites import Sites
from .watch import Moment, Watch

_COLUMNS = [*POSITION, (RELEASED_AT, "<f4")]
#: Away from the edge, one probe is kept in each cube of this many probe spacings.
_SPARSE = 3
#: Give each cell of a grid its number.
_STRIDES = np.array([1, 2**20, 2**40])
_NEIGHBOURS = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ _STRIDES


class Probes:
    """Follows the probes, and holds those that the latest frame needs as `rows`.

    `linear` is the 3x3 part of the source's matrix, and `watch` makes the `Watch` of some sites.
    """

    def __init__(
        self, job: Job, mesh: SourceMesh, linear: np.ndarray, watch: Callable[[Sites], Watch]
    ) -> None:
        self._fps, self._scale = job.fps, np.linalg.norm(linear, axis=0)
        scaled = mesh.vertices * self._scale
        areas = np.linalg.norm(area_vectors(scaled, mesh.triangles), axis=1) / 2 + 1e-30
        self._spacing = float(np.sqrt(areas.sum() / PROBES))
        self._watch = watch(_spread(mesh.triangles, areas, job.settings["seed"]))
        self.rows = _one_for_all(NEVER)

    @property
    def any_wait(self) -> bool:
        return bool(len(self._watch.waiting))

    def rest(self) -> None:
        """Pass a frame after the last has been released."""
        self.rows = _one_for_all(self._watch.released_at.max())

    def advance(self, now: Moment, travel: float) -> None:
        watch, sites = self._watch, self._watch.sites
        watch.advance(now, travel, are_probes=True)
        if len(watch.waiting) == PROBES or not len(now.mesh.vertices):
            return
        late = sites.positions(now.mesh.at(-1), np.arange(PROBES))
        side = _SPARSE * self._spacing
        kept = needed(late * self._scale[:, None], watch.released_at, now.frame, side)
        columns, values = list(_COLUMNS), [*late[:, kept], watch.released_at[kept]]
        if now.mesh.samples is not None:
            columns += [(name, "<f4") for name in SURFACE_VELOCITY]
            early = sites.positions(now.mesh.at(-2), kept)
            values += [*(late[:, kept] - early) * (SAMPLES_PER_FRAME * self._fps)]
        self.rows = np.column_stack(values).astype(np.float32, order="C").view(columns)[:, 0]

    def state(self) -> Arrays:
        return {REMAINS: self.rows} | self._watch.state("probes")

    def restore(self, state: Arrays) -> None:
        self.rows = state[REMAINS]
        self._watch.restore("probes", state)


def _one_for_all(released_at: float) -> np.ndarray:
    """Return a probe that stands for them all, while they agree."""
    return np.array([(0, 0, 0, released_at)], _COLUMNS)


def _spread(triangles: np.ndarray, areas: np.ndarray, seed: int) -> Sites:
    totals, numbers = np.cumsum(areas), np.arange(PROBES)
    chosen = np.searchsorted(totals, (numbers + 0.5) / PROBES * totals[-1])
    # The plastic number's sequence leaves no gaps on a large face, as chance would.
    u, v = (np.array([[0.7548776662], [0.5698402910]]) * (numbers + seed % PROBES)) % 1
    u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v])
    return Sites.on(triangles[chosen].T, np.array([1 - u - v, u, v]))


def needed(points: np.ndarray, released_at: np.ndarray, frame: int, side: float) -> np.ndarray:
    """Return the indices of enough probes to draw the edge from `frame` to the next.

    Those are all that are near it, and one in each cube of this `side` elsewhere. A probe that is
    left out is then nearer to one that agrees with it than to any that does not.
    """
    offsets = points - points.min(axis=1, keepdims=True)
    cubes = (offsets / max(side, offsets.max() / _STRIDES[1])).astype(np.int64)
    cells = _STRIDES @ (cubes // 2)

    def is_near(chosen: np.ndarray) -> np.ndarray:
        return np.isin(cells, np.unique(cells[chosen])[:, None] + _NEIGHBOURS)

    is_kept = is_near(released_at > frame) & is_near(released_at <= frame + 1.01)
    is_kept[np.unique(_STRIDES @ cubes, return_index=True)[1]] = True
    return np.flatnonzero(is_kept)
