"""Pins the vertices that are selected in Edit Mode."""

from __future__ import annotations

import bpy

from ....core.base.errors import InputError
from ...scene import simulation


def pin_selected(obj: bpy.types.Object, pin: bool) -> None:
    """Add the selected vertices to the pin group, or with `pin` off remove them."""
    import bmesh  # The bpy wheel has it only once bpy is loaded.

    simulation.require_editable(obj)
    springs, mesh = simulation.stored(obj), bmesh.from_edit_mesh(obj.data)
    if not obj.data.total_vert_sel:
        raise InputError("No vertex is selected. Select those to pin or unpin.")
    group = obj.vertex_groups.get(springs.pin_group)
    if group is None and not pin:
        return
    group = group or obj.vertex_groups.new(name=springs.pin_group or "Pins")
    springs.pin_group = group.name
    weights = mesh.verts.layers.deform.verify()
    for vertex in mesh.verts:
        if vertex.select and pin:
            vertex[weights][group.index] = 1.0
        elif vertex.select and group.index in vertex[weights]:
            del vertex[weights][group.index]
    bmesh.update_edit_mesh(obj.data)
    obj.update_from_editmode()  # So that the panel sees that the bake is out of date.
