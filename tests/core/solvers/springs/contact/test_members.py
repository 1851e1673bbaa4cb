"""Objects that are solved together meet each other, each with its own material."""

import numpy as np
import pytest

from support.contact_rig import ADDED, Group, crossings, placed, tube
from support.emitter_rig import WEIGHTLESS, ball_mesh, pose
from support.springs_rig import Rig, chain, of_triangles, sheet, together

HAMMOCK = sheet(20, 1.0)
RIM = np.abs(HAMMOCK.points).max(axis=1) > 0.499


def test_a_jelly_rests_in_a_hammock_and_weighs_it_down():
    ball = placed(of_triangles(*ball_mesh(120)), pose((0, 0, 0.2), scale=0.1))
    jelly = Rig(ball, topology="solid", mass=2, stiffness=20_000, damping=80, drag=4)
    cloth, points = Group([Rig(HAMMOCK, pins=RIM, **ADDED), jelly]).run(30).positions
    assert crossings((cloth, HAMMOCK.triangles), (points, ball.triangles)) == 0
    assert points[:, 2].min() - cloth[:, 2].min() == pytest.approx(0.005, abs=0.012)
    assert cloth[:, 2].min() < 2 * Rig(HAMMOCK, pins=RIM, **ADDED).run(30).position[:, 2].min()


def test_hairs_lie_on_a_cape():
    hairs = together(*(chain(np.linspace((x, -0.3, 0.2), (x, 0.3, 0.25), 5)) for x in (-0.2, 0.1)))
    rig = Rig(hairs, topology="strands", pin_roots=False, mass=0.01, stiffness=100)
    cloth, points = Group([Rig(HAMMOCK, pins=RIM, **ADDED), rig]).run(18).positions
    assert cloth[:, 2].min() < points[:, 2].min() < 0.01


def test_a_collision_keeps_the_momentum():
    light, heavy = sheet(9, 0.3, 0.1), placed(sheet(12, 0.4), pose(turn=(0, 0, 0.4)))
    common = ADDED | WEIGHTLESS | {"air_resistance": False, "area_density": 0}
    rigs = [Rig(light, **common, mass=0.01, velocity=(0, 0, -2)), Rig(heavy, **common, mass=0.03)]
    members = Group(rigs).run(6).solver.members
    momenta = [
        member.body.masses[member.body.mesh.point_of_vertex] @ member.outputs()["points"]["vz"]
        for member in members
    ]
    assert sum(momenta) == pytest.approx(-0.02, rel=1e-3)
    assert momenta[1] < -0.01


def radii(points):
    return np.linalg.norm(points[:, 1:] - points[:, 1:].mean(axis=0), axis=1)


@pytest.mark.parametrize("outer", [0, 1])
def test_given_layers_pass_through_each_other_into_order(outer):
    lower, upper = sheet(16, 0.4), placed(sheet(14, 0.3), pose((0, 0, 0.01), (0, 0, 0.2)))
    layers = [1 + (i == outer) for i in range(2)]
    rigs = [
        Rig(s, layer=n, **ADDED | WEIGHTLESS) for s, n in zip((lower, upper), layers, strict=True)
    ]
    points = Group(rigs).run(16).positions
    assert crossings((points[0], lower.triangles), (points[1], upper.triangles)) == 0
    middles = [each[np.abs(each[:, :2]).max(axis=1) < 0.1, 2].mean() for each in points]
    assert np.argmax(middles) == outer


def test_a_shirt_whose_hem_starts_inside_the_skirt_comes_out():
    skirt, shirt = tube(0.15, 0.4, 36, 14), tube(0.165, 0.25, 32, 10)
    shirt.points[:, 1:] *= np.interp(shirt.points[:, 0], (0.05, 0.125), (1, 0.85))[:, None]
    assert crossings((skirt.points, skirt.triangles), (shirt.points, shirt.triangles)) > 50
    stretchy = ADDED | WEIGHTLESS | {"stiffness": 5}
    points = (
        Group([Rig(skirt, pins=np.ones(504), **ADDED), Rig(shirt, **stretchy)]).run(16).positions
    )
    assert crossings((points[0], skirt.triangles), (points[1], shirt.triangles)) == 0
    assert radii(points[1]).min() > 0.148
