"""Joining shots into a film."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import bpy

from ..blender.base.paths import located
from ..blender.pipeline.film import production
from ..blender.pipeline.film.production import Film
from ..blender.scene.lookup import require_registered
from ..core.base.errors import InputError
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, Reporter, ignore, say
from ..core.pipeline.film import shot_list

Shot: TypeAlias = PathLike | bpy.types.Scene | Mapping[str, Any]


def film(
    shots: Shot | Iterable[Shot],
    output: PathLike | None = None,
    *,
    music: PathLike | None = None,
    music_volume: float | None = None,
    sounds: Iterable[PathLike | Mapping[str, Any]] = (),
    fade: float | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    quality: str | None = None,
    max_seconds: float | None = None,
    trust_scripts: bool = False,
    progress: Reporter | None = None,
    notify: Notifier = say,
) -> Film:
    """Join shots into an H.264 mp4 with AAC sound, baking and rendering only what has changed.

    `shots` is the path of a TOML list, or shots: each a .blend, "a.blend:Scene", a video clip, a
    scene of the open file, or a dict of `file`, `scene`, `frames` and `fade`. A sound is a dict of
    `file`, `at` and `volume`. `sounds` add to a list's, and the other arguments overrule it.
    `fade` is the seconds of cross-fade at each join that has none of its own. `fps` is the
    shots' own by default; 23.976, 29.97 and 59.94 stand for the exact NTSC rates.

    A file that had to be baked is saved, except the open one.
    """
    require_registered()
    if max_seconds is not None:
        shot_list.number("max_seconds", max_seconds, "a number of seconds")
    table = _shots(_several(shots))
    if fade is not None:
        shot_list.number("fade", fade, "a number of seconds")
        table["shot"][1:] = [
            {"fade": fade, **shot} if isinstance(shot, dict) else shot for shot in table["shot"][1:]
        ]
    table["sound"] = [*table.get("sound", ()), *map(_entry, _several(sounds))]
    given = {"output": _located(output), "music": _located(music), "music_volume": music_volume}
    given |= {"fps": fps, "size": size, "quality": quality}
    table |= {key: value for key, value in given.items() if value is not None}
    checked = shot_list.checked(table, Path.cwd())
    return production.make(checked, max_seconds, trust_scripts, progress or ignore, notify)


def _several(items: Any) -> list[Any]:
    many = isinstance(items, Iterable) and not isinstance(items, str | Mapping)
    return list(items) if many else [items]


def _shots(shots: list[Any]) -> dict[str, Any]:
    paths = (os.fspath(_located(shot)) for shot in shots if isinstance(shot, str | os.PathLike))
    lists = [path for path in paths if path.lower().endswith(".toml")]
    if not lists:
        return {"shot": list(map(_entry, shots))}
    if len(shots) > 1:
        raise InputError(f"{lists[0]} is a whole shot list. Give it alone, or add the rest to it.")
    return shot_list.load(Path(os.path.abspath(os.path.expanduser(lists[0])))).table()


def _entry(item: Any) -> Any:
    """Convert a shot or a sound to a shot list entry. Anything else is left for that to refuse."""
    if isinstance(item, bpy.types.Scene):
        return {"scene": item.name}
    if isinstance(item, str | os.PathLike):
        return {"file": _located(item)}
    if isinstance(item, Mapping):
        entry = {key: _located(value) if key == "file" else value for key, value in item.items()}
        if isinstance(entry.get("scene"), bpy.types.Scene):
            entry["scene"] = entry["scene"].name
        return entry
    return item


def _located(path: Any) -> Any:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    return located(text) if isinstance(text, str) else text
