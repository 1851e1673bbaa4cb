"""Packs a shot and converts a flock from the Publish panel, in a Blender that has no USD."""

import shutil
import sys
import tempfile
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import press, screenshot, until

api = driver.module("api")
background = driver.module("ui.background")


def show_only_publish():
    """Open only the Publish panel. A panel keeps its state by name, so it gets a new one."""
    wanted = driver.module("ui.output.publishing").PROCANIM_PT_publish
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("PROCANIM_PT")]
    for panel in sorted(panels, key=lambda panel: not getattr(panel, "bl_parent_id", "")):
        bpy.utils.unregister_class(panel)
    wanted.bl_idname, wanted.bl_options = "PROCANIM_PT_publish_open", set()
    bpy.utils.register_class(wanted)


def scenario():
    folder = Path(tempfile.mkdtemp(dir=driver.ARGUMENTS[0]))
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    bpy.context.scene.frame_end = 8
    flock = api.add("flock", name="Birds", count=12, model="bird", scale=1.5, spawn_radius=3)
    bpy.context.view_layer.objects.active = flock
    api.bake(flock)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    show_only_publish()
    yield from driver.open_sidebar()
    assert bpy.ops.procanim.publish.poll() == bpy.app.build_options.usd

    yield from press("pack")
    yield from until(lambda: "pack" in background.outcomes, 60, "packing")
    assert not background.outcomes["pack"][1], background.outcomes
    assert len(list(folder.glob("shot_pack/procanim_cache/*/points_*.ply"))) == 8
    assert [path.name for path in folder.glob("*.blend")] == ["shot.blend"]
    print("ok Pack for Farm")

    with driver.in_view():
        bpy.ops.ed.undo_push(message="Baked")
    yield from press("convert_to_keyframes")
    yield from until(lambda: "Birds Keyframes" in bpy.data.collections, 20, "converting")
    bpy.context.scene.frame_set(6)
    boids = bpy.data.collections["Birds Keyframes"].objects
    positions = api.read_frame("Birds", 6)["position"]
    assert abs(positions - [boid.matrix_world.translation for boid in boids]).max() < 1e-4
    yield from screenshot("publishing")
    with driver.in_view():
        bpy.ops.ed.undo()
    assert "Birds Keyframes" not in bpy.data.collections
    assert bpy.data.objects["Birds"].visible_get()
    assert api.status("Birds").state == "baked"
    print("ok Convert to Keyframes, and undo")
    shutil.rmtree(folder)


driver.start(scenario())
