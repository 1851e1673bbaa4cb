"""Nodes that draw the points: as they are, or as streaks, billboards or meshes, in world space."""

from __future__ import annotations

import math

from ...assets import models, shapes
from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value
from . import particles, tumbling
from .paint.tint import UV_MAP, with_uv_map
from .particles import Inputs

#: From 0 at a streak's head to 1 at its tail.
ALONG_STREAK = "streak"

_FAR_IN_FRONT = (0.0, -1e6, 0.0)
_STREAK = ("Points", "Speed", "Streak Time", "Frame Rate")


def _material(nodes: Builder, inputs: Inputs) -> tuple[Value, Value]:
    """Return the material to use, and whether it is the ready one because none was chosen."""
    unset = nodes.is_unset(inputs["Material"])
    return nodes.switch("MATERIAL", unset, inputs["Material"], inputs["Ready Material"]), unset


def _blurred(nodes: Builder, geometry: Value, playback_speed: Value) -> Value:
    """Store `velocity` scaled to the playback speed, since Cycles blurs by that attribute."""
    shown = nodes.vector("SCALE", particles.velocity(nodes), playback_speed)
    return nodes.store(geometry, "velocity", "FLOAT_VECTOR", shown)


def _heading(nodes: Builder) -> Value:
    """Return the rotation that points +X along the velocity, with +Z as near to up as possible."""
    axes = {"primary_axis": "X", "secondary_axis": "Z"}
    return nodes.out("FunctionNodeAxesToRotation", particles.velocity(nodes), (0, 0, 1), **axes)


def _joined_copies(nodes: Builder, points: Value, mesh: Value, rotation: Value) -> Value:
    size = nodes.geo("InputRadius")
    copies = nodes.geo("InstanceOnPoints", points, Instance=mesh, Rotation=rotation, Scale=size)
    return nodes.geo("RealizeInstances", copies)


def points(nodes: Builder, inputs: Inputs) -> Value:
    cloud = with_uv_map(nodes, _blurred(nodes, inputs["Points"], inputs["Speed"]), "POINT")
    return nodes.geo("SetMaterial", cloud, Material=inputs["Paint"])


def streaks(nodes: Builder, inputs: Inputs) -> Value:
    """Draw streaks. With very many particles, a thin viewport draws most as points instead."""
    every = inputs["Points"]
    count = nodes.geo("AttributeDomainSize", every, component="POINTCLOUD")
    share = nodes.math("DIVIDE", cache_nodes.MAX_JOINED, count)
    chosen = nodes.math("LESS_THAN", nodes.random(13), share)
    some, rest = nodes.node("GeometryNodeSeparateGeometry", every, chosen).values()
    too_many = cache_nodes.too_many_to_join(nodes, inputs, count)
    given = inputs | {"Points": nodes.switch("GEOMETRY", too_many, every, some)}
    mesh = nodes.group(".ProcAnim Drops", _drops, given, "Paint", *_STREAK)
    mixed = nodes.join(mesh, points(nodes, inputs | {"Points": rest}))
    return nodes.switch("GEOMETRY", too_many, mesh, mixed)


def _drops(nodes: Builder, inputs: Inputs) -> Value:
    """Draw an octahedron round each particle, with its rear corner stretched into a tail."""
    drop = nodes.geo("MeshUVSphere", 4, 2, 1.0)
    rear = nodes.math("LESS_THAN", nodes.xyz(nodes.geo("InputPosition"))[2], -0.5)
    drop = nodes.geo("SetShadeSmooth", nodes.store(drop, ALONG_STREAK, "FLOAT", rear))
    drop = nodes.geo("SetMaterial", drop, Material=inputs["Paint"])

    flight, speed = nodes.attribute("flight"), nodes.attribute("speed")
    seconds = nodes.math("MINIMUM", inputs["Streak Time"], flight)
    # The corner is one radius back already.
    more = nodes.math("SUBTRACT", nodes.math("DIVIDE", nodes.geo("InputRadius"), speed), seconds)
    tail = nodes.vector("SCALE", particles.velocity(nodes), nodes.math("MINIMUM", more, 0.0))
    # Nor may motion blur smear a tail back past the bounce, with a shutter of up to a frame.
    spare = nodes.math("MULTIPLY", nodes.math("SUBTRACT", flight, seconds), inputs["Frame Rate"])
    playback_speed = nodes.math("MINIMUM", nodes.math("MULTIPLY", spare, 2.0), inputs["Speed"])
    heads = nodes.store(inputs["Points"], "tail", "FLOAT_VECTOR", tail)
    heads = nodes.store(heads, "tail_axis", "FLOAT_VECTOR", particles.velocity(nodes))

    axis = nodes.attribute("tail_axis", "FLOAT_VECTOR")
    rotation = nodes.out("FunctionNodeAlignRotationToVector", Vector=axis)
    mesh = _joined_copies(nodes, _blurred(nodes, heads, playback_speed), drop, rotation)
    offset = nodes.attribute("tail", "FLOAT_VECTOR")
    mesh = nodes.geo("SetPosition", mesh, nodes.attribute(ALONG_STREAK), Offset=offset)
    return with_uv_map(nodes, nodes.remove_matching(mesh, "tail*"), "CORNER")


