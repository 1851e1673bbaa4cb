"""How emitter particles are played and drawn.

Most of these play caches written here from closed forms, so each in-between has a known answer.
"""

import json

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from procanim_addon import api
from procanim_addon.blender.bake import storage
from procanim_addon.blender.nodes import cache_nodes, playback, ramps
from procanim_addon.core.cache import bake_folder
from procanim_addon.core.cache.manifest import Manifest
from procanim_addon.core.solvers.emitter import columns
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import camera, empty, go_to, key, picture, python, save, shown

FPS = 24
RED_TO_BLUE = [(0, 1, 0, 0), (1, 0, 0, 1)]
MODELS = ["points", "streaks", "billboards", "sphere"]


def _code(values, steps, lowest):
    fraction, exponent = np.frexp(values)
    code = np.floor((exponent - 2 - lowest + 2 * fraction) * steps)
    return np.where(values > 0, np.maximum(code, 0), 0)


def _rows(particles):
    names = particles[0].keys() if particles else ()
    optional = {"lifetime": columns.LIFETIME, "radius": columns.RADIUS, "family": columns.LINEAGE}
    dtype = columns.ALWAYS + [c for name in optional if name in names for c in optional[name]]
    rows = np.zeros(len(particles), dtype)
    for row, given in zip(rows, particles, strict=True):
        velocity = np.array(given.get("velocity", (0, 0, 0)), float)
        exponent = np.frexp(np.abs(velocity).max())[1] - 15
        row["x"], row["y"], row["z"] = given.get("position", (0, 0, 0))
        row["vx"], row["vy"], row["vz"] = np.ldexp(velocity, -exponent)
        row["v_exponent"] = exponent + columns.VELOCITY_BIAS
        row["id_high"], row["id_low"] = divmod(given.get("id", 0), 1 << 16)
        row["flight_code"] = _code(given.get("flight", given["age"]), *columns.SHORT_CODE)
        for name in {"age", "lifetime", "radius"} & set(names):
            row[f"{name}_code"] = _code(given[name], *columns.LONG_CODE)
        for name in {"generation", "family"} & set(names):
            row[name] = given[name]
    return rows


def playing(particles_at, frames=12, **settings):
    """Return an emitter whose bake holds `particles_at(seconds)`, a list of dicts, from frame 1."""
    obj = api.add("emitter", **{"lifetime": 2, "radius": 0.5} | settings)
    bake = bake_folder.Bake(storage.root() / bake_folder.new_bake_name("Test"))
    bake.folder.mkdir(parents=True)
    baked = {name: api.settings(obj)[name] for name in ("lifetime", "radius")}
    manifest = Manifest("emitter", "", FPS, 1, frames, baked, "", "", finished=frames)
    for frame in manifest.frames:
        bake.write_frame(manifest, frame, {"points": _rows(particles_at((frame - 1) / FPS))})
    bake.save_manifest(manifest)
    storage.assign(obj, bake.folder.name)
    return obj


def drawn(obj, frame):
    """Return the attributes of the points or mesh that an emitter draws, in world space."""
    go_to(frame)
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.is_instance and instance.parent.original == obj and instance.object.data:
            found = {}
            for attribute in instance.object.data.attributes:
                if len(attribute.data) and not attribute.name.startswith("."):
                    field = next(
                        f for f in ("vector", "color", "value") if f in dir(attribute.data[0])
                    )
                    found[attribute.name] = np.array([getattr(v, field) for v in attribute.data])
            matrix = np.array(instance.matrix_world)
            if found:
                return found | {"position": found["position"] @ matrix[:3, :3].T + matrix[:3, 3]}
    return {"id": np.zeros(0), "position": np.zeros((0, 3))}


def warnings(obj):
    bpy.context.evaluated_depsgraph_get()
    return [warning.message for warning in playback.modifier_of(obj).node_warnings]


def steady(velocity, start=(0, 0, 0), age=1.0, **more):
    def particles_at(time):
        position = np.add(start, np.multiply(velocity, time))
        return [{"position": position, "velocity": velocity, "age": age + time, **more}]

    return particles_at


