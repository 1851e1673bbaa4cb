"""The adapter and the panel hooks that explosions and smoke build on."""

from __future__ import annotations

from typing import Any

import bpy

from ...core.base.errors import InputError
from ...core.base.job import Arrays
from ...core.base.settings import Values
from ...core.physics.fire.looping.timing import MAX_AGE
from ..fire import domain, firelight, look, source_checks
from ..nodes import gas_nodes, playback
from ..results import volume
from ..sampling import fields, gas_domain, guide_arrays, source_arrays
from ..sampling.samples import Request, Samples, joined
from ..scene import simulation, sources
from .adapters import Adapter
from .panel_hooks import Layout, PanelHooks, Sidebar


class FireAdapter(Adapter):
    """A burning gas in the box round its object's mesh, which plays as a volume."""

    result = look.RESULT
    #: Makes the playback's nodes.
    build: playback.Build = staticmethod(gas_nodes.outline)

    baked_inputs = staticmethod(look.baked_inputs)
    changed = staticmethod(look.changed)
    place = staticmethod(domain.place)

    def ensure_playback(self, obj: bpy.types.Object) -> None:
        look.ensure_playback(obj, self.build)

    def set_up_demo(self, scene: bpy.types.Scene) -> None:
        look.render_quickly(scene)

    def coerce(self, obj: bpy.types.Object, settings: Values) -> Values:
        return sources.coerce(obj, settings)

    def further_request(self, obj: bpy.types.Object) -> Request:
        return joined([each.request(obj) for each in (source_arrays, fields, guide_arrays)])

    def describe(self, obj: bpy.types.Object) -> Any:
        return source_arrays.describe(obj) + fields.describe(obj)

    def meshes(self, obj: bpy.types.Object) -> dict[bpy.types.Object, str]:
        return {obj: ""}

    def static(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        if problem := _unreadable(obj):
            raise InputError(problem)
        box = gas_domain.static(obj, samples)
        source_checks.check(obj, samples, box)
        forces = fields.static(obj) | guide_arrays.static(obj, samples)
        return box | source_arrays.static(obj, samples) | forces

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        forces = fields.animated(obj, samples) | guide_arrays.animated(obj, samples)
        return source_arrays.animated(obj, samples) | forces

    def notices(self, obj: bpy.types.Object) -> list[str]:
        sentences = gas_domain.notices(obj) + source_checks.notices(obj)
        sentences += fields.notices(obj, wind_flow=False) + firelight.notices(obj)
        if problem := _unreadable(obj):
            sentences.append(problem)
        if volume.is_deleted(obj):
            sentences.append("Its Volume object was deleted. Bake to get it back.")
        return sentences + _too_lasting(obj)


def _too_lasting(obj: bpy.types.Object) -> list[str]:
    settings = simulation.stored(obj)
    if not settings.loop or 0 < settings.smoke_life <= MAX_AGE:
        return []
    return [
        f"Smoke that is still there after {MAX_AGE:g} s cannot loop, and shows double at the end "
        "of the range. Unless it has blown away by then, give it a shorter Dissolve Time."
    ]


def _unreadable(obj: bpy.types.Object) -> str:
    return volume.unreadable() if getattr(simulation.stored(obj), "volume", True) else ""


class FireHooks(PanelHooks):
    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        if look.renders_slowly(sidebar.obj):
            box = layout.box()
            sidebar.paragraph(box, "Cycles renders fire much sooner with its Biased volumes.")
            box.operator("procanim.march_volumes")

    def parts(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return sources.of(obj)

    def helpers(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [*volume.of(obj), *firelight.of(obj)]
