"""Draws the snow's panels, and those of a flock in its wind."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, screenshot

api = driver.module("api")
kinds = driver.module("core.solvers.registry").KINDS


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    bpy.context.scene.frame_end = 10
    yield from driver.open_sidebar()
    snow = api.add("snow", resolution=16, flake_count=2000, wind=(2, 0, 0))
    bpy.context.view_layer.objects.active = snow
    open_only("snow", *kinds["snow"].groups)
    api.bake(snow)
    bpy.context.scene.frame_set(10)
    yield from screenshot("snow")
    shown = (i.object for i in bpy.context.evaluated_depsgraph_get().object_instances)
    assert max(len(obj.data.polygons) for obj in shown if obj.type == "MESH") > 100
    print("ok snow bakes and shows")

    bpy.context.view_layer.objects.active = api.add("flock", gas=snow)
    open_only("flock", "Gas")
    yield 2.0
    yield from screenshot("gas_wind")


driver.start(scenario())
