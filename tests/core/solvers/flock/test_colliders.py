"""Boids steer round colliders, and never pass through one."""

import numpy as np
import pytest

from support.emitter_rig import Collider, ball_mesh, cube_mesh, grid_mesh, local, pose
from support.flock_rig import Rig


def straight(t):
    return (6 * t, 0, 0)


@pytest.mark.parametrize("shape", ["sphere", ball_mesh()], ids=["sphere", "mesh"])
def test_boids_steer_round_what_their_leader_flies_through(shape):
    def flight(**settings):
        rock = [Collider(shape, pose((18, 0, 0), scale=3))]
        x, v, _ = Rig(straight, colliders=rock, count=300, spawn_radius=2.5, **settings).run(168)
        gaps = np.linalg.norm(x - (18, 0, 0), axis=2) - 3
        assert gaps.min() > 0.05
        jolts = np.linalg.norm(np.diff(v, axis=0), axis=2).max(axis=0)
        return np.mean(gaps.min(axis=0) < 0.105), np.mean(jolts), np.mean(x[-1, :, 0] > 25)

    touched, jolt, past = flight()
    blind_touched, blind_jolt, _ = flight(look_ahead=0, clearance=0)
    assert touched < 0.03 < 0.5 < blind_touched
    assert jolt < blind_jolt / 2
    assert past == 1


@pytest.mark.parametrize("shape", ["plane", "box", grid_mesh(20)], ids=["plane", "box", "mesh"])
@pytest.mark.parametrize("speed", [0, 200])
def test_no_boid_gets_through_a_thin_wall(shape, speed):
    def wall(t):
        return pose((12 - speed * t, 0, 0), (0, np.pi / 2, 0), (400, 400, 0.005))

    fast = {"max_speed": 200, "max_force": 1e4, "range": 20, "look_ahead": 0, "body_radius": 0}
    rig = Rig(lambda t: (100 * t, 0, 0), colliders=[Collider(shape, wall)], count=200, **fast)
    x = rig.run(24).positions
    assert (x[..., 0].max(axis=1) < 12 - speed * np.arange(25) / 24).all()


@pytest.mark.parametrize("shape", ["box", cube_mesh()], ids=["box", "mesh"])
def test_boids_spawn_and_stay_in_a_turning_container(shape):
    def tank(t):
        return pose(turn=(0.5 * t, t, 0), scale=4)

    colliders = [Collider(shape, tank, container=True), Collider("sphere", pose(scale=1.5))]
    x = Rig(straight, colliders=colliders, count=300, spawn_radius=6).run(72).positions
    assert max(np.abs(local(tank(frame / 24), x[frame])).max() for frame in range(73)) < 1
    assert np.linalg.norm(x, axis=2).min() > 1.5


def test_a_boid_that_wraps_does_not_land_in_a_collider():
    pillar = [Collider("box", pose((-5, 0, 0), scale=(1, 1, 9)))]
    box = {"bounds": [(-5, -5, -5), (5, 5, 5)], "bounds_mode": "wrap"}
    x = Rig(straight, colliders=pillar, count=300, spawn_radius=3, **box).run(96).positions
    assert np.mean(np.diff(x[..., 0], axis=0).min(axis=0) < -5) > 0.9
    assert np.abs(x[..., :2] - (-5, 0)).max(axis=2).min() > 1
    assert np.abs(x).max() <= 5.001


@pytest.mark.parametrize("half", [2, 5])
def test_no_boid_hangs_at_a_flat_side(half):
    tower = [Collider("box", pose((20, 0, 0), scale=(half, half, 30)))]
    assert Rig(straight, colliders=tower, count=200).run(360).positions[-1, :, 0].min() > 20 + half


def test_boids_spawn_above_the_ground():
    x = Rig(colliders=[Collider("plane", pose((0, 0, -1), scale=100))], count=500).read().positions
    assert x[:, 2].min() > -1
    assert np.mean(x[:, 2] < -0.8) < 0.15
