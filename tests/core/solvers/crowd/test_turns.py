"""Taking turns at gates."""

import numpy as np
import pytest

from procanim_addon.core.physics.navigation.gates import find_gates
from procanim_addon.core.solvers.crowd import gaits
from procanim_addon.core.solvers.crowd.agents import Build
from support.route_rig import CrowdScene, door_poses, pose
from support.steering_rig import Run, area, closest


def gates_among(boxes):
    run = Run(CrowdScene(area(0, 7, 1), area(0, -7, 1), boxes, count=1))
    return find_gates(run.solver.members[0].routes.terrain.grid, 1.8)


@pytest.mark.parametrize(("turn", "thickness"), [(0, 0.1), (0.6, 0.1), (0.3, 0.8)])
def test_a_door_is_a_gate(turn, thickness):
    (centre,), (axis,), (width,) = gates_among(door_poses(1.2, 30, turn, thickness))
    assert np.linalg.norm(centre) < 0.1 + thickness / 2
    assert abs(axis @ (-np.sin(turn), np.cos(turn))) > 0.99
    assert width == pytest.approx(1.2, abs=0.05)


def test_a_wide_door_and_a_row_of_posts_are_not():
    assert not len(gates_among(door_poses(2.5, 30)).widths)
    assert not len(gates_among([pose((1.5 * k, 0, 1), (0.1, 0.1, 1)) for k in range(-4, 5)]).widths)


def test_two_streams_pass_a_door_about_as_fast_as_one_and_resume_bit_for_bit():
    def start():
        doors = door_poses(1.4, 60)
        return Run(
            *(CrowdScene(area(0, y, 3), area(0, -2 * y, 4), doors, count=25) for y in (7, -7))
        )

    whole, resumed = start().play(14), start()
    resumed.solver.restore(whole.solver.state())
    resumed.frame = whole.frame
    last, again = (run.play(8).outputs[-1] for run in (whole, resumed))
    assert all(last[name].tobytes() == again[name].tobytes() for name in last)
    positions = whole.play(30).column("position")
    is_through = positions[..., 1] * positions[0, :, 1] < 0
    assert is_through[-1].all()
    assert is_through[28 * 24].reshape(2, -1).sum(axis=1).min() > 2  # Each side has had a turn.
    assert closest(positions) > 0.4


def test_horses_file_through_a_narrow_gate(monkeypatch):
    monkeypatch.setattr(gaits, "_build", lambda _: Build(0.35, 0.8, 1.8, 1.6, 9.0))
    scene = CrowdScene(area(0, 11, 8), area(0, -14, 8), door_poses(2, 60), count=24, seed=2)
    assert Run(scene).play(62).column("position")[-1, :, 1].max() < 0
