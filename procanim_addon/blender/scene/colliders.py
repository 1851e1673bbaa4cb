"""What makes an object or a collection a collider, and which ones a scene has."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy
from bpy.app import handlers

from ...core.base.errors import InputError
from ...core.base.settings import Values
from ...core.physics.colliders.settings import SETTINGS
from ...core.solvers.kind import Product
from ..base import dependencies, events
from ..base.scenes import scene_of
from . import mesh_inputs, simulation
from .followers import driver_or_self
from .products import has_baked_surface, provides
from .roles import WITH_FACES, Role

_ROLE = Role("collider", SETTINGS, 1, (bpy.types.Object, bpy.types.Collection))
PROPERTY = _ROLE.attribute
stored, is_marked, values = _ROLE.stored, _ROLE.is_marked, _ROLE.values
_HOLDER = "procanim_holder"

Owner: TypeAlias = bpy.types.Object | bpy.types.Collection


@dataclass(frozen=True)
class Collider:
    obj: bpy.types.Object
    owner: Owner  # Whose settings it has: its own, or a collection's.

    @property
    def is_bare_empty(self) -> bool:
        return self.obj.type == "EMPTY" and not mesh_inputs.instanced(self.obj)


#: No collider in the file has a higher place. None until the file has been searched for it.
_last_order: int | None = None


@handlers.persistent
def _forget_order(*_: Any) -> None:
    global _last_order
    _last_order = None


_HANDLERS = [
    (name, _forget_order) for name in ("load_post", "blend_import_post", "undo_post", "redo_post")
]


def _next_order() -> int:
    global _last_order
    if _last_order is None:
        others = filter(is_marked, (*bpy.data.objects, *bpy.data.collections))
        _last_order = max((stored(other).order for other in others), default=0)
    _last_order += 1
    return _last_order


def register() -> None:
    order = bpy.props.IntProperty(description="Its place among colliders", options=set())
    _ROLE.register(order=order)
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    events.remove_handlers(_HANDLERS)
    _forget_order()
    _ROLE.unregister()


def unfit(obj: bpy.types.Object) -> str:
    """Return why an object cannot be a collider, or ""."""
    if obj.type == "META":
        base = mesh_inputs.base_of_metaballs(obj)
        return (
            "" if base == obj else f"its surface belongs to '{base.name}'. Make that the collider."
        )
    if reason := _ROLE.unfit(obj):
        return reason
    if has_baked_surface(obj):
        return ""
    if provides(obj, Product.WIND):
        return "a domain cannot be a collider. Close its sides instead, under Open Sides."
    if simulation.is_simulation(obj) and not (obj.data.polygons or mesh_inputs.modifiers(obj)):
        return "particles and boids cannot be colliders, and it has no faces of its own."
    return ""


def can_deform(obj: bpy.types.Object) -> bool:
    """Return whether a collider's mesh may differ between frames."""
    return has_baked_surface(obj) or mesh_inputs.can_deform(obj)


def _scene_of(owner: Owner) -> bpy.types.Scene:
    return scene_of(owner) if isinstance(owner, bpy.types.Object) else bpy.context.scene


def _holders(among: Iterable[bpy.types.Collection]) -> list[bpy.types.Collection]:
    return [c for c in among if _HOLDER in c and not simulation.is_linked(c)]


def holder_of(owner: Owner) -> bpy.types.Collection | None:
    """Return the scene's hidden collection that holds the settings of a linked collider."""
    if owner.users < 2:  # A holder is one user, and the artist's own collection another.
        return None
    users = bpy.data.user_map(subset=[owner], value_types={"COLLECTION"})[owner]
    for holder in sorted(_holders(users), key=lambda c: c.name):
        top = _scene_of(owner).collection
        if top.user_of_id(holder) or holder in top.children_recursive:
            return holder
    return None


