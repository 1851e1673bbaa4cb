"""The explosion's side of `adapters.Adapter`."""

from __future__ import annotations

from typing import Any

import bpy

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ...base import compat
from ...sampling import gas_domain
from ...sampling.samples import Channel, Request, Samples, joined
from ...scene import mesh_inputs, simulation
from . import arrays, charges, refusals, volume
from .charges import coerce
from .domain import place, suggest
from .look import baked_inputs, changed, ensure_playback, render_quickly
from .preset_objects import add_helpers

__all__ = [
    "add_helpers",
    "baked_inputs",
    "changed",
    "coerce",
    "ensure_playback",
    "place",
    "suggest",
]


def set_up_demo(scene: bpy.types.Scene) -> None:
    render_quickly(scene)


def _request(obj: bpy.types.Object) -> Request:
    return joined(list(map(arrays.request, charges.of(obj))))


def inputs(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return charges.of(obj)


def meshes(obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
    return {obj: ""} | _request(obj).meshes


def channels(obj: bpy.types.Object) -> list[Channel]:
    return _request(obj).channels


def describe(obj: bpy.types.Object) -> Any:
    return list(map(arrays.describe, charges.of(obj)))


def static(obj: bpy.types.Object, samples: Samples) -> Arrays:
    # Asked every time, since asking is what lets the worker find the module.
    if not compat.has_openvdb() and not simulation.stored(obj).particle_count:
        raise InputError(
            "this Blender has no OpenVDB module, so without particles there would be nothing to "
            "show. Raise particle_count, or bake in a Blender from blender.org."
        )
    if simulation.stored(obj).volume and (problem := volume.unreadable()):
        raise InputError(problem)
    box = gas_domain.static(obj, samples)
    refusals.check(obj, samples, box)
    return box | arrays.static(charges.of(obj), samples)


def animated(obj: bpy.types.Object, samples: Samples) -> Arrays:
    return arrays.animated(charges.of(obj), samples)


def notices(obj: bpy.types.Object) -> list[str]:
    settings, acting, sentences = simulation.stored(obj), charges.of(obj), gas_domain.notices(obj)
    if settings.volume and not compat.has_openvdb():
        sentences.append("This Blender has no OpenVDB module, so it bakes points and no volume.")
    if settings.volume and (problem := volume.unreadable()):
        sentences.append(problem)
    if volume.is_deleted(obj):
        sentences.append("Its Volume object was deleted. Bake, or change Show, to get it back.")
    if settings.charges and not acting:
        sentences.append(
            f"'{settings.charges.name}' holds no charge, so one goes off low in the domain."
        )
    for charge in acting:
        if charge.type != "EMPTY" and mesh_inputs.can_deform(charge):
            sentences.append(
                f"The charge '{charge.name}' deforms, but only its shape at the first frame counts."
            )
    return sentences
