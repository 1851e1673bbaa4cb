"""The crowd's node group: a point for each agent."""

from __future__ import annotations

from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value

WIRING: playback.Wiring = {}


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    frame = nodes.math("ROUND", cache_nodes.bake_time(nodes, inputs))
    file = cache_nodes.import_frame(nodes, cache_nodes.files_to_play(nodes, inputs), frame)
    points = cache_nodes.points_with_ids(nodes, file)
    markers = nodes.geo("InstanceOnPoints", points, Instance=nodes.geo("MeshCube", (0.3,) * 3))
    return cache_nodes.into_object_space(nodes, markers)
