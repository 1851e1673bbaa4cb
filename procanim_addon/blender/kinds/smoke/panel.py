"""What Add Smoke & Fire does with the selection."""

from __future__ import annotations

from ..fire_adapter import FireHooks


class SmokeHooks(FireHooks):
    icon = "MOD_FLUIDSIM"


HOOKS = SmokeHooks()
