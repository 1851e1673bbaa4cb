"""Pack for Farm. `pack_task` runs in the artist's Blender, and `pack` on a copy in a second one."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath

import bpy

from ....core.base import identity
from ....core.base.errors import InputError, about
from ....core.base.files import PathLike
from ....core.base.progress import Notifier, Progress, Reporter
from ....core.cache.bake_folder import Bake
from ....core.cache.manifest import Manifest
from ....core.pipeline import pack_folder
from ....core.runtime.tasks import Task
from ...bake import blends, storage
from ...base import compat
from . import checks, relocating
from .contents import Contents, bakes, gather


def pack_task(output: PathLike, cleanup: ExitStack) -> Task:
    """Return the task that packs, after raising every error that can be foreseen.

    `cleanup` deletes the copy of the open file.
    """
    folder = checks.output_folder(output)
    if bpy.data.filepath and _is_in(Path(bpy.data.filepath), folder):
        raise InputError(f"The open file is in {folder}. Choose a folder of its own for the pack.")
    original = bpy.data.filepath or str(Path(bpy.app.tempdir, "untitled.blend"))
    pack_folder.earlier(folder, Path(original).name)
    bakes()
    name = Path(original).name
    arguments = {"output": str(folder), "original": original}
    return cleanup.enter_context(blends.task_on_copy(pack, name, arguments, bpy.context.scene))


def pack(output: str, original: str, progress: Reporter, notify: Notifier) -> str:
    """Fill the pack's folder, and return the packed .blend.

    It opens each library in turn, so the open file is gone afterwards.
    """
    folder, source = Path(output), Path(original)
    for obj in bakes():
        checks.say_if_stale(obj, "packing", notify)
    storage.make_portable()
    contents = gather(source)
    sources = [*contents.files.values(), *contents.libraries]
    _require_not_from(folder, sources)
    _require_no_worse(folder, source.name, contents)
    checks.require_room(folder, sum(path.stat().st_size for path in sources))

    with pack_folder.filling(folder, source.name) as unfinished:
        total = len(sources) + 1
        for done, (name, path) in enumerate(contents.files.items()):
            progress(Progress(source.name, "packing", done, total))
            unfinished.copy(path, name)
        manifests = {}
        for name, owner in contents.bakes.items():
            with about(owner):
                manifests[name] = _finish_bake(unfinished, name)
        for done, blend in enumerate((source, *contents.libraries), len(contents.files)):
            progress(Progress(source.name, "packing", done, total))
            if blend != source:
                blends.open_scene(str(blend), None, False)
            name = contents.name(blend)
            relocating.save(name, unfinished.path(name), contents, manifests, notify)
            unfinished.add(name)
        unfinished.listing.left_out = sorted(str(contents.name(p)) for p in contents.left_out)
    progress(Progress(source.name, "packing", total, total))
    for path in sorted(contents.left_out):
        notify(f"Not packed (missing, unreadable, or of a kind that cannot be relinked): {path}")
    if manifests and not compat.RELATIVE_IMPORT_PATHS:
        notify("Without ProcAnim, the farm needs Blender 4.5 or later to play the bakes.")
    return str(folder / source.name)


def _finish_bake(unfinished: pack_folder.Unfinished, folder: PurePosixPath) -> Manifest:
    """Verify a bake's copy, and leave in it only the name of the .blend that made it."""
    bake = Bake(unfinished.root / folder)
    manifest = checks.verified(bake)
    maker = PurePosixPath(manifest.blend.replace("\\", "/")).name
    bake.save_manifest(replace(manifest, blend=maker))
    for path in bake.folder.glob("bake.json*"):
        unfinished.add(folder / path.name)
    return manifest


def _is_in(path: Path, folder: Path) -> bool:
    """Return whether the file is in the folder, or is reached by a link that is."""
    return identity.is_inside(path, folder) or identity.is_inside(path.parent, folder)


def _require_not_from(folder: Path, sources: list[Path]) -> None:
    """Refuse a source in the pack's folder, which replacing the earlier pack would delete."""
    # One look for each folder, as a bake has thousands of files.
    plain = {path.parent: path for path in sources if not os.path.islink(path)}
    for path in (*plain.values(), *filter(os.path.islink, sources)):
        if _is_in(path, folder):
            raise InputError(
                f"The shot uses {path}, which is in the pack's folder. Choose another folder."
            )


def _require_no_worse(folder: Path, blend: str, contents: Contents) -> None:
    """Refuse to replace a pack that has a file which is now missing.

    Files are compared by name, since a folder that is gone may get another path in the pack.
    """
    before = pack_folder.earlier(folder, blend)
    staying = {*contents.files, *map(contents.name, contents.libraries)}
    going = {
        path.name for path in set(map(PurePosixPath, before.files if before else ())) - staying
    }
    for path in sorted(contents.left_out):
        if path.name in going:
            raise InputError(
                f"{path} is missing, and the pack in {folder} has it. "
                "Put it back, or choose another folder."
            )
