"""How a flock behaves over time: limits, bounds, the extra urges and the body's attitude."""

import math

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from procanim_addon.core.solvers.registry import KINDS
from support.flock_rig import DEFAULTS, Rig

BOX = np.array([[-6.0, -5, -4], [6, 5, 4]])
ALONE = {"count": 1, "avoidance": 0, "alignment": 0, "cohesion": 0, "spawn_radius": 0}


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def axis(quaternions, which):
    turned = Rotation.from_quat(quaternions.reshape(-1, 4), scalar_first=True).apply(which)
    return turned.reshape(*quaternions.shape[:-1], 3)


def turn_a_frame(quaternions):
    """Return the angle turned from each frame to the next, in degrees."""
    cosines = np.sum(quaternions[1:] * quaternions[:-1], axis=-1)
    return np.degrees(2 * np.arccos(cosines.clip(-1, 1)))


def circle(radius, speed):
    return lambda t: (
        radius * np.array([math.sin(speed * t / radius), 1 - math.cos(speed * t / radius), 0])
    )


@pytest.mark.parametrize("cap", [0, 7])
def test_boids_at_one_spot_separate(cap):
    x, _, _ = Rig(count=200, spawn_radius=0, spawn_speed=0, max_neighbors=cap).run(48)
    assert np.all(x[0] == 0)
    assert KDTree(x[-1]).query(x[-1], 2)[0][:, 1].min() > 0.05


@pytest.mark.parametrize("path", [lambda t: (5 * t, 0, 0), circle(10, 5)], ids=["line", "circle"])
def test_default_flock_keeps_up_with_five_metres_a_second(path):
    x, _, _ = Rig(leader=path).run(480)
    leader = np.array([path(frame / 24) for frame in range(481)])
    assert norm(x.mean(axis=1) - leader).max() < 2.5
    assert norm(x[-1] - leader[-1]).max() < 10
    assert np.median(KDTree(x[-1]).query(x[-1], 2)[0][:, 1]) > 0.4  # And not as one lump.


def test_follow_is_a_damped_spring_and_converges_on_its_closed_form():
    # x'' = k(-x/tau - x') with k = 4 and tau = 1 is critically damped.
    def error(substeps):
        rig = Rig(leader=lambda t: (0, 0, 0), follow_gain=4.0, substeps=substeps, **ALONE)
        x, _, _ = rig.place([[2, 0, 0]], [[0, 0, 0]]).run(48)
        t = np.arange(49) / 24
        return np.abs(x[:, 0, 0] - 2 * (1 + 2 * t) * np.exp(-2 * t)).max()

    assert error(16) < 0.005
    assert error(2) / error(4) == pytest.approx(2, rel=0.1)


def test_speed_and_turn_limits_hold():
    rig = Rig(
        leader=lambda t: (0, 0, 0), count=300, min_speed=4.0, max_speed=6.0, max_turn_rate=1.0
    )
    _, v, _ = rig.run(100)
    assert norm(v).min() == pytest.approx(4, abs=1e-4)
    assert norm(v).max() <= 6 + 1e-4
    heading = v / norm(v)[..., None]
    assert norm(np.diff(heading, axis=0)).max() == pytest.approx(1 / 24, rel=0.01)


def test_a_boid_that_may_not_slow_down_turns_round():
    rig = Rig(leader=lambda t: (-50, 0, 0), min_speed=5.0, max_speed=5.0, roost_radius=1.0, **ALONE)
    _, v, _ = rig.place([[0, 0, 0]], [[5, 0, 0]]).run(72)
    assert v[-1, 0, 0] < -4


@pytest.mark.parametrize("mode", ["bounce", "wrap", "force"])
def test_bounds_hold_against_a_leader_outside(mode):
    rig = Rig(leader=lambda t: (40, 20, 0), bounds=BOX, bounds_mode=mode, count=300, spawn_radius=3)
    x, _, _ = rig.run(120)
    assert np.all((x >= BOX[0] - 1e-5) & (x <= BOX[1] + 1e-5))
    assert x[..., 0].max() > 3


@pytest.mark.parametrize(("mode", "end", "speed"), [("bounce", 3, -9), ("wrap", -3, 9)])
def test_a_wall_reflects_or_wraps_exactly(mode, end, speed):
    rig = Rig(bounds=BOX, bounds_mode=mode, **ALONE).place([[0.01, 0, 0]], [[9, 1, 0]])
    x, v, _ = rig.run(24)
    np.testing.assert_allclose(x[-1, 0], [end + math.copysign(0.01, speed), 1, 0], atol=1e-4)
    np.testing.assert_allclose(v[-1, 0], [speed, 1, 0], atol=1e-4)


def test_a_roost_is_free_inside_and_turns_boids_back_outside():
    rig = Rig(leader=lambda t: (0, 0, 0), roost_radius=20.0, **ALONE)
    x, v, _ = rig.place([[0, 0, 0]], [[8, 0, 0]]).run(480)
    assert np.all(v[:58, 0] == [8, 0, 0])
    assert 20 < norm(x).max() < 30
    assert x[..., 0].min() < -15


