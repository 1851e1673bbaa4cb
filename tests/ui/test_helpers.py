"""A selected helper shows its simulation's panel, whose buttons act on that simulation."""

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.fire import firelight
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.scene import simulation
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.ui.base import select_only
from procanim_addon.ui.simulation.selection import subject
from support.drawn_panels import drawn
from support.helpers import empty, sheet
from support.simulation_cases import CASES


def shown_for(obj):
    select_only(bpy.context, obj)
    return subject(bpy.context)


def panels():
    """Return what the simulation's panel and its sub-panels draw."""
    parent = "PROCANIM_PT_simulation"
    names = [name for name in dir(bpy.types) if name.startswith("PROCANIM_PT_")]
    own = [n for n in names if getattr(getattr(bpy.types, n), "bl_parent_id", "") == parent]
    return [drawn(name) for name in (parent, *own, "PROCANIM_PT_presets")]


@pytest.mark.parametrize("kind", KINDS)
def test_all_that_add_makes_shows_the_simulations_panels(scene, kind):
    bpy.ops.procanim.add(kind=kind)
    obj = bpy.context.object
    own = panels()
    child = empty("Child")
    child.parent = obj
    # A flagpole or a fence is scenery, which the artist may use for anything.
    is_staged = kind in ("springs", "snow")
    scenery = {each for each in scene.objects if is_staged and each.type == "MESH"}
    for helper in set(scene.objects) - scenery - {obj}:
        assert shown_for(helper) == obj, helper.name
        assert panels() == own
    assert shown_for(other := empty(f"{obj.name} Hydrant")) == other
    assert not any(panels())


def test_an_explosions_helpers_need_no_names_and_its_buttons_act_on_it(scene):
    blast = CASES["explosion"].build(firelight=True)
    api.bake(blast)
    blast.name, bystander = "Renamed", api.add("explosion", name="Bystander")
    helpers = [blast.procanim.volume, firelight.of(blast)[0], api.charges(blast)[0]]
    assert [shown_for(helper) for helper in helpers] == [blast] * 3
    assert any(call.startswith("prop(shape") for call in drawn("PROCANIM_PT_charge"))
    shown_for(blast.procanim.volume)
    count = len(api.charges(blast))
    bpy.ops.procanim.add_charge()
    assert len(api.charges(blast)) == count + 1
    shown_for(blast.procanim.volume)
    bpy.ops.procanim.free()
    assert api.status(blast).state == "not baked"
    bpy.ops.procanim.remove()
    assert simulation.all_simulations() == [bystander]


def test_a_shared_leader_shows_the_selected_flock_and_the_set_shows_none(scene):
    leader, ground = empty("Leader"), sheet("Hills", 2)
    first, second = (api.add("flock", count=5, leader=leader, ground=ground) for _ in range(2))
    assert shown_for(ground) == ground
    assert shown_for(leader) == first
    second.select_set(True)
    bpy.ops.procanim.add_predator()
    assert [bool(api.settings(flock)["predators"]) for flock in (first, second)] == [False, True]


def test_springs_with_nothing_to_land_on_or_hang_from_say_so(scene):
    def falls(obj):
        return any("nothing to land on" in notice for notice in adapters.notices(obj))

    cloth, other = (api.add("springs", sheet(name, 3)) for name in ("Cloth", "Other"))
    api.add_collider(other)
    assert falls(cloth)
    other.vertex_groups.new(name="Pins").add([0], 1, "REPLACE")
    api.update(other, pin_group="Pins")
    assert (falls(cloth), falls(other)) == (False, False)
    bpy.data.objects.remove(other)
    api.update(cloth, gravity=(0, 0, 0))
    assert not falls(cloth)
    api.update(cloth, gravity=(0, 0, -1))
    assert falls(cloth)
    api.add_collider(sheet("Floor", 2))
    assert not falls(cloth)
