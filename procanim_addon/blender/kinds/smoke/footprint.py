"""Measures where a source is during the shot, and how wide it is."""

from __future__ import annotations

import itertools
import math
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ....core.base.settings import Values
from ....core.cache.bake_folder import Bake
from ....core.physics.fire.sources import sizes
from ....core.physics.fire.sources.boxes import CUBE, box_corners, placed
from ....core.solvers import registry
from ...base import units
from ...base.scenes import scene_of
from ...nodes import playback
from ...sampling import source_arrays
from ...sampling.reader import Reader
from ...sampling.samples import Samples, Surface, joined
from ...scene import mesh_inputs, simulation, sources

#: The most frames that are looked at: of objects that only move, and of meshes that deform.
_PLACES, _SHAPES = 500, 48
#: Metres on every side of a simulation that is not baked, since only its bake knows where it goes.
_UNBAKED_REACH = 3.0
#: The radius round a curve, an edge or a particle, as a share of the longest side of the bounds.
_THIN = 0.025
#: The radius in metres where there are no bounds to go by.
_PARTICLE_RADIUS = 0.1
#: The width of a square sheet, over its side.
_SHEET = 0.8
#: The fuel of a sheet, and the further fuel of a cube, whose flames are mostly hidden inside it.
_FUEL, _HIDDEN_FUEL = 0.5, 1.1
#: A source that is spread out, as text is, needs more to join its flames. This is in widths.
_MAX_SPREAD = 6.0


class Footprint(NamedTuple):
    """A source's bounds and width, in metres."""

    boxes: np.ndarray  # (frames, 2, 3): its low and high corner in the world, through the shot.
    width: float
    #: The source's settings that suit its shape.
    suited: Values


def measure(gas: Object, objects: list[Object]) -> dict[Object, Footprint]:
    """Return the footprints of some objects over the gas's frames."""
    plain = [obj for obj in objects if not simulation.is_simulation(obj)]
    samples = _sample(gas, plain) if plain else Samples()
    return {o: _of_object(o, samples) if o in plain else _of_simulation(o) for o in objects}


def _sample(gas: Object, objects: list[Object]) -> Samples:
    request, (first, last) = joined(list(map(source_arrays.request_of, objects))), _range(gas)
    count = _SHAPES if any(map(mesh_inputs.can_deform, request.meshes)) else _PLACES
    with ExitStack() as cleanup:
        reader = Reader(request, scene_of(gas), cleanup)
        start, _ = reader.start(first, last)
        samples = reader.read(_spread(first, last, count).astype(float), start)
    return samples.in_metres(units.of(gas))


def _range(gas: Object) -> tuple[int, int]:
    first, last = simulation.frame_range(gas)
    return first, max(first, last)


def _spread(first: int, last: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(first, last, count).round().astype(int))


def _of_object(obj: Object, samples: Samples) -> Footprint:
    matrices = source_arrays.matrices(obj, samples)
    if not source_arrays.has_mesh(obj):
        boxes = np.array([_box(placed(matrix, CUBE)) for matrix in matrices])
        return Footprint(boxes, max(map(sizes.ball_size, matrices)), {})
    surfaces = samples.meshes[obj].at_each(1)
    corners = [box_corners(s.vertices if len(s.vertices) else np.zeros((1, 3))) for s in surfaces]
    boxes = np.array([_box(placed(m, c)) for m, c in zip(matrices, itertools.cycle(corners))])
    extents = np.ptp(boxes, axis=1).max(axis=1)
    surface, matrix = surfaces[extents.argmax() % len(surfaces)], matrices[extents.argmax()]
    if len(surface.triangles) or not len(surface.vertices):
        width = sizes.elements_size(surface.vertices, surface.triangles, matrix, 0)
        hidden = min(_volume(surface, matrix) / width**3, 1) if width else 0
        spread = min(extents.max() / width, _MAX_SPREAD) if width else 1
        fuel = _rounded(_FUEL * math.cbrt(spread) + _HIDDEN_FUEL * hidden**2)
        return Footprint(boxes, width, {"fuel": fuel, "noise": 1.0})  # It shows between patches.
    radius = _rounded(_THIN * extents.max()) or _PARTICLE_RADIUS
    width = sizes.elements_size(surface.vertices, surface.edges, matrix, radius) or 2 * radius
    emit_from = "edges" if len(surface.edges) else "vertices"
    return Footprint(boxes, width, {"emit_from": emit_from, "radius": radius})


def _volume(surface: Surface, matrix: np.ndarray) -> float:
    a, b, c = placed(matrix, surface.vertices)[surface.triangles.T]
    return abs(float(np.sum((a - a.mean(axis=0)) * np.cross(b - a, c - a)))) / 6


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _box(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0)], float)


def _of_simulation(obj: Object) -> Footprint:
    """Measure an emitter, cloth or snow by its bake, or else by where it starts."""
    own = _box(placed(np.array(obj.matrix_world), np.array(obj.bound_box)) * units.of(obj))
    boxes = np.array(list(map(_box, _baked_positions(obj))) or [own])
    extent = float(np.ptp(boxes, axis=1).max())
    if not obj.procanim.bake:
        boxes = np.array([own, own + max(_UNBAKED_REACH, 2 * extent) * np.array([[-1], [1]])])
    if not sources.is_particles(obj):
        return Footprint(boxes, _SHEET * extent, {})
    radius = _rounded(_THIN * np.ptp(boxes, axis=1).max()) or _PARTICLE_RADIUS
    return Footprint(boxes, 2 * radius, {"radius": radius})


def _baked_positions(obj: Object) -> list[np.ndarray]:
    """Return the points of some frames of the bake that a simulation plays."""
    modifier = playback.modifier_of(obj)
    files = playback.get_input(modifier, "Files") if modifier else ""
    bake = Bake(Path(bpy.path.abspath(files, library=obj.library)).parent)
    if not files or not (manifest := registry.read_manifest(bake)):
        return []
    frames = _spread(manifest.frame_start, manifest.frame_end, _SHAPES).tolist()
    read = (registry.read_frame(bake, manifest, f) for f in frames if bake.has_frame(manifest, f))
    return [arrays["position"] for arrays in read if len(arrays["position"])]
