"""Checking a zip with Blender's own validator."""

from __future__ import annotations

import sys
from pathlib import Path

from . import environment, processes
from .blenders import Blender
from .errors import SetupError, tail

# The validator is a plain script inside the bpy wheel, so it runs without loading Blender.
LOCATE = """
import importlib.util, pathlib
folder = pathlib.Path(importlib.util.find_spec("bpy").origin).parent
print(f"PROCANIM:{next(folder.glob('*/scripts'))}")
"""


def wheel_validator(python: str) -> list[str] | None:
    scripts = processes.answer(processes.capture([python, "-I", "-c", LOCATE]).stdout)
    if scripts is None:
        return None
    script = Path(scripts, "addons_core/bl_pkg/cli/blender_ext.py")
    # Blender hands the script this list itself. Without it, any tag would pass.
    tags = Path(scripts, "modules/_bpy_internal/extensions/tags.py")
    return [python, str(script), "validate", f"--valid-tags={tags}"]


def validator(blender: Blender | None) -> list[str]:
    """Return the command that validates a zip: Blender's, or else the bpy wheel's copy of it."""
    if blender:
        return [blender.program, "--factory-startup", "--command", "extension", "validate"]
    command = wheel_validator(sys.executable)
    command = command or wheel_validator(str(environment.prepare(dev=False)))
    if not command:
        raise SetupError("The bpy wheel has no extension validator. Give one with --blender PATH.")
    return command


def validate(path: Path, command: list[str]) -> None:
    result = processes.capture([*command, path])
    if result.returncode:
        raise SetupError(
            "Blender's validator rejects the zip. Correct blender_manifest.toml as it says:\n"
            + tail(result.stdout)
        )
