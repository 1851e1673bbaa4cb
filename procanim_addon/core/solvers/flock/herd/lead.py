"""The one pace at which a whole herd follows its leader.

Long bodies that are side by side can only turn together, and slowly. If each made for the leader
by itself, a leader that doubles back would jam them. So the herd wheels round as one.
"""

from __future__ import annotations

import cmath
import math

import numpy as np

from ....base.settings import Values

#: In m/s², and less than a lone animal's: slowing for the leader, and in a curve.
_SLOWING, _CORNERING = 1.5, 2.8
#: The fastest turn, in rad/s, of a herd of animals that reach a metre from their middles.
_TURN_RATE = 0.6
#: The share of its own radius within which the herd's middle has arrived.
_NEAR = 0.25


def middle(trail: np.ndarray) -> np.ndarray:
    """Return the mean position and velocity (6,) on a trail. More follow its head than its tail."""
    return np.average(trail, axis=1, weights=np.linspace(2, 1, trail.shape[1]))


class Lead:
    """The herd's velocity in plan. `radius` is the herd's, and `reach` half an animal's length."""

    def __init__(self, radius: float, reach: float, heading: float, speed: float) -> None:
        self._radius, self._turn_rate = radius, _TURN_RATE / math.sqrt(reach)
        self.course = np.array([heading, speed])

    def trail(
        self, trail: np.ndarray, positions: np.ndarray, settings: Values, h: float
    ) -> np.ndarray:
        """Take a step, and return the leader's `Trail.knots`, moved onto the herd at its pace."""
        x, y, _, vx, vy, _ = middle(trail).tolist()
        # Medians, so that a few strays do not hold up the rest.
        centre = complex(*np.median(positions[:2], axis=1))
        offset = complex(x, y) - centre
        far = max(abs(offset) - _NEAR * self._radius, 0)
        closing = min(far / settings["follow_time"], math.sqrt(2 * _SLOWING * far))
        wanted = complex(vx, vy) + cmath.rect(closing, cmath.phase(offset))

        heading, speed = self.course.tolist()
        turn = cmath.phase(wanted * cmath.rect(1, -heading)) if wanted else 0.0
        most = h * min(self._turn_rate, _CORNERING / max(speed, 1e-6))
        heading += min(max(turn, -most), most)
        speed = min(abs(wanted), settings["max_speed"])
        # It makes a sharp turn at the speed at which it turns fastest.
        turning, sharpness = min(speed, _CORNERING / self._turn_rate), min(abs(turn) / 1.5, 1)
        self.course[:] = heading, speed + (turning - speed) * sharpness
        pace = cmath.rect(self.course[1], heading)
        # The trail strings the herd out along its own way, and only as far as they agree.
        path = (trail[0] - x + 1j * (trail[1] - y)) * cmath.rect(1, -heading)
        straightness = max(path[0].real - path[-1].real, 0) / (np.abs(np.diff(path)).sum() + 1e-9)
        places = centre + path.real * straightness**2 * cmath.rect(1, heading)
        moved = trail.copy()
        moved[0], moved[1] = places.real, places.imag
        moved[3], moved[4], moved[5] = pace.real, pace.imag, 0
        return moved