def test_the_nodes_decode_what_the_reference_does(shot):
    random = np.random.default_rng(0)
    particles = [
        {"id": 2**26 + 3 * n, "age": random.uniform(0, 3), "flight": n / 99, "family": n}
        | {"position": random.normal(size=3), "velocity": random.normal(size=3) * 3.0 ** (n - 9)}
        | {"lifetime": 3 + n, "radius": 0.01 * n, "generation": n % 3 + columns.TRAIL * (n % 2)}
        for n in range(20)
    ]
    obj = playing(lambda _: particles, frames=1)
    obj.parent = empty("Parent", location=(5, 0, 0))
    obj.rotation_euler, obj.scale = (1, 2, 3), (1, 2, 0.5)
    points, expected = drawn(obj, 1), api.read_frame(obj, 1)
    np.testing.assert_array_equal(points["id"], [particle["id"] for particle in particles])
    for name, values in expected.items():
        np.testing.assert_allclose(points[name], values, rtol=1e-6, atol=1e-5, err_msg=name)
    np.testing.assert_allclose(points["speed"], np.linalg.norm(expected["velocity"], axis=1), 1e-5)
    np.testing.assert_allclose(points["life"], expected["age"] / expected["lifetime"], 1e-5)
    assert not [name for name in points if name.endswith("_code") or name.startswith("id_")]


def test_left_out_columns_play_as_baked_and_not_as_set(shot):
    obj = playing(steady((1, 0, 0)), lifetime=4, radius=0.25)
    api.update(obj, lifetime=9, radius=3)
    points = drawn(obj, 1)
    assert (points["lifetime"][0], points["radius"][0]) == (4, 0.25)


def test_no_particles_and_no_bake_give_no_warning(shot):
    obj, unbaked = playing(lambda _: []), api.add("emitter", velocity=(0, 0, 5))
    assert drawn(unbaked, 1)["position"][:, 2].max() > 0.5
    for model in [*MODELS, "leaf"]:
        for emitter in (obj, unbaked):
            api.update(emitter, model=model, orientation="tumble", playback_speed=0.5)
        for frame in (3, 4):
            assert len(drawn(obj, frame)["position"]) == 0
            assert warnings(obj) + warnings(unbaked) == []
    (api.status(obj).folder / "points_3.ply").unlink()
    go_to(5)
    assert warnings(obj)


def test_no_file_is_looked_for_without_a_bake_even_if_the_switch_is_passed_over(shot):
    obj = api.add("emitter", model="leaf", orientation="tumble")
    (switch,) = (
        node
        for node in bpy.data.node_groups[".ProcAnim Tumble"].nodes
        if node.bl_idname == "GeometryNodeSwitch"
        and node.inputs[0].links[0].from_node.bl_idname == "FunctionNodeStringLength"
    )
    switch.id_data.links.remove(switch.inputs[0].links[0])
    switch.inputs[0].default_value = True
    assert len(drawn(obj, 1)["position"])
    assert warnings(obj) == []


BOUNCE, BIRTH, DEATH = 4.7 / FPS, 2.6 / FPS, 6.3 / FPS


def thrown(time):
    """Return a particle that bounces off z = 0, and two that are born and die between frames."""
    since = time - BOUNCE
    rise = (6 if since > 0 else -9) - 9.81 * since
    position = (3 * time, 0, (rise + 4.905 * since) * since)
    particles = [
        {"id": 1, "position": (0, 1, time), "velocity": (0, 0, 1), "age": 2 - DEATH + time},
        {"id": 2, "position": position, "velocity": (3, 0, rise), "age": 1 + time}
        | {"flight": since if since > 0 else 1},
        {
            "id": 3,
            "position": (0, 2, 9 * (time - BIRTH)),
            "velocity": (0, 0, 9),
            "age": time - BIRTH,
        },
    ]
    return [particle for particle in particles if 0 <= particle["age"] < 2]


def test_slow_motion_follows_each_particle_through_birth_bounce_and_death(shot):
    obj = playing(thrown, playback_speed=0.125)
    for step in range(8 * 9):
        points, expected = drawn(obj, 1 + step), thrown(step / 8 / FPS)
        assert sorted(points["id"]) == [particle["id"] for particle in expected]
        order = np.argsort(points["id"])
        for name, slack in (("position", 0.012), ("age", 0.002)):
            np.testing.assert_allclose(points[name][order], [p[name] for p in expected], atol=slack)
        assert points["position"][:, 2].min() > -1e-4
    np.testing.assert_allclose(points["velocity"][order][-1], (0, 0, 9 / 8))


def test_a_shutter_never_moves_a_point_back_past_its_birth_or_bounce(shot):
    obj = playing(thrown)
    for frame, row in ((4, 2), (6, 1)):
        assert drawn(obj, frame - 0.1)["position"][row, 2] < drawn(obj, frame)["position"][row, 2]
        assert -1e-4 < drawn(obj, frame - 0.49)["position"][row, 2] < 0.02


