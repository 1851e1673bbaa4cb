"""Makes the sources that a preset's scene table lists, as `[[scene.sources]]`.

A table holds the source's settings, and beside them:

- `name`, `location` (metres from the cursor) and `rotation` (degrees);
- what it is: `text` with its `size`, or a `prop` of `hardware` with its `size`, or else an empty
  with the radius `size`;
- `carries`: a `prop` with its `size`, which moves with it and gives nothing;
- `keys`: rows of seconds and values, for `location`, `rotation` or any setting.
"""

from __future__ import annotations

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ...core.base.settings import Values
from ...core.physics.fire.sources.layout import SETTINGS
from ..base import units
from ..base.scenes import scene_of
from ..scene import simulation, sources
from . import hardware, keys


def add(gas: Object, table: Values, to_world: Matrix | None = None) -> Object:
    """Add one source, and return it. `to_world` leads from the table's metres to the scene."""
    settings, scene, unit = dict(table), scene_of(gas), units.of(gas)
    if to_world is None:
        to_world = Matrix.Translation(scene.cursor.location) @ Matrix.Scale(1 / unit, 4)
    obj = _new_object(gas, f"{gas.name} {settings.pop('name', 'Source')}", settings)
    obj.location = to_world @ Vector(settings.pop("location", (0, 0, 0)))
    obj.rotation_euler = np.radians(settings.pop("rotation", (0, 0, 0)))
    obj.scale /= unit
    if carried := settings.pop("carries", None):
        _new_object(gas, f"{obj.name} Body", dict(carried)).parent = obj
    tables = settings.pop("keys", {})
    sources.add(gas, obj, settings)
    for name, rows in tables.items():
        seconds, values = np.transpose(rows)[0], np.transpose(rows)[1:]
        if name == "location":
            path, values = name, np.transpose([to_world @ Vector(point) for point in values.T])
        elif name == "rotation":
            path, values = "rotation_euler", np.radians(values)
        else:
            path = f"{sources.PROPERTY}.{name}"
            values = units.to_stored(obj, SETTINGS[name], values)
        keys.insert(scene, obj, path, seconds, values)
    return obj


def _new_object(gas: Object, name: str, settings: Values) -> Object:
    """Make the object, and take the entries that describe it out of `settings`."""
    collection, size = simulation.collection_of(gas), settings.pop("size")
    if prop := settings.pop("prop", None):
        return hardware.add(collection, name, prop, size)
    if text := settings.pop("text", None):
        data = bpy.data.curves.new(name, "FONT")
        data.body, data.size, data.extrude, data.align_x = text, size, 0.06 * size, "CENTER"
        data.materials.append(hardware.material("Iron"))
        obj = bpy.data.objects.new(name, data)
    else:
        obj = bpy.data.objects.new(name, None)
        obj.empty_display_type, obj.empty_display_size = "SPHERE", size
    collection.objects.link(obj)
    return obj
