"""What a crowd does, through its whole solver."""

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.compute import pool
from procanim_addon.core.physics.colliders import settings as colliders
from procanim_addon.core.solvers.crowd import gaits
from procanim_addon.core.solvers.crowd.agents import Build
from procanim_addon.core.solvers.crowd.kind import KIND
from support.route_rig import CrowdScene, box, door_poses, heightfield, pose
from support.steering_rig import Run, area, blast, box_distance, closest, flow, sideways, speeds


@pytest.fixture
def horses(monkeypatch):
    monkeypatch.setattr(gaits, "_build", lambda _: Build(0.35, 0.8, 1.8, 1.6, 9.0))


class TestMeeting:
    def test_two_crowds_pass_through_each_other(self):
        scenes = (CrowdScene(area(0, y, 5), area(0, -2 * y, 6), count=80) for y in (8, -8))
        run = Run(*scenes).play(36)
        positions = run.column("position")
        assert (positions[-1, :, 1] * np.sign(positions[0, :, 1]) < -9.7).all()
        assert closest(positions) > 0.4
        assert sideways(positions, run.column("heading")) < 0.03

    def test_a_circle_crosses_to_the_opposite_side(self):
        angles = np.arange(24) * np.pi / 12
        points = list(7 * np.c_[np.cos(angles), np.sin(angles), 0 * angles])
        positions = Run(CrowdScene(points, points, count=24)).play(28).column("position")
        assert np.linalg.norm(positions[-1] + positions[0], axis=1).max() < 1
        assert closest(positions) > 0.4

    def test_a_crowd_gets_through_one_that_stands_across_its_street(self):
        sides = [pose((x, 0, 1), (0.2, 30, 1)) for x in (-2.2, 2.2)]
        walkers = CrowdScene(area(0, 8, 1.5), area(0, -10, 1.8), sides, count=8)
        standing = CrowdScene(area(0, 0, (2, 1)), [], sides, count=14)
        positions = Run(walkers, standing).play(35).column("position")
        assert positions[-1, :8, 1].max() < -8
        assert closest(positions) > 0.4

    def test_crowds_that_start_on_one_area_are_parted_first(self):
        scenes = (CrowdScene(area(0, 0, 4), count=40) for _ in range(2))
        assert closest(Run(*scenes).column("position")) > 0.4

    def test_a_wide_stream_keeps_its_lanes_round_a_corner(self):
        wall = [pose((-20, 0, 1), (20, 0.25, 1))]
        scene = CrowdScene(area(-5, 7, 5), area(-5, -10, 6), wall, count=100)
        passed = Run(scene).play(28).column("position")[..., 1] < 0
        assert passed[-1].all()
        assert flow(passed.argmax(axis=0) / 24) > 4  # Single file is 1.3 a second.


@pytest.fixture(scope="module")
def queue():
    """Sixty people at a door of 1.2 m, with JuPedSim's own radius and speed."""
    people = {"radius": 0.2, "speed": 1.2, "size_random": 0.0, "speed_random": 0.0}
    scene = CrowdScene(area(0, 5, 4), area(0, -12, 5), door_poses(1.2, 60), count=60, **people)
    return Run(scene).play(68).column("position")


