"""Drives Blender's window from inside it, with real X events.

A scenario is a generator; each `yield` hands control back to Blender for that many seconds.
"""

import importlib
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

import bpy
import numpy as np

PACKAGE = next(a.module for a in bpy.context.preferences.addons if a.module.endswith(".procanim"))
ARGUMENTS = [Path(argument) for argument in sys.argv[sys.argv.index("--") + 1 :]]


def module(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


def window():
    return bpy.context.window_manager.windows[0]


def view():
    return next(area for area in window().screen.areas if area.type in ("VIEW_3D", "GRAPH_EDITOR"))


def sidebar():
    return next(region for region in view().regions if region.type == "UI")


def in_view(region=None):
    region = region or next(region for region in view().regions if region.type == "WINDOW")
    return bpy.context.temp_override(window=window(), area=view(), region=region)


def xdotool(*arguments):
    subprocess.run(["xdotool", *map(str, arguments)], check=True)


def point_at(x, y):
    xdotool("mousemove", window().x + x, window().height - y)


def hover(x, y):
    """Point at a spot and wait: Blender takes two rounds of events to enter a new button."""
    point_at(x, y)
    for _ in range(3):
        yield 0.02


def until(condition, seconds, what):
    """Wait for a condition, and return how long that took."""
    began = time.monotonic()
    while not condition():
        assert time.monotonic() - began < seconds, f"{what} took over {seconds} s"
        yield 0.01
    return time.monotonic() - began


def open_sidebar():
    view().spaces[0].show_region_ui = True
    yield 1.0
    sidebar().active_panel_category = "ProcAnim"
    sidebar().tag_redraw()
    yield 0.5


def find(operator, across=0.3):
    """Run the mouse down the sidebar until it is over a button that calls `operator`."""
    region = sidebar()
    x = region.x + int(region.width * across)
    for y in range(region.y + region.height - 30, region.y, -16):
        yield from hover(x, y)
        bpy.context.window_manager.clipboard = ""
        with in_view(region):
            if bpy.ops.ui.copy_python_command_button.poll():
                bpy.ops.ui.copy_python_command_button()
        if f"procanim.{operator}" in bpy.context.window_manager.clipboard:
            return x, y
    raise AssertionError(f"no button for {operator}")


def click(position):
    point_at(position[0] + 1, position[1])
    yield 0.15
    point_at(*position)
    yield 0.15
    xdotool("click", 1)


def screenshot(name):
    yield 0.4
    # From the X server's own memory, in XWD format: Blender's screenshots come out black here.
    dump = Path(os.environ["SCREEN_FOLDER"], "Xvfb_screen0").read_bytes()
    width, height = np.frombuffer(dump, ">u4", 6)[4:].tolist()
    bgrx = np.frombuffer(dump[-4 * width * height :], np.uint8).reshape(height, width, 4)
    rgba = np.dstack([bgrx[::-1, :, 2::-1] / 255, np.ones((height, width))])
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(rgba.astype(np.float32).ravel())
    image.save(filepath=str(ARGUMENTS[0] / f"{name}.png"))
    bpy.data.images.remove(image)


def start(scenario):
    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.show_tooltips = False

    def step():
        try:
            return next(scenario)
        except StopIteration:
            print("WINDOW TEST PASSED", flush=True)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            sys.stdout.flush()
            try:
                list(screenshot("failure"))
            finally:
                os._exit(1)

    bpy.app.timers.register(step, first_interval=1, persistent=True)


def open_only(kind, *labels):
    """Open only these panels. A panel keeps its state by name, so each gets a new one."""
    for panel in module("ui.simulation.panels").CLASSES[2:]:
        if f"_{kind}_" in panel.__name__:
            bpy.utils.unregister_class(panel)
            panel.bl_idname = getattr(panel, "bl_idname", panel.__name__) + "x"
            panel.bl_options = set() if panel.bl_label in labels else {"DEFAULT_CLOSED"}
            bpy.utils.register_class(panel)
    sidebar().tag_redraw()


def press(operator, across=0.3):
    position = yield from find(operator, across)
    yield from click(position)
    yield 0.5
