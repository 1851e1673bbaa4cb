"""The contact sheet and the side-by-side video: one grid of labelled cells, still or moving."""

from __future__ import annotations

import math
import secrets
import shutil
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ....core.base import files
from ....core.base.progress import Notifier, Progress, Reporter, TimeEstimator
from ....core.pipeline.wedge import pictures, record
from ....core.pipeline.wedge.plan import Plan
from ....core.pipeline.wedge.record import Variant, Wedge
from ....core.pipeline.wedge.variant_folder import VariantFolder
from .. import video
from .lettering import Lettering, lettering

_PAPER, _CELL, _BADGE = (0.07, 0.07, 0.08), (0.16, 0.16, 0.18), (1.0, 0.74, 0.2)
_INK, _FAINT, _ALERT = (1.0, 1.0, 1.0), (0.72, 0.72, 0.75), (1.0, 0.5, 0.45)
#: Tiny pictures still get a cell that their labels fit in.
_MIN_WIDTH = 240
#: Many players refuse a video beyond 4K, and a sheet has to fit in memory.
_MAX_VIDEO_SIZE, _MAX_SHEET_SIZE = (3840, 2160), (6000, 6000)
#: Small pictures under each large one, and frames among which the large one is chosen.
_MOMENTS, _CANDIDATES = 3, 6
_SCRATCH = ".procanim-unfinished-"


