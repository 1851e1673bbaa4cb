"""The lamp that gives a fire's light in EEVEE."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.cache import glow
from support.helpers import go_to


def test_an_opaque_block_shows_one_face_and_a_thin_one_all_of_its_matter():
    assert glow.seen_areas(np.full((4, 4, 4), 1e3), 0.5).sum() == pytest.approx(4)
    assert glow.seen_areas(np.full((4, 4, 4), 1e-4), 0.5).sum() == pytest.approx(8e-4, rel=1e-3)


def test_the_lamp_follows_the_fire_and_its_look(scene):
    scene.frame_end = 8
    gas = api.add("explosion", resolution=20, particle_count=2000, upres=1, breakup=0, streamers=0)
    for charge in api.charges(gas):
        api.remove_charge(charge)
    api.add_charge(gas, location=(2, -1, 3), time=0.1)
    with pytest.raises(api.InputError, match="Bake it first"):
        api.add_firelight(gas)
    api.bake(gas)
    lamp = api.add_firelight(gas)
    go_to(2)
    assert lamp.data.energy == 0
    go_to(7)
    watts = lamp.data.energy
    assert watts > 100
    assert lamp.location[:] == pytest.approx((2, -1, 3), abs=1)
    assert lamp.data.color[0] > lamp.data.color[2]
    assert not lamp.data.node_tree.get_output_node("CYCLES").inputs[0].is_linked

    brighter = 2 * api.settings(gas)["fire_brightness"]
    api.update(gas, fire_brightness=brighter)
    bpy.context.view_layer.objects.active = gas
    assert bpy.ops.procanim.add_firelight() == {"FINISHED"}
    go_to(7)
    assert lamp.data.energy == pytest.approx(2 * watts)
    api.update(gas, fire_color=[[0, 0, 0, 1], [1, 0, 0, 1]])
    assert api.add_firelight(gas) == lamp
    go_to(7)
    assert lamp.data.color[:] == pytest.approx((0, 0, 1))
    api.update(gas, fire_heat=0)
    with pytest.raises(api.InputError, match="nothing in its bake glows"):
        api.add_firelight(gas)


def test_smoke_gets_a_lamp_that_its_source_does_not_hide(scene):
    scene.frame_end = 6
    gas = api.add("smoke", resolution=16, upres=1)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 1))
    source = api.add_source(gas, bpy.context.object, fuel=1.0)
    api.bake(gas)
    lamp = api.add_firelight(gas)
    go_to(6)
    assert lamp.data.energy > 1
    blockers = lamp.light_linking.blocker_collection
    assert source in blockers.objects[:]
    assert {each.light_linking.link_state for each in blockers.collection_objects} == {"EXCLUDE"}
