"""Reads each boid's model and transform from the flock's own playback nodes."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ....core.base.errors import InputError
from ...base.scratch import Helpers, go_to
from ...nodes import playback
from ...nodes.builder import Builder, Value
from ...sampling.mesh_proxy import floats_of, vertices_of
from ...usd.playback_copy import playback_copy
from .playback import RANDOM_ATTRIBUTE

_POSE, _SIZE, _ROTATION = "procanim_pose", "procanim_size", "procanim_turn"


@dataclass(frozen=True)
class Boids:
    """A frame of a flock as it is drawn, in the world."""

    position: np.ndarray
    rotation: np.ndarray  # w, x, y, z.
    scale: np.ndarray
    pose: np.ndarray  # An index into `Instances.poses`.
    random: np.ndarray


class Instances:
    """A flock as it is drawn.

    In a copy of the node group, the inputs of Instance on Points are wired to the output.
    """

    def __init__(self, obj: bpy.types.Object, made: Helpers, retimed: bool) -> None:
        self._scene, self._copy = made.scene, playback_copy(obj, made, retimed, {})
        modifier = playback.require_modifier(self._copy)
        self.poses_each = playback.get_input(modifier, "Poses")
        count = self.poses_each * playback.get_input(modifier, "Variants")
        tree = modifier.node_group = made.keep(modifier.node_group.copy())
        nodes, (output, sockets) = Builder(tree), _instancer_sockets(tree)

        chosen = nodes.math("COMPARE", nodes.geo("InputIndex"), 0, 0.5)
        pose = nodes.geo("SeparateGeometry", sockets["Instance"], chosen, domain="INSTANCE")
        tree.links.new(nodes.geo("RealizeInstances", pose), output)
        #: A mesh for each pose of each variant, which goes when the helpers do.
        self.poses: list[bpy.types.Mesh] = []
        for index in range(count):
            chosen.node.inputs[1].default_value = index
            shown = self._evaluated(self._scene.frame_start)
            self.poses.append(made.keep(bpy.data.meshes.new_from_object(shown)))

        points = nodes.store(sockets["Points"], _POSE, "FLOAT", sockets["Instance Index"])
        points = nodes.store(points, _SIZE, "FLOAT", sockets["Scale"])
        tree.links.new(nodes.store(points, _ROTATION, "QUATERNION", sockets["Rotation"]), output)

    def _evaluated(self, frame: int) -> bpy.types.Object:
        return self._copy.evaluated_get(go_to(self._scene, frame))

    def at(self, frame: int) -> Boids:
        """Evaluate the boids at a frame."""
        mesh = self._evaluated(frame).data
        orientations = np.empty((len(mesh.vertices), 4), np.float32)
        mesh.attributes[_ROTATION].data.foreach_get("value", orientations.ravel())
        size, pose, random = (floats_of(mesh, n) for n in (_SIZE, _POSE, RANDOM_ATTRIBUTE))
        return Boids(
            vertices_of(mesh), orientations, size, pose.astype(int) % len(self.poses), random
        )


def _instancer_sockets(tree: bpy.types.NodeTree) -> tuple[Value, dict[str, Value]]:
    """Return the group's output, and what feeds each input of Instance on Points."""
    by_type = {node.bl_idname: node for node in reversed(tree.nodes)}
    try:
        inputs = by_type["GeometryNodeInstanceOnPoints"].inputs
        names = ("Points", "Instance", "Instance Index", "Rotation", "Scale")
        sockets = {name: inputs[name].links[0].from_socket for name in names}
        return by_type["NodeGroupOutput"].inputs[0], sockets
    except (KeyError, IndexError):
        raise InputError(
            "its node group has been edited, and no longer says how the boids are drawn. "
            "Remove the modifier and bake again."
        ) from None
