"""The emitter's reference scene, a cube of particles dropped on three colliders, and variants."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import measures
from .measures import ROUNDS, Case, Figures, add_mesh, timed

_COUNT, _LARGE_COUNT, _LIVING = 1_000_000, 10_000_000, 100_000
#: Three seconds, so that falling, bouncing and resting all count.
_FRAMES, _FPS = 72, 24
_LARGE_FRAMES = 6
#: By then most have struck something, and ten million have written over 6 GB.
_TENFOLD_FRAMES = 24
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

    frames = min(frames, _FRAMES)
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


def bake(frames: int, folder: Path, rounds: int = 1, **options: Any) -> Figures:
    from procanim_addon import api

    frames = min(frames, _FRAMES)
    emitter = _emitter(frames, **options)
    figures = measures.bake(emitter, frames, folder, rounds)
    position = api.read_frame(emitter, frames)["position"]
    assert len(position) == options.get("burst", _COUNT)
    figures["ms_a_later_frame"] = measures.later_frame_ms(figures, frames)
    figures["bytes_each"] = 1e6 * figures["cache_mb"] / (len(position) * frames)
    return figures | _outcome(position)


def _default_bake(frames: int, folder: Path) -> Figures:
    from procanim_addon.core.solvers.registry import KINDS

    return bake(frames, folder, integrator=KINDS["emitter"].settings["integrator"].default)


def _guided(frames: int, folder: Path) -> Figures:
    """Bake the reference scene with all its particles on a ring round the colliders."""
    import bpy

    from procanim_addon import api

    frames = min(frames, _FRAMES)
    emitter = _emitter(frames)
    bpy.ops.curve.primitive_bezier_circle_add(radius=3, location=(0, 0, 2))
    api.update(emitter, guide=bpy.context.object)
    return measures.bake(emitter, frames, folder, 1)


def _on_goal(frames: int, folder: Path) -> Figures:
    """Gather the reference scene's particles on a turning monkey's head above it."""
    from procanim_addon import api

    frames = min(frames, _FRAMES)
    emitter, head = _emitter(frames), add_mesh("monkey", size=4, location=(0, 0, 7))
    for frame in (1, _FRAMES):
        head.rotation_euler.z = frame / _FPS
        head.keyframe_insert("rotation_euler", frame=frame)
    api.update(emitter, goal=head)
    figures = measures.bake(emitter, frames, folder, 1)
    return figures | {"ms_a_later_frame": measures.later_frame_ms(figures, frames)}


def _tenfold(frames: int, folder: Path) -> Figures:
    one_size = partial(bake, min(frames, _TENFOLD_FRAMES))
    return measures.tenfold(one_size, folder, burst=(_COUNT, _LARGE_COUNT))


def _large(frames: int, folder: Path) -> Figures:
    measures.checkpoint_every_frame()
    return bake(min(frames, _LARGE_FRAMES), folder, burst=_LARGE_COUNT)


def _small(_: int, folder: Path) -> Figures:
    """Compile every kernel, with a small bake that reaches both primitive and mesh colliders."""
    bake(2 * _FPS, folder, burst=1000, mesh=True)
    return bake(2 * _FPS, folder, burst=1000)


def steps(emitter: Any, frames: int) -> Iterator[tuple[float, Any]]:
    """Run the solver in this process, and yield each step's time in ms and the solver."""
    from procanim_addon.blender.bake.jobs import sampler
    from procanim_addon.core.solvers.registry import KINDS

    with sampler(emitter) as sample:
        job = sample.job(1, frames)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]
    solver = KINDS["emitter"].solver(job, chunks[0])
    for frame in range(1, frames):
        yield timed(solver.advance, frame, chunks[job.chunk_index(frame)])[0], solver


def _load_kernels(mesh: bool = False) -> None:
    measures.share_kernels()
    for _, solver in steps(_emitter(2 * _FPS, mesh, burst=1000), 2 * _FPS):
        solver.outputs()


def _solver(frames: int, _: Path, mesh: bool = False) -> Figures:
    _load_kernels(mesh)
    frames = min(frames, _FRAMES)
    emitter = _emitter(frames, mesh)
    rounds = [[cost for cost, _ in steps(emitter, frames)] for _ in range(ROUNDS)]
    costs = sorted(rounds, key=sum)[ROUNDS // 2]
    return {"ms_a_frame": statistics.mean(costs), "frames": frames, "slowest_ms": max(costs)}


def _in_turn(frames: int, folder: Path) -> Figures:
    """Time a bake's work with no overlap: each frame is written before the next is solved."""
    from procanim_addon.core.cache.bake_folder import Bake
    from procanim_addon.core.cache.manifest import Manifest

    _load_kernels()
    frames = min(frames, _FRAMES)
    bake, manifest = Bake(folder), Manifest("emitter", "", _FPS, 2, frames, {}, "", "")
    costs = []
    for frame, (solving, solver) in enumerate(steps(_emitter(frames), frames), 2):
        packing, outputs = timed(solver.outputs)
        costs.append((solving, packing, timed(bake.write_frame, manifest, frame, outputs)[0]))
    means = [statistics.mean(column) for column in zip(*costs, strict=True)]
    figures = dict(zip(("solving_ms", "packing_ms", "writing_ms"), means, strict=True))
    return figures | {"ms_a_later_frame": sum(means)}


def _steady(_frames: int, _folder: Path) -> Figures:
    """Time the third second and the 101st of a steady stream of particles that live one second."""
    _load_kernels()
    frames = 101 * _FPS + 1
    costs, living = [], []
    for solving, solver in steps(_emitter(frames, burst=0, rate=_LIVING, lifetime=1.0), frames):
        packing, outputs = timed(solver.outputs)
        costs.append(solving + packing)
        living.append(len(outputs["points"]))
    return {
        "early_ms": statistics.median(costs[2 * _FPS : 3 * _FPS]),
        "late_ms": statistics.median(costs[-_FPS:]),
        "early_living": living[2 * _FPS],
        "late_living": living[-1],
    }


CASES: dict[str, Case] = {
    "blender_particles": peer,
    "emitter": partial(bake, rounds=ROUNDS),
    "emitter_x10": _tenfold,
    "emitter_default": _default_bake,
    "emitter_goal": _on_goal,
    "emitter_mesh": partial(bake, mesh=True, rounds=ROUNDS),
    "emitter_guided": _guided,
    "emitter_solver": _solver,
    "emitter_solver_mesh": lambda frames, folder: _solver(frames, folder, mesh=True),
    "emitter_in_turn": _in_turn,
    "emitter_large": _large,
    "emitter_steady": _steady,
    "emitter_small": _small,
}


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    against_peer = (
        ("Times faster than Blender's particles, with the default integrator", "emitter_default"),
        ("Times faster than Blender's particles, with mesh colliders", "emitter_mesh"),
        ("The same for the solver alone", "emitter_solver_mesh"),
    )
    rows = [(label, "blender_particles", case, "ms_a_frame", 1) for label, case in against_peer]
    overlap = "A frame of the bake, against solving and writing in turn"
    rows.append((overlap, "emitter", "emitter_in_turn", "ms_a_later_frame", 1))
    yield from measures.ratios(results, rows)
    if steady := results.get("emitter_steady"):
        ratio = steady["late_ms"] / steady["early_ms"]
        yield f"Cost after 100 times the living were born, against early on: {ratio:.3g}"
