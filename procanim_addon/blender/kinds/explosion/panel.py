"""An explosion's icon and menu entry."""

from __future__ import annotations

import bpy

from ..fire_adapter import FireHooks
from ..panel_hooks import Button
from . import charges


class ExplosionHooks(FireHooks):
    icon = "OUTLINER_OB_VOLUME"
    menu_entries = (Button("procanim.add_charge", "SPHERE", "Charge"),)

    def parts(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return charges.of(obj) + super().parts(obj)


HOOKS = ExplosionHooks()
