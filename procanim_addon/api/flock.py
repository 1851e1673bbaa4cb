"""A flock's leader."""

from __future__ import annotations

import os

import bpy

from ..blender.base.paths import located
from ..blender.kinds.flock.leader import new_leader
from ..core.base.files import PathLike
from ..core.base.progress import Notifier, say
from ..core.solvers.flock.leader_file import read_leader


def import_leader(
    path: PathLike, loops: int = 1, up: str = "z", notify: Notifier = say
) -> bpy.types.Object:
    """Read a leader file and return a new empty keyed along it from the scene's first frame.

    `notify` is told of anything that had to be assumed, such as how an open path was closed.
    """
    leader_path = read_leader(located(os.fspath(path)), up)
    leader = new_leader(leader_path, loops, bpy.context.scene, "Leader")
    for note in leader_path.notes:
        notify(note)
    return leader
