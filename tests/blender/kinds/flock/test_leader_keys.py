"""What Blender plays from a leader's keys, against Catmull-Rom in its Hermite form."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from procanim_addon.blender.base import compat
from procanim_addon.blender.kinds.flock.leader import key_path, new_leader
from procanim_addon.core.base.errors import InputError
from procanim_addon.core.solvers.flock.leader_file import LeaderPath

pytestmark = pytest.mark.each_bpy

POSITIONS = np.array([[0, 0, 1], [4, 1, 2], [4, 1, 2], [-3, 5, 0], [0, 0, 1]], dtype=float)
EVEN = LeaderPath(np.arange(5.0), POSITIONS)
# The short segments, one of them at the seam, have their handles shortened.
UNEVEN = LeaderPath(np.array([2.0, 2.2, 5.0, 5.3, 8.0]), POSITIONS)


@pytest.fixture
def scene():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    return bpy.context.scene


def played(obj, frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
    return obj.matrix_world.copy()


def catmull_rom(path, segment, u):
    """Return (seconds from the start, x, y, z) at u along a segment of the repeating path."""
    keys = np.column_stack([path.times - path.times[0], path.positions])

    def point(i):
        loop, key = divmod(i, len(keys) - 1)
        return keys[key] + (loop * keys[-1, 0], 0, 0, 0)

    p0, p1, p2, p3 = (point(segment + i) for i in (-1, 0, 1, 2))
    t1, t2 = (p2 - p0) / 2, (p3 - p1) / 2
    shorten = min(1, 3 * (p2 - p1)[0] / (t1 + t2)[0])
    smoothstep = 3 * u**2 - 2 * u**3
    return p1 + smoothstep * (p2 - p1) + shorten * u * (1 - u) * ((1 - u) * t1 - u * t2)


@pytest.mark.parametrize("path", [EVEN, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize("endless", [False, True])
def test_blender_plays_the_catmull_rom_curve(scene, path, endless):
    scene.frame_start, scene.render.fps, scene.render.fps_base = 10, 30, 1.001
    leader = new_leader(path, 3, scene, "Leader", endless=endless)
    for segment in range(-4, 20) if endless else range(12):
        for u in (0, 0.13, 0.5, 0.91):
            seconds, *position = catmull_rom(path, segment, u)
            frame = 10 + seconds * 30 / 1.001
            assert_allclose(played(leader, frame).translation, position, atol=2e-4)


def test_the_leader_holds_outside_its_loops(scene):
    leader = new_leader(EVEN, 2, scene, "Leader")
    assert leader.animation_data.action.frame_range[1] == 193
    assert new_leader(UNEVEN, 1, scene, "Other").animation_data.action.frame_range[1] == 145
    for frame in (-20, 193, 230):
        assert_allclose(played(leader, frame).translation, POSITIONS[0], atol=1e-6)


@pytest.mark.parametrize("endless", [False, True])
def test_full_turns_go_on_the_short_way_round(scene, endless):
    half = np.radians([0, 90, -180, 270, 0]) / 2
    rotations = np.column_stack([np.cos(half), 0 * half, 0 * half, np.sin(half)])
    path = LeaderPath(EVEN.times, POSITIONS, rotations)
    leader = new_leader(path, 3, scene, "Leader", endless=endless)
    for frame in np.arange(1, 289, 1.5):
        angle = np.radians(90 * (frame - 1) / 24)
        forward = played(leader, frame).col[0][:3]
        # A cubic through keys 90 degrees apart strays about a degree from a steady turn.
        assert_allclose(forward, (np.cos(angle), np.sin(angle), 0), atol=0.02)


def test_keying_again_replaces_the_path(scene):
    leader = new_leader(UNEVEN, 1, scene, "Leader", endless=True)
    played(leader, 5)
    key_path(leader, EVEN, 1, scene)
    assert [len(curve.keyframe_points) for curve in compat.fcurves(leader)] == [5, 5, 5]
    assert_allclose(played(leader, 25).translation, POSITIONS[1], atol=1e-6)
    assert_allclose(played(leader, 121).translation, POSITIONS[0], atol=1e-6)


@pytest.mark.parametrize(
    ("times", "loops", "message"),
    [
        *[(range(5), n, "whole number") for n in (0, -1, 1.5, "2", True, None, np.nan, np.inf)],
        (range(5), 10**30, "limit is 500,000"),
        (range(5), 20_000, "Blender stops at"),
        ((0, 1, 1.0001, 2, 3), 1, "1 s and 1.0001 s are too close"),
        # Far enough apart in the first loop, but not in float32 at frame 600,000.
        ((0, 1, 1.0005, 2, 100), 250, "1 s and 1.0005 s are too close"),
    ],
)
def test_a_refusal_leaves_nothing_behind(scene, times, loops, message):
    with pytest.raises(InputError, match=message):
        new_leader(LeaderPath(np.array(times, dtype=float), POSITIONS), loops, scene, "Leader")
    assert not bpy.data.objects
    assert not bpy.data.actions
