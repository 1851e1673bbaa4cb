"""Walks everything that decides an object's evaluated mesh, without evaluating it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..base import compat, dependencies
from ..nodes import playback
from . import followers, vanishing
from .products import has_baked_surface

PHYSICS = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE", "PARTICLE_INSTANCE"}
_TIMED = {"WAVE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
_TIMED_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeInputActiveCamera", "GeometryNodeBake"}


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
    """Return the modifiers of the artist's own mesh: on a simulation, those before playback."""
    stack, player = list(obj.modifiers), playback.modifier_of(obj)
    return without_vanishing(stack[: stack.index(player)] if player else stack)


def without_vanishing(stack: list[bpy.types.Modifier]) -> list[bpy.types.Modifier]:
    return [modifier for modifier in stack if not followers.is_marked(modifier, vanishing.MARK)]


def finishing_modifiers(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    """Return the modifiers after playback, which change a baked surface further."""
    later = without_vanishing(list(obj.modifiers))[len(modifiers(obj)) + 1 :]
    return [modifier for modifier in later if not followers.is_marked(modifier, followers.DRIVES)]


def instanced(obj: bpy.types.Object) -> bpy.types.Collection | None:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def shapes_mesh(obj: bpy.types.Object, data_path: str) -> bool:
    """Return whether an object's channel belongs to one of its `modifiers`."""
    return data_path.startswith(tuple(modifier.path_from_id() for modifier in modifiers(obj)))


def node_inputs(modifier: bpy.types.Modifier) -> list[tuple[Any, Any, str, Any]]:
    """Return each socket of a node modifier's group, with its `compat.modifier_socket`."""
    group = modifier.node_group if modifier.type == "NODES" else None
    items = group.interface.items_tree if group else ()
    return [(i, *compat.modifier_socket(modifier, i)) for i in items if i.item_type == "SOCKET"]


def sockets(node: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    """Return the sockets that hold a value. A Value node keeps its own on its output."""
    holders = node.inputs or node.outputs
    return [socket for socket in holders if hasattr(socket, "default_value")]


def unnamed(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects that shape this one without a modifier."""
    if obj.type == "META":  # Metaballs merge by name.
        family = obj.name.partition(".")[0]
        balls = (other for other in bpy.data.objects if other.type == "META" and other != obj)
        return [other for other in balls if other.name.partition(".")[0] == family]
    return [obj.parent] if obj.parent and obj.parent_type in ("LATTICE", "ARMATURE") else []


def base_of_metaballs(obj: bpy.types.Object) -> bpy.types.Object:
    """Return the one of a family of metaballs that has their surface: the lowest in number."""
    return min([obj, *unnamed(obj)], key=lambda ball: (len(ball.name), ball.name))


def _of_shape(block: bpy.types.ID) -> Iterator[tuple[bpy.types.ID, bool]]:
    named: list[Any] = []
    if isinstance(block, bpy.types.Object):
        named = [block.data, instanced(block), *unnamed(block)]
        for modifier in modifiers(block):
            yield from dependencies.named_by(modifier)
            named += _input_values(modifier)
            for scene in block.users_scene if modifier.type in PHYSICS else ():
                yield from (other for other in felt(scene, modifier.type) if other[0] != block)
    elif isinstance(block, bpy.types.Collection):
        named = list(block.all_objects)
    elif isinstance(block, bpy.types.NodeTree):
        for node in block.nodes:
            yield from dependencies.named_by(node)
            named += (socket.default_value for socket in sockets(node))
    elif isinstance(block, bpy.types.Mesh | bpy.types.Lattice):
        named = [block.shape_keys]
    elif not isinstance(block, bpy.types.Key | bpy.types.Armature | bpy.types.Scene):
        yield from dependencies.named_by(block)
    yield from _shapes_among(named)


def _input_values(modifier: bpy.types.Modifier) -> list[Any]:
    return [owner.path_resolve(name) for _, owner, name, _ in node_inputs(modifier) if name]


def _shapes_among(values: list[Any]) -> Iterator[tuple[bpy.types.ID, bool]]:
    blocks = (value for value in values if isinstance(value, bpy.types.ID))
    return ((block, True) for block in blocks if not isinstance(block, bpy.types.Material))


def _of_finishing(obj: bpy.types.Object) -> Iterator[tuple[bpy.types.ID, bool]]:
    for modifier in finishing_modifiers(obj) if has_baked_surface(obj) else ():
        yield from dependencies.named_by(modifier)
        yield from _shapes_among(_input_values(modifier))


def felt(scene: bpy.types.Scene, physics: str) -> Iterator[tuple[bpy.types.Object, bool]]:
    """Yield what acts on a type of physics without being named, and whether by its shape.

    With no type, what a rigid body does.
    """
    solids = {physics} if physics in ("FLUID", "DYNAMIC_PAINT") else {physics and "COLLISION"}
    for other in scene.objects:
        solid, blows = any(m.type in solids for m in other.modifiers), dependencies.is_field(other)
        if solid or blows:
            spread = blows and other.type != "EMPTY" and other.field.shape in ("SURFACE", "POINTS")
            guides = blows and other.field.type == "GUIDE"
            yield other, (solid or spread or guides) and not playback.modifier_of(other)


def walk(
    objects: Iterable[bpy.types.Object],
    peers: bool = True,
    baked: Container[bpy.types.Object] = (),
) -> MeshInputs:
    """Find all that decides these objects' own meshes, or the baked surfaces of those in `baked`.

    Without `peers`, a rigid body does not bring in all the others.
    """
    found = MeshInputs()
    waiting = [(obj, True) for obj in objects]

    def read(blocks: Iterable[bpy.types.ID]) -> None:
        for block in blocks:
            if isinstance(block, bpy.types.Object) and block not in found.read:
                found.read.add(block)
                follow(list(_of_finishing(block)))

    def follow(targets: list[tuple[bpy.types.ID, bool]]) -> None:
        waiting.extend(targets)
        read(target for target, shape in targets if shape)

    read([obj for obj, _ in waiting if obj in baked])
    for block, shape in waiting:
        if block in found.blocks and shape <= found.blocks[block]:
            continue
        found.blocks[block] = shape
        follow([*dependencies.direct(block, False), *(_of_shape(block) if shape else ())])
        if peers and dependencies.has_rigid_bodies([block]):
            waiting += ((other, False) for other in dependencies.rigid_peers())
            peers = False
    return found


def _node_types(blocks: Iterable[bpy.types.ID]) -> set[str]:
    trees = (block for block in blocks if isinstance(block, bpy.types.NodeTree))
    return {node.bl_idname for tree in trees for node in tree.nodes}


def has_physics(inputs: MeshInputs) -> bool:
    """Return whether Blender computes these meshes by stepping from frame to frame."""
    return "GeometryNodeSimulationOutput" in _node_types(inputs.blocks) or any(
        modifier.type in PHYSICS for obj in inputs.shaped for modifier in modifiers(obj)
    )


def plays_a_cache(obj: bpy.types.Object) -> bool:
    """Return whether an object's mesh is made from files or from a bake, a frame at a time."""
    inputs = walk([obj], peers=False)
    stacks = (modifier for shaped in inputs.shaped for modifier in modifiers(shaped))
    is_file = any(modifier.type == "MESH_SEQUENCE_CACHE" for modifier in stacks)
    is_sequence = any(getattr(block, "is_sequence", False) for block in inputs.blocks)
    return is_file or is_sequence or "GeometryNodeBake" in _node_types(inputs.blocks)


def physics_start(inputs: MeshInputs, scene: bpy.types.Scene) -> int:
    stacks = (modifier for obj in inputs.shaped for modifier in modifiers(obj))
    caches = filter(None, (getattr(modifier, "point_cache", None) for modifier in stacks))
    return min([scene.frame_start, *(cache.frame_start for cache in caches)])


def can_deform(obj: bpy.types.Object) -> bool:
    """Return False only if the object's own mesh is sure to be the same at every frame."""
    inputs = walk([obj], peers=False)
    stacks = [modifier for shaped in inputs.shaped for modifier in modifiers(shaped)]
    node_types = _node_types(inputs.blocks)
    if has_physics(inputs) or node_types & _TIMED_NODES or any(m.type in _TIMED for m in stacks):
        return True
    if any(map(has_baked_surface, inputs.read)):
        return True
    if any(shapes_mesh(obj, path) for path, _ in dependencies.animated_channels(obj)):
        return True
    return any(map(dependencies.changes, inputs.blocks if is_relative(obj) else _ingredients(obj)))


def _ingredients(obj: bpy.types.Object) -> set[bpy.types.ID]:
    """Return what an object's data and modifiers lead to, but not its parents and constraints."""
    found: set[bpy.types.ID] = set()
    waiting = [block for block, _ in _of_shape(obj)]
    for block in waiting:
        if block not in found:
            found.add(block)
            waiting.extend(target for target, _ in _of_shape(block))
    return found


def is_relative(obj: bpy.types.Object) -> bool:
    """Return whether an object's mesh may depend on where it and other objects are."""
    stack = modifiers(obj)
    if any(getattr(modifier, "texture_coords", "") == "GLOBAL" for modifier in stack):
        return True
    ingredients = _ingredients(obj)
    return "GeometryNodeSelfObject" in _node_types(ingredients) or any(
        isinstance(block, bpy.types.Object) for block in ingredients
    )


def has_zones(obj: bpy.types.Object) -> bool:
    """Return whether the object's own nodes have a simulation zone or a bake."""
    trees = [m.node_group for m in modifiers(obj) if m.type == "NODES" and m.node_group]
    for tree in trees:
        for node in tree.nodes:
            if node.bl_idname in ("GeometryNodeSimulationOutput", "GeometryNodeBake"):
                return True
            if (inner := getattr(node, "node_tree", None)) and inner not in trees:
                trees.append(inner)
    return False


def keeps_state(obj: bpy.types.Object) -> bool:
    """Return whether one of the object's own modifiers has a cache."""
    return has_zones(obj) or any(modifier.type in PHYSICS for modifier in modifiers(obj))
