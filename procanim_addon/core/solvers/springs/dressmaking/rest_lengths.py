"""Changes the springs' rest lengths during a bake: for `shrink`, and to ease into a rest shape."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..mesh import Mesh
from ..model import REST_LENGTH, Model

#: A spring starts with at most this logarithmic strain, however far it is from its rest length.
#: Its rest length then changes by at most `_EASING_RATE` a second, so that it does not snap.
_STARTING_STRAIN, _EASING_RATE = 0.02, 1.0
#: A greater difference in length is not eased, which bounds the time that easing takes.
_MAX_EASED_RATIO = math.e


class RestLengths:
    """Rewrites the rest lengths of a model's first `families`, and its rest volumes.

    Easing starts from the shape `start`. `weights` are how much each point shrinks.
    """

    def __init__(
        self, model: Model, families: int, mesh: Mesh, start: np.ndarray, weights: np.ndarray
    ) -> None:
        self._model, self._count = model, len(start)
        ranges = model.patches["springs"]
        columns = np.concatenate([np.arange(row[0], row[families]) for row in ranges])
        ends, lengths = model.springs.indices[:, columns], model.springs.data[REST_LENGTH, columns]
        real = (ends.max(axis=0) < len(start)) & (lengths > 0)
        self._columns, self._ends, self._natural = columns[real], ends[:, real], lengths[real]
        stretch = np.concatenate([np.arange(row[0], row[1]) for row in ranges])
        self._is_stretch = np.isin(self._columns, stretch)
        self._weights = weights[self._ends].mean(axis=0)

        started = replace(mesh, points=start, pattern=None)
        self._starting = started.lengths(self._ends.T)
        self._volumes, self._starting_volumes = np.abs(mesh.volumes), np.abs(started.volumes)
        #: Once easing is over: the value of `shrink` that the model has, and since when.
        self._reached: float | None = None
        self._reached_at = 0.0
        #: For each point, its stretch springs' largest rest length over their length in the mesh.
        #: None while that is 1 everywhere.
        self.scales: np.ndarray | None = None

    def update(self, shrink: float, seconds: float) -> None:
        """Set the rest lengths for a time since the cloth had the shape `start`."""
        if shrink == self._reached and seconds >= self._reached_at:  # A cut may rewind the time.
            return
        wanted = lengths = self._natural * (1 - shrink * self._weights)
        volumes, ratio = self._volumes, math.exp(min(_STARTING_STRAIN + _EASING_RATE * seconds, 9))
        if ratio < _MAX_EASED_RATIO:
            lengths = _eased(wanted, self._starting, ratio, _MAX_EASED_RATIO)
            volumes = _eased(volumes, self._starting_volumes, ratio**3, _MAX_EASED_RATIO**3)
        self._model.springs.data[REST_LENGTH, self._columns] = lengths
        self._model.surface.volumes[:, 0] = volumes
        done = np.array_equal(lengths, wanted) and np.array_equal(volumes, self._volumes)
        self._reached, self._reached_at = shrink if done else None, seconds

        self.scales = None
        if shrink or not done:
            scales, used = np.zeros(self._count), self._is_stretch
            for end in self._ends[:, used]:
                np.maximum.at(scales, end, lengths[used] / self._natural[used])
            self.scales = np.where(scales > 0, scales, 1)


def _eased(wanted: np.ndarray, start: np.ndarray, ratio: float, max_ratio: float) -> np.ndarray:
    """Return the values nearest to those `wanted` that are within a `ratio` of those at `start`."""
    start = np.clip(start, wanted / max_ratio, wanted * max_ratio)
    return np.clip(wanted, start / ratio, start * ratio)
