"""Splits a mesh's points along its cut edges, and lists the rips for the cache.

Cuts are recorded on the job's own triangles, so they outlast any later weld. A *corner* is a row of
`triangles.ravel()`, and a *cut* is the corner opposite a side that has ripped. Both triangles of a
ripped edge have one. The corners at a point that uncut sides still join make a *fan*, and each fan
is a point of the torn mesh.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....base.job import Arrays, Job
from ....geometry.solids import components
from ..mesh import Mesh
from ..settings import EDGES, TRIANGLES, VERTICES
from .rip_format import CORNER, CUTS

#: Further names in `Body.changes`: when each cut was made, in seconds; and the cache's table, as
#: one corner for each of its rows, and those rows' last four columns.
_TIMES, _LISTED, _COLUMNS = "cut_times", "rip_corners", "rip_columns"
_UNTORN = {
    CUTS: np.zeros(0, int),
    _TIMES: np.zeros(0),
    _LISTED: np.zeros(0, int),
    _COLUMNS: np.zeros((0, 4), int),
}
#: In seconds: the e-folding time in which a closed part loses its pressure once it has ripped.
_VENTING_TIME = 0.05


def around(corners: np.ndarray, offset: int) -> np.ndarray:
    """Return the corners that come `offset` later in the same triangles."""
    return corners - corners % 3 + (corners + offset) % 3


def _corners_on(points: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Return, in order, the corners at the ends of cut sides. `points` has each corner's point."""
    on_cut = np.zeros(points.max(initial=0) + 1, bool)
    on_cut[points[around(cuts, 1)]] = on_cut[points[around(cuts, 2)]] = True
    return np.flatnonzero(on_cut[points])


def _fans(points: np.ndarray, corners: np.ndarray, parted: np.ndarray) -> np.ndarray:
    """Number the fans of some corners. `parted` (2, m) is for their next and previous sides."""
    others = points[np.array([around(corners, 1), around(corners, 2)])]
    sides = (points[corners].astype(np.int64) << 32 | others)[~parted]
    owners = np.broadcast_to(np.arange(len(corners)), parted.shape)[~parted]
    order = np.argsort(sides, kind="stable")
    shared = np.flatnonzero(sides[order[1:]] == sides[order[:-1]])
    return components(len(corners), owners[order[shared]], owners[order[shared + 1]])


