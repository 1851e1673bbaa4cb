"""How those who flee find their way out."""

from support.route_rig import CrowdScene, door_poses, heightfield, pose
from support.steering_rig import Run, area, blast, closest, speeds


def room(door=1.5):
    """Return the walls round x from -6 to 6 and y from 0 to 12, with a door at the origin."""
    sides = [pose((x, 6, 1.5), (0.1, 6, 1.5)) for x in (-6, 6)]
    return [*door_poses(door, 12), *sides, pose((0, 12, 1.5), (6, 0.1, 1.5))]


def test_a_room_empties_after_a_blast_and_resumes_bit_for_bit():
    scenes = (CrowdScene(area(0, 6, 5), [], room(), count=30) for _ in range(2))
    whole, resumed = (Run(scene, **blast(scene, 1, x=1, y=4)) for scene in scenes)
    resumed.solver.restore(whole.play(6.1).solver.state())
    resumed.frame = whole.frame
    last, again = (run.play(3).outputs[-1] for run in (whole, resumed))
    assert all(last[name].tobytes() == again[name].tobytes() for name in last)
    positions = whole.play(21).column("position")
    assert positions[-1, :, 1].max() < -3
    assert closest(positions) > 0.39
    assert not speeds(positions)[-12:].any()


def test_nobody_goes_back_in_until_all_are_out_of_a_room_on_a_small_ground():
    ground = heightfield(lambda x, y: 0 * x, 16, 2)
    scene = CrowdScene(area(0, 6, 4), area(0, 8, 3), room(1.2), ground, count=25)
    inside = Run(scene, **blast(scene, 1, y=9)).play(58).column("position")[..., 1] > 0
    assert inside.sum(axis=1).min() == 0
    assert inside[-1].sum() > 10


def test_they_leave_by_the_door_where_the_predator_is_not():
    far = [pose((0, 12, 0)) @ wall for wall in door_poses(1.5, 12)]
    scene = CrowdScene(area(0, 4.5, (3, 1)), [], room()[:-1] + far, count=10)
    positions = Run(scene, predators=lambda t: [(0, 0.5, 0)]).play(16).column("position")
    assert positions[-1, :, 1].min() > 12


def test_they_calm_down_in_a_room_with_no_door():
    scene = CrowdScene(area(0, 6, 4), [], room(0.01), count=15)
    run = Run(scene, **blast(scene, 0.5, y=6)).play(11)
    assert speeds(run.column("position")).max() > 2
    assert not run.solver.agents.fear.any()
