"""An artist's first minutes: Add, Bake, Cancel, Resume, undo and Render Video, by mouse."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until

api, baking, tasks = (
    driver.module("api"),
    driver.module("blender.bake.baking"),
    driver.module("ui.simulation.running"),
)
running = baking.running


def flock():
    return bpy.data.objects["Flock"]


def progress():
    return running[flock().session_uid].progress()


def boids_on_screen():
    # Not evaluated_depsgraph_get, which would do the update that the add-on is meant to cause.
    graph = driver.window().view_layer.depsgraph
    return sum(i.is_instance and i.object.type == "MESH" for i in graph.object_instances)


def first_bake():
    yield from click((yield from find("add(")))
    yield from until(lambda: "Flock" in bpy.data.objects, 10, "Add")
    driver.view().spaces[0].region_3d.view_distance = 40
    yield from screenshot("added")

    bake = yield from find("bake(")
    yield from click(bake)
    yield from until(lambda: running and progress().phase == "compiling", 20, "Compiling")
    yield from screenshot("compiling")
    yield from until(lambda: not running, 200, "The first bake")
    assert api.status(flock()).state == "baked", tasks.errors
    yield from until(lambda: boids_on_screen() == 1500, 5, "Showing the bake")
    yield from screenshot("baked")
    print("ok a click on Bake bakes an unsaved file")
    return bake


def cancel_and_resume(bake):
    api.update(flock(), substeps=3, preroll=0)
    backlog, baking._BACKLOG = baking._BACKLOG, 0  # With only its first chunk, it cannot finish.
    yield from click(bake)
    seconds = yield from until(lambda: running and progress().done, 60, "The first frame")
    yield from until(lambda: boids_on_screen() == 1500, 5, "Showing the first frame")
    assert running, "frames must play while the bake is still going"
    print(f"ok first frame {seconds:.2f} s after the click")
    yield from screenshot("baking")

    yield from click((driver.sidebar().x + driver.sidebar().width - 48, bake[1]))
    seconds = yield from until(lambda: not running, 20, "Cancel")
    state = api.status(flock())
    assert (state.state, state.can_resume, state.can_restore) == ("partly baked", True, True), state
    print(f"ok a click on Cancel stopped it in {seconds:.2f} s at frame {state.frames_done}")
    yield from screenshot("cancelled")

    yield from click(bake)
    yield from until(lambda: running, 10, "Resume")
    baking._BACKLOG = backlog
    yield from until(lambda: not running, 200, "The resumed bake")
    assert (api.status(flock()).state, api.status(flock()).folder) == ("baked", state.folder)
    print("ok a click on Resume finishes the same bake")


def undo():
    folder = api.status(flock()).folder
    driver.point_at(300, 500)
    for _ in range(2):
        yield 0.3
        driver.xdotool("key", "ctrl+z")
    yield from until(lambda: api.settings(flock())["substeps"] == 0, 5, "Undo")
    yield 0.5
    assert api.status(flock()).folder == folder
    assert boids_on_screen() == 1500
    print("ok undo keeps the bake")


def render():
    folder = driver.ARGUMENTS[1]
    scene = bpy.context.scene
    scene.frame_end, scene.render.resolution_percentage = 3, 10
    with driver.in_view():
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "clicked.blend"))
    yield from click((yield from find("render_video(")))
    yield from until(tasks.render, 10, "Starting the render")
    yield from screenshot("rendering")
    yield from until(lambda: not tasks.render(), 120, "The render")
    assert b"avc1" in (folder / "render.mp4").read_bytes(), driver.module("ui.background").outcomes
    assert sorted(path.name for path in folder.iterdir()) == [
        "clicked.blend",
        "procanim_cache",
        "render.mp4",
    ]
    print("ok a click on Render Video writes an mp4")


def scenario():
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.open_sidebar()
    bake = yield from first_bake()
    yield from cancel_and_resume(bake)
    yield from undo()
    yield from render()
    assert "numba" not in sys.modules


driver.start(scenario())
