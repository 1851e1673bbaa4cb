"""Packs a body's constraints into the `Model` that the kernels take."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...base.settings import Values
from .batches import concatenate, empty_batch, offsets
from .bending import build_fans
from .model import FAMILY, Batch, Model, Springs
from .spring_families import (
    FAMILY_COUNT,
    INTERIOR_FAMILY,
    LIMIT_FAMILY,
    STRETCH_FAMILY,
    TETHER_FAMILY,
    SpringPacker,
)
from .surface import build_surface
from .topology import Hinges, SpringSet

if TYPE_CHECKING:
    from .body import Body


def build_model(body: Body, settings: Values) -> Model:
    """Return a body's model. `Body.update_model` gives its springs their stiffness."""
    families = np.zeros(FAMILY_COUNT, FAMILY)
    families["rest_scale"] = 1
    families["unilateral"][LIMIT_FAMILY] = families["is_limit"][LIMIT_FAMILY] = 1
    families["unilateral"][INTERIOR_FAMILY] = body.seams is not None  # It holds open stitches.
    if body.max_stretch:
        families["max_ratio"][[STRETCH_FAMILY, TETHER_FAMILY]] = 1 + body.max_stretch
    # Before the springs, which may give more vertices to the seams.
    hinges = _pack_hinges(body, None if body.is_fine else body.material.hinges)
    return Model(
        patches=body.partition.records,
        families=families,
        springs=_pack_springs(body, settings),
        hinges=hinges,
        rods=body.strands.rods if body.strands else empty_batch(),
        joints=body.strands.joints if body.strands else empty_batch(),
        surface=build_surface(body.enclosure, body.partition.ends),
    )


def _pack_hinges(body: Body, hinges: Hinges | None) -> Batch:
    if hinges is None:
        return empty_batch()
    batches = body.partition.split(*build_fans(body.mesh.triangles, hinges), coloured=False)
    columns = offsets(batches)
    body.partition.records["hinges"] = np.column_stack([columns[:-1], columns[1:]])
    return concatenate(batches)


def _pins_to_stiffen(body: Body) -> np.ndarray:
    """Return the pins near which the stretch springs get more passes.

    Along a whole pinned border, those would crowd the strain into the rest and tear it early.
    """
    if body.rips is None:
        return body.pinned
    holding = np.not_equal(*body.pinned[body.mesh.edges.T]).sum()
    return body.pinned & (holding < np.sqrt(body.count) / 2)


def _pack_springs(body: Body, settings: Values) -> Springs:
    material, soft = body.material, body.soft_pinned
    packer = SpringPacker(body.mesh, body.inverse_masses, body.partition)
    if settings["topology"] == "cloth" and settings["integrator"] == "xpbd":
        families = [packer.split_cloth_stretch(material.stretch, _pins_to_stiffen(body))]
    else:
        families = [packer.split(material.stretch)]
    gaps = body.mesh.distances(body.seams.open) if body.seams else None
    families += [packer.split(material.shear), packer.split(material.interior, gaps)]

    to_targets = np.column_stack([soft, body.target_rows])
    pins, limits, masses = body.pin_weights[soft], body.limit_weights[soft], body.masses[soft]
    for used, weights, rest_lengths in (
        (pins > 0, masses * pins / (1 - pins), 0 * pins),
        (limits < np.inf, masses, limits),
    ):
        springs = SpringSet(to_targets[used], weights[used])
        families.append(packer.split(springs, rest_lengths[used]))
    # A strand's edges are rods, which have no limit of their own.
    limited = body.max_stretch > 0
    tethers = packer.split_tethers(body.pinned & limited, limited and bool(body.strands))
    families.insert(TETHER_FAMILY, tethers)
    return packer.join(families)
