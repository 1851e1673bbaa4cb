"""Particles take the colour and the UV of their birthplace. Cycles says what those are."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.nodes.shading import new_material
from procanim_addon.blender.usd import library
from support.helpers import camera, go_to, key
from support.publish_rig import opened

SIDE = 256
STILL = {"source": "faces", "gravity": (0, 0, 0), "rate": 0, "burst": 2000, "lifetime": 9}


def wall(columns=1):
    """Add a square from -1 to 1 in X and Z, of upright strips, and a camera that it fills."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=columns, y_subdivisions=1, size=2)
    obj = bpy.context.object
    obj.rotation_euler.x = np.pi / 2
    camera((0, -5, 0), (SIDE, SIDE), 2)
    return obj


def image(name, space="sRGB", is_float=False):
    made = bpy.data.images.new(name, 8, 8, float_buffer=is_float)
    made.colorspace_settings.name = space
    values = np.random.default_rng(len(name)).random((64, 4))
    values[:, 3] = 1
    made.pixels = values.ravel()
    return made


def glowing(colour):
    return new_material("Paint", (1, 1, 1), lambda n: n.shade("Emission", colour(n)))


def textured():
    obj, picture = wall(), image("Picture")
    obj.data.materials.append(glowing(lambda n: n.shade("TexImage", image=picture)))
    return obj, picture


def rendered(folder):
    """Return a function that gives the linear colours of the render at points of the wall."""
    scene = bpy.context.scene
    scene.cycles.samples, scene.cycles.filter_width = 1, 0.01
    scene.render.image_settings.file_format, scene.render.filepath = (
        "OPEN_EXR",
        str(folder / "a.exr"),
    )
    bpy.ops.render.render(write_still=True)
    found = np.array(bpy.data.images.load(scene.render.filepath).pixels).reshape(SIDE, SIDE, 4)
    return lambda points: found[tuple(((points[:, [2, 0]].T + 1) * SIDE / 2).astype(int))][:, :3]


def test_materials_give_what_cycles_shows(scene, tmp_path):
    plain, linear, floats = (
        image("Plain"),
        image("Linear", "Non-Color"),
        image("F", "Linear Rec.709", True),
    )
    saved = image("On disk")
    saved.filepath_raw = str(tmp_path / "saved.png")
    saved.save()
    saved, packed = (bpy.data.images.load(saved.filepath_raw) for _ in range(2))
    packed.pack()

    def place(n, name="UV"):
        return n.node("ShaderNodeTexCoord")[name]

    def mapped(n, kind):
        return n.shade(
            "Mapping", place(n), (0.3, 0.1, 0), (0, 0, 0.7), (2, 0.8, 1), vector_type=kind
        )

    def texture(n, picture=plain, at=None, **options):
        return n.shade("TexImage", at, image=picture, **options)

    def grouped(n):
        def inner(n, given):
            return n.mix("RGBA", 0.6, given["In"], (0.2, 0.9, 0.5, 1), "MULTIPLY")

        return n.group("Mine", inner, {"In": texture(n)})

    def noise(n, output):
        return n.shade("TexNoise", Scale=3.0, Detail=1.5, Distortion=0.4).node.outputs[output]

    shaders = {
        "image": texture,
        "linear": lambda n: texture(n, linear),
        "float": lambda n: texture(n, floats),
        "file": lambda n: texture(n, saved, interpolation="Closest"),
        "packed": lambda n: texture(n, packed, mapped(n, "POINT"), extension="MIRROR"),
        "inverse": lambda n: texture(n, plain, mapped(n, "TEXTURE"), extension="EXTEND"),
        "other map": lambda n: texture(n, plain, n.shade("UVMap", uv_map="Other")),
        "box": lambda n: texture(n, plain, place(n, "Object"), projection="BOX"),
        "points": lambda n: n.shade("VertexColor", layer_name="Points"),
        "corners": lambda n: n.shade("Attribute", attribute_name="Corners"),
        "plain": lambda n: (0.1, 0.6, 0.3, 1),
        "group": grouped,
        "checker": lambda n: n.shade("TexChecker", place(n), (1, 0, 0, 1), (0, 0, 1, 1), 7.0),
        "ramp": lambda n: n.ramp(noise(n, 0), [(0.3, (1, 0, 0)), (0.7, (0, 1, 1))]),
        "noise": lambda n: noise(n, 1),
        "hue": lambda n: n.shade("HueSaturation", 0.7, 0.8, 0.9, 1.0, texture(n)),
        "graded": lambda n: n.shade("Gamma", n.shade("Invert", 0.8, texture(n)), 1.7),
    }
    obj, random = wall(len(shaders)), np.random.default_rng(0).random
    mesh = obj.data
    other = np.array([uv.vector.yx for uv in mesh.uv_layers[0].uv]).ravel()
    mesh.uv_layers.new(name="Other").uv.foreach_set("vector", other)
    for name, kind, domain in (
        ("Points", "FLOAT_COLOR", "POINT"),
        ("Corners", "BYTE_COLOR", "CORNER"),
    ):
        values = mesh.color_attributes.new(name, kind, domain).data
        values.foreach_set("color", random(4 * len(values)))
    for shader in shaders.values():
        mesh.materials.append(glowing(shader))
    for face in mesh.polygons:
        face.material_index = int((face.center.x + 1) / 2 * len(shaders))
    seen = rendered(tmp_path)

    dust = api.add("emitter", source_object=obj, **STILL | {"burst": 60_000})
    api.bake(dust, frames=(1, 1))
    frame = api.read_frame(dust, 1)
    flat = frame["position"][:, [0, 2]]
    assert np.allclose(frame["uv"], (flat + 1) / 2, atol=1e-5)
    is_central = (np.abs((flat + 1) * SIDE / 2 % 1 - 0.5) < 0.15).all(axis=1)  # In its pixel.
    errors = np.abs(frame["color"] - seen(frame["position"].clip(-0.999, 0.999))).max(axis=1)
    strip = ((flat[:, 0] + 1) / 2 * len(shaders)).astype(int)
    worst = {
        name: np.percentile(errors[is_central & (strip == i)], 85) for i, name in enumerate(shaders)
    }
    assert {name: error for name, error in worst.items() if error > 0.015} == {}


