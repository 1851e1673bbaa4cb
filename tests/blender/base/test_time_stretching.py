"""Under Time Stretching a shot is the same shot, played faster or slower."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.pipeline import render_request
from support.helpers import drawn_at, empty, go_to, joints, sheet, shown
from support.simulation_cases import CASES

#: Old, New, and the scene's range in which the keys of frames 6 to 12 show.
MAPPINGS = [(200, 100, 3, 6), (100, 200, 12, 24), (200, 300, 9, 18)]


def start_over(old, new, first, last):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.frame_map_old, scene.render.frame_map_new = old, new
    scene.frame_start, scene.frame_end = first, last
    return scene


def positions(obj, frame):
    if obj.type == "ARMATURE":
        return np.array(list(joints(obj, frame).values()))
    return shown(obj, frame)[:, :3, 3]


@pytest.mark.parametrize("kind", CASES)
def test_each_frame_shows_the_bake_at_the_time_of_the_keys(scene, kind):
    scene = start_over(*MAPPINGS[0])
    obj = CASES[kind].build()
    api.bake(obj)
    state = api.status(obj)
    assert (state.frame_start, state.frame_end) == (6, 12)
    for old, new, first, last in MAPPINGS:  # All need the same bake.
        scene.render.frame_map_old, scene.render.frame_map_new = old, new
        scene.frame_start, scene.frame_end = first, last
        api.update(obj)
        for frame, key in (((2 * first + last) // 3, 8), (last, 12)):
            expected = drawn_at(api.read_frame(obj, key))
            np.testing.assert_allclose(positions(obj, frame), expected, atol=1e-4)
            if volume := obj.procanim.volume:
                grids = volume.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.grids
                assert grids.load()
                assert grids.frame_filepath.endswith(f"volume_{key}.vdb")
        render_request.require_baked(obj, scene, range(first, last + 1))
        assert api.status(obj).state == "baked"


def driven_by_the_scene():
    scene, leader = bpy.context.scene, empty("Leader", {0: (0, 0, 0), 100: (100, 0, 0)})
    scene["height"] = 2.0
    variable = leader.driver_add("delta_location", 2).driver.variables.new()
    leader.animation_data.drivers[0].driver.expression = variable.name
    target = variable.targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, '["height"]'
    return leader


def rigid_body():
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    bpy.context.scene.rigidbody_world.point_cache.frame_start = 1
    bpy.context.scene.rigidbody_world.point_cache.frame_end = 50
    return bpy.context.object


def on_cloth():
    cloth, leader = sheet(side=3), empty("Leader")
    cloth.modifiers.new("Cloth", "CLOTH").point_cache.frame_start = 1
    leader.parent, leader.parent_type = cloth, "VERTEX"
    return leader


@pytest.mark.parametrize("leader", [driven_by_the_scene, rigid_body, on_cloth])
def test_inputs_in_the_real_scene_are_stretched_once(scene, leader):
    def sampled(old, new, first, last):
        scene = start_over(old, new, first, last)
        scene.frame_set(first + 1)
        with sampler(api.add("flock", leader=leader())) as sample:
            path = sample.chunk(sample.job(6, 30), 2).arrays["leader"]
        mapping = scene.render.frame_map_old, scene.render.frame_map_new
        assert (*mapping, scene.frame_current) == (old, new, first + 1)
        return path

    expected = sampled(100, 100, 6, 12)
    assert np.ptp(expected, axis=0).max() > 0.2
    for mapping in [*MAPPINGS[:2], (70, 100, 9, 17)]:
        np.testing.assert_allclose(sampled(*mapping), expected, atol=1e-4)


def test_a_render_needs_the_frames_of_the_keys(scene):
    scene = start_over(*MAPPINGS[0])
    obj = api.add("flock", count=5)
    api.bake(obj)
    (api.status(obj).folder / "points_12.ply").unlink()
    render_request.require_baked(obj, scene, range(3, 6))
    with pytest.raises(api.ProcAnimError, match="missing"):
        render_request.require_baked(obj, scene, range(3, 7))


@pytest.mark.parametrize("mapping", MAPPINGS[:2])
def test_keyframes_follow_the_flock_to_the_end(scene, mapping):
    start_over(*mapping)
    obj = CASES["flock"].build(count=5)
    api.bake(obj)
    expected = {frame: positions(obj, frame) for frame in mapping[2:]}
    boids = api.convert_to_keyframes(obj)
    for frame, wanted in expected.items():
        go_to(frame)
        np.testing.assert_allclose([boid.location for boid in boids], wanted, atol=1e-4)


def test_a_live_preview_reaches_the_playhead(scene):
    scene = start_over(200, 100, 1, 30)
    obj = CASES["flock"].build(count=5)
    scene.frame_set(30)
    api.set_live(obj)
    try:
        api.update_live()
        previewed = positions(obj, 30)
    finally:
        api.set_live(obj, False)
    api.bake(obj)
    np.testing.assert_allclose(previewed, api.read_frame(obj, 60)["position"], atol=1e-4)


def test_motion_blur_has_the_pace_of_the_film(scene):
    start_over(*MAPPINGS[0])
    obj = api.add("emitter", burst=1, rate=0, velocity=(3, 0, 0), gravity=(0, 0, 0), model="points")
    api.bake(obj)
    go_to(5)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    clouds = (i.object.data for i in instances if isinstance(i.object.data, bpy.types.PointCloud))
    assert next(clouds).attributes["velocity"].data[0].vector.x == pytest.approx(6, rel=1e-3)


def test_slow_motion_follows_particles_between_frames(scene):
    def height(old, new, **settings):
        start_over(old, new, new // old, 12)
        obj = api.add("emitter", burst=1, rate=0, gravity=(0, 0, -500), model="sphere", **settings)
        api.bake(obj)
        return positions(obj, 3.5 * new / old)

    np.testing.assert_allclose(height(100, 200), height(100, 100, exact_subframes=True), atol=1e-4)


def test_helpers_start_on_the_scenes_first_frame(scene):
    starts = []
    for mapping in [(100, 100, 6, 12), *MAPPINGS]:
        start_over(*mapping)
        leader = api.settings(api.add("flock", preset="follow_leader"))["leader"]
        go_to(mapping[2])
        starts.append(leader.location[:])
    np.testing.assert_allclose(starts, [starts[0]] * 4, atol=1e-4)


def test_ticking_custom_range_starts_from_the_range_that_was_baked(scene):
    start_over(*MAPPINGS[0])
    obj = api.add("flock", count=5)
    obj.procanim.flock.custom_range = True
    assert [api.settings(obj)[end] for end in ("frame_start", "frame_end")] == [6, 12]
