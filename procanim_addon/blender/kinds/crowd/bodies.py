"""Joins a character's meshes and props into one mesh at rest, with its skin weights as attributes.

The mesh is in the space of the character's `Skeleton`: metres, on the world's axes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...base import units
from ...base.bulk import column
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...base.scratch import Helpers, go_to, helpers, temporary_scene
from ...characters import mannequin
from ...nodes import playback
from ...nodes.builder import Builder
from ...sampling import mesh_digests
from ...sampling.input_walk import InputWalk
from ...sampling.mesh_proxy import vertices_of
from ...scene.roles import WITH_FACES
from . import materials

#: A vertex follows at most this many bones, and none that has less than this share of it.
MAX_INFLUENCES, _LEAST_WEIGHT = 8, 1e-3
#: The attributes of a vertex's nth bone, as an index into `Body.bones`, and of that bone's weight.
BONE, WEIGHT = "procanim_bone_{}", "procanim_weight_{}"

_UV = "procanim_uv"
#: What needs the scene to be played, or does not give a surface.
_LEFT_OUT = {"ARMATURE", "CLOTH", "SOFT_BODY", "COLLISION", "PARTICLE_SYSTEM", "DYNAMIC_PAINT"}


class Body(NamedTuple):
    mesh: bpy.types.Mesh
    bones: list[str]  # Those that move it. "" stands for the skeleton's root.
    influences: int


def _holder(obj: bpy.types.Object) -> tuple[bpy.types.Object | None, str, Matrix]:
    """Return what carries an object, by which bone, and the object's matrix in that one's space."""
    for held in obj.constraints:
        if held.type == "CHILD_OF" and held.enabled and held.influence > 0.5 and held.target:
            bone = getattr(held.target.data, "bones", {}).get(held.subtarget)
            if bone and not obj.parent:
                matrix = bone.matrix_local @ held.inverse_matrix @ obj.matrix_basis
                return held.target, bone.name, matrix
    own = obj.matrix_parent_inverse @ obj.matrix_basis
    if obj.parent_type == "BONE" and (bone := obj.parent.data.bones.get(obj.parent_bone)):
        at_tail = bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
        return obj.parent, bone.name, own if bone.use_relative_parent else at_tail @ own
    return obj.parent, "", own


def carried(obj: bpy.types.Object, armature: bpy.types.Object) -> tuple[str, Matrix] | None:
    """Return the bone that carries an object and its matrix at rest, if the armature does."""
    matrix, seen = Matrix(), {obj}
    while obj.parent or obj.constraints:
        obj, bone, own = _holder(obj)
        matrix = own @ matrix
        if obj == armature:
            return bone, matrix
        if obj is None or obj in seen:
            break
        seen.add(obj)
    return None


def _skin_of(obj: bpy.types.Object, armature: bpy.types.Object) -> bool:
    is_bound = any(m.type == "ARMATURE" and m.object == armature for m in obj.modifiers)
    return is_bound or (obj.parent == armature and obj.parent_type == "ARMATURE")


def parts(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return what an armature deforms or carries on its bones.

    What is hidden from renders is left out, unless all is: the artist wants only the crowd to show.
    """
    found = [
        obj
        for obj in bpy.data.objects
        if obj.type in WITH_FACES
        and (_skin_of(obj, armature) or (carried(obj, armature) or [""])[0])
        and (obj.users_collection or obj.library)
    ]
    shown = [obj for obj in found if not obj.hide_render]
    body = [obj for obj in found if _skin_of(obj, armature)] or found
    return found if all(obj.hide_render for obj in body) else shown


def _placed(part: bpy.types.Object, armature: bpy.types.Object) -> tuple[str, np.ndarray]:
    """Return the bone that carries a part, and the matrix from its space to the skeleton's."""
    to_world = world_matrix(armature)
    bone, matrix = carried(part, armature) or ("", to_world.inverted_safe() @ world_matrix(part))
    return bone, np.array((to_world.to_3x3() * units.of(armature)).to_4x4() @ matrix)


def _modifiers(part: bpy.types.Object) -> list[bpy.types.Modifier]:
    playing = playback.modifier_of(part)
    return [m for m in part.modifiers if m.show_render and m.type not in _LEFT_OUT and m != playing]


