"""Nodes that join a garment's faces across its closed seams, to shade and subdivide smoothly.

The vertices keep their number and order: those that no face uses any more stay as loose ones. A
playback group gains these nodes when it first plays a mesh with stitches.
"""

from __future__ import annotations

import bpy

from ...base.bulk import column
from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value, shared_name

#: The input that the group gains.
WELD = "Weld Seams"

_ORDER = "procanim_seam_order"
#: In the object's units. The solver puts the ends of a welded stitch at exactly one position.
_TOLERANCE = 1e-6


def follow(modifier: bpy.types.NodesModifier) -> None:
    """Have the modifier weld its object's seams, if that has any."""
    has_stitches, group = _has_stitches(modifier.id_data), modifier.node_group
    if has_stitches and not playback.has_input(modifier, WELD) and not group.library:
        _splice(group)
    if playback.has_input(modifier, WELD):
        playback.set_inputs(modifier, {WELD: has_stitches})


def _has_stitches(obj: bpy.types.Object) -> bool:
    if obj.type != "MESH" or not len(obj.data.polygons):
        return False
    return bool(column(obj.data.edges, "is_loose", "?").any())


def _splice(group: bpy.types.NodeTree) -> None:
    """Put the weld after the nodes that deform and rip the mesh, which go by its own faces."""
    parts = {shared_name(node.node_tree): node for node in group.nodes if node.type == "GROUP"}
    source = parts.get("ProcAnim Rip") or parts.get("ProcAnim Deform")
    if source is None:  # The artist has rebuilt the group.
        return
    panel = next((item for item in group.interface.items_tree if item.item_type == "PANEL"), None)
    group.interface.new_socket(WELD, socket_type="NodeSocketBool", parent=panel)
    nodes, targets = Builder(group), [link.to_socket for link in source.outputs[0].links]
    inputs = {"Mesh": source.outputs[0], WELD: nodes.node("NodeGroupInput")[WELD]}
    welded = nodes.group("ProcAnim Weld Seams", _welded, inputs)
    for target in targets:
        group.links.new(welded, target)
    nodes.arrange()


def _at_vertices(nodes: Builder, of_edges: Value) -> Value:
    """Test whether any edge of a vertex passes a test."""
    of_edges = nodes.geo("FieldOnDomain", of_edges, data_type="FLOAT", domain="EDGE")
    mean = nodes.geo("FieldOnDomain", of_edges, data_type="FLOAT", domain="POINT")
    return nodes.math("GREATER_THAN", mean, 0.0)


def _joins_opposed_faces(nodes: Builder) -> Value:
    """Test whether an edge's two faces run along it the same way, and so face opposite ways."""
    index = nodes.geo("InputIndex")
    starts = [
        nodes.geo("VertexOfCorner", nodes.geo("CornersOfEdge", index, Sort_Index=face))
        for face in (0, 1)
    ]
    is_shared = nodes.math("GREATER_THAN", nodes.geo("InputMeshEdgeNeighbors"), 1.5)
    return nodes.math("MULTIPLY", is_shared, nodes.math("COMPARE", *starts, 0.5))


def _merged(nodes: Builder, mesh: Value, selection: Value) -> Value:
    return nodes.geo("MergeByDistance", mesh, selection, Distance=_TOLERANCE)


def _welded(nodes: Builder, inputs: dict[str, Value]) -> Value:
    mesh, index = inputs["Mesh"], nodes.geo("InputIndex")
    ends = nodes.node("GeometryNodeInputMeshEdgeVertices")
    length = nodes.vector("DISTANCE", ends["Position 1"], ends["Position 2"])
    is_loose = nodes.math("LESS_THAN", nodes.geo("InputMeshEdgeNeighbors"), 0.5)
    is_closed = nodes.math("MULTIPLY", is_loose, nodes.math("LESS_THAN", length, _TOLERANCE))
    on_seam = _at_vertices(nodes, is_closed)

    # Welded, opposed faces' normals would cancel in a dark streak, which is worse than a crease.
    trial = _merged(nodes, mesh, on_seam)
    opposed = _at_vertices(nodes, _joins_opposed_faces(nodes))
    opposed = nodes.row(trial, "FLOAT", opposed, nodes.geo("SampleNearest", trial))
    chosen = nodes.math("MULTIPLY", on_seam, nodes.math("SUBTRACT", 1.0, opposed))

    # Vertices at one position all find the same nearest one, whose place the merged vertex takes.
    numbered = nodes.store(mesh, _ORDER, "INT", index)
    seams = nodes.geo("SeparateGeometry", numbered, chosen, domain="POINT")
    order = nodes.attribute(_ORDER, "INT")
    kept = nodes.row(seams, "INT", order, nodes.geo("SampleNearest", seams))
    merged = nodes.store(mesh, _ORDER, "INT", nodes.switch("INT", chosen, index, kept))
    merged = _merged(nodes, merged, chosen)
    spare = nodes.geo("DeleteGeometry", seams, nodes.math("COMPARE", order, kept, 0.5))
    spare = nodes.geo("DeleteGeometry", spare, domain="EDGE", mode="EDGE_FACE")
    welded = nodes.geo("SortElements", nodes.join(merged, spare), Sort_Weight=order, domain="POINT")

    is_whole = cache_nodes.same_count(nodes, welded, mesh)
    welded = nodes.switch("GEOMETRY", is_whole, mesh, nodes.remove(welded, _ORDER))
    welded = nodes.switch("GEOMETRY", cache_nodes.point_count(nodes, seams), mesh, welded)
    return nodes.switch("GEOMETRY", inputs[WELD], mesh, welded)
