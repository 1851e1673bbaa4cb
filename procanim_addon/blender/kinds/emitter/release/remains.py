"""Nodes that cut away the part of a source whose particles have left.

The bake follows many probes on the source, and says of each when it was released. A point of the
surface is gone if its nearest probe is. Only the faces that the edge may cross are subdivided,
again and again. So it is as fine on a cube as on a scan, and the cost grows with its length.
"""

from __future__ import annotations

import bpy

from .....core.solvers.emitter.release.settings import RELEASED_AT, SURFACE_VELOCITY
from ....base import compat
from ....nodes import cache_nodes
from ....nodes.builder import Builder, Value
from ..particles import Inputs

#: Faces are split until their radius is this share of the source's diagonal, or twice that in the
#: viewport.
_FINEST = 1 / 450
_LEVELS = 8
_NORMAL = "procanim_normal"
#: Blender 4.5 has the node. Without it, smooth shading shows the facets of the faces that are cut.
_KEEPS_NORMALS = hasattr(bpy.types, "GeometryNodeSetMeshNormal")


def build(nodes: Builder, inputs: Inputs) -> Value:
    """Return what is left of "Geometry" at "Time", a frame of the bake."""
    time, whole = inputs["Time"], inputs["Geometry"]
    frame = nodes.math("CEIL", nodes.math("SUBTRACT", time, 1e-3))
    probes = cache_nodes.import_frame(nodes, inputs["Files"], frame)
    velocity = nodes.shade("CombineXYZ", *map(nodes.attribute, SURFACE_VELOCITY))
    seconds = nodes.math("DIVIDE", nodes.math("SUBTRACT", time, frame), inputs["Frame Rate"])
    # Distances are measured as the object is scaled, or a plank's edge would be streaky.
    scale = nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))["Scale"]
    now = nodes.vector("MULTIPLY_ADD", velocity, seconds, nodes.geo("InputPosition"))
    points = nodes.geo("MeshToPoints", probes, Position=nodes.vector("MULTIPLY", now, scale))
    is_gone = nodes.math("LESS_THAN", nodes.attribute(RELEASED_AT), nodes.math("ADD", time, 1e-3))
    gone, left = nodes.node("GeometryNodeSeparateGeometry", points, is_gone).values()

    given = {"Geometry": whole, "Gone": gone, "Left": left, "Scale": scale}
    cut = nodes.group(".ProcAnim Cut", _cut, given)
    # Cycles cannot blur a mesh whose faces change from one moment to the next, but by this.
    nearest = nodes.geo("SampleNearest", probes)
    blurred = nodes.store(
        cut, "velocity", "FLOAT_VECTOR", nodes.row(probes, "FLOAT_VECTOR", velocity, nearest)
    )
    deforms = nodes.attribute(SURFACE_VELOCITY[0]).node.outputs["Exists"]
    blurs = nodes.math(
        "SUBTRACT", nodes.row(probes, "BOOLEAN", deforms, 0), nodes.geo("IsViewport")
    )
    cut = nodes.switch("GEOMETRY", blurs, cut, blurred)

    def count(some: Value) -> Value:
        return nodes.geo("AttributeDomainSize", some, component="POINTCLOUD")

    partly = nodes.switch("GEOMETRY", count(left), None, cut)
    return nodes.switch("GEOMETRY", count(gone), whole, partly)


def _cut(nodes: Builder, inputs: Inputs) -> Value:
    real = nodes.geo("RealizeInstances", inputs["Geometry"])
    mesh = nodes.geo("SeparateComponents", real)
    box = nodes.node("GeometryNodeBoundBox", mesh)
    diagonal = nodes.vector("SUBTRACT", box["Max"], box["Min"])
    size = nodes.vector("LENGTH", nodes.vector("MULTIPLY", diagonal, inputs["Scale"]))
    if _KEEPS_NORMALS:
        mesh = nodes.store(mesh, _NORMAL, "FLOAT_VECTOR", nodes.geo("InputNormal"), "CORNER")
    given = {name: inputs[name] for name in ("Gone", "Left", "Scale")}
    share = nodes.switch("FLOAT", nodes.geo("IsViewport"), _FINEST, 2 * _FINEST)
    given["Finest"] = nodes.math("MULTIPLY", size, share)
    pieces = []
    for level in range(_LEVELS + 1):
        if level == _LEVELS:
            given["Finest"] = size
        parts = nodes.group(".ProcAnim Sort Faces", _sort_faces, given | {"Geometry": mesh})
        pieces.append(parts["Kept"])
        mesh = parts["Crossed"]
        if level == 0:  # As Blender draws them, so that neither shape nor texture shifts.
            mesh = nodes.geo("Triangulate", mesh)
            compat.set_option(mesh.node, "quad_method", "FIXED")
        mesh = nodes.geo("SubdivideMesh", mesh, 1) if level < _LEVELS else mesh
    joined = nodes.join(*pieces)
    if not _KEEPS_NORMALS:
        return joined
    normal = nodes.vector("NORMALIZE", nodes.attribute(_NORMAL, "FLOAT_VECTOR"))
    shaded = nodes.geo("SetMeshNormal", joined, normal, mode="FREE", domain="CORNER")
    return nodes.remove_matching(shaded, f"{_NORMAL}*")


def _sort_faces(nodes: Builder, inputs: Inputs) -> Inputs:
    """Split off the faces that stay whole, and the large ones that the edge may cross."""

    def on(domain: str, data_type: str, field: Value) -> Value:
        return nodes.geo("FieldOnDomain", field, domain=domain, data_type=data_type)

    position = nodes.vector("MULTIPLY", nodes.geo("InputPosition"), inputs["Scale"])
    to_gone, to_left = (
        nodes.node("GeometryNodeProximity", probes, None, position, target_element="POINTS")
        for probes in (inputs["Gone"], inputs["Left"])
    )
    lead = nodes.math("SUBTRACT", to_gone["Distance"], to_left["Distance"])
    mesh = nodes.store(inputs["Geometry"], "procanim_lead", "FLOAT", lead, "FACE")
    lead = nodes.attribute("procanim_lead")
    centre = on("FACE", "FLOAT_VECTOR", position)
    radius = on("CORNER", "FLOAT", nodes.vector("DISTANCE", position, centre))
    # Each distance changes by no more than the way to the furthest corner, which is taken to be
    # within one and a half times the mean.
    is_near = nodes.math(
        "LESS_THAN", nodes.math("ABSOLUTE", lead), nodes.math("MULTIPLY", radius, 3)
    )
    splits = nodes.math("MULTIPLY", is_near, nodes.math("GREATER_THAN", radius, inputs["Finest"]))
    crossed, settled = nodes.node(
        "GeometryNodeSeparateGeometry", mesh, splits, domain="FACE"
    ).values()
    kept = nodes.geo("SeparateGeometry", settled, lead, domain="FACE")
    return {"Kept": nodes.remove_matching(kept, "procanim_lead*"), "Crossed": crossed}
