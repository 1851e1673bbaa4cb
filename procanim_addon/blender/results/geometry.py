"""Results that a Geometry Nodes modifier plays from the cache: points and a deformed mesh."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import bpy
from bpy.types import Object

from ...core.base.errors import InputError, ProcAnimError
from ...core.base.settings import Values
from ...core.cache.bake_folder import Bake, is_bake_name
from ...core.cache.manifest import Manifest
from . import flaw_report
from .base import Result


class Geometry(Result):
    """A result that stays in the cache. The object only names the bake that it plays."""

    object_types: ClassVar[tuple[str, ...]] = ("MESH",)
    wrong_object = "only a mesh object can hold a simulation. Give one, or leave out obj."
    plays_from_cache = True

    def new_data(self, name: str) -> bpy.types.ID:
        return bpy.data.meshes.new(name)

    def delivered(self, obj: Object) -> str:
        return obj.procanim.bake

    def can_show(self, obj: Object, bake_name: str) -> bool:
        return True

    def bakes_after_undo(self, obj: Object, latest: tuple[str, str]) -> tuple[str, str]:
        return latest  # Undo does not bring back files, so it must not bring back their names.


class Points(Geometry):
    """Points, and any meshes beside them, that the modifier adds to a mesh object."""


class DeformedMesh(Geometry):
    """New positions for the object's own vertices.

    `fits` returns whether the object, in a scene, still has the topology of a bake.
    """

    object_types = ("MESH", "CURVE", "CURVES")
    wrong_object = "only a mesh, a curve or hair can have {kind}. Convert it to one."

    def __init__(self, fits: Callable[[Object, Bake, bpy.types.Scene], bool]) -> None:
        self._fits = fits

    def remarks(self, obj: Object) -> list[str]:
        manifest = manifest_of(obj)
        return flaw_report.sentences(manifest) if manifest else []

    def details(self, obj: Object) -> Values:
        manifest = manifest_of(obj)
        return {"flaws": manifest.flaws if manifest else {}}

    def require_fit(self, obj: Object, bake: Bake, scene: bpy.types.Scene) -> None:
        if not self._fits(obj, bake, scene):
            raise InputError(
                "its vertices or edges are not those that were baked, so it would render "
                "undeformed. Bake it again, or undo the edit."
            )


def manifest_of(obj: Object) -> Manifest | None:
    """Return the manifest of the object's bake, from where that was last linked, if it is sound."""
    if is_bake_name(obj.procanim.bake):
        with suppress(ProcAnimError):
            return Bake(Path(obj.procanim.home, obj.procanim.bake)).manifest()
    return None
