"""Finds the optional modules in a kind's folder by the kind's name."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from types import ModuleType


@functools.cache
def optional_module(package: str, name: str) -> ModuleType | None:
    """Import the module `name` of a package, or return None if there is no such file.

    An error inside a module that exists is raised, and not taken for its absence.
    """
    full_name = f"{package}.{name}"
    return importlib.import_module(full_name) if importlib.util.find_spec(full_name) else None
