"""The springs' USD export: the deformed object, with strands as thick as Blender draws them."""

from __future__ import annotations

from ...sampling.samples import Surface
from ...usd.source import Source
from ..exporters import DeformedMeshExporter
from . import rest_data


class SpringsExporter(DeformedMeshExporter):
    def point_width(self, source: Source) -> float:
        return 2 * source.look("strand_radius")

    def fits(self, source: Source, surface: Surface) -> bool:
        return rest_data.matches(source.bake, surface)


EXPORTER = SpringsExporter()
