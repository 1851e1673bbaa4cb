"""Presets: TOML files of settings, the built-in ones with a small staged scene."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ..base import toml_file
from ..base.errors import InputError, unknown
from ..base.files import remove, save_lines, write_failure
from ..base.formats import require_supported
from ..base.settings import POINTERS, Setting, Values
from ..base.typed_text import plain
from ..solvers.registry import KINDS

FORMAT = 1
#: The kind of the presets that show curve types. They are built in, and have no settings.
CURVES = "curves"

_PACKAGE = Path(__file__).parents[2]
#: Inside the package once built, beside it in a checkout.
BUILT_IN = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"

_SECTIONS = {"format": int, "description": str, "stage": str, "settings": dict, "scene": dict}
_SECTIONS |= {"partial": bool, "name": str}
_SHOT_SETTINGS = ("custom_range", "frame_start", "frame_end")
_MAX_NAME_LENGTH = 1000
#: Windows takes a file of such a name for a device, whatever its extension.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9\u00b9\u00b2\u00b3]")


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
    """Return whether presets hold this setting. They leave alone what belongs to one shot."""
    return not (setting.type in POINTERS or setting.name in _SHOT_SETTINGS or setting.names_bone)


def is_built_in(path: Path) -> bool:
    return path.is_relative_to(BUILT_IN)


def paths(user_folder: Path, kind: str | None = None) -> dict[str, Path]:
    """Return every preset's file by name, the built-in ones first.

    The name is the file's, unless that differs from the given name by more than capitals and
    spaces.
    """
    found: dict[str, Path] = {}
    for path in _files(user_folder, kind):
        given = _given_name(path)
        found.setdefault(given if given and _key(given) != _key(path.stem) else path.stem, path)
    return found


def _files(user_folder: Path, kind: str | None = None) -> list[Path]:
    found: list[Path] = []
    for root, kinds in ((BUILT_IN, (*KINDS, CURVES)), (user_folder, tuple(KINDS))):
        for name in (name for name in kinds if kind in (None, name)):
            files = (root / name).glob("*.[tT][oO][mM][lL]")
            found += sorted(files, key=lambda file: (file.stem, file.suffix != ".toml"))
    # macOS leaves a "._" file beside each one that it copies to another kind of disk.
    return [path for path in found if not path.name.startswith("._")]


def _given_name(path: Path) -> str:
    """Return the name that a preset was saved as; empty if not stated, or if renamed since."""
    try:
        name = None if is_built_in(path) else toml_file.parse(toml_file.text_of(path)).get("name")
    except InputError:
        return ""
    if not isinstance(name, str):
        return ""
    fits = re.fullmatch(re.escape(_key(_file_stem(name))) + r"(_\d+)?", _key(path.stem))
    return name if fits else ""


def _key(name: str) -> str:
    """Return a key that is equal for names that a menu or a case-blind disk would confuse."""
    return unicodedata.normalize("NFC", "_".join(name.split())).casefold()


def _file_stem(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")[:60]


def _listed_as(name: str, known: dict[str, Path]) -> str | None:
    if name in known:
        return name
    alike = (listed for listed in known if _key(listed) == _key(name))
    by_file = (listed for listed, path in known.items() if path.stem == name)
    return next(itertools.chain(alike, by_file), None)


def load(name: str, user_folder: Path, kind: str | None = None) -> Preset:
    """Read and check a preset, built in or the user's."""
    known, stem = paths(user_folder, kind), _file_stem(name)
    listed = _listed_as(name, known)
    # A file that does not say what it was saved as answers to every name that leads to it.
    if listed is None and stem in known and not _given_name(known[stem]):
        listed = stem
    if listed is None:
        raise unknown("preset", name, known)
    path = known[listed]
    text = toml_file.text_of(path)
    try:
        stored = toml_file.parse(text)
        if path.parent.name == CURVES:
            return Preset(listed, CURVES, stored["description"], {}, listed, stored["scene"])
        return _checked(listed, path, stored)
    except InputError as error:
        raise InputError(f"The preset file {path} needs mending: {error}") from None


