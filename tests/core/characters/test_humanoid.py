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


def numbered(figure):
    return figure.renamed(lambda name: f"j{figure.names.index(name)}")


@pytest.mark.parametrize("name", ["plain", "mixamo", "unreal", "rigify", "cmu"])
@pytest.mark.parametrize("turn", [(0, 15, 0), (0, -30, 0), (25, 20, 30)])
def test_a_leaning_figure_keeps_its_arms_and_head_with_names_or_without(name, turn):
    figure = FIGURES[name].arms_lowered(30 if name in ("unreal", "rigify") else 80)
    figure = figure.scaled(np.array([0.7, 1, 1]))
    figure = figure.turned(Rotation.from_euler("xyz", turn, degrees=True), figure.roles["spine"])
    for each in (figure, numbered(figure)):
        assert found(each) == each.roles


def cartoon(arm, leg, upper=0.18, lower=0.29, hand=0.25, fingers=("Index", "Middle", "Pinky")):
    """Return a figure with these bone names, short upper arms and thighs, and big hands."""
    elbow, wrist = 0.18 + upper, 0.18 + upper + lower
    table = f"""
-, Hips=root 0 0 1, Spine=spine 0 0 1.1, Chest 0 0 1.3, Neck 0 0 1.5, Head=head 0 0 1.6, 0 0 1.8
Hips, {leg[0]}=hip .09 0 .93, {leg[1]}=knee .09 0 .6, {leg[2]}=foot .09 0 .08, .09 -.2 0
Chest, {arm[0]} .05 0 1.44, {arm[1]}=shoulder .18 0 1.44, {arm[2]}=elbow {elbow} 0 1.44,
      {arm[3]}=hand {wrist} 0 1.44, {wrist + hand} 0 1.44
"""
    for row, finger in enumerate(fingers):
        places = [f"{wrist + hand * (1 + 0.4 * n)} {0.07 * row} 1.44" for n in range(4)]
        joints = [f"@{finger}{n} {place}" for n, place in enumerate(places[:3])]
        table += f"{arm[3]}, {', '.join(joints)}, {places[3]}\n"
    return table


NAMINGS = {
    "mixamo": ("m:@Shoulder m:@Arm m:@ForeArm m:@Hand", "m:@UpLeg m:@Leg m:@Foot"),
    "bandai": ("Shoulder_@ UpperArm_@ LowerArm_@ Hand_@", "UpperLeg_@ LowerLeg_@ Foot_@"),
    "quaternius": ("Shoulder.@ UpperArm.@ LowerArm.@ Palm.@", "UpperLeg.@ LowerLeg.@ Foot.@"),
    "rigify": ("shoulder.@ DEF-upper_arm.@ DEF-forearm.@ DEF-hand.@", "thigh.@ shin.@ foot.@"),
    "unreal": ("clavicle_@ upperarm_@ lowerarm_@ hand_@", "thigh_@ calf_@ foot_@"),
    "biped": ("B1_@_Clavicle B1_@_UpperArm B1_@_Forearm B1_@_Hand", "@_Thigh @_Calf @_Foot"),
    "poser": ("@Collar @Shldr @ForeArm @Hand", "@Thigh @Shin @Foot"),
    "acclaim": ("@clavicle @humerus @radius @wrist", "@femur @tibia @foot"),
    "joints": ("@Collar @Shoulder @Elbow @Wrist", "@Hip @Knee @Ankle"),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_names_tell_a_big_mitten_from_a_forearm(naming):
    table = cartoon(*map(str.split, NAMINGS[naming]), upper=0.12, fingers=["Mitten"])
    figure = humanoids.figure(table, ("Left", "Right") if naming in ("mixamo", "joints") else "lr")
    assert found(figure) == figure.roles


@pytest.mark.parametrize("sizes", [(0.18, 0.29, 0.25), (0.2, 0.2, 0.3), (0.3, 0.3, 0.4)])
@pytest.mark.parametrize("fingers", [("A", "B"), ("A", "B", "C")])
def test_fingers_tell_a_big_hand_that_has_no_name(sizes, fingers):
    table = cartoon(*map(str.split, NAMINGS["mixamo"]), *sizes, fingers)
    figure = numbered(humanoids.figure(table))
    assert found(figure) == figure.roles


def test_names_that_the_shape_rules_out_are_ignored():
    lies = {"Cape1": "UpperArm", "Cape2": "LowerArm", "Cape3": "Wrist"}
    figure = DRESSED.renamed(lambda name: name.replace("Skirt", "Cape") + "x" * ("Cape" in name))
    figure = figure.renamed(lambda name: name[:-5] + lies[name[-5:]] if name[-5:] in lies else name)
    assert found(figure) == figure.roles
