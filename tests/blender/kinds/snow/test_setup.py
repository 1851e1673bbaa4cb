"""Snow in Blender: its domain, its cache, and what plays."""

import bpy
import numpy as np
import plyfile
import pytest
from mathutils import Euler

from procanim_addon import api
from procanim_addon.blender.bake import jobs
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.nodes import playback
from procanim_addon.core.physics.gas.domain import Domain
from support.helpers import empty, go_to, key, python, save, shown

SMALL = {"resolution": 16, "flake_count": 500}


def cube(**placing):
    bpy.ops.mesh.primitive_cube_add(**placing)
    return bpy.context.object


def corners(obj):
    """Return the lowest and highest corner of the box that the solver gets."""
    with jobs.sampler(obj) as sampler:
        domain = Domain.of(sampler.job(1, 2))
    ends = np.indices((2, 2, 2)).reshape(3, -1).T * domain.size
    ends = ends @ domain.to_world[:3, :3].T + domain.to_world[:3, 3]
    assert domain.to_world[2, 2] == pytest.approx(1)
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def surface(obj, frame):
    """Return the settled snow's vertices and faces' normals in the world, and its material."""
    go_to(frame)
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        mesh = each.object.data
        if each.is_instance and each.parent.original == obj and "snow_depth" in mesh.attributes:
            matrix = np.array(each.matrix_world)
            points = np.array([v.co for v in mesh.vertices]) @ matrix[:3, :3].T + matrix[:3, 3]
            normals = np.array([face.normal for face in mesh.polygons])
            return points, normals, mesh.materials[-1].name
    return None


def test_plain_defaults_lay_gentle_snow_in_a_box_at_the_cursor(scene):
    scene.cursor.location = (10, 0, 2)
    obj = api.add("snow")
    api.bake(obj)
    frame = api.read_frame(obj, 12)
    np.testing.assert_allclose(frame["position"].min(axis=0), (6, -4, 2), atol=0.02)
    np.testing.assert_allclose(frame["position"].max(axis=0), (14, 4, 6), atol=0.02)
    assert not frame["velocity"][:, :2].any()
    assert frame["depth"].shape == (128 * 128, 4)
    np.testing.assert_allclose(frame["depth"][:, 2], 2)
    assert frame["depth"][:, 3].mean() == pytest.approx(0.01 * 11 / 24, rel=0.02)
    assert frame["depth"][:, 3].std() < 0.05 * frame["depth"][:, 3].mean()
    assert frame["entered"] == pytest.approx(frame["airborne"] + frame["settled"] + frame["gone"])
    assert len(shown(obj, 12)) == len(frame["id"])


def test_the_viewport_plays_a_coarser_surface_over_a_wide_ground(shot):
    roof = empty("Roof", location=(0, 0, 1))
    roof.scale = (1.03, 1.03, 0.05)
    api.add_collider(roof, shape="box")
    obj = api.add("snow", resolution=20, detail=8, start_depth=0.1, smoothing=0, frame_end=2)
    api.bake(obj)
    coarse, normals, _ = surface(obj, 2)
    assert normals[:, 2].min() > -0.5
    assert np.linalg.norm(normals, axis=1).min() > 0.99

    def outline_and_area(stem):
        stored = plyfile.PlyData.read(api.status(obj).folder / f"{stem}_2.ply")
        corners = np.stack(stored["face"]["vertex_indices"])
        x, y, z = (stored["vertex"][axis][corners] for axis in "xyz")
        areas = (x * np.roll(y, -1, 1) - y * np.roll(x, -1, 1)).sum(axis=1) / 2
        cap = z.min(axis=1) > 1
        return x[cap].min(), x[cap].max(), areas[cap].sum(), areas[~cap].sum()

    assert outline_and_area("surface_preview") == pytest.approx(
        outline_and_area("surface"), rel=0.01
    )
    api.update(obj, thin_viewport=False)
    assert len(surface(obj, 2)[0]) / len(coarse) == pytest.approx(4, rel=0.1)

    interface = playback.modifier_of(obj).node_group.interface
    interface.remove(interface.items_tree["Has Coarse Surface"])  # As in an older file.
    api.bake(obj)
    assert len(surface(obj, 2)[0]) > 3 * len(coarse)


