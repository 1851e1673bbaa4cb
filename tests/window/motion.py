"""Bakes character motion and trains with real clicks, and draws all their panels."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import open_only, press, screenshot, until

api, tasks = driver.module("api"), driver.module("ui.simulation.running")


def show(*labels):
    """Do as `open_only` does, for the panels that are motion's own."""
    open_only("motion", *labels)
    for panel in driver.module("ui.kinds.motion.panels").CLASSES[-3:]:
        bpy.utils.unregister_class(panel)
        panel.bl_idname = getattr(panel, "bl_idname", panel.__name__) + "x"
        panel.bl_options = set() if panel.bl_label in labels else {"DEFAULT_CLOSED"}
        bpy.utils.register_class(panel)


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.procanim.add("EXEC_DEFAULT", True, kind="motion")
    obj = bpy.context.view_layer.objects.active
    api.add_constraint(obj, "limb", 30, location=(1, 4, 1), name="Door")
    api.add_transplant(obj, "walk", "wave", "right_arm")
    stub = bpy.data.actions["walk_start"].copy()
    stub.name, stub.use_frame_range, stub.frame_start, stub.frame_end = "Stub", True, 50, 52
    api.add_clip(obj, stub)
    api.update_clip(obj, "Stub", role="locomotion")
    yield from press("bake(")
    yield from until(lambda: api.status(obj).state == "baked", 240, "The bake")
    show("Demand", "Constraints", "Transplants", "Report")
    yield from screenshot("motion")
    assert list(api.motion_report(obj).left_out) == ["Stub"]
    show("Report")
    yield from screenshot("motion_report")

    with driver.in_view():
        obj.location.x = 1
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert api.status("Motion").state == "baked", "undoing an edit took the action too"
        bpy.ops.procanim.train("INVOKE_DEFAULT")
    assert tasks.busy()
    show("Steering", "Graph", "Bones", "Time")
    yield from screenshot("motion_settings")
    yield from until(lambda: api.guesses("Motion"), 60, "Train")
    show()
    yield from screenshot("motion_guesses")
    print("ok character motion bakes and trains")


driver.start(scenario())
