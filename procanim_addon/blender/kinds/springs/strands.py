"""Nodes that move the body's vertices, give bare strands a thickness, and carry a curve's bevel."""

from __future__ import annotations

from ....core.solvers.springs.look import STRAND_SHAPES
from ...base import compat
from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value
from .drawing import swept

#: From 0 at a strand's root to 1 at its tip, for materials.
ALONG = "along"
_NOW, _REST, _PIN, _THEN, _FRAME, _SWEPT = (
    f"procanim_{name}" for name in ("now", "rest", "pin", "then", "frame", "swept")
)
_SIDES = 8


def _composed(nodes: Builder, rotation: Value, by: Value) -> Value:
    return nodes.out("FunctionNodeRotateRotation", rotation, by)


def _rotated(nodes: Builder, vector: Value, rotation: Value, back: bool = False) -> Value:
    if back:
        rotation = nodes.out("FunctionNodeInvertRotation", rotation)
    return nodes.out("FunctionNodeRotateVector", vector, rotation)


def _at_end(nodes: Builder, data_type: str, field: Value, end: int = 0) -> Value:
    """Return, for a curve, a point field at its root, or at its tip if `end` is -1."""
    point = nodes.geo("PointsOfCurve", nodes.geo("InputIndex"), Sort_Index=end)
    return nodes.geo("FieldAtIndex", Index=point, Value=field, data_type=data_type, domain="POINT")


def _of_curve(nodes: Builder, data_type: str, field: Value) -> Value:
    """Return, for a point, its curve's field, which is evaluated once per curve."""
    return nodes.geo("FieldOnDomain", field, data_type=data_type, domain="CURVE")


