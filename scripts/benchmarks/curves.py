"""Curve types on 300 channels of 1,000 keys, beside Blender's own bulk insertion of those keys."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any

from .measures import Case, Figures

_CHANNELS, _KEYS, _ROUNDS = 300, 1000, 7
_KINDS = ("linear", "bezier", "catmull_rom", "b_spline", "natural")


def _edit(curve: Any) -> float:
    """Move one key, and time the whole scene update that follows."""
    import bpy

    bpy.context.view_layer.update()
    curve.keyframe_points[_KEYS // 2].co.y += 1
    began = time.perf_counter()
    bpy.context.view_layer.update()
    return 1000 * (time.perf_counter() - began)


def _round(kind: str) -> Figures:
    import bpy
    import numpy as np

    from procanim_addon import api
    from procanim_addon.blender.base import compat

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    obj = bpy.data.objects.new("Rig", None)
    bpy.context.scene.collection.objects.link(obj)
    paths = [f'["control {number}"]' for number in range(_CHANNELS)]
    for path in paths:
        obj[path[2:-2]] = 0.0
    values = np.random.default_rng(0).random((_CHANNELS, _KEYS))
    keys = [np.column_stack([2 * np.arange(_KEYS), row]).astype("f4").ravel() for row in values]

    began = time.perf_counter()
    for path, points in zip(paths, keys, strict=True):
        curve = compat.ensure_fcurve(obj, path, 0)
        curve.keyframe_points.add(_KEYS)
        curve.keyframe_points.foreach_set("co", points)
        curve.update()
    inserted = time.perf_counter()
    plain_edit = _edit(curve)
    began_converting = time.perf_counter()
    for path in paths:
        api.set_curve(obj, path, 0, kind)
    converted = time.perf_counter()

    info = api.curve_info(obj, paths[-1])
    assert info is not None
    return {
        "blender_ms": 1000 * (inserted - began),
        "convert_ms": 1000 * (converted - began_converting),
        "blender_edit_ms": plain_edit,
        "edit_ms": _edit(info.points),
    }


def _measure(kind: str, _frames: int, _folder: Path) -> Figures:
    import procanim_addon

    procanim_addon.register()
    rounds = [_round(kind) for _ in range(_ROUNDS)]
    return {name: sorted(r[name] for r in rounds)[_ROUNDS // 2] for name in rounds[0]}


CASES: dict[str, Case] = {kind: partial(_measure, kind) for kind in _KINDS}
