"""Where the open file keeps its bakes: beside it, or in a folder that was chosen.

A chosen folder may serve many projects and machines, so each file gets a subfolder, which only its
versions in the same project folder share. The file stores both. So it finds its bakes under any
preferences, which matter only to a file that has stored nothing and has no bakes.

This module holds the truth, and the file's scenes only a copy for saving. That way neither Undo nor
appending or deleting a scene changes where bakes go.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy

from ...core.base import identity
from ...core.base.errors import InputError
from ...core.base.formats import is_newer, require_supported
from ...core.cache import root_record
from ...core.cache.bake_folder import TOKEN, name_hint
from ...core.pipeline import blend_files
from . import preferences, user_folders

FORMAT = 1
CACHE_FOLDER = "procanim_cache"
#: How the names of throwaway copies of a .blend start.
SCRATCH_PREFIX = ".procanim-"
_PROPERTY = "procanim_cache_folder"
#: It ends as a bake's name does, so that `blend_files` can find it in a .blend.
_SUBFOLDER = re.compile(r"\w+\.\w+" + TOKEN)


@dataclass(frozen=True)
class Location:
    """A file's choice of cache folder. Its methods take the file's path, or "" if untitled."""

    #: A full path, or one inside the project that starts with //. "" is beside the file.
    folder: str = ""
    subfolder: str = ""
    #: The cache folders of earlier choices, which may still hold bakes.
    earlier: tuple[str, ...] = ()

    def chosen(self, blend: str) -> Path | None:
        """Return the chosen folder, or None if the cache is beside the file."""
        if self.folder.startswith("//"):
            return Path(blend).parent / self.folder[2:] if blend else None
        return Path(os.path.expanduser(self.folder)) if self.folder else None

    def root(self, blend: str) -> Path:
        """Return the cache folder that new bakes go to."""
        chosen = self.chosen(blend)
        if chosen is None:
            return beside(blend)
        return chosen / (self.subfolder if blend else _untitled_subfolder())

    def roots(self, blend: str) -> list[Path]:
        """Return all the cache folders that are the file's own, starting with `root`."""
        return list(dict.fromkeys([self.root(blend), *map(Path, self.earlier), beside(blend)]))

    def owns(self, blend: str, root: Path) -> bool:
        return any(identity.same(root, each) for each in self.roots(blend))

    def is_missing(self, blend: str) -> bool:
        """Return whether the chosen folder is not there.

        It is never made again unasked: under a disk's empty mount point, that would fill another.
        """
        chosen = None if self.folder.startswith("//") else self.chosen(blend)
        return chosen is not None and not (chosen.is_absolute() and os.path.isdir(chosen))


@dataclass
class _State:
    #: None while the file follows the preferences.
    location: Location | None = None
    #: Whether the file stores it. One that is beside the file because its bakes are need not.
    is_stored: bool = False
    format: int = FORMAT
    #: The location of the file that is being saved, which may be in another project.
    saving: Location | None = None
    #: By chosen folder and file. Each is picked once, since saving claims it.
    subfolders: dict[tuple[Path, str], str] = field(default_factory=dict)


_state = _State()


def beside(blend: str) -> Path:
    """Return the cache folder beside a .blend, or for "" the one in Blender's user folder."""
    return Path(blend).parent / CACHE_FOLDER if blend else user_folders.unsaved_bakes()


def current() -> Location:
    """Return the open file's location."""
    return for_file(bpy.data.filepath)


def for_file(blend: str) -> Location:
    """Return the location that the open file would have if it were saved as `blend`."""
    location, opened = _state.location or Location(preferences.cache_folder()), bpy.data.filepath
    if blend != opened and not (opened and _in_one_folder(blend, opened)):
        location = Location(location.folder)
    return with_subfolder(location, blend)


def with_subfolder(location: Location, blend: str) -> Location:
    """Give a location its subfolder, if it needs one and has none."""
    chosen = location.chosen(blend)
    if location.subfolder or chosen is None or not blend:
        return location
    if (chosen, blend) not in _state.subfolders:
        _state.subfolders[chosen, blend] = _free_subfolder(chosen, Path(blend))
    return replace(location, subfolder=_state.subfolders[chosen, blend])


def _free_subfolder(chosen: Path, blend: Path) -> str:
    """Return a subfolder that no other file was saved with.

    It is not random, so that a file which was closed before it could store it finds it again. Nor
    does the path alone decide, as a project that has been moved away from there keeps its own.
    """
    hint = f"{name_hint(blend.parent.name)}.{name_hint(blend.stem)}"
    names = (f"{hint}-pa{_digest(os.path.realpath(blend), n)}" for n in itertools.count())
    return next(
        name for name in names if not root_record.is_claimed(chosen / name) or _names(blend, name)
    )


def _names(blend: Path, subfolder: str) -> bool:
    with contextlib.suppress(OSError):
        return any(blend_files.users([blend], subfolder, 0))
    return False


def _untitled_subfolder() -> str:
    return f"untitled-{_digest(os.path.expanduser('~'))}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii((platform.node(), *parts)).encode()).hexdigest()[:12]


def _in_one_folder(blend: str, other: str) -> bool:
    return identity.same(Path(blend).parent, Path(other).parent)


