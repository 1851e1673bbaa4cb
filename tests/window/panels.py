"""Draws every panel and menu. An error in drawing shows as a traceback in Blender's output."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import screenshot

api = driver.module("api")


def scenario():
    for panel in driver.module("ui.simulation.panels").CLASSES[2:]:
        bpy.utils.unregister_class(panel)
        panel.bl_options = set()
        bpy.utils.register_class(panel)
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.add(preset="murmuration")
    flock = bpy.context.view_layer.objects.active
    api.update(flock, bounds=(200, 200, 200), frame_end=50)
    yield from screenshot("all_panels")

    bpy.data.objects.remove(api.settings(flock)["leader"])
    with driver.in_view():
        bpy.ops.mesh.primitive_monkey_add()
    api.update(flock, model_object="Suzanne", realize=False)
    bpy.context.view_layer.objects.active = flock
    driver.point_at(300, 1800)
    yield 0.3
    with driver.in_view():
        bpy.ops.wm.call_menu(name="PROCANIM_MT_add")
    yield from screenshot("add_menu")
    driver.xdotool("key", "Escape")
    yield 0.3
    with driver.in_view():
        bpy.ops.wm.call_panel(name="PROCANIM_PT_presets")
    yield from screenshot("presets")
    print("ok every panel and menu draws")


driver.start(scenario())