def test_the_surface_grows_in_place_with_a_thick_round_cap_on_a_roof(shot):
    domain = cube(location=(5, 1, 1), rotation=(0, 0, 0.5))
    domain.scale = (2, 2, 1)
    roof = empty("Roof", location=(5, 1, 0.95))
    roof.scale = (0.8, 0.8, 0.05)
    api.add_collider(roof, shape="box")
    obj = api.add("snow", obj=domain, **SMALL, detail=3, time_lapse=20_000, cohesion=0.1)
    api.bake(obj, frames=(1, 24))
    cells = api.read_frame(obj, 24)["depth"]
    points, normals, material = surface(obj, 24)
    assert material == "ProcAnim Snow"
    assert normals[:, 2].min() > -0.5  # None is inside out.

    cap, depth = points[points[:, 2] > 0.5], cells[cells[:, 2] > 0.5, 3].mean()
    out = np.abs(cap[:, :2] - (5, 1)).max(axis=1)
    assert depth > 0.1
    np.testing.assert_allclose(cap[out < 0.5, 2], 1 + depth, atol=0.02)
    assert cap[:, 2].min() == pytest.approx(1, abs=0.003)  # The skirt reaches the roof.
    assert out.max() == pytest.approx(0.8, abs=0.07)
    assert cap[(out > 0.76) & (cap[:, 2] > 1.01), 2].mean() < 1 + 0.8 * depth
    halfway = surface(obj, 12)[0][:, 2]
    assert np.median(halfway[halfway > 0.5]) == pytest.approx(1 + depth * 11 / 23, abs=0.015)

    stored = plyfile.PlyData.read(api.status(obj).folder / "surface_24.ply")
    assert (len(stored["vertex"]), len(stored["face"])) == (len(points), len(normals))
    np.testing.assert_array_equal(stored["cell"]["depth"], cells[:, 3])

    api.update(obj, surface_material=bpy.data.materials.new("Slush"), edge_fade=0.3, lumps=0.02)
    faded, _, material = surface(obj, 24)
    assert (material, api.status(obj).state) == ("Slush", "baked")
    furthest = np.linalg.norm(points[:, :2] - (5, 1), axis=1) > 2.8
    assert faded[furthest, 2].max() < 0.01 < points[furthest, 2].max()

    api.update(obj, crystals=True, show_surface=False)
    assert surface(obj, 24) is None
    stars = [
        i.matrix_world.translation[:]
        for i in bpy.context.evaluated_depsgraph_get().object_instances
        if i.is_instance and i.object.type == "MESH"
    ]
    np.testing.assert_allclose(stars, api.read_frame(obj, 24)["position"], atol=1e-4)

    api.update(obj, crystals=False, show_surface=True)
    save()
    source = """
        import bpy, os, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(24)
        for each in bpy.context.evaluated_depsgraph_get().object_instances:
            if each.is_instance:
                print("count", len(each.object.data.attributes["position"].data), flush=True)
        os._exit(0)
    """
    lines = python(source, shot, addon=False).splitlines()
    counts = {int(line.split()[1]) for line in lines if line.startswith("count")}
    assert counts >= {len(points), len(stars)}

    folder = api.status(obj).folder
    (folder / "surface_7.ply").write_bytes((folder / "surface_7.ply").read_bytes()[:-3])
    with pytest.raises(api.ProcAnimError, match="frame 7 is missing"):
        api.read_frame(obj, 7)
    (folder / "surface_mine.ply").touch()
    api.remove(obj)
    save()
    assert [path.name for path in folder.iterdir()] == ["surface_mine.ply"]
    assert not [each for each in bpy.data.materials if each.name.startswith("ProcAnim")]


@pytest.mark.parametrize(
    "turn", [(0, 0, 0), (np.pi / 2, 0, 0), (0, np.pi / 2, 0), (np.pi, 0, 0), (0.4, 0, 0)]
)
def test_a_tilted_domain_is_the_upright_box_round_it(scene, turn):
    obj = api.add("snow", obj=cube(location=(1, 2, 3), rotation=turn))
    obj.scale = (2, 1, 0.5)
    half = np.abs(np.array(Euler(turn).to_matrix())) @ obj.scale
    np.testing.assert_allclose(corners(obj), np.add((1, 2, 3), [-half, half]), atol=0.04)
    notices = adapters.of(obj).notices(obj)
    assert ["tilted" in notice for notice in notices] == [True] * bool(any(turn))


def test_refusals_name_the_cause_and_the_fix(scene):
    def refused(obj, message):
        with pytest.raises(api.ProcAnimError, match=f"^'{obj.name}': .*{message}"):
            api.bake(obj)

    refused(api.add("snow", open_top=False), "no snow can enter.*open_top")
    refused(api.add("snow", wind=(0, 0, 3)), "no snow can enter.*updraught")
    refused(api.add("snow", flake_count=2_000_000_000), "of memory")
    flat = api.add("snow", obj=cube())
    flat.scale.z = 0
    refused(flat, "flat along Z")
    gale = api.add("snow", **SMALL)
    for frame, speed in ((1, 0), (5, 400)):
        key(gale.procanim.snow, "wind", frame, (speed, 0, 0))
    refused(gale, r"wind is over 100 m/s at frame 2\.25")
    api.add_collider(cube(size=30))
    refused(api.add("snow", **SMALL), "wholly inside a collider")


def test_the_preset_caps_its_hut_and_drifts_against_its_fence(scene):
    coarse = {"resolution": 32, "detail": 2, "flake_count": 3000, "time_lapse": 15_000}
    obj = api.add_demo("snowdrift", **coarse)
    api.bake(obj, frames=(1, 48))
    x, y, z, depth = api.read_frame(obj, 48)["depth"].T
    on_ground = z < 0.01
    open_ground = depth[on_ground & (y < -5)].mean()
    assert (
        depth[on_ground & (np.abs(x + 2.9) < 0.4) & (np.abs(y - 2) < 3)].mean() > 1.5 * open_ground
    )
    assert depth[z > 2.5].mean() > 0.06


def test_a_preset_leaves_the_artists_own_box_alone(scene):
    obj = api.add("snow", obj=cube(), preset="snowdrift")
    assert list(scene.objects) == [obj]
    np.testing.assert_allclose(corners(obj), [(-1, -1, -1), (1, 1, 1)], atol=1e-6)
