"""A wedge's folder, and the wedge.json that describes it. docs/files.md has the format."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

from ...base import identity
from ...base.errors import InputError
from ...base.files import atomic, relative, require_writable
from ...base.formats import require_supported
from ...base.settings import Values
from ..frame_folder import require_plain_folder
from .values import short_names

FORMAT = 1
RECORD, SHEET, VIDEO, VARIANTS = "wedge.json", "sheet.png", "wedge.mp4", "variants"
#: Held while a wedge is being made. It also marks the folder as ours from the first moment.
LOCK = ".procanim-wedge"
#: What file managers leave in a folder that looks empty.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory")


@dataclass(frozen=True)
class Variant:
    """One combination of values in a wedge."""

    number: int  # From 1, as on the sheet.
    #: Both by NAME.setting.
    values: Values
    labels: dict[str, str]
    blend: Path
    picture: Path | None = None  # The frame that the sheet shows large.
    error: str = ""  # Why it has no pictures.

    @property
    def captions(self) -> list[str]:
        names = short_names(list(self.labels))
        return [f"{names[target]} = {label}" for target, label in self.labels.items()]


@dataclass(frozen=True)
class Wedge:
    """A finished wedge."""

    folder: Path
    source: Path | None  # None if that was unsaved.
    scene: str
    frames: tuple[int, int]
    #: What all variants have in place of the source's values, by NAME.setting.
    settings: Values
    variants: list[Variant]

    @property
    def sheet(self) -> Path:
        return self.folder / SHEET

    @property
    def video(self) -> Path:
        return self.folder / VIDEO

    def variant(self, number: int) -> Variant:
        for variant in self.variants:
            if variant.number == number:
                return variant
        raise InputError(
            f"The wedge in {self.folder} has no variant {number!r}. "
            f"Choose from 1 to {len(self.variants)}."
        )


def write(wedge: Wedge) -> None:
    def within(path: Path | None) -> str | None:
        return relative(path, wedge.folder) if path else None

    stored = {
        "format": FORMAT,
        "source": within(wedge.source),
        "scene": wedge.scene,
        "frames": wedge.frames,
        "settings": wedge.settings,
        "sheet": SHEET,
        "video": VIDEO,
        "variants": [
            vars(variant) | {"blend": within(variant.blend), "picture": within(variant.picture)}
            for variant in wedge.variants
        ],
    }
    with atomic(wedge.folder / RECORD) as file:
        file.write(json.dumps(stored, indent=1, ensure_ascii=False).encode())


def read(folder: Path) -> Wedge:
    """Read the finished wedge in a folder, or raise."""

    def placed(path: str | None) -> Path | None:
        return Path(os.path.normpath(folder / path)) if path else None

    try:
        stored = json.loads((folder / RECORD).read_bytes())
        require_supported(stored["format"], FORMAT, f"The wedge in {folder}")
        variants = [
            Variant(
                int(entry["number"]),
                dict(entry["values"]),
                dict(entry["labels"]),
                folder / entry["blend"],
                placed(entry["picture"]),
                entry["error"],
            )
            for entry in stored["variants"]
        ]
        (first, last), source = stored["frames"], placed(stored["source"])
        return Wedge(folder, source, stored["scene"], (first, last), stored["settings"], variants)
    except OSError:
        raise InputError(f"There is no finished wedge in {folder}. Make it first.") from None
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{folder / RECORD} is damaged, or is not ProcAnim's. Remove it, and wedge again."
        ) from None


def require_usable(folder: Path, source: Path | None) -> None:
    """Raise unless a wedge of this file would replace nothing in the folder but its own."""
    require_writable(folder)
    require_plain_folder(folder / VARIANTS)
    if (folder / RECORD).exists():
        other = read(folder).source
        if other and other.exists() and not (source and identity.same(other, source)):
            raise InputError(f"{folder} holds the wedge of {other}. Choose another folder.")
    elif folder.exists() and not (folder / LOCK).exists():
        theirs = sorted(path.name for path in folder.iterdir() if path.name not in _LITTER)
        if theirs:
            raise InputError(
                f"{folder} holds files that are no wedge's, such as {theirs[0]}. "
                "Choose a new or empty folder."
            )
    if source and identity.is_inside(source, folder / VARIANTS):
        raise InputError(f"This file is a variant of the wedge in {folder}. Choose another folder.")
