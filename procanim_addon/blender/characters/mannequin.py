"""A body for any armature: an artist's wooden figure on two legs, and a bay horse on four."""

from __future__ import annotations

import bpy
import numpy as np

from ..assets import solids, surfaces
from ..assets.parts import add_group
from ..assets.props import srgb
from ..base import units
from ..base.placement import world_matrix
from ..base.scenes import scene_of
from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, ready_material
from ..scene import simulation
from . import actions, anatomy, animal, library, rig, soles

#: The property that tells a mannequin from the artist's own meshes.
MARK = "procanim_mannequin"
_WOODS = {"Mannequin": ("#d9a868", "#ecc890"), "Mannequin Joints": ("#6b4226", "#875632")}
_COATS = {"Horse Coat": ("#74472c", "#8f5a38"), "Horse Mane": ("#1a1310", "#2b201a")}


def of(obj: bpy.types.Object) -> bpy.types.Object | None:
    return next((body for body in bodies(obj) if body.get(MARK)), None)


def bodies(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the scene's meshes that the armature deforms, or carries on its bones."""
    return [
        other
        for other in scene_of(obj).objects
        if other.type == "MESH"
        and (
            (other.parent == obj and other.parent_type in ("BONE", "ARMATURE"))
            or any(m.type == "ARMATURE" and m.object == obj for m in other.modifiers)
        )
    ]


def add(obj: bpy.types.Object) -> bpy.types.Object:
    """Return the armature's mannequin, which is made unless it has one."""
    if present := of(obj):
        return present
    skeleton = rig.skeleton_of(obj)
    if len(skeleton.legs) == 4:
        pieces = animal.pieces(skeleton)
        light, dark = (ready_material(name, _coat) for name in _COATS)
    else:
        clips, _ = library.clips(obj, skeleton)
        pieces = anatomy.pieces(skeleton, soles.measured(skeleton, clips, actions.scene_rate(obj)))
        light, dark = (ready_material(name, _wood) for name in _WOODS)

    points, faces = solids.joined(piece.solid for piece in pieces)
    to_armature = np.array(world_matrix(obj).to_3x3().inverted()) / units.of(obj)
    shape = solids.Solid(points @ to_armature.T, faces)
    body = solids.add(simulation.collection_of(obj), f"{obj.name} Mannequin", light, shape)
    body.data.materials.append(dark)
    slots = np.repeat([p.is_joint for p in pieces], [len(p.solid[1]) for p in pieces])
    body.data.polygons.foreach_set("material_index", slots.astype(np.int32))

    weights: dict[str, np.ndarray] = {}
    first = 0
    for piece in pieces:
        own = slice(first, first := first + len(piece.solid[0]))
        for bone, shares in piece.weights.items():
            name = _deforming(obj, skeleton.names[bone])
            weights.setdefault(name, np.zeros(len(points)))[own] += shares
    for name, shares in weights.items():
        add_group(body, name, shares.round(2))
    body[MARK], body.parent = True, obj
    body.modifiers.new("Armature", "ARMATURE").object = obj
    return body


def _deforming(obj: bpy.types.Object, name: str) -> str:
    """Return the nearest bone with Deform on, since the modifier ignores the others."""
    bone = obj.data.bones[name]
    if bone.use_deform:
        return name

    def apart(other: bpy.types.Bone) -> float:
        heads, tails = other.head_local - bone.head_local, other.tail_local - bone.tail_local
        return float(heads.length + tails.length)

    return str(min((b for b in obj.data.bones if b.use_deform), key=apart, default=bone).name)


def _coat(name: str) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        where = nodes.node("ShaderNodeTexCoord")["Generated"]
        dapple = nodes.remap(nodes.shade("TexNoise", where, Scale=5.0, Detail=1.0), 0.3, 0.7, 0, 1)
        colour = surfaces.gradient(nodes, dapple, _COATS[name])
        return surfaces.diffuse_gloss(nodes, colour, 0.25, 0.42)

    return new_material(name, srgb(_COATS[name][1]), shader)


def _wood(name: str) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        # These coordinates are those of the rest pose, so the grain moves with the limbs.
        where = nodes.vector("MULTIPLY", nodes.node("ShaderNodeTexCoord")["Generated"], (30, 14, 5))
        grain = nodes.remap(nodes.shade("TexNoise", where, Scale=1.0, Detail=1.5), 0.3, 0.7, 0, 1)
        return surfaces.diffuse_gloss(
            nodes, surfaces.gradient(nodes, grain, _WOODS[name]), 0.16, 0.38
        )

    return new_material(name, srgb(_WOODS[name][1]), shader)
