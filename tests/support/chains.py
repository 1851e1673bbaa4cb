"""Small simulations that read each other's surfaces."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from procanim_addon import api

from .helpers import go_to, sheet


def hammock(name="Sheet", side=12, **settings):
    """Return a rubber sheet at a height of 1 m, pinned round its rim.

    It sags by some decimetres.
    """
    obj = sheet(name, side)
    obj.location.z = 1
    rim = [vertex.index for vertex in obj.data.vertices if max(map(abs, vertex.co)) > 0.99]
    obj.vertex_groups.new(name="Rim").add(rim, 1, "REPLACE")
    return api.add("springs", obj, "rubber", pin_group="Rim", **settings)


def hail(name="Hail", height=1.3, **settings):
    burst = {"rate": 0, "burst": 50, "lifetime": 9, "velocity": (0, 0, 0.3), "spread": 3}
    obj = api.add("emitter", name=name, **burst | {"radius": 0.01} | settings)
    obj.location.z = height
    return obj


def weather(name="Snow", **settings):
    """Return snow in a box of 8 by 8 by 4 m."""
    light = {"resolution": 16, "flake_count": 2000, "snowfall": 10, "time_lapse": 3600}
    return api.add("snow", name=name, **light | settings)


def rendered_surface(obj, frame):
    """Return Blender's own BVH of the faces that an object shows at a frame, in the world."""
    go_to(frame)
    points, faces = [], []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        owner, mesh = each.parent if each.is_instance else each.object, each.object.data
        if owner.original == obj and isinstance(mesh, bpy.types.Mesh):
            faces += ([len(points) + n for n in face.vertices] for face in mesh.loop_triangles)
            points += (each.matrix_world @ vertex.co for vertex in mesh.vertices)
    return BVHTree.FromPolygons(points, faces)


def heights_above(obj, frame, positions):
    """Return each position's distance from that surface: negative if it is underneath."""
    nearest = list(map(rendered_surface(obj, frame).find_nearest, positions))
    above = positions[:, 2] - [found[0].z for found in nearest]
    return np.copysign([found[3] for found in nearest], above)
