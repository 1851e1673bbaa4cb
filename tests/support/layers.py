"""Two small cloths that are solved together."""

import bpy

from procanim_addon import api

from .chains import hammock
from .helpers import frame_files, sheet

NAMES = "Net", "Cloth"


def cloth(name="Cloth", height=1.1, **settings):
    """Return a sheet 1 m wide, above the middle of a `hammock`."""
    obj = sheet(name, 6)
    obj.location.z, obj.scale = height, (0.5, 0.5, 0.5)
    return api.add("springs", obj, **settings)


def layers():
    """Return a hammock, and a cloth that falls on it."""
    return hammock("Net", side=7), cloth()


def states(*objects):
    return [api.status(obj).state for obj in objects or NAMES]


def all_files(*names):
    """Return the contents of the frames of both, by object and file."""
    own = {name: frame_files(bpy.data.objects[name]) for name in names or NAMES}
    return {(n, file): data for n, files in enumerate(own.values()) for file, data in files.items()}
