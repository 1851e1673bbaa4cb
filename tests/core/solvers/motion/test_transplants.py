"""Arms and upper bodies on other clips' legs, and the classifier that judges them."""

from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters import generated, quaternions
from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.characters.words.annotations import annotate
from procanim_addon.core.characters.words.body import Body
from procanim_addon.core.characters.words.demands import parse
from procanim_addon.core.solvers.motion.request import PARTS, Transplant
from procanim_addon.core.solvers.motion.transplanting.plausibility import PlausibilityClassifier
from procanim_addon.core.solvers.motion.transplanting.transplants import transplanted
from support import mocap
from support import transplant_cases as cases
from support.word_truth import TAUGHT, lesson

pytestmark = pytest.mark.each_bpy

FIGURE = generated.figure()


@pytest.fixture(scope="module")
def clips():
    found, _ = annotate(FIGURE, generated.clips(24), generated.marks(), 24)
    return {clip.name: clip for clip in found if clip.name not in ("walk_start", "walk_stop")}


def made(clips, *asked, demand="", skeleton=FIGURE):
    return transplanted(skeleton, list(clips.values()), list(asked), parse(demand), 24)


def held(clip):
    return {word: holds.mean() for word, holds in clip.words.items() if holds.any()}


def reach(clip, skeleton=FIGURE):
    return Body.of(skeleton, clip, 24).reach


def changed(clip, base):
    differs = (clip.rotations != base.rotations).any(axis=(0, 2))
    return {role for role, bone in FIGURE.roles.items() if differs[bone]}


@pytest.mark.parametrize("part", PARTS)
def test_only_the_part_changes(clips, part):
    base = replace(clips["walk_left"], frames=clips["walk_left"].frames + 50)
    before = base.rotations.copy()
    (clip,), (verdict,), notices = made(
        clips | {base.name: base}, Transplant(base.name, "wave", part)
    )
    assert (verdict.name, verdict.accepted, notices) == (clip.name, True, [])
    assert (clip.name, clip.base) == (f"walk_left + {part.replace('_', ' ')} of wave", "walk_left")
    np.testing.assert_array_equal(base.rotations, before)
    np.testing.assert_array_equal(clip.root, base.root)
    np.testing.assert_array_equal(clip.frames, base.frames)
    lower = ~FIGURE.below(FIGURE.roles["spine"])
    np.testing.assert_array_equal(clip.rotations[:, lower], base.rotations[:, lower])
    moved = changed(clip, base)
    assert ("left_shoulder" in moved) == (part != "right_arm")
    assert ("right_shoulder" in moved) == (part != "left_arm")
    assert ("spine" in moved) == (part == "upper_body")
    # The wave is the right arm's, and the donor's "stand" is its legs'.
    assert held(clip) == ({"walk": 1} if part == "left_arm" else {"walk": 1, "wave": 1})


def test_a_gesture_leaves_with_the_arm_that_made_it(clips):
    (clip,), _, _ = made(clips, Transplant("wave", "stand", "right_arm"))
    assert held(clip) == {"stand": 1}


def test_a_short_stretch_loops_without_a_jump(clips):
    donor, (first, last) = clips["wave"], (25, 46)
    (clip,), _, _ = made(clips, Transplant("walk_left", "wave", "arms", (first, last)))
    bones = FIGURE.below(FIGURE.roles["right_shoulder"])

    def steps(rotations):
        return quaternions.angle_between(rotations[1:, bones], rotations[:-1, bones]).max(axis=1)

    assert len(clip) > 3 * (last - first)
    within = steps(donor.rotations[first - 1 : last])
    assert steps(clip.rotations).max() < 1.15 * within.max()
    assert steps(clip.rotations)[-24:].mean() > 0.8 * within.mean()


def test_one_frame_of_a_donor_is_a_held_pose_and_names_stay_unique(clips):
    asked = [Transplant("walk", "wave", "right_arm", (frame, frame)) for frame in (30, 35, 30)]
    new, _, _ = made(clips, *asked)
    assert [c.name for c in new] == ["walk + right arm of wave", "walk + right arm of wave (2)"]
    elbow = FIGURE.roles["right_elbow"]
    wanted = clips["wave"].rotations[34, elbow]
    assert quaternions.angle_between(new[1].rotations[:, elbow], wanted).max() < 1e-6


@pytest.mark.parametrize(("base", "donor"), [("walk_left", "run"), ("run", "walk_right")])
def test_arms_from_another_gait_keep_step_with_the_legs(clips, base, donor):
    (clip,), _, _ = made(clips, Transplant(base, donor))
    assert np.corrcoef(reach(clip)[:, 0, 0], reach(clips[base])[:, 0, 0])[0, 1] > 0.85
    assert abs(np.mean(reach(clip)[..., 2] - reach(clips[donor])[..., 2].mean())) < 0.02


