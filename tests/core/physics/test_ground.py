"""The ground's probe, against closed forms and brute force."""

import numpy as np
import pytest

from procanim_addon.core.physics.ground import layout, probe
from support.ground_rig import box, grid, hills, joined


def built(*meshes):
    return probe.of(layout.arrays(*joined(*meshes)))


def height(ground, x, z, reach=0.5):
    return probe.probe(ground, np.array([x, 0.1, z]), reach)[0]


def test_a_soup_of_triangles_agrees_with_brute_force():
    random = np.random.default_rng(1)
    corners = random.uniform(-5, 5, (700, 1, 3)) + random.uniform(-1, 1, (700, 3, 3))
    points = random.uniform(-6, 6, (500, 3))
    ground = built((corners.reshape(-1, 3), np.arange(2100).reshape(-1, 3)))
    found, normals = probe.probe(ground, points, 0.3)

    inverses = np.linalg.inv(np.dstack([corners[..., :2], np.ones((700, 3))]))
    weights = np.einsum("pi,tij->ptj", np.c_[points[:, :2], np.ones(500)], inverses)
    met = np.where((weights >= 0).all(axis=2), (weights * corners[..., 2]).sum(axis=2), np.nan)
    below = np.fmax.reduce(np.where(met <= points[:, 2:] + 0.3, met, np.nan), axis=1)
    expected = np.where(np.isnan(below), np.fmin.reduce(met, axis=1), below)
    clear = (np.abs(weights.min(axis=2)) > 5e-3).all(axis=1)  # Cracks are closed.
    assert clear.sum() > 350
    assert np.isnan(expected[clear]).any()
    np.testing.assert_allclose(found[clear], expected[clear], atol=1e-4)
    assert (normals[:, 2] > 0).all()
    assert np.allclose(np.linalg.norm(normals, axis=1), 1)


@pytest.mark.parametrize("far", [0.0, 3e5])
def test_a_slope_with_flipped_faces_has_no_cracks(far):
    points, triangles = grid(lambda x, y: 0.3 * x - 0.4 * y)
    triangles[::3] = triangles[::3, ::-1]
    on_edges = points[triangles[:, :2]].mean(axis=1)
    places = np.vstack([points, on_edges])
    found, normals = probe.probe(built((points + far, triangles)), places + far, 1)
    np.testing.assert_allclose(found - far, places[:, 2], atol=1e-4)
    assert np.abs(normals - np.array([-0.3, 0.4, 1]) / 1.25**0.5).max() < 1e-4


@pytest.mark.parametrize("winding", [1, -1])
def test_storeys(winding):
    bridge, block, crate = (
        box((0, -1, 3), (2, 1, 3.4)),
        box((4, -1, 0), (6, 1, 2)),
        box((5, -1, 2), (6, 1, 5)),
    )
    points, triangles = joined(grid(lambda x, y: 0), bridge, block, crate)
    ground = built((points, triangles[:, ::winding]))
    assert height(ground, 1, 0) == pytest.approx(0, abs=1e-5)  # Under the bridge.
    assert height(ground, 1, 2.7) == pytest.approx(0, abs=1e-5)  # Never on its underside.
    assert height(ground, 1, 3.2) == height(ground, 1, 0, np.inf) == pytest.approx(3.4)
    assert height(ground, 4.5, 0) == pytest.approx(2)  # The floor is buried there.
    assert height(ground, 5.5, 0) == pytest.approx(5)
    assert height(ground, 1, -9) == pytest.approx(0, abs=1e-5)
    assert np.isnan(height(ground, 21, 0))


def test_a_level_and_a_wall():
    assert height(probe.level(2.5), 1e6, -4) == 2.5
    wall = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 1.0]]), np.array([[0, 1, 2]])
    assert np.isnan(height(built(wall), 0, 0))
    assert probe.of(layout.arrays(*grid(hills), "perch")) is None
