"""Agents between a moving collider and what it would pin them against."""

import pytest

from support.route_rig import CrowdScene, pose
from support.steering_rig import Run, area, box_distance, closest, speeds

WALL = pose((0, 0, 1), (12, 0.05, 1))


def press(speed, half_width, side=1, turn=0.0):
    return lambda t: pose((0, side * max(6 - speed * t, 1.06), 1), (half_width, 1, 1), turn)


@pytest.mark.parametrize(
    ("boxes", "start"),
    [
        ([WALL, press(1.5, 5)], area(0, 1.5, (4, 1.2))),
        ([WALL, press(6, 2)], area(0, 1.5, (4, 1.2))),
        ([WALL, press(4, 2, turn=0.3)], area(0, 1.5, (4, 1.2))),
        ([WALL, pose((2.1, 4, 1), (0.05, 4, 1)), press(2, 2)], area(0, 1.5, (1.8, 1.2))),
        ([press(5, 3, side) for side in (1, -1)], area(0, 0, (3, 1.2))),
    ],
    ids=["wide", "fast", "askew", "into_a_corner", "two_that_close"],
)
def test_they_get_out_sideways(boxes, start):
    positions = Run(CrowdScene(start, [], boxes, count=12)).play(5).column("position")
    for box in boxes:
        poses = [box(frame / 24) if callable(box) else box for frame in range(len(positions))]
        assert min(box_distance(*both).min() for both in zip(positions, poses, strict=True)) > 0.1
    assert speeds(positions).max() < 12
    assert closest(positions[-12:]) > 0.35


def test_one_that_stops_short_shoves_nobody():
    boxes = [WALL, lambda t: pose((0, max(4 - t, 2.5), 1), (6, 1, 1))]
    scene = CrowdScene(area(0, 0.5, (2, 0.2)), [], boxes, count=3)
    run = Run(scene).play(3)
    assert speeds(run.column("position")).max() <= run.solver.agents.run_speed.max()