class TestDoor:
    def test_all_queue_without_touching_and_then_stand(self, queue):
        assert queue[-1, :, 1].max() < -6.7
        assert closest(queue) > 0.39
        assert min(box_distance(queue, wall).min() for wall in door_poses(1.2, 60)) > 0.16
        assert not speeds(queue)[-24:].any()

    def test_those_who_wait_stand_still_and_are_never_pushed_back(self, queue):
        waiting, steps = queue[1:, :, 1] > 0, np.diff(queue[..., :2], axis=0)
        assert (speeds(queue)[waiting] == 0).mean() > 0.25
        assert (steps[1:] * steps[:-1]).sum(axis=2).min() > -1e-5

    def test_the_flow_is_within_30_percent_of_jupedsims(self, queue):
        jps, shapely = (pytest.importorskip(name) for name in ("jupedsim", "shapely"))
        rooms = (-8, 0.05, 8, 14), (-0.6, -0.05, 0.6, 0.05), (-8, -8, 8, -0.05)
        floor = shapely.union_all([shapely.box(*room) for room in rooms])
        theirs = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=floor)
        stage = theirs.add_exit_stage(shapely.box(-5, -8, 5, -7))
        way = {"stage_id": stage, "journey_id": theirs.add_journey(jps.JourneyDescription([stage]))}
        for x, y, _ in queue[0]:
            theirs.add_agent(jps.CollisionFreeSpeedModelAgentParameters(position=(x, y), **way))
        times = {}
        while theirs.agent_count() and theirs.elapsed_time() < 120:
            theirs.iterate(10)
            through = (agent.id for agent in theirs.agents() if agent.position[1] < 0)
            times = dict.fromkeys(through, theirs.elapsed_time()) | times
        assert len(times) == 60
        ours = flow((queue[..., 1] < 0).argmax(axis=0) / 24)
        assert ours == pytest.approx(flow(list(times.values())), rel=0.3)

    def test_two_crowds_share_it_in_both_directions(self):
        doors = door_poses(1.2, 60)
        scenes = (CrowdScene(area(0, y, 2), area(0, -2 * y, 3), doors, count=10) for y in (5, -5))
        positions = Run(*scenes).play(50).column("position")
        assert (positions[-1, :, 1] * positions[0, :, 1] < 0).all()

    def test_horses_keep_their_noses_and_tails_out_of_a_gate(self, horses):
        gate = door_poses(3, 80)
        run = Run(CrowdScene(area(0, 9, 6), area(0, -14, 6), gate, count=10)).play(45)
        positions, headings = run.column("position")[..., :2], run.column("heading")
        assert positions[-1, :, 1].max() < -7
        spines = np.stack([np.cos(headings), np.sin(headings)], axis=2) * 0.74
        ends = positions + np.linspace(-1, 1, 9)[:, None, None, None] * spines
        assert min(box_distance(ends, wall).min() for wall in gate) > 0.1


class TestArriving:
    def test_all_fit_on_a_goal_that_they_reach_by_one_corner(self):
        run = Run(CrowdScene(area(10, 10, 5), area(0, 0, 4), count=80)).play(32)
        positions = run.column("position")
        assert np.abs(positions[-1, :, :2]).max() < 4.4
        assert not run.column("velocity")[-24:].any()
        quarters = np.histogram2d(*positions[-1, :, :2].T, 2, [(-4.4, 4.4)] * 2)[0]
        assert quarters.min() >= 12

    def test_they_gather_round_a_point_and_stand(self):
        positions = (
            Run(CrowdScene(area(0, 10, 4), [(0, 0, 0)], count=60)).play(22).column("position")
        )
        distances = np.linalg.norm(positions[-1], axis=1)
        assert (distances.min() < 0.6, distances.max() < 7.5) == (True, True)
        assert not speeds(positions)[-24:].any()

    @pytest.mark.parametrize("goal", [area(0, 0, 3), [(0, 0, 0)]], ids=["area", "point"])
    def test_runners_brake_in_time(self, goal):
        scene = CrowdScene(area(0, 30, 3), goal, count=12, speed=7.0)
        positions = Run(scene).play(13).column("position")
        assert speeds(positions).max() > 7
        assert positions[..., 1].min() > -3.3
        assert not speeds(positions)[-12:].any()

    def test_they_go_on_when_their_goal_moves(self):
        goal = [lambda t: (np.clip(t - 10, 0, 2) * 6, 0, 0)]
        positions = Run(CrowdScene(area(0, 5, 2), goal, count=12)).play(28).column("position")
        assert np.linalg.norm(positions[240], axis=1).max() < 3.5
        assert np.linalg.norm(positions[-1] - (12, 0, 0), axis=1).max() < 3.5

    def test_each_has_its_own_pace_from_the_first_frame_and_a_keyed_pace_halts_them(self):
        scene = CrowdScene(area(0, 0, 20), area(200, 0, 30), count=20, speed=2.0)
        run = Run(scene, **{"setting.pace": lambda t: t < 2}).play(4)
        paces = speeds(run.column("position"))
        assert 1.6 < paces[0].min() < 1.85 < 2.15 < paces[0].max() < 2.31
        assert not paces[-12:].any()
        assert np.ptp(run.column("size")[0]) == pytest.approx(0.14, abs=0.04)

    def test_they_enter_in_turn_as_room_comes_free(self):
        scene = CrowdScene(area(0, 8, 1), area(0, -4, 4), count=40, enter_time=16.0)
        positions = Run(scene).play(22).column("position")
        entered = np.isfinite(positions[..., 0]).sum(axis=1)
        assert (np.diff(entered) >= 0).all()
        assert (entered[0], 15 <= entered[8 * 24] <= 21, entered[-1]) == (1, True, 40)
        assert closest(positions) > 0.4

    @pytest.mark.parametrize("fps", [24, 30])
    def test_they_stay_on_hills(self, fps):
        ground = heightfield(lambda x, y: 0.8 * np.sin(x / 3) * np.cos(y / 4), 15, 100)
        scene = CrowdScene(area(-8, 0, 3), area(8, 0, 3), ground=ground, count=20)
        x, y, z = Run(scene, fps=fps).play(10).column("position").T
        assert np.abs(z - 0.8 * np.sin(x / 3) * np.cos(y / 4)).max() < 0.005
        assert x[:, -1].min() > -2


