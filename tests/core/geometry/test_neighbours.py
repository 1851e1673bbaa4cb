"""The neighbour search and its fast path give what comparing every pair gives."""

import numpy as np
import pytest

from procanim_addon.core.compute.jit import aligned, kernel
from procanim_addon.core.compute.lanes import WIDTH, vec
from procanim_addon.core.compute.padding import padded
from procanim_addon.core.geometry.knn import k_nearest, new_knn_workspace
from procanim_addon.core.geometry.neighbours import new_query, new_workspace, search
from procanim_addon.core.geometry.point_bvh import PointBvh

SIZE = np.array([8.0, 6, 7])


@kernel
def searched(points, query, is_neighbour):
    work = new_workspace(points, query)
    for leaf in range(points.table.shape[1] // WIDTH):
        for row in range(search(points, leaf, vec(0.0, 0.0, 0.0), query, work)):
            for lane in range(WIDTH):
                is_neighbour[leaf * WIDTH + lane, work.found[row]] = (
                    work.squares[row, lane] < np.inf
                )


@kernel
def warm_started(points, query, guesses, nearest, start):
    work = new_knn_workspace(points)
    for leaf in range(start, points.table.shape[1] // WIDTH):
        if k_nearest(points, leaf, vec(0.0, 0.0, 0.0), query, guesses, work):
            for slot in range(query.max_neighbours):
                for lane in range(WIDTH):
                    nearest[leaf * WIDTH + lane, slot] = work.nearest[slot, lane]


def cloud(count):
    table = aligned(3, padded(count))
    table[:, :count] = np.random.default_rng(count).uniform(0, SIZE, (count, 3)).T
    return table


def distances(points, period=None):
    x = points.table[:, : points.tree["count"]].T.astype(float)
    offsets = x[:, None] - x
    if period is not None:
        offsets -= period * np.round(offsets / period)
    return np.linalg.norm(offsets, axis=2) + np.diag(np.full(len(x), np.inf))


def assert_equals_brute_force(points, radius, k=0, period=None):
    apart = distances(points, period)
    expected = apart < radius
    if 0 < k < len(apart):
        expected &= apart <= np.sort(apart, axis=1)[:, k - 1 : k]
    found = np.zeros((points.table.shape[1], len(apart)), bool)
    searched(points, new_query(radius, k, period=0 if period is None else period), found)
    np.testing.assert_array_equal(found[: len(apart)], expected)


@pytest.mark.parametrize("period", [None, SIZE], ids=["open", "wrapped"])
@pytest.mark.parametrize("k", [0, 1, 9])
@pytest.mark.parametrize("count", [1, 16, 17, 257, 700])
def test_search(count, k, period):
    assert_equals_brute_force(PointBvh(count, 3).rebuild(cloud(count)), 1.5, k, period)


def test_search_stays_exact_as_points_move_between_sorts():
    bvh, table, random = PointBvh(500, 3), cloud(500), np.random.default_rng(0)
    for _ in range(10):
        points = bvh.update(table)
        assert_equals_brute_force(points, 1.0)
        table = points.table
        table += random.normal(0, 0.05, table.shape).astype(np.float32)


def test_a_far_straggler_hides_nobody():
    table = cloud(300)
    table[:, 7] = 1e9
    assert_equals_brute_force(PointBvh(300, 3).rebuild(table), 1.5, 5)


def nearest_from(points, guesses, start=0, radius=2.0):
    count = points.tree["count"]
    nearest, row = np.full((count, 7), -1), aligned(1, padded(count))
    row[0, :count] = guesses
    warm_started(points, new_query(radius, 7), row, nearest, start)
    return nearest


def assert_nearest_in_order(points, nearest):
    answered, apart = nearest[:, 0] >= 0, distances(points)
    assert answered.mean() > 0.8
    found = np.take_along_axis(apart, nearest, axis=1)[answered]
    expected = np.sort(apart, axis=1)[answered, :7]
    np.testing.assert_allclose(found.clip(max=2), expected.clip(max=2), rtol=1e-4)


@pytest.mark.parametrize("guess", [0.5, 1, 2])
@pytest.mark.parametrize("count", [16, 37, 640])
def test_the_fast_path_gives_the_nearest_in_order(count, guess):
    points = PointBvh(count, 3).rebuild(cloud(count))
    assert_nearest_in_order(points, nearest_from(points, guess))


def test_the_fast_path_takes_an_infinite_range():
    points = PointBvh(300, 3).rebuild(cloud(300))
    assert_nearest_in_order(points, nearest_from(points, np.inf, radius=np.inf))


def test_the_fast_path_does_not_depend_on_where_a_thread_starts():
    table = cloud(2005)
    table[:, :1000] *= 0.3  # A dense clump, so that the radius changes within a region.
    table[:, 7] = 1e9
    points = PointBvh(2005, 3).rebuild(table)
    guesses = np.sort(distances(points), axis=1)[:, 6] ** 2
    guesses *= np.random.default_rng(0).uniform(0.2, 1.2, len(guesses))
    whole = nearest_from(points, guesses)
    assert_nearest_in_order(points, whole)
    for start in (1, 5, 62):
        part = nearest_from(points, guesses, start)
        np.testing.assert_array_equal(part[start * WIDTH :], whole[start * WIDTH :])
