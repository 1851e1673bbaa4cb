"""Nodes that the playback of explosions and of snow shares."""

from __future__ import annotations

from . import cache_nodes
from .builder import Builder, Value

#: The inputs that `extrapolated_points` reads.
TIMING = ["Files", "Viewport Files", "Thin Viewport", "First Frame", "Last Frame"]
TIMING += ["Time Offset", "Speed", "Frame Rate"]


def outline(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the edges of the domain, in the viewport only."""
    box = nodes.geo("BoundBox", inputs["Geometry"])
    edges = nodes.geo("DeleteGeometry", box, domain="FACE", mode="ONLY_FACE")
    return nodes.switch("GEOMETRY", nodes.geo("IsViewport"), None, edges)


def extrapolated_points(nodes: Builder, inputs: dict[str, Value], speed_unit: float) -> Value:
    """Return the nearest frame's points, extrapolated along their velocities.

    Their count holds while the shutter is open, which motion blur needs. `speed_unit` is the stored
    value of 1 m/s.
    """
    time = cache_nodes.bake_time(nodes, inputs)
    frame = nodes.math("FLOOR", nodes.math("ADD", time, 0.5))
    mesh = cache_nodes.import_frame(nodes, cache_nodes.files_to_play(nodes, inputs), frame)
    points = cache_nodes.points_with_ids(nodes, mesh)

    stored = cache_nodes.stored_velocity(nodes)
    velocity = nodes.vector("SCALE", stored, 1 / speed_unit)
    seconds = nodes.math("DIVIDE", nodes.math("SUBTRACT", time, frame), inputs["Frame Rate"])
    points = nodes.geo("SetPosition", points, Offset=nodes.vector("SCALE", velocity, seconds))
    shown = nodes.vector("SCALE", velocity, inputs["Speed"])
    points = nodes.store(points, "velocity", "FLOAT_VECTOR", shown)
    return nodes.remove_matching(points, "id_*", "vx*", "vy*", "vz*")
