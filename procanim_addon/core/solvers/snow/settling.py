"""Turns flakes that have landed into an even layer.

A flake stands for far more snow than a real one, so each is spread over the cells round it: along
the surface, and never through a wall or over an edge.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import bare_helper, kernel
from ...compute.vectors import Record
from ...physics.gas.domain import Domain
from . import layout as at
from .ground import Ground, base_at, span

#: The share of a difference that passes between two cells in a round.
_RATE = 0.25
#: The spread's standard deviation, in the distances between the flakes of one second. Wind makes
#: shapes that are worth keeping; in still air any shape is noise.
_IN_WIND, _IN_CALM = 1.3, 16.0
_WALL_SLOPE = 3.0
# What counts against a cell, beside its distance in cells.
_SHELTERED, _UNSEEN = 2.0, 1e6


def landings(ground: Ground, flakes: np.ndarray, upright: bool) -> tuple[np.ndarray, float]:
    """The depth that flakes add to each cell, and the volume of those that found none.

    Flakes that fell `upright` go to the top of their own column. An edge seldom lies just between
    two columns, and the cells beside it would else get too much or too little.
    """
    places = flakes[at.POSITION : at.POSITION + 3].astype(float, order="C")
    cells, costs = _candidates(*ground.arrays, places)
    rows, corners = np.nonzero(cells >= 0)
    chosen, clearance = cells[rows, corners], at.CLEARANCE * ground.spacing
    start, end = places[:, rows], ground.middles[:, chosen]
    end[2] = np.maximum(end[2] + clearance, start[2])
    costs[rows, corners] += _UNSEEN * (ground.sight(start, end) < 1)
    best, volumes = cells[np.arange(len(cells)), costs.argmin(axis=1)], flakes[at.VOLUME]
    if upright and len(ground.cells):
        i, j = np.minimum(places[:2].T // ground.spacing, np.subtract(ground.shape, 1)).T.astype(
            int
        )
        first, stop = ground.spans[i, j].T
        best = np.where((first < stop) & (ground.cells["sheltered"][best] == 0), first, best)
    sums = np.bincount(best + 1, volumes, len(ground.cells) + 1)
    return sums[1:] / ground.area, float(sums[0])


@kernel
def _candidates(
    cells: np.ndarray, spans: np.ndarray, depth: np.ndarray, spacing: float, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the nearest cell in each of the four columns round it, and its cost."""
    found, costs = np.full((places.shape[1], 4), -1), np.full((places.shape[1], 4), np.inf)
    for flake in range(len(found)):
        x, y, z = places[0, flake], places[1, flake], places[2, flake]
        u, v = x / spacing - 0.5, y / spacing - 0.5
        for corner in range(4):
            i, j = int(np.floor(u)) + corner % 2, int(np.floor(v)) + corner // 2
            for n in span(spans, i, j):
                base = base_at(cells[n], spacing, x, y)
                # Snow falls to a cell below more readily than it climbs to one above.
                gap = max(4 * (base - z), z - base - depth[n], 0) / spacing
                cost = math.hypot(u - i, v - j) + 4 * gap + _SHELTERED * cells[n].sheltered
                if cost < costs[flake, corner]:
                    found[flake, corner], costs[flake, corner] = n, cost
    return found, costs


@kernel
def neighbours(
    cells: np.ndarray, spans: np.ndarray, depth: np.ndarray, spacing: float, steepest: float
) -> np.ndarray:
    """For each cell, those that its snow's top runs on into by the straight ways; else itself."""
    joined, step = np.empty((len(cells), 4), np.int32), (1.1 * steepest + 0.5) * spacing
    for n in range(len(cells)):
        for way in range(4):
            joined[n, way] = n
    for n in range(len(cells)):
        cell = cells[n]
        top = cell.base + depth[n]
        for way in (0, 2):
            if _is_wall(cell, depth[n]):
                break
            best, gap = n, step
            for other in span(spans, cell.i + at.WAYS[way, 0], cell.j + at.WAYS[way, 1]):
                if _is_wall(cells[other], depth[other]):
                    continue
                level = cells[other].base + depth[other]
                clear = (
                    top >= cell.sill[way] if top > level else level >= cells[other].sill[way + 1]
                )
                if clear and abs(level - top) < gap and joined[other, way + 1] == other:
                    best, gap = other, abs(level - top)
            if best != n:
                joined[n, way], joined[best, way + 1] = best, n
    return joined


@bare_helper
def _is_wall(cell: Record, depth: float) -> bool:
    """A column may graze the side of a leaning post, which is no part of the snow beside it."""
    return depth == 0 and cell.slope[0] ** 2 + cell.slope[1] ** 2 > _WALL_SLOPE**2


def spread(
    ground: Ground, fresh: np.ndarray, joined: np.ndarray, domain: Domain, settings: Values
) -> None:
    """Blur `fresh`, keeping its sum. It gets under shelter only if the flakes fall aslant."""
    sideways = math.hypot(*settings["wind"][:2]) + settings["turbulence"]
    slant = min(sideways / settings["fall_speed"], 1.0)
    density = settings["flake_count"] * max(settings["snowfall"], 1) / domain.size.prod()
    apart = 1 / math.sqrt(density * settings["fall_speed"]) / ground.spacing
    width = min(
        max(apart, 1.0) * _IN_WIND / max(slant**0.5, _IN_WIND / _IN_CALM), max(ground.shape)
    )
    for way in (0, 2):
        _blur(ground.cells["sheltered"].copy(), joined[:, way].copy(), fresh, width**2, slant)


@kernel
def _blur(
    sheltered: np.ndarray, ahead: np.ndarray, values: np.ndarray, variance: float, slant: float
) -> None:
    """Along one axis. Cells trade with those 1, 2, 4... `ahead`, which is wide in few rounds."""
    ease = np.empty(len(values), np.float32)
    for n in range(len(values)):
        ease[n] = 0 if ahead[n] == n else 1 if sheltered[n] == sheltered[ahead[n]] else slant
    stride = 1
    while variance > 0:
        rate, before = min(variance / (2 * stride**2), _RATE), values.copy()
        # Cells are in the order of their columns, so the one ahead is not yet changed.
        for n in range(len(values)):
            other = np.uint32(ahead[n])
            moved = rate * ease[n] * (before[n] - before[other])
            values[n] -= moved
            values[other] += moved
            ahead[n], ease[n] = ahead[other], ease[n] * ease[other]
        variance, stride = variance - 2 * _RATE * stride**2, 2 * stride
