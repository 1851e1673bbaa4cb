"""The orbit's node group. It has only stock nodes, so a bake plays without the add-on."""

from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return a ball on each cached point. `inputs` has every Look setting, by its label."""
    points = cache_nodes.play_points(nodes, inputs, cache_nodes.bake_time(nodes, inputs))
    ball = nodes.geo("MeshIcoSphere", inputs["Size"])
    balls = nodes.geo("InstanceOnPoints", points, Instance=ball)
    return cache_nodes.into_object_space(nodes, balls)  # The cache is in the world.
