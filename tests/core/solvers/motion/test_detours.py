"""A character walks round the colliders on its way."""

import numpy as np
import pytest

from procanim_addon.core.physics.colliders import settings as colliders
from procanim_addon.core.solvers.motion.request import Constraint
from procanim_addon.core.solvers.motion.surroundings import Surroundings
from support.motion_rig import circle, library, line, off_path, speeds
from support.route_rig import door_poses, from_box, pose


def perform(boxes, frames, path=None, **settings):
    static = {
        colliders.KINDS: np.tile([colliders.BOX, 0, 0, 0, 0], (len(boxes), 1)),
        colliders.MATRICES: np.array([boxes]),
    }
    figure = library("generated")
    among = Surroundings(static, np.zeros(3), figure.skeleton.size)
    return figure.perform(frames, path, among=among, **settings)


def room(performance, boxes):
    return min(from_box(performance.root, matrix).min() for matrix in boxes)


def test_it_goes_round_what_is_on_its_path_and_rejoins_it():
    boxes = [pose((6, 0.2, 1), (0.6, 1.2, 1), 0.3), pose((14, 0, 0.3), (0.02, 0.5, 0.3))]
    done = perform(boxes, 420, line(20))
    x, y, _ = done.root.T
    assert room(done, boxes) > 0.4
    assert np.abs(y[(x < 1.5) | (np.abs(x - 10.5) < 0.4) | (x > 18)]).max() < 0.15
    assert y[np.abs(x - 6) < 0.5].max() < 0  # The shorter side.
    assert done.root[-1, :2] == pytest.approx((20, 0), abs=0.1)
    assert all(outcome.met for outcome in done.report.outcomes)


def test_what_is_beside_or_under_or_over_its_path_changes_nothing():
    boxes = [pose((4, 1.6, 1)), pose((0, 0, -0.5), (30, 30, 0.5)), pose((6, 0, 3.2))]
    assert np.array_equal(
        perform(boxes, 150, line(8)).root, perform([pose((0, 99, 0))], 150, line(8)).root
    )
    assert np.array_equal(
        perform(boxes, 150, line(8)).root, library("generated").perform(150, line(8)).root
    )


def test_it_finds_the_door_in_a_wall_and_says_so_if_there_is_none():
    wall = [pose((6, 2.5, 0), turn=np.pi / 2) @ matrix for matrix in door_poses(1.0, 200)]
    done = perform(wall, 300, line(12))
    assert room(done, wall) > 0.27
    assert not done.report.notices
    (notice,) = perform([pose((6, 0, 1), (0.1, 99, 1))], 240, line(12)).report.notices
    assert "no way round the collider at X 5.7 m, Y 0.0 m" in notice


def test_it_goes_round_on_every_lap():
    boxes = [pose((0, 3, 1), (0.5, 0.5, 1))]
    done = perform(boxes, 700, circle(3), closed=True)
    assert room(done, boxes) > 0.35
    assert off_path(done.root, circle(3))[done.root[:, 1] < -1].max() < 0.2


def test_it_goes_round_between_constraints_and_arrives_on_time():
    boxes = [pose((3, 0, 1), (0.4, 1.2, 1)), pose((8.7, 0, 0.4), (0.4, 1, 0.4))]
    asked = [Constraint("Table", "position", 170, (8.0, 0.0, 0.0))]
    done = perform(boxes, 170, constraints=asked)
    assert room(done, boxes[:1]) > 0.35
    assert done.root[-1, :2] == pytest.approx((8, 0), abs=0.05)


def test_a_wanderer_keeps_off_pillars():
    boxes = [pose((x, y, 1), (0.4, 0.4, 1)) for x in (-6, -2, 2, 6) for y in (-6, -2, 2, 6)]
    assert room(library("generated").perform(600), boxes) < 0
    assert room(perform(boxes, 600), boxes) > 0.15


@pytest.mark.parametrize("seed", range(4))
def test_a_wanderer_stays_in_its_room_and_keeps_walking(seed):
    walls = [pose((0, 0, 0), turn=n * np.pi / 2) @ pose((4, 0, 1), (0.1, 4, 1)) for n in range(4)]
    boxes = [*walls, pose((1.5, 1, 0.4), (0.8, 0.5, 0.4))]
    done = perform(boxes, 900, seed=seed)
    assert room(done, boxes) > 0.2
    assert speeds(done.root)[-300:].mean() > 0.8


def test_it_steps_onto_a_kerb():
    done, level = (perform([pose((5, y, 0), (2, 2, 0.15))], 200, line(10)) for y in (0, 9))
    on_top = np.abs(done.root[:, 0] - 5) < 1
    assert done.root[on_top, 2].mean() - level.root[:, 2].mean() == pytest.approx(0.15, abs=0.03)
    assert np.abs(done.root[:, 1]).max() < 0.15


@pytest.mark.parametrize(("path", "what"), [(line(6), "start of its path"), (None, "armature")])
@pytest.mark.parametrize("half", [0.4, 2.5])
def test_a_start_inside_a_collider_is_named(path, what, half):
    (notice,) = perform([pose((0.1, 0, 1), (half, half, 1))], 120, path).report.notices
    assert "starts inside a collider, at X 0.0 m, Y 0.0 m" in notice
    assert what in notice


def test_a_start_beside_a_collider_is_not():
    assert not perform([pose((-0.65, 0, 1), (0.5, 0.5, 1))], 120, line(6)).report.notices
