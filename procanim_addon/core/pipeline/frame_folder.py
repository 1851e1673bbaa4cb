"""The rendered frames beside a video: those of an unfinished render, and those that are kept."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from ..base.errors import InputError
from ..base.files import Lock, atomic, discard, remove, replace, require_valid_name
from ..base.formats import require_supported
from ..base.identity import is_link

FORMAT = 1
QUALITIES = ("draft", "final")
KEEP_CHOICES = ("png", "exr")

_RECORD, _LOCK = "render.json", "lock"
_FRAME = re.compile(r"frame_-?\d+\.(png|exr)")
_ASIDE = re.compile(r"earlier_[0-9a-f]{8}")
_SCRATCH = re.compile(r"scratch(-[0-9a-f]{8})?\.(png|exr|mp4)")


@dataclasses.dataclass(frozen=True)
class FrameFolder:
    """The folder of a video's unfinished render.

    It lies apart from the kept frames, so that starting over never touches those.
    """

    video: Path
    quality: str
    frames: range
    keep: str | None
    _writer: str = ""

    def shared(self) -> FrameFolder:
        """Return the same folder for one of several writers, with scratch names of its own."""
        return dataclasses.replace(self, _writer=f"-{secrets.token_hex(4)}")

    @property
    def record(self) -> Path:
        return self.path / _RECORD

    @property
    def path(self) -> Path:
        return self.video.with_name(f"{self.video.stem}_unfinished_{self.quality}")

    @property
    def _kept(self) -> Path:
        return self.video.with_name(f"{self.video.stem}_frames")

    def _aside(self, signature: str | None) -> Path:
        """Return the folder for frames of another state of the scene, which may come back."""
        return self.path / f"earlier_{hashlib.sha256(repr(signature).encode()).hexdigest()[:8]}"

    def _asides(self) -> list[Path]:
        return [path for path in self.path.glob("earlier_*") if _ASIDE.fullmatch(path.name)]

    def frame(self, number: int, extension: str = "png") -> Path:
        return self.path / frame_name(number, extension)

    def scratch(self, extension: str) -> Path:
        """Return the path at which a file is written before it gets its real name."""
        return self.path / f"scratch{self._writer}.{extension}"

    def count(self) -> int:
        return sum(self.frame(number).exists() for number in self.frames)

    def missing(self) -> list[int]:
        # Listed first, which makes a network drive look again for what others have written.
        listed = set(_frames_in(self.path))
        return [n for n in self.frames if self.frame(n) not in listed or not self.is_done(n)]

    def is_done(self, number: int) -> bool:
        whole = is_whole_png(self.frame(number))
        return whole and (self.keep != "exr" or self.frame(number, "exr").exists())

    def require_usable(self) -> None:
        """Refuse if rendering would write through a link, or over frames that are not ours."""
        require_valid_name(self._aside(None) / frame_name(self.frames[-1]))
        for folder in (self.path, *self._asides(), *([self._kept] if self.keep else [])):
            require_plain_folder(folder)
            if _frames_in(folder) and not (folder / _RECORD).exists():
                raise InputError(
                    f"{folder} holds frames that ProcAnim did not render. "
                    "Move them, or give the video another name."
                )

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep other renders out of the folder, and tidy it afterwards."""
        self.require_usable()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = Lock(self.path / _LOCK)
        if not lock.acquire():
            raise InputError(f"Another ProcAnim is rendering {self.video}. Wait for it to end.")
        try:
            self._delete_scratch()
            yield
        finally:
            self._delete_scratch()
            if not _frames_in(self.path):
                discard(self.record)
            lock.release()
            discard(self.path / _LOCK)
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def signature(self) -> str | None:
        """Return the signature of the scene that the frames show, or None."""
        return _signature_in(self.path)

    def open(self, signature: str) -> int:
        """Make the folder hold only frames of this signature, and return how many had to go.

        Those are set aside. Only the largest set of such frames is kept.
        """
        self.require_usable()
        stored = self.signature()
        others = _frames_in(self.path) if stored != signature else []
        if others:
            _move(self.path, self._aside(stored))
        if _frames_in(returning := self._aside(signature)):
            _move(returning, self.path)
            _delete(returning)
        for folder in sorted(self._asides(), key=lambda each: len(_frames_in(each)))[:-1]:
            _delete(folder)
        self.label(signature)
        return len({path.stem for path in others})

    def label(self, signature: str) -> None:
        """Record the signature of the scene that the frames show."""
        _write_record(self.path, json.dumps({"format": FORMAT, "signature": signature}).encode())

    def clear(self) -> None:
        for path in _frames_in(self.path):
            remove(path)

    def close(self) -> None:
        """Keep or delete this render's frames. Those of a longer, interrupted one stay."""
        if self.keep:
            _write_record(self._kept, self.record.read_bytes())
        for extension in KEEP_CHOICES:
            for path in (self.frame(number, extension) for number in self.frames):
                if extension == self.keep:
                    replace(path, self._kept / path.name)
                discard(path)
        finished = {self.frame(number).stem for number in self.frames}
        for folder in self._asides():
            if all(path.stem in finished for path in _frames_in(folder)):
                _delete(folder)

    def _delete_scratch(self) -> None:
        for path in self.path.glob("scratch*"):
            if _SCRATCH.fullmatch(path.name):
                discard(path)


def require_plain_folder(folder: Path) -> None:
    """Refuse a file or a link in the place of a folder that ProcAnim writes and deletes in."""
    if is_link(folder):
        raise InputError(
            f"{folder} is a link, and ProcAnim does not write or delete through one. "
            "Remove it, or choose another output."
        )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is in the way of a folder. Move it, or choose another output.")


def frame_name(number: int, extension: str = "png") -> str:
    return f"frame_{number:04}.{extension}"


def is_whole_png(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            return file.read(4) == b"IEND"
    except OSError:
        return False


def _frames_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("frame_*") if _FRAME.fullmatch(path.name)]


def _signature_in(folder: Path) -> str | None:
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        require_supported(record["format"], FORMAT, str(folder), "delete that folder")
        return str(record["signature"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _move(source: Path, target: Path) -> None:
    """Move frames with their record. That goes first, so that a crash mislabels no frame."""
    _write_record(target, (source / _RECORD).read_bytes())
    for path in _frames_in(source):
        replace(path, target / path.name)


def _delete(folder: Path) -> None:
    for path in (*_frames_in(folder), folder / _RECORD):
        remove(path)
    with contextlib.suppress(OSError):
        folder.rmdir()


def _write_record(folder: Path, record: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(folder / _RECORD) as file:
        file.write(record)
