"""The table of rips in a torn cloth's cache. docs/cache.md describes it. It imports no Numba."""

from __future__ import annotations

import numpy as np

from ....base.job import SETTING, Arrays, Chunk, Job
from ....cache import flaws, ply
from ....cache.bake_folder import Bake
from ....cache.manifest import Manifest
from ....cache.outputs import RIPS
from ...result_types import DeformedMesh
from ..settings import POINT

#: What names a face's corner: its vertex, and those after and before that in the face. Unlike
#: a number, this does not depend on the order of the faces.
CORNER_KEY = ("vertex", "next", "previous")
#: The index that the corner's vertex has in the torn mesh.
TORN_VERTEX = "torn_vertex"
#: One corner on a rip. It keeps its row on all later frames.
CORNER = np.dtype([*POINT.descr, *((name, "<f4") for name in (*CORNER_KEY, TORN_VERTEX))])
#: The name in `Body.changes` of the sides that have ripped.
CUTS = "cuts"


def can_tear(job: Job, first: Chunk) -> bool:
    """Return whether a job is of cloth that may tear on some frame."""
    wanted = job.settings["tear_strain"] > 0 or SETTING + "tear_strain" in first.arrays
    return bool(wanted) and job.settings["topology"] == "cloth"


def read_rips(bake: Bake, frame: int) -> Arrays:
    """Return the columns of a frame's table, with its indices as integers."""
    rips = ply.read(bake.frame_path(RIPS, frame))
    return rips | {name: rips[name].astype(np.int64) for name in (*CORNER_KEY, TORN_VERTEX)}


def torn_points(points: Arrays, rips: Arrays, layout: Arrays) -> Arrays:
    """Return a frame's `points` with a row for each vertex of the mesh as `layout` tears it.

    `rips` is that frame's table, and `layout` the same or a later frame's.
    """
    torn, rows = np.unique(layout[TORN_VERTEX], return_index=True)
    copies = rows[torn >= len(points["id"])]
    vertex = np.concatenate([points["id"], layout["vertex"][copies]])
    result = {name: points[name][vertex] for name in ("position", "velocity")}
    parted = rows < len(rips["id"])
    for name, values in result.items():
        values[torn[parted]] = rips[name][rows[parted]]
    return result | {"id": np.arange(len(vertex)), "vertex": vertex}


class TearableMesh(DeformedMesh):
    """A deformed mesh whose frames also have the vertices that rips have added, if it can tear."""

    def read_frame(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        points = super().read_frame(bake, manifest, frame)
        if RIPS not in manifest.outputs:
            return points
        rips = read_rips(bake, frame)
        torn = torn_points(points, rips, rips)
        return torn | {name: points[name][torn["vertex"]] for name in flaws.NAMES}