def _checked(name: str, path: Path, stored: Values) -> Preset:
    kind = KINDS[path.parent.name]
    if isinstance(stored.get("format"), int):
        require_supported(stored["format"], FORMAT, "it")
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
        settings[key] = setting.checked(plain(value) if isinstance(value, str) else value)

    scene, stage = stored.get("scene"), path.stem
    if scene is None:
        stages = {file.stem: file for file in (BUILT_IN / kind.name).glob("*.toml")}
        stage = stored.get("stage", kind.plain_preset)
        if stage not in stages:
            raise unknown("stage", stage, stages)
        scene = toml_file.parse(toml_file.text_of(stages[stage]))["scene"]
        # The stage's adjustments must not replace what the user saved.
        scene.pop("keep_firmness", None)
        scene.get("dissolve", {}).pop("size", None)
        scene["settings"] = {
            k: v for k, v in scene.get("settings", {}).items() if k not in settings
        }
    description, partial = stored.get("description", ""), stored.get("partial", False)
    if not partial and not is_built_in(path):
        # What a user's preset leaves out must not change when a default does.
        former = kind.former_defaults.keys() - kind.kept_by_presets
        settings = {key: kind.unset_value(key) for key in sorted(former)} | settings
    return Preset(name, kind.name, description, settings, stage, scene, partial)


def save(name: str, kind: str, settings: Values, stage: str, user_folder: Path) -> Path:
    """Write a user's preset. `stage` names the built-in preset whose scene it is shown in."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if len(name) > _MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InputError(
            f"{name[:40]!r} cannot name a preset. "
            f"Use up to {_MAX_NAME_LENGTH:,} ordinary characters."
        )
    if not _file_stem(name):
        raise InputError(f"'{name}' cannot name a preset. Use at least one letter or digit.")
    path = _replaced(name, kind, user_folder) or _new_file(name, kind, user_folder)
    top = {"format": FORMAT, "name": name, "stage": stage}
    save_lines(path, [*map(_line, top.items()), "", "[settings]", *map(_line, settings.items())])
    return path


def _line(entry: tuple[str, object]) -> str:
    # TOML refuses the escapes that JSON would write for an emoji.
    return f"{entry[0]} = {json.dumps(entry[1], ensure_ascii=False)}"


def _replaced(name: str, kind: str, user_folder: Path) -> Path | None:
    """Return the file of the user's preset of exactly this name. Refuse a confusable name."""
    known = paths(user_folder)
    listed = _listed_as(name, known)
    if listed is None or _key(listed) != _key(name):
        return None
    path = known[listed]
    if path.parent != user_folder / kind:
        owner = "a built-in" if is_built_in(path) else f"your {path.parent.name}"
        raise InputError(f"'{listed}' is taken by {owner} preset. Choose another name.")
    if (given := _given_name(path)) not in ("", name):
        raise InputError(
            f"'{name}' is too like your preset '{given}'. "
            "Spell it just so to replace that one, or choose another name."
        )
    return path


def _new_file(name: str, kind: str, user_folder: Path) -> Path:
    stem, taken = _file_stem(name), {_key(path.stem) for path in _files(user_folder)}
    stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    free = next(s for s in stems if _key(s) not in taken and not _RESERVED.fullmatch(s))
    return user_folder / kind / f"{free}.toml"


def delete(name: str, user_folder: Path) -> None:
    """Delete one of the user's presets."""
    own = {n: path for n, path in paths(user_folder).items() if not is_built_in(path)}
    if (listed := _listed_as(name, own)) is None:
        raise unknown("preset of your own named", name, own)
    try:
        remove(own[listed])
    except OSError as error:
        raise write_failure(own[listed].parent, error) from None
