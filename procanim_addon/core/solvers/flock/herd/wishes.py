"""Turns the flocking rules' forces into the velocity that each animal wishes for."""

from __future__ import annotations

import numpy as np

from ....compute.jit import kernel, parallel
from ....compute.lanes import WIDTH, load, load_vec, maximum, store, vec
from ....compute.vectors import TINY, Record, length, limit
from ....physics.flocking.boid_state import POSITION, RANDOM, VELOCITY
from ..records import SWERVE, UNBOUNDED
from ..steering import delayed_leader, flee, rules_force, wall_force

#: In 1/s. Rules that damp the velocity less than this still lead to a definite wish.
_MIN_DAMPING = 2.0
#: In m/s: how fast the herd's rim still draws in. Much more would pack it too tightly to turn.
_DRAWING_IN = 0.4
#: A stray comes back at most at this share of the herd's pace, plus so many m/s.
_HURRY, _STROLL = 0.4, 4.0


def lag_of(step: Record) -> float:
    """Return the seconds for which an acceleration counts toward a wish."""
    damping = step["alignment"] * step["alignment_gain"] + step["follow"] * step["follow_gain"]
    return 1 / max(float(damping / step["mass"]), _MIN_DAMPING)


def wishes(
    state: np.ndarray,
    rules: np.ndarray,
    fields: np.ndarray,
    trail: np.ndarray,
    predators: np.ndarray,
    step: Record,
    slack: float,
) -> np.ndarray:
    """Return (3, padded count): the velocity at which the forces would balance, in plan.

    The arguments are those of `steering.integrate`. The animals cannot all be where the trail is,
    so within `slack` metres of it they do little more than keep pace.
    """
    found = np.empty_like(state[:3])
    args = state, rules, fields, trail, predators, step, float(slack), lag_of(step), found
    parallel(_wishes, state.shape[1] // WIDTH, *args, grain=512)
    return found


@kernel
def _wishes(
    start: int,
    stop: int,
    state: np.ndarray,
    rules: np.ndarray,
    fields: np.ndarray,
    trail: np.ndarray,
    predators: np.ndarray,
    step: Record,
    slack: float,
    lag: float,
    found: np.ndarray,
) -> None:
    level, inner_pull = vec(1.0, 1.0, 0.0), _DRAWING_IN * step.follow_time / slack
    for i in range(start * WIDTH, stop * WIDTH, WIDTH):
        position, velocity = load_vec(state, POSITION, i), load_vec(state, VELOCITY, i) * level
        leader, pace = delayed_leader(load(state, RANDOM, i), trail)
        offset = (leader - position) * level
        if step.roost_radius <= 0:
            offset *= maximum(1.0 - slack / maximum(length(offset), TINY), inner_pull)
            offset = limit(offset, (_HURRY * length(pace) + _STROLL) * step.follow_time)
        force = rules_force(state, rules, i, velocity, offset, pace * level, step)
        flight, _ = flee(position, predators, step)
        acceleration = (force + flight * (step.fear * step.max_force)) / step.mass
        if step.bounds_mode != UNBOUNDED:
            acceleration += 0.1 * wall_force(position, velocity, step)  # The fence does the rest.
        store(found, 0, i, (velocity + (acceleration + load_vec(fields, SWERVE, i)) * lag) * level)
