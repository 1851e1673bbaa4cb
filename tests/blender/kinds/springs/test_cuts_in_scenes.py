"""Cuts in a scene: a whole group goes along, others lose no time, and nothing is smeared."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from support.helpers import empty, key, sheet, vertices
from support.layers import cloth, layers

pytestmark = pytest.mark.usefixtures("scene")


def jump(owner, name, before, after, frame):
    key(owner, name, 1, before)
    key(owner, name, frame, after)
    for curve in compat.fcurves(owner.id_data):
        curve.keyframe_points[0].interpolation = "CONSTANT"


def test_cloth_that_lies_on_other_cloth_goes_with_it_and_is_not_smeared():
    bpy.context.scene.frame_end = 20
    net, lying = layers()
    api.bake(net)
    plain = [[vertices(each, frame) for each in (net, lying)] for frame in (17, 18)]
    net.parent = empty()
    jump(net.parent, "location", (0, 0, 0), (5, 0, 0), 18)
    api.bake(net)
    for frame, expected in (
        (17.4, np.vstack(plain[0])),
        (17.6, np.add(np.vstack(plain[1]), (5, 0, 0))),
    ):
        shown = np.vstack([vertices(each, frame) for each in (net, lying)])
        np.testing.assert_allclose(shown, expected, atol=2e-3)


def test_the_time_for_a_new_pose_passes_for_nothing_else():
    bpy.context.scene.frame_end = 6
    flag = sheet("Flag", 5)
    flag.vertex_groups.new(name="Pins").add(list(range(5)), 1, "REPLACE")
    flag.shape_key_add()
    bent = flag.shape_key_add()
    bent.data[2].co.z += 0.5
    for index in (0, 1, 3, 4):
        bent.data[index].co.x *= 0.6
    jump(bent, "value", 0, 1, 4)
    api.add("springs", flag, preset="cotton", pin_group="Pins")
    falling = cloth(height=20)
    api.bake(flag)
    assert api.status(flag).solved_with
    assert vertices(flag, 4)[:, 2].min() < -0.5, "it has had more time than three frames"
    fallen = 20 - vertices(falling, 6)[:, 2].mean()
    assert fallen == pytest.approx(9.81 / 2 * (5 / 24) ** 2, rel=0.01)
