"""The playhead follows a bake, and the timeline's line tells its frames. See tests/window too."""

import time

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.blender.base import run_timer
from procanim_addon.ui.base import select_only
from procanim_addon.ui.simulation import cache_line, playhead, running, status_cache
from support.gates import Gate
from support.helpers import empty


def poll_until(condition):
    while not condition():
        time.sleep(run_timer.tick() or 0)
        playhead.tick()
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)  # As a window would.


def line():
    status_cache.refresh()
    return [span[1:] for span in cache_line.spans(bpy.context)]


@pytest.fixture
def flock(scene):
    scene.frame_end = 40
    leader = empty("Leader", {1: (0, 0, 0), 40: (9, 0, 0)})
    select_only(bpy.context, obj := api.add("flock", count=5, leader=leader))
    scene.frame_set(2)
    return obj


@pytest.fixture
def gate(flock):
    """Start a followed bake, which waits after about ten frames."""
    with Gate(10).holding() as gate:
        running.start_bake(flock, resume=False)
    playhead.start()
    assert not playhead.is_following(), "It moves the artist's playhead unasked"
    bpy.ops.procanim.follow_bake()
    yield gate
    gate.open()
    poll_until(lambda: not running.busy() and not playhead.is_following())
    playhead.follow(False)


def test_the_playhead_follows_and_goes_back(scene, flock, gate):
    poll_until(lambda: scene.frame_current >= 10)
    newest = baking.runs()[0].finished_frames[-1]
    assert scene.frame_current <= newest <= 12
    assert line() == [("to bake", 1, 40), ("baking", 1, newest)]
    gate.open()
    poll_until(lambda: not playhead.is_following())
    assert (scene.frame_current, api.status(flock).state) == (2, "baked")


def test_scrubbing_takes_the_playhead_until_the_button_gives_it_back(scene, gate):
    scene.frame_set(5)
    poll_until(lambda: len(baking.runs()[0].finished_frames) >= 10)
    assert (scene.frame_current, playhead.is_following()) == (5, False)
    bpy.ops.procanim.follow_bake()
    poll_until(lambda: scene.frame_current >= 10)


def test_a_move_that_has_no_key_yet_is_not_lost(scene, gate):
    prop = empty("Prop", {1: (0, 0, 0), 40: (9, 0, 0)})
    scene.frame_set(2)
    prop.location.z = 3
    while playhead.tick():
        time.sleep(run_timer.tick())
    assert (scene.frame_current, prop.location.z) == (2, 3)


def test_the_line_shows_the_frames_where_they_play(flock):
    assert line() == [("to bake", 1, 40)]
    api.bake(flock)
    assert line()[1:] == [("baked", 1, 40)]
    (api.status(flock).folder / "points_7.ply").unlink()
    assert line()[1:] == [("baked", 1, 6), ("baked", 8, 40)]
    api.update(flock, count=6, time_offset=10, playback_speed=2)
    assert line() == [("to bake", 11, 30), ("out of date", 11, 13), ("out of date", 15, 30)]
