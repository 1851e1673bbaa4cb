"""Nodes that split the artist's mesh along the baked rips.

The mesh is whole until it rips, so it shades and subdivides with no seam. A playback group gains
these nodes when it first plays a bake that can tear, which serves groups in older files too.
"""

from __future__ import annotations

import bpy
import numpy as np

from ....core.cache.manifest import Manifest
from ....core.cache.outputs import RIPS
from ....core.solvers.springs.tearing.rip_format import CORNER_KEY, TORN_VERTEX
from ...base.scenes import scene_of
from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value, shared_name
from ...nodes.scene_nodes import STRETCHING, UNIT_SCALE
from .playback import between_frames

#: The inputs that the group gains. With `ALL_RIPS`, the mesh is always split as on the last frame,
#: and so has the same vertices throughout.
HAS_RIPS, ALL_RIPS, SHUTTER_OFFSET = "Has Rips", "All Rips", "Shutter Offset"
#: An attribute for materials: 1 on the vertices of a rip.
RIP = "rip"

_WIRING = {HAS_RIPS: "Bool", ALL_RIPS: "Bool", SHUTTER_OFFSET: "Float"}
_CLOCK = ("First Frame", "Last Frame", "Time Offset", "Speed")
_ROW, _TORN = "procanim_rip_row", "procanim_torn_vertex"
#: In frames. It keeps rounding from deciding which frame is shown.
_MARGIN = 1e-3
#: With `ALL_RIPS`, a rip's sides draw back by this share of a face, or a collider would weld them.
_HAIRLINE = 2e-3


def follow(modifier: bpy.types.NodesModifier, manifest: Manifest) -> None:
    """Have the modifier play a bake's rips, if it has any, under the scene's shutter."""
    has_rips, group = RIPS in manifest.outputs, modifier.node_group
    if has_rips and not playback.has_input(modifier, HAS_RIPS) and not group.library:
        _splice(group)
    if playback.has_input(modifier, HAS_RIPS):
        render = scene_of(modifier.id_data).render
        side = {"START": 0.5, "END": -0.5}.get(render.motion_blur_position, 0.0)
        offset = float(np.float32(side * render.motion_blur_shutter))
        playback.set_inputs(modifier, {HAS_RIPS: has_rips, SHUTTER_OFFSET: offset})


def plays_rips(obj: bpy.types.Object) -> bool:
    """Return whether the object plays a bake that can tear."""
    modifier = playback.modifier_of(obj)
    if not playback.has_input(modifier, HAS_RIPS):
        return False
    return bool(playback.get_input(modifier, HAS_RIPS) and playback.get_input(modifier, "Files"))


def notices(obj: bpy.types.Object) -> list[str]:
    """Return a sentence if the shutter is open too long for the vertex count to hold."""
    render = scene_of(obj).render
    is_long = render.use_motion_blur and render.motion_blur_shutter >= 1 - 4 * _MARGIN
    if not (is_long and plays_rips(obj)):
        return []
    return ["On frames where a rip grows, Cycles will not blur it. Set the Shutter below 1."]


def _splice(group: bpy.types.NodeTree) -> None:
    """Put the rips after the node that deforms the mesh, and before the one that draws springs."""
    parts = {shared_name(node.node_tree): node for node in group.nodes if node.type == "GROUP"}
    deform, strain = parts.get("ProcAnim Deform"), parts.get("ProcAnim Strain")
    if deform is None:  # The artist has rebuilt the group.
        return
    panel = next((item for item in group.interface.items_tree if item.item_type == "PANEL"), None)
    for label, socket_type in _WIRING.items():
        group.interface.new_socket(label, socket_type=f"NodeSocket{socket_type}", parent=panel)
    nodes = Builder(group)
    known = nodes.node("NodeGroupInput")
    for label in (UNIT_SCALE, STRETCHING):
        if label not in known:  # `scene_nodes` links it if the group gains that input.
            known[label] = nodes.math("ADD", 1.0, 0.0)
    table = ("Files", *_WIRING, *_CLOCK, STRETCHING)
    known["Rips"] = nodes.group("ProcAnim Rip Table", _table, known, *table)

    targets = [link.to_socket for link in deform.outputs[0].links]
    wanted = ("Mesh", "Rips", "Files", *_CLOCK, "Frame Rate", UNIT_SCALE, ALL_RIPS)
    torn = nodes.group("ProcAnim Rip", _torn, known | {"Mesh": deform.outputs[0]}, *wanted)
    for target in targets:
        group.links.new(torn, target)
    if strain and strain.inputs["Springs"].is_linked:
        known["Springs"] = strain.inputs["Springs"].links[0].from_socket
        whole = nodes.group("ProcAnim Whole Springs", _whole_springs, known, "Springs", "Rips")
        group.links.new(whole, strain.inputs["Springs"])
    nodes.arrange()


