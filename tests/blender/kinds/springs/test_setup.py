"""Springs on the artist's own object: what is sampled, how it plays, and how it is drawn."""

import bpy

# isort: split
import bmesh  # The bpy wheel has it only once bpy is loaded.
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base import compat
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.kinds.springs import look
from procanim_addon.core.solvers.springs import settings as names
from support.helpers import (
    assert_plays,
    camera,
    empty,
    go_to,
    key,
    mesh_object,
    picture,
    python,
    save,
    sheet,
    vertices,
)

pytestmark = pytest.mark.usefixtures("scene")


def group(obj, name, indices, weight=1.0):
    obj.vertex_groups.new(name=name).add(list(indices), weight, "REPLACE")


def hung(obj=None, **settings):
    obj = obj or sheet(side=5)
    group(obj, "Pins", [0, 4])
    return api.add("springs", obj=obj, pin_group="Pins", **settings)


def linked(data):
    obj = bpy.data.objects.new("Strand", data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def curve(kind="POLY", **options):
    """Return two strands of 1.5 m along X, a metre apart."""
    data = bpy.data.curves.new("Strand", "CURVE")
    data.dimensions, data.resolution_u = "3D", 3
    for y in (0, 1):
        spline = data.splines.new(kind)
        points = spline.bezier_points if kind == "BEZIER" else spline.points
        points.add(3)
        spline.use_endpoint_u, spline.order_u = True, 3
        for index, point in enumerate(points):
            point.co = (index / 2, y, 0, 1)[: len(point.co)]
            if kind == "BEZIER":
                point.handle_left_type = point.handle_right_type = "AUTO"
    for name, value in options.items():
        setattr(data, name, value)
    return linked(data)


def chain():
    return mesh_object("Chain", [(x / 4, 0, 0) for x in range(5)], [(i, i + 1) for i in range(4)])


def evaluated(obj, kind=bpy.types.Mesh):
    """Use it at once: Blender frees it with the next evaluation."""
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.original == obj and isinstance(instance.object.data, kind):
            return instance.object.data
    raise AssertionError(f"no {kind.__name__}")


def column(data, name, key="value"):
    return np.array([getattr(item, key) for item in data.attributes[name].data])


def material_names(data):
    return {data.materials[face.material_index].name for face in data.polygons}


def place(obj, frame):
    return api.read_frame(obj, frame)["position"]


def distances(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1)


def activate(obj):
    bpy.context.view_layer.update()
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)


def edit(obj, change):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    change(mesh)
    mesh.to_mesh(obj.data)
    mesh.free()
    obj.data.update()