@pytest.mark.parametrize(("flight", "length"), [(1, 2), (1 / 32, 0.625), (0, 0.01)])
def test_a_streak_reaches_back_by_its_time_or_to_the_bounce(shot, flight, length):
    moving = steady((12, 0, -16), flight=flight)
    obj = playing(moving, model="streaks", streak_time=0.1, radius=0.01)
    corners = drawn(obj, 1)["position"]
    along = corners @ (0.6, 0, -0.8)
    assert (along.min(), along.max()) == pytest.approx((-length, 0.01), abs=1e-4)
    assert np.abs(corners[:, 1]).max() == pytest.approx(0.01, rel=0.3)


def test_billboards_face_the_camera_and_show_an_image_upright(shot, tmp_path):
    image = bpy.data.images.new("Corner", 8, 8, alpha=True)
    pixels = np.zeros((8, 8, 4), np.float32)
    pixels[4:, :4] = (0, 1, 0, 1)
    image.pixels.foreach_set(pixels.ravel())
    image.save(filepath=str(tmp_path / "corner.png"))
    obj = playing(steady((1, 1, 0)), image=tmp_path / "corner.png", random_turn=0, glow=1)
    camera((0, -20, 0), size=(16, 16), width=1)
    colours = picture(1, tmp_path / "billboard.png")
    assert colours[10:, :6, 1].min() > 0.5 > colours[..., 0].max()
    assert colours[:6, :, 3].max() == colours[:, 10:, 3].max() == 0

    bpy.context.scene.camera.location = eye = np.array([7.0, 3, 5])
    upright = drawn(obj, 1)["position"]
    api.update(obj, random_turn=1)
    turned = drawn(obj, 1)["position"]
    np.testing.assert_allclose(np.vstack([upright, turned]) @ eye, 0, atol=1e-4)
    assert np.abs(turned - upright).max() > 0.05
    api.update(obj, random_turn=0, stretch=2)
    bpy.context.scene.camera.location = (0, -20, 0)
    np.testing.assert_allclose(np.ptp(drawn(obj, 1)["position"], axis=0), (3, 0, 1), atol=1e-4)
    with pytest.raises(api.InputError, match="image cannot be"):
        api.update(obj, image=tmp_path / "none.png")


def test_meshes_face_their_way_at_radius_times_scale_times_ramp(shot):
    bpy.ops.mesh.primitive_cube_add()
    own = bpy.context.object
    own.data.materials.append(bpy.data.materials.new("Own"))
    look = {"scale": 3, "size_ramp": [(0, 0), (0.25, 2), (1, 0.5)], "forward_axis": "x"}
    obj = playing(steady((0, 3, 4)), model_object=own, **look)
    np.testing.assert_allclose(shown(obj, 1)[0, :3, 0], np.multiply((0, 0.6, 0.8), 2.25), atol=0.01)

    def materials():
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        meshes = (i.object.data for i in instances if i.is_instance and i.object.type == "MESH")
        return [mesh.materials[-1].name for mesh in meshes]

    assert materials() == ["Own"]
    api.update(obj, model="leaf")
    assert materials() == ["ProcAnim Particle"]
    api.update(obj, model="object", material=bpy.data.materials.new("Chosen"))
    assert materials() == ["Chosen"]


