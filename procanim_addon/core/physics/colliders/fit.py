"""Finds the primitive that a mesh was modelled as, if there is one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry.watertight import is_closed

#: How far a vertex may be off the primitive, as a fraction of its half size.
_TOLERANCE = 2e-3
#: How near to the centre a facet may come: a sphere of 80 faces passes, and a 16-sided prism.
_SPHERE_FACETS, _CYLINDER_FACETS = 0.92, 0.98


@dataclass(frozen=True)
class Fit:
    """A shape of `settings.SHAPES`. A primitive spans `centre` ± `half`."""

    shape: str
    centre: np.ndarray
    half: np.ndarray


def bounds(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and half size of (..., v, 3) vertices."""
    low, high = vertices.min(axis=-2).astype(float), vertices.max(axis=-2).astype(float)
    return (low + high) / 2, (high - low) / 2


def flat_axes(half: np.ndarray) -> np.ndarray:
    return half <= 1e-6 * half.max()


def primitive(vertices: np.ndarray, triangles: np.ndarray) -> Fit | None:
    """Return the primitive that a mesh matches in its own space, or None."""
    if not len(triangles):
        return None
    centre, half = bounds(vertices)
    flat = flat_axes(half)
    if flat[:2].any():
        return None
    unit = (vertices - centre) / np.where(flat, np.inf, half)
    if flat[2]:
        area = _normals(unit[triangles])[:, 2].sum() / 2
        return Fit("plane", centre, half) if abs(abs(area) - 4) < 1e-4 else None
    found = _box(unit, triangles) or _cylinder(unit, triangles) or _sphere(unit, triangles)
    if found is None or not is_closed(vertices, triangles):
        return None
    return Fit(found.shape, centre + found.centre * half, found.half * half)


def _normals(corners: np.ndarray) -> np.ndarray:
    """Return normals that are twice as long as their triangles' areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _on_side(unit: np.ndarray, triangles: np.ndarray, axis: int) -> np.ndarray:
    """Return which triangles lie in one of the two sides of the bounds across an axis."""
    side = np.sign(unit[:, axis]) * (np.abs(unit[:, axis]) > 1 - 1e-4)
    return np.abs(side[triangles].sum(axis=1)) == 3


def _box(unit: np.ndarray, triangles: np.ndarray) -> Fit | None:
    if np.abs(unit).max(axis=1).min() < 1 - _TOLERANCE:
        return None
    sides = [_on_side(unit, triangles, axis) for axis in range(3)]
    return Fit("box", np.zeros(3), np.ones(3)) if np.any(sides, axis=0).all() else None


def _sphere(unit: np.ndarray, triangles: np.ndarray) -> Fit | None:
    ellipsoid = _ellipsoid(unit)
    if (
        ellipsoid is None
        or _nearest_facet(((unit - ellipsoid[0]) / ellipsoid[1])[triangles]) < _SPHERE_FACETS
    ):
        return None
    return Fit("sphere", *ellipsoid)


def _cylinder(unit: np.ndarray, triangles: np.ndarray) -> Fit | None:
    caps = _on_side(unit, triangles, 2)
    if caps.all() or not caps.any():
        return None
    wall = unit[triangles[~caps]]
    circle = _ellipsoid(wall[..., :2].reshape(-1, 2))
    if circle is None:
        return None
    centre, half = np.append(circle[0], 0), np.append(circle[1], 1)
    # A facet that spans the wall is as far from the axis as the middle of its widest edge.
    around = ((wall - centre) / half)[..., :2]
    middles = (around + np.roll(around, 1, axis=1)) / 2
    if np.linalg.norm(middles, axis=2).min() < _CYLINDER_FACETS:
        return None
    return Fit("cylinder", centre, half)


def _ellipsoid(points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the centre and radii of an axis-aligned ellipse or ellipsoid through all the points.

    The bounds will not do: an ico sphere's are 5% short along X.
    """
    if np.linalg.norm(points, axis=1).min() < 0.9:
        return None
    terms = np.hstack([points**2, points])
    squares, slopes = np.split(np.linalg.lstsq(terms, np.ones(len(points)), rcond=None)[0], 2)
    if squares.min() <= 0:
        return None
    centre = -slopes / (2 * squares)
    radii = np.sqrt((1 + squares @ centre**2) / squares)
    off = np.abs(np.linalg.norm((points - centre) / radii, axis=1) - 1).max()
    if off > _TOLERANCE or np.abs(radii - 1).max() > 0.06:
        return None
    # Rounding keeps the last bits of the solver, which differ between machines, out of jobs.
    return centre.round(5) + 0.0, radii.round(5)


def _nearest_facet(corners: np.ndarray) -> float:
    normals = _normals(corners)
    lengths = np.linalg.norm(normals, axis=1)
    real = lengths > 1e-12
    distances = np.abs((normals * corners[:, 0]).sum(axis=1))[real] / lengths[real]
    return float(distances.min()) if len(distances) else 0.0
