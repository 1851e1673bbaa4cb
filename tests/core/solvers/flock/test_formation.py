"""A flock that gathers on a goal."""

import numpy as np
import pytest

from procanim_addon.core.physics.ground import layout as ground
from procanim_addon.core.solvers.flock import builds
from support.emitter_rig import Collider, grid_mesh, local, pose
from support.flock_rig import Rig, assert_resumes, body_axes
from support.goal_rig import Shape, gaps, goal_arrays

BIRDS = {"count": 200, "min_speed": 3.0, "wander": 0.3, "leader": lambda t: (-20, 9 * t, 0)}


def sheet(t):
    return pose((0, 0, -30), scale=5)


def flock(matrix=sheet, **settings):
    return Rig(**goal_arrays(Shape(grid_mesh(), matrix)), **BIRDS | settings)


def test_birds_dive_to_a_goal_and_hover_there_level_and_alive():
    positions, velocities, orientations = flock().run(192)
    assert np.linalg.norm(velocities, axis=2).max() < 11.5
    assert np.abs(local(sheet(0), positions[-1])).max(axis=0) == pytest.approx([1, 1, 0], abs=0.05)
    assert gaps(positions[-48:].mean(axis=0)).min() > 0.5 * 10 / np.sqrt(200)
    assert 0.05 < positions[-48:].std(axis=0).min() < 0.2
    forward, _, up = body_axes(orientations[-48:])
    assert up[..., 2].min() > 0.8
    assert np.linalg.norm(forward.mean(axis=1), axis=1).min() > 0.9
    turns = np.linalg.norm(np.diff(forward, axis=0), axis=2)
    assert turns.mean() > 0.01
    assert turns.max() < 0.15


def test_they_keep_up_with_a_fast_goal_face_its_way_and_fly_on_when_let_go():
    def racing(t):
        return pose((0, -15 * t, 0), (0, 0, 0.3 * t), 5)

    rig = flock(racing, goal_flutter=0.0, goal_strength=lambda t: float(t < 7))
    positions, velocities, orientations = rig.run(240)
    held = [local(racing(frame / 24), positions[frame]) for frame in (144, 167)]
    assert held[0] == pytest.approx(held[1], abs=1e-3)
    assert np.abs(held[0][:, 2]).max() < 1e-3
    assert body_axes(orientations[167])[0][:, 1].max() < -0.95
    assert velocities[-1, :, 1].mean() > 5


def test_a_predator_scatters_them_and_they_come_back():
    rig = flock(lambda t: pose(scale=5), predator=lambda t: (12 * (t - 4), 0, 0.5))
    away = np.abs(rig.run(216).positions[..., 2]).max(axis=1)
    assert away[72] < 0.25
    assert away[96:120].max() > 1.5
    assert away[-1] < 0.25


def test_they_fly_round_a_wall():
    wall = Collider("box", pose((0, 0, -15), scale=(7, 7, 0.5)))
    heights = flock(colliders=[wall], leader=None).run(360).positions[-1, :, 2]
    assert np.mean(np.abs(heights + 30) < 0.3) > 0.95


def herd():
    vertices, triangles = grid_mesh()
    goal = goal_arrays(Shape((vertices, triangles), pose((14, 0, 6), (0.5, 0, 0), (3, 12, 1))))
    goal["static"] |= ground.arrays(vertices * 40, triangles)
    goal["static"] |= builds.arrays([builds.Build(1.0, 0.4, 0.8, 3.0, [1.0, 2.5], [1.0, 0.5])])
    return Rig(**goal, count=50, min_speed=1.0, max_speed=5.0, leader=lambda t: (-20, t, 0))


def test_a_herd_stands_evenly_in_the_plan_of_its_goal():
    positions, velocities, _ = herd().run(480)
    half = np.array([3, 12 * np.cos(0.5), 0])
    assert np.abs(positions[-1] - (14, 0, 0)).max(axis=0) == pytest.approx(half, abs=0.7)
    assert np.bincount(np.digitize(positions[-1, :, 1], half[1] * np.array([-1, 1]) / 3)).min() > 13
    assert np.mean(np.linalg.norm(velocities[-1], axis=1) < 0.05) > 0.9


@pytest.mark.parametrize("start", [herd, lambda: flock(goal_stagger=0.5)])
def test_it_resumes_bit_for_bit(start):
    assert_resumes(start, 20, 10)
