"""An SVG of bar charts for the reference scenes, on a card that suits any page colour."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from . import scenes
from .measures import PARTS
from .record import Record
from .scenes import Row
from .tables import number

_WIDTH, _MARGIN, _NAMES, _GUTTER = 920, 20, 175, 22
#: The height of a bar with its gap, and the room after the longest bar for its label.
_PITCH, _LABEL = 14, 62
_INK, _FAINT, _RULE = "#1f2328", "#59636e", "#d8dee4"
#: Okabe and Ito's, which people who are colour-blind can tell apart.
_OURS, _PEER, _GOAL = "#0072b2", "#a5adb6", "#d55e00"
_PART_COLOURS = {"starting": "#cc79a7", "sampling": "#e69f00", "solving": "#009e73"}
_PART_COLOURS["writing"] = "#56b4e9"


@dataclass(frozen=True)
class _Bars:
    """One scene's bars in one panel, in the order of the panel's key."""

    values: list[float | None]
    #: Drawn across them as a line.
    mark: float | None = None
    #: The value that fills the panel's width, if the scene has a scale of its own.
    full: float | None = None


@dataclass(frozen=True)
class _Panel:
    title: str
    colours: dict[str, str]
    rows: list[_Bars]
    unit: str = ""
    mark: str = ""


def _text(x: float, y: float, text: str, size: int = 11, fill: str = _INK, more: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}"'
    return f'<text {place} font-size="{size}" fill="{fill}"{more}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def _heading(panel: _Panel, x: float, y: float) -> Iterator[str]:
    yield _text(x, y + 12, panel.title, 13, more=' font-weight="bold"')
    key = [(name, colour, 9) for name, colour in panel.colours.items()]
    for name, colour, width in key + [(panel.mark, _GOAL, 2)] * bool(panel.mark):
        yield _box(x, y + 21, width, 9, colour)
        yield _text(x + width + 4, y + 30, name, fill=_FAINT)
        x += width + 16 + 6 * len(name)


def _bars(panel: _Panel, bars: _Bars, x: float, middle: float, width: float) -> Iterator[str]:
    longest = max(value or 0 for each in panel.rows for value in (*each.values, each.mark))
    scale = (width - _LABEL) / (bars.full or longest or 1)
    height = _PITCH * len(bars.values)
    top, mark = middle - height / 2, scale * (bars.mark or 0)
    for index, (value, colour) in enumerate(zip(bars.values, panel.colours.values(), strict=True)):
        if value is not None:
            y, length, label = top + _PITCH * index, scale * value, number(value) + panel.unit
            yield _box(x, y + 1.5, max(length, 1), _PITCH - 3, colour)
            in_the_way = length < mark < length + 7 * len(label) + 6
            yield _text(x + (mark if in_the_way else length) + 5, y + _PITCH - 3, label)
    if mark:
        yield _box(x + mark - 1, top - 3, 2, height + 6, _GOAL)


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


def _against_peers(rows: list[Row]) -> list[_Panel]:
    series = {"ProcAnim": _OURS, "Blender": _PEER}
    ratios = [_Bars([row.ratio], row.scene.goal) for row in rows]
    times = [_Bars([row.ours.get("ms_a_frame"), row.peer.get("ms_a_frame")]) for row in rows]
    memory = [_Bars([row.peak_mb, row.peer.get("peak_mb")]) for row in rows]
    return [
        _Panel("Times faster than Blender", {"Measured": _OURS}, ratios, mark="Goal"),
        _Panel("Milliseconds a frame", series, times),
        _Panel("Peak memory, MB", series, memory),
    ]


def _of_our_own(rows: list[Row]) -> list[_Panel]:
    colours = {label: _PART_COLOURS[part] for part, label in PARTS.items()}
    split = [
        _Bars([row.ours[f"{part}_s"] for part in PARTS], full=row.ours["bake_s"]) for row in rows
    ]
    growth = [
        _Bars([row.growth("ms_a_frame"), row.growth("solving_s")], 10)
        if row.tenfold
        else _Bars([None, None])
        for row in rows
    ]
    costs = {"Whole bake": _OURS, "Solving": _PART_COLOURS["solving"]}
    return [
        _Panel("Parts of a bake, which overlap", colours, split, " s"),
        _Panel("Times the cost at ten times the size", costs, growth, mark="In proportion"),
    ]


def svg(record: Record) -> str:
    """Return the chart of a run."""
    rows = scenes.rows(record.cases)
    names = [(row.scene.name, f"against {row.scene.peer_name}") for row in rows]
    upper, y = _band(names, _against_peers(rows), _MARGIN)
    baked = [row for row in scenes.once_each(rows) if "bake_s" in row.ours]
    notes = [f"{row.ours['frames']:.0f} frames in {number(row.ours['bake_s'])} s" for row in baked]
    names = [(row.scene.name, note) for row, note in zip(baked, notes, strict=True)]
    lower, y = _band(names, _of_our_own(baked), y)
    height = round(y + _MARGIN)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" role="img">',
        "<title>ProcAnim beside Blender's own solvers</title>",
        f'<rect x="0.5" y="0.5" width="{_WIDTH - 1}" height="{height - 1}" rx="8" fill="#ffffff" '
        f'stroke="{_RULE}"/>',
        *upper,
        *lower,
        _text(_MARGIN, y, record.machine, fill=_FAINT),
        "</svg>\n",
    ]
    return "\n".join(lines)
