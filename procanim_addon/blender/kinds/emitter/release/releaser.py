"""Samples the object that releases an emitter's waiting particles."""

from __future__ import annotations

from typing import Any

import numpy as np
from bpy.types import Object

from .....core.base.errors import InputError
from .....core.base.job import Arrays
from .....core.base.settings import Setting, Values
from .....core.solvers.emitter.release import settings as names
from ....sampling import series_arrays
from ....sampling.samples import Request, Samples
from ....scene import mesh_inputs, simulation
from ....scene.roles import WITH_FACES
from .vanishing import can_vanish

#: By how an empty is displayed. Any other is a sphere.
_SHAPES = {"CUBE": "box", "SINGLE_ARROW": "half-space"}
#: What is emitted once there is something to release it.
BURST: Values = {"rate": 0.0, "burst": 10_000}


def waits(obj: Object) -> bool:
    """Return whether an emitter's particles wait to be released."""
    emitter = simulation.stored(obj)
    return bool(emitter.release_object or emitter.release_group)


def after_edit(obj: Object, setting: Setting) -> Values:
    """Turn a stream into a burst when it is given something to wait for."""
    emitter = simulation.stored(obj)
    is_chosen = setting.name in ("release_object", "release_group") and waits(obj)
    return BURST if is_chosen and not (emitter.burst or emitter.fill) else {}


def _shape(releaser: Object | None) -> str:
    if releaser is None:
        return "none"
    if releaser.type in (*WITH_FACES, "META") or mesh_inputs.instanced(releaser):
        return "mesh"
    return _SHAPES.get(releaser.empty_display_type, "sphere")


def request(obj: Object) -> Request:
    releaser = simulation.stored(obj).release_object
    if _shape(releaser) == "mesh":
        return Request(meshes={releaser: ""}, changing=frozenset([releaser]))
    return Request([releaser] if releaser else [])


def describe(obj: Object) -> list[Any]:
    releaser = simulation.stored(obj).release_object
    shape = _shape(releaser)
    return [shape, shape == "mesh" or releaser.empty_display_size] if releaser else []


def notices(obj: Object, source: Object) -> list[str]:
    emitter, found = simulation.stored(obj), []
    if waits(obj) and (emitter.rate or emitter.burst_interval or emitter.duration):
        found.append("Only one Burst waits to be released, so Rate and its timing are ignored.")
    if waits(obj) and emitter.vanish and not can_vanish(source):
        found.append(f"'{source.name}' cannot take a modifier here, so it does not vanish.")
    return found


def static(obj: Object, source: Object, samples: Samples) -> Arrays:
    emitter = simulation.stored(obj)
    releaser, shape = emitter.release_object, _shape(emitter.release_object)
    if not waits(obj):
        return {}
    if emitter.source == "point":
        raise InputError(
            "its particles are to wait on the source, but that is a point. Set source to faces, "
            "vertices or volume, or clear release_object and release_group."
        )
    if releaser == source:
        raise InputError(
            f"'{source.name}' is both its source and its release_object. Choose another object."
        )
    arrays = {names.RELEASE: np.array([names.SHAPES.index(shape), bool(emitter.release_group)])}
    if shape != "mesh":
        return arrays
    surface = samples.meshes[releaser]
    if not len(surface.triangles) and not mesh_inputs.can_deform(releaser):
        raise InputError(
            f"its release_object '{releaser.name}' has no faces. Give it some, or use an empty."
        )
    return arrays | {names.MESH_VERTICES: surface.vertices, names.MESH_TRIANGLES: surface.triangles}


def animated(obj: Object, samples: Samples) -> Arrays:
    releaser = simulation.stored(obj).release_object
    if releaser is None:
        return {}
    matrices = samples.matrices[releaser]
    if _shape(releaser) != "mesh":
        return {names.MATRIX: matrices * [*[releaser.empty_display_size] * 3, 1]}
    surface = samples.meshes[releaser]
    moving = {} if surface.moving is None else {names.MESH_VERTICES: surface.moving}
    return {names.MATRIX: matrices} | moving | series_arrays.packed(names.MESH, surface)
