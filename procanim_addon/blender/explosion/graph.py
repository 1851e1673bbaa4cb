"""The explosion's node group: the points of the cache, and the domain's outline."""

from __future__ import annotations

from ...core import ply
from ...core.explosion import columns
from ...core.explosion.look import SHOWN
from .. import playback
from ..nodes import Builder, Value

Inputs = dict[str, Value]

WIRING: playback.Wiring = {
    **dict.fromkeys(playback.AS_BAKED["explosion"].values(), ("Float", 1.0)),
    **dict.fromkeys(playback.IF_BAKED["explosion"].values(), ("Bool", False)),
    "Show": ("Int", 0),
    "Smoke Color": ("Vector", (0.0, 0.0, 0.0)),
    "Ready Material": ("Material", None),
}
#: The inputs that materials can read as Instancer attributes, on the points and the volume alike.
ATTRIBUTES = {
    "Fire Brightness": "fire_brightness",
    "Fire Heat": "fire_heat",
    "Smoke Density": "smoke_density",
    "Smoke Color": "smoke_color",
    "Baked Size": "fireball_size",
}
#: The points' temperature again, for materials: Cycles reads that name on volumes only.
KELVIN = "kelvin"

#: A point's radius over the fireball's width, times the cube root of the particle count.
POINT_RADIUS = 0.4
#: Beside the volume, points are only embers and grit: this much of that.
GRIT = 0.2


def build(nodes: Builder, inputs: Inputs) -> Value:
    only_volume = nodes.math("COMPARE", inputs["Show"], SHOWN.index("volume"), 0.5)
    hidden = nodes.math("MULTIPLY", only_volume, inputs["Has Volume"])
    shown = nodes.math("GREATER_THAN", inputs["Has Points"], hidden)
    shown = nodes.math("MULTIPLY", shown, nodes.out("FunctionNodeStringLength", inputs["Files"]))
    points = nodes.switch("GEOMETRY", shown, None, _placed(nodes, inputs))
    return nodes.join(_outline(nodes, inputs), points)


def _outline(nodes: Builder, inputs: Inputs) -> Value:
    box = nodes.geo("BoundBox", inputs["Geometry"])
    edges = nodes.geo("DeleteGeometry", box, domain="FACE", mode="ONLY_FACE")
    return nodes.switch("GEOMETRY", nodes.geo("IsViewport"), None, edges)


def _played(nodes: Builder, inputs: Inputs) -> Value:
    """The nearest frame, moved by velocity. Its count holds through a shutter, as blur needs."""
    time = playback.bake_time(nodes, inputs)
    frame = nodes.math("FLOOR", nodes.math("ADD", time, 0.5))
    mesh = playback.import_frame(nodes, playback.files_to_play(nodes, inputs), frame)
    points = nodes.geo(
        "MeshToPoints", mesh, nodes.math("SUBTRACT", 1.0, nodes.attribute(ply.EMPTY))
    )
    # In integers, since a float holds whole numbers only to 2 ** 24.
    high, low = nodes.attribute("id_high"), nodes.attribute("id_low")
    whole = nodes.out("FunctionNodeIntegerMath", high, 1 << 16, low, operation="MULTIPLY_ADD")
    points = nodes.geo("SetID", points, ID=whole)

    digits = nodes.shade("CombineXYZ", *(nodes.attribute(name) for name in ("vx", "vy", "vz")))
    velocity = nodes.vector("SCALE", digits, 1 / columns.SPEED_UNIT)
    seconds = nodes.math("DIVIDE", nodes.math("SUBTRACT", time, frame), inputs["Frame Rate"])
    points = nodes.geo("SetPosition", points, Offset=nodes.vector("SCALE", velocity, seconds))
    shown = nodes.vector("SCALE", velocity, inputs["Speed"])
    points = nodes.store(points, "velocity", "FLOAT_VECTOR", shown)
    opacity = nodes.math("DIVIDE", nodes.attribute("opacity"), 255.0)
    points = nodes.store(points, "opacity", "FLOAT", opacity)
    points = nodes.store(points, KELVIN, "FLOAT", nodes.attribute("temperature"))
    return nodes.remove_matching(points, "id_*", "vx*", "vy*", "vz*")


def _radius(nodes: Builder, inputs: Inputs) -> Value:
    """A point fades by shrinking: Cycles would draw black where many clear ones overlap."""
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
    """One instance that undoes the object's transform, and so stands still in the world."""
    timing = ["Files", "Viewport Files", "Thin Viewport", "First Frame", "Last Frame"]
    timing += ["Time Offset", "Speed", "Frame Rate"]
    points = nodes.group(".ProcAnim Play Explosion", _played, inputs, *timing)
    points = nodes.geo("SetPointRadius", points, Radius=_radius(nodes, inputs))
    own, ready = inputs["Point Material"], inputs["Ready Material"]
    material = nodes.switch("MATERIAL", nodes.is_unset(own), own, ready)
    whole = nodes.geo("GeometryToInstance", nodes.geo("SetMaterial", points, Material=material))
    for label, name in ATTRIBUTES.items():
        data_type = "FLOAT_VECTOR" if label == "Smoke Color" else "FLOAT"
        whole = nodes.store(whole, name, data_type, inputs[label], "INSTANCE")
    return playback.into_object_space(nodes, whole)
