"""Renders a copy of the open file in a second Blender, so that the first stays usable."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import bpy

from ...core.base.errors import ProcAnimError
from ...core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ...core.runtime.child import Child
from ...core.runtime.tasks import TaskRun
from ..bake import blends
from .render import Request, render_video
from .render_request import cautions


class RenderRun(TaskRun):
    """A video's render. Its notes are those that `api.render` would have given."""

    def __init__(self, scene: bpy.types.Scene, request: Request) -> None:
        self.request, self._estimator = request, TimeEstimator()
        notes = cautions(scene)
        with ExitStack() as cleanup:
            name, arguments = request.folder.video.name, {"request": asdict(request)}
            task = cleanup.enter_context(blends.task_on_copy(render, name, arguments, scene))
            super().__init__(task, bpy.app.binary_path, cleanup)
        self.notes += notes

    def progress(self) -> Progress:
        folder, total = self.request.folder, len(self.request.frames)
        done = folder.count()
        left = self._estimator.left(done, total)
        return Progress(folder.video.name, "rendering", done, total, left)

    def _error(self, child: Child) -> ProcAnimError:
        return child.error("The render stopped", "Render again to go on.")


def render(progress: Reporter, notify: Notifier, request: dict[str, Any]) -> None:
    """Render the current scene: the task of a `RenderRun`."""
    render_video(bpy.context.scene, Request(**request), progress, notify)
