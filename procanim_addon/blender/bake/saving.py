"""Saves a command's work into the .blend that it opened, and never over anyone else's save.

It saves beside the file and then renames, after a last check that nobody else has saved. If someone
has, a second Blender puts the bakes into their version.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy

from ...core.base.errors import ProcAnimError, about, reason
from ...core.base.files import InUse, Lock, discard, is_writable, link_or_copy, replace
from ...core.base.progress import Notifier, Reporter, ignore
from ...core.cache.bake_folder import Bake
from ...core.runtime.tasks import Task, entry_point
from ..base import cache_location, file_stamps
from ..base.scenes import scene_of
from ..scene import simulation
from . import blends, executor, file_events, graph, status, storage, takes
from .fingerprint import fingerprint
from .handlers import scratch_save

#: Each lost try is another job's save, so this is how many jobs may finish at the same moment.
_MERGE_TRIES = 100


def save() -> None:
    """Save the open file, or refuse to if someone else has saved it since it was opened."""
    if not _save_if_unchanged():
        raise ProcAnimError(
            f"{bpy.data.filepath} was saved by someone else meanwhile, and is left as they saved "
            "it. Run the command again."
        )


def save_bakes(notify: Notifier, redo: Task | None = None) -> list[str]:
    """Save the bakes made since the file was opened, if there are any or `redo` is given.

    `redo` repeats whatever else the caller has changed, and is given the new names of simulations
    that have been `renamed`. If someone else has saved the file, a
    second Blender opens their version, runs `redo`, puts the bakes in and saves that. Returns the
    names of the simulations whose bakes their edits have put out of date.
    """
    baked = storage.with_unsaved_bakes()
    if not (baked or redo) or _save_if_unchanged():
        return []
    blend = bpy.data.filepath
    bakes = {
        obj.name: [storage.on_disk(obj)[0], obj.procanim.bake, obj.procanim.spare]
        for obj in graph.in_order(baked)
    }
    others = [obj.name for obj in simulation.all_simulations() if obj not in baked]
    homes = {obj.name: obj.procanim.home or str(storage.root()) for obj in baked}
    arguments = {"bakes": bakes, "homes": homes, "others": others, "redo": redo and asdict(redo)}
    task = Task(entry_point(merge), Path(blend).name, arguments, blend, trusted=blends.is_trusted())
    for _ in range(_MERGE_TRIES):
        try:
            stale = executor.run_locally(task, ignore, notify)
        except ProcAnimError as error:
            raise ProcAnimError(
                f"{blend} was saved by someone else meanwhile, and is left as they saved it. "
                f"The bakes are kept as takes, but cannot be added to it: {error}"
            ) from None
        if stale is not None:
            return stale
    raise ProcAnimError(f"{blend} keeps being saved by others. Open it to take up the bakes.")


def merge(
    bakes: dict[str, list[str]],
    homes: dict[str, str],
    others: list[str],
    redo: dict[str, Any] | None,
    progress: Reporter,
    notify: Notifier,
) -> list[str] | None:
    """Put bakes into the open file and save it. Returns None if someone saved it yet again.

    This is the task that `save_bakes` runs in a second Blender.

    `bakes` has each object's bake as the job found it, and its bake and spare now. `homes` has
    their cache folder, which the file may have changed since. `others` are the simulations that the
    job did not bake.
    """
    notes = [f"{bpy.data.filepath} was saved meanwhile, so the bakes go into that."]
    bpy.context.view_layer.update()
    found: dict[str, bpy.types.Object] = {}
    for name, (before, bake, _) in bakes.items():
        taken = {*others, *bakes, *(obj.name for obj in found.values())} - {name}
        if obj := _find(name, before, Bake(Path(homes[name], bake)), taken):
            found[name] = obj
        else:
            notes.append(f"'{name}' is no longer in it. Its bake stays as the take {bake}.")
    if redo:
        redo["arguments"]["renamed"] = {name: obj.name for name, obj in found.items()}
        executor.perform(Task(**redo), progress, notes.append)
    for name, obj in found.items():
        before, bake, spare = bakes[name]
        if obj.procanim.bake not in (before, bake) and status.status(obj).state == status.BAKED:
            notes.append(f"'{name}' has another bake by now. This one stays as the take {bake}.")
        else:
            obj.procanim.home = homes[name]
            _place(obj, bake, spare)
    bpy.context.view_layer.update()
    stale = [n for n, obj in found.items() if status.status(obj).state == status.OUT_OF_DATE]
    notes += [f"'{name}' was changed while it baked, so it is out of date." for name in stale]
    if (redo or found) and not _save_if_unchanged():
        return None
    for note in notes:
        notify(note)
    return stale


def _find(name: str, before: str, bake: Bake, taken: set[str]) -> bpy.types.Object | None:
    """Find the simulation that a bake was made for. It may be renamed, and its name reused."""
    manifest = storage.readable_manifest(bake)
    if manifest is None:
        return None

    def match_score(obj: bpy.types.Object) -> tuple[bool, bool, bool]:
        is_current = status.is_current(obj, manifest, fingerprint(obj))
        return is_current, bool(before) and obj.procanim.bake == before, obj.name == name

    alike = [
        obj
        for obj in simulation.all_simulations()
        if obj.procanim.kind == manifest.kind
        if not simulation.is_linked(obj) and obj.name not in taken
    ]
    best = max(alike, key=match_score, default=None)
    is_lone = len(alike) == 1 and alike[0].procanim.bake == before
    return best if best and (is_lone or any(match_score(best))) else None


def _place(obj: bpy.types.Object, bake: str, spare: str) -> None:
    with about(obj.name), bpy.context.temp_override(scene=scene_of(obj)):
        takes.play(obj, storage.locate(obj, bake) or Bake(storage.root() / bake), spare)


def _save_if_unchanged() -> bool:
    """Save the open file, or return False if someone else has saved it since it was opened.

    A large file takes a while, so it is written beside the target, and checked again before the
    rename.
    """
    blend = bpy.data.filepath
    target = Path(os.path.realpath(blend))
    if not file_stamps.is_unchanged(target):
        return False
    if not (is_writable(target) and is_writable(target.parent)):
        raise ProcAnimError(f"Cannot save {blend}, which is read-only. Allow writing to it.")
    new = target.with_name(f"{cache_location.SCRATCH_PREFIX}save-{secrets.token_hex(4)}.blend")
    file_events.before_save(blend)
    try:
        with scratch_save():
            bpy.ops.wm.save_as_mainfile(filepath=str(new), copy=True, relative_remap=False)
        with _save_lock(target):
            if not file_stamps.is_unchanged(target):
                return False
            _back_up(target)
            with contextlib.suppress(OSError):  # Some network drives have no permissions.
                shutil.copymode(target, new)
            replace(new, target)
            file_stamps.note(target)
    except InUse:
        raise
    except (OSError, RuntimeError) as error:
        raise ProcAnimError(
            f"Cannot save {blend}. Make room or allow writing. {reason(error)}"
        ) from None
    finally:
        discard(new)
    file_events.after_save(blend)
    return True


@contextlib.contextmanager
def _save_lock(blend: Path) -> Iterator[None]:
    """Keep other jobs from replacing the file. The lock file lasts only as long as that."""
    path = blend.with_name(f".{blend.name}.procanim-lock")
    lock = Lock(path)
    while True:
        with contextlib.suppress(FileNotFoundError):  # Its last holder has just deleted it.
            path.touch()
            before = path.stat()
            if lock.acquire() and os.path.samestat(before, path.stat()):
                break
        lock.release()
        time.sleep(0.02)
    try:
        yield
    finally:
        if sys.platform == "win32":  # It deletes no open file, so none that another job has locked.
            lock.release()
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()


def _back_up(blend: Path) -> None:
    """Keep earlier versions as .blend1 and so on, as Blender's Save Versions asks."""
    count = bpy.context.preferences.filepaths.save_version
    versions = [blend.with_name(f"{blend.name}{number}") for number in range(count, 0, -1)]
    for older, newer in itertools.pairwise(versions):
        if newer.exists():
            replace(newer, older)
    if versions:
        link_or_copy(blend, versions[-1])
