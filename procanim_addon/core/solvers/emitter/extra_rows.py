"""How a feature adds rows to the emitter's particle buffer, and columns to its cache. No Numba.

A feature declares an `Extra` and lists it in `extras.EXTRAS`. While it is on, its rows follow the
plain ones in the buffer, and so move with their particles and go into checkpoints. If it has a
`Column`, the rows are also written to each frame, and come back under the extra's name from
`api.read_frame` and as an attribute in the playback nodes. Both estimates count them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.job import Arrays, Job


@dataclass(frozen=True)
class Column:
    """How an extra's rows are stored in a frame."""

    #: A PLY property for each row. None may have the extra's own name, or one to which Blender
    #: gives a meaning, such as x, nx, red, alpha, s and t.
    parts: tuple[str, ...]
    #: "<f4", or one of "<i2", "<u2" and "|u1", to whose range values are rounded and clipped.
    type: str
    #: The attribute's type in nodes: FLOAT, FLOAT_VECTOR, FLOAT_COLOR or QUATERNION. A vector may
    #: have two parts, and a colour three.
    data_type: str
    #: What 1.0 is stored as.
    unit: float = 1.0

    @property
    def size(self) -> int:
        """Bytes a particle."""
        return len(self.parts) * np.dtype(self.type).itemsize

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return some rows' values as they are stored."""
        scaled = values * np.float32(self.unit)
        if np.dtype(self.type).kind == "f":
            return scaled
        limits = np.iinfo(self.type)
        return np.clip(np.rint(scaled, out=scaled), limits.min, limits.max, out=scaled)

    def decode(self, stored: Arrays) -> np.ndarray:
        """Return the values as float32: (n,) for one part, or else (n, parts)."""
        values = np.stack([stored[part] for part in self.parts], axis=1) / np.float32(self.unit)
        return values[:, 0] if len(self.parts) == 1 else values


@dataclass(frozen=True, eq=False)
class Extra:
    """Rows that particles have only while a feature is on."""

    name: str
    is_on: Callable[[Job], object]
    #: The value of each row in a new particle. A hole has zeros.
    initial: tuple[float, ...]
    #: None for state that only the solver needs.
    column: Column | None = None
    #: Whether children and trails start with their parent's values.
    inherited: bool = False
    #: Bytes a particle that the feature needs besides these rows.
    memory: int = 0
