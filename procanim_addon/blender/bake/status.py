"""Works out the state of a simulation's bake from the disk, each time that it is asked.

An object stores no state, only the names of its bake and of one spare.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from ...core.cache.bake_folder import Bake, name_hint
from ...core.cache.manifest import Manifest
from ..kinds import adapters
from ..scene import simulation
from . import graph, groups, memo, retention, storage
from .fingerprint import fingerprint, matches

NOT_BAKED, BAKING, PARTLY_BAKED = "not baked", "baking", "partly baked"
BAKED, OUT_OF_DATE, CACHE_MISSING = "baked", "out of date", "cache missing"


@dataclass(frozen=True)
class Status:
    """The state of a simulation's bake, and what can be done about it."""

    state: str
    frame_start: int
    frame_end: int
    frames_done: int = 0
    folder: Path | None = None
    size: int = 0  # Bytes.
    #: There is an unfinished bake, and it was made from the present inputs.
    can_resume: bool = False
    #: An unfinished re-bake is playing, and the complete bake before it is still there.
    can_restore: bool = False
    #: The name of a newer, finished take that the file never saved, for `use_take`.
    offered_take: str = ""
    #: The names of the other objects that it is solved together with.
    solved_with: tuple[str, ...] = ()


def frames_done(bake: Bake, manifest: Manifest) -> int:
    return len(frames_on_disk(bake, manifest))


def frames_on_disk(bake: Bake, manifest: Manifest) -> set[int]:
    """Return the finished frames that are still on disk, going mostly by file sizes."""
    if not bake.has_statics(manifest):
        return set()  # No frame plays without them.
    sizes = bake.sizes()
    done = set(manifest.frames[: manifest.finished])
    for stem in manifest.stems():
        by_frame = {frame: sizes.get(bake.frame_path(stem, frame).name, 0) for frame in done}
        # Files can differ in length, so only the odd ones out are opened.
        usual = max(by_frame.values(), default=0)
        done = {f for f, n in by_frame.items() if n and (n == usual or bake.has_frame(manifest, f))}
    return done


def is_whole(bake: Bake | None) -> bool:
    """Return whether a bake is complete and all its files are there."""
    manifest = storage.readable_manifest(bake)
    return bool(bake and manifest and frames_done(bake, manifest) == len(manifest.frames))


def content_hash(manifest: Manifest) -> str:
    """Return a hash of all that went into a bake. Equal hashes mean equal frames."""
    hashes = "".join([manifest.job_hash, *manifest.chunk_hashes])
    return hashlib.sha256(hashes.encode()).hexdigest()[:16]


def is_current(obj: bpy.types.Object, manifest: Manifest, current: str) -> bool:
    """Return whether a bake was made from the present inputs, whose fingerprint is `current`."""
    return matches(obj, manifest, current) and _has_read_what_plays(obj, manifest, {obj})


def _has_read_what_plays(
    obj: bpy.types.Object, manifest: Manifest, seen: set[bpy.types.Object]
) -> bool:
    """Return whether a bake, and each bake upstream of it, read the bakes that now play.

    No fingerprint knows of a source that was baked for other frames, or by another release.
    """
    for source in graph.sources(obj, graph.CACHED) if manifest.reads else ():
        playing = storage.readable_manifest(storage.playing(source))
        if playing is None or not playing.complete:
            continue
        if not any(read.endswith(content_hash(playing)) for read in manifest.reads):
            return False
        if source not in seen:
            seen.add(source)
            if not _has_read_what_plays(source, playing, seen):
                return False
    return True


def unfinished(obj: bpy.types.Object, current: str) -> tuple[Bake, Manifest] | None:
    """Return the object's newest bake if it is unfinished. `current` is its fingerprint."""
    return _unfinished(obj, current, retention.unclaimed())


def _unfinished(
    obj: bpy.types.Object, current: str, unclaimed: list[tuple[Bake, Manifest]]
) -> tuple[Bake, Manifest] | None:
    candidates = [(b, made) for b in storage.bakes_of(obj) if (made := storage.usable_manifest(b))]
    candidates += [
        (bake, manifest)
        for bake, manifest in unclaimed
        if not manifest.complete and matches(obj, manifest, current)
    ]
    newest = max(candidates, key=lambda candidate: candidate[1].created, default=None)
    if newest is None:
        return None
    is_done = is_whole(newest[0]) and adapters.result_of(obj).can_show(obj, newest[0].folder.name)
    return None if is_done else newest