class TestLeader:
    def test_they_run_to_keep_up_and_stand_round_it_when_it_stops(self):
        scene = CrowdScene(area(0, 0, 4), leader=lambda t: (6 + 2.2 * min(t, 12), 0, 0), count=50)
        positions = Run(scene).play(22).column("position")
        assert speeds(positions)[200:280].mean() == pytest.approx(2.2, rel=0.1)
        assert np.ptp(positions[280, :, 1]) > 4
        distances = np.linalg.norm(positions[-1] - (32.4, 0, 0), axis=1)
        assert 0.8 < distances.min() < 2.5 < distances.max() < 10
        assert closest(positions) > 0.4
        assert not speeds(positions)[-24:].any()


class TestFear:
    def test_they_part_before_a_predator_and_come_back_to_their_goal(self):
        scene = CrowdScene(area(0, 9, 3), area(0, 0, 4), count=30)
        positions = Run(scene, predators=lambda t: [(3 * t - 48, 0, 0)]).play(40).column("position")
        predator = np.outer(3 * np.arange(len(positions)) / 24 - 48, [1, 0, 0])
        assert np.linalg.norm(positions - predator[:, None], axis=2).min() > 2
        assert np.median(speeds(positions).max(axis=0)) > 2.4
        assert np.abs(positions[-1, :, :2]).max() < 4.4

    def test_they_walk_round_a_predator_that_lies_still(self):
        scene = CrowdScene(area(0, 12, 2), area(0, -10, 3), count=10, fear_radius=3.0)
        positions = Run(scene, predators=lambda t: [(0, 0, 0)]).play(28).column("position")
        assert np.linalg.norm(positions, axis=2).min() > 2.9
        assert positions[-1, :, 1].max() < -6.7

    def test_fear_spreads_a_little_beyond_those_who_see_the_predator(self):
        scene = CrowdScene(area(0, 0, 6), count=200, fear_radius=2.0)
        run = Run(scene, predators=lambda t: [(0, 0, 0)]).play(0.5)
        distances, afraid = (
            np.hypot(*run.column("position")[0, :, :2].T),
            run.solver.agents.fear > 0,
        )
        assert afraid[distances < 1.9].all()
        assert 2.3 < distances[afraid].max() < 6

    def test_they_run_from_a_blast_and_then_go_on(self):
        scene = CrowdScene(area(0, 0, 3), area(20, 0, 4), count=20)
        run = Run(scene, **blast(scene, 2, x=10)).play(12)
        eastward = run.column("velocity")[..., 0]
        assert eastward[47].min() > 0.5
        assert np.median(eastward[24 * 4]) < -2
        assert np.median(eastward[-1]) > 0.9


