"""Switches off the modifiers that do not affect the inputs, while sampling in the real scene."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import bpy

from ..base import dependencies
from ..base.overrides import override
from ..nodes import playback
from ..scene import mesh_inputs

#: Modifiers by which an object may act on physics that does not name it.
_FELT = {"COLLISION", "PARTICLE_SYSTEM", "FLUID", "DYNAMIC_PAINT"}


def _is_felt(obj: bpy.types.Object) -> bool:
    return dependencies.is_field(obj) or any(modifier.type in _FELT for modifier in obj.modifiers)


def _has_played_frames(modifier: bpy.types.Modifier) -> bool:
    """Return whether Blender's physics has unbaked frames, which switching it off would drop."""
    if modifier.type == "FLUID":
        return modifier.fluid_type == "DOMAIN" and modifier.domain_settings.cache_type == "REPLAY"
    surfaces = getattr(getattr(modifier, "canvas_settings", None), "canvas_surfaces", ())
    holders = modifier, getattr(modifier, "particle_system", None), *surfaces
    caches = filter(None, (getattr(holder, "point_cache", None) for holder in holders))
    # Only its caption tells how many. The first is there without any playing.
    counts = (re.search(r"\d+", cache.info) for cache in caches if not cache.is_baked)
    return any(count and int(count[0]) > 1 for count in counts)


def idle_modifiers(
    blocks: Iterable[bpy.types.ID], scene: bpy.types.Scene, stepped: bool
) -> list[bpy.types.Modifier]:
    """Return the modifiers that Blender would run on each frame with no effect on these blocks.

    `stepped` is whether any of the blocks follows Blender's physics.
    """
    used = list(blocks)
    if any(map(dependencies.has_opaque_driver, used)):
        return []
    used += filter(None, [scene.camera])  # A driver may reach it through its context.
    used += (obj for obj in scene.objects if obj.rigid_body)  # Their world steps regardless.
    played = [obj for obj in bpy.data.objects if any(map(_has_played_frames, obj.modifiers))]
    used += played
    used += filter(_is_felt, scene.objects) if stepped or played else ()
    needed = mesh_inputs.walk(used)
    idle: list[bpy.types.Modifier] = []
    for obj in (obj for obj in bpy.data.objects if obj.modifiers):
        player = playback.modifier_of(obj)
        if obj not in needed.blocks:
            idle += obj.modifiers if player or mesh_inputs.can_deform(obj) else ()
        elif player and obj not in needed.read and not _is_felt(obj):
            idle.append(player)
    return [modifier for modifier in idle if not _switches_itself(modifier)]


def _switches_itself(modifier: bpy.types.Modifier) -> bool:
    """Return whether its visibility is keyed. We would then put back another frame's value."""
    return dependencies.is_animated(modifier.id_data, modifier.path_from_id("show_viewport"))


@contextmanager
def switched_off(modifiers: list[bpy.types.Modifier]) -> Iterator[None]:
    """Switch modifiers off for a while. Hiding their objects instead would also deselect them."""
    with ExitStack() as cleanup:
        for modifier in modifiers:
            override(cleanup, modifier, show_viewport=False)
        yield