def describe(armature: bpy.types.Object) -> list[Any]:
    """Return plain values of all that `of` reads. Posing the armature changes none."""
    walk = InputWalk(scene_of(armature), but=armature)
    for part in parts(armature):
        bone, matrix = _placed(part, armature)
        walk.add(bone, (matrix.round(4) + 0).tolist(), [g.name for g in part.vertex_groups])
        walk.add(walk.visit(part.data), list(map(walk.visit, _modifiers(part))))
        walk.add([materials.describe(slot.material) for slot in part.material_slots])
        if part.type == "MESH":
            walk.add(mesh_digests.attributes(part.data, True, walk))
            walk.add(mesh_digests.stored_weights(part))
    return [walk.digest(), [bone.name for bone in armature.data.bones if bone.use_deform]]


@contextmanager
def _dressed(armature: bpy.types.Object) -> Iterator[list[bpy.types.Object]]:
    """Yield an armature's parts. One that has no skin wears a mannequin meanwhile."""
    found = parts(armature)
    if any(_skin_of(part, armature) for part in found) or len(found) > 3:
        yield found
        return
    body = mannequin.add(armature)
    try:
        yield [body, *found]
    finally:
        bpy.data.batch_remove([body, body.data])


def of(armature: bpy.types.Object) -> Body:
    """Return a character's body as it renders, with new copies of its materials."""
    bones: dict[str, int] = {}
    animal = materials.is_animal(armature)
    with (
        _dressed(armature) as worn,
        temporary_scene(scene_of(armature)) as scene,
        helpers(scene) as made,
    ):
        meshes = _at_rest(worn, made)
        skins = [_skin(p, mesh, armature, bones) for p, mesh in zip(worn, meshes, strict=True)]
        influences = max(int((weights > 0).sum(axis=1).max(initial=1)) for _, weights in skins)
        has_two_uvs = len({_rendered_uv(mesh) for mesh in meshes} - {""}) > 1
        copies: dict[bpy.types.Material, bpy.types.Material] = {}
        for part, mesh, (indices, weights) in zip(worn, meshes, skins, strict=True):
            for n in range(influences):
                store(mesh, BONE.format(n), "INT", indices[:, n])
                store(mesh, WEIGHT.format(n), "FLOAT", weights[:, n])
            _paint(part, mesh, copies, animal)
            if has_two_uvs and (name := _rendered_uv(mesh)):
                uvs = column(mesh.uv_layers[name].uv, "vector", "f4", 2)
                mesh.attributes.new(_UV, "FLOAT2", "CORNER").data.foreach_set("vector", uvs.ravel())
            _transform(mesh, _placed(part, armature)[1])
        joined = _joined(meshes, made)
        if name := _UV if has_two_uvs else max(map(_rendered_uv, meshes)):
            joined.uv_layers.active = joined.uv_layers[name]
            joined.uv_layers[name].active_render = True
        if name := max(mesh.attributes.default_color_name for mesh in meshes):
            joined.attributes.default_color_name = name
    for original in copies:  # Blender reports edits only of materials that something uses.
        joined.materials.append(original)
    return Body(joined, list(bones), influences)


def store(mesh: bpy.types.Mesh, name: str, data_type: str, values: np.ndarray) -> None:
    """Give a mesh's vertices a new attribute."""
    flat = np.ascontiguousarray(values, "i4" if data_type == "INT" else "f4").ravel()
    attribute = mesh.attributes.new(name, data_type, "POINT")
    attribute.data.foreach_set("vector" if values.ndim > 1 else "value", flat)


def _rendered_uv(mesh: bpy.types.Mesh) -> str:
    return next((layer.name for layer in mesh.uv_layers if layer.active_render), "")


def _at_rest(worn: list[bpy.types.Object], made: Helpers) -> list[bpy.types.Mesh]:
    """Return each part's mesh under its other modifiers, with their settings for a render."""
    copies = [made.link(part.copy()) for part in worn]
    for part, copy in zip(worn, copies, strict=True):
        copy.property_unset("procanim")  # No handler is to take it for a duplicate.
        copy.hide_viewport = False
        if copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
        kept = {modifier.name for modifier in _modifiers(part)}
        for modifier in list(copy.modifiers):
            if modifier.name not in kept:
                copy.modifiers.remove(modifier)
                continue
            modifier.show_viewport = True
            if hasattr(modifier, "render_levels"):
                modifier.levels = modifier.render_levels
    depsgraph = go_to(made.scene, made.scene.frame_start)
    options = {"preserve_all_data_layers": True, "depsgraph": depsgraph}
    evaluated = (copy.evaluated_get(depsgraph) for copy in copies)
    return [made.keep(bpy.data.meshes.new_from_object(each, **options)) for each in evaluated]


