"""Gets agents out sideways from between a moving collider and whatever would pin them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...physics.avoidance.bodies import Bodies
from .routing import Routes
from .wishes import dot

if TYPE_CHECKING:
    from .movers import Movers

#: In radii: how far to each side a way out is looked for.
_PROBES = np.array([0.5, 1, 2, 3, 4.5, 6, 8, 11, 15, 20, 28, 40])
#: Two sides pin a body if the cosine between their normals is below this.
_OPPOSED = -0.5
#: Seconds before it is pinned from which a body is shoved as fast as it must go to get out in time.
_LAST_MOMENT = 0.4
#: A body means to be out in this share of the time that it has.
_HURRY = 0.5


def squeeze(
    bodies: Bodies,
    who: np.ndarray,
    movers: Movers,
    chosen: np.ndarray,
    routes: Routes,
    h: float,
    dodges: np.ndarray,
    shoves: np.ndarray,
) -> None:
    """Turn the `dodges` of the bodies `who` to a side with room, and set the `shoves` there.

    `chosen` are the colliders that move, and a step takes `h` seconds.
    """
    own = Bodies(*(array[who] for array in bodies))
    gaps, normals = movers.gaps(own, chosen, 0.0)
    away, ahead = normals[0], own.position.copy()
    # Looking a little ahead finds the wall that it is driven at, even in a corner.
    ahead[:, :2] += away * (0.5 * own.radius[:, None])
    clearance, backing = routes.walls(ahead)
    behind = clearance - 0.5 * own.radius - own.half_length * np.abs(dot(own.facing, backing))
    is_open = np.isinf(gaps)
    gaps[is_open] = 0
    later = np.where(is_open, 0, movers.gaps(own, chosen, h)[0])
    closing = np.maximum(gaps - later, 0) / h
    by_mover = ~is_open[1] & (dot(away, normals[1]) < _OPPOSED) & (gaps[1] < behind)
    behind[by_mover], backing[by_mover] = gaps[1, by_mover], normals[1, by_mover]
    is_pinned = dot(away, backing) < _OPPOSED
    speed = np.maximum(closing[0] + closing[1] * by_mover, 1e-6)
    seconds = np.where(is_pinned, np.maximum((gaps[0] + behind) / speed, h), np.inf)
    is_dodging = dodges[who].any(axis=1)
    heeds = (seconds < _LAST_MOMENT) | (is_dodging & (behind < 4 * own.height))
    rows = np.flatnonzero(heeds & ~is_open[0])
    if not len(rows):
        return
    along = np.where(is_pinned[:, None], backing, away)[rows, ::-1] * (-1, 1)
    own = Bodies(*(array[rows] for array in own))
    inward = -away[rows] * (gaps[0, rows] + own.radius)[:, None]
    exits = _exits(own, inward, along, movers, chosen, routes)
    distance, out = exits.min(axis=1), along * np.where(exits[:, :1] <= exits[:, 1:], 1, -1)
    has_room = np.isfinite(distance)
    who, seconds = who[rows[has_room]], seconds[rows[has_room]]
    out, needed = out[has_room], distance[has_room] / seconds
    hurry = np.maximum(needed / _HURRY, np.linalg.norm(dodges[who], axis=1))
    dodges[who] = out * hurry[:, None]
    shoves[who] = out * (needed * (seconds < _LAST_MOMENT))[:, None]


def _exits(
    bodies: Bodies,
    inward: np.ndarray,
    along: np.ndarray,
    movers: Movers,
    chosen: np.ndarray,
    routes: Routes,
) -> np.ndarray:
    """Return how far (n, 2) each body must go `along` and against that to be past the collider.

    It is felt for as if it had come `inward` farther. Where a wall bars the way, that is infinite.
    """
    count, lengths = len(along), np.outer(bodies.radius, _PROBES)
    steps = along[:, None, None] * (lengths[:, None] * [[1], [-1]])[..., None]
    probes = Bodies(*(np.repeat(array, 2 * len(_PROBES), axis=0) for array in bodies))
    probes.position[:, :2] += (steps + inward[:, None, None]).reshape(-1, 2)
    is_past = movers.gaps(probes, chosen, 0.0)[0][0].reshape(count, 2, -1) >= 0
    exits = np.take_along_axis(lengths, is_past.argmax(axis=2), axis=1)
    starts = np.repeat(bodies.position, 2, axis=0)
    ends = starts.copy()
    ends[:, :2] += (along[:, None] * (exits * (1, -1))[..., None]).reshape(-1, 2)
    is_clear = routes.in_sight(starts, ends, 0.0).reshape(count, 2)
    return np.where(is_past.any(axis=2) & is_clear, exits, np.inf)
