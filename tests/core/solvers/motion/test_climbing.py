"""Whole motions over hills and stairs."""

import numpy as np
import pytest

from procanim_addon.core.characters import planar
from procanim_addon.core.solvers.motion.request import Constraint, MotionRequest
from procanim_addon.core.solvers.motion.synthesis import synthesise
from support.ground_rig import above, hills, knee_jerk, stairs, under
from support.motion_rig import DEFAULTS, FPS, circle, library, line, off_path, slide

FLIGHT = stairs(count=10)


def perform(ground, frames, path, closed=False, constraints=(), **settings):
    figure = library("generated")
    clips = figure.only("walk", "run", "stand", "walk_start", "walk_stop")
    path = np.c_[path[:, :2], ground(path[:, 0], path[:, 1])]
    request = MotionRequest(figure.skeleton, clips, [], list(constraints), [], path, closed)
    made = synthesise(request, DEFAULTS | settings, FPS, 1, frames, ground=under(ground))
    return made, (figure.skeleton, made.root, made.rotations)


@pytest.mark.parametrize("way", [1, -1], ids=["up", "down"])
@pytest.mark.parametrize(("frames", "at_once"), [(280, 1), (150, 2)])
def test_it_takes_stairs_singly_if_it_has_the_time(way, frames, at_once):
    made, motion = perform(FLIGHT, frames, line(6)[::way])
    assert np.abs(rises(made, motion, FLIGHT)).max() == pytest.approx(0.17 * at_once)
    assert not made.report.unmet
    assert "run" not in {made.report.clips[i] for i in made.clip}
    assert above(FLIGHT, *motion, between=4).min() > -0.01
    assert np.quantile(above(FLIGHT, *motion).min(axis=-1)[made.planted[:-1]], 0.98) < 0.02
    assert slide(*motion, made.planted) < 0.01
    assert knee_jerk(*motion) < 0.5


def test_constraints_hold_at_the_top_of_the_stairs():
    constraints = [
        Constraint("Midway", "position", 140, (3.0, 0.0, 1.0)),
        Constraint("Bell", "limb", 260, (5.8, -0.3, 3.0)),
    ]
    made, _ = perform(FLIGHT, 280, line(6), constraints=constraints)
    assert {"Midway", "Bell"} <= {each.name for each in made.report.outcomes}
    assert not made.report.unmet


@pytest.mark.parametrize("path", [circle(3), np.zeros((0, 3))], ids=["closed", "wandering"])
def test_hills_without_an_open_path(path):
    made, motion = perform(hills, 200, path, closed=len(path) > 0, preroll=0.5)
    assert np.ptp(made.root[:, 2]) > 0.3
    assert (
        np.abs(np.quantile(above(hills, *motion).min(-1)[made.planted[:-1]], [0, 0.98])).max()
        < 0.02
    )


def rises(made, motion, ground):
    """Return how far each step goes up or down."""
    balls = motion[0].pose(*motion[1:]).soles()[:, :, 1]
    stances = [(run, leg) for leg in (0, 1) for run in planar.true_runs(made.planted[:, leg])]
    return np.diff([ground(*balls[sum(run) // 2, leg, :2]) for run, leg in sorted(stances)])


def test_it_takes_stairs_singly_on_every_lap():
    ground, path = stairs(start=-0.7, count=5), circle(2.5)
    made, motion = perform(ground, 700, path, closed=True)
    steps = rises(made, motion, ground)
    assert np.abs(steps).max() == pytest.approx(0.17)
    assert min((steps > 0.1).sum(), (steps < -0.1).sum()) > 5
    assert off_path(made.root, np.vstack([path, path[:1]])).max() < 0.25
    assert not made.report.unmet


def test_it_takes_stairs_singly_between_constraints_and_as_it_wanders_on():
    asked = [Constraint("Top", "placement", 280, (6.0, 0.0, 1.7), heading=0.0)]
    made, motion = perform(FLIGHT, 340, np.zeros((0, 3)), constraints=asked)
    assert np.abs(rises(made, motion, FLIGHT)).max() == pytest.approx(0.17)
    assert made.root[279, :2] == pytest.approx((6, 0), abs=0.1)
    assert not made.report.unmet
