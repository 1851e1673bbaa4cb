"""Carries a groom on guide hairs.

Each hair blends three guides. Its root moves with theirs, and each of its segments turns as they do
there, so it keeps its length and its curls. Nodes can find only one nearest neighbour, so the
guides are dealt into three interleaved sets, and a hair takes the nearest of each.
"""

from __future__ import annotations

from functools import partial, reduce

import bpy
import numpy as np
from mathutils import Matrix

from ....nodes.builder import Builder, Value
from .rest_shapes import Shape, add_attribute, kd_tree

_SETS, _NEIGHBOURS = 3, 12
#: A strand is looked up by a place this many guide spacings from its root, in the direction that it
#: takes. So hair on one side of a parting does not follow the guides on the other.
_LEAD = 2.0
# Attributes of the guides, a value for each.
_SET, _PLACE, _REACH, _CHORD, _UNTURN = "set", "place", "reach", "chord", "unturn"
_TRIANGLE = ("root", "left_root", "right_root")
_NOW, _TURN, _NUMBER = "now", "turn", "number"


def rest_data(name: str, shape: Shape) -> bpy.types.Curves:
    """Return the shape as hair, with what `carried` needs as attributes."""
    offsets = np.asarray(shape.strand_offsets)
    starts, sizes = offsets[:-1], np.diff(offsets)
    roots, middles, tips = (shape.points[starts + i] for i in (0, sizes // 2, sizes - 1))
    near, distances = _neighbours(roots)
    reach = _LEAD * float(np.median(distances[:, min(2, near.shape[1] - 1)]))
    leads = middles - roots
    places = roots + leads * (reach / np.linalg.norm(leads, axis=1, keepdims=True).clip(1e-30))

    curves = bpy.data.hair_curves.new(name)
    curves.add_curves(sizes.tolist())
    curves.attributes["position"].data.foreach_set("vector", shape.points.astype("f4").ravel())
    unturn = Matrix(shape.matrix.tolist()).to_quaternion().inverted()
    for attribute, data_type, values in (
        (_SET, "INT", _interleaved(places)),
        (_PLACE, "FLOAT_VECTOR", places),
        (_REACH, "FLOAT", np.full(len(sizes), reach)),
        (_CHORD, "FLOAT", np.linalg.norm(tips - roots, axis=1)),
        (_UNTURN, "QUATERNION", np.tile(unturn, (len(sizes), 1))),
        *((n, "INT", starts[i]) for n, i in zip(_TRIANGLE, _triangles(roots, near), strict=True)),
    ):
        add_attribute(curves, attribute, data_type, "CURVE", values)
    return curves


def _neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest points to each, itself among them, and their distances, nearest first."""
    tree = kd_tree(points)
    found = np.array([[hit[1:] for hit in tree.find_n(p, _NEIGHBOURS)] for p in points.tolist()])
    return found[..., 0].astype(int), found[..., 1]


def _interleaved(places: np.ndarray) -> np.ndarray:
    """Put each guide in the set whose nearest member so far is the furthest from it."""
    sets = np.full(len(places), -1)
    for guide, near in enumerate(_neighbours(places)[0]):
        taken = [*sets[near].tolist(), *range(_SETS)]
        sets[guide] = max(range(_SETS), key=taken.index)
    return sets


def _triangles(roots: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each guide and two others whose roots span a triangle with its own.

    Where the roots are in a line, the third is the guide itself.
    """
    own = np.arange(len(roots))
    arms = roots[near] - roots[:, None]
    areas = np.linalg.norm(np.cross(arms[:, -1:], arms), axis=2)
    spans = areas.max(axis=1) > 0.05 * np.sum(arms[:, -1] ** 2, axis=1)
    return own, near[:, -1], np.where(spans, near[own, areas.argmax(axis=1)], own)


def _rotated(nodes: Builder, vector: Value, rotation: Value) -> Value:
    return nodes.out("FunctionNodeRotateVector", vector, rotation)


def _of_guide(nodes: Builder, guides: Value, name: str, data_type: str, index: Value) -> Value:
    field = nodes.attribute(name, data_type)
    return nodes.geo("SampleIndex", guides, field, index, data_type=data_type, domain="CURVE")


def _at_point(nodes: Builder, vector: Value, index: Value) -> Value:
    return nodes.geo(
        "FieldAtIndex", Index=index, Value=vector, data_type="FLOAT_VECTOR", domain="POINT"
    )


def _moved_guides(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Store on the guides at rest their present positions, and how the scalp has turned."""
    position = nodes.geo("InputPosition")
    now = nodes.row(inputs["Points"], "FLOAT_VECTOR", position)
    guides = nodes.store(inputs["Rest"], _NOW, "FLOAT_VECTOR", now)
    corners = [nodes.attribute(name, "INT") for name in _TRIANGLE]

    def frame(field: Value) -> Value:
        root, *others = (_at_point(nodes, field, corner) for corner in corners)
        arms = (nodes.vector("SUBTRACT", other, root) for other in others)
        return nodes.out("FunctionNodeAxesToRotation", *arms)

    back = nodes.out("FunctionNodeInvertRotation", frame(position))
    by_roots = nodes.out(
        "FunctionNodeRotateRotation", back, frame(nodes.attribute(_NOW, "FLOAT_VECTOR"))
    )
    own = nodes.node("FunctionNodeSeparateTransform", inputs["Matrix"])["Rotation"]
    by_object = nodes.out("FunctionNodeRotateRotation", nodes.attribute(_UNTURN, "QUATERNION"), own)
    in_line = nodes.math("COMPARE", corners[0], corners[2], 0.5)
    turn = nodes.switch("ROTATION", in_line, by_roots, by_object)
    guides = nodes.store(guides, _TURN, "QUATERNION", turn, "CURVE")
    return nodes.geo("SetSplineResolution", guides, Resolution=4)


def _nearest_of_set(nodes: Builder, inputs: dict[str, Value]) -> dict[str, Value]:
    """Return a hair's nearest "Guide" in one set, its "Weight", its "Span" and the scalp's "Turn".

    The span is the fraction of the guide's length that the hair follows.
    """
    guides, index = inputs["Guides"], nodes.geo("InputIndex")
    count = nodes.node("GeometryNodeAttributeDomainSize", guides, component="CURVE")["Spline Count"]
    places = nodes.geo("Points", count, _of_guide(nodes, guides, _PLACE, "FLOAT_VECTOR", index))
    member = nodes.math("COMPARE", _of_guide(nodes, guides, _SET, "INT", index), inputs["Set"], 0.5)
    places = nodes.geo("SeparateGeometry", nodes.store(places, _NUMBER, "INT", index), member)
    nearest = nodes.geo("SampleNearest", places, inputs["Place"])
    guide = nodes.row(places, "INT", nodes.attribute(_NUMBER, "INT"), nearest)

    place = _of_guide(nodes, guides, _PLACE, "FLOAT_VECTOR", guide)
    apart = nodes.math("DIVIDE", nodes.vector("DISTANCE", place, inputs["Place"]), inputs["Reach"])
    span = nodes.math("DIVIDE", inputs["Chord"], _of_guide(nodes, guides, _CHORD, "FLOAT", guide))
    return {
        "Guide": guide,
        "Weight": nodes.math("POWER", nodes.math("MAXIMUM", apart, 1e-3), -4),
        "Span": nodes.math("MINIMUM", span, 1),
        "Turn": _of_guide(nodes, guides, _TURN, "QUATERNION", guide),
    }


def _bound(nodes: Builder, inputs: dict[str, Value]) -> dict[str, Value]:
    """Capture on each hair its guides, their weights and spans, and how the scalp has turned."""
    guides, position = inputs["Guides"], nodes.geo("InputPosition")
    points = nodes.node("GeometryNodePointsOfCurve", nodes.geo("InputIndex"))
    first, size = points["Point Index"], points["Total"]
    root, middle, tip = (
        _at_point(nodes, position, nodes.out("FunctionNodeIntegerMath", first, offset))
        for offset in (0, nodes.math("DIVIDE", size, 2), nodes.math("SUBTRACT", size, 1))
    )
    reach = _of_guide(nodes, guides, _REACH, "FLOAT", 0)
    lead = nodes.vector("NORMALIZE", nodes.vector("SUBTRACT", middle, root))
    hair = {"Guides": guides, "Reach": reach, "Chord": nodes.vector("DISTANCE", tip, root)}
    hair["Place"] = nodes.vector("MULTIPLY_ADD", lead, reach, root)
    found = [
        nodes.group(
            "ProcAnim Nearest Guide",
            _nearest_of_set,
            hair | {"Set": nodes.out("FunctionNodeInputInt", integer=number)},
        )
        for number in range(_SETS)
    ]
    total, turn = found[0]["Weight"], found[0]["Turn"]
    for each in found[1:]:
        total = nodes.math("ADD", total, each["Weight"])
        share = nodes.math("DIVIDE", each["Weight"], total)
        turn = nodes.mix("ROTATION", share, turn, each["Turn"])

    numbers, weights, spans = (
        nodes.shade("CombineXYZ", *(each[part] for each in found))
        for part in ("Guide", "Weight", "Span")
    )
    weights = nodes.vector("DIVIDE", weights, total)
    return _captured(
        nodes, inputs["Geometry"], "CURVE", Guides=numbers, Weights=weights, Spans=spans, Turn=turn
    )


def _captured(nodes: Builder, geometry: Value, domain: str, **fields: Value) -> dict[str, Value]:
    """Return the "Geometry" and its captured fields, whose common parts are evaluated once."""
    node = nodes.geo("CaptureAttribute", geometry, domain=domain).node
    for name, field in fields.items():
        node.capture_items.new(field.type, name)
        nodes.tree.links.new(field, node.inputs[name])
    return {name: node.outputs[name] for name in ("Geometry", *fields)}


def _total_along(nodes: Builder, data_type: str, value: Value) -> dict[str, Value]:
    hair = nodes.geo("CurveOfPoint")
    return nodes.node("GeometryNodeAccumulateField", value, hair, data_type=data_type)


def carried(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move "Geometry" from beside the "Rest" guides to where their present "Points" take it."""
    guides = nodes.group("ProcAnim Guides", _moved_guides, inputs, "Rest", "Points", "Matrix")
    hair = nodes.group("ProcAnim Bind", _bound, inputs | {"Guides": guides}, "Geometry", "Guides")
    position = nodes.geo("InputPosition")
    behind = nodes.node("GeometryNodeOffsetPointInCurve", Offset=-1)
    has_segment = behind["Is Valid Offset"]

    def segment(field: Value) -> Value:
        return nodes.vector("SUBTRACT", field, _at_point(nodes, field, behind["Point Index"]))

    own = segment(position)
    length = nodes.math("MULTIPLY", nodes.vector("LENGTH", own), has_segment)
    lengths = _total_along(nodes, "FLOAT", length)
    along = nodes.math("DIVIDE", lengths["Leading"], lengths["Total"])
    now, before, after = nodes.attribute(_NOW, "FLOAT_VECTOR"), [], []
    each = (nodes.xyz(hair[name]) for name in ("Guides", "Weights", "Spans"))
    for guide, weight, span in zip(*each, strict=True):
        sample = nodes.node(
            "GeometryNodeSampleCurve",
            guides,
            Value=now,
            Factor=nodes.math("MULTIPLY", along, span),
            Curve_Index=guide,
            data_type="FLOAT_VECTOR",
        )
        before.append(nodes.vector("SCALE", sample["Position"], weight))
        after.append(nodes.vector("SCALE", sample["Value"], weight))
    was, now = (reduce(partial(nodes.vector, "ADD"), parts) for parts in (before, after))
    captured, was, now = _captured(nodes, hair["Geometry"], "POINT", Was=was, Now=now).values()
    scalp = hair["Turn"]

    # Two reflections make the smallest rotation from one direction to another.
    start = nodes.vector("NORMALIZE", _rotated(nodes, segment(was), scalp))
    halfway = nodes.vector("ADD", start, nodes.vector("NORMALIZE", segment(now)))
    turned = nodes.vector("REFLECT", _rotated(nodes, own, scalp), start)
    turned = nodes.vector("REFLECT", turned, halfway)
    root = nodes.vector("ADD", now, _rotated(nodes, nodes.vector("SUBTRACT", position, was), scalp))
    steps = nodes.switch("VECTOR", has_segment, root, turned)
    moved = _total_along(nodes, "FLOAT_VECTOR", steps)["Leading"]
    return nodes.geo("SetPosition", captured, Position=moved)
