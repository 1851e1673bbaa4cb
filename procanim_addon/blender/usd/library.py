"""Blender's own copy of the USD library, loaded on first use."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from pathlib import Path
from typing import Any

import bpy

from ...core.base.errors import InputError
from ...core.cache import vdb
from ..base import compat

MISSING = "This Blender was built without USD. To publish, use one from blender.org."


@functools.cache
def available() -> bool:
    """Return whether this Blender has the USD library."""
    compat.expose_bundled_modules()
    return bpy.app.build_options.usd and importlib.util.find_spec("pxr") is not None


def require() -> None:
    """Raise InputError if this Blender has no USD library."""
    if not available():
        raise InputError(MISSING)


class _Library:
    """A lazy stand-in for `pxr`, which is slow to load and missing from some builds."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        require()
        return importlib.import_module(f"pxr.{name}")


pxr = _Library()


def make_openable(file: Path) -> None:
    """Let USD open this path.

    On Windows, it cannot open one that is not ASCII until the C runtime is set to UTF-8.
    """
    if not os.path.realpath(file).isascii():
        vdb.read_paths_as_utf8()
