"""Grains: a poured pile beside LIGGGHTS, and the cost of a million in a box."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import emitter, liggghts, measures
from . import grain_scene as scene
from .measures import Case, Figures, add_mesh

#: The small pile tries the set-up out in seconds.
_FEW = 4000
#: The beds of 100,000 and of a million are this many grains deep, and take so many frames.
_BED_DEPTH, _BED_FRAMES, _BED_RADIUS = 20, 4, 0.01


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


def _pour(count: int, frames: int, folder: Path) -> Figures:
    from procanim_addon import api

    frames = min(frames, scene.FRAMES)
    _new_scene(frames)
    bottom, top = scene.SPOUT_BOTTOM, scene.SPOUT_TOP
    middle = (0, 0, (bottom + top) / 2)
    spout = add_mesh("cylinder", radius=scene.SPOUT_RADIUS, depth=top - bottom, location=middle)
    stream = {"rate": count / scene.POUR_SECONDS, "duration": scene.POUR_SECONDS}
    sand = _grains(
        frames, spout, radius=scene.radius(count), velocity=(0, 0, -scene.SPEED), **stream
    )
    _compile(sand)
    figures = measures.bake(sand, frames, folder)
    last = api.read_frame(sand, frames)
    return figures | scene.pile(last["position"], last["radius"], last["velocity"])


def _compile(sand: Any) -> None:
    """Bake a few frames, so that the timed bake need not be repeated for having compiled."""
    from procanim_addon import api

    api.bake(sand, frames=(1, 2))
    api.free(sand)


def _peer(count: int, frames: int, folder: Path) -> Figures:
    return liggghts.pour(count, min(frames, scene.FRAMES), folder)


def _bed(count: int, folder: Path) -> Figures:
    """Bake a packed bed as it starts to settle, while every grain is awake."""
    from procanim_addon import api
    from procanim_addon.core.solvers.emitter.packing import settings as packing

    _new_scene(_BED_FRAMES)
    depth = 2 * _BED_RADIUS * _BED_DEPTH
    volume = count * packing.grain_volume(_BED_RADIUS, scene.RADIUS_RANDOM)
    width = (volume / packing.PACKING_FRACTION / depth) ** 0.5
    block = add_mesh("cube", size=1, location=(0, 0, depth / 2 + _BED_RADIUS))
    block.scale = width, width, depth
    sand = _grains(_BED_FRAMES, block, radius=_BED_RADIUS, fill=True)
    _compile(sand)
    measures.checkpoint_every_frame()
    figures = measures.bake(sand, _BED_FRAMES, folder)
    return figures | {"grains": len(api.read_frame(sand, _BED_FRAMES)["id"])} | _step_cost(sand)


def _step_cost(sand: Any) -> Figures:
    """Time the solver in this process, but for its first frame, in which it loads its kernels."""
    measures.share_kernels()
    costs, counts = [], []
    for cost, solver in emitter.steps(sand, _BED_FRAMES):
        costs.append(cost)
        counts.append(solver.grain_step.grains.grain_steps)
    per_step = 1e6 * sum(costs[1:]) / (counts[-1] - counts[0])
    return {"ns_a_grain_step": per_step, "solver_ms_a_frame": statistics.mean(costs[1:])}


CASES: dict[str, Case] = {
    "grains": partial(_pour, scene.COUNT),
    "liggghts": partial(_peer, scene.COUNT),
    "grains_few": partial(_pour, _FEW),
    "liggghts_few": partial(_peer, _FEW),
    "grains_bed": lambda _, folder: _bed(scene.COUNT, folder),
    "grains_bed_x10": lambda _, folder: _bed(10 * scene.COUNT, folder),
}


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    rows = (
        ("Times faster than LIGGGHTS, pouring 100,000 grains", "liggghts", "grains", "bake_s", 1),
        (f"The same with {_FEW:,}", "liggghts_few", "grains_few", "bake_s", 1),
        (
            "A step of a grain among a million, against 100,000",
            "grains_bed_x10",
            "grains_bed",
            "ns_a_grain_step",
            1,
        ),
    )
    yield from measures.ratios(results, rows)
    for case in ("grains", "liggghts"):
        if pile := results.get(case):
            yield (
                f"The pile of `{case}`: {pile['height_m']:.2f} m high, "
                f"{pile['angle_degrees']:.1f} degrees, overlaps of "
                f"{pile['mean_overlap_percent']:.2f}% on average and "
                f"{pile['max_overlap_percent']:.1f}% at most"
            )
