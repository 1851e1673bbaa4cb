"""Jellies as they are modelled: with holes, flipped faces and loose parts."""

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from support.emitter_rig import Collider, ball_mesh, pose
from support.springs_rig import Rig, of_triangles, sheet, together

JELLY = {"topology": "solid", "mass": 500, "stiffness": 30_000, "damping": 300, "friction": 0.5}
FLOOR = [Collider("plane", pose((0, 0, -0.52), scale=10))]


def ball(radius=0.5, centre=(0, 0, 0), count=200):
    points, triangles = ball_mesh(count)
    return of_triangles(points * radius + centre, triangles)


def without(shape, removed):
    used, triangles = np.unique(shape.triangles[~removed], return_inverse=True)
    return of_triangles(shape.points[used], triangles.reshape(-1, 3))


def centres(shape):
    return shape.points[shape.triangles].mean(axis=1)


def sag(shape):
    settled = Rig(shape, FLOOR, drag=2000, **JELLY).run(36).position
    return np.ptp(shape.points[:, 2]) - np.ptp(settled[:, 2])


def test_holes_and_flipped_faces_do_not_change_how_it_sags():
    whole = ball()
    spoilt = without(whole, np.abs(centres(whole)[:, 0]) > 0.46)
    spoilt.triangles[::3] = spoilt.triangles[::3, ::-1]
    expected = sag(whole)
    assert expected > 0.05
    assert sag(spoilt) == pytest.approx(expected, rel=0.15)


def test_a_bowl_is_refused():
    with pytest.raises(InputError, match="Fill its large holes"):
        Rig(without(ball(), centres(ball())[:, 2] > 0), **JELLY)


def label():
    flat = sheet(4, size=0.15)
    flat.points = flat.points[:, ::-1] + (0.51, 0, 0.1)
    return flat


@pytest.mark.parametrize(
    "part",
    [label(), ball(0.08, (0.45, 0, 0.15), 300), ball(0.1, (0.1, 0, 0.1), 30)],
    ids=["label", "eyeball", "pip"],
)
def test_a_loose_part_stays_in_place(part):
    body = ball()
    frames = Rig(together(part, body), FLOOR, spin=(0, 0, 3), **JELLY).frames(24)
    own, host = np.split(frames, [len(part.points)], axis=1)
    at_rest = np.linalg.norm(body.points - part.points.mean(axis=0), axis=1)
    near = np.argsort(at_rest)[:6]
    distances = np.linalg.norm(host[:, near] - own.mean(axis=1, keepdims=True), axis=2)
    assert np.abs(distances - at_rest[near]).max() < 0.03


@pytest.mark.parametrize("other", [ball(0.3, (0.58, 0.58, 0)), sheet(4, size=0.2, height=1.2)])
def test_parts_that_lie_apart_are_free(other):
    body = ball()
    held = list(range(len(body.points)))
    fallen = Rig(together(body, other), pins=held, **JELLY).run(12).position[len(held) :]
    np.testing.assert_allclose(other.points[:, 2] - fallen[:, 2], 9.81 / 8, rtol=0.01)
