"""A film's shot list: checked from plain values, and read and written as TOML."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ...base import toml_file
from ...base.errors import InputError, sentence, unknown
from ...base.files import relative, save_lines
from ...base.formats import require_supported
from ...base.settings import LAST_FRAME
from ...base.typed_text import frame_range, picture_size
from ..frame_folder import QUALITIES

FORMAT = 1
RATES = (23.976, 24, 25, 29.97, 30, 48, 50, 59.94, 60)
MAX_VOLUME = 10

_KEYS = ("format", "output", "fps", "size", "quality", "music", "music_volume", "shot", "sound")
_WITH_SCENE = re.compile(r"(.*?\.blend):(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Shot:
    file: str  # Absolute. Empty for the open file.
    scene: str = ""
    frames: tuple[int, int] | None = None
    fade: float = 0.0  # Seconds for which it overlaps the shot before.

    @property
    def is_clip(self) -> bool:
        return bool(self.file) and not self.file.lower().endswith(".blend")

    @property
    def name(self) -> str:
        return ":".join(filter(None, (Path(self.file).name, self.scene)))


@dataclass(frozen=True)
class Sound:
    file: str
    at: float = 0.0
    volume: float = 1.0


@dataclass(frozen=True)
class ShotList:
    shots: tuple[Shot, ...]
    sounds: tuple[Sound, ...] = ()
    output: str = ""
    fps: float | None = None
    size: tuple[int, int] | None = None
    quality: str = "final"
    music: str = ""
    music_volume: float = 1.0

    @property
    def sound_files(self) -> list[str]:
        return [file for file in (self.music, *(sound.file for sound in self.sounds)) if file]

    def table(self) -> dict[str, Any]:
        """Return plain values as `parse` takes them, without those that are not set."""

        def entries(item: Any) -> dict[str, Any]:
            plain = {field.name: field.default for field in fields(item)}
            return {key: value for key, value in asdict(item).items() if value != plain[key]}

        top = {key: value for key, value in entries(self).items() if key in _KEYS}
        return top | {
            "shot": list(map(entries, self.shots)),
            "sound": list(map(entries, self.sounds)),
        }


def number(name: str, value: Any, what: str, maximum: float = math.inf) -> float:
    """Return `value` as a float, or refuse it unless it is from 0 to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        quotes = ", without quotes" if isinstance(value, str) else ""
        raise InputError(f"{name} cannot be {value!r}. Give {what}, from 0 up{quotes}.")
    if value > maximum:
        raise InputError(f"{name} cannot be {value!r}. Give {what}, up to {maximum}.")
    return float(value)


def _volume(name: str, value: Any) -> float:
    return number(name, value, "a factor, where 1 leaves the sound as it is", MAX_VOLUME)


def _path(name: str, value: Any, folder: Path) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{name} cannot be {value!r}. Give a file's path, in quotes.")
    if re.search(r"[\x00-\x1f]", text):
        raise InputError(f"{name} cannot be {text!r}. Write / in place of \\ in a path.")
    if "\\" in text and not os.path.exists(folder / text):
        text = text.replace("\\", os.sep)  # A list that was written on Windows.
    return os.path.abspath(folder / os.path.expanduser(text.removeprefix("//")))


def _whole_pair(value: Any) -> tuple[int, int] | None:
    if isinstance(value, list | tuple) and [type(item) for item in value] == [int, int]:
        return value[0], value[1]
    return None


def _frames(value: Any) -> tuple[int, int]:
    ends = _whole_pair((value[0], value[-1]) if isinstance(value, range) and value else value)
    if isinstance(value, str):
        ends = frame_range(value)
    if not ends or not -LAST_FRAME <= ends[0] <= ends[1] <= LAST_FRAME:
        raise InputError(f'frames cannot be {value!r}. Give the first and the last, like "1-72".')
    return ends


def _size(value: Any) -> tuple[int, int]:
    sides = _whole_pair(value)
    if isinstance(value, str):
        sides = picture_size(value)
    if not sides or not all(16 <= side <= 16384 for side in sides):
        raise InputError(f"size cannot be {value!r}. Give sides of 16 to 16384, like [1280, 720].")
    return sides


def _entries(kind: type, table: Any) -> Mapping[str, Any]:
    table = {"file": table} if isinstance(table, str | os.PathLike) else table
    if not isinstance(table, Mapping):
        raise InputError(f"it cannot be {table!r}. Give a file, or a table that has one.")
    known = [field.name for field in fields(kind)]
    for key in table:
        if key in _KEYS:
            raise InputError(f"{key} is for the whole film. Move it to the top of the list.")
        if key not in known:
            raise unknown("key", key, known)
    return table


