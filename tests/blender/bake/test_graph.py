"""Simulations that read each other: their order, their staleness, and cycles."""

import itertools

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking, fingerprint, graph
from support.chains import hail, hammock, weather
from support.helpers import camera, empty, frame_files, reopen, save
from support.simulation_cases import CASES


def states(*objects):
    return [api.status(obj).state for obj in objects]


def chain():
    """Return snow whose wind blows a hammock, on which hail lands.

    They are made in the wrong order.
    """
    stones, cloth = hail("A Hail"), hammock("B Sheet")
    snow = weather("C Snow", wind=(2, 0, 0), colliders=[])
    api.update(cloth, gas=snow)
    api.add_collider(cloth)
    return snow, cloth, stones


def test_the_order_follows_the_edges_whatever_order_is_given(scene):
    objects = chain()
    for given in itertools.permutations(objects):
        assert graph.in_order(given) == list(objects)
    assert graph.in_order(objects[::-2]) == list(objects[::2])
    assert graph.upstream(objects[2]) == set(objects[:2])


def test_a_gas_comes_after_the_cloth_that_is_in_its_way(scene):
    snow, cloth = weather(), hammock()
    assert graph.sources(snow) == []
    api.add_collider(cloth)
    assert graph.in_order([snow, cloth]) == [cloth, snow]
    assert graph.sources(cloth) == []


def test_a_character_comes_before_the_cloth_that_it_carries_and_what_lands_on_that(scene):
    stones, cloth, character = hail(), hammock(), CASES["motion"].build()
    cloth.parent = character
    api.add_collider(cloth)
    assert graph.in_order([stones, cloth, character]) == [character, cloth, stones]


def test_using_only_the_position_of_a_simulation_is_no_edge(scene):
    stones, cloth = hail(), hammock()
    stones.parent = cloth
    assert graph.sources(stones) == []
    stones.parent_type = "VERTEX"
    assert graph.sources(stones) == [cloth]


def test_bake_all_redoes_a_change_and_all_downstream_of_it_and_no_more(scene):
    snow, cloth, stones = objects = chain()
    api.bake()
    assert states(*objects) == ["baked"] * 3
    before = [obj.procanim.bake for obj in objects]
    api.update(cloth, stiffness=5)
    assert states(*objects) == ["baked", "out of date", "out of date"]
    bpy.ops.procanim.bake_all()
    assert states(*objects) == ["baked"] * 3
    assert [o.procanim.bake == b for o, b in zip(objects, before, strict=True)] == [1, 0, 0]
    api.update(stones, burst=7)
    assert states(*objects) == ["baked", "baked", "out of date"]
    api.bake(stones)
    api.update(snow, wind=(3, 0, 0))
    assert states(*objects) == ["out of date"] * 3


def test_a_source_baked_for_other_frames_outdates_all_downstream(scene):
    snow, cloth, stones = chain()
    api.bake()
    api.bake(snow, frames=(1, 4))
    assert states(cloth, stones) == ["out of date"] * 2


def test_a_bake_outlives_its_source_and_its_name(shot):
    stones, cloth = hail(), hammock()
    api.add_collider(cloth)
    api.bake()
    frames = frame_files(stones)
    cloth.name = "Net"
    api.free(cloth)
    save()
    reopen(shot)
    assert states("Hail") == ["baked"]
    api.bake("Net")
    assert states("Hail") == ["baked"]
    api.bake("Hail")
    assert frame_files(bpy.data.objects["Hail"]) == frames


def test_a_source_that_is_not_up_to_date_is_named(scene):
    stones, cloth = hail(), hammock()
    api.add_collider(cloth)
    with pytest.raises(
        api.InputError, match=r"'Hail': its collider 'Sheet' is not baked.*Bake All"
    ):
        api.bake(stones)
    api.bake(cloth)
    api.update(cloth, stiffness=5)
    with pytest.raises(api.InputError, match="its collider 'Sheet' is out of date"):
        api.bake(stones)


