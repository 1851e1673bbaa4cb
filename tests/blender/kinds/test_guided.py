"""Guides and Curve Guide fields, from the artist's curves to the baked particles and boids."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.kinds import adapters
from support.guide_rig import measured
from support.helpers import go_to, key, poly_line

pytestmark = pytest.mark.usefixtures("scene")


def evaluated(curve):
    mesh = curve.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    return np.array([curve.matrix_world @ vertex.co for vertex in mesh.vertices])


def new_curve(kind):
    getattr(bpy.ops.curve, f"primitive_{kind}_add")(
        radius=3, location=(4, 5, 2), rotation=(1, 0, 0)
    )
    return bpy.context.object


@pytest.mark.parametrize("kind", ["bezier_curve", "nurbs_path", "bezier_circle"])
def test_the_add_buttons_sparks_fill_all_of_a_bevelled_or_filled_curve(kind):
    curve, closed = new_curve(kind), kind == "bezier_circle"
    points = evaluated(curve)
    if closed:
        curve.data.dimensions, curve.data.fill_mode = "2D", "BOTH"
    else:
        curve.data.bevel_depth = 0.01
    sparks = api.add("emitter", preset="sparks", guide=curve)
    api.bake(sparks, frames=(1, 2))
    distance, share = measured(points, api.read_frame(sparks, 2)["position"], closed)
    inside = distance < 0.04 * np.linalg.norm(np.ptp(points, axis=0))
    assert np.histogram(share[inside], 10, (0, 1))[0].min() > 40
    assert np.median(distance[inside]) > 0.1
    assert curve.data.bevel_depth == pytest.approx(0 if closed else 0.01)


def test_the_add_buttons_flock_has_the_whole_curve_ahead_of_it_after_its_preroll():
    curve = new_curve("nurbs_path")
    curve.scale *= 2
    flock = api.add("flock", preset="follow_leader", count=200, guide=curve)
    api.bake(flock, frames=(1, 200))
    path = np.array([api.read_frame(flock, frame)["position"] for frame in range(1, 200, 3)])
    distance, share = measured(evaluated(curve), path)
    for stretch in (0.3, 0.5, 0.7, 0.9):
        assert ((distance < 1.2) & (np.abs(share - stretch) < 0.05)).any(axis=0).all()


def test_a_bevelled_curve_is_both_the_guide_and_the_pipe():
    pipe = poly_line("Pipe", [(-0.1, 0, 0), (4, 0, 0), (8, 1, 0)])
    pipe.data.bevel_depth = 0.3
    api.add_collider(pipe, shape="mesh")
    dust = api.add("emitter", rate=200, lifetime=2, guide=pipe, guide_radius=0.4, guide_speed=5)
    api.bake(dust, frames=(1, 36))
    positions = api.read_frame(dust, 36)["position"]
    pipe.data.bevel_depth = 0
    assert positions[:, 0].max() > 6
    assert 0.25 < measured(evaluated(pipe), positions)[0].max() < 0.3


def test_keys_on_a_curves_radius_widen_the_stream(scene):
    curve = poly_line("Guide", [(0, 0, 0), (20, 0, 0)])
    for point in curve.data.splines[0].points:
        key(point, "radius", 25, 1)
        key(point, "radius", 37, 3)
    dust = api.add("emitter", rate=0, burst=500, lifetime=9, guide=curve, guide_radius=0.2)
    scene.frame_end = 60
    api.bake(dust)
    widths = [np.hypot(*api.read_frame(dust, f)["position"].T[1:]).max() for f in (24, 60)]
    assert widths == pytest.approx([0.92 * 0.2, 0.92 * 0.6], rel=0.03)
    assert api.status(dust).state == "baked"
    point.tilt = 1
    assert api.status(dust).state == "out of date"


@pytest.mark.parametrize(
    "values",
    [
        {"guide_free": 0.3, "guide_clump_amount": 0.7, "guide_clump_shape": 0.1},
        {"use_max_distance": True, "distance_max": 0.5, "guide_minimum": 3},
    ],
)
def test_a_curve_guide_carries_particles_as_it_does_blenders(scene, values):
    bpy.ops.object.effector_add(type="GUIDE", location=(2, 0, 0))
    curve = bpy.context.object
    for index, point in enumerate(curve.data.splines[0].points):
        point.co.z, point.tilt, point.radius = 0.15 * index**2, 0.3 * index, 1 + 0.1 * index
    for name, value in values.items():
        setattr(curve.field, name, value)
    scene.frame_end = 32
    starts = [(0, 0.3, 0.1), (0.2, -0.1, 0.3), (0, 0.7, 0)]
    source = bpy.data.objects.new("Points", bpy.data.meshes.new("Points"))
    source.data.from_pydata(starts, [], [])
    scene.collection.objects.link(source)
    plain = {"rate": 0, "burst": 32, "gravity": (0, 0, 0), "lifetime": 2}
    ours = api.add("emitter", source="vertices", source_object=source, **plain)
    api.bake(ours, frames=(1, 32))
    path = np.array([api.read_frame(ours, frame)["position"] for frame in range(1, 33)])
    vertex = np.linalg.norm(path[0, :, None] - starts, axis=2).argmin(axis=1)

    theirs = source.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    theirs.count, theirs.emit_from, theirs.use_emit_random = 3, "VERT", False
    theirs.frame_start, theirs.frame_end, theirs.lifetime = 1, 1, 48
    theirs.normal_factor = theirs.effector_weights.gravity = 0
    for frame in range(1, 33):
        go_to(frame)
        system = source.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
        wanted = np.array([particle.location for particle in system.particles])
        if frame > 3:
            np.testing.assert_allclose(path[frame - 1], wanted[vertex], atol=0.015)
    assert wanted[0, 0] > 2


@pytest.mark.one_bpy
def test_a_curve_guide_leads_a_flock_and_says_what_it_cannot_do():
    bpy.ops.object.effector_add(type="GUIDE", location=(20, 0, 0), radius=10)
    curve = bpy.context.object
    curve.name, curve.field.guide_kink_amplitude = "Path", 1
    flock = api.add("flock", count=50)
    api.bake(flock, frames=(1, 90))
    positions = api.read_frame(flock, 90)["position"]
    assert positions[:, 0].min() > 4
    assert measured(evaluated(curve), positions)[0].max() < 2
    assert "'Path' acts without its Kink" in adapters.notices(flock)[0]
    curve.field.falloff_power = 1
    assert api.status(flock).state == "out of date"
    api.update(flock, guide=poly_line("Own", [(0, 0, 0), (1, 0, 0)]))
    assert "has a Guide of its own" in adapters.notices(flock)[0]
    bpy.ops.mesh.primitive_grid_add()
    cloth = api.add("springs", obj=bpy.context.object)
    assert "carries only particles" in " ".join(adapters.notices(cloth))


@pytest.mark.one_bpy
def test_a_stream_is_the_same_at_another_unit_scale_and_far_from_the_origin(scene):
    found = []
    for unit, shift in ((1, 0), (0.01, 0), (1, 4096)):
        scene.unit_settings.scale_length = unit
        curve = poly_line("Guide", [(1, 0, 0), (3, 0, 1), (3, 4, 1)])
        curve.scale, curve.location.x = [1 / unit] * 3, shift
        dust = api.add("emitter", guide=curve, guide_speed=5, guide_radius=0.3, gravity=(0, 0, -9))
        dust.location.x = shift
        api.bake(dust, frames=(1, 44))
        found.append((api.read_frame(dust, 44)["position"] - (shift, 0, 0)) * unit)
    assert found[0][:, 1].max() > 5
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=2e-3)
