"""The output folder as a static extension repository: one zip for each target, and their index."""

from __future__ import annotations

from pathlib import Path

from . import extension
from .errors import UsageError
from .wheels import Target

INDEX, PAGE = "index.json", "index.html"
REPLACED = "replaced"


def require_usable(folder: Path) -> None:
    """Refuse a folder in which the index would overwrite something else of that name."""
    index = folder / INDEX
    if index.exists() and b'"blocklist"' in index.read_bytes():
        return
    for path in (index, folder / PAGE):
        if path.exists():
            raise UsageError(
                f"{path} is not part of an extension repository, and would be overwritten. "
                "Choose another folder with -o."
            )


def set_aside_other_versions(folder: Path, target: Target) -> None:
    """Move them out of the index's sight: Blender expects one zip for a platform and a Python."""
    for path in sorted(folder.glob(extension.zip_name(target, version="*"))):
        if path.name != extension.zip_name(target):
            (folder / REPLACED).mkdir(exist_ok=True)
            path.replace(folder / REPLACED / path.name)
            print(f"Moved {path.name} to {folder / REPLACED}", flush=True)
