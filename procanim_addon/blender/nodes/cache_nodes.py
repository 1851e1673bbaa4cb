"""The pieces that playback node groups are built from: the clock, the files and world space."""

from __future__ import annotations

from ...core.cache import ply
from .builder import Builder, Value

#: The most models that a thin viewport joins into one mesh, which takes 1 to 2 ms a thousand.
MAX_JOINED = 5000


def bake_time(nodes: Builder, inputs: dict[str, Value], frame: Value = None) -> Value:
    """Return the frame of the bake to show, after Time Offset and Speed, clamped to its range.

    That is for the scene's present frame, unless another is given.
    """
    first = inputs["First Frame"]
    if frame is None:
        frame = nodes.node("GeometryNodeInputSceneTime")["Frame"]
    elapsed = nodes.math("SUBTRACT", nodes.math("SUBTRACT", frame, first), inputs["Time Offset"])
    time = nodes.math("MULTIPLY_ADD", elapsed, inputs["Speed"], first)
    return nodes.shade("Clamp", time, first, inputs["Last Frame"])


def is_thin(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Test whether this is the viewport, and it may show less than a render does."""
    return nodes.math("MULTIPLY", nodes.geo("IsViewport"), inputs["Thin Viewport"])


def too_many_to_join(nodes: Builder, inputs: dict[str, Value], count: Value) -> Value:
    """Test whether this is a thin viewport, and `count` models are too many for one mesh."""
    return nodes.math(
        "MULTIPLY", is_thin(nodes, inputs), nodes.math("GREATER_THAN", count, MAX_JOINED)
    )


def files_to_play(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the start of the frames' paths: the thinned series in a thin viewport."""
    return nodes.switch("STRING", is_thin(nodes, inputs), inputs["Files"], inputs["Viewport Files"])


def play_points(nodes: Builder, inputs: dict[str, Value], time: Value) -> Value:
    """Return the cached points at any time, in world space, with `id`, `velocity`, `rotation`.

    The nearest frame is moved along its velocity. Between frames it is blended with the next
    nearest, row by row, so that slow motion has no steps.
    """
    files = files_to_play(nodes, inputs)
    nearest = nodes.math("FLOOR", nodes.math("ADD", time, 0.5))
    offset = nodes.math("SUBTRACT", time, nearest)
    second = nodes.math("ADD", nearest, nodes.math("SIGN", offset))
    near, far = import_frame(nodes, files, nearest), import_frame(nodes, files, second)

    velocity = stored_velocity(nodes)
    parts = [nodes.attribute(name) for name in ("qw", "qx", "qy", "qz")]
    scaled = (nodes.math("DIVIDE", part, ply.UNIT) for part in parts)
    rotation = nodes.out("FunctionNodeQuaternionToRotation", *scaled)
    step = nodes.vector("SCALE", velocity, nodes.math("DIVIDE", 1.0, inputs["Frame Rate"]))

    def position_from(frame: Value) -> Value:
        ahead = nodes.vector("SCALE", step, nodes.math("SUBTRACT", time, frame))
        return nodes.vector("ADD", nodes.geo("InputPosition"), ahead)

    def of_far(data_type: str, field: Value) -> Value:
        return nodes.geo("SampleIndex", far, field, nodes.geo("InputIndex"), data_type=data_type)

    here, there = position_from(nearest), of_far("FLOAT_VECTOR", position_from(second))
    # A point that jumped, as round a wrapping box, must not be drawn on its way across.
    reach = nodes.vector("LENGTH", step)
    reach = nodes.math("MULTIPLY", nodes.math("ADD", reach, of_far("FLOAT", reach)), 1.5)
    is_continuous = nodes.math("LESS_THAN", nodes.vector("DISTANCE", here, there), reach)
    weight = nodes.math("ABSOLUTE", offset)
    blended_rotation = nodes.mix("ROTATION", weight, rotation, of_far("QUATERNION", rotation))
    position = nodes.mix("VECTOR", nodes.math("MULTIPLY", weight, is_continuous), here, there)

    def posed(position: Value, rotation: Value) -> Value:
        points = nodes.store(near, "rotation", "QUATERNION", rotation)
        return nodes.geo("SetPosition", points, Position=position)

    # The switches keep the second file from being read on a whole frame, or used while missing.
    alone = posed(here, rotation)
    blended = nodes.switch(
        "GEOMETRY", same_count(nodes, near, far), alone, posed(position, blended_rotation)
    )
    points = nodes.switch("GEOMETRY", nodes.math("GREATER_THAN", weight, 1e-4), alone, blended)
    shown = nodes.vector("SCALE", velocity, inputs["Speed"])
    points = nodes.geo("SetID", nodes.store(points, "velocity", "FLOAT_VECTOR", shown))
    return nodes.remove(points, "vx", "vy", "vz", "qw", "qx", "qy", "qz")


def import_frame(nodes: Builder, files: Value, frame: Value) -> Value:
    number = nodes.out("FunctionNodeValueToString", frame, 0)
    return import_file(nodes, files, number, nodes.out("FunctionNodeInputString", string=".ply"))


def import_file(nodes: Builder, start: Value, *rest: Value) -> Value:
    """Import the PLY file at the joined path, or nothing while `start` is empty (not baked)."""
    path = nodes.geo("StringJoin")
    for part in reversed((start, *rest)):  # The last one linked comes first.
        nodes.tree.links.new(part, path.node.inputs["Strings"])
    # Under load, Blender now and then runs a node behind a switch that is off, and would warn.
    baked = nodes.out("FunctionNodeStringLength", start)
    return nodes.geo("ImportPLY", nodes.switch("STRING", baked, "", path))


def points_with_ids(nodes: Builder, mesh: Value, **inputs: Value) -> Value:
    """Turn a file's vertices into points, without the `empty` marker, and restore their ids."""
    real = nodes.math("SUBTRACT", 1.0, nodes.attribute(ply.EMPTY))
    points = nodes.geo("MeshToPoints", mesh, real, **inputs)
    # In integers, since a float holds whole numbers only to 2 ** 24.
    high, low = nodes.attribute("id_high"), nodes.attribute("id_low")
    whole = nodes.out("FunctionNodeIntegerMath", high, 1 << 16, low, operation="MULTIPLY_ADD")
    return nodes.geo("SetID", points, ID=whole)


def stored_velocity(nodes: Builder) -> Value:
    """Return the velocity columns as a vector, in whatever unit the file has them."""
    return nodes.shade("CombineXYZ", *(nodes.attribute(name) for name in ("vx", "vy", "vz")))


def point_count(nodes: Builder, mesh: Value) -> Value:
    return nodes.geo("AttributeDomainSize", mesh, component="MESH")


def same_count(nodes: Builder, one: Value, other: Value) -> Value:
    return nodes.math("COMPARE", point_count(nodes, one), point_count(nodes, other), 0.5)


def own_matrix(nodes: Builder) -> Value:
    return nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))["Transform"]


def to_object(nodes: Builder, position: Value) -> Value:
    """Transform a position from world space to the object's own space."""
    inverse = nodes.out("FunctionNodeInvertMatrix", own_matrix(nodes))
    return nodes.out("FunctionNodeTransformPoint", position, inverse)


def into_object_space(nodes: Builder, instances: Value) -> Value:
    """Undo the object's own transform, so that world-space instances land where they were baked."""
    inverse = nodes.out("FunctionNodeInvertMatrix", own_matrix(nodes))
    transform = nodes.out("FunctionNodeMatrixMultiply", inverse, nodes.geo("InstanceTransform"))
    return nodes.geo("SetInstanceTransform", instances, Transform=transform)
