"""Translates the base colour of materials into formulas, which the solver evaluates without bpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Node, NodeSocket
from mathutils import Euler, Matrix

from .....core.solvers.emitter.paint.formulas import BLENDS, MATH, Formula
from ....base import dependencies

#: What Blender shows on a face that has no material, and what a new material has.
GREY = (0.8, 0.8, 0.8, 1.0)
_TABLE = np.linspace(0, 1, 256)
#: A node is translated once for each way to it, and in a large tree those can be millions.
_MAX_STEPS = 300
_SEE_THROUGH = ("BSDF_TRANSPARENT", "HOLDOUT")


class Channel(NamedTuple):
    """Something that a formula reads from the mesh."""

    kind: str  # uv, color, attribute, generated, position or normal.
    name: str = ""  # For a UV map or a colour attribute, "" is the one that renders use.

    @property
    def size(self) -> int:
        return {"uv": 2, "color": 4, "attribute": 4}.get(self.kind, 3)


def constant(value: Any) -> Formula:
    numbers = [float(x) for x in np.float32(value).ravel()]
    return ["constant", {"value": numbers * 4 if len(numbers) == 1 else [*numbers, 1.0][:4]}]


def _mix(factor: Formula, a: Formula, b: Formula, mode: str = "MIX") -> Formula:
    return ["mix", factor, a, b, {"name": mode}]


def _math(name: str, a: Formula, b: Formula) -> Formula:
    return ["math", a, b, {"name": name}]


def _component(value: Formula, index: int) -> Formula:
    return ["component", value, {"index": index}]


def _clamped(value: Formula, clamps: bool) -> Formula:
    return ["clamp", value] if clamps else value


def _transformed(point: Formula, matrix: Matrix) -> Formula:
    return ["transform", point, {"matrix": [list(row) for row in matrix[:3]]}]


class Translator:
    """Collects the channels and the images that the formulas of some materials share.

    Keyed values are taken at `frame`. With `for_digest`, driven ones are left out, as they change
    with the playhead.
    """

    def __init__(self, frame: int, for_digest: bool = False) -> None:
        self._frame, self._for_digest = frame, for_digest
        self.channels: list[Channel] = []
        self.images: list[bpy.types.Image] = []
        #: The names of the nodes that could not be followed exactly.
        self.skipped: list[str] = []
        #: How many more nodes the present material may take.
        self.budget = _MAX_STEPS

    def first_of(self, channel: Channel) -> int:
        """Return the index of a channel's first number."""
        if channel not in self.channels:
            self.channels.append(channel)
        return sum(earlier.size for earlier in self.channels[: self.channels.index(channel)])

    def read(self, channel: Channel) -> Formula:
        return ["channels", {"first": self.first_of(channel), "count": channel.size}]

    def base_color(self, material: Material | None) -> Formula:
        """Return a material's colour. A mesh's own colours show if it has none but the default."""
        tree = material.node_tree if material and _uses_nodes(material) else None
        self.budget = _MAX_STEPS
        output = tree and tree.get_output_node("CYCLES")
        found = output and _Scope(self, []).shader(output.inputs["Surface"])
        found = found or constant(material.diffuse_color if material else GREY)
        return self.read(Channel("color")) if found == constant(GREY) else found

    def without_own_colours(self, formula: Formula) -> Formula:
        """Return what a `base_color` comes to on a mesh that has no colour attribute."""
        own = Channel("color")
        return constant(GREY) if own in self.channels and formula == self.read(own) else formula

    def value(self, socket: NodeSocket) -> np.ndarray:
        """Return what is typed into a socket."""
        value = np.array(getattr(socket, "default_value", 0.0), float).ravel()
        for _, curve in dependencies.playing_curves(socket.id_data):
            if curve.data_path == socket.path_from_id("default_value"):
                if not curve.driver:
                    value[curve.array_index] = curve.evaluate(self._frame)
                elif self._for_digest:
                    value[curve.array_index] = 0
        return value


