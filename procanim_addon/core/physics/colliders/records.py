"""The colliders as kernels see them during one step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...geometry.triangle_bvh import MESH_FIELDS

#: One collider. Lengths are in metres from the simulation's own origin.
COLLIDER = np.dtype(
    [
        *((name, "i4") for name in ("shape", "container", "endless", "response")),
        ("moving", "i4"),
        ("rotating", "i4"),  # Or scaling: its parts do not all move alike.
        ("elliptical", "i4"),  # Its round section is an ellipse.
        ("teleported", "i4"),  # It jumped to this pose as the step began.
        ("restitution", "f4"),
        ("friction", "f4"),
        ("extent", "f4"),  # The largest coordinate that goes into a distance to it.
        ("low", "f4", 3),  # A box round all that it sweeps.
        ("high", "f4", 3),
        ("centre", "f4", 3),  # At the end of the step.
        # Its point p moves by shift + spin @ (p - centre) in the step, apart from deformation.
        ("shift", "f4", 3),
        ("spin", "f4", (3, 3)),
        # A primitive, as it is at the end of the step.
        ("axes", "f4", (3, 3)),  # Unit normals of its three pairs of faces.
        ("half", "f4", 3),  # From the centre to those faces.
        # A mesh. `closed` is set for primitives too.
        ("margin", "f4"),  # The minimum radius of a sphere that meets it.
        *MESH_FIELDS,
    ],
    align=True,
)

#: Values of `response`: what a hit does to a particle.
BOUNCES, STICKS, DIES = range(3)

#: In place of a collider's index. Not a plain -1, for which Numba would compile a copy.
NO_COLLIDER = np.int64(-1)


class World(NamedTuple):
    """All the colliders. Meshes are posed as at the end of the step (see `motion`)."""

    colliders: np.ndarray  #: COLLIDER records.
    triangles: np.ndarray  #: Of all the meshes, as `geometry.triangle_bvh` lays them out.
    boxes: np.ndarray
    slabs: np.ndarray  #: Of the triangles of those meshes that do not deform (see `slabs`).
