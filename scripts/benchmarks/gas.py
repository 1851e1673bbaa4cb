"""The gas's reference scene, a fireball in an 8 m cube, compared with Mantaflow."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import measures
from .measures import Figures

_RESOLUTION, _PARTICLES, _FPS = 128, 1_000_000, 24


def peer(frames: int, folder: Path) -> Figures:
    return measures.mantaflow("mantaflow_scene.py", folder, frames, _RESOLUTION)


def _explosion(frames: int, **settings: Any) -> Any:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, _FPS)
    reference = {"resolution": _RESOLUTION, "particle_count": 0, "upres": 1, "soot_count": 1}
    # The peer writes no grid for Solid view.
    reference |= {"solid_view": False, "all_points": True}
    values: dict[str, Any] = reference | settings
    return api.add("explosion", **values)


def bake(frames: int, folder: Path, **settings: Any) -> Figures:
    explosion = _explosion(frames, **settings)
    figures = measures.bake(explosion, frames, folder)
    assert len(list(folder.rglob(f"{explosion.procanim.bake}/volume_*.vdb"))) == frames
    return figures


def default_volume(frames: int, folder: Path) -> Figures:
    """Bake a million particles into the default volume, which has eight voxels for each cell."""
    from procanim_addon.core.solvers.registry import KINDS

    names = "upres", "soot_count", "solid_view", "all_points"
    defaults = {name: KINDS["explosion"].settings[name].default for name in names}
    return bake(frames, folder, particle_count=_PARTICLES, **defaults)


def pace(frames: int, _: Path) -> Figures:
    """Run the solver in this process without writing, to count its steps and measure the speed."""
    explosion = _explosion(frames, particle_count=_PARTICLES)
    from procanim_addon.blender.bake.jobs import sampler
    from procanim_addon.core.solvers.registry import KINDS

    measures.share_kernels()
    with sampler(explosion) as sample:
        job = sample.job(1, frames)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]
    solver: Any = KINDS["explosion"].solver(job, chunks[0])
    steps, speed = 0, 0.0
    for frame in range(1, frames):
        solver.advance(frame, chunks[job.chunk_index(frame)])
        steps, speed = steps + solver.steps, max(speed, solver.peak_speed)
    return {"steps_a_frame": steps / (frames - 1), "peak_speed": speed}


def added(frames: int, folder: Path) -> Figures:
    """Bake what the Add Explosion button gives."""
    import bpy

    import procanim_addon

    procanim_addon.register()
    measures.empty_scene(frames, _FPS)
    bpy.ops.procanim.add(kind="explosion")
    return measures.bake(bpy.context.object, frames, folder)


def demo(frames: int, folder: Path, preset: str) -> Figures:
    """Bake a preset in its own set."""
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, _FPS)
    return measures.bake(api.add_demo(preset, frame_end=frames), frames, folder)
