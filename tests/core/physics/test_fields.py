"""Turbulence, and Blender's force field objects with Blender's own particles as the oracle."""

import itertools

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.sampling import fields as scene_fields
from procanim_addon.core.compute.jit import kernel
from procanim_addon.core.compute.lane_math import arccos, power
from procanim_addon.core.compute.lanes import WIDTH, load, load_vec, store, vec
from procanim_addon.core.physics import fields
from procanim_addon.core.physics.turbulence import turbulence
from support.helpers import empty, go_to, key

ORIGIN = np.array([3.0, -2.0, 1.0])


@kernel
def _turbulence(rows, out):
    for i in range(0, rows.shape[1], WIDTH):
        store(out, 0, i, turbulence(load_vec(rows, 0, i), load(rows, 3, i)))


@kernel
def _forces(records, rows, out):
    for i in range(0, rows.shape[1], WIDTH):
        position, velocity = load_vec(rows, 0, i), load_vec(rows, 3, i)
        store(out, 0, i, fields.field_force(records, position, velocity, load(rows, 6, i)))


@kernel
def _functions(rows, out):
    for i in range(0, rows.shape[1], WIDTH):
        given = load_vec(rows, 0, i)
        store(out, 0, i, vec(power(given.x, given.y), arccos(given.z), 0.0))


def run(function, *columns):
    rows = np.ascontiguousarray(np.column_stack(columns).T, np.float32)
    out = np.empty((3, rows.shape[1]), np.float32)
    function(rows, out)
    return out.T.astype(float)


def swirls(points, time=0.0):
    return run(_turbulence, points, np.full(len(points), time))


def cloud(count=320, reach=3.0):
    return np.random.default_rng(0).uniform(-reach, reach, (count, 3))


def rms(vectors):
    return np.sqrt(np.mean(np.sum(vectors**2, axis=1)))


def likeness(a, b):
    return np.mean(np.sum(a * b, axis=1)) / (rms(a) * rms(b))


def directions(count):
    vectors = np.random.default_rng(1).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def add_field(kind, location=(0.4, -0.3, 0.2), rotation=(0.5, -0.4, 0.3), **values):
    bpy.ops.object.effector_add(type=kind, location=location, rotation=rotation)
    source = bpy.context.object
    source.scale = (2, 0.5, 3)
    for name, value in values.items():
        setattr(source.field, name, value)
    return source


def mesh_of(points):
    obj = bpy.data.objects.new("Points", bpy.data.meshes.new("Points"))
    obj.data.from_pydata(points.tolist(), [], [])
    bpy.context.scene.collection.objects.link(obj)
    return obj


def blender_paths(points, frames, **values):
    """Return positions and velocities, each (frames, n, 3), of Blender's weightless particles."""
    obj, scene = mesh_of(points), bpy.context.scene
    settings = obj.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.emit_from, settings.use_emit_random = len(points), "VERT", False
    settings.frame_start, settings.frame_end, settings.lifetime = 1, 1, 1000
    settings.normal_factor, settings.object_align_factor = 0, (1, -2, 0.5)
    settings.timestep, settings.effector_weights.gravity = 1 / scene.render.fps, 0
    for name, value in values.items():
        setattr(settings, name, value)
    paths = np.empty((2, frames, len(points), 3), np.float32)
    for frame in range(frames):
        go_to(frame + 1)
        system = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
        for path, name in zip(paths, ("location", "velocity"), strict=True):
            system.particles.foreach_get(name, path[frame].ravel())
    bpy.data.objects.remove(obj)
    return paths.astype(float)


def blender_forces(points, frame=2):
    """Return position, velocity and force in the Euler step that sees the fields as on `frame`."""
    position, velocity = blender_paths(points, frame, integrator="EULER")
    return position[-2], velocity[-2], (velocity[-1] - velocity[-2]) * bpy.context.scene.render.fps


def records_of(emitter, frame=2):
    with sampler(emitter) as sample:
        job = sample.job(1, 24)
        return fields.records(sample.chunk(job, job.chunk_index(int(frame))), frame, ORIGIN)


def our_forces(emitter, position, velocity, frame=2, records_frame=None):
    records = records_of(emitter, records_frame or frame)
    seconds = np.full(len(position), (frame - 1) / bpy.context.scene.render.fps)
    return run(lambda *arrays: _forces(records, *arrays), position - ORIGIN, velocity, seconds)


