"""Skins a character's body in each of its poses, with stock nodes.

The .blend holds the body once and a matrix for each bone in each pose. The nodes do not depend on
the frame, so Blender runs them once, as it opens the file. The meshes that they make share all but
their positions and velocities.
"""

from __future__ import annotations

import bpy
import numpy as np

from ....core.characters import quaternions
from ....core.characters.skeleton import Skeleton
from ....core.solvers.crowd.pose_file import Poses
from ...base import units
from ...base.bulk import column
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...base.scratch import go_to, helpers, temporary_scene
from ...characters import actions, transforms
from ...nodes import playback
from ...nodes.builder import Builder, Value
from . import bodies, hidden

#: On the points of a character's bones: the matrix's first three columns, whose fourth is the
#: point's position; and the first point of the pose that follows.
_AXES, _FOLLOWING = ("axis_x", "axis_y", "axis_z"), "following"


def posed(
    armature: bpy.types.Object, skeleton: Skeleton, poses: Poses, name: str
) -> bpy.types.Object:
    """Return a new, hidden object whose geometry is an instance of the character in each pose."""
    body = bodies.of(armature)
    is_constrained = any(c.enabled for bone in armature.pose.bones for c in bone.constraints)
    is_driven = armature.animation_data and armature.animation_data.drivers
    matrices = _by_the_skeleton(armature, skeleton, poses, body.bones)
    if is_constrained or is_driven:
        _by_blender(armature, skeleton, poses, body.bones, matrices)

    bones = hidden.new_object(f"{name} Bones")
    rows = matrices.reshape(-1, 3, 4)
    bones.data.vertices.add(len(rows))
    bones.data.vertices.foreach_set("co", rows[..., 3].astype("f4").ravel())
    for axis, label in enumerate(_AXES):
        bodies.store(bones.data, label, "FLOAT_VECTOR", rows[..., axis])
    following = (poses.following * len(body.bones)).repeat(len(body.bones))
    bodies.store(bones.data, _FOLLOWING, "INT", following)

    obj = hidden.new_object(name, body.mesh)
    # An armature does not lead to its meshes, so Append would leave them behind.
    obj["sources"] = {str(index): part for index, part in enumerate(bodies.parts(armature))}
    modifier = obj.modifiers.new("Poses", "NODES")
    modifier.node_group = _group(body.influences)
    counts = {"Poses": len(matrices), "Bones a Pose": len(body.bones)}
    playback.set_inputs(modifier, counts | {"Bones": bones, "Rate": poses.rate})
    return obj


def _by_the_skeleton(
    armature: bpy.types.Object, skeleton: Skeleton, poses: Poses, names: list[str]
) -> np.ndarray:
    """Return the (rows, n, 3, 4) matrices from rest. Bones outside the skeleton follow its root."""
    joint_of = {name: index for index, name in enumerate(skeleton.names)}

    def joint(name: str) -> int:
        bone = armature.data.bones.get(name)
        line = (bone, *bone.parent_recursive) if bone else ()
        return next((joint_of[each.name] for each in line if each.name in joint_of), 0)

    joints, pose = list(map(joint, names)), skeleton.pose(poses.root, poses.rotations)
    turns = pose.orientations[:, joints]
    axes = (quaternions.rotate(turns, axis) for axis in np.eye(3))
    shifts = pose.heads[:, joints] - quaternions.rotate(turns, skeleton.heads[joints])
    return np.stack([*axes, shifts], axis=-1)


def _by_blender(
    armature: bpy.types.Object,
    skeleton: Skeleton,
    poses: Poses,
    names: list[str],
    matrices: np.ndarray,
) -> None:
    """Replace the matrices of bones that constraints or drivers move, by playing a copy of the rig.

    Such are the deform bones of a control rig, and twist bones. The bones that the clips key stay
    as the solver posed them, so that the feet are where it planted them.
    """
    with temporary_scene(scene_of(armature)) as scene, helpers(scene) as made:
        copy = made.link(armature.copy())
        copy.property_unset("procanim")  # No handler is to take it for a duplicate.
        if copy.data.pose_position == "REST":
            copy.data = made.keep(copy.data.copy())
            copy.data.pose_position = "POSE"
        copy.hide_viewport = False
        for bone in copy.pose.bones:
            transforms.put(bone, transforms.AT_REST)
        for joint in skeleton.roles.values():
            for constraint in copy.pose.bones[skeleton.names[joint]].constraints:
                constraint.enabled = False
        action = actions.write_action(armature, skeleton, "Poses", poses.root, poses.rotations, 1)
        animation = copy.animation_data or copy.animation_data_create()
        animation.use_tweak_mode = animation.use_nla = False
        animation.action_influence, animation.action_blend_type = 1, "REPLACE"
        actions.play(copy, made.keep(action))

        named = [index for index, name in enumerate(names) if name]
        chosen = [copy.pose.bones.find(names[index]) for index in named]
        to_skeleton = np.array((world_matrix(armature).to_3x3() * units.of(armature)).to_4x4())
        rest = np.array([copy.pose.bones[index].bone.matrix_local for index in chosen])
        from_rest = np.linalg.inv(to_skeleton @ rest.reshape(-1, 4, 4))
        for row in range(len(matrices)):
            bones = copy.evaluated_get(go_to(scene, row + 1)).pose.bones
            now = column(bones, "matrix", "f4", 16).reshape(-1, 4, 4).swapaxes(1, 2)
            matrices[row, named] = (to_skeleton @ now[chosen] @ from_rest)[:, :3]


