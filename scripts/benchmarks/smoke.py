"""A burning mesh and a plume round an obstacle, compared with Mantaflow; and the cost of a box."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import measures
from .measures import ROUNDS, Case, Figures

#: By the end of the shot the smoke is near the top.
_RESOLUTION, _FRAMES = 128, 48
_ROCKET_FRAMES = 120
#: The share of the smoke that counts for its height and its bulk. The rest is thin haze.
_MOST = 0.95


def _extent(path: Path, cell: float) -> Figures:
    """Measure the smoke in an OpenVDB file, in a way that its units of density do not affect."""
    from procanim_addon.blender.base import compat
    from procanim_addon.core.cache import vdb

    compat.expose_bundled_modules()
    grid = vdb.load().read(str(path), "density")
    low, high = np.array(grid.evalActiveVoxelBoundingBox())
    density = np.zeros(high - low + 1, np.float32)
    grid.copyToArray(density, tuple(low.tolist()))
    wanted = _MOST * density.sum(dtype=float)
    layers = np.searchsorted(np.cumsum(density.sum(axis=(0, 1), dtype=float)), wanted) + 1
    voxels = np.searchsorted(np.cumsum(np.sort(density, axis=None)[::-1], dtype=float), wanted) + 1
    return {"height_m": float(layers * cell), "bulk_m3": float(voxels * cell**3)}


def _peer(frames: int, folder: Path, scene: str, resolution: int = _RESOLUTION) -> Figures:
    options = scene, min(frames, _FRAMES), resolution
    figures = measures.mantaflow("mantaflow_smoke.py", folder, *options)
    # Only now: importing bpy names its colour profile in the environment, which the peer inherits.
    from .smoke_scenes import SIDE

    return figures and figures | _extent(max(folder.rglob("*.vdb")), SIDE / resolution)


def _smoke(frames: int, scene: str, resolution: int, box: int) -> Any:
    """Build a scene in a domain that is `box` times as wide as the peer's, with the same cells."""
    import procanim_addon
    from procanim_addon import api

    from . import smoke_scenes

    procanim_addon.register()
    measures.empty_scene(frames, smoke_scenes.FPS)
    source, side = smoke_scenes.add_source(scene), box * smoke_scenes.SIDE
    if scene == "plume":
        api.add_collider(smoke_scenes.add_obstacle(), "mesh")
    domain = measures.add_mesh("cube", size=side, location=(0, 0, side / 2))
    # As Mantaflow has it: voxels as large as the cells, a velocity grid, and no fade at the sides.
    like_peer: dict[str, Any] = {
        "upres": 1,
        "volume_velocity": True,
        "fade": 0,
        "solid_view": False,
    }
    smoke = api.add("smoke", domain, resolution=box * resolution, **like_peer)
    api.add_source(smoke, source, **({"fuel": 1} if scene == "fire" else {}))
    return smoke


def _bake(
    frames: int,
    folder: Path,
    scene: str,
    resolution: int = _RESOLUTION,
    box: int = 1,
    rounds: int = ROUNDS,
) -> Figures:
    from .smoke_scenes import SIDE

    frames = min(frames, _FRAMES)
    smoke = _smoke(frames, scene, resolution, box)
    figures = measures.bake(smoke, frames, folder, rounds)
    (last,) = folder.rglob(f"{smoke.procanim.bake}/volume_{frames}.vdb")
    return figures | _extent(last, SIDE / resolution)


def _rocket(frames: int, folder: Path) -> Figures:
    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    measures.checkpoint_every_frame()
    frames = min(frames, _ROCKET_FRAMES)
    return measures.bake(api.add_demo("rocket", frame_end=frames), frames, folder)


def _small(_: int, folder: Path) -> Figures:
    """Compile every kernel, with small bakes."""
    _bake(8, folder, "fire", resolution=16, box=4, rounds=1)
    return _bake(8, folder, "plume", resolution=16, box=4, rounds=1)


CASES: dict[str, Case] = {
    "blender_fire": partial(_peer, scene="fire"),
    "fire": partial(_bake, scene="fire"),
    "blender_plume": partial(_peer, scene="plume"),
    "plume": partial(_bake, scene="plume"),
    "plume_in_large_box": partial(_bake, scene="plume", box=4),
    "rocket": _rocket,
    "smoke_small": _small,
}


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    rows = [
        (f"The {scene}'s {label}, against Mantaflow's", scene, f"blender_{scene}", figure, 1.0)
        for scene in ("fire", "plume")
        for label, figure in (("height", "height_m"), ("bulk", "bulk_m3"))
    ]
    larger = "The plume's cost in a box of 64 times the volume"
    rows.append((larger, "plume_in_large_box", "plume", "ms_a_frame", 1.0))
    yield from measures.ratios(results, rows)
    if rocket := results.get("rocket"):
        peak = rocket["peak_mb"] + rocket["blender_mb"]
        yield f"The rocket's peak memory with Blender's, in MB: {peak:,.0f}"
