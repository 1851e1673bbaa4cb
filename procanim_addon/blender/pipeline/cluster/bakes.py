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
    """A bake that a worker has been asked to make. Each list has a group's members in order."""

    obj: bpy.types.Object  # The member that was asked for.
    members: list[bpy.types.Object]
    bakes: list[Bake]
    #: What each folder held beforehand, if it is being resumed.
    before: list[Manifest | None]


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
    if not is_writable(project := Path(bpy.data.filepath).parent):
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
            under_way = {member for each in ready for member in each.members}
            if obj not in waiting or any(s in waiting or s in under_way for s in sources):
                continue
            if not (resume and is_up_to_date(obj, frames)):
                remote = _remote_bake(obj, resume)
                if any(each.bakes == remote.bakes for each in ready):
                    continue  # A duplicate of it is resuming the bake that they share.
                ready.append(remote)
                baking.tell_notices(remote.members, notify)
                for member in remote.members:
                    waiting.pop(member, None)
            waiting.pop(obj, None)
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
    prints = baking.prepare(obj)
    with about(obj.name):
        attempt = status.unfinished(obj, prints[obj]) if resume else None
    if attempt and len(attempt[1].group or [obj]) != len(prints):
        raise InputError(f"'{obj.name}': {baking.CHANGED}")
    if attempt and (begun := status.of_one_solve(*attempt)):
        for bake, _ in begun:
            retention.unlock(bake.folder)  # It is held here until the file is saved.
        return _RemoteBake(obj, list(prints), [b for b, _ in begun], [made for _, made in begun])
    with about(obj.name):
        bakes = [retention.create(new_bake_name(member.name)) for member in prints]
    return _RemoteBake(obj, list(prints), bakes, [None for _ in bakes])


def _task(remote: _RemoteBake, frames: Span, copy: Path) -> Task:
    name = remote.obj.name
    folders = {o.name: b.folder.name for o, b in zip(remote.members, remote.bakes, strict=True)}
    return Task(
        entry_point(fill),
        name,
        {"name": name, "frames": frames, "blend": bpy.data.filepath, "folders": folders},
        blend=str(copy),
        scene=bpy.context.scene.name,
        trusted=blends.is_trusted(),
        shared=[str(path) for path in fingerprint.files(remote.obj) if path.is_file()],
        shares_blend=True,
    )


def _receive(remote: _RemoteBake, error: ProcAnimError | None, notify: Notifier) -> None:
    _adopt(remote, failed=error is not None)
    if error:
        raise error
    baking.tell_remarks(remote.members, notify)


def _cancel(cluster: Cluster, running: dict[Ticket, _RemoteBake]) -> None:
    cluster.cancel()
    for remote in running.values():
        _adopt(remote, cancelled=True)


def _adopt(remote: _RemoteBake, failed: bool = False, cancelled: bool = False) -> None:
    """Leave the objects as a local bake that ended in this way would."""
    has_checkpoint = remote.bakes[0].checkpoint.exists()
    for obj, bake, before in zip(remote.members, remote.bakes, remote.before, strict=True):
        _adopt_member(obj, bake, before, failed, cancelled, has_checkpoint)


def _adopt_member(
    obj: bpy.types.Object,
    bake: Bake,
    before: Manifest | None,
    failed: bool,
    cancelled: bool,
    has_checkpoint: bool,
) -> None:
    manifest = read_manifest(bake)
    if (failed or cancelled) and manifest == before:
        if manifest is None:
            bake.delete()
        return
    with about(obj.name):
        if manifest is None:
            raise ProcAnimError(
                f"its bake is not in {bake.folder}. Keep {storage.root()} on storage that "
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
            baking.settle(obj, bake, manifest, failed, cancelled, has_checkpoint)


def fill(
    progress: Reporter,
    notify: Notifier,
    name: str,
    frames: list[int] | None,
    blend: str,
    folders: dict[str, str],
) -> None:
    """Bake an object of a copy of `blend`, or resume that bake. A task.

    `folders` has the name of the bake of each member of its group.
    """
    obj = bpy.data.objects[name, None]
    members = [obj, *(bpy.data.objects[other, None] for other in folders if other != name)]
    located = {member: storage.locate(member, folders[member.name]) for member in members}
    begun = {member: bake for member, bake in located.items() if bake and read_manifest(bake)}
    resume = len(begun) == len(members)
    if resume:
        deadline = time.monotonic() + _LOCK_SECONDS
        for member, bake in begun.items():
            while not retention.lock(bake) and time.monotonic() < deadline:
                time.sleep(0.1)
            baking.take_over(member, bake)
        unfinished = [member for member, bake in begun.items() if not _is_finished(member, bake)]
        if not unfinished:  # Only the message that said so was lost.
            for bake in begun.values():
                bake.clear_job()
            done = status.status(obj).frames_done
            progress(Progress(name, "baking", done, done))
            return
        obj = unfinished[0]
    span = (frames[0], frames[1]) if frames else None
    run_to_end(baking.BakeRun(obj, span, resume, on_behalf=(blend, folders)), progress)


def _is_finished(obj: bpy.types.Object, bake: Bake) -> bool:
    return status.is_whole(bake) and adapters.result_of(obj).can_show(obj, bake.folder.name)