def _cut_fans(points: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners at the ends of cut sides, and the numbers of their fans."""
    corners = _corners_on(points, cuts)
    parted = np.isin([around(corners, 2), around(corners, 1)], cuts)
    return corners, _fans(points, corners, parted)


def _renumbered(numbers: np.ndarray, fans: np.ndarray, count: int) -> np.ndarray:
    """Return a number for each corner's fan: its first corner's if that is the first to have it.

    The other fans get new numbers, from `count` on.
    """
    first = np.unique(fans, return_index=True)[1]
    is_new = ~np.isin(first, np.unique(numbers, return_index=True)[1])
    return np.where(is_new, count + np.cumsum(is_new) - 1, numbers[first])[fans]


class Rips:
    """The mesh that `whole` becomes with the cuts among a body's `changes`.

    Its first points are those of `whole`, and their copies follow.
    """

    def __init__(self, job: Job, whole: Mesh, changes: Arrays) -> None:
        self.whole, self.mesh, self._job = whole, whole, job
        self._changes = {name: changes.get(name, empty) for name, empty in _UNTORN.items()}
        self._vertices = job.static[TRIANGLES].ravel()
        #: For each point of `mesh`, the point of `whole` that it came from.
        self.origins = np.arange(len(whole.points))
        #: For each corner of the job, its point.
        self.point_of_corner = whole.point_of_vertex[self._vertices]
        # A triangle may have been turned over.
        starts = 3 * whole.source_triangles[:, None]
        turned = self.point_of_corner[starts] != whole.triangles[:, :1]
        #: For each corner of `mesh`, that of the job.
        self.job_corners = (starts + np.where(turned, [2, 1, 0], [0, 1, 2])).ravel()
        is_cut = np.zeros(len(self._vertices), bool)
        is_cut[self._changes[CUTS]] = True
        #: The cuts, as corners of `mesh`.
        self.cuts = np.flatnonzero(is_cut[self.job_corners])
        #: The job's corners whose points may not be those of their vertices.
        self.split_corners = np.zeros(0, int)
        if len(self.cuts):
            self._split()

    def _split(self) -> None:
        whole, count = self.whole, len(self.whole.points)
        before = whole.triangles.ravel()
        corners, fans = _cut_fans(before, self.cuts)
        after = before.copy()
        after[corners] = _renumbered(before[corners], fans, count)
        self.origins = np.arange(max(count, after.max() + 1))
        self.origins[after[corners]] = before[corners]
        self.split_corners = np.sort(self.job_corners[corners])
        self.point_of_corner[self.job_corners] = after

        # A vertex stays with its first corner, as in the cache's table.
        point_of_vertex = whole.point_of_vertex.copy()
        vertices, first = np.unique(self._vertices[self.split_corners], return_index=True)
        point_of_vertex[vertices] = self.point_of_corner[self.split_corners[first]]
        pattern = whole.pattern
        draft = replace(
            whole,
            points=whole.points[self.origins],
            triangles=after.reshape(-1, 3),
            point_of_vertex=point_of_vertex,
            vertex_of_point=whole.vertex_of_point[self.origins],
            pattern=pattern and pattern._replace(points=pattern.points[self.origins]),
        )
        sides = np.column_stack([np.tile(corners, 2), [*around(corners, 1), *around(corners, 2)]])
        edges, keys = whole.pair_keys(whole.edges), whole.pair_keys(before[sides])
        slots = np.minimum(np.searchsorted(edges, keys), len(edges) - 1)
        real = edges[slots] == keys
        kept = np.delete(whole.edges, slots[real], axis=0)
        keys = np.concatenate(
            [draft.pair_keys(kept), np.unique(draft.pair_keys(after[sides[real]]))]
        )
        self.mesh = replace(draft, edges=draft.key_pairs(np.sort(keys, kind="stable")))

    def with_cuts(self, corners: np.ndarray, time: float) -> Arrays:
        """Return the changes that add cuts, given as corners of `mesh`, at a time in seconds."""
        cuts = np.concatenate([self._changes[CUTS], self.job_corners[corners]])
        times = np.concatenate([self._changes[_TIMES], np.full(len(corners), time)])
        return {CUTS: cuts, _TIMES: times} | self._listed(cuts)

    def _listed(self, cuts: np.ndarray) -> Arrays:
        """Return the cache's table for these cuts. Rows and copies keep their numbers.

        This splits the artist's vertices and not the points, just as playback will.
        """
        vertices, static = self._vertices, self._job.static
        corners, fans = _cut_fans(vertices, cuts)
        own = vertices[corners].astype(np.int64)
        others = vertices[np.array([around(corners, 1), around(corners, 2)])]
        edges = static[EDGES].reshape(-1, 2).astype(np.int64)
        edges = edges[np.isin(edges, own).any(axis=1)]
        real = np.isin(own << 32 | others, edges << 32 | edges[:, ::-1])
        # Triangles that only a diagonal parts share one corner of a face.
        in_face = _fans(vertices, corners, real)
        first = np.unique(in_face, return_index=True)[1]
        columns = np.zeros((len(first), 4), int)
        columns[:, 0] = columns[:, 3] = own[first]
        for side in range(2):
            columns[in_face[real[side]], 1 + side] = others[side, real[side]]

        order = np.argsort(first)
        corners, fans, columns = corners[first[order]], fans[first[order]], columns[order]
        known = np.searchsorted(corners, self._changes[_LISTED])
        columns[known, 3] = self._changes[_COLUMNS][:, 3]
        count = max(len(static[VERTICES]), columns[:, 3].max() + 1)
        columns[:, 3] = _renumbered(columns[:, 3], fans, count)
        rows = np.concatenate([known, np.delete(np.arange(len(corners)), known)])
        return {_LISTED: corners[rows], _COLUMNS: columns[rows]}

    def points_cut_since(self, time: float) -> np.ndarray:
        """Return points along the rips that have opened since a time in seconds."""
        return self.point_of_corner[around(self._changes[CUTS][self._changes[_TIMES] > time], 1)]

    @property
    def listed_points(self) -> np.ndarray:
        """The point of each row of the cache's table."""
        return self.point_of_corner[self._changes[_LISTED]].astype(np.int32)

    def table(self, motion: np.ndarray) -> np.ndarray:
        """Return the cache's table, given the position and velocity (m, 6) of `listed_points`."""
        return np.hstack([motion, self._changes[_COLUMNS]]).astype("<f4").view(CORNER)[:, 0]

    def pressure_shares(self, time: float) -> np.ndarray:
        """Return what the pressure is multiplied by at each point: a burst part soon has none."""
        whole = self.whole
        ripped = self.origins[self.point_of_corner[self._changes[CUTS]]]
        burst_at = np.full(len(whole.volumes), np.inf)
        np.minimum.at(burst_at, whole.parts[ripped], self._changes[_TIMES])
        shares = np.exp(-np.maximum(time - burst_at, 0) / _VENTING_TIME)
        parts = whole.parts[self.origins]
        # `surface` turns the faces of a part that is inside out only while that is closed.
        turned = (whole.volumes[parts] < 0) & (self.mesh.volumes[self.mesh.parts] == 0)
        return np.where(whole.volumes[parts] == 0, 1.0, np.where(turned, -1, 1) * shares[parts])
