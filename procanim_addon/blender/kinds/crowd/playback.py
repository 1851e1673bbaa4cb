"""The crowd's node group: an instance of one of its character's poses for each agent."""

from __future__ import annotations

import math
from collections.abc import Iterable

import bpy
import numpy as np

from ....core.solvers.crowd import columns
from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value
from ...nodes.scene_nodes import STRETCHING, UNIT_SCALE
from . import hidden, materials, stand_ins

WIRING: playback.Wiring = {
    hidden.POSES: ("Collection", None),
    hidden.HIDDEN: ("Object", None),
    # Declared here, since the nodes use them in ways of their own.
    UNIT_SCALE: ("Float", 1.0),
    STRETCHING: ("Float", 1.0),
    **stand_ins.WIRING,
}

#: A time this near to a frame is that frame.
_ROUNDING = 1e-3


def hide_agents(obj: bpy.types.Object, ids: Iterable[int]) -> None:
    """Leave just these agents out of what a crowd draws."""
    holder, numbers = None, np.array(sorted(ids), "f4")
    if len(numbers):
        holder = hidden.new_object("Hidden Agents")
        holder.data.vertices.add(len(numbers))
        holder.data.vertices.foreach_set("co", np.outer(numbers, (1, 0, 0)).astype("f4").ravel())
    playback.set_inputs(playback.require_modifier(obj), {hidden.HIDDEN: holder})
    hidden.remove_orphans()


def hidden_agents(obj: bpy.types.Object) -> list[int]:
    holder = hidden.held_by(obj, hidden.HIDDEN)
    return [round(vertex.co.x) for vertex in holder.data.vertices] if holder else []


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    time = cache_nodes.bake_time(nodes, inputs)
    frame = nodes.math("FLOOR", nodes.math("ADD", time, _ROUNDING))
    given = inputs | {
        "Files": cache_nodes.files_to_play(nodes, inputs),
        "Frame": frame,
        "Fraction": nodes.math("SUBTRACT", time, frame),
        "Characters": nodes.geo("CollectionInfo", inputs[hidden.POSES], True, False),
    }
    played = nodes.group(
        ".ProcAnim Agents",
        _agents,
        given,
        "Files",
        "Frame",
        "Fraction",
        "Frame Rate",
        hidden.HIDDEN,
    )
    waiting = nodes.group(
        ".ProcAnim Stand-Ins", stand_ins.build, given, *stand_ins.WIRING, UNIT_SCALE, "Characters"
    )
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    given["Agents"] = nodes.switch("GEOMETRY", baked, waiting, played)
    wanted: tuple[str, ...] = "Agents", "Characters", hidden.POSES, "Color Variation", UNIT_SCALE
    given["Instances"] = nodes.group(".ProcAnim Agent Instances", _instances, given, *wanted)
    given["Is Thin"] = cache_nodes.is_thin(nodes, inputs)
    wanted = "Instances", "Fraction", "Frame Rate", "Speed", STRETCHING, "Is Thin"
    return nodes.group(".ProcAnim Limbs", _moving_limbs, given, *wanted)


def _column(nodes: Builder, name: str, unit: float) -> Value:
    return nodes.math("DIVIDE", nodes.attribute(name), unit)


