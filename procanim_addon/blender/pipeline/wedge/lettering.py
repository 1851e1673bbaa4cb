"""Renders lines of text as masks with the sequencer, which needs no window in any Blender."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np

from ...base import compat, interrupts
from ...base.overrides import set_format
from ...base.scratch import temporary_scene
from .. import video

#: A line shrinks to this fraction of its size at most. Beyond that it is cut short.
_MIN_SCALE = 0.6


class Lettering:
    def __init__(self, scene: bpy.types.Scene, scratch: Path) -> None:
        self._scene, self._scratch = scene, scratch
        self._masks: dict[tuple[str, int], np.ndarray] = {}
        scene.frame_start = scene.frame_end = scene.frame_current = 1
        self._strip = compat.strips(scene).new_effect("text", "TEXT", 1, 1, **_until(scene, 2))
        self._strip.wrap_width, self._strip.location = 0, (0.5, 0.5)
        font = Path(bpy.utils.system_resource("DATAFILES", path="fonts"), "Inter.woff2")
        if font.exists():  # Before 4.4 the default is a wide monospace.
            self._strip.font = bpy.data.fonts.load(str(font), check_existing=True)
        scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
        set_format(scene.render.image_settings, "PNG", color_mode="RGBA", compression=0)

    def line(self, text: str, size: int, room: int) -> np.ndarray:
        """Return a 0-1 mask of (height, width), top row first, at most `room` pixels wide."""
        mask, room = self._mask(text, size), max(room, 1)
        if mask.shape[1] > room:
            size = int(size * max(room / mask.shape[1], _MIN_SCALE))
        while (mask := self._mask(text, size)).shape[1] > room and len(text) > 2:
            text = text[: min(len(text) * room // mask.shape[1], len(text) - 2)] + "…"
        return mask

    def _mask(self, text: str, size: int) -> np.ndarray:
        if (text, size) not in self._masks:
            # Between two bars, by which every line gets the same height and baseline.
            self._strip.text, self._strip.font_size = f"|  {text[:160]}  |", size
            render = self._scene.render
            render.resolution_x, render.resolution_y = size * (len(text[:160]) + 6), 3 * size
            render.filepath = str(self._scratch)
            # Blender renders a still at the frame of the context's scene, whichever it is given.
            with bpy.context.temp_override(scene=self._scene):
                interrupts.render(write_still=True)
            self._masks[text, size] = _between_bars(video.pixels(self._scratch)[::-1, :, 3], size)
        return self._masks[text, size]


def _until(scene: bpy.types.Scene, frame: int) -> dict[str, int]:
    takes = compat.strips(scene).bl_rna.functions["new_effect"].parameters
    return {"length": frame - 1} if "length" in takes else {"frame_end": frame}


def _between_bars(ink: np.ndarray, size: int) -> np.ndarray:
    """Crop a rendered line to the text between its two bars, at the height of the bars."""
    inked, bar = np.flatnonzero(ink.any(axis=0)), size // 3
    rows = np.flatnonzero(ink[:, : inked[0] + bar].any(axis=1))
    inner = inked[(inked > inked[0] + bar) & (inked < inked[-1] - bar)]
    return ink[rows[0] : rows[-1] + 1, inner[0] : inner[-1] + 1] if len(inner) else ink[:1, :1]


@contextmanager
def lettering(like: bpy.types.Scene) -> Iterator[Lettering]:
    with temporary_scene(like) as scene, tempfile.TemporaryDirectory() as folder:
        yield Lettering(scene, Path(folder, "line.png"))
