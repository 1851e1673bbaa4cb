"""Gives birthplaces their colour and UV."""

from __future__ import annotations

import json

import numpy as np

from ....base.job import Job
from .formulas import evaluate
from .settings import FORMULAS, HAS_UV, IMAGE


class Painter:
    """Evaluates the source's materials."""

    def __init__(self, job: Job) -> None:
        stored = json.loads(job.static[FORMULAS].tobytes())
        self._formulas = stored["materials"]
        self._uv = stored["uv"] if HAS_UV in job.static else None
        count = sum(name.startswith(IMAGE) for name in job.static)
        self._images = [job.static[f"{IMAGE}{number}"] for number in range(count)]

    def paint(self, corners: np.ndarray, blend: np.ndarray) -> np.ndarray:
        """Return three rows of colour, and two of UV if there is any, with a column a point.

        `corners` are the rows of `settings.CORNERS` that the points lie on, and `blend` is
        (corners, n).
        """
        a, *others = (corners[:, corner].T * weights for corner, weights in enumerate(blend))
        channels = sum(others, a)
        materials = corners[:, 0, -1].astype(int)
        colours = np.empty((3, len(corners)), np.float32)
        for number in np.unique(materials):
            own = materials == number
            colours[:, own] = evaluate(self._formulas[number], channels[:, own], self._images)[:3]
        colours = np.nan_to_num(colours)
        if self._uv is None:
            return colours
        return np.vstack([colours, channels[self._uv : self._uv + 2]])
