"""Finds the inputs of a loop that do not themselves repeat over its frame range."""

from __future__ import annotations

import numpy as np

from .samples import Samples, Surface

#: Values that differ by less than this, or by this share of themselves, are the same.
_TOLERANCE = 1e-3


def unrepeating(samples: Samples) -> list[str]:
    """Return the names of what differs between two samples, which are a period apart."""
    names = [obj.name for obj, rows in samples.matrices.items() if _differ(rows[0], rows[1], 0)]
    shapes = *samples.meshes.items(), *samples.lines.items()
    names += [obj.name for obj, mesh in shapes if _deforms(mesh)]
    names += [obj.name for (obj, _), rows in samples.values.items() if _differ(*rows)]
    return list(dict.fromkeys(names))


def _deforms(mesh: Surface) -> bool:
    shapes = [each.vertices for each in mesh.series] if mesh.series else mesh.moving
    return shapes is not None and _differ(*shapes)


def _differ(one: np.ndarray, other: np.ndarray, share: float = _TOLERANCE) -> bool:
    return one.shape != other.shape or not np.allclose(one, other, share, _TOLERANCE)
