"""Samples the domain of a gas simulation, which is the box round its own mesh."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import bpy
import numpy as np

from ...core.base.job import Arrays
from ...core.physics.gas.domain import MATRIX
from ..base import dependencies, units
from ..scene import mesh_inputs
from .samples import Samples

_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


def give_box(obj: bpy.types.Object, size: Sequence[float]) -> None:
    """Fill an empty mesh with a box that stands on the object's origin. `size` is in metres."""
    x, y, z = np.divide(size, units.of(obj)).tolist()
    corners = itertools.product((-x / 2, x / 2), (-y / 2, y / 2), (0, z))
    obj.data.from_pydata(list(corners), [], _FACES)


def static(obj: bpy.types.Object, samples: Samples) -> Arrays:
    """Return the domain's matrix for the job. The adapter must have asked for its own mesh."""
    vertices, box = samples.meshes[obj].vertices.astype(float), np.diag([0, 0, 0, 1.0])
    if len(vertices):
        box[:3, :3] = np.diag(np.ptp(vertices, axis=0) / 2)
        box[:3, 3] = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    return {MATRIX: samples.matrices[obj][0] @ box}


def _is_animated(obj: bpy.types.Object) -> bool:
    """Return whether the domain moves or deforms.

    Keys on its settings, or on those of a simulation that it is parented to, do not count.
    """
    for block in dependencies.closure([obj]):
        paths = [path for path, _ in dependencies.animated_channels(block)]
        if any(
            path.startswith((*dependencies.TRANSFORM_PATHS, "constraints", "pose", "eval_time"))
            for path in paths
        ):
            return True
        if getattr(block, "rigid_body", None):
            return True
    return mesh_inputs.can_deform(obj)


def notices(obj: bpy.types.Object) -> list[str]:
    sentence = "The domain is animated, but only its box at the first frame counts."
    return [sentence] if _is_animated(obj) else []
