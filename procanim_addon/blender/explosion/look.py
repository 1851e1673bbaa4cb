"""Keeps an explosion's modifier and its volume in step with its settings."""

from __future__ import annotations

import bpy

from ...core.explosion.look import SHOWN
from ...core.settings import Setting
from .. import playback, simulation
from . import graph, materials, volume


def ensure_playback(obj: bpy.types.Object) -> None:
    if playback.modifier_of(obj) is None:
        kind = simulation.kind_of(obj)
        playback.add_modifier(obj, kind, graph.WIRING, graph.build, takes_geometry=True)
        changed(obj, None)
    volume.undelete(obj)


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    modifier, explosion = playback.modifier_of(obj), simulation.stored(obj)
    if modifier is None or (setting is not None and not setting.is_look):
        return
    wiring = {
        "Show": SHOWN.index(explosion.show),
        "Smoke Color": tuple(explosion.smoke_color),
        "Ready Material": playback.get_input(modifier, "Ready Material") or materials.points(),
    }
    playback.set_inputs(modifier, wiring)
    volume.undelete(obj)
    volume.dress(obj)