class TestMovingColliders:
    @pytest.mark.parametrize("is_mesh", [False, True])
    @pytest.mark.parametrize(
        "path",
        [
            lambda t: pose((5 * t - 14, 0, 0.8), (2, 1, 0.8)),
            lambda t: pose((20 * max(t - 1, 0) - 8, 0, 0.8), (2, 1, 0.8)),
            lambda t: pose((0, 0, 1), (4, 0.05, 0.1), turn=t),
        ],
        ids=["car", "without_warning", "boom"],
    )
    def test_nobody_enters_one(self, path, is_mesh):
        scene = CrowdScene(area(0, 0, 5), boxes=[path], count=60)
        if is_mesh:
            cube = box((0, 0, 0), (1, 1, 1))
            scene.job.static[colliders.KINDS][0, 0] = colliders.MESH
            scene.job.static[colliders.vertices(0)] = cube.points.astype("f4")
            scene.job.static[colliders.triangles(0)] = cube.triangles.astype("i4")
        positions = Run(scene).play(5).column("position")
        poses = [path(frame / 24) for frame in range(len(positions))]
        assert min(box_distance(positions[0], each).min() for each in poses) < 0
        assert min(box_distance(*both).min() for both in zip(positions, poses, strict=True)) > 0.1
        assert closest(positions[-12:]) > 0.35

    def test_they_step_out_of_a_slow_ones_way_and_are_not_shoved(self):
        scene = CrowdScene(area(0, 0, 4), boxes=[lambda t: pose((2 * t - 12, 0, 1))], count=40)
        run = Run(scene).play(10)
        positions = run.column("position")
        assert np.abs(positions[-1, np.abs(positions[-1, :, 0]) < 4, 1]).min() > 1.2
        assert sideways(positions, run.column("heading")) < 0.15

    def test_one_overhead_is_ignored(self):
        scene = CrowdScene(area(0, 0, 3), boxes=[lambda t: pose((4 * t - 8, 0, 3.2))], count=20)
        assert not speeds(Run(scene).play(4).column("position")).any()


def busy(fps=24.0, movers=True, count=40):
    """Return a group in which all that has a state is at work."""
    boxes = door_poses(3, 12) + [lambda t: pose((2 * t - 9, 5, 1))] * movers
    half = 0.7 * count**0.5
    first = CrowdScene(area(0, 2 + half, half), area(0, -5, 3), boxes, count=count)
    second = CrowdScene(
        area(0, -8, 2), [], boxes, None, lambda t: (0, t, 0), count=15, enter_time=4.0
    )
    more = blast(first, 3, x=8) if movers else {}
    return Run(first, second, fps=fps, predators=lambda t: [(3 * t - 15, -6, 0)], **more)


class TestRepeatable:
    @pytest.mark.parametrize("fps", [12, 30, 60])
    def test_the_frame_rate_changes_nothing(self, fps, monkeypatch):
        monkeypatch.setattr(gaits, "_build", lambda _: Build())  # Clips are made of frames.
        usual, other = (busy(rate, False).play(6).column("position")[::rate] for rate in (24, fps))
        np.testing.assert_allclose(other, usual, atol=1e-4)

    @pytest.mark.parametrize("fps", [24.0, 25.0])
    def test_a_restored_solver_goes_on_bit_for_bit(self, fps):
        whole, resumed = busy(fps).play(3.1), busy(fps)
        resumed.solver.restore(whole.solver.state())
        resumed.frame = whole.frame
        last, again = (run.play(3).outputs[-1] for run in (whole, resumed))
        assert all(last[name].tobytes() == again[name].tobytes() for name in last)

    def test_the_number_of_threads_changes_nothing(self, monkeypatch):
        outputs = []
        for threads in (1, 5, 64):
            monkeypatch.setattr(pool, "THREADS", threads)
            last = busy(count=5000).play(0.5).outputs[-1]
            outputs.append({name: array.tobytes() for name, array in last.items()})
        assert outputs[0] == outputs[1] == outputs[2]


def test_a_walk_faster_than_the_run_is_refused():
    with pytest.raises(InputError, match="speed is above run_speed"):
        KIND.check(CrowdScene(speed=3.0, run_speed=2.0).chunk())
