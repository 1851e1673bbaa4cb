"""The search through a mesh misses no triangle and invents none, against brute force."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from support.emitter_rig import WEIGHTLESS, Collider, Rig, pose

COUNT, FPS = 600, 24


def soup(rng, count):
    """Return the corners of small triangles: sound ones, slivers, needles and points."""
    a = rng.uniform(-1, 1, (count, 3))
    b = a + rng.uniform(-0.05, 0.05, (count, 3)) * (np.arange(count) % 7 > 0)[:, None]
    width = rng.choice([0.05, 1e-4, 1e-7, 0], (count, 1))
    return np.stack([a, b, (a + b) / 2 + width * rng.uniform(-1, 1, (count, 3))], axis=1)


@pytest.mark.parametrize("deforming", [False, True])
@pytest.mark.parametrize(("count", "parts", "radius"), [(4400, 1, 0.03), (1100, 11, 0.4)])
def test_spheres_meet_just_what_they_come_within_their_radius_of(count, parts, radius, deforming):
    rng = np.random.default_rng(count)
    corners, drift = soup(rng, count), np.array([0.3, 0, 0.1]) * deforming
    colliders = []
    for part in np.split(corners[np.argsort(corners[:, 0, 0])], parts):
        points = part.reshape(-1, 3).astype(np.float32)
        bend = (lambda t, points=points: points + drift * t * FPS) if deforming else None
        mesh = points, np.arange(len(points)).reshape(-1, 3)
        colliders.append(Collider(mesh, pose(), kill=True, bend=bend))
    starts = rng.normal(size=(COUNT, 3))
    starts *= (2.0 + radius) / np.linalg.norm(starts, axis=1, keepdims=True)
    paths = (rng.uniform(-1, 1, (COUNT, 3)) - starts) * rng.uniform(0, 1, (COUNT, 1))

    weights = np.array([(i, j, 8 - i - j) for i in range(9) for j in range(9 - i)]) / 8
    tree = cKDTree((weights @ corners).reshape(-1, 3))
    along = starts + (paths - drift) * np.linspace(0, 1, 300)[:, None, None]
    nearest = tree.query(along, distance_upper_bound=radius + 0.02)[0].min(axis=0)
    hits, misses = nearest < radius - 1e-3, nearest > radius + 0.012

    rig = Rig.of(starts, paths * FPS, colliders, radius=radius, **WEIGHTLESS).run(1)
    lives = np.isin(np.arange(COUNT), rig.read()["id"])
    assert min(hits.sum(), misses.sum()) > COUNT / 8
    assert not lives[hits].any()
    assert lives[misses].all()
