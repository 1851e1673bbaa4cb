"""Finds the spots on a perch where birds can stand, each clear of all the others."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ....base.errors import InputError
from ....base.job import Job
from ....geometry.arrays import area_vectors
from ....physics.ground import layout as ground_layout
from ....physics.ground import probe
from .. import builds
from ..obstacles import Obstacles
from . import layout

#: The least rise of a face's normal, and the most of a wire, that a bird can stand on.
_FLAT, _SLACK = 0.55, 0.7
#: Places to try for each square of the spacing, and along each length of it.
_TRIES_ON_FACES, _TRIES_ON_WIRES = 3.0, 4.0
#: The most places to try on the faces: for each bird, and in any case.
_TRIES_A_BIRD, _MIN_TRIES = 12, 40_000
#: A face that is this many times longer than wide is part of a rail or a ledge.
_SLENDER = 8.0
#: The directions in which to look for a way out of a room, and for how many metres.
_SIDES, _ROOM = 16, 50.0


class Spots(NamedTuple):
    position: np.ndarray  #: (n, 3), from the flock's origin.
    across: np.ndarray  #: (n,): the heading across the wire or the rail, or NaN if there is none.
    spacing: float


def find(job: Job, faces: probe.Ground | None, obstacles: Obstacles | None) -> Spots:
    """Return the spots of a job's perch, or raise InputError if it has none."""
    models = builds.stored(job.static)
    alone = job.settings["seed"], layout.spacing(models), job.settings["count"], 0, 1
    seed, widest, count, low, high = job.static.get(layout.SHARE, alone)
    random = np.random.default_rng([int(seed), 2])
    spacing, height = max(widest, 2 * job.settings["body_radius"], 1e-3), models[0].height
    most = max(_TRIES_A_BIRD * int(count), _MIN_TRIES)
    points, across = _on_wires(job.static[layout.WIRES], spacing, most, random)
    if faces:
        on_faces, headings = _on_faces(job, spacing, most, random)
        # Not undersides, nor what is buried or has no headroom.
        top, _ = probe.probe(faces, on_faces, spacing if layout.SHARE in job.static else height)
        is_open = np.abs(top - on_faces[:, 2]) < 10 * faces.slack
        points, across = np.vstack([points, on_faces[is_open]]), np.r_[across, headings[is_open]]
    points -= job.static["origin"]
    lots = random.random(len(points))
    if obstacles:
        is_free = obstacles.are_free(points + np.array([0, 0, 0.6 * spacing]), 0.3 * spacing)
        # Nor in a house without a floor, unless the flock starts in one too.
        if not _are_shut_in(obstacles, np.zeros((1, 3)))[0]:
            is_free &= ~_are_shut_in(obstacles, points + np.array([0, 0, 0.6 * spacing]))
        points, across, lots = points[is_free], across[is_free], lots[is_free]
    if not len(points):
        raise InputError(
            "its perch has no room for a bird: all of it is too steep, covered or inside a "
            "collider. Choose something with a level top, or a curve as a wire."
        )
    kept = _thinned(points, spacing) & (low <= lots) & (lots < high)
    return Spots(points[kept], across[kept], spacing)


def _are_shut_in(obstacles: Obstacles, points: np.ndarray) -> np.ndarray:
    """Return whether each point has a collider above it and on all sides."""
    angles, shut = np.arange(_SIDES) * np.pi * 2 / _SIDES, np.arange(len(points))
    for way in [(0, 0, 1), *zip(np.cos(angles), np.sin(angles), 0 * angles, strict=True)]:
        if len(shut):
            ways = np.tile(np.multiply(way, _ROOM), (len(shut), 1))
            shut = shut[np.isfinite(obstacles.first_hits(points[shut], ways, np.zeros(1))[0])]
    return np.isin(np.arange(len(points)), shut)


def _drawn(weights: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Return indices in a random order, each about as often as its weight but `most` in all."""
    total = weights.sum()
    count = min(int(np.ceil(total)), most)
    return random.choice(len(weights), count, p=weights / total) if count else np.zeros(0, int)


def _across(edges: np.ndarray) -> np.ndarray:
    return np.arctan2(edges[:, 0], -edges[:, 1])


def _on_wires(
    wires: np.ndarray, spacing: float, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    edges = wires[:, 1] - wires[:, 0]
    lengths = np.linalg.norm(edges, axis=1)
    weights = _TRIES_ON_WIRES * lengths / spacing * (np.abs(edges[:, 2]) < _SLACK * lengths)
    chosen = _drawn(weights, most, random)
    return wires[chosen, 0] + edges[chosen] * random.random((len(chosen), 1)), _across(
        edges[chosen]
    )


def _on_faces(
    job: Job, spacing: float, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    centre, points, triangles = ground_layout.stored(job.static, layout.PERCH)
    normals = area_vectors(points.astype(float), triangles)
    doubled, corners = np.linalg.norm(normals, axis=1), points[triangles].astype(float)
    sides = corners - np.roll(corners, 1, axis=1)
    longest = sides[np.arange(len(sides)), np.sum(sides**2, axis=2).argmax(axis=1)]
    lengths = np.linalg.norm(longest, axis=1)
    is_rail = (lengths**2 > _SLENDER * doubled) & (doubled < 0.4 * spacing * lengths)
    weights = _TRIES_ON_FACES * doubled / 2 / spacing**2 + is_rail * lengths / spacing
    chosen = _drawn(weights * (np.abs(normals[:, 2]) > _FLAT * doubled), most, random)
    shares = random.dirichlet(np.ones(3), len(chosen))
    found = np.einsum("ij,ijk->ik", shares, corners[chosen]) + centre
    return found, np.where(is_rail[chosen], _across(longest[chosen]), np.nan)


def _thinned(points: np.ndarray, spacing: float) -> np.ndarray:
    """Return which points stay if each in turn removes the later ones within `spacing`."""
    earlier, later = KDTree(points).query_pairs(spacing, output_type="ndarray").T
    kept = np.ones(len(points), bool)
    while len(earlier):
        is_contested = np.zeros(len(points), bool)
        is_contested[later] = True
        kept[later[~is_contested[earlier]]] = False
        still_open = kept[earlier] & kept[later]
        earlier, later = earlier[still_open], later[still_open]
    return kept