@pytest.mark.parametrize("source", ["vertices", "volume"])
def test_vertices_and_a_volume_take_the_nearest_colour(scene, source):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    for vertex, value in zip(
        cube.data.vertices,
        cube.data.color_attributes.new("C", "FLOAT_COLOR", "POINT").data,
        strict=True,
    ):
        value.color = (*(np.array(vertex.co) + 1) / 2, 1)
    dust = api.add("emitter", source_object=cube, **STILL | {"source": source})
    api.bake(dust, frames=(1, 1))
    frame = api.read_frame(dust, 1)
    points = frame["position"]
    nearest = np.where(
        np.abs(points) == np.abs(points).max(axis=1)[:, None], np.sign(points), points
    )
    assert np.allclose(frame["color"], (nearest + 1) / 2, atol=1e-4)


def test_one_colour_is_taken_only_when_asked_for(scene):
    obj = wall()
    obj.data.materials.append(glowing(lambda n: (0.1, 0.6, 0.3, 1)))
    dust = api.add("emitter", source_object=obj, **STILL)
    api.bake(dust, frames=(1, 1))
    assert not {"color", "uv"} & api.read_frame(dust, 1).keys()
    api.update(dust, source_color="on")
    api.bake(dust, frames=(1, 1))
    assert np.allclose(api.read_frame(dust, 1)["color"], (0.1, 0.6, 0.3), atol=1e-4)


def test_emit_from_mesh_takes_even_one_colour(scene):
    obj = wall()
    obj.data.materials.append(glowing(lambda n: (0.1, 0.6, 0.3, 1)))
    bpy.ops.procanim.emit_from_mesh()
    api.bake(obj, frames=(1, 2))
    assert np.allclose(api.read_frame(obj, 2)["color"], (0.1, 0.6, 0.3), atol=1e-4)


def test_children_inherit_and_usd_carries_them(shot):
    obj, _ = textured()
    children = {"burst": 50, "lifetime": 0.05, "death_burst": 2, "child_speed": 0}
    dust = api.add("emitter", source_object=obj, frame_end=4, **STILL | children)
    api.bake(dust)
    first, last = api.read_frame(dust, 1), api.read_frame(dust, 4)
    parents = np.linalg.norm(last["position"][:, None] - first["position"], axis=2).argmin(axis=1)
    assert len(parents) == 100
    for name in ("color", "uv"):
        assert np.array_equal(last[name], first[name][parents])
    if library.available():
        stage = opened(api.publish(dust)[0])
        (prim,) = (each for each in stage.Traverse() if each.GetName() == "Points")
        for name, primvar in (("color", "displayColor"), ("uv", "st")):
            assert np.allclose(prim.GetAttribute(f"primvars:{primvar}").Get(4), last[name])