def _shot(table: Any, folder: Path, open_file: bool) -> Shot:
    table = _entries(Shot, table)
    file, scene = table.get("file", ""), table.get("scene", "")
    if not isinstance(scene, str):
        raise InputError(f"scene cannot be {scene!r}. Give its name, in quotes.")
    if isinstance(file, os.PathLike):
        file = os.fspath(file)
    if isinstance(file, str) and (match := _WITH_SCENE.fullmatch(file)):
        if scene not in ("", match[2]):
            raise InputError(f"it names two scenes, '{match[2]}' and '{scene}'. Keep one.")
        file, scene = match.groups()
    if file == "" and not (open_file and scene):
        raise InputError('it has no file. Add one, like file = "shot.blend".')
    shot = Shot(
        "" if file == "" else _path("file", file, folder),
        scene,
        None if table.get("frames") is None else _frames(table["frames"]),
        number("fade", table.get("fade", 0), "a number of seconds"),
    )
    if shot.is_clip and scene:
        raise InputError(f"{Path(file).name} is no .blend, so it has no scenes. Remove the scene.")
    return shot


def _sound(table: Any, folder: Path) -> Sound:
    table = _entries(Sound, table)
    if "file" not in table:
        raise InputError('it has no file. Add one, like file = "bang.wav".')
    return Sound(
        _path("file", table["file"], folder),
        number("at", table.get("at", 0), "a number of seconds"),
        _volume("volume", table.get("volume", 1)),
    )


@contextmanager
def concerning(what: str) -> Iterator[None]:
    """Prefix the input errors raised inside with `what`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def parse(table: Mapping[str, Any], folder: Path, open_file: bool = False) -> ShotList:
    """Check plain values and return a shot list. Relative paths start from `folder`.

    With `open_file`, a shot may name a scene and no file.
    """
    version = table.get("format", FORMAT)
    if type(version) is int:
        require_supported(version, FORMAT, "it")
    if version != FORMAT:
        raise InputError(f"format cannot be {version!r}. Write format = {FORMAT}.")
    for key in table:
        for kind, header in ((Shot, "[[shot]]"), (Sound, "[[sound]]")):
            if key in (field.name for field in fields(kind)):
                raise InputError(f"{key} belongs under a line that reads {header}.")
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    for key in ("shot", "sound"):
        if not isinstance(table.get(key, []), list | tuple):
            raise InputError(f"start each {key} with a line that reads [[{key}]].")
    shots, sounds = [], []
    for count, entry in enumerate(table.get("shot", ()), start=1):
        with concerning(f"shot {count}"):
            shots.append(_shot(entry, folder, open_file))
    for count, entry in enumerate(table.get("sound", ()), start=1):
        with concerning(f"sound {count}"):
            sounds.append(_sound(entry, folder))
    if not shots:
        raise InputError("there are no shots. Add at least one.")
    fps, quality = table.get("fps"), table.get("quality", "final")
    if fps not in (None, *RATES):
        rates = ", ".join(map(str, RATES))
        raise InputError(f"fps cannot be {fps!r}. Give one of the numbers {rates}.")
    if quality not in QUALITIES:
        raise unknown("quality", quality, QUALITIES)
    paths = {k: _path(k, table[k], folder) for k in ("output", "music") if table.get(k, "") != ""}
    return ShotList(
        tuple(shots),
        tuple(sounds),
        paths.get("output", ""),
        fps and RATES[RATES.index(fps)],
        _size(table["size"]) if "size" in table else None,
        quality,
        paths.get("music", ""),
        _volume("music_volume", table.get("music_volume", 1)),
    )


def checked(table: Mapping[str, Any], folder: Path) -> ShotList:
    """Parse values that come from a caller and not from a file."""
    try:
        return parse(table, folder, open_file=True)
    except InputError as error:
        raise InputError(sentence(str(error))) from None


def load(path: Path) -> ShotList:
    text = toml_file.text_of(path)
    with concerning(f"The shot list {path} needs mending"):
        return parse(toml_file.parse(text), path.parent)


def save(shots: ShotList, path: Path) -> None:
    """Write a list whose shots all name their files, with paths that start from its folder."""

    def line(key: str, value: Any) -> str:
        if key in ("file", "output", "music"):
            value = relative(value, path.parent)
        elif key == "frames":
            value = "{}-{}".format(*value)
        return f"{key} = {json.dumps(value, ensure_ascii=False)}"

    table = shots.table()
    lists = {key: table.pop(key) for key in ("shot", "sound")}
    lines = [line(*entry) for entry in ({"format": FORMAT} | table).items()]
    for key, items in lists.items():
        for item in items:
            lines += ["", f"[[{key}]]", *(line(*entry) for entry in item.items())]
    save_lines(path, lines)
