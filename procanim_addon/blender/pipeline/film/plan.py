"""Turns a shot list into the work that it needs, or refuses it. Nothing is baked or written."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from ....core.base import identity
from ....core.base.errors import InputError
from ....core.base.files import require_valid_name
from ....core.base.progress import Notifier, Reporter
from ....core.base.resources import require_disk
from ....core.pipeline import mp4
from ....core.pipeline.film import shot_folder, timeline
from ....core.pipeline.film.shot_folder import ShotFolder
from ....core.pipeline.film.shot_list import Shot, ShotList
from ....core.pipeline.film.timeline import Footage, Size
from ....core.pipeline.frame_folder import require_plain_folder
from ....core.runtime.tasks import Task, entry_point
from ...bake.executor import Executor
from ..render import DRAFT_PIXELS
from ..render_request import output_path
from .survey import survey

_PNG_BYTES = 1  # For a pixel. Noisy pictures take two, and flat ones far less.


@dataclass(frozen=True)
class Source:
    """The file in which a shot is worked on."""

    blend: str
    trusted: bool
    is_copy: bool = False  # Of the open file, so neither baked nor saved.


@dataclass
class SceneWork:
    """The work on one scene: the frames of all the shots that show it."""

    name: str
    source: Source
    scene: str
    size: Size
    folder: ShotFolder
    signature: str  # Empty if it has to be baked first.
    span: tuple[int, int]
    frames: set[int] = field(default_factory=set)

    def missing(self) -> list[int]:
        return self.folder.missing(self.signature, sorted(self.frames))


@dataclass(frozen=True)
class Plan:
    """A film's rate, size and length, and the work that it needs."""

    sources: list[Source]
    fps: Fraction
    size: Size
    seconds: float
    scenes: list[SceneWork]
    pieces: list[dict[str, Any]]  # As `cutting.cut` takes them.

    def unbaked(self, in_copy: bool) -> list[SceneWork]:
        """Return the scenes that need baking: those of the open file, or those of other files."""
        return [t for t in self.scenes if not t.signature and t.source.is_copy == in_copy]


def is_same_file(first: str, second: str) -> bool:
    return bool(first and second) and identity.same(first, second)


def check_files(film: ShotList) -> None:
    """Refuse whatever is wrong with the files that can be seen without opening them."""
    if not film.output:
        raise InputError("The film has no output. Name an .mp4, with -o or in the shot list.")
    root = shot_folder.root_for(output_path(film.output, ".mp4"))
    require_valid_name(root)
    require_plain_folder(root)
    shots = [("shot", shot.file) for shot in film.shots if shot.file]
    for what, file in (*shots, *(("sound", file) for file in film.sound_files)):
        if not os.path.isfile(file):
            raise InputError(f"There is no {what} file {file}. Check the path.")
        try:
            is_incomplete = mp4.is_cut_short(file)
        except OSError:
            raise InputError(
                f"The {what} file {file} cannot be read. Check its permissions."
            ) from None
        if is_incomplete:
            raise InputError(f"The {what} file {file} is incomplete. Copy or export it again.")
        if is_same_file(file, film.output):
            raise InputError(f"{file} is both a {what} and the output. Give the film another name.")


def make(
    film: ShotList,
    sources: list[Source],
    max_seconds: float | None,
    executor: Executor,
    progress: Reporter,
    notify: Notifier,
) -> Plan:
    """Survey the shots in another Blender, lay them out, and check the length and disk space."""
    arguments = {"table": film.table(), "sources": list(map(vars, sources))}
    task = Task(entry_point(survey), Path(film.output).name, arguments)
    (pieces,) = executor.run([task], progress, notify)
    footage = [Footage(**piece["footage"]) for piece in pieces]
    fps = timeline.exact_rate(film.fps) if film.fps else timeline.usual_rate(footage)
    places = timeline.lay_out(film.shots, footage, fps)
    seconds = float(places[-1].end / fps)
    _check_length(film, seconds, max_seconds)
    size = film.size or _limited(timeline.largest(footage), film.quality)
    size = max(size[0] & ~1, 16), max(size[1] & ~1, 16)  # As yuv420p needs.

    scenes: dict[Path, SceneWork] = {}
    for shot, source, piece, each, place in zip(
        film.shots, sources, pieces, footage, places, strict=True
    ):
        piece["place"] = vars(place)
        if not shot.is_clip:
            new = _scene_work(film, size, shot, source, piece, each)
            work = scenes.setdefault(new.folder.path, new)
            work.signature = new.signature and work.signature
            work.span = min(work.span[0], each.first), max(work.span[1], each.last)
            work.frames.update(each.frames_at(fps))
            piece["folder"] = str(work.folder.path)
    _check_disk(Path(film.output), list(scenes.values()))
    for work in scenes.values():
        require_valid_name(work.folder.frame(work.span[1]))
        require_plain_folder(work.folder.path)
    for sentence in timeline.retimings(film.shots, footage, fps):
        notify(sentence)
    return Plan(sources, fps, size, seconds, list(scenes.values()), pieces)


def _limited(size: Size, quality: str) -> Size:
    square = DRAFT_PIXELS, DRAFT_PIXELS
    return timeline.fitted(size, square, enlarge=False) if quality == "draft" else size


def _scene_work(
    film: ShotList, frame: Size, shot: Shot, source: Source, piece: dict[str, Any], footage: Footage
) -> SceneWork:
    # Only a size that was asked for enlarges a render: else one new shot could change them all.
    own = footage.width, footage.height
    size = timeline.fitted(own, frame, enlarge=film.size is not None)
    if max(frame[0] - size[0], frame[1] - size[1]) <= 2:  # Rounding is no reason for a thin bar.
        size = frame
    size = _limited(size, film.quality)
    scene = piece["scene"]
    folder = shot_folder.folder_for(Path(film.output), shot.file, scene, film.quality, size)
    span = footage.first, footage.last
    return SceneWork(shot.name, source, scene, size, ShotFolder(folder), piece["signature"], span)


def _check_length(film: ShotList, seconds: float, maximum: float | None) -> None:
    if maximum is not None and seconds > maximum:
        raise InputError(
            f"The film would last {seconds:.2f} s, and the most allowed is {maximum:g} s. "
            "Shorten or drop some shots, or raise the limit."
        )
    for sound in film.sounds:
        if sound.at >= seconds:
            raise InputError(
                f"The sound {Path(sound.file).name} starts at {sound.at:g} s, and the film ends at "
                f"{seconds:.2f} s. Start it earlier, or remove it."
            )


def _check_disk(output: Path, scenes: list[SceneWork]) -> None:
    # Frames that are there already count as room, since new ones take their place.
    pixels = sum(
        work.size[0] * work.size[1]
        for work in scenes
        for frame in work.frames
        if not work.folder.frame(frame).exists()
    )
    fix = "Free some space, or make the film smaller or somewhere else."
    require_disk(pixels * _PNG_BYTES, shot_folder.root_for(output), "The shots' frames need", fix)
