"""Meshes to sample, and the jobs that come of them."""

from typing import NamedTuple

import bpy
import numpy as np

from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.nodes.builder import Builder
from procanim_addon.core.base.job import Chunk, Job
from support.helpers import go_to, key


def mesh(name="cube", **options):
    getattr(bpy.ops.mesh, f"primitive_{name}_add")(**options)
    return bpy.context.object


def collection(name, *members, parent=None):
    made = bpy.data.collections.new(name)
    (parent or bpy.context.scene.collection).children.link(made)
    for member in members:
        for old in member.users_collection:
            old.objects.unlink(member)
        made.objects.link(member)
    return made


def swelling(obj, start=1, end=9):
    """Give it a shape key that doubles its size between two frames."""
    obj.shape_key_add()
    grown = obj.shape_key_add(from_mix=False)
    for point in grown.data:
        point.co *= 2
    key(grown, "value", start, 0.0)
    key(grown, "value", end, 1.0)
    return grown


def with_nodes(obj, build):
    """Add a node modifier with a number "Amount"; `build(nodes, inputs)` gives its geometry."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Amount", socket_type="NodeSocketFloat").default_value = 1
    nodes = Builder(tree)
    nodes.node("NodeGroupOutput", build(nodes, nodes.node("NodeGroupInput")))
    modifier = obj.modifiers.new("Nodes", "NODES")
    modifier.node_group = tree
    return modifier


class Sampled(NamedTuple):
    job: Job
    chunks: list[Chunk]


def sample(obj, start=1, end=12):
    """Return the job and its chunks."""
    with sampler(obj) as sample:
        job = sample.job(start, end)
        return Sampled(job, [sample.chunk(job, index) for index in range(job.chunk_count)])


def evaluated(obj, frame):
    """Return an object's vertices as Blender has them in the real scene."""
    go_to(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([vertex.co for vertex in shown.to_mesh().vertices])