def test_freeing_a_surface_while_it_is_being_read_stops_the_bake(scene):
    scene.frame_end = 30
    stones, cloth = hail(), hammock()
    api.add_collider(cloth)
    api.bake(cloth)
    run = baking.BakeRun(stones)
    api.free(cloth)
    with pytest.raises(api.InputError, match="'Sheet' was freed or baked again"):
        run.poll()


@pytest.mark.exhaustive
def test_a_wedge_of_a_hidden_cloth_bakes_what_lands_on_it_for_each_variant(shot, tmp_path):
    stones, cloth = hail(height=1.05), api.add_collider(hammock())
    cloth.hide_render = True
    camera((0, -20, 0), size=(32, 32))
    save()
    wedge = api.wedge({"Sheet.stiffness": [100, 5000]}, tmp_path / "wedge")
    assert states(stones, cloth) == ["not baked"] * 2
    heights = []
    for variant in wedge.variants:
        reopen(variant.blend)
        assert states("Hail", "Sheet") == ["baked"] * 2
        heights.append(api.read_frame("Hail", 7)["position"][:, 2].mean())
    assert heights[0] < heights[1] - 0.02


def test_a_cycle_is_refused_by_name_before_anything_is_baked(scene):
    apart = hail("Apart", colliders=[])
    snow, cloth, stones = chain()
    api.update(snow, colliders=None)
    message = (
        "'B Sheet' is the collider of 'C Snow'",
        "'C Snow' is the gas of 'B Sheet'",
        "Collision Collection, under Advanced",
    )
    for target in (None, snow, cloth, stones):
        with pytest.raises(api.InputError) as refusal:
            api.bake(target)
        assert all(part in str(refusal.value) for part in message)
        assert "Hail' is" not in str(refusal.value)
    assert states(apart, snow, cloth, stones) == ["not baked"] * 4
    api.update(snow, colliders=[])
    api.bake()
    assert states(apart, snow, cloth, stones) == ["baked"] * 4


def test_a_cycle_made_after_baking_outdates_and_loses_nothing(scene):
    upper, lower = hammock("Upper", together=False), hammock("Lower")
    api.add_collider(lower)
    api.bake()
    before = api.read_frame(lower, 12)["position"]
    api.add_collider(upper)
    assert states(upper, lower) == ["out of date"] * 2
    with pytest.raises(api.InputError, match="'Upper' is the collider of 'Lower'"):
        api.bake()
    np.testing.assert_array_equal(api.read_frame(lower, 12)["position"], before)
    api.remove_collider(upper)
    assert states(upper, lower) == ["baked"] * 2


def test_a_row_of_cloths_that_are_all_colliders_is_walked_once_each(scene, monkeypatch):
    cloths = [api.add_collider(hammock(side=4, together=False)) for _ in range(6)]
    walked, walk = [], fingerprint._walked
    monkeypatch.setattr(
        fingerprint, "_walked", lambda obj, *rest: walked.append(obj) or walk(obj, *rest)
    )
    api.status(cloths[0])
    assert len(walked) == len(cloths)


def test_a_linked_surface_depends_on_nothing_in_this_file(shot, tmp_path):
    api.bake(api.add_collider(hammock("Linked")))
    save()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 12
    with bpy.data.libraries.load(str(shot), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(linked := wanted.objects[0])
    stones = hail(colliders=[linked])
    api.bake(stones)
    local = api.add_collider(hammock("Local"))
    local.location.z = 2
    api.bake(local)
    assert graph.sources(local) == [linked]
    assert states(stones, local) == ["baked"] * 2

    save(tmp_path / "other" / "shot.blend")
    reopen(shot)
    api.update("Linked", stiffness=5)
    api.bake()
    save()
    reopen(tmp_path / "other" / "shot.blend")
    assert states("Hail", "Local") == ["out of date"] * 2


def test_characters_that_follow_each_other_are_a_cycle(scene):
    first, second = CASES["motion"].build(), CASES["motion"].build()
    for follower, leader in ((first, second), (second, first)):
        goal = empty()
        goal.parent = leader
        api.add_constraint(follower, "position", frame=10, target=goal)
    with pytest.raises(api.InputError, match=f"'{first.name}' is the character of '{second.name}'"):
        api.bake()
