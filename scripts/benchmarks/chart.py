"""An SVG of bar charts for the reference scenes, on a card that suits any page colour."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from . import scenes, tables
from .record import Record
from .typesetting import number
from .work.model import CORES

_WIDTH, _MARGIN, _NAMES, _GUTTER = 920, 20, 200, 22
#: The height of a bar with its gap, and the room after the longest bar for its label.
_PITCH, _LABEL = 14, 62
_INK, _FAINT, _RULE = "#1f2328", "#59636e", "#d8dee4"
#: Okabe and Ito's, which people who are colour-blind can tell apart.
_OURS, _PEER, _PROJECTED = "#0072b2", "#a5adb6", ("#e69f00", "#d55e00", "#cc79a7")
#: Of the projections, those with work enough for many cores.
_CHARTED = [f"cores_{case}" for case in scenes.LARGE if f"cores_{case}" in scenes.PROJECTED]


@dataclass(frozen=True)
class _Panel:
    title: str
    colours: dict[str, str]
    #: Each scene's values, in the order of the colours.
    rows: list[list[float]]


def _text(x: float, y: float, text: str, size: int = 11, fill: str = _INK, more: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}"'
    return f'<text {place} font-size="{size}" fill="{fill}"{more}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def _heading(panel: _Panel, x: float, y: float) -> Iterator[str]:
    yield _text(x, y + 12, panel.title, 13, more=' font-weight="bold"')
    for name, colour in panel.colours.items():
        yield _box(x, y + 21, 9, 9, colour)
        yield _text(x + 13, y + 30, name, fill=_FAINT)
        x += 25 + 6 * len(name)


def _bars(panel: _Panel, row: list[float], x: float, middle: float, width: float) -> Iterator[str]:
    longest = max((value for each in panel.rows for value in each if value > 0), default=1)
    scale, top = (width - _LABEL) / longest, middle - _PITCH * len(row) / 2
    for index, (value, colour) in enumerate(zip(row, panel.colours.values(), strict=True)):
        if not math.isnan(value):
            y = top + _PITCH * index
            yield _box(x, y + 1.5, max(scale * value, 1), _PITCH - 3, colour)
            yield _text(x + scale * value + 5, y + _PITCH - 3, number(value))


_Band = tuple[list[tuple[str, str]], list[_Panel]]


def _band(names: list[tuple[str, str]], panels: list[_Panel], y: float) -> tuple[list[str], float]:
    """Return the SVG of side-by-side panels that share their rows, and the y at which they end."""
    width = (_WIDTH - 2 * _MARGIN - _NAMES + _GUTTER) / len(panels)
    lefts = [_MARGIN + _NAMES + width * index for index in range(len(panels))]
    shapes = [s for panel, x in zip(panels, lefts, strict=True) for s in _heading(panel, x, y)]
    y, height = y + 40, 12 + _PITCH * max(len(panel.colours) for panel in panels)
    for index, (name, note) in enumerate(names):
        middle = y + height / 2
        shapes.append(_box(_MARGIN, y, _WIDTH - 2 * _MARGIN, 1, _RULE))
        shapes.append(_text(_MARGIN, middle - 2, name, 12))
        shapes.append(_text(_MARGIN, middle + 12, note, fill=_FAINT))
        for panel, x in zip(panels, lefts, strict=True):
            shapes += _bars(panel, panel.rows[index], x, middle, width - _GUTTER)
        y += height
    return shapes, y + _MARGIN


def _against_peers(record: Record) -> _Band:
    f, series = record.figure, {"ProcAnim": _OURS, "The peer": _PEER}
    listed = [scene for scene in scenes.PEERED if tables.ratio(f, scene) > 0]
    names = [
        (s.name, f"{number(f(s.ours, 'frames'))} frames, against {s.peer_name}") for s in listed
    ]
    times = [[tables.seconds(f, s.ours), tables.seconds(f, s.peer)] for s in listed]
    memory = [[tables.peak(f, s.ours), f(s.peer, "peak_mb")] for s in listed]
    ratios = [[tables.ratio(f, scene)] for scene in listed]
    return names, [
        _Panel("Times faster", {"Measured": _OURS}, ratios),
        _Panel("Whole bake, s", series, times),
        _Panel("Peak memory, MB", series, memory),
    ]


def _on_more_cores(record: Record) -> _Band:
    f, cases = record.figure, [case for case in _CHARTED if case in record.cases]
    names = [(scenes.PROJECTED[case].name, f"{number(f(case, 'frames'))} frames") for case in cases]
    paths = [[100 * f(case, "path_s") / f(case, "work_s")] for case in cases]
    gains = [[f(c, "work_s") / f(c, f"projected_{n}_s") for n in CORES] for c in cases]
    many = {f"{cores} cores": colour for cores, colour in zip(CORES, _PROJECTED, strict=True)}
    return names, [
        _Panel("Critical path, % of the work", {f"{max(CORES)} threads": _OURS}, paths),
        _Panel("Against one core: a projection only", many, gains),
    ]


def svg(record: Record) -> str:
    """Return the chart of a run."""
    shapes, y = [], float(_MARGIN)
    for names, panels in (_against_peers(record), _on_more_cores(record)):
        if names:
            band, y = _band(names, panels, y)
            shapes += band
    cases = [*(scene.ours for scene in scenes.PEERED), *_CHARTED]
    for machine in dict.fromkeys(filter(None, map(record.machines.get, cases))):
        shapes.append(_text(_MARGIN, y, machine, fill=_FAINT))
        y += _PITCH
    height = round(y + _MARGIN - _PITCH)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" role="img">',
        "<title>ProcAnim beside Blender's own solvers</title>",
        f'<rect x="0.5" y="0.5" width="{_WIDTH - 1}" height="{height - 1}" rx="8" fill="#ffffff" '
        f'stroke="{_RULE}"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)
