"""What a springs preset brings with it: a mesh, its groups and materials, and colliders."""

from __future__ import annotations

import bpy

from ...core.settings import Values
from ..stage import props


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Make what a preset's scene table asks for. The artist's own mesh is left as it is."""
    if obj.type == "MESH" and not len(obj.data.vertices):
        points = [(x / 16 - 1, y / 16 - 1, 0) for y in range(33) for x in range(33)]
        obj.data.from_pydata(points, [], props.grid_faces(33, 33), shade_flat=False)
