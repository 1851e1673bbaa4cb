"""Nodes that turn the cache into a point cloud at any time. `emitter.columns` is the format.

The points have `id`, `radius`, `velocity`, `age`, `lifetime` and `flight`, and what else is stored.
"""

from __future__ import annotations

from ....core.solvers.emitter import columns, extras, laps
from ....core.solvers.emitter.extra_rows import Column
from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value

Inputs = dict[str, Value]

#: What `at_time` and `nearest` need besides "Time", which is in the bake's frames.
SOURCE = ("Files", "Frame Rate", "Baked Lifetime", "Baked Radius")
#: The number from 1 of a row's match in the other of two joined frames, or 0; and its own frame.
_PARTNER, _LATER = "pair_row", "pair_later"
#: Twins of a loop share an id. This for each lap parts them, and is far from any count of births.
_LAP_STRIDE = 648_056_161


def at_time(nodes: Builder, inputs: Inputs) -> Value:
    """Return the particles at "Time". With "Exact" they are interpolated from two frames."""
    time = inputs["Time"]
    between = nodes.math("GREATER_THAN", distance_from_whole(nodes, time), 1e-4)
    followed = nodes.group(".ProcAnim Between Frames", _between, inputs, "Time", *SOURCE)
    exact = nodes.math("MULTIPLY", between, inputs["Exact"])
    return nodes.switch("GEOMETRY", exact, nearest(nodes, inputs), followed)


def nearest(nodes: Builder, inputs: Inputs) -> Value:
    """Return the nearest frame, moved by velocity.

    Its count stays the same while the shutter is open, as motion blur needs.
    """
    return nodes.group(".ProcAnim Nearest Frame", _nearest, inputs, "Time", *SOURCE)


def distance_from_whole(nodes: Builder, value: Value) -> Value:
    """Return a number's distance from the nearest whole number."""
    return nodes.math("PINGPONG", value, 0.5)


def velocity(nodes: Builder) -> Value:
    return nodes.attribute("velocity", "FLOAT_VECTOR")


def rotation(nodes: Builder) -> Value:
    """Return a grain's orientation. Other particles have none."""
    return nodes.attribute(extras.ROTATION.name, "QUATERNION")


def _spin(nodes: Builder) -> Value:
    return nodes.attribute(extras.SPIN.name, "FLOAT_VECTOR")


def _turned(nodes: Builder, start: Value, spin: Value, seconds: Value) -> Value:
    angle = nodes.math("MULTIPLY", nodes.vector("LENGTH", spin), seconds)
    turn = nodes.out("FunctionNodeAxisAngleToRotation", spin, angle)
    return nodes.out("FunctionNodeRotateRotation", start, turn, rotation_space="GLOBAL")


def _with_rotation(nodes: Builder, points: Value, value: Value) -> Value:
    """Replace the points' orientations, if they have any."""
    turned = nodes.store(points, extras.ROTATION.name, "QUATERNION", value)
    return nodes.switch("GEOMETRY", has(nodes, points, extras.ROTATION.name), points, turned)


def _frame(nodes: Builder, inputs: Inputs, frame: Value) -> Value:
    given = inputs | {"Frame": frame}
    wanted = ("Files", "Frame", "Baked Lifetime", "Baked Radius")
    return nodes.group(".ProcAnim Read Particles", _read, given, *wanted)


