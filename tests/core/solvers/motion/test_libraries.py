"""A whole library of clips: what plays unasked, what plays on request, and the advice."""

import re
from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.solvers.motion.request import Constraint
from support import game_library
from support.game_library import SKELETON
from support.motion_rig import Library, line, slide, speeds

pytestmark = pytest.mark.each_bpy

MARKS = [Mark("walk", "walk"), Mark("sprint", "sprint"), Mark("stand", "stand")]
MARKS += [Mark("somersault", "roll"), Mark("aim", "aim")]
GAME = Library(SKELETON, list(game_library.clips()), MARKS, "walk", "jog", "jump")


def shown(motion, rows=slice(None)):
    """Return the clips that play, whatever their pace."""
    return {motion.report.clips[index].split()[0] for index in motion.clip[rows]}


@pytest.mark.parametrize(
    ("speed", "clip"), [(1.0, "walk"), (1.4, "walk"), (2.6, "jog"), (4.0, "jog"), (6.9, "sprint")]
)
def test_any_speed_is_kept_steadily_by_locomotion_alone(speed, clip):
    motion = GAME.perform(96, line(4 * speed))
    assert shown(motion) == {clip}
    assert not motion.report.unmet
    assert not motion.report.left_out
    assert np.abs(speeds(motion.root) / speed - 1).max() < 0.35
    assert slide(SKELETON, motion.root, motion.rotations, motion.planted) < 0.05


@pytest.mark.parametrize("gaits", [("walk", "jog", "sprint"), ("sprint",)])
def test_it_gets_from_standing_to_a_sprint_and_back(gaits):
    asked = "1-24 stand; 72-110 sprint; 160-190 stand"
    motion = GAME.perform(
        190, clips=GAME.only("stand", *gaits), annotations=asked, wander_radius=99
    )
    assert not motion.report.unmet
    assert not motion.report.left_out
    assert speeds(motion.root)[85:105].mean() > 4.5  # Not a run that was slowed down.


@pytest.mark.parametrize(("word", "clip"), [("roll", "somersault"), ("aim", "aim")])
def test_a_word_brings_in_its_clip_for_its_own_frames(word, clip):
    motion = GAME.perform(
        200, annotations=f"1-40 walk; 90-110 {word}", wander_radius=99, bridge_tolerance=0.1
    )
    assert shown(motion, slice(95, 105)) == {clip}
    assert shown(motion, np.r_[:60, 150:200]) <= {"walk", "jog", "stand"}


def test_constraints_bring_in_their_clips():
    bow = Constraint("Bow", "pose", 60, clip="bow", clip_frame=36)
    hand = Constraint("Hand", "limb", 170, (0, -4, 1.75))
    motion = GAME.perform(200, constraints=[bow, hand])
    assert not motion.report.unmet
    assert shown(motion, [59]) == {"bow"}
    assert "somersault" not in motion.report.clips


@pytest.mark.parametrize("speed", [0.7, 1.6])
def test_a_lone_walk_is_paced_to_fit_the_path(speed):
    assert not GAME.perform(120, line(5 * speed), clips=GAME.only("walk")).report.unmet


def test_a_clip_that_travels_is_not_set_aside_in_silence():
    clips = GAME.only("walk", "stand", "sneak", "bow")
    (notice,) = GAME.perform(48, clips=clips).report.notices
    assert "unasked: 'sneak'. " in notice
    held = [replace(c, role="on_request") if c.name == "sneak" else c for c in clips]
    assert not GAME.perform(48, clips=held).report.notices


def test_without_locomotion_only_any_clip_may_play_unless_its_role_forbids():
    clips = [*GAME.only("walk", "sneak"), replace(*GAME.only("bow"), role="on_request")]
    report = GAME.perform(48, clips=clips, locomotion_only=False).report
    assert {name.split()[0] for name in report.clips} == {"walk", "sneak"}
    assert not report.notices


def test_a_walk_in_slow_motion_is_named():
    slow = game_library.strides(np.arange(260) / 130)
    (notice, *_) = GAME.perform(30, clips=[slow]).report.notices
    assert "too slow to be a walk" in notice


def test_a_library_that_is_all_on_request_is_refused():
    with pytest.raises(InputError, match="Set the Role of a walk to Auto"):
        GAME.perform(30, clips=[replace(clip, role="on_request") for clip in GAME.clips])


class TestFollowingTheAdvice:
    SLOW = GAME.only("walk", "stand", "sneak")

    def advice(self, pattern, *arguments, **settings):
        (outcome,) = GAME.perform(*arguments, **settings).report.unmet
        return re.fullmatch(pattern, outcome.advice).groups()

    def test_on_a_path_that_is_too_long(self):
        held = [*self.SLOW, replace(*GAME.only("jog"), role="on_request")]
        pattern = r"Bake (\d+) more frames, shorten the path to (\S+) m, "
        pattern += r"or set the Role of '(\w+)' to Locomotion."
        more, length, name = self.advice(pattern, 144, line(18), clips=held)
        freed = [replace(c, role="locomotion") if c.name == name else c for c in held]
        assert not GAME.perform(144 + int(more), line(18), clips=self.SLOW).report.unmet
        assert not GAME.perform(144, line(float(length)), clips=self.SLOW).report.unmet
        assert not GAME.perform(144, line(18), clips=freed).report.unmet

    def test_on_a_speed_that_no_clip_has(self):
        pattern = r"Set Speed to (\S+), or add a clip that goes at (\S+) m/s."
        own, wanted = map(float, self.advice(pattern, 96, clips=self.SLOW, speed=5.1))
        assert wanted == 5.1
        assert not GAME.perform(96, clips=self.SLOW, speed=own).report.unmet
        assert not GAME.perform(
            96, line(30), clips=[*self.SLOW, *GAME.only("jog")], speed=5.1
        ).report.unmet

    def test_on_clips_that_are_left_out(self):
        (jog,) = GAME.only("jog")
        short = replace(game_library.strides(np.arange(14) / 26, name="short"), role="locomotion")
        clips = [*GAME.only("walk"), jog, replace(short, loop="no")]
        why = GAME.perform(30, clips=clips, bridge_tolerance=0).report.left_out
        wide = GAME.perform(30, clips=clips, bridge_tolerance=1).report.left_out
        assert {name for name in why if "Raise Bridge Tolerance to 1." not in why[name]} == set(
            wide
        )
        assert (len(why), list(wide)) == (2, ["short"])
        assert "Set its Loop to Yes" in why["short"]
        clips[-1] = replace(short, loop="yes")
        assert not GAME.perform(30, clips=clips).report.left_out
