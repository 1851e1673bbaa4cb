"""Grains against the colliders: rolling, carrying, ploughing, pressing, killing and sticking."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from procanim_addon.core.solvers.emitter import extras, layout
from support.emitter_rig import Collider, ball_mesh, cube_mesh, grid_mesh, local, pose
from support.grain_rig import RADIUS, G, block, floor, placed, row_of, speeds, worst_overlap

GROUNDS = {"plane": floor(), "mesh": Collider(grid_mesh(150), pose(scale=3))}


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize(
    ("slope", "friction", "rolling", "share"),
    [(0.3, 0.5, 0, 5 / 7), (0.3, 0.5, 0.15, 5 / 14), (0.3, 0.5, 0.35, 0), (0.6, 0.1, 0, 5 / 6)],
)
def test_a_grain_on_a_slope_rolls_sticks_or_slides(ground, slope, friction, rolling, share):
    settings = {"friction": friction, "rolling_friction": rolling, "gravity": (slope * G, 0, -G)}
    rig = placed((0, 0.003, RADIUS), colliders=[GROUNDS[ground]], **settings).run(18)
    (position,), (velocity,) = rig.exact()
    assert velocity == pytest.approx((share * slope * G * 0.75, 0, 0), abs=0.01)
    assert position[2] == pytest.approx(RADIUS, abs=2e-4)
    if friction > slope:
        assert row_of(rig, extras.SPIN)[0, 1] * RADIUS == pytest.approx(velocity[0], abs=1e-3)


def test_a_grain_turns_as_far_as_it_rolls():
    def orientation():
        return Rotation.from_quat(np.roll(row_of(rig, extras.ROTATION)[0], -1))

    rig = placed((0, 0, RADIUS), (0.7, 0, 0), [floor()], rolling_friction=0).run(6)
    start, before = rig.exact().positions[0], orientation()
    assert rig.run(6).exact().velocities[0, 0] == pytest.approx(0.5, abs=1e-3)
    rolled = Rotation.from_rotvec(np.cross((0, 0, 1), rig.exact().positions[0] - start) / RADIUS)
    assert (orientation() * (rolled * before).inv()).magnitude() < 0.02


@pytest.mark.parametrize("shape", ["box", cube_mesh()], ids=["box", "mesh"])
def test_a_grain_that_only_passes_an_edge_is_not_turned(shape):
    starts = [(1 + 1.1 * RADIUS, 0.1 * n, 1.3 + 0.004 * n) for n in range(8)]
    rig = placed(starts, (0, 0, -2), [Collider(shape, pose())]).run(8)
    assert np.abs(rig.exact().velocities[:, 0]).max() < 1e-4


def test_a_grain_bounces_as_the_collider_says_and_hits_emit_children():
    rig = placed(
        (0, 0, 0.5 + RADIUS), colliders=[floor(restitution=0.6)], hit_burst=3, hit_speed=2.5
    )
    peak = max(positions[0, 2] for positions in [*rig.frames(16)][9:])
    assert peak - RADIUS == pytest.approx(0.5 * 0.36, abs=0.01)
    assert rig.run(12).read()["generation"].tolist() == [0, 1, 1, 1]


def shaken(t):
    return pose((0.2 * np.sin(9 * t), 0, 0.1 * np.sin(14 * t)), (0, 4 * t, t), 0.15)


@pytest.mark.parametrize("shape", ["box", "sphere", "cylinder", "mesh", "deforming"])
def test_a_shaken_container_keeps_its_grains(shape):
    points, triangles = ball_mesh()
    vessel = Collider(shape, shaken, container=True)
    if shape in ("mesh", "deforming"):
        vessel.shape = points, triangles
    if shape == "deforming":
        vessel.matrix, vessel.bend = (
            pose(),
            lambda t: points @ shaken(t)[:3, :3].T + shaken(t)[:3, 3],
        )
    positions, radii = block((6, 6, 6), (0, 0, -0.07))
    rig = placed(positions, colliders=[vessel], radii=radii)
    for positions in rig.frames(16):
        inside = local(shaken(rig.seconds), positions)
        if shape == "cylinder":
            inside = np.column_stack([np.hypot(*inside[:, :2].T), inside[:, 2]])
        reach = np.linalg.norm(inside, np.inf if shape in ("box", "cylinder") else 2, axis=1)
        assert (reach * 0.15 + 0.6 * radii).max() < 0.15
        assert speeds(rig).max() < 6
    assert len(positions) == 216


def test_a_tray_carries_its_grains():
    tray = Collider(grid_mesh(4), lambda t: pose((0.5 * max(t - 1, 0) ** 2, 0, 0)))
    positions, radii = block((6, 6, 1))
    rig = placed(positions, colliders=[tray], radii=radii).run(24)
    before = rig.exact().positions
    assert np.allclose(rig.run(24).exact().positions - before, (0.5, 0, 0), atol=0.01)


@pytest.mark.parametrize("shape", ["box", grid_mesh(3)], ids=["box", "sheet"])
def test_a_plough_leaves_no_grain_behind(shape):
    def blade(t):
        return pose((2 * t - 0.5, 0, 0), (0, np.pi / 2, 0), np.array([1, 1, 0.002]))

    positions, radii = block((16, 8, 4))
    rig = placed(positions, colliders=[Collider(shape, blade), floor()], radii=radii)
    for positions in rig.frames(12):
        assert (positions[:, 0] - 0.5 * radii).min() > 2 * rig.seconds - 0.5
        assert speeds(rig).max() < 2 * 2
    assert worst_overlap(rig) < 0.1


@pytest.mark.parametrize("friction", [0, 0.5])
@pytest.mark.parametrize("shape", ["sphere", "box", ball_mesh()], ids=["sphere", "box", "mesh"])
def test_a_heavy_collider_does_not_squirt_them_out(shape, friction):
    """It comes down at 0.5 m/s until it meets the floor, and rises again."""
    press = Collider(shape, lambda t: pose((0, 0, 0.3 + abs(0.15 - 0.5 * t)), scale=0.3))
    positions, radii = block((12, 12, 4))
    rig = placed(positions, colliders=[floor(), press], radii=radii, friction=friction)
    for now in rig.frames(16):
        assert speeds(rig).max() < 3
        assert np.linalg.norm(now - positions, axis=1).max() * 24 < 3
        assert now[:, 2].min() > 0
        positions = now
    assert (positions[:, 2] / radii).min() > 0.9


def test_colliders_still_kill_and_stick_and_trails_are_no_grains():
    positions = [(0, 0, 0.05), (0, 0, 0.1), (1, 0, 0.1)]
    lift = Collider("box", lambda t: pose((0, 0, 0.1 * t - 0.2), scale=0.2), stick=True)
    rig = placed(positions, colliders=[lift, floor(kill=True)], trail_rate=50.0, restitution=0).run(
        24
    )
    frame = rig.read()
    assert frame["trail"].sum() > 30
    assert np.allclose(frame["position"][~frame["trail"]], [(0, 0, 0.11), (0, 0, 0.13)], atol=1e-3)
    assert row_of(rig, layout.ANCHOR)[:2].tolist() == [1, 0]


def test_a_collider_that_jumps_onto_a_grain_does_not_bury_it():
    box = Collider("box", lambda t: pose((0 if t > 1 else 5, 0, 0), scale=0.1))
    rig = placed((0.08, 0, RADIUS), colliders=[box, floor()]).run(36)
    assert rig.exact().positions[0] == pytest.approx((0.1 + RADIUS, 0, RADIUS), abs=2e-3)
