"""The objects that an explosion preset adds: its box, charges and colliders."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.base.settings import Values
from ....core.solvers.explosion.charges_layout import SETTINGS
from ...assets import hardware, keys, preset_colliders
from ...base import units
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...fire import domain
from . import charges, sizes


def add_helpers(obj: bpy.types.Object, scene: Values, given: Values) -> None:
    """Make what a preset's scene table asks for, with positions measured from the cursor.

    In the artist's own box, each charge keeps its position relative to the box's size.
    """
    into_box = domain.lay_out(obj, scene)
    for charge in () if "charges" in given else scene.get("charges", ()):
        _add_charge(obj, dict(charge), into_box)
    for collider in () if "colliders" in given else scene.get("colliders", ()):
        preset_colliders.add(obj, collider)


def _add_charge(obj: bpy.types.Object, layout: Values, into_box: Matrix) -> None:
    """Add one charge. Given a `prop` and its `size`, a ball becomes that and a jet carries it."""
    location = into_box @ Vector(layout.pop("location", (0, 0, 0)))
    rotation, tables = np.radians(layout.pop("rotation", (0, 0, 0))), layout.pop("keys", {})
    unit = units.of(obj)
    shrink = domain.shrink(obj, into_box)
    radius = (
        layout.pop("radius") * shrink / unit if "radius" in layout else sizes.default_radius(obj)
    )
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
    charge.rotation_euler = rotation
    _animate(charge, tables, scene_of(obj))
    # It comes along when the box is moved, and unlike a child stays as it is when that is resized.
    follow = charge.constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = obj, True
    charge.location -= world_matrix(obj).translation


def _animate(charge: bpy.types.Object, tables: Values, scene: bpy.types.Scene) -> None:
    """Key `rotation` or a charge's settings, from rows of seconds and values."""
    for name, rows in tables.items():
        table = np.transpose(rows)
        if name == "rotation":
            keys.insert(scene, charge, "rotation_euler", table[0], np.radians(table[1:]))
        else:
            values = units.to_stored(charge, SETTINGS[name], table[1:])
            keys.insert(scene, charge, f"{charges.PROPERTY}.{name}", table[0], values)
