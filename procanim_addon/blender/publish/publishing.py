"""Publishing several simulations: the checks, the writing, and the switch to playing from USD."""

from __future__ import annotations

from pathlib import Path

import bpy

from ...core.errors import InputError, about
from ...core.files import PathLike
from ...core.progress import Notifier, Reporter
from .. import compat, simulation, status, storage
from . import checks, export, readers, usd


def plans(
    targets: list[bpy.types.Object], output: PathLike | None, play: bool
) -> list[export.Plan]:
    """Raises all that can be foreseen, for every simulation."""
    usd.require()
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
            planned.append(export.plan(obj, folder, play))
    checks.require_room(folder, sum(plan.disk for plan in planned))
    return planned


def write(planned: list[export.Plan], play: bool, progress: Reporter, notify: Notifier) -> None:
    for plan in planned:
        name = plan.obj.name
        if status.status(plan.obj).state == status.OUT_OF_DATE:
            notify(f"'{name}' has changed since it was baked; publishing the bake as it is.")
        if play and not plan.play and not simulation.is_keyed(plan.obj):
            notify(f"'{name}' is linked, so it goes on playing as its own file says.")
        with about(name):
            export.write(plan, progress)


def play(obj: bpy.types.Object, file: Path) -> None:
    """Play from a file that has just been published."""
    with about(obj.name):
        bake, manifest = checks.whole_bake(obj)
        stamp = usd.stamp_of(file)
        if stamp is None or stamp.bake != bake.folder.name:
            raise InputError("it was baked again meanwhile, so it plays from its cache.")
        readers.attach(obj, file, manifest)
        storage.relink(obj)


def as_errand(
    names: list[str], output: str, play: bool, progress: Reporter, notify: Notifier
) -> None:
    """The writing, for a second Blender. `names` are full ones, which tell libraries apart."""
    by_name = {obj.name_full: obj for obj in simulation.all_simulations()}
    write(plans([by_name[name] for name in names], output, play), play, progress, notify)
