"""What an emitter preset brings with it: a mesh to emit from, and colliders."""

from __future__ import annotations

import bpy

from ...core.settings import Values


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Make what a preset's scene table asks for, about the 3D cursor."""
