"""What new springs start with, what a fabric changes, and what older files keep."""

import bpy

# isort: split
import bmesh  # The bpy wheel has it only once bpy is loaded.
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import user_folders
from support.helpers import mesh_object, reopen, save, sheet

pytestmark = pytest.mark.usefixtures("scene")


def primitive(kind, scale=(1, 1, 1), without=None, **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    obj, mesh = bpy.context.object, bmesh.new()
    obj.scale = scale
    mesh.from_mesh(obj.data)
    removed = [face for face in mesh.faces if without and without(face.calc_center_median())]
    bmesh.ops.delete(mesh, geom=removed, context="FACES")
    mesh.to_mesh(obj.data)
    bpy.context.view_layer.update()
    return obj


def clicked(obj):
    bpy.ops.procanim.add(kind="springs")
    return obj


def chosen(obj, *names):
    return tuple(api.settings(obj)[name] for name in names or ("topology", "self_collision"))


def solidified():
    obj = primitive("grid", size=1, x_subdivisions=8, y_subdivisions=8, rotation=(np.pi / 2, 0, 0))
    obj.modifiers.new("Solidify", "SOLIDIFY").thickness = 0.004
    bpy.ops.object.modifier_apply(modifier="Solidify")
    return obj


def buttoned():
    obj = primitive("grid")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.02)
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


JELLIES = {
    "monkey": lambda: primitive("monkey"),
    "ball with a hole": lambda: primitive("uv_sphere", without=lambda p: p.z > 0.95),
    "ring": lambda: primitive("torus"),
    "worm": lambda: primitive("cylinder", radius=0.01, depth=0.3),
    "mattress": lambda: primitive("cube", scale=(1, 0.7, 0.1)),
}
CLOTHS = {
    "skirt": lambda: primitive("cone", radius2=0.5, end_fill_type="NOTHING"),
    "long sleeve": lambda: primitive("cylinder", radius=0.02, end_fill_type="NOTHING"),
    "stocking": lambda: primitive("cylinder", radius=0.05, without=lambda p: p.z > 0.9),
    "hood": lambda: primitive("uv_sphere", without=lambda p: p.z < -0.8),
    "blanket": solidified,
    "sheet with a button": buttoned,
}


@pytest.mark.parametrize("name", JELLIES | CLOTHS)
def test_the_button_tells_a_jelly_from_cloth(name):
    expected = ("solid", False) if name in JELLIES else ("cloth", True)
    assert chosen(clicked((JELLIES | CLOTHS)[name]())) == expected


@pytest.mark.parametrize(("offset", "collides"), [(3, True), (1.5, False)])
def test_loose_jellies_in_one_object_collide_with_each_other(offset, collides):
    obj = primitive("cube")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add(location=(0.3, 0.3, offset))
    bpy.ops.object.mode_set(mode="OBJECT")
    assert chosen(clicked(obj)) == ("solid", collides)


def test_the_monkey_keeps_its_bulk_and_its_eyes():
    api.add_collider(primitive("plane", size=20))
    monkey = clicked(primitive("monkey", size=1, location=(0, 0, 1)))
    api.bake(monkey, frames=(1, 24))
    start, end = (api.read_frame(monkey, frame)["position"] for frame in (1, 24))
    assert np.ptp(end, axis=0).min() > 0.4
    apart, then = (np.linalg.norm(x[:, None] - x, axis=2) for x in (start, end))
    assert np.abs(then - apart)[apart < 0.1].max() < 0.04


class TestSelfCollision:
    def test_it_starts_on_only_for_cloth(self):
        wire = mesh_object("Wire", [(0, 0, 0), (1, 0, 0)], [(0, 1)])
        assert chosen(api.add("springs", obj=sheet())) == ("cloth", True)
        assert chosen(api.add("springs", obj=wire)) == ("edges", False)
        assert chosen(api.add("springs", obj=sheet(), topology="solid")) == ("solid", False)
        assert chosen(api.add("springs", obj=sheet(), preset="rope")) == ("strands", False)
        assert chosen(clicked(primitive("circle"))) == ("strands", False)

    def test_a_choice_is_kept_by_a_fabric_and_by_a_saved_preset(self):
        cloth = api.add("springs", obj=sheet(), self_collision=False)
        api.apply_preset(cloth, "silk")
        assert chosen(cloth) == ("cloth", False)
        api.update(cloth, topology="solid", self_collision=True)
        api.save_preset(cloth, "mine")
        assert chosen(api.add("springs", obj=sheet(), preset="mine")) == ("solid", True)


