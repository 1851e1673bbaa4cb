"""Finding an animal's legs, and the generated horse."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from procanim_addon.core.characters.generated import horse
from procanim_addon.core.characters.importing.humanoid import find_roles, with_feet_joined
from support import humanoids, quadrupeds

pytestmark = pytest.mark.each_bpy


def found(figure, **overrides):
    parents = with_feet_joined(*figure.bones)
    roles = find_roles(figure.names, parents, figure.heads, figure.tails, overrides)
    return {role: figure.names[bone] for role, bone in roles.items()}


@pytest.mark.parametrize("name", ["HORSE", "CAT", "LIZARD", "LOOSE_HOOVES"])
def test_four_legs_are_found_at_any_size_and_heading(name):
    figure = getattr(quadrupeds, name)
    for heading, size in ((0, 1), (180, 100), (70, 0.05)):
        moved = figure.turned(Rotation.from_euler("z", heading, degrees=True)).scaled(size)
        assert found(moved) == figure.roles


@pytest.mark.parametrize("name", ["HORSE", "LIZARD", "LOOSE_HOOVES"])
def test_the_shape_alone_tells_the_front(name):
    figure = getattr(quadrupeds, name)
    figure = figure.renamed(lambda bone: f"j{figure.names.index(bone)}")
    legs = {role: bone for role, bone in figure.roles.items() if role != "head"}
    for heading in (0, 180):
        turned = figure.turned(Rotation.from_euler("z", heading, degrees=True))
        assert found(turned).items() >= legs.items()


def test_a_named_hip_settles_the_front_and_a_named_arm_makes_it_two_legged():
    assert found(quadrupeds.CAT, left_hip="RightArm")["left_fore_hip"] == "RightUpLeg"
    assert "left_fore_hip" not in found(quadrupeds.CAT, left_hand="LeftHand")


def test_a_gown_to_the_floor_is_no_pair_of_legs():
    gowned = humanoids.figure(
        humanoids._PLAIN
        + "Hips, @Front1 .1 -.12 1, @Front2 .15 -.25 .5, @Front3 .2 -.4 .02, .2 -.45 0\n"
        + "Hips, @Back1 .1 .14 1, @Back2 .15 .3 .5, @Back3 .2 .6 .02, .2 .7 0"
    )
    assert found(gowned) == gowned.roles


@pytest.mark.parametrize("name", ["UNREAL", "DRESSED", "RIGIFY", "MIXAMO"])
def test_ik_targets_beside_true_feet_keep_their_parents(name):
    figure = getattr(humanoids, name)
    assert with_feet_joined(*figure.bones).tolist() == figure.parents


def test_a_persons_loose_feet_are_found():
    loose = humanoids.figure(
        humanoids._PLAIN.replace(
            "@Leg=knee .09 0 .51, @Foot", "@Leg=knee .09 0 .51, .09 0 .08\n-, @Foot"
        )
    )
    assert found(loose) == loose.roles


@pytest.mark.parametrize("fps", [24, 60])
def test_the_horses_hooves_neither_slide_nor_sink_and_its_cycles_close(fps):
    skeleton, down_together = horse.figure(), {}
    for clip in horse.clips(fps):
        hooves = skeleton.pose(clip.root, clip.rotations).soles()[:, :, 1]
        heights = hooves[..., 2] - skeleton.heads[skeleton.legs[0].toe, 2]
        down = heights < 1e-6
        steps = np.linalg.norm(np.diff(hooves, axis=0), axis=-1)
        assert heights.min() > -1e-6
        assert down.mean(axis=0).min() > 0.2
        assert steps[down[1:] & down[:-1]].max() < 1e-6
        np.testing.assert_allclose(clip.rotations[-1], clip.rotations[0], atol=1e-6)
        down_together[clip.name] = down.sum(axis=1).min()
    assert down_together == {"stand": 4, "walk": 2, "trot": 0, "gallop": 0}
