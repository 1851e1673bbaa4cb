"""In the Graph Editor: choose B-Spline by mouse, drag a control point, insert a key, and undo."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until, xdotool

api = driver.module("api")
KEYS = [(1, 0), (30, 3), (70, -1), (100, 2), (150, 2.5), (190, -2), (230, 1)]


def cube():
    return bpy.data.objects["Cube"]


def info():
    return api.curve_info(cube(), "location", 2)


def height(frame):
    curves = driver.module("blender.base.compat").fcurves(cube())
    return next(curve for curve in curves if curve.data_path == "location").evaluate(frame)


def on_screen(frame, value):
    region = next(region for region in driver.view().regions if region.type == "WINDOW")
    x, y = region.view2d.view_to_region(frame, value)
    return region.x + x, region.y + y


def drag_a_point():
    before = height(100)
    yield from click(on_screen(100, 2))
    yield from until(lambda: info().points.keyframe_points[3].select_control_point, 5, "Selecting")
    yield from screenshot("b_spline_before")
    xdotool("key", "g", "y")
    for value in (1.5, 0.5, -0.5, -1.5):
        yield 0.2
        driver.point_at(*on_screen(100, value))
    yield from until(lambda: height(100) < before - 1.5, 5, "Following the drag")
    assert list(driver.window().modal_operators), "the curve must follow during the drag"
    yield from screenshot("b_spline_dragged")
    xdotool("key", "Return")
    yield 0.5
    print("ok a B-spline follows a dragged control point")
    xdotool("key", "ctrl+z")
    yield from until(lambda: abs(height(100) - before) < 1e-6, 5, "Undo")
    print("ok undo takes the drag back")


def drag_everything():
    before = height(100)
    for keys in (["a"], ["g", "x", "1", "0"], ["Return"]):
        yield 0.4
        xdotool("key", *keys)
    yield 0.6
    assert [key.co.x for key in info().points.keyframe_points] == [f + 10 for f, _ in KEYS]
    assert abs(height(110) - before) < 1e-5
    print("ok moving both channels moves the points once")


def menu_and_dialog():
    driver.point_at(400, 600)
    yield 0.3
    with driver.in_view():
        bpy.ops.wm.call_menu(name="PROCANIM_MT_curve")
    yield from screenshot("curve_menu")
    xdotool("key", "Escape")
    yield 0.3
    with driver.in_view():
        bpy.ops.procanim.sample_curve("INVOKE_DEFAULT")
    yield from screenshot("sample_dialog")
    xdotool("key", "Escape")
    yield 0.3
    assert info().kind == "b_spline"
    print("ok the curve menu and the Sample to Keys dialog draw")


def keys_in_the_viewport():
    driver.view().type = "VIEW_3D"
    yield 0.5
    yield from driver.open_sidebar()
    driver.point_at(300, 300)
    for frame, auto, keys in ((55, False, ["i"]), (130, True, ["g", "z", "3", "Return"])):
        count = len(info().points.keyframe_points)
        bpy.context.scene.frame_set(frame)
        bpy.context.scene.tool_settings.use_keyframe_insert_auto = auto
        yield 0.4
        xdotool("key", *keys)
        yield from until(lambda n=count: len(info().points.keyframe_points) == n + 1, 5, "Keying")
    yield from screenshot("viewport_curves")
    print("ok I and auto-key add control points")


def scenario():
    for frame, value in KEYS:
        cube().location.z = value
        cube().keyframe_insert("location", index=2, frame=frame)
    for curve in driver.module("blender.base.compat").fcurves(cube()):
        curve.group.show_expanded_graph = True
    driver.view().type = "GRAPH_EDITOR"
    yield from driver.open_sidebar()
    with driver.in_view():
        bpy.ops.graph.view_all()
    yield from click((yield from find("set_curve(kind='catmull_rom'", across=0.65)))
    yield from until(info, 5, "Catmull-Rom")
    yield from screenshot("catmull_rom")
    x, y = yield from find("set_continuity(")
    yield from click((x - 60, y + 50))
    yield from until(lambda: info().period == 250, 5, "Wrap")
    yield from screenshot("wrapped")
    yield from click((x - 60, y + 50))
    yield from until(lambda: not info().period, 5, "Unwrapping")
    yield from click((yield from find("set_curve(kind='b_spline'")))
    yield from until(lambda: info().kind == "b_spline", 5, "B-Spline")
    yield from drag_a_point()
    yield from drag_everything()
    yield from menu_and_dialog()
    yield from keys_in_the_viewport()


driver.start(scenario())
