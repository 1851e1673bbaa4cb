"""The crowd's reference scene, an army that crosses hills to a goal, and two streams that meet."""

from __future__ import annotations

import importlib.util
import math
from pathlib import Path
from typing import Any

from . import measures
from .measures import Figures

_COUNT, _FPS = 10_000, 24
#: The square metres that each starts with, its radius in metres, and its speed in m/s.
_ROOM, _RADIUS, _SPEED = 2.0, 0.22, 1.3
#: The faces along each side of the hills.
_FACES = 128


def _square(x: float, side: float, z: float = 0.0) -> Any:
    return measures.add_mesh("plane", size=side, location=(x, 0, z))


def _hills(frames: int, count: int) -> tuple[Any, Any, Any]:
    """Build a scene with hills, and return those, the start area and the goal."""
    measures.empty_scene(frames, _FPS)
    side = math.sqrt(count * _ROOM)
    ground = measures.add_mesh(
        "grid", x_subdivisions=_FACES, y_subdivisions=_FACES, size=2.6 * side
    )
    for vertex in ground.data.vertices:
        vertex.co.z = 1.5 * math.sin(vertex.co.x / 11) * math.cos(vertex.co.y / 13)
    return ground, _square(-0.7 * side, side), _square(0.7 * side, side)


def peer(frames: int, _: Path) -> Figures:
    import bpy

    ground, start, goal = _hills(frames, _COUNT)
    ground.modifiers.new("Collision", "COLLISION")
    # They are born on a copy of the ground under the start area, and so are on land at once.
    emitter = measures.add_mesh(
        "grid", x_subdivisions=_FACES, y_subdivisions=_FACES, size=start.dimensions.x
    )
    emitter.location = start.location
    emitter.modifiers.new("Drape", "SHRINKWRAP").target = ground
    system = emitter.modifiers.new("Boids", "PARTICLE_SYSTEM").particle_system
    settings = system.settings
    settings.count, settings.distribution, settings.use_modifier_stack = _COUNT, "RAND", True
    settings.frame_start, settings.frame_end, settings.lifetime = 1, 1, frames + 1
    settings.physics_type, settings.particle_size, settings.normal_factor = "BOIDS", _RADIUS, 0
    boids = settings.boids
    boids.use_flight, boids.use_land, boids.land_speed_max = False, True, _SPEED
    state = boids.active_boid_state
    with bpy.context.temp_override(particle_settings=settings):
        state.active_boid_rule_index = 1
        bpy.ops.boid.rule_del()  # Flock, which a crowd has no need of.
        for rule in ("AVOID_COLLISION", "GOAL"):
            bpy.ops.boid.rule_add(type=rule)
    state.rules[1].use_avoid_collision = False  # It would cast rays at the ground, to no end.
    state.rules[2].object, state.ruleset_type = goal, "AVERAGE"
    assert [rule.type for rule in state.rules] == ["SEPARATE", "AVOID_COLLISION", "GOAL"]

    figures = measures.play(frames)
    system = emitter.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
    return figures | {"speed": sum(p.velocity.length for p in system.particles) / _COUNT}


def _bake(frames: int, folder: Path, **settings: Any) -> Figures:
    import numpy as np

    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    crowd = api.add("crowd", **settings)
    figures = measures.bake(crowd, frames, folder)
    velocity = api.read_frame(crowd, frames)["velocity"]
    return figures | {"speed": float(np.linalg.norm(velocity, axis=1).mean())}


def bake(frames: int, folder: Path, count: int = _COUNT) -> Figures:
    ground, start, goal = _hills(frames, count)
    return _bake(frames, folder, count=count, spawn=start, goal=goal, ground=ground)


def streams(frames: int, folder: Path) -> Figures:
    """Time two halves that change places, on level ground."""
    measures.empty_scene(frames, _FPS)
    side = math.sqrt(_COUNT * _ROOM / 2)
    halves = [_square(sign * (side / 2 + 1), side) for sign in (-1, 1)]
    return _bake(frames, folder, count=_COUNT, spawn=halves, goal=halves)


def rvo(frames: int, _: Path) -> Figures:
    """Time ORCA's steps alone on the two streams: no routes, ground, gaits or cache."""
    if importlib.util.find_spec("pyrvo") is None:
        return {}
    import numpy as np

    pyrvo = importlib.import_module("pyrvo")
    simulator, random = pyrvo.RVOSimulator(), np.random.default_rng(0)
    simulator.set_time_step(1 / _FPS)
    # The range, the neighbours, the two horizons, the radius and the top speed.
    simulator.set_agent_defaults(6.0, 10, 3.0, 3.0, _RADIUS, _SPEED)
    rows, pitch = math.ceil(math.sqrt(_COUNT / 2)), math.sqrt(_ROOM)
    for index in range(_COUNT):
        sign, (row, column) = 1 - 2 * (index % 2), divmod(index // 2, rows)
        x, y = (np.array([row + 1, column]) + random.uniform(-0.3, 0.3, 2)) * pitch
        simulator.add_agent((sign * x, y))
        simulator.set_agent_pref_velocity(index, (-sign * _SPEED, 0.0))
    cost = sum(measures.timed(simulator.do_step)[0] for _ in range(frames))
    return {"ms_a_frame": cost / frames, "frames": frames}
