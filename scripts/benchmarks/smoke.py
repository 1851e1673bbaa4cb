"""A burning mesh and a plume round an obstacle, compared with Mantaflow; and the cost of a box."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from . import measures
from .measures import Figures

_RESOLUTION = 128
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


def peer(frames: int, folder: Path, scene: str) -> Figures:
    figures = measures.mantaflow("mantaflow_smoke.py", folder, scene, frames, _RESOLUTION)
    # Only now: importing bpy names its colour profile in the environment, which the peer inherits.
    from .smoke_scenes import SIDE

    return figures and figures | _extent(max(folder.rglob("*.vdb")), SIDE / _RESOLUTION)


def _smoke(frames: int, scene: str, box: int) -> Any:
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
    smoke = api.add("smoke", domain, resolution=box * _RESOLUTION, **like_peer)
    api.add_source(smoke, source, **({"fuel": 1} if scene == "fire" else {}))
    return smoke


def bake(frames: int, folder: Path, scene: str, box: int = 1) -> Figures:
    from .smoke_scenes import SIDE

    smoke = _smoke(frames, scene, box)
    figures = measures.bake(smoke, frames, folder)
    (last,) = folder.rglob(f"{smoke.procanim.bake}/volume_{frames}.vdb")
    return figures | _extent(last, SIDE / _RESOLUTION)