def _read(nodes: Builder, inputs: Inputs) -> Value:
    """Import one frame, and decode its packed columns."""

    def number(name: str, steps: int, lowest: int) -> Value:
        code = nodes.attribute(f"{name}_code")
        scaled = nodes.math("MULTIPLY_ADD", code, 1 / steps, lowest)
        power = nodes.math("POWER", 2.0, nodes.math("FLOOR", scaled))
        value = nodes.math("MULTIPLY_ADD", nodes.math("FRACT", scaled), power, power)
        return nodes.math("MULTIPLY", value, nodes.math("SIGN", code))

    def optional(name: str) -> Value:
        stored = nodes.attribute(f"{name}_code").node.outputs["Exists"]
        same = inputs[f"Baked {name.title()}"]
        return nodes.switch("FLOAT", stored, same, number(name, *columns.LONG_CODE))

    mesh = cache_nodes.import_frame(nodes, inputs["Files"], inputs["Frame"])
    points = cache_nodes.points_with_ids(nodes, mesh, Radius=optional("radius"))

    digits = cache_nodes.stored_velocity(nodes)
    exponent = nodes.math("SUBTRACT", nodes.attribute("v_exponent"), columns.VELOCITY_BIAS)
    moving = nodes.vector("SCALE", digits, nodes.math("POWER", 2.0, exponent))
    points = nodes.store(points, "velocity", "FLOAT_VECTOR", moving)
    points = nodes.store(points, "age", "FLOAT", number("age", *columns.LONG_CODE))
    points = nodes.store(points, "flight", "FLOAT", number("flight", *columns.SHORT_CODE))
    points = nodes.store(points, "lifetime", "FLOAT", optional("lifetime"))
    for name, column in extras.COLUMNS.items():
        points = with_extra(nodes, points, name, column)
    return nodes.remove_matching(points, "*_code", "id_*", "v_*", "vx*", "vy*", "vz*")


def has(nodes: Builder, points: Value, name: str) -> Value:
    """Test whether the points have an attribute. The result is one value, so it can switch them."""
    exists = nodes.attribute(name).node.outputs["Exists"]
    return nodes.geo("SampleIndex", points, exists, 0, data_type="BOOLEAN")


def with_extra(nodes: Builder, points: Value, name: str, column: Column) -> Value:
    """Make an optional column's parts one attribute, if the file has them."""
    parts = [nodes.math("DIVIDE", nodes.attribute(part), column.unit) for part in column.parts]
    match column.data_type:
        case "FLOAT_VECTOR":
            value = nodes.shade("CombineXYZ", *parts)
        case "FLOAT_COLOR":
            value = nodes.out("FunctionNodeCombineColor", *parts)
        case "QUATERNION":
            value = nodes.out("FunctionNodeQuaternionToRotation", *parts)
        case _:
            (value,) = parts
    decoded = nodes.remove(nodes.store(points, name, column.data_type, value), *column.parts)
    return nodes.switch("GEOMETRY", has(nodes, points, column.parts[0]), points, decoded)


def _coasted(nodes: Builder, seconds: Value) -> Value:
    """Return the position after `seconds` in a straight line, never before a birth or a bounce."""
    earliest = nodes.math("MULTIPLY", nodes.attribute("flight"), -1.0)
    seconds = nodes.math("MAXIMUM", seconds, earliest)
    return nodes.vector("MULTIPLY_ADD", velocity(nodes), seconds, nodes.geo("InputPosition"))


def _later_by(nodes: Builder, name: str, seconds: Value) -> Value:
    return nodes.math("MAXIMUM", nodes.math("ADD", nodes.attribute(name), seconds), 0.0)


def _nearest(nodes: Builder, inputs: Inputs) -> Value:
    frame = nodes.math("FLOOR", nodes.math("ADD", inputs["Time"], 0.5))
    step = nodes.math("DIVIDE", nodes.math("SUBTRACT", inputs["Time"], frame), inputs["Frame Rate"])
    points = _frame(nodes, inputs, frame)
    moved = nodes.geo("SetPosition", points, Position=_coasted(nodes, step))
    for name in ("age", "flight"):
        moved = nodes.store(moved, name, "FLOAT", _later_by(nodes, name, step))
    moved = _with_rotation(nodes, moved, _turned(nodes, rotation(nodes), _spin(nodes), step))
    return nodes.switch("GEOMETRY", nodes.math("ABSOLUTE", step), points, moved)


