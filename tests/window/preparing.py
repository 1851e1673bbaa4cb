"""With nothing compiled, the solvers are prepared in the background, but never beside a bake."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until

preparing = driver.module("blender.base.preparing")
running = driver.module("blender.bake.baking").running


def compiled():
    return max((run.progress().compiled for run in running.values()), default=0)


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    yield from until(preparing.percent, 120, "Preparing")
    yield from screenshot("preparing")
    print("ok the solvers are prepared once the extension is enabled")

    yield from click((yield from find("add(")))
    yield from until(lambda: "Flock" in bpy.data.objects, 10, "Add")
    bpy.context.scene.frame_end = 3
    yield from click((yield from find("bake(")))
    yield from until(lambda: running, 20, "Bake")
    assert preparing.percent() is None
    yield from until(lambda: compiled() >= 10 or not running, 120, "Compiling")
    yield from screenshot("compiling_share")
    yield from until(lambda: not running, 200, "The bake")
    yield from until(preparing.percent, 20, "Going on")
    print("ok preparing gives way to a bake, and goes on after it")

    compilers = [child.process for child in preparing._state.run._compilers]
    bpy.ops.preferences.addon_disable(module=driver.PACKAGE)
    assert all(process.poll() is not None for process in compilers)
    assert "numba" not in sys.modules
    print("ok disabling the extension ends its compilers")


driver.start(scenario())
