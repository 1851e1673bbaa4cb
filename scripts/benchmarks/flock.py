"""The flock's reference scene, one boid per cubic metre behind a moving leader, and variants."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

from . import measures
from .measures import Figures

_COUNT, _LEADER_SPEED = 100_000, 5.0
_STRESS_STEPS = 24


def _scene(frames: int) -> Any:
    """Build a scene that holds only the leader, and return the leader."""
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_end = frames
    leader = bpy.data.objects.new("Leader", None)
    bpy.context.scene.collection.objects.link(leader)
    leader.driver_add("location", 0).driver.expression = f"(frame - 1) * {_LEADER_SPEED / 24}"
    return leader


def _radius(count: int) -> float:
    return (3 * count / (4 * math.pi)) ** (1 / 3)


def peer(frames: int, _: Path, count: int = _COUNT) -> Figures:
    import bpy

    leader = _scene(frames)
    bpy.ops.mesh.primitive_ico_sphere_add(radius=_radius(count), subdivisions=4)
    emitter = bpy.context.object
    system = emitter.modifiers.new("Boids", "PARTICLE_SYSTEM").particle_system
    settings = system.settings
    settings.count, settings.emit_from, settings.distribution = count, "VOLUME", "RAND"
    settings.frame_start, settings.frame_end, settings.lifetime = 1, 1, frames + 1
    settings.physics_type = "BOIDS"  # Comes with Separate and Flock.
    with bpy.context.temp_override(particle_settings=settings):
        bpy.ops.boid.rule_add(type="GOAL")
    state = settings.boids.active_boid_state
    state.rules[-1].object, state.ruleset_type = leader, "AVERAGE"
    assert [rule.type for rule in state.rules] == ["SEPARATE", "FLOCK", "GOAL"]

    figures = measures.play(frames)
    system = emitter.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
    return figures | {"moved_m": sum(p.location.x for p in system.particles) / count}


def bake(frames: int, folder: Path, count: int = _COUNT) -> Figures:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    flock = api.add("flock", count=count, leader=_scene(frames), spawn_radius=_radius(count))
    figures = measures.bake(flock, frames, folder)
    return figures | {"moved_m": float(api.read_frame(flock, frames)["position"][:, 0].mean())}


def step(_frames: int, _folder: Path, density: float = 1, straggler: bool = False) -> Figures:
    """Time the solver alone, so that start-up and writing do not hide a slower search."""
    import numpy as np

    from procanim_addon.core.base.job import Chunk, Job
    from procanim_addon.core.solvers.registry import KINDS

    measures.share_kernels()
    kind = KINDS["flock"]
    settings = {name: setting.default for name, setting in kind.settings.items()}
    settings |= {"count": _COUNT, "spawn_radius": _radius(_COUNT) / density ** (1 / 3)}
    job = Job("flock", kind.revision, settings, 24, 1, 2, {"origin": np.zeros(3)})
    times = (job.sample_frames(0) - 1) / 24
    leader = np.outer(times, [_LEADER_SPEED, 0, 0])
    chunk = Chunk(job, 0, {"leader": leader, "predators": np.zeros((len(times), 0, 3))})
    solver = kind.solver(job, chunk)
    solver.advance(1, chunk)
    state = solver.state()
    if straggler:
        state["boids"][0, 0] = 1e6
    seconds = []
    for _ in range(_STRESS_STEPS):
        solver.restore(state)  # Every step starts as packed as the first.
        began = time.perf_counter()
        solver.advance(1, chunk)
        seconds.append(time.perf_counter() - began)
    return {"ms_a_step": 1000 * float(np.median(seconds))}
