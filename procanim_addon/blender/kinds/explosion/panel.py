"""An explosion's icon and menu entry."""

from __future__ import annotations

import bpy

from ....core.physics.gas_wind.settings import BLAST_FIELD
from ..fire_adapter import FireHooks
from ..panel_hooks import Button
from . import charges


class ExplosionHooks(FireHooks):
    icon = "OUTLINER_OB_VOLUME"
    menu_entries = (Button("procanim.add_charge", "SPHERE", "Charge"),)

    def parts(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return charges.of(obj) + super().parts(obj)

    def helpers(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        fields = [each for each in bpy.data.objects if each.get(BLAST_FIELD) == obj]
        return fields + super().helpers(obj)


HOOKS = ExplosionHooks()
