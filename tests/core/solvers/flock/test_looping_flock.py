"""A flock that loops."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from procanim_addon.core.physics.ground import layout as ground
from procanim_addon.core.solvers.flock import builds
from procanim_addon.core.solvers.flock.perching.layout import WIRES
from support.emitter_rig import Collider, pose
from support.flock_rig import Rig, assert_resumes, body_axes
from support.ground_rig import grid
from support.guide_rig import eight, guide, measured

pytestmark = pytest.mark.one_bpy

BIRDS = {"count": 200, "min_speed": 3, "max_speed": 11, "max_force": 80, "trail": 3, "wander": 0.05}
HORSE = builds.Build(2.4, 0.6, 2.0, 3.0, [1.5, 3.5], [1.0, 0.5])


def circling(t):
    """It takes 9 s for a round, which fits none of the loops."""
    return 8 * np.cos(0.7 * t), 8 * np.sin(0.7 * t), 0


def lap_of(rig):
    """Return the cached columns from the first frame to the closing one."""
    rig.run(-rig.frame)
    return rig.columns(rig.job.period)


def assert_closes(frames, *names):
    """Check that the last frame is the first, and that nothing jolts on the way into that."""
    for name in ("position", "velocity", "rotation", *names):
        np.testing.assert_array_equal(frames[name][-1], frames[name][0])
    path = np.vstack([frames["position"][:-1]] * 2)
    jolts = np.linalg.norm(np.diff(path, 2, axis=0), axis=2).mean(axis=1)
    seam = len(path) // 2 - 1
    assert jolts[seam] <= 1.2 * np.delete(jolts, seam).max()


def alignment(frames):
    """Return the cosines between where the boids face and where they go."""
    way, forward = np.diff(frames["position"], axis=0), body_axes(frames["rotation"][1:])[0]
    return np.sum(forward * way, axis=2) / np.linalg.norm(way, axis=2)


def spacing(frames):
    return np.median([KDTree(each).query(each, 2)[0][:, 1] for each in frames[::6]])


@pytest.mark.parametrize("period", [24, 60, 100, 250])
def test_boids_fly_round_to_where_they_began_at_their_own_speeds_and_spacing(tmp_path, period):
    frames = lap_of(Rig(circling, lap=(tmp_path, period), **BIRDS))
    assert_closes(frames)
    speed = np.linalg.norm(np.diff(frames["position"], axis=0), axis=2) * 24
    assert np.percentile(speed, 1) > 0.85 * 3
    assert speed.max() < 1.05 * 11
    assert np.percentile(alignment(frames), 1) > 0.9
    free = Rig(circling, **BIRDS).run(240).positions[120:]
    assert spacing(frames["position"]) > 0.7 * spacing(free)


def test_they_keep_out_of_a_collider_on_their_way_back(tmp_path):
    ball = Collider("sphere", pose((-8, 0, 0), scale=1.5))
    frames = lap_of(Rig(circling, colliders=[ball], lap=(tmp_path, 150), **BIRDS))
    assert_closes(frames)
    assert 1.5 < np.linalg.norm(frames["position"] - (-8, 0, 0), axis=2).min() < 2.5


def test_in_a_box_that_wraps_they_take_the_short_way(tmp_path):
    box = {"bounds": [(-4, -4, -4), (4, 4, 4)], "bounds_mode": "wrap"}
    frames = lap_of(Rig(lap=(tmp_path, 72), count=60, min_speed=2, max_speed=4, **box))
    np.testing.assert_array_equal(frames["position"][-1], frames["position"][0])
    steps = np.diff(frames["position"], axis=0)
    assert np.abs(steps).max() > 7
    assert np.linalg.norm(steps - 8 * np.rint(steps / 8), axis=2).max() < 1.1 * 4 / 24


@pytest.mark.parametrize("period", [48, 160])
def test_they_keep_to_a_guide_and_fly_whether_or_not_its_round_fits_the_loop(tmp_path, period):
    curve = guide(eight(8), closed=True)
    frames = lap_of(Rig(lap=(tmp_path, period), **BIRDS | curve | {"count": 40}))
    assert_closes(frames)
    assert np.percentile(alignment(frames), 5) > 0.9
    assert np.median(measured(eight(8), frames["position"][-1], closed=True)[0]) < 2


def herd(lap):
    static = ground.arrays(*grid(lambda x, y: 0, 40, 5)) | builds.arrays([HORSE])
    return Rig(circling, static=static, lap=lap, count=8)


def test_a_herd_runs_round_and_hands_playback_the_strides_that_it_gained(tmp_path):
    frames = lap_of(herd((tmp_path, 200)))
    assert_closes(frames, "pose_row", "cadence")
    assert np.ptp(frames["position"], axis=0)[:, :2].min() > 2 * HORSE.length
    assert (frames["slip_share"][[0, -1]].T == (0, 1)).all()
    gained = frames["cycles"][-1] - frames["cycles"][0]
    assert gained.min() > 5
    assert frames["slip"][-1] == pytest.approx(gained, abs=1e-4)


def test_a_herd_stands_in_a_loop_that_is_too_short_to_turn_in(tmp_path):
    frames = lap_of(herd((tmp_path, 48)))
    assert np.ptp(frames["position"], axis=0).max() < 0.02


def test_birds_take_off_and_land_on_the_same_spots_again(tmp_path):
    static = {WIRES: np.array([[(-6, 0, -3), (6, 0, -3.0)]])}
    static |= builds.arrays([builds.Build(0.3, 0.1, 0.2)])
    settings = BIRDS | {"count": 20, "landing": lambda t: float(not 1 < t < 3)}
    frames = lap_of(Rig(circling, static=static, lap=(tmp_path, 240), **settings))
    assert_closes(frames, "pose_row", "perched")
    assert (frames["perched"][0].all(), frames["perched"][70].any()) == (True, False)
    stays = (frames["perched"][1:] & frames["perched"][:-1]) > 0
    assert np.abs(np.diff(frames["position"], axis=0))[stays].max() < 1e-3


def test_a_loop_resumes_in_its_closing_bit_for_bit(tmp_path):
    def start():
        return Rig(circling, lap=(tmp_path, 30), **BIRDS | {"count": 40})

    assert_resumes(start, -start().frame - 5, 35)
