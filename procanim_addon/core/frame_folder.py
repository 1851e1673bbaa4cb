"""The folder of rendered frames beside a video, which lets an interrupted render resume."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError
from .files import atomic

FORMAT = 1
KEEP_CHOICES = ("png", "exr")

_FRAME = re.compile(r"frame_-?\d+\.(png|exr)")
_SCRATCH = ("unfinished.png", "unfinished.exr", "unfinished.mp4")


@dataclass(frozen=True)
class FrameFolder:
    video: Path

    @property
    def path(self) -> Path:
        return self.video.with_name(f"{self.video.stem}_frames")

    @property
    def _record(self) -> Path:
        return self.path / "render.json"

    def frame(self, number: int, extension: str = "png") -> Path:
        return self.path / f"frame_{number:04}.{extension}"

    def scratch(self, extension: str) -> Path:
        """Where a file is written before it gets its real name."""
        return self.path / f"unfinished.{extension}"

    def _frame_files(self) -> list[Path]:
        return [path for path in self.path.glob("frame_*") if _FRAME.fullmatch(path.name)]

    def count(self, frames: range) -> int:
        return sum(self.frame(number).exists() for number in frames)

    def is_done(self, number: int, keep: str | None) -> bool:
        try:
            with self.frame(number).open("rb") as file:
                file.seek(-8, 2)
                whole = file.read(4) == b"IEND"
        except OSError:
            return False
        return whole and (keep != "exr" or self.frame(number, "exr").exists())

    def open(self, signature: str, frames: range) -> None:
        """Make the folder ready, keeping only frames of an unfinished render of the same thing."""
        try:
            record = json.loads(self._record.read_bytes())
        except FileNotFoundError:
            if self._frame_files():
                raise InputError(
                    f"{self.path} holds frames that ProcAnim did not render. "
                    "Move them, or give the video another name."
                ) from None
            record = {}
        except ValueError:
            record = {}
        asked_again = record.get("finished") and self.count(frames) == len(frames)
        if record.get("signature") != signature or asked_again:
            self.clear()
        self.path.mkdir(parents=True, exist_ok=True)
        self._write_record(signature, finished=False)

    def _write_record(self, signature: str, finished: bool) -> None:
        record = {"format": FORMAT, "signature": signature, "finished": finished}
        with atomic(self._record) as file:
            file.write(json.dumps(record).encode())

    def clear(self, but: str | None = None) -> None:
        for path in [*self._frame_files(), *(self.path / name for name in _SCRATCH)]:
            if path.name in _SCRATCH or path.suffix != f".{but}":
                path.unlink(missing_ok=True)

    def close(self, signature: str, keep: str | None) -> None:
        self.clear(but=keep)
        if keep:
            self._write_record(signature, finished=True)
            return
        self._record.unlink()
        with contextlib.suppress(OSError):
            self.path.rmdir()
