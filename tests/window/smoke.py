"""Runs Add Smoke & Fire on the default cube, and draws its panels and its source's."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, screenshot

api = driver.module("api")
kinds = driver.module("core.solvers.registry").KINDS


def scenario():
    cube = bpy.data.objects["Cube"]
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.add(kind="smoke")
    assert api.sources(bpy.context.object) == [cube]
    open_only("smoke", *kinds["smoke"].groups)
    yield from screenshot("smoke")
    bpy.context.view_layer.objects.active = cube
    yield from screenshot("source")
    print("ok smoke is added to the selection")


driver.start(scenario())
