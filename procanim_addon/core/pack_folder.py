"""A folder for a render farm: filled out of sight, verified, and only then put in place."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from .errors import InputError, ProcAnimError
from .files import Lock, atomic, replace, write_failure

FORMAT = 1
LISTING = "procanim_pack.json"

_UNFINISHED = ".procanim-unfinished"
_BLOCK = 1 << 22


@dataclass
class Listing:
    """The contents of `LISTING`. Its paths are from the folder, with forward slashes."""

    blend: str = ""
    files: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each.
    left_out: list[str] = field(default_factory=list)  # Named by the .blend, but not taken.
    format: int = FORMAT


def earlier(folder: Path, blend: str) -> Listing | None:
    """The pack of `blend` that a folder holds. Raises unless it has one or is empty."""
    try:
        stored = json.loads((folder / LISTING).read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"The pack in {folder} is from a newer ProcAnim. Update the add-on.")
        listing = Listing(**stored)
        if listing.blend not in ("", blend):
            raise InputError(f"{folder} holds the pack of {listing.blend}. Choose another folder.")
        paths = (Path(os.path.abspath(folder / name)) for name in listing.files)
        if isinstance(listing.files, dict) and all(folder in path.parents for path in paths):
            return listing
    except (OSError, ValueError, TypeError, KeyError):
        pass
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} has other files in it. Choose a new or an empty folder.")
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _require_untouched(folder: Path, before: Listing) -> None:
    """A file that somebody has worked on in the pack is theirs."""
    for name, digest in before.files.items():
        if digest and (folder / name).is_file() and _digest(folder / name) != digest:
            raise InputError(
                f"{folder / name} has changed since it was packed, and would be lost. "
                "Move or delete it, or choose another folder."
            )


class Unfinished:
    def __init__(self, folder: Path, blend: str) -> None:
        self.root = folder / _UNFINISHED / "pack"
        self.listing = Listing(blend)

    def path(self, name: PurePosixPath) -> Path:
        """Where to write one of the pack's files."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, name: PurePosixPath) -> None:
        """List a file that has been written."""
        self.listing.files[str(name)] = _digest(self.root / name)

    def copy(self, source: Path, name: PurePosixPath) -> None:
        """A real copy, not a link, so that nothing that befalls the original can reach it."""
        read = hashlib.sha256()
        with source.open("rb") as original, self.path(name).open("wb") as copy:
            while block := original.read(_BLOCK):
                read.update(block)
                copy.write(block)
        self.add(name)
        if self.listing.files[str(name)] != read.hexdigest():
            raise ProcAnimError(f"The copy of {source} differs from it. Check the disk.")


@contextlib.contextmanager
def filling(folder: Path, blend: str) -> Iterator[Unfinished]:
    """If nothing is raised inside, what was written there replaces the folder's earlier pack."""
    before, is_new, scratch = earlier(folder, blend), not folder.exists(), folder / _UNFINISHED
    pack, lock = Unfinished(folder, blend), Lock(scratch / "lock")
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        if not lock.acquire():
            raise InputError(f"Another Blender is packing into {folder}. Wait for it.")
        try:
            shutil.rmtree(pack.root, ignore_errors=True)  # Left by one that was killed.
            if before:
                _require_untouched(folder, before)
            yield pack
            _put_in_place(pack, folder, before)
        finally:
            lock.release()
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new:
                with contextlib.suppress(OSError):
                    folder.rmdir()
    except OSError as error:
        raise write_failure(folder, error) from None


def _put_in_place(pack: Unfinished, folder: Path, before: Listing | None) -> None:
    """Files that the earlier pack does not list, such as renders, are left alone."""
    listing, ours = pack.listing, before.files if before else {}
    for name in listing.files:
        if name not in ours and (folder / name).exists():
            raise InputError(f"{folder / name} is in the way. Move it, or choose another folder.")
    # First, so that a crash among the renamings leaves no file that is not known to be ours.
    _write(folder, Listing("", dict.fromkeys(ours | listing.files, ""), listing.left_out))
    for name in sorted(listing.files, key=lambda name: name == listing.blend):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace(pack.root / name, folder / name)
    for name in ours.keys() - listing.files.keys():
        with contextlib.suppress(OSError):
            (folder / name).unlink()
            for parent in PurePosixPath(name).parents[:-1]:
                (folder / parent).rmdir()
    _write(folder, listing)


def _write(folder: Path, listing: Listing) -> None:
    with atomic(folder / LISTING) as file:
        file.write(json.dumps(asdict(listing), indent=1).encode())
