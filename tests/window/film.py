"""Makes a film of the open scene and another file's from the panel, then cancels a longer one."""

import sys
import tempfile
import wave
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver
from driver import click, find, screenshot, until

api = driver.module("api")
background, film_run = driver.module("ui.background"), driver.module("ui.film.run")


def show_only_the_film():
    film = [getattr(bpy.types, f"PROCANIM_PT_film{part}") for part in ("", "_sound", "_format")]
    for name in reversed(dir(bpy.types)):
        if name.startswith("PROCANIM_PT_") and hasattr(bpy.types, name):
            bpy.utils.unregister_class(getattr(bpy.types, name))
    for panel in film:
        panel.bl_options = set()
        bpy.utils.register_class(panel)


def ended():
    yield from until(lambda: not film_run.is_running(), 180, "the film")
    text, failed = background.outcomes["film"]
    assert not failed, text
    return text


def stamps(folder):
    files = (folder / "film.mp4", *folder.glob("film_shots/*/frame*"))
    return {(file, file.stat().st_mtime_ns) for file in files}


def scenario(folder):
    scene, ops = bpy.context.scene, bpy.ops.procanim
    scene.frame_end, scene.render.resolution_percentage = 3, 2
    scene.cycles.samples = 1
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "opening.blend"))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "birds.blend"))
    saved = (folder / "birds.blend").read_bytes()
    flock = api.add("flock", count=30)
    bpy.context.view_layer.objects.active = None
    with wave.open(str(folder / "bang.wav"), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes([40] * 8 + [210] * 8) * 50)

    stored = scene.procanim_film
    ops.film_add_files(directory=str(folder), files=[{"name": "opening.blend"}])
    ops.film_add_scene()
    ops.film_add_sounds(directory=str(folder), files=[{"name": "bang.wav"}])
    stored.shots[1].fade, stored.sounds[0].at = 0.1, 0.05
    show_only_the_film()
    yield from driver.open_sidebar()
    button = yield from find("make_film")
    yield from click(button)
    yield from until(film_run.is_running, 10, "starting")
    assert "rendered: 2" in (yield from ended())
    assert api.status(flock).state == "baked"
    assert all(codec in (folder / "film.mp4").read_bytes() for codec in (b"avc1", b"mp4a"))
    yield from screenshot("film")
    print("ok Make Film bakes, renders and cuts")

    ops.film_move(step=-1)
    scene.frame_set(3)
    stored.shots[1].custom_range, stored.shots[1].frame_end = True, 2000
    before = stamps(folder)
    yield from click(button)
    yield from until(lambda: stamps(folder) != before, 60, "a new frame")
    yield from click((driver.sidebar().x + driver.sidebar().width - 45, button[1] - 4))
    assert (yield from ended()) == "Cancelled. Finished work is kept."
    assert stamps(folder) > before
    assert (folder / "birds.blend").read_bytes() == saved
    assert not list(folder.glob(".*"))
    print("ok only new frames are rendered, Cancel keeps the film, and the open file is not saved")


driver.start(scenario(Path(tempfile.mkdtemp(dir=bpy.app.tempdir))))
