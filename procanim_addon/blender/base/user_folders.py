"""Where ProcAnim keeps what belongs to the user and not to a project."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

import bpy

from ...core.base.files import is_writable
from .preferences import PACKAGE


def presets() -> Path:
    """Return the folder of the user's presets.

    It is beside Blender's own presets, so they outlive the add-on and follow Blender's upgrades.
    """
    return Path(bpy.utils.user_resource("SCRIPTS")) / "presets" / "procanim"


def _working_folder(name: str) -> Path:
    if PACKAGE.startswith("bl_ext."):
        home = Path(bpy.utils.extension_path_user(PACKAGE))
    else:
        home = Path(bpy.utils.user_resource("DATAFILES")) / "procanim"
    if home.is_absolute() and _can_write_in(home):
        return home / name
    return _private_folder() / name  # Render farms often have no home to write in.


#: Panels ask on every redraw, and finding out means writing a file.
_can_write_in = functools.cache(is_writable)


@functools.cache
def _private_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="procanim-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def kernels() -> Path:
    """Return the folder of compiled kernels, which NUMBA_CACHE_DIR overrides."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen) if chosen else _working_folder("kernels")


def unsaved_bakes() -> Path:
    """Return the folder for bakes of files that have never been saved.

    It is not Blender's temporary folder, which is gone by the time an autosave is recovered.
    """
    return _working_folder("unsaved")


def manual_link() -> Path:
    """Return the file through which the browser reaches a section of the manual."""
    return _working_folder("manual.html")
