"""The lamps that give a fire's light in EEVEE."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.fire import firelight, materials
from procanim_addon.core.cache.grids import Volume, Voxels
from procanim_addon.core.physics.fire import fire_finding, solid_view
from procanim_addon.core.physics.fire.look import SOLID_TINT
from procanim_addon.core.physics.gas.domain import Domain
from support.helpers import go_to, reopen, save
from support.written_bakes import write_bake

TENTHS = np.diag([0.1, 0.1, 0.1, 1])


def burning(*boxes, kelvin=6000):
    """Return grids of opaque fire in boxes, each given by its low corner and its size in voxels."""
    filled = np.zeros((120, 12, 30), np.float32)
    for low, size in boxes:
        filled[tuple(map(slice, low, np.add(low, size)))] = 1
    scales = {"temperature": kelvin, "density": 1000, "flame": 0}
    return {name: Voxels(filled * by, (0, 0, 0), TENTHS) for name, by in scales.items()}


def cubes(gas, *xs):
    """Give the gas a bake in which a cube of fire is lit at each x on frame 2, and then rises."""

    def outputs(frame):
        grids = burning(*(((x, 0, frame), (10, 10, 10)) for x in xs if frame > 1))
        return {"volume": Volume(grids, None, fire_finding.fires(grids, 1.0))}

    write_bake(gas, range(1, 5), outputs)
    return firelight.of(gas)


def at(frame, lamp):
    go_to(frame)
    return lamp.evaluated_get(bpy.context.evaluated_depsgraph_get())


def watts(frame, lamp):
    return at(frame, lamp).data.energy


def test_an_opaque_block_shows_one_face_and_a_thin_one_all_of_its_matter():
    seen = fire_finding.seen_areas
    assert seen(np.full((4, 4, 4), 1e3), 0.5).sum() == pytest.approx(4)
    assert seen(np.full((4, 4, 4), 1e-4), 0.5).sum() == pytest.approx(8e-4, rel=1e-3)


def test_a_loose_tip_belongs_to_its_flame_and_a_wall_of_fire_is_lit_along_its_length():
    flame = burning(((0, 0, 0), (6, 6, 15)), ((2, 2, 18), (2, 2, 2)))
    assert len(fire_finding.fires(flame, 0.6)) == 1
    wall = fire_finding.fires(burning(((0, 0, 0), (120, 4, 15))), 0.6)
    assert [fire.centre[0] for fire in wall] == pytest.approx([1.45, 4.45, 7.45, 10.45], abs=0.15)


def test_fires_in_further_pieces_of_a_grid_count():
    grids = burning(((0, 0, 0), (10, 10, 10)))
    grids = {n: replace(g, under=(replace(g, first=(-9001, 0, 0)),)) for n, g in grids.items()}
    found = sorted(fire.centre[0] for fire in fire_finding.fires(grids, 1.0))
    assert found == pytest.approx([-899.65, 0.45], abs=0.01)


def test_each_fire_gets_the_light_of_its_surface_and_follows_the_look_and_the_time(scene):
    gas = api.add("explosion")
    one, two = cubes(gas, 0, 100)
    assert watts(1, one) == 0
    full = (
        4 * np.pi * materials.RADIANCE * materials.FIRELIGHT * api.settings(gas)["fire_brightness"]
    )
    assert [watts(2, one), watts(4, two)] == pytest.approx([full, full], rel=0.01)
    places = sorted(at(3, lamp).location[:] for lamp in (one, two))
    np.testing.assert_allclose(places, [(0.45, 0.45, 0.75), (10.45, 0.45, 0.75)], atol=0.01)
    assert not one.data.node_tree.get_output_node("CYCLES").inputs[0].is_linked
    drivers = [*one.animation_data.drivers, *one.data.animation_data.drivers]
    assert all(each.driver.is_simple_expression and each.driver.is_valid for each in drivers)

    api.update(gas, fire_brightness=3 * api.settings(gas)["fire_brightness"], time_offset=10)
    assert [watts(11, one), watts(12, one)] == pytest.approx([0, 3 * full], rel=0.01)
    api.update(gas, fire_color=[[0, 0, 0, 1], [1, 0, 0, 1]])
    assert at(12, one).data.color[:] == pytest.approx((0, 0, 1))
    tree = gas.modifiers[0].node_group["procanim_material_ramp"]
    for stop in tree.nodes["fire_color"].color_ramp.elements:  # As the panel's widget does.
        stop.color = 0, 1, 0, 1
    bpy.context.view_layer.update()
    assert at(12, one).data.color[:] == pytest.approx((0, 1, 0))
    api.update(gas, fire_heat=0.1)
    assert watts(12, one) < 1e-3 * full


def test_lamps_follow_new_bakes_duplicates_freeing_and_removal(scene):
    gas, before = api.add("explosion"), len(bpy.data.lights)
    lamps = cubes(gas, 0, 100)
    assert cubes(gas, 50) == lamps
    assert at(2, lamps[0]).location.x == pytest.approx(5.45, abs=0.01)
    assert (lamps[1].hide_render, lamps[0].hide_render) == (True, False)
    twin = gas.copy()
    scene.collection.objects.link(twin)
    bpy.context.view_layer.update()
    (own,) = firelight.of(twin)
    api.free(gas)
    assert watts(2, own) > 100
    assert lamps[0].hide_render
    api.remove(gas)
    bpy.data.objects.remove(twin)
    bpy.context.view_layer.update()
    assert len(bpy.data.lights) == before


@pytest.mark.parametrize("smoke", [(0.05, 0.2, 0.8), (0, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_fire_is_orange_in_solid_view_whatever_the_smoke(scene, smoke):
    gas = api.add("explosion", smoke_color=smoke, firelight=False)
    cubes(gas, 0)
    grids = burning(((0, 0, 0), (10, 10, 10)), kelvin=3000)
    domain = Domain((120, 12, 30), 0.1, np.eye(4), np.ones((3, 2), bool))
    cell = solid_view.grid(grids, domain, 1.0).values[5, 5, 5]
    tint = gas.procanim.volume.data.materials[0].diffuse_color
    red, green, blue = np.clip(cell / cell.mean() * tint[:3] / 4, 0, 1)
    assert red > 0.6
    assert 0.7 * red > green > 0.3 * red > 3 * blue
    cubes(gas)  # Nothing burns, so the smoke has its full colour.
    gains = np.divide(tint[:3], SOLID_TINT)
    assert gains.max() > 5 * gains.min() if any(smoke) else gains.max() < 0.5


def test_a_take_brings_back_its_own_light(shot):
    gas = api.add("explosion")
    (lamp,) = cubes(gas, 0)
    first = gas.procanim.bake
    save()
    cubes(gas, 50)
    assert at(2, lamp).location.x == pytest.approx(5.45, abs=0.01)
    api.use_take(gas, first)
    assert at(2, lamp).location.x == pytest.approx(0.45, abs=0.01)


def test_an_appended_gas_is_lit(shot):
    cubes(api.add("explosion", name="Far"), 0)
    save()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Far")
    (lamp,) = firelight.of(bpy.data.objects["Far"])
    assert watts(2, lamp) > 100


def test_the_artists_edits_stay(scene):
    gas = api.add("explosion")
    kept, deleted = cubes(gas, 0, 100)
    kept.data.driver_remove("color")
    kept.data.color, kept.data.specular_factor = (0, 1, 1), 0.25
    bpy.data.objects.remove(deleted)
    bpy.context.view_layer.update()
    api.update(gas, fire_color=[[0, 1, 0, 1], [1, 1, 0, 1]])
    assert firelight.of(gas) == [kept]
    assert len(cubes(gas, 20, 80)) == 2
    assert (at(2, kept).data.color[:], kept.data.specular_factor) == ((0, 1, 1), 0.25)
    (notice,) = firelight.notices(gas)
    assert kept.name in notice
    api.update(gas, firelight=False)
    assert not firelight.of(gas)
    api.update(gas, firelight=True)
    assert (len(firelight.of(gas)), firelight.notices(gas)) == (2, [])


def test_an_older_explosion_gets_none(shot):
    gas = api.add("explosion", name="Old")
    gas.procanim.explosion.property_unset("firelight")
    save()
    reopen(shot)
    assert not cubes(bpy.data.objects["Old"], 0)


def test_two_torches_are_lit_by_their_bake_and_do_not_hide_their_own_light(shot):
    bpy.context.scene.frame_end = 6
    gas = api.add("smoke", name="Gas", resolution=56, upres=1)
    for x in (-1, 1):
        bpy.ops.mesh.primitive_cube_add(size=0.4, location=(x, 0, 1))
        source = api.add_source(gas, bpy.context.object, fuel=1.0)
    api.bake(gas)
    blockers = firelight.of(gas)[0].light_linking.blocker_collection
    assert source in blockers.objects[:]
    assert {each.light_linking.link_state for each in blockers.collection_objects} == {"EXCLUDE"}
    save()
    reopen(shot)
    gas = bpy.data.objects["Gas"]
    lit = [at(6, lamp).location.x for lamp in firelight.of(gas) if watts(6, lamp) > 1]
    assert sorted(lit) == pytest.approx([-1, 1], abs=0.3)
    api.remove_source(api.sources(gas)[1])
    api.bake(gas)
    assert firelight.of(gas)[0].light_linking.blocker_collection.objects[:] == api.sources(gas)
    api.update(gas, firelight=False)
    assert api.status(gas).state == "baked"
