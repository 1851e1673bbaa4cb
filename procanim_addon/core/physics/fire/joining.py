"""Joins the grids of a gas's windows into one volume, on the whole domain's voxels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...cache.grids import Voxels
from ...compute.pool import parallel
from ..gas.domain import Domain
from ..gas.window import box_of
from .grid_sizes import upres_of

Grids = dict[str, Voxels]
#: Voxels that are worth a thread.
_GRAIN = 100_000


def rebased(grids: Grids, window: Domain) -> Grids:
    """Return a window's grids with the whole domain's indices and transform."""
    result = {}
    for name, grid in grids.items():
        upres = upres_of(grid, window.cell)
        x, y, z = (own + first * upres for own, first in zip(grid.first, window.first, strict=True))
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
    if not grid.values.size:
        return []
    from .overlaps import strips  # Only here, since its kernels take a while to load.

    (boxes, voxels), (x, y, z) = strips(grid), grid.first
    tiles: dict[int, Voxels] = {}

    def copy(start: int, stop: int) -> None:
        for n in range(start, stop):
            low, high = boxes[n]
            values = grid.values[tuple(map(slice, low, high))].copy()
            if values.view(np.uint32).max():
                tiles[n] = Voxels(values, (x + low[0], y + low[1], z + low[2]), grid.to_world)

    parallel(copy, len(boxes), grain=_GRAIN * len(boxes) // (voxels + 1) + 1)
    return [tiles[n] for n in sorted(tiles)]


def _merge(early: Grids, late: Grids) -> None:
    """Move the values that lie in the late piece's grids there from the early piece's."""
    from .overlaps import move

    # The density comes last, as the vectors need each piece's own.
    for name in sorted(early.keys() & late.keys(), key=lambda name: name == "density"):
        given, kept = early[name], late[name]
        moved = move(given, kept, name == "density", (early["density"], late["density"]))
        if len(moved) and kept.boxes is not None:
            late[name] = replace(kept, boxes=np.concatenate([kept.boxes, moved]))
