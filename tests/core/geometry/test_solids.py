"""Mended meshes wind once round what they enclose, judged by solid angles."""

import itertools

import numpy as np
import pytest

from procanim_addon.core.geometry.solids import mend

RNG = np.random.default_rng(0)


def lathe(radii, heights, around=24):
    """A surface of revolution that faces outward. Its seam and poles are not welded."""
    angles = 2 * np.pi * (np.arange(around + 1) % around) / around
    rings = zip(radii, heights, strict=True)
    points = np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in rings for a in angles])
    grid = np.arange(len(points)).reshape(-1, around + 1)
    a, b, c, d = (v.ravel() for v in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    return points, np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])


def ball(radius=1.0, centre=(0, 0, 0), rings=17):
    """A sphere from its south pole up. It is closed at 17 rings, and a bowl at 9."""
    angles = np.pi * np.arange(rings) / 16
    points, triangles = lathe(np.sin(angles).round(12), -np.cos(angles))
    return points * radius + centre, triangles


def box(corner=(0, 0, 0)):
    points = np.array(list(itertools.product((0.0, 1.0), repeat=3))) + corner
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return points, np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def inverted(mesh):
    return mesh[0], mesh[1][:, ::-1]


def scrambled(mesh):
    return mesh[0], np.where(RNG.random((len(mesh[1]), 1)) < 0.5, mesh[1], mesh[1][:, ::-1])


def joined(*meshes):
    starts = np.cumsum([0] + [len(points) for points, _ in meshes])
    triangles = [mesh[1] + start for mesh, start in zip(meshes, starts, strict=False)]
    return np.vstack([points for points, _ in meshes]), np.vstack(triangles)


def windings(mesh, queries):
    """Van Oosterom and Strackee's solid angles. They sum to whole turns only if it is closed."""
    mended = mend(*mesh)
    closed = np.vstack([mended.triangles[mended.solid], mended.caps])
    a, b, c = mesh[0][closed.T][:, None] - np.array(queries, float)[:, None]
    la, lb, lc = (np.linalg.norm(v, axis=2) for v in (a, b, c))
    under = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return (np.arctan2((a * np.cross(b, c)).sum(2), under).sum(1) / (2 * np.pi)).round(6).tolist()


@pytest.mark.parametrize("spoil", [tuple, inverted, scrambled])
@pytest.mark.parametrize("rings", [17, 15])
def test_a_ball_has_an_inside_whatever_its_normals_and_with_a_hole(spoil, rings):
    mesh = spoil(ball(rings=rings))
    assert windings(mesh, [(0, 0, 0), (0.1, 0, 0.9), (0.1, 0, 1.1), (3, 0, 0)]) == [1, 1, 0, 0]
    mended = mend(*mesh)
    assert mended.solid.all()
    assert (mended.watertight == (rings == 17)).all()
    assert len(mended.caps) == (0 if rings == 17 else 22)


def test_many_holes_that_touch_are_all_capped():
    points, triangles = scrambled(ball())
    mesh = points, triangles[RNG.random(len(triangles)) > 0.06]
    assert windings(mesh, [(0, 0, 0), (0.3, 0.4, 0.5), (1, 1, 1)]) == [1, 1, 0]


def test_triangles_keep_their_order_and_take_the_lowest_vertex_at_each_position():
    points, triangles = box()
    soup = points[triangles.ravel()]
    lowest = np.unique(triangles, return_index=True)[1]
    mended = mend(soup, np.arange(36).reshape(-1, 3))
    assert np.array_equal(mended.triangles, lowest[triangles])
    assert mended.watertight.all()


@pytest.mark.parametrize(
    "mesh",
    [ball(rings=9), lathe([0, 1], [0, 0]), lathe([1, 1], [0, 3]), (box()[0], box()[1][2:])],
    ids=["bowl", "sheet", "skirt", "open box"],
)
def test_an_open_shape_is_not_solid_and_keeps_its_side(mesh):
    for points, triangles in (mesh, inverted(mesh)):
        mended = mend(points, triangles)
        assert not mended.solid.any()
        assert not mended.watertight.any()
        assert not len(mended.caps)
        assert np.array_equal(points[mended.triangles], points[triangles])


def test_a_doubled_sheet_and_an_empty_mesh_enclose_nothing():
    assert not mend(*joined(ball(rings=9), inverted(ball(rings=9)))).solid.any()
    assert mend(np.zeros((0, 3)), np.zeros((0, 3), int)).triangles.shape == (0, 3)


@pytest.mark.parametrize("spoil", [tuple, inverted])
def test_a_cavity_is_outside_and_a_ball_in_it_inside(spoil):
    mesh = spoil(joined(inverted(ball(0.95)), ball(0.3), ball()))
    assert windings(mesh, [(0, 0, 0), (0.6, 0, 0), (0.975, 0, 0), (2, 0, 0)]) == [1, 0, 1, 0]


def test_parts_that_overlap_or_nest_add_up():
    # The inverted ball is within the large one's box, but sticks out of it.
    mesh = joined(ball(), ball(0.2), inverted(ball(0.25, (0.55, 0.55, 0.55))))
    assert windings(mesh, [(0, 0, 0), (0.5, 0.5, 0.5), (0.65, 0.65, 0.65)]) == [2, 2, 1]


@pytest.mark.parametrize("split", [False, True])
def test_boxes_that_share_faces_and_edges_are_solid(split):
    corners = np.array([*itertools.product((0, 1), repeat=3), (2, 2, 0)])
    points, triangles = joined(*map(box, corners))
    if split:
        points, triangles = points[triangles.ravel()], np.arange(triangles.size).reshape(-1, 3)
    assert windings((points, triangles), [*corners + 0.4, (2.5, 0.5, 0.5)]) == [1] * 9 + [0]


def test_a_fin_does_not_open_a_solid():
    points, triangles = box()
    mesh = np.vstack([points, (-1, -1, 0.5)]), np.vstack([triangles, (0, 1, 8)])
    assert mend(*mesh).solid.tolist() == [True] * 12 + [False]
