"""The command `film`."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Any

import bpy

from .. import api
from ..blender.bake.blends import start_empty
from ..core.base.errors import InputError
from ..terminal import note


def _sound(text: str) -> dict[str, Any]:
    file, _, seconds = text.rpartition("@")
    if not file or os.path.isfile(text):
        return {"file": text}
    try:
        return {"file": file, "at": float(seconds.removesuffix("s"))}
    except ValueError:
        raise InputError(f"'{text}' is not a sound and its time, like bang.wav@2.5.") from None


def film(options: Namespace) -> str:
    if bpy.data.filepath and bpy.app.background and not bpy.data.is_dirty:
        start_empty()  # A shot that Blender was started on is then baked and saved like the rest.
    made = api.film(
        options.shots,
        options.output,
        music=options.audio,
        sounds=list(map(_sound, options.sound)),
        fade=options.fade,
        fps=options.fps,
        size=options.size,
        quality=options.quality,
        max_seconds=options.max_seconds,
        trust_scripts=options.trust_scripts,
        progress=options.progress,
        notify=note,
    )
    return str(made)
