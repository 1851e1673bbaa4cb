"""Add Collider by mouse, the panel, and the outlines as they appear on the screen."""

import sys
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until

api, previews = driver.module("api"), driver.module("blender.bake.collider_previews")


def add(name, x, y, **options):
    with driver.in_view():
        getattr(bpy.ops.mesh, f"primitive_{name}_add")(location=(x, y, 0), **options)
    return bpy.context.view_layer.objects.active


def shape(obj):
    preview = previews.of(obj)
    return preview and preview.fit and preview.fit.shape


def outlined(picture, point, reach=45):
    """Return how many green and blue pixels a screenshot has about a point of the scene."""
    region = next(region for region in driver.view().regions if region.type == "WINDOW")
    x, y = location_3d_to_region_2d(region, driver.view().spaces[0].region_3d, point)
    x, y = int(x + region.x + driver.window().x), int(y + region.y)
    image = bpy.data.images.load(str(driver.ARGUMENTS[0] / f"{picture}.png"))
    pixels = np.array(image.pixels[:]).reshape(image.size[1], -1, 4)
    bpy.data.images.remove(image)
    red, green, blue, _ = pixels[y - reach : y + reach, x - reach : x + reach].T
    return np.sum(green > np.maximum(red, blue) + 0.15), np.sum(blue > red + 0.3)


def by_mouse():
    pillar = add("cylinder", -4, 0, rotation=(0.4, 0, 0))
    yield from click((yield from find("add_collider(")))
    yield from until(lambda: shape(pillar) == "cylinder", 10, "Add Collider")
    yield from screenshot("collider_added")
    assert outlined("collider_added", pillar.location)[0] > 100
    yield from click((yield from find("remove_collider(", across=0.8)))
    yield from until(lambda: not api.colliders(), 10, "Remove")
    yield from screenshot("collider_removed")
    assert outlined("collider_removed", pillar.location) == (0, 0)
    driver.point_at(300, 500)
    yield 0.3
    driver.xdotool("key", "ctrl+z")
    yield from until(lambda: api.colliders() and shape(api.colliders()[0]), 10, "Undo")
    print("ok clicks add and remove a collider, and its outline")


def every_shape():
    head = api.add_collider(add("monkey", 0, 0))
    api.add_collider(add("monkey", 4, 0), "sphere")
    api.add_collider(add("plane", -4, -4), endless=True)
    tank = api.add_collider(add("cube", 0, 4), container=True)
    tank.display_type = "WIRE"
    sheet = api.add_collider(add("grid", 0, -4))
    sheet.modifiers.new("Wave", "WAVE")
    cloth = api.add_collider(add("grid", -4, 4))
    cloth.modifiers.new("Cloth", "CLOTH")
    with driver.in_view():
        bpy.ops.object.text_add(location=(3, -4, 0))
        api.add_collider(bpy.context.object).data.extrude = 0.2
        bpy.ops.object.empty_add(location=(4, 4, 0))
        api.add_collider(bpy.context.object)
    head.keyframe_insert("location", frame=1)
    head.location.z = 5
    head.keyframe_insert("location", frame=10)
    bpy.context.view_layer.objects.active = head
    bpy.context.scene.frame_set(10)
    yield from until(lambda: all(map(shape, api.colliders())), 10, "The outlines")
    yield from screenshot("colliders")
    assert outlined("colliders", (0, 0, 5), 25)[0] > 100
    assert outlined("colliders", tank.location)[1] > 100
    print("ok outlines follow animation, and a container's is blue")

    api.add_collider(head, container=True)
    yield from until(lambda: "open mesh" in previews.of(head).error, 5, "The refusal")
    with driver.in_view():
        bpy.ops.procanim.add_collection_collider()
    assert api.collider_settings("Collection")["shape"] == "auto"
    timer = driver.module("ui.colliders.outline")._refresh
    yield from until(lambda: not bpy.app.timers.is_registered(timer), 10, "Coming to rest")
    for _ in range(10):
        yield 0.05
        assert not bpy.app.timers.is_registered(timer)

    yield from screenshot("collider_refused")
    bpy.ops.preferences.addon_disable(module=driver.PACKAGE)
    driver.view().tag_redraw()
    yield from screenshot("colliders_disabled")
    assert outlined("colliders_disabled", tank.location) == (0, 0)
    print("ok outlines come to rest, and go with the add-on")


def scenario():
    for obj in list(bpy.data.objects):
        bpy.data.objects.remove(obj)
    space = driver.view().spaces[0]
    space.region_3d.view_distance, space.region_3d.view_location = 24, (1, 1, 1)
    space.overlay.show_axis_x = space.overlay.show_axis_y = False
    yield from driver.open_sidebar()
    yield from by_mouse()
    yield from every_shape()


driver.start(scenario())
