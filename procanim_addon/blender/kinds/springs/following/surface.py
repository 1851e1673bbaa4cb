"""Carries points on a coarse surface, as cubic Bézier triangles so that no facets show.

Each point keeps its offset from the nearest point of the surface at rest. The triangles are those
of Vlachos et al. (2001), with tangents from each vertex's deformation gradient.
"""

from __future__ import annotations

from functools import partial, reduce

import bpy
import numpy as np

from ....nodes.builder import Builder, Value
from .rest_shapes import Shape, add_attribute

_CORNERS = ("corner_a", "corner_b", "corner_c")
_GRADIENTS = ("gradient_x", "gradient_y", "gradient_z")
_COORDINATES, _PER_AREA, _NOW, _DEFORMATION = "coordinates", "per_area", "now", "deformation"


def rest_data(name: str, shape: Shape) -> bpy.types.Mesh:
    """Return the shape as a mesh of triangles, with what `carried` needs as attributes."""
    a, b, c = shape.points[shape.triangles.T]
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1)
    proper = areas > 1e-6 * areas.max()
    triangles, areas = shape.triangles[proper], areas[proper]
    frames = np.stack([(b - a)[proper], (c - a)[proper], normals[proper] / areas[:, None]], axis=2)
    weights = areas / areas.mean()
    gradients = np.linalg.inv(frames) * weights[:, None, None]

    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(shape.points.tolist(), [], triangles.tolist())
    for axis in range(3):
        add_attribute(mesh, _CORNERS[axis], "INT", "FACE", triangles[:, axis])
        add_attribute(mesh, _GRADIENTS[axis], "FLOAT_VECTOR", "FACE", gradients[:, :, axis])
    # Sampled at a point, this gives two barycentric coordinates and the triangle's number at once.
    numbers = np.arange(len(triangles)).repeat(3)
    coordinates = np.column_stack([np.tile(np.eye(3)[:, 1:], (len(triangles), 1)), numbers])
    add_attribute(mesh, _COORDINATES, "FLOAT_VECTOR", "CORNER", coordinates)
    faces, total = (
        np.bincount(triangles.ravel(), each, len(shape.points))
        for each in (None, weights.repeat(3))
    )
    add_attribute(mesh, _PER_AREA, "FLOAT", "POINT", faces / np.maximum(total, 1e-30))
    return mesh


def _sum(nodes: Builder, vectors: list[Value]) -> Value:
    return reduce(partial(nodes.vector, "ADD"), vectors)


def _weighted(nodes: Builder, vectors: list[Value], weights: list[Value]) -> Value:
    pairs = zip(vectors, weights, strict=True)
    return _sum(nodes, [nodes.vector("SCALE", vector, weight) for vector, weight in pairs])


def _deformed(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Store each vertex's present position, and its triangles' mean deformation gradient."""
    now = nodes.row(inputs["Points"], "FLOAT_VECTOR", nodes.geo("InputPosition"))
    mesh = nodes.store(inputs["Rest"], _NOW, "FLOAT_VECTOR", now)
    now = nodes.attribute(_NOW, "FLOAT_VECTOR")
    a, b, c = (
        nodes.row(mesh, "FLOAT_VECTOR", now, nodes.attribute(name, "INT")) for name in _CORNERS
    )
    frame = [nodes.vector("SUBTRACT", b, a), nodes.vector("SUBTRACT", c, a)]
    frame.append(nodes.vector("NORMALIZE", nodes.vector("CROSS_PRODUCT", *frame)))
    entries = []
    for name in _GRADIENTS:
        column = _weighted(nodes, frame, nodes.xyz(nodes.attribute(name, "FLOAT_VECTOR")))
        mean = nodes.geo("FieldOnDomain", column, data_type="FLOAT_VECTOR", domain="FACE")
        entries += [*nodes.xyz(nodes.vector("SCALE", mean, nodes.attribute(_PER_AREA))), None]
    matrix = nodes.out("FunctionNodeCombineMatrix", *entries)
    return nodes.store(mesh, _DEFORMATION, "FLOAT4X4", matrix)


def _corner(nodes: Builder, inputs: dict[str, Value]) -> dict[str, Value]:
    """Return one corner's share of the point on the "Surface", and of the "Offset" from there."""
    mesh, vertex, weight, bubble = (inputs[n] for n in ("Mesh", "Vertex", "Weight", "Bubble"))
    now = nodes.row(mesh, "FLOAT_VECTOR", nodes.attribute(_NOW, "FLOAT_VECTOR"), vertex)
    gradient = nodes.row(mesh, "FLOAT4X4", nodes.attribute(_DEFORMATION, "FLOAT4X4"), vertex)
    square = nodes.math("MULTIPLY", weight, weight)
    arms = [nodes.vector("SUBTRACT", inputs[to], inputs["Corner"]) for to in ("Nearest", "Centre")]
    arm = _weighted(nodes, arms, [square, nodes.math("MULTIPLY", bubble, 1.5)])
    share = nodes.math("MULTIPLY", square, nodes.math("MULTIPLY_ADD", weight, -2, 3))
    share = nodes.math("MULTIPLY_ADD", bubble, 2, share)
    arm = nodes.out("FunctionNodeTransformDirection", arm, gradient)
    offset = nodes.out("FunctionNodeTransformDirection", inputs["Offset"], gradient)
    return {
        "Surface": nodes.vector("MULTIPLY_ADD", now, share, arm),
        "Offset": nodes.vector("SCALE", offset, weight),
    }


def carried(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move "Geometry" from beside the "Rest" mesh to where that mesh's present "Points" take it."""
    rest, position = inputs["Rest"], nodes.geo("InputPosition")
    coordinates = nodes.attribute(_COORDINATES, "FLOAT_VECTOR")
    u, v, number = nodes.xyz(
        nodes.geo("SampleNearestSurface", rest, coordinates, data_type="FLOAT_VECTOR")
    )
    weights = [nodes.math("SUBTRACT", 1, nodes.math("ADD", u, v)), u, v]
    face, options = nodes.math("ROUND", number), {"data_type": "INT", "domain": "FACE"}
    vertices = [
        nodes.geo("SampleIndex", rest, nodes.attribute(name, "INT"), face, **options)
        for name in _CORNERS
    ]
    corners = [nodes.row(rest, "FLOAT_VECTOR", position, vertex) for vertex in vertices]
    nearest = _weighted(nodes, corners, weights)
    common = {
        "Mesh": nodes.group("ProcAnim Deformation", _deformed, inputs, "Rest", "Points"),
        "Nearest": nearest,
        "Centre": nodes.vector("SCALE", _sum(nodes, corners), 1 / 3),
        "Offset": nodes.vector("SUBTRACT", position, nearest),
        "Bubble": reduce(partial(nodes.math, "MULTIPLY"), weights),
    }
    shares = [
        nodes.group("ProcAnim Corner", _corner, common | {"Vertex": i, "Corner": x, "Weight": w})
        for i, x, w in zip(vertices, corners, weights, strict=True)
    ]
    on_surface, offset = (_sum(nodes, [s[part] for s in shares]) for part in ("Surface", "Offset"))
    # A mean of rotations shrinks, which would flatten the cloth's thickness in a fold.
    height = nodes.vector("LENGTH", common["Offset"])
    moved = nodes.vector("MULTIPLY_ADD", nodes.vector("NORMALIZE", offset), height, on_surface)
    return nodes.geo("SetPosition", inputs["Geometry"], Position=moved)
