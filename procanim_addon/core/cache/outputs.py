"""What a solver hands to the cache for one frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from .grids import Volume, Wind
from .ply import Mesh

#: By name, which starts the name of its file. An array is a structured one, with a row a point.
Outputs: TypeAlias = Mapping[str, np.ndarray | Mesh | Volume | Wind]
