"""Bakes a flock from its leader's sidebar, while the playhead and the timeline's line follow."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until

api = driver.module("api")
baking = driver.module("blender.bake.baking")
cache_line = driver.module("ui.simulation.cache_line")
playhead = driver.module("ui.simulation.playhead")


def timeline():
    area = next(area for area in driver.window().screen.areas if area.ui_type == "TIMELINE")
    return next(region for region in area.regions if region.type == "WINDOW")


def line_at(frame, name):
    """Return the colour on the screen where the first line passes a frame."""
    yield 0.6
    yield from screenshot(name)
    image, region = bpy.data.images.load(str(driver.ARGUMENTS[0] / f"{name}.png")), timeline()
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    x = region.x + region.view2d.view_to_region(frame, 0, clip=False)[0]
    return pixels.reshape(-1, image.size[0], 4)[region.y + region.height - 27, x, :3]


def shows(name, state):
    """Wait for the line to have a state's colour. A timer redraws it, later on a busy machine."""
    for _ in range(10):
        if np.allclose((yield from line_at(9, name)), cache_line.COLOURS[state][:3], atol=0.15):
            return
    raise AssertionError(f"The line in {name}.png does not show '{state}'")


def scenario():
    scene = bpy.context.scene
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    flock = api.add("flock", preset="follow_leader", count=500, preroll=0)
    baking._BACKLOG = 1  # A chunk at a time.
    bpy.context.view_layer.objects.active = flock.procanim.flock.leader
    driver.view().spaces[0].region_3d.view_distance = 40
    yield 0.5
    yield from click((yield from find("bake(")))
    yield from until(
        lambda: baking.running and len(baking.runs()[0].finished_frames) > 20, 200, "It"
    )
    baking._BACKLOG = 0  # So that it cannot finish.
    assert scene.frame_current == 1
    bpy.ops.procanim.follow_bake()
    yield from until(lambda: scene.frame_current > 20, 30, "Following")
    yield from shows("following", "baking")
    print("ok a helper's Bake button bakes its simulation, and the playhead follows")

    region = timeline()
    x = region.x + region.view2d.view_to_region(3, 0, clip=False)[0]
    yield from click((x, region.y + region.height - 10))
    yield from until(lambda: scene.frame_current == 3, 10, "The click")
    yield 1.0
    assert baking.running
    assert (scene.frame_current, playhead.is_following()) == (3, False)
    bpy.ops.procanim.follow_bake()
    yield from until(lambda: scene.frame_current > 20, 30, "Following again")
    bpy.ops.procanim.cancel()
    yield from until(lambda: not baking.running and scene.frame_current == 3, 20, "Going back")
    print("ok a click in the timeline takes the playhead")

    yield from shows("partly_baked", "baked")
    api.update(flock, count=10)
    yield from shows("edited", "out of date")

    bpy.ops.mesh.primitive_cube_add()
    with driver.in_view():
        bpy.ops.procanim.add(kind="springs")
    yield from screenshot("nothing_to_land_on")
    blast = api.add("explosion", preset="fireball")
    bpy.context.view_layer.objects.active = api.charges(blast)[0]
    yield 0.5
    heights = []
    for operator, across in (("remove_charge", 0.85), ("bake(", 0.3)):
        heights.append((yield from find(operator, across))[1])
    yield from screenshot("charge_above_explosion")
    assert heights[0] > heights[1]
    print("ok a charge's settings stand above its explosion's")

    bpy.context.view_layer.objects.active = flock
    yield from shows("out_of_date", "out of date")
    bpy.ops.preferences.addon_disable(module=driver.PACKAGE)
    assert np.ptp((yield from line_at(9, "disabled"))) < 0.05
    print("ok the timeline shows the bake's state, until the add-on is disabled")


driver.start(scenario())
