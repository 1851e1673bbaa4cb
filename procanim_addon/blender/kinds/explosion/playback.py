"""The explosion's node group: the points of the cache, and the domain's outline."""

from __future__ import annotations

from ....core.physics.fire.look import SHOWN
from ....core.solvers.explosion import columns
from ...base import compat
from ...fire.wiring import ATTRIBUTES, KELVIN
from ...nodes import cache_nodes, gas_nodes
from ...nodes.builder import Builder, Value

Inputs = dict[str, Value]

#: A point's radius over the fireball's width, times the cube root of the particle count.
POINT_RADIUS = 0.3
#: Beside the volume, points are only embers and grit: this much of that.
GRIT = 0.2


def build(nodes: Builder, inputs: Inputs) -> Value:
    only_volume = nodes.math("COMPARE", inputs["Show"], SHOWN.index("volume"), 0.5)
    hidden = nodes.math("MULTIPLY", only_volume, inputs["Has Volume"])
    shown = nodes.math("GREATER_THAN", inputs["Has Points"], hidden)
    shown = nodes.math("MULTIPLY", shown, nodes.out("FunctionNodeStringLength", inputs["Files"]))
    points = nodes.switch("GEOMETRY", shown, None, _placed(nodes, inputs))
    return nodes.join(gas_nodes.outline(nodes, inputs), points)


def _played(nodes: Builder, inputs: Inputs) -> Value:
    points = gas_nodes.extrapolated_points(nodes, inputs, columns.SPEED_UNIT)
    opacity = nodes.math("DIVIDE", nodes.attribute("opacity"), 255.0)
    points = nodes.store(points, "opacity", "FLOAT", opacity)
    return nodes.store(points, KELVIN, "FLOAT", nodes.attribute("temperature"))


def _radius(nodes: Builder, inputs: Inputs) -> Value:
    """Return each point's radius.

    A point fades by shrinking, since Cycles draws black where many transparent ones overlap.
    """
    spacing = nodes.math("POWER", nodes.math("MAXIMUM", inputs["Baked Count"], 1000.0), -1 / 3)
    radius = nodes.math(
        "MULTIPLY", nodes.math("MULTIPLY", spacing, inputs["Baked Size"]), POINT_RADIUS
    )
    both = nodes.math("COMPARE", inputs["Show"], SHOWN.index("both"), 0.5)
    grit = nodes.switch("FLOAT", nodes.math("MULTIPLY", both, inputs["Has Volume"]), 1.0, GRIT)
    radius = nodes.math("MULTIPLY", radius, nodes.math("MULTIPLY", grit, inputs["Point Size"]))
    is_soot = nodes.math("COMPARE", nodes.attribute("kind"), columns.SOOT, 0.5)
    density = nodes.switch("FLOAT", is_soot, 1.0, inputs["Smoke Density"])
    cover = nodes.math("MULTIPLY", density, nodes.attribute("opacity"))
    return nodes.math("MULTIPLY", radius, nodes.math("SQRT", cover))


def _placed(nodes: Builder, inputs: Inputs) -> Value:
    """Return the points as one instance that undoes the object's transform."""
    points = nodes.group(".ProcAnim Play Explosion", _played, inputs, *gas_nodes.TIMING)
    points = nodes.geo("SetPointRadius", points, Radius=_radius(nodes, inputs))
    own, ready = inputs["Point Material"], inputs["Ready Material"]
    material = nodes.switch("MATERIAL", nodes.is_unset(own), own, ready)
    points = nodes.geo("SetMaterial", points, Material=material)
    if not compat.POINTS_READ_INSTANCER:
        points = _with_look(nodes, inputs, points, "POINT")
    whole = _with_look(nodes, inputs, nodes.geo("GeometryToInstance", points), "INSTANCE")
    return cache_nodes.into_object_space(nodes, whole)


def _with_look(nodes: Builder, inputs: Inputs, geometry: Value, domain: str) -> Value:
    """Store the Look settings as attributes, for materials."""
    for label, name in ATTRIBUTES.items():
        data_type = "FLOAT_VECTOR" if label == "Smoke Color" else "FLOAT"
        geometry = nodes.store(geometry, name, data_type, inputs[label], domain)
    return geometry
