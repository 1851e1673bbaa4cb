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
from ....core.cache.bake_folder import Bake, Manifest, new_bake_name
from ....core.runtime.cluster.dispatch import Cluster, Ticket
from ....core.runtime.tasks import Errand
from ....core.solvers.registry import read_manifest
from ...bake import baking, blends, fingerprint, graph, retention, status, storage
from ...kinds import adapters
from ...sampling import own_physics
from ...scene import simulation

Span = tuple[int, int] | None
#: How long a lost worker's Blender may go on holding the bake.
_LOCK_SECONDS = 5


@dataclass(frozen=True)
class _Commission:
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
    """As `api.bake`, for targets that are `order.in_order`."""
    own_physics.require_found_by_copy(bpy.context.scene, ", or work without a scheduler")
    if not is_writable(project := storage.root().parent):
        raise InputError(f"Cannot write in {project}. Save the file where you can write.")
    for obj in targets:
        if not (resume and is_up_to_date(obj, frames)):
            with about(obj.name):
                simulation.require_editable(obj)
    # Only earlier ones count, so that two that read each other cannot wait for ever.
    waiting = {obj: graph.upstream(obj) & set(targets[:n]) for n, obj in enumerate(targets)}
    going: dict[Ticket, _Commission] = {}
    failure: ProcAnimError | None = None

    def start_those_ready(copies: ExitStack) -> None:
        ready = list(going.values())
        for obj, sources in list(waiting.items()):
            if any(s in waiting for s in sources) or any(each.obj in sources for each in ready):
                continue
            if not (resume and is_up_to_date(obj, frames)):
                commission = _commission(obj, resume)
                if any(each.bake == commission.bake for each in ready):
                    continue  # A duplicate of it is resuming the bake that they share.
                ready.append(commission)
                for notice in adapters.notices(obj):
                    notify(f"'{obj.name}': {notice}")
            del waiting[obj]
        if new := ready[len(going) :]:
            copy = copies.enter_context(blends.scratch_copy())  # With the sources' results in it.
            going.update({cluster.add(_errand(each, frames, copy)): each for each in new})

    with ExitStack() as cleanup:
        cleanup.callback(retention.sweep)
        cleanup.callback(_cancel, cluster, going)
        start_those_ready(cleanup)
        while going:
            ticket = cluster.wait(progress, notify)
            try:
                _receive(going.pop(ticket), ticket.error, notify)
                if failure is None:
                    start_those_ready(cleanup)
            except ProcAnimError as error:
                # As in a local bake nothing more is begun, but what is under way is not wasted.
                for unbegun in cluster.withdraw_waiting():
                    _adopt(going.pop(unbegun), cancelled=True)
                if going or failure:
                    notify(f"{error} Letting the bakes under way finish." if going else str(error))
                failure = failure or error
    if failure:
        raise failure


def _commission(obj: bpy.types.Object, resume: bool) -> _Commission:
    with about(obj.name):
        current = baking.prepare(obj)
        if resume and (attempt := status.unfinished(obj, current)):
            retention.let_go(attempt[0].folder)  # It is held here until the file is saved.
            return _Commission(obj, *attempt)
    return _Commission(obj, retention.create(new_bake_name(obj.name)), None)


def _errand(commission: _Commission, frames: Span, copy: Path) -> Errand:
    name, folder = commission.obj.name, commission.bake.folder.name
    return Errand(
        "blender.pipeline.cluster.bakes:fill",
        name,
        {"name": name, "frames": frames, "blend": bpy.data.filepath, "folder": folder},
        blend=str(copy),
        scene=bpy.context.scene.name,
        trusted=blends.is_trusted(),
        shared=[str(path) for path in fingerprint.files(commission.obj) if path.is_file()],
        shares_blend=True,
    )


def _receive(commission: _Commission, error: ProcAnimError | None, notify: Notifier) -> None:
    obj = commission.obj
    _adopt(commission, failed=error is not None)
    if error:
        raise error
    for remark in adapters.result_of(obj).remarks(obj):
        notify(f"'{obj.name}': {remark}")


def _cancel(cluster: Cluster, going: dict[Ticket, _Commission]) -> None:
    cluster.cancel()
    for commission in going.values():
        _adopt(commission, cancelled=True)


def _adopt(commission: _Commission, failed: bool = False, cancelled: bool = False) -> None:
    """Leave the object as a local bake that ended in this way would."""
    obj, bake = commission.obj, commission.bake
    manifest = read_manifest(bake)
    if (failed or cancelled) and manifest == commission.before:
        if manifest is None:
            bake.delete()
        return
    with about(obj.name):
        if manifest is None:
            raise ProcAnimError(
                f"its bake is not in {bake.folder}. Keep {storage.CACHE_FOLDER} on storage that "
                "every machine has at the same path."
            )
        if not retention.hold(bake) and failed:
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
    """The errand: bake an object of a copy of `blend` into `folder`, or go on with that bake."""
    obj = bpy.data.objects[name, None]
    bake = storage.locate(obj, folder)
    begun = read_manifest(bake) if bake else None
    if bake and begun:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not retention.hold(bake) and time.monotonic() < deadline:
            time.sleep(0.1)
        baking.take_over(obj, bake)
        if status.is_whole(bake) and adapters.result_of(obj).can_show(obj, folder):
            # It had finished, and only the message that said so was lost.
            bake.clear_job()
            progress(Progress(name, "baking", begun.finished, begun.finished))
            return
    span = (frames[0], frames[1]) if frames else None
    run = baking.BakeRun(obj, span, resume=begun is not None, on_behalf=(blend, folder))
    try:
        run.wait(progress)
    finally:
        run.stop()
