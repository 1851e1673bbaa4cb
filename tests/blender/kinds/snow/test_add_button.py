"""The ground that Add Snow brings, and how a near flake renders."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base.placement import world_bounds
from support.helpers import camera, picture

pytestmark = pytest.mark.usefixtures("scene")


def add_snow():
    """Click Add Snow. Return the height of its floor, and the ground that came with it."""
    bpy.ops.procanim.add(kind="snow")
    snow = bpy.context.object
    floor = min((snow.matrix_basis @ vertex.co).z for vertex in snow.data.vertices)
    return floor, bpy.data.objects.get(f"{snow.name} Ground")


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_ground_comes_under_the_selection_once(scene, unit):
    scene.unit_settings.scale_length = unit
    bpy.ops.mesh.primitive_cube_add(location=(30, 0, 5))
    cube = bpy.context.object
    floor, ground = add_snow()
    low, high = world_bounds([ground])
    assert floor == pytest.approx(4)
    assert 4 < high[2] < 4.02
    assert (low + high)[:2] / 2 == pytest.approx((30, 0), abs=0.01)
    assert (high - low)[0] > 20
    assert ground not in api.colliders(scene)
    cube.select_set(True)
    assert add_snow()[1] is None


def test_the_hut_gets_a_ground_too():
    floor, ground = add_snow()
    assert ground.location.z == pytest.approx(floor, abs=0.05)


@pytest.mark.parametrize(("height", "selected"), [(0, False), (-2, False), (-1, True)])
def test_snow_lies_on_the_ground_that_is_there(height, selected):
    bpy.ops.mesh.primitive_plane_add(size=10, location=(0, 0, height))
    plane = bpy.context.object
    bpy.ops.mesh.primitive_cube_add()
    plane.select_set(selected)
    assert add_snow() == (pytest.approx(height), None)


def test_a_near_flake_is_lacy_and_not_a_ball(scene, tmp_path):
    snow = api.add("snow", resolution=8, flake_count=5, frame_end=2, show_surface=False)
    api.update(snow, flake_size=0.1, size_random=0)
    api.bake(snow)
    camera(api.read_frame(snow, 1)["position"][0] - (0, 0.3, 0), size=(48, 48), width=0.1)
    scene.render.engine, scene.cycles.samples, scene.render.film_transparent = "CYCLES", 4, True
    alpha = picture(1, tmp_path / "flake.png")[..., 3]
    assert 0.1 < alpha.mean() / (np.pi / 4) < 0.7
