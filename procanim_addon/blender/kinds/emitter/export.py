"""An emitter's USD export: points that roll, or else face the way they move, a prim a look."""

from __future__ import annotations

import numpy as np

from ....core.base.job import Arrays
from ....core.solvers.emitter.look import CHILD, MAIN, Look
from ...scene import simulation
from ...usd import points
from ...usd.library import pxr
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter
from . import offspring


class EmitterExporter(Exporter):
    def define(self, source: Source) -> list[FrameWriter]:
        looks = offspring.in_use(source.obj)
        names = {MAIN: "Points"} | {
            look: "Children" if look is CHILD else "Trails" for look in looks
        }
        prims = {
            look: pxr.UsdGeom.Points.Define(source.stage, source.path(name))
            for look, name in names.items()
        }
        emitter = simulation.stored(source.obj)

        def write(frame: int) -> None:
            for look, baked in _by_look(source.points(frame), looks).items():
                if "rotation" not in baked or getattr(emitter, look.name("orientation")) != "roll":
                    baked["rotation"] = _headings(baked["velocity"])
                widths = 2 * source.look(look.name("scale")) * baked["radius"]
                points.set_frame(prims[look], baked, widths, frame)

        return [write]


def _by_look(baked: Arrays, looks: list[Look]) -> dict[Look, Arrays]:
    """Share a frame's particles out between the main look and some further ones."""
    if not looks:
        return {MAIN: baked}
    is_child = (baked["generation"] > 0) & ~baked["trail"]
    chosen = {look: is_child if look is CHILD else baked["trail"] for look in looks}
    chosen[MAIN] = ~np.any(list(chosen.values()), axis=0)
    return {look: {name: rows[own] for name, rows in baked.items()} for look, own in chosen.items()}


def _headings(velocity: np.ndarray) -> np.ndarray:
    """Return quaternions that point +X along each velocity, with +Z as near to up as possible."""
    x, y, z = velocity.T
    yaw, pitch = np.arctan2(y, x) / 2, np.arctan2(-z, np.hypot(x, y)) / 2
    (cy, sy), (cp, sp) = ((np.cos(half), np.sin(half)) for half in (yaw, pitch))
    return np.column_stack([cy * cp, -sy * sp, cy * sp, sy * cp])


EXPORTER = EmitterExporter()
