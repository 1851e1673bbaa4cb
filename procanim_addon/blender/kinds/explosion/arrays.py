"""Puts charges into a job, under the names of `core.solvers.explosion.charges_layout`."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.physics.colliders import fit
from ....core.solvers.explosion import charges_layout as layout
from ...base import dependencies, units
from ...sampling.samples import Channel, Request, Samples
from . import charges

_SIZE = "empty_display_size"


def _keyed(charge: Object) -> dict[str, Channel]:
    """Return the charge's animated numbers, by setting."""
    names = layout.NUMBERS if charges.is_marked(charge) else ()
    paths = {name: f"{charges.PROPERTY}.{name}" for name in names}
    return {
        n: (charge, path) for n, path in paths.items() if dependencies.is_animated(charge, path)
    }


def request(charge: Object) -> Request:
    """Return what must be sampled for one charge."""
    channels = list(_keyed(charge).values())
    if charge.type == "EMPTY":
        return Request([charge], channels=[(charge, _SIZE), *channels])
    return Request([charge], {charge: ""}, channels)


def describe(charge: Object) -> Any:
    """Return plain values, for the fingerprint, of what the charge's request does not cover."""
    keyed, values = _keyed(charge), charges.values(charge).items()
    return [(n, v) for n, v in values if v != layout.SETTINGS[n].default and n not in keyed]


def mesh(charge: Object, samples: Samples) -> tuple[np.ndarray, np.ndarray] | tuple[()]:
    """Return the vertices and triangles that fuel fills, or () for a ball or a jet."""
    if charges.values(charge)["shape"] != "mesh":
        return ()
    if charge.type == "EMPTY":
        raise InputError(
            f"the charge '{charge.name}' is an empty, which has no mesh to fill. "
            "Set its shape to sphere or jet."
        )
    return samples.meshes[charge].vertices, samples.meshes[charge].triangles


def matrices(charge: Object, samples: Samples) -> np.ndarray:
    """Return (samples, 4, 4) matrices to the world, from its mesh or from a ball of radius 1."""
    local = np.tile(np.eye(4), (len(samples.matrices[charge]), 1, 1))
    if charge.type == "EMPTY":
        local[:, :3] *= samples.values[charge, _SIZE][:, None, None]
    elif not mesh(charge, samples):
        vertices = samples.meshes[charge].vertices
        centre, half = fit.bounds(vertices if len(vertices) else np.zeros((1, 3)))
        local[:, :3] *= half.max()
        local[:, :3, 3] = centre
    return samples.matrices[charge] @ local


def static(acting: list[bpy.types.Object], samples: Samples) -> Arrays:
    arrays, kinds = {}, []
    for index, charge in enumerate(acting):
        values = charges.values(charge)
        kinds.append([layout.SHAPES.index(values["shape"]), values["trigger"] == "heat"])
        if filled := mesh(charge, samples):
            arrays[layout.vertices(index)], arrays[layout.triangles(index)] = filled
    if acting:
        arrays[layout.KINDS] = np.array(kinds, np.int32)
        arrays[layout.FIRST_VALUES] = np.array([_numbers(charge, samples)[0] for charge in acting])
    return arrays


def _numbers(charge: Object, samples: Samples) -> np.ndarray:
    """Return (samples, len(NUMBERS)): the charge's numeric settings, keyed or not."""
    values, count = charges.values(charge), len(samples.matrices[charge])
    columns = {name: np.full(count, values[name]) for name in layout.NUMBERS}
    for name, channel in _keyed(charge).items():
        columns[name] = units.from_sampled(charge, layout.SETTINGS[name], samples.values[channel])
    return np.column_stack(list(columns.values()))


def animated(acting: list[bpy.types.Object], samples: Samples) -> Arrays:
    if not acting:
        return {}
    return {
        layout.MATRICES: np.stack([matrices(charge, samples) for charge in acting], axis=1),
        layout.VALUES: np.stack([_numbers(charge, samples) for charge in acting], axis=1),
    }
