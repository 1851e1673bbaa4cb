"""Demands as people type them, and words learnt from a few marks."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters import generated, quaternions
from procanim_addon.core.characters.clips import Clip, Mark
from procanim_addon.core.characters.words.annotations import annotate
from procanim_addon.core.characters.words.demands import (
    Demand,
    parse,
    require_examples,
    word,
    written,
)
from support import mocap
from support.word_truth import TAUGHT, balanced_accuracy, lesson, true_marks, truth

pytestmark = pytest.mark.each_bpy

FIGURE = generated.figure()
CLIPS = {clip.name: clip for clip in generated.clips(24)}
WHOLE = [Mark(name, name) for name in ("walk", "run", "stand", "wave", "jump")]
MEANT = [Demand(1, 48, ("walk",)), Demand(49, 96, ("run", "wave"), ("jump",))]


@pytest.mark.parametrize(
    "text",
    [
        "1-48 walk; 49-96 run wave -jump",
        "1 - 48: Walk, 49 to 96: RUN and wave, not jump.",
        "\ufeff1\u201348\u00a0walk\r\n\r\n49\u201496\trun + wave \u2212jump;\n",
        "frames 1..48 walk, then from 49 to 96 run & wave but no jump",
        "walk 1-48, run wave without jump 49-96",
        "\uff11\uff0d\uff14\uff18\u3000walk\uff1b49-96 run run wave !jump",
    ],
)
def test_a_demand_is_read_however_it_is_typed(text):
    assert parse(text) == MEANT


def test_single_and_negative_frames_and_other_scripts_are_written_back():
    demands = parse("-10--5 БЕГ; 7 चलना; -3, 20-30 side-step -走る")
    assert demands == [
        Demand(-10, -5, ("бег",)),
        Demand(7, 7, ("चलना",)),
        Demand(-3, -3, ("side-step",), ("走る",)),
        Demand(20, 30, ("side-step",), ("走る",)),
    ]
    assert parse(written(demands)) == demands
    assert parse(" ;\n") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("walk", "no frames for 'walk'"),
        ("1-48 walk; 49-96", "no word for '49-96'"),
        ("48-1 walk", "Did you mean '1-48'"),
        ("1-48 - walk", "at '-'"),
        ("49- run", "at '49-'"),
        ("1-48 run or walk", "at 'or'"),
        ("1-48 walk not", "at 'not'"),
        ("1.5-3 walk", "'1.5', which is not a frame"),
        ("1,000-2,000 walk", "'1,000', which is not a frame"),
        ("1 48 walk", "'1 48', which is not a frame"),
        ("1-48 run -run", "wants and forbids 'run' on frames 1-48"),
        ("1-48 run; 48-60 no run", "wants and forbids 'run' on frame 48"),
    ],
)
def test_a_demand_that_cannot_be_read_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_a_word_has_one_form_that_a_demand_can_spell():
    assert word(" Cafe\u0301 ") == word("CAFÉ") == parse("1 Café")[0].wanted[0]
    for text, message in [
        ("", "empty"),
        ("side step", "side_step"),
        ("-a", "letter"),
        ("No", "no"),
    ]:
        with pytest.raises(InputError, match=message):
            word(text)


def test_a_demanded_word_needs_an_example():
    marks = [Mark("a", "Walk"), Mark("a", "jump", holds=False)]
    require_examples(parse("1-9 walk"), marks)
    with pytest.raises(InputError, match=r"'wlak'.*Did you mean 'walk'"):
        require_examples(parse("1-9 wlak"), marks)
    with pytest.raises(InputError, match="'jump', which has no examples"):
        require_examples(parse("1-9 walk -jump"), marks)


def guessed(marks, clips=None, skeleton=FIGURE, fps=24):
    found, notices = annotate(skeleton, list(clips or CLIPS.values()), marks, fps)
    assert notices == []
    return {clip.name: clip.words for clip in found}


def shares(words, name):
    return {word: holds.mean() for word, holds in words[name].items() if holds.any()}


def with_arm_of(base, donor, name):
    arm, rotations = FIGURE.below(FIGURE.roles["right_shoulder"]), base.rotations.copy()
    rotations[:, arm] = donor.rotations[len(donor) // 2, arm]
    return replace(base, name=name, rotations=rotations)


def stooped(clip, name):
    spine, rotations = FIGURE.roles["spine"], clip.rotations.copy()
    bow = quaternions.about(np.cross(quaternions.UP, FIGURE.forward), 0.4)
    rotations[:, spine] = quaternions.product(bow, rotations[:, spine])
    return replace(clip, name=name, rotations=rotations)


def test_clips_labelled_whole_teach_the_others():
    words = guessed(WHOLE)
    for gait in ("walk", "run"):
        for side in ("left", "right"):
            assert shares(words, f"{gait}_{side}") == {gait: 1}
    # The standing in the jump and the wave keeps its label, but does not teach the word.
    assert words["jump"]["jump"].all()
    assert shares(words, "stand") == {"stand": 1}
    stop = words["walk_stop"]
    assert (stop["walk"][0], stop["walk"][-1], stop["stand"][0], stop["stand"][-1]) == (1, 0, 0, 1)


def test_words_combine_though_no_example_has_both():
    both = with_arm_of(CLIPS["run_left"], CLIPS["wave"], "both")
    words = guessed(WHOLE, [*CLIPS.values(), both])
    assert shares(words, "both") == {"run": 1, "wave": 1}
    assert shares(words, "wave") == {"stand": 1, "wave": 1}


@pytest.mark.parametrize("gait", ["walk", "run"])
def test_one_range_of_one_word_finds_its_other_occurrences(gait):
    words = guessed([Mark(f"{gait}_left", gait, (3, 20))])
    for name in (
        "walk",
        "walk_left",
        "walk_right",
        "run",
        "run_left",
        "run_right",
        "stand",
        "jump",
    ):
        assert words[name][gait].mean() == name.startswith(gait), name


def test_marks_stand_exactly_and_the_later_one_wins():
    late = replace(CLIPS["walk"], frames=CLIPS["walk"].frames + 100)
    marks = [Mark("walk", "Walk"), Mark("walk", "walk", (105, 109), False)]
    marks += [Mark("walk", "walk", (107, 107)), Mark("run", "walk", (4, 4))]
    words = guessed(marks, [late, CLIPS["run"]])
    assert late.frames[~words["walk"]["walk"]].tolist() == [105, 106, 108, 109]
    assert words["run"]["walk"][3]


def test_a_correction_moves_the_guesses_on_other_clips():
    clips = [*CLIPS.values(), stooped(CLIPS["walk"], "a"), stooped(CLIPS["walk_left"], "b")]
    assert guessed(WHOLE, clips)["b"]["walk"].all()
    words = guessed([*WHOLE, Mark("a", "walk", (5, 15), holds=False)], clips)
    assert not words["b"]["walk"].any()
    assert words["walk_left"]["walk"].all()


def test_a_manner_is_learnt_beside_the_gait():
    clips = [*CLIPS.values(), stooped(CLIPS["walk"], "a"), stooped(CLIPS["walk_left"], "b")]
    words = guessed([*WHOLE, Mark("a", "walk"), Mark("a", "sad")], clips)
    assert shares(words, "b") == {"walk": 1, "sad": 1}
    assert shares(words, "walk_left") == {"walk": 1}


def test_turns_are_told_apart():
    twins = [replace(CLIPS[f"walk_{side}"], name=side) for side in ("left", "right")]
    marks = [Mark("walk", "walk"), Mark("walk_left", "turn_left"), Mark("walk_right", "turn_right")]
    words = guessed(marks, [*CLIPS.values(), *twins])
    for side, other in (("left", "right"), ("right", "left")):
        assert words[side][f"turn_{side}"][len(twins[0]) // 2]
        assert not words[side][f"turn_{other}"][len(twins[0]) // 2]


def test_guesses_ignore_position_heading_size_and_rest_pose():
    # Another rest pose: the arms and all below them are turned about their shoulders.
    heads, tails = FIGURE.heads.copy(), FIGURE.tails.copy()
    rest = np.tile(quaternions.IDENTITY, (len(heads), 1))
    for side in ("left", "right"):
        arm, pivot = FIGURE.below(bone := FIGURE.roles[f"{side}_shoulder"]), FIGURE.heads[bone]
        rest[arm] = quaternions.about(FIGURE.forward, 0.9)
        for points in (heads, tails):
            points[arm] = pivot + quaternions.rotate(rest[arm], points[arm] - pivot)
    other = replace(FIGURE, heads=3 * heads, tails=3 * tails)
    moved = []
    for index, clip in enumerate(CLIPS.values()):
        turn = quaternions.yaw(index)
        orientations = FIGURE.pose(clip.root, clip.rotations).orientations
        orientations = quaternions.product(
            quaternions.product(turn, orientations), quaternions.inverse(rest)
        )
        root = 3 * quaternions.rotate(turn, clip.root) + (1000, -50, index)
        moved.append(replace(clip, root=root, rotations=other.local(orientations)))
    np.testing.assert_equal(guessed(WHOLE, moved, other), guessed(WHOLE))


@pytest.mark.parametrize("fps", [12, 60])
def test_guesses_ignore_the_frame_rate(fps):
    usual, words = guessed(WHOLE), guessed(WHOLE, generated.clips(fps), fps=fps)
    for name in CLIPS:
        assert shares(words, name) == pytest.approx(shares(usual, name), abs=0.08)


def test_marks_that_cannot_be_used_are_named_and_the_rest_still_teach():
    marks = [*WHOLE, Mark("run", "hop", (500, 600)), Mark("gone", "swim"), Mark("run", "a b")]
    single = CLIPS["stand"].rows(slice(1))
    clips, notices = annotate(FIGURE, [*CLIPS.values(), replace(single, name="pose")], marks, 24)
    assert len(notices) == 4
    for part in ("frames 500-600 of 'run'", "'hop' has no examples", "'swim' has no", "'a b'"):
        assert any(part in notice for notice in notices)
    assert sorted(clips[-1].words) == sorted(mark.word for mark in WHOLE)
    assert clips[-1].words["stand"].tolist() == [True]


def test_a_skeleton_with_only_legs_has_words_too():
    roles = {r: b for r, b in FIGURE.roles.items() if r.endswith(("root", "hip", "knee", "foot"))}
    assert shares(guessed(WHOLE[:3], skeleton=replace(FIGURE, roles=roles)), "run_left") == {
        "run": 1
    }


def test_scikit_learn_is_not_loaded_while_there_is_nothing_to_train():
    script = """
