"""Agents that stand in the start area before any bake, so that the look can be set."""

from __future__ import annotations

import math
from typing import Any

import bpy

from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value
from ...nodes.scene_nodes import UNIT_SCALE
from ...scene import simulation

_PLACES = {"Start": "spawn", "Goal": "goal", "Ground": "ground"}
_TYPES = {"Object": bpy.types.Object, "Collection": bpy.types.Collection}
WIRING: playback.Wiring = {
    "Count": ("Int", 0),
    "Size": ("Float", 1.0),
    "Size Random": ("Float", 0.0),
    **{f"{place} {kind}": (kind, None) for place in _PLACES for kind in _TYPES},
}

_MAX_COUNT = 2000
#: Metres between agents round an empty, and the height above an area at which its ground may lie.
_SPACING, _HEADROOM = 0.9, 2.0


def inputs_of(obj: bpy.types.Object, shown: bool) -> dict[str, Any]:
    """Return the values of `WIRING`. A crowd that plays a bake depends on none of the objects."""
    crowd = simulation.stored(obj)
    values = {"Count": crowd.count, "Size": crowd.size, "Size Random": crowd.size_random}
    for place, name in _PLACES.items():
        target = getattr(crowd, name) or (crowd.leader if name == "goal" else None)
        is_circular = target == obj or obj in list(getattr(target, "all_objects", ()))
        for kind, base in _TYPES.items():
            fits = shown and isinstance(target, base) and not is_circular
            values[f"{place} {kind}"] = target if fits else None
    return values


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return points as `playback` makes them from a frame. They show only in the viewport."""
    count = nodes.math("MINIMUM", inputs["Count"], _MAX_COUNT)
    per_metre = nodes.math("DIVIDE", 1, inputs[UNIT_SCALE])
    start, start_centres = _place(nodes, inputs, "Start")
    spacing = nodes.math("MULTIPLY", nodes.math("MULTIPLY", inputs["Size"], _SPACING), per_metre)
    own = nodes.geo(
        "Points", 1, nodes.out("FunctionNodeSeparateTransform", cache_nodes.own_matrix(nodes))
    )
    start_centres = nodes.switch("GEOMETRY", _count(nodes, start_centres), own, start_centres)
    on_faces = _on_faces(nodes, start, count)
    rings = _round_centres(nodes, start_centres, count, spacing)
    points = nodes.switch("GEOMETRY", _count(nodes, on_faces), rings, on_faces)

    position, goals = nodes.geo("InputPosition"), _place(nodes, inputs, "Goal")[1]
    goal = nodes.row(goals, "FLOAT_VECTOR", position, nodes.geo("SampleNearest", goals))
    x, y, _ = nodes.xyz(nodes.vector("SUBTRACT", goal, position))
    anyhow = nodes.random(1, 0.0, math.tau)
    heading = nodes.switch("FLOAT", _count(nodes, goals), anyhow, nodes.math("ARCTAN2", y, x))
    points = nodes.store(points, "heading", "FLOAT", heading)

    ground, placed = _place(nodes, inputs, "Ground")[0], position
    for height in (1e4, _HEADROOM):
        above = nodes.vector("MULTIPLY_ADD", (0, 0, height), per_metre, position)
        ray = nodes.node("GeometryNodeRaycast", ground, Source_Position=above, Ray_Length=1e9)
        placed = nodes.switch("VECTOR", ray["Is Hit"], placed, ray["Hit Position"])
    points = nodes.geo(
        "SetPosition", points, Position=nodes.vector("SCALE", placed, inputs[UNIT_SCALE])
    )

    factor = nodes.math("MULTIPLY_ADD", nodes.random(2, -1.0, 1.0), inputs["Size Random"], 1)
    points = nodes.store(points, "size", "FLOAT", nodes.math("MULTIPLY", inputs["Size"], factor))
    characters = nodes.geo("AttributeDomainSize", inputs["Characters"], component="INSTANCES")
    character = nodes.math("MODULO", nodes.geo("InputIndex"), characters)
    points = nodes.geo("SetID", nodes.store(points, "character", "FLOAT", character))
    return nodes.switch("GEOMETRY", nodes.geo("IsViewport"), None, points)


def _count(nodes: Builder, points: Value) -> Value:
    return nodes.geo("AttributeDomainSize", points, component="POINTCLOUD")


def _place(nodes: Builder, inputs: dict[str, Value], place: str) -> tuple[Value, Value]:
    """Return a place's geometry in the world, and a point at the origin of each of its objects."""
    lone = nodes.node("GeometryNodeObjectInfo", inputs[f"{place} Object"], True)
    moved = nodes.geo("SetInstanceTransform", lone["Geometry"], Transform=lone["Transform"])
    objects = nodes.join(moved, nodes.geo("CollectionInfo", inputs[f"{place} Collection"], True))
    return nodes.geo("RealizeInstances", objects), nodes.geo("InstancesToPoints", objects)


def _on_faces(nodes: Builder, mesh: Value, count: Value) -> Value:
    is_floor = nodes.math(
        "GREATER_THAN", nodes.math("ABSOLUTE", nodes.xyz(nodes.geo("InputNormal"))[2]), 0.5
    )
    area = nodes.node(
        "GeometryNodeAttributeStatistic",
        mesh,
        is_floor,
        nodes.geo("InputMeshFaceArea"),
        domain="FACE",
    )["Sum"]
    density = nodes.math("DIVIDE", count, area)
    points = nodes.geo(
        "DistributePointsOnFaces",
        mesh,
        is_floor,
        distribute_method="POISSON",
        Distance_Min=nodes.math("MULTIPLY", nodes.math("INVERSE_SQRT", density), 0.6),
        Density_Max=nodes.math("MULTIPLY", density, 10),
    )
    points = nodes.geo("SortElements", points, Sort_Weight=nodes.random(3))
    is_spare = nodes.math("GREATER_THAN", nodes.math("ADD", nodes.geo("InputIndex"), 0.5), count)
    return nodes.geo("DeleteGeometry", points, is_spare)


def _round_centres(nodes: Builder, centres: Value, count: Value, spacing: Value) -> Value:
    """Return points in a sunflower's spiral round each centre."""
    index, many = nodes.geo("InputIndex"), _count(nodes, centres)
    turn = nodes.math("ADD", nodes.math("FLOOR", nodes.math("DIVIDE", index, many)), 0.5)
    angle = nodes.math("MULTIPLY", turn, math.pi * (3 - math.sqrt(5)))
    way = nodes.shade("CombineXYZ", nodes.math("COSINE", angle), nodes.math("SINE", angle))
    reach = nodes.math("SQRT", nodes.math("DIVIDE", turn, math.pi))
    which = nodes.math("MODULO", index, many)
    centre = nodes.row(centres, "FLOAT_VECTOR", nodes.geo("InputPosition"), which)
    offset = nodes.vector("SCALE", way, nodes.math("MULTIPLY", reach, spacing))
    return nodes.geo("Points", count, nodes.vector("ADD", centre, offset))
