"""Train: the worker guesses every clip's words from the marks, and the armature keeps that."""

from __future__ import annotations

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import bpy

from ....core.base.errors import InputError, about
from ....core.base.files import write_failure
from ....core.base.job import Job
from ....core.base.progress import Progress
from ....core.cache.bake_folder import Bake
from ....core.runtime.runs import Run
from ....core.runtime.workers import start_worker
from ....core.solvers.motion import output
from ...base import user_folders
from ...base.digests import digest
from ...base.scenes import scene_of
from ...characters import rig
from ...scene import simulation
from . import requests, store

#: By clip and then by word, the first and last frame of each stretch that is guessed to be that.
Ranges: TypeAlias = dict[str, dict[str, list[tuple[int, int]]]]

#: Of the guesses that an armature keeps.
FORMAT = 1
#: By the object's session_uid.
running: dict[int, TrainRun] = {}


@dataclass(frozen=True)
class Guesses:
    ranges: Ranges
    notices: list[str]
    #: The clips or their marks have changed since.
    stale: bool


def _digest(obj: bpy.types.Object) -> str:
    fps = simulation.frame_rate(scene_of(obj))
    parts = [*requests.describe_clips(obj), list(filter(all, rig.overrides_of(obj).items())), fps]
    return digest(parts)


def guesses(obj: bpy.types.Object) -> Guesses | None:
    """Return the last training's guesses, or None if the armature has none."""
    if not (text := getattr(obj, store.GUESSES)):
        return None
    stored = json.loads(text)
    if stored.get("format") != FORMAT:  # Training again makes them anew.
        return None
    ranges = {
        clip: {word: [(first, last) for first, last in runs] for word, runs in words.items()}
        for clip, words in stored["ranges"].items()
    }
    return Guesses(ranges, stored["notices"], stored["digest"] != _digest(obj))


class TrainRun(Run):
    """Starts training, or raises and changes nothing. Holds no bpy data between polls."""

    uses_open_file = True

    def __init__(self, obj: bpy.types.Object) -> None:
        self.name, self._uid = obj.name, obj.session_uid
        with about(self.name):
            simulation.require_editable(obj)
            if self._uid in running:
                raise InputError("it is already training. Wait for that, or cancel it.")
            bpy.context.view_layer.update()
            request, self._unread = requests.of_clips(obj)
            if not any(mark.holds for mark in request.marks):
                raise InputError("no clip has a word yet. Label a clip, or mark some frames.")
            self._digest, fps = _digest(obj), simulation.frame_rate(scene_of(obj))
            self._place = Bake(Path(tempfile.mkdtemp(prefix="procanim-")))
            try:
                self._place.job_folder.mkdir()
                Job(store.KIND, 0, {}, fps, 0, 0, request.arrays()).save(self._place.job_folder)
            except OSError as error:
                shutil.rmtree(self._place.folder, ignore_errors=True)
                raise write_failure(self._place.folder.parent, error) from None
        self._worker = start_worker(
            self._place.folder, user_folders.kernels(), "solvers.motion.training"
        )
        running[self._uid] = self

    @property
    def ready(self) -> bool:
        return not self._worker.running()

    def progress(self) -> Progress:
        return Progress(self.name, "training", 0, 1)

    def poll(self, seconds: float = 0.05) -> bool:
        if running.get(self._uid) is not self:
            return False
        if self._worker.running():
            return True
        try:
            if self._worker.returncode:
                with about(self.name):
                    raise self._worker.error("training stopped", "Train again.")
            if obj := simulation.by_uid(bpy.data.objects, self._uid):
                found = json.loads((self._place.folder / output.GUESSES).read_bytes())
                found["notices"] += [
                    f"The clip '{name}' is left out: {why}" for name, why in self._unread.items()
                ]
                found |= {"format": FORMAT, "digest": self._digest}
                setattr(obj, store.GUESSES, json.dumps(found))
        finally:
            self._close()
        return False

    def cancel(self) -> None:
        self.stop()

    def stop(self) -> None:
        """End the worker. The earlier guesses stay."""
        self.cancelled |= running.get(self._uid) is self
        self._close()

    def _close(self) -> None:
        if running.get(self._uid) is self:
            del running[self._uid]
            self._worker.kill()
            shutil.rmtree(self._place.folder, ignore_errors=True)