def _agents(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return points with `pose`, `character`, `size`, `heading` and `slope`, between two frames.

    Agents who have yet to enter have no row, so the next frame's are found by id, and in a loop
    by lap too.
    """
    frames = inputs["Frame"], nodes.math("ADD", inputs["Frame"], 1)
    now, then = (
        cache_nodes.points_with_ids(nodes, cache_nodes.import_frame(nodes, inputs["Files"], frame))
        for frame in frames
    )
    by_id = nodes.shade("CombineXYZ", nodes.geo("InputID"))
    left_out = nodes.node("GeometryNodeObjectInfo", inputs[hidden.HIDDEN])["Geometry"]
    nearest = nodes.node(
        "GeometryNodeProximity", left_out, target_element="POINTS", Sample_Position=by_id
    )
    is_hidden = nodes.math(
        "LESS_THAN", nearest["Distance"], nodes.math("MULTIPLY", nearest["Is Valid"], 0.5)
    )
    now = nodes.geo("DeleteGeometry", now, is_hidden)

    slope = nodes.shade(
        "CombineXYZ", *(_column(nodes, f"slope_{a}", columns.SLOPE_UNIT) for a in "xy")
    )
    shifts = [_column(nodes, f"shift_{axis}", columns.SHIFT_UNIT) for axis in "xy"]
    rise = nodes.vector("DOT_PRODUCT", nodes.shade("CombineXYZ", *shifts), slope)
    rise = nodes.math("ADD", rise, _column(nodes, "lift", columns.SHIFT_UNIT))
    position = nodes.vector(
        "ADD", nodes.geo("InputPosition"), nodes.shade("CombineXYZ", *shifts, rise)
    )
    heading = _column(nodes, "heading", columns.HEADING_UNIT)
    size = _column(nodes, "size", columns.SIZE_UNIT)

    def placed(position: Value, heading: Value, slope: Value, size: Value) -> Value:
        points = nodes.geo("SetPosition", now, Position=position)
        points = nodes.store(points, "size", "FLOAT", size)
        points = nodes.store(points, "heading", "FLOAT", heading)
        return nodes.store(points, "slope", "FLOAT_VECTOR", slope)

    name = nodes.shade("CombineXYZ", nodes.geo("InputID"), nodes.attribute("lap"))
    row = nodes.geo("SampleNearest", nodes.geo("SetPosition", then, Position=name), name)
    unlike = nodes.vector("DISTANCE", nodes.row(then, "FLOAT_VECTOR", name, row), name)
    is_there = nodes.math("LESS_THAN", unlike, 0.5)
    is_there = nodes.math("MULTIPLY", is_there, nodes.row(then, "FLOAT", 1.0, row))
    fraction = inputs["Fraction"]
    weight = nodes.math("MULTIPLY", fraction, is_there)
    seconds = nodes.math("DIVIDE", nodes.math("SUBTRACT", fraction, weight), inputs["Frame Rate"])
    seconds = nodes.math("DIVIDE", seconds, columns.SPEED_UNIT)
    between = nodes.mix("VECTOR", weight, position, nodes.row(then, "FLOAT_VECTOR", position, row))
    turn = nodes.math("SUBTRACT", nodes.row(then, "FLOAT", heading, row), heading)
    blended = placed(
        nodes.vector("MULTIPLY_ADD", cache_nodes.stored_velocity(nodes), seconds, between),
        nodes.math("MULTIPLY_ADD", nodes.math("WRAP", turn, math.pi, -math.pi), weight, heading),
        nodes.mix("VECTOR", weight, slope, nodes.row(then, "FLOAT_VECTOR", slope, row)),
        nodes.mix("FLOAT", weight, size, nodes.row(then, "FLOAT", size, row)),
    )
    # The switch keeps the second file from being read on a whole frame.
    is_between = nodes.math("GREATER_THAN", fraction, _ROUNDING)
    points = nodes.switch("GEOMETRY", is_between, placed(position, heading, slope, size), blended)
    return nodes.remove_matching(points, "v*", "id_*", "slope_*", "shift_*", "lift")


def _instances(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Put each agent's pose on it, sheared to the ground: upright, with every foot on the slope."""
    characters = nodes.geo("CollectionInfo", inputs[hidden.POSES], True, True)
    poses = nodes.geo("RealizeInstances", characters, Realize_All=False, Depth=1)
    first = nodes.geo(
        "SampleIndex",
        inputs["Characters"],
        nodes.xyz(nodes.geo("InputPosition"))[0],
        nodes.attribute("character"),
        data_type="FLOAT",
        domain="INSTANCE",
    )
    points = materials.with_colors(nodes, inputs["Agents"], inputs["Color Variation"])
    row = nodes.math("ADD", first, nodes.attribute("pose"))
    agents = nodes.geo(
        "InstanceOnPoints", points, Instance=poses, Pick_Instance=True, Instance_Index=row
    )

    size, heading = nodes.attribute("size"), nodes.attribute("heading")
    cosine, sine = (
        nodes.math("MULTIPLY", nodes.math(f, heading), size) for f in ("COSINE", "SINE")
    )
    entries: list[Value] = []
    for x, y in ((cosine, sine), (nodes.math("MULTIPLY", sine, -1), cosine)):
        axis, slope = nodes.shade("CombineXYZ", x, y), nodes.attribute("slope", "FLOAT_VECTOR")
        entries += [x, y, nodes.vector("DOT_PRODUCT", axis, slope), 0]
    entries += [0, 0, size, 0, *nodes.xyz(nodes.geo("InputPosition")), 1]
    # From metres in the world to the object's own space.
    metres = nodes.out("FunctionNodeCombineTransform", Scale=inputs[UNIT_SCALE])
    to_world = nodes.out("FunctionNodeMatrixMultiply", metres, cache_nodes.own_matrix(nodes))
    transform = nodes.out(
        "FunctionNodeMatrixMultiply",
        nodes.out("FunctionNodeInvertMatrix", to_world),
        nodes.out("FunctionNodeCombineMatrix", *entries),
    )
    return nodes.geo("SetInstanceTransform", agents, Transform=transform)


def _moving_limbs(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Move the poses in use on towards the next, and fit their blur to the speed of playback."""
    velocity, agents = nodes.attribute("velocity", "FLOAT_VECTOR"), inputs["Instances"]

    def when(amount: Value, geometry: Value, changed: Value) -> Value:
        matters = nodes.math("GREATER_THAN", nodes.math("ABSOLUTE", amount), _ROUNDING)
        is_wanted = nodes.math("GREATER_THAN", matters, inputs["Is Thin"])
        return nodes.switch("GEOMETRY", is_wanted, geometry, changed)

    seconds = nodes.math("DIVIDE", inputs["Fraction"], inputs["Frame Rate"])
    moved = nodes.vector("MULTIPLY_ADD", velocity, seconds, nodes.geo("InputPosition"))
    # Set Position would move the instances, and not their meshes.
    agents = when(
        inputs["Fraction"], agents, nodes.store(agents, "position", "FLOAT_VECTOR", moved)
    )
    pace = nodes.math("MULTIPLY", inputs["Speed"], inputs[STRETCHING])
    paced = nodes.store(agents, "velocity", "FLOAT_VECTOR", nodes.vector("SCALE", velocity, pace))
    return when(nodes.math("SUBTRACT", pace, 1), agents, paced)
