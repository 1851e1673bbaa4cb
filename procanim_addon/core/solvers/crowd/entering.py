"""Lets agents enter one by one, each once its time has come and its spot is free."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from ...physics.avoidance.bodies import Bodies
from ...physics.avoidance.neighbourhood import Neighbourhood, find_neighbours

#: The gap that an agent needs round its spot, in radii.
_ROOM = 1.0


def admit(bodies: Bodies, present: np.ndarray, due: np.ndarray) -> np.ndarray:
    """Set `present` for those of the bodies `due` that have room, and return them."""
    reach = 2 * float((bodies.radius * (1 + _ROOM) + bodies.half_length).max())
    # Many may wait for one spot. They would fill each other's lists, and hide who stands there.
    cells = np.floor(bodies.position[due] / (reach / 2))
    due = due[np.sort(np.unique(cells, axis=0, return_index=True)[1])]
    low, high = bodies.position[due].min(axis=0) - reach, bodies.position[due].max(axis=0) + reach
    around = present & ((bodies.position > low) & (bodies.position < high)).all(axis=1)
    near = find_neighbours(bodies, np.concatenate([np.flatnonzero(around), due]), reach)
    _admit(bodies, near, due, present)
    return due[present[due]]


@bare_kernel
def _admit(bodies: Bodies, near: Neighbourhood, due: np.ndarray, present: np.ndarray) -> None:
    position, radius, half_length = bodies.position, bodies.radius, bodies.half_length
    for i in due:
        has_room = True
        for j in near.lists[i, : near.counts[i]]:
            # Whichever way it will face.
            needed = radius[i] * (1 + _ROOM) + half_length[i] + radius[j] + half_length[j]
            square = (position[i, 0] - position[j, 0]) ** 2 + (position[i, 1] - position[j, 1]) ** 2
            has_room &= not present[j] or square >= needed * needed
        present[i] = has_room
