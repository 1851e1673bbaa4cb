"""A crew for a Blender whose own file does not matter, which saves starting another."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

import bpy

from ...core.errands import Errand
from ...core.progress import Notifier, Reporter
from ..blends import open_scene, start_empty


class InPlace:
    def run(self, errands: Sequence[Errand], progress: Reporter, notify: Notifier) -> list[Any]:
        results = []
        for errand in errands:
            module, _, function = errand.task.partition(":")
            task = getattr(importlib.import_module(f"...{module}", __package__), function)
            start_empty()
            scene = open_scene(errand.blend, errand.scene, errand.trusted)
            with bpy.context.temp_override(scene=scene):
                results.append(task(progress=progress, notify=notify, **errand.arguments))
        return results
