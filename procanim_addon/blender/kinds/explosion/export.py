"""An explosion's USD export: its volume, and points of the size that Blender draws."""

from __future__ import annotations

from ...usd.source import Source
from ..exporters import VolumeExporter
from .playback import POINT_RADIUS


class ExplosionExporter(VolumeExporter):
    def point_width(self, source: Source) -> float:
        settings = source.manifest.settings
        spacing = settings["size"] * max(settings["particle_count"], 1000) ** (-1 / 3)
        return 2 * POINT_RADIUS * spacing * source.look("point_size")


EXPORTER = ExplosionExporter()
