"""The orbit's Blender side."""

import bpy

from ....core.base.job import Arrays
from ....core.solvers.orbit.settings import MATRIX
from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value
from ...sampling.samples import Samples
from ...scene import simulation
from ..adapters import Adapter


class OrbitAdapter(Adapter):
    def ensure_playback(self, obj: bpy.types.Object) -> None:
        simulation.add_playback(obj, {}, _build)

    def animated(self, obj: bpy.types.Object, samples: Samples) -> Arrays:
        return {MATRIX: samples.matrices[obj]}


def _build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    points = cache_nodes.play_points(nodes, inputs, cache_nodes.bake_time(nodes, inputs))
    balls = nodes.geo(
        "InstanceOnPoints", points, Instance=nodes.geo("MeshIcoSphere", inputs["Size"])
    )
    return cache_nodes.into_object_space(nodes, balls)


ADAPTER = OrbitAdapter()
