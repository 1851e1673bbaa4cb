"""Reads the rest shape from a shape key."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.errors import InputError
from ...base.bulk import column
from ...base.scenes import scene_of
from ...base.scratch import Helpers, go_to, helpers, temporary_scene
from ...sampling.mesh_proxy import rendered_copy
from ...sampling.own_geometry import BodyProxy
from ...scene import mesh_inputs, simulation

#: These only move vertices. They pose the cloth, and have no part in its rest shape.
_DEFORMING = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
    *("LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM"),
    *("SMOOTH", "SURFACE_DEFORM", "WARP", "WAVE"),
}


def key_name(obj: bpy.types.Object) -> str:
    """Return the name of the shape key that is the rest shape, or "" for none."""
    springs = simulation.stored(obj)
    return "" if springs.topology == "strands" else springs.rest_shape_key


def key_index(obj: bpy.types.Object) -> int:
    """Return the index of that shape key, or -1 if the mesh has none of its name."""
    keys = obj.data.shape_keys if obj.type == "MESH" else None
    return keys.key_blocks.find(key_name(obj)) if keys else -1


def unposed_copy(obj: bpy.types.Object, made: Helpers) -> bpy.types.Object:
    """Return a copy with its own mesh, only a basis key, and no modifier that only deforms."""
    twin = rendered_copy(obj, made, own_data=True)
    # One key stays, as removing the last would leave their data-block in the file.
    twin.shape_key_add()
    for key in twin.data.shape_keys.key_blocks[1:]:
        twin.shape_key_remove(key)
    for modifier in [modifier for modifier in twin.modifiers if modifier.type in _DEFORMING]:
        twin.modifiers.remove(modifier)
    if twin.parent_type in ("ARMATURE", "LATTICE"):
        twin.parent_type = "OBJECT"
    return twin


def vertices(obj: bpy.types.Object, count: int) -> np.ndarray:
    """Return the rest shape of the `count` simulated vertices, in the object's own space."""
    name, index = key_name(obj), key_index(obj)
    if index < 0:
        raise InputError(f"it has no shape key '{name}'. Choose another, or clear Rest Shape Key.")
    rest = column(obj.data.shape_keys.key_blocks[index].data, "co", "f4", 3)
    if any(modifier.type not in _DEFORMING for modifier in mesh_inputs.modifiers(obj)):
        with temporary_scene(scene_of(obj)) as scratch, helpers(scratch) as made:
            twin = unposed_copy(obj, made)
            twin.data.shape_keys.reference_key.data.foreach_set("co", rest.ravel())
            proxy = BodyProxy(twin, (), made)
            rest = proxy.vertices(go_to(scratch, simulation.frame_range(obj)[0]))
    if len(rest) != count:
        raise InputError(
            f"its modifiers make {len(rest):,} vertices of the shape key '{name}', but {count:,} "
            "of its starting shape. Apply the modifier that merges or adds them."
        )
    if not np.isfinite(rest).all() or not np.ptp(rest, axis=0).any():
        raise InputError(
            f"its shape key '{name}' has no finite size. Mend it, or clear Rest Shape Key."
        )
    return rest
