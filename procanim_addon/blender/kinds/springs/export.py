"""The springs' USD export: the deformed object, with strands as thick as Blender draws them."""

from __future__ import annotations

import bpy

from ....core.cache.outputs import RIPS
from ...sampling.samples import Surface
from ...usd.deformed import DefineMesh
from ...usd.source import FrameWriter, Source
from ..exporters import DeformedMeshExporter
from . import rest_data, torn_export
from .following import export as follower_export


class SpringsExporter(DeformedMeshExporter):
    def define(self, source: Source) -> list[FrameWriter]:
        return [*super().define(source), *follower_export.define(source)]

    def further_bytes(self, obj: bpy.types.Object) -> int:
        return follower_export.bytes_per_frame(obj)

    def point_width(self, source: Source) -> float:
        return 2 * source.look("strand_radius")

    def mesh_definer(self, source: Source) -> DefineMesh | None:
        return torn_export.define_mesh if RIPS in source.manifest.outputs else None

    def is_sewn(self, source: Source) -> bool:
        settings = source.manifest.settings
        return bool(settings.get("sew")) and settings["topology"] == "cloth"

    def fits(self, source: Source, surface: Surface) -> bool:
        return rest_data.matches(source.bake, surface)


EXPORTER = SpringsExporter()
