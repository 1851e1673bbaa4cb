"""File operations that survive a crash, a full disk or another process."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from .errors import InputError, ProcAnimError

PathLike = str | os.PathLike[str]

TEMPORARY = ".tmp"
NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
#: Seconds to wait for another program to let go of a file. Reads are made while the user waits.
_WRITE_TIMEOUT, _READ_TIMEOUT = 5.0, 1.0
#: Windows's codes for a file that is mapped, and for a name that is invalid or too long.
_MAPPED, _BAD_NAME = 1224, (123, 206)
#: Of one file or folder anywhere, and of a whole path on Windows unless it is set to allow more.
_MAX_NAME, _MAX_WINDOWS_PATH = 255, 259

_Result = TypeVar("_Result")


class InUse(ProcAnimError, PermissionError):
    """Another program, such as a player or a virus scanner, will not let go of a file."""


def _is_held(error: OSError) -> bool:
    if sys.platform == "win32":
        return isinstance(error, PermissionError) or error.winerror == _MAPPED
    return error.errno == errno.EBUSY  # From a Windows file server.


def retry_while_held(
    path: PathLike, action: Callable[[], _Result], seconds: float | None = None
) -> _Result:
    """Call `action`, retrying while another program holds `path`. Raise `InUse` on timeout."""
    deadline = time.monotonic() + (_WRITE_TIMEOUT if seconds is None else seconds)
    pause = 0.001
    while True:
        try:
            return action()
        except OSError as error:
            if isinstance(error, InUse) or not _is_held(error):
                raise
            if time.monotonic() > deadline:
                raise InUse(
                    f"{path} is open in another program, or is read-only. "
                    "Close it there, then try again."
                ) from None
        time.sleep(pause)
        pause = min(1.5 * pause, 0.1)


def read_bytes(path: Path) -> bytes:
    """Read a file that another process may be replacing, which Windows refuses for a moment."""
    return retry_while_held(path, path.read_bytes, _READ_TIMEOUT)


def remove(path: Path) -> None:
    """Delete a file or a link, if it is there."""
    retry_while_held(path, lambda: path.unlink(missing_ok=True))


def discard(path: Path) -> None:
    """Delete a file if possible. For files that do no harm if they stay."""
    with suppress(OSError):
        retry_while_held(path, path.unlink, _READ_TIMEOUT / 10)


def replace(source: Path, target: Path) -> None:
    """Rename `source` over `target`. After a failure both are as they were."""
    # A scanner may be holding the new file, but the system's error does not say which it is.
    retry_while_held(target if os.path.lexists(target) else source, lambda: source.replace(target))


def deliver(source: Path, target: Path) -> None:
    """Rename `source` over `target`. If that stays held, keep the result beside it and raise."""
    try:
        replace(source, target)
    except InUse:
        names = (target.with_stem(f"{target.stem}-new{n if n > 1 else ''}") for n in count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        try:
            source.rename(kept)
        except OSError:  # It is the one that is held.
            shutil.copyfile(source, kept)
        raise InUse(
            f"{target} is open in another program, or is read-only. The new file is kept as "
            f"{kept}. Close the old one, then rename the new one."
        ) from None


@contextmanager
def temporary_for(path: Path) -> Iterator[Path]:
    """Yield a free name beside `path`, and delete that file afterwards.

    Whatever had the name is deleted first, as it may be a link to elsewhere.
    """
    temporary = path.with_name(path.name + TEMPORARY)
    remove(temporary)
    try:
        yield temporary
    finally:
        discard(temporary)


@contextmanager
def atomic(path: Path, keep: bool = False) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all. With `keep`, it is placed by `deliver`."""
    with temporary_for(path) as temporary:
        with temporary.open("xb") as file:
            yield file
        (deliver if keep else replace)(temporary, path)


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Save arrays as an .npz file, atomically.

    `np.savez` is avoided: in NumPy 1 it follows a failed write with a traceback of its own.
    """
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
    file = retry_while_held(path, lambda: path.open("rb"))
    with file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


def nearest_existing(path: Path) -> Path:
    """Return `path` if it exists, or else its nearest ancestor that does."""
    return next(place for place in (path, *path.parents) if os.path.exists(place))


def require_valid_name(path: Path) -> None:
    """Refuse a path that is too long for its file system, or has characters that it forbids."""
    if not _is_valid_name(path):
        text = str(path) if len(str(path)) <= 160 else f"{str(path)[:160]}..."
        raise InputError(
            f"The name {text} is too long, or has a character that this disk forbids. "
            "Choose a shorter, plainer one."
        )


def _is_valid_name(path: Path) -> bool:
    def is_refused(place: Path) -> bool:
        try:
            os.lstat(f"{place}{TEMPORARY}")
        except (OSError, ValueError) as error:
            return _is_bad_name(error)
        return False

    longest = max(map(len, path.parts), default=0) + len(TEMPORARY)
    if longest > _MAX_NAME or is_refused(path):  # Windows calls an overlong name missing.
        return False
    existing = nearest_existing(path)
    # A lookup stops at the first missing folder, so each new name is tried by itself too.
    return not any(is_refused(existing / part) for part in path.parts[len(existing.parts) :])


def _is_bad_name(error: OSError | ValueError) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENAMETOOLONG or getattr(error, "winerror", 0) in _BAD_NAME
    return True


def is_writable(path: Path) -> bool:
    """Return whether a file can be changed, or a file made in a folder (which need not exist).

    It tries, because on Windows `os.access` ignores permissions and calls every folder writable.
    """
    existing = nearest_existing(path)
    try:
        if existing == path and path.is_file():
            path.open("r+b").close()
        else:
            probe = existing / f".procanim-{secrets.token_hex(6)}{TEMPORARY}"
            probe.touch(exist_ok=False)
            discard(probe)
    except OSError as error:
        return error.errno in NO_SPACE  # A full disk has a message of its own.
    return True


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written in. It need not exist yet."""
    require_valid_name(folder)
    existing = nearest_existing(folder)
    if not existing.is_dir() or not is_writable(existing):
        raise InputError(f"Cannot write in {existing}. Choose a folder that you can write in.")


