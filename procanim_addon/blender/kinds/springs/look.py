"""Keeps the springs' modifier in step with their settings."""

from __future__ import annotations

import bpy

from ....core.base.settings import Setting, Values
from ....core.cache.manifest import Manifest
from ....core.solvers.springs.look import DRAWINGS, STRAND_SHAPES
from ...nodes import playback
from ...nodes.builder import Builder, Value
from ...nodes.shading import new_material, no_light_sampling, ready_material
from ...sampling.own_geometry import has_bevel
from ...scene import simulation
from . import drawing, flaw_markers, stack
from .playback import MISMATCH, WIRING, build
from .rest_data import BEVEL


def ensure_playback(obj: bpy.types.Object) -> None:
    if modifier := simulation.add_playback(obj, WIRING, build, takes_geometry=True):
        modifier.show_in_editmode = False  # It is the mesh at rest that is edited.
        stack.move_into_place(obj, modifier)
        changed(obj, None)


def baked_inputs(folder: str, manifest: Manifest) -> Values:
    if not (statics := manifest.statics()):
        return {}
    return {"Static Files": f"{folder}/static_", "Has Bevel": BEVEL in statics}


def changed(obj: bpy.types.Object, setting: Setting | None) -> None:
    modifier, springs = playback.modifier_of(obj), simulation.stored(obj)
    if modifier is None:
        return
    # Hair renders as it is.
    shape = springs.strand_shape if springs.topology == "strands" and obj.type != "CURVES" else None
    wiring = {
        "Draw": DRAWINGS.index(springs.draw),
        "Strand Shape": STRAND_SHAPES.index(shape or "wires"),
    }
    if springs.draw == "flaws":
        flaw_markers.add_to(modifier.node_group)
        wiring["Draw"] = flaw_markers.DRAW
    elif springs.draw != "surface":
        wiring["Ready Material"] = strain_material()
    playback.set_inputs(modifier, wiring)


def may_be_bare(obj: bpy.types.Object) -> bool:
    """Return whether the object's strands may need a thickness from the modifier."""
    return obj.type != "CURVES" and not has_bevel(obj)


def strain_material() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        colour = nodes.shade("Attribute", attribute_name=drawing.COLOUR)
        return nodes.shade("BsdfPrincipled", colour, Emission_Color=colour, Emission_Strength=0.2)

    return ready_material(
        "ProcAnim Strain",
        lambda name: no_light_sampling(new_material(name, (0.8, 0.8, 0.8), shader)),
    )


def shows_mismatch(obj: bpy.types.Object) -> bool:
    """Return whether the viewport last showed the object undeformed, as not the baked mesh."""
    modifier = playback.modifier_of(obj)
    return modifier is not None and any(w.message == MISMATCH for w in modifier.node_warnings)