def _group(influences: int) -> bpy.types.NodeTree:
    """Return the file's node group for bodies whose vertices follow up to so many bones."""
    name = f"Skin {influences}"
    group = bpy.data.node_groups.get((f".ProcAnim {name}", None))
    if group and hidden.MARK in group:
        return group
    group = hidden.marked(bpy.data.node_groups.new(name, "GeometryNodeTree"), name)
    group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    sockets = {"Geometry": "Geometry", "Bones": "Object", "Poses": "Int", "Bones a Pose": "Int"}
    for label, kind in (sockets | {"Rate": "Float"}).items():
        group.interface.new_socket(label, socket_type=f"NodeSocket{kind}")
    nodes = Builder(group)
    nodes.node("NodeGroupOutput", _build(nodes, nodes.node("NodeGroupInput"), influences))
    nodes.arrange()
    return group


def _build(nodes: Builder, inputs: dict[str, Value], influences: int) -> Value:
    def whole(operation: str, *values: Value) -> Value:
        return nodes.out("FunctionNodeIntegerMath", *values, operation=operation)

    columns = [*(nodes.attribute(axis, "FLOAT_VECTOR") for axis in _AXES)]
    columns.append(nodes.geo("InputPosition"))
    entries = (entry for each in columns for entry in (*nodes.xyz(each), None))
    bones = nodes.node("GeometryNodeObjectInfo", inputs["Bones"])["Geometry"]
    bones = nodes.store(
        bones, "matrix", "FLOAT4X4", nodes.out("FunctionNodeCombineMatrix", *entries)
    )
    matrix = nodes.attribute("matrix", "FLOAT4X4")

    def skinned(first: Value) -> Value:
        total: Value = (0, 0, 0)
        for n in range(influences):
            bone = whole("ADD", nodes.attribute(bodies.BONE.format(n), "INT"), first)
            moved = nodes.out(
                "FunctionNodeTransformPoint",
                nodes.geo("InputPosition"),
                nodes.row(bones, "FLOAT4X4", matrix, bone),
            )
            weight = nodes.attribute(bodies.WEIGHT.format(n))
            total = nodes.vector("MULTIPLY_ADD", moved, weight, total)
        return total

    rows = nodes.geo("Points", inputs["Poses"])
    start, end = (
        nodes.tree.nodes.new(f"GeometryNodeForeachGeometryElement{side}")
        for side in ("Input", "Output")
    )
    start.pair_with_output(end)
    nodes.tree.links.new(rows, start.inputs["Geometry"])
    first = whole("MULTIPLY", start.outputs["Index"], inputs["Bones a Pose"])
    following = nodes.row(bones, "INT", nodes.attribute(_FOLLOWING, "INT"), first)
    # `velocity` holds the next pose until this one is known.
    mesh = nodes.store(inputs["Geometry"], "velocity", "FLOAT_VECTOR", skinned(following))
    mesh = nodes.geo("SetPosition", mesh, Position=skinned(first))
    ahead = nodes.attribute("velocity", "FLOAT_VECTOR")
    step = nodes.vector("SUBTRACT", ahead, nodes.geo("InputPosition"))
    mesh = nodes.store(
        mesh, "velocity", "FLOAT_VECTOR", nodes.vector("SCALE", step, inputs["Rate"])
    )
    mesh = nodes.remove_matching(mesh, bodies.BONE.format("*"), bodies.WEIGHT.format("*"))
    nodes.tree.links.new(nodes.geo("GeometryToInstance", mesh), end.inputs["Generation_0"])
    return end.outputs["Generation_0"]
