"""The folder beside a film in which its shots' rendered frames are kept from run to run."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...base.files import atomic, relative, remove
from ...base.formats import require_supported
from ..frame_folder import frame_name, is_whole_png, require_plain_folder

FORMAT = 1
_RECORD = "shot.json"
_FRAME = re.compile(r"frame_-?\d+\.png")


def root_for(film: Path) -> Path:
    return film.with_name(f"{film.stem}_shots")


def folder_for(film: Path, blend: str, scene: str, quality: str, size: tuple[int, int]) -> Path:
    """Return a scene's folder: one per size and quality, so a draft never replaces final frames."""
    place = relative(blend, film.parent) if blend else ""
    hint = re.sub(r"[^A-Za-z0-9]+", "_", f"{Path(blend).stem[:24]} {scene[:24]}").strip("_")
    token = hashlib.sha256(repr((place, scene)).encode()).hexdigest()[:8]
    return root_for(film) / f"{hint or 'shot'}-{token}-{quality}-{size[0]}x{size[1]}"


def dropped(film: Path, used: Iterable[Path]) -> list[Path]:
    """Return the folders of scenes that are not among those `used`, at any quality or size."""
    scenes = {path.name.rsplit("-", 2)[0] for path in used}
    folders = (record.parent for record in root_for(film).glob(f"*/{_RECORD}"))
    return [path for path in folders if path.name.rsplit("-", 2)[0] not in scenes]


@dataclass(frozen=True)
class ShotFolder:
    """The rendered frames of one scene."""

    path: Path

    def frame(self, number: int) -> Path:
        return self.path / frame_name(number)

    @property
    def scratch(self) -> Path:
        return self.path / "scratch.png"

    def signature(self) -> str | None:
        """Return the signature of the scene that the frames show, or None."""
        try:
            record = json.loads((self.path / _RECORD).read_bytes())
            require_supported(record["format"], FORMAT, str(self.path), "delete that folder")
            return str(record["signature"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def is_done(self, number: int) -> bool:
        return is_whole_png(self.frame(number))

    def missing(self, signature: str, frames: Iterable[int]) -> list[int]:
        same = self.signature() == signature
        return [number for number in frames if not (same and self.is_done(number))]

    def open(self, signature: str) -> None:
        """Prepare the folder for frames of this signature, and delete those of any other."""
        require_plain_folder(self.path)
        remove(self.scratch)  # Blender would write through a link.
        if self.signature() == signature:
            return
        self.path.mkdir(parents=True, exist_ok=True)
        for path in self.path.iterdir():
            if _FRAME.fullmatch(path.name):
                remove(path)
        with atomic(self.path / _RECORD) as file:
            file.write(json.dumps({"format": FORMAT, "signature": signature}).encode())
