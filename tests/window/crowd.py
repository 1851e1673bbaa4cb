"""Runs Add Crowd in the default scene, draws its panels, and edits its character."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, screenshot

api = driver.module("api")
kinds = driver.module("core.solvers.registry").KINDS


def agents(crowd):
    """Return the number of vertices and the height of each agent that is drawn."""
    return [
        (
            len(each.object.data.vertices),
            max(vertex.co.z for vertex in each.object.data.vertices),
        )
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.parent.original == crowd
    ]


def scenario():
    bpy.context.scene.frame_end = 10
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.add(kind="crowd")
    crowd = bpy.context.object
    api.update(crowd, count=12)
    assert len(agents(crowd)) == 12
    open_only("crowd", *kinds["crowd"].groups)
    api.bake(crowd)
    bpy.context.scene.frame_set(10)
    yield from screenshot("crowd")
    before = agents(crowd)
    assert len(before) == 12
    assert len({height for _, height in before}) > 1
    assert all(1.5 < height < 2 for _, height in before)
    print("ok a crowd is added, baked and posed")

    body = next(obj for obj in api.settings(crowd)["character"].objects if obj.type == "MESH")
    body.modifiers.new("Decimate", "DECIMATE").ratio = 0.2
    yield 1.0
    yield 1.0
    assert agents(crowd)[0][0] < before[0][0] / 2
    assert api.status(crowd).state == "baked"
    print("ok a crowd follows an edit of its character")


driver.start(scenario())
