"""The emitter's reference scene, a cube of particles dropped on three colliders, and variants."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import measures
from .measures import Figures, add_mesh, timed

_COUNT, _LIVING, _FPS = 1_000_000, 100_000, 24
#: Both sides' particles weigh 1 kg and outlive the shot.
_RADIUS, _DRAG, _RESTITUTION, _LIFETIME = 0.02, 0.3, 0.5, 10.0
#: Blender's Damping takes its share of the velocity this many times a second. Its Drag would be
#: quadratic in the speed, unlike ours.
_DAMPINGS_PER_SECOND = 25


def _scene(frames: int) -> tuple[Any, dict[str, Any]]:
    """Build the scene, and return the source and the colliders by shape."""
    measures.empty_scene(frames, _FPS)
    on_its_side = (math.pi / 2, 0, 0)
    return add_mesh("cube", size=3, location=(0, 0, 4)), {
        "plane": add_mesh("plane", size=60),
        "sphere": add_mesh("uv_sphere", radius=0.8, location=(-0.7, 0, 1.2)),
        "cylinder": add_mesh("cylinder", radius=0.5, location=(0.9, 0, 1), rotation=on_its_side),
    }


def _outcome(position: Any) -> Figures:
    """Measure where the particles ended, which shows whether both sides did the same work."""
    import numpy as np

    above = position[position[:, 2] >= 0]
    return {
        "leaked_share": 1 - len(above) / len(position),
        "height_m": float(above[:, 2].mean()),
        "spread_m": float(np.hypot(above[:, 0], above[:, 1]).mean()),
    }


def peer(frames: int, _: Path) -> Figures:
    import bpy
    import numpy as np

    source, colliders = _scene(frames)
    for collider in colliders.values():
        collider.modifiers.new("Collision", "COLLISION")
        collider.collision.damping_factor = 1 - _RESTITUTION
    settings = source.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.emit_from, settings.distribution = _COUNT, "VOLUME", "RAND"
    settings.frame_start, settings.frame_end, settings.lifetime = 1, 1, _LIFETIME * _FPS
    settings.normal_factor, settings.timestep = 0, 1 / _FPS
    settings.particle_size, settings.use_size_deflect = _RADIUS, True
    settings.damping = (1 - math.exp(-_DRAG / _FPS)) * _FPS / _DAMPINGS_PER_SECOND
    assert (settings.integrator, settings.mass) == ("MIDPOINT", 1)

    figures = measures.play(frames)
    evaluated = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    position = np.empty((_COUNT, 3), np.float32)
    evaluated.particle_systems[0].particles.foreach_get("location", position.ravel())
    return figures | _outcome(position)


def _emitter(frames: int, mesh: bool = False, **settings: Any) -> Any:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    source, colliders = _scene(frames)
    for shape, collider in colliders.items():
        api.add_collider(
            collider, shape="mesh" if mesh else shape, restitution=_RESTITUTION, friction=0.0
        )
    reference = {"burst": _COUNT, "rate": 0.0, "lifetime": _LIFETIME, "integrator": "midpoint"}
    shared = {"source": "volume", "source_object": source, "radius": _RADIUS, "drag": _DRAG}
    values: dict[str, Any] = shared | reference | settings
    return api.add("emitter", **values)


def bake(frames: int, folder: Path, **options: Any) -> Figures:
    from procanim_addon import api

    emitter = _emitter(frames, **options)
    figures = measures.bake(emitter, frames, folder)
    position = api.read_frame(emitter, frames)["position"]
    assert len(position) == options.get("burst", _COUNT)
    figures["bytes_each"] = 1e6 * figures["cache_mb"] / (len(position) * frames)
    return figures | _outcome(position)


def _steps(emitter: Any, frames: int) -> Iterator[tuple[float, Any]]:
    """Run the solver in this process, and yield each step's time in ms and the solver."""
    from procanim_addon.blender.bake.jobs import sampler
    from procanim_addon.core.solvers.registry import KINDS

    with sampler(emitter) as sample:
        job = sample.job(1, frames)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]
    solver = KINDS["emitter"].solver(job, chunks[0])
    for frame in range(1, frames):
        yield timed(solver.advance, frame, chunks[job.chunk_index(frame)])[0], solver


def _load_kernels() -> None:
    measures.share_kernels()
    for _, solver in _steps(_emitter(2 * _FPS, burst=1000), 2 * _FPS):
        solver.outputs()


def steady(_frames: int, _folder: Path) -> Figures:
    """Time the third second and the 101st of a steady stream of particles that live one second."""
    _load_kernels()
    frames = 101 * _FPS + 1
    costs, living = [], []
    for solving, solver in _steps(_emitter(frames, burst=0, rate=_LIVING, lifetime=1.0), frames):
        packing, outputs = timed(solver.outputs)
        costs.append(solving + packing)
        living.append(len(outputs["points"]))
    return {
        "early_ms": statistics.median(costs[2 * _FPS : 3 * _FPS]),
        "late_ms": statistics.median(costs[-_FPS:]),
        "early_living": living[2 * _FPS],
        "late_living": living[-1],
    }
