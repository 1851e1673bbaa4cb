"""The objects that a simulation lists in a collection of its own, such as charges or sources."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.settings import Values
from . import simulation
from .roles import Role


@dataclass(frozen=True)
class Membership:
    role: Role
    #: The simulation's setting that holds the collection.
    setting: str
    #: Returns why an object cannot have the role, or "".
    unfit: Callable[[Object], str]
    #: Returns whether a fit object that was only put in the collection takes part.
    acts_unmarked: Callable[[Object], bool]
    #: Gives an object the role with some settings, or changes them.
    mark: Callable[[Object, Values], None]

    def collection(self, owner: Object) -> bpy.types.Collection | None:
        return getattr(simulation.stored(owner), self.setting, None)

    def acts(self, obj: Object) -> bool:
        return not self.unfit(obj) and (self.role.is_marked(obj) or self.acts_unmarked(obj))

    def of(self, owner: Object) -> list[Object]:
        """Return the objects that take part in a simulation."""
        collection = self.collection(owner)
        return list(filter(self.acts, collection.all_objects)) if collection else []

    def users(self, obj: Object, scene: bpy.types.Scene | None = None) -> list[Object]:
        """Return the simulations that an object takes part in."""
        owners = (
            o for o in simulation.all_simulations(scene) if hasattr(o.procanim, o.procanim.kind)
        )
        return [owner for owner in owners if obj in self.of(owner)]

    def add(self, owner: Object, obj: Object, settings: Values) -> None:
        """Make an object take part. A linked one cannot store settings, so it keeps its own."""
        if settings or not (simulation.is_linked(obj) and self.acts(obj)):
            self.mark(obj, settings)
        self.join(owner, obj)

    def require_editable(self, owner: Object) -> None:
        """Raise InputError unless objects can be added to the simulation in this file."""
        simulation.require_editable(owner)
        collection = self.collection(owner)
        if collection and simulation.is_linked(collection):
            raise InputError(
                f"its {self.setting} '{collection.name}' are linked from another file. "
                "Make that collection local, or choose another."
            )

    def join(self, owner: Object, obj: Object) -> None:
        """Link an object into the simulation's collection, which is made if need be."""
        collection = self.collection(owner)
        if collection is None:
            collection = simulation.new_collection(owner, self.setting.title())
            setattr(simulation.stored(owner), self.setting, collection)
        if obj not in collection.all_objects[:]:
            collection.objects.link(obj)

    def remove(self, obj: Object) -> None:
        """Take an object out of every simulation's collection. It stays in its scenes."""
        scenes, owners = obj.users_scene, self.users(obj)
        for owner in owners:
            self.require_editable(owner)
        for top in filter(None, map(self.collection, owners)):
            for collection in {top, *top.children_recursive}.intersection(obj.users_collection):
                collection.objects.unlink(obj)
        for scene in scenes:
            if obj not in scene.collection.all_objects[:]:
                scene.collection.objects.link(obj)
        if not simulation.is_linked(obj):
            self.role.unmark(obj)

    def coerce(self, owner: Object, settings: Values) -> Values:
        """Turn the setting into a collection if it is given as an object or a list of them."""
        given: Any = settings.get(self.setting)
        if not isinstance(given, list | tuple | Object):
            return settings
        members = []
        for member in [given] if isinstance(given, Object) else given:
            found = bpy.data.objects.get(member) if isinstance(member, str) else member
            if not isinstance(found, Object):
                raise InputError(
                    f"{member!r} in {self.setting} is no object. Give objects or their names."
                )
            if reason := self.unfit(found):
                raise InputError(f"'{found.name}' is in its {self.setting}, but {reason}")
            members.append(found)
        for member in members:
            if not self.acts(member):
                self.mark(member, {})
        title = self.setting.title()
        return settings | {self.setting: simulation.new_collection(owner, title, members)}
