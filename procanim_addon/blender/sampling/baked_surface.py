"""Reads another simulation's baked surface as an input mesh.

The surface is evaluated by its own playback nodes and the modifiers after them. So what a particle
hits is what renders, with its subdivision, thickness and timing.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import bpy

from ...core.cache.bake_folder import Bake
from ..base import dependencies
from ..base.overrides import override
from ..base.scratch import Helpers
from ..nodes import playback
from .mesh_proxy import MeshSource

#: A `BakedSurface.remesher` that has been given its object and its bake.
Remesher: TypeAlias = Callable[[Helpers], MeshSource]


@dataclass(frozen=True)
class BakedSurface:
    """How to read the surface of a kind that provides one."""

    #: The Look settings that change its shape, and so outdate the bakes that read it.
    settings: tuple[str, ...] = ()
    #: Playback inputs, by label, that make the nodes give the whole surface and nothing else.
    #: Those that a node group lacks are passed over.
    inputs: dict[str, Any] = field(default_factory=dict)
    #: Makes a mesh of fixed topology, for a surface whose own changes from frame to frame.
    remesher: Callable[[bpy.types.Object, Bake, Helpers], MeshSource] | None = None
    #: What the Colliders panel calls it, after "It collides as".
    label: str = "its baked surface"


def override_playback(cleanup: ExitStack, obj: bpy.types.Object, inputs: dict[str, Any]) -> None:
    """Switch the playback modifier on and set inputs of it, until `cleanup` closes.

    Keys and drivers on those are muted meanwhile.
    """
    modifier = playback.require_modifier(obj)
    # USD readers follow the original's clock, and the cache is what the job's hash stands for.
    inputs = inputs | {playback.FROM_USD: False}
    inputs = {label: v for label, v in inputs.items() if playback.has_input(modifier, label)}
    switches = {"show_viewport": True, "show_render": True}
    override(cleanup, modifier, **switches)
    paths = {playback.input_path(modifier, label) for label in inputs}
    paths.update(map(modifier.path_from_id, switches))
    for _, curve in dependencies.playing_curves(obj):
        if curve.data_path in paths:
            override(cleanup, curve, mute=True)
    before = {label: playback.get_input(modifier, label) for label in inputs}
    cleanup.callback(playback.set_inputs, modifier, before)
    playback.set_inputs(modifier, inputs)