class TestFabrics:
    def test_one_makes_the_same_cloth_of_a_jelly_as_of_a_sheet(self):
        cloth, jelly = clicked(primitive("grid")), clicked(primitive("ico_sphere"))
        api.apply_preset(jelly, "jelly_cube")
        for obj in (jelly, cloth):
            api.apply_preset(obj, "denim")
        unused = {"mass": 0}
        assert api.settings(jelly) | unused == api.settings(cloth) | unused

    def test_strands_stay_strands(self):
        rope = clicked(primitive("circle"))
        api.apply_preset(rope, "silk")
        assert chosen(rope) == ("strands", False)


class TestThickness:
    def gap(self, obj):
        api.bake(obj)
        return api.read_frame(obj, 12)["position"][:, 2].min()

    @pytest.fixture
    def cloth(self):
        api.add_collider(primitive("plane", size=20))
        return primitive("grid", size=1, x_subdivisions=9, y_subdivisions=9, location=(0, 0, 0.03))

    def test_it_follows_the_scale(self, cloth):
        clicked(cloth)
        for scale, expected in ((0.02, 0.02 * 0.02 * 2**0.5), (0.4, 0.002), (4, 0.008 * 2**0.5)):
            cloth.scale = (scale,) * 3
            assert self.gap(cloth) == pytest.approx(expected, rel=0.15)

    def test_one_that_is_given_wins(self, cloth):
        api.add("springs", obj=cloth, thickness=0)
        assert self.gap(cloth) < 0.0012  # Contact keeps a hundredth of an edge at least.
        api.update(cloth, auto_thickness=True)
        cloth.procanim.springs.thickness = 0.02
        assert self.gap(cloth) == pytest.approx(0.02, rel=0.1)
        api.update(cloth, auto_thickness=True)
        assert chosen(cloth, "thickness", "auto_thickness") == (0, True)


class TestOlderFiles:
    NAMES, FORMER = ("thickness", "auto_thickness", "self_collision"), (0.005, False, False)
    SWITCHES = "auto_thickness", "self_collision", "sew", "together"

    def test_an_object_that_never_stored_them_keeps_the_former_defaults(self):
        obj = api.add("springs", obj=sheet())
        for name in self.NAMES:
            obj.procanim.springs.property_unset(name)
        assert chosen(obj, *self.NAMES) == self.FORMER

    @pytest.fixture
    def older(self, tmp_path):
        obj = api.add("springs", obj=sheet())
        obj.name = "Old"
        for name in ("thickness", *self.SWITCHES):
            obj.procanim.springs.property_unset(name)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "older.blend"), copy=True)
        bpy.data.objects.remove(obj)
        return tmp_path / "older.blend"

    def assert_shows_the_former(self):
        for obj in api.simulations():
            springs = obj.procanim.springs
            assert springs.thickness == pytest.approx(0.005)
            assert not any(getattr(springs, name) for name in self.SWITCHES)
        assert api.simulations()

    def test_the_sidebar_shows_them_once_it_is_opened(self, older):
        reopen(older)
        self.assert_shows_the_former()

    @pytest.mark.parametrize("how", ["append", "link", "override"])
    def test_and_in_a_file_that_takes_it_in(self, older, how, tmp_path):
        with bpy.data.libraries.load(str(older), link=how != "append") as (_, wanted):
            wanted.objects = ["Old"]
        obj = wanted.objects[0]
        obj = obj.override_create() if how == "override" else obj
        bpy.context.scene.collection.objects.link(obj)
        self.assert_shows_the_former()
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
        reopen(tmp_path / "shot.blend")
        self.assert_shows_the_former()
        if how != "append":
            bpy.data.libraries[0].reload()
            assert chosen(api.simulations()[0], *self.NAMES) == self.FORMER
            bpy.context.view_layer.objects.active = api.simulations()[0]
            bpy.context.view_layer.update()
            self.assert_shows_the_former()

    def test_reset_to_default_gives_todays(self):
        properties = api.add("springs", obj=sheet()).procanim.springs.bl_rna.properties
        assert properties["thickness"].default == 0
        assert all(properties[name].default for name in self.SWITCHES)

    def test_unset_gives_todays_for_good(self, older):
        reopen(older)
        obj = bpy.data.objects["Old"]
        obj.procanim.springs.property_unset("self_collision")
        # Blender's button calls this too, and Python's `property_unset` does not.
        obj.procanim.springs.path_resolve("self_collision", False).update()
        save()
        reopen(older)
        assert chosen(bpy.data.objects["Old"], *self.NAMES) == (0.005, False, True)

    def test_a_preset_of_the_users_keeps_the_former_defaults(self):
        path = user_folders.presets() / "springs" / "older.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("format = 1\n[settings]\nstiffness = 50.0\n")
        assert chosen(api.add("springs", obj=sheet(), preset="older"), *self.NAMES) == self.FORMER