def test_every_model_shows_the_colour_and_materials_read_the_uv(scene, tmp_path):
    obj, picture = textured()
    dust = api.add("emitter", source_object=obj, glow=1, **STILL | {"burst": 12, "radius": 0.03})
    api.bake(dust, frames=(1, 1))
    obj.hide_render, frame = True, api.read_frame(dust, 1)

    def by_group(n):
        group = n.node("ShaderNodeGroup", node_tree=bpy.data.node_groups["ProcAnim Particle"])
        return n.shade("TexImage", group["Source UV"], image=picture)

    own, white = obj.data.materials[0], bpy.data.images.new("White", 1, 1)
    white.pixels = (1, 1, 1, 1)
    named = glowing(lambda n: n.shade("TexImage", n.shade("UVMap", uv_map="UVMap"), image=picture))
    for model, material in [
        *(("points", None), ("sphere", None), ("streaks", None)),
        ("billboards", None),
        *(("points", named), ("streaks", own), ("cube", glowing(by_group))),
    ]:
        api.update(dust, image=white if model == "billboards" else None)
        api.update(dust, model=model, material=material)
        seen = rendered(tmp_path)(frame["position"])
        assert np.allclose(seen, frame["color"], atol=0.02), (model, material)


def test_repainting_makes_the_bake_out_of_date(scene):
    obj, picture = textured()
    dust = api.add("emitter", source_object=obj, frame_end=1, **STILL)
    api.bake(dust)
    tree = compat.node_tree(obj.data.materials[0])
    texture = next(node for node in tree.nodes if node.type == "TEX_IMAGE")
    uv, before = obj.data.uv_layers[0].uv[0], picture.pixels[:]
    for owner, name, value in (
        (picture, "pixels", [0.5, *before[1:]]),
        (uv, "vector", (0.3, 0.3)),
        (texture, "interpolation", "Closest"),
        (obj.material_slots[0], "material", glowing(lambda n: (1, 0, 0, 1))),
    ):
        old = getattr(owner, name)
        old = old[:] if name in ("pixels", "vector") else old
        setattr(owner, name, value)
        assert api.status(dust).state == "out of date", name
        setattr(owner, name, old)
        assert api.status(dust).state == "baked", name
    tree.nodes["Emission"].inputs["Strength"].default_value = 3
    assert api.status(dust).state == "baked"


def test_a_keyed_colour_is_that_of_the_first_frame_wherever_the_playhead_is(scene):
    obj = wall()
    obj.data.materials.append(glowing(lambda n: (0, 0, 0, 1)))
    socket = compat.node_tree(obj.data.materials[0]).nodes["Emission"].inputs[0]
    key(socket, "default_value", 1, (1, 0, 0, 1))
    key(socket, "default_value", 9, (0, 0, 1, 1))
    dust = api.add("emitter", source_object=obj, source_color="on", frame_end=1, **STILL)
    go_to(9)
    api.bake(dust)
    go_to(4)
    assert api.status(dust).state == "baked"
    assert np.allclose(api.read_frame(dust, 1)["color"], (1, 0, 0))


def test_a_source_that_is_being_built_emits_from_the_faces_that_are_there(scene):
    obj = wall(8)
    obj.data.materials.append(glowing(lambda n: n.node("ShaderNodeTexCoord")["UV"]))
    build = obj.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 2, 8
    dust = api.add("emitter", source_object=obj, **STILL | {"burst": 0, "rate": 4800})
    api.bake(dust, frames=(1, 12))
    frame = api.read_frame(dust, 12)
    born, u = 12 - frame["age"] * 24, (frame["position"][:, 0] + 1) / 2
    assert born.min() > 2.99
    assert np.all(u < np.floor(born - 2 + 0.01) / 8 + 1e-4)
    assert u.max() > 0.99
    assert np.allclose(frame["uv"][:, 0], u, atol=1e-4)
    assert np.allclose(frame["color"][:, :2], frame["uv"], atol=1e-4)
