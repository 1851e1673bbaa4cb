"""Puts the `guide` curve of any kind that has one into its job."""

from __future__ import annotations

import numpy as np
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.job import Arrays
from ...core.physics.guides import layout
from ..scene import simulation
from .samples import Request, Samples

_SHAPED = ("CURVE", "CURVES", "MESH")


def _guide(obj: Object) -> Object | None:
    guide = simulation.stored(obj).guide
    return guide if guide and guide.type in _SHAPED else None


def request(obj: Object) -> Request:
    guide = _guide(obj)
    return Request([guide], {guide: ""}, centre_lines=frozenset({guide})) if guide else Request()


def static(obj: Object, samples: Samples) -> Arrays:
    """Return the curve's points and segments. Raises InputError for a guide that is no line."""
    if not (guide := simulation.stored(obj).guide):
        return {}
    line = samples.meshes[guide] if _guide(obj) else None
    if line is None or not len(line.edges) or not np.ptp(line.vertices, axis=0).any():
        raise InputError(f"its guide '{guide.name}' is not a curve with a length. Choose one.")
    if len(line.triangles):
        raise InputError(
            f"its guide '{guide.name}' has faces. Choose a curve that is not filled, or a mesh "
            "of edges only. A curve with a bevel cannot be both the guide and a source."
        )
    return {layout.POINTS: line.vertices, layout.SEGMENTS: layout.chained(line.edges)}


def animated(obj: Object, samples: Samples) -> Arrays:
    if not (guide := _guide(obj)):
        return {}
    arrays, moving = {layout.MATRIX: samples.matrices[guide]}, samples.meshes[guide].moving
    return arrays if moving is None else arrays | {layout.POINTS: moving}
