"""Closest points against brute force, and estimated motion against the motion that was made."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from procanim_addon.core.geometry.arrays import area_vectors, unit
from procanim_addon.core.geometry.nearest import Nearest
from procanim_addon.core.geometry.surface_flow import ends


def hull(points):
    triangles = ConvexHull(points).simplices.astype(np.int32)
    inward = (area_vectors(points, triangles) * (points[triangles[:, 0]] - points.mean(0))).sum(1)
    triangles[inward < 0] = triangles[inward < 0, ::-1]
    return points.astype(np.float32), triangles


def ball(seed, radii=1.0, centre=0.0, turn=0.0):
    """Return an ellipsoid whose vertices are its own."""
    points = unit(np.random.default_rng(seed).normal(size=(2000 + seed, 3))) * radii
    return hull(Rotation.from_rotvec([0, 0, turn]).apply(points) + centre)


def box(low, high, seed):
    corners = np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).T
    return hull(np.random.default_rng(seed).permutation(corners.astype(float)))


def both(one, other):
    return np.vstack([one[0], other[0]]), np.vstack([one[1], other[1] + len(one[0])])


def is_faceting(error):
    """The deepest facets of these balls sag by 15 mm, and few are half as deep."""
    return np.abs(error).max() < 0.015 and np.sqrt((error**2).mean()) < 0.001


def motion(old, new):
    return ends(*old, *new) - old[0]


def test_nearest_equals_brute_force_on_a_box():
    points = np.random.default_rng(0).uniform(-2, 2, (500, 3))
    cube = Nearest(*box((-1, -1, -1), (1, 1, 1), 0))
    beyond = np.abs(points) - 1
    true = np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(axis=1).clip(max=0)
    found = cube.find(points)
    assert found.distances == pytest.approx(true, abs=1e-5)
    assert np.linalg.norm(found.points - points, axis=1) == pytest.approx(true, abs=1e-5)
    assert np.array_equal(np.isfinite(cube.find(points, 0.5).distances), true < 0.5)
    assert np.array_equal(cube.holds(points), beyond.max(axis=1) < 0)
    upward = cube.find(points, facing=np.tile([0, 0, 1], (500, 1)))
    assert upward.points[:, 2] == pytest.approx(1, abs=1e-6)


def test_nearest_finds_the_right_leaf_of_a_large_mesh():
    points = np.random.default_rng(0).uniform(-2, 2, (500, 3))
    true = np.abs(np.linalg.norm(points, axis=1) - 1)
    assert Nearest(*ball(1)).find(points).distances == pytest.approx(true, abs=0.01)


@pytest.mark.parametrize("shift", [0.005, 0.2, 0.8])
def test_a_remeshed_ball_moves_as_a_whole(shift):
    error = motion(ball(1), ball(2, centre=(shift, 0, 0))) - (shift, 0, 0)
    assert is_faceting(error)
    assert np.abs(error.mean(axis=0)).max() < 0.1 * shift


def test_growth_and_turning_are_found():
    old = ball(1)
    assert is_faceting(motion(old, ball(2, 1.1)) - 0.1 * old[0])
    old, new = ball(1, (2, 1, 0.5)), ball(2, (2, 1, 0.5), turn=0.15)
    assert np.abs(ends(*old, *new) - ball(1, (2, 1, 0.5), turn=0.15)[0]).max() < 0.025


def test_parts_move_apart():
    old = both(ball(1, centre=(-2, 0, 0)), ball(2, centre=(2, 0, 0)))
    new = both(ball(3, centre=(2, 0, 0)), ball(4, centre=(-2, 0.2, 0)))
    assert is_faceting(motion(old, new) - np.outer(old[0][:, 0] < 0, (0, 0.2, 0)))


@pytest.mark.parametrize("rise", [0.1, -0.1])
def test_only_the_face_that_is_cut_moves(rise):
    old = box((-1, -1, -1), (1, 1, 1), 0)
    found = motion(old, box((-1, -1, -1), (1, 1, 1 + rise), 1))
    assert found == pytest.approx(np.outer(old[0][:, 2] > 0, (0, 0, rise)), abs=2e-3)


def test_faces_that_appear_or_vanish_do_not_move():
    vertices, triangles = ball(1)
    heights = vertices[triangles, 2].max(axis=1)
    few, many = (vertices[:-1], triangles[(heights < 0) & (triangles.max(1) < 2000)]), ball(1)
    assert not motion(few, many).any()
    assert not motion(many, few).any()
    steps = both(box((-1, -1, 0), (1, 1, 0.1), 0), box((-1, -1, 0.3), (1, 1, 0.4), 0))
    assert not motion(steps, box((-1, -1, 0), (1, 1, 0.1), 1)).any()
    assert not motion(many, (vertices[:0], triangles[:0])).any()
