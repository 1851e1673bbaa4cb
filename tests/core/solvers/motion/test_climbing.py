"""Whole motions over hills and stairs."""

import numpy as np
import pytest

from procanim_addon.core.characters import planar
from procanim_addon.core.solvers.motion.request import Constraint, MotionRequest
from procanim_addon.core.solvers.motion.synthesis import synthesise
from support.ground_rig import above, hills, knee_jerk, stairs, under
from support.motion_rig import DEFAULTS, FPS, circle, library, line, slide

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
    balls = motion[0].pose(*motion[1:]).soles()[:, :, 1]
    stances = [(run, leg) for leg in (0, 1) for run in planar.true_runs(made.planted[:, leg])]
    heights = [FLIGHT(*balls[sum(run) // 2, leg, :2]) for run, leg in sorted(stances)]
    assert np.abs(np.diff(heights)).max() == pytest.approx(0.17 * at_once)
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
