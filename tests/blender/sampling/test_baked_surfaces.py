"""Baked cloth, jelly and snow as inputs, held against the meshes that Blender shows."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import collider_previews
from procanim_addon.blender.base import compat
from procanim_addon.blender.nodes import playback
from support.chains import hail, hammock, heights_above, weather
from support.drawn_panels import drawn
from support.helpers import frame_files, key, poly_line, save, sheet, vertices
from support.promise_rig import cancel, start

DEAD = {"restitution": 0, "friction": 1}
#: Drag enough that the hammock does not throw what lands on it back up.
DAMPED = 100


def positions(obj, frame):
    return api.read_frame(obj, frame)["position"]


def assert_rests_on(surface, stones, frame, radius=0.01, within=0.01):
    np.testing.assert_allclose(
        heights_above(surface, frame, positions(stones, frame)), radius, atol=within
    )


def cube(size, location):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = size
    return bpy.context.object


def key_input(obj, label, frame, value):
    """Key an input of the playback modifier, and return its curve."""
    modifier = playback.modifier_of(obj)
    playback.set_inputs(modifier, {label: value})
    path = playback.input_path(modifier, label)
    obj.keyframe_insert(path, frame=frame)
    return next(curve for curve in compat.fcurves(obj) if curve.data_path == path)


@pytest.fixture
def snowy(scene):
    scene.frame_end = 30
    stones, snow = hail(height=0.4), weather(show_flakes=False)
    api.add_collider(snow, **DEAD)
    return stones, snow


@pytest.fixture(params=["landing", "snowy"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def landing(scene):
    scene.frame_end = 30
    stones, cloth = hail(), hammock(drag=DAMPED)
    api.add_collider(cloth, **DEAD)
    return stones, cloth


@pytest.mark.parametrize("unit", [1, 0.1])
def test_particles_rest_on_cloth_as_it_sags(landing, scene, unit):
    stones, cloth = landing
    scene.unit_settings.scale_length = unit
    for obj in landing:
        obj.location /= unit
        obj.scale /= unit if obj == cloth else 1
    api.bake()
    assert vertices(cloth, 30)[:, 2].min() < 0.98 / unit
    assert_rests_on(cloth, stones, 30, 0.01 / unit, 0.01 / unit)


def test_the_modifiers_after_playback_count(landing):
    stones, cloth = landing
    api.bake()
    thick = cloth.modifiers.new("Thick", "SOLIDIFY")
    thick.thickness, thick.offset = 0.1, 1
    assert api.is_up_to_date(cloth)
    assert not api.is_up_to_date(stones)
    api.bake(resume=True)
    assert_rests_on(cloth, stones, 30)
    thick.thickness = 0.12
    assert not api.is_up_to_date(stones)


def test_how_the_cloth_is_drawn_or_hidden_changes_nothing(landing):
    stones, cloth = landing
    api.bake()
    frames = frame_files(stones)
    api.update(cloth, draw="tubes")
    cloth.hide_viewport, playback.modifier_of(cloth).show_viewport = True, False
    assert api.is_up_to_date(stones)
    api.bake(stones)
    assert frame_files(stones) == frames
    modifier = playback.modifier_of(cloth)
    assert (playback.get_input(modifier, "Draw"), modifier.show_viewport) == (2, False)


def test_keys_that_switch_playback_off_change_nothing(landing):
    stones, cloth = landing
    key(playback.modifier_of(cloth), "show_viewport", 1, False)
    api.bake()
    assert positions(stones, 30)[:, 2].max() < 0.99
    assert not playback.modifier_of(cloth).show_viewport
    assert not compat.fcurves(cloth)[0].mute


def test_a_refused_bake_leaves_the_source_as_it_was(landing):
    stones, cloth = landing
    api.update(cloth, draw="tubes")
    curves = [key_input(obj, "Speed", 1, 0.5) for obj in landing]
    cloth.modifiers.new("Growing", "BUILD").frame_start = 5
    api.add_collider(cloth, shape="box")
    api.bake(cloth)
    blocks, modifier = len(bpy.data.user_map()), playback.modifier_of(cloth)
    with pytest.raises(api.InputError, match="'Sheet' has no faces"):
        api.bake(stones)
    assert len(bpy.data.user_map()) == blocks
    assert not any(curve.mute for curve in curves)
    assert [playback.get_input(modifier, label) for label in ("Speed", "Draw")] == [0.5, 2]


def test_cloth_that_is_also_a_rigid_body_is_met_where_it_was_baked(landing, scene):
    stones, cloth = landing
    bpy.context.view_layer.objects.active = cloth
    bpy.ops.rigidbody.object_add()
    scene.gravity = 0, 0, -0.3
    api.bake()
    lowest = positions(cloth, 30)[:, 2].min()
    np.testing.assert_allclose(positions(stones, 30)[:, 2], lowest + 0.01, atol=0.01)


def test_a_speed_under_muted_keys_counts(landing):
    stones, cloth = landing
    key_input(cloth, "Speed", 1, 1.0).mute = True
    api.bake()
    api.update(cloth, playback_speed=0.1)
    assert not api.is_up_to_date(stones)


def test_a_resumed_bake_is_the_same(either):
    stones, _ = either
    api.bake()
    frames = frame_files(stones)
    api.free(stones)
    cancel(start(stones, until=3))
    assert api.status(stones).state == "partly baked"
    api.bake(stones, resume=True)
    assert frame_files(stones) == frames


@pytest.mark.parametrize("in_step", [False, True])
def test_a_retimed_source_that_plays_from_usd_gives_the_same(either, in_step, tmp_path):
    stones, source = either
    for obj in either if in_step else [source]:
        api.update(obj, time_offset=5)
    save(tmp_path / "shot.blend")
    api.bake()
    frames = frame_files(stones)
    api.publish(source, play=True)
    assert api.is_up_to_date(stones)
    api.bake(stones)
    assert frame_files(stones) == frames
    assert playback.get_input(playback.modifier_of(source), playback.FROM_USD)


def test_the_panel_says_what_collides_and_snow_has_no_outline(either, scene):
    bpy.context.view_layer.objects.active = source = either[1]
    collider_previews.refresh([scene])
    is_snow = source.procanim.kind == "snow"
    label = "its settled snow" if is_snow else "its baked surface"
    assert f"label(text=It collides as {label})" in drawn("PROCANIM_PT_colliders")
    assert collider_previews.of(source).has_outline != is_snow


def test_a_retimed_cloth_is_met_as_it_plays(landing):
    stones, cloth = landing
    api.bake()
    api.update(cloth, time_offset=100)
    assert not api.is_up_to_date(stones)
    api.bake(stones)
    np.testing.assert_allclose(positions(stones, 30)[:, 2], 1.01, atol=0.005)


@pytest.mark.parametrize("keyed", [False, True])
def test_slowing_the_whole_shot_needs_no_new_bake(landing, keyed):
    stones, cloth = landing
    api.bake()
    frames = frame_files(stones)
    for obj in landing:
        api.update(obj, playback_speed=0.5)
        path = playback.input_path(playback.modifier_of(obj), "Speed")
        if keyed:
            obj.keyframe_insert(path, frame=1)
    assert api.is_up_to_date(stones)
    api.bake(stones)
    assert frame_files(stones) == frames
    assert api.settings(cloth)["playback_speed"] == 0.5
    assert api.is_up_to_date(stones)


def test_a_live_preview_is_never_read_in_place_of_the_bake(landing):
    stones, cloth = landing
    api.bake()
    frames, stiffness = frame_files(stones), api.settings(cloth)["stiffness"]
    api.update(cloth, stiffness=1)
    api.set_live(cloth, True)
    api.update_live()
    api.update(cloth, stiffness=stiffness)
    api.bake(stones)
    api.set_live(cloth, False)
    assert frame_files(stones) == frames


def test_particles_are_born_on_moving_cloth_by_its_vertex_group(scene):
    cloth = hammock()
    half = [vertex.index for vertex in cloth.data.vertices if vertex.co.x > 0.2]
    cloth.vertex_groups.new(name="Wet").add(half, 1, "REPLACE")
    still = {"velocity": (0, 0, 0), "gravity": (0, 0, 0), "lifetime": 0.002}
    drips = api.add("emitter", source="faces", source_object=cloth, density_group="Wet", **still)
    api.update(drips, rate=40_000)
    api.bake()
    for frame in (4, 12):
        born = positions(drips, frame)
        assert len(born) > 20
        assert born[:, 0].min() > 0
        assert born[:, 2].min() < 0.97
        np.testing.assert_allclose(heights_above(cloth, frame, born), 0, atol=0.01)


def test_cloth_lands_on_a_jelly_that_has_fallen(scene):
    scene.frame_end = 40
    cloth = sheet(side=12)
    cloth.location.z, cloth.scale = 1.8, (0.3, 0.3, 0.3)
    api.add("springs", cloth, "cotton")
    jelly = api.add("springs", cube((1, 1, 1), (0, 0, 1)), "jelly_cube")
    api.add_collider(sheet("Floor"))
    api.add_collider(jelly, **DEAD)
    api.bake()
    assert vertices(jelly, 40)[:, 2].max() < 1.2
    np.testing.assert_allclose(heights_above(jelly, 40, positions(cloth, 40)), 0.02, atol=0.025)


def test_a_rope_is_as_thick_as_it_looks(scene):
    rope = api.add("springs", poly_line("Rope", [(x / 4, 0, 1) for x in range(-4, 5)]))
    api.update(rope, topology="strands", gravity=(0, 0, 0), strand_radius=0.1, taper=0)
    api.add_collider(rope, stick=True)
    stones = hail(velocity=(0, 0, 0))
    api.bake()
    assert_rests_on(rope, stones, 12)
    api.update(rope, strand_radius=0.2)
    assert not api.is_up_to_date(stones)


def test_a_mesh_that_is_made_from_baked_cloth_is_an_input_too(scene):
    scene.frame_end = 30
    stones, cloth, cover = hail(), hammock(drag=DAMPED, colliders=[]), sheet("Cover", 12)
    cover.location.z = 1
    wrap = cover.modifiers.new("Wrap", "SHRINKWRAP")
    wrap.target = cloth
    api.add_collider(cover, **DEAD)
    api.bake()
    assert_rests_on(cover, stones, 30)
    api.update(cloth, stiffness=5)
    assert not api.is_up_to_date(stones)


def test_a_modifier_that_reads_baked_cloth_gets_the_shape_in_the_viewport(scene):
    stones, cloth, cover = hail(), hammock(colliders=[]), sheet("Cover")
    cover.modifiers.new("Wrap", "SHRINKWRAP").target = cloth
    api.add_collider(cover)
    direct = hail("Direct", source="faces", source_object=cloth, colliders=[])
    thick = cloth.modifiers.new("Thick", "SOLIDIFY")
    api.bake()
    thick.show_viewport = False
    assert not api.is_up_to_date(stones)
    assert api.is_up_to_date(direct)


def test_an_emitter_follows_the_vertex_of_baked_cloth_that_it_hangs_from(scene):
    still = {"velocity": (0, 0, 0), "gravity": (0, 0, 0), "lifetime": 0.004}
    drips, cloth = api.add("emitter", name="A", rate=5000, **still), hammock()
    drips.parent, drips.parent_type, drips.parent_vertices[0] = cloth, "VERTEX", 66
    api.bake()
    np.testing.assert_allclose(positions(drips, 12) - positions(cloth, 12)[66], 0, atol=0.01)


class TestSettledSnow:
    def test_particles_lie_on_it_and_rise_as_it_deepens(self, scene):
        scene.frame_end = 48
        stones, snow = hail(height=0.4), weather(lumps=0.03, edge_fade=1, show_flakes=False)
        stones.location.x = 2  # Where the fade has thinned it.
        api.add_collider(snow, **DEAD)
        api.bake()
        for frame in (24, 48):
            assert_rests_on(snow, stones, frame)
        assert 0.03 < positions(stones, 48)[:, 2].mean() - positions(stones, 24)[:, 2].mean() < 0.1

    def test_it_lies_on_a_table_and_leaves_the_way_under_that_clear(self, scene):
        scene.frame_end = 24
        table = cube((2, 2, 0.1), (0, 0, 1.5))
        api.add_collider(table, **DEAD)
        snow = weather(start_depth=0.2, cohesion=0.5, show_flakes=False)
        snow.location.x, snow.rotation_euler.z = 0.3, 0.4
        api.add_collider(snow, **DEAD)
        above = hail(height=2.1)
        under = hail("Under", 1, gravity=(0, 0, 0), velocity=(3, 0, 0), spread=0)
        api.bake()
        assert_rests_on(snow, above, 24)
        assert positions(above, 24)[:, 2].min() > 1.75
        np.testing.assert_allclose(api.read_frame(under, 24)["velocity"] - [3, 0, 0], 0, atol=1e-3)

    def test_none_is_left_in_the_air_where_a_collider_was(self, scene):
        scene.frame_end = 36
        sledge = cube((2, 2, 0.2), (0, 0, 1.5))
        key(sledge, "location", 4, (0, 0, 1.5))
        key(sledge, "location", 12, (2.5, 0, 1.5))
        api.add_collider(sledge)
        snow = weather(start_depth=0.1, show_flakes=False)
        api.add_collider(snow, **DEAD)
        stones, said = hail(height=3.5), []
        api.bake(notify=said.append)
        assert_rests_on(snow, stones, 36)
        assert positions(stones, 36)[:, 2].max() < 0.4
        assert said == [
            f"'Snow': As a collider, it leaves out the snow that rides on '{sledge.name}'."
        ]

    def test_particles_are_born_on_it(self, scene):
        snow = weather(start_depth=0.3, show_flakes=False)
        still = {"velocity": (0, 0, 0), "gravity": (0, 0, 0), "lifetime": 0.01}
        glints = api.add("emitter", source="faces", source_object=snow, rate=9000, **still)
        api.bake()
        born = positions(glints, 12)
        assert np.ptp(born[:, 0]) > 6
        np.testing.assert_allclose(heights_above(snow, 12, born), 0, atol=0.005)

    def test_an_emitter_is_told_why_it_cannot_use_it(self, scene):
        snow = weather(snowfall=0)
        glints = api.add("emitter", source="faces", source_object=snow)
        with pytest.raises(api.InputError, match="nothing settles in the bake of 'Snow'"):
            api.bake()
        api.update(glints, density_group=snow.vertex_groups.new(name="Wet").name)
        with pytest.raises(api.InputError, match=r"new mesh on each frame.*group 'Wet'"):
            api.bake(glints)

    def test_it_can_be_gas_and_collider_at_once_with_a_keyed_speed(self, snowy):
        stones, snow = snowy
        api.update(snow, wind=(2, 0, 0))
        api.update(stones, gas=snow, drag=1)
        api.bake()
        frames = frame_files(stones)
        for obj in snowy:
            key_input(obj, "Speed", 1, 0.5)
        api.bake(stones)
        assert frame_files(stones) == frames
        key_input(snow, "Speed", 30, 0.4)
        assert not api.is_up_to_date(stones)
        api.bake(stones)
        assert_rests_on(snow, stones, 30, within=0.02)

    def test_flakes_that_a_driver_shows_are_no_part_of_it(self, snowy):
        stones, snow = snowy
        api.bake()
        frames = frame_files(stones)
        api.update(snow, crystals=True)
        path = playback.input_path(playback.modifier_of(snow), "Show Flakes")
        snow.driver_add(path).driver.expression = "1"
        api.bake(stones)
        assert frame_files(stones) == frames

    def test_only_the_look_that_shapes_it_outdates_what_lies_on_it(self, scene):
        stones, snow = hail(), weather()
        api.add_collider(snow)
        api.bake()
        api.update(snow, flake_size=0.05, show_surface=False, thin_viewport=False)
        assert api.is_up_to_date(stones)
        api.update(snow, lumps=0.05)
        assert not api.is_up_to_date(stones)

    def test_where_none_settles_nothing_is_in_the_way(self, scene):
        stones, snow = hail(height=0.2), weather(snowfall=0)
        api.add_collider(snow)
        blocks = len(bpy.data.user_map())
        api.bake()
        assert positions(stones, 12)[:, 2].max() < -0.3
        assert len(bpy.data.user_map()) == blocks