def for_blender(path: PathLike) -> str:
    """Return a path with forward slashes, unless it is a network path.

    Blender would take //server/share for a relative path.
    """
    text = Path(path).as_posix()
    return os.fspath(Path(path)) if text.startswith("//") else text


def relative(path: PathLike, folder: Path) -> str:
    """Return `path` relative to `folder`, with forward slashes; absolute if on another drive."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return for_blender(path)


def write_failure(place: Path, error: OSError) -> ProcAnimError:
    """Return an error for the user that names the cause of a failed write, and its fix."""
    if isinstance(error, InUse):
        return error
    if error.errno in NO_SPACE:
        fix = "Free some disk space"
    elif _is_bad_name(error):
        fix = "Choose a shorter, plainer name"
    elif sys.platform == "win32" and len(str(error.filename)) > _MAX_WINDOWS_PATH:
        fix = "Choose a folder with a shorter path"
    else:
        fix = "Make that folder writable or save somewhere else"
    return ProcAnimError(f"cannot write to {place}: {error.strerror}. {fix}, then try again.")


class Lock:
    """An operating-system lock on a file: it ends with its process, so it is never stale."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def acquire(self) -> bool:
        """Take the lock, or return False if someone holds it."""
        if self._path.is_symlink():  # Opening it would make a file somewhere else.
            self._path.unlink(missing_ok=True)
        file = self._path.open("ab")
        file.seek(0)  # Windows locks the byte at this position.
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
            if sys.platform == "win32":
                import msvcrt

                with suppress(OSError):  # Closing unlocks too, but at a time of Windows's choosing.
                    msvcrt.locking(self._file.fileno(), msvcrt.LK_UNLCK, 1)
            self._file.close()
            self._file = None


def link_or_copy(source: Path, target: Path) -> None:
    """Hard-link or copy `source` to `target`, replacing it. They may be one file already.

    A hard link is safe because no file is changed in place.
    """
    source = Path(os.path.realpath(source))
    with suppress(OSError):
        os.link(source, target)
        return
    with suppress(FileNotFoundError):
        if os.path.samestat(source.stat(), target.lstat()):
            return
    beside = source if source.name == target.name + TEMPORARY else target
    with temporary_for(target.with_name(beside.name)) as temporary:
        try:
            os.link(source, temporary)
        except OSError:
            with source.open("rb") as original, temporary.open("xb") as copy:
                shutil.copyfileobj(original, copy, 1 << 22)
        replace(temporary, target)
