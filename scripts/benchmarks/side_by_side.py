"""Four simulations that do not depend on each other, baked side by side and one after another."""

from __future__ import annotations

import statistics
from pathlib import Path

from . import measures
from .measures import Figures, add_mesh


def _build(frames: int, folder: Path) -> None:
    """Add four of about a second's baking each."""
    import bpy

    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    api.add("flock", count=150_000, spawn_radius=33)
    api.add("emitter", rate=200_000, lifetime=4)
    start, goal = (add_mesh("plane", size=160, location=(x, 300, 0)) for x in (-110, 110))
    api.add("crowd", count=12_000, spawn=start, goal=goal)
    sheet = add_mesh("grid", x_subdivisions=95, y_subdivisions=95, location=(200, 0, 0.6))
    api.add("springs", obj=sheet, preset="cotton", self_collision=False)
    api.add_collider(add_mesh("uv_sphere", radius=0.5, location=(200, 0, 0)), shape="sphere")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))


def compare(frames: int, folder: Path) -> Figures:
    from procanim_addon import api
    from procanim_addon.blender.bake import baking

    _build(frames, folder)
    at_once = {0}

    def in_turn() -> None:
        for obj in api.simulations():
            api.bake(obj)

    def together() -> None:
        api.bake(progress=lambda _: at_once.add(len(baking.runs())))

    ways = {"in_turn_s": in_turn, "together_s": together}
    times: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(1 + measures.ROUNDS):
        for way, bake in ways.items():
            api.free()
            measures.settle_disk()
            times[way].append(measures.timed(bake)[0] / 1000)
    # The first round compiles, and starts the workers.
    return {way: statistics.median(each[1:]) for way, each in times.items()} | {
        "at_once": max(at_once)
    }