def _import_rips(nodes: Builder, files: Value, frame: Value) -> Value:
    """Import a frame's table, which lies beside the points' `files`."""
    length = nodes.math("SUBTRACT", nodes.out("FunctionNodeStringLength", files), len("points_"))
    folder = nodes.out("FunctionNodeSliceString", files, 0, nodes.math("MAXIMUM", length, 0))
    stem, suffix = (nodes.out("FunctionNodeInputString", string=s) for s in (f"{RIPS}_", ".ply"))
    number = nodes.out("FunctionNodeValueToString", frame, 0)
    return cache_nodes.import_file(nodes, folder, stem, number, suffix)


def _is_corner(nodes: Builder) -> Value:
    """Test whether a row of a table is a corner, and not the row that marks an empty file."""
    vertex, following, _ = map(nodes.attribute, CORNER_KEY)
    return nodes.math("GREATER_THAN", nodes.math("ADD", vertex, following), 0.5)


def _table(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the table by which to split the mesh now, or nothing while it is whole.

    That is one table for as long as the shutter is open, since Cycles blurs a mesh only if its
    vertex count holds.
    """
    now = nodes.node("GeometryNodeInputSceneTime")["Frame"]
    now = nodes.math("DIVIDE", now, inputs[STRETCHING])
    now = nodes.math("SUBTRACT", now, inputs[SHUTTER_OFFSET])
    rendered = nodes.math("CEIL", nodes.math("SUBTRACT", now, 0.5 + _MARGIN))
    rendered = nodes.math("MULTIPLY", rendered, inputs[STRETCHING])
    time = cache_nodes.bake_time(nodes, inputs, rendered)
    # The later frame's, so that in slow motion a rip opens and does not jump open.
    frame = nodes.math("CEIL", nodes.math("SUBTRACT", time, _MARGIN))
    frame = nodes.switch("FLOAT", inputs[ALL_RIPS], frame, inputs["Last Frame"])
    # CEIL can give -0, which would be printed with its sign.
    frame = nodes.math("ADD", frame, 0.0)
    table = _import_rips(
        nodes, nodes.switch("STRING", inputs[HAS_RIPS], "", inputs["Files"]), frame
    )
    table = nodes.geo("SeparateGeometry", table, _is_corner(nodes), domain="POINT")
    return nodes.switch("GEOMETRY", inputs[HAS_RIPS], None, table)


def _find(nodes: Builder, table: Value, column: Value, key: Value) -> tuple[Value, Value]:
    """Return the row of a table whose vector `column` is nearest to `key`, and if it is equal."""
    keyed = nodes.geo("SetPosition", table, Position=column)
    row = nodes.geo("SampleNearest", keyed, key, domain="POINT")
    found = nodes.row(keyed, "FLOAT_VECTOR", nodes.geo("InputPosition"), row)
    return row, nodes.math("LESS_THAN", nodes.vector("DISTANCE", found, key), 0.5)


def _torn(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Split the deformed mesh, and move the vertices of the rips to their own sides."""
    mesh = nodes.group("ProcAnim Split", _split, inputs, "Mesh", "Rips")
    timing = ("Rips", "Files", *_CLOCK, "Frame Rate")
    corners = nodes.group("ProcAnim Rip Corners", _moved_corners, inputs, *timing)
    row = nodes.attribute(_ROW, "INT")
    world = nodes.row(corners, "FLOAT_VECTOR", nodes.geo("InputPosition"), row)
    world = nodes.vector("SCALE", world, nodes.math("DIVIDE", 1.0, inputs[UNIT_SCALE]))
    on_rip = nodes.math("GREATER_THAN", row, -0.5)
    mesh = nodes.geo("SetPosition", mesh, on_rip, cache_nodes.to_object(nodes, world))
    position = nodes.geo("InputPosition")
    inward = nodes.geo("FieldOnDomain", position, data_type="FLOAT_VECTOR", domain="FACE")
    inward = nodes.vector("SCALE", nodes.vector("SUBTRACT", inward, position), _HAIRLINE)
    parted = nodes.geo("SetPosition", mesh, on_rip, Offset=inward)
    mesh = nodes.switch("GEOMETRY", inputs[ALL_RIPS], mesh, parted)
    mesh = nodes.remove(nodes.store(mesh, RIP, "FLOAT", on_rip), _ROW)
    any_rips = cache_nodes.point_count(nodes, inputs["Rips"])
    return nodes.switch("GEOMETRY", any_rips, inputs["Mesh"], mesh)


def _split(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the mesh with the torn mesh's vertices, each with its row of the table or -1."""
    table, index = inputs["Rips"], nodes.geo("InputIndex")

    def beside(corner: Value, offset: int) -> Value:
        return nodes.geo("OffsetCornerInFace", corner, offset)

    def of_corner(name: str, corner: Value) -> Value:
        value = nodes.attribute(name, "INT")
        return nodes.geo(
            "FieldAtIndex", Index=corner, Value=value, data_type="INT", domain="CORNER"
        )

    key = [nodes.geo("VertexOfCorner", c) for c in (index, beside(index, 1), beside(index, -1))]
    columns = nodes.shade("CombineXYZ", *map(nodes.attribute, CORNER_KEY))
    row, found = _find(nodes, table, columns, nodes.shade("CombineXYZ", *key))
    mesh = nodes.store(inputs["Mesh"], _ROW, "INT", nodes.switch("INT", found, -1, row), "CORNER")
    row = nodes.attribute(_ROW, "INT")
    torn = nodes.row(table, "FLOAT", nodes.attribute(TORN_VERTEX), row)
    torn = nodes.switch("INT", nodes.math("GREATER_THAN", row, -0.5), key[0], torn)
    mesh = nodes.store(mesh, _TORN, "INT", torn, "CORNER")

    def ends(face: int) -> Value:
        corner = nodes.geo("CornersOfEdge", index, Sort_Index=face)
        pair = of_corner(_TORN, corner), of_corner(_TORN, beside(corner, 1))
        return nodes.shade("CombineXYZ", nodes.math("MINIMUM", *pair), nodes.math("MAXIMUM", *pair))

    # An edge is ripped if its two faces disagree on its ends.
    ripped = nodes.math("GREATER_THAN", nodes.vector("DISTANCE", ends(0), ends(1)), 0.5)
    mesh = nodes.geo("SplitEdges", mesh, ripped)

    first = nodes.node("GeometryNodeCornersOfVertex", index)
    in_face, corner = first["Total"], first["Corner Index"]
    mesh = nodes.store(mesh, _ROW, "INT", nodes.switch("INT", in_face, -1, of_corner(_ROW, corner)))
    order = nodes.switch("INT", in_face, index, of_corner(_TORN, corner))
    mesh = nodes.remove(nodes.geo("SortElements", mesh, Sort_Weight=order, domain="POINT"), _TORN)
    # A stitch at a rip would be drawn right across it.
    at_rip = nodes.math("GREATER_THAN", nodes.attribute(_ROW, "INT"), -0.5)
    at_rip = nodes.geo("FieldOnDomain", at_rip, data_type="FLOAT", domain="POINT")
    stitch = nodes.math("LESS_THAN", nodes.geo("InputMeshEdgeNeighbors"), 0.5)
    broken = nodes.math("MULTIPLY", stitch, at_rip)
    return nodes.geo("DeleteGeometry", mesh, broken, domain="EDGE", mode="EDGE_FACE")


def _moved_corners(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the rows of the table at the present time, in the world."""

    def load(frame: Value) -> Value:
        points = cache_nodes.import_frame(nodes, inputs["Files"], frame)
        rips = _import_rips(nodes, inputs["Files"], frame)
        # Until a corner has a row of its own, it is where its vertex is.
        parted, vertex = nodes.row(rips, "FLOAT", _is_corner(nodes)), nodes.attribute(CORNER_KEY[0])

        def then(field: Value) -> Value:
            whole = nodes.row(points, "FLOAT_VECTOR", field, vertex)
            return nodes.switch("VECTOR", parted, whole, nodes.row(rips, "FLOAT_VECTOR", field))

        table = nodes.geo("SetPosition", inputs["Rips"], Position=then(nodes.geo("InputPosition")))
        velocity = nodes.xyz(then(cache_nodes.stored_velocity(nodes)))
        for name, value in zip(("vx", "vy", "vz"), velocity, strict=True):
            table = nodes.store(table, name, "FLOAT", value)
        return nodes.switch("GEOMETRY", cache_nodes.point_count(nodes, points), None, table)

    return between_frames(nodes, inputs, load)


def _whole_springs(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Leave out the springs that end on a rip, which would be drawn across it."""
    column = nodes.shade("CombineXYZ", nodes.attribute(CORNER_KEY[0]))
    one, other = (
        _find(nodes, inputs["Rips"], column, nodes.shade("CombineXYZ", end))[1]
        for end in nodes.xyz(nodes.geo("InputPosition"))[:2]
    )
    whole = nodes.geo("DeleteGeometry", inputs["Springs"], nodes.math("MAXIMUM", one, other))
    any_rips = cache_nodes.point_count(nodes, inputs["Rips"])
    return nodes.switch("GEOMETRY", any_rips, inputs["Springs"], whole)
