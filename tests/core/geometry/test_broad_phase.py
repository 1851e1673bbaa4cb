"""The broad phase lists the pairs that comparing every two swept boxes lists, and few more."""

import numpy as np
import pytest

from procanim_addon.core.compute.jit import aligned, bare_kernel
from procanim_addon.core.geometry import broad_phase

REACH, STEPS = np.float32(0.1), 2
find_pairs = bare_kernel(broad_phase.find_pairs.py_func)


def soup(count, fresh=1.0, together=False):
    """Return float4 positions and displacements, and small triangles that share some vertices."""
    random = np.random.default_rng(count)
    positions, displacements = aligned(count + 2, 4), aligned(count + 2, 4)
    positions[:, :3] = np.cumsum(random.normal(0, 0.3, (count + 2, 3)), axis=0) % 4
    displacements[:, :3] = random.normal(0, 0.1, (1 if together else count + 2, 3))
    displacements[:, 3] = random.random(count + 2) < fresh
    return positions, displacements, np.arange(count)[:, None] + np.arange(3)


def brute_force(positions, displacements, own, other):
    ends = np.array([positions, positions + displacements * np.float32(STEPS)])[..., :3]
    a, b = ends[:, own][:, :, None], ends[:, other][:, None]
    above, below = a.min(axis=3) - b.max(axis=3), b.min(axis=3) - a.max(axis=3)
    near = np.maximum(above.min(axis=0), below.min(axis=0)).max(axis=2) < REACH
    shared = (own[:, None, :, None] == other[None, :, None, :]).any(axis=(2, 3))
    fresh = displacements[own, 3].any(axis=1)[:, None] | displacements[other, 3].any(axis=1)
    return [(tuple(own[i]), tuple(other[j])) for i, j in np.argwhere(near & ~shared & fresh)]


def seen_from_leaves(positions, displacements, own, other):
    """Return the pairs whose whole paths come near, as seen from the own item's moving leaf."""
    own, found = broad_phase.in_tree_order(positions[:, :3], own), set()
    ends = np.array([positions, positions + displacements * np.float32(STEPS)])[..., :3]
    for leaf in np.split(own, range(16, len(own), 16)):
        start, end = ends[:, leaf.ravel()]
        seen = ends.copy()
        seen[1] -= (end.min(axis=0) + end.max(axis=0) - start.min(axis=0) - start.max(axis=0)) / 2
        a, b = seen[:, leaf][:, :, None], seen[:, other][:, None]
        apart = np.maximum(a.min((0, 3)) - b.max((0, 3)), b.min((0, 3)) - a.max((0, 3)))
        near = np.argwhere(apart.max(axis=2) < REACH)
        found |= {(tuple(leaf[i]), tuple(other[j])) for i, j in near}
    return found


def check(found, positions, displacements, own, other):
    """No pair is missed or repeated, and only motion among the items adds any."""
    needed = set(brute_force(positions, displacements, own, other))
    assert len(found) == len(set(found))
    assert needed <= set(found)
    allowed = seen_from_leaves(positions, displacements, own, other)
    for a, b in set(found) - needed:
        assert np.ptp(displacements[:, :3], axis=0).any()
        assert (a, b) in allowed or (own is other and (b, a) in allowed)
        assert displacements[[*a, *b], 3].any()
        assert not set(a) & set(b)


def listed(positions, displacements, *lists, room=1_000_000):
    """Search the last of one or two lists of items for those of the first."""
    forest = broad_phase.build([broad_phase.in_tree_order(positions[:, :3], x) for x in lists])
    trees = np.arange(len(lists))
    broad_phase.refit(0, len(lists), trees, forest, positions, displacements, STEPS, 0)
    return searched(forest, lists, room)


