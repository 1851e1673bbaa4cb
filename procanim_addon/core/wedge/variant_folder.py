"""One variant's files, and what says that they are finished."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..files import Lock, atomic
from ..frame_folder import FrameFolder, frame_name
from .plan import Plan

FORMAT = 1


@dataclass(frozen=True)
class VariantFolder:
    plan: Plan
    blend: Path

    @property
    def video(self) -> Path:
        return self.blend.with_suffix(".mp4")

    @property
    def _record(self) -> Path:
        return self.blend.with_suffix(".json")

    @property
    def _frames(self) -> Path:
        return self.blend.with_name(f"{self.blend.stem}_frames")

    def frame(self, number: int) -> Path:
        return self._frames / frame_name(number)

    def lock(self) -> Lock:
        self.blend.parent.mkdir(parents=True, exist_ok=True)
        return Lock(self.blend.with_name("lock"))

    def _stored(self, key: str) -> dict:
        """The record, if it is of a variant made from the inputs that `key` stands for."""
        try:
            stored = json.loads(self._record.read_bytes())
            return stored if (stored["format"], stored["key"]) == (FORMAT, key) else {}
        except (OSError, ValueError, TypeError, KeyError):
            return {}

    def is_done(self, key: str) -> bool:
        sizes = self._stored(key).get("files", {})
        try:
            return bool(sizes) and all(
                (self.blend.parent / name).stat().st_size == size for name, size in sizes.items()
            )
        except OSError:
            return False

    def begin(self, key: str) -> None:
        """An interrupted render's frames stay only if they are of the same thing."""
        if not self._stored(key):
            FrameFolder(self.video, self.plan.quality, self.plan.frames, "png").clear()
        self._write(key, [])

    def finish(self, key: str, bakes: Iterable[Path]) -> None:
        """`bakes` are files by which to tell later that its cache is still there."""
        self._write(key, [self.blend, self.video, *bakes, *map(self.frame, self.plan.frames)])

    def _write(self, key: str, files: list[Path]) -> None:
        sizes = {p.relative_to(self.blend.parent).as_posix(): p.stat().st_size for p in files}
        with atomic(self._record) as file:
            file.write(json.dumps({"format": FORMAT, "key": key, "files": sizes}).encode())
