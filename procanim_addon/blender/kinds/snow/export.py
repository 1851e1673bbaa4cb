"""Snow's USD export: the flakes as points, and the settled snow as a mesh."""

from __future__ import annotations

import bpy

from ...base.scratch import go_to
from ...sampling.mesh_proxy import floats_of, vertices_of
from ...usd import meshes, points
from ...usd.attributes import primvar, set_array
from ...usd.playback_copy import playback_copy
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter
from .playback import COVER, DEPTH


class SnowExporter(Exporter):
    def define(self, source: Source) -> list[FrameWriter]:
        """Define the surface as Blender draws it: smoothed, with its lumps and skirts."""
        prim = meshes.define(source.stage, source.path("Surface"))
        copy = playback_copy(
            source.obj, source.made, False, {"Show Flakes": False, "Show Surface": True}
        )
        nothing = source.made.keep(bpy.data.meshes.new("ProcAnim Nothing"))

        def set_surface(mesh: bpy.types.Mesh, frame: int) -> None:
            meshes.set_faces(prim, mesh, frame)
            meshes.set_points(prim, vertices_of(mesh), frame)
            meshes.set_normals(prim, mesh, time=frame)
            for name in (DEPTH, COVER):
                set_array(primvar(prim, name, "float[]"), floats_of(mesh, name), frame)

        def write(frame: int) -> None:
            for each in go_to(source.made.scene, frame).object_instances:
                mesh = each.object.data
                drawn = each.is_instance and each.parent.original == copy
                if drawn and isinstance(mesh, bpy.types.Mesh) and DEPTH in mesh.attributes:
                    return set_surface(mesh, frame)
            return set_surface(nothing, frame)

        return [points.define_uniform(source, "Flakes", source.look("flake_size")), write]


EXPORTER = SnowExporter()
