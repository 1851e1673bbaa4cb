"""The springs' node group, which deforms the artist's own geometry or leaves it just as it is."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value
from ...sampling import own_geometry
from . import drawing, strands, topology_hash
from .rest_data import BEVEL, REST, SPRINGS

WIRING: playback.Wiring = {
    "Static Files": ("String", ""),
    "Has Bevel": ("Bool", False),
    "Draw": ("Int", 0),
    "Strand Shape": ("Int", 0),
    "Ready Material": ("Material", None),
}
#: At a cut, points move this many times their two strides, and this many metres more.
_CUT_RATIO, _MIN_CUT, _CUT_SAMPLES = 2.0, 0.02, 61
MISMATCH = "The mesh is not the one that was baked, so it is left as it is. Bake again"


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    def static(name: str) -> Value:
        suffix = nodes.out("FunctionNodeInputString", string=f"{name}.ply")
        return cache_nodes.import_file(nodes, inputs["Static Files"], suffix)

    original = inputs["Geometry"]
    known = inputs | nodes.group("ProcAnim Own Parts", own_geometry.parts, inputs, "Geometry")
    timing = ("Files", "First Frame", "Last Frame", "Frame Rate", "Time Offset", "Speed")
    known["Points"] = nodes.group("ProcAnim Vertices", _vertices, inputs, *timing)
    known |= {"Rest": static(REST), "Bevel": static(BEVEL), "Springs": static(SPRINGS)}
    known["Baked"] = nodes.switch("GEOMETRY", inputs["Has Bevel"], known["Rest"], known["Bevel"])
    fits = nodes.group(
        "ProcAnim Fits", topology_hash.fits, known | {"Mesh": known["Wire"]}, "Mesh", "Baked"
    )

    wanted = ("Body", "Points", "Rest")
    sweep = ("Strand Shape", "Strand Radius", "Taper", "Material")
    plain = nodes.group("ProcAnim Deform", strands.deformed, known, *wanted, *sweep)
    bevelled = nodes.group("ProcAnim Bevel", strands.bevelled, known, *wanted, "Bevel")
    surface = nodes.switch("GEOMETRY", inputs["Has Bevel"], plain, bevelled)
    style = ("Draw", "Spring Radius", "Strain Range", "Material", "Ready Material")
    springs = nodes.group("ProcAnim Strain", drawing.springs, known, "Points", "Springs", *style)
    shown = nodes.switch("GEOMETRY", inputs["Draw"], nodes.join(surface, known["Others"]), springs)

    mismatch = nodes.geo("Warning", nodes.math("SUBTRACT", 1.0, fits), MISMATCH)
    shown = nodes.switch("GEOMETRY", mismatch, shown, original)
    # The switches keep any file from being looked for while there is no bake.
    whole = cache_nodes.same_count(nodes, known["Points"], known["Rest"])
    whole = nodes.math("MULTIPLY", whole, cache_nodes.point_count(nodes, known["Points"]))
    shown = nodes.switch("GEOMETRY", whole, original, shown)
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    return nodes.switch("GEOMETRY", baked, original, shown)


def _vertices(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the cached vertices at the present time, in the world, on a cubic between frames."""
    return between_frames(nodes, inputs, partial(cache_nodes.import_frame, nodes, inputs["Files"]))


def between_frames(
    nodes: Builder, inputs: dict[str, Value], load: Callable[[Value], Value]
) -> Value:
    """Return points at the present time, given a function that loads them for a whole frame."""
    time = cache_nodes.bake_time(nodes, inputs)
    nearest = nodes.math("FLOOR", nodes.math("ADD", time, 0.5))
    offset = nodes.math("SUBTRACT", time, nearest)
    way, share = nodes.math("SIGN", offset), nodes.math("ABSOLUTE", offset)
    near, far = load(nearest), load(nodes.math("ADD", nearest, way))

    here = nodes.geo("InputPosition")
    chord = nodes.vector("SUBTRACT", nodes.row(far, "FLOAT_VECTOR", here), here)
    velocity = cache_nodes.stored_velocity(nodes)
    stride = nodes.vector("SCALE", velocity, nodes.math("DIVIDE", way, inputs["Frame Rate"]))
    # A stiff spring's shiver is far faster than its vertex travels, and must not bulge the path.
    max_stride = nodes.math("MULTIPLY", nodes.vector("LENGTH", chord), 3.0)

    def bulge(stride: Value, weight: Value) -> Value:
        kept = nodes.math(
            "MINIMUM", nodes.math("DIVIDE", max_stride, nodes.vector("LENGTH", stride)), 1
        )
        excess = nodes.vector("SUBTRACT", nodes.vector("SCALE", stride, kept), chord)
        return nodes.vector("SCALE", excess, weight)

    left = nodes.math("SUBTRACT", 1.0, share)
    far_stride = nodes.row(far, "FLOAT_VECTOR", stride)
    bend = nodes.vector("SUBTRACT", bulge(stride, left), bulge(far_stride, share))
    move = nodes.vector("ADD", chord, nodes.vector("SCALE", bend, left))
    moved = nodes.geo("SetPosition", near, Offset=nodes.vector("SCALE", move, share))
    blended = nodes.switch("GEOMETRY", cache_nodes.same_count(nodes, near, far), near, moved)
    blended = nodes.switch(
        "GEOMETRY", _is_cut(nodes, near, chord, stride, far_stride), blended, near
    )
    return nodes.switch("GEOMETRY", nodes.math("GREATER_THAN", share, 1e-4), near, blended)


def _is_cut(nodes: Builder, points: Value, chord: Value, stride: Value, far_stride: Value) -> Value:
    """Return whether points go much further between two frames than their velocities explain."""
    strides = nodes.math("ADD", *(nodes.vector("LENGTH", each) for each in (stride, far_stride)))
    excess = nodes.math("MULTIPLY_ADD", strides, -_CUT_RATIO, nodes.vector("LENGTH", chord))
    # Of a few points alone, since the node sorts what it is given.
    count = cache_nodes.point_count(nodes, points)
    interval = nodes.math("CEIL", nodes.math("DIVIDE", count, _CUT_SAMPLES))
    chosen = nodes.math("LESS_THAN", nodes.math("MODULO", nodes.geo("InputIndex"), interval), 0.5)
    mean = nodes.node("GeometryNodeAttributeStatistic", points, chosen, excess)["Mean"]
    return nodes.math("GREATER_THAN", mean, _MIN_CUT)
