"""The emitter's Blender side."""

from __future__ import annotations

from typing import Any

import bpy

from ....core.base.job import Arrays
from ....core.base.settings import Setting, Values
from ....core.cache.manifest import Manifest
from ....core.cache.outputs import REMAINS
from ...sampling import fields, goal_arrays, guide_arrays
from ...sampling.samples import Request, Samples, joined
from ...scene import gas_source
from ..adapters import Adapter
from . import goals, grain_setup, look, offspring, preset_objects
from .paint import tint
from .release import releaser, vanishing
from .source import Source


class EmitterAdapter(Adapter):
    result = vanishing.PointsAndRemains()
    ensure_playback = staticmethod(look.ensure_playback)
    baked_inputs = staticmethod(look.baked_inputs)
    changed = staticmethod(look.changed)
    coerce = staticmethod(look.coerce)
    fit_to_choice = staticmethod(goals.fit)
    add_helpers = staticmethod(preset_objects.add_helpers)
    fitted_preset = staticmethod(preset_objects.fitted_preset)
    channels = staticmethod(fields.channels)

    def after_edit(self, obj: bpy.types.Object, setting: Setting) -> Values:
        return grain_setup.after_edit(obj, setting) | releaser.after_edit(obj, setting)

    def follow_bake(self, modifier: bpy.types.NodesModifier, manifest: Manifest) -> None:
        vanishing.follow(modifier, REMAINS in manifest.outputs)
        if manifest.settings.get("source_color", "off") != "off":
            tint.add_to_older(modifier.node_group)

    def defaults(self, obj: bpy.types.Object, preset: Values, given: Values) -> Values:
        # Flames from a textured log are still to be flames.
        values: Values = {"source_color": "off"} if "color_ramp" in preset else {}
        if given.get("release_object") or given.get("release_group"):
            values |= {"source": "faces"} | releaser.BURST
        elif given.get("fill"):
            values |= grain_setup.FILLED
        named = preset | given
        switches = offspring.implied(named)
        return values | switches | offspring.inherited(named | switches, named)

    def inputs(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [Source(obj).object, *fields.inputs(obj)]

    def further_request(self, obj: bpy.types.Object) -> Request:
        directing = [guide_arrays.request(obj), goal_arrays.request(obj)]
        return joined([Source(obj).request(), releaser.request(obj), *directing])

    def notices(self, obj: bpy.types.Object) -> list[str]:
        source = Source(obj)
        found = [*fields.notices(obj), *gas_source.notices(obj, felt=False)]
        found += [*goal_arrays.notices(obj), *offspring.notices(obj)]
        return [*found, *source.notices(), *releaser.notices(obj, source.object)]

    def describe(self, obj: bpy.types.Object) -> Any:
        source = Source(obj)
        plain = source.object == obj, bool(source.object.users_collection), fields.describe(obj)
        return *plain, *goal_arrays.describe(obj), *source.describe(), *releaser.describe(obj)

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        source = Source(obj)
        arrays = fields.static(obj) | releaser.static(obj, source.object, samples)
        arrays |= goal_arrays.static(obj, samples)
        return arrays | source.static(samples) | guide_arrays.static(obj, samples)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        arrays = fields.animated(obj, samples) | Source(obj).animated(samples)
        arrays |= goal_arrays.animated(obj, samples)
        return arrays | releaser.animated(obj, samples) | guide_arrays.animated(obj, samples)


ADAPTER = EmitterAdapter()
