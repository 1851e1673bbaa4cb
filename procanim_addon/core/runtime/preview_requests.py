"""The files through which Blender and the preview worker talk, in the session's folder."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..base.files import atomic, read_bytes
from ..cache.bake_folder import Bake


@dataclass(frozen=True)
class PreviewRequest:
    """Which preview the worker should bake. Previews are named by their number, as text."""

    bake: str = ""  # The one to work on.
    shown: str = ""  # The one that must not be deleted.
    branch_at: int | None = None  # The frame at which it goes on from the one shown.

    def write(self, folder: Path) -> None:
        with atomic(folder / "request.json") as file:
            file.write(json.dumps(asdict(self)).encode())

    @staticmethod
    def read(folder: Path, last: PreviewRequest) -> PreviewRequest:
        """Return the newest request, or `last` while the file is missing, as in mid-replace."""
        try:
            return PreviewRequest(**json.loads(read_bytes(folder / "request.json")))
        except FileNotFoundError:
            return last


def snapshot(bake: Bake, frame: int) -> Path:
    """Return the path of the solver's saved state at the first frame of a chunk."""
    return bake.folder / f"state_{frame}.npz"


def report_failure(bake: Bake, message: str) -> None:
    with suppress(OSError), atomic(bake.folder / "failure.txt") as file:
        file.write(message.encode())


def failure(bake: Bake) -> str:
    """Return the message that stopped a preview, or an empty string."""
    try:
        return (bake.folder / "failure.txt").read_bytes().decode()
    except OSError:
        return ""
