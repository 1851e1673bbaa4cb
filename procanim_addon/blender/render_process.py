"""Renders a copy of the open file in a second Blender, so that the first stays usable."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path

import bpy

from ..core.child import Child
from ..core.errors import ProcAnimError
from ..core.progress import Pace, Progress
from .handlers import scratch_save
from .render import Request


class RenderRun:
    """Polled like a `BakeRun`."""

    def __init__(self, scene: bpy.types.Scene, request: Request) -> None:
        self.request, self.cancelled = request, False
        self._pace = Pace()
        # Beside the original, so that paths starting with // hold, wherever they are stored.
        folder = Path(bpy.data.filepath).parent
        if not bpy.data.filepath or not os.access(folder, os.W_OK):
            folder = Path(bpy.app.tempdir)
        self._copy = folder / f".procanim-render-{os.getpid()}.blend"
        try:
            with scratch_save():
                bpy.ops.wm.save_as_mainfile(filepath=str(self._copy), copy=True, compress=False)
        except RuntimeError as error:
            raise ProcAnimError(f"Cannot save a copy to render from. {error}") from None
        trusted = bpy.context.preferences.filepaths.use_scripts_auto_execute
        self._child = Child(
            [
                *(bpy.app.binary_path, "--background"),
                "--enable-autoexec"
                if trusted and not bpy.app.autoexec_fail
                else "--disable-autoexec",
                *(str(self._copy), "--python-exit-code", "1"),
                *("--python", str(Path(__file__).with_name("render_child.py"))),
                *("--", scene.name, json.dumps(asdict(request))),
            ]
        )

    def progress(self) -> Progress:
        folder, total = self.request.folder, len(self.request.frames)
        done = folder.count()
        return Progress(folder.video.name, "rendering", done, total, self._pace.left(done, total))

    def poll(self) -> bool:
        if self._child.running():
            return True
        failed = self._child.process.returncode and not self.cancelled
        reported, text = self._child.failure() if failed else (False, "")
        self.stop()
        if failed:
            raise ProcAnimError(
                text if reported else f"The render stopped ({text}). Render again to go on."
            )
        return False

    def cancel(self) -> None:
        self.cancelled = True
        self._child.process.kill()  # Finished frames are already safe.

    def stop(self) -> None:
        self._child.process.kill()
        self._child.close()
        self._copy.unlink(missing_ok=True)
