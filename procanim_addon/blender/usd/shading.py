"""Applies the modifiers that change only a mesh's shading, such as Smooth by Angle."""

from __future__ import annotations

import itertools

import bpy

from ..base.scratch import Helpers, go_to

#: The nodes that hand on a mesh with its vertices and faces as they were.
_SHADING_NODES = (
    *("GeometryNodeSetShadeSmooth", "GeometryNodeSetMeshNormal"),
    *("NodeGroupInput", "NodeReroute", "GeometryNodeSwitch"),
)


def _only_shades(modifier: bpy.types.Modifier) -> bool:
    if modifier.type != "NODES" or modifier.node_group is None:
        return modifier.type in ("WEIGHTED_NORMAL", "NORMAL_EDIT")
    return all(
        node.bl_idname in _SHADING_NODES
        for node in modifier.node_group.nodes
        if any(socket.type == "GEOMETRY" for socket in node.outputs)
    )


def shading_modifiers(stack: list[bpy.types.Modifier]) -> set[str]:
    """Return the names of the modifiers in a stack that shade the mesh as it is published."""
    # Angles that count after subdividing would crease the coarse mesh, which is published.
    rendered = (modifier for modifier in stack if modifier.show_render)
    coarse = itertools.takewhile(lambda m: m.type not in ("SUBSURF", "MULTIRES"), rendered)
    return {modifier.name for modifier in coarse if _only_shades(modifier)}


class ShadedMesh:
    """A copy of `mesh` under the shading modifiers among `stack`, which are some of `obj`'s."""

    def __init__(
        self,
        obj: bpy.types.Object,
        stack: list[bpy.types.Modifier],
        mesh: bpy.types.Mesh,
        made: Helpers,
    ) -> None:
        self.mesh, self._scene = made.keep(mesh.copy()), made.scene
        names = shading_modifiers(stack)
        self._copy = (
            _copy_with(obj, names, self.mesh, made) if names and obj.type == "MESH" else None
        )

    @property
    def has_modifiers(self) -> bool:
        return self._copy is not None

    def at(self, frame: int) -> bpy.types.Mesh:
        """Return `self.mesh` as the modifiers shade it. It lasts until the next evaluation."""
        if self._copy is None:
            return self.mesh
        return self._copy.evaluated_get(go_to(self._scene, frame)).data


def give_mesh(copy: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
    """Give a temporary object a mesh, which neither shape keys nor its parent then deform."""
    copy.data, copy.hide_viewport = mesh, False
    copy.show_only_shape_key, copy.active_shape_key_index = True, 0  # The basis.
    if copy.parent_type in ("ARMATURE", "LATTICE"):
        copy.parent_type = "OBJECT"


def _copy_with(
    obj: bpy.types.Object, names: set[str], mesh: bpy.types.Mesh, made: Helpers
) -> bpy.types.Object:
    """Return a copy of `obj` that has this mesh and only the named modifiers."""
    copy = made.link(obj.copy())
    copy.property_unset("procanim")  # No handler is to take it for a duplicate.
    give_mesh(copy, mesh)
    for modifier in list(copy.modifiers):
        if modifier.name in names:
            modifier.show_viewport = True
        else:
            copy.modifiers.remove(modifier)
    return copy
