"""The explosion's settings that change only how it is drawn."""

from __future__ import annotations

from ..settings import Setting

SETTINGS: tuple[Setting, ...] = ()
