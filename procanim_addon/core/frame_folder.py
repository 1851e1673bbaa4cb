"""The rendered frames beside a video: those of an unfinished render, and those that are kept."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import secrets
from pathlib import Path

from .errors import InputError
from .files import atomic, replace

FORMAT = 1
QUALITIES = ("draft", "final")
KEEP_CHOICES = ("png", "exr")

_RECORD = "render.json"
_FRAME = re.compile(r"frame_-?\d+\.(png|exr)")
_SCRATCH = re.compile(r"scratch(-[0-9a-f]{8})?\.(png|exr)")


@dataclasses.dataclass(frozen=True)
class FrameFolder:
    """Work goes on apart from the kept frames, so that starting over never touches those."""

    video: Path
    quality: str
    frames: range
    keep: str | None
    _writer: str = ""

    def shared(self) -> FrameFolder:
        """The same folder for one of several writers, with scratch names of its own."""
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

    def frame(self, number: int, extension: str = "png") -> Path:
        return self.path / frame_name(number, extension)

    def scratch(self, extension: str) -> Path:
        """Where a file is written before it gets its real name."""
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

    def open(self, signature: str) -> None:
        """Make the folder ready, keeping only the frames of a render of the same thing."""
        for folder in (self.path, self._kept) if self.keep else (self.path,):
            if _frames_in(folder) and not (folder / _RECORD).exists():
                raise InputError(
                    f"{folder} holds frames that ProcAnim did not render. "
                    "Move them, or give the video another name."
                )
        record = json.dumps({"format": FORMAT, "signature": signature}).encode()
        if _frames_in(self.path) and self.record.read_bytes() != record:
            self.clear()
        _write_record(self.path, record)

    def clear(self) -> None:
        for path in _frames_in(self.path):
            path.unlink()

    def close(self) -> None:
        """Keep or delete this render's frames. Those of a longer, interrupted one stay."""
        if self.keep:
            _write_record(self._kept, self.record.read_bytes())
        for extension in KEEP_CHOICES:
            for path in (self.frame(number, extension) for number in self.frames):
                if extension == self.keep:
                    replace(path, self._kept / path.name)
                path.unlink(missing_ok=True)
        self.tidy()

    def tidy(self) -> None:
        """Delete what writers left half done, and the folder if it has no frames."""
        for path in self.path.glob("scratch*"):
            if _SCRATCH.fullmatch(path.name):
                path.unlink(missing_ok=True)
        if not _frames_in(self.path):
            self.record.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                self.path.rmdir()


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


def _write_record(folder: Path, record: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(folder / _RECORD) as file:
        file.write(record)
