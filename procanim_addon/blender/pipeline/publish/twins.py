"""Reads what a simulation's own nodes make of its bake, from a copy of it in a scratch scene."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ...bake.usd_rewiring import FROM_USD, READERS
from ...base.scratch import Helpers, go_to
from ...kinds.flock.playback import RANDOM_ATTRIBUTE
from ...nodes import playback
from ...nodes.builder import Builder, Value
from ...sampling.mesh_proxy import floats_of, vertices_of

_POSE, _SIZE, _TURN = "procanim_pose", "procanim_size", "procanim_turn"


def twin(
    obj: bpy.types.Object, made: Helpers, retimed: bool, inputs: dict[str, Any]
) -> bpy.types.Object:
    """A copy with only the playback, of all the cache's points, and with these inputs."""
    copy = made.link(obj.copy())
    copy.procanim.kind, copy.hide_viewport = "", False  # No handler is to take it for a duplicate.
    modifier = playback.require_modifier(copy)
    for other in [other for other in copy.modifiers if other != modifier]:
        copy.modifiers.remove(other)
    modifier.show_viewport = True
    fixed = {"Thin Viewport": False, **inputs}
    fixed |= {} if retimed else {"Time Offset": 0.0, "Speed": 1.0}
    fixed |= {READERS: None, FROM_USD: False} if playback.has_input(modifier, READERS) else {}
    playback.set_inputs(modifier, fixed)
    for label in fixed if copy.animation_data else ():
        if isinstance(fixed[label], float | bool):  # A driver has the last word over any keys.
            path = playback.input_path(modifier, label)
            playback.drive(copy, path, copy, repr(float(fixed[label])), {})
    return copy


@dataclass(frozen=True)
class Boids:
    """A frame of a flock as it is drawn, in the world."""

    position: np.ndarray
    rotation: np.ndarray  # w, x, y, z.
    scale: np.ndarray
    pose: np.ndarray  # An index into `Flock.poses`.
    random: np.ndarray


class Flock:
    """It taps what goes into the node that puts the models on the points."""

    def __init__(self, obj: bpy.types.Object, made: Helpers, retimed: bool) -> None:
        self._scene, self._twin = made.scene, twin(obj, made, retimed, {})
        modifier = playback.require_modifier(self._twin)
        self.poses_each = playback.get_input(modifier, "Poses")
        count = self.poses_each * playback.get_input(modifier, "Variants")
        tree = modifier.node_group = made.keep(modifier.node_group.copy())
        nodes, (output, taps) = Builder(tree), _taps(tree)

        chosen = nodes.math("COMPARE", nodes.geo("InputIndex"), 0, 0.5)
        pose = nodes.geo("SeparateGeometry", taps["Instance"], chosen, domain="INSTANCE")
        tree.links.new(nodes.geo("RealizeInstances", pose), output)
        #: A mesh for each pose of each variant, which goes when the helpers do.
        self.poses: list[bpy.types.Mesh] = []
        for index in range(count):
            chosen.node.inputs[1].default_value = index
            shown = self._evaluated(self._scene.frame_start)
            self.poses.append(made.keep(bpy.data.meshes.new_from_object(shown)))

        points = nodes.store(taps["Points"], _POSE, "FLOAT", taps["Instance Index"])
        points = nodes.store(points, _SIZE, "FLOAT", taps["Scale"])
        tree.links.new(nodes.store(points, _TURN, "QUATERNION", taps["Rotation"]), output)

    def _evaluated(self, frame: int) -> bpy.types.Object:
        return self._twin.evaluated_get(go_to(self._scene, frame))

    def at(self, frame: int) -> Boids:
        mesh = self._evaluated(frame).data
        turns = np.empty((len(mesh.vertices), 4), np.float32)
        mesh.attributes[_TURN].data.foreach_get("value", turns.ravel())
        size, pose, random = (floats_of(mesh, n) for n in (_SIZE, _POSE, RANDOM_ATTRIBUTE))
        return Boids(vertices_of(mesh), turns, size, pose.astype(int) % len(self.poses), random)


def _taps(tree: bpy.types.NodeTree) -> tuple[Value, dict[str, Value]]:
    by_type = {node.bl_idname: node for node in reversed(tree.nodes)}
    try:
        inputs = by_type["GeometryNodeInstanceOnPoints"].inputs
        names = ("Points", "Instance", "Instance Index", "Rotation", "Scale")
        taps = {name: inputs[name].links[0].from_socket for name in names}
        return by_type["NodeGroupOutput"].inputs[0], taps
    except (KeyError, IndexError):
        raise InputError(
            "its node group has been edited, and no longer says how the boids are drawn. "
            "Remove the modifier and bake again."
        ) from None