def assert_as_in_blender(emitter, frame=2):
    position, velocity, expected = blender_forces(cloud(), frame)
    assert np.count_nonzero(np.abs(expected).max(axis=1) > 0.01) >= 10
    ours = our_forces(emitter, position, velocity, frame)
    np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=2e-4)


@pytest.fixture
def emitter(scene):
    return api.add("emitter")


def test_powers_and_angles_on_lanes_are_good_to_five_digits():
    base, cosine = np.geomspace(1e-3, 1e3, 4096, dtype="f4"), np.linspace(-1, 1, 4096, dtype="f4")
    exponent = np.random.default_rng(0).uniform(-10, 10, 4096).astype("f4")
    ours = run(_functions, base, exponent, cosine)
    np.testing.assert_allclose(ours[:, 0], base.astype(float) ** exponent, rtol=1e-5)
    np.testing.assert_allclose(ours[:, 1], np.arccos(cosine), atol=1e-6)


class TestTurbulence:
    def test_is_of_unit_strength_and_favours_no_direction(self):
        push = swirls(cloud(32_000, 50), 3.7)
        assert rms(push) == pytest.approx(1, abs=0.02)
        assert np.abs(push.mean(axis=0)).max() < 0.02
        np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(push.T)), 1 / 3, atol=0.06)

    def test_has_no_divergence(self):
        points, step = cloud(), 2e-3
        slopes = [(swirls(points + d) - swirls(points - d)) / (2 * step) for d in step * np.eye(3)]
        assert rms(slopes[0]) > 1
        assert np.abs(np.trace(np.stack(slopes), axis1=0, axis2=2)).max() < 0.01

    def test_swirls_are_one_wide_and_last_about_one(self):
        points = cloud(8000, 50)
        push, away = swirls(points), directions(len(points))
        assert likeness(push, swirls(points + 0.1 * away)) > 0.9
        assert abs(likeness(push, swirls(points + away))) < 0.15
        assert likeness(push, swirls(points, 0.1)) > 0.9
        assert likeness(push, swirls(points, 1)) < 0.15

    def test_does_not_repeat_along_an_axis_or_in_time(self):
        points = cloud(320, 50)
        push = swirls(points)
        for shift in np.arange(2, 40, 0.125):
            others = [swirls(points + shift * axis) for axis in np.eye(3)] + [swirls(points, shift)]
            assert max(likeness(push, other) for other in others) < 0.7


