"""Chooses each animal's gait by its speed, and paces that by the distance covered."""

from __future__ import annotations

import math

import numpy as np

from ....base.job import Arrays
from ..builds import ROWS_A_GAIT, Build

_ROW_TIME = 0.08  # Seconds on each blend, on the way from one gait to the next.
_CALM_TIME = 0.15  # Seconds for which a check in its speed goes unheeded.
_HYSTERESIS = 1.12  # The ratio by which a speed must pass a gait's limit.
#: Shares of the slowest gait's speed, above which it takes steps, longer ones, and full ones.
_STEPS = (0.03, 0.2, 0.45)
_MIN_CADENCE = 1e-6  # Playback takes 0 for a cycle that the clock paces.


class Gaits:
    """The row of the table of poses that each animal shows (see `builds`), and its phase."""

    def __init__(
        self, builds: list[Build], variant: np.ndarray, random: np.random.Generator
    ) -> None:
        most = max(1, *(len(build.strides) for build in builds))
        #: By variant: the stride of each row, and the speeds above which a row is left for a later.
        self._strides = np.ones((len(builds), most * ROWS_A_GAIT + 1))
        self._limits = np.full((len(builds), most + len(_STEPS) - 1), np.inf)
        self._rows = np.r_[0:ROWS_A_GAIT, ROWS_A_GAIT * np.arange(1, most + 1)]
        for index, build in enumerate(builds):
            if build.strides:
                strides, speeds = [0, *build.strides], np.divide(build.strides, build.periods)
                gaits = np.arange(self._strides.shape[1]) / ROWS_A_GAIT
                self._strides[index, 1:] = np.interp(gaits, range(len(strides)), strides)[1:]
                limits = [*(speeds[0] * np.array(_STEPS)), *np.sqrt(speeds[1:] * speeds[:-1])]
                self._limits[index, : len(limits)] = limits
        idle = [1 / (build.idle_period or 1.0) * bool(build.strides) for build in builds]
        self._variant, self._idle_rate = variant, np.array(idle)[variant]
        count = len(variant)
        self._own = {
            "aim": np.zeros(count, int),  # The index into `_rows` that it is heading for.
            "row": np.zeros(count),
            "strides": random.random(count),
            "idled": random.random(count),
            "felt": np.zeros(count),  # The speed, but slow to fall.
            "speed": np.zeros(count),
        }

    def advance(self, speed: np.ndarray, h: float, at_once: bool = False) -> None:
        """Take a step of `h` seconds, in which the feet covered `speed` m/s of ground."""
        own, limits = self._own, self._limits[self._variant]
        own["felt"] = np.maximum(speed, own["felt"] * math.exp(-h / _CALM_TIME))
        lowest, highest = ((own["felt"][:, None] > limits * by).sum(1) for by in (_HYSTERESIS, 1))
        own["aim"], own["speed"] = np.clip(own["aim"], lowest, highest), speed
        most = np.inf if at_once else h / _ROW_TIME
        own["row"] += np.clip(self._rows[own["aim"]] - own["row"], -most, most)
        row = np.rint(own["row"]).astype(int)
        own["strides"] += speed * h / self._strides[self._variant, row] * (row > 0)
        # The blends lead to the idle's first pose.
        own["idled"] = np.where(row > 0, 0.0, own["idled"] + h * self._idle_rate)

    def write(self, points: np.ndarray) -> None:
        """Fill in the gait's columns of HERD_POINT records."""
        own = self._own
        row = np.rint(own["row"]).astype(int)
        cadence = np.maximum(own["speed"] / self._strides[self._variant, row], _MIN_CADENCE)
        points["pose_row"], points["variant"] = row, self._variant
        points["cycles"] = np.where(row > 0, own["strides"], own["idled"])
        points["cadence"] = np.where(row > 0, cadence, self._idle_rate)

    def state(self) -> Arrays:
        return {f"gait.{name}": array.copy() for name, array in self._own.items()}

    def restore(self, state: Arrays) -> None:
        self._own = {name: state[f"gait.{name}"].copy() for name in self._own}
