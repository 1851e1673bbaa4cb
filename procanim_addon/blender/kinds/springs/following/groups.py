"""The node groups of a driver and of its followers.

A follower reads its driver's geometry and not the cache, so it shows whatever that plays: any take,
a live preview, or slow motion. Its own points are bound afresh on each evaluation, so nothing is
stored on it and it can be edited freely.
"""

from __future__ import annotations

from collections.abc import Callable

import bpy

from ....nodes import cache_nodes
from ....nodes.builder import Builder, Value
from ....scene.followers import DRIVER, DRIVES, FOLLOWS, REST_SHAPE
from ..drawing import STRAIN
from . import groom, surface

#: On the rest shape: the matrix from the follower's own space to that of the rest shape.
TO_REST = "to_rest"
MISMATCH = "The driver is missing or has changed, so this is left as it is. Bake the driver again"

_VERSION = 1
_POSITION, _KEY = "procanim_simulated", "procanim_vertex"


def for_driver() -> bpy.types.NodeTree:
    return _group("ProcAnim Drive", DRIVES, (), _recorded)


def for_follower(of_guides: bool) -> bpy.types.NodeTree:
    name, carried = ("Guides", groom.carried) if of_guides else ("Surface", surface.carried)

    def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
        return _followed(nodes, inputs, f"ProcAnim Carry by {name}", carried)

    return _group(f"ProcAnim Follow {name}", FOLLOWS, (DRIVER, REST_SHAPE), build)


def _group(
    name: str, mark: str, objects: tuple[str, ...], build: Callable[..., Value]
) -> bpy.types.NodeTree:
    """Return the file's group of this name, which is built on first use."""
    version = f"{name} {_VERSION}"
    for group in bpy.data.node_groups:
        if group.get(mark) == version and not group.library:
            return group
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    group[mark], group.is_modifier = version, True
    for side in ("OUTPUT", "INPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    for label in objects:
        group.interface.new_socket(label, socket_type="NodeSocketObject")
    nodes = Builder(group)
    nodes.node("NodeGroupOutput", build(nodes, nodes.node("NodeGroupInput")))
    nodes.arrange()
    return group


def _key(nodes: Builder) -> Value:
    """Return a vector that stands for a vertex's index, and that no blend of others equals."""
    index = nodes.geo("InputIndex")
    return nodes.out(
        "FunctionNodeRandomValue", (1, 1, 1), (2, 2, 2), ID=index, data_type="FLOAT_VECTOR"
    )


def _recorded(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Store the simulated positions, which later modifiers such as Subdivision would change."""
    geometry = nodes.store(inputs["Geometry"], _KEY, "FLOAT_VECTOR", _key(nodes))
    geometry = nodes.store(geometry, _POSITION, "FLOAT_VECTOR", nodes.geo("InputPosition"))
    # Drawn springs are other vertices than the simulated ones.
    strain = nodes.node("GeometryNodeInputNamedAttribute", STRAIN, data_type="FLOAT")
    drawn = nodes.row(inputs["Geometry"], "BOOLEAN", strain["Exists"], 0)
    return nodes.switch("GEOMETRY", drawn, geometry, inputs["Geometry"])


def _point_count(nodes: Builder, geometry: Value) -> Value:
    """Count the points of the mesh or, with none, of the curves."""
    vertices = cache_nodes.point_count(nodes, geometry)
    points = nodes.geo("AttributeDomainSize", geometry, component="CURVE")
    return nodes.switch("INT", vertices, points, vertices)


def _simulated(nodes: Builder, inputs: dict[str, Value]) -> dict[str, Value]:
    """Return the driver's simulated vertices as "Points" in the world, and if any is "Missing"."""
    shown, count = inputs["Shown"], _point_count(nodes, inputs["Rest"])
    stored, position = nodes.attribute(_KEY, "FLOAT_VECTOR"), nodes.geo("InputPosition")
    wanted = nodes.geo("Points", count, _key(nodes))

    def gathered(index: Value) -> tuple[Value, Value]:
        error = nodes.vector("DISTANCE", nodes.row(shown, "FLOAT_VECTOR", stored, index), position)
        wrong = nodes.math("GREATER_THAN", error, 1e-5)
        missing = nodes.node("GeometryNodeAttributeStatistic", wanted, wrong, 1.0)["Sum"]
        local = nodes.row(shown, "FLOAT_VECTOR", nodes.attribute(_POSITION, "FLOAT_VECTOR"), index)
        world = nodes.out("FunctionNodeTransformPoint", local, inputs["Matrix"])
        return nodes.geo("SetPosition", wanted, Position=world), missing

    # Most modifiers keep the vertices that they are given, and add theirs at the end.
    in_order, reordered = gathered(nodes.geo("InputIndex"))
    keys = nodes.geo("Points", _point_count(nodes, shown), nodes.row(shown, "FLOAT_VECTOR", stored))
    found, missing = gathered(nodes.geo("SampleNearest", keys, position))
    missing = nodes.switch("FLOAT", reordered, 0.0, missing)
    return {
        "Points": nodes.switch("GEOMETRY", reordered, in_order, found),
        "Missing": nodes.switch("BOOLEAN", count, True, missing),
    }


def _followed(
    nodes: Builder, inputs: dict[str, Value], name: str, carried: Callable[..., Value]
) -> Value:
    """Move the geometry into the rest shape's space, carry it from there, and move it back."""
    driver = nodes.node("GeometryNodeObjectInfo", inputs[DRIVER])
    rest = nodes.node("GeometryNodeObjectInfo", inputs[REST_SHAPE])["Geometry"]
    known = {"Rest": rest, "Shown": driver["Geometry"], "Matrix": driver["Transform"]}
    known |= nodes.group("ProcAnim Driver Points", _simulated, known)

    position = nodes.geo("InputPosition")
    to_rest = nodes.row(rest, "FLOAT4X4", nodes.attribute(TO_REST, "FLOAT4X4"), 0)
    at_rest = nodes.out("FunctionNodeTransformPoint", position, to_rest)
    # An instance, such as a button, has to be real to bend with the cloth.
    own = nodes.geo("RealizeInstances", inputs["Geometry"])
    known["Geometry"] = nodes.geo("SetPosition", own, Position=at_rest)
    moved = nodes.group(name, carried, known, "Geometry", "Rest", "Points", "Matrix")
    moved = nodes.geo("SetPosition", moved, Position=cache_nodes.to_object(nodes, position))
    mismatch = nodes.geo("Warning", known["Missing"], MISMATCH)
    return nodes.switch("GEOMETRY", mismatch, moved, inputs["Geometry"])
