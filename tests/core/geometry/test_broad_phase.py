"""The broad phase lists the pairs that comparing every two swept boxes lists."""

import numpy as np
import pytest

from procanim_addon.core.compute.jit import aligned
from procanim_addon.core.geometry import broad_phase

REACH, STEPS = np.float32(0.1), 2


def soup(count):
    """Return float4 positions and displacements, and small triangles that share some vertices."""
    random = np.random.default_rng(count)
    positions, displacements = aligned(count + 2, 4), aligned(count + 2, 4)
    positions[:, :3] = np.cumsum(random.normal(0, 0.3, (count + 2, 3)), axis=0) % 4
    displacements[:, :3] = random.normal(0, 0.1, (count + 2, 3))
    return positions, displacements, np.arange(count)[:, None] + np.arange(3)


def brute_force(positions, displacements, own, other):
    ends = np.array([positions, positions + displacements * np.float32(STEPS)])[..., :3]
    a, b = ends[:, own][:, :, None], ends[:, other][:, None]
    above, below = a.min(axis=3) - b.max(axis=3), b.min(axis=3) - a.max(axis=3)
    near = np.maximum(above.min(axis=0), below.min(axis=0)).max(axis=2) < REACH
    shared = (own[:, None, :, None] == other[None, :, None, :]).any(axis=(2, 3))
    return [(*own[i], *other[j]) for i, j in np.argwhere(near & ~shared)]


def listed(positions, displacements, own, other, room=200_000):
    bvhs = [broad_phase.build(positions[:, :3], items) for items in (own, other)]
    for bvh in bvhs:
        broad_phase.refit(bvh, positions, displacements, STEPS)
    pairs = np.full((4, room), -1, np.int32)
    count = broad_phase.find_pairs(*bvhs, 0, bvhs[0].indices.shape[1], REACH, pairs)
    return count, [tuple(pair) for pair in pairs[:, :count].T]


@pytest.mark.parametrize("count", [1, 16, 17, 300])
def test_vertices_near_triangles(count):
    *state, triangles = soup(count)
    vertices = np.arange(count + 2)[:, None]
    expected = brute_force(*state, vertices, triangles)
    assert sorted(listed(*state, vertices, triangles)[1]) == sorted(expected)


@pytest.mark.parametrize("count", [1, 16, 17, 300])
def test_each_pair_of_edges_is_listed_once(count):
    *state, triangles = soup(count)
    edges = triangles[:, :2]
    found = listed(*state, edges, edges)[1]
    both_ways = found + [pair[2:] + pair[:2] for pair in found]
    assert sorted(both_ways) == sorted(brute_force(*state, edges, edges))


def test_pairs_are_counted_past_the_room_for_them():
    *state, triangles = soup(300)
    edges = triangles[:, :2]
    count, pairs = listed(*state, edges, edges)
    assert count > 5
    assert listed(*state, edges, edges, room=5) == (count, pairs[:5])
