"""The poses that a bake's frames name by row, kept in the bake so that any take plays as it was."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.job import Arrays, Job
from ...characters import repertoire
from .. import group
from ..result_types import Points

#: The static output's name.
POSES = "poses"

#: One bone in one pose. Its position is the pose's for the root, and at rest for any other bone.
_ROW = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "qw", "qx", "qy", "qz", "rate")]
    + [(name, "<u2") for name in ("character", "bone", "following")]
)
_POSITION, _ROTATION = "xyz", ("qw", "qx", "qy", "qz")


@dataclass(frozen=True)
class Poses:
    """As much of a character's `Repertoire` as it takes to draw it."""

    heads: np.ndarray  # (j - 1, 3): of the bones below the root, at rest.
    root: np.ndarray  # (rows, 3).
    rotations: np.ndarray  # (rows, j, 4).
    following: np.ndarray  # (rows,).
    rate: float  # Rows in a second.


class PosedPoints(Points):
    """Points, and once for the whole bake the poses that they show."""

    def statics(self, job: Job, solver: Any) -> Arrays:
        tables = (repertoire.stored(member.static) for member in group.member_jobs(job))
        return group.join([{POSES: encode(each)} for each in tables])


def encode(tables: list[repertoire.Repertoire]) -> np.ndarray:
    """Return the file's rows for a crowd's characters."""
    parts = []
    for character, table in enumerate(tables):
        rows = np.zeros(table.rotations.shape[:2], _ROW)
        for axis, name in enumerate(_POSITION):
            rows[name] = table.skeleton.heads[:, axis]
            rows[name][:, 0] = table.root[:, axis]
        for axis, name in enumerate(_ROTATION):
            rows[name] = table.rotations[..., axis]
        rows["character"], rows["bone"] = character, np.arange(rows.shape[1])
        rows["following"], rows["rate"] = table.following[:, None], table.rate
        parts.append(rows.ravel())
    return np.concatenate(parts)


def decode(stored: np.ndarray) -> list[Poses]:
    """Return each character's poses from the file's rows."""
    found = []
    for character in np.unique(stored["character"]):
        rows = stored[stored["character"] == character]
        rows = rows.reshape(-1, int(rows["bone"].max()) + 1)
        positions, rotations = (
            np.stack([rows[name] for name in names], axis=-1).astype(float)
            for names in (_POSITION, _ROTATION)
        )
        following, rate = rows["following"][:, 0].astype(int), float(rows["rate"][0, 0])
        found.append(Poses(positions[0, 1:], positions[:, 0], rotations, following, rate))
    return found
