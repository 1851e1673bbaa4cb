"""What the wind takes back from the surface, and the flakes that it makes of that."""

from __future__ import annotations

import numpy as np

from .. import randomness
from ..gas.fluid import Gas
from ..settings import Values
from . import layout as at
from .births import fall_speeds, flake_volume
from .flakes import SOURCES, new_flakes
from .ground import Ground
from .settings import CM_AN_HOUR

#: Lifted flakes a second, over those in the air. Past that, each stands for more snow instead.
_MOST_RATE = 1.5
_STREAM = 32


class Lifting:
    def __init__(self, ground: Ground, gas: Gas) -> None:
        self._ground, self._gas = ground, gas
        self.count = 0  # Of the flakes that it has made.

    def lift(self, fresh: np.ndarray, seconds: float, settings: Values) -> list[np.ndarray]:
        """Take some of what has just landed, and some of what lay there.

        Returns the flakes that hold it, and those that the land upwind has given up likewise.
        """
        ground, tops = self._ground, self._ground.tops
        places = ground.middles()
        places[2] = np.minimum(tops + self._gas.domain.cell, (tops + ground.cells["ceiling"]) / 2)
        wind = self._gas.velocity(places)[:2]
        force = (wind[0] ** 2 + wind[1] ** 2) / np.float32(settings["lift_speed"] ** 2)
        bounced = fresh * (1 - settings["stickiness"]) * np.minimum(force, 1)
        rate = settings["erosion"] * CM_AN_HOUR * settings["time_lapse"]
        wanted = bounced + rate * seconds * np.maximum(force - 1, 0)
        wanted[ground.cells["drain"] > 0] = 0
        loose = np.minimum(wanted, ground.depth)
        ground.depth -= loose
        lifted, _ = self._launch(np.arange(len(loose)), loose * ground.area, seconds, settings)
        return [lifted, self._from_upwind(wanted, wind, seconds, settings)]

    def _from_upwind(
        self, loose: np.ndarray, wind: np.ndarray, seconds: float, settings: Values
    ) -> np.ndarray:
        """While it snows, the land beyond a side is taken to be like the side, but never bare.

        Else the windward ground would be blown clean, and drifts would have little to grow on.
        """
        ground, domain = self._ground, self._gas.domain
        share = settings["blown_in"] * min(settings["snowfall"], 1)
        parts = [np.zeros((at.FLAKE_ROWS, 0), np.float32)]
        blowing = np.outer(domain.direction(settings["wind"])[:2], (1, -1))
        for axis, high in np.argwhere((blowing * share > 0) & domain.open[:2]):
            who = np.flatnonzero(ground.cells["ij"[axis]] == high * (ground.shape[axis] - 1))
            inward = np.maximum(wind[axis, who] * (1 - 2 * high), 0)
            # As if each stayed up for a second; the real times follow.
            volumes = share * loose[who] * ground.spacing * inward
            new, ages = self._launch(who, volumes, seconds, settings)
            rise, times = new[at.KICK] * at.KICK_TIME, np.inf
            for _ in range(6):
                times = rise / new[at.FALL] * -np.expm1(-times / at.KICK_TIME)
            ages, left = ages * times, np.exp(-ages * times / at.KICK_TIME)
            new[at.POSITION + 2] += np.maximum(rise * (1 - left) - new[at.FALL] * ages, 0)
            new[at.POSITION + axis] = abs(high * domain.size[axis] - 1e-3 * ground.spacing)
            new[at.KICK] *= left
            new[at.VOLUME] *= times
            parts.append(new)
        return np.hstack(parts)

    def _launch(
        self, who: np.ndarray, volumes: np.ndarray, seconds: float, settings: Values
    ) -> tuple[np.ndarray, np.ndarray]:
        """Flakes that hold all the volumes, from the cells `who`; and a random share for each."""
        ground, totals = self._ground, np.cumsum(np.append(0, volumes))
        most = _MOST_RATE * settings["flake_count"] * max(settings["snowfall"], 1) * seconds
        count = int(
            np.ceil(min(np.nan_to_num(totals[-1]) / flake_volume(self._gas.domain, settings), most))
        )
        numbers, each = self.count + np.arange(count), totals[-1] / max(count, 1)
        self.count += count
        shares = randomness.shares(settings["seed"], numbers.astype(np.uint32), _STREAM, 6)
        marks = (np.arange(count) + shares[0].astype(float)) * each
        chosen = who[np.minimum(np.searchsorted(totals, marks, "right"), totals.argmax()) - 1]

        cells, places = ground.cells[chosen], ground.middles(chosen)
        aside = (shares[1:3] - 0.5) * ground.spacing * cells["reach"].min(axis=1)
        places[:2] += aside
        places[2] += ground.depth[chosen] + np.sum(aside * cells["slope"].T, axis=0).clip(
            0, ground.spacing
        )
        places[2] = np.minimum(
            places[2] + at.CLEARANCE * ground.spacing, cells["ceiling"] - 0.01 * ground.spacing
        )
        new = new_flakes(numbers, SOURCES - 1)
        new[at.POSITION : at.POSITION + 3], new[at.VOLUME] = places, each
        new[at.FALL] = fall_speeds(settings, shares[3])
        # Most hops are low and a few are high, as in real blowing snow.
        height = -settings["hop_height"] * np.log1p(-shares[4])
        sinking = new[at.FALL] * at.KICK_TIME
        new[at.KICK] = (sinking + height + np.sqrt(2 * height * sinking)) / at.KICK_TIME
        new[at.VELOCITY : at.VELOCITY + 3] = self._gas.velocity(places)
        new[at.VELOCITY + 2] += new[at.KICK] - new[at.FALL]
        return new, shares[5]
