"""Picks a setting, wedges it in the background, applies the winner and undoes that."""

import sys
import tempfile
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import press, screenshot, until, xdotool

api = driver.module("api")
background = driver.module("ui.background")


def show_only_wedge():
    for name in dir(bpy.types):
        if name.startswith("PROCANIM_PT_") and hasattr(bpy.types, name):
            bpy.utils.unregister_class(getattr(bpy.types, name))
    panel = driver.module("ui.wedges.panel").PROCANIM_PT_wedge
    panel.bl_options = set()
    bpy.utils.register_class(panel)


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    scene = bpy.context.scene
    scene.frame_end = 2
    api.add("flock", name="Flock", count=30, scale=2)
    api.bake()
    folder = tempfile.TemporaryDirectory()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder.name, "shot.blend")))
    show_only_wedge()
    yield from driver.open_sidebar()

    yield from press("add_wedge_setting")
    xdotool("type", "Scale (Look")
    yield 0.5
    xdotool("key", "Return")
    yield from until(lambda: scene.procanim_wedge.rows, 5, "choosing a setting")
    row = scene.procanim_wedge.rows[0]
    assert (row.owner, row.setting, row.tried) == ("Flock", "scale", "1, 2, 4"), row.setting
    row.tried, scene.procanim_wedge.size = "1, 4", 96
    with driver.in_view():
        bpy.ops.ed.undo_push()
    yield from press("wedge(")
    assert "wedge" in background.runs
    yield from until(lambda: not background.runs, 120, "the wedge")
    assert not background.outcomes["wedge"][1], background.outcomes
    assert api.read_wedge("//shot_wedge").video.exists()
    print("ok a wedge is made in the background")

    yield from press("apply_wedge(number=2", across=0.65)
    assert api.settings("Flock")["scale"] == 4
    yield from screenshot("wedges")
    with driver.in_view():
        bpy.ops.ed.undo()
    assert (api.settings("Flock")["scale"], api.status("Flock").state) == (2, "baked")
    print("ok one click applies the winner, and undo takes it back")
    folder.cleanup()


driver.start(scenario())
