"""Particles on a guide, against closed forms and a brute-force distance from the curve."""

import numpy as np
import pytest

from support.emitter_rig import Collider, Rig, grid_mesh, pose
from support.goal_rig import Shape, gaps, goal_arrays
from support.guide_rig import eight, guide, helix, line, measured, together

pytestmark = pytest.mark.one_bpy

STRAIGHT = {"burst": 2000, "guide_radius": 0.5, "guide_speed": 2}


def across(positions):
    return positions[:, 1] + 1j * positions[:, 2]


@pytest.mark.parametrize(("fps", "size"), [(24, 1), (60, 0.02), (12, 100)])
def test_by_default_each_goes_up_all_of_a_far_helix_within_its_life(fps, size):
    points = helix() * size
    rig = Rig(fps=fps, burst=500, lifetime=2, velocity=(-5, 0, 0), drag=0.7, **guide(points))
    found = [measured(points, positions) for positions in rig.frames(int(1.6 * fps))]
    distance, share = np.moveaxis(found, 1, 0)[:, fps // 2 - 1 :]
    # A burst draws out. Its first get through in 0.96 s, and its last in 1.6 s.
    riding = slice(int(0.44 * fps))
    assert 0.1 * size < distance[riding].max() < 0.16 * size
    assert (np.diff(share[riding], axis=0) > 0).all()
    assert share[0].min() < 0.17
    assert np.ptp(share[riding][-1]) > 0.35
    assert share.max(axis=0).min() > 1 - 1 / (0.96 * fps)  # Within a frame of the end.


def test_they_fill_the_tube_evenly_at_its_speed_whatever_the_drag():
    for drag in (0, 30):
        rig = Rig(**STRAIGHT, drag=drag, **guide(line())).run(72)
        positions, velocities = rig.exact()
        np.testing.assert_allclose(velocities, np.broadcast_to((2, 0, 0), (2000, 3)), atol=0.01)
        rings = np.histogram(np.abs(across(positions)) ** 2, 4, (0, (0.92 * 0.5) ** 2))[0]
        np.testing.assert_allclose(rings, 500, atol=100)
        assert abs(across(positions).mean()) < (0.05 if drag else 0.02)


def test_past_the_end_they_fall_freely_at_any_frame_rate():
    for fps in (12, 60):
        rig = Rig(fps=fps, **STRAIGHT | {"guide_speed": 4}, integrator="rk4", **guide(line()))
        early, late = rig.run(2 * fps).exact(), rig.run(fps).exact()
        np.testing.assert_allclose(
            late.positions - early.positions - (4, 0, -9.81 / 8), 0, atol=2e-3
        )
        np.testing.assert_allclose(late.velocities - (4, 0, -9.81 / 2), 0, atol=2e-3)


def test_a_loop_that_crosses_itself_is_gone_round_and_round():
    points = eight()
    rig = Rig(burst=200, guide_speed=8, guide_radius=0.3, **guide(points, closed=True)).run(24)
    path = np.array(list(rig.frames(150)))
    assert measured(points, path, closed=True)[0].max() < 0.3
    lap = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum() / 8 * 24
    assert np.linalg.norm(path[round(lap)] - path[0], axis=1).max() < 0.2
    assert (np.ptp(path[..., 0], axis=0) > 7.3).all()


def test_twist_tilt_and_the_curves_radius_shape_the_lanes():
    curve = guide(line(), widths=(1, 3), tilts=(0, 2))
    rig = Rig(**STRAIGHT, guide_twist=0.5, **curve).run(48)
    early, late = across(rig.exact().positions), across(rig.run(48).exact().positions)
    np.testing.assert_allclose(late, early * 2.6 / 1.8 * np.exp(1j * (0.8 + 1)), atol=0.01)


def test_splines_share_the_particles_by_length_and_may_run_backward():
    curve = guide(line((0, 5, 0), (9, 5, 0)), line((0, -5, 0), (3, -5, 0)))
    positions, velocities = Rig(burst=2000, guide_speed=-6, **curve).run(48).exact()
    on_long = positions[:, 1] > 0
    assert on_long.mean() == pytest.approx(0.75, abs=0.04)
    assert (velocities[:, 0] < -5).all()
    assert positions[on_long, 0].mean() == pytest.approx(9 - (12 - np.hypot(9, 5)), abs=0.2)


def test_they_keep_to_a_curve_that_swings():
    def swing(t):
        return pose(at=(0, 0, np.sin(3 * t)), turn=(0, 0, 0.5 * t))

    rig = Rig(**STRAIGHT, **guide(line(), matrix=swing)).run(72)
    own = (rig.exact().positions - swing(3)[:3, 3]) @ swing(3)[:3, :3]
    still = Rig(**STRAIGHT, **guide(line())).run(72).exact().positions
    np.testing.assert_allclose(own, still, atol=0.02)


def test_keys_stop_them_and_let_them_go():
    keys = {"guide_speed": lambda t: max(2 - t, 0), "guide_strength": lambda t: float(t <= 4)}
    rig = Rig(**STRAIGHT | keys, **guide(line())).run(96)
    np.testing.assert_allclose(rig.exact().positions[:, 0], 2, atol=0.02)
    assert np.abs(rig.exact().velocities).max() < 0.01
    np.testing.assert_allclose(rig.run(24).exact().velocities[:, 2], -9.81, atol=0.02)


def test_they_go_round_a_ball_and_wait_behind_a_wall():
    ball = Collider("sphere", pose(at=(3, 0, 0), scale=0.6), restitution=0)
    wall = Collider("box", lambda t: pose(at=(7, 0, 40 * (t > 6)), scale=(0.1, 5, 5)))
    rig = Rig([ball, wall], **STRAIGHT | {"burst": 200}, **guide(line()))
    path = np.array(list(rig.frames(6 * 24)))
    assert np.linalg.norm(path - (3, 0, 0), axis=2).min() > 0.599
    assert path[..., 0].max() < 6.901
    assert np.quantile(path[-1, :, 0], 0.02) > 6.8
    positions = rig.run(24).exact().positions
    assert np.abs(across(positions)).max() < 0.5
    assert np.median(positions[:, 0]) == pytest.approx(6.9 + 2 + 0.5, abs=0.1)


def test_a_restored_solver_goes_on_bit_for_bit():
    def rig():
        curve = guide(helix(), matrix=lambda t: pose(turn=(t, 0, 0)))
        return Rig(rate=300, lifetime=1, trail_rate=5, guide_twist=2, **curve)

    unbroken, resumed = rig().run(13), rig()
    resumed.solver.restore(unbroken.solver.state())
    resumed.frame = 13
    assert (
        unbroken.run(20).exact().positions.tobytes() == resumed.run(20).exact().positions.tobytes()
    )


def test_a_stream_goes_along_all_of_its_guide_and_then_fills_a_goal():
    parts = together(guide(line()), goal_arrays(Shape(grid_mesh(), pose(at=(5, 6, 0)))))
    frame = Rig(rate=500, lifetime=2, **parts).run(9 * 24).read()
    position, riding = frame["position"], frame["age"] < 1.55
    np.testing.assert_allclose(position[riding, 0], frame["age"][riding] * 10 / 1.6, atol=0.4)
    assert np.abs(across(position[riding])).max() < 0.4
    seated = (np.abs(position - (5, 6, 0)) < (1.01, 1.01, 0.01)).all(axis=1)
    assert seated.sum() > 800


def test_the_automatic_tube_grows_with_a_curve_that_is_scaled_up_from_nothing():
    rig = Rig(rate=500, lifetime=2, **guide(line(), matrix=lambda t: pose(scale=2 * min(t, 1))))
    frame = rig.run(72).read()
    riding = frame["position"][frame["age"] < 1.55]
    assert riding[:, 0].max() > 19
    assert np.abs(across(riding)).max() == pytest.approx(0.92 * 0.04 * 20, rel=0.03)


def test_grains_are_carried_up_a_helix_without_passing_through_each_other():
    points = helix(turns=2, radius=1, start=(0, 0, 1))
    grains = {"collide": True, "radius": 0.03, "rate": 400, "velocity": (3, 0, 0), "spread": 0.5}
    frame = Rig(**grains, lifetime=4, **guide(points)).run(96).read()
    position = frame["position"][(frame["age"] > 0.8) & (frame["age"] < 3)]
    distance, share = measured(points, position)
    assert np.quantile(distance, 0.99) < 0.18
    assert np.histogram(share, 4, (0.2, 0.9))[0].min() > 150
    assert np.quantile(gaps(position), 0.01) > 0.057
