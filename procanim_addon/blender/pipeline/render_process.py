"""Renders a copy of the open file in a second Blender, so that the first stays usable."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import bpy

from ...core.base.errors import ProcAnimError
from ...core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ...core.runtime.tasks import Crashed, ErrandRun
from ..bake import blends
from .render import Request, render_video
from .render_request import cautions


class RenderRun:
    """Polled like a `BakeRun`."""

    def __init__(self, scene: bpy.types.Scene, request: Request) -> None:
        self.request, self._pace = request, TimeEstimator()
        #: What `api.render` would have notified of, so far.
        self.notes = cautions(scene)
        with ExitStack() as cleanup:
            task, name = "blender.pipeline.render_process:render", request.folder.video.name
            arguments = {"request": asdict(request)}
            errand = cleanup.enter_context(blends.errand_on_copy(task, name, arguments, scene))
            self._run = ErrandRun(errand, bpy.app.binary_path)
            cleanup.callback(self._run.stop)
            self._cleanup = cleanup.pop_all()

    @property
    def cancelled(self) -> bool:
        return self._run.cancelled

    def progress(self) -> Progress:
        folder, total = self.request.folder, len(self.request.frames)
        done = folder.count()
        return Progress(folder.video.name, "rendering", done, total, self._pace.left(done, total))

    def poll(self) -> bool:
        going = False
        try:
            going = self._run.poll()
            self.notes += self._run.notes()
        except Crashed as crash:
            raise ProcAnimError(
                f"The render stopped ({crash.how}). Render again to go on."
            ) from None
        finally:
            if not going:
                self.stop()
        return going

    def cancel(self) -> None:
        self._run.cancel()

    def stop(self) -> None:
        self._cleanup.close()


def render(progress: Reporter, notify: Notifier, request: dict[str, Any]) -> None:
    """The errand."""
    render_video(bpy.context.scene, Request(**request), progress, notify)
