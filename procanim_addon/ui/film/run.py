"""Make Film from a window: in a second Blender, except for the bakes of the open file's scenes.

Those belong to the file, so they are made here, as Bake would. The second Blender first checks the
whole film and says which are needed, and is started again once they are done.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.app import handlers

from ...blender.bake import baking
from ...blender.base import events
from ...blender.pipeline.film import bakes, plan, production
from ...blender.scene import simulation
from ...core.base.errors import InputError, ProcAnimError
from ...core.base.progress import Progress
from ...core.pipeline.film.shot_list import ShotList
from ...core.runtime.runs import Run
from ...core.runtime.tasks import Task, entry_point
from .. import background
from ..simulation import running

KEY = "film"


def is_baking() -> bool:
    return isinstance(background.runs.get(KEY), _SceneBakes)


def is_running() -> bool:
    return KEY in background.runs


def start(film: ShotList, max_seconds: float | None, has_baked: bool = False) -> None:
    """Start making a film in the background. `has_baked` is for the start after the bakes."""
    plan.check_files(film)
    name, uids = Path(film.output).name, {s.name: s.session_uid for s in bpy.data.scenes}

    def start_again(_: None) -> str:
        start(film, max_seconds, has_baked=True)
        return ""

    def on_result(result: dict[str, Any]) -> str:
        if "summary" in result:
            return str(result["summary"])
        spans = [(uids[scene], tuple(span)) for scene, span in result["bake"]]
        background.watch(KEY, _SceneBakes(name, spans), start_again)
        return ""

    with ExitStack() as cleanup:
        named = production.with_open_file_named(film)
        sources = production.sources(named, False, cleanup)
        arguments = {
            "table": named.table(),
            "shot_sources": list(map(vars, sources)),
            "max_seconds": max_seconds,
            "has_baked": has_baked,
        }
        copy = next((source.blend for source in sources if source.is_copy), "")
        function = entry_point(production.make_for_window)
        task = Task(function, name, arguments, copy, owns_blend=bool(copy))
        background.start(KEY, task, cleanup, on_result)


class _SceneBakes(Run):
    """Bakes in turn what some scenes need. `spans` has each scene's session_uid and its frames."""

    uses_open_file = True

    def __init__(self, name: str, spans: list[tuple[int, bakes.Span]]) -> None:
        self._name, self._steps = name, self._bake_all(spans)
        self._bake: baking.BakeRun | None = None

    def poll(self, seconds: float = 0.05) -> bool:
        return not self.cancelled and next(self._steps, False)

    def progress(self) -> Progress:
        return Progress(self._name, "waiting", 0, 1)  # A bake shows its own.

    def cancel(self) -> None:
        self.cancelled = True
        if self._bake:
            self._bake.cancel()

    def stop(self) -> None:
        """Start no more bakes. One that is under way is the sidebar's, like any other."""
        self._steps = iter(())

    def _bake_all(self, spans: list[tuple[int, bakes.Span]]) -> Iterator[bool]:
        """Start each bake in turn, and yield True whenever there is something to wait for."""
        for scene_uid, span in spans:
            for uid in [obj.session_uid for obj in bakes.needed(_scene(scene_uid))]:
                while running.busy():
                    yield True
                obj = simulation.by_uid(bpy.data.objects, uid)
                with bpy.context.temp_override(scene=_scene(scene_uid)):
                    needed = obj and bakes.to_bake(obj, span)
                    if not needed:
                        continue
                    self._bake = bake = running.begin_bake(obj, *needed)
                while uid in baking.running:
                    yield True
                self._bake = None
                if uid in running.errors:
                    raise ProcAnimError(running.errors[uid])
                if bake.cancelled:
                    self.cancelled = True
                    return


def _scene(uid: int) -> bpy.types.Scene:
    if scene := simulation.by_uid(bpy.data.scenes, uid):
        return scene
    raise InputError("One of the film's scenes is no longer open. Make the film again.")


@handlers.persistent
def _before_load(*_: Any) -> None:
    if is_baking():  # The second Blender has a copy of the file, so that alone can go on.
        background.stop(KEY)


_HANDLERS = (("load_pre", _before_load),)


def register() -> None:
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    events.remove_handlers(_HANDLERS)
