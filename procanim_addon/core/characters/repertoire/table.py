"""The pose table, and the links that make its rows a motion graph."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from ...base.job import Arrays
from ..skeleton import Skeleton

#: What a row is part of. A change leads from one gait to the next, and nobody stays in it.
STANDING, STEPPING, CHANGING = range(3)
#: In place of a row: there is no such link, or any row of the steps on the spot will do.
NONE, SET_OFF = -1, -2
MAX_LEGS = 4
#: The bits of `passing`. Each says that a link is hidden, as the body is over its planted feet.
FASTER, SLOWER, LEFT, RIGHT, BEND_LEFT, BEND_RIGHT = 1, 2, 4, 8, 16, 32
PASSING = {"faster": FASTER, "slower": SLOWER, "left": LEFT, "right": RIGHT}
PASSING |= {"bend_left": BEND_LEFT, "bend_right": BEND_RIGHT}
#: The links that name a row, apart from `following`.
EXITS = (*PASSING, "stop", "toggle")
#: The rates at which bent strides turn, in rad/s for legs as long as a grown person's.
TURNS = (0.45, 1.2)

#: A row's links. Each one names the row to show next, in place of `following`.
LINKS = np.dtype(
    [
        ("following", "<i4"),
        ("faster", "<i4"),  # From a standing row, the way out.
        ("slower", "<i4"),
        ("left", "<i4"),  # Into a side step, or out of one to the other side.
        ("right", "<i4"),
        ("bend_left", "<i4"),  # Into the stride that turns next most to that side.
        ("bend_right", "<i4"),
        ("stop", "<i4"),
        ("toggle", "<i4"),  # Into the word's gesture, or out of it.
        ("step", "<f4"),  # Metres ahead to the next row.
        ("sidestep", "<f4"),  # And to the left.
        ("turn", "<f4"),  # Radians that it then turns to the left.
        ("longer", "<f4"),  # The step that must be needed, to go `faster`.
        ("shorter", "<f4"),  # Likewise, to go `slower`.
        ("feet", "<f4", (MAX_LEGS, 2)),  # The ball of each foot, from above.
        ("clip_frame", "<f4"),
        ("clip", "<u2"),
        ("planted", "u1"),  # A bit for each foot.
        ("mode", "u1"),
        ("gesturing", "?"),
        ("passing", "u1"),
    ],
    align=True,
)
_PREFIX = "character"
_OF_SKELETON, _OWN = ("parents", "heads", "tails"), ("root", "rotations", "links")


@dataclass(frozen=True, eq=False)
class Repertoire:
    """All that one character can show. Every row stands at the origin and faces +X."""

    skeleton: Skeleton
    root: np.ndarray  # (rows, 3).
    rotations: np.ndarray  # (rows, j, 4).
    links: np.ndarray  # (rows,) of LINKS.
    rate: float  # Rows in a second of the scene.
    clips: list[str]  # What the links' `clip` counts in.
    idle: list[int]  # The first row of the idle's loop, and its length.
    strides: list[list[int]]  # Likewise for each speed ahead, from the steps on the spot.
    speeds: list[float]  # Of its slowest and its fastest gait as they were animated, in m/s.
    gesture_step: float  # The longest step at which it can still gesture.

    def __len__(self) -> int:
        return len(self.root)

    @property
    def following(self) -> np.ndarray:
        """(rows,): the row that comes next if nothing changes."""
        return self.links["following"]

    @property
    def step(self) -> np.ndarray:
        """(rows,): the metres ahead to that row."""
        return self.links["step"]

    def planted(self, rows: np.ndarray) -> np.ndarray:
        """Return (n, legs) bool: which feet are on the ground in these rows."""
        return self.links["planted"][rows, None] >> np.arange(len(self.skeleton.legs)) & 1 > 0

    def arrays(self, index: int) -> Arrays:
        """Return it as a job's static arrays, for the character with this index."""
        names = ("rate", "clips", "idle", "strides", "speeds", "gesture_step")
        plain = {name: getattr(self, name) for name in names}
        plain |= {"names": self.skeleton.names, "roles": self.skeleton.roles}
        arrays = {"plain": np.array(json.dumps(plain, sort_keys=True))}
        arrays |= {name: getattr(self.skeleton, name) for name in _OF_SKELETON}
        arrays |= {name: getattr(self, name) for name in _OWN}
        arrays["links"] = self.links.view(np.uint8)
        return {f"{_PREFIX}{index}.{name}": array for name, array in arrays.items()}

    def digest(self) -> str:
        """Return a hash of all of it."""
        return hashlib.sha256(b"".join(a.tobytes() for a in self.arrays(0).values())).hexdigest()


def stored(arrays: Arrays) -> list[Repertoire]:
    """Return the repertoires that `Repertoire.arrays` put among these."""
    found: list[Repertoire] = []
    while (start := f"{_PREFIX}{len(found)}.") + "plain" in arrays:
        plain = json.loads(str(arrays[start + "plain"]))
        bones = {name: arrays[start + name] for name in _OF_SKELETON}
        skeleton = Skeleton(tuple(plain.pop("names")), roles=plain.pop("roles"), **bones)
        root, rotations, links = (arrays[start + name] for name in _OWN)
        found.append(Repertoire(skeleton, root, rotations, links.view(LINKS), **plain))
    return found
