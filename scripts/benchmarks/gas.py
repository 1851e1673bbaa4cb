"""The gas's reference scene, a fireball in an 8 m cube, compared with Mantaflow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import measures
from .measures import ROUNDS, Case, Figures, add_mesh, timed

_RESOLUTION, _PARTICLES, _FPS = 128, 1_000_000, 24
#: By the end of the shot the smoke has reached the top. The large cases stop while it burns.
_FRAMES, _SHORT = 48, 16
_TENFOLD_RESOLUTION = round(_RESOLUTION * 10 ** (1 / 3))


def _peer(frames: int, folder: Path) -> Figures:
    return measures.mantaflow("mantaflow_scene.py", folder, min(frames, _FRAMES), _RESOLUTION)


def _explosion(frames: int, colliders: bool = False, **settings: Any) -> Any:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, _FPS)
    if colliders:
        api.add_collider(add_mesh("cylinder", radius=0.4, depth=3, location=(1.5, 0, 1.5)))
        api.add_collider(add_mesh("cube", scale=(0.1, 2, 1.2), location=(-1.8, 0, 1.2)))
    reference = {"resolution": _RESOLUTION, "particle_count": 0, "upres": 1, "soot_count": 1}
    # The peer writes no grid for Solid view.
    reference |= {"solid_view": False, "all_points": True}
    values: dict[str, Any] = reference | settings
    return api.add("explosion", **values)


def _bake(
    frames: int, folder: Path, longest: int = _FRAMES, rounds: int = 1, **options: Any
) -> Figures:
    from procanim_addon import api

    frames = min(frames, longest)
    explosion = _explosion(frames, **options)
    figures = measures.bake(explosion, frames, folder, rounds)
    assert len(list(folder.rglob(f"{explosion.procanim.bake}/volume_*.vdb"))) == frames
    counts = [len(api.read_frame(explosion, frame)["id"]) for frame in range(1, frames + 1)]
    return figures | {"mean_particles": sum(counts) / frames}


def default_volume(frames: int, folder: Path) -> Figures:
    """Bake a million particles into the default volume, which has eight voxels for each cell."""
    from procanim_addon.core.solvers.registry import KINDS

    names = "upres", "soot_count", "solid_view", "all_points"
    defaults = {name: KINDS["explosion"].settings[name].default for name in names}
    return _bake(frames, folder, rounds=ROUNDS, particle_count=_PARTICLES, **defaults)


def _tenfold(frames: int, folder: Path) -> Figures:
    bake = partial(_bake, frames, longest=_SHORT)
    return measures.tenfold(bake, folder, resolution=(_RESOLUTION, _TENFOLD_RESOLUTION))


def _large(frames: int, folder: Path, **options: Any) -> Figures:
    measures.checkpoint_every_frame()
    return _bake(frames, folder, _SHORT, **options)


def _solver(frames: int, _: Path, longest: int = _FRAMES, **options: Any) -> Figures:
    """Run the solver in this process without writing, to count its steps and measure the speed."""
    frames = min(frames, longest)
    explosion = _explosion(frames, **options)
    from procanim_addon.blender.bake.jobs import sampler
    from procanim_addon.core.solvers.registry import KINDS

    measures.share_kernels()
    with sampler(explosion) as sample:
        job = sample.job(1, frames)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]
    KINDS["explosion"].solver(job, chunks[0]).advance(1, chunks[0])  # Loads the kernels.
    solver: Any = KINDS["explosion"].solver(job, chunks[0])
    cost, steps, speed = 0.0, 0, 0.0
    for frame in range(1, frames):
        cost += timed(solver.advance, frame, chunks[job.chunk_index(frame)])[0]
        steps, speed = steps + solver.steps, max(speed, solver.peak_speed)
    return {"ms_a_step": cost / steps, "steps_a_frame": steps / (frames - 1), "peak_speed": speed}


def _snow(frames: int, folder: Path) -> Figures:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, _FPS)
    frames = min(frames, 2 * _FRAMES)
    return measures.bake(api.add_demo("snowdrift", frame_end=frames), frames, folder)


def _small(_: int, folder: Path) -> Figures:
    """Compile every kernel, with a small bake."""
    _snow(3, folder)
    _bake(8, folder, resolution=16, particle_count=1000, colliders=True)
    return _bake(8, folder, resolution=16)


CASES: dict[str, Case] = {
    "blender_mantaflow": _peer,
    "gas": partial(_bake, rounds=ROUNDS),
    "gas_x10": _tenfold,
    "gas_with_velocity": partial(_bake, volume_velocity=True, rounds=ROUNDS),
    "gas_colliders": partial(_bake, colliders=True),
    "explosion": partial(_bake, particle_count=_PARTICLES),
    "explosion_large": partial(_large, particle_count=4 * _PARTICLES, upres=2),
    "gas_large": partial(_large, resolution=2 * _RESOLUTION),
    "gas_solver": _solver,
    "explosion_solver": partial(_solver, particle_count=_PARTICLES),
    **{f"gas_steps_{n}": partial(_solver, longest=_SHORT, resolution=n) for n in (64, 128, 256)},
    **{
        f"explosion_steps_{n}m": partial(_solver, longest=_SHORT, particle_count=n * _PARTICLES)
        for n in (1, 4)
    },
    "snowdrift": _snow,
    "gas_small": _small,
}


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    against_peer = (
        ("Times faster than Mantaflow, writing velocity too", "gas_with_velocity"),
        ("Times faster than Mantaflow, among colliders that it is spared", "gas_colliders"),
        ("Times faster than Mantaflow, with a million particles", "explosion"),
    )
    rows = [(label, "blender_mantaflow", case, "ms_a_frame", 1.0) for label, case in against_peer]
    rows += [
        (
            f"A step's cost a cell at {n}³, against 128³",
            f"gas_steps_{n}",
            "gas_steps_128",
            "ms_a_step",
            (128 / n) ** 3,
        )
        for n in (64, 256)
    ]
    yield from measures.ratios(results, rows)
    names = "gas_steps_128", "explosion_steps_1m", "explosion_steps_4m"
    if all(name in results for name in names):
        alone, one, four = (results[name]["ms_a_step"] for name in names)
        ratio = (four - alone) / (one - alone) / 4
        yield f"A step's cost a particle with four million, against one: {ratio:.3g}"
