"""Where a crowd starts, which goals it takes, and routes that follow a changing scene."""

import math
import re

import numpy as np
import pytest
from scipy.spatial import cKDTree

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.physics.navigation import scenery
from procanim_addon.core.solvers.crowd.agents import Build, new_agents
from procanim_addon.core.solvers.crowd.routing import Routes
from support.route_rig import CrowdScene, door_poses, heightfield, pose, shape, square
from support.steering_rig import Run


def start(scene):
    agents = new_agents(scene.job.settings, [Build()])
    return agents, Routes(scene.chunk(), agents)


def gaps(agents):
    return cKDTree(agents.position[:, :2]).query(agents.position[:, :2], 2)[0][:, 1]


def follow(scene, agents, routes, seconds, since=0):
    """Walk the routes at 1.6 m/s, stopping at the fixed walls only. Return all positions."""
    trail = []
    for frame in range(1 + 24 * since, 1 + 24 * seconds, 3):
        way = routes.guide(agents, scene.chunk(frame), frame)
        agents.velocity[:, :2] = way.direction * np.minimum(8 * way.distance, 1.6)[:, None]
        agents.position += agents.velocity / 8
        distance, away = routes.walls(agents.position)
        agents.position[:, :2] += away * np.maximum(agents.radius - distance, 0)[:, None]
        routes.settle(agents)
        trail.append(agents.position.copy())
    return np.array(trail)


def pen(x, y, half):
    sides = [((x + side * half, y, 1), (0.1, half, 1)) for side in (-1, 1)]
    sides += [((x, y + side * half, 1), (half, 0.1, 1)) for side in (-1, 1)]
    return [pose(*side) for side in sides]


def test_agents_start_evenly_on_the_ground_and_off_a_crate():
    ground = heightfield(lambda x, y: 0.3 * x, 20, 4)
    floating = square((0, 0, 9), (8, 5), 0.0)
    crate = pose((2, 0, 1), (1.5, 1.5, 1.5))
    agents, _ = start(CrowdScene([floating], boxes=[crate], ground=ground, count=200))
    x, y, z = agents.position.T
    assert z == pytest.approx(0.3 * x, abs=1e-4)
    assert (abs(x) <= 8).all()
    assert (abs(y) <= 5).all()
    assert np.maximum(abs(x - 2), abs(y)).min() > 1.5 + 0.15
    # Random points would be 0.43 m from the nearest, some touching; a lattice's gaps are all alike.
    assert gaps(agents).min() > 0.47
    assert gaps(agents).mean() > 0.62
    assert gaps(agents).std() > 0.05


def test_areas_share_the_count_by_size_and_an_empty_grows():
    agents, _ = start(CrowdScene([square((-20, 0, 0), 4), square((20, 0, 0), 8)], count=200))
    assert (agents.position[:, 0] < 0).sum() == pytest.approx(40, abs=3)
    wall = pose((1.5, 0, 1), (0.05, 30, 1))
    agents, _ = start(CrowdScene([(0, 0, 0)], boxes=[wall], count=200))
    assert gaps(agents).min() > 0.7
    assert agents.position[:, 0].max() < 1.25
    assert np.linalg.norm(agents.position, axis=1).max() < 13


