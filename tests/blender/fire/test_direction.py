"""Force fields and guide curves, from Blender's objects to the baked gas, flock or snow.

Most use a puff of smoke without heat or swirl, which stays where it is unless it is pushed.
"""

import math

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.scene import simulation
from support.helpers import empty, frame_files, key, poly_line, reopen, save

pytestmark = pytest.mark.usefixtures("scene")

ALONG_X, DOWN = (0, math.pi / 2, 0), (math.pi, 0, 0)


def field(kind, strength, location=(0, 0, 0), rotation=ALONG_X, **values):
    bpy.ops.object.effector_add(type=kind, location=location, rotation=rotation)
    for name, value in ({"strength": strength} | values).items():
        setattr(bpy.context.object.field, name, value)
    return bpy.context.object


def fan(strength, **values):
    """Return a Wind that has a falloff, and so pushes the smoke and not the whole air."""
    return field("WIND", strength, use_max_distance=True, distance_max=50, **values)


def puff(at=(0, 0, 0), seconds=1.0, fps=24, size=6, turn=(0, 0, 0), **settings):
    bpy.context.scene.render.fps = fps
    bpy.ops.mesh.primitive_cube_add(size=size, rotation=turn)
    plain = {"resolution": 32, "swirl": 0, "fade": 0, "frame_end": 1 + round(seconds * fps)}
    gas = api.add("smoke", obj=bpy.context.object, **plain | settings)
    source = empty("Puff", location=at)
    source.empty_display_size = 0.4
    api.add_source(gas, source, heat=0, duration=0.1)
    return gas


def smoke(gas, frame=None):
    """Return the voxels' positions and densities. Without a frame, bake and take the last."""
    if frame is None:
        api.bake(gas)
    voxels = api.read_volume(gas, frame or api.settings(gas)["frame_end"])
    return voxels["position"], voxels["density"]


def centre(gas, frame=None):
    position, density = smoke(gas, frame)
    return np.average(position, axis=0, weights=density)


def distance(gas, point=(0, 0, 0), axes=slice(3)):
    position, density = smoke(gas)
    return np.average(np.linalg.norm((position - point)[:, axes], axis=1), weights=density)


@pytest.mark.parametrize(("fps", "turn"), [(24, 0), (60, 0.6)])
def test_a_wind_moves_the_air_at_the_root_of_its_strength(fps, turn):
    gas = puff(fps=fps, turn=(0, 0, turn), wind=(0, 0.5, 0), field_weight=0.5)
    field("WIND", 4.5)
    assert centre(gas) == pytest.approx(np.array([1.5, 0.5, 0]) * 0.95, abs=0.05)


@pytest.mark.one_bpy
def test_a_wind_that_is_keyed_off_leaves_the_smoke_at_rest():
    gas, wind = puff(), field("WIND", 4)
    key(wind.field, "strength", 12, 4)
    key(wind.field, "strength", 13, 0)
    assert centre(gas)[0] == pytest.approx(2 * (11.5 / 24 - 0.05), abs=0.08)
    assert centre(gas, 25) == pytest.approx(centre(gas, 15), abs=0.01)


@pytest.mark.one_bpy
def test_a_wind_blows_smoke_toward_a_closed_floor():
    gas = puff()
    field("WIND", 2, rotation=DOWN)
    assert centre(gas)[2] < -0.6


@pytest.mark.one_bpy
def test_a_fan_blows_alike_at_any_frame_rate_resolution_and_window():
    fan(3)
    usual = centre(puff(resolution=44))
    assert 0.8 < usual[0] < math.sqrt(3)
    for changes in (
        {"fps": 60},
        {"resolution": 64},
        {"adaptive": False},
        {"turn": (0.4, 0.5, 0.6)},
    ):
        assert centre(puff(**{"resolution": 44} | changes)) == pytest.approx(usual, abs=0.1)


@pytest.mark.one_bpy
def test_a_field_stops_at_its_max_distance():
    gas = puff()
    field("WIND", 9, (-3, 0, 0), use_max_distance=True, distance_max=1.5)
    assert centre(gas) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("gravitation", [False, True])
@pytest.mark.one_bpy
def test_a_force_attracts_and_repels(gravitation):
    gas, force = puff(), field("FORCE", -4, (1.5, 0, 0), use_gravity_falloff=gravitation)
    assert distance(gas, (1.5, 0, 0)) < 0.9
    force.field.strength = 4
    assert distance(gas, (1.5, 0, 0)) > 2