def test_a_demand_finds_its_donor_part_and_bases(clips):
    new, verdicts, notices = made(clips, demand="1-9 run wave; 20-29 wave run; 30-40 walk")
    assert notices == []
    assert sorted(clip.base for clip in new) == ["run", "run_left", "run_right"]
    assert [verdict.name for verdict in verdicts] == [clip.name for clip in new]
    for clip in new:
        assert held(clip) == {"run": 1, "wave": 1}
        assert all(role.startswith("right_") for role in changed(clip, clips[clip.base]))
        assert reach(clip)[:, 1, 2].min() > 0
        assert np.ptp(reach(clip)[:, 1, 1]) > 0.1


def test_a_forbidden_word_rules_out_bases(clips):
    new, _, _ = made(clips, demand="1-9 wave -stand -run")
    assert {"walk", "walk_left", "walk_right"} <= {clip.base for clip in new}
    assert not any(clip.words["run"].any() or clip.words["stand"].all() for clip in new)


def test_a_wave_on_a_cycle_ends_as_it_began_so_that_it_can_go_on(clips):
    new, _, _ = made(clips, demand="1-9 run wave")
    (hand,) = (reach(clip)[:, 1] for clip in new if clip.base == "run")
    assert np.linalg.norm(hand[-1] - hand[0]) < 0.02


def test_nothing_is_made_for_words_that_a_clip_holds(clips):
    assert made(clips, demand="1-9 stand wave") == ([], [], [])
    new, _, _ = made(clips, Transplant("run", "wave"), demand="1-9 run wave")
    assert [clip.name for clip in new] == ["run + arms of wave"]


def test_words_that_cannot_be_combined_are_named(clips):
    new, _, (notice,) = made(clips, demand="1-9 walk run")
    assert new == []
    assert "'run walk'" in notice


def test_a_transplant_through_the_body_is_left_out_with_its_fault(clips):
    donor = cases.through_the_body(FIGURE, replace(clips["stand"], name="reach"))
    new, (verdict,), (notice,) = made(clips | {"reach": donor}, Transplant("walk", "reach"))
    assert (new, verdict.accepted) == ([], False)
    assert "'walk + arms of reach'" in notice
    assert "through the body" in notice


def test_two_clips_teach_the_classifier_each_fault(clips):
    classifier = PlausibilityClassifier(
        [Body.of(FIGURE, clips[name], 24) for name in ("run", "wave")]
    )
    walk = clips["walk_left"]
    assert classifier.score(Body.of(FIGURE, walk, 24))[0] > 0
    for clip, fault in [
        (cases.out_of_step(FIGURE, walk, 24), "own side"),
        (cases.through_the_body(FIGURE, walk), "through the body"),
        (cases.bent_back(FIGURE, walk), "balance"),
        (cases.spliced(FIGURE, walk, clips["wave"], 30), "jerks"),
    ]:
        score, found = classifier.score(Body.of(FIGURE, clip, 24))
        assert score < 0
        assert fault in found


@pytest.mark.parametrize(
    ("transplant", "lacking", "message"),
    [
        (Transplant("runn", "wave"), "", "'runn'. Did you mean 'run'"),
        (Transplant("run", "wav"), "", "'wav'. Did you mean 'wave'"),
        (Transplant("run", "wave", "legs"), "", "no part to transplant 'legs'"),
        (Transplant("run", "wave", frames=(10, 900)), "", "frames 10-900 of 'wave', which has"),
        (Transplant("run", "wave"), "left_shoulder", "left arm cannot be transplanted"),
        (Transplant("run", "wave", "upper_body"), "spine", "no spine"),
    ],
)
def test_a_transplant_that_cannot_be_made_is_refused(clips, transplant, lacking, message):
    roles = {role: bone for role, bone in FIGURE.roles.items() if role != lacking}
    with pytest.raises(InputError, match=message):
        made(clips, transplant, skeleton=replace(FIGURE, roles=roles))


@mocap.needed
def test_captured_runs_wave_throughout():
    skeleton = mocap.skeleton()
    marks = [*lesson(TAUGHT, ("walk", "run")), Mark("141_16", "wave")]
    clips, _ = annotate(skeleton, mocap.clips(), marks, 24)
    new, verdicts, notices = transplanted(skeleton, clips, [], parse("1-9 run wave"), 24)
    assert all(verdict.accepted for verdict in verdicts)
    assert notices == []
    turning = [Body.of(skeleton, clip, 24).turning.mean() for clip in new]
    assert min(turning) < -0.5
    assert max(turning) > 0.5
    assert min(np.abs(turning)) < 0.2
    for clip in new:
        assert clip.base in mocap.RUNS
        assert clip.name.endswith("right arm of 141_16")
        assert held(clip)["wave"] == 1
        assert reach(clip, skeleton)[:, 1, 2].min() > -0.1


@mocap.needed
@pytest.mark.parametrize("taught", [cases.HALF, cases.HANDFUL])
def test_the_classifier_seldom_errs_on_held_out_clips(taught):
    counts = cases.errors(taught)
    for kinds in (cases.GOOD, cases.BAD):
        wrong, total = np.sum([counts[kind] for kind in kinds], axis=0)
        assert wrong <= 0.08 * total, counts
    assert all(wrong <= 0.2 * total and total >= 10 for wrong, total in counts.values()), counts
