"""Cutting a body into patches and its hinges into fans loses nothing, on any number of threads."""

import itertools

import numba
import numpy as np
import pytest

from procanim_addon.core.compute import pool, spin_barrier
from procanim_addon.core.solvers.springs import bending, borders, topology
from procanim_addon.core.solvers.springs.contact import records
from procanim_addon.core.solvers.springs.mesh import weld
from support.contact_rig import ADDED, Group, crossings, placed
from support.emitter_rig import Collider, ball_mesh, pose
from support.springs_rig import COTTON, Rig, cut_small_bodies, of_triangles, sheet


def wavy(count):
    shape = sheet(count)
    shape.points[:, 2] = 0.1 * np.sin(3 * shape.points[:, 0] + 2 * shape.points[:, 1] ** 2)
    return shape


@pytest.mark.parametrize("threads", [2, 8])
def test_threads_change_no_bit(monkeypatch, threads):
    def frames(count):
        monkeypatch.setattr(pool, "THREADS", count)
        ball = [Collider("sphere", pose((0, 0, -0.55), scale=0.5))]
        settings = COTTON | {"self_collision": True, "wind": (3, 1, 0)}
        rig = Rig(wavy(48), ball, pins=list(range(48)), **settings)
        assert rig.solver.members[0].body.partition.count == 8
        return rig.frames(6)

    cut_small_bodies(monkeypatch, 256)
    np.testing.assert_array_equal(frames(threads), frames(1))


def test_patches_solve_each_pair_once_and_share_no_vertex(monkeypatch):
    """Two sheets fall on a mesh that rises to meet them."""
    cut_small_bodies(monkeypatch, 128)
    lower, upper = sheet(32, 0.6), placed(sheet(24, 0.4), pose((0, 0, 0.02), (0, 0, 0.3)))
    ball = Collider(ball_mesh(), lambda seconds: pose((0, 0, 0.2 * seconds - 0.23), scale=0.2))

    def landed(threads):
        monkeypatch.setattr(pool, "THREADS", threads)
        return Group([Rig(lower, **ADDED), Rig(upper, **ADDED)], [ball]).run(6)

    group = landed(1)
    np.testing.assert_array_equal(np.vstack(landed(5).positions), np.vstack(group.positions))
    below, above = group.positions
    assert crossings((below, lower.triangles), (above, upper.triangles)) == 0
    assert np.linalg.norm(below - ball.at(0.25)[:3, 3], axis=1).min() > 0.195

    _, pairs, _, (patches, starts), control = group.solver._contact.contacts
    solved, sizes = np.zeros((control["groups"][0], 16), int), []
    for share, entries in enumerate(np.split(pairs.entries[: starts[-1]], starts[1:-1])):
        entry, lane = np.nonzero(entries[:, 1:] >> np.arange(16) & 1)
        np.add.at(solved, (entries[entry, 0], lane), 1)
        touched = patches[pairs.vertices.reshape(-1, 4, 16)[entries[entry, 0], :, lane] // 16]
        half = share & -share  # A border lies between so many patches on either side.
        allowed = {share - 12} if share >= 12 else set(range(share - half, share + half))
        assert not share or set(touched.ravel()) <= allowed | {records.COLLIDERS_PATCH}
        sizes.append(len(lane))
    assert (solved == 1).all()
    assert len(sizes) == 2 * (8 + 4)
    assert sizes[8] > 100 < sum(sizes[12:])  # That border is between the two sheets.
    assert sum(sizes[1:8]) > 0


@pytest.mark.parametrize("count", [1, 2, 5, 8, 11])
def test_each_border_follows_all_that_is_under_it_once(count):
    for seed in range(4):
        arrivals, done = spin_barrier.make(count), []
        for patch in np.random.default_rng(seed).permutation(count):
            node = 2 * patch + 1
            while node:
                done.append(node)
                node = climbed(arrivals, node, count)
        assert sorted(done) == list(range(1, 2 * count + 1))
        assert done[-1] == 2 * count
        for low, high in itertools.combinations(range(count), 2):
            over = done.index(borders.node_over(low, high))
            assert all(done.index(node) <= over for node in range(2 * low + 1, 2 * high + 2))


@numba.njit
def climbed(arrivals, node, count):
    return borders.climb(arrivals, 0, 0, node, count)


def test_seams_lose_no_force(monkeypatch):
    """An explicit step sums its forces, so their order only rounds."""

    def position():
        settings = {"integrator": "symplectic", "bend_length": 0.3, "damping": 0.01}
        return Rig(wavy(24), pins=[0, 23], **settings).run(6).position

    whole = position()
    cut_small_bodies(monkeypatch, 64)
    np.testing.assert_allclose(position(), whole, atol=2e-5)


def test_fans_hold_each_hinge_once_and_at_rest():
    """On a mesh with odd valences, faces wound both ways, and three faces on an edge."""
    points, triangles = ball_mesh(60)
    triangles[::3] = triangles[::3, ::-1]
    fin = [*triangles[7, :2], len(points)]
    shape = of_triangles(np.vstack([points, 2 * points[fin[0]]]), np.vstack([triangles, fin]))
    mesh = weld(shape.points, shape.edges, shape.triangles, True)
    hinges = topology.sheet(mesh).hinges
    rows, data = bending.build_fans(mesh.triangles, hinges)
    found = [
        (sorted(fan[[flap, (flap + 1) % 3]]), sorted(fan[[(flap + 2) % 3, 3 + flap]]))
        for flap in range(3)
        for fan in rows[data[4 * flap] > 0]
    ]
    assert sorted(found) == sorted((sorted(row[:2]), sorted(row[2:])) for row in hinges.corners)
    assert len(rows) < 0.5 * len(hinges.corners)
    still = Rig(shape, gravity=(0, 0, 0), bend_length=1).run(6).position
    np.testing.assert_allclose(still, shape.points, atol=1e-4)
