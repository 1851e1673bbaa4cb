"""The flock's node group: a model on each cached point."""

from __future__ import annotations

import math

from ...assets import models
from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value

WIRING: playback.Wiring = {
    **models.WIRING,
    # For the stand-in that the viewport shows before a bake.
    "Count": ("Int", 0),
    "Spawn Radius": ("Float", 1.0),
    "Spawn Height": ("Float", 1.0),
}

#: A number from 0 to 1 for each boid, for materials.
RANDOM_ATTRIBUTE = "boid_random"
_MAX_STAND_INS = 2000


def build(nodes: Builder, inputs: dict[str, Value]) -> Value:
    time = cache_nodes.bake_time(nodes, inputs)
    baked = nodes.out("FunctionNodeStringLength", inputs["Files"])
    played = cache_nodes.play_points(nodes, inputs, time)
    points = nodes.switch("GEOMETRY", baked, _stand_ins(nodes, inputs), played)
    points = nodes.store(points, RANDOM_ATTRIBUTE, "FLOAT", nodes.random(0))

    poses = nodes.geo("CollectionInfo", inputs["Models"], True, True)
    painted = nodes.geo("SetMaterial", poses, Material=inputs["Material"])
    size = nodes.math("MULTIPLY", inputs["Scale"], size_factor(nodes, inputs))
    boids = nodes.geo(
        "InstanceOnPoints",
        points,
        Instance=nodes.switch("GEOMETRY", inputs["Built In"], poses, painted),
        Pick_Instance=True,
        Instance_Index=_model_index(nodes, inputs, time),
        Rotation=nodes.attribute("rotation", "QUATERNION"),
        Scale=size,
    )
    boids = cache_nodes.into_object_space(nodes, nodes.remove(boids, "rotation"))
    # Without `velocity`, Cycles blurs the mesh by how it deforms, wings and all.
    joined = nodes.geo("RealizeInstances", nodes.remove(boids, "velocity"))
    count = nodes.geo("AttributeDomainSize", boids, component="INSTANCES")
    too_many = cache_nodes.too_many_to_join(nodes, inputs, count)
    joins = nodes.math("GREATER_THAN", inputs["One Mesh"], too_many)
    return nodes.switch("GEOMETRY", joins, boids, joined)


def size_factor(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return each boid's size, as a multiple of Scale."""
    return _random_factor(nodes, 1, inputs["Scale Random"])


def _random_factor(nodes: Builder, seed: int, spread: Value) -> Value:
    return nodes.math("MULTIPLY_ADD", nodes.random(seed, -1.0, 1.0), spread, 1.0)


def _model_index(nodes: Builder, inputs: dict[str, Value], time: Value) -> Value:
    """Return which pose of which model each boid shows, at its own rate and phase."""
    elapsed = nodes.math("SUBTRACT", time, inputs["First Frame"])
    seconds = nodes.math("DIVIDE", elapsed, inputs["Frame Rate"])
    rate = nodes.math("MULTIPLY", inputs["Cycles a Second"], inputs["Flap Speed"])
    rate = nodes.math("MULTIPLY", rate, _random_factor(nodes, 2, inputs["Flap Random"]))
    cycles = nodes.math("MULTIPLY_ADD", seconds, rate, nodes.random(3))
    return models.child_index(nodes, inputs, cycles)


def _stand_ins(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return boids where the flock will start, so that the look can be set before any bake."""
    up, azimuth = nodes.random(5, -1.0, 1.0), nodes.random(6, 0.0, math.tau)
    ring = nodes.math("COSINE", nodes.math("ARCSINE", up))
    x, y = (nodes.math("MULTIPLY", ring, nodes.math(wave, azimuth)) for wave in ("COSINE", "SINE"))
    depth = nodes.math("POWER", nodes.random(7), 1 / 3)
    radius = inputs["Spawn Radius"]
    radii = nodes.shade("CombineXYZ", radius, radius, inputs["Spawn Height"])
    ball = nodes.vector("SCALE", nodes.shade("CombineXYZ", x, y, up), depth)
    centre = nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))["Location"]
    count = nodes.math("MINIMUM", inputs["Count"], _MAX_STAND_INS)
    count = nodes.math("MULTIPLY", count, nodes.geo("IsViewport"))
    points = nodes.geo("Points", count, nodes.vector("MULTIPLY_ADD", ball, radii, centre))
    level = nodes.out("FunctionNodeEulerToRotation")
    return nodes.store(points, "rotation", "QUATERNION", level)
