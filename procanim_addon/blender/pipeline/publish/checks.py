"""The checks that come before anything is published or packed."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import bpy

from ....core.base.errors import InputError
from ....core.base.files import PathLike, require_writable
from ....core.base.progress import Notifier
from ....core.base.resources import require_disk
from ....core.cache.bake_folder import Bake
from ....core.cache.manifest import Manifest
from ....core.solvers.registry import read_manifest
from ...bake import resampling, status, storage
from ...base import paths


def output_folder(output: PathLike) -> Path:
    """Return the absolute path of a folder that exists or can be made."""
    text = os.fspath(output)
    if not text.strip():
        raise InputError("No folder is named. Say which one to write to.")
    path = paths.absolute(text)
    require_writable(path)
    return path


def require_room(folder: Path, size: int) -> None:
    require_disk(size, folder, "This needs", "Free some space, or choose another folder.")


def say_if_stale(obj: bpy.types.Object, doing: str, notify: Notifier) -> None:
    """Tell `notify` if the bake is out of date. The API, commands and panel all come here."""
    resampling.verify([obj])
    for note in status.out_of_date_notes(obj, doing):
        notify(note)


def whole_bake(obj: bpy.types.Object) -> tuple[Bake, Manifest]:
    """Return the bake that plays. Raise InputError unless every frame of it is there."""
    bake = storage.playing(obj)
    if bake is None:
        raise InputError("it is not baked. Bake it first.")
    if bake.folder.name in storage.writing:
        raise InputError("it is still baking. Try again when that is done.")
    return bake, verified(bake)


def verified(bake: Bake) -> Manifest:
    """Return a bake's manifest. Raise InputError unless every file that it lists is whole."""
    manifest = read_manifest(bake)
    if manifest is None or not bake.has_statics(manifest):
        raise InputError(f"its cache is missing from {bake.folder}. Put it back, or bake again.")
    if not manifest.complete:
        raise InputError(
            f"it is only partly baked: frame {manifest.frame_start + manifest.finished} and those "
            "after it are missing. Resume the bake."
        )
    if broken := [frame for frame in manifest.frames if not bake.has_frame(manifest, frame)]:
        others = f", and so are {len(broken) - 1} more" if broken[1:] else ""
        raise InputError(
            f"frame {broken[0]} is missing or cut short ({_broken_file(bake, manifest, broken[0])})"
            f"{others}. Resume the bake or bake again."
        )
    return manifest


def _broken_file(bake: Bake, manifest: Manifest, frame: int) -> Path:
    """Return the file that makes a frame incomplete."""

    def is_whole(stem: str) -> bool:
        alone = {stem: {"type": "points", "preview": False}}
        return bake.has_frame(replace(manifest, outputs=alone), frame)

    broken = (bake.frame_path(stem, frame) for stem in manifest.stems() if not is_whole(stem))
    return next(broken, bake.folder)
