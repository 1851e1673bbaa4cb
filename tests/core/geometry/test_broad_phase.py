"""The broad phase lists the pairs that comparing every two swept boxes lists."""

import numpy as np
import pytest

from procanim_addon.core.compute.jit import aligned, bare_kernel
from procanim_addon.core.geometry import broad_phase

REACH, STEPS = np.float32(0.1), 2
find_pairs = bare_kernel(broad_phase.find_pairs.py_func)


def soup(count, fresh=1.0):
    """Return float4 positions and displacements, and small triangles that share some vertices."""
    random = np.random.default_rng(count)
    positions, displacements = aligned(count + 2, 4), aligned(count + 2, 4)
    positions[:, :3] = np.cumsum(random.normal(0, 0.3, (count + 2, 3)), axis=0) % 4
    displacements[:, :3] = random.normal(0, 0.1, (count + 2, 3))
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


def listed(positions, displacements, *lists, room=200_000):
    """Search the last of one or two lists of items for those of the first."""
    forest = broad_phase.build([broad_phase.in_tree_order(positions[:, :3], x) for x in lists])
    trees = np.arange(len(lists))
    broad_phase.refit(0, len(lists), trees, forest, positions, displacements, STEPS)
    search = np.array([(0, trees[-1], 0, len(lists[0]), REACH)], broad_phase.SEARCH_FIELDS)[0]
    pairs = np.full((2, room), -1, np.int32)
    count = find_pairs(forest, search, pairs)
    own, other = forest.indices.T[pairs[:, :count]]
    own, other = own[:, : lists[0].shape[1]], other[:, : lists[-1].shape[1]]
    return count, list(zip(map(tuple, own), map(tuple, other), strict=True))


@pytest.mark.parametrize(("count", "fresh"), [(1, 1), (16, 1), (17, 1), (300, 1), (300, 0.02)])
def test_vertices_near_triangles(count, fresh):
    *state, triangles = soup(count, fresh)
    vertices = np.arange(count + 2)[:, None]
    expected = brute_force(*state, vertices, triangles)
    assert sorted(listed(*state, vertices, triangles)[1]) == sorted(expected)


@pytest.mark.parametrize("corners", [2, 3])
@pytest.mark.parametrize(("count", "fresh"), [(1, 1), (16, 1), (17, 1), (300, 1), (300, 0.02)])
def test_each_pair_within_a_tree_is_listed_once(count, fresh, corners):
    *state, triangles = soup(count, fresh)
    items = triangles[:, :corners]
    found = listed(*state, items)[1]
    assert sorted(found + [pair[::-1] for pair in found]) == sorted(
        brute_force(*state, items, items)
    )


def test_pairs_are_counted_past_the_room_for_them():
    *state, triangles = soup(300)
    count, pairs = listed(*state, triangles)
    assert count > 5
    assert listed(*state, triangles, room=5) == (count, pairs[:5])
