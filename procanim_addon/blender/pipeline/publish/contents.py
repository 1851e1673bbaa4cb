"""What a pack takes, and the name that each file has in it.

Files under the .blend's folder keep their places. The others go under `_OUTSIDE`, in a folder that
stands for their own, so that a library still has its cache beside it, and a USD its volumes.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import bpy

from ....core.base import identity
from ....core.base.errors import about
from ....core.base.files import TEMPORARY, retry_while_held
from ....core.cache.bake_folder import Bake
from ...bake import status, storage, usd_readers
from ...base import cache_location, externals
from ...kinds import adapters
from ...scene import simulation
from ...usd.stamps import stamp_of
from .. import render_request
from . import checks

_OUTSIDE = "_outside"


@dataclass
class Contents:
    """The files of a pack. `project` is the folder of the original .blend."""

    project: Path
    #: What to copy, by its name in the pack.
    files: dict[PurePosixPath, Path] = field(default_factory=dict)
    #: The name of each bake's folder in the pack, and the simulation that it is for.
    bakes: dict[PurePosixPath, str] = field(default_factory=dict)
    #: The libraries that are taken.
    libraries: list[Path] = field(default_factory=list)
    left_out: set[Path] = field(default_factory=set)
    #: Folders whose files must stay together, and beside what the folder is beside.
    trees: set[Path] = field(default_factory=set)
    _places: dict[Path, PurePosixPath] = field(default_factory=dict)

    def name(self, path: Path) -> PurePosixPath:
        """Return the path that a file has in the pack."""
        path = Path(os.path.abspath(path))  # Without any "..", which would lead out of the pack.
        if path.is_relative_to(self.project):
            return PurePosixPath(path.relative_to(self.project).as_posix())
        top = next((place for place in reversed(path.parents) if place in self.trees), path)
        if top.parent not in self._places:
            self._places[top.parent] = self._place(top.parent)
        return self._places[top.parent] / path.relative_to(top.parent).as_posix()

    def name_of(self, external: externals.External) -> PurePosixPath:
        if external.members:  # Its folder is only where some files are.
            return self.name(external.path / "member").parent
        return self.name(external.path)

    def _place(self, folder: Path) -> PurePosixPath:
        """Return an outside folder's path in the pack.

        It is the same by any route to the folder, and reveals nothing of the artist's path.
        """
        real = Path(os.path.realpath(folder))
        for above in (real, *real.parents):
            if identity.same(above, self.project):
                return PurePosixPath(real.relative_to(above).as_posix())
        digest = hashlib.sha256(os.fsencode(os.path.normcase(real))).hexdigest()
        return PurePosixPath(_OUTSIDE, digest[:12])

    def take(self, paths: list[Path]) -> None:
        """Add these files, and note any that cannot be read as left out."""
        there = list(filter(_is_readable, paths))
        self.left_out.update(set(paths) - set(there))
        self.files.update((self.name(path), path) for path in there)

    def is_in_bake(self, path: Path) -> bool:
        return any(path.parent.name == folder.name for folder in self.bakes)


def _is_readable(path: Path) -> bool:
    try:
        if path.is_file():  # Opening a pipe would wait for ever.
            with retry_while_held(path, lambda: path.open("rb")):
                return True
    except OSError:
        pass
    return False


def bakes() -> dict[bpy.types.Object, Bake]:
    """Return the bakes to take, verified. Raise if one would render with frames missing."""
    shown, found = render_request.rendered(bpy.context.scene), {}
    for obj in filter(lambda obj: obj.users, simulation.all_simulations()):
        bake = storage.playing(obj)
        needs_no_cache = not adapters.result_of(obj).plays_from_cache or (
            usd_readers.plays(obj) and not usd_readers.problem(obj)
        )
        if bake and needs_no_cache and not status.is_whole(bake):
            continue
        if bake or obj in shown:
            with about(obj.name):
                found[obj] = checks.whole_bake(obj)[0]
    return found


def gather(original: Path) -> Contents:
    """List all that the open file uses. That file is a copy of the .blend `original`."""
    contents, libraries, named = Contents(original.parent), _libraries(), externals.all_externals()
    volumes = [
        stamp.volumes(file)
        for obj in simulation.all_simulations()
        if usd_readers.plays(obj)
        and (file := usd_readers.file_of(obj))
        and (stamp := stamp_of(file))
    ]
    physics = [blend.with_name(f"blendcache_{blend.stem}") for blend in (original, *libraries)]
    contents.trees.update(physics, (paths[0].parent for paths in volumes if paths))
    contents.trees.update(cache_location.beside(str(library)) for library in libraries)
    contents.trees.update(each.path for each in named if each.pattern)

    for obj, bake in bakes().items():
        root = storage.roots_of(obj)[0] if simulation.is_linked(obj) else None
        folder = contents.name((root or cache_location.beside(str(original))) / bake.folder.name)
        contents.bakes[folder] = obj.name
        kept = (name for name in bake.sizes() if name != "lock" and not name.endswith(TEMPORARY))
        contents.files.update((folder / name, bake.folder / name) for name in kept)
    for paths in volumes:
        contents.take(paths)
    for external in named:
        # A simulation's volume is of its bake, which may have come from another folder.
        if not contents.is_in_bake(external.path):
            contents.take(external.files())
    for cache in physics:
        contents.take([path for path in cache.rglob("*") if path.is_file()])
    contents.libraries = [path for path in libraries if path.is_file()]
    contents.left_out |= set(libraries) - set(contents.libraries)
    contents.left_out |= _unknown_files(contents, {each.path for each in named})
    return contents


def _unknown_files(contents: Contents, known: set[Path]) -> set[Path]:
    """Return the files that Blender knows the .blend to use, and that `externals` does not."""
    # The .blend holds its texts and what was appended, and only notes where they came from.
    origins = (block.library_weak_reference for block in bpy.data.user_map())
    held = {each.filepath for each in (*bpy.data.texts, *filter(None, origins))}
    used = set(map(externals.absolute, set(bpy.utils.blend_paths(local=True)) - held))
    unknown = used - known - {*contents.libraries, *contents.files.values()}
    return {path for path in unknown if path.is_file() and not contents.is_in_bake(path)}


def _libraries() -> list[Path]:
    return list(dict.fromkeys(map(externals.library_path, filter(is_a_file, bpy.data.libraries))))


def is_a_file(library: bpy.types.Library) -> bool:
    return not library.packed_file and not getattr(library, "is_archive", False)
