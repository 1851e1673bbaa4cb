"""A run's figures as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from . import (
    clothes,
    crowd,
    curves,
    emitter,
    flock,
    gas,
    grains,
    live,
    motion,
    sampling,
    scenes,
    scrubbing,
    short,
    smoke,
    springs,
)
from .measures import PARTS, Figures
from .record import Record
from .scenes import Row


def number(value: float | None) -> str:
    """Format a figure with no more digits than a timing supports."""
    if value is None:
        return "–"  # noqa: RUF001
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 0.995 else 2}f}"


def _table(title: str, head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    top, *body = [list(head), *map(list, rows)]
    lines = [f"| {' | '.join(cells)} |" for cells in (top, *body)]
    lines.insert(1, "|---" * len(top) + "|")
    return f"## {title}\n\n" + "\n".join(lines) if body else ""


def _frames(figures: Figures) -> str:
    return f"{figures['frames']:.0f}" if figures else number(None)


def _against_peers(rows: list[Row]) -> str:
    head = ["Scene", "Peer", "Ours, ms a frame", "Peer, ms a frame", "Times faster", "Goal"]
    head += ["Peak MB: ours / peer", "Frames: ours / peer"]
    cells = (
        (
            row.scene.name,
            row.scene.peer_name,
            number(row.ours.get("ms_a_frame")),
            number(row.peer.get("ms_a_frame")),
            f"**{number(row.ratio)}**",
            str(row.scene.goal or ""),
            f"{number(row.peak_mb)} / {number(row.peer.get('peak_mb'))}",
            f"{_frames(row.ours)} / {_frames(row.peer)}",
        )
        for row in rows
        if row.ours or row.peer
    )
    return _table("Against Blender's solvers", head, cells)


def _short(cases: dict[str, Figures]) -> str:
    head = "Scene", "Frames", "Ours, s", "Peer, s", "Times faster"
    cells = []
    for key, shot in short.SHOTS.items():
        ours, peer = (cases.get(f"{side}short_{key}") for side in ("", "blender_"))
        if ours:
            ratio = peer and peer["ms_a_frame"] / ours["ms_a_frame"]
            times = (each and each["ms_a_frame"] * each["frames"] / 1000 for each in (ours, peer))
            cells.append([shot.name, _frames(ours), *map(number, times), f"**{number(ratio)}**"])
    return _table("Short shots", head, cells)


def _split(rows: list[Row]) -> str:
    head = ["Scene", "Whole bake, s", *(f"{label}, s" for label in PARTS.values())]
    head += ["Worker's peak, MB", "Cache, MB"]
    figures = ["bake_s", *(f"{part}_s" for part in PARTS), "peak_mb", "cache_mb"]
    cells = (
        (row.scene.name, *(number(row.ours[figure]) for figure in figures))
        for row in scenes.once_each(rows)
        if "bake_s" in row.ours
    )
    return _table("Where a bake's time goes", head, cells)


def _tenfold(rows: list[Row]) -> str:
    head = ["Scene", "Ten times", "Frames of each", "ms a frame: small / large"]
    head += ["Times the cost", "The same for solving alone", "Worker's peak, MB"]
    cells = (
        (
            row.scene.name,
            row.scene.tenfold_size,
            _frames(row.tenfold),
            " / ".join(number(row.tenfold[f"{size}_ms_a_frame"]) for size in ("small", "large")),
            f"**{number(row.growth('ms_a_frame'))}**",
            number(row.growth("solving_s")),
            number(row.tenfold["large_peak_mb"]),
        )
        for row in scenes.once_each(rows)
        if row.tenfold
    )
    return _table("At ten times the size", head, cells)


def _with_prefix(cases: dict[str, Figures], prefix: str) -> Iterator[tuple[str, Figures]]:
    return ((f"`{n.removeprefix(prefix)}`", f) for n, f in cases.items() if n.startswith(prefix))


def _scrubbing(cases: dict[str, Figures]) -> str:
    def cell(ms: float) -> str:
        return number(ms) if ms <= scrubbing.GOAL_MS else f"**{number(ms)}**"

    head = "Preset", "Nodes, median frame", "Nodes, worst", "Scene, median frame", "Scene, worst"
    columns = "nodes_median_ms", "nodes_worst_ms", "median_ms", "worst_ms"
    cells = (
        (name, *(cell(figures[column]) for column in columns))
        for name, figures in _with_prefix(cases, scrubbing.PREFIX)
    )
    return _table("Scrubbing, in ms; bold is under 24 fps", head, cells)


def _sampling(cases: dict[str, Figures]) -> str:
    head = "Scene", "Alone", "Beside heavy objects", "Redrawing those", "One frame of those"
    columns = "alone_ms", "beside_ms", "redrawing_ms", "heavy_frame_ms"
    cells = (
        (name, *(number(figures[column]) for column in columns))
        for name, figures in _with_prefix(cases, sampling.PREFIX)
    )
    return _table("Blender's side of a bake, in ms", head, cells)


def _others(cases: dict[str, Figures]) -> str:
    kinds = flock, emitter, grains, springs, clothes, gas, smoke, crowd
    subjects = *kinds, motion, curves, live, sampling
    lines = [f"- {line}" for subject in subjects for line in subject.comparisons(cases)]
    return "## Other comparisons\n\n" + "\n".join(lines) if lines else ""


def markdown(record: Record) -> str:
    """Return all of a run's tables."""
    rows, cases = scenes.rows(record.cases), record.cases
    parts = [
        f"{record.machine}.",
        _short(cases),
        _against_peers(rows),
        _split(rows),
        _tenfold(rows),
    ]
    parts += [_scrubbing(cases), _sampling(cases), _others(cases)]
    return "\n\n".join(filter(None, parts)) + "\n"
