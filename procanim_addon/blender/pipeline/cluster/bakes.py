"""Bakes simulations side by side, each as soon as its sources are baked.

The folder of each bake is chosen here. A worker fills it from a copy of the file, another worker
resumes it if that one is lost, and the open file adopts it. No worker ever saves a .blend.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import bpy

from ....core.base.errors import InputError, ProcAnimError, about
from ....core.base.files import is_writable
from ....core.base.progress import Notifier, Progress, Reporter
from ....core.cache.bake_folder import Bake, new_bake_name
from ....core.cache.manifest import Manifest
from ....core.runtime.cluster.dispatch import Cluster, Ticket
from ....core.runtime.runs import run_to_end
from ....core.runtime.tasks import Task, entry_point
from ....core.solvers.registry import read_manifest
from ...bake import baking, blends, fingerprint, graph, retention, status, storage
from ...kinds import adapters
from ...sampling import own_physics
from ...scene import simulation

Span = tuple[int, int] | None
#: How long a lost worker's Blender may go on holding the bake.
_LOCK_SECONDS = 5


@dataclass(frozen=True)
class _RemoteBake:
    """A bake that a worker has been asked to make."""

    obj: bpy.types.Object
    bake: Bake
    #: What the folder held beforehand, if it is being resumed.
    before: Manifest | None


def bake(
    cluster: Cluster,
    targets: list[bpy.types.Object],
    resume: bool,
    frames: Span,
    is_up_to_date: Callable[[bpy.types.Object, Span], bool],
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Bake on a cluster as `api.bake` does here. `targets` are in the order of `graph.in_order`."""
    own_physics.require_found_by_copy(bpy.context.scene, ", or work without a scheduler")
    if not is_writable(project := storage.root().parent):
        raise InputError(f"Cannot write in {project}. Save the file where you can write.")
    for obj in targets:
        if not (resume and is_up_to_date(obj, frames)):
            with about(obj.name):
                simulation.require_editable(obj)
    # Only earlier ones count, so that two that read each other cannot wait for ever.
    waiting = {obj: graph.upstream(obj) & set(targets[:n]) for n, obj in enumerate(targets)}
    running: dict[Ticket, _RemoteBake] = {}
    failure: ProcAnimError | None = None

    def start_those_ready(copies: ExitStack) -> None:
        ready = list(running.values())
        for obj, sources in list(waiting.items()):
            if any(s in waiting for s in sources) or any(each.obj in sources for each in ready):
                continue
            if not (resume and is_up_to_date(obj, frames)):
                remote = _remote_bake(obj, resume)
                if any(each.bake == remote.bake for each in ready):
                    continue  # A duplicate of it is resuming the bake that they share.
                ready.append(remote)
                for notice in adapters.notices(obj):
                    notify(f"'{obj.name}': {notice}")
            del waiting[obj]
        if new := ready[len(running) :]:
            copy = copies.enter_context(blends.scratch_copy())  # With the sources' results in it.
            running.update({cluster.add(_task(each, frames, copy)): each for each in new})

    with ExitStack() as cleanup:
        cleanup.callback(retention.sweep)
        cleanup.callback(_cancel, cluster, running)
        start_those_ready(cleanup)
        while running:
            ticket = cluster.wait(progress, notify)
            try:
                _receive(running.pop(ticket), ticket.error, notify)
                if failure is None:
                    start_those_ready(cleanup)
            except ProcAnimError as error:
                # As in a local bake nothing more is begun, but what is under way is not wasted.
                for unbegun in cluster.withdraw_waiting():
                    _adopt(running.pop(unbegun), cancelled=True)
                if running or failure:
                    notify(
                        f"{error} Letting the bakes under way finish." if running else str(error)
                    )
                failure = failure or error
    if failure:
        raise failure


def _remote_bake(obj: bpy.types.Object, resume: bool) -> _RemoteBake:
    with about(obj.name):
        current = baking.prepare(obj)
        if resume and (attempt := status.unfinished(obj, current)):
            retention.unlock(attempt[0].folder)  # It is held here until the file is saved.
            return _RemoteBake(obj, *attempt)
    return _RemoteBake(obj, retention.create(new_bake_name(obj.name)), None)


def _task(remote: _RemoteBake, frames: Span, copy: Path) -> Task:
    name, folder = remote.obj.name, remote.bake.folder.name
    return Task(
        entry_point(fill),
        name,
        {"name": name, "frames": frames, "blend": bpy.data.filepath, "folder": folder},
        blend=str(copy),
        scene=bpy.context.scene.name,
        trusted=blends.is_trusted(),
        shared=[str(path) for path in fingerprint.files(remote.obj) if path.is_file()],
        shares_blend=True,
    )


def _receive(remote: _RemoteBake, error: ProcAnimError | None, notify: Notifier) -> None:
    obj = remote.obj
    _adopt(remote, failed=error is not None)
    if error:
        raise error
    for remark in adapters.result_of(obj).remarks(obj):
        notify(f"'{obj.name}': {remark}")


def _cancel(cluster: Cluster, running: dict[Ticket, _RemoteBake]) -> None:
    cluster.cancel()
    for remote in running.values():
        _adopt(remote, cancelled=True)


def _adopt(remote: _RemoteBake, failed: bool = False, cancelled: bool = False) -> None:
    """Leave the object as a local bake that ended in this way would."""
    obj, bake = remote.obj, remote.bake
    manifest = read_manifest(bake)
    if (failed or cancelled) and manifest == remote.before:
        if manifest is None:
            bake.delete()
        return
    with about(obj.name):
        if manifest is None:
            raise ProcAnimError(
                f"its bake is not in {bake.folder}. Keep {storage.CACHE_FOLDER} on storage that "
                "every machine has at the same path."
            )
        if not retention.lock(bake) and failed:
            return  # It was refused, because another Blender is working on it.
        adapters.of(obj).ensure_playback(obj)
        baking.take_over(obj, bake)
        try:
            if not (failed or cancelled):
                adapters.result_of(obj).deliver(obj, bake)
        finally:
            baking.settle(obj, bake, manifest, failed, cancelled)


def fill(
    progress: Reporter,
    notify: Notifier,
    name: str,
    frames: list[int] | None,
    blend: str,
    folder: str,
) -> None:
    """Bake an object of a copy of `blend` into `folder`, or resume that bake. A task."""
    obj = bpy.data.objects[name, None]
    bake = storage.locate(obj, folder)
    begun = read_manifest(bake) if bake else None
    if bake and begun:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not retention.lock(bake) and time.monotonic() < deadline:
            time.sleep(0.1)
        baking.take_over(obj, bake)
        if status.is_whole(bake) and adapters.result_of(obj).can_show(obj, folder):
            # It had finished, and only the message that said so was lost.
            bake.clear_job()
            progress(Progress(name, "baking", begun.finished, begun.finished))
            return
    span = (frames[0], frames[1]) if frames else None
    run = baking.BakeRun(obj, span, resume=begun is not None, on_behalf=(blend, folder))
    run_to_end(run, progress)
