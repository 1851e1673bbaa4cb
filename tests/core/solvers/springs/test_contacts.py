"""Cloth and jelly on colliders, and cloth on itself."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from support.contact_rig import crossings
from support.emitter_rig import WEIGHTLESS, Collider, ball_mesh, cube_mesh, grid_mesh, local, pose
from support.springs_rig import COTTON, Rig, chain, of_triangles, sheet, together

G = 9.81
BALL = pose(scale=0.5)
ROLL = pose(turn=(np.pi / 2, 0, 0), scale=(0.5, 0.5, 2))
FLOORS = {"plane": "plane", "mesh": grid_mesh(20)}
each_floor = pytest.mark.parametrize("floor", FLOORS.values(), ids=FLOORS)


@pytest.mark.parametrize(
    ("shape", "matrix"),
    [("sphere", BALL), ("cylinder", ROLL), (ball_mesh(2000), BALL)],
    ids=["sphere", "cylinder", "mesh"],
)
def test_cloth_at_rest_neither_sinks_nor_creeps_nor_shivers(shape, matrix):
    cloth = sheet(32, height=0.6)
    rig = Rig(cloth, [Collider(shape, matrix)], drag=1.5, **COTTON).run(192)
    frames = rig.frames(48)
    own = local(matrix, frames[-1])
    gaps = 0.5 * np.linalg.norm(own[:, :2] if shape == "cylinder" else own, axis=1) - 0.5
    assert gaps.min() == pytest.approx(0.005, abs=1e-3)
    assert np.abs(frames[-1] - frames[0])[gaps < 0.006].max() < 3e-4
    assert np.abs(np.diff(frames, 2, axis=0)).max() < 1e-4


def test_a_drape_is_the_same_at_any_resolution_and_frame_rate():
    def drape(count, fps):
        ball = [Collider("sphere", BALL)]
        return (
            Rig(sheet(count, height=0.6), ball, fps=fps, drag=1.5, **COTTON).run(3 * fps).position
        )

    coarse = drape(32, 24)
    assert np.linalg.norm(coarse - drape(32, 60), axis=1).mean() < 0.03
    fine = drape(128, 24)
    assert cKDTree(fine).query(coarse)[0].mean() < 0.045
    assert fine[:, 2].min() == pytest.approx(coarse[:, 2].min(), abs=0.03)


@each_floor
@pytest.mark.parametrize("integrator", ["symplectic", "rk4", "xpbd"])
@pytest.mark.parametrize("friction", [0.3, 0.6])
def test_friction_on_a_slope_is_coulombs(floor, friction, integrator):
    slope = pose(turn=(0, 0.5, 0))
    colliders = [Collider(floor, slope @ pose(scale=9), friction=friction)]
    rig = Rig(sheet(5, 1, 0.005), colliders, matrix=slope, integrator=integrator)
    slid = local(slope, rig.run(24).position).mean(axis=0)
    expected = max(G * (np.sin(0.5) - friction * np.cos(0.5)) / 2, 0)
    np.testing.assert_allclose(slid, (expected, 0, 0.005), atol=0.002 + 0.01 * expected)


@each_floor
def test_a_moving_floor_carries_it(floor):
    lift = [Collider(floor, lambda t: pose((t * t, 0, 0.5 * t * t), scale=9), friction=1)]
    position = Rig(sheet(5, 1, 0.005), lift).run(24).position
    np.testing.assert_allclose(position.mean(axis=0), (1, 0, 0.505), atol=0.003)


@each_floor
def test_it_does_not_go_through_at_speed(floor):
    rig = Rig(
        sheet(12, height=3),
        [Collider(floor, pose(turn=(0.2, 0, 0), scale=500))],
        velocity=(0, 0, -200),
    )
    assert local(pose(turn=(0.2, 0, 0)), np.vstack(rig.frames(6)))[:, 2].min() > 0


def test_it_rests_in_a_corner():
    box = [Collider("box", pose(turn=(0.6, 0.5, 0)), container=True, friction=0.1)]
    settings = {"topology": "solid", "stiffness": 300, "damping": 3, "drag": 2, "thickness": 0.02}
    rig = Rig(
        of_triangles(*cube_mesh()), box, matrix=pose(turn=(0.6, 0.5, 0), scale=0.3), **settings
    )
    frames = rig.run(144).frames(12)
    assert np.abs(local(box[0].matrix, frames[-1])).max() == pytest.approx(0.98, abs=2e-3)
    assert np.abs(frames - frames[0]).max() < 2e-4


@pytest.mark.parametrize("topology", ["all_pairs", "solid"])
def test_jelly_bounces_off_a_cylinder(topology):
    jelly = of_triangles(*ball_mesh(150))
    stiffness = {"all_pairs": 1, "solid": 3000}[topology]
    rig = Rig(
        jelly,
        [Collider("cylinder", ROLL)],
        matrix=pose((0, 0, 2), scale=0.4),
        topology=topology,
        stiffness=stiffness,
    )
    frames = rig.frames(24)
    assert np.hypot(frames[..., 0], frames[..., 2]).min() > 0.5
    heights = frames[..., 2].mean(axis=1)
    assert heights[np.argmax(np.diff(heights) > 0) :].max() > 1.3


@pytest.mark.parametrize("shape", ["sphere", ball_mesh()], ids=["sphere", "mesh"])
def test_a_starting_overlap_is_undone_gently(shape):
    cloth = sheet(24, height=0.42)
    rig = Rig(cloth, [Collider(shape, BALL)], **COTTON | WEIGHTLESS)
    np.testing.assert_allclose(rig.position, cloth.points, atol=1e-6)
    frames = rig.frames(12)
    assert np.linalg.norm(frames[0] - cloth.points, axis=1).max() < 0.04
    assert np.linalg.norm(frames[7:], axis=2).min() > 0.49
    assert np.abs(frames - cloth.points).max() < 0.4


def test_cloth_that_a_collider_drags_off_comes_back_to_its_limit():
    fist = [Collider(ball_mesh(), lambda t: pose((0, 0, 2 * t - 0.6), scale=0.3), friction=1)]
    cloth = sheet(16)
    rig = Rig(cloth, fist, limits=np.ones(256), limit_distance=0.1, **COTTON).run(24)
    assert np.linalg.norm(rig.position - cloth.points, axis=1).max() < 0.101


@pytest.mark.parametrize("quads", [True, False])
def test_a_heap_does_not_pass_through_itself(quads):
    cloth = sheet(40, quads=quads)
    cloth.points[:, 2] = 0.03 * np.sin(7 * cloth.points[:, 0] + 4 * cloth.points[:, 1] ** 2)

    def heap(self_collision):
        floor, hang = [Collider("plane", pose(scale=9))], pose((0, 0, 1.5), (1.5, 0.2, 0))
        rig = Rig(
            cloth,
            floor,
            matrix=hang,
            self_collision=self_collision,
            **COTTON | {"air_resistance": False},
        )
        return [crossings((position, cloth.triangles)) for position in rig.frames(60)[3::4]], rig

    assert heap(False)[0][-1] > 100
    counts, rig = heap(True)
    assert max(counts) == 0
    assert np.percentile(rig.position[:, 2], 80) < 0.4
    assert np.abs(rig.velocity).mean() < 0.03


def test_a_rope_lands_on_another():
    ropes = together(
        chain(np.linspace((-1, 0, 0), (1, 0, 0), 20)),
        chain(np.linspace((0, -0.5, 0.3), (0, 0.5, 0.3), 20)),
    )
    settings = {"topology": "strands", "stiffness": 1e5, "hold": 0.3, "drag": 3}
    rig = Rig(ropes, pins=[0, 19], self_collision=True, self_thickness=0.03, **settings)
    position = rig.run(36).position
    assert position[29:31, 2].mean() - position[9:11, 2].mean() == pytest.approx(0.03, abs=0.015)


@pytest.mark.parametrize(("size", "mass"), [(0.02, 0.004), (0.1, 0.5)])
def test_a_small_jelly_settles_smooth(size, mass):
    ball, floor = of_triangles(*ball_mesh(300)), [Collider("plane", pose(scale=9), friction=0.5)]
    ball.points = ball.points * size / 2 + np.array([0, 0, size + 0.1])
    rig = Rig(ball, floor, topology="solid", mass=mass, stiffness=3000, damping=5).run(48)
    assert np.abs(ball.strains(rig.position)).mean() < 0.15
