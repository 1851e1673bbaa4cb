"""Puts the `guide` curve of any kind that has one into its job, or else the Curve Guide fields."""

from __future__ import annotations

import numpy as np
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.job import Arrays
from ...core.physics.guides import layout
from ..base import units
from ..scene import simulation
from . import fields
from .samples import Request, Samples, Surface

_SHAPED = ("CURVE", "CURVES", "MESH")


def _curves(obj: Object) -> list[Object]:
    if guide := simulation.stored(obj).guide:
        return [guide] if guide.type in _SHAPED else []
    return fields.curve_guides(obj)


def request(obj: Object) -> Request:
    curves = _curves(obj)
    channels = [(c, f"field.{name}") for c in fields.curve_guides(obj) for name in layout.OF_FIELD]
    return Request(curves, dict.fromkeys(curves, ""), channels, centre_lines=frozenset(curves))


def _line(curve: Object, samples: Samples) -> Surface:
    """Return a curve's centre line, or if it is a simulation, its baked surface."""
    return samples.lines.get(curve) or samples.meshes[curve]


def _require_line(curve: Object, line: Surface | None, role: str) -> None:
    if line is None or not len(line.edges) or not np.ptp(line.vertices[line.edges, :3], 1).any():
        raise InputError(f"{role} '{curve.name}' is not a curve with a length. Choose one.")
    if len(line.triangles):
        raise InputError(
            f"{role} '{curve.name}' has faces. Choose a curve, or a mesh of edges only."
        )


def _with_profile(points: np.ndarray) -> np.ndarray:
    """Add a Radius of 1 and no Tilt to the points of a curve that was read as a plain mesh."""
    profile = np.broadcast_to(np.array([1, 0], np.float32), (*points.shape[:-1], 2))
    return points if points.shape[-1] > 3 else np.concatenate([points, profile], axis=-1)


def static(obj: Object, samples: Samples) -> Arrays:
    """Return the curves' points and segments. Raises InputError for a guide that is no line."""
    curves, guide = _curves(obj), simulation.stored(obj).guide
    for curve in [guide] if guide else curves:
        line = _line(curve, samples) if curves else None
        _require_line(curve, line, "its guide" if guide else "the Curve Guide")
    if not curves:
        return {}
    lines = [_line(curve, samples) for curve in curves]
    counts = [len(line.vertices) for line in lines]
    firsts = np.cumsum([0, *counts[:-1]]).tolist()
    edges = np.vstack([line.edges + first for line, first in zip(lines, firsts, strict=True)])
    return {
        layout.POINTS: np.vstack([_with_profile(line.vertices) for line in lines]),
        layout.OWNERS: np.repeat(np.arange(len(lines), dtype=np.int32), counts),
        layout.SEGMENTS: layout.chained(edges),
    }


def _field_values(curve: Object, samples: Samples, unit: float) -> np.ndarray:
    scales = [unit if name.startswith("distance") else 1 for name in layout.OF_FIELD]
    return np.column_stack([samples.values[curve, f"field.{n}"] for n in layout.OF_FIELD]) * scales


def animated(obj: Object, samples: Samples) -> Arrays:
    if not (curves := _curves(obj)):
        return {}
    matrices = np.stack([samples.matrices[curve] for curve in curves], axis=1)
    arrays, lines = {layout.MATRIX: matrices}, [_line(curve, samples) for curve in curves]
    if any(line.moving is not None for line in lines):
        shapes = (
            line.vertices[None].repeat(len(matrices), 0) if line.moving is None else line.moving
            for line in lines
        )
        arrays[layout.POINTS] = np.concatenate(list(map(_with_profile, shapes)), axis=1)
    if not simulation.stored(obj).guide:
        values = [_field_values(curve, samples, units.of(obj)) for curve in curves]
        arrays[layout.FIELDS] = np.stack(values, axis=1)
    return arrays
