"""What the simulations' benchmarks share."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

Figures = dict[str, float]
#: Takes the length of the shot in frames, and a folder to work in.
Case = Callable[[int, Path], Figures]


def peak_megabytes(pid: int | str) -> float:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    except (OSError, IndexError):  # Not Linux, or just ended.
        return 0


def play(frames: int) -> Figures:
    """Run the scene's own physics from its first frame."""
    import bpy

    began = time.perf_counter()
    bpy.context.evaluated_depsgraph_get()
    for frame in range(1, frames + 1):
        bpy.context.scene.frame_set(frame)
    seconds = time.perf_counter() - began
    return {"ms_a_frame": 1000 * seconds / frames, "peak_mb": peak_megabytes("self")}


def bake(obj: Any, frames: int, folder: Path) -> Figures:
    """The whole bake as a user has it: sampling, starting the worker, solving and writing."""
    import bpy

    from procanim_addon import api
    from procanim_addon.blender import baking

    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    figures = {"ms_a_frame": 0.0, "first_frame_s": math.inf, "peak_mb": 0.0}

    def watch(progress: api.Progress) -> None:
        for run in baking.running.values():
            figures["peak_mb"] = max(figures["peak_mb"], peak_megabytes(run.worker_pid))
        if progress.done:
            figures["first_frame_s"] = min(figures["first_frame_s"], time.perf_counter() - began)

    began = time.perf_counter()
    api.bake(obj, progress=watch)
    figures["ms_a_frame"] = 1000 * (time.perf_counter() - began) / frames
    figures["blender_mb"] = peak_megabytes("self")
    figures["cache_mb"] = api.status(obj).size / 1e6
    return figures


def ratios(
    results: dict[str, Figures], rows: Iterable[tuple[str, str, str, str, float]]
) -> Iterator[str]:
    """For each (label, case, base, figure, factor) whose two cases were run, one line."""
    for label, case, base, figure, factor in rows:
        if case in results and base in results:
            yield f"{label}: {factor * results[case][figure] / results[base][figure]:.3g}"
