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
#: The share of its own radius within which the herd's middle has arrived, facing the leader and
#: not. That is at rest below so many m/s.
_NEAR, _AT_REST = (0.3, 1.0), 0.3
#: Mean cosines between the animals and the herd's heading, and its share of the turn rate at each.
#: A herd that is scattered anyway, as along a wall, has no formation to keep.
_WAITING = (0.5, 0.7, 0.9, 0.98), (4, 0.25, 0.25, 1)
_BEHIND = 2.0  # rad. It keeps turning the same way to a goal that is further round than this.
_PATIENCE = 3.0  # s.


def middle(trail: np.ndarray) -> np.ndarray:
    """Return the mean position and velocity (6,) on a trail. More follow its head than its tail."""
    return np.average(trail, axis=1, weights=np.linspace(2, 1, trail.shape[1]))


class Lead:
    """The herd's velocity in plan. `radius` is the herd's, and `reach` half an animal's length."""

    def __init__(self, radius: float, reach: float, heading: float, speed: float) -> None:
        self._radius, self._turn_rate = radius, _TURN_RATE / math.sqrt(reach)
        self.course = np.array([heading, speed, 0.0])  #: With the turn that it has yet to make.
        self.centre = 0j  #: The herd's middle at the last step, from the flock's origin.
        #: The nearest that it has come to a leader at rest, and the seconds spent trying since.
        self.effort = np.array([np.inf, 0.0])

    @property
    def has_given_up(self) -> bool:
        """Whether the leader seems out of reach, as beyond a cliff."""
        return self.effort[1] > _PATIENCE

    def _note_effort(self, distance: float, is_at_rest: bool, tried: float) -> None:
        gain = (self.effort[0] - distance) / self._radius
        if not is_at_rest or not -1 < gain < 0.1:
            self.effort[:] = distance, 0
        self.effort[1] += tried

    def trail(
        self,
        trail: np.ndarray,
        positions: np.ndarray,
        facing: np.ndarray,
        stands: bool,
        settings: Values,
        h: float,
    ) -> np.ndarray:
        """Take a step, and return the leader's `Trail.knots`, moved onto the herd at its pace."""
        x, y, _, vx, vy, _ = middle(trail).tolist()
        # Strays count for little, so that they do not hold up the rest.
        low, high = np.quantile(positions[:, :2], (0.2, 0.8), axis=0)
        self.centre = centre = complex(*np.clip(positions[:, :2], low, high).mean(axis=0))
        offset = complex(x, y) - centre
        (heading, speed, was), leader = self.course.tolist(), complex(vx, vy)
        # A herd that has run a little past a leader at rest stays there.
        aside = abs(cmath.phase(offset * cmath.rect(1, -heading))) * (abs(leader) < _AT_REST)
        far = max(abs(offset) - self._radius * float(np.interp(aside, (0.3, 1.2), _NEAR)), 0.0)
        aligned = float(np.mean(facing @ (math.cos(heading), math.sin(heading))))
        # Time in which the animals are still turning round says nothing of the way.
        self._note_effort(abs(offset), abs(leader) < _AT_REST, h * (aside < 0.5 and aligned > 0))
        far *= not self.has_given_up
        closing = min(far / settings["follow_time"], math.sqrt(2 * _SLOWING * far))
        wanted = leader + cmath.rect(closing, cmath.phase(offset))

        turn = cmath.phase(wanted * cmath.rect(1, -heading)) if wanted else 0.0
        if turn * was < 0 and min(abs(turn), abs(was)) > _BEHIND:
            turn += math.copysign(math.tau, was)  # Or it would run straight on, undecided.
        most = h * min(self._turn_rate, _CORNERING / max(speed, 1e-6))
        # It waits for the animals to come round, or a jam would never clear. Those that stand
        # have no run to keep together, and each turns where it is.
        most *= float(np.interp(0 if stands else aligned, *_WAITING))
        heading += min(max(turn, -most), most)
        speed = min(abs(wanted), settings["max_speed"])
        # A sharp turn is no wider than it has to be, nor so wide that it circles its goal.
        tightest = abs(leader) + 0.4 * self._turn_rate * abs(offset)
        turning = min(speed, 0.5 * _CORNERING / self._turn_rate, tightest)
        self.course[:] = heading, speed + (turning - speed) * min(abs(turn) / 2, 1), turn
        pace = cmath.rect(self.course[1], heading)
        # The trail strings the herd out along its own way, and only as far as they agree.
        path = (trail[0] - x + 1j * (trail[1] - y)) * cmath.rect(1, -heading)
        straightness = max(path[0].real - path[-1].real, 0) / (np.abs(np.diff(path)).sum() + 1e-9)
        places = centre + path.real * straightness**2 * cmath.rect(1, heading)
        moved = trail.copy()
        moved[0], moved[1] = places.real, places.imag
        moved[3], moved[4], moved[5] = pace.real, pace.imag, 0
        return moved
