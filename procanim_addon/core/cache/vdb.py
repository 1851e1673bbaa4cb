"""Loads Blender's OpenVDB library, and finds paths that it can open.

OpenVDB opens paths in Windows's ANSI code page, so for one that is not ASCII the C runtime is set
to UTF-8. Where that fails, the 8.3 short path is used, which is never saved.

Blender reads volumes with this same library, so what holds here holds for its Volume objects too.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import locale
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..base.errors import ProcAnimError

#: Blender 4.3 has it under the second name.
_MODULES = ("openvdb", "pyopenvdb")


def module_name() -> str | None:
    """Return the name under which this Python has OpenVDB, or None."""
    return next((name for name in _MODULES if importlib.util.find_spec(name)), None)


@functools.cache
def load() -> Any:
    name = module_name() or _MODULES[0]
    try:
        with contextlib.ExitStack() as searched:
            if sys.platform == "win32":
                for folder in _dll_folders(name):
                    searched.enter_context(os.add_dll_directory(str(folder)))
            return importlib.import_module(name)
    except ImportError as error:
        raise ProcAnimError(
            f"Blender's OpenVDB does not load ({error}). Turn volume off, and the points serve."
        ) from None


def _dll_folders(name: str) -> list[Path]:
    """Return the folder of Blender's or the bpy wheel's DLLs, which a worker does not search."""
    spec = importlib.util.find_spec(name)
    above = Path(spec.origin).parents if spec and spec.origin else ()
    folders = (folder for parent in above for folder in (parent, parent / "blender.shared"))
    return [folder for folder in folders if (folder / "openvdb.dll").is_file()][:1]


def openable(path: Path) -> Path | None:
    """Return a path to the same place that OpenVDB can open, or None if there is none."""
    if str(path).isascii() or _opens_any_path():
        return path
    # The names after the last odd one stay, since a bake is known by its folder's name.
    accented = next((p for p in (path, *path.parents) if not p.name.isascii()), Path(path.anchor))
    short = _short_path(accented)
    return Path(short) / path.relative_to(accented) if short and short.isascii() else None


def read_paths_as_utf8() -> None:
    """Tell Windows's C runtime that paths are UTF-8, as Blender writes them.

    OpenVDB and USD hand it bytes, which it would take to be in the ANSI code page.
    """
    if sys.platform == "win32":
        with contextlib.suppress(locale.Error):  # Before Windows 10 1803.
            locale.setlocale(locale.LC_CTYPE, ".UTF-8")


@functools.cache
def _opens_any_path() -> bool:
    """Return whether `read_paths_as_utf8` works for OpenVDB. Under Wine it does not."""
    if sys.platform != "win32":
        return True
    read_paths_as_utf8()
    try:
        with tempfile.TemporaryDirectory(prefix="procanim-") as folder:
            probe = Path(folder, "é火.vdb")
            load().write(str(probe), [])
            return probe.exists()
    except (OSError, ProcAnimError):
        return False


def _short_path(path: Path) -> str:
    """Return the path with Windows's 8.3 names, which a drive may lack, or "" if it is missing."""
    buffer = ctypes.create_unicode_buffer(32768)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetShortPathNameW(str(path), buffer, len(buffer))
    return buffer.value


def unopenable(folder: Path) -> str:
    """Return the message for a folder for which `openable` finds nothing."""
    return (
        f"Blender cannot open volumes in {folder}, as that path is not plain ASCII. "
        "Save the .blend in a folder whose path is, or turn volume off."
    )
