"""Makes a film: plans it, bakes and renders each scene, cuts it, and puts it in place."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy

from ....core.base import files
from ....core.base.errors import InputError, ProcAnimError
from ....core.base.progress import Notifier, Reporter
from ....core.pipeline import mp4, unused_folders
from ....core.pipeline.film import shot_folder, shot_list, timeline
from ....core.pipeline.film.shot_list import Shot, ShotList
from ....core.runtime.tasks import Task, entry_point
from ...bake import executor
from ...bake.blends import is_trusted, scratch_copy
from ...bake.executor import Executor
from . import plan, scene_tasks
from .cutting import cut
from .plan import Plan, SceneWork, Source

_UNFINISHED = "unfinished.mp4"


@dataclass(frozen=True)
class Film:
    """A finished film."""

    path: Path
    seconds: float
    fps: float  # As people write it: 23.976 stands for 24000/1001.
    size: tuple[int, int]
    rendered: tuple[str, ...]  # The names of the shots of which frames were rendered this time,
    reused: tuple[str, ...]  # and of the other .blend shots.

    def __str__(self) -> str:
        return (
            f"Wrote {self.path}: {self.seconds:.2f} s, {self.size[0]}x{self.size[1]} at {self.fps} "
            f"fps. Shots rendered: {len(self.rendered)}; unchanged: {len(self.reused)}."
        )


def is_open(shot: Shot) -> bool:
    """Return whether a shot is a scene of the open file."""
    return not shot.file or plan.is_same_file(shot.file, bpy.data.filepath)


def with_open_file_named(film: ShotList) -> ShotList:
    """Give shots of the open file its path, if it has one, so that their frames are shared."""
    shots = (replace(shot, file=shot.file or bpy.data.filepath) for shot in film.shots)
    return replace(film, shots=tuple(shots))


def sources(film: ShotList, trusted: bool, cleanup: ExitStack) -> list[Source]:
    """Return the file to open for each shot. The open file is copied, until `cleanup` closes."""
    copy = cleanup.enter_context(scratch_copy()) if any(map(is_open, film.shots)) else None
    stand_in = Source(str(copy), trusted or is_trusted(), is_copy=True)
    return [stand_in if is_open(shot) else Source(shot.file, trusted) for shot in film.shots]


def make(
    film: ShotList, max_seconds: float | None, trusted: bool, progress: Reporter, notify: Notifier
) -> Film:
    """Make a film, and block. Scenes of the open file are baked in this Blender."""
    plan.check_files(film)
    film = with_open_file_named(film)
    renderer = executor.SecondBlender()
    with ExitStack() as cleanup:
        maker = _Maker(film, max_seconds, renderer, renderer, progress, notify)
        planned = maker.plan(sources(film, trusted, cleanup))
        if stale := planned.unbaked(in_copy=True):
            cleanup.close()
            for work in stale:
                scene_tasks.bake_stale(bpy.data.scenes[work.scene], work.span, progress, notify)
            planned = maker.plan(sources(film, trusted, cleanup))
        return maker.produce(planned)


def make_for_window(
    table: dict[str, Any],
    shot_sources: list[dict[str, Any]],
    max_seconds: float | None,
    has_baked: bool,
    progress: Reporter,
    notify: Notifier,
) -> dict[str, Any]:
    """Make a film in a second Blender. A task.

    Returns {"bake": [(scene, frames)]} if the window must first bake its own scenes, and else
    {"summary": text}.
    """
    film, renderer = shot_list.checked(table, Path()), executor.SecondBlender()
    maker = _Maker(film, max_seconds, renderer, executor.ThisBlender(), progress, notify)
    planned = maker.plan([Source(**source) for source in shot_sources])
    if not has_baked and (stale := planned.unbaked(in_copy=True)):
        return {"bake": [(work.scene, work.span) for work in stale]}
    return {"summary": str(maker.produce(planned))}


@dataclass
class _Maker:
    film: ShotList
    max_seconds: float | None
    renderer: Executor  # Bakes and renders.
    editor: Executor  # Surveys and cuts.
    progress: Reporter
    notify: Notifier
    _said: set[str] = field(default_factory=set)
    _takes_turns: bool = False

    def plan(self, opened: list[Source]) -> Plan:
        return plan.make(
            self.film, opened, self.max_seconds, self.editor, self.progress, self._note
        )

    def produce(self, planned: Plan) -> Film:
        for work in planned.unbaked(in_copy=True):
            raise InputError(
                f"{work.name} went out of date again while the others were baked. If scenes share "
                "a simulation, give them one frame rate and it a Custom Range."
            )
        output = Path(self.film.output)
        try:
            with _held(shot_folder.root_for(output)) as root:
                # All bakes come first, as one shot may link from another's file, which is saved.
                if stale := planned.unbaked(in_copy=False):
                    for work in stale:
                        self._work_on(work, scene_tasks.bake, span=work.span)
                    planned = self.plan(planned.sources)
                counts = list(map(self._render, planned.scenes))
                self._cut(planned, root / _UNFINISHED)
                files.deliver(root / _UNFINISHED, output)
        except OSError as error:
            raise files.write_failure(output.parent, error) from None
        if dropped := shot_folder.dropped(output, (work.folder.path for work in planned.scenes)):
            self.notify(unused_folders.described(dropped, "The frames of dropped shots"))
        names = [(work.name, count) for work, count in zip(planned.scenes, counts, strict=True)]
        rendered = tuple(name for name, count in names if count)
        reused = tuple(name for name, count in names if not count)
        fps = timeline.plain_rate(planned.fps)
        return Film(output, planned.seconds, fps, planned.size, rendered, reused)

    def _note(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.notify(text)

    def _work_on(self, work: SceneWork, function: Callable[..., Any], **arguments: Any) -> Any:
        source = work.source
        task = Task(
            entry_point(function), work.name, arguments, source.blend, work.scene, source.trusted
        )
        try:
            (result,) = self.renderer.run(
                [task], self.progress, lambda text: self._note(f"{work.name}: {text}")
            )
        except ProcAnimError as error:
            raise type(error)(f"{work.name}: {error}") from None
        return result

    def _render(self, work: SceneWork) -> int:
        """Bring a scene's frames up to date, and return how many were rendered."""
        if work.signature and not work.missing():
            return 0
        # Scenes that share a simulation put each other's bake out of date.
        self._takes_turns |= not work.signature
        if self._takes_turns and not work.source.is_copy:
            self._work_on(work, scene_tasks.bake, span=work.span)
        count: int = self._work_on(
            work,
            scene_tasks.render,
            name=work.name,
            folder=str(work.folder.path),
            span=work.span,
            frames=sorted(work.frames),
            size=work.size,
            quality=self.film.quality,
            trusted=work.source.trusted,
        )
        return count

    def _cut(self, planned: Plan, output: Path) -> None:
        table = self.film.table() | {"size": planned.size}
        given = {"table": table, "pieces": planned.pieces, "fps": float(planned.fps)}
        # Blender reads # and {} in an output path as patterns, so it gets a plain one.
        with tempfile.TemporaryDirectory(prefix="procanim-film-") as plain:
            video = Path(plain, "film.mp4")
            arguments = given | {"output": str(video)}
            task = Task(entry_point(cut), Path(self.film.output).name, arguments)
            self.editor.run([task], self.progress, self.notify)
            files.remove(output)
            mp4.write_fast_start(video, output)


@contextmanager
def _held(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    lock = files.Lock(root / "lock")
    if not lock.acquire():
        raise InputError(f"Another ProcAnim is making this film in {root}. Wait for it to end.")
    try:
        yield root
    finally:
        files.discard(root / _UNFINISHED)
        lock.release()
