"""Pack for Farm. `errand` runs in the artist's Blender, and `pack` on a copy in a second one.

Files under the .blend's folder keep their places, and all others keep theirs under `_OUTSIDE`. So
a library still has its cache beside it, and a USD its volumes.
"""

from __future__ import annotations

import os
import posixpath
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import bpy

from ...core import pack_folder
from ...core.cache import Bake, Manifest
from ...core.errands import Errand
from ...core.errors import InputError, ProcAnimError, about, reason
from ...core.files import TEMPORARY, PathLike
from ...core.progress import Notifier, Progress, Reporter
from .. import blends, compat, playback, render_request, simulation, status, storage
from ..explosion import volume
from ..handlers import scratch_save
from . import checks, externals, readers, usd

_OUTSIDE = "_outside"


def errand(output: PathLike, cleanup: ExitStack) -> Errand:
    """Raises all that can be foreseen. `cleanup` takes away the copy of the open file."""
    folder = checks.output_folder(output)
    if bpy.data.filepath and folder.resolve() in Path(bpy.data.filepath).resolve().parents:
        raise InputError(f"The open file is in {folder}. Choose a folder of its own for the pack.")
    original = bpy.data.filepath or str(Path(bpy.app.tempdir, "untitled.blend"))
    pack_folder.earlier(folder, Path(original).name)
    _bakes()
    task, name = "blender.publish.packing:pack", Path(original).name
    arguments = {"output": str(folder), "original": original}
    return cleanup.enter_context(blends.errand_on_copy(task, name, arguments, bpy.context.scene))


def _bakes() -> dict[bpy.types.Object, Bake]:
    """The bakes to take, verified. One that would render with frames missing is refused."""
    shown, bakes = render_request.rendered(bpy.context.scene), {}
    for obj in filter(lambda obj: obj.users, simulation.all_simulations()):
        bake = storage.playing(obj)
        needs_no_cache = simulation.is_keyed(obj) or (
            readers.plays(obj) and not readers.problem(obj)
        )
        if bake and needs_no_cache and not status.is_whole(bake):
            continue
        if bake or obj in shown:
            with about(obj.name):
                bakes[obj] = checks.whole_bake(obj)[0]
    return bakes


@dataclass
class _Contents:
    project: Path
    #: What to copy, by its name in the pack.
    files: dict[PurePosixPath, Path] = field(default_factory=dict)
    #: The name of each bake's folder in the pack, and the simulation that it is for.
    bakes: dict[PurePosixPath, str] = field(default_factory=dict)
    #: The paths of the externals and libraries that are taken.
    taken: set[Path] = field(default_factory=set)
    left_out: set[Path] = field(default_factory=set)

    def name(self, path: Path) -> PurePosixPath:
        path = Path(os.path.abspath(path))  # Without any "..", which would lead out of the pack.
        if path.is_relative_to(self.project):
            return PurePosixPath(path.relative_to(self.project).as_posix())
        drive = "".join(filter(str.isalnum, path.anchor))
        return PurePosixPath(_OUTSIDE, drive, *path.parts[1:])

    def take(self, paths: list[Path]) -> bool:
        there = [path for path in paths if path.is_file() and os.access(path, os.R_OK)]
        self.left_out.update(set(paths) - set(there))
        self.files.update((self.name(path), path) for path in there)
        return bool(there)


def _gather(original: Path) -> _Contents:
    contents = _Contents(original.parent)
    for obj, bake in _bakes().items():
        root = storage.root_of(obj) if simulation.is_linked(obj) else None
        folder = contents.name((root or storage.root_for(str(original))) / bake.folder.name)
        contents.bakes[folder] = obj.name
        kept = (name for name in bake.sizes() if name != "lock" and not name.endswith(TEMPORARY))
        contents.files.update((folder / name, bake.folder / name) for name in kept)
    for obj in simulation.all_simulations():
        if (file := readers.file_of(obj)) and readers.plays(obj) and (stamp := usd.stamp_of(file)):
            contents.take(stamp.volumes(file))
    for external in externals.all_externals():
        # A simulation's volume is of its bake, which may have come from another folder.
        if not _is_in_bake(external.path, contents) and contents.take(external.files()):
            contents.taken.add(external.path)
    for blend in (original, *_libraries()):
        physics = blend.with_name(f"blendcache_{blend.stem}")
        contents.take([path for path in physics.rglob("*") if path.is_file()])
    for path in _libraries():
        (contents.taken if path.is_file() else contents.left_out).add(path)
    contents.left_out |= _strangers(contents)
    return contents


def _strangers(contents: _Contents) -> set[Path]:
    """Files that Blender knows the .blend to use, and that `externals` does not."""
    texts = {text.filepath for text in bpy.data.texts}  # The .blend holds what they say.
    used = set(map(externals.absolute, set(bpy.utils.blend_paths(local=True)) - texts))
    unknown = used - contents.taken - set(contents.files.values())
    return {path for path in unknown if path.is_file() and not _is_in_bake(path, contents)}


def _is_in_bake(path: Path, contents: _Contents) -> bool:
    return any(path.parent.name == folder.name for folder in contents.bakes)


