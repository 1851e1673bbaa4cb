"""Puts colliders into a job, under the names of `core.physics.colliders.settings`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.base.job import Arrays, Chunk
from ...core.physics.colliders import fit
from ...core.physics.colliders import settings as names
from ...core.physics.colliders.fit import Fit
from ..base import dependencies
from ..scene import colliders as store
from ..scene.colliders import Collider
from . import collider_shapes, series_arrays
from .samples import Channel, Request, Samples, Surface

_SURFACE = ("restitution", "friction")
_SIZE = "empty_display_size"
_BOUNDS_OF_NOTHING = np.array([(-1, -1, -1), (1, 1, 1)], np.float32)


def _surface_channels(collider: Collider) -> list[Channel]:
    """Return the channels of restitution and friction. A collection's cannot be animated."""
    own = collider.owner == collider.obj
    return [(collider.obj, f"{store.PROPERTY}.{name}") for name in _SURFACE] if own else []


def request(collider: Collider) -> Request:
    if collider.is_bare_empty:
        return Request(
            [collider.obj], channels=[(collider.obj, _SIZE), *_surface_channels(collider)]
        )
    obj = collider.obj
    return Request([obj], {obj: ""}, _surface_channels(collider), changing=frozenset({obj}))


def describe(collider: Collider) -> Any:
    """Return the collider's settings that are not sampled, as plain values for the fingerprint."""
    sampled = _SURFACE if _surface_channels(collider) else ()
    values = store.values(collider.owner).items()
    changed = [(n, v) for n, v in values if v != names.SETTINGS[n].default and n not in sampled]
    return changed, collider.is_bare_empty and collider.obj.empty_display_type == "CUBE"


def choose(colliders: list[Collider], first: Samples) -> list[Fit | None]:
    fits = []
    for collider in colliders:
        chosen = collider_shapes.choose(collider, first.meshes.get(collider.obj))
        if chosen:
            signs = collider_shapes.facing(chosen.shape, first.matrices[collider.obj][0])
            chosen = replace(chosen, half=chosen.half * signs)
        fits.append(chosen)
    return fits


def _used(colliders: list[Collider], fits: list[Fit | None]) -> list[tuple[Collider, Fit]]:
    return [(c, chosen) for c, chosen in zip(colliders, fits, strict=True) if chosen]


def static(colliders: list[Collider], fits: list[Fit | None], first: Samples) -> Arrays:
    arrays, kinds = {}, []
    for index, (collider, chosen) in enumerate(_used(colliders, fits)):
        flags = store.values(collider.owner)
        flags["endless"] &= chosen.shape == "plane"
        kinds.append([names.SHAPES.index(chosen.shape), *(flags[flag] for flag in names.FLAGS)])
        if chosen.shape == "mesh":
            arrays[names.vertices(index)] = _with_bounds(first.meshes[collider.obj]).vertices
            arrays[names.triangles(index)] = first.meshes[collider.obj].triangles
    return arrays | {names.KINDS: np.array(kinds, np.int32)} if kinds else {}


def _with_bounds(surface: Surface) -> Surface:
    return surface if len(surface.vertices) else replace(surface, vertices=_BOUNDS_OF_NOTHING)


def which_may_move(colliders: list[Collider]) -> Arrays:
    flags = [dependencies.can_move(each.obj) or store.can_deform(each.obj) for each in colliders]
    return {names.ANIMATED: np.array(flags)}


def animated(
    colliders: list[Collider], fits: list[Fit | None], samples: Samples, chunk: Chunk
) -> Arrays:
    arrays: Arrays = {}
    matrices, surfaces = [], []
    for index, (collider, chosen) in enumerate(_used(colliders, fits)):
        surface = samples.meshes.get(collider.obj)
        moving = surface.moving if surface else None
        centre, half = chosen.centre, chosen.half
        if surface is None:
            half = half * samples.values[collider.obj, _SIZE][:, None]
        elif surface.series and chosen.shape == "mesh":
            _require_finite_series(collider, surface.series, chunk)
            bounded = replace(surface, series=list(map(_with_bounds, surface.series)))
            arrays |= series_arrays.packed(names.mesh(index), bounded)
        elif surface.series:
            centre, half = _series_bounds(collider, surface.series, chunk)
            half = np.copysign(half, chosen.half)
        elif moving is not None and chosen.shape == "mesh":
            arrays[names.vertices(index)] = moving
        elif moving is not None:
            centre, half = fit.bounds(moving)
            half = np.copysign(half, chosen.half)
        matrices.append(
            collider_shapes.to_world(chosen.shape, samples.matrices[collider.obj], centre, half)
        )
        _require_finite(collider, [matrices[-1], moving], chunk)
        axes = matrices[-1][:, :3, : 2 if chosen.shape == "plane" else 3]
        _require_size(collider, axes, samples.matrices[collider.obj], chunk)
        surfaces.append(_surface(collider, samples))
    if matrices:
        arrays[names.MATRICES] = np.stack(matrices, axis=1)
        arrays[names.SURFACES] = np.stack(surfaces, axis=1)
    return arrays


def _surface(collider: Collider, samples: Samples) -> np.ndarray:
    if channels := _surface_channels(collider):
        return np.stack([samples.values[channel] for channel in channels], axis=1)
    constants = [getattr(store.stored(collider.owner), name) for name in _SURFACE]
    return np.tile(constants, (len(samples.matrices[collider.obj]), 1))


def _series_bounds(collider: Collider, series: list[Surface], chunk: Chunk) -> np.ndarray:
    """Return the centres and the half sizes (2, s, 3) of a series that has a simple shape."""
    chunk.refuse(
        np.array([not len(each.vertices) for each in series]),
        f"the collider '{collider.obj.name}' has no vertices{{when}}, so no simple shape fits it. "
        "Set its shape to auto.",
    )
    return np.stack([fit.bounds(each.vertices) for each in series], axis=1)


def _require_finite_series(collider: Collider, series: list[Surface], chunk: Chunk) -> None:
    totals = np.array([each.vertices.sum(dtype=float) for each in series])
    _require_finite(collider, [totals[:, None, None]], chunk)


def _require_finite(collider: Collider, arrays: list[np.ndarray | None], chunk: Chunk) -> None:
    for numbers in arrays:
        chunk.refuse(
            numbers is not None and ~np.isfinite(numbers).all(axis=(1, 2)),
            f"the collider '{collider.obj.name}' is not at a finite place{{when}}. "
            "Check its keys, drivers and constraints.",
        )


def _require_size(collider: Collider, axes: np.ndarray, matrices: np.ndarray, chunk: Chunk) -> None:
    """Refuse a collider that is scaled to zero at or between samples.

    `axes` are the shape's, in the world: (s, 3, 3), or (s, 3, 2) for a plane.
    """
    sizes = np.linalg.svd(axes, compute_uv=False)
    wrong = sizes[:, -1] <= np.maximum(1e-7 * sizes[:, 0], 1e-9)
    if not wrong.any():
        # A scale that changes sign is zero somewhere between two samples.
        volumes = np.linalg.det(matrices[:, :3, :3])
        turned_round = ((axes[1:] * axes[:-1]).sum(axis=1) < 0).any(axis=1)
        wrong[1:] = (volumes[1:] * volumes[:-1] < 0) & turned_round
    chunk.refuse(
        wrong,
        f"the collider '{collider.obj.name}' is scaled to zero{{when}}. "
        "Keep its scale above zero, and move it away where it should not act.",
    )
