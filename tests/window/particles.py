"""Turns the default scene's cube to sand, dissolves a mesh, and loops particles along a curve."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, press, screenshot

api = driver.module("api")


def faces(obj):
    return len(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons)


def scenario():
    scene = bpy.context.scene
    scene.frame_end = 24
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.fill_with_grains()
    sand = bpy.context.object
    api.update(sand, radius=0.07)
    open_only("emitter", "Grains")
    yield 0.5
    yield from press("make_grains", across=0.7)
    assert api.settings(sand)["cohesion"] > 0
    api.make_grains(sand, "dry_sand")
    api.bake(sand)
    scene.frame_set(24)
    yield from screenshot("particles_grains")
    first, last = (np.ptp(api.read_frame(sand, frame)["position"], axis=0) for frame in (1, 24))
    assert last[0] > first[0]
    assert last[2] < first[2]
    print("ok a cube slumps as sand")

    for obj in list(scene.objects):
        bpy.data.objects.remove(obj)
    scene.frame_set(1)
    with driver.in_view():
        bpy.ops.mesh.primitive_monkey_add()
        monkey = bpy.context.object
        bpy.ops.procanim.dissolve()
    dust = bpy.context.object
    api.update(dust, burst=10_000)
    open_only("emitter", "Release")
    api.bake(dust)
    scene.frame_set(12)
    yield from screenshot("particles_dissolve")
    assert faces(monkey) != len(monkey.data.polygons)
    bpy.data.objects.remove(dust)
    yield 1.0
    assert faces(monkey) == len(monkey.data.polygons)
    print("ok a mesh dissolves, and is whole again without its emitter")

    bpy.data.objects.remove(monkey)
    with driver.in_view():
        bpy.ops.curve.primitive_bezier_circle_add(radius=3)
        circle = bpy.context.object
        bpy.ops.procanim.add(kind="emitter")
    sparks = bpy.context.object
    api.update(sparks, guide=circle, loop=True, child_look="own")
    open_only("emitter", "Goal", "Forces", "Time", "Child Look")
    api.bake(sparks)
    scene.frame_set(36)
    yield from screenshot("particles_guide")
    assert np.array_equal(*(api.read_frame(sparks, frame)["position"] for frame in (12, 36)))
    print("ok guided sparks loop")


driver.start(scenario())
