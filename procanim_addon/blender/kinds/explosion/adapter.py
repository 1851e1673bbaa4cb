"""The explosion's Blender side."""

from __future__ import annotations

from typing import Any

import bpy

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.base.settings import Values
from ...base import compat
from ...sampling.samples import Channel, Request, Samples, joined
from ...scene import mesh_inputs, simulation
from ..fire_adapter import FireAdapter
from . import arrays, charges, checks, playback, preset_objects, sizes


class ExplosionAdapter(FireAdapter):
    build = staticmethod(playback.build)
    suggest = staticmethod(sizes.suggest)
    add_helpers = staticmethod(preset_objects.add_helpers)

    def register(self) -> None:
        charges.register()

    def unregister(self) -> None:
        charges.unregister()

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        return charges.coerce(obj, super().coerce(obj, settings))

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return charges.of(obj)

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        return super().meshes(obj) | _request(obj).meshes

    def channels(self, obj: bpy.types.Object) -> list[Channel]:
        return _request(obj).channels

    def describe(self, obj: bpy.types.Object) -> Any:
        return list(map(arrays.describe, charges.of(obj))) + super().describe(obj)

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        # Asked every time, since asking is what lets the worker find the module.
        if not compat.has_openvdb() and not simulation.stored(obj).particle_count:
            raise InputError(
                "this Blender has no OpenVDB module, so without particles there would be nothing "
                "to show. Raise particle_count, or bake in a Blender from blender.org."
            )
        box = super().static(obj, samples)
        checks.check(obj, samples, box)
        return box | arrays.static(charges.of(obj), samples)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        return arrays.animated(charges.of(obj), samples) | super().animated(obj, samples)

    def notices(self, obj: bpy.types.Object) -> list[str]:
        settings, acting, sentences = (
            simulation.stored(obj),
            charges.of(obj),
            super().notices(obj),
        )
        if settings.volume and not compat.has_openvdb():
            sentences.append(
                "This Blender has no OpenVDB module, so it bakes points and no volume."
            )
        elif settings.volume and settings.show == "points" and not settings.all_points:
            sentences.append(
                "Only a sample of its points is baked. To show the fire as points, turn on "
                "All Points under Volume."
            )
        if settings.charges and not acting:
            sentences.append(
                f"'{settings.charges.name}' holds no charge, so one goes off low in the domain."
            )
        for charge in acting:
            if charge.type != "EMPTY" and mesh_inputs.can_deform(charge):
                sentences.append(
                    f"The charge '{charge.name}' deforms, but only its shape at the first frame "
                    "counts."
                )
        return sentences


def _request(obj: bpy.types.Object) -> Request:
    return joined(list(map(arrays.request, charges.of(obj))))


ADAPTER = ExplosionAdapter()
