"""How long the viewport's evaluation of each baked preset takes as the playhead jumps about."""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import measures
from .measures import Case, Figures
from .wardrobe import ASSETS

PREFIX = "scrub_"
_VISITS = 32
_MANNEQUIN = "AnimationLibrary_Godot_Standard.gltf"
#: Among the heaviest to play, of each kind.
PRESETS = ("fireworks", "fountain", "grass", "snowdrift", "plaza", "murmuration", "fireball")


def _visit(blend: Path, frames: list[int]) -> list[tuple[float, float]]:
    """Return, for each frame, the ms spent in the simulations' nodes and in the whole scene."""
    import bpy

    from procanim_addon import api
    from procanim_addon.blender.nodes import playback

    bpy.ops.wm.open_mainfile(filepath=str(blend))
    depsgraph = bpy.context.evaluated_depsgraph_get()  # Opening a file is not scrubbing.
    costs: list[tuple[float, float]] = []
    for frame in frames:
        whole, _ = measures.timed(bpy.context.scene.frame_set, frame)
        players = (playback.modifier_of(obj.evaluated_get(depsgraph)) for obj in api.simulations())
        costs.append((1000 * sum(player.execution_time for player in players if player), whole))
    return costs


def _demo(preset: str) -> None:
    from procanim_addon import api

    api.add_demo(preset)


def _add_mannequins() -> None:
    """Add 1,000 of a vendor's figure of 8,547 vertices, which cross a square."""
    import bpy

    from procanim_addon import api

    bpy.ops.import_scene.gltf(filepath=str(Path(os.environ[ASSETS], _MANNEQUIN)))
    rig = next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")
    start, goal = (measures.add_mesh("plane", size=40, location=(x, 0, 0)) for x in (-22, 22))
    api.add("crowd", count=1000, character=rig, spawn=start, goal=goal)


def _mannequins(frames: int, folder: Path) -> Figures:
    return _scrub(_add_mannequins, frames, folder) if os.environ.get(ASSETS) else {}


def _scrub(add: Callable[[], None], frames: int, folder: Path) -> Figures:
    """Time what `add` makes at frames from all over its shot, each read for the first time."""
    import bpy
    import numpy as np

    import procanim_addon
    from procanim_addon import api

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    add()
    scene, shot = bpy.context.scene, folder / "shot"
    first, last = scene.frame_start, min(scene.frame_end, scene.frame_start + frames - 1)
    shot.mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(shot / "shot.blend"))
    api.bake(frames=(first, last))
    scene.frame_set(first)
    bpy.ops.wm.save_mainfile()
    measures.settle_disk()

    spread = {last - step * (last - first) // _VISITS for step in range(_VISITS)}
    order, rounds = random.Random(0).sample(sorted(spread), len(spread)), []
    for number in range(measures.ROUNDS):
        shot = shot.rename(folder / str(number))  # Blender keeps what it has imported by its path.
        rounds.append(_visit(shot / "shot.blend", order))
    nodes, whole = np.median(rounds, axis=0).T
    return {
        "nodes_median_ms": np.median(nodes),
        "nodes_worst_ms": nodes.max(),
        "median_ms": np.median(whole),
        "worst_ms": whole.max(),
        "frames": len(order),
    }


CASES: dict[str, Case] = {
    PREFIX + preset: partial(_scrub, partial(_demo, preset)) for preset in PRESETS
} | {PREFIX + "mannequins": _mannequins}
