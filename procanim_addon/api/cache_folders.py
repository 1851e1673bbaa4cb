"""Choosing where a file keeps its bakes."""

from __future__ import annotations

import os
from pathlib import Path

from ..blender.bake import moving, storage
from ..blender.scene.lookup import require_registered
from ..core.base.errors import InputError
from ..core.base.files import PathLike


def cache_folder() -> Path:
    """Return the folder that the open file's new bakes go to. It need not exist yet."""
    require_registered()
    return storage.root()


def set_cache_folder(folder: PathLike | None, move: bool = True) -> Path:
    """Keep the open file's bakes in a subfolder of `folder`, or beside the file for None.

    With `move`, its bakes and takes are copied there now, and the originals are deleted when the
    file is saved, unless another known file uses them. Without, they play from where they are.
    Returns the new `cache_folder()`.
    """
    require_registered()
    if folder is not None and not (isinstance(folder, str | os.PathLike) and str(folder).strip()):
        raise InputError(f"The cache folder cannot be {folder!r}. Give a folder's path.")
    moving.choose("" if folder is None else os.fspath(folder), move)
    return storage.root()
