"""Disabling the add-on leaves nothing of it in Blender, whatever it was doing.

Blender draws nothing here: colliders.py and watching.py in tests/window see the draw handlers go.
"""

import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType

import bpy
import bpy.utils.previews
import pytest

import procanim_addon
from procanim_addon import api
from procanim_addon.blender.base import run_timer
from procanim_addon.blender.pipeline import render_request
from procanim_addon.blender.pipeline.publish import packing
from procanim_addon.ui import background
from procanim_addon.ui.kinds.motion.guesses import start_training
from procanim_addon.ui.output import render
from procanim_addon.ui.simulation import running
from support.helpers import assert_plays, camera, empty, reopen, save, shown
from support.simulation_cases import walker


@pytest.fixture(autouse=True)
def _no_driver_namespace_left():
    """Once `traces` has looked at that, the bpy wheel hangs on exit unless a file is loaded."""
    yield
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def is_ours(function):
    return getattr(function, "__module__", "").startswith("procanim_addon")


def traces():
    """Return all of ProcAnim that Blender has, by where it is."""
    types = {name: getattr(bpy.types, name) for name in dir(bpy.types)}
    structs = {name: each.bl_rna for name, each in types.items() if hasattr(each, "bl_rna")}
    modules = [module for name, module in sys.modules.items() if name.startswith("procanim_addon")]
    members = [member for module in modules for member in vars(module).values()]
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    bases = bpy.types.PropertyGroup, bpy.types.Operator, bpy.types.Panel, bpy.types.Menu
    drawn = (getattr(getattr(each, "draw", None), "_draw_funcs", ()) for each in types.values())
    keymaps = (each for keys in bpy.context.window_manager.keyconfigs for each in keys.keymaps)
    found = {
        "types": [name for name in types if "procanim" in name.lower()],
        "classes": [c for b in bases for c in b.__subclasses__() if is_ours(c) and c.is_registered],
        "operators": dir(bpy.ops.procanim),
        "properties": [
            (name, prop.identifier)
            for name, struct in structs.items()
            for prop in struct.properties
            if "procanim" in prop.identifier
        ],
        "handlers": [h for each in lists if isinstance(each, list) for h in each if is_ours(h)],
        "timers": [
            f for f in members if isinstance(f, FunctionType) and bpy.app.timers.is_registered(f)
        ],
        "menu entries": [draw for draws in drawn for draw in draws if is_ours(draw)],
        "icons": list(bpy.utils.previews._uuid_open),
        "keys": [i for each in keymaps for i in each.keymap_items if "procanim" in i.idname],
        "driver functions": list(filter(is_ours, bpy.app.driver_namespace.values())),
    }
    return {place: things for place, things in found.items() if things}


def children():
    lists = Path("/proc/self/task").glob("*/children")
    return {pid for path in lists for pid in path.read_text().split()}


def test_disabling_leaves_nothing_and_loses_nothing(shot):
    api.bake(api.add("flock", name="Flock", count=33))
    save()
    usual = {"types", "classes", "operators", "properties", "handlers", "menu entries", "icons"}
    assert traces().keys() >= usual
    procanim_addon.unregister()
    assert not traces()
    reopen(shot)
    save()
    procanim_addon.register()
    assert (api.settings("Flock")["count"], api.status("Flock").state) == (33, "baked")


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="uses /proc")
def test_disabling_in_the_midst_of_everything(shot, tmp_path, monkeypatch, request):
    tuned = api.add("flock", name="Tuned", count=33)
    api.bake(tuned)
    baked = shown(tuned, 5)
    camera((0, -20, 0))
    save()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    api.update(tuned, count=5)
    api.set_live(tuned)
    api.update_live()
    assert len(shown(tuned)) == 5

    request.getfixturevalue("cold_workers")  # They are this process's own children.
    before = children(), threading.active_count()
    scene = bpy.context.scene
    video = render_request.request(scene, tmp_path / "video.mp4", None, "draft", None)
    render.start(scene, video)
    cleanup = ExitStack()
    background.start("pack", packing.pack_task(tmp_path / "pack", cleanup), cleanup, str)
    api.set_curve(empty("Typed", {1: (0, 0, 0), 5: (1, 0, 0), 9: (0, 2, 0)}), "location")
    api.set_live(api.add("emitter"))
    for kind in ("flock", "emitter"):
        running.start_bake(api.add(kind), resume=False)
    start_training(walker(clips=("walk", "run")))
    assert len(children() - before[0]) >= 5
    assert run_timer.tick in traces()["timers"]
    assert len(run_timer.runs()) == 6  # The five above, and the queue.

    procanim_addon.unregister()
    assert not traces()
    assert (children(), threading.active_count()) == before
    assert not list(scratch.iterdir())
    procanim_addon.register()
    assert not running.busy()
    assert not run_timer.runs()
    assert not api.is_live(tuned)
    assert (shown(tuned, 5) == baked).all()
    assert_plays(tuned, 9)
