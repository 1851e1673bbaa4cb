"""What a solver hands to the cache, and the names that it may use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from .grids import Volume, Wind
from .ply import Mesh

#: The names that PLY outputs may have: with a file for each frame, and with one for the whole bake.
#: Only files with known names are ever copied or deleted, so a kind that needs another adds it.
#: Saved node groups count their USD readers in this order, but for those of rips, which come last.
SURFACE, RIPS = "surface", "rips"
SERIES, STATICS = ("points", SURFACE, RIPS), ("rest", "springs", "bevel", "poses")
#: A series that no playback modifier reads, but that of a source which vanishes.
REMAINS = "remains"

#: By name, which starts the name of its file. An array is a structured one, with a row a point.
Outputs: TypeAlias = Mapping[str, np.ndarray | Mesh | Volume | Wind]
