"""The first click: three frames of an Add button's set-up, with nothing compiled."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from unittest import mock

from . import measures
from .measures import Case, Figures

_KINDS = "flock", "emitter", "springs", "explosion", "snow", "motion", "smoke", "crowd"


def _first_bake(kind: str, _: int, folder: Path) -> Figures:
    import bpy

    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(3, 24)
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        cube = measures.add_mesh("cube", location=(0, 0, -1.2))
        api.add_collider(cube, shape="mesh")
        cube.select_set(False)
        bpy.context.view_layer.objects.active = None  # Or the button might simulate the cube.
        bpy.ops.procanim.add(kind=kind)
        obj = bpy.context.object
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
        return {"first_bake_s": measures.timed(api.bake, obj)[0] / 1000}


CASES: dict[str, Case] = {f"first_{kind}": partial(_first_bake, kind) for kind in _KINDS}
