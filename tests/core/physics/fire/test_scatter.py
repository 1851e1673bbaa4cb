"""Scattering points over sources, and the spread of fire, against closed forms."""

import numpy as np
import pytest

from procanim_addon.core.physics.fire.sources import interior, spreading
from procanim_addon.core.physics.fire.sources.scatter import Sweep, balls, scatter

TETRAHEDRON = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], float)
FACES = np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], np.int32)


def mean(rows, points):
    return rows @ points.shares / points.shares.sum()


def test_a_triangle_is_covered_evenly_and_weights_are_interpolated():
    corners = TETRAHEDRON[:3]
    sweep = Sweep(corners, np.add(corners, (0, 0, 4)), FACES[:1], np.ones(1), np.zeros((3, 3)))
    points = scatter(sweep, 0.1, np.random.default_rng(0))
    assert points.shares.sum() == pytest.approx(1)
    assert mean(points.position, points) == pytest.approx((1 / 3, 2 / 3, 2), abs=0.01)
    assert np.allclose(points.normal.T, (0, 0, -1))
    weighted = scatter(sweep._replace(weights=np.array([0, 1, 0])), 0.1, np.random.default_rng(0))
    assert weighted.shares.sum() == pytest.approx(1 / 3, rel=0.01)


def test_each_ball_keeps_its_share_however_far_it_goes():
    early = np.array([(0, 0, 0), (0, 10, 0)], float)
    sweep = balls(early, np.add(early, [(0, 0, 0), (30, 0, 0)]), 0.5, np.array([1.0, 3.0]))
    points = scatter(sweep, 0.1, np.random.default_rng(0))
    still = points.kept(points.position[1] < 5)
    assert (still.shares.sum(), points.shares.sum()) == pytest.approx((1, 4))
    assert mean((still.position**2).sum(axis=0), still) == pytest.approx(0.6 * 0.25, rel=0.01)


def test_the_inside_of_a_mesh_has_its_centroid_and_moves_with_it():
    sweep = Sweep(TETRAHEDRON, 2 * TETRAHEDRON, FACES, np.full(4, 0.25), np.zeros((3, 3)))
    random = np.random.default_rng(0)
    points = scatter(interior.filled(sweep, FACES, 0.05, random), 0.2, random)
    assert points.shares.sum() == pytest.approx(1)
    assert mean(points.rest, points) == pytest.approx(TETRAHEDRON.mean(axis=0), abs=0.02)
    assert np.allclose(points.displacement, points.rest, atol=1e-5)


def test_a_front_is_round_and_crosses_a_gap():
    plate = np.random.default_rng(0).uniform(-1, 1, (60_000, 3)) * (1, 1, 0)
    sites, spacing = spreading.sites_among(np.vstack([plate, plate / 4 + (3, 0, 0)]), 0.08)
    front = spreading.Front(sites, spacing, speed=2)
    front.light(start := front.nearest(np.zeros((3, 1))), 5)
    distance = np.linalg.norm(sites - sites[start], axis=1)
    travelled, near = (front.times - 5) * 2, sites[:, 0] < 2
    assert travelled[near] == pytest.approx(distance[near], rel=0.04, abs=0.01)
    assert travelled[~near] == pytest.approx(distance[~near], rel=0.15)
