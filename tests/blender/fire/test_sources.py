"""Sources, from Blender's objects to the baked volume.

Most use air that nothing stirs, so that smoke stays where it was given.
"""

import math

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.api import assignments
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.kinds import adapters
from procanim_addon.core.physics.fire import matter
from procanim_addon.core.solvers.registry import KINDS
from support.drawn_panels import drawn
from support.helpers import empty, key, mesh_object, poly_line, reopen, save, sheet

STILL = {"swirl": 0, "fade": 0}


def primitive(kind, name="Thing", **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    bpy.context.object.name = name
    return bpy.context.object


def ball(radius=0.3, **options):
    obj = empty("Ball", **options)
    obj.empty_display_type, obj.empty_display_size = "SPHERE", radius
    return obj


def domain(size=4, resolution=24, **settings):
    """Return smoke in a cube round the origin."""
    box = primitive("cube", "Gas", size=size)
    return api.add("smoke", obj=box, resolution=resolution, **STILL | settings)


def smoke_at(gas, frame):
    """Return the voxels' positions, and the smoke in each in m²."""
    voxels = api.read_volume(gas, frame)
    some = voxels["density"] > 0
    side = voxels["voxel_size"] * bpy.context.scene.unit_settings.scale_length
    return voxels["position"][some], voxels["density"][some] * side**3


def baked(gas, frame=None):
    api.bake()
    return smoke_at(gas, frame or bpy.context.scene.frame_end)


def rate(width):
    return matter.rates(width).smoke


def share(amounts, which):
    return amounts[which].sum() / amounts.sum()


@pytest.mark.parametrize(("fps", "resolution"), [(12, 12), (24, 24), (60, 40)])
def test_the_mass_is_rate_times_time_at_any_fps_and_resolution(scene, fps, resolution):
    scene.render.fps, scene.frame_end = fps, 1 + fps // 3
    gas = domain(resolution=resolution)
    cube = primitive("cube", size=0.5, location=(1, 0, -1))
    key(cube, "location", 1, (1, 0, -1))
    key(cube, "location", scene.frame_end, (1, 1, -1))
    api.add_source(gas, cube, smoke=2, noise=1)
    api.add_source(gas, ball(0.4, location=(-1, 0, -1)), start=0.11, duration=0.1)
    assert baked(gas)[1].sum() == pytest.approx(2 * rate(0.5) / 3 + rate(0.8) * 0.1, rel=0.02)


def test_keys_are_integrated_and_unit_scale_makes_no_difference(scene):
    scene.unit_settings.scale_length, scene.frame_end = 0.01, 13
    gas, source = domain(400), ball(30)
    api.add_source(gas, source, heat=0)
    for frame, value in ((1, 0), (7, 3), (10, 0)):
        key(source.procanim_source, "smoke", frame, value)
    assert baked(gas)[1].sum() == pytest.approx(rate(0.6) * 1.5 * 9 / 24, rel=0.01)


@pytest.mark.parametrize(("emit_from", "inner"), [("surface", 0), ("volume", 1 / 8)])
def test_a_mesh_gives_from_its_surface_or_its_volume(scene, emit_from, inner):
    gas = domain(resolution=32)
    api.add_source(gas, primitive("uv_sphere", radius=1.2), heat=0, emit_from=emit_from)
    position, amounts = baked(gas)
    assert share(amounts, np.linalg.norm(position, axis=1) < 0.6) == pytest.approx(inner, abs=0.02)
    assert amounts.sum() == pytest.approx(rate(2.39) * 11 / 24, rel=0.02)


def test_a_bare_curve_and_text_give_where_they_are(scene):
    gas = domain()
    api.add_source(gas, poly_line("Wire", [(-1.5, 0, 1), (0, 0, 1), (0, 1.5, 1)]), heat=0)
    bpy.ops.object.text_add(location=(-1, 0, -1))
    api.add_source(gas, bpy.context.object, heat=0)
    position, amounts = baked(gas)
    wire = position[:, 2] > 0
    assert np.abs(np.abs(position[:, 2]) - 1).max() < 0.25
    assert amounts[wire].sum() == pytest.approx(rate(math.sqrt(2 * 0.05 * 3)) * 11 / 24, rel=0.02)
    assert share(amounts[wire], position[wire, 0] < -position[wire, 1]) == pytest.approx(0.5, 0.1)
    assert np.ptp(position[~wire, 0]) > 1.5


@pytest.mark.parametrize("kind", ["empty", "mesh", "deforming"])
def test_a_source_that_crosses_the_domain_in_two_frames_leaves_an_even_trail(scene, kind):
    scene.frame_end = 3
    gas = domain(resolution=48)
    source = ball(0.05) if kind == "empty" else primitive("ico_sphere", radius=0.05)
    api.add_source(gas, source, heat=0, smoke=200)
    if kind == "deforming":
        push = source.modifiers.new("Push", "DISPLACE")
        push.direction, push.mid_level = "X", 0
        key(push, "strength", 1, -1.8)
        key(push, "strength", 3, 1.8)
    else:
        key(source, "location", 1, (-1.8, 0, 0))
        key(source, "location", 3, (1.8, 0, 0))
    position, amounts = baked(gas)
    slices = np.histogram(position[:, 0], 38, (-19 / 12, 19 / 12), weights=amounts)[0]
    assert slices.min() > 0.85 * slices.max()


def test_a_mesh_may_gain_vertices_from_none(scene):
    scene.frame_end = 17
    gas, source = domain(), sheet("Growing", 9)
    build = source.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 2, 12
    api.add_source(gas, source, heat=0)
    api.bake(gas)
    assert not len(smoke_at(gas, 2)[0])
    assert -0.3 < smoke_at(gas, 8)[0][:, 1].max() < 0.4
    gained = smoke_at(gas, 17)[1].sum() - smoke_at(gas, 15)[1].sum()
    assert gained == pytest.approx(rate(math.sqrt(8 / math.pi)) * 2 / 24, rel=0.03)


def test_an_animated_vertex_group_masks_it(scene):
    gas, source = domain(), sheet("Masked", 9)
    source.vertex_groups.new(name="Hot").add(range(81), 1, "REPLACE")
    near = source.modifiers.new("Near", "VERTEX_WEIGHT_PROXIMITY")
    near.vertex_group, near.proximity_mode, near.min_dist, near.max_dist = "Hot", "GEOMETRY", 0.5, 0
    near.target = mesh_object("Torch", [(0, 0, 0)])
    near.proximity_geometry = {"VERTEX"}
    key(near.target, "location", 1, (-0.75, 0, 0))
    key(near.target, "location", 12, (0.75, 0, 0))
    api.add_source(gas, source, heat=0, vertex_group="Hot", smoke=5)
    position, _ = baked(gas)
    assert smoke_at(gas, 3)[0][:, 0].max() < 0.3 < 0.9 < position[:, 0].max()
    assert np.abs(position[:, 1]).max() < 0.7


def test_noise_makes_patches(scene):
    gas, source = domain(resolution=32), sheet()
    api.add_source(gas, source, heat=0)
    spreads = []
    for noise in (0, 1):
        api.update_source(source, noise=noise, noise_speed=0)
        position, amounts = baked(gas)
        columns = np.histogram2d(*position[:, :2].T, 12, [(-0.75, 0.75)] * 2, weights=amounts)[0]
        spreads.append(columns.std() / columns.mean())
    assert spreads[0] < 0.1 < 0.6 < spreads[1]


@pytest.mark.parametrize(("kind", "emit_from"), [("monkey", "volume"), ("plane", "surface")])
def test_a_source_that_is_a_collider_gives_as_much(scene, kind, emit_from):
    gas, source = domain(resolution=32), primitive(kind, size=1.5)
    api.add_source(gas, source, heat=0, emit_from=emit_from)
    free = baked(gas)[1].sum()
    api.add_collider(source)
    assert api.status(gas).state == "out of date"
    assert baked(gas)[1].sum() == pytest.approx(free, rel=0.06)


def test_a_sheet_on_the_domains_floor_gives_all(scene):
    gas, source = domain(), sheet()
    source.location.z = -2
    api.add_source(gas, source, heat=0)
    assert baked(gas)[1].sum() == pytest.approx(rate(math.sqrt(8 / math.pi)) * 11 / 24, rel=0.02)


def test_a_vast_ground_gives_evenly_within_the_domain(scene):
    gas = domain()
    api.add_source(gas, primitive("plane", size=1000, location=(3, 7, -1)), heat=0)
    position, amounts = baked(gas)
    columns = np.histogram2d(*position[:, :2].T, 6, [(-1.5, 1.5)] * 2, weights=amounts)[0]
    each = rate(1000 * math.sqrt(2 / math.pi)) * 11 / 24 * 0.5**2 / 1000**2
    assert columns == pytest.approx(np.full((6, 6), each), rel=0.2)


def test_a_rigid_body_and_blenders_own_cloth_give_as_they_fall(scene):
    gas, cloth = domain(), sheet()
    cloth.modifiers.new("Cloth", "CLOTH")
    stone = primitive("cube", size=0.5, location=(0, 0, 2.6))
    bpy.ops.rigidbody.object_add()
    api.add_source(gas, cloth, heat=0)
    api.add_source(gas, stone, heat=0)
    heights = baked(gas)[0][:, 2]
    assert heights.min() < -0.4
    assert heights[heights > 0.5].min() == pytest.approx(2.35 - 9.81 / 2 * (11 / 24) ** 2, abs=0.2)


def test_velocity_follows_the_objects_axes_and_normal_speed_blows_outward(scene):
    gas, source = domain(volume_velocity=True, resolution=32), ball(0.4)
    source.rotation_euler.y = math.pi / 2
    api.add_source(gas, source, heat=0, velocity=(0, 0, 2))

    def flow():
        api.bake(gas)
        voxels = api.read_volume(gas, 12)
        return voxels["position"], voxels["velocity"], np.linalg.norm(voxels["position"], axis=1)

    _, velocity, distance = flow()
    assert velocity[distance < 0.3].mean(axis=0) == pytest.approx((1.7, 0, 0), abs=0.35)
    api.update_source(source, velocity=(0, 0, 0), normal_speed=1)
    position, velocity, distance = flow()
    shell = (distance > 0.5) & (distance < 0.6)
    outward = (velocity * position).sum(axis=1) / distance
    assert (outward * distance**2)[shell].mean() == pytest.approx(0.4**2, rel=0.1)


def test_a_moving_source_drags_the_gas_by_inherit(scene):
    gas = domain(volume_velocity=True)
    source = ball(0.4, keys={1: (-1, 0, 0), 13: (0.5, 0, 0)})
    api.add_source(gas, source, heat=0, inherit=1)
    api.bake(gas)
    assert 1.5 < api.read_volume(gas, 12)["velocity"][:, 0].max() < 4


def test_a_sink_removes_the_smoke_inside_it(scene):
    gas = domain()
    api.add_source(gas, primitive("cube", size=2), heat=0, emit_from="volume", duration=0.1)
    drain = primitive("cube", "Drain", size=2.6, location=(1.3, 0, 0))
    api.add_source(gas, drain, sink=1, start=0.2)
    position, amounts = baked(gas)
    assert amounts.sum() == pytest.approx(smoke_at(gas, 5)[1].sum() / 2, rel=0.03)
    assert position[:, 0].max() < 0


def test_colours_reach_the_volume(scene):
    gas = domain()
    api.add_source(gas, ball(location=(-1, 0, 0)), color=(1, 0, 0))
    api.add_source(gas, ball(location=(1, 0, 0)), color=(0, 0.5, 1))
    api.bake(gas)
    voxels = api.read_volume(gas, 6)
    thick, left = voxels["density"] > 1, voxels["position"][:, 0] < 0
    assert np.allclose(voxels["color"][thick & left], (1, 0, 0), atol=0.02)
    assert np.allclose(voxels["color"][thick & ~left], (0, 0.5, 1), atol=0.02)


def hairpin():
    """Return a wire that goes up, across and down again: 2 m, 1 m and 2 m."""
    return poly_line("Fuse", [(-0.5, 0, -1), (-0.5, 0, 1), (0.5, 0, 1), (0.5, 0, -0.9)])


def test_fire_spreads_along_the_source_at_its_speed_and_burns_out(scene):
    scene.frame_end = 41
    gas = domain(resolution=32)
    api.add_source(gas, hairpin(), heat=0, ignition="from_below", spread_speed=4, duration=0.25)
    api.bake(gas)
    position, _ = smoke_at(gas, 7)
    assert position[:, 0].max() < 0  # It has not jumped to the other leg.
    assert position[:, 2].max() == pytest.approx(0, abs=0.25)
    position, _ = smoke_at(gas, 25)
    assert position[position[:, 0] > 0, 2].min() == pytest.approx(0, abs=0.35)
    total = smoke_at(gas, 41)[1].sum()
    assert total == pytest.approx(smoke_at(gas, 40)[1].sum(), rel=1e-3)
    assert total == pytest.approx(rate(math.sqrt(2 * 0.05 * 4.9)) * 0.25, rel=0.15)


def test_a_source_lit_by_heat_waits_for_a_flame(scene):
    scene.frame_end = 30
    gas, match = domain(), ball(0.25, location=(-0.9, 0, -0.3))
    api.add_source(gas, sheet(), fuel=1, ignition="by_heat", spread_speed=4)
    assert "Every source waits for fire" in " ".join(adapters.of(gas).notices(gas))
    api.add_source(gas, match, fuel=2, start=0.25, duration=0.4)
    api.bake(gas)
    assert not len(api.read_volume(gas, 6)["flame"])
    voxels = api.read_volume(gas, 30)
    assert voxels["position"][voxels["flame"] > 0.1, 0].max() > 0.7


def test_a_restored_solver_goes_on_bit_for_bit(scene):
    gas, grown = domain(resolution=16, swirl=1), sheet("Growing", 5)
    grown.modifiers.new("Build", "BUILD").frame_duration = 10
    api.add_source(gas, grown, noise=0.7, normal_speed=1, color=(1, 0, 0))
    api.add_source(gas, hairpin(), fuel=1, ignition="from_below", spread_speed=6, duration=0.2)
    with sampler(gas) as sample:
        job = sample.job(1, 12)
        chunks = [sample.chunk(job, index) for index in range(2)]

    def run(solver, frames):
        for frame in frames:
            solver.advance(frame, chunks[job.chunk_index(frame)])
        return solver.state()

    whole, resumed = (KINDS["smoke"].solver(job, chunks[0]) for _ in range(2))
    resumed.restore(run(whole, range(1, 6)))
    first, second = run(whole, range(6, 12)), run(resumed, range(6, 12))
    assert first.keys() == second.keys()
    assert [name for name in first if not np.array_equal(first[name], second[name])] == []


def sparks(**settings):
    plain = {"rate": 0, "burst": 3, "gravity": (0, 0, 0), "lifetime": 10, "velocity": (0, 0, 4)}
    return api.add("emitter", name="Sparks", **plain | settings)


def test_particles_leave_trails_and_are_baked_first(scene):
    gas, emitter = domain(resolution=40), sparks(rate=12, burst=0, spread=1, lifetime=0.3)
    api.add_source(gas, emitter, heat=0, smoke=20)
    with pytest.raises(api.InputError, match="its source 'Sparks' is not baked"), sampler(gas) as s:
        s.job(1, 12)
    position, amounts = baked(gas)
    ages = {}
    for frame in range(1, 13):
        particles = api.read_frame(emitter, frame)
        born = (frame - 1) / 24 - particles["age"]
        ages |= dict(zip(particles["id"].tolist(), np.minimum(11 / 24 - born, 0.3), strict=True))
        for point in particles["position"]:
            assert np.linalg.norm(position - point, axis=1).min() < 0.1
    assert len(ages) > 4
    assert amounts.sum() == pytest.approx(20 * rate(0.1) * sum(ages.values()), rel=0.02)
    assert not list(api.status(gas).folder.rglob("source_*"))


def test_particles_stop_giving_at_their_duration_and_follow_their_playback(scene):
    gas, emitter = domain(resolution=40), sparks()
    api.add_source(gas, emitter, heat=0, smoke=20, duration=0.2)
    position, amounts = baked(gas)
    assert np.linalg.norm(position, axis=1).max() == pytest.approx(0.9, abs=0.15)
    assert amounts.sum() == pytest.approx(20 * rate(0.1) * 3 * 0.2, rel=0.02)
    api.update(emitter, time_offset=5)
    assert api.status(gas).state == "out of date"
    assert not len(baked(gas, 6)[0])
    assert len(smoke_at(gas, 8)[0])
    api.update(emitter, velocity=(0, 0, 3))
    assert api.status(gas).state == "out of date"


def test_many_particles_each_give_less_by_default(scene):
    gas = domain()
    few, many = (api.add_source(gas, sparks(burst=count)) for count in (10, 640))
    assert [api.source_settings(each)["smoke"] for each in (few, many)] == [1, 0.12]


def test_baked_cloth_gives_where_it_falls(scene):
    gas, cloth = domain(), sheet("Cloth", 5)
    cloth.location.z = 2.5  # It starts above the domain.
    api.add("springs", cloth)
    api.add_source(gas, cloth, heat=0)
    lowest = baked(gas)[0][:, 2].min()
    assert lowest == pytest.approx(api.read_frame(cloth, 12)["position"][:, 2].min(), abs=0.25)


@pytest.mark.parametrize("particle_count", [0, 500])
def test_an_explosion_takes_sources_too(scene, particle_count):
    blast = api.add("explosion", resolution=20, particle_count=particle_count)
    api.add_charge(blast, location=(2, 0, 2))
    api.bake(blast)
    api.add_source(blast, ball(0.5, location=(-2.5, 0, 2)), fuel=1, smoke=1)
    assert api.status(blast).state == "out of date"
    api.bake(blast)
    voxels = api.read_volume(blast, 8)
    for side in (voxels["position"][:, 0] < -2, voxels["position"][:, 0] > 1):
        assert voxels["density"][side].max() > 0.1
        assert voxels["flame"][side].max() > 0.05


def puff(**settings):
    """Return an explosion in an 8 m cube, whose charge at (2, 0, 2) soon leaves only smoke."""
    bpy.ops.mesh.primitive_cube_add(size=8, location=(0, 0, 4))
    cube, small = bpy.context.object, {"resolution": 20, "particle_count": 500, "size": 2}
    blast = api.add("explosion", obj=cube, streamers=0, **small | settings)
    for charge in api.charges(blast):
        api.remove_charge(charge)
    api.add_charge(blast, location=(2, 0, 2))
    return blast


def test_a_sink_removes_an_explosions_particles(scene):
    blast = puff(upres=1, all_points=True)

    def near_and_far():
        api.bake(blast)
        distances = np.linalg.norm(api.read_frame(blast, 12)["position"] - (2, 0, 3), axis=1)
        return (distances < 0.6).sum(), (distances > 1.4).sum()

    before = near_and_far()
    api.add_source(blast, ball(1, location=(2, 0, 3)), sink=1)
    after = near_and_far()
    assert after[0] < 0.1 * before[0]
    assert after[1] > 0.1 * before[1]


def test_refusals_name_the_source_and_the_fix(scene):
    gas = domain()

    def refused(obj, message, **settings):
        api.add_source(gas, obj, **settings)
        with pytest.raises(api.InputError, match=message):
            api.bake()
        api.remove_source(obj)

    refused(ball(location=(9, 0, 0)), "'Ball' is outside the domain.*Move it in")
    refused(ball(keys={1: (9, 0, 0), 12: (9, 5, 0)}), "is outside the domain")
    wavy = sheet("Wavy")
    wavy.location.x = 9
    wavy.modifiers.new("Wave", "WAVE")
    refused(wavy, "'Wavy' is outside the domain")
    wire = mesh_object("Wire", [(0, 0, 0), (1, 0, 0)], [(0, 1)])
    refused(wire, "'Wire' has no faces.*set emit_from to edges")
    refused(mesh_object("Nothing", []), "'Nothing' has no faces.*Give it a mesh")
    bare = sheet("Bare")
    bare.vertex_groups.new(name="Hot")
    refused(bare, "'Hot' has no weight on the source 'Bare'", vertex_group="Hot")
    api.add_collider(rock := primitive("ico_sphere", "Rock"))
    refused(ball(), "'Ball.*' is sealed inside the collider 'Rock'")
    api.remove_collider(rock)
    rock.scale = 0, 0, 0
    refused(rock, "'Rock' is scaled to zero")
    emitter = sparks()
    emitter.location.x = 20
    refused(emitter, "particles of its source 'Sparks' are never in the domain")
    api.update(emitter, gas=gas, drag=1)
    refused(emitter, "'Sparks' is the source of 'Gas'.*none can be baked first")
    api.update(emitter, gas=None)
    api.add_source(gas, wire, emit_from="vertices", heat=0)
    api.add_source(gas, ball(keys={5: (9, 0, 0), 6: (-9, 0, 0)}), smoke=0)
    assert baked(gas)[1].sum() == pytest.approx(2 * rate(0.1) * 11 / 24, rel=0.1)


def test_the_api_checks_stores_and_removes(scene, tmp_path):
    gas, cube = domain(), primitive("cube", size=1)
    for arguments, settings, message in (
        ((cube, cube), {}, "not smoke or an explosion"),
        ((gas, gas), {}, "only an emitter, springs or snow"),
        ((gas, cube), {"smok": 1}, "smoke"),
        ((gas, cube), {"fuel": -1}, "fuel cannot be"),
        ((gas, cube), {"vertex_group": "No"}, "no vertex group 'No'"),
    ):
        with pytest.raises(api.InputError, match=message):
            api.add_source(*arguments, **settings)
    assert api.sources(gas) == []
    api.add_source(gas, cube, fuel=1)
    api.update_source(cube, color="0.5, 0.25, 1")
    reopen(save(tmp_path / "shot.blend") or tmp_path / "shot.blend")
    values = api.source_settings("Thing")
    assert (values["smoke"], values["fuel"], values["color"]) == (0, 1, (0.5, 0.25, 1))
    api.remove_source("Thing")
    assert (api.sources("Gas"), "Thing" in bpy.context.scene.objects) == ([], True)
    with pytest.raises(api.InputError, match="not a source"):
        api.source_settings("Thing")


def test_only_what_changes_the_bake_outdates_it(scene):
    scene.frame_end = 3
    gas, cube = domain(resolution=8), primitive("cube", size=1)
    thick = cube.modifiers.new("Thick", "SOLIDIFY")
    api.add_source(gas, cube)
    key(cube.procanim_source, "color", 1, (1, 0, 0))
    key(cube.procanim_source, "color", 3, (0, 1, 0))
    api.bake(gas)
    cube.name = "Renamed"
    scene.frame_set(2)
    assert api.status(gas).state == "baked"
    for owner, name, value in (
        (cube, "location", (0, 0, 1)),
        (thick, "thickness", 0.5),
        (cube.procanim_source, "heat", 2),
        (cube.procanim_source, "emit_from", "volume"),
    ):
        before = getattr(owner, name)
        before = before.copy() if hasattr(before, "copy") else before
        for each, state in ((value, "out of date"), (before, "baked")):
            setattr(owner, name, each)
            bpy.context.view_layer.update()
            assert api.status(gas).state == state, name
    key(cube.procanim_source, "color", 3, (0, 0, 1))
    assert api.status(gas).state == "out of date"


def test_set_reaches_a_source_whose_object_has_settings_of_the_same_name(scene):
    gas, emitter = domain(), sparks()
    api.add_source(gas, emitter)
    assignments.apply(["Sparks.fuel=2", "Sparks.radius=0.25", "Sparks.source_radius=0.5"], [])
    assert api.source_settings(emitter)["fuel"] == 2
    assert (api.settings(emitter)["radius"], assignments.value_of("Sparks.source_radius")) == (
        0.25,
        0.5,
    )


def test_the_panel_adds_lists_and_removes_sources(scene):
    assert not drawn("PROCANIM_PT_sources")
    gas, cube = domain(), primitive("cube", size=1)
    bpy.ops.procanim.make_source()
    assert "prop(emit_from, text=Emit From)" in drawn("PROCANIM_PT_source")
    assert "prop(spread_speed, text=Spread Speed)" not in drawn("PROCANIM_PT_source_timing")
    api.update_source(cube, ignition="by_heat")
    assert "prop(spread_speed, text=Spread Speed)" in drawn("PROCANIM_PT_source_timing")
    bpy.ops.procanim.add_source()
    added = bpy.context.object
    assert api.sources(gas) == [cube, added]
    assert "prop(emit_from, text=Emit From)" not in drawn("PROCANIM_PT_source")
    bpy.context.view_layer.objects.active = gas
    assert "text=Thing" in " ".join(drawn("PROCANIM_PT_sources"))
    bpy.ops.procanim.remove_source(uid=cube.session_uid)
    assert api.sources(gas) == [added]
