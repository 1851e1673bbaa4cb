"""Live tuning: how long after an edit the frame on screen shows it."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from . import measures
from .measures import Case, Figures

_EDITS = 9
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
    return api.add("springs", obj=sheet, topology="cloth"), "stiffness", ball


def _latency(build: Callable[[], _Shot], frames: int, _: Path) -> Figures:
    import bpy

    import procanim_addon
    from procanim_addon import api
    from procanim_addon.blender import storage

    procanim_addon.register()
    measures.empty_scene(frames, 24)
    obj, setting, moved = build()

    def shown_after(edit: Callable[[], None]) -> float:
        before = storage.previews.get(obj.session_uid)

        def follow() -> None:
            edit()
            api.update_live()
            bpy.context.evaluated_depsgraph_get()  # Reads the file and makes the geometry.

        took = measures.timed(follow)[0]
        assert storage.previews[obj.session_uid] != before
        return took

    def slide() -> None:
        api.update(obj, **{setting: 1.02 * api.settings(obj)[setting]})

    def move() -> None:
        moved.delta_location.x += 0.01

    figures = {"switch_on_ms": shown_after(lambda: api.set_live(obj))}
    for place, frame in (("start", 1), ("middle", frames // 2), ("end", frames)):
        bpy.context.scene.frame_set(frame)
        for edit in (slide, move):
            times = [shown_after(edit) for _ in range(_EDITS)]
            figures[f"{edit.__name__}_{place}_ms"] = statistics.median(times)
            figures["worst_ms"] = max(figures.get("worst_ms", 0), *times)
    api.set_live(obj, False)
    return figures


CASES: dict[str, Case] = {
    f"live{build.__name__}": partial(_latency, build) for build in (_boids, _particles, _cloth)
}


def comparisons(results: dict[str, Figures]) -> Iterator[str]:
    for case in CASES.keys() & results.keys():
        yield f"{case}: an edit shows within {results[case]['worst_ms'] / 1000:.2f} s (aim: 0.5)"