import sys
from procanim_addon.core.characters.words import demands
assert "numpy" not in sys.modules
from procanim_addon.core.characters import generated
from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.characters.words import annotations
from procanim_addon.core.solvers.motion.transplanting import transplants
figure, clips = generated.figure(), generated.clips(12)[:1]
annotations.annotate(figure, clips, [], 12)
clips, _ = annotations.annotate(figure, clips, [Mark("walk", "walk")], 12)
transplants.transplanted(figure, clips, [], demands.parse("1-9 walk"), 12)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


@mocap.needed
@pytest.mark.parametrize("whole", [(), tuple(TAUGHT)])
def test_walk_run_and_jump_are_found_in_the_other_captured_clips(whole):
    marks = lesson(TAUGHT, whole)
    clips, _ = annotate(mocap.skeleton(), mocap.clips(), marks, 24)
    for name in TAUGHT:
        assert balanced_accuracy(mocap.skeleton(), clips, marks, name) >= 0.9, name


def joined(skeleton, clips):
    """Join clips end to end, each from the position and heading at which the last one stopped."""
    roots, rotations, position, heading = [], [], np.zeros(3), 0.0
    for clip in clips:
        facing = skeleton.pose(clip.root, clip.rotations).facing()
        turn = quaternions.yaw(heading - facing[0])
        roots.append(position + quaternions.rotate(turn, clip.root - clip.root[0] * (1, 1, 0)))
        rotations.append(clip.rotations.copy())
        rotations[-1][:, 0] = quaternions.product(turn, clip.rotations[:, 0])
        position = (2 * roots[-1][-1] - roots[-1][-2]) * (1, 1, 0)
        heading += facing[-1] - facing[0]
    root = np.concatenate(roots)
    return Clip("take", root, np.concatenate(rotations), np.arange(len(root)))


