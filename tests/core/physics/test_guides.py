"""A guide's paths, and its nearest point against brute force."""

import numpy as np
import pytest

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.compute.jit import kernel
from procanim_addon.core.compute.lanes import WIDTH, load_vec, store
from procanim_addon.core.physics.guides import layout
from procanim_addon.core.physics.guides.curve import curve_during, nearest

pytestmark = pytest.mark.one_bpy


@kernel
def _nearest(curve, rows, reach, out):
    for i in range(0, rows.shape[1], WIDTH):
        distance, offset, direction, velocity, overshoot, _, _ = nearest(
            curve, load_vec(rows, 0, i), reach
        )
        store(out, 0, i, offset)
        store(out, 3, i, direction)
        store(out, 6, i, velocity)
        store(out, 9, i, distance)
        store(out, 10, i, overshoot)


def search(points, edges, positions, reach, growth=0.0):
    """Search a curve whose size changes by `growth` a second, and is 1 in the step's middle."""
    points = np.column_stack([points, np.ones((len(points), 2))])
    static = {layout.POINTS: points, layout.SEGMENTS: layout.chained(np.array(edges))}
    static[layout.OWNERS] = np.zeros(len(points), np.int32)
    job = Job("smoke", 1, {"preroll": 0}, 24, 0, 8, static)
    sizes = 1 + growth * (job.sample_frames(0) - 0.5) / 24
    arrays = {
        layout.MATRIX: np.array([[np.eye(4)]] * 33),
        layout.POINTS: points * sizes[:, None, None],
    }
    out = np.empty((11, len(positions)), np.float32)
    curve = curve_during(Chunk(job, 0, arrays), 0, 1, np.eye(4))
    _nearest(curve, np.array(positions.T, np.float32, order="C"), np.float32(reach), out)
    return *np.split(out[:9].T, 3, axis=1), out[9], out[10]


def test_edges_in_any_order_become_paths_in_the_direction_of_their_points():
    edges = np.array([(2, 1), (5, 3), (0, 1), (4, 5), (4, 3)])
    assert layout.chained(edges).tolist() == [[0, 1], [1, 2], [3, 4], [4, 5], [5, 3]]


def test_the_nearest_point_is_that_of_brute_force():
    random = np.random.default_rng(0)
    points = np.cumsum(random.normal(0, 0.3, (60, 3)), axis=0)
    points[20] = points[19]
    positions = np.repeat(points, 16, axis=0) + random.normal(0, 0.6, (960, 3))
    edges = [(n, n + 1) for n in range(59)]
    offset, _, velocity, distance, _ = search(points, edges, positions, 0.7, growth=2)
    dense = np.linspace(points[:-1], points[1:], 200).reshape(-1, 3)
    wanted = np.array([np.linalg.norm(dense - each, axis=1).min() for each in positions])
    np.testing.assert_allclose(distance, np.minimum(wanted, 0.7), atol=1e-3)
    found = distance < np.float32(0.7)
    assert 0.3 < found.mean() < 0.95
    np.testing.assert_allclose(np.linalg.norm(offset[found], axis=1), distance[found], atol=1e-5)
    np.testing.assert_allclose(velocity[found], 2 * (positions - offset)[found], atol=1e-4)


def test_only_the_ends_of_a_path_are_overshot():
    corner = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0.0)])
    positions = np.tile([(-0.3, 0.1, 0), (1.2, -0.2, 0), (1.1, 1.4, 0), (0.5, 0.1, 0)], (4, 1))
    _, direction, _, _, overshoot = search(corner, [(0, 1), (1, 2)], positions, 1)
    assert overshoot[:4] == pytest.approx([-0.3, 0, 0.4, 0])
    assert direction[2:4].tolist() == [[0, 1, 0], [1, 0, 0]]
    assert not search(corner, [(0, 1), (1, 2), (2, 0)], positions, 1)[4].any()
