"""The further simulations of a staged scene, beside the preset's own."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import keys
from ...blender.bake import setup
from ...blender.base import units, user_folders
from ...blender.base.scenes import scene_of
from ...blender.scene import simulation
from ...core.base.settings import Values
from ...core.pipeline import presets
from ...core.pipeline.presets import Preset
from ...core.solvers.registry import kind_named


def add(star: bpy.types.Object, layout: Values) -> None:
    """Add a further simulation to a demo.

    `layout` has a `kind`, a `name`, and the `settings` and `scene` of a preset of that kind. Or
    it has a `name` and a `preset`.

    With `blown`, the star's gas acts on it. `keys` has rows of seconds and values, for settings
    or for `location`, which is from the 3D cursor.
    """
    if "preset" in layout:
        own = presets.load(layout["preset"], user_folders.presets())
        layout = {"kind": own.kind, "settings": own.settings, "scene": own.scene} | layout
    kind, scene = kind_named(layout["kind"]), scene_of(star)
    settings = setup.checked(kind, layout["settings"])
    role = Preset("", kind.name, "", settings, kind.plain_preset, layout.get("scene", {}))
    obj = setup.add(kind, None, role, layout["name"], {"gas": star} if layout.get("blown") else {})
    for name, rows in layout.get("keys", {}).items():
        table = np.transpose(rows)
        if name == "location":
            path, values = name, table[1:] / units.scale(scene) + np.c_[scene.cursor.location]
        else:
            path = simulation.data_path(obj, kind.setting(name))
            values = units.to_stored(obj, kind.setting(name), table[1:])
        keys.insert(scene, obj, path, table[0], values, "LINEAR")
