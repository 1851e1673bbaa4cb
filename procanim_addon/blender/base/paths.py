"""Paths as users give them, which may start with // or ~."""

from __future__ import annotations

import os
from pathlib import Path

import bpy

from ...core.base.errors import InputError


def located(text: str) -> str:
    """With // made the .blend's folder."""
    if text.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f"'{text}' is relative to the .blend file. Save that, or give a full path."
        )
    return bpy.path.abspath(text)


def absolute(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(located(text))))
