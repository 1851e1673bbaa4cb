"""Rewires a playback node group to take from USD readers what it would import from files.

Each Import PLY node becomes a sub-group that can do either. Nothing else in the group changes, so
the look is the same for every kind, for groups of earlier releases, and for the artist's edits.
"""

from __future__ import annotations

import bpy

from ...core.cache.outputs import RIPS, STATICS, SURFACE
from ..nodes.builder import Builder, Value
from ..nodes.playback import FROM_USD, READERS

_SOCKET, _READ = "Published", ".ProcAnim Read File"
#: Long enough for any file's name, and too short to reach past the token in its folder's.
_TAIL = len("surface_preview_-1048574.ply")


def rewire(group: bpy.types.NodeTree) -> None:
    """Rewire a group, if it is not yet. With `FROM_USD` off, it works as it did."""
    if READERS not in group.interface.items_tree:
        panel = next((i for i in group.interface.items_tree if i.item_type == "PANEL"), None)
        group.interface.new_socket(READERS, socket_type="NodeSocketCollection", parent=panel)
        group.interface.new_socket(FROM_USD, socket_type="NodeSocketBool", parent=panel)
    if waiting := _rewire_tree(group):
        nodes = Builder(group)
        inputs = nodes.node("NodeGroupInput")
        readers = nodes.geo("CollectionInfo", inputs[READERS], True, True)
        published = nodes.switch("GEOMETRY", inputs[FROM_USD], None, readers)
        for socket in waiting:
            group.links.new(published, socket)


def _rewire_tree(tree: bpy.types.NodeTree) -> list[bpy.types.NodeSocket]:
    """Rewire all that is inside a tree, and return the sockets in it that need the readers."""
    nodes = Builder(tree)
    for node in [node for node in tree.nodes if node.bl_idname == "GeometryNodeImportPLY"]:
        if node.inputs[0].is_linked:  # Else it is the artist's, with a file of their own.
            _replace(nodes, node)
    groups = [node for node in tree.nodes if node.type == "GROUP" and node.node_tree]
    for inner in {node.node_tree for node in groups}:
        if (
            not inner.library
            and not inner.name.startswith(_READ)
            and (waiting := _rewire_tree(inner))
        ):
            if _SOCKET not in inner.interface.items_tree:
                inner.interface.new_socket(_SOCKET, socket_type="NodeSocketGeometry")
            source = Builder(inner).node("NodeGroupInput")[_SOCKET]
            for socket in waiting:
                inner.links.new(source, socket)
    sockets = (node.inputs.get(_SOCKET) for node in groups)
    return [socket for socket in sockets if socket and not socket.is_linked]


def _replace(nodes: Builder, node: bpy.types.Node) -> None:
    # The node's own output only lends its type to the second input, and goes with the node.
    given = {"Path": node.inputs[0].links[0].from_socket, _SOCKET: node.outputs[0]}
    targets = [link.to_socket for link in node.outputs[0].links]
    read = nodes.group(_READ, _read, given)
    read.node.location = node.location
    nodes.tree.nodes.remove(node)
    for target in targets:
        nodes.tree.links.new(read, target)


def _read(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Build the sub-group that imports a PLY file, or picks the reader that its path stands for.

    The readers are those of `SERIES`, even frames before odd ones, and then those of `STATICS`.
    The two of `RIPS` are the last.
    """

    def length(text: Value) -> Value:
        return nodes.out("FunctionNodeStringLength", text)

    def from_end(back: int, count: int) -> Value:
        start = nodes.math("MAXIMUM", nodes.math("SUBTRACT", length(inputs["Path"]), back), 0)
        return nodes.out("FunctionNodeSliceString", inputs["Path"], start, count)

    def contains(text: Value, part: Value) -> Value:
        whole = nodes.out("FunctionNodeInputString", string=text) if isinstance(text, str) else text
        without = nodes.out("FunctionNodeReplaceString", whole, part, "")
        return nodes.math("LESS_THAN", length(without), length(whole))

    tail = from_end(_TAIL, _TAIL)
    index = contains("13579", from_end(len("0.ply"), 1))
    offsets = {f"{SURFACE}_": 2} | {f"_{name}.": 2 + n for n, name in enumerate(STATICS)}
    for part, offset in offsets.items():
        index = nodes.math("MULTIPLY_ADD", contains(tail, part), offset, index)
    any_readers = nodes.geo("AttributeDomainSize", inputs[_SOCKET], component="INSTANCES")
    last_two = nodes.math("SUBTRACT", any_readers, 2)
    index = nodes.math("MULTIPLY_ADD", contains(tail, f"{RIPS}_"), last_two, index)
    chosen = nodes.math("COMPARE", nodes.geo("InputIndex"), index, 0.5)
    reader = nodes.geo("SeparateGeometry", inputs[_SOCKET], chosen, domain="INSTANCE")
    read = nodes.geo("RealizeInstances", reader)
    has_faces = nodes.geo("AttributeDomainSize", read, component="MESH")
    mesh = nodes.switch("GEOMETRY", has_faces, nodes.geo("PointsToVertices", read), read)
    imported = nodes.geo("ImportPLY", inputs["Path"])
    return nodes.switch("GEOMETRY", any_readers, imported, mesh)
