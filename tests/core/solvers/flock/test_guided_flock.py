"""Boids on a guide, against a brute-force distance from the curve."""

import numpy as np
import pytest

from procanim_addon.core.physics.ground import layout as ground
from procanim_addon.core.solvers.flock import builds
from support.emitter_rig import Collider, grid_mesh, pose
from support.flock_rig import Rig
from support.goal_rig import Shape, goal_arrays
from support.ground_rig import grid
from support.guide_rig import eight, guide, helix, line, measured, together

pytestmark = pytest.mark.one_bpy

HORSE = builds.Build(2.4, 0.6, 2.0, 3.0, [1.5, 3.5], [1.0, 0.5])
BIRDS = {"count": 150, "min_speed": 3, "max_speed": 11, "spawn_radius": 2}


def far_leader(t):
    return (-20, 0, 0)


@pytest.mark.parametrize(("fps", "size"), [(24, 6), (60, 2)])
def test_every_boid_flies_all_of_a_helix_and_then_back_to_its_leader(fps, size):
    points = helix(turns=2, height=2, start=(1, 0, 1)) * size
    path = Rig(far_leader, fps=fps, **BIRDS, **guide(points)).run(20 * fps).positions
    distance, share = measured(points, path[:: fps // 12])
    inside = distance < 0.22 * size
    for stretch in np.arange(0.15, 0.95, 0.1):
        assert (inside & (np.abs(share - stretch) < 0.05)).any(axis=0).all()
    assert np.median(distance[inside & (np.abs(share - 0.6) < 0.3)]) > 0.05 * size
    assert np.linalg.norm(path[-1].mean(axis=0) - far_leader(0)) < 3


def test_a_flock_fills_a_figure_of_eight_at_the_speed_that_is_set():
    points, settings = eight(8), {"guide_radius": 0.8, "guide_speed": 7}
    boids = Rig(far_leader, **BIRDS, **settings, **guide(points, closed=True)).run(11 * 24)
    distance, share = measured(points, boids.positions[-48:], closed=True)
    assert 0.4 < np.median(distance) < distance.max() < 0.85
    assert np.histogram(share[-1], 6, (0, 1))[0].min() > 8
    assert np.linalg.norm(boids.velocities[-1], axis=1).mean() == pytest.approx(7, rel=0.03)


def test_boids_steer_round_a_ball_in_the_tube():
    ball = Collider("sphere", pose(at=(12, 0, 0), scale=1.5))
    rig = Rig(colliders=[ball], **BIRDS, guide_radius=1, **guide(line(end=(40, 0, 0))))
    path = rig.run(8 * 24).positions
    assert np.linalg.norm(path - (12, 0, 0), axis=2).min() > 1.59
    passing = np.abs(path[..., 0] - 30) < 1
    assert passing.any(axis=0).all()
    assert np.linalg.norm(path[passing, 1:], axis=1).max() < 1.1


def test_a_herd_runs_along_a_curve_that_hangs_over_its_ground():
    points = np.vstack([line((-5, 0, 3), (12, 0, 3)), line((18, 6, 1), (18, 25, 1))])
    curve = guide(points)
    curve["static"] |= ground.arrays(*grid(lambda x, y: 0 * x, 60, 5)) | builds.arrays([HORSE])
    path = Rig(far_leader, count=16, max_speed=7, guide_radius=2, **curve).run(20 * 24).positions
    distance, share = measured(points * (1, 1, 0), path)
    for stretch in np.arange(0.4, 0.95, 0.1):  # Before that they file in, from 12 m wide.
        assert ((distance < 3) & (np.abs(share - stretch) < 0.05)).any(axis=0).all()


def test_a_restored_flock_goes_on_bit_for_bit():
    unbroken, resumed = (Rig(**BIRDS, guide_twist=1, **guide(helix() * 4)) for _ in range(2))
    unbroken.run(20)
    resumed.solver.restore(unbroken.solver.state())
    resumed.frame = 20
    assert unbroken.run(20).positions.tobytes() == resumed.run(20).positions.tobytes()


def test_a_herd_goes_back_to_the_start_and_all_of_it_gets_through():
    curve = guide(line((-30, 1, 0), (10, 1, 0)))
    curve["static"] |= ground.arrays(*grid(lambda x, y: 0 * x, 60, 5)) | builds.arrays([HORSE])
    x = Rig(far_leader, count=16, max_speed=7, **curve).run(27 * 24).positions[..., 0]
    assert (x.min(axis=0) < -25).all()
    assert (x[12 * 24 :].max(axis=0) > 7).all()


def test_a_flock_flies_all_of_its_guide_before_it_takes_its_goal():
    goal = goal_arrays(Shape(grid_mesh(), lambda t: pose(at=(5, 9, 0), scale=3)))
    path = Rig(**BIRDS, **together(guide(line(end=(15, 0, 0))), goal)).run(14 * 24).positions
    assert (np.linalg.norm(path - (14, 0, 0), axis=2).min(axis=0) < 1.2).all()
    assert (np.abs(path[-1] - (5, 9, 0)) < (3.3, 3.3, 0.3)).all()