def _skin(
    part: bpy.types.Object, mesh: bpy.types.Mesh, armature: bpy.types.Object, bones: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each vertex's bones and weights, the heaviest first. New bones are added to `bones`.

    The mesh loses its vertex groups.
    """
    deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
    names = [group.name for group in part.vertex_groups] if _skin_of(part, armature) else []
    groups = {index: name for index, name in enumerate(names) if name in deforming}
    carrier = _placed(part, armature)[0]
    indices = np.zeros((len(mesh.vertices), MAX_INFLUENCES), int)
    weights = np.zeros(indices.shape)
    for index, vertex in enumerate(mesh.vertices):
        own = [(g.weight, groups[g.group]) for g in vertex.groups if g.group in groups and g.weight]
        own = sorted(own, reverse=True)[:MAX_INFLUENCES] or [(1.0, carrier)]
        for n, (weight, name) in enumerate(own):
            if weight >= _LEAST_WEIGHT * own[0][0]:
                indices[index, n], weights[index, n] = bones.setdefault(name, len(bones)), weight
    holder = bpy.data.objects.new("ProcAnim Scratch", mesh)
    holder.vertex_groups.clear()
    bpy.data.objects.remove(holder)
    return indices, weights / weights.sum(axis=1, keepdims=True)


def _paint(
    part: bpy.types.Object,
    mesh: bpy.types.Mesh,
    copies: dict[bpy.types.Material, bpy.types.Material],
    animal: bool,
) -> None:
    """Give a part's mesh the crowd's copies of its materials, and the coordinates they read."""
    for index, slot in enumerate(part.material_slots[: len(mesh.materials)]):
        mesh.materials[index] = slot.material
    read: set[str] = set()
    for index, material in enumerate(mesh.materials):
        if material:
            if material not in copies:
                copies[material] = materials.for_agents(material, animal)
            mesh.materials[index] = copies[material]
            read |= materials.coordinates_read(copies[material])
    positions = vertices_of(mesh)
    if materials.OBJECT in read:
        store(mesh, materials.OBJECT, "FLOAT_VECTOR", positions)
    if materials.GENERATED in read:
        centre, size = np.array(part.data.texspace_location), np.array(part.data.texspace_size)
        store(mesh, materials.GENERATED, "FLOAT_VECTOR", (positions - centre) / size / 2 + 0.5)


def _transform(mesh: bpy.types.Mesh, matrix: np.ndarray) -> None:
    """Transform a mesh. Custom normals are stored anew, in the form that turns with the faces."""
    has_own = mesh.has_custom_normals
    normals = column(mesh.corner_normals, "vector", "f4", 3) @ np.linalg.pinv(matrix[:3, :3])
    if free := mesh.attributes.get("custom_normal"):
        mesh.attributes.remove(free)
    mesh.transform(Matrix(matrix.tolist()))
    if np.linalg.det(matrix) < 0:
        mesh.flip_normals()  # Which reorders the corners, so the faces' own normals must do.
    elif has_own:
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        mesh.normals_split_custom_set(normals / np.where(lengths, lengths, 1))


def _joined(meshes: list[bpy.types.Mesh], made: Helpers) -> bpy.types.Mesh:
    nodes = Builder(made.keep(bpy.data.node_groups.new("ProcAnim Scratch", "GeometryNodeTree")))
    nodes.tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    holders = [made.link(bpy.data.objects.new("ProcAnim Scratch", mesh)) for mesh in meshes]
    shapes = (nodes.node("GeometryNodeObjectInfo", holder)["Geometry"] for holder in holders)
    nodes.node("NodeGroupOutput", nodes.join(*shapes))
    whole = made.link(bpy.data.objects.new("ProcAnim Scratch", meshes[0]))
    whole.modifiers.new("Join", "NODES").node_group = nodes.tree
    depsgraph = go_to(made.scene, made.scene.frame_start)
    return bpy.data.meshes.new_from_object(whole.evaluated_get(depsgraph))