def searched(forest, lists, room=1_000_000):
    search = np.array([(0, len(lists) - 1, 0, len(lists[0]), REACH)], broad_phase.SEARCH_FIELDS)[0]
    pairs = np.full((2, room), -1, np.int32)
    count = find_pairs(forest, search, pairs)
    own, other = forest.indices.T[pairs[:, : min(count, room - 16)]]
    own, other = own[:, : lists[0].shape[1]], other[:, : lists[-1].shape[1]]
    return count, list(zip(map(tuple, own), map(tuple, other), strict=True))


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("count", "fresh"), [(1, 1), (16, 1), (17, 1), (300, 1), (300, 0.02)])
def test_vertices_near_triangles(count, fresh, together):
    *state, triangles = soup(count, fresh, together)
    vertices = np.arange(count + 2)[:, None]
    check(listed(*state, vertices, triangles)[1], *state, vertices, triangles)
    check(listed(*state, triangles, vertices)[1], *state, triangles, vertices)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("corners", [2, 3])
@pytest.mark.parametrize(("count", "fresh"), [(1, 1), (16, 1), (17, 1), (300, 1), (300, 0.02)])
def test_each_pair_within_a_tree_is_listed_once(count, fresh, corners, together):
    *state, triangles = soup(count, fresh, together)
    items = triangles[:, :corners]
    found = listed(*state, items)[1]
    check(found + [pair[::-1] for pair in found], *state, items, items)


def test_pairs_are_counted_past_the_room_for_them():
    *state, triangles = soup(300)
    count, pairs = listed(*state, triangles)
    assert count > 5
    assert listed(*state, triangles, room=5 + 16) == (count, pairs[:5])


@pytest.mark.parametrize("fresh", [1, 0.01])
def test_a_tree_of_four_levels(fresh):
    *state, triangles = soup(4200, fresh, together=True)
    edges, found = triangles[:, :2], listed(*state, triangles[:, :2])[1]
    expected = [
        pair for some in np.split(edges[::7], 6) for pair in brute_force(*state, some, edges)
    ]
    both_ways = found + [pair[::-1] for pair in found]
    assert sorted(pair for pair in both_ways if pair[0][0] % 7 == 0) == sorted(expected)


def test_more_is_near_one_leaf_than_a_search_holds_at_once():
    count = 1100 * 256
    positions, displacements = aligned(count + 1, 4), aligned(count + 1, 4)
    displacements[:, 3] = 1
    forest = broad_phase.build([np.array([[count]]), np.arange(count)[:, None]])
    broad_phase.refit(0, 2, np.arange(2), forest, positions, displacements, STEPS, 0)
    search = np.array([(0, 1, 0, 1, REACH)], broad_phase.SEARCH_FIELDS)[0]
    pairs = np.empty((2, count + 16), np.int32)
    assert find_pairs(forest, search, pairs) == count
    assert np.array_equal(forest.indices[0, pairs[1, :count]], np.arange(count))


def test_fitting_only_the_fresh_leaves_misses_no_pair():
    positions, displacements, triangles = soup(600)
    lists, since = [broad_phase.in_tree_order(positions[:, :3], triangles)], 3
    forest = broad_phase.build(lists)
    broad_phase.refit(0, 1, np.arange(1), forest, positions, displacements, since + STEPS, 0)
    positions += displacements * since
    displacements[:, 3] = 0
    positions[::97, :3] += 0.5
    displacements[::97] = 0.2, -0.1, 0, 1
    broad_phase.refit(0, 1, np.arange(1), forest, positions, displacements, STEPS, since)
    found = searched(forest, lists)[1]
    expected = brute_force(positions, displacements, triangles, triangles)
    assert expected
    assert set(expected) <= {*found, *(pair[::-1] for pair in found)}
    assert all(displacements[[*own, *other], 3].any() for own, other in found)


def test_the_leaves_of_a_shuffled_grid_are_squares():
    points = np.random.default_rng(0).permutation(np.argwhere(np.ones((32, 32, 1))))
    order = broad_phase.in_tree_order(points, np.arange(len(points))[:, None])[:, 0]
    assert (np.ptp(points[order].reshape(-1, 16, 3), axis=1) == [3, 3, 0]).all()
    assert (np.ptp(points[order].reshape(-1, 256, 3), axis=1) == [15, 15, 0]).all()
