"""Walks everything that decides an object's evaluated mesh, without evaluating it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy

from . import dependencies, playback

#: Modifiers that use only where the objects that they name are.
_PLACE_ONLY = {"MIRROR", "HOOK", "CAST", "SIMPLE_DEFORM", "SCREW", "WARP", "WAVE", "DISPLACE"}
_PHYSICS = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE", "PARTICLE_INSTANCE"}
_TIMED = {"WAVE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
_TIMED_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeInputActiveCamera", "GeometryNodeBake"}
#: Parts of a modifier or node that hold results or interface state, or lead back to their owner.
_NOT_SETTINGS = {
    *("rna_type", "point_cache", "bakes", "panels", "node_warnings", "particle_system"),
    *("paired_output", "active_item", "segments", "vertex_indices", "canvas_settings"),
}
_FOLLOWED = ("Object", "Collection", "NodeTree", "Texture", "Image", "VectorFont", "CacheFile")


@dataclass
class MeshInputs:
    #: In a stable order, and for each whether its shape matters.
    blocks: dict[bpy.types.ID, bool] = field(default_factory=dict)
    #: The objects whose finished geometry something else reads.
    read: set[bpy.types.Object] = field(default_factory=set)

    @property
    def shaped(self) -> list[bpy.types.Object]:
        return [b for b, shape in self.blocks.items() if shape and isinstance(b, bpy.types.Object)]


def modifiers(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    """The modifiers that make the artist's own mesh: on a simulation, those before playback."""
    stack, player = list(obj.modifiers), playback.modifier_of(obj)
    return stack[: stack.index(player)] if player else stack


def instanced(obj: bpy.types.Object) -> bpy.types.Collection | None:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def shapes_mesh(obj: bpy.types.Object, data_path: str) -> bool:
    """Whether an object's channel belongs to one of its `modifiers`."""
    return data_path.startswith(tuple(modifier.path_from_id() for modifier in modifiers(obj)))


def own_properties(struct: Any) -> list[Any]:
    """A struct's properties, less those that every node or every data-block has."""
    for base in (bpy.types.Node, bpy.types.ID):
        if isinstance(struct, base):
            common = base.bl_rna.properties
            return [prop for prop in struct.bl_rna.properties if prop.identifier not in common]
    return list(struct.bl_rna.properties)


def parts(struct: Any, depth: int = 3) -> Iterator[Any]:
    """A struct and those inside it, such as a cloth's settings or a ramp's stops."""
    yield struct
    for prop in own_properties(struct) if depth else ():
        if prop.type in ("POINTER", "COLLECTION") and prop.identifier not in _NOT_SETTINGS:
            value = getattr(struct, prop.identifier)
            for part in value if prop.type == "COLLECTION" else [value]:
                if part is not None and not isinstance(part, bpy.types.ID | bpy.types.Node):
                    yield from parts(part, depth - 1)


def node_inputs(modifier: bpy.types.Modifier) -> list[tuple[str, Any]]:
    """A node modifier's inputs, in the Blenders that keep them as custom properties."""
    custom = modifier.type == "NODES" and not hasattr(modifier, "properties")
    return sorted(modifier.items()) if custom else []


def sockets(node: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    """The sockets that hold a value. A Value node keeps its own on its output."""
    holders = node.inputs or node.outputs
    return [socket for socket in holders if hasattr(socket, "default_value")]


def _named_by(struct: Any) -> list[bpy.types.ID]:
    pointers = (prop for prop in own_properties(struct) if prop.type == "POINTER")
    return _followed(getattr(struct, prop.identifier) for prop in pointers)


def _followed(values: Iterable[Any]) -> list[bpy.types.ID]:
    kinds = tuple(getattr(bpy.types, name) for name in _FOLLOWED)
    return [value for value in values if isinstance(value, kinds)]


def _of_shape(block: bpy.types.ID) -> Iterator[tuple[bpy.types.ID, bool]]:
    named: list[bpy.types.ID] = []
    if isinstance(block, bpy.types.Object):
        named = list(filter(None, (block.data, instanced(block))))
        for modifier in modifiers(block):
            targets = [target for part in parts(modifier) for target in _named_by(part)]
            for target in targets + _followed(value for _, value in node_inputs(modifier)):
                is_object = isinstance(target, bpy.types.Object)
                yield target, not (is_object and modifier.type in _PLACE_ONLY)
        if any(modifier.type in _PHYSICS for modifier in modifiers(block)):
            yield from _obstacles(block)
    elif isinstance(block, bpy.types.Collection):
        named = list(block.all_objects)
    elif isinstance(block, bpy.types.NodeTree):
        for node in sorted(block.nodes, key=lambda node: node.name):
            named += _named_by(node) + _followed(s.default_value for s in sockets(node))
    elif isinstance(block, bpy.types.Curve | bpy.types.Curves | bpy.types.Texture):
        named = _named_by(block)
    yield from ((target, True) for target in named)
    if keys := getattr(block, "shape_keys", None):
        yield keys, True


def _obstacles(obj: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, bool]]:
    """What Blender's own physics feels without naming it."""
    for scene in obj.users_scene:
        for other in scene.objects:
            solid = any(modifier.type == "COLLISION" for modifier in other.modifiers)
            if other != obj and (solid or dependencies.is_field(other)):
                yield other, solid and not playback.modifier_of(other)


