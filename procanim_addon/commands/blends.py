"""Opens and saves the .blend files that commands name."""

from __future__ import annotations

from argparse import Namespace
from contextlib import AbstractContextManager
from pathlib import Path

import bpy

from ..blender.bake.blends import open_scene, save
from ..blender.base import file_stamps
from ..blender.pipeline.render_request import output_path
from ..core.base.errors import InputError, ProcAnimError


def opened(options: Namespace) -> AbstractContextManager[None]:
    """Open the file, and return a context in which the chosen scene is the current one."""
    if not options.blend and not bpy.data.filepath:
        raise InputError(f"Name a .blend file, as in: procanim {options.command} shot.blend")
    scene = open_scene(options.blend, options.scene, options.trust_scripts)
    return bpy.context.temp_override(scene=scene)


def new_file(options: Namespace, *suffixes: str) -> Path:
    """Return the output's path. It refuses to replace a .blend without --force."""
    path = output_path(options.output, *suffixes)
    if path.suffix.lower() == ".blend" and path.exists() and not options.force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
    file_stamps.note(path)
    return path


def save_new(path: Path) -> None:
    """Save as a `new_file`, unless someone has saved one of that name since."""
    if not file_stamps.is_unchanged(path):
        raise ProcAnimError(f"{path} was saved by someone else meanwhile. Choose another name.")
    save(path)
