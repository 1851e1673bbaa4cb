"""Fits a domain and its cells to sources. Lengths are in widths of the largest source."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Values
from ....core.physics.fire.matter import time_of
from ....core.physics.fire.settings import EDGE_FADE
from ....core.physics.gas.settings import RESOLUTION
from ...base import units
from ...sampling import gas_domain
from .footprint import Footprint

#: The room beside, above and below the sources. In a long shot, thin smoke fills all of it.
_MARGIN, _HEADROOM, _FOOTROOM = 2.1, 5.0, 0.25
#: Sources that are lower than this above z = 0 are taken to be on the ground.
_GROUNDED = 1.0
#: Cells across a source 1 m wide or more. Smaller fires take more steps, so they get fewer.
_CELLS, _FEWER = 18, 1 / 6
#: A source that travels this far leaves a trail, and gets cells that are so many times as wide.
_FAR, _COARSER = 8.0, 1.5
#: The height of a plume, and the most cells that all the smoke may fill.
_RISE, _MAX_CELLS = 6.5, 600_000
#: The smoke's lifetime, in the times of `time_of`. It thins out before it reaches the ceiling.
_LIFE = 4.2
#: Flames that end within the default camera's view, and smoke that shows against a grey world.
_LOOK: Values = {"flame_size": 0.6, "soot": 3.5, "smoke_color": (0.12, 0.11, 0.1), "upres": 2}


def fit(gas: bpy.types.Object, footprints: list[Footprint]) -> Values:
    """Put the gas's box round the whole paths of its sources, and return settings that suit it."""
    # Sources with no size at all are refused by the bake, which can say why.
    width = max(each.width for each in footprints) or 1.0
    low, high = _bounds(np.concatenate([each.boxes for each in footprints]), width)
    gas.data.clear_geometry()
    gas_domain.give_box(gas, (high - low).tolist())
    gas.location = np.divide((*(low + high)[:2] / 2, low[2]), units.of(gas))
    resolution = round((high - low).max() / _cell(footprints, width))
    return _LOOK | {
        "resolution": min(resolution, RESOLUTION.maximum or resolution),
        "smoke_life": float(f"{_LIFE * time_of(width):.2g}"),
    }


def _bounds(boxes: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the domain's low and high corner."""
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    # Smoke fades over a share of the domain, which on a long path is far more than the margin.
    faded = (high - low) * EDGE_FADE.default / (1 - 2 * EDGE_FADE.default)
    floor = 0.0 if -0.01 * width < low[2] < _GROUNDED * width else low[2] - _FOOTROOM * width
    room = faded + width * np.array([_MARGIN, _MARGIN, _HEADROOM])
    return np.append((low - room)[:2], floor), high + room


def _cell(footprints: list[Footprint], width: float) -> float:
    """Return a cell size that resolves the sources, unless the bake would then be slow."""
    starts = np.concatenate([each.boxes[0] for each in footprints])
    filled = np.prod(np.ptp(starts, axis=0) + width * np.array([1.5, 1.5, _RISE]))
    travel = max(float(np.linalg.norm(np.ptp(each.boxes, axis=0)[0])) for each in footprints)
    finest = width / (_CELLS * min(width, 1) ** _FEWER)
    finest *= np.interp(travel / width, (0, _FAR), (1, _COARSER))
    return max(finest, float(filled / _MAX_CELLS) ** (1 / 3))
