"""Which objects are solved together, and what goes into their job."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import fingerprint, graph, groups
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.core.physics.colliders.settings import KINDS
from procanim_addon.core.solvers import group
from support.chains import hail, hammock, weather
from support.drawn_panels import drawn
from support.helpers import empty, key, reopen, save
from support.layers import cloth, layers, states


def partners(obj):
    return api.status(obj).solved_with


def panel(obj):
    bpy.context.view_layer.objects.active = obj
    return " ".join(drawn("PROCANIM_PT_simulation"))


def riding_on(carrier, name="Badge"):
    obj = cloth(name, height=0.3)
    obj.parent, obj.parent_type = carrier, "VERTEX"
    return obj


def test_springs_meet_by_default_and_other_kinds_do_not(scene):
    net, top = layers()
    stones, other = hail(), hail("Other")
    assert list(map(partners, (net, top, stones, other))) == [("Cloth",), ("Net",), (), ()]
    assert "Solved together with 'Cloth'." in panel(net)
    assert groups.notices(net) == groups.notices(top) == []


def test_one_that_is_set_apart_bakes_alone_and_presets_leave_it_so(scene):
    net, top = layers()
    third = cloth("Third", 2, together=False, layer=3)
    api.apply_preset(third, "flag")
    assert (api.settings(third)["together"], api.settings(third)["layer"]) == (False, 3)
    api.bake(third)
    assert states(net, top, third) == ["not baked", "not baked", "baked"]
    api.update(top, drag=2)
    assert (states(third), partners(net), groups.notices(third)) == (["baked"], ("Cloth",), [])


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"integrator": "rk4"}, "Integration set to xpbd"), ({"frame_end": 5}, "frame ranges differ")],
)
def test_one_that_cannot_join_is_told_so(scene, settings, words):
    net, top = layers()
    api.update(top, **settings, stiffness=20)
    notes = []
    api.bake(top, notify=notes.append)
    assert states(net, top) == ["not baked", "baked"]
    assert any(words in note and "'Net'" in note for note in notes)
    assert words in panel(top)


def test_playing_out_of_step_is_pointed_out(scene):
    net, top = layers()
    api.update(top, time_offset=3)
    assert ["out of step with 'Cloth'" in each for each in groups.notices(net)] == [True]
    api.update(net, time_offset=3)
    assert groups.notices(net) == []


def test_other_scenes_and_linked_objects_are_left_out(shot):
    cloth("Linked")
    save()
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(shot), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(linked := wanted.objects[0])
    net, top = layers()
    bpy.data.scenes.new("Other").collection.objects.link(top)
    bpy.context.scene.collection.objects.unlink(top)
    assert list(map(partners, (net, top, linked))) == [()] * 3


def test_objects_from_before_the_setting_existed_stay_apart_and_baked(shot):
    for obj in layers():
        obj.procanim.springs.property_unset("together")
        obj.procanim.property_unset("order")
    api.bake()
    save()
    reopen(shot)
    cloth("New", 3)
    assert (states(), partners("Net"), partners("New")) == (["baked"] * 2, (), ())


def test_members_that_are_colliders_are_no_cycle_and_still_collide_with_others(scene):
    net, top = map(api.add_collider, layers())
    stones = hail()
    assert (graph.sources(net), graph.sources(top)) == ([], [])
    assert graph.in_order([stones, top, net])[-1] == stones
    with sampler(net) as sample:
        assert KINDS not in sample.job(1, 2).static
    api.bake()
    assert states(net, top, stones) == ["baked"] * 3


def test_one_that_rides_on_a_bake_comes_after_the_group(scene):
    net, top = layers()
    badge = riding_on(net)
    assert (partners(net), partners(badge)) == (("Cloth",), ())
    assert "has to be baked before" in groups.notices(badge)[0]
    assert graph.upstream(badge) == {net, top}
    api.bake()
    api.update(top, drag=2)
    assert states(net, top, badge) == ["out of date"] * 3


def test_one_that_uses_a_rider_as_a_collider_joins_the_rider(scene):
    net, top = layers()
    badge = api.add_collider(riding_on(net))
    api.update(net, colliders=[])
    assert (partners(net), partners(top)) == ((), ("Badge",))
    assert graph.in_order([top, badge, net])[0] == net
    assert not graph.cycle_message([top, badge, net])


def test_a_gas_between_two_parts_them(scene):
    net, top = layers()
    snow = weather(colliders=[api.add_collider(net)])
    api.update(top, gas=snow)
    assert partners(net) == ()
    assert graph.in_order([top, snow, net]) == [net, snow, top]


def test_a_true_cycle_is_still_refused_and_spares_the_others(scene):
    net, top = layers()
    first = cloth("First", 3)
    api.add_collider(riding_on(first, "Second"))
    for obj in (net, top):
        api.update(obj, colliders=[])
    assert partners(net) == ("Cloth",)
    with pytest.raises(api.InputError, match="'Second' is the collider of 'First'"):
        api.bake(first)


def test_the_job_has_each_collider_once_and_each_members_own_inputs(scene):
    net, top = layers()
    floor, ball = (api.add_collider(empty(n), shape=s) for n, s in (("F", "box"), ("B", "sphere")))
    api.update(net, colliders=[ball], preroll=0.25)
    api.update(top, colliders=[floor, ball])
    for frame, drag in ((-5, 1), (3, 9)):
        key(top.procanim.springs, "drag", frame, drag)
    with sampler(top) as sample:
        job = sample.job(1, 12)
        members = group.member_jobs(job)
        chunks = group.member_chunks(sample.chunk(job, 0), members)
    assert [group.colliders_used(each).sum() for each in members] == [1, 2]
    assert len(job.static[KINDS]) == 2
    assert [len(each.static["mesh.vertices"]) for each in members] == [49, 36]
    assert [each.first_frame for each in members] == [-5, -5]
    assert [each.settings_at(3)["drag"] for each in chunks] == [api.settings(net)["drag"], 9]


def test_a_gas_blows_only_on_the_member_that_names_it(scene):
    still, blown = (cloth(name, z, gravity=(0, 0, 0), drag=5) for name, z in (("A", 1), ("B", 2)))
    api.update(blown, gas=weather(wind=(3, 0, 0)))
    api.bake()
    drift = [api.read_frame(obj, 12)["position"][:, 0].mean() for obj in (still, blown)]
    assert abs(drift[0]) < 1e-3
    assert drift[1] > 0.3
    assert not (api.status(still).folder / "job").exists()


def test_names_do_not_decide_the_order_even_of_duplicates(scene):
    net, top = layers()
    scene.collection.objects.link(twin := top.copy())
    twin.location.z += 1
    objects = net, top, twin

    def seen():
        return fingerprint.members_in_order(top), list(map(fingerprint.fingerprint, objects))

    before = seen()
    for obj, name in zip(objects, "CBA", strict=True):
        obj.name = name
    scene.collection.objects.unlink(top)
    scene.collection.objects.link(top)
    assert seen() == before
    assert before[0][0] == net
    assert len(set(before[1])) == 3


def test_each_member_of_a_large_group_is_walked_once(scene, monkeypatch):
    cloths = [api.add_collider(hammock(side=3)) for _ in range(8)]
    found, find = [], groups.links.find
    monkeypatch.setattr(groups.links, "find", lambda o, *rest: found.append(o) or find(o, *rest))
    assert "and 4 others" in groups.listed(api.status(cloths[0]).solved_with)
    assert np.max([found.count(obj) for obj in cloths]) <= 3
