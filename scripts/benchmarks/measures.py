"""Helpers that the simulations' benchmarks share."""

from __future__ import annotations

import json
import math
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Figures = dict[str, float]
#: Takes the length of the shot in frames, and a folder to work in.
Case = Callable[[int, Path], Figures]
#: How often a timing is repeated for its median, where it is short enough.
ROUNDS = 3
#: The parts of a bake that `BakeRun.timings` has, with their labels.
PARTS = {
    "starting": "Start-up",
    "sampling": "Sampling",
    "solving": "Solving",
    "writing": "Writing",
}


def peak_megabytes(pid: int | str) -> float:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    except (OSError, IndexError):  # Not Linux, or just ended.
        return 0


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Call a function, and return how many ms it took and its result."""
    began = time.perf_counter()
    result = function(*arguments)
    return 1000 * (time.perf_counter() - began), result


def empty_scene(frames: int, fps: int) -> None:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.frame_end, bpy.context.scene.render.fps = frames, fps


def add_mesh(primitive: str, **options: Any) -> Any:
    import bpy

    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(**options)
    return bpy.context.object


def play(frames: int, look: Callable[[], None] | None = None) -> Figures:
    """Time the scene's own physics from its first frame, and call `look`, untimed, after each."""
    import bpy

    cost, _ = timed(bpy.context.evaluated_depsgraph_get)
    for frame in range(1, frames + 1):
        cost += timed(bpy.context.scene.frame_set, frame)[0]
        if look:
            look()
    return {"ms_a_frame": cost / frames, "frames": frames, "peak_mb": peak_megabytes("self")}


def mantaflow(script: str, folder: Path, *options: object) -> Figures:
    """Run a peer's script in the `blender` on the PATH, as the bpy wheels' Mantaflow does not bake.

    Return no figures if there is no Blender that can.
    """
    result = folder / "peer.json"
    if blender := os.environ.get("MANTAFLOW_BLENDER", shutil.which("blender")):
        command = [blender, "-b", "--factory-startup", "--python", Path(__file__).with_name(script)]
        subprocess.run([*map(str, (*command, "--", *options, folder))], check=False)
    figures = json.loads(result.read_text()) if result.exists() else {}
    return {} if figures.get("steps_a_frame") == 0 else figures


def settle_disk() -> None:
    """Flush the disk, so that no timing pays for writing out what came before it."""
    if hasattr(os, "sync"):
        os.sync()


def share_kernels() -> None:
    """Let a solver in this process load the kernels that the workers have compiled."""
    from procanim_addon.blender.base import user_folders

    os.environ["NUMBA_CACHE_DIR"] = str(user_folders.kernels())


def _bake_once(obj: Any, frames: int) -> Figures | None:
    """Time one bake. Return None if the worker had to compile, as it does once per machine."""
    from procanim_addon import api
    from procanim_addon.blender.bake import baking

    figures, phases, runs = {"first_frame_s": math.inf, "peak_mb": 0.0}, set(), set()

    def watch(progress: api.Progress) -> None:
        phases.add(progress.phase)
        for run in baking.running.values():
            runs.add(run)
            figures["peak_mb"] = max(figures["peak_mb"], peak_megabytes(run.worker_pid))
        if progress.done:
            figures["first_frame_s"] = min(figures["first_frame_s"], time.perf_counter() - began)

    settle_disk()
    began = time.perf_counter()
    api.bake(obj, progress=watch)
    seconds = time.perf_counter() - began
    whole = {"ms_a_frame": 1000 * seconds / frames, "frames": frames, "bake_s": seconds}
    parts = {f"{part}_s": run.timings[part] for run in runs for part in PARTS}
    return None if "compiling" in phases else whole | parts | figures


def _again(obj: Any, frames: int) -> Figures:
    from procanim_addon import api

    api.free(obj)
    if figures := _bake_once(obj, frames):
        return figures
    raise RuntimeError("The worker compiles every time. Can it write in NUMBA_CACHE_DIR?")


def _compiled(obj: Any, frames: int) -> Figures:
    """Time a bake. If it had to compile, time another in a worker without the compiler's memory."""
    from procanim_addon import api
    from procanim_addon.core.runtime import workers

    api.free(obj)
    if figures := _bake_once(obj, frames):
        return figures
    workers.dismiss()
    return _again(obj, frames)


def median_bake(obj: Any, frames: int, rounds: int = ROUNDS) -> Figures:
    """Time a whole bake as a user has it: sampling, solving and writing.

    The figures are all from one round, the median by time. `cold_s` is a bake before them that has
    to start its worker.
    """
    from procanim_addon.core.runtime import workers

    workers.dismiss()
    cold = _compiled(obj, frames)
    bakes = sorted((_again(obj, frames) for _ in range(rounds)), key=lambda each: each["bake_s"])
    spread = {"fastest_s": bakes[0]["bake_s"], "slowest_s": bakes[-1]["bake_s"]}
    return bakes[rounds // 2] | spread | {"cold_s": cold["bake_s"], "rounds": rounds}


def single_bake(obj: Any, frames: int) -> Figures:
    """Time a bake that is too long to repeat, in a worker that its first frames have warmed."""
    from procanim_addon import api
    from procanim_addon.core.runtime import workers

    for _ in range(2):
        reports: list[api.Progress] = []
        api.bake(obj, frames=(1, 2), progress=reports.append)
        if not any(report.phase == "compiling" for report in reports):
            break
        workers.dismiss()
    return _compiled(obj, frames) | {"rounds": 1}


#: How `bake` measures. A case's process may put another way in its place, for any scene.
method: Callable[[Any, int], Figures] = median_bake


def bake(obj: Any, frames: int, folder: Path) -> Figures:
    """Save the file, and measure an object's bake. The last round's cache stays."""
    import bpy

    from procanim_addon import api

    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    figures = method(obj, frames)
    cache = sum(api.status(each).size for each in api.simulations())
    return figures | {"blender_mb": peak_megabytes("self"), "cache_mb": cache / 1e6}


def checkpoint_every_frame() -> None:
    """Ask for a checkpoint on every frame, as memory peaks while the state is copied for one."""
    os.environ["PROCANIM_CHECKPOINT_SECONDS"] = "0"
