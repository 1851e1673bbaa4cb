"""Particles that gather on a goal."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from procanim_addon.core.physics.goals import spreading
from procanim_addon.core.physics.goals.layout import SEAT
from support.emitter_rig import Collider, Rig, ball_mesh, grid_mesh, local, pose
from support.goal_rig import Shape, gaps, goal_arrays

SQUARE = Shape(grid_mesh(3), pose((0, 0, 3)))
STORM = {"turbulence": 30.0, "drag": 0.5, "wind": (9, 0, 0)}


def gathering(*shapes, **settings):
    return Rig(**goal_arrays(*shapes or [SQUARE]), **{"burst": 400, "normal_speed": 1.0} | settings)


def assert_even(points, area):
    """White noise has gaps of next to nothing, and holes of 1.6 and more."""
    spacing = np.sqrt(area / len(points))
    probes = np.random.default_rng(0).uniform(points.min(axis=0), points.max(axis=0), (5000, 3))
    assert gaps(points).min() > 0.55 * spacing
    assert cKDTree(points).query(probes)[0].max() < 1.25 * spacing


def test_a_burst_spreads_evenly_by_area_in_the_world():
    vertices, triangles = grid_mesh(6)
    vertices[:, 0] = vertices[:, 0] ** 3  # Faces of very different sizes.
    points = gathering(Shape((vertices, triangles), pose(scale=(4, 1, 1)))).run(48).exact()[0]
    assert np.abs(points).max(axis=0) == pytest.approx([4, 1, 0], abs=0.02)
    assert_even(points, 16)


def test_any_start_of_many_seats_is_even():
    vertices, triangles = grid_mesh()
    seats = spreading.over_triangles(
        vertices, triangles, np.full(2, 2.0), np.zeros(0, SEAT), 30_000, 0
    )
    points = spreading.points_of(seats, vertices)
    for count in (100, 3000):
        assert_even(points[:count], 4)
    for count in (16_000, 30_000):  # These have fewer candidates. White noise gives 0.06.
        assert np.percentile(gaps(points[:count]), 1) > 0.55 * np.sqrt(4 / count)


def test_a_line_without_faces_is_divided_equally():
    angles = 2 * np.pi * np.linspace(0, 1, 400, endpoint=False) ** 1.5
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    edges = np.random.default_rng(1).permutation(np.add.outer(np.arange(400), (1, 0)) % 400)
    points = gathering(Shape((ring, edges)), burst=37).run(48).exact()[0]
    assert gaps(points) == pytest.approx(2 * np.sin(np.pi / 37), rel=1e-3)


@pytest.mark.parametrize("rate", [500.0, lambda t: min(500 * t, 500)])
def test_a_stream_renews_a_shape_that_stays_even_and_bounded(rate):
    rig = gathering(burst=0, rate=rate, lifetime=0.8, lifetime_random=0.7)
    for frames in (96, 96):
        frame = rig.run(frames).read()
        there = frame["position"][frame["age"] > 1.05]
        assert len(there) > 330
        assert len(frame["age"]) < 1050
        assert np.percentile(frame["age"], 90) < 3
        assert np.percentile(gaps(there), 10) > 0.55 * np.sqrt(4 / len(there))


def test_a_burst_outlives_its_lifetime_until_it_is_let_go():
    rig = gathering(lifetime=0.8, goal_strength=lambda t: float(t < 3))
    frame = rig.run(72).read()
    assert frame["age"] == pytest.approx(3, rel=1e-3)
    assert frame["age"] / frame["lifetime"] == pytest.approx(np.full(400, 0.25), rel=1e-2)
    assert len(rig.run(14).read()["age"]) == 400
    assert not len(rig.run(2).read()["age"])
    assert not len(gathering(lifetime=0.8, goal_keeps=False).run(20).read()["age"])


@pytest.mark.parametrize(("fps", "size"), [(24, 1), (60, 0.01), (8, 300)])
def test_they_sit_on_a_goal_that_moves_spins_and_bends_in_a_storm(fps, size):
    vertices, triangles = grid_mesh(4)

    def matrix(t):
        return pose(np.multiply((np.sin(3 * t), t * t, 1), size), (0, 4 * t, 0), size)

    def bend(t):
        return vertices + np.outer(np.abs(vertices[:, 0]), (0, 0, np.sin(2 * t)))

    rig = gathering(Shape((vertices, triangles), matrix, bend), fps=fps, **STORM).run(3 * fps)
    first = local(matrix(3), rig.exact().positions)
    for _ in range(fps // 2):
        x, y, z = local(matrix(rig.run(1).seconds), rig.exact().positions).T
        assert z == pytest.approx(np.abs(x) * np.sin(2 * rig.seconds), abs=1e-4)
        assert np.column_stack([x, y]) == pytest.approx(first[:, :2], abs=1e-4)


def test_the_flight_eases_in_and_out_without_overshoot_at_any_frame_rate():
    heights = {}
    for fps in (24, 120):
        rig = gathering(fps=fps, normal_speed=0.0, gravity=(0, 0, 0), burst=20)
        heights[fps] = np.array([each[:, 2] for each in rig.frames(2 * fps)]) / 3
    # With a rate of 16 t, the way that is left is exp(-8 t²) cosh(4 t).
    t = np.arange(1, 121)[:, None] / 120
    assert np.abs(1 - heights[120][:120] - np.exp(-8 * t**2) * np.cosh(4 * t)).max() < 2e-3
    assert np.abs(heights[24] - heights[120][4::5]).max() < 0.01
    assert np.diff(heights[24], axis=0).min() > -1e-6
    assert heights[24].max() < 1 + 1e-6


def test_at_no_strength_they_leave_with_the_goals_velocity():
    spinning = Shape(grid_mesh(), lambda t: pose((t, 0, 0), (0, 0, 3 * t)))
    rig = gathering(spinning, goal_strength=lambda t: float(t <= 2), integrator="rk4").run(48)
    start = rig.exact().positions
    velocity = np.cross((0, 0, 3), start - (2, 0, 0)) + np.array([1, 0, 0])
    expected = start + velocity - (0, 0, 9.81 / 2)
    assert rig.run(24).exact().positions == pytest.approx(expected, abs=2e-3)


def test_no_strength_changes_nothing():
    plain = Rig(burst=400, normal_speed=1.0, **STORM).run(10).exact()
    np.testing.assert_equal(gathering(goal_strength=0.0, **STORM).run(10).exact(), plain)


def test_a_stagger_sweeps_across_the_shape_as_it_gathers_and_as_it_lets_go():
    settings = {"goal_stagger": 2.0, "goal_order": "x", "goal_time": 0.2, "normal_speed": 0.0}
    rig = gathering(goal_strength=lambda t: float(t < 3), **settings)
    early, final, late = (rig.run(frames).exact().positions for frames in (29, 43, 24))
    x = final[:, 0]
    assert final[:, 2] == pytest.approx(3, abs=1e-4)
    assert early[x < -0.1, 2].min() > 2.9
    assert early[x > 0.3, 2].max() < 0
    assert late[x < -0.2, 2].max() < 2.9
    assert late[x > 0.1, 2].min() > 2.999


def test_a_collider_in_the_way_stops_them():
    roof = Collider("plane", pose((0, 0, 2), (np.pi, 0, 0)), endless=True)
    heights = np.array(list(gathering(colliders=[roof], radius=0.05).frames(48)))[..., 2]
    assert heights.max() < 1.951
    assert heights[-1].min() > 1.9


@pytest.mark.parametrize("width", [0.5, 4])
def test_they_fly_round_a_collider_that_has_a_way_round(width):
    lid = Collider("box", pose((0, 0, 2), scale=(width, width, 0.3)), friction=1)
    path = np.array(list(gathering(colliders=[lid], radius=0.02).frames(120)))
    assert not (np.abs(path - (0, 0, 2)) < (width, width, 0.3)).all(axis=2).any()
    assert path[-1, :, 2] == pytest.approx(3, abs=1e-3)
    assert_even(path[-1], 4)


@pytest.mark.parametrize(
    "keys", [lambda t: np.interp(t, (2, 3, 4, 5), (0, 1, 1, 2)), lambda t: t // 2]
)
def test_from_shape_to_shape_neighbours_stay_together(keys):
    upright = Shape(grid_mesh(), pose((5, 0, 0), (np.pi / 2, 0, 0), (2, 0.7, 1)))
    rig = gathering(SQUARE, upright, Shape(ball_mesh()), goal_shape=keys, burst=1000)
    path = np.array(list(rig.frames(144)))
    flat, standing, round_ = path[46], path[94], path[-1]
    assert np.abs(standing[:, 1]).max() < 1e-3
    assert np.linalg.norm(round_, axis=1) == pytest.approx(1, abs=0.02)
    assert_even(standing, 5.6)
    assert np.corrcoef(flat[:, 0], standing[:, 0])[0, 1] > 0.98
    assert np.corrcoef(flat[:, 1], standing[:, 2])[0, 1] > 0.98
    for one, other in ((flat, standing), (standing, round_)):
        neighbours = cKDTree(one).query(one, 2)[1][:, 1]
        assert np.median(np.linalg.norm(other[neighbours] - other, axis=1)) < 3 * gaps(other).mean()
    assert np.linalg.norm(np.diff(path, axis=0), axis=2).max() < 0.8  # Nobody jumps.


def test_the_stars_of_a_rocket_can_be_the_ones_that_gather():
    rig = gathering(burst=1, lifetime=0.5, death_burst=300, trail_rate=3.0, goal_generation=1)
    frame = rig.run(72).read()
    stars = frame["position"][~frame["trail"]]
    assert len(stars) == 300
    assert frame["trail"].sum() == pytest.approx(450, rel=0.1)
    assert_even(stars, 4)


def test_it_resumes_bit_for_bit():
    def start():
        ball = Shape(ball_mesh(), lambda t: pose((t, 0, 0), (0, t, 0)))
        keyed = {"goal_shape": lambda t: min(t, 1), "rate": lambda t: 300 * t}
        keyed["colliders"] = [Collider("box", pose((0, 0, 1.5), scale=0.4))]
        return gathering(SQUARE, ball, goal_stagger=0.3, lifetime=0.4, **keyed, **STORM)

    whole, resumed = start().run(13), start()
    resumed.solver.restore(whole.solver.state())
    resumed.frame = 13
    np.testing.assert_equal(resumed.run(30).read(), whole.run(30).read())


def test_grains_gather_without_overlap_and_lie_still():
    settings = {"collide": True, "radius": 0.02, "burst": 0, "rate": 400.0, "duration": 0.5}
    positions, velocities = gathering(lifetime=0.5, **settings).run(84).exact()
    assert len(positions) == 200
    assert np.abs(positions[:, 2] - 3).max() < 2e-3
    assert np.abs(velocities).max() < 0.01
    assert_even(positions, 4)


def test_more_grains_than_fit_on_the_goal_crowd_round_it():
    small = Shape(grid_mesh(), pose((0, 0, 1), scale=0.2))
    positions, velocities = gathering(small, collide=True, radius=0.02).run(84).exact()
    assert np.linalg.norm(positions - (0, 0, 1), axis=1).max() < 0.5
    assert gaps(positions).min() > 0.036
    assert np.percentile(np.linalg.norm(velocities, axis=1), 95) < 0.05
