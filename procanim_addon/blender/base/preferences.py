"""The add-on's preferences. A pip install has none, and gets their defaults."""

from __future__ import annotations

from typing import Any

import bpy

PACKAGE = __package__.removesuffix(".blender.base")


def _value(name: str, default: Any) -> Any:
    addon = bpy.context.preferences.addons.get(PACKAGE)
    return getattr(addon and addon.preferences, name, default)


def threads() -> int:
    """Return the most threads that bakes may use, or 0 for one on each core."""
    return _value("threads", 0)


def cache_folder() -> str:
    """Return the folder for the caches of files that have none yet, or "" for beside each file."""
    return _value("cache_folder", "").strip()


def prepares() -> bool:
    """Return whether the solvers are to be compiled in the background."""
    return _value("prepare", True)
