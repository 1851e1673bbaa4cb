"""Seams close and are welded, and the panels keep their own shapes."""

import numpy as np
import pytest

from procanim_addon.core.solvers.springs import settings as names
from support.emitter_rig import WEIGHTLESS, Collider, pose
from support.garments import gaps, panel, sack, stitched, strains
from support.springs_rig import COTTON, Rig, Shape, sheet

N = 7
GRID = np.arange(N * N).reshape(N, N)


def body_of(rig):
    return rig.solver.members[0].body


def side_by_side(gap, turn=0.0, flipped=False):
    """Return two squares of 0.3 m that are stitched along one side, the second turned about it."""
    left, right = panel(N, 0.3, 0.3), panel(N, 0.3, 0.3, flipped=flipped)
    left.points[:, 0] -= 0.15
    reach = right.points[:, 0] + 0.15 + gap
    right.points[:, 0], right.points[:, 1] = reach * np.cos(turn), reach * np.sin(turn)
    stitches = np.column_stack([GRID[:, -1], GRID[:, 0] + N * N])
    return stitched([left, right], stitches), stitches


@pytest.mark.parametrize("self_collision", [False, True])
def test_two_panels_close_round_a_post_and_keep_their_pattern(self_collision):
    shape, stitches = sack(width=0.6, gap=0.4)
    post = Collider("cylinder", pose(scale=(0.15, 0.15, 1)))
    rig = Rig(shape, [post], **COTTON, **WEIGHTLESS, self_collision=self_collision)
    assert np.abs(rig.position - shape.points).max() < 1e-6
    frames = rig.frames(36)
    widths = np.array([gaps(frame, stitches).max() for frame in frames])
    assert np.abs(np.diff([0.4, *widths])).max() * 24 < 1.0  # In m/s.
    assert widths[-1] == 0
    assert body_of(rig).count == len(shape.points) - len(stitches)
    assert np.abs(strains(shape, stitches, frames[-1])).max() < 0.01
    assert np.hypot(*frames[-1].T[:2]).min() > 0.149
    assert body_of(rig).mass == pytest.approx(0.15 * 2 * 0.6 * 0.5)


@pytest.mark.parametrize("size", [0.1, 1, 10])
def test_panels_are_sewn_over_a_shoulder_before_they_can_fall(size):
    shape, stitches = sack(width=0.5 * size, height=0.5 * size, gap=0.3 * size, sides="top")
    matrix = pose((0, 0, 0.12 * size), (0, np.pi / 2, 0), np.array([0.08, 0.08, 1]) * size)
    scaled = {"bend_length": 0.03 * size, "thickness": 0.005 * size}
    rig = Rig(shape, [Collider("cylinder", matrix)], **COTTON | scaled).run(int(48 * size**0.5))
    assert gaps(rig.position, stitches).max() == 0
    assert rig.position[:, 2].max() == pytest.approx(0.21 * size, abs=0.015 * size)


@pytest.mark.parametrize("flipped", [False, True])
def test_a_seam_bends_flat_whichever_way_its_panels_face(flipped):
    shape, _ = side_by_side(0.05, turn=1.2, flipped=flipped)
    rig = Rig(shape, **COTTON | WEIGHTLESS | {"bend_length": 0.15}).run(60)
    far_sides = rig.position[GRID[:, 0]] - rig.position[GRID[:, -1] + N * N]
    assert np.linalg.norm(far_sides, axis=1) == pytest.approx(0.6, abs=0.003)


def test_a_welded_sheet_has_the_springs_and_hinges_of_a_whole_one():
    shape, _ = side_by_side(0.1, turn=2.0, flipped=True)
    whole, _ = side_by_side(0.0)
    welded, expected = (body_of(Rig(s, **COTTON, **WEIGHTLESS).run(24)) for s in (shape, whole))
    assert welded.changes
    assert not expected.changes

    def measures(body):
        hinges, springs = body.material.hinges, body.material.springs[:2]
        lengths = [body.mesh.lengths(family.pairs) for family in springs]
        weights = [family.weights for family in springs]
        return [body.masses, *lengths, *weights, hinges.weights, hinges.cosines, hinges.heights]

    for found, wanted in zip(measures(welded), measures(expected), strict=True):
        assert np.sort(found) == pytest.approx(np.sort(wanted), rel=1e-4)


def test_seams_that_start_nearly_closed_are_welded_at_once_and_nothing_floats():
    shape, stitches = side_by_side(0.002)
    rig = Rig(shape)
    assert np.abs(rig.position - shape.points).max() < 1e-6
    assert gaps(rig.run(1).position, stitches).max() == 0
    assert rig.run(5).position[:, 2].mean() == pytest.approx(-9.81 / 2 * 0.25**2, rel=0.01)