def test_as_many_fit_as_the_refusal_says():
    area = [square((0, 0, 0), 2, 0.3)]
    with pytest.raises(
        InputError, match=r"start area .* has room for \d+ agents, not 500"
    ) as error:
        start(CrowdScene(area, count=500))
    fit = int(re.search(r"room for (\d+)", str(error.value))[1])
    assert fit == pytest.approx(16 / (0.475**2 * 0.75**0.5), rel=0.1)
    for count in (fit, fit * 3 // 4):
        agents, _ = start(CrowdScene(area, count=count))
        assert gaps(agents).min() >= 2 * agents.radius.max()
    agents, _ = start(CrowdScene(area, count=500, enter_time=60.0))
    assert np.abs(agents.position).max() < 2.6
    assert len(np.unique(agents.position, axis=0)) > 30


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"boxes": pen(0, -10, 4)}, "goal <object 0 of goal> cannot be reached from its start"),
        ({"boxes": [pose((0, -10, 2), (6, 6, 2))]}, "goal <object 0 of goal> cannot be reached"),
        ({"ground": square((0, 10, 0), 8)}, "no ground under its goal .* Y -10.00 m"),
        ({"ground": square((0, -10, 0), 8)}, "no ground under its start area .* Y 10.00 m"),
        ({"spawn": [(0, -10, 0)], "boxes": pen(0, -10, 1.5), "goal": []}, r"room for \d+ agents"),
    ],
)
def test_what_cannot_work_is_refused(scene, message):
    ends = {"spawn": [square((0, 10, 0), 5)], "goal": [square((0, -10, 0), 2)]}
    with pytest.raises(InputError, match=message):
        start(CrowdScene(**ends | scene))


def test_a_door_far_from_both_ends_is_found():
    scene = CrowdScene([(0, 3, 0)], [(0, -3, 0)], [pose((0, 0, 1), (45, 0.1, 1))], count=1)
    agents, routes = start(scene)
    assert routes.guide(agents, scene.chunk(), 1).distance == pytest.approx(92, abs=3)


def test_the_nearest_goal_is_the_nearest_on_foot():
    ends, wall = [(0, -2, 0), (0, 9, 0)], [pose((0, -1, 1), (15, 0.1, 1))]
    for choice, share in (("nearest", 1), ("farthest", 0), ("random", 0.5)):
        scene = CrowdScene([square((0, 3, 0), 3.5)], ends, wall, count=100, goal_choice=choice)
        assert start(scene)[1].goal.mean() == pytest.approx(share, abs=0.12)


def test_those_who_start_on_a_goal_cross_over():
    sides = [square((0, y, 0), 4) for y in (-10, 10)]
    agents, routes = start(CrowdScene(sides, sides, count=60))
    assert (routes.goal == (agents.position[:, 1] < 0)).all()
    ring = [(8 * math.cos(a), 8 * math.sin(a), 0) for a in np.arange(12) * math.tau / 12]
    agents, routes = start(CrowdScene(ring, ring, count=12))
    assert routes.goal_centres[routes.goal] == pytest.approx(-agents.position, abs=1e-6)
    assert routes.opposite == pytest.approx(-agents.position[:, :2], abs=1e-6)


def test_a_floor_of_colliders_is_walked_on_with_no_ground():
    floor = [pose((0, 0, 2.5), (6, 12, 0.5)), pose((0, -8, 3), (6, 4, 0.2))]
    scene = CrowdScene([square((0, 8, 3.4), 9)], [(0, -8, 3.2)], floor, count=40)
    agents, routes = start(scene)
    assert agents.position[:, 2] == pytest.approx(3)
    assert np.abs(agents.position[:, 0]).max() < 5.8
    assert follow(scene, agents, routes, 14)[-1] == pytest.approx(
        np.tile((0, -8, 3.2), (40, 1)), abs=0.1
    )


def gate_scene(other_door):
    def gate(t):
        return pose((0, 0, 1 + np.clip(t - 3, 0, 3)), (1, 0.1, 1))

    walls = [*door_poses(2, 16 if other_door else 40), gate, *pen(0, 0, 12)]
    return CrowdScene([square((0, 8, 0), 2)], [square((0, -6, 0), 2)], walls, count=5)


def test_agents_make_for_a_shut_gate_only_if_there_is_no_other_way():
    for other_door in (False, True):
        scene = gate_scene(other_door)
        agents, routes = start(scene)
        assert routes.fixed[2] == other_door
        trail = follow(scene, agents, routes, 20)
        assert (np.abs(trail[20, :, 0]).min() > 2) == other_door
        assert not routes.fixed[2]
        assert (trail[-1, :, 1] < -3.9).all()


