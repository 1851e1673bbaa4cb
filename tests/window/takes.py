"""Goes back to an earlier take, takes up an offered one, and cleans up, by mouse."""

import sys
import tempfile
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import press, screenshot, until

api = driver.module("api")


def bake(seed, save=True):
    api.update("Flock", seed=seed)
    api.bake("Flock")
    if save:
        with driver.in_view():
            bpy.ops.wm.save_as_mainfile(filepath=bpy.data.filepath)
    return api.status("Flock").folder


def open_takes_panel():
    panel = driver.module("ui.simulation.takes").PROCANIM_PT_takes
    bpy.utils.unregister_class(panel)
    panel.bl_idname, panel.bl_options = "PROCANIM_PT_takes_open", set()
    bpy.utils.register_class(panel)


def scenario():
    shot = Path(tempfile.mkdtemp(dir=driver.ARGUMENTS[0]), "shot_v001.blend")
    bpy.context.scene.frame_end = 10
    bpy.context.view_layer.objects.active = api.add("flock", name="Flock", count=300)
    with driver.in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(shot))
    first = bake(1)
    with driver.in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(shot.with_name("shot_v002.blend")))
    second, third, never_saved = bake(2), bake(3), bake(4, save=False)
    with driver.in_view():
        bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    yield 1.0
    open_takes_panel()
    yield from driver.open_sidebar()
    yield from screenshot("takes")

    yield from press(f'use_take(take="{never_saved.name}")')
    assert api.status("Flock").folder == never_saved
    yield from press(f'use_take(take="{third.name}")')
    assert (api.status("Flock").folder, api.status("Flock").state) == (third, "baked")
    print("ok a click plays an offered take, and an earlier one")

    yield from press("clean_up")
    yield from screenshot("clean_up")
    assert second.exists()
    driver.xdotool("key", "Return")
    yield from until(lambda: not second.exists(), 10, "Clean Up")
    assert (first.exists(), third.exists()) == (True, True)
    print("ok Clean Up lists first, and leaves the take of another version")


driver.start(scenario())
