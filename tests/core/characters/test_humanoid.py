"""Finding a figure's parts from its shape alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters.importing.humanoid import find_roles
from support import humanoids, mocap
from support.humanoids import CMU, DRESSED, MIXAMO, PLAIN, RIGIFY, SPLIT_HIPS, UNREAL

pytestmark = pytest.mark.each_bpy

FIGURES = {
    "plain": PLAIN,
    "cmu": CMU,
    "mixamo": MIXAMO,
    "unreal": UNREAL,
    "rigify": RIGIFY,
    "metarig": humanoids.METARIG,
    "split hips": SPLIT_HIPS,
    "tail, skirt, cape and hair": DRESSED,
    "a-pose": DRESSED.arms_lowered(45),
    "hanging arms": MIXAMO.arms_lowered(88),
    "no toes": PLAIN.without("LeftToe", "RightToe"),
    "heels but no toes": RIGIFY.without("DEF-toe.L", "DEF-toe.R"),
    "no arms": PLAIN.without("LeftShoulder", "RightShoulder"),
    "legs alone": PLAIN.without("Spine"),
    "stocky": MIXAMO.scaled(np.array([1.3, 1.3, 0.8])),
}


def found(figure, **overrides):
    return {r: figure.names[bone] for r, bone in find_roles(*figure.bones, overrides).items()}


@pytest.mark.parametrize("name", FIGURES)
def test_roles_are_found_at_any_size_and_heading_whatever_the_names(name):
    figure = FIGURES[name]
    assert found(figure) == figure.roles
    numbers = iter(np.random.default_rng(0).permutation(len(figure.names)))
    figure = figure.renamed(lambda _: f"j{next(numbers)}")
    for heading, size in ((180, 100), (70, 0.05)):
        moved = figure.turned(Rotation.from_euler("z", heading, degrees=True)).scaled(size)
        assert found(moved) == figure.roles


def test_the_toes_tell_left_from_right_even_against_the_names():
    crossed = PLAIN.renamed(lambda name: name.replace("Left", "R").replace("Right", "L"))
    assert found(crossed)["left_hip"] == "RUpLeg"


def test_with_no_toes_the_knees_tell_the_front_and_then_the_names():
    stumps = PLAIN.without("LeftToe", "RightToe").turned(Rotation.from_euler("z", np.pi))
    stumps = replace(stumps, tails=stumps.heads - (0, 0, 0.05))
    assert found(stumps)["left_hip"] == "LeftUpLeg"
    stumps.heads[["Leg" in name and "Up" not in name for name in stumps.names], 1] -= 0.03
    assert found(stumps)["left_hip"] == "RightUpLeg"


def test_of_two_copies_of_a_leg_the_one_that_deforms_is_taken():
    count, legs = len(PLAIN.names), np.flatnonzero(PLAIN.below("LeftUpLeg")).tolist()
    names = PLAIN.names + [f"{PLAIN.names[bone]}2" for bone in legs]
    parents = [*PLAIN.parents, 0, *range(count, count + len(legs) - 1)]
    ends = [np.concatenate([points, points[legs]]) for points in (PLAIN.heads, PLAIN.tails)]
    roles = find_roles(names, parents, *ends, {}, [bone not in legs for bone in range(len(names))])
    assert [names[roles[role]] for role in ("left_hip", "right_hip")] == [
        "LeftUpLeg2",
        "RightUpLeg",
    ]


def test_overrides_win_and_one_leg_bone_settles_the_sides():
    assert found(PLAIN, head="Neck", spine="") == PLAIN.roles | {"head": "Neck"}
    assert found(UNREAL, root="root")["root"] == "root"
    swapped = found(PLAIN, left_foot="RightFoot")
    assert (swapped["left_hip"], swapped["right_hand"]) == ("RightUpLeg", "LeftHand")


def test_a_figure_that_lies_down_needs_its_legs_named():
    lying = PLAIN.turned(humanoids.Y_UP)
    with pytest.raises(InputError, match=r"upright.*left_hip_bone"):
        found(lying)
    legs = {r: name for r, name in PLAIN.roles.items() if r.endswith(("hip", "knee", "foot"))}
    assert found(lying, **legs).items() >= (legs | {"root": "Hips"}).items()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"left_foot": "Paw"}, "left_foot_bone is 'Paw', but the armature has no such bone"),
        ({"left_knee": "LeftArm"}, "left_knee_bone is 'LeftArm', which does not hang from"),
        ({"root": "Chest"}, "root_bone is 'Chest', which does not carry"),
        ({"spine": "LeftUpLeg"}, "spine_bone is 'LeftUpLeg', which carries a leg"),
        ({"right_hand": "LeftHand"}, "right_hand_bone is 'LeftHand'"),
        ({"lef_foot": "LeftFoot"}, "Did you mean 'left_foot'"),
    ],
)
def test_a_bad_override_is_refused_by_name(overrides, message):
    with pytest.raises(InputError, match=message):
        found(PLAIN, **overrides)


@pytest.mark.parametrize("gone", [("LeftUpLeg",), ("LeftUpLeg", "RightUpLeg", "Spine")])
def test_what_has_no_two_legs_is_refused(gone):
    with pytest.raises(InputError, match="no two legs"):
        found(PLAIN.without(*gone))


@mocap.needed
@pytest.mark.parametrize("name", ["16_15", *mocap.WAVES])
def test_the_cmu_performers(name):
    own = mocap.read(name)[0]
    numbers = [str(bone) for bone in range(len(own.names))]
    assert find_roles(numbers, own.parents, own.heads, own.tails) == own.roles