def test_tumbling_leaves_come_to_lie_flat_and_still_with_no_pop(shot):
    def falling(time):
        heights = [(n, max(1.2 + 0.013 * n - time, 0)) for n in range(30)]
        return [
            {"id": n, "position": (n, 0, z), "velocity": (0, 0, -(z > 0)), "age": time}
            for n, z in heights
        ]

    obj = playing(falling, 64, model="leaf", orientation="tumble", radius=0.05, lifetime=9)
    rotations = np.array([shown(obj, frame)[:, :3, :3] for frame in range(1, 49)]) * 4
    assert rotations[:12, :, 2, 2].min() < -0.5
    assert np.linalg.norm(np.diff(rotations, axis=0), axis=2).max() < 0.8
    assert rotations[-1, :, 2, 2].min() > 0.95
    np.testing.assert_allclose(rotations[-6], rotations[-1], atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_the_shader_gets_every_attribute_and_the_ready_material_the_colour(shot, tmp_path, model):
    moving = steady((0.25, 0, 0), age=0.5, generation=2, family=128)
    obj = playing(moving, model=model, color_ramp=RED_TO_BLUE, glow=1, radius=9, scale=2)
    camera((0, -50, 0), size=(4, 4), width=0.01)
    bpy.context.scene.view_settings.view_transform = "Raw"
    centre = picture(1, tmp_path / "ready.png")[2, 2]
    np.testing.assert_allclose(centre[:3] / centre[:3].sum(), (0.75, 0, 0.25), atol=0.02)

    material = playback.get_input(playback.modifier_of(obj), "Ready Material").copy()
    tree = material.node_tree
    group = next(node for node in tree.nodes if node.type == "GROUP")
    output = next(node for node in tree.nodes if node.type == "OUTPUT_MATERIAL")
    colour = tree.nodes.new("ShaderNodeCombineXYZ")
    half = tree.nodes.new("ShaderNodeEmission")
    half.inputs[1].default_value = 1 / 2
    tree.links.new(colour.outputs[0], half.inputs[0])
    tree.links.new(half.outputs[0], output.inputs[0])
    api.update(obj, material=material)
    for values in (
        {"Age": 0.5, "Lifetime": 2, "Speed": 0.25},
        {"Life": 0.25, "Generation": 2, "Alpha": 1},
    ):
        for name, socket in zip(values, colour.inputs, strict=True):
            tree.links.new(group.outputs[name], socket)
        seen = 2 * picture(1, tmp_path / "own.png")[2, 2, :3]
        np.testing.assert_allclose(seen, list(values.values()), atol=0.02)


def test_a_family_shares_its_hue(shot):
    kin = [{"id": n, "age": 0, "generation": 1, "family": f} for n, f in enumerate((43, 128, 43))]
    obj = playing(lambda _: kin, color_ramp=RED_TO_BLUE, hue_random=1)
    expected = [(0, 0, 1, 1), (1, 0, 0, 1), (0, 0, 1, 1)]
    np.testing.assert_allclose(drawn(obj, 1)["particle_color"], expected, atol=0.02)


@pytest.mark.parametrize("model", ["points", "sphere", "billboards"])
def test_a_moving_emitter_adds_nothing_to_the_blur(shot, tmp_path, model):
    obj = playing(steady((48, 0, 0)), model=model, material=bpy.data.materials.new("Opaque"))
    api.update(obj, random_turn=0)
    for frame, share in ((1, 0), (12, 1)):
        key(obj, "location", frame, (0, 0, 30 * share))
        key(obj, "rotation_euler", frame, (0, 3 * share, 0))
        key(obj, "scale", frame, (1 + share, 1, 1 + 2 * share))
    camera((10, -200, 0), size=(48, 48), width=4)
    scene = bpy.context.scene
    scene.cycles.samples = 32
    sharp = picture(6, tmp_path / "sharp.png")[..., 3]
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.5
    blurred = picture(6, tmp_path / "blurred.png")[..., 3]
    # In half a frame it flies 1 m, which is 12 pixels.
    expected = np.mean([np.roll(sharp, round(n), axis=1) for n in np.linspace(-5.95, 5.95, 120)], 0)
    assert np.abs(sharp - expected).sum() > 40
    assert np.abs(blurred - expected).sum() < 8


def test_the_artists_mesh_stays_as_it_is(shot):
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0))
    cube = bpy.context.object
    cube.data.materials.append(bpy.data.materials.new("Own"))
    playing(steady((0, 0, 0)), obj=cube, model="streaks")

    def mesh():
        return cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data

    assert (len(mesh().vertices), [m.name for m in mesh().materials]) == (8, ["Own"])
    api.update(cube, show_emitter=False)
    assert len(mesh().vertices) == 0
    assert len(drawn(cube, 1)["position"]) == 6


@pytest.mark.parametrize(
    "given",
    ["0:#ff0000, 1:#0000ff", "[[1, 0, 0, 1], [0, '#ff0000ff']]", [(0, (1, 0, 0)), (1, 0, 0, 1, 1)]],
)
def test_a_gradient_as_people_give_it(given):
    checked = KINDS["emitter"].setting("color_ramp").checked(given)
    assert checked == ((0, 1, 0, 0, 1), (1, 0, 0, 1, 1))


@pytest.mark.parametrize(
    "given",
    [[], 3, None, "big", "0:1:2", [(2, 1)], [(0, -1)], [(0, np.nan)], [(0, 1, 1)], "0:#fff000"],
)
def test_a_bad_ramp_is_refused(given):
    with pytest.raises(api.InputError, match=r"size_ramp cannot be .* such as \[\[0, 1\]"):
        KINDS["emitter"].setting("size_ramp").checked(given)


