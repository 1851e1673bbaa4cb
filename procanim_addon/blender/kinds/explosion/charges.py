"""What makes an object a charge, and which ones an explosion has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ....core.solvers.explosion.charges_layout import SETTINGS
from ...base import dependencies, units
from ...base.scenes import scene_of
from ...scene import simulation
from ...scene.roles import Role

KIND = "explosion"
_ROLE = Role("charge", SETTINGS, 1, (bpy.types.Object,))
PROPERTY, register, unregister = _ROLE.attribute, _ROLE.register, _ROLE.unregister
stored, is_marked = _ROLE.stored, _ROLE.is_marked


def is_explosion(obj: bpy.types.Object | None) -> bool:
    return simulation.is_kind(obj, KIND)


def explosions(scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    return list(filter(is_explosion, (scene or bpy.data).objects))


def values(obj: bpy.types.Object) -> Values:
    """Return a charge's settings. One that was only put in the collection has the defaults."""
    if is_marked(obj):
        return {n: units.from_stored(obj, SETTINGS[n], v) for n, v in _ROLE.values(obj).items()}
    return _ROLE.defaults | {"shape": "sphere" if obj.type == "EMPTY" else "mesh"}


def unfit(obj: bpy.types.Object) -> str:
    """Return why an object cannot be a charge, or "" if it can."""
    if simulation.is_simulation(obj) and not _ROLE.unfit(obj):
        return "a simulation cannot be a charge. Use a plain object or an empty."
    return _ROLE.unfit(obj)


def _acts(obj: bpy.types.Object) -> bool:
    """Return whether a member of the collection goes off.

    A collection also holds lights, fields and the empties that things are parented to.
    """
    if unfit(obj):
        return False
    is_ball = obj.empty_display_type == "SPHERE" and not dependencies.is_field(obj)
    return is_marked(obj) or obj.type != "EMPTY" or is_ball


def of(explosion: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects that go off in an explosion."""
    collection = simulation.stored(explosion).charges
    return list(filter(_acts, collection.all_objects)) if collection else []


def users(obj: bpy.types.Object, scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    """Return the explosions that an object goes off in."""
    return [explosion for explosion in explosions(scene) if obj in of(explosion)]


def checked(settings: Values, is_empty: bool) -> Values:
    """Return a charge's settings fit to store, or raise InputError."""
    good = _ROLE.checked(settings)
    if is_empty and good.get("shape") == "mesh":
        raise InputError("an empty has no mesh to fill. Set shape to sphere or jet.")
    return good


def mark(obj: bpy.types.Object, settings: Values) -> None:
    """Give an object a charge's settings, or change them. If one is refused, nothing changes."""
    simulation.require_editable(obj)
    if reason := unfit(obj):
        raise InputError(reason)
    given = values(obj) | checked(settings, obj.type == "EMPTY")
    _ROLE.mark(obj, {n: units.to_stored(obj, SETTINGS[n], value) for n, value in given.items()})
    obj.update_tag()


def add(explosion: bpy.types.Object, obj: bpy.types.Object, settings: Values) -> None:
    """Make an object one of the explosion's charges.

    A linked object cannot store settings, so it goes off with those that it has.
    """
    if settings or not (simulation.is_linked(obj) and _acts(obj)):
        mark(obj, settings)
    join(explosion, obj)


def require_editable(explosion: bpy.types.Object) -> None:
    """Raise InputError unless charges can be added to the explosion in this file."""
    simulation.require_editable(explosion)
    collection = simulation.stored(explosion).charges
    if collection and simulation.is_linked(collection):
        raise InputError(
            f"its charges '{collection.name}' are linked from another file. "
            "Make that collection local, or choose another."
        )


def join(explosion: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Link an object into the explosion's collection of charges, which is made if need be."""
    settings = simulation.stored(explosion)
    settings.charges = settings.charges or simulation.new_collection(explosion, "Charges")
    if obj not in settings.charges.all_objects[:]:
        settings.charges.objects.link(obj)


def new_empty(
    explosion: bpy.types.Object, location: Sequence[float], radius: float, settings: Values
) -> bpy.types.Object:
    """Add an empty as a charge, and return it. `settings` have been checked."""
    is_jet = settings.get("shape") == "jet"
    obj = bpy.data.objects.new(f"{explosion.name} {'Jet' if is_jet else 'Charge'}", None)
    obj.empty_display_type, obj.empty_display_size = "SPHERE", radius
    obj.location, obj.show_axis = location, is_jet
    join(explosion, obj)
    if not obj.users_scene:  # The artist's collection is in no scene.
        scene_of(explosion).collection.objects.link(obj)
    mark(obj, settings)
    return obj


def remove(obj: bpy.types.Object) -> None:
    """Take an object out of every explosion's charges. It stays in its scenes."""
    scenes, acted_on = obj.users_scene, users(obj)
    for explosion in acted_on:
        require_editable(explosion)
    for explosion in acted_on:
        top = simulation.stored(explosion).charges
        for collection in {top, *top.children_recursive}.intersection(obj.users_collection):
            collection.objects.unlink(obj)
    for scene in scenes:
        if obj not in scene.collection.all_objects[:]:
            scene.collection.objects.link(obj)
    if not simulation.is_linked(obj):
        _ROLE.unmark(obj)


def coerce(explosion: bpy.types.Object, settings: Values) -> Values:
    """Turn `charges` into a collection if it is given as an object or a list of them."""
    given: Any = settings.get("charges")
    if not isinstance(given, list | tuple | bpy.types.Object):
        return settings
    members = []
    for member in [given] if isinstance(given, bpy.types.Object) else given:
        found = bpy.data.objects.get(member) if isinstance(member, str) else member
        if not isinstance(found, bpy.types.Object):
            raise InputError(f"{member!r} in charges is no object. Give objects or their names.")
        if reason := unfit(found):
            raise InputError(f"'{found.name}' is in its charges, but {reason}")
        members.append(found)
    for member in members:
        if not _acts(member):
            mark(member, {})
    return settings | {"charges": simulation.new_collection(explosion, "Charges", members)}
