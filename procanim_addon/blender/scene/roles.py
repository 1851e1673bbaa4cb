"""Settings that make an ordinary object play a part in simulations, as a collider or a charge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.base.errors import unknown
from ...core.base.formats import require_supported
from ...core.base.settings import Setting, Values
from ..base import units
from . import properties

WITH_FACES = ("MESH", "CURVE", "SURFACE", "FONT")


@dataclass(frozen=True)
class Role:
    name: str
    settings: dict[str, Setting]
    #: Version of what is stored in a .blend. A stored format of 0 means that it has no such role.
    format: int
    holders: tuple[type, ...]

    @property
    def attribute(self) -> str:
        return f"procanim_{self.name}"

    @property
    def defaults(self) -> Values:
        return {name: setting.default for name, setting in self.settings.items()}

    def register(self, **more: Any) -> None:
        version = bpy.props.IntProperty(options=set())
        title = f"ProcAnim{self.name.title()}"
        group = properties.plain_group(title, self.settings, format=version, **more)
        for holder in self.holders:
            setattr(holder, self.attribute, bpy.props.PointerProperty(type=group))

    def unregister(self) -> None:
        for holder in self.holders:
            delattr(holder, self.attribute)

    def stored(self, owner: bpy.types.ID) -> bpy.types.PropertyGroup:
        return getattr(owner, self.attribute)

    def is_marked(self, owner: bpy.types.ID | None) -> bool:
        # Merely reading the group would store an empty one.
        is_set = owner is not None and owner.is_property_set(self.attribute)
        return is_set and self.stored(owner).format > 0

    def values(self, owner: bpy.types.ID) -> Values:
        stored = self.stored(owner)
        require_supported(stored.format, self.format, f"the {self.name} '{owner.name}'")
        found = {name: getattr(stored, name) for name in self.settings}
        return {n: units.as_typed(v) if type(v) is float else v for n, v in found.items()}

    def checked(self, settings: Values) -> Values:
        for name in settings.keys() - self.settings.keys():
            raise unknown(f"{self.name} setting", name, self.settings)
        return {name: self.settings[name].checked(value) for name, value in settings.items()}

    def unfit(self, obj: bpy.types.Object) -> str:
        """Return why no object of this type can have the role, or ""."""
        if obj.type in (*WITH_FACES, "EMPTY"):
            return ""
        return (
            f"only a mesh, curve, surface, text or empty can be a {self.name}. Choose one of those."
        )

    def mark(self, owner: bpy.types.ID, values: Values) -> None:
        """Give an object the role. Defaults are stored too, so a later release may change them."""
        for name, value in (values | {"format": self.format}).items():
            setattr(self.stored(owner), name, value)

    def unmark(self, owner: bpy.types.ID) -> None:
        owner.property_unset(self.attribute)
        owner.update_tag()
