"""Joins the grids of a gas's windows into one volume, on the whole domain's voxels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...cache.grids import Voxels
from ..gas.domain import Domain
from ..gas.window import box_of, intersection, slices

Grids = dict[str, Voxels]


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
    """Copy the boxes of a grid, so that its empty voxels can be freed."""
    boxes = [_box(grid)] if grid.boxes is None else grid.boxes + grid.first
    parts = ((grid.values[slices(box, grid.first)], box[0].tolist()) for box in boxes)
    return [Voxels(part.copy(), tuple(first), grid.to_world) for part, first in parts if part.any()]


def _merge(early: Grids, late: Grids) -> None:
    # The density comes last, as the vectors need each piece's own.
    for name in sorted(early.keys() & late.keys(), key=lambda name: name == "density"):
        box = intersection(_box(early[name]), _box(late[name]))
        if box is not None:
            _pass_on(early, late, name, box)


def _box(grid: Voxels) -> np.ndarray:
    return np.array([grid.first, np.add(grid.first, grid.values.shape[:3])])


def _pass_on(early: Grids, late: Grids, name: str, box: np.ndarray) -> None:
    """Move one grid's values within a box from the early piece to the late one."""
    filled = early[name].values[slices(box, early[name].first)] != 0
    filled = filled.any(axis=3) if filled.ndim == 4 else filled
    used = [np.flatnonzero(filled.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not len(used[0]):
        return
    box = box[0] + np.array([(along[0], along[-1] + 1) for along in used]).T
    given, kept = (each[name].values[slices(box, each[name].first)] for each in (early, late))
    if given.ndim == 4:
        old, new = (_density(each, name, box) for each in (early, late))
        share = np.where(kept.any(axis=-1), old / np.maximum(old + new, np.float32(1e-30)), 1)
        kept += (given - kept) * share[..., None]
    elif name == "density":
        kept += given
    else:
        np.maximum(kept, given, out=kept)
    given[:] = 0
    if (boxes := late[name].boxes) is not None:
        late[name] = replace(late[name], boxes=np.vstack([boxes, [box - late[name].first]]))


def _density(piece: Grids, name: str, box: np.ndarray) -> np.ndarray:
    """Return a piece's density at a box of the voxels of another grid, which may be coarser."""
    density = piece["density"]
    ratio = np.linalg.norm(piece[name].to_world[:3, 0]) / np.linalg.norm(density.to_world[:3, 0])
    axes = (np.arange(*ends) * round(ratio) for ends in box.T)
    wanted = [along - first for along, first in zip(axes, density.first, strict=True)]
    inside = [(a >= 0) & (a < n) for a, n in zip(wanted, density.values.shape, strict=True)]
    result = np.zeros(box[1] - box[0], np.float32)
    chosen = (along[within] for along, within in zip(wanted, inside, strict=True))
    result[np.ix_(*inside)] = density.values[np.ix_(*chosen)]
    return result