class TestSampling:
    def test_real_edges_and_both_groups_reach_the_job(self):
        points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)]
        obj = mesh_object("Tail", points, [(1, 4)], [(0, 1, 2, 3)])
        group(obj, "Pins", [0], 0.5)
        group(obj, "Limit", [1, 4], 0.25)
        api.add("springs", obj=obj, pin_group="Pins", limit_group="Limit")
        with sampler(obj) as sample:
            static = sample.job(1, 2).static
        edges = sorted(np.sort(static[names.EDGES]).tolist())
        assert edges == [[0, 1], [0, 3], [1, 2], [1, 4], [2, 3]]
        assert static[names.PINS].tolist() == [0.5, 0, 0, 0, 0]
        assert static[names.LIMITS].tolist() == [0, 0.25, 0, 0, 0.25]

    @pytest.mark.parametrize("mover", ["armature", "hook", "shape key", "parent"])
    def test_pins_follow(self, mover):
        obj = sheet(side=5)
        lift = empty("Lift", {1: (0, 0, 0), 12: (0, 0, 1)})
        if mover == "armature":
            rig = linked(bpy.data.armatures.new("Rig"))
            activate(rig)
            bpy.ops.object.mode_set(mode="EDIT")
            rig.data.edit_bones.new("Pins").tail = (0, 1, 0)
            bpy.ops.object.mode_set(mode="OBJECT")
            rig.pose.bones["Pins"].constraints.new("COPY_LOCATION").target = lift
            obj.modifiers.new("Armature", "ARMATURE").object = rig
        elif mover == "hook":
            hook = obj.modifiers.new("Hook", "HOOK")
            hook.object = lift
            hook.vertex_indices_set([0, 4])
        elif mover == "shape key":
            obj.shape_key_add()
            raised = obj.shape_key_add()
            for point in raised.data:
                point.co.z = 1
            key(raised, "value", 1, 0)
            key(raised, "value", 12, 1)
        else:
            obj.parent = lift
        api.bake(hung(obj))
        np.testing.assert_allclose(place(obj, 12)[[0, 4], 2], 1, atol=1e-4)
        assert place(obj, 12)[22, 2] < 0.5
        assert_plays(obj, 12)

    def test_weights_outdate_a_bake_and_a_missing_group_is_named(self):
        obj = hung()
        api.bake(obj)
        obj.vertex_groups["Pins"].add([2], 1, "REPLACE")
        assert api.status(obj).state == "out of date"
        obj.vertex_groups["Pins"].name = "Top"
        with pytest.raises(api.InputError, match=r"^'Sheet': .*no vertex group 'Pins'.*from Top"):
            api.bake(obj)

    def test_force_fields_act(self):
        obj = api.add("springs", obj=sheet(side=3), gravity=(0, 0, 0))
        bpy.ops.object.effector_add(type="WIND")
        api.bake(obj)
        assert place(obj, 12)[:, 2].min() > 0.01


class TestStack:
    @pytest.mark.parametrize(
        "order",
        [
            "MIRROR ARMATURE NODES SOLIDIFY SUBSURF",
            "NODES SUBSURF",
            "SUBSURF HOOK NODES",
            "MULTIRES NODES BEVEL",
        ],
    )
    def test_its_place(self, order):
        obj = sheet()
        for kind in order.replace("NODES", "").split():
            obj.modifiers.new(kind, kind)
            obj.modifiers.move(obj.modifiers.find(kind), len(obj.modifiers) - 1)
        api.add("springs", obj=obj)
        assert [modifier.type for modifier in obj.modifiers] == order.split()

    def test_a_subdivided_plane_is_simulated_as_it_is_shown(self):
        obj = sheet(side=2)
        obj.modifiers.new("Smooth", "SUBSURF").levels = 2
        obj.modifiers.new("Thick", "SOLIDIFY")
        api.add("springs", obj=obj, gravity=(0, 0, 0))
        assert [modifier.type for modifier in obj.modifiers] == ["SUBSURF", "NODES", "SOLIDIFY"]
        assert adapters.of(obj).notices(obj) == []

    def test_a_bare_plane_is_pointed_out(self):
        obj = api.add("springs", obj=sheet(side=2))
        assert "single face" in adapters.of(obj).notices(obj)[0]

    def test_so_is_hair_that_renders_denser_than_it_is_baked(self):
        bpy.ops.mesh.primitive_cube_add(size=0.2)
        bpy.ops.object.quick_fur(density="LOW", view_percentage=0.5)
        fur = next(obj for obj in bpy.data.objects if obj.type == "CURVES")
        api.add("springs", obj=fur)
        (notice,) = adapters.of(fur).notices(fur)
        assert "'Interpolate Hair Curves' makes fewer hairs" in notice

    def test_a_lost_modifier_comes_back_ahead_of_subdivision(self):
        obj = hung()
        obj.modifiers.clear()
        obj.modifiers.new("Smooth", "SUBSURF")
        api.bake(obj)
        assert (len(place(obj, 1)), api.status(obj).state) == (25, "baked")

    def test_subdivision_ahead_is_simulated_as_it_renders_and_says_so(self):
        obj = hung()
        smooth = obj.modifiers.new("Smooth", "SUBSURF")
        obj.modifiers.move(1, 0)
        notes = []
        api.bake(obj, notify=notes.append)
        assert "only renders" in notes[0]
        assert len(place(obj, 9)) == 17 * 17
        assert not vertices(obj, 9)[:, 2].any()
        smooth.levels = smooth.render_levels
        assert_plays(obj, 9)

    def test_an_armature_below_is_pointed_out(self):
        obj = hung()
        obj.modifiers.new("Rig", "ARMATURE")
        assert "'Rig' is below" in adapters.of(obj).notices(obj)[0]


