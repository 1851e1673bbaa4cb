"""Reads a mesh's UVs, colours and coordinates at the corners of its triangles, or its vertices."""

from __future__ import annotations

import numpy as np
from bpy.types import Mesh, Object

from ....base.bulk import column
from ....sampling.mesh_proxy import vertices_of
from .shaders import GREY, Channel

#: By an attribute's type: the property that holds its value, how many numbers, and of what type.
_FORMS: dict[str, tuple[str, int, type]] = {
    **dict.fromkeys(("FLOAT_COLOR", "BYTE_COLOR"), ("color", 4, np.float32)),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
}


def name_of(channel: Channel, mesh: Mesh) -> str:
    """Return the name of the attribute that a channel reads, or "" if there is none."""
    if channel.name or channel.kind not in ("uv", "color"):
        return channel.name
    if channel.kind == "uv":
        layers = sorted(mesh.uv_layers, key=lambda layer: not layer.active_render)
        return layers[0].name if layers else ""
    colours = mesh.color_attributes
    return colours[max(colours.render_color_index, 0)].name if colours else ""


def _indices(items: object, name: str, width: int) -> np.ndarray:
    return column(items, name, np.int32, width).reshape(-1, width)


class Reader:
    """Gives arrays of (triangles, 3, numbers), or `by_vertex` of (vertices, 1, numbers).

    A vertex has the values of one of its corners. `mesh` is what `source` evaluates to.
    """

    def __init__(self, mesh: Mesh, source: Object, by_vertex: bool) -> None:
        self._mesh, self._stored = mesh, source.data if source.type == "MESH" else mesh
        triangles = mesh.loop_triangles
        points, corners = (_indices(triangles, name, 3) for name in ("vertices", "loops"))
        faces = _indices(triangles, "polygon_index", 1).repeat(3, axis=1)
        #: By domain, the element at each place of the result.
        self._elements = {"POINT": points, "CORNER": corners, "FACE": faces}
        if by_vertex:
            for domain, elements in self._elements.items():
                self._elements[domain] = np.zeros((len(mesh.vertices), 1), np.int32)
                self._elements[domain][points.ravel(), 0] = elements.ravel()
            self._elements["POINT"][:, 0] = np.arange(len(mesh.vertices))

    def _attribute(self, name: str) -> np.ndarray | None:
        found = self._mesh.attributes.get(name)
        if not found or found.data_type not in _FORMS or found.domain not in self._elements:
            return None
        key, width, dtype = _FORMS[found.data_type]
        values = column(found.data, key, dtype, width).reshape(-1, width)
        return values[self._elements[found.domain]] if len(values) else None

    def material_indices(self) -> np.ndarray:
        found = self._attribute("material_index")
        return np.zeros((*self._elements["POINT"].shape, 1), int) if found is None else found

    def values(self, channel: Channel) -> np.ndarray:
        points = self._elements["POINT"]
        if channel.kind == "position":
            return vertices_of(self._mesh)[points]
        if channel.kind == "generated":
            return self._generated()[points]
        if channel.kind == "normal":
            normals = column(self._mesh.corner_normals, "vector", np.float32, 3)
            return (
                normals[self._elements["CORNER"]] if len(normals) else np.zeros((*points.shape, 3))
            )
        # Nodes may lose track of which layer renders use, so the stored mesh says.
        found = self._attribute(name_of(channel, self._stored))
        found = self._attribute(name_of(channel, self._mesh)) if found is None else found
        values = np.zeros((*points.shape, channel.size), np.float32)
        values[:] = (GREY if channel == Channel("color") else (0, 0, 0, 1))[: channel.size]
        if found is not None:
            width = 3 if found.shape[2] == 1 else found.shape[2]
            values[..., :width] = found[..., : channel.size]
        return values

    def _generated(self) -> np.ndarray:
        """Return each vertex's place in the texture space, before it was deformed if it can."""
        stored, mesh = self._stored, self._mesh
        is_alike = not stored.is_editmode and len(stored.vertices) == len(mesh.vertices)
        points = vertices_of(stored if is_alike else mesh)
        centre, size = np.array(stored.texspace_location), np.array(stored.texspace_size)
        return 0.5 + (points - centre) / (2 * np.where(size, size, 1))
