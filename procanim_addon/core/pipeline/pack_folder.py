"""A folder for a render farm: filled in a hidden folder, verified, and then put in place."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import posixpath
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from ..base import identity
from ..base.errors import InputError, ProcAnimError
from ..base.files import (
    InUse,
    Lock,
    atomic,
    deliver,
    read_bytes,
    remove,
    retry_while_held,
    write_failure,
)
from ..base.formats import require_supported

FORMAT = 1
LISTING = "procanim_pack.json"

_UNFINISHED = ".procanim-unfinished"
_BLOCK = 1 << 22


@dataclass
class Listing:
    """The contents of `LISTING`. Its paths are from the folder, with forward slashes."""

    blend: str = ""
    files: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each.
    left_out: list[str] = field(default_factory=list)  # Where the files that were not taken belong.
    format: int = FORMAT


def earlier(folder: Path, blend: str) -> Listing | None:
    """Return the listing of `blend`'s pack in a folder, or None if it is empty. Else raise."""
    try:
        stored = json.loads(read_bytes(folder / LISTING))
        require_supported(stored["format"], FORMAT, f"The pack in {folder}")
        listing = Listing(**stored)
        if listing.blend not in ("", blend):
            raise InputError(f"{folder} holds the pack of {listing.blend}. Choose another folder.")
        paths = (Path(os.path.abspath(folder / name)) for name in listing.files)
        if isinstance(listing.files, dict) and all(folder in path.parents for path in paths):
            # What lies beyond a link is not the pack's, whatever was once packed under that name.
            listing.files = {n: d for n, d in listing.files.items() if not _link_to(folder, n)}
            return listing
    except InUse:
        raise
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        pass
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} has other files in it. Choose a new or an empty folder.")
    return None


def _link_to(folder: Path, name: str) -> Path | None:
    """Return a link among the folders on the way to one of a pack's files, if there is one."""
    above = Path(os.path.abspath(folder / name)).relative_to(folder).parents[:-1]
    return next(filter(identity.is_link, (folder / part for part in above)), None)


def _require_no_link(folder: Path, name: str) -> None:
    if link := _link_to(folder, name):
        raise InputError(
            f"{link} is a link to another folder, and packing would change what is there. "
            "Remove the link, or choose another folder."
        )


def _digest(path: Path) -> str:
    with retry_while_held(path, lambda: path.open("rb")) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _require_untouched(folder: Path, before: Listing) -> None:
    """Refuse to replace a pack in which somebody has changed a file."""
    for name, digest in before.files.items():
        if digest and (folder / name).is_file() and _digest(folder / name) != digest:
            raise InputError(
                f"{folder / name} has changed since it was packed, and would be lost. "
                "Move or delete it, or choose another folder."
            )


class Unfinished:
    """A pack that is being written, in a hidden folder."""

    def __init__(self, folder: Path, blend: str) -> None:
        self.root = folder / _UNFINISHED / "pack"
        self.listing = Listing(blend)

    def path(self, name: PurePosixPath) -> Path:
        """Return where to write one of the pack's files, and make its folder."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, name: PurePosixPath) -> None:
        """List a file that has been written."""
        self.listing.files[str(name)] = _digest(self.root / name)

    def copy(self, source: Path, name: PurePosixPath) -> None:
        """Copy a file in, and verify it. A hard link would share any damage with the original."""
        read = hashlib.sha256()
        original = retry_while_held(source, lambda: source.open("rb"))
        with original, self.path(name).open("wb") as copy:
            while block := original.read(_BLOCK):
                read.update(block)
                copy.write(block)
        self.add(name)
        if self.listing.files[str(name)] != read.hexdigest():
            raise ProcAnimError(f"The copy of {source} differs from it. Check the disk.")


@contextlib.contextmanager
def filling(folder: Path, blend: str) -> Iterator[Unfinished]:
    """Yield a pack to fill. If nothing is raised, it then replaces the folder's earlier pack."""
    before, is_new, scratch = earlier(folder, blend), not folder.exists(), folder / _UNFINISHED
    pack, lock = Unfinished(folder, blend), Lock(scratch / "lock")
    _require_no_link(folder, f"{_UNFINISHED}/pack/{blend}")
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
    """Replace the earlier pack. Files that it does not list, such as renders, are left alone."""
    listing, ours = pack.listing, before.files if before else {}
    spellings = _by_spelling(ours)
    for name in listing.files:
        _require_no_link(folder, name)
        if os.path.lexists(folder / name) and not _is_among(folder, name, spellings):
            raise InputError(f"{folder / name} is in the way. Move it, or choose another folder.")
    # First, so that a crash among the renamings leaves no file that is not known to be ours.
    _write(folder, Listing("", dict.fromkeys(ours | listing.files, ""), listing.left_out))
    held = []
    for name in sorted(listing.files, key=lambda name: name == listing.blend):
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        # One that is the same already stays, as a renderer may have it open.
        if ours.get(name) != listing.files[name] or not target.is_file() or target.is_symlink():
            try:
                deliver(pack.root / name, target)
            except InUse as error:
                held.append(str(error))
    if held:
        raise InUse(" ".join(held))
    spellings = _by_spelling(listing.files)
    for name in (name for name in ours if not _is_among(folder, name, spellings)):
        with contextlib.suppress(OSError):
            remove(folder / name)
            for parent in PurePosixPath(name).parents[:-1]:
                (folder / parent).rmdir()
    _write(folder, listing)


def _by_spelling(names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in names:
        found[_spelling(name)].append(name)
    return found


def _spelling(name: str) -> str:
    """Return a key that is equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", posixpath.normpath(name)).casefold()


def _is_among(folder: Path, name: str, spellings: dict[str, list[str]]) -> bool:
    alike = spellings.get(_spelling(name), ())
    return any(other == name or identity.same(folder / other, folder / name) for other in alike)


def _write(folder: Path, listing: Listing) -> None:
    with atomic(folder / LISTING) as file:
        file.write(json.dumps(asdict(listing), indent=1).encode())