def billboards(nodes: Builder, inputs: Inputs) -> Value:
    """Draw a square round each particle, facing the scene's camera or else the front view."""
    grid = nodes.node("GeometryNodeMeshGrid", 2.0, 2.0, 2, 2)
    square = nodes.store(grid["Mesh"], UV_MAP, "FLOAT2", grid["UV Map"], domain="CORNER")
    square = nodes.geo("SetMaterial", square, Material=inputs["Paint"])

    camera = nodes.node("GeometryNodeObjectInfo", nodes.geo("InputActiveCamera"))
    exists = nodes.vector("LENGTH", camera["Scale"])
    eye = nodes.switch("VECTOR", exists, _FAR_IN_FRONT, camera["Location"])
    up = nodes.out("FunctionNodeRotateVector", (0, 1, 0), camera["Rotation"])
    up = nodes.switch("VECTOR", exists, (0, 0, 1), up)
    toward = nodes.vector("SUBTRACT", eye, nodes.geo("InputPosition"))
    facing = nodes.out("FunctionNodeAxesToRotation", toward, up, secondary_axis="Y")
    spin = nodes.math("MULTIPLY", nodes.random(8, -math.tau, math.tau), inputs["Spin"])
    start = nodes.math("MULTIPLY", nodes.random(9, -math.pi, math.pi), inputs["Random Turn"])
    angle = nodes.math("MULTIPLY_ADD", spin, nodes.attribute("age"), start)
    own_rotation = nodes.out("FunctionNodeAxisAngleToRotation", (0, 0, 1), angle)
    rotation = nodes.out("FunctionNodeRotateRotation", facing, own_rotation, rotation_space="LOCAL")

    # EEVEE blends the faces of a mesh in their order, so the furthest go first.
    nearness = nodes.math("MULTIPLY", nodes.vector("LENGTH", toward), -1.0)
    ordered = nodes.geo("SortElements", inputs["Points"], Sort_Weight=nearness)
    ordered = nodes.store(ordered, "own_centre", "FLOAT_VECTOR", nodes.geo("InputPosition"))
    velocity = particles.velocity(nodes)
    seen = nodes.vector("SUBTRACT", velocity, nodes.vector("PROJECT", velocity, toward))
    ordered = nodes.store(ordered, "own_way", "FLOAT_VECTOR", seen)
    mesh = _joined_copies(nodes, _blurred(nodes, ordered, inputs["Speed"]), square, rotation)

    centre, direction = (
        nodes.attribute(name, "FLOAT_VECTOR") for name in ("own_centre", "own_way")
    )
    along = nodes.vector(
        "PROJECT", nodes.vector("SUBTRACT", nodes.geo("InputPosition"), centre), direction
    )
    offset = nodes.vector("SCALE", along, inputs["Stretch"])
    return nodes.remove_matching(nodes.geo("SetPosition", mesh, Offset=offset), "own_*")


def meshes(nodes: Builder, inputs: Inputs) -> Value:
    """Instance a model on each particle. "Orientation" is an index into `look.ORIENTATIONS`."""
    poses = nodes.geo("CollectionInfo", inputs["Models"], True, True)
    painted = nodes.geo("SetMaterial", poses, Material=inputs["Paint"])
    keeps_own = nodes.math("GREATER_THAN", inputs["No Material"], inputs["Built In"])

    orientation, plain = inputs["Orientation"], inputs["Points"]
    tumbled = nodes.group(".ProcAnim Tumble", tumbling.rotated, inputs, *tumbling.INPUTS)
    angles = nodes.attribute(tumbling.ROTATION, "FLOAT_VECTOR")  # Zero where there is none.
    own_rotation = nodes.out("FunctionNodeEulerToRotation", angles)
    heading, baked = _heading(nodes), particles.rotation(nodes)
    rolled = nodes.switch("ROTATION", baked.node.outputs["Exists"], heading, baked)
    unit = nodes.switch("FLOAT", inputs["Built In"], 1.0, 1 / shapes.RADIUS)
    age = nodes.attribute("age")
    cycles = nodes.math("MULTIPLY_ADD", age, inputs["Cycles a Second"], nodes.random(3))
    return nodes.geo(
        "InstanceOnPoints",
        nodes.choose("GEOMETRY", orientation, plain, tumbled, plain, plain),
        Instance=nodes.switch("GEOMETRY", keeps_own, painted, poses),
        Pick_Instance=True,
        Instance_Index=models.child_index(nodes, inputs, cycles),
        Rotation=nodes.choose("ROTATION", orientation, heading, own_rotation, own_rotation, rolled),
        Scale=nodes.math("MULTIPLY", nodes.geo("InputRadius"), unit),
    )


#: In the order of `look.FORMS` and then the meshes, each with the inputs that it adds.
_FORMS = (
    (points, ("Points", "Speed")),
    (streaks, (*_STREAK, "Thin Viewport")),
    (billboards, ("Points", "Speed", "Random Turn", "Spin", "Stretch")),
    (meshes, (*tumbling.INPUTS, *models.WIRING, "Orientation", "No Material")),
)


def drawn(nodes: Builder, inputs: Inputs) -> Value:
    """Return the particles in the form that the "Form" input chooses."""
    paint, unset = _material(nodes, inputs)
    given = inputs | {"Paint": paint, "No Material": unset}
    forms = [
        nodes.group(f".ProcAnim Draw {form.__name__.title()}", form, given, "Paint", *wanted)
        for form, wanted in _FORMS
    ]
    return nodes.choose("GEOMETRY", inputs["Form"], *forms)
