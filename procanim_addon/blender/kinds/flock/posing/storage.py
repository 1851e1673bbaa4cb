"""Stores poses as a hidden collection with a child for each, which is what the nodes instance.

A herd has hundreds of poses, and a file holds every mesh in full. So those of one variant share a
mesh, and a modifier on each takes its own positions from one long list.
"""

from __future__ import annotations

import bpy
import numpy as np

from ....assets import models
from ....base import compat
from ....base.bulk import column
from ....nodes.builder import Builder
from .shapes import Pose

_GROUP = ".ProcAnim Pose"


def collection(variants: list[list[Pose]]) -> bpy.types.Collection:
    """Return a new collection of each variant's poses in turn."""
    found = models.new_collection("poses")
    holder = bpy.data.objects.new(found.name, models.snapshot(bpy.data.meshes.new(found.name)))
    shared: dict[tuple, bpy.types.Mesh] = {}
    firsts, total, group = {}, 0, _group()
    points, first = (group.interface.items_tree[name].identifier for name in ("Points", "First"))
    # Objects are far quicker to make than collections, but the nodes do not sort a mixture.
    is_plain = all(len(pose.meshes) == 1 for poses in variants for pose in poses)
    numbered = [(variant, pose) for variant, poses in enumerate(variants) for pose in poses]
    for index, (variant, pose) in enumerate(numbered):
        if pose not in firsts:
            firsts[pose], total = total, total + len(pose.points)
        name, parent, start = f"{found.name} {index:05}", found, firsts[pose]
        if not is_plain:
            found.children.link(parent := bpy.data.collections.new(name))
        for piece, mesh in enumerate(pose.meshes):
            corners = column(mesh.loops, "vertex_index", "i4").tobytes()
            if (key := (variant, piece, len(mesh.vertices), corners)) not in shared:
                shared[key] = models.snapshot(mesh.copy())
            part = bpy.data.objects.new(name, shared[key])
            part.parent, modifier = holder, part.modifiers.new("Pose", "NODES")
            modifier.node_group = group
            compat.set_input(modifier, points, holder)
            compat.set_input(modifier, first, start)
            parent.objects.link(part)
            start += len(mesh.vertices)
    holder.data.vertices.add(total)
    positions = np.vstack([pose.points for pose in firsts]).astype(np.float32)
    holder.data.vertices.foreach_set("co", positions.ravel())
    return found


def _group() -> bpy.types.NodeTree:
    if group := bpy.data.node_groups.get((_GROUP, None)):
        return group
    group = bpy.data.node_groups.new(_GROUP, "GeometryNodeTree")
    group.interface.new_socket("Posed", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    for name, kind in (("Mesh", "Geometry"), ("Points", "Object"), ("First", "Int")):
        group.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
    nodes = Builder(group)
    inputs = nodes.node("NodeGroupInput")
    points = nodes.node("GeometryNodeObjectInfo", inputs["Points"])["Geometry"]
    index = nodes.out("FunctionNodeIntegerMath", nodes.geo("InputIndex"), inputs["First"])
    position = nodes.row(points, "FLOAT_VECTOR", nodes.geo("InputPosition"), index)
    nodes.node("NodeGroupOutput", nodes.geo("SetPosition", inputs["Mesh"], Position=position))
    nodes.arrange()
    return group
