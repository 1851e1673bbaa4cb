"""The preview worker: it stays, with its kernels loaded, and bakes one preview after another.

Each preview is an ordinary bake in a folder of its own, inside the session's folder. It is named
NUMBER, and those of a job's further members NUMBER_INDEX. A branch is a resume, from the last
preview's snapshot, with new inputs.
"""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from pathlib import Path

from ..base.errors import ProcAnimError
from ..base.files import link_or_copy, write_failure
from ..base.waiting import wait
from ..cache.bake_folder import Bake
from . import bake_loop
from .preview_requests import PreviewRequest, report_failure

_POLL_SECONDS = 0.004


def run(session: Bake, stop: threading.Event, after_step: Callable[[], None]) -> None:
    """Bake each requested preview until `stop` is set, then delete the session's folder."""
    folder, done = session.folder, PreviewRequest()
    try:
        while not wait(stop, _POLL_SECONDS):
            request = PreviewRequest.read(folder, done)
            if request.bake != done.bake:
                done = request
                _bake(folder, request, stop, after_step)
                _clear(folder, PreviewRequest.read(folder, request))
    finally:  # Here too, for when Blender was killed.
        shutil.rmtree(folder, ignore_errors=True)


def _bake(
    folder: Path, request: PreviewRequest, stop: threading.Event, after_step: Callable[[], None]
) -> None:
    """Bake one preview, until it ends or a newer one is requested."""
    over, bake = threading.Event(), Bake(folder / request.bake)

    def watch() -> None:
        while not wait(over, _POLL_SECONDS):
            if stop.is_set() or PreviewRequest.read(folder, request).bake != request.bake:
                over.set()

    threading.Thread(target=watch, daemon=True).start()
    if request.branch_at is not None:
        arguments = Bake(folder / request.shown), bake, request.branch_at
        threading.Thread(target=_link_earlier_frames, args=arguments, daemon=True).start()
    try:
        bake_loop.run(bake, over, after_step, preview=True)
    except ProcAnimError as error:
        report_failure(bake, str(error))
    except OSError as error:
        report_failure(bake, str(write_failure(folder, error)))
    finally:
        over.set()


def _link_earlier_frames(trunk: Bake, branch: Bake, until: int) -> None:
    """Link the earlier preview's frames into a branch, so that scrubbing back shows something."""
    old, new = trunk.manifest(), branch.manifest()
    if old is None or new is None:
        return
    for source, target in zip(trunk.solved_with(old), branch.solved_with(new), strict=True):
        stems = (source.manifest() or old).stems()
        for frame, stem in product(range(old.frame_start, until), stems):
            with suppress(OSError):
                link_or_copy(source.frame_path(stem, frame), target.frame_path(stem, frame))


def _clear(folder: Path, request: PreviewRequest) -> None:
    """Delete earlier previews, except the one on screen, in a thread so that the next can begin."""
    earlier = [
        path
        for path in folder.iterdir()
        if (number := path.name.partition("_")[0]).isdigit()
        and int(number) < int(request.bake or 0)
        and number != request.shown
    ]

    def delete() -> None:
        for path in earlier:
            with suppress(OSError):
                shutil.rmtree(path)

    threading.Thread(target=delete, daemon=True).start()