class _Grid:
    """The layout of the cells: each is a heading, a picture, and a strip of small pictures."""

    def __init__(
        self, plan: Plan, variants: list[Variant], max_size: tuple[int, int], moments: int
    ) -> None:
        self.plan, self.variants, self.moments = plan, variants, moments
        self.columns = pictures.columns([len(values) for values in plan.vary.values()])
        self.rows = math.ceil(len(variants) / self.columns)
        self._measure(max(plan.width, _MIN_WIDTH))
        while (self.size[0] > max_size[0] or self.size[1] > max_size[1]) and self.width > 48:
            self._measure(int(self.width * 0.95))

    def _measure(self, width: int) -> None:
        self.width, self.height = width, max(round(width * self.plan.height / self.plan.width), 8)
        self.font = max(round(width / 20), 12 if width >= _MIN_WIDTH else 9)
        self.gap, self.line = max(self.font // 3, 2), round(self.font * 1.3)
        self.heading = max(len(self.plan.vary), 1) * self.line + 2 * self.gap
        self.title = self.line + 2 * self.gap
        self.strip = self.height // _MOMENTS + 2 if self.moments else 0
        self.step = width + self.gap, self.heading + self.height + self.strip + self.gap
        size = self.gap + self.columns * self.step[0], self.title + self.rows * self.step[1]
        self.size = size[0] + size[0] % 2, size[1] + size[1] % 2  # As H.264 needs.

    def _corner(self, variant: Variant) -> tuple[int, int]:
        row, column = divmod(variant.number - 1, self.columns)
        return self.gap + column * self.step[0], self.title + row * self.step[1]

    def labelled(self, letters: Lettering) -> np.ndarray:
        """Return a canvas with all that is the same in every frame."""
        canvas = np.full((self.size[1], self.size[0], 3), _PAPER, np.float32)
        for variant in self.variants:
            left, top = self._corner(variant)
            canvas[top : top + self.step[1] - self.gap, left : left + self.width] = _CELL
            large = min(round(self.heading * 0.7), 2 * self.font)
            badge = round(large * (0.7 + 0.6 * len(str(len(self.variants)))))
            canvas[top : top + self.heading, left : left + badge] = _BADGE
            number = letters.line(str(variant.number), large, badge)
            middle = (badge - number.shape[1]) // 2, max(self.heading - number.shape[0], 0) // 2
            pictures.paint(canvas, left + middle[0], top + middle[1], number, _PAPER)
            indent = badge + 2 * self.gap
            for index, caption in enumerate(variant.captions):
                mask = letters.line(caption, self.font, self.width - indent - self.gap)
                pictures.paint(
                    canvas, left + indent, top + self.gap + index * self.line, mask, _INK
                )
            self._explain(canvas, letters, variant)
        return canvas

    def _explain(self, canvas: np.ndarray, letters: Lettering, variant: Variant) -> None:
        """Draw a failed variant's error in its cell."""
        (left, top), margin = self._corner(variant), 2 * self.gap
        max_lines = max((self.height + self.strip - margin) // self.line, 1)
        lines = textwrap.wrap(variant.error, 42, max_lines=max_lines, placeholder="…")
        for index, line in enumerate(lines):
            mask = letters.line(line, round(self.font * 0.8), self.width - 2 * margin)
            down = top + self.heading + margin + index * self.line
            pictures.paint(canvas, left + margin, down, mask, _ALERT)

    def draw_title(self, canvas: np.ndarray, letters: Lettering, name: str, when: str) -> None:
        size, room = round(self.font * 0.8), self.size[0] - 4 * self.gap
        right = letters.line(when, size, room * 2 // 3)
        left = letters.line(name, size, max(room // 2, room - right.shape[1] - 4 * self.font))
        pictures.paint(canvas, self.gap, 3 * self.gap // 2, left, _FAINT)
        across = self.size[0] - self.gap - right.shape[1]
        canvas[: self.title, across - 2 * self.gap :] = _PAPER
        pictures.paint(canvas, across, 3 * self.gap // 2, right, _FAINT)

    def show(self, canvas: np.ndarray, frame: int, moment: int | None = None) -> None:
        """Draw every variant's frame: large, or at index `moment` of its strip."""
        left, top, width, height = 0, self.heading, self.width, self.height
        if moment is not None:
            left, right = ((self.width + 2) * n // _MOMENTS for n in (moment, moment + 1))
            top, width, height = top + height + 2, right - left - 2, self.strip - 2
        for variant in (variant for variant in self.variants if not variant.error):
            x, y = np.add(self._corner(variant), (left, top))
            picture = _picture(self.plan, variant, frame)
            canvas[y : y + height, x : x + width] = pictures.resized(picture, width, height)


def _picture(plan: Plan, variant: Variant, frame: int) -> np.ndarray:
    rgba = video.pixels(VariantFolder(plan, variant.blend).frame(frame))[::-1]
    alpha = rgba[..., 3:]
    return rgba[..., :3] * alpha + np.array(_CELL, np.float32) * (1 - alpha)


def _save(canvas: np.ndarray, path: Path) -> None:
    image = bpy.data.images.new("ProcAnim Wedge", canvas.shape[1], canvas.shape[0])
    try:
        rgba = np.dstack([canvas[::-1], np.ones(canvas.shape[:2], np.float32)])
        image.pixels.foreach_set(rgba.ravel())
        image.file_format = "PNG"
        image.save(filepath=str(path))
    finally:
        bpy.data.images.remove(image)


def _difference(plan: Plan, variants: list[Variant], frame: int) -> float:
    """Return how much the variants differ from each other in a frame."""
    small = [pictures.resized(_picture(plan, variant, frame), 64, 64) for variant in variants]
    return float(np.abs(np.diff(small, axis=0)).sum())


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder inside `folder`.

    Not a TemporaryDirectory: on Windows, what is moved out of one stays private to its owner.
    """
    for left_by_a_killed_run in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
    scratch = folder / f"{_SCRATCH}{secrets.token_hex(4)}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def compose(
    plan: Plan,
    variants: list[Variant],
    progress: Reporter,
    notify: Notifier,
) -> None:
    """Write the sheet, the video and wedge.json. The earlier ones stay until these are whole."""
    scene, folder = bpy.context.scene, Path(plan.folder)
    good = [variant for variant in variants if not variant.error]
    differences = {n: _difference(plan, good, n) for n in pictures.spread(plan.frames, _CANDIDATES)}
    # The last frame would often be the worst choice: a fire is out by then, and cloth at rest.
    best_frame = max(reversed(differences), key=differences.__getitem__)
    if len(good) > 1 and not differences[best_frame]:
        notify("All variants look the same. Does the camera see what those settings change?")
    source = Path(plan.source) if plan.source else None
    name = source.name if source else scene.name
    name += "".join(f",  {target} = {value}" for target, value in plan.settings.items())

    with lettering(scene) as letters, _scratch_in(folder) as scratch:
        moments = pictures.spread(plan.frames, _MOMENTS) if len(plan.frames) > 1 else []
        grid = _Grid(plan, variants, _MAX_SHEET_SIZE, len(moments))
        canvas = grid.labelled(letters)
        below = f"; small: {', '.join(map(str, moments))}" if moments else ""
        grid.draw_title(canvas, letters, name, f"Frame {best_frame}{below}")
        grid.show(canvas, best_frame)
        for place, frame in enumerate(moments):
            grid.show(canvas, frame, place)
        _save(canvas, scratch / record.SHEET)

        grid, estimator, total = (
            _Grid(plan, variants, _MAX_VIDEO_SIZE, 0),
            TimeEstimator(),
            len(plan.frames),
        )
        labelled, stills = grid.labelled(letters), [scratch / f"{n}.png" for n in range(total)]
        for done, frame in enumerate(plan.frames):
            progress(Progress(record.VIDEO, "rendering", done, total, estimator.left(done, total)))
            canvas = labelled.copy()
            grid.draw_title(canvas, letters, name, f"Frame {frame}")
            grid.show(canvas, frame)
            _save(canvas, stills[done])
        video.encode(stills, scene, scratch / record.VIDEO, square_pixels=True)
        progress(Progress(record.VIDEO, "rendering", total, total))

        held = []
        for file in (record.SHEET, record.VIDEO):
            try:
                files.deliver(scratch / file, folder / file)
            except files.InUse as error:  # A viewer has it open, which must not cost the rest.
                held.append(str(error))
        shown = [
            v if v.error else replace(v, picture=VariantFolder(plan, v.blend).frame(best_frame))
            for v in variants
        ]
        frames = plan.frame_start, plan.frame_end
        record.write(Wedge(folder, source, scene.name, frames, plan.settings, shown))
        if held:
            raise files.InUse(" ".join(held))
