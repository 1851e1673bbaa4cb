"""What the simulations' benchmarks share."""

from __future__ import annotations

import math
import os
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


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """How many ms the call took, and its result."""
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
    """Run the scene's own physics from its first frame. `look` follows each frame, untimed."""
    import bpy

    cost, _ = timed(bpy.context.evaluated_depsgraph_get)
    for frame in range(1, frames + 1):
        cost += timed(bpy.context.scene.frame_set, frame)[0]
        if look:
            look()
    return {"ms_a_frame": cost / frames, "peak_mb": peak_megabytes("self")}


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


def later_frame_ms(figures: Figures, frames: int) -> float:
    """What a frame of a bake cost once the first had arrived, so without starting up."""
    return (figures["ms_a_frame"] * frames - 1000 * figures["first_frame_s"]) / max(frames - 1, 1)


def checkpoint_every_frame() -> None:
    """For measuring memory, which peaks while the state is copied for a checkpoint."""
    os.environ["PROCANIM_CHECKPOINT_SECONDS"] = "0"


def ratios(
    results: dict[str, Figures], rows: Iterable[tuple[str, str, str, str, float]]
) -> Iterator[str]:
    """For each (label, case, base, figure, factor) whose two cases were run, one line."""
    for label, case, base, figure, factor in rows:
        if case in results and base in results:
            yield f"{label}: {factor * results[case][figure] / results[base][figure]:.3g}"
