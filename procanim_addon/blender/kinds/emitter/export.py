"""An emitter's USD export: points that roll, or else face the way they move."""

from __future__ import annotations

import numpy as np

from ...scene import simulation
from ...usd import points
from ...usd.library import pxr
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter


class EmitterExporter(Exporter):
    def define(self, source: Source) -> list[FrameWriter]:
        prim = pxr.UsdGeom.Points.Define(source.stage, source.path("Points"))

        rolls = simulation.stored(source.obj).orientation == "roll"

        def write(frame: int) -> None:
            baked = source.points(frame)
            if "rotation" not in baked or not rolls:
                baked["rotation"] = _headings(baked["velocity"])
            points.set_frame(prim, baked, 2 * source.look("scale") * baked["radius"], frame)

        return [write]


def _headings(velocity: np.ndarray) -> np.ndarray:
    """Return quaternions that point +X along each velocity, with +Z as near to up as possible."""
    x, y, z = velocity.T
    yaw, pitch = np.arctan2(y, x) / 2, np.arctan2(-z, np.hypot(x, y)) / 2
    (cy, sy), (cp, sp) = ((np.cos(half), np.sin(half)) for half in (yaw, pitch))
    return np.column_stack([cy * cp, -sy * sp, cy * sp, sy * cp])


EXPORTER = EmitterExporter()
