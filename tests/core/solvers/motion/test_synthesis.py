"""Whole motions: paths, constraints, demands, feet and transitions."""

import functools
import math
from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.characters import contacts, generated, limbs, quaternions
from procanim_addon.core.solvers.motion.request import Constraint, MotionRequest, Transplant
from procanim_addon.core.solvers.motion.synthesis import synthesise
from support import mocap
from support.motion_rig import (
    DEFAULTS,
    FPS,
    circle,
    jumps,
    library,
    line,
    off_path,
    on_both,
    s_curve,
    skate,
    slide,
    speeds,
    square,
)

pytestmark = pytest.mark.each_bpy

SHAPES = {
    "circle": (np.concatenate([circle(), circle()[:1]]), 600),
    "s_curve": (s_curve(), 230),  # Too fast to walk all of it.
    "square": (square(), 650),
}


@functools.cache
def following(name, shape, method="global"):
    path, frames = SHAPES[shape]
    return library(name).perform(frames, path, search=method)


@on_both
@pytest.mark.parametrize("method", ["local", "horizon", "global"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_root_keeps_to_the_path_and_arrives(name, shape, method):
    path, motion = SHAPES[shape][0], following(name, shape, method)
    errors = off_path(motion.root, path).mean(), np.linalg.norm(motion.root[-1, :2] - path[-1, :2])
    assert errors[0] < 0.25
    assert errors[1] < 0.15
    assert np.linalg.norm(path[:, None, :2] - motion.root[:, :2], axis=-1).min(axis=1).max() < 1.3
    assert [outcome.error for outcome in motion.report.outcomes] == pytest.approx(errors, abs=0.005)
    assert not motion.report.unmet


def sources(lib, motion):
    return lib.only(*(motion.report.clips[index] for index in set(motion.clip)))


@on_both
@pytest.mark.parametrize("shape", SHAPES)
def test_planted_feet_slide_no_more_than_in_the_clips(name, shape):
    lib, motion = library(name), following(name, shape)
    skeleton, used = lib.skeleton, sources(lib, motion)
    # Judged by the motion itself, and not by its own word on what is planted.
    down = contacts.planted(
        skeleton, replace(used[0], root=motion.root, rotations=motion.rotations), FPS
    )
    captured = [
        slide(skeleton, c.root, c.rotations, contacts.planted(skeleton, c, FPS)) for c in used
    ]
    assert (down == motion.planted).mean() > 0.93
    assert slide(skeleton, motion.root, motion.rotations, down) <= np.mean(captured)
    by_height = np.mean([skate(skeleton, c.root, c.rotations) for c in used])
    # The generated feet are perfectly still, so there the bound is a few millimetres a second.
    assert skate(skeleton, motion.root, motion.rotations) <= max(by_height, 0.003)


def test_without_planting_a_bend_slides_the_feet():
    lib = library("generated")
    loose, held = (
        lib.perform(400, square(), clips=lib.only("walk"), plant_feet=p) for p in (False, True)
    )
    assert skate(lib.skeleton, loose.root, loose.rotations) > 5 * skate(
        lib.skeleton, held.root, held.rotations
    )


@on_both
@pytest.mark.parametrize("shape", SHAPES)
def test_no_joint_jumps_more_across_a_transition_than_in_the_clips(name, shape):
    lib, motion = library(name), following(name, shape)
    across = motion.blending[1:] | motion.blending[:-1]
    assert across.sum() > 30
    # Several captures open with a glitch, which would make this too easy.
    captured = [jumps(lib.skeleton, clip.root[2:], clip.rotations[2:]) for clip in lib.clips]
    # One generated run is the fastest thing in those clips, so a stretched stride outdoes it.
    allowed = 1.0 if name == "cmu" else 1.12
    for kind, made in enumerate(jumps(lib.skeleton, motion.root, motion.rotations)):
        maximum = np.max([clip[kind].max(axis=0) for clip in captured], axis=0)
        maximum[0] += kind * DEFAULTS["bend"] / FPS  # The root is also turned on purpose.
        assert (made[across].max(axis=0) <= allowed * maximum + 1e-6).all()


@on_both
def test_a_ten_minute_wander_never_gets_stuck(name):
    motion = library(name).perform(600 * FPS, seed=3, search="horizon", wander_radius=8)
    every_two_seconds = np.linalg.norm(np.diff(motion.root[:: 2 * FPS, :2], axis=0), axis=1)
    assert every_two_seconds.min() > 1
    assert 5 < np.linalg.norm(motion.root[:, :2], axis=1).max() < 9
    assert speeds(motion.root).max() < 3
    assert len(set(motion.clip[-60 * FPS :])) > 1


def test_a_wander_that_no_clip_can_keep_up_says_so():
    lib = library("generated")
    assert "mostly stands" in lib.perform(100, clips=lib.only("stand")).report.notices[0]
    assert not lib.perform(100).report.notices


def test_a_seed_gives_one_wander():
    first, again, other = (library("generated").perform(200, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.rotations, again.rotations)
    assert np.array_equal(first.root, again.root)
    assert np.linalg.norm(first.root[-1] - other.root[-1]) > 1


@on_both
def test_one_straight_walk_and_one_straight_run_follow_an_s_curve(name):
    lib = library(name)
    two = lib.only(lib.walk, lib.run)
    motion = lib.perform(260, s_curve(), clips=two)
    assert {motion.report.clips[c].split()[0] for c in motion.clip} == {lib.walk, lib.run}
    assert off_path(motion.root, s_curve()).mean() < 0.25
    assert np.linalg.norm(motion.root[-1, :2] - (16, 0)) < 0.15
    stiff = lib.perform(260, s_curve(), clips=two, bend=0)
    assert off_path(stiff.root, s_curve()).mean() > 0.25
    assert "Raise Bend" in str(stiff.report.unmet[0])


def test_the_bend_is_bounded():
    lib = library("generated")
    motion = lib.perform(300, circle(1), closed=True, clips=lib.only("walk"), bend=0.5)
    facing = lib.skeleton.pose(motion.root, motion.rotations).facing()
    turn_rates = (facing[2 * FPS :] - facing[: -2 * FPS]) / 2
    assert 0.45 < np.abs(turn_rates).max() < 0.56  # The pelvis also swings.


@on_both
def test_walk_run_walk_is_met_by_root_speed(name):
    demand = "1-100 walk; 101-200 run; 201-300 walk"
    target = Constraint("Gate", "position", 300, (5 * math.cos(4.3), 5 * math.sin(4.3), 0))
    motion = library(name).perform(300, circle(), True, constraints=[target], annotations=demand)
    speed, running = speeds(motion.root), np.arange(300) // 100 == 1
    assert np.mean(np.where(running, speed > 2, (speed > 0.4) & (speed < 2))) >= 0.9
    assert off_path(motion.root, SHAPES["circle"][0]).mean() < 0.25
    assert np.linalg.norm(motion.root[-1, :2] - target.point[:2]) < 0.15


@on_both
def test_a_short_demand_is_not_given_up_and_a_forbidden_word_is_kept_out(name):
    lib = library(name)
    motion = lib.perform(330, line(100), speed=2.8, annotations="1-60 -run; 200-215 jump")
    lowest = lib.skeleton.pose(motion.root, motion.rotations).soles()[..., 2].min(axis=(1, 2))
    assert speeds(motion.root)[:54].max() < 2.2
    assert speeds(motion.root)[-20:].mean() > 2.2
    assert lowest[175:240].max() > 0.12
    assert not motion.report.unmet


@on_both
def test_run_and_wave_works_though_no_clip_holds_both(name):
    lib = library(name)
    demand = "1-60 run; 80-200 run wave"
    motion = lib.perform(200, circle(), closed=True, annotations=demand)
    pose = lib.skeleton.pose(motion.root, motion.rotations)
    raised = np.max(
        [
            pose.head(f"{s}_hand")[:, 2] - pose.head(f"{s}_shoulder")[:, 2]
            for s in ("left", "right")
        ],
        axis=0,
    )
    assert (speeds(motion.root)[80:] > 2).mean() > 0.9
    assert (raised[85:] > -0.05).mean() > 0.9
    assert raised[:50].max() < -0.05
    without = lib.perform(200, circle(), closed=True, annotations=demand, transplant=False)
    assert "No clip fits all its words" in str(without.report.unmet[0])


@on_both
def test_constraints_are_met_without_a_path(name):
    lib = library(name)
    motion = lib.perform(
        520,
        constraints=[
            Constraint("Start", "placement", 1, (1, 1, 0), heading=0.0),
            Constraint("Door", "placement", 150, (5, -3, 0), heading=-1.5),
            Constraint("Bell", "limb", 300, (0, -5, 1.5), limb="left_hand"),
            Constraint("Look", "heading", 400, heading=1.5),
            Constraint("Home", "position", 520, (0, 0, 0)),
        ],
    )
    pose = lib.skeleton.pose(motion.root, motion.rotations)
    assert (
        np.linalg.norm(motion.root[[0, 149, 519], :2] - [(1, 1), (5, -3), (0, 0)], axis=1).max()
        < 0.15
    )
    across = (pose.head("left_hip") - pose.head("right_hip"))[[0, 149, 399]]
    assert np.arctan2(-across[:, 0], across[:, 1]) == pytest.approx([0, -1.5, 1.5], abs=0.1)
    assert np.linalg.norm(pose.head("left_hand")[299] - (0, -5, 1.5)) < 0.1
    assert [outcome.name for outcome in motion.report.outcomes] == [
        "Start",
        "Start",
        "Door",
        "Door",
        "Bell",
        "Look",
        "Home",
    ]
    assert not motion.report.unmet


@on_both
@pytest.mark.parametrize(("frame", "clip_frame"), [(200, 30), (1, 1)])
def test_a_clip_frame_shows_at_its_frame(name, frame, clip_frame):
    lib = library(name)
    wanted = Constraint("Leap", "pose", frame, clip=lib.jump, clip_frame=clip_frame)
    motion = lib.perform(400, s_curve(), constraints=[wanted])
    (clip,) = lib.only(lib.jump)
    apart = quaternions.angle_between(motion.rotations[frame - 1], clip.rotations[clip_frame - 1])
    assert (motion.report.clips[motion.clip[frame - 1]], motion.clip_frame[frame - 1]) == (
        lib.jump,
        clip_frame,
    )
    assert apart[lib.skeleton.below(lib.skeleton.roles["spine"])].max() < 1e-6
    assert not motion.report.unmet


@mocap.needed
@pytest.mark.parametrize(("clip", "clip_frame"), [("16_01", 9), ("16_35", 23)])
def test_a_clip_frame_that_few_ways_lead_through_is_found(clip, clip_frame):
    wanted = Constraint("Pose", "pose", 200, clip=clip, clip_frame=clip_frame)
    motion = library("cmu").perform(400, s_curve(), constraints=[wanted], mirror=True)
    assert (motion.report.clips[motion.clip[199]], motion.clip_frame[199]) == (clip, clip_frame)


@on_both
def test_it_waits_between_two_targets_in_one_place_and_does_not_jump_or_gesture(name):
    waits = [Constraint(f"At {frame}", "position", frame, (4, 1, 0)) for frame in (120, 300)]
    motion = library(name).perform(340, constraints=waits)
    assert np.linalg.norm(motion.root[119:300, :2] - (4, 1), axis=1).max() < 0.4
    assert motion.root[:, 2].max() < np.median(motion.root[:, 2]) + 0.08
    pose = library(name).skeleton.pose(motion.root, motion.rotations)
    assert max(pose.head(f"{side}_hand")[:, 2].max() for side in ("left", "right")) < 1.1
    assert not motion.report.unmet


def test_with_preroll_and_no_path_it_comes_walking_to_its_first_position():
    start = Constraint("Start", "placement", 1, (5, 5, 0), heading=1.0)
    motion = library("generated").perform(60, constraints=[start], preroll=1.0)
    assert np.linalg.norm(motion.root[0, :2] - (5, 5)) < 0.15
    assert speeds(motion.root)[0] > 0.5
    assert not motion.report.unmet


def test_demands_that_overlap_get_their_transplant():
    lib = library("generated")
    motion = lib.perform(200, circle(), True, annotations="1-200 run; 80-200 wave")
    assert (speeds(motion.root) > 2).mean() > 0.9
    assert not motion.report.unmet
    adjoining = lib.perform(100, circle(), True, annotations="1-50 walk; 50-100 run")
    assert not adjoining.report.notices


@pytest.mark.parametrize(
    ("length", "given", "line_of_report"),
    [
        (4, {"annotations": "1-200 run"}, "The path runs out first"),
        (30, {"annotations": "1-200 walk"}, "loosen the demands"),
        (8, {"annotations": "150-900 walk"}, "(baked from 150 to 200)"),
        (8, {"constraints": [Constraint("Bin", "position", 100, (4, 1.5, 0))]}, "pulls the"),
        (12, {"constraints": [Constraint("Bin", "position", 200, (8, 0, 0))]}, "'Bin' asks for"),
    ],
)
def test_the_report_names_the_real_cause(length, given, line_of_report):
    outcomes = library("generated").perform(200, line(length), **given).report.outcomes
    assert line_of_report in " ".join(map(str, outcomes))


def test_a_transplant_of_a_clip_that_is_left_out_is_named():
    lib = library("generated")
    stub = replace(lib.only("wave")[0].rows(slice(3)), name="stub")
    request = MotionRequest(
        lib.skeleton, [*lib.only("walk"), stub], transplants=[Transplant("walk", "stub")]
    )
    (notice,) = synthesise(request, DEFAULTS, FPS, 1, 30).report.notices
    assert "of 'stub' onto 'walk' is not made" in notice


def test_what_cannot_be_met_is_named_with_its_error():
    lib = library("generated")
    constraints = [
        Constraint("Far", "position", 40, (30, 0, 0)),
        Constraint("High", "limb", 150, (35, 0, 4)),
        Constraint("Late", "position", 900),
        Constraint("Misspelt", "pose", 60, clip="wlak"),
        Constraint("Beyond", "pose", 60, clip="walk", clip_frame=500),
        Constraint("Air", "pose", 100, clip="jump", clip_frame=30),
        Constraint("Also", "pose", 101, clip="run", clip_frame=3),
    ]
    motion = lib.perform(200, line(60), constraints=constraints, annotations="300-400 run")
    unmet = {outcome.name: outcome for outcome in motion.report.unmet}
    assert unmet["Far"].error == pytest.approx(np.linalg.norm(motion.root[39, :2] - (30, 0)))
    assert unmet["High"].error > 1.5
    assert "900" in unmet["Late"].advice
    assert "'walk'" in unmet["Misspelt"].advice
    assert "Choose a frame" in unmet["Beyond"].advice
    assert len(unmet.keys() & {"Air", "Also"}) == 1
    assert {"The path's end", "The demand '300-400 run'"} < unmet.keys()
    assert off_path(motion.root, line(60)).mean() < 0.25


@on_both
def test_at_the_end_of_a_short_path_it_stands_or_else_holds(name):
    lib = library(name)
    motion = lib.perform(1200, line(6))
    assert np.linalg.norm(motion.root[300:, :2] - (6, 0), axis=1).max() < 0.35
    assert motion.root[:, 2].max() < motion.root[-1, 2] + 0.06  # No jumps to pass the time.
    assert not motion.report.unmet
    held = lib.perform(400, line(6), clips=lib.only(lib.walk))
    (short,) = held.report.unmet
    assert short.kind == "length"
    assert np.flatnonzero(np.diff(held.root[:, 0]))[-1] + 2 == 400 - short.error
    assert np.linalg.norm(held.root[-1, :2] - (6, 0)) < 0.15


def test_length_speed_and_preroll():
    lib = library("generated")
    short = lib.perform(200, line(8), length=120)
    assert np.linalg.norm(short.root[119, :2] - (8, 0)) < 0.15
    assert np.array_equal(short.root[119], short.root[199])
    paced = lib.perform(100, line(100), speed=3, preroll=2.0)
    assert speeds(paced.root).mean() == pytest.approx(3, rel=0.15)
    assert paced.root[0, 0] == pytest.approx(6, rel=0.2)
    brisk, hasty = (lib.perform(100, line(100), clips=lib.only("walk"), speed=s) for s in (1.4, 3))
    assert speeds(brisk.root).mean() == pytest.approx(1.4, rel=0.02)
    assert [[o.kind for o in motion.report.unmet] for motion in (brisk, hasty)] == [[], ["speed"]]
    assert len(lib.perform(1, line(8)).root) == 1


@pytest.mark.parametrize(
    ("fps", "size", "shift"), [(12, 1, 0), (60, 1, 1000), (24, 0.05, 0), (30, 8, 0)]
)
@on_both
def test_any_frame_rate_size_or_position_will_do(name, fps, size, shift):
    lib = library(name)
    names = ("16_15", "16_17", "16_35", "16_33", "walk", "walk_left", "run", "walk_stop")
    clips = mocap.clips(names[:4], fps) if name == "cmu" else generated.clips(fps)
    clips = [replace(c, root=c.root * size) for c in clips if c.name in names]
    skeleton = replace(
        lib.skeleton, heads=lib.skeleton.heads * size, tails=lib.skeleton.tails * size
    )
    path = s_curve() * size + (shift, 0, 0)
    motion = synthesise(
        MotionRequest(skeleton, clips, path=path), DEFAULTS, fps, 1001, 1000 + 11 * fps
    )
    assert off_path(motion.root, path).mean() < 0.1 * size
    assert np.linalg.norm(motion.root[-1, :2] - path[-1, :2]) < 0.05 * size


def test_a_limb_reaches_its_target_and_keeps_its_end_turned():
    lib = library("generated")
    (clip,), skeleton = lib.only("walk"), lib.skeleton
    bones = [skeleton.roles[f"left_{part}"] for part in ("hip", "knee", "foot")]
    rotations = clip.rotations.copy()
    rotations[:3] = quaternions.IDENTITY  # A straight leg must bend the right way.
    pose = skeleton.pose(clip.root, rotations)
    target = np.add(pose.head("left_foot"), (0.03, 0.02, 0.1))
    limbs.reach(
        pose, rotations, bones, target, np.array([1.0, 0, 0]), 0.2, pose.orientations[:, bones[2]]
    )
    after = skeleton.pose(clip.root, rotations)
    assert np.allclose(after.head("left_foot"), target, atol=1e-6)
    ends = after.orientations[:, bones[2]], pose.orientations[:, bones[2]]
    assert quaternions.angle_between(*ends).max() < 1e-6
    assert (after.head("left_knee")[:3, 1] < after.head("left_hip")[:3, 1] - 0.1).all()