class Pairs:
    """Two frames as one point cloud, in which each row can read the row with the same id."""

    def __init__(self, nodes: Builder, earlier: Value, later: Value) -> None:
        self._nodes = nodes
        joined = nodes.join(earlier, nodes.store(later, _LATER, "BOOLEAN", True))
        # An id has one or two rows, so the sum of their numbers less one's own is the other's.
        row = nodes.out("FunctionNodeIntegerMath", nodes.geo("InputIndex"), 1, operation="ADD")
        lap, own = nodes.attribute(laps.LAP.name), nodes.geo("InputID")
        name = nodes.out("FunctionNodeIntegerMath", lap, _LAP_STRIDE, own, operation="MULTIPLY_ADD")
        sums = nodes.node("GeometryNodeAccumulateField", row, name, data_type="INT")
        other = nodes.out("FunctionNodeIntegerMath", sums["Total"], row, operation="SUBTRACT")
        self.points = nodes.store(joined, _PARTNER, "INT", other)
        self.is_later = nodes.attribute(_LATER, "BOOLEAN")
        self.is_paired = nodes.attribute(_PARTNER, "INT")
        self._row = nodes.out("FunctionNodeIntegerMath", self.is_paired, 1, operation="SUBTRACT")
        # A loop's ids are random keys, which now and then clash. Those rows go unpaired.
        same = nodes.out(
            "FunctionNodeIntegerMath", own, self.of_partner("INT", own), operation="SUBTRACT"
        )
        across = nodes.math("SUBTRACT", self.is_later, self.of_partner("FLOAT", self.is_later))
        is_clash = nodes.math(
            "ADD", nodes.math("COMPARE", across, 0, 0.5), nodes.math("ABSOLUTE", same)
        )
        checked = nodes.store(
            self.points, _PARTNER, "INT", nodes.switch("INT", is_clash, self.is_paired, 0)
        )
        self.points = nodes.switch(
            "GEOMETRY", has(nodes, joined, laps.LAP.name), self.points, checked
        )

    def of_partner(self, data_type: str, field: Value) -> Value:
        """Return a field's value on the row with the same id in the other frame."""
        return self._nodes.geo("SampleIndex", self.points, field, self._row, data_type=data_type)

    def only(self, selection: Value) -> Value:
        return self._nodes.geo("SeparateGeometry", self.points, selection)

    def tidied(self, points: Value) -> Value:
        """Remove the attributes that pairing added."""
        return self._nodes.remove_matching(points, "pair_*")


def _between(nodes: Builder, inputs: Inputs) -> Value:
    """Interpolate two frames by id, with the births and deaths that fall between them."""
    first, share = nodes.math("FLOOR", inputs["Time"]), nodes.math("FRACT", inputs["Time"])
    span = nodes.math("DIVIDE", 1.0, inputs["Frame Rate"])
    # Not `first` + 1: if Blender runs this on the last frame too, that file is not there.
    last = nodes.math("CEIL", inputs["Time"])
    frames = (_frame(nodes, inputs, frame) for frame in (first, last))
    pairs = Pairs(nodes, *frames)
    step = nodes.math("MULTIPLY", nodes.math("SUBTRACT", share, pairs.is_later), span)

    age = nodes.math("ADD", nodes.attribute("age"), step)
    left = nodes.math("SUBTRACT", nodes.attribute("lifetime"), nodes.attribute("age"))
    # One that a collider killed goes at once: it is not known when, and it must not pass through.
    of_old_age = nodes.math("LESS_THAN", left, nodes.math("MULTIPLY", span, 1.1))
    alive = nodes.math("MULTIPLY", of_old_age, nodes.math("LESS_THAN", step, left))
    lone = nodes.switch("BOOLEAN", pairs.is_later, alive, age)
    kept = nodes.switch("BOOLEAN", pairs.is_paired, lone, nodes.math("SUBTRACT", 1, pairs.is_later))

    ends = {
        "Share": share,
        "Span": span,
        "Position": pairs.of_partner("FLOAT_VECTOR", nodes.geo("InputPosition")),
        "Velocity": pairs.of_partner("FLOAT_VECTOR", velocity(nodes)),
        "Flight": pairs.of_partner("FLOAT", nodes.attribute("flight")),
    }
    way = nodes.group(".ProcAnim Path", _path, ends)
    position = nodes.switch("VECTOR", pairs.is_paired, _coasted(nodes, step), way["Position"])
    moving = nodes.switch("VECTOR", pairs.is_paired, velocity(nodes), way["Velocity"])
    flight = nodes.switch("FLOAT", pairs.is_paired, _later_by(nodes, "flight", step), way["Flight"])
    # In this order, as each reads what the later ones replace.
    points = nodes.geo("SetPosition", pairs.only(kept), Position=position)
    points = nodes.store(points, "velocity", "FLOAT_VECTOR", moving)
    points = nodes.store(points, "flight", "FLOAT", flight)
    points = _with_rotation(nodes, points, _rolled(nodes, pairs, share, span, step))
    return pairs.tidied(nodes.store(points, "age", "FLOAT", age))


