"""Deposits the flakes that have landed as an even layer.

A flake stands for far more snow than a real one, so each is spread over the cells round it: along
the surface, and never through a wall or over an edge.
"""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import kernel
from ...physics.gas.domain import Domain
from .ground import Ground
from .heightfield import Heightfield, base_at, column_cells
from .layout import CLEARANCE, POSITION, VOLUME

#: The maximum fraction of a difference that passes between two cells in a pass.
_MAX_RATE = 0.25
#: The blur's standard deviation, in the distances between the flakes of one second. Wind makes
#: shapes that are worth keeping; in still air any shape is noise.
_WIDTH_IN_WIND, _WIDTH_IN_CALM = 1.3, 16.0
# What counts against a cell, beside its distance in cells.
_SHELTERED_COST, _OCCLUDED_COST = 2.0, 1e6


def bin_flakes(ground: Ground, flakes: np.ndarray, vertical: bool) -> tuple[np.ndarray, float]:
    """Return the depth that flakes add to each cell, and the volume of those that found none.

    Flakes whose fall was `vertical` go to the top of their own column. An edge seldom lies just
    between two columns, and the cells beside it would otherwise get too much or too little.
    """
    positions = flakes[POSITION : POSITION + 3].astype(float, order="C")
    cells, costs = _candidates(ground.heightfield, positions)
    rows, corners = np.nonzero(cells >= 0)
    chosen, clearance = cells[rows, corners], CLEARANCE * ground.spacing
    start, end = positions[:, rows], ground.centres[:, chosen]
    end[2] = np.maximum(end[2] + clearance, start[2])
    costs[rows, corners] += _OCCLUDED_COST * (ground.clear_fraction(start, end) < 1)
    best, volumes = cells[np.arange(len(cells)), costs.argmin(axis=1)], flakes[VOLUME]
    if vertical and len(ground.cells):
        columns = np.minimum(positions[:2].T // ground.spacing, np.subtract(ground.shape, 1))
        i, j = columns.T.astype(int)
        first, stop = ground.spans[i, j].T
        best = np.where((first < stop) & (ground.cells["sheltered"][best] == 0), first, best)
    sums = np.bincount(best + 1, volumes, len(ground.cells) + 1)
    return sums[1:] / ground.area, float(sums[0])


@kernel
def _candidates(field: Heightfield, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best cell in each of the four columns round each position, and its cost."""
    cells, depth, spacing = field.cells, field.depth, field.spacing
    found, costs = np.full((positions.shape[1], 4), -1), np.full((positions.shape[1], 4), np.inf)
    for flake in range(len(found)):
        x, y, z = positions[0, flake], positions[1, flake], positions[2, flake]
        u, v = x / spacing - 0.5, y / spacing - 0.5
        for corner in range(4):
            i, j = int(np.floor(u)) + corner % 2, int(np.floor(v)) + corner // 2
            for n in column_cells(field, i, j):
                base = base_at(cells[n], spacing, x, y)
                # Snow falls to a cell below more readily than it climbs to one above.
                gap = max(4 * (base - z), z - base - depth[n], 0) / spacing
                cost = math.hypot(u - i, v - j) + 4 * gap + _SHELTERED_COST * cells[n].sheltered
                if cost < costs[flake, corner]:
                    found[flake, corner], costs[flake, corner] = n, cost
    return found, costs


def smooth(
    ground: Ground, fresh: np.ndarray, neighbours: np.ndarray, domain: Domain, settings: Values
) -> None:
    """Blur `fresh` in place, keeping its sum. It gets under shelter only if flakes fall aslant."""
    sideways = math.hypot(*settings["wind"][:2]) + settings["turbulence"]
    slant = min(sideways / settings["fall_speed"], 1.0)
    density = settings["flake_count"] * max(settings["snowfall"], 1) / domain.size.prod()
    flake_spacing = 1 / math.sqrt(density * settings["fall_speed"]) / ground.spacing
    narrowing = max(slant**0.5, _WIDTH_IN_WIND / _WIDTH_IN_CALM)
    width = min(max(flake_spacing, 1.0) * _WIDTH_IN_WIND / narrowing, max(ground.shape))
    sheltered = ground.cells["sheltered"].copy()
    for direction in (0, 2):
        _blur(sheltered, neighbours[:, direction].copy(), fresh, width**2, slant)


@kernel
def _blur(
    sheltered: np.ndarray, ahead: np.ndarray, values: np.ndarray, variance: float, slant: float
) -> None:
    """Blur along one axis. Cells exchange with those 1, 2, 4... `ahead`, so passes are few."""
    conductance = np.empty(len(values), np.float32)
    for n in range(len(values)):
        conductance[n] = 0 if ahead[n] == n else 1 if sheltered[n] == sheltered[ahead[n]] else slant
    stride = 1
    while variance > 0:
        rate, before = min(variance / (2 * stride**2), _MAX_RATE), values.copy()
        # Cells are in the order of their columns, so the one ahead is not yet changed.
        for n in range(len(values)):
            other = np.uint32(ahead[n])
            moved = rate * conductance[n] * (before[n] - before[other])
            values[n] -= moved
            values[other] += moved
            ahead[n], conductance[n] = ahead[other], conductance[n] * conductance[other]
        variance, stride = variance - 2 * _MAX_RATE * stride**2, 2 * stride
