"""One variant's files, and the record that says whether they are finished."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...base.files import Lock, atomic, replace, require_valid_name
from ..frame_folder import FrameFolder, frame_name, require_plain_folder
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

    @property
    def _render(self) -> FrameFolder:
        return FrameFolder(self.video, self.plan.quality, self.plan.frames, "png")

    def require_usable(self, cache_folder: str) -> None:
        require_valid_name(self.blend)
        for folder in (self.blend.parent, self.blend.with_name(cache_folder)):
            require_plain_folder(folder)
        self._render.require_usable()

    def lock(self) -> Lock:
        self.blend.parent.mkdir(parents=True, exist_ok=True)
        return Lock(self.blend.with_name("lock"))

    def _stored(self) -> dict:
        try:
            stored = json.loads(self._record.read_bytes())
            return stored if stored["format"] == FORMAT else {}
        except (OSError, ValueError, TypeError, KeyError):
            return {}

    def is_done(self, key: str) -> bool:
        """Return whether it is complete, and made from the inputs that `key` stands for."""
        stored = self._stored()
        sizes = stored.get("files", {}) if stored.get("key") == key else {}
        try:
            return bool(sizes) and all(
                (self.blend.parent / name).stat().st_size == size for name, size in sizes.items()
            )
        except OSError:
            return False

    def is_edited(self) -> bool:
        """Return whether someone has saved its .blend since the wedge did."""
        stored = self._stored()
        if not self.blend.is_file():
            return False
        if stored.get("saved"):
            return bool(stored["saved"] != self._digest())
        size = self.blend.stat().st_size
        return bool(stored.get("files", {}).get(self.blend.name, size) != size)

    def set_aside(self) -> Path:
        """Rename its folder, with its bakes, and return the .blend's new path."""
        folder = self.blend.parent
        names = (folder.with_name(f"{folder.name}-edited{n}") for n in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        replace(folder, kept)
        return kept / self.blend.name

    def begin(self, key: str) -> None:
        """Record that the variant is being made, and so is not finished."""
        self._write(key, [], "")

    def note_save(self, key: str) -> None:
        """Record the hash of the .blend as the wedge saved it, for `is_edited`."""
        self._write(key, [], self._digest())

    def finish(self, key: str, bakes: Iterable[Path]) -> None:
        """Record the finished files and their sizes. `bakes` are the files of its cache."""
        files = [self.blend, self.video, *bakes, *map(self.frame, self.plan.frames)]
        self._write(key, files, self._stored().get("saved", ""))

    def _digest(self) -> str:
        with self.blend.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _write(self, key: str, files: list[Path], saved: str) -> None:
        sizes = {p.relative_to(self.blend.parent).as_posix(): p.stat().st_size for p in files}
        stored = {"format": FORMAT, "key": key, "files": sizes, "saved": saved}
        with atomic(self._record) as file:
            file.write(json.dumps(stored).encode())
