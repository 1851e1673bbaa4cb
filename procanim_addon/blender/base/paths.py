"""Paths as users give them, which may start with // or ~."""

from __future__ import annotations

import os
from pathlib import Path

import bpy

from ...core.base.errors import InputError


def located(text: str) -> str:
    """Replace a leading // with the .blend's folder. Refuse that if the file is unsaved."""
    if text.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f"'{text}' is relative to the .blend file. Save that, or give a full path."
        )
    return bpy.path.abspath(text)


def absolute(text: str) -> Path:
    """Return an absolute path, with // and ~ expanded."""
    return Path(os.path.abspath(os.path.expanduser(located(text))))
