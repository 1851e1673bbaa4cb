"""What a frame's fires show to the outside, in a few numbers that do not depend on the look.

They are kept in the metadata of the frame's volume, so that lighting a scene reads no voxels.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import vdb

#: The factors on the smoke's density for which the areas are given.
DENSITIES = (0.0, 1.0, 4.0)
_KEY = "procanim_fires"


class Fire(NamedTuple):
    """One body of hot gas, with a row for each band of its temperatures."""

    centre: np.ndarray  # In the world, in m.
    radius: float
    #: Kelvin, the opacities of soot and of clean gas in 1/m, and m² seen at each of `DENSITIES`.
    bands: np.ndarray
    #: Steady flames give one radiance at any temperature, and their areas are multiplied by it.
    steady: bool


def as_metadata(fires: Sequence[Fire]) -> dict[str, str]:
    rows = [(at.tolist(), radius, bands.tolist(), steady) for at, radius, bands, steady in fires]
    return {_KEY: json.dumps(rows)}


def read(path: Path) -> list[Fire]:
    """Return the fires of a volume's file. One that is older or cannot be read has none."""
    try:
        rows = json.loads(vdb.load().readMetadata(str(vdb.openable(path)))[_KEY])
    except (OSError, KeyError):
        return []
    return [
        Fire(np.array(at), radius, np.array(bands), steady) for at, radius, bands, steady in rows
    ]