def of_one_solve(bake: Bake, manifest: Manifest) -> list[tuple[Bake, Manifest]]:
    """Return the bakes of all members of a bake's job, or none if one has been deleted."""
    if not manifest.group:
        return [(bake, manifest)]
    found = [(each, storage.readable_manifest(each)) for each in bake.solved_with(manifest)]
    present = [(each, made) for each, made in found if made and made.group == manifest.group]
    return present if len(present) == len(found) else []


def lineage(bake: Bake | None) -> str:
    """Return the name that all takes of one simulation share: that of the first one's folder."""
    manifest = storage.readable_manifest(bake)
    return manifest.lineage or bake.folder.name if bake and manifest else ""


def is_take_of(obj: bpy.types.Object, bake: Bake, manifest: Manifest) -> bool:
    """Return whether a bake has the object's lineage, or this file made it under its name."""
    if manifest.kind != obj.procanim.kind:
        return False
    if (manifest.lineage or bake.folder.name) == lineage(storage.playing(obj)):
        return True
    # Format 1 has the object's name only as the folder's.
    hinted = not manifest.owner and bake.folder.name.startswith(f"{name_hint(obj.name)}-")
    return (hinted or manifest.owner == obj.name) and retention.made_by_this_file(manifest)


def _offered_take(
    obj: bpy.types.Object, playing: Manifest | None, unclaimed: list[tuple[Bake, Manifest]]
) -> str:
    """Return the name of the newest finished, unclaimed take that is newer than `playing`."""
    newer = (
        (manifest.created, bake.folder.name)
        for bake, manifest in unclaimed
        if manifest.complete and manifest.created > (playing.created if playing else 0)
        if is_take_of(obj, bake, manifest) and is_whole(bake) and not bake.is_locked()
    )
    return max(newer, default=(0, ""))[1]


@memo.unchanging()
def status(obj: bpy.types.Object) -> Status:
    partners = sorted(other.name for other in groups.partners(obj))
    return replace(_own_status(obj), solved_with=tuple(partners))


def _own_status(obj: bpy.types.Object) -> Status:
    current, result = fingerprint(obj), adapters.result_of(obj)
    bake = storage.playing(obj)
    manifest = storage.playing_manifest(obj)
    baking = obj.procanim.bake in storage.writing
    unclaimed = [] if baking else retention.unclaimed()
    attempt = None if baking else _unfinished(obj, current, unclaimed)
    can_resume = bool(attempt and is_current(obj, attempt[1], current) and of_one_solve(*attempt))
    offered = "" if simulation.is_linked(obj) else _offered_take(obj, manifest, unclaimed)
    if bake is None:
        start, end = simulation.frame_range(obj)
        return Status(NOT_BAKED, start, end, can_resume=can_resume, offered_take=offered)

    done = frames_done(bake, manifest) if manifest else 0
    if baking:
        state = BAKING
    elif not result.can_show(obj, bake.folder.name):  # Its action is gone, or never arrived.
        state, done = PARTLY_BAKED if result.delivered(obj) else NOT_BAKED, 0
    elif manifest is None or (manifest.finished and not done):
        state = CACHE_MISSING
    elif (obj.session_uid, bake.folder.name) in storage.session.refuted:
        state = OUT_OF_DATE
    elif not is_current(obj, manifest, current) and not simulation.is_linked(obj):
        state = OUT_OF_DATE  # Never a link, which was baked in another scene.
    else:
        state = BAKED if done == len(manifest.frames) else PARTLY_BAKED
    start, end = (
        (manifest.frame_start, manifest.frame_end) if manifest else simulation.frame_range(obj)
    )
    spare = obj.procanim.spare
    can_restore = (
        not baking and result.can_show(obj, spare) and is_whole(storage.locate(obj, spare))
    )
    size, done = sum(bake.sizes().values()), manifest.of_range(done) if manifest else 0
    return Status(state, start, end, done, bake.folder, size, can_resume, can_restore, offered)


def free(obj: bpy.types.Object) -> dict[Bake, list[Path]]:
    """Withdraw the result and delete the bakes. Returns those that stay, with their users."""
    attempt = unfinished(obj, fingerprint(obj))
    adapters.result_of(obj).withdraw(obj)
    return retention.free(obj, also=[attempt[0]] if attempt else [])


def out_of_date_notes(obj: bpy.types.Object, doing: str) -> list[str]:
    """Return a warning if the bake is out of date. `doing` names its use, such as "packing"."""
    if status(obj).state != OUT_OF_DATE:
        return []
    return [f"'{obj.name}' has changed since it was baked; {doing} the bake as it is."]
