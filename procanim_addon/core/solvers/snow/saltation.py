"""Saltation: the wind ejects snow from the surface, and it hops on as new flakes."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute import randomness
from ...physics.gas.fluid import Gas
from .births import fall_speeds, flake_volume
from .columns import LIFTED
from .flakes import new_flakes
from .ground import Ground
from .layout import (
    CLEARANCE,
    EJECTION,
    EJECTION_DECAY,
    FALL_SPEED,
    FLAKE_ROWS,
    POSITION,
    VELOCITY,
    VOLUME,
)
from .settings import CM_AN_HOUR

#: Lifted flakes a second, for each falling one. Past that, each stands for more snow instead.
_MAX_EJECTION_RATE = 1.5
#: In a domain that takes more seconds to fall through, lifted flakes stand for less snow.
_FALL_TIME = 4.0
_STREAM = 32
#: Times the snowfall: with open ground this deep, no more is blown in.
_BURIED = 1.5


def _depth(cm_an_hour: float, seconds: float, settings: Values) -> float:
    """Return the metres that a rate makes in some seconds of the time-lapse."""
    return cm_an_hour * CM_AN_HOUR * settings["time_lapse"] * seconds


def _losses(wind: np.ndarray, seconds: float, settings: Values) -> tuple[np.ndarray, np.ndarray]:
    """Return the fraction of fresh snow that rebounds, and the depth eroded, in winds (2, n)."""
    force = np.sum(wind * wind, axis=0) / settings["lift_speed"] ** 2
    eroded = _depth(settings["erosion"], seconds, settings) * np.maximum(force - 1, 0)
    return (1 - settings["stickiness"]) * np.minimum(force, 1), eroded


class Saltation:
    """Makes the flakes that the wind lifts, in the domain and upwind of it."""

    def __init__(self, ground: Ground, gas: Gas) -> None:
        self._ground, self._gas = ground, gas
        self.count = 0  # Flakes made so far, which numbers the next.
        self.fallen = 0.0  # The depth that the snowfall alone would have laid.

    def surface_wind(self) -> np.ndarray:
        """Return the air's horizontal velocity (2, n), one gas cell above each cell's snow."""
        ground, positions = self._ground, self._ground.centres.astype(np.float32)
        tops = ground.centres[2] + ground.depth
        positions[2] = np.minimum(tops + self._gas.domain.cell, (tops + ground.ceilings) / 2)
        return self._gas.velocity(positions)[:2]

    def eject(
        self, fresh: np.ndarray, wind: np.ndarray, seconds: float, settings: Values
    ) -> np.ndarray:
        """Remove some of the `fresh` snow and some of the old, and return it as flakes."""
        ground = self._ground
        self.fallen += _depth(settings["snowfall"], seconds, settings)
        bouncing, eroded = _losses(wind, seconds, settings)
        loose = np.minimum(fresh * bouncing + eroded, ground.depth) * ground.holds_snow
        ground.depth -= loose
        lifted, _ = self._make_flakes(np.arange(len(loose)), loose * ground.area, seconds, settings)
        self._set_velocity(lifted)
        return lifted

    def inflow(self, wind: np.ndarray, seconds: float, settings: Values) -> np.ndarray:
        """Return the flakes that hop in through the windward sides.

        While it snows, the land beyond a side is taken to be deep snow under the same wind.
        Otherwise the windward ground would be blown clean, and drifts would have little to grow on.
        """
        ground, domain = self._ground, self._gas.domain
        strength = settings["blown_in"] * min(settings["snowfall"], 1)
        strength *= self._inflow_factor(settings)
        parts = [np.zeros((FLAKE_ROWS, 0), np.float32)]
        blowing = np.outer(domain.direction(settings["wind"])[:2], (1, -1))
        for axis, high in np.argwhere((blowing * strength > 0) & domain.open[:2]):
            distances = np.abs(ground.centres[axis] - high * domain.size[axis])
            indices = np.flatnonzero(distances < ground.spacing)
            exposed = ground.holds_snow[indices] & (ground.cells["sheltered"][indices] == 0)
            indices = indices[exposed]
            # No faster than out there, or a drift at the side would feed on its own speed-up.
            upwind = np.clip(wind[:, indices], -np.abs(blowing[:, :1]), np.abs(blowing[:, :1]))
            bouncing, eroded = _losses(upwind, seconds, settings)
            # Where as much lands again as is lifted, and the snowfall besides.
            fallen = _depth(settings["snowfall"], seconds, settings)
            loose = (eroded + bouncing * fallen) / (1 - bouncing)
            # As if each flew for a second with the full wind; the real times and speeds follow.
            volumes = strength * loose * ground.spacing * blowing[axis, high]
            new, ages = self._make_flakes(indices, volumes, seconds, settings)
            rise, times = new[EJECTION] * EJECTION_DECAY, np.inf
            for _ in range(6):  # The time of flight, by fixed-point iteration.
                times = rise / new[FALL_SPEED] * -np.expm1(-times / EJECTION_DECAY)
            ages, left = ages * times, np.exp(-ages * times / EJECTION_DECAY)
            new[POSITION + 2] += np.maximum(rise * (1 - left) - new[FALL_SPEED] * ages, 0)
            new[POSITION + axis] = abs(high * domain.size[axis] - 1e-3 * ground.spacing)
            new[EJECTION] *= left
            self._set_velocity(new)
            speeds = np.clip(new[VELOCITY + axis] * (1 - 2 * high) / blowing[axis, high], 0, 1)
            new[VOLUME] *= times * speeds
            parts.append(new)
        return np.hstack(parts)

    def _inflow_factor(self, settings: Values) -> float:
        """Return from 1 to 0, as the open ground gets deeper than the snowfall would make it.

        A gale moves fifty times the snowfall, so the slightest error in the inflow would bury all.
        """
        ground, due = self._ground, self.fallen + settings["start_depth"]
        depths = ground.depth[ground.holds_snow & (ground.cells["sheltered"] == 0)]
        typical = depths.mean() if len(depths) else 0.0
        return float(np.clip((_BURIED * due - typical) / max((_BURIED - 1) * due, 1e-9), 0, 1))

    def _make_flakes(
        self, indices: np.ndarray, volumes: np.ndarray, seconds: float, settings: Values
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return flakes that hold the `volumes` of some cells, and a random number for each."""
        ground, totals = self._ground, np.cumsum(np.append(0, volumes))
        domain = self._gas.domain
        max_rate = _MAX_EJECTION_RATE * settings["flake_count"] * max(settings["snowfall"], 1)
        scale = min(_FALL_TIME * settings["fall_speed"] / domain.size[2], 1)
        unit = flake_volume(domain, settings) * scale
        count = int(np.ceil(min(np.nan_to_num(totals[-1]) / unit, max_rate * seconds)))
        numbers, each = self.count + np.arange(count), totals[-1] / max(count, 1)
        self.count += count
        randoms = randomness.uniforms(settings["seed"], numbers.astype(np.uint32), _STREAM, 6)
        # Stratified sampling of the cells, by their volumes.
        marks = (np.arange(count) + randoms[0].astype(float)) * each
        chosen = indices[np.minimum(np.searchsorted(totals, marks, "right"), totals.argmax()) - 1]

        cells, positions = ground.cells[chosen], ground.centres[:, chosen]
        offsets = (randoms[1:3] - 0.5) * ground.spacing * cells["reach"].min(axis=1)
        positions[:2] += offsets
        rise = np.sum(offsets * cells["slope"].T, axis=0).clip(0, ground.spacing)
        positions[2] += ground.depth[chosen] + rise
        highest = cells["ceiling"] - 0.01 * ground.spacing
        positions[2] = np.minimum(positions[2] + CLEARANCE * ground.spacing, highest)
        # `reach` says nothing of a corner that juts into the cell.
        centres = np.vstack([ground.centres[:2, chosen], positions[2]])
        positions = np.where(ground.clear_fraction(centres, positions) < 1, centres, positions)
        new = new_flakes(numbers, LIFTED)
        new[POSITION : POSITION + 3], new[VOLUME] = positions, each
        new[FALL_SPEED] = fall_speeds(settings, randoms[3])
        # Most hops are low and a few are high, as in real blowing snow.
        height = -settings["hop_height"] * np.log1p(-randoms[4])
        sinking = new[FALL_SPEED] * EJECTION_DECAY
        new[EJECTION] = (sinking + height + np.sqrt(2 * height * sinking)) / EJECTION_DECAY
        return new, randoms[5]

    def _set_velocity(self, new: np.ndarray) -> None:
        new[VELOCITY : VELOCITY + 3] = self._gas.velocity(new[POSITION : POSITION + 3])
        new[VELOCITY + 2] += new[EJECTION] - new[FALL_SPEED]
