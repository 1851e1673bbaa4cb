"""Telling locomotion from a library's other clips, and the gaits that are found or made."""

from dataclasses import replace

import numpy as np
import pytest

from procanim_addon.core.characters import contacts, generated, locomotion, pacing
from procanim_addon.core.characters.generated import horse
from procanim_addon.core.characters.generated.gaits import RUN, WALK
from support import game_library, mocap
from support.game_library import SKELETON, stride_of

pytestmark = pytest.mark.each_bpy

LIBRARY = {clip.name: clip for clip in game_library.clips()}


def used(*clips):
    verdicts = locomotion.of(SKELETON, list(clips), 24).verdicts
    return {name: kind for name, (kind, _) in verdicts.items() if kind != "other"}


def feet(skeleton, gait):
    """Return the soles over two strides, moved as a crowd moves them, and which are planted."""
    phases = np.arange(96) / 48
    clip = gait.at(phases)
    clip = replace(clip, root=clip.root + np.outer(phases * gait.stride, skeleton.forward))
    soles = skeleton.pose(clip.root, clip.rotations).soles()
    return soles, contacts.planted(skeleton, clip, 48 / gait.period)


def slip(skeleton, gait):
    """Return how far the lowest balls of the feet move, as a fraction of the way that it goes."""
    balls = feet(skeleton, gait)[0][:, :, 1]
    low = balls[..., 2] < np.quantile(balls[..., 2], 0.2, axis=0) + 0.002
    moved = np.linalg.norm(np.diff(balls[..., :2], axis=0), axis=-1)
    return np.median(moved[low[1:] & low[:-1]]) * 48 / gait.stride


def test_locomotion_is_told_by_the_motion_alone():
    names = list(LIBRARY)
    found = used(*(replace(LIBRARY[name], name=str(index)) for index, name in enumerate(names)))
    assert {names[int(index)]: kind for index, kind in found.items()} == {
        "stand": "idle", "walk": "gait", "jog": "gait", "sprint": "gait"
    }  # fmt: skip


def test_a_name_settles_a_tie_but_does_not_overrule_the_motion():
    walk, roll = LIBRARY["walk"], LIBRARY["somersault"]
    names = {"Rig|Walk_Sad": walk, "Rig|Walk_Loop": walk, "Rig|Run": roll, "Rig|PushFwd": walk}
    assert list(used(*(replace(c, name=name) for name, c in names.items()))) == ["Rig|Walk_Loop"]


@pytest.mark.parametrize("odd", ["sneak", "retreat"])
def test_an_odd_gait_is_used_if_it_is_the_only_one(odd):
    assert used(LIBRARY[odd], LIBRARY["somersault"], LIBRARY["aim"]) == {odd: "gait", "aim": "idle"}


def test_the_artist_overrules_either_way():
    sneak = replace(LIBRARY["sneak"], role="locomotion")
    stand = replace(LIBRARY["stand"], role="on_request")
    found = used(sneak, LIBRARY["walk"], stand, LIBRARY["aim"])
    assert found == {"sneak": "gait", "walk": "gait", "aim": "idle"}


def test_gaits_have_their_speed_and_begin_as_the_left_foot_strikes():
    found = locomotion.of(SKELETON, list(LIBRARY.values()), 24)
    assert found.idle.name == "stand"
    assert [gait.period * 24 for gait in found.gaits] == pytest.approx([32, 11, 8])
    for gait, made_from in zip(found.gaits, (WALK, RUN, RUN), strict=True):
        assert gait.stride == pytest.approx(stride_of(made_from), rel=0.06)
        down = feet(SKELETON, gait)[1][:, 0]
        assert down[48:52].all()
        assert not down[42:47].any()


@pytest.mark.parametrize("figure", [generated, horse], ids=["person", "horse"])
def test_a_gait_is_one_stride_in_which_the_feet_keep_still(figure):
    skeleton = figure.figure()
    found = locomotion.of(skeleton, figure.clips(24), 24)
    assert len(found.gaits) == (2 if figure is generated else 3)
    for gait in found.gaits + pacing.between(skeleton, found.gaits):
        assert slip(skeleton, gait) < 0.04, gait.name
        down = feet(skeleton, gait)[1][24:73].astype(int)
        assert (np.sum(np.diff(down, axis=0) > 0, axis=0) == 1).all(), gait.name


def test_the_speeds_between_a_slow_walk_and_a_fast_run_are_filled_in():
    gaits = locomotion.of(SKELETON, list(LIBRARY.values()), 24).gaits
    made = pacing.between(SKELETON, gaits) + pacing.beyond(SKELETON, gaits, 0.5)
    made += pacing.beyond(SKELETON, gaits, 9)
    speeds = np.sort([gait.speed for gait in gaits + made])
    assert np.max(speeds[1:] / speeds[:-1]) < 1.26
    floor = feet(SKELETON, gaits[0])[0][..., 2].min()
    for gait in made:
        assert slip(SKELETON, gait) < 0.08, gait.name
        assert feet(SKELETON, gait)[0][..., 2].min() == pytest.approx(floor, abs=0.02)


@mocap.needed
def test_strides_are_cut_from_captured_takes():
    skeleton = mocap.skeleton()
    found = locomotion.of(skeleton, mocap.clips(), 24)
    others = {name for name, verdict in found.verdicts.items() if verdict.kind != "gait"}
    assert others == {"16_01", "16_03", "16_05", "14_24", "141_16"}  # The jumps and the waves.
    assert found.idle
    assert len(found.gaits) >= 3
    assert all(slip(skeleton, gait) < 0.12 for gait in found.gaits)
    assert all(0.45 < gait.period < 1.3 for gait in found.gaits + found.turns)
    assert {np.sign(gait.turn_rate) for gait in found.turns} == {-1, 1}