def _libraries() -> list[Path]:
    on_disk = (library for library in bpy.data.libraries if _is_a_file(library))
    return list(dict.fromkeys(map(externals.library_path, on_disk)))


def _is_a_file(library: bpy.types.Library) -> bool:
    return not library.packed_file and not getattr(library, "is_archive", False)


def pack(output: str, original: str, progress: Reporter, notify: Notifier) -> str:
    """Returns the packed .blend. It opens each library in turn, so the open file is spent."""
    folder, source = Path(output), Path(original)
    for obj in _bakes():
        if status.status(obj).state == status.OUT_OF_DATE:
            notify(f"'{obj.name}' has changed since it was baked; packing the bake as it is.")
    contents = _gather(source)
    libraries = [path for path in _libraries() if path in contents.taken]
    sources = [*contents.files.values(), *libraries]
    _require_not_from(folder, sources)
    _require_no_worse(folder, source.name, contents)
    checks.require_room(folder, sum(path.stat().st_size for path in sources))

    with pack_folder.filling(folder, source.name) as unfinished:
        total = len(contents.files) + len(libraries) + 1
        for done, (name, path) in enumerate(contents.files.items()):
            progress(Progress(source.name, "packing", done, total))
            unfinished.copy(path, name)
        manifests = {}
        for name, owner in contents.bakes.items():
            with about(owner):
                manifests[name] = checks.verified(Bake(unfinished.root / name))
        for done, blend in enumerate((source, *libraries), len(contents.files)):
            progress(Progress(source.name, "packing", done, total))
            if blend != source:
                blends.open_scene(str(blend), None, False)
            name = contents.name(blend)
            moved = _move_paths(name, contents, unfinished.path(name))
            if _point_at_bakes(name, manifests) or moved or blend == source:
                _save(unfinished.path(name))
                unfinished.add(name)
            else:
                unfinished.copy(blend, name)
        unfinished.listing.left_out = sorted(map(str, contents.left_out))
    progress(Progress(source.name, "packing", total, total))
    for path in sorted(contents.left_out):
        notify(f"Not packed (missing, unreadable, or of a kind that cannot be relinked): {path}")
    if manifests and not compat.RELATIVE_IMPORT_PATHS:
        notify("Without ProcAnim, the farm needs Blender 4.5 or later to play the bakes.")
    return str(folder / source.name)


def _require_not_from(folder: Path, sources: list[Path]) -> None:
    """Replacing the earlier pack would take such a file away from the original."""
    real = folder.resolve()
    if inside := next((path for path in sources if real in path.resolve().parents), None):
        raise InputError(
            f"The shot uses {inside}, which is in the pack's folder. Choose another folder."
        )


def _require_no_worse(folder: Path, blend: str, contents: _Contents) -> None:
    before = pack_folder.earlier(folder, blend)
    for path in sorted(contents.left_out):
        if before and str(contents.name(path)) in before.files:
            raise InputError(
                f"{path} is missing, and the pack in {folder} has it. "
                "Put it back, or choose another folder."
            )


def _move_paths(blend: PurePosixPath, contents: _Contents, place: Path) -> bool:
    """Give the open file the paths that it needs as the pack's `blend`. Whether it needed any."""
    paths = [(e.owner, e.name, e.path) for e in externals.all_externals() if not e.block.library]
    paths += [
        (library, "filepath", externals.library_path(library)) for library in bpy.data.libraries
    ]
    changes = []
    for owner, attribute, path in paths:
        if path in contents.taken:
            old = getattr(owner, attribute)
            new = "//" + posixpath.relpath(f"/{contents.name(path)}", f"/{blend.parent}")
            new += "/" if old.endswith(("/", "\\")) else ""
            if new != old:
                changes.append((owner, attribute, new))
    if changes:
        # Blender looks at a path as it is set: a clip that is not there forgets its size, and a
        # physics cache would be written among the artist's files. So the file goes there first.
        _save(place)
    for change in changes:
        setattr(*change)
    return bool(changes)


def _point_at_bakes(blend: PurePosixPath, manifests: dict[PurePosixPath, Manifest]) -> bool:
    """Play the pack's copies of the open file's own bakes. Whether it has any."""
    changed = False
    for obj in simulation.all_simulations():
        folder = f"{storage.CACHE_FOLDER}/{obj.procanim.bake}"
        manifest = manifests.get(blend.parent / folder)
        if manifest and not simulation.is_linked(obj):
            obj.procanim.spare, obj.procanim.home, changed = "", "", True
            if modifier := playback.modifier_of(obj):
                storage.play(modifier, f"//{folder}", manifest)
                if not readers.plays(obj):
                    volume.follow(obj, f"//{folder}")
    return changed


def _save(path: Path) -> None:
    path.unlink(missing_ok=True)  # Or Blender would keep it as a .blend1.
    try:
        with scratch_save():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), relative_remap=False)
    except RuntimeError as error:
        raise ProcAnimError(
            f"Cannot save {path.name} in the pack. Make room. {reason(error)}"
        ) from None
