"""Avoidance on open ground, against brute force and in the scenes that deadlock other methods."""

import numpy as np
import pytest

from procanim_addon.core.physics.avoidance.bodies import no_walls
from procanim_addon.core.physics.avoidance.neighbourhood import find_neighbours
from procanim_addon.core.physics.avoidance.parting import part
from support.avoidance_rig import RATE, bodies_at, cross
from support.steering_rig import closest, sideways


def spine_distances(position, facing, half_length):
    """Return the distances (n, n) between spines, from points along them."""
    along = np.linspace(-1, 1, 21)[:, None, None] * half_length
    points = position[:, :2] + along * facing
    distances = np.linalg.norm(points[:, None, :, None] - points[None, :, None, :], axis=-1)
    return distances.min(axis=(0, 1)) + 1e9 * np.eye(len(position))


def listed(near, body):
    return set(near.lists[body, : near.counts[body]].tolist())


def ring(count, radius):
    angles = np.arange(count) * 2 * np.pi / count
    return radius * np.c_[np.cos(angles), np.sin(angles)]


def test_neighbours_are_the_ten_nearest_of_those_that_take_part():
    points = np.random.default_rng(0).uniform(0, 20, (300, 2)) + 50_000
    members = np.arange(0, 300, 2)
    near = find_neighbours(bodies_at(points), members, 3.0)
    assert sorted(near.order) == list(members)
    for body in members:
        distances = np.linalg.norm(points[members] - points[body], axis=1)
        nearest = np.argsort(distances)[1:11]
        assert listed(near, body) == set(members[nearest[distances[nearest] < 3]])


@pytest.mark.parametrize("members", [np.arange(300), np.arange(1, 300)])
def test_a_recent_search_changes_nobodys_neighbours(members):
    before, after = (
        bodies_at(each) for each in np.random.default_rng(0).uniform(0, 20, (2, 300, 2))
    )
    recent = find_neighbours(before, np.arange(300), 3.0)
    fresh, near = (find_neighbours(after, members, 3.0, each) for each in (None, recent))
    assert all(listed(near, body) == listed(fresh, body) for body in range(300))


def test_one_on_a_bridge_is_no_neighbour_of_one_under_it():
    near = find_neighbours(bodies_at([(0, 0, 0), (0.1, 0, 2.5), (1, 0, 0.6)]), np.arange(3), 9.0)
    assert (listed(near, 0), listed(near, 1)) == ({2}, set())


def test_a_long_body_sees_one_at_its_nose_past_many_at_its_flanks():
    flanks = [(x, y) for x in (-0.5, 0, 0.5) for y in (-1.1, -0.6, 0.6, 1.1)]
    bodies = bodies_at([(0, 0), (2.1, 0), *flanks], half_length=[1.6] + [0] * 13)
    near = find_neighbours(bodies, np.arange(14), 9.0)
    assert (1 in listed(near, 0), 0 in listed(near, 1)) == (True, True)


@pytest.mark.parametrize("half_length", [0.0, 0.6])
def test_a_heap_is_parted_and_stays_behind_its_wall(half_length):
    random = np.random.default_rng(1)
    points = np.r_[random.uniform(0, 4, (37, 2)), np.ones((3, 2))]
    bodies = bodies_at(points, 0.25, half_length, random.uniform(-3, 3, 40))
    walls = np.tile((1.0, 0.0, 0.5), (1, 40, 1))
    assert any(part(bodies, find_neighbours(bodies, np.arange(40), 5.0), walls) for _ in range(200))
    assert spine_distances(bodies.position, bodies.facing, half_length).min() > 0.49
    assert bodies.position[:, 0].min() > 0.499


def test_the_smaller_of_two_yields_more():
    bodies = bodies_at([(0, 0), (0.3, 0)], radius=[0.4, 0.2])
    part(bodies, find_neighbours(bodies, np.arange(2), 5.0), no_walls(2))
    np.testing.assert_allclose(bodies.position[:, 0], (-0.06, 0.54), atol=1e-6)


def test_two_who_meet_head_on_keep_right_and_hardly_slow():
    starts = np.array([(-5.0, 0), (5, 0)])
    positions, _ = cross(bodies_at(starts), -starts, 6)
    passing = np.abs(positions[:, 0, 0] - positions[:, 1, 0]).argmin()
    assert positions[passing, 0, 1] < -0.25 < 0.25 < positions[passing, 1, 1]
    assert passing / RATE < 1.05 * 5 / 1.3


@pytest.mark.parametrize(("count", "radius"), [(24, 6), (100, 16)])
def test_a_perfect_circle_crosses_to_the_opposite_side(count, radius):
    starts = ring(count, radius)
    positions, headings = cross(bodies_at(starts), -starts, round(2.5 * 2 * radius / 1.3))
    assert np.linalg.norm(positions[-1] + starts, axis=1).max() < 0.7
    assert closest(positions) > 0.43
    assert sideways(positions, headings) < 0.01
    assert np.abs(np.diff(np.unwrap(headings, axis=0), axis=0)).max() * RATE < 4


def test_a_circle_of_horses_crosses_without_touching():
    starts = ring(12, 12)
    positions, headings = cross(bodies_at(starts, 0.35, 0.8), -starts, 50, speed=1.6)
    assert np.linalg.norm(positions[-1] + starts, axis=1).max() < 1.5
    facings = np.stack([np.cos(headings), np.sin(headings)], axis=2)
    frames = zip(positions[::12], facings[::12], strict=True)
    assert min(spine_distances(*frame, 0.8).min() for frame in frames) > 0.68
    assert sideways(positions, headings) < 0.05