class TestPlayback:
    def test_the_mesh_keeps_all_that_it_has_under_a_moving_parent(self):
        obj = sheet(side=5)
        obj.parent = empty("Parent", {1: (0, 0, 0), 12: (1, 2, 0)})
        obj.parent.scale = (1, -2, 0.5)
        key(obj.parent, "rotation_euler", 1, (0, 0, 0))
        key(obj.parent, "rotation_euler", 12, (0.4, 0, 1))
        obj.data.uv_layers.new(name="UV")
        obj.data.materials.append(bpy.data.materials.new("Red"))
        mask = obj.modifiers.new("Mask", "MASK")
        api.bake(hung(obj))
        mask.vertex_group = "Pins"
        np.testing.assert_allclose(vertices(obj, 7), place(obj, 7)[[0, 4]], atol=1e-4)
        obj.modifiers.remove(mask)
        assert_plays(obj, 7)
        mesh = evaluated(obj)
        assert material_names(mesh) == {"Red"}
        assert np.array_equal(column(mesh, "UV", "vector"), column(obj.data, "UV", "vector"))
        assert set(mesh.attributes.keys()) <= {"Pins", *obj.data.attributes.keys()}

    def test_between_frames_it_is_on_its_true_path(self):
        obj = api.add("springs", obj=sheet(side=3), playback_speed=0.25)
        api.bake(obj)
        # Frame 19 shows 5.5. A straight line from 5 to 6 would be 2 mm low.
        drop = (
            place(obj, 5)[0, 2] + api.read_frame(obj, 5)["velocity"][0, 2] / 48 - 9.81 / 2 / 48**2
        )
        np.testing.assert_allclose(vertices(obj, 19)[:, 2], drop, atol=4e-4)

    def test_motion_blur_is_that_of_a_keyed_object(self, tmp_path):
        cloth, keyed = sheet(side=2), sheet(side=2)
        for obj, z in ((cloth, 2), (keyed, -2)):
            obj.location, obj.rotation_euler.x = (-6, 0, z), np.pi / 2
        key(keyed, "location", 1, (-6, 0, -2))
        key(keyed, "location", 7, (12, 0, -2))
        api.bake(api.add("springs", obj=cloth, gravity=(0, 0, 0), velocity=(72, 0, 0)))
        camera((0, -10, 0), size=(48, 48))
        bpy.context.scene.render.use_motion_blur = True
        alpha = picture(3, tmp_path / "blur.png").reshape(48, 48, 4)[..., 3]
        ours, theirs = alpha[29:35].mean(axis=0), alpha[13:19].mean(axis=0)
        assert np.count_nonzero((ours > 0.05) & (ours < 0.95)) >= 8
        np.testing.assert_allclose(ours, theirs, atol=0.2)

    def test_without_its_frame_it_is_the_original(self):
        obj = hung(draw="tubes")
        original = vertices(obj, 1)
        assert len(original) == 25
        api.bake(obj)
        (api.status(obj).folder / "points_6.ply").unlink()
        assert np.array_equal(vertices(obj, 6), original)
        api.update(obj, draw="surface")
        np.testing.assert_allclose(vertices(obj, 5.25), place(obj, 5), atol=1e-5)
        api.free(obj)
        assert np.array_equal(vertices(obj, 5), original)

    def test_a_large_mesh_is_not_thinned(self):
        points = np.random.default_rng(0).random((100_001, 3)).tolist()
        obj = api.add("springs", obj=mesh_object("Dust", points, [(0, 1)]), substeps=1)
        api.bake(obj, frames=(1, 2))
        assert not list(api.status(obj).folder.glob("*preview*"))
        go_to(2)
        assert evaluated(obj).vertices[-1].co.z < points[-1][2] - 0.004

    @pytest.mark.parametrize(
        "change",
        [
            lambda mesh: mesh.verts.new((0, 0, 1)),
            lambda mesh: bmesh.ops.triangulate(mesh, faces=mesh.faces[:1]),
            lambda mesh: mesh.verts.sort(key=lambda v: {6: 7, 7: 6}.get(v.index, v.index)),
        ],
        ids=["count", "edges", "order"],
    )
    def test_an_edited_mesh_is_not_scrambled(self, change, tmp_path):
        obj = hung()
        api.bake(obj)
        edit(obj, lambda mesh: mesh.edges.sort(key=lambda edge: -edge.index))
        assert_plays(obj, 9)
        assert not look.shows_mismatch(obj)
        edit(obj, change)
        assert np.array_equal(vertices(obj, 9), [vertex.co for vertex in obj.data.vertices])
        assert look.shows_mismatch(obj)
        assert api.status(obj).state == "out of date"
        with pytest.raises(api.InputError, match=r"^'Sheet': .*undeformed. Bake it again"):
            api.render(tmp_path / "film.mp4")

    def test_it_plays_and_guards_itself_without_the_addon(self, shot):
        obj = hung()
        api.bake(obj)
        save()
        source = """
            import sys, bpy
            bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
            bpy.context.scene.frame_set(9)
            obj = bpy.data.objects["Sheet"]
            for _ in range(2):
                mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
                print("height", mesh.vertices[22].co.z)
                obj.data.edges[0].vertices = (0, 24)
                obj.data.update()
        """
        lines = python(source, shot, addon=False).splitlines()
        heights = [float(line.split()[1]) for line in lines if line.startswith("height")]
        assert heights == [pytest.approx(place(obj, 9)[22, 2], abs=1e-5), 0]

    @pytest.mark.parametrize("name", ["springs", "rest"])
    def test_a_lost_static_file_is_noticed_and_mended(self, name):
        obj = hung()
        api.bake(obj)
        path = api.status(obj).folder / f"static_{name}.ply"
        whole = path.read_bytes()
        path.unlink()
        assert (api.status(obj).state, api.status(obj).can_resume) == ("cache missing", True)
        api.bake(obj, resume=True)
        assert (api.status(obj).state, path.read_bytes()) == ("baked", whole)

    def test_removal_leaves_no_trace(self):
        obj, before = sheet(side=5), (len(bpy.data.node_groups), len(bpy.data.materials))
        key(obj, "location", 1, (0, 0, 1))
        hung(obj, draw="lines").keyframe_insert("procanim.springs.drag")
        api.bake(obj)
        folder = api.status(obj).folder
        api.remove(obj)
        assert (len(bpy.data.node_groups), len(bpy.data.materials)) == before
        assert not any((obj.modifiers, obj.is_property_set("procanim"), folder.exists()))
        assert {curve.data_path for curve in compat.fcurves(obj)} == {"location"}
        assert api.settings(api.add("springs", obj=obj))["pin_group"] == ""