def walk(objects: Iterable[bpy.types.Object]) -> MeshInputs:
    found = MeshInputs()
    waiting = [(obj, True) for obj in objects]
    for block, shape in waiting:
        if block in found.blocks and shape <= found.blocks[block]:
            continue
        found.blocks[block] = shape
        direct = [*dependencies.direct(block, False), *(_of_shape(block) if shape else ())]
        found.read.update(b for b, read in direct if read and isinstance(b, bpy.types.Object))
        waiting.extend(direct)
    return found


def _node_types(blocks: Iterable[bpy.types.ID]) -> set[str]:
    trees = (block for block in blocks if isinstance(block, bpy.types.NodeTree))
    return {node.bl_idname for tree in trees for node in tree.nodes}


def has_physics(inputs: MeshInputs) -> bool:
    """Whether Blender works these meshes out by stepping from each whole frame to the next."""
    return "GeometryNodeSimulationOutput" in _node_types(inputs.blocks) or any(
        modifier.type in _PHYSICS for obj in inputs.shaped for modifier in modifiers(obj)
    )


def physics_start(inputs: MeshInputs, scene: bpy.types.Scene) -> int:
    stacks = (modifier for obj in inputs.shaped for modifier in modifiers(obj))
    caches = filter(None, (getattr(modifier, "point_cache", None) for modifier in stacks))
    return min([scene.frame_start, *(cache.frame_start for cache in caches)])


def can_deform(obj: bpy.types.Object) -> bool:
    """False only if the mesh is sure to be the same at every frame, in the object's own space."""
    inputs = walk([obj])
    stacks = [modifier for shaped in inputs.shaped for modifier in modifiers(shaped)]
    node_types = _node_types(inputs.blocks)
    if has_physics(inputs) or node_types & _TIMED_NODES or any(m.type in _TIMED for m in stacks):
        return True
    if any(shapes_mesh(obj, path) for path, _ in dependencies.animated_channels(obj)):
        return True
    return any(map(dependencies.changes, inputs.blocks if is_relative(obj) else _ingredients(obj)))


def _ingredients(obj: bpy.types.Object) -> set[bpy.types.ID]:
    """What its data and modifiers name, and so on; not its parents and constraints."""
    found: set[bpy.types.ID] = set()
    waiting = [block for block, _ in _of_shape(obj)]
    for block in waiting:
        if block not in found:
            found.add(block)
            waiting.extend(target for target, _ in _of_shape(block))
    return found


def is_relative(obj: bpy.types.Object) -> bool:
    """Whether its mesh may depend on where it and other objects are."""
    stack = modifiers(obj)
    if any(getattr(modifier, "texture_coords", "") == "GLOBAL" for modifier in stack):
        return True
    ingredients = _ingredients(obj)
    return "GeometryNodeSelfObject" in _node_types(ingredients) or any(
        isinstance(block, bpy.types.Object) for block in ingredients
    )


def has_zones(obj: bpy.types.Object) -> bool:
    """Whether the object's own nodes have a simulation zone or a bake."""
    trees = [m.node_group for m in modifiers(obj) if m.type == "NODES" and m.node_group]
    for tree in trees:
        for node in tree.nodes:
            if node.bl_idname in ("GeometryNodeSimulationOutput", "GeometryNodeBake"):
                return True
            if (inner := getattr(node, "node_tree", None)) and inner not in trees:
                trees.append(inner)
    return False


def keeps_state(obj: bpy.types.Object) -> bool:
    """Whether one of the object's own modifiers has a cache."""
    return has_zones(obj) or any(modifier.type in _PHYSICS for modifier in modifiers(obj))
