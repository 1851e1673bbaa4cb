"""What only an emitter's grains have."""

from __future__ import annotations

import bpy

from ..blender.bake import setup
from ..blender.kinds.emitter import grain_setup
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, object_of, require_registered, simulation_of
from ..core.base.errors import InputError, about
from .setup import add


def make_grains(obj: Target, material: str = "dry_sand") -> None:
    """Make an emitter's particles grains of "dry_sand", "wet_sand", "sweets" or "snow".

    This sets how they collide and look. Their size, rate and lifetime are suited to the source too,
    unless you have changed them.
    """
    found = simulation_of(obj)
    with about(found.name):
        if not simulation.is_kind(found, "emitter"):
            raise InputError("it is no emitter. Choose one, or add one.")
        setup.update(found, grain_setup.made_of(found, material))


def fill_with_grains(obj: Target, material: str = "dry_sand") -> bpy.types.Object:
    """Turn an object into grains of its shape, and return their emitter.

    A mesh becomes that emitter. Text, a curve or a linked object gets a new one beside it, and is
    itself left out of renders if it can be.
    """
    require_registered()
    source = object_of(obj)
    grain_setup.material_named(material)
    grain_setup.require_volume(source)
    is_linked = simulation.is_linked(source)
    if source.type == "MESH" and not is_linked:
        emitter = add("emitter", source, fill=True)
    else:
        emitter = add("emitter", name=f"{source.name} Grains", source_object=source, fill=True)
        if not is_linked:
            source.hide_render, source.display_type = True, "WIRE"
    make_grains(emitter, material)
    return emitter
