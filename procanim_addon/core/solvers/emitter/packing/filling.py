"""Chooses the sites of a burst that is packed into the source's mesh."""

from __future__ import annotations

import math

import numpy as np

from ....base.errors import ProcAnimError
from ....base.job import Chunk, Job
from ....physics.colliders.scene import Colliders
from ..settings import MATRIX
from . import sites, tile
from .clearance import are_clear
from .settings import fills
from .sites import Sites

#: A search that has tried this many sites and found none free is given up.
_MAX_IN_VAIN = 2**25


class Filling:
    """Packs bursts into a mesh, clear of the colliders."""

    def __init__(self, job: Job, colliders: Colliders, origin: np.ndarray) -> None:
        self._job, self._colliders, self._origin = job, colliders, origin
        self._tile = tile.relaxed(job.settings["seed"], job.settings["radius_random"])
        self._tile_random = job.settings["radius_random"]

    def sites(
        self, inputs: Chunk, frame: int, time: float, vertices: np.ndarray, triangles: np.ndarray
    ) -> Sites | None:
        """Return the sites of the burst a fraction `time` after `frame`, in the mesh's own space.

        Return None for particles of no size, which fit anywhere. Raises if too few fit.
        """
        now, settings = inputs.settings_at(frame + time), self._job.settings
        wanted = math.inf if fills(settings) else settings["burst"]
        if now["radius"] <= 0:
            if fills(settings):
                raise ProcAnimError("particles of no size cannot fill a mesh. Raise radius.")
            return None
        if now["radius_random"] != self._tile_random:
            self._tile_random = now["radius_random"]
            self._tile = tile.relaxed(settings["seed"], self._tile_random)
        matrix = inputs.at(MATRIX, frame + time)
        linear, middle = matrix[:3, :3], (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        centre = linear @ middle + matrix[:3, 3] - self._origin
        self._colliders.move(inputs, frame, time, time)

        found = self._search(
            (vertices - middle) @ linear.T, triangles, centre, now["radius"], wanted
        )
        if len(found.radii) < (1 if fills(settings) else wanted):
            raise ProcAnimError(self._refusal(len(found.radii), now["radius"]))
        # Neighbours then have close ids, which is kinder to the solver's caches.
        found = found.only(np.argsort(found.numbers[: min(wanted, len(found.radii))]))
        local = np.einsum("ab,bn->an", np.linalg.inv(linear), found.centres) + middle[:, None]
        return found._replace(centres=local.astype(np.float32))

    def _search(
        self,
        shape: np.ndarray,
        triangles: np.ndarray,
        centre: np.ndarray,
        radius: float,
        wanted: float,
    ) -> Sites:
        """Return `wanted` free sites or more, or all there are, in a `shape` at `centre`."""
        parts, count = [], 0
        for batch, tried in sites.inside(shape, triangles, self._tile, radius):
            centres, world = batch.centres + centre[:, None], self._colliders.world
            parts.append(batch.only(are_clear(world, centres, batch.radii, centre)))
            count += len(parts[-1].radii)
            if count >= wanted or (not count and tried > _MAX_IN_VAIN):
                break
        return sites.joined(parts)

    def _refusal(self, count: int, radius: float) -> str:
        where = "in its source" + ", clear of the colliders" * bool(len(self._colliders))
        if count:
            return (
                f"burst is {self._job.settings['burst']:,}, but only {count:,} grains of radius "
                f"{radius:.3g} m fit {where}. Lower burst or radius, or turn on fill."
            )
        return (
            f"no grains of radius {radius:.3g} m fit {where}. Lower radius, or use a thicker mesh"
            + " that is not inside a solid collider" * bool(len(self._colliders))
            + "."
        )
