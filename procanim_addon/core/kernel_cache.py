"""Where compiled kernels are kept: a folder for each module and each state of its sources.

Numba alone looks only at a kernel's own file, and so misses edits to what it inlines from others.
The folder's name has no path in it, so an update or a second copy compiles only what differs.

That takes Numba's private parts (`kernel_files`), so it is done only with the release that we ship.
Blender keeps the newest copy of a wheel that any extension brings, and with another release there
is one folder for each state of all the sources, which takes only a documented setting.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import shutil
import time
from pathlib import Path

import numba

#: The release that pyproject.toml pins.
SHIPPED_NUMBA = "0.68.1"

_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FOLDER = re.compile(r".+-[0-9a-f]{16}")
#: Another version of the add-on may be in use beside this one, so its kernels go only when old.
_KEPT_SECONDS = 30 * 86400


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the modules of the add-on that it imports."""
    source, imported = path.read_bytes(), []
    for dots, module, names in _IMPORT.findall(source):
        base = path.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        if base.is_dir():
            imported += [base / f"{name.decode()}.py" for name in re.findall(rb"\w+", names)]
        else:
            imported.append(base.with_suffix(".py"))
    return hashlib.sha256(source).digest(), [other for other in imported if other.exists()]


@functools.cache
def folder_name(path: Path) -> str:
    """It changes with the module, and with whatever its kernels can call or compile in."""
    found, waiting = {path}, [path]
    while waiting:
        new = set(_read(waiting.pop())[1]) - found
        found |= new
        waiting += new
    digest = hashlib.sha256(b"".join(sorted(_read(module)[0] for module in found)))
    return f"{path.parent.name}.{path.stem}-{digest.hexdigest()[:16]}"


@functools.cache
def make(folder: Path) -> None:
    """Make a folder for kernels, and delete the old ones that it supersedes."""
    if folder.is_dir():
        return
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.parent.glob(folder.name.rpartition("-")[0] + "-*"):
        with contextlib.suppress(OSError):
            if (
                _FOLDER.fullmatch(other.name)
                and other.stat().st_mtime < time.time() - _KEPT_SECONDS
            ):
                shutil.rmtree(other)


def is_shipped_numba() -> bool:
    return numba.__version__ == SHIPPED_NUMBA


def install() -> None:
    """Without NUMBA_CACHE_DIR, which a worker always has, Numba goes its own way."""
    if is_shipped_numba():
        from .kernel_files import use_locator

        use_locator()
    elif root := os.environ.get("NUMBA_CACHE_DIR"):
        sources = sorted(_read(path)[0] for path in Path(__file__).parent.rglob("*.py"))
        digest = hashlib.sha256(b"".join([numba.__version__.encode(), *sources]))
        folder = Path(root, "procanim", f"all-{digest.hexdigest()[:16]}")
        with contextlib.suppress(OSError):
            make(folder)
        numba.config.CACHE_DIR = str(folder)
