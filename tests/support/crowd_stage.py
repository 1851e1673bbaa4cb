"""Small crowds, and what Blender draws of them."""

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.kinds.crowd import hidden
from procanim_addon.blender.sampling.mesh_proxy import vertices_of
from support.helpers import empty, go_to
from support.simulation_cases import stick_figure


def marching(**settings):
    """Return a crowd of stick figures, not baked, that walks along +X."""
    settings.setdefault("character", None)
    settings["character"] = settings["character"] or stick_figure()
    leader = empty("Leader", location=(40, 0, 0))
    return api.add("crowd", name="Sim", **{"count": 4, "leader": leader} | settings)


def figures(obj, frame=None):
    """Return the world positions of the vertices of each agent that is drawn."""
    if frame is not None:
        go_to(frame)
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == obj and each.object.type == "MESH":
            points = vertices_of(each.object.data)
            matrix = np.array(each.matrix_world)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return found


def helpers_in_file():
    kinds = "collections", "objects", "meshes", "materials", "node_groups"
    return [block for kind in kinds for block in getattr(bpy.data, kind) if hidden.MARK in block]


def painted(skin, color):
    """Give a mesh a material of one colour, and return that colour's socket."""
    from procanim_addon.blender.nodes.shading import new_material

    material = new_material("Paint", color, lambda nodes: nodes.shade("BsdfDiffuse", (*color, 1)))
    skin.data.materials.append(material)
    return next(n for n in material.node_tree.nodes if n.type == "BSDF_DIFFUSE").inputs["Color"]
