"""Makes the flakes that come in through the domain's sides.

Each side numbers its flakes. A flake's number gives its position, and the running total of the
inflow its birth time, so neither depends on the steps.
"""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute import randomness
from ...compute.jit import bare_helper, kernel
from ...physics.gas.domain import Domain
from ...physics.particle_buffer import ParticleBuffer
from .flakes import new_flakes
from .ground import Ground
from .layout import BIRTH_TIME, FALL_SPEED, FLAKE_ROWS, POSITION, VELOCITY, VOLUME
from .limits import inflow
from .settings import CM_AN_HOUR

#: In cells: how far inside its side a flake starts.
_INSIDE = 1e-3
#: The maximum number of a side's flakes that are made at once while the air is filled.
_BATCH = 1 << 18
#: In flakes' typical times in the air. Earlier flakes would hardly ever still be there.
_MAX_RESIDENCE = 12
_GOLDEN = (5**0.5 - 1) / 2


def flake_volume(domain: Domain, settings: Values) -> float:
    """Return the m³ of settled snow that a flake stands for, whatever the snowfall."""
    in_the_air = CM_AN_HOUR * settings["time_lapse"] / settings["fall_speed"] * domain.size.prod()
    return float(in_the_air / settings["flake_count"])


def fall_speeds(settings: Values, randoms: np.ndarray) -> np.ndarray:
    """Return a terminal velocity for each random number from 0 to 1."""
    return settings["fall_speed"] * randomness.random_factor(randoms, settings["fall_random"])


class Births:
    """Counts the flakes that each side has let in, and makes the next ones."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        #: How many flakes have come through each side: the integral of its rate, so fractional.
        self.totals = np.zeros(6)

    def _rates(self, settings: Values) -> np.ndarray:
        density = settings["flake_count"] * settings["snowfall"] / self._domain.size.prod()
        return density * inflow(self._domain, settings).ravel()

    def during(self, seconds: float, settings: Values, flakes: ParticleBuffer) -> np.ndarray:
        """Return the flakes that enter in a step, earliest first, if they fit in `flakes`."""
        more = self._rates(settings) * seconds
        flakes.require_room(more.sum())
        parts = [np.zeros((FLAKE_ROWS, 0), np.float32)]
        parts += [self._next_flakes(side, more[side], settings) for side in np.flatnonzero(more)]
        new = np.hstack(parts)
        return new[:, np.argsort(new[BIRTH_TIME], kind="stable")]

    def fill_air(self, settings: Values, ground: Ground, flakes: ParticleBuffer) -> None:
        """Add the flakes that a uniform wind would have brought by now, but for the sheltered."""
        domain, rates = self._domain, self._rates(settings)
        wind = domain.direction(settings["wind"])
        slowest = settings["fall_speed"] * (1 - settings["fall_random"])
        crossings = np.abs([wind[0], wind[1], max(slowest - wind[2], 0)]) / domain.size
        typical = inflow(domain, settings).sum() / domain.size.prod()
        seconds = 1 / max(crossings.max(), typical / _MAX_RESIDENCE, 1e-9)
        batches = int(rates.max() * seconds // _BATCH) + 1
        for side in np.flatnonzero(rates):
            for batch in range(batches):
                new = self._next_flakes(side, rates[side] * seconds / batches, settings)
                ages = seconds * (1 - (batch + new[BIRTH_TIME]) / batches)
                start = new[POSITION : POSITION + 3].copy()
                end = start + new[VELOCITY : VELOCITY + 3] * ages
                kept = np.flatnonzero(((end > 0) & (end < domain.size[:, None])).all(axis=0))
                kept = kept[ground.clear_fraction(start[:, kept], end[:, kept]) == 1]
                new[POSITION : POSITION + 3], new[BIRTH_TIME] = end, 0
                flakes.append(new[:, kept[ground.is_air(end[:, kept])]])

    def _next_flakes(self, side: int, more: float, settings: Values) -> np.ndarray:
        domain, before = self._domain, self.totals[side]
        self.totals[side] += more
        numbers = np.arange(int(before + 0.5), int(self.totals[side] + 0.5))
        new, keys = new_flakes(numbers, side), numbers.astype(np.uint32)
        new[BIRTH_TIME] = ((numbers + 0.5 - before) / more).clip(0, 1)
        axis, high = divmod(side, 2)
        across = [other for other in range(3) if other != axis]
        new[across] = _sobol_points(settings["seed"], side, keys) * domain.size[across, None]
        new[axis] = abs(high * domain.size[axis] - _INSIDE * domain.cell)
        # Speeds are stratified as positions are, so that neighbours land evenly in time too.
        shift = randomness.uniforms(settings["seed"], np.zeros(1, np.uint32), side, 1)[0]
        new[FALL_SPEED] = fall_speeds(settings, (numbers * _GOLDEN + shift) % 1)
        new[VELOCITY : VELOCITY + 3] = domain.direction(settings["wind"])[:, None]
        new[VELOCITY + 2] -= new[FALL_SPEED]
        new[VOLUME] = flake_volume(domain, settings)
        return new


@kernel
def _sobol_points(seed: int, side: int, numbers: np.ndarray) -> np.ndarray:
    """Return Owen-scrambled Sobol points (2, n) in the unit square.

    They look random, but any run of them covers it evenly. Independent points would lay a lumpy
    sheet.
    """
    points = np.empty((2, len(numbers)))
    for n in range(len(numbers)):
        # Both are held with their first binary digit lowest.
        first, second, rest, digits = np.uint64(numbers[n]), np.uint64(0), numbers[n], np.uint64(1)
        while rest:
            if rest & 1:
                second ^= digits
            rest, digits = rest >> 1, digits ^ digits << np.uint64(1)
        points[0, n] = _owen_scramble(first, randomness.stream(seed, 16 + 2 * side))
        points[1, n] = _owen_scramble(second, randomness.stream(seed, 17 + 2 * side))
    return points


@bare_helper
def _owen_scramble(digits: np.uint64, key: np.uint64) -> float:
    """Return the scrambled binary digits, the first lowest, as a number from 0 to 1.

    Multiplying by an even number lets each digit be flipped only by those before it.
    """
    digits += key
    for factor in (0x6C50B47C, 0xB82F1E52, 0xC7AFE638, 0x8D22F6E6):
        digits ^= digits * np.uint64(factor)
    value = 0.5
    for place in range(23, -1, -1):
        value = 0.5 * (value + float(digits >> np.uint64(place) & np.uint64(1)))
    return value
