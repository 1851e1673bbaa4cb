"""The snow's node group: the flakes, the settled snow, and the domain's outline."""

from __future__ import annotations

import math

from ....core.solvers.snow import columns
from ...nodes import cache_nodes, gas_nodes, playback
from ...nodes.builder import Builder, Value

Inputs = dict[str, Value]

READY = ("Ready Flakes", "Ready Surface")
HAS_COARSE_SURFACE = "Has Coarse Surface"
WIRING: playback.Wiring = {
    **dict.fromkeys(READY, ("Material", None)),
    HAS_COARSE_SURFACE: ("Bool", False),
}
#: What a material can read from the settled snow: metres, and from 0 to 1 how well it covers.
DEPTH, COVER = "snow_depth", "snow_cover"
#: And from a flake: its Euler angles as it tumbles, and a number of its own from 1 to 100.
FLAKE_TURN, FLAKE_SEED = "flake_turn", "flake_seed"

_ARMS, _NOTCH = 6, 0.4
#: Of the lumps: their width over their height.
_LUMP_WIDTH = 9.0


def build(nodes: Builder, inputs: Inputs) -> Value:
    inputs = {name: socket for name, socket in inputs.items() if name}
    inputs["Time"] = cache_nodes.bake_time(nodes, inputs)
    thin = cache_nodes.is_thin(nodes, inputs)
    inputs["Coarse"] = nodes.math("MULTIPLY", thin, inputs[HAS_COARSE_SURFACE])
    baked, parts = nodes.out("FunctionNodeStringLength", inputs["Files"]), []
    for draw, name, material in ((_flakes, "Flakes", "Flake"), (_surface, "Surface", "Surface")):
        own = inputs[f"{material} Material"]
        paint = nodes.switch("MATERIAL", nodes.is_unset(own), own, inputs[f"Ready {name}"])
        drawn = nodes.group(
            f".ProcAnim Snow {name}", draw, inputs | {"Paint": paint}, *_READS[name]
        )
        shown = nodes.math("MULTIPLY", baked, inputs[f"Show {name}"])
        parts.append(nodes.switch("GEOMETRY", shown, None, nodes.geo("GeometryToInstance", drawn)))
    placed = cache_nodes.into_object_space(nodes, nodes.join(*parts))
    return nodes.join(gas_nodes.outline(nodes, inputs), placed)


_FLAKE_LOOK = ("Flake Size", "Size Random", "Lifted Size", "Crystals")
_READS = {
    "Flakes": (*gas_nodes.TIMING, "Time", "Paint", *_FLAKE_LOOK),
    "Surface": ("Files", "Coarse", "Time", "Paint", "Smoothing", "Lumps", "Dusting", "Edge Fade"),
}


def _flakes(nodes: Builder, inputs: Inputs) -> Value:
    points = gas_nodes.extrapolated_points(nodes, inputs, columns.SPEED_UNIT)
    size = nodes.math("MULTIPLY_ADD", nodes.random(0, -0.5, 0.5), inputs["Size Random"], 0.5)
    # From its remainder, since a float could not hold the whole id.
    source = nodes.out(
        "FunctionNodeIntegerMath", nodes.geo("InputID"), columns.SOURCES, operation="FLOORED_MODULO"
    )
    lifted = nodes.math("COMPARE", source, columns.LIFTED, 0.5)
    size = nodes.math("MULTIPLY", size, nodes.switch("FLOAT", lifted, 1.0, inputs["Lifted Size"]))
    radius = nodes.math("MULTIPLY", size, inputs["Flake Size"])
    points = nodes.geo("SetPointRadius", points, Radius=radius)
    seconds = nodes.math("DIVIDE", inputs["Time"], inputs["Frame Rate"])
    spin, start = nodes.random_vector(1, -3.0, 3.0), nodes.random_vector(2, 0.0, math.tau)
    turn = nodes.vector("MULTIPLY_ADD", spin, seconds, start)
    balls = nodes.store(points, FLAKE_TURN, "FLOAT_VECTOR", turn)
    balls = nodes.store(balls, FLAKE_SEED, "FLOAT", nodes.random(3, 1.0, 100.0))
    balls = nodes.geo("SetMaterial", balls, Material=inputs["Paint"])
    stars = _crystals(nodes, inputs, points, turn)
    return nodes.switch("GEOMETRY", inputs["Crystals"], balls, stars)


def _crystals(nodes: Builder, inputs: Inputs, points: Value, turn: Value) -> Value:
    """Instance a spinning six-armed star on each flake."""
    star = nodes.geo("MeshCircle", 2 * _ARMS, 1.0, fill_type="TRIANGLE_FAN")
    between_arms = nodes.math("MODULO", nodes.geo("InputIndex"), 2)
    notched = nodes.vector("SCALE", nodes.geo("InputPosition"), _NOTCH)
    star = nodes.geo("SetPosition", star, between_arms, notched)
    star = nodes.geo("SetMaterial", star, Material=inputs["Paint"])
    rotation = nodes.out("FunctionNodeEulerToRotation", turn)
    size = nodes.geo("InputRadius")
    return nodes.geo("InstanceOnPoints", points, Instance=star, Rotation=rotation, Scale=size)


