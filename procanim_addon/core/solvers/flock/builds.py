"""What a herd's or a perch's job knows of the models, and the rows of their table of poses.

Each variant of the model has the same number of rows, and each row is a cycle of poses. A frame
names a row for each boid. Blender imports this, so no Numba here.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from ...base.job import Arrays

_BUILDS = "builds"
#: A herd's row 0 stands, and each gait is this many rows after the last. Blends lie between.
ROWS_A_GAIT = 3
#: The rows of a bird that can perch.
FLIGHT_ROW, FLARE_ROW, FOLDING_ROWS, PERCHED_ROW = 0, 1, (2, 3, 4), 5


@dataclass(frozen=True)
class Build:
    """One variant of the model, as it stands. It faces +X, with its feet round the origin."""

    length: float
    width: float
    height: float
    idle_period: float = 0.0  #: Seconds in its standing cycle; 0 if it has none.
    #: Of each gait from the slowest: the distance in a cycle, and the seconds that it takes.
    strides: list[float] = field(default_factory=list)
    periods: list[float] = field(default_factory=list)
    #: How far its feet are before and behind the origin, and to either side.
    stance: tuple[float, float] = (0.0, 0.0)

    def scaled(self, size: float, largest: float) -> Build:
        """Return it at `size`, but with the bulk of the `largest` among its like."""
        return replace(
            self,
            length=self.length * largest,
            width=self.width * largest,
            height=self.height * largest,
            stance=(self.stance[0] * size, self.stance[1] * size),
            strides=[stride * size for stride in self.strides],
        )


def encoded(builds: list[Build]) -> str:
    return json.dumps([asdict(build) for build in builds])


def decoded(text: str) -> list[Build]:
    return [Build(**each) for each in json.loads(text)]


def arrays(builds: list[Build]) -> Arrays:
    """Return builds in metres as a job's static arrays."""
    return {_BUILDS: np.array(encoded(builds))}


def stored(static: Arrays) -> list[Build]:
    return decoded(str(static[_BUILDS]))
