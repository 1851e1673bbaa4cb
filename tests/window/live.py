"""Turns Live on, and drags a slider and a collider with the mouse while the animation plays."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, point_at, screenshot, until, xdotool

api = driver.module("api")
sessions = driver.module("blender.bake.preview.live").sessions


def boids_on_screen():
    graph = driver.window().view_layer.depsgraph
    return sum(i.is_instance and i.object.type == "MESH" for i in graph.object_instances)


def find_slider(name):
    region = driver.sidebar()
    x = region.x + int(region.width * 0.6)
    for y in range(region.y + region.height - 300, region.y, -18):
        yield from driver.hover(x, y)
        with driver.in_view(region):
            hovered = bpy.context.property
        if hovered and hovered[1].endswith(name):
            return
    raise AssertionError(f"no slider for {name}")


def drag(session):
    """Keep the mouse moving until three previews have followed it."""
    seen = {session.shown.fingerprint}
    for _ in range(80):
        xdotool("mousemove_relative", 3, 0)
        yield 0.1
        seen.add(session.shown.fingerprint)
        assert boids_on_screen(), "the flock blinked"
        if len(seen) > 3:
            return
    raise AssertionError("the preview did not follow the mouse")


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    flock = api.add("flock", preset="follow_leader", count=500)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=2)
    ball = bpy.context.object
    api.add_collider(ball)
    bpy.context.view_layer.objects.active = flock
    bpy.ops.ed.undo_push()
    driver.view().spaces[0].region_3d.view_distance = 40
    yield from click((yield from find("live(", across=0.7)))
    yield from until(lambda: sessions, 10, "Live")
    session = sessions[flock.session_uid]
    yield from until(lambda: session.shown, 200, "The first preview")

    yield from find_slider("avoidance")
    bpy.context.scene.frame_set(100)
    yield from until(lambda: session.shown.reaches(100), 60, "Catching up")
    with driver.in_view():
        bpy.ops.screen.animation_play()
    xdotool("mousedown", 1)
    yield 0.2
    yield from drag(session)
    xdotool("mouseup", 1)
    yield 0.2
    yield from until(lambda: not session.behind, 20, "Following the slider")
    assert session.shown.manifest.settings["avoidance"] == api.settings(flock)["avoidance"]
    assert api.settings(flock)["avoidance"] > 1.21
    print("ok previews follow a slider while the animation plays")
    yield from screenshot("live")

    bpy.context.view_layer.objects.active = ball
    point_at(300, 500)
    yield 0.2
    xdotool("key", "g")
    yield 0.2
    yield from drag(session)
    xdotool("click", 1)
    yield 0.2
    assert ball.location.length > 0.1
    assert driver.window().screen.is_animation_playing
    assert bpy.context.scene.frame_current != 100
    print("ok previews follow a collider while it is moved")
    yield from screenshot("live_collider")

    xdotool("key", "ctrl+z")
    yield from until(lambda: bpy.data.objects["Sphere"].location.length == 0, 10, "Undo")
    yield 0.2
    yield from until(lambda: not session.behind and boids_on_screen() == 500, 20, "After undo")
    assert not session.error, session.error


driver.start(scenario())
