"""A cheap digest of a simulation's inputs, which tells whether its bake is out of date.

It reads stored values and keys and evaluates nothing, so a panel can ask for it. It does not
change with the current frame or with names.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ..core.cache import Manifest
from . import adapters, dependencies, gas_source, mesh_inputs, simulation
from .colliders import arrays as collider_arrays
from .colliders import store as colliders
from .digests import digest, stored_block, stored_values
from .mesh_digests import stored_shape, stored_weights
from .samples import Request, joined


def fingerprint(obj: bpy.types.Object) -> str:
    scene = simulation.scene_of(obj)
    parts: list[Any] = [_settings(obj), simulation.frame_range(obj), simulation.frame_rate(scene)]
    parts.append(adapters.of(obj).describe(obj))
    # A result's own keys and pose are no input. The adapter describes the rest of that object.
    parts.extend(_inputs(adapters.request(obj), scene, obj if simulation.is_keyed(obj) else None))
    if acting := colliders.acting_on(obj):
        parts.extend(map(collider_arrays.describe, acting))
        parts.extend(_inputs(joined(list(map(collider_arrays.request, acting))), scene))
    if gas := gas_source.of(obj):
        parts.append((fingerprint(gas), gas_source.retiming(obj, gas)))
    return digest(parts)


def matches(obj: bpy.types.Object, manifest: Manifest, current: str) -> bool:
    """Whether a bake was made from the object's present inputs, whose fingerprint is `current`."""
    return manifest.fingerprint == current


def _settings(obj: bpy.types.Object) -> list[tuple[str, Any]]:
    """Only what differs from the default, so that a release with a new setting outdates nothing."""
    declared, animated = simulation.kind_of(obj).settings, dependencies.animated_channels(obj)
    changed = []
    for name, value in sorted(simulation.solver_values(obj).items()):
        path, default = simulation.data_path(obj, declared[name]), declared[name].default
        if declared[name].type == "vector":
            fixed = tuple(default[i] if (path, i) in animated else value[i] for i in range(3))
        else:
            fixed = default if (path, 0) in animated else value
        if _differs(fixed, default):
            changed.append((name, fixed))
    return changed


def _differs(value: Any, default: Any) -> bool:
    if type(value) in (float, tuple):
        return not np.array_equal(np.float32(value), np.float32(default))
    return value != default


def _inputs(
    request: Request, scene: bpy.types.Scene, but: bpy.types.Object | None = None
) -> Iterator[Any]:
    placed = dependencies.closure(request.placed)
    for block, shape in placed.items():
        if block != but:
            yield from stored_block(block, shape, _look_paths(block))
    meshes = mesh_inputs.walk(request.meshes)
    for block, shape in meshes.blocks.items():
        if block not in placed and isinstance(block, bpy.types.Object):
            yield from stored_block(block, False, _look_paths(block))
        if shape or not isinstance(block, bpy.types.Object):
            yield from stored_shape(block)
    places = {block: index for index, block in enumerate(placed)}
    for obj, group in request.meshes.items():
        yield places[obj], group and stored_weights(obj, group)
    for obj, groups in request.bodies.items():
        yield [stored_weights(obj, group) for group in groups]
    for obj, path in request.channels:
        yield path, None if dependencies.is_animated(obj, path) else obj.path_resolve(path)
    if dependencies.has_rigid_bodies(placed | meshes.blocks) and scene.rigidbody_world:
        yield from (tuple(scene.gravity), *stored_values(scene.rigidbody_world, set()))
    if mesh_inputs.has_physics(meshes):
        yield scene.use_gravity, tuple(scene.gravity), mesh_inputs.physics_start(meshes, scene)
        fields = (getattr(block, "field", None) for block in meshes.blocks)
        for field in filter(None, fields):
            if field.type != "NONE":
                yield from stored_values(field, dependencies.animated_channels(field.id_data))


def _look_paths(block: bpy.types.ID) -> tuple[str, ...]:
    if not isinstance(block, bpy.types.Object) or not simulation.is_simulation(block):
        return ()
    settings = simulation.kind_of(block).settings.values()
    return tuple(simulation.data_path(block, setting) for setting in settings if setting.is_look)


def adopt_old_bakes() -> None:
    """Prepare `matches` for the bakes of the file that has just been opened."""


def of_shape(obj: bpy.types.Object, scene: bpy.types.Scene) -> str:
    """A digest of all that decides an object's evaluated mesh, in its own space."""
    blocks = mesh_inputs.walk([obj]).blocks
    parts = [part for block in blocks for part in stored_shape(block)]
    if mesh_inputs.is_relative(obj):
        parts.extend(part for block in blocks for part in stored_block(block, False))
    return digest(parts)
