"""What the wind takes back from the surface, and the flakes that it makes of that."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute import randomness
from ...physics.gas.fluid import Gas
from . import layout as at
from .births import fall_speeds, flake_volume
from .columns import LIFTED
from .flakes import new_flakes
from .ground import Ground
from .settings import CM_AN_HOUR

#: Lifted flakes a second, over those in the air. Past that, each stands for more snow instead.
_MOST_RATE = 1.5
#: In a domain that takes more seconds to fall through, lifted flakes stand for less snow.
_FALL_TIME = 4.0
_STREAM = 32
#: Times the snowfall: with open ground this deep, no more is blown in.
_BURIED = 1.5


def _depth(cm_an_hour: float, seconds: float, settings: Values) -> float:
    return cm_an_hour * CM_AN_HOUR * settings["time_lapse"] * seconds


def _losses(wind: np.ndarray, seconds: float, settings: Values) -> tuple[np.ndarray, np.ndarray]:
    """Under each wind (2, n): the share of what lands that bounces, and the depth that erodes."""
    force = np.sum(wind * wind, axis=0) / settings["lift_speed"] ** 2
    eroded = _depth(settings["erosion"], seconds, settings) * np.maximum(force - 1, 0)
    return (1 - settings["stickiness"]) * np.minimum(force, 1), eroded


class Lifting:
    def __init__(self, ground: Ground, gas: Gas) -> None:
        self._ground, self._gas = ground, gas
        self.count = 0  # Of the flakes that it has made.
        self.fallen = 0.0  # The depth that the snowfall alone would have laid.

    def wind(self) -> np.ndarray:
        """The level part (2, n) of the air's velocity, a cell above the snow."""
        ground, places = self._ground, self._ground.middles.astype(np.float32)
        tops = ground.middles[2] + ground.depth
        places[2] = np.minimum(tops + self._gas.domain.cell, (tops + ground.ceilings) / 2)
        return self._gas.velocity(places)[:2]

    def lift(
        self, fresh: np.ndarray, wind: np.ndarray, seconds: float, settings: Values
    ) -> list[np.ndarray]:
        """Take some of what has just landed, and some of what lay there.

        Returns the flakes that hold it, and those that the land upwind has given up likewise.
        """
        ground = self._ground
        self.fallen += _depth(settings["snowfall"], seconds, settings)
        bouncing, eroded = _losses(wind, seconds, settings)
        loose = np.minimum(fresh * bouncing + eroded, ground.depth) * ground.holds
        ground.depth -= loose
        lifted, _ = self._launch(np.arange(len(loose)), loose * ground.area, seconds, settings)
        self._set_off(lifted)
        return [lifted, self._from_upwind(wind, seconds, settings)]

    def _from_upwind(self, wind: np.ndarray, seconds: float, settings: Values) -> np.ndarray:
        """While it snows, the land beyond a side is taken to be deep snow under the same wind.

        Else the windward ground would be blown clean, and drifts would have little to grow on.
        """
        ground, domain = self._ground, self._gas.domain
        share = settings["blown_in"] * min(settings["snowfall"], 1) * self._room(settings)
        parts = [np.zeros((at.FLAKE_ROWS, 0), np.float32)]
        blowing = np.outer(domain.direction(settings["wind"])[:2], (1, -1))
        for axis, high in np.argwhere((blowing * share > 0) & domain.open[:2]):
            who = np.flatnonzero(
                np.abs(ground.middles[axis] - high * domain.size[axis]) < ground.spacing
            )
            who = who[ground.holds[who] & (ground.cells["sheltered"][who] == 0)]
            # No faster than out there, or a drift at the side would feed on its own speed-up.
            there = np.clip(wind[:, who], -np.abs(blowing[:, :1]), np.abs(blowing[:, :1]))
            bouncing, eroded = _losses(there, seconds, settings)
            # Where as much lands again as is lifted, and the snowfall besides.
            loose = (eroded + bouncing * _depth(settings["snowfall"], seconds, settings)) / (
                1 - bouncing
            )
            # As if each flew for a second with the full wind; the real times and speeds follow.
            volumes = share * loose * ground.spacing * blowing[axis, high]
            new, ages = self._launch(who, volumes, seconds, settings)
            rise, times = new[at.KICK] * at.KICK_TIME, np.inf
            for _ in range(6):
                times = rise / new[at.FALL] * -np.expm1(-times / at.KICK_TIME)
            ages, left = ages * times, np.exp(-ages * times / at.KICK_TIME)
            new[at.POSITION + 2] += np.maximum(rise * (1 - left) - new[at.FALL] * ages, 0)
            new[at.POSITION + axis] = abs(high * domain.size[axis] - 1e-3 * ground.spacing)
            new[at.KICK] *= left
            self._set_off(new)
            speeds = np.clip(new[at.VELOCITY + axis] * (1 - 2 * high) / blowing[axis, high], 0, 1)
            new[at.VOLUME] *= times * speeds
            parts.append(new)
        return np.hstack(parts)

    def _room(self, settings: Values) -> float:
        """From 1 to 0 as the open ground gets deeper than the snowfall would make it.

        A gale moves fifty times the snowfall, so the least error in the inflow would bury it all.
        """
        ground, due = self._ground, self.fallen + settings["start_depth"]
        depths = ground.depth[ground.holds & (ground.cells["sheltered"] == 0)]
        typical = depths.mean() if len(depths) else 0.0
        return float(np.clip((_BURIED * due - typical) / max((_BURIED - 1) * due, 1e-9), 0, 1))

    def _launch(
        self, who: np.ndarray, volumes: np.ndarray, seconds: float, settings: Values
    ) -> tuple[np.ndarray, np.ndarray]:
        """Flakes that hold all the volumes, from the cells `who`; and a random share for each."""
        ground, totals = self._ground, np.cumsum(np.append(0, volumes))
        most = _MOST_RATE * settings["flake_count"] * max(settings["snowfall"], 1) * seconds
        domain = self._gas.domain
        unit = flake_volume(domain, settings) * min(
            _FALL_TIME * settings["fall_speed"] / domain.size[2], 1
        )
        count = int(np.ceil(min(np.nan_to_num(totals[-1]) / unit, most)))
        numbers, each = self.count + np.arange(count), totals[-1] / max(count, 1)
        self.count += count
        shares = randomness.uniforms(settings["seed"], numbers.astype(np.uint32), _STREAM, 6)
        marks = (np.arange(count) + shares[0].astype(float)) * each
        chosen = who[np.minimum(np.searchsorted(totals, marks, "right"), totals.argmax()) - 1]

        cells, places = ground.cells[chosen], ground.middles[:, chosen]
        aside = (shares[1:3] - 0.5) * ground.spacing * cells["reach"].min(axis=1)
        places[:2] += aside
        places[2] += ground.depth[chosen] + np.sum(aside * cells["slope"].T, axis=0).clip(
            0, ground.spacing
        )
        places[2] = np.minimum(
            places[2] + at.CLEARANCE * ground.spacing, cells["ceiling"] - 0.01 * ground.spacing
        )
        # The straight ways say nothing of a corner that juts into the cell.
        middles = np.vstack([ground.middles[:2, chosen], places[2]])
        places = np.where(ground.sight(middles, places) < 1, middles, places)
        new = new_flakes(numbers, LIFTED)
        new[at.POSITION : at.POSITION + 3], new[at.VOLUME] = places, each
        new[at.FALL] = fall_speeds(settings, shares[3])
        # Most hops are low and a few are high, as in real blowing snow.
        height = -settings["hop_height"] * np.log1p(-shares[4])
        sinking = new[at.FALL] * at.KICK_TIME
        new[at.KICK] = (sinking + height + np.sqrt(2 * height * sinking)) / at.KICK_TIME
        return new, shares[5]

    def _set_off(self, new: np.ndarray) -> None:
        new[at.VELOCITY : at.VELOCITY + 3] = self._gas.velocity(new[at.POSITION : at.POSITION + 3])
        new[at.VELOCITY + 2] += new[at.KICK] - new[at.FALL]