def held_in(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return all the objects that have a holder, in one search."""
    holders = _holders(scene.collection.children_recursive)
    return {obj for holder in holders for obj in holder.objects}


def is_own(owner: Owner | None) -> bool:
    """Return whether it was made a collider itself, and not as a member of a collection."""
    return owner is not None and (is_marked(owner) or holder_of(owner) is not None)


def _new_holder(owner: Owner) -> bpy.types.Collection:
    """Make a holder. It is hidden, so that only the artist's collections show its member."""
    holder = bpy.data.collections.new(f"{owner.name} Collider")
    holder[_HOLDER] = holder.hide_viewport = holder.hide_render = True
    is_object = isinstance(owner, bpy.types.Object)
    (holder.objects if is_object else holder.children).link(owner)
    _scene_of(owner).collection.children.link(holder)
    return holder


def add(owner: Owner, settings: Values) -> None:
    """Make a collider, or change one. If a setting is refused, nothing changes."""
    if is_marked(owner):
        simulation.require_editable(owner)
    if isinstance(owner, bpy.types.Object) and (reason := unfit(owner)):
        raise InputError(reason)
    checked = _ROLE.checked(settings)
    if not is_marked(owner):
        owner = holder_of(owner) or owner
    if simulation.is_linked(owner):  # What is stored on it would be lost with the session.
        owner = _new_holder(owner)
    if is_marked(owner):
        checked = values(owner) | checked
    else:
        checked = _ROLE.defaults | checked
        checked["order"] = _next_order()
    _ROLE.mark(owner, checked)


def remove(owner: Owner) -> None:
    simulation.require_editable(owner)
    if _HOLDER in owner:
        bpy.data.collections.remove(owner)
    else:
        _ROLE.unmark(owner)


def counts_as_member(obj: bpy.types.Object) -> bool:
    """Return whether an object in a collider collection collides. Lights and rigs do not."""
    if obj.type != "EMPTY":
        return obj.type in (*WITH_FACES, "META") and not simulation.is_simulation(obj)
    is_solid = obj.empty_display_type in ("CUBE", "SPHERE") and not dependencies.is_field(obj)
    return is_solid or bool(mesh_inputs.instanced(obj))


def _artists_objects(collection: bpy.types.Collection) -> set[bpy.types.Object]:
    """Return all the objects in a collection, except those that only a holder still has."""
    inner = (_artists_objects(child) for child in collection.children if _HOLDER not in child)
    return set(collection.objects).union(*inner)


def _marked_collections(scene: bpy.types.Scene) -> list[bpy.types.Collection]:
    return [c for c in (scene.collection, *scene.collection.children_recursive) if is_marked(c)]


def in_scene(scene: bpy.types.Scene) -> list[Collider]:
    """Return the scene's colliders in the order in which they were added, whatever their names."""
    marked = _marked_collections(scene)
    holders = [collection for collection in marked if _HOLDER in collection]
    owners: dict[bpy.types.Object, Owner] = {o: h for h in reversed(holders) for o in h.objects}
    owners |= {obj: obj for obj in scene.objects if is_marked(obj)}
    # A collection inside another has the say over its own objects.
    for collection in sorted(marked, key=lambda c: (len(c.children_recursive), stored(c).order)):
        for obj in filter(counts_as_member, collection.all_objects):
            owners.setdefault(obj, collection)
    present = _artists_objects(scene.collection) if holders else owners
    colliders = (Collider(obj, owner) for obj, owner in owners.items() if obj in present)
    return sorted(colliders, key=lambda collider: stored(collider.owner).order)


def of_object(obj: bpy.types.Object) -> Collider | None:
    """Return an object as a collider. It may search the scene: for many, use `in_scene`."""
    if is_marked(obj):
        return Collider(obj, obj)
    if not any(map(_marked_collections, bpy.data.scenes)):
        return None
    return next((c for c in in_scene(scene_of(obj)) if c.obj == obj), None)


def _is_scenery(collider: Collider) -> bool:
    """Return whether it stands still, whatever is baked. A character's body or clothes do not."""
    obj = collider.obj
    needed = (block for block in dependencies.closure([obj], True) if isinstance(block, type(obj)))
    if any(each.type == "ARMATURE" or simulation.is_simulation(each) for each in needed):
        return False
    return not dependencies.can_move(obj) and not can_deform(obj)


def acting_on(obj: bpy.types.Object) -> list[Collider]:
    if "colliders" not in simulation.kind_of(obj).settings:
        return []
    colliders, only = in_scene(scene_of(obj)), simulation.stored(obj).colliders
    if has_baked_surface(obj):  # As a collider it is its own result, which cannot be its input.
        colliders = [collider for collider in colliders if driver_or_self(collider.obj) != obj]
    if "avoid_colliders" in simulation.kind_of(obj).settings:
        is_on = simulation.stored(obj).avoid_colliders
        colliders = [collider for collider in colliders if is_on and _is_scenery(collider)]
    if only is None:
        return colliders
    members = set(only.all_objects)
    return [collider for collider in colliders if collider.obj in members]


def coerce(obj: bpy.types.Object, settings: Values) -> Values:
    """Let a simulation's `colliders` be an object or a list of them."""
    given: Any = settings.get("colliders")
    if not isinstance(given, list | tuple | bpy.types.Object):
        return settings
    acting = {collider.obj for collider in in_scene(scene_of(obj))}
    members = []
    for member in [given] if isinstance(given, bpy.types.Object) else given:
        found = bpy.data.objects.get(member) if isinstance(member, str) else member
        if not isinstance(found, bpy.types.Object) or not (found in acting or of_object(found)):
            raise InputError(
                f"{getattr(found, 'name', member)!r} is not a collider object. "
                "Call add_collider on it first."
            )
        members.append(found)
    # In no scene, so that it changes neither the outliner nor what is visible.
    collection = bpy.data.collections.new(f"{obj.name} Colliders")
    for member in dict.fromkeys(members):
        collection.objects.link(member)
    return settings | {"colliders": collection}