def test_a_chain_of_stitches_joins_three_panels():
    panels = [panel(N, 0.3, 0.3, y) for y in (-0.1, 0, 0.1)]
    top = GRID[-1]
    stitches = np.vstack([np.column_stack([top, top + N * N]) + i * N * N for i in range(2)])
    shape = stitched(panels, stitches)
    rig = Rig(shape, **COTTON, **WEIGHTLESS, self_collision=True).run(36)
    assert gaps(rig.position, stitches).max() == 0
    assert np.abs(strains(shape, stitches, rig.position)).max() < 0.02


def test_many_stitches_to_one_vertex_gather_a_side():
    shape, stitches = side_by_side(0.1)
    shape.edges[-N:, 1] = stitches[:, 1] = stitches[N // 2, 1]
    rig = Rig(shape, **COTTON).run(30)
    assert np.ptp(rig.position[stitches.ravel()], axis=0).max() == 0
    assert np.abs(rig.velocity[:, :2]).max() < 3


@pytest.mark.parametrize("flipped", [False, True])
def test_pressure_inflates_a_pillow_whichever_way_its_panels_face(flipped):
    shape, _ = sack(gap=0.1, sides="left right top bottom", flipped=flipped)
    position = Rig(shape, **COTTON, **WEIGHTLESS, pressure=5).run(36).position
    assert position[40, 1] < -0.05
    assert position[40 + 81, 1] > 0.05
    assert np.abs(position.mean(axis=0)).max() < 0.02


def test_a_pillow_that_starts_sewn_inflates_too():
    shape, stitches = sack(gap=0.1, sides="left right top bottom", flipped=False)
    rest = {names.REST_VERTICES: shape.points.copy()}
    shape.points[stitches.ravel(), 1] = 0
    position = Rig(shape, **COTTON, **WEIGHTLESS, pressure=5, arrays=rest).run(12).position
    assert position[40 + 81, 1] - position[40, 1] > 0.1
    assert np.abs(position.mean(axis=0)).max() < 0.02


def test_distant_panels_are_carried_upright_so_that_their_seam_does_not_sink():
    shape, stitches = sack(gap=1.0, sides="top")
    rig = Rig(shape, **COTTON)
    while gaps(rig.position, stitches).max() > 0.4:
        rig.run(1)
    assert rig.position[stitches.ravel(), 2] == pytest.approx(0.25, abs=0.035)


def test_a_pinned_side_stays_and_the_other_comes_to_it():
    shape, stitches = side_by_side(0.1)
    position = Rig(shape, pins=stitches[:, 1].tolist(), **COTTON).run(24).position
    assert np.abs(position[stitches.T] - shape.points[stitches[:, 1]]).max() < 1e-6


def test_a_stitch_that_is_held_open_stays_open_and_the_others_are_welded():
    shape, stitches = side_by_side(0.1)
    rig = Rig(shape, pins=stitches[-1].tolist(), **COTTON).run(48)
    widths = gaps(rig.position, stitches)
    assert widths[-1] == pytest.approx(0.1)
    assert not widths[:3].any()
    assert rig.solver.outputs()["points"]["stretched"][stitches[widths > 0]].all()


def test_a_string_that_hangs_from_a_sheet_is_no_seam():
    cloth = sheet(N, size=0.3)
    points = np.vstack([cloth.points, cloth.points[0] - [(0, 0, 0.1), (0, 0, 0.2)]])
    shape = Shape(points, np.vstack([cloth.edges, (0, 49), (49, 50)]), cloth.triangles)
    sewn, plain = (Rig(shape, pins=[0], **COTTON, sew=sew).run(12) for sew in (True, False))
    assert np.array_equal(sewn.position, plain.position)


def test_without_sew_a_loose_edge_is_a_spring():
    shape, stitches = side_by_side(0.1)
    position = Rig(shape, **COTTON, sew=False).run(24).position
    assert gaps(position, stitches) == pytest.approx(0.1, rel=0.01)


def test_an_explicit_integrator_sews():
    shape, stitches = side_by_side(0.1)
    position = Rig(shape, stiffness=50, damping=0.05, integrator="rk4").run(24).position
    assert gaps(position, stitches).max() == 0


def test_sewing_does_not_depend_on_the_frame_rate():
    shape, _ = side_by_side(0.2)
    slow, fast = (Rig(shape, fps=fps, area_density=0.15).run(fps) for fps in (24, 60))
    assert np.abs(slow.position - fast.position).max() < 0.01


@pytest.mark.parametrize("frame", [4, 16])
def test_resuming_before_or_after_the_weld_gives_the_same_bits(frame):
    shape, _ = sack(N, gap=0.2)
    weights = {names.SHRINK: np.linspace(0, 1, len(shape.points))}
    given = COTTON | {"pins": [N * N - 3], "self_collision": True, "shrink": 0.3, "arrays": weights}
    unbroken, resumed = Rig(shape, **given).run(frame), Rig(shape, **given)
    assert bool(body_of(unbroken).changes) == (frame == 16)
    resumed.solver.restore(unbroken.solver.state())
    resumed.frame = frame
    assert np.array_equal(unbroken.frames(16), resumed.frames(16))
