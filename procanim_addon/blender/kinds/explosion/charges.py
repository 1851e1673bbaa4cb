"""What makes an object a charge, and which ones an explosion has."""

from __future__ import annotations

from collections.abc import Sequence

import bpy

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ....core.solvers.explosion.charges_layout import SETTINGS
from ...base import dependencies, units
from ...base.scenes import scene_of
from ...scene import simulation
from ...scene.membership import Membership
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


def _acts_unmarked(obj: bpy.types.Object) -> bool:
    """Return whether a member of the collection goes off.

    A collection also holds lights, fields and the empties that things are parented to.
    """
    is_ball = obj.empty_display_type == "SPHERE" and not dependencies.is_field(obj)
    return obj.type != "EMPTY" or is_ball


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


_MEMBERS = Membership(_ROLE, "charges", unfit, _acts_unmarked, mark)
of, users, add, join = _MEMBERS.of, _MEMBERS.users, _MEMBERS.add, _MEMBERS.join
remove, coerce, require_editable = _MEMBERS.remove, _MEMBERS.coerce, _MEMBERS.require_editable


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
