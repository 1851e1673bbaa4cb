"""Make Film from a window: in a second Blender, but for the bakes of the open file's own scenes.

Those belong to the file, so they are made here, as Bake would. The second Blender first checks the
whole film and says which are needed, and is started again once they are done.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...blender.bake import baking
from ...blender.base import events
from ...blender.pipeline.film import bakes, making, plan
from ...blender.scene import simulation
from ...core.base.errors import InputError, ProcAnimError
from ...core.pipeline.film.shot_list import ShotList
from ...core.runtime.tasks import Errand
from .. import background
from ..simulation import running

KEY = "film"
_steps: Iterator[None] = iter(())


def is_baking() -> bool:
    return bpy.app.timers.is_registered(_tick)


def is_going() -> bool:
    return KEY in background.going or is_baking()


def start(film: ShotList, max_seconds: float | None, has_baked: bool = False) -> None:
    plan.check_files(film)
    uids = {scene.name: scene.session_uid for scene in bpy.data.scenes}

    def finished(result: dict[str, Any]) -> str:
        global _steps
        if "said" in result:
            return str(result["said"])
        work = [(uids[name], tuple(span)) for name, span in result["bake"]]
        _steps = _bake_then_start(work, film, max_seconds)
        bpy.app.timers.register(_tick)  # Not persistent: opening another file ends it.
        return ""

    with ExitStack() as cleanup:
        named = making.named(film)
        sources = making.sources(named, False, cleanup)
        arguments = {
            "table": named.table(),
            "stand_ins": list(map(vars, sources)),
            "max_seconds": max_seconds,
            "has_baked": has_baked,
        }
        copy = next((source.blend for source in sources if source.is_copy), "")
        task, name = "blender.pipeline.film.making:errand", Path(film.output).name
        errand = Errand(task, name, arguments, copy, owns_blend=bool(copy))
        background.start(KEY, errand, cleanup, finished)


def _scene(uid: int) -> bpy.types.Scene:
    if scene := simulation.by_uid(bpy.data.scenes, uid):
        return scene
    raise InputError("One of the film's scenes is no longer open. Make the film again.")


def _bake_then_start(
    work: list[tuple[int, bakes.Span]], film: ShotList, max_seconds: float | None
) -> Iterator[None]:
    for scene_uid, span in work:
        for uid in [obj.session_uid for obj in bakes.needed(_scene(scene_uid))]:
            while running.busy():
                yield
            obj = simulation.by_uid(bpy.data.objects, uid)
            with bpy.context.temp_override(scene=_scene(scene_uid)):
                needed = obj and bakes.to_bake(obj, span)
                if not needed:
                    continue
                running.errors.pop(uid, None)
                run = baking.BakeRun(obj, *needed)
            running.wake()  # Its timer sees the bake through.
            while uid in baking.running:
                yield
            if uid in running.errors:
                raise ProcAnimError(running.errors[uid])
            if run.cancelled:
                background.outcomes[KEY] = "Cancelled. Finished work is kept.", False
                return
    start(film, max_seconds, has_baked=True)


def _tick() -> float | None:
    running.redraw()
    try:
        next(_steps)
    except StopIteration:
        return None
    except ProcAnimError as error:
        background.outcomes[KEY] = str(error), True
        return None
    return 0.2


def stop() -> None:
    events.stop_timers(_tick)
