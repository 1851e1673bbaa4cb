"""Nodes that tumble a mesh in the air and lay it flat as it comes to rest.

The cache holds no rotation and nodes keep no state. So the turn is a swing with the particle's
age, and a look at a later frame tells how soon it lands, in time to calm the swing.
"""

from __future__ import annotations

import math

from ..nodes import Builder, Value
from . import particles
from .particles import Inputs

INPUTS = ("Points", "Time", "Last Frame", "Tumble Speed", *particles.SOURCE)
ROTATION = "tumble"

_LOOK_AHEAD = 0.5  # Seconds.
#: About X, Y and Z: the most at rest, the swing in the air, and the pace of that swing.
_AT_REST, _SWING, _PACE = (0.12, 0.12, math.pi), (2.6, 1.3, 2.6), (0.5, 0.83, 0.23)


def turned(nodes: Builder, inputs: Inputs) -> Value:
    """The points, each with its Euler angles in ROTATION."""
    ahead = nodes.math("ROUND", nodes.math("MULTIPLY", inputs["Frame Rate"], _LOOK_AHEAD))
    then = nodes.math("MINIMUM", nodes.math("ADD", inputs["Time"], ahead), inputs["Last Frame"])
    seconds = nodes.math(
        "DIVIDE", nodes.math("SUBTRACT", then, inputs["Time"]), inputs["Frame Rate"]
    )
    later = particles.nearest(nodes, inputs | {"Time": then})
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    pairs = particles.Pairs(nodes, inputs["Points"], nodes.switch("GEOMETRY", baked, None, later))

    speed, position = nodes.vector("LENGTH", particles.velocity(nodes)), nodes.geo("InputPosition")
    way = nodes.vector("DISTANCE", position, pairs.of_partner("FLOAT_VECTOR", position))
    last_speed = pairs.of_partner("FLOAT", speed)
    coming = nodes.math("MAXIMUM", nodes.math("DIVIDE", way, seconds), last_speed)
    coming = nodes.switch("FLOAT", pairs.is_paired, speed, coming)
    # This ratio is the share of the look ahead that it still flies for. Creeping counts as rest.
    creep = nodes.math("MULTIPLY", nodes.geo("InputRadius"), 2.0)
    pace = nodes.math("ADD", nodes.math("MAXIMUM", speed, last_speed), creep)
    airborne = nodes.remap(nodes.math("DIVIDE", coming, pace), 0.0, 0.9, 0.0, 1.0)

    each = nodes.random_vector
    cycles = nodes.math("MULTIPLY", nodes.attribute("age"), inputs["Tumble Speed"])
    rates = nodes.vector("MULTIPLY", each(10, 0.7 * math.tau, 1.3 * math.tau), _PACE)
    wave = nodes.vector("SINE", nodes.vector("MULTIPLY_ADD", rates, cycles, each(11, 0, math.tau)))
    swing = nodes.vector("SCALE", nodes.vector("MULTIPLY", wave, _SWING), airborne)
    angles = nodes.vector("MULTIPLY_ADD", each(12, -1, 1), _AT_REST, swing)
    present = pairs.only(nodes.math("SUBTRACT", 1.0, pairs.is_later))
    return pairs.tidied(nodes.store(present, ROTATION, "FLOAT_VECTOR", angles))
