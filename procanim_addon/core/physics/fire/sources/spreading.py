"""Fire that spreads over a source: when each place on it catches.

The source's rest shape is covered with sites, each linked to its neighbours. Fire crosses the links
at a fixed speed, so the times are shortest paths (Dijkstra). Separate parts, such as letters, are
linked across the gaps between them.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_matrix, csgraph
from scipy.spatial import KDTree

from ....geometry.solids import components

#: The most sites along the source's longest side, and in all.
_MAX_ACROSS, _MAX_SITES = 160, 40_000
#: Sites are linked up to this many spacings apart, which makes a front round to about 3%.
_REACH = 2.6
#: So many gaps at a time are also bridged at their narrowest.
_MAX_BRIDGES = 100


def sites_among(points: np.ndarray, cell: float) -> tuple[np.ndarray, float]:
    """Return evenly spaced ones of the points (n, 3) that cover a source, and their spacing."""
    low, extent = points.min(axis=0), float(np.ptp(points, axis=0).max())
    spacing = max(cell / 2, extent / _MAX_ACROSS)
    while True:
        _, voxel, counts = np.unique(
            _keys(points - low, spacing), return_inverse=True, return_counts=True
        )
        if len(counts) <= _MAX_SITES:
            return np.column_stack([np.bincount(voxel, x) / counts for x in points.T]), spacing
        spacing *= 1.3


def _keys(offsets: np.ndarray, spacing: float) -> np.ndarray:
    return (offsets / spacing).astype(np.int64) @ np.array([1 << 20, 1 << 10, 1])


def _links(sites: np.ndarray, spacing: float) -> np.ndarray:
    """Return pairs (n, 2) of sites that join them all."""
    links = KDTree(sites).query_pairs(_REACH * spacing, output_type="ndarray")
    while (parts := components(len(sites), *links.T)).any():
        # One site of each part in each coarser voxel stands for the others there.
        spacing *= 1.5
        keys = _keys(sites - sites.min(axis=0), spacing) + (parts.astype(np.int64) << 30)
        few = np.unique(keys, return_index=True)[1]
        pairs = few[KDTree(sites[few]).query_pairs(_REACH * spacing, output_type="ndarray")]
        pairs = pairs[parts[pairs[:, 0]] != parts[pairs[:, 1]]]
        joined = np.unique(np.sort(parts[pairs], axis=1), axis=0)[:_MAX_BRIDGES]
        bridges = [_closest(sites, parts == a, parts == b) for a, b in joined]
        links = np.unique(np.sort(np.vstack([links, pairs, *bridges]), axis=1), axis=0)
    return links


def _closest(sites: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the closest pair of sites with one in each of two masks."""
    distances, nearest = KDTree(sites[first]).query(sites[second])
    best = distances.argmin()
    return np.array([np.flatnonzero(first)[nearest[best]], np.flatnonzero(second)[best]])


class Front:
    """The time at which each site catches fire, in seconds."""

    def __init__(self, sites: np.ndarray, spacing: float, speed: float) -> None:
        self.sites, self.spacing = sites, spacing
        self.times = np.full(len(sites), np.inf)
        self._links, self._tree = _links(sites, spacing), KDTree(sites)
        self._delays = np.linalg.norm(np.subtract(*sites[self._links.T]), axis=1) / speed
        self._low = sites.min(axis=0) - spacing
        #: Each voxel's nearest site, once it has been asked for.
        self._nearest = np.full((np.ptp(sites, axis=0) / spacing).astype(int) + 3, -1, np.int32)

    def nearest(self, rest: np.ndarray) -> np.ndarray:
        """Return the site of each point (3, n) of the rest shape."""
        table = self._nearest
        voxels = ((rest - self._low[:, None]) / self.spacing).astype(np.int64)
        keys = np.ravel_multi_index(tuple(voxels), table.shape, mode="clip")
        if len(new := np.unique(keys[table.flat[keys] < 0])):
            centres = (np.transpose(np.unravel_index(new, table.shape)) + 0.5) * self.spacing
            table.flat[new] = self._tree.query(centres + self._low)[1]
        return table.flat[keys]

    def light(self, sites: np.ndarray, time: float) -> None:
        """Have some sites catch at that time at the latest, and the fire spread from them."""
        sites, count = np.unique(sites[self.times[sites] > time]), len(self.sites)
        if len(sites):
            graph = coo_matrix((self._delays + 1e-12, self._links.T), (count, count))
            delays = csgraph.dijkstra(graph, directed=False, indices=sites, min_only=True)
            self.times = np.minimum(self.times, time + delays)
