"""Which of the scene's colliders a character walks round."""

import bpy
import numpy as np

from procanim_addon import api
from support.helpers import joints, key, poly_line, sheet
from support.simulation_cases import walker


def cube(location):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    api.add_collider(bpy.context.object)
    return bpy.context.object


def sideways(rig):
    api.bake(rig)
    assert api.status(rig).state == "baked"
    return max(abs(joints(rig, frame)[rig.data.bones[0].name][1] - 5) for frame in range(1, 161, 8))


def test_only_still_scenery_is_walked_round(scene):
    scene.frame_end, rig = 160, walker()
    rig.location = 2, 5, 0
    api.add("motion", obj=rig, path=poly_line("Path", [(2, 5, 0), (10, 5, 0)]))
    body, car = cube((2, 0, 0.5)), cube((8, 5, 0.5))
    body.parent = rig  # As for its clothes to collide with.
    key(car, "location", 1, (8, 5, 0.5))
    key(car, "location", 50, (8, 9, 0.5))
    assert sideways(rig) < 0.15
    crate = cube((6, 5, 0.5))
    assert api.status(rig).state != "baked"
    assert 0.9 < sideways(rig) < 1.8
    api.update(rig, avoid_colliders=False)
    assert sideways(rig) < 0.15
    crate.location.x += 1
    assert api.status(rig).state == "baked"


def test_on_a_hill_that_is_a_collider_too_it_goes_round_a_crate(scene):
    scene.frame_end, rig, hill = 200, walker(), sheet("Hill")
    hill.scale, hill.rotation_euler.y = (12, 12, 1), -0.25
    api.add_collider(hill)
    cube((4, 0, 1.3))
    api.bake(api.add("motion", obj=rig, path=poly_line("Path", [(0, 0, 0), (8, 0, 0)])))
    hips = np.array([joints(rig, frame)[rig.data.bones[0].name] for frame in range(1, 201, 5)])
    assert np.abs(hips[:, :2] - (4, 0)).max(axis=1).min() > 0.85
    assert np.ptp(hips[:, 2] - np.tan(0.25) * hips[:, 0]) < 0.2