def is_untitled(root: Path) -> bool:
    """Return whether a cache folder is one for this user's files that were never saved."""
    return root.name == _untitled_subfolder() or root == user_folders.unsaved_bakes()


def untitled_roots() -> list[Path]:
    """Return the cache folders of this user's files that were never saved."""
    folders = current().folder, preferences.cache_folder(), ""
    return list(dict.fromkeys(Location(folder).root("") for folder in folders))


def preferred_root() -> Path | None:
    """Return where the file's subfolder would be in the preferences' folder.

    Another machine may have the same disk under another path.
    """
    location = replace(current(), folder=preferences.cache_folder())
    return location.root(bpy.data.filepath) if location.folder and location.subfolder else None


def require_readable() -> None:
    require_supported(_state.format, FORMAT, "the file's choice of cache folder")


def problem(blend: str) -> str:
    """Return why no bakes can be written for the open file as `blend`, or ""."""
    try:
        require_readable()
    except InputError as error:
        return str(error)
    if not (location := for_file(blend)).is_missing(blend):
        return ""
    where = "Cache panel, or with `procanim cache`" if _state.location else "add-on's preferences"
    return (
        f"the cache folder {location.folder} is missing. "
        f"Connect its disk, or choose another in the {where}."
    )


def require_there() -> None:
    """Refuse to go on if the open file's bakes cannot be written."""
    if text := problem(bpy.data.filepath):
        raise InputError(text)


def choose(location: Location) -> None:
    """Make this the open file's own choice."""
    _state.location, _state.is_stored = location, True
    store()


def settle(location: Location) -> None:
    """Have the open file keep this location, whatever the preferences come to say."""
    _state.location = location
    _state.is_stored |= location != Location()
    store()


def is_settled() -> bool:
    return _state.location is not None


def load(has_bakes: bool) -> None:
    """Read the location of a file that has just been opened."""
    global _state
    _state = _State(Location() if has_bakes else None)
    for text in (scene[_PROPERTY] for scene in _scenes() if _PROPERTY in scene):
        with contextlib.suppress(ValueError, TypeError, KeyError):  # Edited by hand.
            stored = json.loads(text)
            if is_newer(stored["format"], FORMAT):
                _state = _State(Location(), format=stored["format"])
            else:
                _state = _State(_decoded(stored), is_stored=True)
            return


def _decoded(stored: dict) -> Location:
    folder, subfolder, saved_as = (stored.get(key, "") for key in ("folder", "subfolder", "blend"))
    earlier = tuple(stored.get("earlier", ()))
    if not all(isinstance(text, str) for text in (folder, subfolder, saved_as, *earlier)):
        raise TypeError
    if not (subfolder == "" or _SUBFOLDER.fullmatch(subfolder)):
        raise ValueError
    if saved_as and _is_copy_of(saved_as, subfolder):
        # It plays the original's bakes until a save gives it its own. A folder inside the project
        # has been copied with it.
        return Location(folder, subfolder if folder.startswith("//") else "")
    return Location(folder, subfolder, earlier)


def _is_copy_of(original: str, subfolder: str) -> bool:
    """Return whether the open file is in another project than `original`, and was not moved."""
    opened = bpy.data.filepath
    if not opened or Path(opened).name.startswith(SCRATCH_PREFIX):
        return False
    if _in_one_folder(opened, original):
        return False
    if not subfolder:
        return os.path.exists(original)
    # That file may have been renamed, or replaced by a later version.
    return any(_names(blend, subfolder) for blend in Path(original).parent.glob("*.blend"))


def store() -> None:
    """Put the open file's location into its scenes, where an autosave finds it."""
    _write(current() if _state.is_stored else None, bpy.data.filepath)


def store_for_saving(blend: str) -> None:
    """Put into the scenes what the file `blend` is to hold, until the next `store`."""
    location = _state.saving = for_file(blend)
    _write(location if _state.is_stored else None, blend)


def after_save(blend: str) -> Location:
    """Return the location that `blend` was saved with. After Save As it is the open file's."""
    saved, _state.saving = _state.saving, None
    if saved and bpy.data.filepath and identity.same(blend, bpy.data.filepath):
        _state.location = saved
    store()
    return saved or for_file(blend)


@contextlib.contextmanager
def stored_for_copy() -> Iterator[None]:
    """Have a copy that is saved inside use the open file's location, under any preferences."""
    _write(current(), bpy.data.filepath)
    try:
        yield
    finally:
        store()


def _write(location: Location | None, blend: str) -> None:
    if is_newer(_state.format, FORMAT):
        return
    stored: dict[str, object] = {"format": FORMAT}
    if location and location != Location():
        stored |= vars(location) | {"blend": blend}
    text = location and json.dumps(stored)
    for scene in _scenes():
        if text is None:
            scene.pop(_PROPERTY, None)
        elif scene.get(_PROPERTY) != text:
            scene[_PROPERTY] = text


@contextlib.contextmanager
def left_out() -> Iterator[None]:
    """Take the stored location off the scenes for a while, as it has no part in how they look."""
    texts = {scene: scene.pop(_PROPERTY) for scene in _scenes() if _PROPERTY in scene}
    try:
        yield
    finally:
        for scene, text in texts.items():
            scene[_PROPERTY] = text


def _scenes() -> list[bpy.types.Scene]:
    return [scene for scene in bpy.data.scenes if not scene.library]