class TestDrawing:
    def test_springs_show_their_strain(self):
        obj = mesh_object("Pair", [(0, 0, 0), (0, 0, -1)], [(0, 1)])
        obj.scale = (2, 2, 2)
        group(obj, "Top", [0])
        api.bake(api.add("springs", obj=obj, pin_group="Top", stiffness=20, draw="lines"))
        api.update(obj, spring_radius=0.1, strain_range=0.01)
        go_to(9)
        length = -place(obj, 9)[1, 2]
        np.testing.assert_allclose(np.hypot(*vertices(obj).T[:2]), 0.025, atol=1e-5)
        lines = evaluated(obj)
        assert length > 2.1
        np.testing.assert_allclose(column(lines, "strain"), length / 2 - 1, atol=1e-5)
        red, _, blue, _ = column(lines, "strain_color", "color")[0]
        assert red > 10 * blue

        api.update(obj, draw="tubes")
        tube = vertices(obj)
        np.testing.assert_allclose(np.hypot(*tube.T[:2]), 0.1, atol=1e-5)
        assert tube[:, 2].min() == pytest.approx(-length, abs=1e-5)
        assert material_names(evaluated(obj)) == {"ProcAnim Strain"}

    def test_the_real_springs_are_drawn_not_the_edges(self):
        bpy.ops.mesh.primitive_cube_add()
        obj = api.add("springs", obj=bpy.context.object, topology="all_pairs", draw="lines")
        api.bake(obj)
        assert len(evaluated(obj).polygons) == 3 * (8 * 7 // 2)

    @pytest.mark.parametrize(("shape", "root"), [("tubes", 4), ("blades", 0)])
    def test_bare_strands_taper_from_their_pins(self, shape, root):
        obj = chain()
        obj.data.materials.append(bpy.data.materials.new("Green"))
        group(obj, "Root", [root])
        look = {"strand_shape": shape, "strand_radius": 0.04, "taper": 0.75}
        api.bake(
            api.add("springs", obj=obj, topology="strands", pin_group="Root", hold=0.5, **look)
        )
        skin, line = vertices(obj, 12), place(obj, 12)
        assert line[4 - root, 2] < -0.1
        np.testing.assert_allclose(distances(line, skin)[[root, 4 - root]], [0.04, 0.01], atol=1e-4)
        assert material_names(evaluated(obj)) == {"Green"}
        api.update(obj, material=bpy.data.materials.new("Straw"))
        assert material_names(evaluated(obj)) == {"Straw"}
        api.update(obj, strand_shape="wires")
        assert_plays(obj, 12)


class TestCurves:
    @pytest.mark.parametrize(("kind", "bevel"), [("BEZIER", 0), ("BEZIER", 0.03), ("NURBS", 0.03)])
    def test_they_droop_from_their_roots_with_their_thickness(self, kind, bevel):
        obj = curve(kind, bevel_depth=bevel, use_fill_caps=True)
        obj.location, obj.rotation_euler.z = (1, 2, 3), 1
        obj.data.materials.append(bpy.data.materials.new("Hemp"))
        api.bake(api.add("springs", obj=obj, hold=0.3, strand_radius=0.03, taper=0))
        start, line = (place(obj, frame).reshape(2, -1, 3) for frame in (1, 12))
        np.testing.assert_allclose(line[:, 0], start[:, 0], atol=1e-5)
        np.testing.assert_allclose(start[0, 0], obj.location, atol=1e-5)
        assert line[:, -1, 2].max() < 2.5
        np.testing.assert_allclose(distances(vertices(obj, 12), place(obj, 12)), 0.03, atol=2e-3)
        assert material_names(evaluated(obj)) == {"Hemp"}

    def test_a_bevel_turns_with_a_hooked_curve_and_can_be_thickened_afterwards(self):
        obj = curve(bevel_depth=0.02)
        hook = obj.modifiers.new("Hook", "HOOK")
        hook.object = empty("Hand", {1: (0, 0, 0), 12: (0, 0, 0.5)})
        hook.vertex_indices_set([0, 1, 2, 3])
        api.bake(api.add("springs", obj=obj, hold=0.1))
        obj.data.bevel_depth = 0.05
        line = place(obj, 12)
        assert line[0, 2] == pytest.approx(0.5, abs=1e-4)
        ring = vertices(obj, 12).reshape(8, -1, 3)[3] - line[3]
        np.testing.assert_allclose(np.linalg.norm(ring, axis=1), 0.05, atol=1e-3)
        way = (line[3] - line[2]) / np.linalg.norm(line[3] - line[2])
        assert abs(way[2]) > 0.1
        np.testing.assert_allclose(ring @ way, 0, atol=1e-3)

    def test_hair_stays_hair(self):
        data = bpy.data.hair_curves.new("Hair")
        data.add_curves([4, 4])
        points = [(x / 2, y, 0) for y in (0, 1) for x in range(4)]
        data.attributes["position"].data.foreach_set("vector", np.ravel(points))
        data.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", [0.25] * 8)
        data.materials.append(bpy.data.materials.new("Blond"))
        obj = api.add("springs", obj=linked(data), hold=0.3)
        api.bake(obj)
        go_to(12)
        hair = evaluated(obj, bpy.types.Curves)
        assert place(obj, 12)[3, 2] < -0.3
        np.testing.assert_allclose(column(hair, "position", "vector"), place(obj, 12), atol=1e-5)
        assert (set(column(hair, "radius")), hair.materials[0].name) == ({0.25}, "Blond")
        data.points[3].position.z = 1
        assert api.status(obj).state == "out of date"


class TestAdding:
    def test_the_topology_suits_the_object(self):
        added = [api.add("springs", obj=obj) for obj in (None, chain(), curve())]
        assert [api.settings(obj)["topology"] for obj in added] == ["cloth", "edges", "strands"]
        assert len(added[0].data.polygons) > 100
        with pytest.raises(api.InputError, match="only a mesh, a curve or hair"):
            api.add("springs", obj=empty())

    def test_a_mass_that_is_given_counts(self):
        obj = api.add("springs", obj=sheet(), preset="cotton", mass=3)
        assert api.settings(obj)["area_density"] == 0

    def test_materials_leave_the_shot_alone_and_no_preset_takes_the_pins(self):
        obj = hung(wind=(3, 0, 0), area_density=9)
        api.apply_preset(obj, "silk")
        values = api.settings(obj)
        assert (values["wind"], values["area_density"] < 1) == ((3, 0, 0), True)
        api.save_preset(obj, "mine")
        api.apply_preset(obj, "jelly_cube")
        assert (api.settings(obj)["wind"], api.settings(obj)["pin_group"]) == ((0, 0, 0), "Pins")
        assert api.settings(api.add("springs", preset="mine"))["pin_group"] == ""

    @pytest.mark.parametrize(
        ("shape", "topology"), [("grid", "cloth"), ("ico_sphere", "solid"), ("circle", "strands")]
    )
    def test_the_button_takes_the_selected_object(self, shape, topology):
        getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
        obj = bpy.context.object
        bpy.ops.procanim.add(kind="springs")
        assert (len(bpy.data.objects), api.settings(obj)["topology"]) == (1, topology)

    def test_pin_selected(self):
        obj = api.add("springs", obj=sheet(side=3))
        activate(obj)
        bpy.ops.object.mode_set(mode="EDIT")
        for selected, pin in (({0, 1, 2}, True), ({1}, False)):
            bpy.ops.mesh.select_all(action="DESELECT")
            for vertex in bmesh.from_edit_mesh(obj.data).verts:
                vertex.select = vertex.index in selected
            bpy.ops.procanim.pin_selected(pin=pin)
        api.bake(obj)
        assert np.flatnonzero(np.abs(place(obj, 12)[:, 2]) < 1e-6).tolist() == [0, 2]
        bpy.ops.object.mode_set(mode="OBJECT")
        assert api.status(obj).state == "baked"
        assert_plays(obj, 12)


def test_what_the_solver_refuses_is_a_failure_and_not_bad_input():
    """Scripts tell the two apart by the exit code."""
    obj = api.add("springs", obj=sheet(), integrator="euler", stiffness=1e6)
    with pytest.raises(api.ProcAnimError, match="euler would need") as raised:
        api.bake(obj)
    assert not isinstance(raised.value, api.InputError)
