"""Joins the grids of a gas's windows into one volume, on the whole domain's voxels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...cache.grids import Voxels
from ..gas.domain import Domain
from ..gas.slab_executor import share
from ..gas.window import box_of, slices

Grids = dict[str, Voxels]
#: Voxels across a tile: whole leaves of OpenVDB's tree.
_STRIP = 16


def rebased(grids: Grids, window: Domain) -> Grids:
    """Return a window's grids with the whole domain's indices and transform."""
    result = {}
    for name, grid in grids.items():
        upres = round(window.cell / float(np.linalg.norm(grid.to_world[:3, 0])))
        x, y, z = np.add(grid.first, np.multiply(window.first, upres)).tolist()
        to_world = window.whole.voxels_to_world(window.cell / upres)
        result[name] = replace(grid, first=(x, y, z), to_world=to_world)
    return result


def joined(pieces: Iterable[Grids], windows: list[Domain]) -> Grids:
    """Return the last piece's grids with the others under them. There is a piece for each window.

    Where they overlap, densities add, vectors are averaged by density, and of the rest the greater
    is taken. The result is put in the later piece, which is written over the earlier.
    """
    low, high = np.array([box_of(each) for each in windows]).transpose(1, 0, 2)
    overlaps = (np.maximum(low, low[:, None]) < np.minimum(high, high[:, None])).all(axis=2)
    late: Grids = {}
    # A piece is dense only until the last one that it overlaps has come, to bound the memory.
    dense: dict[int, Grids] = {}
    tiles: dict[int, dict[str, list[Voxels]]] = {}
    for index, late in enumerate(pieces):
        for own, early in dense.items():
            if overlaps[own, index]:
                _merge(early, late)
        dense[index] = late
        for own in [own for own in dense if own < len(windows) - 1]:
            if not overlaps[own, index + 1 :].any():
                tiles[own] = {name: _tiles(grid) for name, grid in dense.pop(own).items()}
    return {
        name: replace(grid, under=tuple(t for n in sorted(tiles) for t in tiles[n].get(name, ())))
        for name, grid in late.items()
    }


def rows(pieces: list[np.ndarray]) -> np.ndarray:
    """Return the windows' rows of points as one table. A lone one is not copied."""
    return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]


def _tiles(grid: Voxels) -> list[Voxels]:
    """Copy a grid's boxes in strips along X or Y, so that most of its empty voxels can be freed."""
    if not len(boxes := _boxes(grid)):
        return []
    strips = min((_strips(boxes, axis) for axis in range(2)), key=_voxels)
    parts = [grid.values[slices(box, grid.first)] for box in strips]
    tiles: dict[int, Voxels] = {}

    def copy(start: int, stop: int) -> None:
        for n in range(start, stop):
            if (values := parts[n].copy()).view(np.uint32).max():
                tiles[n] = Voxels(values, tuple(strips[n, 0].tolist()), grid.to_world)

    share(copy, len(parts), cost=sum(part.size for part in parts))
    return [tiles[n] for n in sorted(tiles)]


def _strips(boxes: np.ndarray, axis: int) -> np.ndarray:
    """Return a box round what some boxes have in each stretch along an axis."""
    first, last = boxes[:, 0, axis].min() // _STRIP * _STRIP, boxes[:, 1, axis].max()
    starts = np.arange(first, last, _STRIP)[:, None]
    low, high = np.tile(boxes[:, :, None], (1, 1, len(starts), 1)).transpose(1, 2, 0, 3)
    low[..., axis] = np.maximum(low[..., axis], starts)
    high[..., axis] = np.minimum(high[..., axis], starts + _STRIP)
    within = (low < high)[..., axis, None]
    low, high = np.where(within, low, boxes.max()), np.where(within, high, boxes.min())
    return np.stack([low.min(axis=1), high.max(axis=1)], axis=1)[within.any(axis=(1, 2))]


def _voxels(boxes: np.ndarray) -> int:
    return int((boxes[:, 1] - boxes[:, 0]).prod(axis=1).sum())


def _merge(early: Grids, late: Grids) -> None:
    """Move the values that lie in the late piece's grids there from the early piece's."""
    # The density comes last, as the vectors need each piece's own.
    for name in sorted(early.keys() & late.keys(), key=lambda name: name == "density"):
        given, kept = early[name], late[name]
        if len(boxes := _clipped(_boxes(given), kept)):
            from .overlaps import move  # Only here, since its kernel takes a while to load.

            moved = move(given, kept, boxes, name == "density", (early["density"], late["density"]))
            if kept.boxes is not None:
                late[name] = replace(kept, boxes=np.vstack([kept.boxes, moved - kept.first]))


def _boxes(grid: Voxels) -> np.ndarray:
    """Return boxes of indices that hold all that is not empty."""
    whole = np.array([[(0, 0, 0), grid.values.shape[:3]]])
    return _clipped((whole if grid.boxes is None else grid.boxes) + grid.first, grid)


def _clipped(boxes: np.ndarray, grid: Voxels) -> np.ndarray:
    """Return the parts of boxes that lie in a grid."""
    boxes = np.clip(boxes, grid.first, np.add(grid.first, grid.values.shape[:3])).astype(np.int64)
    return boxes[(boxes[:, 0] < boxes[:, 1]).all(axis=1)]