def test_a_leader_and_a_goal_are_followed_round_a_wall_and_off_the_first_grid():
    def way(t):
        return (min(6 * t, 45), -5, 0)

    wall = [pose((0, 0, 1), (9, 0.1, 1))]
    for target in ({"leader": way}, {"goal": [way]}):
        scene = CrowdScene([square((0, 5, 0), 2)], boxes=wall, count=5, **target)
        trail = follow(scene, *start(scene), 36)
        assert np.abs(trail[-1] - way(99)).max() < 0.3
        assert not (np.abs(trail[..., :2]) < (9.1, 0.3)).all(axis=2).any()


def test_routes_go_on_alike_from_a_checkpoint():
    scene = gate_scene(True)
    (agents, routes), (others, restored) = start(scene), start(scene)
    follow(scene, agents, routes, 4)
    others.position[:], others.velocity[:] = agents.position, agents.velocity
    restored.restore({name: array.copy() for name, array in routes.state().items()})
    assert np.array_equal(
        follow(scene, agents, routes, 8, 4), follow(scene, others, restored, 8, 4)
    )


def test_a_jam_at_one_door_sends_latecomers_to_the_other():
    walls = [pose((x, 0, 1), (half, 0.1, 1)) for x, half in ((-10.6, 10), (3, 2.4), (13.6, 7))]
    scene = CrowdScene([square((0, 2.5, 0), 2)], [square((0, -8, 0), 2)], walls, count=60)
    agents, routes = start(scene)
    agents.position[0] = 1.5, 8, 0
    assert routes.guide(agents, scene.chunk(), 1).direction[0, 0] < 0
    for frame in range(1, 150, 3):
        way = routes.guide(agents, scene.chunk(frame), frame)
    assert way.direction[0, 0] > 0.3


def test_goal_cells_cover_what_can_be_stood_on():
    goal = scenery.joined([square((0, -10, 0), (4, 2)), square((0, -10, 0.5), (2, 4))])
    _, routes = start(CrowdScene([(0, 5, 0)], [goal], [pose((0, -10, 1))], count=1))
    points, cell = routes.goal_cells(0)
    assert len(points) * cell**2 == pytest.approx(48 - 2.44**2, rel=0.05)
    assert not points[:, 2].any()


@pytest.mark.parametrize("is_itself", [True, False])
def test_a_goal_that_is_a_collider_or_inside_one_is_gathered_round(is_itself):
    statue = pose((0, -10, 1), (1, 1, 2))
    goal = shape("box", statue) if is_itself else (0, -10, 0)
    scene = CrowdScene([(3, 0, 0)], [goal], [statue], count=1)
    end = follow(scene, *start(scene), 8)[-1, 0]
    assert np.abs(end - (0, -10, 0)).max() == pytest.approx(1.4, abs=0.25)
    assert end[2] == pytest.approx(0, abs=1e-5)


def test_an_area_under_a_hill_is_on_the_hill():
    scene = CrowdScene([square((0, 0, -3), 4)], ground=heightfield(lambda x, y: 0.2 * x, 20, 4))
    position = start(scene)[0].position
    assert np.ptp(position[:, :2], axis=0) == pytest.approx(7.7, abs=0.3)
    assert position[:, 2] == pytest.approx(0.2 * position[:, 0], abs=1e-4)


def test_a_stream_from_the_side_spreads_over_a_wide_door():
    ends = [square((-14, 8, 0), 6)], [square((-14, -8, 0), 6)]
    trail = Run(CrowdScene(*ends, door_poses(6, 80), count=150)).play(30).column("position")
    is_through = trail[-1, :, 1] < 0
    crossed = trail[(trail[..., 1] < 0).argmax(axis=0), np.arange(150), 0][is_through]
    assert is_through.mean() > 0.5
    assert np.quantile(crossed, 0.9) - np.quantile(crossed, 0.1) > 3
