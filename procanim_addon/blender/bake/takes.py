"""Lists, plays and adopts takes: all the bakes of a simulation that are on disk."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import bpy

from ...core.base.errors import InputError, ProcAnimError
from ...core.base.resources import format_size
from ...core.cache.bake_folder import Bake
from ...core.cache.manifest import Manifest
from ..base import cache_location
from ..kinds import adapters
from ..scene import simulation
from . import graph, groups, retention, status, storage
from .fingerprint import fingerprint, matches

#: How a message says that Clean Up would make room. The panel shows that button beside it.
CLEAN_UP_OFFER = "Clean Up Takes, or `procanim clean`, lists them for deleting."
#: For so long an autosave of an untitled file may want its bakes back.
_RECOVERY_SECONDS = 7 * 24 * 3600

Error = TypeVar("Error", bound=ProcAnimError)


@dataclass(frozen=True)
class Take:
    """One bake on disk, as the API and the sidebar list it."""

    name: str
    folder: Path
    object: str  # The simulation's name when it was baked.
    created: datetime
    size: int  # Bytes.
    frame_start: int
    frame_end: int
    frames_done: int
    #: An object of the open file plays it, or keeps it to fall back on.
    in_use: bool
    #: The saved files that are known to use it. Copies and archived versions may not be known.
    used_by: tuple[Path, ...] = ()

    @property
    def unused(self) -> bool:
        """Whether Clean Up proposes to delete it."""
        return not (self.in_use or self.used_by)

    @property
    def date(self) -> str:
        return f"{self.created:%Y-%m-%d %H:%M:%S}"


def _described(bake: Bake, in_use: set[str], find_users: bool) -> Take:
    """Describe a bake. One whose bake.json is damaged has no frames, but can be cleaned up."""
    manifest, name = storage.readable_manifest(bake), bake.folder.name
    created = manifest.created if manifest else bake.folder.stat().st_mtime
    return Take(
        name,
        bake.folder,
        (manifest and manifest.owner) or name.rpartition("-")[0],
        datetime.fromtimestamp(created).astimezone(),
        sum(bake.sizes().values()),
        manifest.frame_start if manifest else 0,
        manifest.frame_end if manifest else 0,
        manifest.of_range(status.frames_done(bake, manifest)) if manifest else 0,
        name in in_use,
        tuple(retention.users(bake)) if find_users else (),
    )


def _listed(bakes: Iterable[Bake], find_users: bool) -> list[Take]:
    in_use, found = storage.named_by_objects() | storage.writing.keys(), []
    for bake in dict.fromkeys(bakes):
        with contextlib.suppress(OSError, ProcAnimError):  # Just deleted, or a newer ProcAnim's.
            storage.usable_manifest(bake)
            if bake.sizes() and (bake.folder.name in in_use or not retention.is_busy(bake)):
                found.append(_described(bake, in_use, find_users))
    return sorted(found, key=lambda take: take.created, reverse=True)


def of(obj: bpy.types.Object, find_users: bool = True) -> list[Take]:
    """Return a simulation's takes, newest first. Finding their users may read .blend files."""
    own = storage.bakes_of(obj)
    others = storage.named_by_objects()
    for bake in storage.bakes_under(storage.roots_of(obj)):
        manifest = None if bake.folder.name in others else storage.readable_manifest(bake)
        if manifest and status.is_take_of(obj, bake, manifest):
            own.append(bake)
    return _listed(own, find_users)


def of_project(find_users: bool = True) -> list[Take]:
    """Return all takes in the file's cache folders, and those that untitled files left long ago."""
    named = storage.named_by_objects()

    def is_ours_or_abandoned(bake: Bake) -> bool:
        manifest = storage.readable_manifest(bake)
        is_old = manifest is not None and time.time() - manifest.created > _RECOVERY_SECONDS
        return is_old or (not bpy.data.filepath and bake.folder.name in named)

    own = storage.bakes_under(storage.roots()) if bpy.data.filepath else []
    untitled = filter(is_ours_or_abandoned, storage.bakes_under(cache_location.untitled_roots()))
    return _listed([*own, *untitled], find_users)