@pytest.mark.one_bpy
def test_a_vortex_carries_smoke_round_and_its_inflow_draws_it_in():
    gas, vortex = puff((1.5, 0, 0)), field("VORTEX", 4, rotation=(0, 0, 0))
    x, y, _ = centre(gas)
    assert 0.8 < math.atan2(y, x) < math.sqrt(4 * 1.5) / 1.5
    assert distance(gas, axes=slice(2)) == pytest.approx(1.5, abs=0.25)
    vortex.field.inflow = 1
    assert distance(gas, axes=slice(2)) < 1


@pytest.mark.one_bpy
def test_turbulence_spreads_smoke():
    gas = puff()
    still = distance(gas)
    field("TURBULENCE", 20)
    assert distance(gas) > 1.5 * still


@pytest.mark.one_bpy
def test_a_fan_blows_the_cold_soot_of_an_explosion():
    small = {"resolution": 24, "particle_count": 4000, "volume": False, "frame_end": 37}
    blast = api.add("explosion", cooling=1e5, **small)
    wind = fan(0)
    key(wind.field, "strength", 24, 0)
    key(wind.field, "strength", 25, 9)
    api.bake(blast)
    before, after = (api.read_frame(blast, n)["position"][:, 0].mean() for n in (25, 37))
    assert 0.8 < after - before < 1.6


@pytest.mark.one_bpy
def test_a_fan_blows_smoke_on_markers():
    gas = puff(markers=5000)
    fan(3)
    assert centre(gas)[0] > 0.8


@pytest.mark.one_bpy
def test_a_field_accelerates_a_boid_by_its_strength_over_the_mass():
    flock = api.add("flock", count=1, spawn_speed=0, mass=2, frame_end=25)
    field("WIND", 6)
    api.bake(flock)
    assert api.read_frame(flock, 25)["velocity"][0] == pytest.approx((3, 0, 0), abs=1e-3)


@pytest.mark.one_bpy
def test_a_force_parts_a_flock_that_has_colliders():
    flock = api.add("flock", count=100, frame_end=25)
    api.add_collider(empty("Floor", location=(0, 0, -30)), shape="plane")
    field("FORCE", 60, use_max_distance=True, distance_max=6)
    api.bake(flock)
    assert np.linalg.norm(api.read_frame(flock, 25)["position"], axis=1).min() > 5


@pytest.mark.one_bpy
def test_snow_blows_in_a_wind_and_turns_in_a_vortex():
    snow, wind = api.add("snow", resolution=16, flake_count=500), field("WIND", 4)
    api.bake(snow)
    assert api.read_frame(snow, 12)["velocity"][:, 0].mean() == pytest.approx(2, rel=0.02)
    bpy.data.objects.remove(wind)
    field("VORTEX", 2, rotation=(0, 0, 0))
    api.bake(snow)
    flakes = api.read_frame(snow, 12)
    assert (np.cross(flakes["position"], flakes["velocity"])[:, 2] > 0).mean() > 0.95


@pytest.mark.parametrize("kind", ["smoke", "explosion", "flock", "snow"])
def test_what_is_ignored_gets_a_note(kind):
    obj = api.add(kind)
    field("MAGNET", 1), field("WIND", 1), field("WIND", 1, flow=3), field("FORCE", 1)
    notes = " ".join(adapters.notices(obj))
    assert "'Magnet' is ignored" in notes
    assert "Flow of the Wind 'Wind.001'" in notes
    assert "'Wind'" not in notes
    assert ("'Force' is ignored" in notes) == (kind == "snow")


@pytest.mark.parametrize(
    ("kind", "small"),
    [
        ("flock", {"count": 10}),
        ("snow", {"resolution": 8, "flake_count": 100}),
        ("explosion", {"resolution": 12, "particle_count": 500, "volume": False}),
    ],
)
@pytest.mark.one_bpy
def test_a_file_from_before_fields_acted_keeps_its_bake(shot, kind, small):
    obj = api.add(kind, name="Old", field_weight=0, frame_end=3, **small)
    api.bake(obj)
    files = frame_files(obj)
    simulation.stored(obj).property_unset("field_weight")
    field("WIND", 20)
    save()
    reopen(bpy.data.filepath)
    obj = bpy.data.objects["Old"]
    assert api.status(obj).state == "baked"
    api.free(obj)
    api.bake(obj)
    assert frame_files(obj) == files
    api.update(obj, field_weight=1)
    assert api.status(obj).state == "out of date"


