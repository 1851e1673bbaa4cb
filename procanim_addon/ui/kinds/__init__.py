"""Operators and panels that only one kind of simulation has.

A kind may have a module or a package of its name here. That has `CLASSES`, and may have `register`
and `unregister`, which are called while those are registered.
"""

from __future__ import annotations

from types import ModuleType

from ...blender.kinds.lookup import optional_module
from ...core.solvers.registry import KINDS


def modules() -> list[ModuleType]:
    """Return the kinds' modules in the sidebar's order, which has the later kinds' panels first."""
    return list(filter(None, (optional_module(__name__, kind) for kind in reversed(KINDS))))
