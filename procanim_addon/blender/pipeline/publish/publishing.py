"""Publishing several simulations: the checks, the writing, and the switch to playing from USD."""

from __future__ import annotations

from pathlib import Path

import bpy

from ....core.base.errors import InputError, about
from ....core.base.files import PathLike
from ....core.base.progress import Notifier, Reporter
from ...bake import storage, usd_readers
from ...base import compat
from ...kinds import adapters
from ...scene import simulation
from ...usd import library
from ...usd.stamps import stamp_of
from . import checks, usd_files


def plans(
    targets: list[bpy.types.Object], output: PathLike | None, play: bool
) -> list[usd_files.Plan]:
    """Plan every simulation's file, and raise every error that can be foreseen."""
    library.require()
    if play and not compat.RELATIVE_IMPORT_PATHS:
        raise InputError("Playing from USD needs Blender 4.5 or later. Publish without it.")
    if not targets:
        raise InputError("There is no ProcAnim simulation to publish. Add one and bake it.")
    if output is None and not bpy.data.filepath:
        raise InputError("The USD goes beside the .blend file. Save that, or name a folder.")
    default = f"//{Path(bpy.data.filepath).stem}_usd"
    folder, planned = checks.output_folder(default if output is None else output), []
    for obj in targets:
        with about(obj.name):
            planned.append(usd_files.plan(obj, folder, play))
    checks.require_room(folder, sum(plan.disk for plan in planned))
    return planned


def write(
    plan: usd_files.Plan,
    play: bool,
    progress: Reporter,
    notify: Notifier,
    leave_at: Path | None = None,
) -> None:
    """Write one USD. With `leave_at` it is left there, for `put_in_place` in another Blender."""
    name, unfinished = plan.obj.name, leave_at or usd_files.unfinished_name(plan.file)
    checks.say_if_stale(plan.obj, "publishing", notify)
    if play and not plan.play and adapters.result_of(plan.obj).plays_from_cache:
        notify(f"'{name}' is linked, so it goes on playing as its own file says.")
    with about(name):
        usd_files.write(plan, unfinished, progress)
    if not leave_at:
        put_in_place(unfinished, plan.file)


def put_in_place(unfinished: Path, file: Path) -> None:
    """Replace `file`, and reload the simulations that play from it."""
    usd_files.put_in_place(unfinished, file)
    for obj in simulation.all_simulations():
        if usd_readers.is_given(obj, file):  # If it holds another bake now, the cache plays.
            storage.relink(obj)


def play(obj: bpy.types.Object, file: Path) -> None:
    """Play from a file that has just been published."""
    with about(obj.name):
        bake, manifest = checks.whole_bake(obj)
        stamp = stamp_of(file)
        if stamp is None or stamp.bake != bake.folder.name:
            raise InputError("it was baked again meanwhile, so it plays from its cache.")
        usd_readers.attach(obj, file, manifest)
        storage.relink(obj)


def write_in_copy(
    names: list[str],
    output: str,
    play: bool,
    leave_at: dict[str, str],
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Write the USD files in a second Blender. `names` are full ones, with their libraries.

    `leave_at` says, by file name, where to leave each USD that the first Blender has open.
    """
    by_name = {obj.name_full: obj for obj in simulation.all_simulations()}
    for plan in plans([by_name[name] for name in names], output, play):
        place = leave_at.get(plan.file.name)
        write(plan, play, progress, notify, Path(place) if place else None)
