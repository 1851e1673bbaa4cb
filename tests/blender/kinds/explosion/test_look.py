"""How an explosion's bake plays. The bakes are written directly, so what must show is known."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.nodes import playback
from procanim_addon.core.cache.grids import Volume, Voxels
from support.helpers import go_to, key, python, reopen, save
from support.written_bakes import block, evaluated, lit, outputs, rows, volume_files, write_bake


@pytest.fixture
def blast(shot):
    obj = api.add("explosion", name="Blast")
    write_bake(obj)
    return obj


def assert_shows(obj, frame, baked=None):
    name = f"volume_{frame if baked is None else baked}.vdb"
    assert volume_files(frame) == [api.status(obj).folder / name]


def points(frame):
    go_to(frame)
    for instance in evaluated(bpy.types.PointCloud):
        found = {}
        for name, attribute in instance.object.data.attributes.items():
            is_vector = attribute.data_type == "FLOAT_VECTOR"
            found[name] = np.array([d.vector if is_vector else d.value for d in attribute.data])
        matrix = np.array(instance.matrix_world)
        if len(found.get("position", ())):
            return found | {"position": found["position"] @ matrix[:3, :3].T + matrix[:3, 3]}
    return None


def volumes():
    return [obj for obj in bpy.context.scene.objects if obj.type == "VOLUME"]


def select(*objects):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


def test_points_play_in_world_space_and_move_between_frames(blast):
    blast.location, blast.rotation_euler, blast.scale = (5, 6, 7), (1, 2, 3), (2, 3, 0.5)
    shown = points(3.25)
    np.testing.assert_allclose(shown["position"], [(3.25, 0, 1), (3.25, 0, 3)], atol=1e-4)
    np.testing.assert_allclose(shown["velocity"], [(24, 0, 0)] * 2)
    assert shown["id"].tolist() == [7, 300 * 2**16 + 9]
    assert (shown["temperature"].tolist(), shown["kind"].tolist()) == ([2000, 300], [0, 1])
    assert shown["radius"][1] / shown["radius"][0] == pytest.approx(0.5, abs=0.01)
    api.update(blast, playback_speed=0.5, point_size=3)
    slow = points(4)
    assert (slow["position"][0, 0], slow["velocity"][0, 0]) == pytest.approx((2.5, 12), abs=1e-4)
    assert slow["radius"] == pytest.approx(3 * shown["radius"])
    assert np.array_equal(volumes()[0].matrix_world, np.eye(4))


def test_an_empty_frame_has_no_points(shot):
    obj = api.add("explosion")
    write_bake(obj, make=lambda frame: {"points": rows(frame)[: frame - 1]}, frames=range(1, 3))
    assert points(1) is None
    assert len(points(2)["id"]) == 1


@pytest.mark.parametrize(
    ("show", "baked", "expected"),
    [
        ("volume", ("points", "volume"), (False, True)),
        ("points", ("points", "volume"), (True, False)),
        ("both", ("points", "volume"), (True, True)),
        ("volume", ("points",), (True, False)),
        ("points", ("volume",), (False, True)),
    ],
)
def test_show_falls_back_on_what_was_baked(blast, show, baked, expected):
    write_bake(blast, make=lambda frame: {name: outputs(frame)[name] for name in baked})
    api.update(blast, show=show)
    assert (points(2) is not None, bool(volume_files(2))) == expected
    assert api.status(blast).state == "baked"


def test_the_volume_follows_offset_speed_and_their_keys(shot):
    obj = api.add("explosion")
    write_bake(obj, range(-3, 12))
    for frame, baked in ((-9, -3), (-2, -2), (0, 0), (10, 10), (40, 11)):
        assert_shows(obj, frame, baked)
    api.update(obj, time_offset=4, playback_speed=0.5)
    assert_shows(obj, 11, 2)
    assert volumes()[0].data.velocity_scale == 0.5
    path = playback.input_path(playback.modifier_of(obj), "Time Offset")
    curve = compat.ensure_fcurve(obj, path, 0)
    for frame, value in ((1, 0), (21, 20)):
        curve.keyframe_points.insert(frame, value)
    assert_shows(obj, 21, -1)


def test_a_frame_that_arrives_late_shows(shot):
    obj = api.add("explosion")
    bake = write_bake(obj, finished=2)
    assert not volume_files(3)
    bake.write_frame(bake.manifest(), 3, outputs(3))
    adapters.result_of(obj).reload(obj)
    assert_shows(obj, 3)


def test_the_volume_follows_a_rebake_restore_free_and_remove(blast):
    first, volume = api.status(blast).folder, volumes()[0]
    assert write_bake(blast, finished=2).folder != first
    assert_shows(blast, 2)
    api.restore(blast)
    assert volume_files(5) == [first / "volume_5.vdb"]
    api.free(blast)
    assert not volume_files(2)
    assert points(2) is None
    write_bake(blast)
    assert volumes() == [volume]
    api.remove(blast)
    assert not (bpy.data.volumes)
    assert not (bpy.data.materials)
    assert not (bpy.data.node_groups)
    assert not (volumes())


def test_saved_copied_and_moved_files_play_without_the_add_on(scene, tmp_path):
    obj = api.add("explosion", name="Blast", time_offset=1, fire_brightness=3)
    write_bake(obj)
    files = [tmp_path / folder / "shot.blend" for folder in ("first", "copy", "second")]
    (tmp_path / "deep").mkdir()
    files[2] = tmp_path / "deep" / "second" / "shot.blend"
    for frame, file in enumerate(files, start=2):
        save(file, copy=file.parent.name == "copy")
        assert api.status(obj).folder.parent.parent == Path(bpy.data.filepath).parent
        assert_shows(obj, frame, frame - 1)
    bpy.ops.wm.read_homefile(use_empty=True)
    moved = [shutil.move(f.parent, tmp_path / f"moved_{f.parent.name}") / f.name for f in files]
    script = """
        import os, sys, bpy
        for file in sys.argv[1:]:
            bpy.ops.wm.open_mainfile(filepath=file, use_scripts=False)
            bpy.context.scene.frame_set(5)
            graph = bpy.context.evaluated_depsgraph_get()
            volume = bpy.data.objects["Blast Volume"].evaluated_get(graph)
            volume.data.grids.load()
            clouds = (i.object.data for i in graph.object_instances if i.is_instance)
            positions = [cloud.points[0].co.x for cloud in clouds if hasattr(cloud, "points")]
            print("shows", os.path.relpath(volume.data.grids.frame_filepath, os.path.dirname(file)),
                  len(volume.data.grids), volume["fire_brightness"], positions, flush=True)
        os._exit(0)
    """
    lines = [line for line in python(script, *moved, addon=False).splitlines() if "shows" in line]
    (folder,) = (moved[0].parent / "procanim_cache").iterdir()
    assert lines == [f"shows procanim_cache/{folder.name}/volume_4.vdb 1 3.0 [4.0]"] * 3
    reopen(moved[2])
    assert_shows(bpy.data.objects["Blast"], 4, 3)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("with_volume", [False, True])
def test_a_duplicate_gets_its_own_volume_and_takes_it_along_when_deleted(
    blast, with_volume, linked
):
    go_to(1)
    select(blast, *volumes()[:with_volume])
    bpy.ops.object.duplicate(linked=linked)
    duplicate = bpy.context.object
    bpy.context.view_layer.update()
    assert len(volumes()) == 2
    api.update(duplicate, time_offset=2)
    assert [file.name for file in volume_files(5)] == ["volume_3.vdb", "volume_5.vdb"]
    write_bake(duplicate)
    assert {file.parent for file in volume_files(5)} == {
        api.status(o).folder for o in (blast, duplicate)
    }
    select(duplicate)
    bpy.ops.object.delete()
    bpy.context.view_layer.update()
    assert len(volumes()) == 1
    assert_shows(blast, 5)


def test_undo_brings_back_the_volume_and_never_an_old_bake(blast):
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    write_bake(blast)
    select(blast)
    bpy.ops.object.delete()
    bpy.context.view_layer.update()
    assert not volumes()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert_shows(bpy.data.objects["Blast"], 2)


def test_a_deleted_volume_is_reported_and_comes_back(blast):
    select(*volumes())
    bpy.ops.object.delete()
    save()
    assert not volumes()
    assert "Volume object was deleted" in str(adapters.of(blast).notices(blast))
    api.update(blast, show="volume")
    assert_shows(blast, 2)


def test_an_appended_explosion_brings_its_volume(blast, shot, tmp_path):
    save()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Blast")
    obj = bpy.data.objects["Blast"]
    assert_shows(obj, 2)
    save(tmp_path / "other" / "other.blend")
    assert volume_files(2)[0].is_relative_to(tmp_path / "other")


def test_own_materials_replace_the_ready_ones_and_the_slot_is_left_alone(blast):
    (volume,), mine = volumes(), bpy.data.materials.new("Mine")
    ready = volume.active_material
    api.update(blast, volume_material=mine, material=mine)
    go_to(1)
    assert [i.object.data.materials[-1].name for i in evaluated(bpy.types.PointCloud)] == ["Mine"]
    assert volume.active_material == mine
    api.update(blast, volume_material=None)
    assert volume.active_material == ready
    volume.active_material = mine
    api.update(blast, show="volume")
    write_bake(blast)
    assert volume.active_material == mine


def fire(_):
    """Return three cubes along X: fire, fire behind cold soot, and cooler fire."""
    heat = np.zeros((24, 12, 6), np.float32)
    heat[:6, 6:], heat[9:15, 6:], heat[18:, 6:] = 2200, 2200, 1700
    soot = np.float32(heat > 0) * 10
    soot[9:15, :4] = 10
    grids = {"density": soot, "temperature": heat}
    to_world = block(0, (0, 0, 0)).to_world
    return {"volume": Volume({n: Voxels(v, (-12, 0, -3), to_world) for n, v in grids.items()})}


def test_fire_glows_by_temperature_soot_hides_it_and_the_box_never_renders(shot, tmp_path):
    obj = api.add("explosion", fire_brightness=0.1)
    key(obj, "location", 1, (0, 0, -4))
    write_bake(obj, range(1, 2), fire)
    image = lit(tmp_path)
    hot, hidden, cool = image[16, [6, 15, 25]]
    assert hot[0] > 1.2 * cool[0] > 0.1
    assert hot[1] / hot[0] > cool[1] / cool[0]
    assert hidden[0] < 0.05
    assert hidden[3] > 0.95
    assert not image[:8].any()
    api.update(obj, smoke_density=0.02, fire_brightness=0.2)
    assert lit(tmp_path)[16, 15, 0] > 0.2
    obj.hide_render = True
    assert not lit(tmp_path).any()


def test_hot_points_glow_and_soot_is_black(shot, tmp_path):
    obj = api.add("explosion", show="points", point_size=70)
    write_bake(obj, range(1), lambda frame: {"points": rows(frame)})
    image = lit(tmp_path, 0)
    fuel, soot = image[20, 16], image[28, 16]
    assert fuel[0] > 0.6
    assert fuel[0] > fuel[2] + 0.3
    assert soot[3] > 0.9
    assert soot[:3].max() < 0.05


def test_a_velocity_grid_blurs_the_volume(shot, tmp_path):
    def moving(_):
        # The blur looks back along the velocity, so that has to reach beyond the smoke.
        grids = {
            "density": block(50, (-2, 0, -2)),
            "velocity": block((48, 0, 0), (-14, 0, -2), (28, 4, 4)),
        }
        return {"volume": Volume(grids)}

    write_bake(api.add("explosion"), range(1, 2), moving)
    sharp = (lit(tmp_path)[16, :, 3] > 0.05).sum()
    bpy.context.scene.render.use_motion_blur = True
    bpy.context.scene.render.motion_blur_shutter = 1
    assert sharp + 4 <= (lit(tmp_path)[16, :, 3] > 0.05).sum() <= sharp + 10


BLUE = [[0, 0, 0, 1], [1, 0, 0.3, 1]]


def test_the_colour_ramp_colours_fire_and_embers_of_one_simulation(shot, tmp_path):
    obj, other = api.add("explosion"), api.add("explosion")
    write_bake(obj, range(1, 2), lambda frame: fire(frame) | {"points": rows(0)})
    api.update(other, fire_color=BLUE)
    api.update(obj, point_size=200)
    for red, _, blue, _ in lit(tmp_path)[[16, 20], [6, 16]]:
        assert red > blue + 0.2
    api.update(obj, fire_color=BLUE)
    for red, _, blue, _ in lit(tmp_path)[[16, 20], [6, 16]]:
        assert blue > red + 0.2
    assert api.status(obj).state == "baked"


def ramp_of(volume):
    (group,) = (n.node_tree for n in volume.active_material.node_tree.nodes if n.type == "GROUP")
    return group.nodes["fire_color"].color_ramp


def test_a_duplicate_gets_its_own_ramp_and_keeps_edits_to_the_material(blast):
    go_to(1)
    select(blast)
    blast.procanim.volume.active_material["edited"] = True
    bpy.ops.object.duplicate()
    duplicate = bpy.context.object
    bpy.context.view_layer.update()
    api.update(duplicate, fire_color=BLUE)
    assert [ramp_of(o.procanim.volume).evaluate(0)[0] for o in (blast, duplicate)] == [1, 0]
    assert duplicate.procanim.volume.active_material["edited"]


def test_a_file_without_the_ramp_keeps_its_material_until_one_is_asked_for(blast):
    del playback.modifier_of(blast).node_group["procanim_material_ramp"]
    old = bpy.data.materials.new("Old")
    compat.node_tree(old)
    old["procanim_ready"] = "ProcAnim Fire and Smoke"
    blast.procanim.volume.active_material = old
    api.update(blast, show="volume", fire_color=api.settings(blast)["fire_color"])
    write_bake(blast)
    assert blast.procanim.volume.active_material == old
    select(blast)
    bpy.ops.procanim.add_ramps()
    assert len(ramp_of(blast.procanim.volume).elements) > 2


def test_fire_lights_a_wall_and_smoke_takes_the_color_grid(shot, tmp_path):
    def tinted(frame):
        grids = fire(frame)["volume"].grids
        return {"volume": Volume(grids | {"color": block((0, 0, 1), (-4, -1, -4), (8, 6, 8))})}

    obj = api.add("explosion", smoke_color=(0.9, 0.9, 0.9))
    write_bake(obj, range(1, 2), tinted)
    bpy.ops.mesh.primitive_plane_add(size=20, location=(0, 4, 0), rotation=(np.pi / 2, 0, 0))
    glow = lit(tmp_path)[22:26].mean(axis=(0, 1))
    assert glow[0] > glow[2] + 0.1
    api.update(obj, fire_brightness=0)
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    smoke = lit(tmp_path)[14:18, 14:17].mean(axis=(0, 1))
    assert smoke[2] > smoke[0] + 0.1


def test_solid_view_draws_its_own_grid_unless_the_material_is_the_artists(shot):
    def with_grid(frame):
        return {
            "volume": Volume(
                fire(frame)["volume"].grids | {"appearance": block((1, 1, 1), (0, 0, 0))}
            )
        }

    def drawn():
        go_to(1)
        grids = obj.procanim.volume.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.grids
        return grids.load() and grids[grids.active_index].name

    obj = api.add("explosion")
    write_bake(obj, range(1, 2), with_grid)
    assert drawn() == "appearance"
    api.update(obj, volume_material=bpy.data.materials.new("Mine"))
    assert drawn() == "density"
    api.update(obj, volume_material=None)
    assert drawn() == "appearance"


def test_solid_view_follows_the_smokes_colour_and_density_until_the_artist_sets_them(shot):
    obj = api.add("explosion")
    write_bake(obj, range(1, 2), fire)
    data = obj.procanim.volume.data
    grey = np.array(data.materials[0].diffuse_color[:3])
    api.update(obj, smoke_color=(0.8, 0.19, 0.05), smoke_density=3)
    bpy.context.view_layer.update()
    red, green, blue = data.materials[0].diffuse_color[:3] / grey
    assert (red > 2, green, blue < 0.6) == (True, pytest.approx(1), True)
    assert data.display.density == 3
    data.display.density, data.materials[0].diffuse_color = 7, (1, 0, 1, 1)
    api.update(obj, smoke_color=(0.1, 0.1, 0.1), smoke_density=2)
    bpy.context.view_layer.update()
    assert (data.display.density, data.materials[0].diffuse_color[:]) == (7, (1, 0, 1, 1))