class TestForces:
    @pytest.mark.parametrize("kind", ["FORCE", "WIND", "VORTEX", "HARMONIC", "DRAG"])
    def test_a_new_field(self, emitter, kind):
        add_field(kind)
        assert_as_in_blender(emitter)

    @pytest.mark.parametrize("kind", ["FORCE", "WIND", "VORTEX", "HARMONIC", "DRAG"])
    def test_every_shape_with_every_falloff(self, emitter, kind):
        field = add_field(kind, strength=-3, flow=0.7, falloff_power=1.3, radial_falloff=0.4).field
        field.distance_min, field.distance_max = 0.6, 2.5
        shapes = ("POINT", "PLANE") if kind == "VORTEX" else ("POINT", "LINE", "PLANE")
        for field.shape, field.falloff_type, limited in itertools.product(
            shapes, ("SPHERE", "TUBE", "CONE"), (False, True)
        ):
            field.radial_min, field.radial_max = (
                (30, 120) if field.falloff_type == "CONE" else (1, 2)
            )
            field.use_min_distance = field.use_max_distance = limited
            field.use_radial_min = field.use_radial_max = limited
            assert_as_in_blender(emitter)

    @pytest.mark.parametrize(
        ("kind", "values"),
        [
            ("FORCE", {"use_gravity_falloff": True, "strength": -4}),
            ("FORCE", {"use_gravity_falloff": True, "shape": "LINE", "falloff_power": 2}),
            ("WIND", {"use_gravity_falloff": True, "z_direction": "POSITIVE"}),
            ("VORTEX", {"z_direction": "NEGATIVE", "inflow": 2}),
            ("TURBULENCE", {"strength": 0, "flow": 2, "falloff_power": 1}),
            ("HARMONIC", {"strength": 7, "harmonic_damping": 0.3, "rest_length": 1.5}),
            ("HARMONIC", {"shape": "PLANE", "rest_length": 1, "falloff_power": 2}),
            ("DRAG", {"linear_drag": 0.3, "quadratic_drag": 1.7}),
            ("DRAG", {"linear_drag": 9, "quadratic_drag": 5}),
        ],
    )
    def test_options(self, emitter, kind, values):
        add_field(kind, **values)
        assert_as_in_blender(emitter)

    def test_keyed_driven_and_parented_fields_add_up(self, emitter):
        carrier = empty(keys={1: (0, 0, 0), 13: (2, 1, -1)})
        key(carrier, "rotation_euler", 1, (0, 0, 0))
        key(carrier, "rotation_euler", 13, (1, 0.5, 0))
        vortex, wind = add_field("VORTEX"), add_field("WIND")
        vortex.parent = wind.parent = carrier
        wind.field.driver_add("strength").driver.expression = "frame / 3"
        key(vortex.field, "inflow", 1, 0)
        key(vortex.field, "inflow", 13, 3)
        late = add_field("FORCE", strength=5)
        key(late.field, "apply_to_location", 6, True)
        key(late.field, "apply_to_location", 1, False)
        for frame in (5, 6, 11):
            assert_as_in_blender(emitter, frame)

    def test_the_keys_of_a_harmonic_and_a_drag_count_by_any_name(self, emitter):
        harmonic, drag = add_field("HARMONIC").field, add_field("DRAG").field
        for name in ("rest_length", "harmonic_damping", "linear_drag", "quadratic_drag"):
            for frame, value in ((1, 0), (13, 1.5)):
                key(drag if "drag" in name else harmonic, name, frame, value)
        keyed = our_forces(emitter, cloud(), directions(320), 5)
        go_to(5)
        for field in (harmonic, drag):
            field.id_data.animation_data_clear()
        assert drag.linear_drag == pytest.approx(0.5)
        np.testing.assert_allclose(keyed, our_forces(emitter, cloud(), directions(320)), atol=1e-5)

    def test_a_field_moves_on_through_a_step(self, emitter):
        for source in (add_field("FORCE", falloff_power=2), add_field("TURBULENCE")):
            key(source, "location", 1, (-2, 0, 0))
            key(source, "location", 9, (2, 1, 0))
        points = cloud()
        exact = our_forces(emitter, points, points, 4.5)
        assert rms(exact - our_forces(emitter, points, points, 4)) > 0.1
        np.testing.assert_allclose(our_forces(emitter, points, points, 4.5, 4), exact, atol=1e-4)

    @pytest.mark.parametrize("size", [0, 3])
    def test_turbulence_has_the_strength_and_scale_of_blenders(self, emitter, size):
        add_field("TURBULENCE", strength=4, size=size)
        points = cloud(3200, 40)
        near = points + 0.35 * (size or 1) * directions(len(points))
        theirs = [blender_forces(p)[2] for p in (points, near)]
        ours = [our_forces(emitter, p, p) for p in (points, near)]
        assert rms(ours[0]) == pytest.approx(rms(theirs[0]), rel=0.05)
        assert likeness(*ours) == pytest.approx(likeness(*theirs), abs=0.06)

    @pytest.mark.parametrize("is_global", [False, True])
    def test_turbulence_follows_its_field_unless_global_and_has_no_seed(self, emitter, is_global):
        source = add_field("TURBULENCE", use_global_coords=is_global, seed=1)

        def both(points):
            return blender_forces(points)[2], our_forces(emitter, points, points)

        before, shift = both(cloud()), np.array([1.3, 0.4, -2])
        source.location, source.field.seed = np.array(source.location) + shift, 2
        np.testing.assert_allclose(both(cloud() + shift * (not is_global)), before, atol=1e-3)

    def test_no_force_is_infinite_at_the_centre_or_with_no_axis(self, emitter):
        for kind, scale in itertools.product(("FORCE", "WIND", "VORTEX", "TURBULENCE"), (0, 1)):
            source = add_field(kind, ORIGIN, shape="POINT", use_gravity_falloff=True)
            source.field.falloff_type, source.field.radial_falloff = "CONE", 2
            source.scale = [scale] * 3
        assert rms(our_forces(emitter, np.tile(ORIGIN, (WIDTH, 1)), np.zeros((WIDTH, 3)))) < 10

    def test_drag_of_is_what_the_fields_do_at_their_strongest(self, emitter):
        assert fields.drag_of(records_of(emitter)) == 0
        add_field("WIND", flow=2)
        add_field("VORTEX", inflow=0.5)
        add_field("VORTEX", shape="POINT")
        points, velocity = cloud(), directions(320)
        drag = our_forces(emitter, points, 0 * velocity) - our_forces(emitter, points, velocity)
        np.testing.assert_allclose(drag, velocity * fields.drag_of(records_of(emitter)), atol=1e-4)