def _surface(nodes: Builder, inputs: Inputs) -> Value:
    """Return the nearest frame's mesh, smoothed and with lumps.

    The cached vertices are all on top of the snow, even those at the feet of its skirts.
    """
    # "Files" ends in the stem of the flakes' files, and the surface's lie beside them.
    folder = nodes.math(
        "SUBTRACT", nodes.out("FunctionNodeStringLength", inputs["Files"]), len("points_")
    )
    folder = nodes.out("FunctionNodeSliceString", inputs["Files"], 0, folder)
    stem = nodes.switch("STRING", inputs["Coarse"], "surface_", "surface_preview_")
    suffix = nodes.out("FunctionNodeInputString", string=".ply")
    frame = nodes.math("FLOOR", nodes.math("ADD", inputs["Time"], 0.5))
    mesh = cache_nodes.import_file(
        nodes, folder, stem, nodes.out("FunctionNodeValueToString", frame, 0), suffix
    )

    rim, position = nodes.attribute("rim"), nodes.geo("InputPosition")
    free = nodes.math("SUBTRACT", 1.0, nodes.math("MODULO", rim, columns.FOOT))
    on_top = nodes.math("LESS_THAN", rim, columns.FOOT)
    depth, rounds = nodes.attribute("depth"), inputs["Smoothing"]
    # Twice the blurred less the twice blurred: the stairs go, but a narrow cap does not shrink.
    once = nodes.geo("BlurAttribute", position, rounds, free, data_type="FLOAT_VECTOR")
    twice = nodes.geo("BlurAttribute", once, rounds, free, data_type="FLOAT_VECTOR")
    top = nodes.vector("MULTIPLY_ADD", once, (2, 2, 2), nodes.vector("SCALE", twice, -1.0))
    x, y, z = nodes.xyz(top)
    z = nodes.switch("FLOAT", on_top, nodes.xyz(position)[2], z)  # Feet stay on their ground.
    base = nodes.shade("CombineXYZ", x, y, nodes.math("SUBTRACT", z, depth))
    # A foot at a wall is hidden in it. Any other draws the snow beside it down, into a round edge.
    drop = nodes.math("MULTIPLY", depth, nodes.math("COMPARE", rim, columns.FOOT, 0.5))
    sag = nodes.geo("BlurAttribute", drop, rounds)
    depth = nodes.math("MAXIMUM", nodes.math("SUBTRACT", depth, sag), 0.0)

    inset = nodes.math("MULTIPLY_ADD", nodes.attribute("inset"), 1 / columns.INSET_UNIT, 1e-4)
    fade = nodes.remap(inset, 0.0, nodes.math("MAXIMUM", inputs["Edge Fade"], 1e-5), 0.0, 1.0)
    mesh = nodes.store(mesh, DEPTH, "FLOAT", nodes.math("MULTIPLY", depth, fade))
    depth = nodes.attribute(DEPTH)
    height = nodes.math("MULTIPLY", nodes.math("ADD", depth, _lumps(nodes, inputs, depth)), on_top)
    mesh = nodes.geo(
        "SetPosition", mesh, None, nodes.vector("MULTIPLY_ADD", height, (0, 0, 1), base)
    )
    cover = nodes.math("DIVIDE", depth, nodes.math("MAXIMUM", inputs["Dusting"], 1e-9))
    mesh = nodes.store(mesh, COVER, "FLOAT", nodes.math("MINIMUM", cover, 1.0))
    mesh = nodes.geo("SetShadeSmooth", nodes.remove_matching(mesh, "depth*", "inset*", "rim*"))
    return nodes.geo("SetMaterial", mesh, Material=inputs["Paint"])


def _lumps(nodes: Builder, inputs: Inputs, depth: Value) -> Value:
    """Return the height of the lumps, which grow with the depth and so never reach the ground."""
    scale = nodes.math("DIVIDE", 1 / _LUMP_WIDTH, inputs["Lumps"])
    noise = nodes.shade("TexNoise", Scale=scale, Detail=1.0, noise_dimensions="2D")
    tallest = nodes.math("MINIMUM", inputs["Lumps"], nodes.math("MULTIPLY", depth, 0.4))
    lumps = nodes.math("MULTIPLY", nodes.math("MULTIPLY_ADD", noise, 2.0, -1.0), tallest)
    return nodes.switch("FLOAT", inputs["Lumps"], 0.0, lumps)
