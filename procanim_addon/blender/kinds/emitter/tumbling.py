"""Nodes that tumble a mesh in the air and lay it flat as it comes to rest.

The cache holds no rotation and nodes keep no state. So the rotation is a swing with the particle's
age, and a look at a later frame tells how soon it lands, in time to calm the swing.
"""

from __future__ import annotations

import math

from ....core.solvers.emitter.laps import LAP
from ...nodes.builder import Builder, Value
from . import particles
from .particles import Inputs

INPUTS = ("Points", "Time", "First Frame", "Last Frame", "Tumble Speed", *particles.SOURCE)
ROTATION = "tumble"

_LOOK_AHEAD = 0.5  # Seconds.
_NUDGE = 5  # A move of fewer radii than this only rocks a mesh.
#: About X, Y and Z: the largest angle at rest, the swing in the air, and the rate of that swing.
_AT_REST, _SWING, _RATE = (0.12, 0.12, math.pi), (2.6, 1.3, 2.6), (0.5, 0.83, 0.23)


def rotated(nodes: Builder, inputs: Inputs) -> Value:
    """Return the points, each with its Euler angles in the attribute `ROTATION`."""
    frames = nodes.math("ROUND", nodes.math("MULTIPLY", inputs["Frame Rate"], _LOOK_AHEAD))
    wanted = nodes.math("ADD", inputs["Time"], frames)
    first, last = inputs["First Frame"], inputs["Last Frame"]
    then = nodes.shade("Clamp", wanted, first, last)  # A loop wraps it: see `scene_nodes`.
    beyond, is_held = nodes.math("SUBTRACT", wanted, then), nodes.math("COMPARE", then, last, 0)
    later = particles.nearest(nodes, inputs | {"Time": then})
    later = _laps_earlier(
        nodes, later, nodes.math("DIVIDE", beyond, nodes.math("SUBTRACT", last, first))
    )
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    pairs = particles.Pairs(nodes, inputs["Points"], nodes.switch("GEOMETRY", baked, None, later))

    velocity, position = particles.velocity(nodes), nodes.geo("InputPosition")
    past_end = nodes.math("DIVIDE", nodes.math("MULTIPLY", beyond, is_held), inputs["Frame Rate"])
    goal = nodes.vector("MULTIPLY_ADD", velocity, past_end, position)
    distance = nodes.vector("DISTANCE", position, pairs.of_partner("FLOAT_VECTOR", goal))
    unchecked = nodes.math("MULTIPLY", nodes.vector("LENGTH", velocity), _LOOK_AHEAD)
    distance = nodes.switch("FLOAT", pairs.is_paired, unchecked, distance)
    # The distance still to go shrinks smoothly to nothing, where the speed drops at a blow.
    nudge = nodes.math("MULTIPLY", nodes.geo("InputRadius"), _NUDGE)
    share = nodes.math("DIVIDE", distance, nodes.math("MAXIMUM", unchecked, nudge))
    airborne = nodes.remap(share, 0.0, 1.0, 0.0, 1.0)

    each = nodes.random_vector
    cycles = nodes.math("MULTIPLY", nodes.attribute("age"), inputs["Tumble Speed"])
    rates = nodes.vector("MULTIPLY", each(10, 0.7 * math.tau, 1.3 * math.tau), _RATE)
    wave = nodes.vector("SINE", nodes.vector("MULTIPLY_ADD", rates, cycles, each(11, 0, math.tau)))
    swing = nodes.vector("SCALE", nodes.vector("MULTIPLY", wave, _SWING), airborne)
    angles = nodes.vector("MULTIPLY_ADD", each(12, -1, 1), _AT_REST, swing)
    present = pairs.only(nodes.math("SUBTRACT", 1.0, pairs.is_later))
    return pairs.tidied(nodes.store(present, ROTATION, "FLOAT_VECTOR", angles))


def _laps_earlier(nodes: Builder, points: Value, count: Value) -> Value:
    """Give a loop's particles the laps that they had so many seams before."""
    lap = nodes.attribute(LAP.name)
    crossed = nodes.math("MULTIPLY", nodes.math("ROUND", count), nodes.math("SIGN", lap))
    earlier = nodes.store(points, LAP.name, "FLOAT", nodes.math("SUBTRACT", lap, crossed))
    return nodes.switch("GEOMETRY", particles.has(nodes, points, LAP.name), points, earlier)