def test_a_trail_spreads_boids_along_the_leaders_path():
    x, _, _ = Rig(leader=circle(15, 5), trail=6.0, count=200, spawn_radius=1).run(240)
    around = np.unwrap(np.sort(np.arctan2(x[-1, :, 0], 15 - x[-1, :, 1]) % math.tau))
    assert np.ptp(around) * 15 == pytest.approx(6 * 5, rel=0.15)
    assert np.abs(norm(x[-1] - [0, 15, 0]) - 15).max() < 4


@pytest.mark.parametrize("size", [0.0, 10.0])
def test_wander_steers_the_same_at_any_step(size):
    def end(wander, substeps):
        return (
            Rig(wander=wander, wander_size=size, substeps=substeps, **ALONE).run(36).positions[-1]
        )

    assert norm(end(0.05, 8) - end(0, 8)) > 0.3
    assert norm(end(0.05, 8) - end(0.05, 16)) < 0.02


def test_boids_flee_a_predator():
    def nearest(fear):
        still = {"leader": lambda t: (0, 0, 0), "predator": lambda t: (0, 0, 0.1)}
        return norm(Rig(**still, count=300, fear=fear).run(72).positions[-1]).min()

    assert nearest(0.0) < 1
    assert nearest(2.0) > 3.5


def test_a_startle_travels_from_boid_to_boid_beyond_the_predators_reach():
    x = np.outer(np.arange(40.0), [0, 1, 0])
    calm = {"avoidance": 0, "cohesion": 0, "fear": 0.0, "fear_radius": 2.0, "range": 1.5}
    rig = Rig(predator=lambda t: (t, -1, 0), count=40, startle_roll=1.0, spawn_speed=0, **calm)
    state = rig.place(x, np.tile([1, 0, 0], (40, 1))).solver.state()
    state["boids"][6:10] = [[1], [0], [0], [0]]
    rig.solver.restore(state)
    roll = np.arccos(axis(rig.run(100).orientations, [0, 0, 1])[..., 2].clip(-1, 1))
    arrival = np.argmax(roll > 0.8, axis=0)
    assert roll.max() == pytest.approx(1.0, abs=0.03)
    assert np.all(np.diff(arrival[:30]) > 0)


def test_boids_point_where_they_fly_and_never_jump():
    _, v, q = Rig(leader=circle(10, 6), count=500).run(200)
    along = np.sum(axis(q, [1, 0, 0]) * v / norm(v)[..., None], axis=-1)
    assert along[24:].min() > 0.99
    assert turn_a_frame(q[24:]).max() < 10


@pytest.mark.parametrize("banking", [0.0, 1.0])
def test_a_steady_turn_banks_as_an_aeroplane_does(banking):
    x, v, q = Rig(leader=circle(10, 8), banking=banking, **ALONE).run(240)
    inward = [0, 10, 0] - x[-1, 0]
    tilt = axis(q[-1], [0, 0, 1])[0] @ inward / norm(inward)
    ideal = math.atan(banking * norm(v[-1, 0]) ** 2 / norm(inward) / 9.81)
    assert math.asin(tilt) == pytest.approx(ideal, abs=0.03)


@pytest.mark.parametrize(
    "path",
    [
        lambda t: (0, 0, 5 * t),
        lambda t: (0, 0, -5 * t),
        lambda t: circle(6, 6)(t)[[0, 2, 1]],
        lambda t: (8 * math.sin(t), 0, 0),
    ],
    ids=["up", "down", "loop", "reversing"],
)
def test_no_flip_on_awkward_paths(path):
    _, v, q = Rig(leader=path, spawn_speed=0, **ALONE).run(240)
    assert turn_a_frame(q).max() < 26
    fast = norm(v[:, 0]) > 4.5
    along = np.sum(axis(q, [1, 0, 0]) * v, axis=-1)[:, 0]
    assert np.all(along[fast] > 0.95 * norm(v[fast, 0]))


def test_a_flock_flying_straight_up_does_not_spin():
    _, _, q = Rig(leader=lambda t: (0, 0, 5 * t), count=300).run(200)
    assert turn_a_frame(q[100:]).mean() < 1
    assert turn_a_frame(q[100:]).max() < 6


def test_a_boid_at_rest_is_still():
    rig = Rig(leader=lambda t: (1, 0, 0), **ALONE)
    assert turn_a_frame(rig.run(300).orientations[-50:]).max() < 0.02


def test_a_hovering_flock_does_not_jitter():
    _, _, q = Rig(leader=lambda t: (0, 0, 0), count=300).run(400)
    assert turn_a_frame(q[-50:]).mean() < 2


@pytest.mark.parametrize("seed", range(40))
def test_extreme_settings_stay_finite(seed):
    random = np.random.default_rng(seed)
    settings = {"count": 50, "bounds_mode": ("force", "bounce", "wrap")[seed % 3], "substeps": 1}
    for name, setting in KINDS["flock"].settings.items():
        if setting.type == "float" and name != "preroll":
            settings[name] = float(random.choice([*setting.limits, DEFAULTS[name]]))
    settings["follow"] = settings["follow"] or 1.0
    rig = Rig(circle(10, 5), lambda t: (t, 0, 0), BOX if seed % 2 else None, **settings)
    x, v, q = rig.run(12)
    assert np.isfinite([x, v]).all()
    assert np.isfinite(q).all()