class TestWhichFieldsAct:
    def test_the_collection_and_the_weight_choose(self, emitter):
        wind, force = add_field("WIND"), add_field("FORCE")
        assert scene_fields.inputs(emitter) == [wind, force]
        chosen = bpy.data.collections.new("Chosen")
        chosen.objects.link(force)
        api.update(emitter, fields=chosen)
        assert scene_fields.inputs(emitter) == [force]
        api.update(emitter, field_weight=0)
        assert len(records_of(emitter)) == 0
        key(emitter.procanim.emitter, "field_weight", 1, 0)
        assert len(records_of(emitter)) == 1

    def test_what_is_ignored_is_named(self, emitter):
        add_field("WIND")
        add_field("MAGNET").name = "Pole"
        add_field("FORCE", apply_to_location=False).name = "Off"
        add_field("WIND", noise=1, use_absorption=True).name = "Gusty"
        add_field("FORCE").field.keyframe_insert("shape")
        bpy.context.object.name = "Shifty"
        add_field("FORCE", shape="LINE", type="VORTEX").name = "Changed"
        bpy.ops.mesh.primitive_cube_add()
        bpy.ops.object.forcefield_toggle()
        bpy.context.object.field.shape = "SURFACE"
        assert scene_fields.notices(emitter) == [
            "The field 'Pole' is ignored: its Type is Magnetic, "
            "and only Curve Guide, Force, Wind, Vortex, Turbulence, Harmonic and Drag act.",
            "The field 'Off' is ignored: its Affect Location is off.",
            "The field 'Gusty' acts without its Noise Amount and Absorption, "
            "which ProcAnim does not support.",
            "The field 'Shifty' is ignored: its Shape is animated.",
            "The field 'Changed' is ignored: it has no Shape chosen.",
            "The field 'Cube' is ignored: its Shape is Surface, "
            "and only Point, Line and Plane act.",
        ]
        assert len(records_of(emitter)) == 2

    def test_edits_outdate_a_bake_but_names_and_the_playhead_do_not(self, emitter):
        seen = [fingerprint(emitter)]
        vortex = add_field("VORTEX")
        for frame, value in ((1, 0), (9, 2)):
            key(vortex.field, "inflow", frame, value)
            key(vortex.field, "apply_to_location", frame, bool(value))
        go_to(1)
        seen.append(fingerprint(emitter))
        vortex.name = "Another"
        go_to(10)
        assert fingerprint(emitter) == seen[-1]
        for edit in (
            lambda: setattr(vortex.field, "strength", 2),
            lambda: setattr(vortex.field, "shape", "POINT"),
            lambda: setattr(vortex, "location", (1, 1, 1)),
            lambda: key(vortex.field, "inflow", 5, 7),
        ):
            edit()
            seen.append(fingerprint(emitter))
        assert len(set(seen)) == len(seen)


def test_a_bake_follows_the_paths_of_blenders_particles(scene, shot):
    # Short frames, since Blender holds a moving field still for a whole one.
    scene.render.fps, scene.frame_end = 100, 100
    add_field("VORTEX", strength=2, falloff_power=0.5)
    wind = add_field("WIND", rotation=(1, 0, 0), falloff_power=1)
    wind.parent = empty(keys={1: (0, 0, 0), 100: (0, 2, 0)})
    wind.field.driver_add("strength").driver.expression = "frame / 20"
    points = cloud(16)
    theirs = blender_paths(points, 100, integrator="RK4", mass=0.5)[0, -1]
    emitter = api.add(
        "emitter",
        source="vertices",
        source_object=mesh_of(points),
        rate=0,
        burst=16,
        velocity=(1, -2, 0.5),
        gravity=(0, 0, 0),
        mass=0.5,
        integrator="rk4",
    )
    api.bake(emitter)
    first, last = (api.read_frame(emitter, frame) for frame in (1, 100))
    start, end = (frame["position"][np.argsort(frame["id"])] for frame in (first, last))
    vertex = np.linalg.norm(start[:, None] - points, axis=2).argmin(axis=1)
    assert rms(end - start - [1, -2, 0.5]) > 1
    np.testing.assert_allclose(end, theirs[vertex], atol=0.02)
