"""Cycles are found however their ends were sampled, and loop without a hitch."""

from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.characters import cycles, preparation
from procanim_addon.core.characters.footing.steadying import steadied
from procanim_addon.core.characters.generated.gaits import RUN, WALK
from support import mocap
from support.game_library import SKELETON, bent, in_place, stride_of, strides

pytestmark = pytest.mark.each_bpy


def joints(clip):
    return SKELETON.pose(clip.root, clip.rotations).heads


def off_the_truth(cycle, gait):
    """Return the worst RMS distance from the exact gait, over two seams."""
    phases = np.linspace(0, 2.2, 90)
    apart = joints(cycle.travelling(phases)) - joints(strides(phases, gait))
    return np.sqrt(np.sum(apart**2, axis=-1).mean(axis=-1)).max()


@pytest.mark.parametrize("gait", [WALK, RUN], ids=["walk", "run"])
@pytest.mark.parametrize("fps", [24, 30, 60, 120])
@pytest.mark.parametrize("gap", [-0.5, 0, 0.25, 0.5, 1, 1.7])
def test_a_cycle_is_found_whatever_the_gap_after_its_last_frame(gait, fps, gap):
    last = round(gait.period * fps)
    cycle = cycles.of(SKELETON, strides(np.arange(last + 1) / (last + gap), gait), fps)
    assert cycle.period * fps == pytest.approx(last + gap, abs=0.3)
    assert abs(cycle.shift) == pytest.approx(stride_of(gait), rel=0.02)
    assert cycle.turn == 0
    assert off_the_truth(cycle, gait) < 0.06


def test_a_cycle_that_stops_a_slow_frame_short_is_found_in_a_fast_scene():
    phases = np.arange(0, 25 / 26, 1 / 65)
    assert cycles.of(SKELETON, strides(phases), 60).period == pytest.approx(65 / 60, rel=0.01)


def test_a_last_pose_that_is_held_for_half_a_frame_does_not_linger():
    cycle = cycles.of(SKELETON, strides(np.minimum(np.arange(29) / 27.5, 1)), 24)
    assert cycle.period * 24 == pytest.approx(27.5, abs=0.15)
    assert off_the_truth(cycle, WALK) < 0.02


@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.parametrize("make", [strides, in_place])
def test_a_cycle_that_eases_into_its_seam_does_not_hesitate_there(fps, make):
    times = np.linspace(0, 1, round(1.2 * fps) + 1)
    rate = np.minimum(np.minimum(times, 1 - times) / 0.1, 1)
    phases = np.append(0, np.cumsum(rate[1:] + rate[:-1]))
    eased = preparation.grounded(SKELETON, make(phases / phases[-1]), fps)

    def slowest(clip):
        """Return the least that the joints move in a frame, as a fraction of the mean."""
        steps = np.linalg.norm(np.diff(cycles.shapes_of(SKELETON, clip), axis=0), axis=-1).mean(1)
        return steps.min() / steps.mean()

    even, looped = slowest(strides(times)), preparation.looped(SKELETON, eased, 12, fps)
    assert slowest(eased) < 0.4 * even
    assert slowest(looped) > 0.8 * even
    speeds = np.linalg.norm(np.diff(looped.root[:, :2], axis=0), axis=1)
    assert speeds.max() < 1.4 * speeds.min()


@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.parametrize("share", [0.25, 0.5, 0.8, 1.15, 1.5])
@pytest.mark.parametrize("make", [strides, in_place])
def test_a_piece_of_a_walk_is_no_cycle(fps, share, make):
    piece = make(np.arange(round(share * WALK.period * fps) + 1) / (WALK.period * fps))
    assert cycles.of(SKELETON, preparation.grounded(SKELETON, piece, fps), fps) is None


def test_half_a_swing_ends_where_it_began_and_is_no_cycle():
    still = in_place(np.zeros(25))
    half, whole = (
        bent(still, "", "left_hip", np.sin(np.linspace(0, k * np.pi, 25))) for k in (1, 2)
    )
    assert cycles.of(SKELETON, half, 24) is None
    assert cycles.of(SKELETON, whole, 24)


@mocap.needed
@pytest.mark.parametrize("fps", [24, 60])
def test_no_captured_take_is_a_cycle(fps):
    skeleton = mocap.skeleton()
    takes = (preparation.grounded(skeleton, clip, fps) for clip in mocap.clips(fps=fps))
    assert [take.name for take in takes if cycles.of(skeleton, take, fps)] == []


def test_a_cycle_that_turns_goes_round_a_circle():
    walk = cycles.of(SKELETON, strides(np.linspace(0, 1, 27)), 24)
    bend = replace(walk, turn=np.pi / 4).travelling(np.linspace(0, 1, 27))
    found = cycles.of(SKELETON, replace(bend, loop="auto"), 24)
    assert found.turn == pytest.approx(np.pi / 4, abs=1e-3)
    start, across, round_it = found.travelling(np.array([0.0, 4, 8])).root
    assert np.allclose(start, round_it, atol=0.01)
    assert np.linalg.norm(across - start) > 3


def test_feet_that_keep_to_no_one_speed_are_steadied_and_others_are_left_alone():
    def slip(cycle):
        clip = cycle.travelling(np.linspace(0, 1, 49))
        balls = SKELETON.pose(clip.root, clip.rotations).soles()[:, :, 1]
        low = balls[..., 2] < balls[..., 2].min() + 0.01
        return np.linalg.norm(np.diff(balls, axis=0), axis=-1)[low[1:] & low[:-1]].mean() * 48

    phases = np.linspace(0, 1, 27)
    good = cycles.of(SKELETON, strides(phases), 24)
    uneven = in_place(phases + 0.04 * np.sin(4 * np.pi * phases))
    travel = np.outer(phases * stride_of(WALK), SKELETON.forward)
    sloppy = cycles.closed(SKELETON, replace(uneven, root=uneven.root + travel), 24)
    assert steadied(SKELETON, good) is good
    assert slip(steadied(SKELETON, sloppy)) < 0.25 * slip(sloppy)
