"""The outline of making a film: plan it, bake and render each scene, cut, and put it in place."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from ...core import files
from ...core.errands import Errand
from ...core.errors import InputError, ProcAnimError
from ...core.film import shot_folder, shot_list
from ...core.film.shot_list import Shot, ShotList
from ..blends import is_trusted, scratch_copy
from ..crew import Crew, Notifier, Reporter, hired
from . import plan, shooting
from .plan import Plan, Source, Take


@dataclass(frozen=True)
class Film:
    path: Path
    seconds: float
    fps: int
    size: tuple[int, int]
    rendered: tuple[str, ...]  # The names of the shots of which frames were rendered this time,
    reused: tuple[str, ...]  # and of the other .blend shots.

    def __str__(self) -> str:
        return (
            f"Wrote {self.path}: {self.seconds:.2f} s, {self.size[0]}x{self.size[1]} at {self.fps} "
            f"fps. Shots rendered: {len(self.rendered)}; unchanged: {len(self.reused)}."
        )


def is_open(shot: Shot) -> bool:
    return not shot.file or plan.is_same_file(shot.file, bpy.data.filepath)


def named(film: ShotList) -> ShotList:
    """With the open file called by its path, if it has one, so that its frames are shared."""
    shots = (replace(shot, file=shot.file or bpy.data.filepath) for shot in film.shots)
    return replace(film, shots=tuple(shots))


def sources(film: ShotList, trusted: bool, cleanup: ExitStack) -> list[Source]:
    """The open file is worked on in a copy, as it is now, which lasts until `cleanup`."""
    copy = cleanup.enter_context(scratch_copy()) if any(map(is_open, film.shots)) else None
    stand_in = Source(str(copy), trusted or is_trusted(), is_copy=True)
    return [stand_in if is_open(shot) else Source(shot.file, trusted) for shot in film.shots]


def make(
    film: ShotList, max_seconds: float | None, trusted: bool, progress: Reporter, notify: Notifier
) -> Film:
    plan.check_files(film)
    film = named(film)
    with hired() as crew, ExitStack() as cleanup:
        planned = plan.make(
            film, sources(film, trusted, cleanup), max_seconds, crew, progress, notify
        )
        if stale := [take for take in planned.takes if take.source.is_copy and not take.signature]:
            cleanup.close()
            for take in stale:
                shooting.bake_stale(bpy.data.scenes[take.scene], take.span, progress, notify)
            anew = sources(film, trusted, cleanup)
            planned = plan.make(film, anew, max_seconds, crew, progress, lambda _: None)
        return _carry_out(planned, crew, progress, notify)


def errand(
    table: dict[str, Any],
    stand_ins: list[dict[str, Any]],
    max_seconds: float | None,
    progress: Reporter,
    notify: Notifier,
) -> dict[str, Any]:
    """`make` for a window, which is told what it has to bake first, or else of the film."""
    film = shot_list.checked(table, Path())
    with hired() as crew:
        given = [Source(**source) for source in stand_ins]
        planned = plan.make(film, given, max_seconds, crew, progress, notify)
        if stale := [take for take in planned.takes if take.source.is_copy and not take.signature]:
            return {"bake": [(take.scene, take.span) for take in stale]}
        return {"said": str(_carry_out(planned, crew, progress, notify))}


def _carry_out(planned: Plan, crew: Crew, progress: Reporter, notify: Notifier) -> Film:
    film, output = planned.film, Path(planned.film.output)
    assert film.fps
    assert film.size
    try:
        with _held(shot_folder.root_for(output)) as root:
            counts = [_shoot(take, film.quality, crew, progress, notify) for take in planned.takes]
            # Blender reads # and {} in an output path as patterns, so it gets a plain one.
            with tempfile.TemporaryDirectory(prefix="procanim-film-") as plain:
                video = Path(plain, "film.mp4")
                arguments = {"table": film.table(), "pieces": planned.pieces, "output": str(video)}
                cutting = Errand("blender.film.cutting:cut", output.name, arguments)
                crew.run([cutting], progress, notify)
                files.replace(Path(shutil.move(video, root / "unfinished.mp4")), output)
    except OSError as error:
        raise files.write_failure(output.parent, error) from None
    names = [(take.name, count) for take, count in zip(planned.takes, counts, strict=True)]
    rendered = tuple(name for name, count in names if count)
    reused = tuple(name for name, count in names if not count)
    return Film(output, planned.seconds, film.fps, film.size, rendered, reused)


@contextmanager
def _held(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    lock = files.Lock(root / "lock")
    if not lock.acquire():
        raise InputError(f"Another ProcAnim is making this film in {root}. Wait for it to end.")
    try:
        yield root
    finally:
        (root / "unfinished.mp4").unlink(missing_ok=True)
        lock.release()


def _shoot(take: Take, quality: str, crew: Crew, progress: Reporter, notify: Notifier) -> int:
    """Bring a scene's frames up to date, and return how many were rendered."""

    def run(function: str, **arguments: Any) -> Any:
        task, source = f"blender.film.shooting:{function}", take.source
        work = Errand(task, take.name, arguments, source.blend, take.scene, source.trusted)
        try:
            return crew.run([work], progress, lambda text: notify(f"{take.name}: {text}"))[0]
        except ProcAnimError as error:
            raise type(error)(f"{take.name}: {error}") from None

    # Two errands, so that what is rendered and recorded is the file as it was saved.
    if not take.signature:
        run("bake", span=take.span)
    elif not take.missing():
        return 0
    return int(
        run(
            "render",
            name=take.name,
            folder=str(take.folder.path),
            span=take.span,
            frames=sorted(take.frames),
            size=take.size,
            quality=quality,
            trusted=take.source.trusted,
        )
    )
