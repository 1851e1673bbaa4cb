"""Blender's own `extension` command, which checks a zip and indexes a repository."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import NamedTuple

from . import environment, processes
from .blenders import Blender
from .errors import SetupError, tail

# The command is a plain script inside the bpy wheel, so it runs without loading Blender.
LOCATE = """
import importlib.util, pathlib
folder = pathlib.Path(importlib.util.find_spec("bpy").origin).parent
print(f"PROCANIM:{next(folder.glob('*/scripts'))}")
"""


class ExtensionCli(NamedTuple):
    command: tuple[str, ...]
    validate_options: tuple[str, ...] = ()

    def validate(self, path: Path) -> None:
        result = processes.capture([*self.command, "validate", *self.validate_options, path])
        if result.returncode:
            raise SetupError(
                "Blender's validator rejects the zip. Correct blender_manifest.toml as it says:\n"
                + tail(result.stdout)
            )

    def write_index(self, folder: Path) -> None:
        """Write index.json and index.html for the zips in a folder."""
        result = processes.capture(
            [*self.command, "server-generate", "--html", "--repo-dir", folder]
        )
        # Only a warning to Blender, although a subscriber might then get either zip.
        if result.returncode or "found with duplicates" in result.stdout:
            raise SetupError(
                f"{folder} is no sound repository. Move away the zips that Blender names, or "
                f"choose another folder with -o:\n{tail(result.stdout)}"
            )


def of_wheel(python: str) -> ExtensionCli | None:
    scripts = processes.answer(processes.capture([python, "-I", "-c", LOCATE]).stdout)
    if scripts is None:
        return None
    script = Path(scripts, "addons_core/bl_pkg/cli/blender_ext.py")
    # Blender hands the script this list itself. Without it, any tag would pass.
    tags = Path(scripts, "modules/_bpy_internal/extensions/tags.py")
    return ExtensionCli((python, str(script)), (f"--valid-tags={tags}",))


def find(blender: Blender | None) -> ExtensionCli:
    """Return Blender's command, or else the bpy wheel's copy of it."""
    if blender:
        return ExtensionCli((blender.program, "--factory-startup", "--command", "extension"))
    found = of_wheel(sys.executable) or of_wheel(str(environment.prepare(dev=False)))
    if not found:
        raise SetupError("The bpy wheel has no extension validator. Give one with --blender PATH.")
    return found
