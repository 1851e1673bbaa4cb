"""A result that is written into the file, as an armature's action."""

from __future__ import annotations

from abc import abstractmethod

import bpy
from bpy.types import Object

from ...core.cache.bake_folder import Bake
from .base import Result


class Action(Result):
    """Keys on an armature. A kind subclasses this to turn its bake into them."""

    object_types = ("ARMATURE",)
    wrong_object = "only an armature can have {kind}. Give the one that holds the clips."
    plays_from_cache = False

    def new_data(self, name: str) -> bpy.types.ID:
        return bpy.data.armatures.new(name)

    def posed_object(self, obj: Object) -> Object | None:
        return obj

    @abstractmethod
    def deliver(self, obj: Object, bake: Bake) -> None:
        """Make a complete bake the object's action, or raise and change nothing."""

    @abstractmethod
    def withdraw(self, obj: Object) -> None:
        """Give the object back the action and the pose that it had before."""

    def can_show(self, obj: Object, bake_name: str) -> bool:
        return self.delivered(obj) == bake_name

    def bakes_after_undo(self, obj: Object, latest: tuple[str, str]) -> tuple[str, str]:
        return self.delivered(obj), ""  # Undo does bring back keys, so the name follows them.
