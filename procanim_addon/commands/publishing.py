"""The commands `publish` and `pack`."""

from __future__ import annotations

from argparse import Namespace

import bpy

from .. import api
from ..blender.blends import save
from ..blender.publish import readers
from ..terminal import note


def publish(options: Namespace) -> str:
    def playing() -> list[bool]:
        return [readers.plays(obj) for obj in api.simulations()]

    before = playing()
    files = api.publish(options.object, options.output, options.play, options.progress, note)
    lines = [f"Wrote {file}" for file in files]
    if options.play or playing() != before:
        save(bpy.data.filepath)
        lines.append(f"Saved {bpy.data.filepath}")
    return "\n".join(lines)


def pack(options: Namespace) -> str:
    return f"Packed {api.pack(options.output, options.progress, note)}"
