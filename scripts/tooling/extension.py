"""The contents of an extension zip."""

from __future__ import annotations

import json
import re
import zipfile
from pathlib import Path

from . import ROOT
from .errors import SetupError
from .wheels import Target

MANIFEST = "blender_manifest.toml"
MAX_BYTES = 200_000_000  # the most that Blender's extension platform takes


def manifest_field(name: str) -> str:
    """Return a top-level string of the manifest, by regex because Python 3.8 lacks tomllib."""
    text = (ROOT / MANIFEST).read_text(encoding="utf-8")
    return str(re.findall(rf'^{name} = "([^"]+)"', text, re.MULTILINE)[0])


def zip_name(target: Target, version: str = "") -> str:
    return f"{manifest_field('id')}-{version or manifest_field('version')}-{target}.zip"


def manifest_for(target: Target, wheels: list[Path]) -> str:
    """Return the manifest's text, with the target's platform and wheels added."""
    # First, because a key after a table's header would belong to that table.
    return (
        f"platforms = {json.dumps([target.platform])}\n"
        f"wheels = {json.dumps([f'./wheels/{wheel.name}' for wheel in wheels])}\n"
    ) + (ROOT / MANIFEST).read_text(encoding="utf-8")


def source_files() -> dict[str, Path]:
    """Map names in the zip to files. Blender wants the package's `__init__.py` by the manifest."""
    files = {"LICENSE": ROOT / "LICENSE"}
    for prefix, folder in (("", ROOT / "procanim_addon"), ("presets/", ROOT / "presets")):
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            litter = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
            if path.is_file() and not litter:
                files[prefix + name.as_posix()] = path
    return files


def write_zip(path: Path, target: Target, wheels: list[Path]) -> None:
    """Write the zip. Its dates and modes are fixed, so the same sources give the same bytes."""
    from . import manual  # Only now has build.py fetched what that imports.

    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, data: bytes, compression: int = zipfile.ZIP_DEFLATED) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, compression)

        add(MANIFEST, manifest_for(target, wheels).encode())
        for name, source in source_files().items():
            add(name, source.read_bytes())
        for name, data in manual.files().items():
            add(f"manual/{name}", data)
        for wheel in wheels:
            add(f"wheels/{wheel.name}", wheel.read_bytes(), zipfile.ZIP_STORED)
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise SetupError(
            f"The zip for {target} is {size / 1e6:.0f} MB, and an extension may be at most "
            f"{MAX_BYTES / 1e6:.0f} MB. Look for stray files in procanim_addon/ and presets/."
        )
