"""The commands `takes`, `clean` and `cache`."""

from __future__ import annotations

from argparse import Namespace

import bpy

from .. import api
from ..api.take_list import named
from ..blender.bake import saving
from ..blender.base import cache_location
from ..core.base.errors import InputError
from ..core.base.resources import format_size
from ..terminal import note


def _line(take: api.Take) -> str:
    frames = f"{take.frames_done} of frames {take.frame_start}-{take.frame_end}"
    users = ", ".join(blend.name for blend in take.used_by)
    use = "in use" if take.in_use else f"used by {users}" if users else "unused"
    return f"{take.name}  {take.date}  {format_size(take.size):>7}  {take.object}, {frames}, {use}"


def takes(options: Namespace) -> str:
    if options.use:
        objects = [options.object] if options.object else api.simulations()
        if len(objects) != 1:
            raise InputError("--use needs to know for which simulation. Add --object NAME.")
        api.use_take(objects[0], options.use)
        saving.save_bakes(note)
    return "\n".join(map(_line, api.takes(options.object))) or "No takes."


def cache(options: Namespace) -> str:
    if options.beside or options.folder is not None:
        api.set_cache_folder(options.folder, move=not options.no_move)
        saving.save()
    elif options.no_move:
        raise InputError("--no-move is for a change of folder. Add --folder FOLDER or --beside.")
    if problem := cache_location.problem(bpy.data.filepath):
        note(f"No bakes can be made, because {problem}")
    return str(api.cache_folder())


def clean(options: Namespace) -> str:
    listed = api.takes(options.object)
    chosen = [named(name, listed) for name in options.take]
    chosen = chosen or [take for take in listed if take.unused]
    if not chosen:
        return "No unused takes."
    lines, size = list(map(_line, chosen)), format_size(sum(take.size for take in chosen))
    if options.delete:
        api.clean_up(chosen)
        return "\n".join([*lines, f"Deleted {size}."])
    warning = "A copied or archived .blend may still use them."
    return "\n".join([*lines, f"These hold {size}. {warning} Add --delete to delete them."])
