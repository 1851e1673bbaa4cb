"""What makes an object a source of smoke or fire, and which ones a gas has."""

from __future__ import annotations

import bpy
from bpy.types import Object

from ...core.base.errors import InputError
from ...core.base.settings import Values
from ...core.physics.fire.sources.layout import SETTINGS, SOURCES
from ...core.solvers.emitter.limits import max_alive
from ...core.solvers.kind import Product
from ...core.solvers.registry import KINDS
from ..base import dependencies, units
from ..base.scenes import scene_of
from . import simulation
from .membership import Membership
from .products import has_baked_surface, provides
from .roles import Role

#: Up to so many particles at once, each gives a full trail by default.
_FEW_PARTICLES = 40
_ROLE = Role("source", SETTINGS, 1, (Object,))
PROPERTY, register, unregister = _ROLE.attribute, _ROLE.register, _ROLE.unregister
stored, is_marked = _ROLE.stored, _ROLE.is_marked


def takes_sources(obj: Object | None) -> bool:
    kind = KINDS.get(obj.procanim.kind) if obj and simulation.is_simulation(obj) else None
    return kind is not None and SOURCES.name in kind.settings


def gases(scene: bpy.types.Scene) -> list[Object]:
    return list(filter(takes_sources, scene.objects))


def is_particles(obj: Object) -> bool:
    return provides(obj, Product.PARTICLES)


def values(obj: Object) -> Values:
    """Return a source's settings. One that was only put in the collection has the defaults."""
    if not is_marked(obj):
        return _ROLE.defaults
    return {n: units.from_stored(obj, SETTINGS[n], v) for n, v in _ROLE.values(obj).items()}


def unfit(obj: Object) -> str:
    """Return why an object cannot be a source, or "" if it can."""
    if is_particles(obj) or has_baked_surface(obj) or obj.type in ("CURVES", "POINTCLOUD"):
        return ""
    if simulation.is_simulation(obj) and not _ROLE.unfit(obj):
        return "of the simulations, only an emitter, springs or snow can be a source."
    return _ROLE.unfit(obj)


def _acts_unmarked(obj: Object) -> bool:
    """A collection also holds fields, and the empties that things are parented to."""
    is_ball = obj.empty_display_type == "SPHERE" and not dependencies.is_field(obj)
    return obj.type != "EMPTY" or is_ball


def _implied(obj: Object, given: Values) -> Values:
    """Return the defaults for a new source: fuel makes its own smoke, and a sink gives nothing."""
    if given.get("sink"):
        return {"smoke": 0.0, "heat": 0.0}
    implied = dict.fromkeys(("smoke", "heat"), _thinning(obj)) if is_particles(obj) else {}
    return implied | ({"smoke": 0.0} if given.get("fuel") else {})


def _thinning(emitter: Object) -> float:
    """Return how much each particle should give, so that many of them make no solid cloud."""
    start, end = simulation.frame_range(emitter)
    seconds = (end - start + 1) / simulation.frame_rate(scene_of(emitter))
    alive = max_alive(simulation.solver_values(emitter), seconds)
    return float(f"{(_FEW_PARTICLES / max(alive, _FEW_PARTICLES)) ** 0.75:.2g}")


def mark(obj: Object, settings: Values) -> None:
    """Give an object a source's settings, or change them. If one is refused, nothing changes."""
    simulation.require_editable(obj)
    if reason := unfit(obj):
        raise InputError(reason)
    given = _ROLE.checked(settings)
    if (group := given.get("vertex_group")) and group not in obj.vertex_groups:
        raise InputError(f"it has no vertex group '{group}'. Add that first, or choose another.")
    given = values(obj) | ({} if is_marked(obj) else _implied(obj, given)) | given
    _ROLE.mark(obj, {n: units.to_stored(obj, SETTINGS[n], value) for n, value in given.items()})
    obj.update_tag()


_MEMBERS = Membership(_ROLE, SOURCES.name, unfit, _acts_unmarked, mark)
of, users, add, remove = _MEMBERS.of, _MEMBERS.users, _MEMBERS.add, _MEMBERS.remove
coerce, require_editable = _MEMBERS.coerce, _MEMBERS.require_editable


def emitters(gas: Object) -> dict[int, Object]:
    """Return the sources that give by their particles, by their place among all the sources."""
    return {index: obj for index, obj in enumerate(of(gas)) if is_particles(obj)}
