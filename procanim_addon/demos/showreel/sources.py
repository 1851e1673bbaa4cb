"""The folder beside the showreel that holds its shots, sounds and shot list.

A file that is there is never replaced: it may be the artist's edit, and a shot holds its bakes.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...core.base.errors import InputError
from ...core.base.files import write_failure
from ...core.base.progress import Notifier
from ...core.pipeline.film import shot_list
from ...core.pipeline.film.shot_list import Shot, ShotList, Sound
from . import edit, effects, music, shots, synth

_SIZE = (960, 540)


def list_for(output: Path) -> Path:
    return output.with_name(f"{output.stem}_sources") / "showreel.toml"


def prepare(output: Path, notify: Notifier) -> Path:
    """Write the shot list and what it names, where they are missing, and return its path."""
    path = list_for(output)
    folder = path.parent
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Move it, or give the film another name.")
    if not path.exists():
        shot_list.save(_first_list(output, folder), path)
    film = shot_list.load(path)
    named = set(map(Path, [*film.sound_files, *(shot.file for shot in film.shots)]))
    try:
        for file, write in _writers(folder).items():
            if file in named and not file.exists():
                notify(f"Writing {file}")
                file.parent.mkdir(exist_ok=True)
                write(file)
    except OSError as error:
        raise write_failure(folder, error) from None
    return path


def _blend(folder: Path, cut: edit.Cut) -> Path:
    return folder / f"{cut.preset}.blend"


def _wav(folder: Path, name: str) -> Path:
    return folder / "sounds" / f"{name}.wav"


def _first_list(output: Path, folder: Path) -> ShotList:
    cuts = (
        Shot(str(_blend(folder, cut)), frames=cut.frames, fade=round(cut.fade / edit.FPS, 4))
        for cut in edit.CUTS
    )
    sounds = (
        Sound(str(_wav(folder, cue.effect)), round(edit.second_of(cut, cue.frame), 3), cue.volume)
        for cut in edit.CUTS
        for cue in cut.cues
    )
    tune = str(_wav(folder, "music"))
    return ShotList(tuple(cuts), tuple(sounds), str(output), edit.FPS, _SIZE, "draft", tune)


def _writers(folder: Path) -> dict[Path, Callable[[Path], None]]:
    def sound(name: str, path: Path) -> None:
        synth.write(music.compose() if name == "music" else effects.make(name), path)

    names = ["music", *(cue.effect for cut in edit.CUTS for cue in cut.cues)]
    return {
        **{_wav(folder, name): partial(sound, name) for name in names},
        **{_blend(folder, cut): partial(shots.write, cut) for cut in edit.CUTS},
    }
