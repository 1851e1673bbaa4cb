"""What each command of `cli` does. Each returns the text to print."""

from __future__ import annotations

import importlib
from argparse import Namespace
from contextlib import closing, nullcontext

import bpy

from .. import register
from ..terminal import ProgressLine, quiet_blender
from .blends import opened

#: Each command is the function of its own name in one of these modules.
_MODULES = {
    **dict.fromkeys(("presets", "info"), "reports"),
    **dict.fromkeys(("demo", "new", "flock"), "staging"),
    **dict.fromkeys(("bake", "render", "prepare"), "batch"),
    **dict.fromkeys(("publish", "pack"), "publishing"),
    **dict.fromkeys(("takes", "clean", "cache"), "takes"),
    "wedge": "wedges",
    "film": "films",
    "showreel": "reel",
}


def execute(options: Namespace) -> None:
    if not hasattr(bpy.types.Object, "procanim"):
        register()
    module = importlib.import_module(f".{_MODULES[options.command]}", __package__)
    with (
        quiet_blender(),
        closing(ProgressLine()) as options.progress,
        opened(options) if "blend" in options else nullcontext(),
    ):
        text = getattr(module, options.command)(options)
    print(text, flush=True)
