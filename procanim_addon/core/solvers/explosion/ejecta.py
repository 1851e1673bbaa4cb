"""What a blast near the ground throws: the runners that raise a ring of dust, and debris.

Both are a few points that fly and leave smoke along their paths. This says how they start.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...physics.fire.model import FireModel
from .charges import Charge
from .shocks import blast_scales

#: Of a charge's random streams. Its fuel uses those below.
STREAM = 24
_RUNNERS = 240
#: The ring's lobes: about so many round it, and how much their reach differs.
_LOBES, _UNEVEN = 19, 0.2


class Ejecta(NamedTuple):
    """n points that one charge throws, in the domain's space, and the smoke that they leave."""

    positions: np.ndarray  # (3, n).
    velocities: np.ndarray  # (3, n).
    widths: np.ndarray  # (n,): the radius of each one's trail, in m.
    drag: float  # In 1/s.
    lasting: float  # Seconds for which they leave smoke.
    #: The share of the smoke that is out goes as this power of the distance flown.
    power: float
    smoke: float  # The area that all of it blacks out, in m².
    is_dust: bool

    def share_left(self, seconds: float) -> float:
        """Return the share of the smoke that has been left after so long."""
        flown = np.expm1(-self.drag * np.clip(seconds, 0, self.lasting))
        return float(flown / np.expm1(-self.drag * self.lasting)) ** self.power

    def times_of(self, shares: np.ndarray) -> np.ndarray:
        """Invert `share_left`."""
        flown = shares ** (1 / self.power) * np.expm1(-self.drag * self.lasting)
        return -np.log1p(flown) / self.drag


class Crater(NamedTuple):
    """Where a charge meets the ground."""

    centre: np.ndarray  # (3,), just above the ground.
    axes: np.ndarray  # (3, 3): its columns lie along the ground, and the last is the normal.
    #: From 1 for a charge that lies on the ground, to 0 for one that is too high to stir it.
    nearness: float


def dust_ring(model: FireModel, charge: Charge, crater: Crater) -> Ejecta:
    """Return runners that race out along the ground, from the edge of the young fireball."""
    radius, pace = blast_scales(model, charge)
    numbers = charge.uniforms(np.arange(_RUNNERS), STREAM, 3).astype(float)
    turns = (np.arange(_RUNNERS) + numbers[0]) / _RUNNERS
    lobes = np.interp(turns, np.arange(_LOBES) / _LOBES, numbers[1, :_LOBES] * 2 - 1, period=1)
    outward = crater.axes[:, :2] @ [np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
    drag, vigour = 5.0 / pace, model.settings["violence"] ** 0.25 * crater.nearness**0.5
    reach = 2.5 * radius * vigour * (1 + _UNEVEN * lobes) * (0.85 + 0.15 * numbers[2])
    return Ejecta(
        positions=np.repeat(crater.centre[:, None], _RUNNERS, axis=1),
        velocities=outward * (reach * drag),
        widths=radius * 0.14 * 2 ** (0.7 * lobes),
        drag=drag,
        lasting=3.5 / drag,
        power=4.0,
        smoke=model.settings["dust"] * crater.nearness * 2.5 * np.pi * np.mean(reach) ** 2,
        is_dust=True,
    )


def debris(model: FireModel, charge: Charge, crater: Crater) -> Ejecta:
    """Return pieces that fly up and out in a cone, faster than the fire, and fall in arcs."""
    radius, pace = blast_scales(model, charge)
    count = round(model.settings["debris"] * crater.nearness)
    numbers = charge.uniforms(np.arange(count), STREAM + 3, 4).astype(float)
    turns = 2 * np.pi * (np.arange(count) + numbers[0]) / max(count, 1)
    height = 0.35 + 0.62 * numbers[1]
    ring = np.sqrt(1 - height**2)
    directions = crater.axes @ [ring * np.cos(turns), ring * np.sin(turns), height]
    drag = 3.6 / pace
    reach = radius * model.settings["violence"] ** 0.25 * (2.5 + 1.7 * numbers[2])
    widths = radius * 0.02 * 2 ** (1.5 * numbers[3] ** 2)
    return Ejecta(
        positions=np.repeat(crater.centre[:, None], count, axis=1),
        velocities=directions * (reach * drag),
        widths=widths,
        drag=drag,
        lasting=1.0 * pace,
        power=2.1,
        smoke=float(6.0 * widths @ reach),
        is_dust=False,
    )
