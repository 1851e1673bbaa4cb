"""Puts a gas's sources into a job, under the names of `core.physics.fire.sources.layout`."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.base.job import Arrays
from ...core.physics.fire.sources import layout
from ...core.physics.fire.sources.layout import SETTINGS, named
from ..base import dependencies, units
from ..scene import colliders, gas_source, sources
from .samples import Channel, Request, Samples, Surface, joined

_SIZE = "empty_display_size"


def _keyed(source: Object) -> dict[str, list[Channel]]:
    """Return the channels of the source's animated settings."""
    paths = {path for path, _ in dependencies.animated_channels(source)}
    keyed = {}
    for name in layout.COLUMNS if sources.is_marked(source) else ():
        if (path := f"{sources.PROPERTY}.{name}") in paths:
            ends = ("[0]", "[1]", "[2]") if SETTINGS[name].type == "vector" else ("",)
            keyed[name] = [(source, path + end) for end in ends]
    return keyed


def may_be_set(source: Object, name: str) -> bool:
    """Return whether a numeric setting may ever be other than zero."""
    return name in _keyed(source) or bool(np.any(sources.values(source)[name]))


def has_mesh(source: Object) -> bool:
    is_ball = source.type == "EMPTY" and source.instance_type != "COLLECTION"
    return not is_ball and not sources.is_particles(source)


def request_of(source: Object) -> Request:
    """Return what must be sampled for one source."""
    channels = [channel for each in _keyed(source).values() for channel in each]
    if has_mesh(source):
        meshes = {source: sources.values(source)["vertex_group"]}
        return Request([source], meshes, channels, changing=frozenset({source}))
    if sources.is_particles(source):
        return Request([source], channels=channels)
    return Request([source], channels=[(source, _SIZE), *channels])


def request(gas: Object) -> Request:
    return joined(list(map(request_of, sources.of(gas))))


def describe(gas: Object) -> list[Any]:
    """Return plain values, for the fingerprint, of what the request does not cover."""
    described = []
    for source in sources.of(gas):
        values, keyed = sources.values(source), _keyed(source)
        fixed = [n for n in values if n not in keyed and n != "vertex_group"]
        changed = [(n, values[n]) for n in fixed if values[n] != SETTINGS[n].default]
        described.append(("source", changed, _is_solid(gas, source)))
    return described


def _is_solid(gas: Object, source: Object) -> bool:
    """Return whether a source gives from a volume that is a collider, and so holds no gas."""
    is_volume = sources.values(source)["emit_from"] == "volume"
    return is_volume and any(each.obj == source for each in colliders.acting_on(gas))


def shape_of(gas: Object, source: Object, samples: Samples) -> int:
    """Return the source's index into `layout.SHAPES`."""
    if not has_mesh(source):
        return layout.PARTICLES if sources.is_particles(source) else layout.BALL
    shape = layout.SHAPES.index(sources.values(source)["emit_from"])
    if source.type == "POINTCLOUD":
        return layout.VERTICES
    if source.type == "CURVES":
        return max(shape, layout.EDGES)
    if shape < layout.EDGES and source.type in ("CURVE", "FONT"):
        data = source.data
        is_thick = data.extrude or data.bevel_depth or data.bevel_object
        is_text = source.type == "FONT" and data.fill_mode != "NONE"
        if not is_thick and not is_text and not len(samples.meshes[source].triangles):
            return layout.EDGES
    return layout.SURFACE if _is_solid(gas, source) else shape


def elements(surface: Surface, shape: int) -> np.ndarray:
    """Return the triangles, edges or vertices that give, as rows of indices."""
    if shape == layout.VERTICES:
        return np.arange(len(surface.vertices), dtype=np.int32)[:, None]
    return surface.edges if shape == layout.EDGES else surface.triangles