@mocap.needed
def test_a_few_ranges_of_one_long_take_teach_the_rest_of_it():
    skeleton, clips = mocap.skeleton(), mocap.clips(mocap.WALKS + mocap.RUNS + mocap.JUMPS)
    take = joined(skeleton, clips)
    starts = dict(zip((c.name for c in clips), np.cumsum([0, *map(len, clips)]), strict=False))
    ranges = [("walk", "16_15", 20, 60), ("run", "16_35", 5, 28), ("jump", "16_01", 20, 39)]
    marks = [Mark("take", w, (starts[clip] + a, starts[clip] + b)) for w, clip, a, b in ranges]
    for name, holds in guessed(marks, [take], skeleton)["take"].items():
        true = np.concatenate([truth(skeleton, clip)[name] for clip in clips])
        assert (holds[true].mean() + (~holds[~true]).mean()) / 2 >= 0.9, name


@mocap.needed
def test_a_captured_wave_is_found_in_another_performer_and_in_no_gait():
    skeleton, clips = mocap.skeleton(), mocap.clips()
    marks = lesson(TAUGHT, ("walk", "run"))
    traffic = marks + true_marks(skeleton, *mocap.clips(["14_24"]), "wave")
    found, _ = annotate(skeleton, clips, traffic, 24)
    assert balanced_accuracy(skeleton, found, traffic, "wave") >= 0.9
    words = guessed([*marks, Mark("141_16", "wave")], clips, skeleton)
    assert [name for name in words if words[name]["wave"].any()] == sorted(mocap.WAVES)