def _framed(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move curves to their present positions, and store each point's frame at rest and now.

    Blender's own normals spin when a root points up or down, as most do. So a root takes the
    smallest rotation from rest, and only the transport along the curve is Blender's.
    """
    tangent = nodes.geo("InputTangent")
    frame = nodes.out("FunctionNodeAxesToRotation", tangent, nodes.geo("InputNormal"))
    curves = nodes.geo("SetCurveNormal", inputs["Curves"])
    curves = nodes.geo("SetPosition", curves, Position=nodes.attribute(_REST, "FLOAT_VECTOR"))
    curves = nodes.store(curves, _THEN, "QUATERNION", frame)
    curves = nodes.geo("SetPosition", curves, Position=nodes.attribute(_NOW, "FLOAT_VECTOR"))
    curves = nodes.store(curves, _FRAME, "QUATERNION", frame)
    then, frame = (nodes.attribute(name, "QUATERNION") for name in (_THEN, _FRAME))
    root = nodes.out("FunctionNodeAlignRotationToVector", _at_end(nodes, "QUATERNION", then))
    nodes.tree.links.new(_at_end(nodes, "FLOAT_VECTOR", tangent), root.node.inputs["Vector"])
    back = nodes.out("FunctionNodeInvertRotation", _at_end(nodes, "QUATERNION", frame))
    twist = _of_curve(nodes, "QUATERNION", _composed(nodes, root, back))
    return nodes.store(curves, _FRAME, "QUATERNION", _composed(nodes, twist, frame))


def _marked(nodes: Builder, geometry: Value, inputs: dict[str, Value]) -> Value:
    """Store each point's present position and its rest position, both in the world."""
    position = nodes.geo("InputPosition")
    rest = nodes.row(inputs["Rest"], "FLOAT_VECTOR", position)
    rest = nodes.out("FunctionNodeTransformPoint", rest, cache_nodes.own_matrix(nodes))
    geometry = nodes.store(geometry, _REST, "FLOAT_VECTOR", rest)
    now = nodes.row(inputs["Points"], "FLOAT_VECTOR", position)
    return nodes.store(geometry, _NOW, "FLOAT_VECTOR", now)


def deformed(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move the body's vertices to the cached positions, and give loose edges a thickness."""
    now = nodes.row(inputs["Points"], "FLOAT_VECTOR", nodes.geo("InputPosition"))
    moved = nodes.geo("SetPosition", inputs["Body"], Position=cache_nodes.to_object(nodes, now))

    pin = nodes.row(inputs["Rest"], "FLOAT", nodes.attribute("pin"))
    marked = nodes.store(_marked(nodes, inputs["Body"], inputs), _PIN, "FLOAT", pin)
    loose = nodes.math("LESS_THAN", nodes.geo("InputMeshEdgeNeighbors"), 0.5)
    is_mesh = cache_nodes.point_count(nodes, inputs["Body"])
    curves = nodes.switch("GEOMETRY", is_mesh, marked, nodes.geo("MeshToCurve", marked, loose))
    style = ("Strand Shape", "Strand Radius", "Taper")
    solid = nodes.group("ProcAnim Strands", _thick, inputs | {"Curves": curves}, "Curves", *style)

    # A new mesh has none of the object's materials until it is joined to one that has.
    is_new = nodes.attribute(_SWEPT, "BOOLEAN")
    both = nodes.join(moved, nodes.store(solid, _SWEPT, "BOOLEAN", True, "FACE"))
    both = nodes.geo("SeparateComponents", both)  # The mesh, without a curve's own line.
    both = nodes.geo("SetMaterialIndex", both, is_new, 0)
    both = nodes.geo("DeleteGeometry", both, loose, domain="EDGE")
    painted = nodes.geo("SetMaterial", both, is_new, inputs["Material"])
    both = nodes.switch("GEOMETRY", nodes.is_unset(inputs["Material"]), painted, both)
    both = nodes.remove_matching(both, "procanim_*")
    any_loose = nodes.geo("AttributeDomainSize", curves, component="CURVE")
    thick = nodes.switch("GEOMETRY", any_loose, moved, both)
    wanted = nodes.math("LESS_THAN", inputs["Strand Shape"], STRAND_SHAPES.index("wires"))
    return nodes.switch("GEOMETRY", wanted, moved, thick)


def _thick(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Sweep a tube or a blade along each strand, tapering from its pinned end."""
    pin, rest = nodes.attribute(_PIN), nodes.attribute(_REST, "FLOAT_VECTOR")
    backward = nodes.math("LESS_THAN", *(_at_end(nodes, "FLOAT", pin, end) for end in (0, -1)))
    curves = nodes.geo("ReverseCurve", inputs["Curves"], backward)
    curves = nodes.geo("SetPosition", curves, Position=rest)
    curves = nodes.store(curves, ALONG, "FLOAT", nodes.geo("SplineParameter"))
    curves = nodes.group("ProcAnim Frames", _framed, {"Curves": curves})

    # A blade is flat across the way that it leans at rest, or any way if it is straight.
    span = nodes.vector("SUBTRACT", *(_at_end(nodes, "FLOAT_VECTOR", rest, end) for end in (-1, 0)))
    then = _at_end(nodes, "QUATERNION", nodes.attribute(_THEN, "QUATERNION"))
    lean = nodes.vector("NORMALIZE", _rotated(nodes, span, then, back=True))
    nudge = _at_end(nodes, "FLOAT_VECTOR", nodes.random_vector(0, -0.01, 0.01))
    lean = nodes.vector("ADD", lean, nudge)
    side = nodes.vector("NORMALIZE", nodes.vector("CROSS_PRODUCT", lean, (0, 0, 1)))
    frame = nodes.attribute(_FRAME, "QUATERNION")
    normal = _rotated(nodes, _of_curve(nodes, "FLOAT_VECTOR", side), frame)
    curves = nodes.geo("SetCurveNormal", curves)
    compat.set_option(curves.node, "mode", "FREE")
    nodes.tree.links.new(normal, curves.node.inputs["Normal"])

    own = nodes.node("GeometryNodeInputNamedAttribute", "radius", data_type="FLOAT")
    radius = nodes.switch("FLOAT", own["Exists"], 1.0, own["Attribute"])
    # A blade keeps its width for longer than a cone would.
    is_blade = inputs["Strand Shape"]
    lost = nodes.math("POWER", nodes.attribute(ALONG), nodes.math("ADD", is_blade, 1))
    left = nodes.math("SUBTRACT", 1, nodes.math("MULTIPLY", lost, inputs["Taper"]))
    radius = nodes.math("MULTIPLY", nodes.math("MULTIPLY", radius, left), inputs["Strand Radius"])
    flat = nodes.geo("CurvePrimitiveLine", (-1, 0, 0), (1, 0, 0))
    profile = nodes.switch("GEOMETRY", is_blade, nodes.geo("CurvePrimitiveCircle", _SIDES), flat)
    curves = nodes.remove_matching(curves, "procanim_*")  # Or each is copied round the profile.
    mesh = swept(nodes, curves, profile, radius, True)
    position = cache_nodes.to_object(nodes, nodes.geo("InputPosition"))
    return nodes.geo("SetPosition", mesh, Position=position)


def bevelled(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move each ring of a curve's bevel with its point of the curve, at its present thickness."""
    points = nodes.geo("MeshToPoints", _marked(nodes, inputs["Rest"], inputs))
    curves = nodes.geo("PointsToCurves", points, nodes.attribute("strand"))
    curves = nodes.group("ProcAnim Frames", _framed, {"Curves": curves})
    position = nodes.geo("InputPosition")
    point, girth = (
        nodes.row(inputs["Bevel"], "FLOAT", nodes.attribute(name)) for name in ("point", "girth")
    )

    def of_ring(data_type: str, value: Value) -> Value:
        return nodes.node("GeometryNodeAccumulateField", value, point, data_type=data_type)["Total"]

    share = nodes.math("DIVIDE", 1, of_ring("FLOAT", 1.0))
    middle = nodes.vector("SCALE", of_ring("FLOAT_VECTOR", position), share)
    grown = nodes.math("DIVIDE", nodes.vector("DISTANCE", position, middle), girth)
    arm = nodes.row(inputs["Bevel"], "FLOAT_VECTOR", position)
    arm = nodes.vector("SCALE", arm, grown)
    arm = nodes.out("FunctionNodeTransformDirection", arm, cache_nodes.own_matrix(nodes))
    then, now = (
        nodes.row(curves, "QUATERNION", nodes.attribute(name, "QUATERNION"), point)
        for name in (_THEN, _FRAME)
    )
    arm = _rotated(nodes, _rotated(nodes, arm, then, back=True), now)
    position = nodes.vector("ADD", nodes.row(curves, "FLOAT_VECTOR", position, point), arm)
    return nodes.geo("SetPosition", inputs["Body"], Position=cache_nodes.to_object(nodes, position))
