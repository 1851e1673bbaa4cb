"""Grains: a poured pile beside LIGGGHTS, and the cost of a million in a box."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import grain_scene as scene
from . import measures
from .measures import Figures, add_mesh

#: A bed's depth in grains, and their radius.
_BED_DEPTH, _BED_RADIUS = 20, 0.01


def _grains(frames: int, source: Any, **settings: Any) -> Any:
    """Add the floor, and an emitter of the scene's sand."""
    from procanim_addon import api

    floor = add_mesh("plane", size=5)
    contact = {"friction": scene.FRICTION, "restitution": scene.RESTITUTION}
    api.add_collider(floor, "plane", endless=True, **contact)
    sand = {"rolling_friction": scene.ROLLING_FRICTION, "radius_random": scene.RADIUS_RANDOM}
    values: dict[str, Any] = contact | sand | settings | {"lifetime": 2 * frames / scene.FPS}
    return api.add("emitter", source="volume", source_object=source, collide=True, **values)


def _new_scene(frames: int) -> None:
    import procanim_addon

    procanim_addon.register()
    measures.empty_scene(frames, scene.FPS)


def pour(frames: int, folder: Path, count: int = scene.COUNT) -> Figures:
    from procanim_addon import api

    _new_scene(frames)
    bottom, top = scene.SPOUT_BOTTOM, scene.SPOUT_TOP
    middle = (0, 0, (bottom + top) / 2)
    spout = add_mesh("cylinder", radius=scene.SPOUT_RADIUS, depth=top - bottom, location=middle)
    stream = {"rate": count / scene.POUR_SECONDS, "duration": scene.POUR_SECONDS}
    sand = _grains(
        frames, spout, radius=scene.radius(count), velocity=(0, 0, -scene.SPEED), **stream
    )
    figures = measures.bake(sand, frames, folder)
    last = api.read_frame(sand, frames)
    return figures | scene.pile(last["position"], last["radius"], last["velocity"])


def bed(frames: int, folder: Path, count: int = scene.COUNT) -> Figures:
    """Bake a packed bed as it starts to settle, while every grain is awake."""
    from procanim_addon import api
    from procanim_addon.core.solvers.emitter.packing import settings as packing

    _new_scene(frames)
    depth = 2 * _BED_RADIUS * _BED_DEPTH
    volume = count * packing.grain_volume(_BED_RADIUS, scene.RADIUS_RANDOM)
    width = (volume / packing.PACKING_FRACTION / depth) ** 0.5
    block = add_mesh("cube", size=1, location=(0, 0, depth / 2 + _BED_RADIUS))
    block.scale = width, width, depth
    sand = _grains(frames, block, radius=_BED_RADIUS, fill=True)
    figures = measures.bake(sand, frames, folder)
    return figures | {"grains": len(api.read_frame(sand, frames)["id"])}
