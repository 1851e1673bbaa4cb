"""Reads from the selection which gas is meant, and its new charges or sources."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from bpy.types import Context, Object, Scene

from ..blender.scene import simulation
from .simulation.selection import subject


class Role(NamedTuple):
    """What an object can be to a gas: a charge, or a source."""

    is_gas: Callable[[Object | None], bool]
    gases: Callable[[Scene], list[Object]]
    users: Callable[[Object, Scene], list[Object]]
    of: Callable[[Object], list[Object]]
    is_marked: Callable[[Object], bool]
    unfit: Callable[[Object], object]

    def gas(self, context: Context) -> Object | None:
        """Return the gas that is active, selected, has the active helper, or is the only one."""
        if self.is_gas(context.object):
            return context.object
        found = self.gases(context.scene)
        selected = [obj for obj in found if obj.select_get()]
        using = self.users(context.object, context.scene) if context.object else []
        helped = [obj for obj in found if obj == subject(context)]
        groups = selected, using, helped, found
        return next((group[0] for group in groups if len(group) == 1), None)

    def candidates(self, context: Context) -> list[Object]:
        """Return the selected objects that Use Selected would give this role."""
        if (gas := self.gas(context)) is None:
            return []
        done = [obj for obj in self.of(gas) if self.is_marked(obj) or simulation.is_linked(obj)]
        selected = context.view_layer.objects.selected
        return [obj for obj in selected if obj and obj not in done and not self.unfit(obj)]
