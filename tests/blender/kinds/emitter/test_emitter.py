"""Emitters in real scenes, from the artist's objects to the baked frames."""

import json

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.cache import bake_folder, ply
from support.helpers import empty, key


def primitive(name, **options):
    getattr(bpy.ops.mesh, f"primitive_{name}_add")(**options)
    return bpy.context.object


def baked(obj, frame=12):
    api.bake(obj)
    return api.read_frame(obj, frame)


def test_under_a_rotated_scaled_and_moving_parent_gravity_still_points_down(scene):
    parent = empty("Parent", {1: (0, 0, 0), 25: (6, 0, 0)})
    parent.rotation_euler, parent.scale = (np.pi / 2, 0, 0), (2, 3, 4)
    settings = {"velocity": (0, 0, 5), "inherit_velocity": 0.5, "integrator": "midpoint"}
    obj = api.add("emitter", rate=240, **settings)
    obj.parent, obj.location = parent, (0, 1, 0)
    found = baked(obj)
    birth = (np.arange(110) + 0.5) / 240
    age = 11 / 24 - birth
    expected = np.column_stack([6 * birth + 3 * age, -5 * age, 3 - 9.81 * age**2 / 2])
    np.testing.assert_allclose(found["position"], expected, atol=1e-4)
    np.testing.assert_allclose(found["age"], age, atol=2e-4)


def test_a_mesh_emits_by_its_vertex_group_with_its_modifiers(scene):
    sheet = primitive("grid", x_subdivisions=4, y_subdivisions=4)
    right = [vertex.index for vertex in sheet.data.vertices if vertex.co.x > 0.9]
    sheet.vertex_groups.new(name="Hot").add(right, 1, "REPLACE")
    sheet.modifiers.new("Lift", "DISPLACE").strength = 4
    api.add("emitter", obj=sheet, source="faces", density_group="Hot", burst=500)
    position = baked(sheet, 1)["position"]
    assert position[:, 0].min() > 0.5
    np.testing.assert_allclose(position[:, 2], 2, atol=1e-5)
    np.testing.assert_array_equal(baked(sheet, 1)["position"], position)


def test_keyed_settings_act_at_each_birth(scene):
    obj = api.add("emitter", rate=240, gravity=(0, 0, 0))
    for frame, value in ((1, 1), (13, 2)):
        key(obj.procanim.emitter, "lifetime", frame, value)
        key(obj.procanim.emitter, "velocity", frame, (0, value, 0))
    found = baked(obj)
    expected = 1 + 2 * (np.arange(110) + 0.5) / 240
    np.testing.assert_allclose(found["lifetime"], expected, rtol=1e-3)
    np.testing.assert_allclose(found["velocity"][:, 1], expected, rtol=1e-3)


def test_one_collider_serves_an_emitter_and_a_flock(scene):
    scene.frame_end = 48
    ring = primitive("torus", major_radius=3, minor_radius=1.5)
    api.add_collider(ring, restitution=0.2)
    drops = api.add("emitter", burst=2000, normal_speed=4, velocity=(0, 0, -3))
    drops.location = (3, 0, 3)
    flock = api.add("flock", count=200, leader=empty(keys={1: (3, 0, 0), 48: (-3, 0, 0)}))
    api.bake()
    for obj in (drops, flock):
        x, y, z = np.vstack([api.read_frame(obj, f)["position"] for f in range(1, 49)]).T
        assert 1.43 < np.hypot(np.hypot(x, y) - 3, z).min() < 1.9


def test_many_particles_are_small_on_disk_and_thinned_steadily_in_the_viewport(scene):
    obj = api.add("emitter", rate=0, burst=250_000, delay=0.1, lifetime=0.2, normal_speed=1)
    api.bake(obj)
    state = api.status(obj)
    assert state.state == "baked"
    assert (
        json.loads((state.folder / "bake.json").read_text())["outputs"]["points"]["count"]
        == 250_000
    )
    assert (state.folder / "points_5.ply").stat().st_size < 26.01 * 250_000
    previews = [ply.read(state.folder / f"points_preview_{frame}.ply") for frame in range(1, 13)]
    counts = [len(preview["position"]) for preview in previews]
    assert counts == [0] * 3 + [counts[3]] * 5 + [0] * 4
    assert bake_folder.PREVIEW_POINTS / 2 <= counts[3] <= bake_folder.PREVIEW_POINTS
    assert api.read_frame(obj, 12)["velocity"].shape == (0, 3)


def test_an_ignored_field_is_named_as_the_bake_starts(scene, capsys):
    bpy.ops.object.effector_add(type="MAGNET")
    api.bake(api.add("emitter"))
    assert "'Emitter': The field 'Magnet' is ignored" in capsys.readouterr().out


class TestRefusals:
    def refused(self, obj, message):
        with pytest.raises(api.InputError, match=f"^'{obj.name}': .*{message}"):
            api.bake(obj)

    @pytest.mark.parametrize("source", ["faces", "volume"])
    def test_a_mesh_with_no_faces(self, scene, source):
        self.refused(api.add("emitter", obj=primitive("circle"), source=source), "has no faces")

    def test_a_flat_volume(self, scene):
        self.refused(api.add("emitter", obj=primitive("plane"), source="volume"), "is flat")

    def test_an_unpainted_group(self, scene):
        cube = primitive("cube")
        cube.vertex_groups.new(name="Hot")
        api.add("emitter", obj=cube, source="faces", density_group="Hot")
        self.refused(cube, "'Hot' has no weight")

    @pytest.mark.parametrize("mass", [0, -1])
    def test_a_mass_that_is_not_positive(self, scene, mass):
        with pytest.raises(api.InputError, match="mass cannot be"):
            api.add("emitter", mass=mass)
        obj = api.add("emitter")
        obj.procanim.emitter.driver_add("mass").driver.expression = f"1 if frame < 3 else {mass}"
        self.refused(obj, "mass is zero or less at frame 3")

    def test_a_runaway_chain(self, scene):
        obj = api.add("emitter", death_burst=50, generations=10)
        self.refused(obj, "chain of emitters runs away.*Lower generations")

    def test_too_few_substeps_for_the_drag(self, scene):
        self.refused(api.add("emitter", drag=1, mass=0.001, substeps=2), "at least 21")

    def test_too_light_for_a_field(self, scene):
        bpy.ops.object.effector_add(type="WIND")
        with pytest.raises(api.ProcAnimError, match="too light"):
            api.bake(api.add("emitter", mass=1e-9))

    @pytest.mark.parametrize("text", ["1, 2", "a b c", (1, 2, float("nan")), 5])
    def test_a_vector_that_is_none(self, scene, text):
        with pytest.raises(api.InputError, match="three numbers"):
            api.add("emitter", gravity=text)


@pytest.mark.parametrize("text", ["0,0.5,-2", "(0, 0.5, -2)", "[0 0.5 -2]", np.array([0, 0.5, -2])])
def test_a_vector_as_it_may_be_typed(scene, text):
    assert api.settings(api.add("emitter", gravity=text))["gravity"] == (0, 0.5, -2)
