"""What an adapter asks to have sampled, and what it gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import bpy
import numpy as np

from ...core.base.job import Arrays
from ..base import units

#: One number of an object, by its data path, such as "field.strength" or "scale[2]".
Channel: TypeAlias = tuple[bpy.types.Object, str]
#: Reads more of an evaluated mesh than its shape.
DetailReader: TypeAlias = Callable[[bpy.types.Mesh], Arrays]


@dataclass(frozen=True)
class Request:
    objects: list[bpy.types.Object] = field(default_factory=list)
    #: Each with the vertex group to read, or "".
    meshes: dict[bpy.types.Object, str] = field(default_factory=dict)
    channels: list[Channel] = field(default_factory=list)
    #: Those of `meshes` that playback deforms, each with the vertex groups to read.
    bodies: dict[bpy.types.Object, tuple[str, ...]] = field(default_factory=dict)
    #: Those of `meshes` that are other simulations, whose baked surface is wanted.
    baked: frozenset[bpy.types.Object] = frozenset()
    #: Those of `meshes` that may gain and lose vertices.
    changing: frozenset[bpy.types.Object] = frozenset()
    #: Those of `meshes` that are read by `CentreLine`, and so have five columns of vertices.
    centre_lines: frozenset[bpy.types.Object] = frozenset()
    #: For some of `meshes`, what reads their `Surface.details`.
    details: dict[bpy.types.Object, DetailReader] = field(default_factory=dict)
    #: Those of `meshes` that are read whole, and whose centre line is wanted as well.
    further_lines: frozenset[bpy.types.Object] = frozenset()

    @property
    def placed(self) -> list[bpy.types.Object]:
        """Every object that the request names, once."""
        return list(dict.fromkeys([*self.objects, *self.meshes, *(o for o, _ in self.channels)]))


def joined(requests: list[Request]) -> Request:
    meshes: dict[bpy.types.Object, str] = {}
    for request in requests:
        for obj, group in request.meshes.items():
            meshes[obj] = meshes.get(obj) or group
    channels = dict.fromkeys(channel for request in requests for channel in request.channels)
    objects = [obj for request in requests for obj in request.objects]
    bodies = {obj: groups for request in requests for obj, groups in request.bodies.items()}
    baked = frozenset(obj for request in requests for obj in request.baked)
    fixed = {obj for request in requests for obj in request.meshes.keys() - request.changing}
    whole = {obj for request in requests for obj in request.meshes.keys() - request.centre_lines}
    changing, lines = (frozenset(meshes.keys() - others) for others in (fixed, whole))
    details = {obj: read for request in requests for obj, read in request.details.items()}
    further = frozenset(o for r in requests for o in r.centre_lines | r.further_lines) - lines
    return Request(objects, meshes, [*channels], bodies, baked, changing, lines, details, further)


@dataclass(frozen=True)
class Bevel:
    """The mesh that Blender makes round a curve."""

    vertices: np.ndarray
    edges: np.ndarray
    collapsed: np.ndarray  # Its vertices if it had no thickness, and so lay on the curve.


@dataclass(frozen=True)
class Surface:
    """An evaluated mesh in its object's own space, at the job's first frame."""

    vertices: np.ndarray  # (v, 3) float32.
    triangles: np.ndarray  # (t, 3) int32.
    weights: np.ndarray | None = None  # (v,) float32, if a vertex group was asked for.
    #: (s, v, 3) float32, or None if that would equal `vertices` at every sample.
    moving: np.ndarray | None = None
    #: (s, v) float32, or None if that would equal `weights` at every sample.
    moving_weights: np.ndarray | None = None
    #: In place of those two, for a mesh in `Request.changing` whose topology is not always this
    #: one's: the mesh at each sample. Those with the topology of the one before share its `edges`.
    series: list[Surface] | None = None
    #: (e, 2) int32, the loose ones among them.
    edges: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    #: The vertex at each corner of each face, if it was read through a `MeshProxy`.
    corners: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    #: What `Request.details` read, such as UVs. It is read again whenever `triangles` is.
    details: Arrays = field(default_factory=dict)
    #: These are read for a body only.
    groups: dict[str, np.ndarray] = field(default_factory=dict)
    bevel: Bevel | None = None
    #: Whether it is no mistake for it to have no faces, as with snow that never settles.
    may_be_empty: bool = False
    #: Whether its `series` is only known at whole frames, so that a sudden change may be motion.
    is_cached: bool = False

    def at_each(self, count: int) -> list[Surface]:
        """Return the mesh at each of the `count` samples, but for any `moving_weights`."""
        if self.series:
            return list(self.series)
        if self.moving is None:
            return [self] * count
        return [replace(self, vertices=vertices, moving=None) for vertices in self.moving]


@dataclass(frozen=True)
class Samples:
    """The scene at s subframes."""

    matrices: dict[bpy.types.Object, np.ndarray] = field(default_factory=dict)  # (s, 4, 4).
    values: dict[Channel, np.ndarray] = field(default_factory=dict)  # (s,).
    meshes: dict[bpy.types.Object, Surface] = field(default_factory=dict)
    #: What `CentreLine` has read. A curve that also serves as a surface is in `meshes` too.
    lines: dict[bpy.types.Object, Surface] = field(default_factory=dict)

    def in_metres(self, unit: float) -> Samples:
        """Return the samples with matrices that lead to metres.

        Meshes are in their objects' own space, so they need no change.
        """
        matrices = {obj: units.in_metres(rows, unit) for obj, rows in self.matrices.items()}
        return replace(self, matrices=matrices)
