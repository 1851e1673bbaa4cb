"""Draws the explosion's panels, clicks the buttons for charges, and bakes in a window."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, press, screenshot

api = driver.module("api")
compat = driver.module("blender.base.compat")


def scenario():
    cube = bpy.data.objects["Cube"]
    cube.location, cube.scale = (2, 0, 1), (0.3, 0.3, 0.3)
    bpy.context.scene.frame_end = 10
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.add(kind="explosion")
    blast = bpy.context.view_layer.objects.active
    api.update(blast, resolution=24, particle_count=3000)
    open_only("explosion", "Look", "Open Sides", "Volume", "Smoke")
    yield from screenshot("explosion_look")
    open_only("explosion", "Advanced")
    yield from screenshot("explosion_advanced")
    open_only("explosion")

    cube.select_set(True)
    yield 0.3
    yield from press("make_charge", across=0.65)
    yield from press("add_charge")
    jet = bpy.context.view_layer.objects.active
    assert api.charges(blast)[1:] == [cube, jet]
    api.update_charge(jet, shape="jet")
    yield 1.0
    yield from screenshot("explosion_charge")
    yield from press("remove_charge", across=0.82)
    assert jet not in api.charges(blast)
    print("ok charges are added and removed from the panel")

    api.bake(blast)
    bpy.context.view_layer.objects.active = blast
    bpy.context.scene.frame_set(10)
    yield from screenshot("explosion_baked")
    graph = bpy.context.evaluated_depsgraph_get()
    drawn = {type(instance.object.data) for instance in graph.object_instances}
    assert (bpy.types.Volume if compat.has_openvdb() else bpy.types.PointCloud) in drawn
    print("ok an explosion bakes and shows")

    scene = bpy.context.scene
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 3
    scene.cycles.samples, scene.cycles.use_denoising = 2, False
    scene.render.filepath = str(driver.ARGUMENTS[0] / "explosion_render.png")
    bpy.ops.render.render(write_still=True)
    red, _, blue = driver.module("blender.pipeline.video").pixels(scene.render.filepath)[..., :3].T
    assert (red > blue + 0.2).mean() > 0.05
    print("ok its fire glows in Cycles")


driver.start(scenario())
