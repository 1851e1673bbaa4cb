"""Presets: TOML files of settings, the built-in ones with a small staged scene."""

from __future__ import annotations

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError, unknown
from .files import save_lines, write_failure
from .kinds import KINDS, Kind
from .settings import POINTERS, Setting, Values
from .typed_text import read_text

FORMAT = 1
#: The kind of the presets that show curve types. They are built in, and have no settings.
CURVES = "curves"

_PACKAGE = Path(__file__).parent.parent
#: Inside the package once built, beside it in a checkout.
BUILT_IN = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"

_SECTIONS = {"format": int, "description": str, "stage": str, "settings": dict, "scene": dict}
_SECTIONS |= {"partial": bool}
_OF_THE_SHOT = ("custom_range", "frame_start", "frame_end")


@dataclass(frozen=True)
class Preset:
    name: str
    kind: str
    description: str
    settings: Values
    stage: str  # The built-in preset whose scene it is shown in.
    scene: Values
    #: Applying it changes only the settings that it names, as a material should.
    partial: bool = False


def is_stored(setting: Setting) -> bool:
    """Whether presets hold this setting. They leave alone what belongs to one shot."""
    return not (setting.type in POINTERS or setting.name in _OF_THE_SHOT or setting.names_bone)


def is_built_in(path: Path) -> bool:
    return path.is_relative_to(BUILT_IN)


def paths(user_folder: Path, kind: str | None = None) -> dict[str, Path]:
    """Every preset's file by name, the built-in ones first."""
    found: dict[str, Path] = {}
    for root, kinds in ((BUILT_IN, (*KINDS, CURVES)), (user_folder, tuple(KINDS))):
        for name in (name for name in kinds if kind in (None, name)):
            for path in sorted((root / name).glob("*.toml")):
                found.setdefault(path.stem, path)
    return found


def load(name: str, user_folder: Path, kind: str | None = None) -> Preset:
    known = paths(user_folder, kind)
    path = known.get(name) or known.get(_file_stem(name))
    if path is None:
        raise unknown("preset", name, known)
    if path.parent.name == CURVES:
        stored = tomllib.loads(read_text(path))
        return Preset(path.stem, CURVES, stored["description"], {}, path.stem, stored["scene"])
    try:
        return _parse(path, KINDS[path.parent.name])
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"The preset file {path} needs mending: {error}") from None


def _parse(path: Path, kind: Kind) -> Preset:
    stored = tomllib.loads(read_text(path))
    if isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise InputError("it is from a newer ProcAnim. Update the add-on.")
    for key, value in stored.items():
        if key in kind.settings:
            raise InputError(f"{key} belongs under a line that reads [settings].")
        if key not in _SECTIONS or (key == "scene" and not is_built_in(path)):
            raise unknown("entry", key, set(_SECTIONS) - {"scene"})
        if not isinstance(value, _SECTIONS[key]):
            raise InputError(f"{key} cannot be {value!r}. Compare it with a built-in preset.")
    if "settings" not in stored:
        raise InputError("it has no [settings]. Save the preset again.")
    settings = {}
    for key, value in stored["settings"].items():
        setting = kind.setting(key)
        if not is_stored(setting):
            raise InputError(f"{key} belongs to a shot and not to a preset. Remove that line.")
        settings[key] = setting.checked(value)

    scene, stage = stored.get("scene"), path.stem
    if scene is None:
        stages = {file.stem: file for file in (BUILT_IN / kind.name).glob("*.toml")}
        stage = stored.get("stage", kind.plain_preset)
        if stage not in stages:
            raise unknown("stage", stage, stages)
        scene = _parse(stages[stage], kind).scene
    description, partial = stored.get("description", ""), stored.get("partial", False)
    return Preset(path.stem, kind.name, description, settings, stage, scene, partial)


def _file_stem(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")[:60]


def save(name: str, kind: str, settings: Values, stage: str, user_folder: Path) -> Path:
    """Write a user's preset. `stage` names the built-in preset whose scene it is shown in."""
    stem = _file_stem(name)
    if not stem:
        raise InputError(f"'{name}' cannot name a preset. Use at least one letter or digit.")
    path = user_folder / kind / f"{stem}.toml"
    if (other := paths(user_folder).get(stem, path)) != path:
        owner = "a built-in" if is_built_in(other) else f"your {other.parent.name}"
        raise InputError(f"'{stem}' is taken by {owner} preset. Choose another name.")
    lines = [f"format = {FORMAT}", f"stage = {json.dumps(stage)}", "", "[settings]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    save_lines(path, lines)
    return path


def delete(name: str, user_folder: Path) -> None:
    own = {n: path for n, path in paths(user_folder).items() if not is_built_in(path)}
    if name not in own:
        raise unknown("preset of your own named", name, own)
    try:
        own[name].unlink()
    except OSError as error:
        raise write_failure(own[name].parent, error) from None
