"""Gives new riders a path, a lane in its tube and a way to get there."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from . import layout
from .layout import GRIP, LANE, LEAD_IN, LEFT, PACE, PATH, RIDE_ROWS, STATION
from .tubes import BINORMAL, CENTRE, LENGTH, NORMAL, RADIUS, Paths, Tubes

#: In radii. A body that is this near to its lane's entry is simply drawn into it.
_NEAR = 2.0
#: The share of the radius that lanes fill. The rest is room to be pushed about.
_FILL = 0.92
#: Nodes that are tried in each round of the search for a loop's nearest.
_TRIED = 16


def share_out(paths: Paths, randoms: np.ndarray) -> np.ndarray:
    """Return a path for each random number, so that all paths are equally busy."""
    ends = np.cumsum(paths.lengths)
    return np.searchsorted(ends[:-1], randoms * ends[-1])


def strongest_field(
    paths: Paths, tubes: Tubes, inputs: Chunk, frame: float, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Curve Guide path that acts most on each of `positions` (3, n), and its falloff.

    As in Blender, the falloff is by the distance from a path's start. The nearest wins a tie.
    """
    field, count = layout.fields_at(inputs, frame), positions.shape[1]
    chosen, best, least = np.zeros(count, int), np.zeros(count), np.full(count, np.inf)
    for path, owner in enumerate(paths.owners):
        own = {name: values[owner] for name, values in field.items()}
        distance = np.linalg.norm(positions - tubes.nodes[CENTRE : CENTRE + 3, path, :1], axis=0)
        beyond = np.maximum(distance - own["distance_min"] * own["use_min_distance"], 0)
        weight = (1 + beyond) ** -own["falloff_power"]
        if own["use_max_distance"]:
            weight[distance > own["distance_max"]] = 0
        wins = (weight > best) | ((weight == best) & (distance < least))
        chosen[wins], best[wins], least[wins] = path, weight[wins], distance[wins]
    return chosen, best


def in_lanes(
    paths: Paths,
    tubes: Tubes,
    path: np.ndarray,
    positions: np.ndarray,
    randoms: np.ndarray,
    backward: bool,
    slack: float = 0.0,
) -> np.ndarray:
    """Return the rows of riders in random lanes, from `positions` (3, n) and `randoms` (2, n).

    They enter an open path at its upstream end, or where it is nearest within `slack` metres of
    that. They enter a loop where it is nearest.
    """
    rides, last = _new(path), tubes.nodes.shape[2] - 1
    node = np.full(len(path), last * backward)
    if slack:
        share = np.minimum(slack / paths.lengths[path], 0.5) * np.linspace(0, 1, _TRIED)[:, None]
        tried = np.rint(last * (1 - share if backward else share)).astype(int)
        gaps = tubes.nodes[CENTRE : CENTRE + 3, path, tried] - positions[:, None]
        node = tried[np.sum(gaps * gaps, axis=0).argmin(axis=0), np.arange(len(path))]
    if (loops := paths.is_closed[path]).any():
        node[loops] = _nearest_nodes(tubes, path[loops], positions[:, loops])
    reach, angle = _FILL * np.sqrt(randoms[0]), (2 * np.pi) * randoms[1]
    rides[STATION], rides[LANE] = node / last, reach * np.cos(angle)
    rides[LANE + 1] = reach * np.sin(angle)
    centre, normal, binormal = (
        tubes.nodes[row : row + 3, path, node] for row in (CENTRE, NORMAL, BINORMAL)
    )
    way = centre + normal * rides[LANE] + binormal * rides[LANE + 1] - positions
    rides[LEFT] = np.linalg.norm(way, axis=0) > _NEAR * tubes.nodes[RADIUS, path, node]
    rides[LEAD_IN : LEAD_IN + 3] = way * rides[LEFT]
    return rides


def where_they_are(tubes: Tubes, path: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the rows of riders whose lanes are their offsets from the paths' starts."""
    rides, offsets = _new(path), positions - tubes.nodes[CENTRE : CENTRE + 3, path, 0]
    rides[LANE : LANE + 3] = np.sum(tubes.start_axes[path].transpose(1, 2, 0) * offsets, axis=1)
    return rides


def distances(tubes: Tubes, rides: np.ndarray) -> np.ndarray:
    """Return how far new riders have to go to the end of their paths, or once round."""
    lead_in = np.linalg.norm(rides[LEAD_IN : LEAD_IN + 3], axis=0)
    return lead_in + tubes.nodes[LENGTH, rides[PATH].astype(int) - 1, 0]


def have_an_end_ahead(paths: Paths, rides: np.ndarray) -> np.ndarray:
    """Return a mask of the riders on open paths. A goal waits for those, and takes the others."""
    is_open = np.concatenate([[False, False], ~paths.is_closed])
    return is_open[rides[PATH].astype(int) + 1]


def _new(path: np.ndarray) -> np.ndarray:
    rides = np.zeros((RIDE_ROWS, len(path)), np.float32)
    rides[PATH], rides[PACE], rides[GRIP] = path + 1, 1, 1
    return rides


def _nearest_nodes(tubes: Tubes, path: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return a node of each loop that is about the nearest, by ever finer searches."""
    period = tubes.nodes.shape[2] - 1
    best, stride = np.zeros(len(path), int), period / _TRIED
    while stride > 0.5:
        around, least = best.copy(), np.full(len(path), np.inf)
        for offset in np.arange(-_TRIED // 2, _TRIED // 2) * stride:
            node = (around + round(offset)) % period
            square = np.sum((tubes.nodes[CENTRE : CENTRE + 3, path, node] - positions) ** 2, axis=0)
            best, least = np.where(square < least, node, best), np.minimum(square, least)
        stride /= _TRIED / 2
    return best
