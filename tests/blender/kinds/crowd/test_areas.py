"""Blender's objects as a crowd's start areas and goals."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.base.errors import ProcAnimError
from support.helpers import empty, key


def primitive(shape, name, location, scale=(1, 1, 1), **options):
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")(location=location, **options)
    obj = bpy.context.object
    obj.name, obj.scale = name, scale
    return obj


def baked(scene, frames=2, **settings):
    scene.frame_end = frames
    crowd = api.add("crowd", **settings)
    api.bake(crowd)
    return crowd


def test_an_outline_a_tilted_plane_and_an_empty_are_all_areas(scene):
    ring = primitive("circle", "Ring", (-20, 0, 0), (4, 2, 1))
    tilted = primitive("plane", "Tilted", (0, 0, 2), (4, 3, -1), rotation=(0, np.pi / 6, 0))
    box = empty("Box", location=(20, 0, 0))
    box.empty_display_type, box.empty_display_size = "CUBE", 5
    lamp = bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    lamp.location = 0, 30, 0
    crowd = baked(scene, count=90, spawn=[lamp, ring, tilted, box])
    x, y, z = api.read_frame(crowd, 1)["position"].T
    in_ring = ((x + 20) / 4) ** 2 + (y / 2) ** 2 <= 1
    in_tilted = (abs(x) <= 4 * 0.867) & (abs(y) <= 3)
    in_box = (abs(x - 20) <= 5) & (abs(y) <= 5)
    assert (in_ring | in_tilted | in_box).all()
    assert [in_ring.sum(), in_tilted.sum(), in_box.sum()] == pytest.approx([23, 37, 30], abs=2)
    assert not z.any()
    box.empty_display_size = 6
    assert api.status(crowd).state != "baked"


def test_refusals_name_the_object_and_a_gate_that_opens_is_no_fault(scene):
    start = primitive("plane", "Yard", (0, 0, 0), (2, 2, 1))
    goals = [empty("Near", location=(0, 0, 0)), empty("Far", location=(0, 9, 0))]
    with pytest.raises(ProcAnimError, match=r"start area 'Yard' has room for \d\d agents, not 400"):
        baked(scene, count=400, spawn=start, together=False)
    fence = primitive("cylinder", "Fence", (0, 0, 1), (4, 4, 1), end_fill_type="NOTHING")
    api.add_collider(fence)
    crowd = api.add("crowd", count=5, spawn=start, goal=goals, together=False)
    with pytest.raises(ProcAnimError, match="goal 'Far' cannot be reached from its start area 'Ya"):
        api.bake(crowd)
    key(fence, "location", 30, (0, 0, 1))
    key(fence, "location", 60, (0, 0, 5))
    scene.frame_end = 300
    api.update(crowd, goal=goals[1])
    api.bake(crowd)
    assert np.linalg.norm(api.read_frame(crowd, 300)["position"] - (0, 9, 0), axis=1).max() < 3
    api.update(crowd, ground=start)
    with pytest.raises(ProcAnimError, match="no ground under its goal 'Far'"):
        api.bake(crowd)


def test_a_gate_that_never_opens_and_a_leader_out_of_reach_are_told_of(scene):
    def told():
        said = []
        api.bake(crowd, notify=said.append)
        return " ".join(said)

    start, far = primitive("plane", "Yard", (0, 0, 0), (2, 2, 1)), empty("Far", location=(0, 9, 0))
    fence = primitive("cylinder", "Fence", (0, 0, 1), (4, 4, 1), end_fill_type="NOTHING")
    api.add_collider(fence)
    scene.frame_end = 24
    crowd = api.add("crowd", count=5, spawn=start, leader=far)
    assert "5 agents had no way to the leader 'Far'" in told()
    far.location.y = 3
    assert not told()
    far.location.y = 9
    api.update(crowd, leader=None, goal=far)
    for frame, height in ((30, 1), (36, 5), (50, 5), (56, 1)):
        key(fence, "location", frame, (0, 0, height))
    assert "5 agents had no way to the goal" in told()
    scene.frame_end = 72  # It opens, and shuts again.
    assert not told()
