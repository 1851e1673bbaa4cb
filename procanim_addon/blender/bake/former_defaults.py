"""Keeps older files as they were when a setting's default has changed.

A property's default is today's, which is what Blender's Reset to Default Value gives. So a setting
that an older file left unset has its former default stored as the file is read.
"""

from __future__ import annotations

import bpy

from ...core.solvers.registry import KINDS
from ..scene import simulation
from . import setup


def store(obj: bpy.types.Object | None) -> None:
    """Store the former defaults that a simulation lacks. A linked one keeps them until reloaded."""
    if obj and simulation.is_simulation(obj) and (kind := KINDS.get(obj.procanim.kind)):
        stored = simulation.stored(obj)
        with setup.collected_changes():  # Nothing has changed, so no look is to be updated.
            for name, value in kind.former_defaults.items():
                if not stored.is_property_set(name):
                    setattr(stored, name, value)


def store_all() -> None:
    for obj in simulation.all_simulations():
        store(obj)
