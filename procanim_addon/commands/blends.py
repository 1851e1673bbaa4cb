"""The .blend files that commands name."""

from __future__ import annotations

from argparse import Namespace
from contextlib import AbstractContextManager
from pathlib import Path

import bpy

from ..blender.blends import open_scene
from ..blender.render_request import output_path
from ..core.errors import InputError


def opened(options: Namespace) -> AbstractContextManager[None]:
    """Open the file, and return a context in which the chosen scene is the current one."""
    if not options.blend and not bpy.data.filepath:
        raise InputError(f"Name a .blend file, as in: procanim {options.command} shot.blend")
    scene = open_scene(options.blend, options.scene, options.trust_scripts)
    return bpy.context.temp_override(scene=scene)


def new_file(options: Namespace, *suffixes: str) -> Path:
    path = output_path(options.output, *suffixes)
    if path.suffix.lower() == ".blend" and path.exists() and not options.force:
        raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
    return path
