"""Moves a bake to another folder by mouse, and uses the add-on's preferences."""

import sys
import tempfile
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import press, screenshot, until

api = driver.module("api")
preparing = driver.module("blender.base.preparing")


def save(path):
    with driver.in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(path))


def place():
    return api.status("Flock").folder.parents[1]


def shows_boids():
    bpy.context.scene.frame_set(3)
    return any(each.is_instance for each in bpy.context.evaluated_depsgraph_get().object_instances)


def scenario():
    project, fast = (Path(tempfile.mkdtemp(dir=driver.ARGUMENTS[0])) for _ in range(2))
    preferences = bpy.context.preferences.addons[driver.PACKAGE].preferences
    preferences.cache_folder = str(fast)
    bpy.context.scene.frame_end = 4
    api.bake(api.add("flock", name="Flock", count=300))
    save(project / "shot.blend")
    assert (place(), shows_boids()) == (fast, True)
    print("ok a new file bakes into the preferences' folder")

    bpy.context.view_layer.objects.active = None
    panel = driver.module("ui.simulation.cache").PROCANIM_PT_cache
    bpy.utils.unregister_class(panel)
    panel.bl_idname, panel.bl_options = "PROCANIM_PT_cache_open", set()
    bpy.utils.register_class(panel)
    yield from driver.open_sidebar()
    yield from screenshot("cache")
    yield from press("cache_beside_file")
    yield from screenshot("cache_beside")
    driver.xdotool("key", "Return")
    yield from until(lambda: place() == project, 10, "The move")
    assert bpy.data.is_dirty
    save(project / "shot.blend")
    assert (list(fast.glob("*/*-pa*")), shows_boids()) == ([], True)
    print("ok a click moves the bake beside the file")

    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    yield from press("choose_cache_folder", 0.7)
    yield 1.5
    yield from screenshot("cache_browser")
    driver.point_at(640, 700)
    yield 0.3
    driver.xdotool("key", "Return")
    yield from until(lambda: place() == fast, 10, "Choosing a folder")
    print("ok the file browser chooses a folder")

    with driver.in_view():
        bpy.ops.wm.save_mainfile()
    del preparing.os.environ[preparing.VARIABLE]
    for wanted in (True, False):
        preferences.prepare = wanted
        assert bpy.app.timers.is_registered(preparing.tick) == wanted
    print("ok preparing follows its preference")

    driver.view().type = "PREFERENCES"
    bpy.context.preferences.active_section = "ADDONS"
    bpy.context.window_manager.addon_search = "ProcAnim"
    bpy.ops.preferences.addon_expand(module=driver.PACKAGE)
    yield 1.0
    yield from screenshot("preferences")


driver.start(scenario())
