"""Changes the open file's cache folder, with its bakes or without.

A move only copies. The file on disk still plays the originals, so `retention` deletes them once it
has been saved.
"""

from __future__ import annotations

import os
from pathlib import Path

import bpy

from ...core.base import identity, resources
from ...core.base.errors import InputError
from ...core.base.files import nearest_existing, require_writable, write_failure
from ...core.cache import take_record
from ...core.cache.bake_folder import Bake
from ..base import cache_location, paths
from ..base.cache_location import Location
from . import baking, file_events, retention, storage, takes
from .storage import session


def choose(folder: str, move: bool) -> None:
    """Have new bakes go to `folder`, or beside the file for "". A refusal changes nothing."""
    cache_location.require_readable()
    if baking.running:
        raise InputError("A bake is running. Change the cache folder when that is done.")
    blend, old = bpy.data.filepath, cache_location.current()
    new = cache_location.with_subfolder(Location(_prepared(folder), old.subfolder), blend)
    root = new.root(blend)
    if move or not blend:  # An untitled file's bakes would move on its first save anyway.
        _copy(_own_bakes(), root)
    known = root, cache_location.beside(blend)
    earlier = (each for each in old.roots(blend) if each not in known and each.is_absolute())
    cache_location.choose(Location(new.folder, new.subfolder, tuple(map(str, earlier))))
    file_events.relink_all()


def _prepared(folder: str) -> str:
    """Make a folder that the user has named, and return it as the file is to store it."""
    if not folder:
        return ""
    path = paths.absolute(folder)
    require_writable(path)
    if not path.parent.is_dir():
        raise InputError(
            f"There is no folder {path.parent}. Connect its disk, or choose another cache folder."
        )
    try:
        path.mkdir(exist_ok=True)
    except OSError as error:
        raise write_failure(path, error) from None
    project = Path(os.path.abspath(bpy.data.filepath)).parent
    if folder.startswith("//") and path.is_relative_to(project):
        inside = path.relative_to(project).as_posix()
        return "" if inside == cache_location.CACHE_FOLDER else f"//{inside}"
    return str(path)


def _own_bakes() -> list[Bake]:
    """Return the bakes and takes of the file's simulations that are in its own cache folders."""
    listed = (take for obj in storage.local_simulations() for take in takes.of(obj, False))
    folders = dict.fromkeys(take.folder for take in listed)
    return [Bake(folder) for folder in folders if storage.is_own(folder.parent)]


def _copy(bakes: list[Bake], root: Path) -> None:
    """Give `root` a copy of all these bakes, or of none."""
    copies = {
        bake: Bake(root / bake.folder.name)
        for bake in bakes
        if not identity.same(bake.folder.parent, root)
    }
    new = [bake for bake, copy in copies.items() if not os.path.lexists(copy.folder)]
    disk = nearest_existing(root).stat().st_dev
    if size := sum(sum(b.sizes().values()) for b in new if b.folder.stat().st_dev != disk):
        fix = "Free some space, clean up the takes, or leave the bakes where they are."
        resources.require_disk(size, root, "The bakes need", fix)
    try:
        for bake, copy in copies.items():
            bake.copy_to(copy)
    except BaseException as error:
        for bake in new:
            copies[bake].delete()
        if isinstance(error, OSError):
            raise write_failure(root, error) from None
        raise
    for bake, copy in copies.items():
        _hand_over(bake, copy)
    session.spare_copies.update({copies[bake]: bake for bake in new})


def _hand_over(bake: Bake, copy: Bake) -> None:
    """Have a copy kept, offered or deleted just as its original would be."""
    if bake.take_record.exists() and bpy.data.filepath:
        blend = Path(bpy.data.filepath)
        take_record.record_use(copy, blend, take_record.is_saved_by(bake, blend))
    if bake in session.never_saved:
        session.never_saved.add(copy)
    if bake.folder in session.held:
        retention.lock(copy)
    session.moved.discard(copy)  # It may have been moved from there before.
    session.moved.add(bake)
