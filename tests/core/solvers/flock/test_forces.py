"""One step of the solver against the rules worked out pair by pair."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from support.flock_rig import Rig, brute_force, limit

H = 1 / 24
BOX = np.array([[-4.0, -3, -5], [4, 3, 2]])
LEADER, LEADER_VELOCITY = np.array([3.0, -1, 2]), np.array([1.0, 4, 0])
#: At the squared distance of the furthest neighbour: none, far too short, about right, too long.
GUESSES = 0, 1e-4, 1, 1e6


def cloud(count, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(*BOX, (count, 3)).astype(np.float32).astype(float)
    return x, random.normal(0, 2, (count, 3)).astype(np.float32).astype(float)


def assert_one_step(x, v, wrap=False, **settings):
    leader = {"leader": lambda t: LEADER + t * LEADER_VELOCITY}
    settings |= {"bounds": BOX if wrap else None, "bounds_mode": "wrap", "count": len(x)}
    rigs = [Rig(**leader, substeps=1, **settings).place(x, v, guess) for guess in GUESSES]
    period = BOX[1] - BOX[0] if wrap else None
    acceleration = brute_force(x, v, rigs[0].settings, LEADER, LEADER_VELOCITY, period)
    expected = limit(v + acceleration * H, rigs[0].settings["max_speed"])
    for rig in rigs:
        np.testing.assert_allclose(rig.run(1).velocities[1], expected, atol=1e-4)
    assert np.abs(expected - v).max() > 0.01


@pytest.mark.parametrize("wrap", [False, True], ids=["open", "wrap"])
@pytest.mark.parametrize("cap", [0, 1, 7, 8, 9, 30])
def test_forces_equal_brute_force(cap, wrap):
    assert_one_step(*cloud(900), wrap, max_neighbors=cap)


@pytest.mark.parametrize("count", [1, 2, 15, 16, 17, 255, 256, 257, 4100])
def test_any_count(count):
    assert_one_step(*cloud(count, seed=count))


@pytest.mark.parametrize(
    "settings",
    [
        {"field_of_view": 2.0},
        {"field_of_view": 5.0, "wrap": True},
        {"range": 50.0, "wrap": True, "max_neighbors": 0},
        {"range": 0.3, "max_speed": 30.0},
        {"mass": 3.0, "max_force": 4.0, "follow_time": 0.2},
        {"max_speed": 1.5},
        {"avoidance": 5.0, "alignment": 0.0, "cohesion": 2.0, "follow": 0.3},
    ],
    ids=str,
)
def test_other_settings(settings):
    assert_one_step(*cloud(500), **settings)


def test_clumps_and_a_straggler():
    x, v = cloud(1200)
    x[:400] = x[:400] * 0.05 + 1
    x[400:800] += 300
    x[-1] = 1e6
    assert_one_step(x.astype(np.float32).astype(float), v)


@pytest.mark.parametrize("steps_before", [0, 3])
def test_neighbours_of_a_large_flock_equal_scipys(steps_before):
    count = 70_000  # Five levels of boxes.
    x, v = cloud(count)
    rig = Rig(count=count, avoidance=0, alignment=0, follow=0, max_speed=100.0, substeps=1)
    # Slowly, so that the last step has its own guesses and has kept the first one's order.
    x, v, _ = (series[-1] for series in rig.place(x, 0.01 * v).run(steps_before))
    _, velocities, _ = rig.run(1)
    distances, near = KDTree(x).query(x, 9)
    clear = distances[:, 8] - distances[:, 7] > 1e-5
    expected = v + rig.settings["cohesion_gain"] * (x[near[:, 1:8]].mean(axis=1) - x) * H
    np.testing.assert_allclose(velocities[1][clear], expected[clear], atol=1e-5)


@pytest.mark.parametrize("guess", GUESSES)
def test_ties_never_exceed_the_cap(guess):
    # Six neighbours at one distance, each with a velocity that names it by one bit.
    x = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    v = np.outer([0, 1, 2, 4, 8, 16, 32], [1, 0, 0])
    x, v = np.vstack([x, np.outer(range(9, 18), [9, 0, 0])]), np.vstack([v, np.zeros((9, 3))])
    only_alignment = {"avoidance": 0, "cohesion": 0, "follow": 0, "alignment_gain": 24.0}
    rig = Rig(count=16, max_neighbors=4, max_speed=1e3, max_force=1e6, substeps=1, **only_alignment)
    _, velocities, _ = rig.place(x, v, guess).run(1)
    total = velocities[1, 0, 0] * 4
    assert total == pytest.approx(round(total), abs=1e-3)
    assert round(total).bit_count() == 4


def test_the_nearer_of_two_that_differ_in_the_last_bits_is_taken():
    x = np.outer(range(16), [9.0, 0, 0])
    for side in (1, -1):
        x[1:3] = (side * 1.000002, 0, 0), (-side, 0, 0)
        rig = Rig(count=16, max_neighbors=1, avoidance=0, alignment=0, follow=0, substeps=1)
        assert rig.place(x, 0 * x, guess=2).run(1).velocities[1, 0, 0] * side < -0.1


@pytest.mark.parametrize("weights", [(1, 1, 1, 1), (0.1, 0.3, 0.7, 0.2), (0.37, 1.9, 0.011, 2.3)])
def test_ten_times_the_weights_changes_nothing(weights):
    def flight(factor):
        names = "avoidance", "alignment", "cohesion", "follow"
        scaled = {n: float(np.float32(w * factor)) for n, w in zip(names, weights, strict=True)}
        return Rig(leader=lambda t: (3 * t, 0, 0), count=300, **scaled).run(48).positions

    np.testing.assert_array_equal(flight(1), flight(10))
