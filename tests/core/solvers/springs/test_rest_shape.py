"""Shrinking, a rest shape apart from the starting one, and painted stiffness and bending."""

import numpy as np
import pytest

from procanim_addon.core.solvers.springs import settings as names
from support.emitter_rig import WEIGHTLESS, ball_mesh
from support.garments import panel
from support.springs_rig import COTTON, Rig, Shape, of_triangles, sheet, together

SQUARE = sheet(7, size=0.6)
CALM = COTTON | WEIGHTLESS | {"drag": 0.3}


@pytest.mark.parametrize("shrink", [0.4, -0.5])
def test_cloth_shrinks_or_grows_without_a_jolt(shrink):
    frames = Rig(SQUARE, **CALM, shrink=shrink).frames(30)
    assert SQUARE.strains(frames[-1]) == pytest.approx(-shrink, abs=1e-3)
    assert np.abs(np.diff([SQUARE.points, *frames], axis=0)).max() * 24 < 1  # In m/s.


def test_hanging_cloth_is_no_softer_while_it_shrinks():
    shape = panel(13, 0.6, 0.6)
    frames = Rig(shape, pins=[162], **COTTON, shrink=0.5).frames(12)
    lengths = np.linalg.norm(frames[:, 162] - frames[:, 6], axis=1)
    assert lengths == pytest.approx(0.6 * np.exp(-0.02 - np.arange(1, 13) / 24), rel=0.02)


def test_shrink_follows_its_keys():
    rig = Rig(SQUARE, **CALM, shrink=lambda t: np.interp(t, [0.5, 1.5, 2], [0, 0.4, 0]))
    strains = [SQUARE.strains(rig.run(12).position).mean() for _ in range(5)]
    assert strains == pytest.approx([0, -0.2, -0.4, 0, 0], abs=0.01)


def test_painted_shrink_is_in_proportion_to_the_weight():
    other = Shape(np.add(SQUARE.points, (1, 0, 0)), SQUARE.edges, SQUARE.triangles)
    shape, weights = together(SQUARE, other), {names.SHRINK: np.repeat([0, 0.5], 49)}
    strains = shape.strains(Rig(shape, **CALM, shrink=0.4, arrays=weights).run(24).position)
    assert strains == pytest.approx(np.repeat([0, -0.2], len(SQUARE.edges)), abs=1e-3)


def test_cloth_takes_the_lengths_angles_and_mass_of_its_rest_shape():
    x, y, _ = SQUARE.points.T
    rest = np.column_stack([0.25 * np.sin(x / 0.3), 1.3 * y, 0.25 * np.cos(x / 0.3)])
    rig = Rig(SQUARE, **CALM | {"bend_length": 0.2}, arrays={names.REST_VERTICES: rest})
    assert np.abs(rig.position - SQUARE.points).max() < 1e-6
    found, wanted = (np.linalg.norm(p - p[:, None], axis=2) for p in (rig.run(72).position, rest))
    assert np.abs(found - wanted).max() < 0.005
    area = 6 * 2 * 0.25 * np.sin(0.1 / 0.3 / 2) * 0.78
    assert rig.solver.members[0].body.mass == pytest.approx(0.15 * area, rel=1e-4)


@pytest.mark.parametrize("topology", ["solid", "edges", "all_pairs"])
def test_other_topologies_take_the_size_of_their_rest_shape(topology):
    ball = of_triangles(*ball_mesh(40))
    rest = {names.REST_VERTICES: ball.points * 0.8}
    rig = Rig(ball, **WEIGHTLESS, topology=topology, damping=5, drag=3, arrays=rest).run(36)
    assert ball.strains(rig.position) == pytest.approx(-0.2, abs=0.005)


def test_a_jelly_with_a_hole_takes_the_size_of_its_rest_shape():
    points, triangles = ball_mesh(40)
    ball, rest = of_triangles(points, triangles[1:]), {names.REST_VERTICES: points * 0.8}
    rig = Rig(ball, **WEIGHTLESS, topology="solid", damping=5, drag=3, arrays=rest).run(36)
    assert ball.strains(rig.position) == pytest.approx(-0.2, abs=0.005)


def test_painted_stiffness_scales_the_stretch_of_a_hanging_sheet():
    shape = panel(7, 0.6, 0.6)

    def hung(stiffness, **given):
        rig = Rig(shape, pins=list(range(42, 49)), stiffness=stiffness, drag=10, **given)
        return -0.3 - rig.run(48).position[:7, 2].mean()

    painted = hung(100, stiffness_factor=9, arrays={names.STIFFNESS: np.full(49, 0.5)})
    assert painted == pytest.approx(hung(300), rel=0.01)
    assert painted == pytest.approx(hung(100) / 3, rel=0.05)


def test_a_painted_part_bends_as_cloth_with_that_bend_length_does():
    strip = sheet(13, size=0.24)
    pins = np.tile(strip.points[:, 0] < -0.09, 3).astype(float)
    shape = together(
        *(Shape(np.add(strip.points, (0, i, 0)), strip.edges, strip.triangles) for i in range(3))
    )

    def droops(bend_length, **given):
        rig = Rig(shape, pins=pins, **COTTON | {"bend_length": bend_length, "drag": 0.2}, **given)
        return -rig.run(36).position[:, 2].reshape(3, -1).min(axis=1)

    painted = droops(0.03, bend_factor=5, arrays={names.BENDING: np.repeat([0, 0, 1], 169)})
    assert painted[0] == pytest.approx(droops(0.03)[0], rel=0.05)
    assert painted[2] == pytest.approx(droops(0.15)[0], rel=0.1)
    assert painted[2] < 0.5 * painted[0]
