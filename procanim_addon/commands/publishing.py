"""The commands `publish` and `pack`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import bpy

from .. import api
from ..blender.bake import saving, usd_readers
from ..blender.scene import simulation
from ..terminal import note


def publish(options: Namespace) -> str:
    def playing() -> list[tuple[bool, Path | None]]:
        return [
            (usd_readers.plays(obj), usd_readers.file_of(obj))
            for obj in simulation.all_simulations()
        ]

    before = playing()
    files = api.publish(options.object, options.output, options.play, options.progress, note)
    lines = [f"Wrote {file}" for file in files]
    if playing() != before:
        saving.save()
        lines.append(f"Saved {bpy.data.filepath}")
    return "\n".join(lines)


def pack(options: Namespace) -> str:
    return f"Packed {api.pack(options.output, options.progress, note)}"