def with_clean_up_offer(error: Error) -> Error:
    """Add to a message about a full disk how much deleting unused takes would give back."""
    if size := sum(take.size for take in of_project() if take.unused):
        return type(error)(f"{error} Unused takes hold {format_size(size)}: {CLEAN_UP_OFFER}")
    return error


def next_lineage(obj: bpy.types.Object) -> str:
    """Return the lineage of the object's next bake. One of two duplicates starts its own."""
    others = (other for other in simulation.all_simulations() if other != obj)
    is_shared = any(other.procanim.bake == obj.procanim.bake for other in others)
    return "" if is_shared else status.lineage(storage.playing(obj))


def play(obj: bpy.types.Object, bake: Bake, spare: str = "") -> None:
    """Make a bake that is on disk the one that the object plays. Those that it had stay."""
    result = adapters.result_of(obj)
    if not result.can_show(obj, bake.folder.name):
        if not status.is_whole(bake):
            raise InputError(f"the take {bake.folder.name} has no motion. Choose a finished one.")
        result.deliver(obj, bake)
    adapters.of(obj).ensure_playback(obj)
    for earlier in storage.bakes_of(obj):
        retention.keep(earlier)
    storage.assign(obj, bake.folder.name, spare)
    adapters.result_of(obj).reload(obj)


def of_group(obj: bpy.types.Object, name: str) -> dict[bpy.types.Object, str]:
    """Return one of an object's takes, and those of its partners that were solved with that."""
    found, bake = {obj: name}, storage.locate(obj, name)
    manifest = storage.readable_manifest(bake)
    if bake and manifest and manifest.group:
        others = {b: storage.readable_manifest(b) for b in bake.solved_with(manifest) if b != bake}
        for partner in groups.partners(obj):
            for other, made in others.items():
                is_free = other.folder.name not in found.values()
                if made and is_free and _is_or_was_its(partner, other, made):
                    found.setdefault(partner, other.folder.name)
    return found


def _is_or_was_its(obj: bpy.types.Object, bake: Bake, manifest: Manifest) -> bool:
    return bake.folder.name in storage.names(obj) or status.is_take_of(obj, bake, manifest)


def dismiss_unclaimed(obj: bpy.types.Object) -> None:
    """Dismiss the object's unclaimed bakes, now that the user has chosen what it plays."""
    unclaimed = [each for each in retention.unclaimed() if each[1].kind == obj.procanim.kind]
    current = fingerprint(obj) if unclaimed else ""
    for bake, manifest in unclaimed:
        is_its_own = status.is_take_of(obj, bake, manifest) or matches(obj, manifest, current)
        is_anothers = manifest.owner != obj.name and manifest.owner in bpy.data.objects
        if is_its_own and not is_anothers and not bake.is_locked():
            retention.dismiss(bake)


def adopt_unclaimed(objects: list[bpy.types.Object]) -> None:
    """Give each simulation that is not up to date a finished, unclaimed bake of its inputs."""
    waiting = [
        obj
        for obj in objects
        if not simulation.is_linked(obj) and obj.procanim.bake not in storage.writing
    ]
    finished = [
        (bake, manifest)
        for bake, manifest in (retention.unclaimed() if waiting else ())
        if manifest.complete and not bake.is_locked()
    ]
    if not finished:
        return
    bpy.context.view_layer.update()  # Some stored values settle on their first evaluation.
    finished.sort(key=lambda each: each[1].created, reverse=True)
    with contextlib.suppress(ProcAnimError):  # The panel says what is wrong with the scene.
        waiting = graph.in_order(waiting)
    for obj in waiting:
        with contextlib.suppress(ProcAnimError):
            _adopt(obj, [each for each in finished if each[1].kind == obj.procanim.kind])


def _adopt(obj: bpy.types.Object, finished: list[tuple[Bake, Manifest]]) -> None:
    if not finished or status.status(obj).state == status.BAKED:
        return
    current = fingerprint(obj)
    # Of two simulations with the same inputs, each gets its own.
    for bake, manifest in sorted(finished, key=lambda each: each[1].owner != obj.name):
        if status.is_current(obj, manifest, current) and status.is_whole(bake):
            play(obj, bake)
            return
