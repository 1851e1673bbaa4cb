"""A rope on a mooring post, held out level."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, solids, surfaces
from ....nodes.builder import Builder

_LENGTH, _RADIUS, _POST = 3.4, 0.042, 0.14
_LAYS = 15  # Turns of its three strands from end to end.


def make(obj: bpy.types.Object, _: Values) -> None:
    along = np.linspace(0, _LENGTH, 76)
    parts.chains(obj, np.outer(along, (1, 0, 0))[None])
    parts.add_group(obj, parts.PINS, along == 0)
    hemp = surfaces.random_per_island("Hemp", ["#cfa866", "#e8d09a"], glow=0.07)
    obj.data.materials.append(hemp)
    obj.modifiers.new("Lay", "NODES").node_group = _lay(hemp)


def _lay(material: bpy.types.Material) -> bpy.types.NodeTree:
    """Twist three strands round the simulated line. What the Look has drawn already is kept."""
    tree = bpy.data.node_groups.new("Rope Lay", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes = Builder(tree)
    given = nodes.out("NodeGroupInput")
    loose = nodes.math("LESS_THAN", nodes.geo("InputMeshEdgeNeighbors"), 0.5)
    line = nodes.geo("MeshToCurve", given, loose)
    line = nodes.geo("CurveSplineType", line, spline_type="CATMULL_ROM")
    line = nodes.geo("ResampleCurve", line, Count=24 * _LAYS)
    tilt = nodes.math("MULTIPLY", nodes.geo("SplineParameter"), 2 * np.pi * _LAYS)
    line = nodes.geo("SetCurveTilt", line, Tilt=tilt)
    centres = nodes.geo("CurvePrimitiveCircle", 3, Radius=0.52 * _RADIUS)
    strand = nodes.geo("CurvePrimitiveCircle", 8, Radius=0.52 * _RADIUS)
    section = nodes.geo("RealizeInstances", nodes.geo("InstanceOnPoints", centres, Instance=strand))
    rope = nodes.geo("CurveToMesh", line, section, Fill_Caps=True)
    rope = nodes.geo("SetMaterial", rope, Material=material)
    rest = nodes.geo("DeleteGeometry", given, loose, domain="EDGE")
    nodes.node("NodeGroupOutput", nodes.join(rope, rest))
    nodes.arrange()
    return tree


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    x, y, z = layout["location"]
    tall = z + 0.2
    oak = surfaces.mottled("Post", ["#2e231c", "#6a533c"], (16, 16, 1))
    post = parts.prop(
        obj, "Post", oak, solids.moved(solids.cylinder(_POST, tall), (0, 0, tall / 2))
    )
    parts.collider(post, "cylinder", friction=0.5)
    iron = surfaces.mottled("Iron", ["#24262a", "#54463c"], 20, gloss=0.3)
    cap = [(1.06 * _POST, tall - 0.07), (1.06 * _POST, tall), (0.5 * _POST, tall + 0.04)]
    band = solids.moved(solids.cylinder(1.04 * _POST, 0.06), (0, 0, z))
    eye = solids.moved(solids.ball(1.4 * _RADIUS), (x, y, z))
    ironwork = parts.prop(obj, "Ironwork", iron, solids.lathe(cap), band, eye)
    ironwork.parent, ironwork.location = post, (0, 0, 0)
    parts.ground(obj, friction=0.5)
