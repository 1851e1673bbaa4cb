"""What makes an object or a collection a collider, and which ones a scene has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy

from ...core.colliders.settings import SETTINGS
from ...core.errors import InputError, unknown
from ...core.gas_wind.settings import GASES
from ...core.settings import Values
from .. import mesh_inputs, properties, simulation

#: Version of what is stored in a .blend. A stored format of 0 means no collider.
FORMAT = 1
PROPERTY = "procanim_collider"

Owner: TypeAlias = bpy.types.Object | bpy.types.Collection

_WITH_FACES = ("MESH", "CURVE", "SURFACE", "FONT")
_group: type | None = None


@dataclass(frozen=True)
class Collider:
    obj: bpy.types.Object
    owner: Owner  # Whose settings it has: its own, or a collection's.

    @property
    def is_bare_empty(self) -> bool:
        return self.obj.type == "EMPTY" and not mesh_inputs.instanced(self.obj)


def register() -> None:
    global _group
    annotations = {
        "format": bpy.props.IntProperty(options=set()),
        "order": bpy.props.IntProperty(description="Its place among colliders", options=set()),
    }
    for name, setting in SETTINGS.items():
        annotations[name] = properties.property_for(setting, lambda *_: None)
    _group = type("ProcAnimCollider", (bpy.types.PropertyGroup,), {"__annotations__": annotations})
    bpy.utils.register_class(_group)
    for holder in (bpy.types.Object, bpy.types.Collection):
        setattr(holder, PROPERTY, bpy.props.PointerProperty(type=_group))


def unregister() -> None:
    for holder in (bpy.types.Object, bpy.types.Collection):
        delattr(holder, PROPERTY)
    bpy.utils.unregister_class(_group)


def stored(owner: Owner) -> bpy.types.PropertyGroup:
    return getattr(owner, PROPERTY)


def is_marked(owner: Owner | None) -> bool:
    # Merely reading the group would store an empty one.
    return owner is not None and owner.is_property_set(PROPERTY) and stored(owner).format > 0


def values(owner: Owner) -> Values:
    if stored(owner).format > FORMAT:
        raise InputError(
            f"the collider '{owner.name}' was set up by a newer ProcAnim. Update the add-on."
        )
    found = {name: getattr(stored(owner), name) for name in SETTINGS}
    return {n: simulation.as_typed(v) if type(v) is float else v for n, v in found.items()}


def unfit(obj: bpy.types.Object) -> str:
    """Why an object cannot be a collider, if it cannot."""
    if obj.type not in (*_WITH_FACES, "EMPTY"):
        return "only a mesh, curve, surface, text or empty can be a collider. Choose one of those."
    if simulation.is_simulation(obj) and simulation.kind_of(obj).deforms:
        return "an object with springs cannot be a collider. Use a plain object in its place."
    if simulation.is_simulation(obj) and obj.procanim.kind in GASES:
        return "a domain cannot be a collider. Close its sides instead, under Open Sides."
    if simulation.is_simulation(obj) and not (obj.data.polygons or mesh_inputs.modifiers(obj)):
        return "particles and boids cannot be colliders, and it has no faces of its own."
    return ""


def add(owner: Owner, settings: Values) -> None:
    """Make a collider, or change one. If a setting is refused, nothing changes."""
    simulation.require_editable(owner)
    if isinstance(owner, bpy.types.Object) and (reason := unfit(owner)):
        raise InputError(reason)
    for name in settings.keys() - SETTINGS.keys():
        raise unknown("collider setting", name, SETTINGS)
    checked = {name: SETTINGS[name].checked(value) for name, value in settings.items()}
    if is_marked(owner):
        checked = values(owner) | checked
    else:
        # Defaults are stored too, so that a later release may change them.
        checked = {name: setting.default for name, setting in SETTINGS.items()} | checked
        others = filter(is_marked, (*bpy.data.objects, *bpy.data.collections))
        checked["order"] = 1 + max((stored(other).order for other in others), default=0)
    for name, value in (checked | {"format": FORMAT}).items():
        setattr(stored(owner), name, value)


def remove(owner: Owner) -> None:
    simulation.require_editable(owner)
    owner.property_unset(PROPERTY)
    owner.update_tag()


def _counts_as_member(obj: bpy.types.Object) -> bool:
    """A collection also holds lights, rigs and the empties that things are parented to."""
    if obj.type != "EMPTY":
        return obj.type in _WITH_FACES and not simulation.is_simulation(obj)
    is_field = obj.field and obj.field.type != "NONE"
    is_solid = obj.empty_display_type in ("CUBE", "SPHERE") and not is_field
    return is_solid or bool(mesh_inputs.instanced(obj))


def in_scene(scene: bpy.types.Scene) -> list[Collider]:
    """In the order in which they were made colliders, whatever their names."""
    owners: dict[bpy.types.Object, Owner] = {o: o for o in scene.objects if is_marked(o)}
    marked = [c for c in (scene.collection, *scene.collection.children_recursive) if is_marked(c)]
    # A collection inside another has the say over its own objects.
    for collection in sorted(marked, key=lambda c: (len(c.children_recursive), stored(c).order)):
        for obj in filter(_counts_as_member, collection.all_objects):
            owners.setdefault(obj, collection)
    colliders = (Collider(obj, owner) for obj, owner in owners.items())
    return sorted(colliders, key=lambda collider: stored(collider.owner).order)


def of_object(obj: bpy.types.Object) -> Collider | None:
    if is_marked(obj):
        return Collider(obj, obj)
    return next((c for c in in_scene(simulation.scene_of(obj)) if c.obj == obj), None)


def acting_on(obj: bpy.types.Object) -> list[Collider]:
    if "colliders" not in simulation.kind_of(obj).settings:
        return []
    colliders, only = in_scene(simulation.scene_of(obj)), simulation.stored(obj).colliders
    if only is None:
        return colliders
    members = set(only.all_objects)
    return [collider for collider in colliders if collider.obj in members]


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Let a simulation's `colliders` be an object or a list of them."""
    given: Any = settings.get("colliders")
    if not isinstance(given, list | tuple | bpy.types.Object):
        return settings
    # In no scene, so that it changes neither the outliner nor what is visible.
    collection = bpy.data.collections.new(f"{obj.name} Colliders")
    for member in [given] if isinstance(given, bpy.types.Object) else given:
        found = bpy.data.objects.get(member) if isinstance(member, str) else member
        if not isinstance(found, bpy.types.Object) or of_object(found) is None:
            raise InputError(
                f"{getattr(found, 'name', member)!r} is not a collider object. "
                "Call add_collider on it first."
            )
        if found not in collection.objects[:]:
            collection.objects.link(found)
    return settings | {"colliders": collection}
