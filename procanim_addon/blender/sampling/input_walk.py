"""Fingerprints as much of each input as matters: its transform, its shape or its attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

from ..base import compat, dependencies, rna
from ..base.externals import absolute
from ..scene import mesh_inputs
from . import mesh_digests
from .value_walk import ValueWalk

#: Modifiers whose result does not depend on UVs, colours, sharpness or material indices, and which
#: read only the vertex groups that they name. Any other may read them all.
_BLIND = {
    *("ARMATURE", "ARRAY", "BOOLEAN", "BUILD", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH"),
    *("CURVE", "HOOK", "LAPLACIANDEFORM", "LAPLACIANSMOOTH", "LATTICE", "MASK", "MESH_CACHE"),
    *("MESH_DEFORM", "MESH_SEQUENCE_CACHE", "MIRROR", "PARTICLE_SYSTEM", "REMESH", "SCREW"),
    *("SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY", "SOLIDIFY", "SUBSURF"),
    *("SURFACE_DEFORM", "TRIANGULATE", "WELD", "WIREFRAME"),
}
#: What takes no more than the shape of the objects that it names.
_SHAPE_READERS = (
    *(bpy.types.Object, bpy.types.Constraint, bpy.types.Curve, bpy.types.RigidBodyWorld),
    *(bpy.types.EffectorWeights, bpy.types.ClothCollisionSettings, bpy.types.SoftBodySettings),
    bpy.types.RigidBodyConstraint,
)


class InputWalk(ValueWalk):
    """A walk that is asked for aspects of objects with `want`. It skips the object `but`."""

    def __init__(
        self,
        scene: bpy.types.Scene,
        but: bpy.types.Object | None = None,
        known: dict[Any, Any] | None = None,
    ) -> None:
        super().__init__(scene, known)
        self._but = but
        #: Whether anything follows Blender's physics or a simulation zone.
        self.stepped = False
        #: The material of each slot and socket, which only one node can tell apart.
        self._materials: list[bpy.types.Material | None] = []

    def want(self, obj: bpy.types.Object, *aspects: Callable[[Any], None]) -> int:
        for aspect in aspects if obj != self._but else ():
            self.later(aspect, obj)
        return self.number(obj)

    def digest(self) -> str:
        self.finish()
        if any(n.bl_idname == "GeometryNodeMaterialSelection" for n in self.met(bpy.types.Node)):
            self.add([self._materials.index(material) for material in self._materials])
        return super().digest()

    def follow(self, holder: Any, name: str, target: Any) -> Any:
        if isinstance(target, bpy.types.Material):
            self._materials.append(target)
        if not isinstance(target, bpy.types.Object | bpy.types.Collection):
            return super().follow(holder, name, target)
        if isinstance(target, bpy.types.Object) and not dependencies.reads_shape(holder, target):
            return self.want(target, self.place)
        aspects = [self.place, self.shape, self._shown]
        if getattr(holder, "subtarget", ""):
            aspects.append(self._weights)
        if not isinstance(holder, _SHAPE_READERS) and not _is_blind(holder):
            aspects += [self._weights, self._attributes]
        if isinstance(target, bpy.types.Collection):
            return self.later(self._members, target, *aspects)
        return self.want(target, *aspects)

    def result(self, block: bpy.types.ID, name: str) -> None:
        if isinstance(block, bpy.types.Object) and name in ("dimensions", "bound_box"):
            self.want(block, self.shape, self._shown)
        elif isinstance(block, bpy.types.Scene):
            self.number(block)
        super().result(block, name)

    def _members(self, collection: bpy.types.Collection, *aspects: Callable[[Any], None]) -> None:
        self.read(collection, "hide_viewport")
        self.add(self.visit(collection))
        for obj in collection.objects:
            self.add(self.want(obj, self._hidden, *aspects))
        self.add([self.later(self._members, child, *aspects) for child in collection.children])

    def _hidden(self, obj: bpy.types.Object) -> None:
        self.read(obj, "hide_viewport")

    def place(self, obj: bpy.types.Object) -> None:
        """Count the transforms of the object and its bones."""
        self.add(self.visit(obj))
        if obj.type == "ARMATURE":
            self.add(self.visit(obj.data))
        if obj.rigid_body and self.scene.rigidbody_world:
            self.stepped = True
            for name in ("lock_location", "lock_rotation"):  # They hold a rigid body too.
                self.read(obj, name)
            self.add(self.visit(self.scene.rigidbody_world))
            self.later(self._felt, self.scene, "")

    def shape(self, obj: bpy.types.Object) -> None:
        """Count the object's own geometry, as it renders."""
        stack = mesh_inputs.modifiers(obj)
        self.add(obj.type, self.follow(obj, "data", obj.data), list(map(self.visit, stack)))
        self._materials += (slot.material for slot in obj.material_slots)
        if obj.show_only_shape_key:
            self.add(obj.active_shape_key_index)
        if collection := mesh_inputs.instanced(obj):
            self.add(self.follow(obj, "", collection))
        self.add([self.follow(obj, "", other) for other in mesh_inputs.unnamed(obj)])
        self._read_by(obj, stack)
        if obj.parent_type in ("LATTICE", "ARMATURE"):
            self.want(obj, self.place, self._weights)
        for modifier in stack:
            if modifier.type in mesh_inputs.PHYSICS:
                self.stepped = True
                self.add(self.later(self._felt, self.scene, modifier.type))
            if "show_viewport" in self.keyed(modifier):  # Keys overrule the sampler's choice.
                self.want(obj, self._shown)
        if stack and mesh_inputs.keeps_state(obj):
            self.want(obj, self._shown)

    def finishing(self, obj: bpy.types.Object) -> None:
        """Count the modifiers that change a baked surface after playback."""
        stack = mesh_inputs.finishing_modifiers(obj)
        self.add(list(map(self.visit, stack)))
        self._read_by(obj, stack)

    def finishing_shown(self, obj: bpy.types.Object) -> None:
        """Count which of those are on in the viewport, if the walk met an object that reads it."""
        if self.was_asked(self._shown, obj):
            for modifier in mesh_inputs.finishing_modifiers(obj):
                self.value(modifier, "show_viewport", modifier.show_viewport)

    def _read_by(self, obj: bpy.types.Object, stack: list[bpy.types.Modifier]) -> None:
        """Count the vertex groups and attributes that these modifiers may read."""
        if not all(map(_is_blind, stack)):
            self.want(obj, self._weights, self._attributes)
        elif obj.vertex_groups and _names_groups(obj, stack):
            self.want(obj, self._weights)

    def _shown(self, obj: bpy.types.Object) -> None:
        """Count which modifiers are on in the viewport. Other objects get that shape."""
        for modifier in mesh_inputs.modifiers(obj):
            self.value(modifier, "show_viewport", modifier.show_viewport)

    def _weights(self, obj: bpy.types.Object) -> None:
        if obj.vertex_groups:
            self.add(list(map(self.visit, obj.vertex_groups)), mesh_digests.weights(obj, self))
        if any(modifier.type == "MIRROR" for modifier in obj.modifiers):  # It swaps .L and .R.
            flipped = (bpy.utils.flip_name(group.name) for group in obj.vertex_groups)
            self.add(list(map(obj.vertex_groups.find, flipped)))

    def _attributes(self, obj: bpy.types.Object) -> None:
        self.add(obj.add_rest_position_attribute, list(map(self.visit, obj.particle_systems)))
        if obj.type == "MESH":
            self.later(self._mesh_attributes, obj.data, True)
        if collection := mesh_inputs.instanced(obj):
            self.follow(None, "", collection)

    def _mesh_attributes(self, mesh: bpy.types.Mesh, everything: bool) -> None:
        self.add(mesh_digests.attributes(mesh, everything, self))

    def _felt(self, scene: bpy.types.Scene, physics: str) -> None:
        for obj, solid in mesh_inputs.felt(scene, physics):
            self.add(self.want(obj, self.place, self._hidden))
            self.want(obj, *((self.shape, self._shown) if solid else ()))
            if dependencies.is_field(obj):
                self.add(self.visit(obj.field))

    def beyond_properties(self, struct: Any) -> None:
        if isinstance(struct, bpy.types.Mesh):
            self.add(mesh_digests.geometry(struct, self))
            self.later(self._mesh_attributes, struct, False)
        elif isinstance(struct, bpy.types.ShapeKey):
            self.add(
                self.items(struct.points) if struct.points else [*map(self.visit, struct.data)]
            )
        elif isinstance(struct, bpy.types.NodesModifier):
            self._modifier_inputs(struct)
        elif isinstance(struct, bpy.types.NodeTree):
            self._tree(struct)
        elif isinstance(struct, bpy.types.Node):
            self._node(struct)
        elif "use_active_clip" in struct.bl_rna.properties:
            self.read(self.scene, "active_clip")
            self._camera()
        elif "attributes" in struct.bl_rna.properties:
            self.add(mesh_digests.listed(struct, True, self))
        else:
            super().beyond_properties(struct)

    def _modifier_inputs(self, modifier: bpy.types.NodesModifier) -> None:
        for socket, owner, name, attribute in mesh_inputs.node_inputs(modifier):
            self.add(socket.identifier, attribute and self.text(attribute))
            value = owner.path_resolve(name) if name else None
            if getattr(socket, "subtype", "") in ("FILE_PATH", "DIR_PATH"):
                self.add_files(
                    modifier, [absolute(value, modifier.id_data.library)] if value else []
                )
            elif isinstance(value, str) and socket.socket_type == "NodeSocketString":
                self.add(self.text(value))
            elif isinstance(value, bpy.types.ID):
                self.add(self.follow(modifier, name, value))
            elif value is not None:
                self.value(owner, name, compat.input_number(owner, name))

    def _tree(self, tree: bpy.types.NodeTree) -> None:
        """Count the nodes that lead to an output, so that a stray node or a Viewer is ignored."""
        into: dict[bpy.types.Node, list[bpy.types.NodeLink]] = {}
        for link in tree.links:
            into.setdefault(link.to_node, []).append(link)
        zones = {getattr(node, "paired_output", None): node for node in tree.nodes}
        nodes = [node for node in tree.nodes if node.type in ("GROUP_OUTPUT", "OUTPUT")]
        seen = set(nodes)
        for node in nodes:
            self.add(self.visit(node))
            sources = [zones[node]] if node in zones else []
            for link in sorted(into.get(node, ()), key=_order):
                ends = link.to_socket.identifier, link.from_socket.identifier
                self.add(*ends, self.visit(link.from_node), link.is_muted)
                sources.append(link.from_node)
            nodes += (source for source in dict.fromkeys(sources) if source not in seen)
            seen.update(sources)

    def _node(self, node: bpy.types.Node) -> None:
        self.add(node.bl_idname, [(s.identifier, self.visit(s)) for s in mesh_inputs.sockets(node)])
        self.stepped |= node.bl_idname == "GeometryNodeSimulationOutput"
        if node.bl_idname == "GeometryNodeInputActiveCamera":
            self._camera()

    def _camera(self) -> None:
        for path in ("camera", "camera.data"):
            self.read(self.scene, path)


def _order(link: bpy.types.NodeLink) -> tuple[str, int]:
    return link.to_socket.identifier, link.multi_input_sort_id


def _is_blind(holder: Any) -> bool:
    if not isinstance(holder, bpy.types.Modifier):
        return False
    return holder.type in _BLIND or getattr(holder, "texture_coords", "UV") != "UV"


def _names_groups(obj: bpy.types.Object, stack: list[bpy.types.Modifier]) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    users = [part for modifier in stack for part in rna.parts(modifier)]
    return (
        obj.type != "MESH"
        or any(modifier.type in ("ARMATURE", "MASK") for modifier in stack)
        or any(
            "vertex_group" in name and getattr(user, name)
            for user in (*users, *(keys.key_blocks if keys else ()))
            for name in rna.layout(user).texts
        )
    )
