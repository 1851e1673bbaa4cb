"""The closest points of pairs, against a search over both primitives."""

import numpy as np
import pytest

from procanim_addon.core.solvers.springs.contact import pair_list, records
from procanim_addon.core.solvers.springs.contact.detection import SEARCH
from procanim_addon.core.solvers.springs.contact.layout import Layout
from procanim_addon.core.solvers.springs.contact.shapes import Shape

_U, _V = (each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, 401)] * 2))


def nearest(kind, a, b, c, d):
    u, v = _U[:, None], _V[:, None]
    if kind == records.VERTEX_FACE:
        return np.linalg.norm(b + (c - b) * u + (d - b) * v * (1 - u) - a, axis=1).min()
    return np.linalg.norm(a + (b - a) * u - c - (d - c) * v, axis=1).min()


@pytest.mark.parametrize("kind", [records.VERTEX_FACE, records.SEGMENTS])
def test_distances_and_weights(kind):
    points = np.random.default_rng(kind).normal(size=(4, 16, 3)).astype(np.float32)
    points[3, 0] = points[2, 0]  # A face with no area, or an edge with no length.
    points[3, 1] = points[2, 1] + points[1, 1] - points[0, 1]  # Parallel edges.
    contacts, pairs = records.new_contacts([64], 64), records.new_pairs(1)
    contacts.points.positions[:, :3] = points.reshape(-1, 3)
    pairs.kinds[0], pairs.vertices[:] = kind, np.arange(64).reshape(4, 16)
    contacts = pair_list.append(contacts, [pairs])
    nothing, positions = np.zeros((0, 3), np.int32), points.reshape(-1, 3)
    cloud = Shape(positions, np.arange(64)[:, None], nothing[:, :2], nothing, nothing)
    pair_list.Finder(Layout([cloud], []), np.zeros(0, SEARCH)).measure_all(contacts)

    data = contacts.pairs.data
    expected = [nearest(kind, *points[:, lane]) for lane in range(16)]
    np.testing.assert_allclose(data[records.DISTANCE], expected, atol=3e-3)
    offsets = np.einsum("cn,cna->an", data[records.WEIGHTS :][:3], points[0] - points[1:])
    np.testing.assert_allclose(
        offsets, data[records.NORMAL :][:3] * data[records.DISTANCE], atol=1e-4
    )
