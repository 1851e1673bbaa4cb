"""Live tuning: how long after an edit the frame on screen shows it."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from . import measures
from .measures import Case, Figures

_EDITS = 5
#: A simulation, the setting whose slider is dragged, and the object that is moved.
_Shot: TypeAlias = tuple[Any, str, Any]


def _ball() -> Any:
    from procanim_addon import api

    ball = measures.add_mesh("uv_sphere", radius=0.5)
    api.add_collider(ball, shape="sphere")
    return ball


def _boids() -> _Shot:
    from procanim_addon import api

    flock = api.add("flock", preset="follow_leader", count=2000)
    return flock, "cohesion", api.settings(flock)["leader"]


def _particles() -> _Shot:
    from procanim_addon import api

    ball = _ball()
    emitter = api.add("emitter", rate=10_000, lifetime=2, drag=0.2, spread=0.4, velocity=(0, 0, 2))
    emitter.location.z = 3
    return emitter, "drag", ball


def _cloth() -> _Shot:
    from procanim_addon import api

    ball = _ball()
    sheet = measures.add_mesh("grid", x_subdivisions=31, y_subdivisions=31, location=(0, 0, 0.6))
    return api.add("springs", obj=sheet, topology="cloth", self_collision=False), "stiffness", ball


def _latency(build: Callable[[], _Shot], frames: int, _: Path) -> Figures:
    import bpy

    import procanim_addon
    from procanim_addon import api
    from procanim_addon.blender.bake import storage
    from procanim_addon.blender.bake.preview import live

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    obj, setting, moved = build()

    def follow(edit: Callable[[], None]) -> tuple[float, float]:
        """Make an edit, and return the ms until it shows and until the whole take has caught up."""
        shown, times = storage.previews.get(obj.session_uid), []
        began, waiting = time.perf_counter(), True
        edit()
        while waiting:
            bpy.context.evaluated_depsgraph_get()  # As the window does between timers.
            waiting = live.poll()
            if shown != (shown := storage.previews.get(obj.session_uid)):
                bpy.context.evaluated_depsgraph_get()  # Reads the file and makes the geometry.
                times.append(1000 * (time.perf_counter() - began))
            time.sleep(live.BUSY_SECONDS)
        return times[0], times[-1]

    def slide() -> None:
        api.update(obj, **{setting: 1.02 * api.settings(obj)[setting]})

    def move() -> None:
        moved.delta_location.x += 0.01

    figures = {"switch_on_ms": follow(lambda: api.set_live(obj))[0]}
    for place, frame in (("start", 1), ("middle", frames // 2), ("end", frames)):
        bpy.context.scene.frame_set(frame)
        api.update_live()
        first, whole = zip(*map(follow, (slide, move) * _EDITS), strict=True)
        figures[f"{place}_ms"] = statistics.median(first)
        figures[f"{place}_whole_ms"] = statistics.median(whole)
        figures["worst_ms"] = max(figures.get("worst_ms", 0), *first)
    api.set_live(obj, False)
    return figures


def _compiled(build: Callable[[], _Shot], frames: int, folder: Path) -> Figures:
    _latency(build, 2, folder)  # Compiles the kernels.
    return _latency(build, frames, folder)


CASES: dict[str, Case] = {
    f"live{build.__name__}": partial(_compiled, build) for build in (_boids, _particles, _cloth)
}