def test_ramps_are_an_emitters_own_and_play_without_the_add_on(shot):
    obj = playing(steady((0, 0, 0)), name="First", size_ramp="0:0,1:1", color_ramp=RED_TO_BLUE)
    duplicate = obj.copy()
    bpy.context.scene.collection.objects.link(duplicate)
    assert ramps.are_shared(obj)
    api.update(duplicate, size_ramp=[(0.5, 4)])
    assert not ramps.are_shared(obj)
    assert [drawn(o, 1)["radius"][0] for o in (obj, duplicate)] == pytest.approx(
        [0.25, 2], abs=1e-3
    )
    assert api.settings(duplicate)["color_ramp"] == api.settings(obj)["color_ramp"]
    save()
    output = python(
        """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        clouds = (i.object.data for i in instances if i.object.type == "POINTCLOUD")
        print("RADII", sorted(c.attributes["radius"].data[0].value for c in clouds), flush=True)
        """,
        shot,
        addon=False,
    )
    radii = json.loads(output.partition("RADII ")[2].splitlines()[0])
    assert radii == pytest.approx([0.25, 2], abs=1e-3)


def test_a_ramp_shaped_in_its_widget_survives_a_saved_preset(shot):
    obj = playing(steady((0, 0, 0), age=0.5), color_ramp=[(0, 1, 0, 0, 0.5), (1, 0, 0, 2, 1)])
    mapping = ramps.node_of(obj, KINDS["emitter"].setting("size_ramp")).mapping
    mapping.curves[0].points.new(0.5, 0.1)
    for point in mapping.curves[0].points:
        point.handle_type = "AUTO"
    mapping.update()
    playback.modifier_of(obj).node_group.update_tag()
    path = api.save_preset(obj, "Shaped")
    other = playing(steady((0, 0, 0), age=0.5), preset="shaped")
    path.unlink()
    assert drawn(obj, 1)["radius"][0] < 0.24  # Straight lines would give 0.275.
    for name in ("radius", "particle_color", "particle_alpha"):
        np.testing.assert_allclose(drawn(other, 1)[name], drawn(obj, 1)[name], atol=2e-3)


def test_the_buttons_add_a_bare_emitter_and_make_a_mesh_emit(scene):
    scene.cursor.location = (1, 2, 3)
    bpy.ops.procanim.add(kind="emitter")
    assert [(obj.name, obj.location[:]) for obj in scene.objects] == [("Emitter", (1, 2, 3))]
    assert not bpy.ops.procanim.emit_from_mesh.poll()
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.procanim.emit_from_mesh()
    assert api.settings("Cube")["source"] == "faces"


def test_a_preset_leaves_the_artists_mesh_in_place_and_in_sight(scene):
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 2))
    cube = api.add("emitter", obj="Cube", preset="leaves")
    assert (len(cube.data.vertices), cube.location[:]) == (8, (0, 0, 2))
    assert api.settings(cube)["show_emitter"]


@pytest.mark.parametrize("preset", api.presets("emitter"))
def test_each_demo_fills_its_cameras_view_wherever_the_cursor_is(scene, preset):
    scene.cursor.location = (900, -700, 400)
    obj = api.add_demo(preset)
    if api.settings(obj)["release_object"]:  # None has left on the first frame.
        api.update(obj, show_waiting=True, burst=5000)
    frame = 24 if api.settings(obj)["goal"] else 1  # The logo's embers start on the floor.
    api.bake(obj, frames=(1, frame))
    go_to(frame)
    positions = api.read_frame(obj, frame)["position"]
    seen = np.array([world_to_camera_view(scene, scene.camera, Vector(p)) for p in positions[::7]])
    inside = seen[np.all((seen > 0) & (seen < (1, 1, np.inf)), axis=1)]
    assert len(inside) > max(0.4 * len(seen), 40)
    assert np.ptp(inside[:, 1]) > 0.3
    assert warnings(obj) == []
    for collider in api.colliders():
        assert (collider.matrix_world.translation - scene.cursor.location).length < 5


def test_of_very_many_streaks_a_thin_viewport_shows_the_rest_as_points(shot):
    count = 2 * cache_nodes.MAX_JOINED
    particles = [{"id": n, "age": 1, "velocity": (1, 0, 0)} for n in range(count)]
    obj = playing(lambda _: particles, frames=1, model="streaks")

    def streaks_and_points():
        sizes = {"MESH": 0, "POINTCLOUD": 0}
        for each in bpy.context.evaluated_depsgraph_get().object_instances:
            if each.is_instance and each.object.data:
                sizes[each.object.type] += len(each.object.data.attributes["age"].data)
        return sizes["MESH"] // 6, sizes["POINTCLOUD"]

    streaks, points = streaks_and_points()
    assert streaks == pytest.approx(cache_nodes.MAX_JOINED, rel=0.05)
    assert streaks + points == count
    api.update(obj, thin_viewport=False)
    assert streaks_and_points() == (count, 0)