def _uses_nodes(material: Material) -> bool:
    return bpy.app.version >= (5, 0, 0) or material.use_nodes


class _Scope:
    """Follows links backward inside the group nodes `path`."""

    def __init__(self, translator: Translator, path: list[Node]) -> None:
        self._all, self._path = translator, path

    def _origin(self, socket: NodeSocket) -> tuple[_Scope, NodeSocket]:
        """Return the output that feeds an input, past reroutes and groups, or the unfed input."""
        links = [k for k in socket.links if k.is_valid and not k.is_muted]
        if not links:
            return self, socket
        node, output = links[0].from_node, links[0].from_socket
        if node.mute or node.type == "REROUTE":
            through = [k.from_socket for k in node.internal_links if k.to_socket == output]
            return self._origin(through[0]) if through and through[0].is_linked else (self, socket)
        if node.type == "GROUP_INPUT" and self._path:
            outer = _Scope(self._all, self._path[:-1])
            return outer._origin(_matching(self._path[-1].inputs, output))
        if node.type == "GROUP" and node.node_tree:
            for end in node.node_tree.nodes:
                if end.type == "GROUP_OUTPUT" and end.is_active_output:
                    inner = _Scope(self._all, [*self._path, node])
                    return inner._origin(_matching(end.inputs, output))
        return self, output

    def shader(self, socket: NodeSocket) -> Formula | None:
        """Return the colour of the shader at an input, or None if nothing shows."""
        scope, output = self._origin(socket)
        node = output.node
        if not output.is_output or node.type in _SEE_THROUGH:
            return None
        if output.type != "SHADER":
            return scope._output(output)
        if node.type in ("MIX_SHADER", "ADD_SHADER"):
            a, b = map(scope.shader, node.inputs[-2:])
            if not (a and b):
                return a or b
            if node.type == "ADD_SHADER":
                return _math("ADD", a, b)
            return _mix(["clamp", scope.of(node.inputs[0])], a, b)
        if node.type == "BSDF_PRINCIPLED":
            base, strength = (scope.of(node.inputs[n]) for n in ("Base Color", "Emission Strength"))
            only_glows = base == constant((0, 0, 0)) and strength != constant(0)
            return scope.of(node.inputs["Emission Color"]) if only_glows else base
        colour = next((each for each in node.inputs if each.type == "RGBA"), None)
        return colour and scope.of(colour)

    def of(self, socket: NodeSocket, unlinked: Channel | None = None) -> Formula:
        """Return what reaches an input, converted to its type."""
        scope, origin = self._origin(socket)
        if origin.is_output:
            found = scope._output(origin)
        elif unlinked:
            return self._all.read(unlinked)
        else:
            found = constant(self._all.value(origin))
        conversion = {"RGBA": "luminance", "VECTOR": "mean"}.get(origin.type)
        return [conversion, found] if conversion and socket.type == "VALUE" else found

    def _number(self, socket: NodeSocket) -> np.ndarray:
        """Return an input that has to be the same everywhere."""
        found = self.of(socket)
        if found[0] == "constant":
            return np.array(found[1]["value"][:3])
        self._skip(socket.node)
        return np.resize(self._all.value(socket), 3)

    def _skip(self, node: Node) -> None:
        if node.bl_label not in self._all.skipped:
            self._all.skipped.append(node.bl_label)

    def _output(self, output: NodeSocket) -> Formula:
        node = output.node
        inputs = [socket for socket in node.inputs if socket.enabled]
        self._all.budget -= 1
        if self._all.budget < 0:
            self._skip(node)
            return constant(0.5)
        translate = _NODES.get(node.type)
        if translate and (found := translate(self, node, inputs, output)):
            return found
        # The colour that an unknown node changes is nearer to its result than any constant.
        self._skip(node)
        alike = (s for s in inputs if s.type == output.type and (s.is_linked or s.type == "RGBA"))
        return next(map(self.of, alike), constant(0.5))

    def typed(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        return constant(self._all.value(output))

    def coordinates(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        if node.type == "UVMAP":
            return self._all.read(Channel("uv", node.uv_map))
        kinds = {"UV": "uv", "Generated": "generated", "Object": "position", "Normal": "normal"}
        if node.object or output.name not in kinds:
            return None
        return self._all.read(Channel(kinds[output.name]))

    def attribute(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        if node.type == "VERTEX_COLOR":
            found = self._all.read(Channel("color", node.layer_name))
        elif node.attribute_type == "GEOMETRY":
            found = self._all.read(Channel("attribute", node.attribute_name))
        else:
            return None
        if output.name == "Alpha":
            return _component(found, 3)
        return ["mean", found] if output.type == "VALUE" else found

    def mapping(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        moves = node.vector_type in ("POINT", "TEXTURE")
        location = self._number(node.inputs["Location"]) if moves else None
        rotation, scale = (self._number(node.inputs[name]) for name in ("Rotation", "Scale"))
        matrix = Matrix.LocRotScale(location, Euler(rotation), scale)
        is_inverse = node.vector_type == "TEXTURE"
        return _transformed(self.of(inputs[0]), matrix.inverted_safe() if is_inverse else matrix)

    def _texture_point(self, node: Node, unlinked: str) -> Formula:
        point, own = self.of(node.inputs["Vector"], Channel(unlinked)), node.texture_mapping
        matrix = Matrix.LocRotScale(own.translation, own.rotation, own.scale)
        if matrix == Matrix.Identity(4):
            return point
        return _transformed(
            point, matrix.inverted_safe() if own.vector_type == "TEXTURE" else matrix
        )

    def image(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        if node.image is None:
            return None
        if node.image not in self._all.images:
            self._all.images.append(node.image)
        point = self._texture_point(node, "uv")
        if node.projection == "BOX":
            point = ["box", point, self._all.read(Channel("normal"))]
        if node.projection in ("SPHERE", "TUBE") or node.image.source == "TILED":
            self._skip(node)
        options = {
            "number": self._all.images.index(node.image),
            "closest": node.interpolation == "Closest",
            "extension": node.extension,
        }
        found = ["image", point, options]
        return _component(found, 3) if output.name == "Alpha" else found

    def _scaled_point(self, node: Node) -> Formula:
        point = self._texture_point(node, "generated")
        return _math("MULTIPLY", point, self.of(node.inputs["Scale"]))

    def checker(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        cells = ["checker", self._scaled_point(node)]
        first, second = map(self.of, inputs[1:3])
        return cells if output.type == "VALUE" else _mix(cells, second, first)

    def noise(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        if (node.noise_dimensions, node.noise_type, node.normalize) != ("3D", "FBM", True):
            self._skip(node)
        names = "Detail", "Roughness", "Lacunarity", "Distortion"
        options = {name.lower(): float(self._number(node.inputs[name])[0]) for name in names}
        options["detail"] = min(max(options["detail"], 0), 15)
        is_colour = output.type == "RGBA"
        found = ["noise", self._scaled_point(node), options | {"channels": 1 + 2 * is_colour}]
        return found if is_colour else _component(found, 0)

    def gradient(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        along = ["clamp", _component(self._texture_point(node, "generated"), 0)]
        return along if node.gradient_type == "LINEAR" else None

    def mix(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        is_old, is_colour = node.type == "MIX_RGB", output.type == "RGBA"
        mode = node.blend_type if is_colour else "MIX"
        if mode not in BLENDS:
            return None
        factor, a, b = map(self.of, inputs)
        mixed = _mix(_clamped(factor, is_old or node.clamp_factor), a, b, mode)
        return _clamped(mixed, node.use_clamp if is_old else is_colour and node.clamp_result)

    def math(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        name = "MULTIPLY" if node.operation in ("SCALE", "MULTIPLY_ADD") else node.operation
        if name not in MATH:
            return None
        a, b, *more = [*map(self.of, inputs), constant(0)]
        found = _math(name, a, b)
        found = _math("ADD", found, more[0]) if node.operation == "MULTIPLY_ADD" else found
        return _clamped(found, getattr(node, "use_clamp", False))

    def map_range(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        if node.interpolation_type != "LINEAR":
            return None
        value, low, high, first, last = map(self.of, inputs)
        along = _math("DIVIDE", _math("SUBTRACT", value, low), _math("SUBTRACT", high, low))
        return _mix(_clamped(along, node.clamp), first, last)

    def ramp(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        ramp = node.color_ramp
        rows = [ramp.evaluate(at)[:] for at in _TABLE]
        options = {"rows": rows, "stepped": ramp.interpolation == "CONSTANT"}
        found = ["table", self.of(inputs[0]), options]
        return _component(found, 3) if output.name == "Alpha" else found

    def curves(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        mapping, (factor, colour) = node.mapping, map(self.of, inputs)
        *each, common = mapping.curves
        levels = [mapping.evaluate(common, at) for at in _TABLE]
        rows = [[*(mapping.evaluate(curve, level) for curve in each), 1] for level in levels]
        return _mix(factor, colour, ["table", colour, {"rows": rows, "stepped": False}])

    def hue_saturation(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        *changes, factor, colour = map(self.of, inputs)
        return _mix(factor, colour, ["hue_saturation", colour, *changes])

    def invert(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        factor, colour = map(self.of, inputs)
        return _mix(factor, colour, _math("SUBTRACT", constant(1), colour))

    def gamma(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        return _math("POWER", *map(self.of, inputs))

    def contrast(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        colour, brightness, contrast = map(self.of, inputs)
        spread = _math("MULTIPLY", _math("SUBTRACT", colour, constant(0.5)), contrast)
        return _math("ADD", _math("ADD", colour, brightness), spread)

    def grey(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula:
        return ["luminance", self.of(inputs[0])]

    def separate(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        found = _component(self.of(inputs[0]), list(node.outputs).index(output))
        return found if getattr(node, "mode", "RGB") == "RGB" else None

    def combine(self, node: Node, inputs: _Inputs, output: NodeSocket) -> Formula | None:
        return ["combine", *map(self.of, inputs)] if getattr(node, "mode", "RGB") == "RGB" else None


def _matching(sockets: Any, like: NodeSocket) -> NodeSocket:
    return next(socket for socket in sockets if socket.identifier == like.identifier)


_Inputs = list[NodeSocket]
#: By a node's type. Each returns None for a mode that it cannot follow.
_NODES: dict[str, Callable[[_Scope, Node, _Inputs, NodeSocket], Formula | None]] = {
    **dict.fromkeys(("RGB", "VALUE"), _Scope.typed),
    **dict.fromkeys(("TEX_COORD", "UVMAP"), _Scope.coordinates),
    **dict.fromkeys(("VERTEX_COLOR", "ATTRIBUTE"), _Scope.attribute),
    **dict.fromkeys(("MIX", "MIX_RGB"), _Scope.mix),
    **dict.fromkeys(("MATH", "VECT_MATH"), _Scope.math),
    **dict.fromkeys(("SEPXYZ", "SEPARATE_COLOR"), _Scope.separate),
    **dict.fromkeys(("COMBXYZ", "COMBINE_COLOR"), _Scope.combine),
    "MAPPING": _Scope.mapping,
    "TEX_IMAGE": _Scope.image,
    "TEX_CHECKER": _Scope.checker,
    "TEX_NOISE": _Scope.noise,
    "TEX_GRADIENT": _Scope.gradient,
    "MAP_RANGE": _Scope.map_range,
    "VALTORGB": _Scope.ramp,
    "CURVE_RGB": _Scope.curves,
    "HUE_SAT": _Scope.hue_saturation,
    "INVERT": _Scope.invert,
    "GAMMA": _Scope.gamma,
    "BRIGHTCONTRAST": _Scope.contrast,
    "RGBTOBW": _Scope.grey,
}
