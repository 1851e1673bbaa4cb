"""The box of a new explosion, and what a preset brings with it: charges and colliders."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.base.settings import Values
from ....core.solvers.explosion.charges_layout import SETTINGS
from ...assets import hardware, keys, preset_colliders
from ...base import units
from ...base.placement import world_matrix
from ...sampling import gas_domain
from ...sampling.mesh_proxy import vertices_of
from ...scene import simulation
from . import charges

_BOX = (8.0, 8.0, 8.0)
#: A charge's radius as a share of its fireball's width, and that as a share of the domain's.
_RADIUS, _FIREBALL = 1 / 8, 3 / 8


def _box(obj: bpy.types.Object) -> Matrix:
    """To the world from a cube that spans -0.5 to 0.5 on X and Y, and 0 to 1 on Z."""
    vertices = vertices_of(obj.data) if len(obj.data.vertices) else np.zeros((1, 3))
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    foot = (*(low + high)[:2] / 2, low[2])
    return world_matrix(obj) @ Matrix.LocRotScale(foot, None, high - low)


def default_radius(obj: bpy.types.Object) -> float:
    """In Blender's units."""
    return _RADIUS * simulation.stored(obj).size


def default_location(obj: bpy.types.Object) -> Vector:
    """Low in the middle, which leaves the fireball room to rise."""
    return _box(obj) @ Vector((0, 0, 0.15))


def holds(obj: bpy.types.Object, place: Vector) -> bool:
    x, y, z = _box(obj).inverted_safe() @ place
    return max(abs(x), abs(y)) < 0.5 and 0 < z < 1


def suggest(obj: bpy.types.Object, settings: Values) -> Values:
    """A smaller fireball for a box that it would fill."""
    width = max(map(abs, _box(obj).to_scale()[:2])) * units.of(obj)
    too_small = 0.01 < width < settings["size"] / (2 * _FIREBALL)
    return {"size": round(_FIREBALL * width, 4)} if too_small else {}


def place(obj: bpy.types.Object) -> None:
    """It stays at the cursor."""
    if not len(obj.data.vertices):
        gas_domain.give_box(obj, _BOX)


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Places are from the cursor. In the artist's own box, charges keep their share of the way."""
    layout = {"size": _BOX, "location": (0, 0, 0)} | scene.get("domain", {})
    own_box = bool(len(obj.data.vertices))
    if not own_box:
        gas_domain.give_box(obj, layout["size"])
        obj.location += Vector(layout["location"]) / units.of(obj)
    into_box = _box(obj) @ Matrix.LocRotScale(layout["location"], None, layout["size"]).inverted()
    for charge in () if "charges" in given else scene.get("charges", ()):
        _add_charge(obj, dict(charge), into_box)
    for collider in () if "colliders" in given else scene.get("colliders", ()):
        preset_colliders.add(obj, collider)


def _add_charge(obj: bpy.types.Object, layout: Values, into_box: Matrix) -> None:
    """With a `prop` and its `size`, a ball is that object instead, and a jet carries it."""
    location = into_box @ Vector(layout.pop("location", (0, 0, 0)))
    turn, tables = np.radians(layout.pop("rotation", (0, 0, 0))), layout.pop("keys", {})
    unit = units.of(obj)
    shrink = min(1, *(abs(scale) * unit for scale in into_box.to_scale())) or 1
    radius = layout.pop("radius") * shrink / unit if "radius" in layout else default_radius(obj)
    prop = None
    if kind := layout.pop("prop", None):
        name, size = f"{obj.name} {kind.title()}", layout.pop("size")
        prop = hardware.add(obj.users_collection[0], name, kind, size)
        prop.data.transform(Matrix.Scale(shrink, 4))
        prop.scale /= unit
    if prop and layout.get("shape") != "jet":
        charge, prop.location = prop, location
        charges.mark(charge, layout)
        charges.join(obj, charge)
    else:
        charge = charges.new_empty(obj, location, radius, charges.checked(layout, is_empty=True))
        if prop:
            prop.parent = charge
    charge.rotation_euler = turn
    _animate(charge, tables, simulation.scene_of(obj))
    # It comes along when the box is moved, and unlike a child stays as it is when that is resized.
    follow = charge.constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = obj, True
    charge.location -= world_matrix(obj).translation


def _animate(charge: bpy.types.Object, tables: Values, scene: bpy.types.Scene) -> None:
    """Rows of seconds and values, for `rotation` or for a charge's setting."""
    for name, rows in tables.items():
        table = np.transpose(rows)
        if name == "rotation":
            keys.insert(scene, charge, "rotation_euler", table[0], np.radians(table[1:]))
        else:
            values = units.to_stored(charge, SETTINGS[name], table[1:])
            keys.insert(scene, charge, f"{charges.PROPERTY}.{name}", table[0], values)
