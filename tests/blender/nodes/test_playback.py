"""What Blender shows and renders from a cache."""

import json

import bpy
import numpy as np
import pytest
from plyfile import PlyData
from scipy.spatial.transform import Rotation

from procanim_addon import api
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.pipeline.video import pixels
from support.helpers import assert_plays, camera, empty, go_to, key, picture, python, save, shown


@pytest.fixture
def flock(shot):
    leader = empty(keys={1: (0, 0, 0), 12: (4, 1, 2)})
    obj = api.add("flock", count=60, leader=leader, spawn_radius=3, scale_random=0)
    api.bake(obj)
    return obj


def test_an_independent_reader_gets_the_same_points(flock):
    vertices = PlyData.read(api.status(flock).folder / "points_5.ply")["vertex"]
    frame = api.read_frame(flock, 5)
    np.testing.assert_array_equal(np.transpose([vertices[n] for n in "xyz"]), frame["position"])
    np.testing.assert_array_equal(vertices["vz"], frame["velocity"][:, 2])
    np.testing.assert_array_equal(frame["id"], np.arange(60))
    step = frame["position"] - api.read_frame(flock, 4)["position"]
    np.testing.assert_allclose(step * 24, frame["velocity"], atol=1e-3)


def test_boids_land_in_world_space_under_any_transform(flock):
    flock.parent = empty("Parent", {1: (5, 0, 0), 12: (0, 9, 0)})
    flock.rotation_euler, flock.scale = (1, 2, 3), (1, 2, 0.5)
    for frame in (9, 2, 12):
        assert_plays(flock, frame)
    expected = Rotation.from_quat(api.read_frame(flock, 12)["rotation"], scalar_first=True)
    np.testing.assert_allclose(shown(flock)[:, :3, :3], expected.as_matrix(), atol=1e-3)


def test_motion_between_frames_has_no_steps(flock):
    matrices = np.array([shown(flock, frame) for frame in np.linspace(3, 5, 33)])
    for part in (matrices[..., :3, 3], matrices[..., :3, 0]):
        steps = np.linalg.norm(np.diff(part, axis=0), axis=-1)
        assert np.all(steps.max(axis=0) < 2.5 * steps.mean(axis=0) + 1e-4)


def test_a_wrapping_boid_is_never_drawn_crossing_the_box(shot):
    obj = api.add("flock", count=1, bounds=(3, 3, 3), bounds_mode="wrap", spawn_speed=10)
    api.bake(obj)
    positions = np.array([shown(obj, frame)[0, :3, 3] for frame in np.arange(1, 12, 0.125)])
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    assert np.any(steps > 2.5)
    assert np.all((steps < 0.06) | (steps > 2.5))


def test_retiming_needs_no_bake(flock):
    api.update(flock, time_offset=2, playback_speed=0.5)
    for frame, source in ((1, 1), (3, 1), (9, 4), (90, 12)):
        expected = api.read_frame(flock, source)["position"]
        np.testing.assert_allclose(shown(flock, frame)[:, :3, 3], expected, atol=1e-4)
    assert playback.frame_shown(flock, 9) == 4
    assert api.status(flock).state == "baked"


@pytest.mark.parametrize("start", [-3, 1001])
def test_any_frame_numbers(shot, start):
    obj = api.add("flock", count=5, frame_start=start, frame_end=start + 6)
    api.bake(obj)
    for frame in range(start, start + 7):
        assert_plays(obj, frame)


def test_a_removed_modifier_comes_back_with_the_next_bake(flock):
    flock.modifiers.clear()
    api.bake(flock)
    assert_plays(flock, 4)


def test_the_viewport_reads_a_thinned_copy_and_the_render_all(shot):
    obj = api.add("flock", count=130_000, spawn_radius=30, model="cube", realize=True, frame_end=1)
    api.bake(obj)

    def boids(depsgraph):
        return len(obj.evaluated_get(depsgraph).data.vertices) // 8

    rendered = []

    class Counter(bpy.types.RenderEngine):
        bl_idname = bl_label = "COUNTER"

        def render(self, depsgraph):
            rendered.append(boids(depsgraph))

    camera((0, -50, 0))
    bpy.utils.register_class(Counter)
    try:
        bpy.context.scene.render.engine = "COUNTER"
        bpy.ops.render.render()
    finally:
        bpy.utils.unregister_class(Counter)
    viewport = bpy.context.evaluated_depsgraph_get()
    unjoined = sum(each.is_instance for each in viewport.object_instances)
    assert (boids(viewport), unjoined, rendered) == (0, 100_000, [130_000])


def test_a_moved_file_plays_and_renders_without_the_add_on(flock, shot, tmp_path):
    api.update(flock, model="bird", scale=3)
    camera((2, -20, 1))
    expected_picture, expected = picture(7, tmp_path / "with.png"), shown(flock, 7)
    save()
    moved = shot.parent.rename(tmp_path / "moved") / shot.name
    output = python(
        """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        assert not hasattr(bpy.types.Object, "procanim")
        bpy.context.scene.frame_set(7)
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        print("AT", [list(i.matrix_world.translation) for i in instances
                     if i.is_instance and i.object.type == "MESH"], flush=True)
        bpy.context.scene.render.filepath = sys.argv[2]
        bpy.ops.render.render(write_still=True)
        """,
        *(moved, tmp_path / "without.png"),
        addon=False,
    )
    positions = json.loads(output.partition("AT ")[2].splitlines()[0])
    np.testing.assert_allclose(positions, expected[:, :3, 3], atol=1e-6)
    assert expected_picture[..., 3].mean() > 0.01
    np.testing.assert_array_equal(pixels(tmp_path / "without.png"), expected_picture)


@pytest.mark.parametrize("realize", [False, True])
@pytest.mark.parametrize("shutter", [0.5, 1.5])
def test_motion_blur_equals_that_of_a_keyframed_object(shot, tmp_path, realize, shutter):
    leader = empty(keys={1: (0, 0, 0), 12: (22, 0, 0)})
    alone = {"count": 1, "spawn_radius": 0, "spawn_speed": 0, "max_speed": 48, "scale_random": 0}
    obj = api.add("flock", leader=leader, model="cube", scale=2.5, realize=realize, **alone)
    api.bake(obj)
    key(obj, "location", 1, (0, 0, 0))  # The object's own motion must not add to the blur.
    key(obj, "location", 12, (0, 0, 30))
    camera((10, -20, 0), width=6)
    scene = bpy.context.scene
    scene.cycles.samples = 32
    sharp = picture(6, tmp_path / "sharp.png")[..., 3]
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, shutter
    boid = picture(6, tmp_path / "boid.png")[..., 3]

    obj.hide_render = True
    go_to(1)
    bpy.ops.mesh.primitive_cube_add(size=1)
    bpy.context.object.parent = leader
    cube = picture(6, tmp_path / "cube.png")[..., 3]
    assert np.abs(cube - sharp).sum() > 50
    assert np.abs(cube - boid).sum() < 3