BEND = [(-2, -1.5, 0), (0, -1.5, 0), (1, -0.5, 0), (1, 2.5, 0)]


@pytest.mark.parametrize(("fps", "resolution", "bevel"), [(24, 32, 0), (60, 48, 0.1)])
def test_a_guide_carries_smoke_round_a_bend_at_its_speed(fps, resolution, bevel):
    guide = poly_line("Guide", BEND)
    guide.data.bevel_depth = bevel
    gas = puff((-1.5, -1.5, 0), 1.5, fps, resolution=resolution, guide=guide)
    travelled = 3 * (1.5 - 0.05) - 1.5 - math.sqrt(2)
    assert centre(gas) == pytest.approx((1, -0.5 + travelled, 0), abs=0.4)


@pytest.mark.one_bpy
def test_a_guide_runs_backward_lets_go_and_outdates_the_bake():
    guide = poly_line("Guide", [(-3, 0, 0), (3, 0, 0)])
    gas = puff(guide=guide, guide_speed=-2)
    assert centre(gas) == pytest.approx((-1.8, 0, 0), abs=0.15)
    guide.data.splines[0].points[0].co.y = 1
    assert api.status(gas).state == "out of date"
    api.update(gas, guide_strength=0)
    assert centre(gas) == pytest.approx(0, abs=0.02)


@pytest.mark.one_bpy
def test_a_guide_twists_smoke_round_itself():
    guide = poly_line("Guide", [(0, 0, -3), (0, 0, 3)])
    gas = puff((0.6, 0, 0), guide=guide, guide_speed=0, guide_radius=2, guide_twist=2)
    x, y, _ = centre(gas)
    assert math.atan2(y, x) == pytest.approx(2 * (0.95 - 0.2), abs=0.25)


@pytest.mark.parametrize("deforms", [False, True])
def test_smoke_goes_with_a_guide_that_moves(deforms):
    guide = poly_line("Guide", [(-2, 0, 0), (2, 0, 0)])
    for frame, y in ((1, 0), (25, 1.5)):
        for point in guide.data.splines[0].points if deforms else ():
            key(point, "co", frame, (point.co.x, y, 0, 1))
        key(guide, "location", frame, (0, 0 if deforms else y, 0))
    assert centre(puff(guide=guide, guide_speed=0)) == pytest.approx((0, 1.5, 0), abs=0.35)


def test_a_guide_that_is_no_line_is_refused():
    gas = puff(guide=empty("Point"))
    with pytest.raises(api.ProcAnimError, match="'Point' is not a curve"):
        api.bake(gas)
    bpy.ops.mesh.primitive_plane_add()
    api.update(gas, guide=bpy.context.object)
    with pytest.raises(api.ProcAnimError, match="'Plane' has faces"):
        api.bake(gas)


@pytest.mark.one_bpy
def test_smoke_follows_the_radius_and_tilt_of_a_curve_guide_field():
    guide = poly_line("Guide", [(0, 0, -3), (0, 0, 3)])
    bpy.context.view_layer.objects.active = guide
    bpy.ops.object.forcefield_toggle()
    guide.field.type = "GUIDE"
    gas = puff((1.6, 0, -1), guide_speed=2, guide_radius=0.2)
    assert centre(gas) == pytest.approx((1.6, 0, -1), abs=0.1)
    for point, tilt in zip(guide.data.splines[0].points, (0, 4), strict=True):
        point.radius, point.tilt = 12, tilt
    x, y, z = centre(gas)
    assert z > 0
    assert math.atan2(y, x) == pytest.approx((z + 1) * 4 / 6, abs=0.25)


@pytest.mark.one_bpy
def test_a_harmonic_draws_smoke_in_and_a_drag_holds_it_against_a_fan():
    gas, spring = puff((1.5, 0, 0)), field("HARMONIC", 6, harmonic_damping=0.1)
    assert abs(centre(gas)[0]) < 0.7
    bpy.data.objects.remove(spring)
    fan(4, rotation=(0, -math.pi / 2, 0))
    free = 1.5 - centre(gas)[0]
    for _ in range(8):
        field("DRAG", 2, quadratic_drag=2)
    assert 0 < 1.5 - centre(gas)[0] < 0.5 * free
