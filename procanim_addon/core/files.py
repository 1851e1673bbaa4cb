"""File operations that survive a crash, a full disk or another process."""

from __future__ import annotations

import errno
import os
import secrets
import sys
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .errors import InputError, ProcAnimError

PathLike = str | os.PathLike[str]

TEMPORARY = ".tmp"
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    temporary = path.with_name(path.name + TEMPORARY)
    try:
        with temporary.open("wb") as file:
            yield file
        replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def replace(source: Path, target: Path) -> None:
    # Windows refuses while another process is reading the target, which is over in a moment.
    for _ in range(50 if sys.platform == "win32" else 0):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(0.02)
    source.replace(target)


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """As `np.savez`, which in NumPy 1 follows a failed write with a traceback of its own."""
    with atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asanyarray(array), allow_pickle=False)


def save_lines(path: Path, lines: list[str]) -> None:
    """Write a text file of the user's, and its folder, or raise a message for them."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as file:
            file.write("\n".join([*lines, ""]).encode())
    except OSError as error:
        raise write_failure(path.parent, error) from None


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


def nearest_existing(path: Path) -> Path:
    """`path` itself, or the folder in which making it would begin."""
    return next(place for place in (path, *path.parents) if place.exists())


def is_writable(path: Path) -> bool:
    """Whether a file can be changed, or a file made in a folder, which need not exist yet.

    It tries, because on Windows `os.access` ignores permissions and calls every folder writable.
    """
    existing = nearest_existing(path)
    try:
        if existing == path and path.is_file():
            path.open("r+b").close()
        else:
            probe = existing / f".procanim-{secrets.token_hex(6)}{TEMPORARY}"
            probe.touch(exist_ok=False)
            probe.unlink()
    except OSError as error:
        return error.errno in NO_SPACE  # A full disk has a message of its own.
    return True


def require_writable(folder: Path) -> None:
    """It need not exist yet."""
    existing = nearest_existing(folder)
    if not existing.is_dir() or not is_writable(existing):
        raise InputError(f"Cannot write in {existing}. Choose a folder that you can write in.")


def for_blender(path: PathLike) -> str:
    """With forward slashes, but for a network path: to Blender, //server/share is relative."""
    text = Path(path).as_posix()
    return os.fspath(Path(path)) if text.startswith("//") else text


def relative(path: PathLike, folder: Path) -> str:
    """From `folder`, with forward slashes; or the whole path if it is on another drive."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return for_blender(path)


def write_failure(place: Path, error: OSError) -> ProcAnimError:
    full = error.errno in NO_SPACE
    fix = "Free some disk space" if full else "Make that folder writable or save somewhere else"
    return ProcAnimError(f"cannot write to {place}: {error.strerror}. {fix}, then try again.")


class Lock:
    """An operating-system lock on a file: it ends with its process, so it is never stale."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def acquire(self) -> bool:
        """Take the lock, or return False if someone holds it."""
        file = self._path.open("ab")
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            file.close()
            return False
        except OSError:
            pass  # Some network drives have no locks, which is no reason not to work there.
        self._file = file
        return True

    def release(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def link_or_copy(source: Path, target: Path) -> None:
    """Give `target` the same bytes. A hard link is safe because no file is changed in place."""
    try:
        os.link(source, target)
    except OSError:
        with source.open("rb") as original, atomic(target) as copy:
            while block := original.read(1 << 22):
                copy.write(block)
