"""The Blender side of smoke and fire."""

from __future__ import annotations

import bpy

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ...base import compat
from ...sampling.samples import Samples
from ..fire_adapter import FireAdapter


class SmokeAdapter(FireAdapter):
    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        # Asked every time, since asking is what lets the worker find the module.
        if not compat.has_openvdb():
            raise InputError(
                "this Blender has no OpenVDB module, which smoke is written with. "
                "Bake in a Blender from blender.org."
            )
        return super().static(obj, samples)


ADAPTER = SmokeAdapter()
