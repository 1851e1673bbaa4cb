"""The springs' settings that change only how they are drawn."""

from __future__ import annotations

from ..settings import Setting

SETTINGS: tuple[Setting, ...] = ()