def matrices(source: Object, samples: Samples) -> np.ndarray:
    """Return (samples, 4, 4) matrices to the world, from its mesh or from a ball of radius 1."""
    result = samples.matrices[source].copy()
    if (source, _SIZE) in samples.values:
        result[:, :, :3] *= samples.values[source, _SIZE][:, None, None]
    return result


def _numbers(source: Object, samples: Samples) -> np.ndarray:
    """Return (samples, columns): the source's numeric settings, keyed or not."""
    values, count = sources.values(source), len(samples.matrices[source])
    columns = {name: np.tile(values[name], (count, 1)) for name in layout.COLUMNS}
    for name, channels in _keyed(source).items():
        rows = np.column_stack([samples.values[channel] for channel in channels])
        columns[name] = units.from_sampled(source, SETTINGS[name], rows)
    return np.hstack(list(columns.values()))


def _tracks(acting: list[Object], samples: Samples) -> Arrays:
    return {
        layout.MATRICES: np.stack([matrices(source, samples) for source in acting], axis=1),
        layout.VALUES: np.stack([_numbers(source, samples) for source in acting], axis=1),
    }


def static(gas: Object, samples: Samples) -> Arrays:
    if not (acting := sources.of(gas)):
        return {}
    arrays = {name: rows[0] for name, rows in _tracks(acting, samples).items()}
    kinds, gives = [], []
    for index, source in enumerate(acting):
        values, keyed = sources.values(source), _keyed(source)
        shape = shape_of(gas, source, samples)
        kinds.append([shape, layout.IGNITIONS.index(values["ignition"])])
        fuel, color = (n in keyed or values[n] != SETTINGS[n].default for n in ("fuel", "color"))
        gives.append([fuel, fuel and ("heat" in keyed or values["heat"] <= 0), color])
        if has_mesh(source):
            surface = samples.meshes[source]
            arrays[named(index, layout.POSITIONS)] = surface.vertices
            arrays[named(index, layout.ELEMENTS)] = elements(surface, shape)
            if surface.weights is not None:
                arrays[named(index, layout.WEIGHTS)] = surface.weights
    return arrays | {layout.KINDS: np.array(kinds, np.int32), layout.GIVES: np.array(gives, bool)}


def animated(gas: Object, samples: Samples) -> Arrays:
    if not (acting := sources.of(gas)):
        return {}
    arrays = _tracks(acting, samples)
    for index, source in enumerate(acting):
        if has_mesh(source):
            changes = _changes(samples.meshes[source], shape_of(gas, source, samples))
            arrays |= {named(index, name): rows for name, rows in changes.items()}
    return arrays


def _changes(first: Surface, shape: int) -> Arrays:
    """Return a mesh's animated arrays."""
    if not (series := first.series):
        moving = {layout.POSITIONS: first.moving, layout.WEIGHTS: first.moving_weights}
        return {name: rows for name, rows in moving.items() if rows is not None}
    arrays = {layout.POSITIONS: _padded([each.vertices for each in series])}
    if first.weights is not None:
        arrays[layout.WEIGHTS] = _padded([w for each in series if (w := each.weights) is not None])
    if any(each.edges is not first.edges for each in series):
        rows = [elements(each, shape) for each in series]
        remade = [a.edges is not b.edges for a, b in itertools.pairwise(series)]
        counts = [len(each.vertices) for each in series], list(map(len, rows))
        arrays[layout.ELEMENTS] = _padded(rows)
        arrays[layout.COUNTS] = np.column_stack([*counts, np.cumsum([0, *remade])])
    return arrays


def _padded(arrays: list[np.ndarray]) -> np.ndarray:
    longest = max(1, *map(len, arrays))
    result = np.zeros((len(arrays), longest, *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(result, arrays, strict=True):
        row[: len(array)] = array
    return result


def clocks(gas: Object, frames: np.ndarray) -> Arrays:
    """Return, for each emitter among the sources, which frames of its bake show at these."""
    return {
        named(index, layout.CLOCK): gas_source.clock(gas, emitter, frames)[:, 0]
        for index, emitter in sources.emitters(gas).items()
    }
