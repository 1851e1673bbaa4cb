"""Checks that a charge can go off where it is. NumPy only, as this runs before the bake starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError
from ...base.job import Arrays
from ...physics.fire.burial import burying
from ...physics.fire.sources.boxes import placed
from ...physics.gas.domain import Domain

_PROBES = 64


@dataclass(frozen=True)
class Charge:
    """A charge's shape and pose at one moment. Without vertices it is a sphere."""

    name: str
    matrix: np.ndarray  # (4, 4), to the world from its mesh's space or from a ball of radius 1.
    vertices: np.ndarray | None = None
    triangles: np.ndarray | None = None

    def refusal(self, text: str) -> InputError:
        return InputError(f"the charge '{self.name}' {text}")


def require_volume(charge: Charge) -> None:
    """Refuse a mesh that fuel cannot fill. Holes and flipped faces do no harm."""
    if charge.vertices is None or charge.triangles is None:
        return
    corners = charge.vertices[charge.triangles].astype(float)
    if len(corners):
        corners -= corners.mean(axis=(0, 1))
        if np.abs(np.linalg.det(corners)).sum() > 1e-5 * np.abs(corners).max() ** 3:
            return
    raise charge.refusal(
        "has no volume for fuel to fill. Give its mesh faces and some thickness, "
        "or set its shape to sphere."
    )


def check(charge: Charge, domain: Domain, solids: Arrays, names: Sequence[str], when: str) -> None:
    """Refuse a charge as it is at one moment, which `when` puts into words.

    `solids` are the colliders' arrays with one sample, and `names` their names.
    """
    if not np.isfinite(charge.matrix).all():
        raise charge.refusal(
            f"is not at a finite place{when}. Check its keys, drivers and constraints."
        )
    sizes = np.linalg.svd(charge.matrix[:3, :3], compute_uv=False)
    if sizes[-1] <= max(1e-7 * sizes[0], 1e-9):
        raise charge.refusal(f"is scaled to zero{when}. Give it a size on every axis.")
    probes = placed(charge.matrix, _probes(charge))
    local = placed(np.linalg.inv(domain.to_world), probes)
    within = ((local >= 0) & (local <= domain.size)).all(axis=1)
    if not (within.any() or _touches(charge, domain)):
        raise charge.refusal(
            f"is outside the domain{when}. Move it into the box, or make the box larger."
        )
    probes = probes[within] if within.any() else probes
    if (index := burying(solids, len(names), probes)) is not None:
        raise charge.refusal(
            f"is sealed inside the collider '{names[index]}'{when}. "
            "Move it out, or make that collider a container."
        )


def _probes(charge: Charge) -> np.ndarray:
    """Return points just under a charge's surface, in its own space."""
    if charge.vertices is None or charge.triangles is None:
        heights = (np.arange(_PROBES) + 0.5) * 2 / _PROBES - 1
        angles, radii = np.arange(_PROBES) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
        shell = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
        return np.vstack([0.9 * shell, np.zeros(3)])
    rows = np.unique(np.linspace(0, len(charge.triangles) - 1, _PROBES).astype(int))
    middles = charge.vertices[charge.triangles[rows]].mean(axis=1, dtype=float)
    return middles + 0.02 * (middles.mean(axis=0) - middles)


def _touches(charge: Charge, domain: Domain) -> bool:
    """Return whether a charge overlaps the domain, though none of its probes is inside."""
    matrix = domain.matrices(charge.matrix)
    if charge.vertices is None:
        nearest = matrix[:3, 3].clip(0, domain.size)
        return bool(np.linalg.norm(placed(np.linalg.inv(matrix), nearest)) < 1)
    local = placed(matrix, charge.vertices)
    return bool((local.max(axis=0) > 0).all() and (local.min(axis=0) < domain.size).all())