def _rolled(nodes: Builder, pairs: Pairs, share: Value, span: Value, step: Value) -> Value:
    """Return the orientation between two frames, by the spin, as it may be many turns a frame."""
    start, spin = rotation(nodes), _spin(nodes)
    mean = nodes.mix("VECTOR", 0.5, spin, pairs.of_partner("FLOAT_VECTOR", spin))
    # With one spin for both ends, the two stay the same angle apart, and the blend cannot flip.
    end = pairs.of_partner("QUATERNION", start)
    behind = _turned(nodes, end, mean, nodes.math("SUBTRACT", step, span))
    blend = nodes.mix("ROTATION", share, _turned(nodes, start, mean, step), behind)
    return nodes.switch("ROTATION", pairs.is_paired, _turned(nodes, start, spin, step), blend)


def _path(nodes: Builder, end: Inputs) -> Inputs:
    """Return the state on the way to `end`: on a parabola, or on two lines with a bounce."""
    share, span, start = end["Share"], end["Span"], nodes.geo("InputPosition")
    gone = nodes.math("MULTIPLY", share, span)
    to_go = nodes.math("SUBTRACT", gone, span)  # Under zero.
    ahead = nodes.vector("MULTIPLY_ADD", velocity(nodes), gone, start)
    behind = nodes.vector("MULTIPLY_ADD", end["Velocity"], to_go, end["Position"])
    # Under a steady force, each end's tangent is off by a square, and this blend cancels the two.
    chord = nodes.mix("VECTOR", share, start, end["Position"])
    arc = nodes.mix("VECTOR", 0.5, chord, nodes.mix("VECTOR", share, ahead, behind))

    flight = nodes.attribute("flight")
    until_bounce = nodes.math("SUBTRACT", span, end["Flight"])
    back = nodes.vector("SCALE", end["Velocity"], end["Flight"])
    contact = nodes.vector("SUBTRACT", end["Position"], back)
    falling = nodes.mix("VECTOR", nodes.math("DIVIDE", gone, until_bounce), start, contact)
    since = nodes.math("ADD", end["Flight"], to_go)  # Over zero once the bounce is past.
    bounced = nodes.switch("VECTOR", since, falling, behind)
    steered = nodes.mix("VECTOR", share, velocity(nodes), end["Velocity"])
    kicked = nodes.switch("VECTOR", since, velocity(nodes), end["Velocity"])
    before = nodes.math("MULTIPLY_ADD", nodes.math("SIGN", flight), gone, flight)  # 0 if sliding.
    return {
        "Position": nodes.switch("VECTOR", until_bounce, arc, bounced),
        "Velocity": nodes.switch("VECTOR", until_bounce, steered, kicked),
        "Flight": nodes.switch("FLOAT", since, before, since),
    }
