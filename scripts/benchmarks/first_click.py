"""The first click on an Add button's set-up: with nothing compiled, and a minute after enabling."""

from __future__ import annotations

import os
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from . import measures
from .measures import Case, Figures

KINDS = "flock", "emitter", "springs", "explosion", "snow", "motion", "smoke", "crowd"
_HEAD_START_SECONDS = 60


def add_over_a_collider(kind: str, frames: int, folder: Path) -> Any:
    """Click a kind's Add button in a new file that has a mesh collider, and save the file."""
    import bpy

    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    cube = measures.add_mesh("cube", location=(0, 0, -1.2))
    api.add_collider(cube, shape="mesh")
    cube.select_set(False)
    bpy.context.view_layer.objects.active = None  # Or the button might simulate the cube.
    bpy.ops.procanim.add(kind=kind)
    obj = bpy.context.object
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{kind}.blend"))
    return obj


def _first_bake(kind: str, _: int, folder: Path) -> Figures:
    from procanim_addon import api

    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        obj = add_over_a_collider(kind, 3, folder)
        return {"first_bake_s": measures.timed(api.bake, obj)[0] / 1000}


def _seconds_to_movement(kind: str, folder: Path) -> float:
    """Bake Blender's 250 frames in a new worker, until there are two or the action is there."""
    from procanim_addon.blender.bake.baking import BakeRun
    from procanim_addon.core.runtime import workers

    obj = add_over_a_collider(kind, 250, folder)
    workers.dismiss()
    began = time.perf_counter()
    run = BakeRun(obj)
    try:
        while run.poll() and not (run.progress().phase == "baking" and run.progress().done > 1):
            time.sleep(0.01)
        return time.perf_counter() - began
    finally:
        run.stop()


def _after_a_minute(_: int, folder: Path) -> Figures:
    """Prepare as a window does, for a minute. Each kind then gets its own copy of the outcome."""
    from procanim_addon.core.runtime.compiling.preparation import Preparation

    preparation = Preparation(folder / "prepared", background=True)
    deadline = time.monotonic() + _HEAD_START_SECONDS - preparation.interval
    while time.monotonic() < deadline and preparation.poll():
        time.sleep(0.1)
    preparation.stop()
    figures: Figures = {"prepared_percent": preparation.progress().done}
    for kind in KINDS:
        kernels = shutil.copytree(folder / "prepared", folder / f"{kind} kernels")
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(kernels)):
            figures[f"{kind}_s"] = _seconds_to_movement(kind, folder)
    return figures


CASES: dict[str, Case] = {
    **{f"first_{kind}": partial(_first_bake, kind) for kind in KINDS},
    "first_prepared": _after_a_minute,
}
