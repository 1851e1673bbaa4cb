"""The bakes of a wedge's copy of a file: which it needs, and which it can take over.

All of this changes the open file, so it is for a task's Blender only.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import bpy

from ....core.base import identity
from ....core.base.errors import InputError
from ....core.cache.bake_folder import Bake, bakes_in, is_bake_name
from ....core.solvers import group
from ....core.solvers.kind import Product
from ...bake import blends, file_events, graph, retention, status, storage
from ...bake.fingerprint import fingerprint, matches
from ...bake.handlers import scratch_save
from ...bake.jobs import sampler
from ...base import cache_location, dependencies, timeline
from ...base.scenes import scene_of
from ...kinds import adapters
from ...nodes import playback
from ...scene import simulation
from ..film import bakes as shot_bakes

Span = tuple[int, int]


def needed(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Return the simulations that show or that move what shows, in the order of baking."""
    return [obj for obj in shot_bakes.needed(scene) if not simulation.is_linked(obj)]


def _own() -> list[bpy.types.Object]:
    return [obj for obj in simulation.all_simulations() if not simulation.is_linked(obj)]


def is_retimed(obj: bpy.types.Object) -> bool:
    """Return whether a bake may play ahead of the scene, and so need later frames."""
    modifier = playback.modifier_of(obj)
    return modifier is not None and any(
        playback.get_input(modifier, label) != plain
        or dependencies.is_animated(obj, playback.input_path(modifier, label))
        for label, plain in (("Time Offset", 0), ("Speed", 1))
    )


def span(obj: bpy.types.Object, frames: range, whole: bool) -> Span:
    """Return the range to bake for these frames: from the object's start, and no further."""
    start, end = simulation.range_to_show(obj, frames[0], frames[-1])
    if whole or not simulation.can_stop_early(obj):
        return start, end
    # Motion blur looks one frame on.
    _, last = timeline.covering(scene_of(obj), frames[0], frames[-1] + 1)
    return start, max(start, min(end, last))


def is_ready(obj: bpy.types.Object, wanted: Span) -> bool:
    """Return whether the object has an up-to-date bake that covers this range."""
    now = status.status(obj)
    return now.state == status.BAKED and now.frame_start == wanted[0] <= wanted[1] <= now.frame_end


def can_resume(obj: bpy.types.Object, wanted: Span) -> bool:
    attempt = status.unfinished(obj, fingerprint(obj)) if status.status(obj).can_resume else None
    return attempt is not None and (attempt[1].frame_start, attempt[1].frame_end) == wanted


def _bakes(folders: Iterable[Path]) -> list[Bake]:
    return [Bake(folder) for folder in sorted(folders) if is_bake_name(folder.name)]


def _is_beside(bake: Bake) -> bool:
    return identity.same(bake.folder.parent, storage.root())


def earlier(obj: bpy.types.Object, wanted: Span, variants: Path) -> Bake | None:
    """Return a complete bake of the object as it now is, if any of a wedge's variants has one."""
    if not adapters.result_of(obj).plays_from_cache:  # Only a bake delivers it.
        return None
    current, found = fingerprint(obj), _bakes(variants.glob(f"*/{cache_location.CACHE_FOLDER}/*"))
    for bake in sorted(found, key=lambda bake: not _is_beside(bake)):
        made = storage.readable_manifest(bake)
        if made and made.kind == obj.procanim.kind and matches(obj, made, current):
            covers = made.frame_start == wanted[0] and made.frame_end >= wanted[1]
            if covers and status.is_whole(bake):
                return bake
    return None


def take_over(obj: bpy.types.Object, bake: Bake) -> None:
    """Hard-link a bake into the open file's cache, and play it."""
    with suppress(FileNotFoundError):  # Its variant has just done with it.
        bake.copy_to(Bake(storage.root() / bake.folder.name))
        storage.assign(obj, bake.folder.name)


def disk_for(obj: bpy.types.Object, wanted: Span) -> int:
    """Return the bytes that a bake would take. Raise if it would be refused at its start."""
    graph.require_acyclic([obj])
    bpy.context.view_layer.update()
    try:
        with sampler(obj, estimate=True) as sample:
            job = sample.job(*wanted)
            sample.first_chunk(job)
            own = group.member_jobs(job)[sample.objects.index(obj)]
    except InputError:
        if graph.sources(obj, [Product.SURFACE]):
            return 0  # A surface may have faces only once it is baked, so the bake will tell.
        raise
    _, disk = simulation.kind_of(obj).needs(own, wanted[1] - wanted[0] + 1)
    return disk


def present_size() -> int:
    """Return the bytes of the open file's own bakes."""
    located = (storage.locate(obj, name) for obj in _own() for name in storage.names(obj))
    return sum(sum(bake.sizes().values()) for bake in located if bake)


def move_to(blend: Path) -> None:
    """Save the open file as `blend`, with its own hard links to its bakes. Nothing is deleted."""
    for obj in _own():
        file_events.copy_bakes(obj, cache_location.beside(str(blend)))
    cache_location.choose(cache_location.Location())  # A wedge's folder holds all of it.
    bpy.context.preferences.filepaths.save_version = 0
    with scratch_save():
        blends.save(blend)
    file_events.after_load()


def save() -> list[Path]:
    """Save, `prune`, and return the files of the bakes that the file uses."""
    blends.save(bpy.data.filepath)
    prune()
    bakes = (Bake(storage.root() / name) for name in sorted(_used()))
    return [bake.folder / name for bake in bakes for name in bake.sizes() if name != "lock"]


def _used() -> set[str]:
    return {name for obj in _own() for name in storage.names(obj)}


def prune() -> None:
    """Delete the bakes of earlier runs. A wedge owns its folders, so they are not kept as takes."""
    used, folder = _used(), storage.root().parent
    for bake in bakes_in(storage.root()):
        if bake.folder.name not in used and not any(
            identity.is_inside(blend, folder) for blend in retention.other_users(bake)
        ):  # Else an artist has saved the variant under another name.
            retention.delete(bake)
