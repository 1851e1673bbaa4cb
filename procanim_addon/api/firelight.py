"""The light of a fire in EEVEE."""

from __future__ import annotations

import bpy

from ..blender.pipeline import firelight
from ..blender.scene import sources
from ..blender.scene.lookup import Target, simulation_of
from ..core.base.errors import InputError, about
from .setup import settings


def add_firelight(gas: Target) -> bpy.types.Object:
    """Give a baked fire a keyed lamp that lights the scene in EEVEE, and return that.

    It is dark in Cycles, where the fire itself gives light. Calling this again brings it up to
    date with the bake and the look.
    """
    owner = simulation_of(gas)
    with about(owner.name):
        if not sources.takes_sources(owner):
            raise InputError("only smoke and explosions have fire. Give one of those.")
        return firelight.make(owner, settings(owner))
