"""Samples an emitter's source: its mesh, its weights and its colours."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Mesh, Object

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.solvers.emitter import settings as names
from ....core.solvers.emitter.packing import settings as packing
from ....core.solvers.emitter.release.settings import CUT, DENSITY
from ...sampling import mesh_digests, series_arrays
from ...sampling.samples import Request, Samples, Surface
from ...scene import mesh_inputs, simulation
from ...scene.products import has_baked_surface
from .paint.palette import Palette
from .release import releaser

_WEIGHING = ("VERTEX_WEIGHT_", "DYNAMIC_PAINT", "DATA_TRANSFER", "NODES")
#: Modifiers that are taken not to move a surface over time.
_STILL = (
    *("ARRAY", "BEVEL", "BOOLEAN", "BUILD", "COLLISION", "EDGE_SPLIT", "MASK", "MIRROR"),
    *("SOLIDIFY", "SUBSURF", "TRIANGULATE", "VERTEX_WEIGHT_", "WEIGHTED_NORMAL", "WELD"),
)


class Source:
    """The source of one emitter, as the file is now."""

    def __init__(self, obj: Object) -> None:
        self._obj, self._settings = obj, simulation.stored(obj)
        self.object: Object = self._settings.source_object or obj
        self._has_mesh = self._settings.source != "point"
        self._density = "" if self._settings.source == "volume" else self._settings.density_group
        #: The group that is followed through time. Particles that wait need their density once.
        self._group = self._settings.release_group or self._density

    def _palette(self, for_digest: bool = False) -> Palette | None:
        choice = simulation.stored_value(self._obj, "source_color")
        if choice == "off" or not self._has_mesh:
            return None
        is_forced = choice == "on" or releaser.waits(self._obj)
        palette = Palette(self._obj, self.object, is_forced, for_digest)
        return palette if palette.may_apply else None

    @cached_property
    def _colours(self) -> Palette | None:
        return self._palette()

    def request(self) -> Request:
        if not self._has_mesh:
            return Request()
        return Request(
            meshes={self.object: self._group},
            changing=frozenset([self.object]),
            details={self.object: self._details},
        )

    def _details(self, mesh: Mesh) -> Arrays:
        """Read the colours of the evaluated mesh, and its density if another group is followed."""
        found = self._colours.read(mesh) if self._colours else {}
        if releaser.waits(self._obj) and _is_only_cut(self.object):
            found[CUT] = np.zeros(0)
        if self._density and self._settings.release_group:
            found[DENSITY] = _weights(mesh, self.object, self._density)
        return found

    def describe(self) -> list[Any]:
        found = [palette.describe()] if (palette := self._palette(for_digest=True)) else []
        if self._density and self._settings.release_group:
            found.append(mesh_digests.stored_weights(self.object, self._density))
        return found

    def notices(self) -> list[str]:
        return self._colours.notices() if self._colours else []

    def static(self, samples: Samples) -> Arrays:
        if not self._has_mesh:
            return {}
        surface = samples.meshes[self.object]
        density = surface.details.get(DENSITY, surface.weights) if self._density else None
        self._require_room(surface, density)
        arrays = {names.MESH_VERTICES: surface.vertices, names.MESH_TRIANGLES: surface.triangles}
        if self._group and surface.weights is not None:
            arrays[names.MESH_WEIGHTS] = surface.weights
        arrays |= {name: rows for name, rows in surface.details.items() if name in (DENSITY, CUT)}
        if self._colours and "corners" in surface.details:
            arrays |= self._colours.static(surface.details)
        if self._settings.fill and self._settings.source == "volume":
            shape = surface.vertices @ samples.matrices[self.object][0, :3, :3].T
            arrays[packing.SOURCE_VOLUME] = np.array(packing.volume_of(shape, surface.triangles))
        return arrays

    def animated(self, samples: Samples) -> Arrays:
        arrays = {names.MATRIX: samples.matrices[self.object]}
        if not self._has_mesh:
            return arrays
        surface = samples.meshes[self.object]
        if surface.moving is not None:
            arrays[names.MESH_VERTICES] = surface.moving
        if surface.moving_weights is not None:
            arrays[names.MESH_WEIGHTS] = surface.moving_weights

        def corners(each: Surface) -> Arrays:
            return {name: rows for name, rows in each.details.items() if name == "corners"}

        return arrays | series_arrays.packed(names.MESH, surface, corners)

    def _require_room(self, surface: Surface, density: np.ndarray | None) -> None:
        """Refuse a mesh that has nowhere for a particle to be born."""
        source, kind, waits = self.object, self._settings.source, releaser.waits(self._obj)
        if surface.may_be_empty and not len(surface.vertices):
            raise InputError(
                f"nothing settles in the bake of '{source.name}', so it has no surface to emit "
                "from. Change its settings, or choose another source_object."
            )
        if not len(surface.vertices) and mesh_inputs.can_deform(source):
            if not waits:
                return  # It may be built later.
            raise InputError(
                f"'{source.name}' is empty on the first frame, so no particle can wait on it. "
                "Start the bake once it is there."
            )
        if not len(surface.vertices):
            raise InputError(
                f"'{source.name}' has no {'vertices' if kind == 'vertices' else 'faces'} to emit "
                "from. Give it a mesh, choose another source_object, or set source to point."
            )
        used = np.arange(len(surface.vertices))
        if kind != "vertices":
            a, b, c = surface.vertices[surface.triangles.T]
            used = surface.triangles[np.cross(b - a, c - a).any(axis=1)]
        if not used.size:
            raise InputError(
                f"'{source.name}' has no faces to emit from. Fill it, or set source to vertices."
            )
        if kind == "volume" and not np.ptp(surface.vertices, axis=0).all():
            raise InputError(
                f"'{source.name}' is flat, so it has no volume to emit from. "
                "Give it some thickness, or set source to faces."
            )
        is_unweighted = density is not None and not density[used].any()
        if is_unweighted and (waits or not _may_gain_weight(source)):
            raise InputError(
                f"the vertex group '{self._density}' has no weight on the {kind} of "
                f"'{source.name}'. Paint where particles are to be born, or clear density_group."
            )


def _weights(mesh: Mesh, source: Object, name: str) -> np.ndarray:
    """Return a vertex group's weights on the mesh that an object evaluates to."""
    if name not in source.vertex_groups:
        raise InputError(
            f"'{source.name}' has no vertex group '{name}'. Choose another, or clear the setting."
        )
    weights, index = np.zeros(len(mesh.vertices), np.float32), source.vertex_groups[name].index
    if name in mesh.attributes:  # Nodes have made it an attribute.
        mesh.attributes[name].data.foreach_get("value", weights)
        return weights
    for vertex in mesh.vertices:
        weights[vertex.index] = sum(each.weight for each in vertex.groups if each.group == index)
    return weights


def _is_only_cut(source: Object) -> bool:
    """Return whether a Boolean cuts a surface that otherwise stays where it is."""
    types = [modifier.type for modifier in mesh_inputs.modifiers(source)]
    moves = getattr(source.data, "shape_keys", None) or has_baked_surface(source)
    return "BOOLEAN" in types and not moves and all(each.startswith(_STILL) for each in types)


def _may_gain_weight(source: Object) -> bool:
    """Return whether a vertex group that is empty at first may gain weight, as in a dissolve."""
    weighs = any(modifier.type.startswith(_WEIGHING) for modifier in mesh_inputs.modifiers(source))
    return (weighs or bool(source.data.animation_data)) and mesh_inputs.can_deform(source)
