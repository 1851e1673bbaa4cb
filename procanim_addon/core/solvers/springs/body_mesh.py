"""Makes the mesh that is simulated from the artist's: welded, sewn, torn or thinned out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Arrays, Chunk, Job
from . import settings as names
from .mesh import Mesh, Pattern, Pose, weld
from .settings import EDGES, MATRIX, PINS, TRIANGLES, VERTICES
from .strands.decimation import decimate
from .strands.runs import guides_wanted
from .tearing.rip_format import CUTS, can_tear

if TYPE_CHECKING:
    from .dressmaking.sewing import Seams
    from .strands.groom import Groom
    from .tearing.splitting import Rips

#: A pin of at least this weight follows the animation exactly.
HARD_PIN = 0.999


class BodyMesh:
    """The geometric half of a `body.Body`: its `mesh`, and how the artist's vertices map to that.

    `changes` say what has happened to its topology during the bake. Sewing gives `welded` (see
    `Seams`), `welded_at` in seconds, and `welded_shape`, which has each vertex's position then.
    Tearing gives its cuts (see `splitting`).
    """

    def __init__(self, job: Job, first: Chunk, changes: Arrays) -> None:
        self._job, self.changes, settings = job, changes, job.settings
        self._linear = first.arrays[MATRIX][0, :3, :3]
        #: The hair that guides carry, if only those are simulated.
        self.groom: Groom | None = None
        self._full_mesh = self._read_mesh(first.arrays[MATRIX][0])
        self.seams = self._find_seams(self._full_mesh)
        if self.seams:
            self._full_mesh = self.seams.mesh
        #: How its rips have split the mesh, if it can tear.
        self.rips: Rips | None = None
        if can_tear(job, first) or CUTS in self.changes:
            from .tearing import splitting

            self.rips = splitting.Rips(job, self._full_mesh, self.changes)
            self._full_mesh = self.rips.mesh
        #: The artist's vertices that ride on a decimated strand, if any.
        self.embedded = None
        self.mesh = self._full_mesh
        self._has_strands = settings["topology"] == "strands" and len(self.mesh.edges) > 0
        if self._has_strands and not self.groom:
            pinned = self._vertex_group(PINS, 0) >= HARD_PIN
            self.mesh, self.embedded = decimate(self.mesh, settings["hold"], pinned)
        self.count = len(self.mesh.points)

    def _read_mesh(self, matrix: np.ndarray) -> Mesh:
        """Weld the job's mesh, on the world's axes and about its own centre."""
        static, linear = self._job.static, matrix[:3, :3]
        points = static[VERTICES].astype(float) @ linear.T
        #: What all positions are measured from, so that float32 suffices anywhere.
        self.origin = points.mean(axis=0) + matrix[:3, 3]
        self._inverse_rest_linear = np.linalg.pinv(linear)
        edges, triangles = static[EDGES].reshape(-1, 2), static[TRIANGLES].reshape(-1, 3)
        if np.linalg.det(linear) < 0:
            triangles = triangles[:, ::-1]
        coincident = self._job.settings["topology"] in ("cloth", "solid", "all_pairs")
        pattern = None
        if names.REST_VERTICES in static:
            rest = static[names.REST_VERTICES].astype(float) @ linear.T
            pattern = Pattern(rest, rest[triangles])
        #: The artist's vertices as they start.
        self.starting_vertices = points - points.mean(axis=0)
        if guides := guides_wanted(self._job):
            from .strands.groom import find_groom

            self.groom = find_groom(self.starting_vertices, edges, guides)
        if self.groom:
            return self.groom.mesh
        return weld(self.starting_vertices, edges, triangles, coincident, pattern)

    def _find_seams(self, panels: Mesh) -> Seams | None:
        settings = self._job.settings
        if settings["topology"] != "cloth" or not settings["sew"]:
            return None
        # A garment that starts sewn may have no stitch with a length, but its panels rest apart.
        rest = panels.pattern
        starts_sewn = rest and not np.array_equal(rest.points[panels.triangles], rest.corners)
        if not starts_sewn and not panels.loose_edges.any():
            return None
        from .dressmaking.sewing import Seams, find_stitches

        is_stitch = find_stitches(panels)
        if not starts_sewn and not is_stitch.any():
            return None
        pins = self._job.static.get(PINS, np.zeros(len(panels.point_of_vertex)))
        return Seams(
            panels, is_stitch, pins, self.changes.get("welded"), settings["self_collision"]
        )

    def mean_at_points(self, values: np.ndarray) -> np.ndarray:
        """Return, for each point, the mean of the values (v, k) of its vertices."""
        owners = (self.rips.whole if self.rips else self.mesh).point_of_vertex
        sums = np.column_stack([np.bincount(owners, column, self.count) for column in values.T])
        means = sums / np.maximum(np.bincount(owners, minlength=self.count), 1)[:, None]
        return means[self.rips.origins] if self.rips else means

    def _vertex_group(self, name: str, default: float) -> np.ndarray:
        """Return a group's weights, the largest where vertices are welded."""
        if name not in self._job.static:
            return np.full(len(self.mesh.points), default, float)
        weights = np.zeros(len(self.mesh.points))
        owners = (self.rips.whole if self.rips else self.mesh).point_of_vertex
        np.maximum.at(weights, owners, self._job.static[name])
        return weights[self.rips.origins] if self.rips else weights

    def animated_pose(self, inputs: Chunk, frame: float) -> Pose:
        """Return the mesh as the animation alone has it at `frame`."""
        matrix, vertices = inputs.at(MATRIX, frame), self._job.static[VERTICES]
        if VERTICES in inputs.arrays:
            vertices = inputs.at(VERTICES, frame)
        linear, offset = matrix[:3, :3], matrix[:3, 3] - self.origin
        own = vertices.take(self.mesh.vertex_of_point, axis=0).astype(float, copy=False)
        points = (linear @ own.T + offset[:, None]).T  # NumPy is slow along rows of three.
        return Pose(linear @ self._inverse_rest_linear, points)
