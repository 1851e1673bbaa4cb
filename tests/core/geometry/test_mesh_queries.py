"""Queries on a triangle BVH agree with the face planes of a convex mesh."""

import numpy as np
import pytest

from procanim_addon.core.compute.jit import kernel
from procanim_addon.core.compute.lanes import reduce_max, splat, vec
from procanim_addon.core.geometry import triangle_bvh
from procanim_addon.core.geometry.mesh_queries import closest_surface, contains
from procanim_addon.core.physics.colliders.ray_cast import cast_rays
from support.emitter_rig import ball_mesh, unit

POINTS = np.random.default_rng(0).uniform(-1, 1, (400, 3)).astype(np.float32)


@kernel
def query(mesh, triangles, boxes, points, inside, distances):
    for i in range(len(points)):
        point, now = vec(points[i, 0], points[i, 1], points[i, 2]), splat(0.0)
        inside[i] = contains(mesh, triangles, boxes, point, now, 1.0)
        distances[i] = reduce_max(closest_surface(mesh, triangles, boxes, point, now, now)[0])


def planes(vertices, triangles):
    a, b, c = vertices[triangles.T].astype(float)
    normals = unit(np.cross(b - a, c - a))
    return normals, np.sum(normals * a, axis=1)


@pytest.mark.parametrize("oriented", [True, False])
@pytest.mark.parametrize("count", [6, 10, 11, 3000])
def test_inside_and_distance(count, oriented):
    mesh = ball_mesh(count)
    bvh = triangle_bvh.build(*mesh)
    bvh.mesh["oriented"] = oriented
    inside, distances = np.zeros(len(POINTS), bool), np.zeros(len(POINTS))
    query(bvh.mesh, bvh.triangles, bvh.boxes, POINTS, inside, distances)
    normals, offsets = planes(*mesh)
    heights = (POINTS @ normals.T - offsets).max(axis=1)
    np.testing.assert_array_equal(inside, heights < 0)
    np.testing.assert_allclose(distances[inside], -heights[inside], atol=1e-5)
    assert (distances[~inside] >= heights[~inside] - 1e-5).all()


def test_rays_stop_at_the_first_face():
    mesh, ends = ball_mesh(), POINTS.astype(float)
    hits = cast_rays(*mesh, 0 * ends, ends)
    normals, offsets = planes(*mesh)
    lengths = (ends @ normals.T / offsets).max(axis=1)
    np.testing.assert_array_equal(hits.hit, lengths > 1)
    np.testing.assert_allclose(hits.fractions[hits.hit], 1 / lengths[hits.hit], atol=1e-4)
    normals, offsets = planes(mesh[0], hits.triangles)
    heights = np.sum(ends * hits.fractions[:, None] * normals, axis=1) - offsets
    assert np.abs(heights[hits.hit]).max() < 1e-4
