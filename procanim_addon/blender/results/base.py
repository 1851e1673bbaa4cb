"""What storage, baking and the panels ask of a result, whatever its type."""

# The empty methods are defaults that most types keep.
# ruff: noqa: B027

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

import bpy
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.settings import Values
from ...core.cache.bake_folder import Bake
from ..base import events


class Result(ABC):
    """How a bake reaches its object. An instance serves all simulations of a kind.

    A result is *delivered* once the object shows it. Geometry needs no step for that, since its
    modifier reads whichever bake the object names. An action must be written into the file.
    """

    #: The types of object that can carry it, and the message for any other.
    object_types: ClassVar[tuple[str, ...]]
    wrong_object: ClassVar[str]
    #: Whether a modifier reads the bake's files as it plays. Otherwise the result is copied into
    #: the .blend: it then needs no cache, cannot play from USD, and is subject to undo.
    plays_from_cache: ClassVar[bool]

    # Adding and removing the simulation.

    def require_carrier(self, obj: Object, kind: str) -> None:
        """Raise InputError unless the object can carry a simulation of this kind."""
        if obj.type not in self.object_types:
            raise InputError(self.wrong_object.format(kind=kind))

    @abstractmethod
    def new_data(self, name: str) -> bpy.types.ID:
        """Make the empty data-block of a new object that is to carry it."""

    def on_added(self, obj: Object) -> None:
        """Set up an object that has just been given the simulation."""

    def on_removed(self, obj: Object) -> list[bpy.types.ID]:
        """Clear what it stored on an object that is about to lose the simulation.

        Returns data-blocks to delete afterwards, if nothing else uses them.
        """
        return []

    # Baking and freeing.

    def posed_object(self, obj: Object) -> Object | None:
        """Return the object whose keys and pose it overwrites. Those are no input of the bake."""
        return None

    def prepare(self, obj: Object) -> None:
        """Make the object ready to take a new result, or raise InputError."""

    def deliver(self, obj: Object, bake: Bake) -> None:
        """Give the object a complete bake's result, or raise and change nothing."""

    @abstractmethod
    def delivered(self, obj: Object) -> str:
        """Return the name of the bake whose result the object has, or ""."""

    @abstractmethod
    def can_show(self, obj: Object, bake_name: str) -> bool:
        """Return whether the object shows this bake, once it names it, without `deliver`."""

    def reload(self, obj: Object) -> None:
        """Show a frame whose file has only just appeared."""
        obj.update_tag()
        events.redraw("VIEW_3D")

    def withdraw(self, obj: Object) -> None:
        """Undo `deliver`, as the bake is freed."""

    @abstractmethod
    def bakes_after_undo(self, obj: Object, latest: tuple[str, str]) -> tuple[str, str]:
        """Return the (bake, spare) to name after an undo, given those that were last assigned."""

    # Reporting.

    def remarks(self, obj: Object) -> list[str]:
        """Return sentences on what the result left out or did not achieve."""
        return []

    def playback_warnings(self, obj: Object) -> list[str]:
        """Return a sentence if something else plays in its place, such as a clip in preview."""
        return []

    def details(self, obj: Object) -> Values:
        """Return what `procanim info --json` adds about it."""
        return {}

    def require_fit(self, obj: Object, bake: Bake, scene: bpy.types.Scene) -> None:
        """Raise InputError if the object has changed so that it cannot play this bake."""

    # Extra objects that play it, beside the simulation's own.

    def follow(self, obj: Object, folder: str) -> None:
        """Point them at the bake in `folder`, a path as Blender writes it, or at none for ""."""

    def follow_edits(self) -> None:
        """Catch up with edits of which Blender gives no notice. It runs before every update."""

    def shares_players(self, obj: Object) -> bool:
        """Return whether it is a duplicate that still points to those of the original."""
        return False

    def remove_orphans(self) -> None:
        """Delete those in the file whose simulation is gone."""

    def make_portable(self) -> None:
        """Give all those in the file the paths that are to be saved, until the next `follow`."""
