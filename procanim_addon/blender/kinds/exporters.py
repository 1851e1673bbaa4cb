"""How each kind of simulation is published.

Points, deformed meshes and volumes have a default here. A kind that wants more has an `export.py`
in its folder, whose `EXPORTER` is an instance of a subclass. `blender/usd` has the parts for that.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.solvers import result_types
from ...core.solvers.kind import Kind
from ..base.scratch import Helpers
from ..sampling.samples import Surface
from ..usd import deformed, points, volumes
from ..usd.source import FrameWriter, Source
from .lookup import optional_module


@dataclass(frozen=True)
class KeyframeConversion:
    """How Convert to Keyframes turns a kind's points into objects."""

    #: What the points are, in the plural, for messages.
    noun: str
    #: Given the simulation, the frames and a scratch scene, returns a keyed object for each point.
    #: They are in no collection yet.
    make_objects: Callable[[bpy.types.Object, np.ndarray, Helpers], list[bpy.types.Object]]


class Exporter:
    """Exports a bake's points, with all their attributes. It is the base of the others too."""

    #: A USD is at most about this many times the size of the PLY files that it is made from.
    size_ratio = 3.5
    keyframes: KeyframeConversion | None = None

    def define(self, source: Source) -> list[FrameWriter]:
        """Define the prims, and return the functions that write a frame of them."""
        return [points.define_uniform(source, "Points", self.point_width(source))]

    def point_width(self, source: Source) -> float:
        """Return the width of points and strands, in metres."""
        return 0.01

    def further_bytes(self, obj: bpy.types.Object) -> int:
        """Return the size of a frame of the prims that do not come from the cache's files."""
        return 0


class VolumeExporter(Exporter):
    """Exports whichever of points and grids the bake has."""

    def define(self, source: Source) -> list[FrameWriter]:
        outputs = source.manifest.outputs
        writers = super().define(source) if "points" in outputs else []
        return [*writers, volumes.define(source, "Volume")] if "volume" in outputs else writers


class DeformedMeshExporter(Exporter):
    """Exports the object's own faces and edges, at the baked positions."""

    size_ratio = 8  # There is a normal at each corner of each face.

    def define(self, source: Source) -> list[FrameWriter]:
        def check(surface: Surface) -> None:
            if not self.fits(source, surface):
                raise InputError(
                    "its vertices or edges are not those that were baked. "
                    "Bake again, or undo the edit."
                )

        options = self.mesh_definer(source), self.is_sewn(source)
        return [deformed.define(source, self.point_width(source), check, *options)]

    def is_sewn(self, source: Source) -> bool:
        """Return whether its loose edges between faces are stitches, which do not show."""
        return False

    def mesh_definer(self, source: Source) -> deformed.DefineMesh | None:
        """Return a function that defines the faces' prim, if the usual one will not do."""
        return None

    def fits(self, source: Source, surface: Surface) -> bool:
        """Return whether the object's present geometry is what was baked."""
        return len(surface.vertices) == source.manifest.outputs["points"]["count"]


#: An action has none, since only its own kind can read its arrays.
_DEFAULTS: dict[type, Exporter] = {
    result_types.Volume: VolumeExporter(),
    result_types.DeformedMesh: DeformedMeshExporter(),
    result_types.FrameSequence: Exporter(),
}


def for_kind(kind: Kind) -> Exporter | None:
    """Return the kind's own exporter, or else the default for its type of result, if any."""
    if module := optional_module(f"{__package__}.{kind.name}", "export"):
        return module.EXPORTER
    return next((_DEFAULTS[cls] for cls in type(kind.result).__mro__ if cls in _DEFAULTS), None)


def keyframes_for(kind: Kind) -> KeyframeConversion | None:
    """Return how the kind is converted to keyframes, if it can be."""
    return exporter.keyframes if (exporter := for_kind(kind)) else None
