"""A ground in Blender: its setting, which takes an object or a collection, and its sampling."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.api import assignments, wedges
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.sampling import ground_arrays
from procanim_addon.blender.scene import simulation
from procanim_addon.core.physics.ground import layout
from support import ground_rig
from support.drawn_panels import drawn
from support.helpers import empty, joints, key, mesh_object, poly_line, reopen, save, sheet
from support.simulation_cases import walker


@pytest.fixture
def character(scene):
    return api.add(
        "motion", obj=walker(), path=poly_line("Path", [(0, 0, 0), (5, 0, 0)]), speed=1.3
    )


def collection(name, *members):
    made = bpy.data.collections.new(name)
    for member in members:
        made.objects.link(member)
    return made


def sampled(obj):
    with sampler(obj) as reader:
        return reader.job(1, 2).static


def test_it_is_given_as_an_object_a_collection_or_a_name(character):
    floor = sheet("Floor")
    both, land = collection("Floor", floor), collection("Land", floor, character)
    given = {floor: floor, land: land, "Floor": floor, "Land": land, "collection:Floor": both}
    for value, meant in given.items():
        api.update(character, ground=value)
        assert api.settings(character)["ground"] == meant
        assert simulation.objects_of(character, "ground") == [floor]
        text = assignments.value_of("Sim.ground")
        assignments.apply(["ground=none"], [character])
        assert simulation.objects_of(character, "ground") == []
        assignments.apply([f"ground={text}"], [character])
        api.apply_preset(character, "walk_path")
        assert api.settings(character)["ground"] == meant
    setting = assignments.declared("Sim.ground")
    assert wedges.to_try("Sim.ground", setting, [floor, both]) == ["Floor", "collection:Floor"]


def test_what_is_no_ground_is_refused(character):
    for wrong, message in (
        ("Nowhere", "no object or collection 'Nowhere'"),
        (bpy.data.materials.new("Mud"), "Give a Blender object or collection"),
        (bpy.context.scene.collection, "scene's own collection"),
    ):
        with pytest.raises(api.ProcAnimError, match=message):
            api.update(character, ground=wrong)
    for faceless in (empty("Bare"), collection("Bare"), bpy.data.objects["Path"]):
        api.update(character, ground=faceless)
        with pytest.raises(api.ProcAnimError, match=f"'{faceless.name}' has no faces to stand on"):
            api.bake(character)
    api.update(character, ground=collection("Gone", sheet()))
    bpy.data.collections.remove(bpy.data.collections["Gone"])
    with pytest.raises(api.ProcAnimError, match="ground 'Gone' was deleted"):
        api.bake(character)


def test_the_panels_pickers_and_the_setting_agree(character, tmp_path):
    stored, floor = simulation.stored(character), sheet()
    bpy.context.view_layer.objects.active = character
    stored.ground_object = floor
    assert stored.ground == floor
    stored.ground_type = "collection"
    assert stored.ground is None
    assert stored.ground_object is None
    stored.ground_collection = collection("Land", floor)
    save(tmp_path / "shot.blend")
    reopen(tmp_path / "shot.blend")
    stored = simulation.stored(bpy.data.objects["Sim"])
    assert stored.ground == bpy.data.collections["Land"]
    assert any(c.startswith("prop(ground_collection") for c in drawn("PROCANIM_PT_simulation"))
    stored.ground = bpy.data.objects["Sheet"]
    assert (stored.ground_type, stored.ground_collection) == ("object", None)
    stored.ground_object = None
    assert stored.ground is None
    assert not stored.ground_chosen


def test_the_fingerprint_follows_the_ground_and_nothing_else_in_its_collection(character):
    floor, seen = sheet(), [fingerprint(character)]
    land = collection("Land")
    for edit in (
        lambda: api.update(character, ground=land),
        lambda: land.objects.link(floor),
        lambda: setattr(floor, "location", (0, 0, 1)),
        lambda: floor.modifiers.new("Bumps", "DISPLACE"),
        lambda: land.children.link(collection("More", sheet())),
    ):
        edit()
        bpy.context.view_layer.update()
        assert fingerprint(character) not in seen
        seen.append(fingerprint(character))
    floor.name = land.name = "Renamed"
    body = sheet("Body")
    body.parent = character
    for member in (empty(), character, body):
        land.objects.link(member)
    assert fingerprint(character) == seen[-1]


def test_modifiers_instances_and_unit_scale(character, scene):
    scene.unit_settings.scale_length = 0.5
    tile, placed = sheet(), empty(location=(10, 0, 4))
    row = tile.modifiers.new("Row", "ARRAY")
    row.count, row.show_viewport, tile.scale.z = 3, False, -1
    placed.instance_type, placed.instance_collection = "COLLECTION", collection("Tile", tile)
    api.update(character, ground=collection("Land", tile, placed))
    static = sampled(character)
    assert np.allclose(layout.bounds(static)[0], (-0.5, -0.5, 0))
    places = np.array([[2.2, 0, 1], [5, 0, 3], [5, 0, -3], [3.5, 0, 0]])
    np.testing.assert_allclose(
        ground_arrays.heights_of(static)(places), [0, 2, 2, np.nan], atol=1e-5
    )


def test_a_moving_ground_is_taken_at_the_first_frame_and_says_so(character):
    floor = sheet()
    api.update(character, ground=floor)
    assert not adapters.notices(character)
    key(floor, "location", 1, (0, 0, 1))
    key(floor, "location", 9, (0, 0, 5))
    bpy.context.scene.frame_set(9)
    assert "If 'Sheet' moves after that" in adapters.notices(character)[0]
    assert layout.bounds(sampled(character))[1][2] == pytest.approx(1)


def test_a_character_far_away_climbs_stairs_under_a_bridge(character, scene):
    far, scene.frame_end = np.array([3000.0, -2000, 50]), 130
    boxes = [((-2, -2, -1), (9, 2, 0)), ((0.5, -2, 2.5), (1.2, 2, 2.8))]
    boxes += [((1.5 + 0.3 * i, -1, 0), (9, 1, 0.17 * (i + 1))) for i in range(4)]
    parts = []
    for points, triangles in (ground_rig.box(*each) for each in boxes):
        parts.append(mesh_object("Part", points.tolist(), faces=triangles.tolist()))
    for each in (*parts, bpy.data.objects["Path"]):
        each.location = far
    character.location = np.add(far, (1, 1, -4))
    api.update(character, ground=collection("Set", *parts))
    api.bake(character)
    flight = ground_rig.stairs(count=4, tread=0.3)
    toes = np.array(
        [[joints(character, f)[f"Toe.{s}"] - far for s in "LR"] for f in range(1, 131, 3)]
    )
    gaps = (toes[..., 2] - ground_rig.under(flight)(toes)).min(axis=1)
    assert toes[-1, :, 2].min() > 0.68
    assert gaps.min() > 0
    assert gaps.max() < 0.08

    api.update(character, ground=parts[-1])
    with pytest.raises(
        api.ProcAnimError, match=r"no ground under its foot at X (2999|3000)\.\d+ m"
    ):
        api.bake(character)
