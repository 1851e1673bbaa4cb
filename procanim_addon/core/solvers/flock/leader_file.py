"""Reads a leader file: one key a line, `t x y z`, optionally with a rotation axis and angle."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...base.errors import InputError, unknown
from ...base.text_table import Table, read_table, split_cells

_FORMAT = "'t x y z', optionally followed by a rotation axis and an angle in degrees"
#: What a header may call each of the eight columns, in lower case and without punctuation.
_COLUMN_NAMES = (
    "(t|time)(s|sec)?|secs?|seconds",
    *(f"(p|pos|position|loc|location)?{axis}(m|pos)?" for axis in "xyz"),
    *(f"(a|axis|r|rot)?{axis}(a|axis)?" for axis in "xyz"),
    "(a|angle|theta)(deg|degrees)?|deg|degrees",
)
_UNIT = re.compile(r"(?<!\s)\s*+[(\[][^()\[\]]*+[)\]]")
_OTHER_UNITS = re.compile(r"(?<![a-z])(frames?|ms|milliseconds|[cmk]m|ft|rad|radians|qw)(?![a-z])")
#: Ends that differ by less than this fraction of the path's size differ only by rounding.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class LeaderPath:
    """One closed loop: the last key has the position and orientation of the first."""

    times: np.ndarray  #: (n,) seconds, increasing
    positions: np.ndarray  #: (n, 3) metres, Z up
    rotations: np.ndarray | None = None  #: (n, 4) unit quaternions, wxyz, of either sign
    notes: tuple[str, ...] = ()  #: what the user should be told about how the file was read


def read_leader(path: str | os.PathLike[str], up: str = "z") -> LeaderPath:
    """Read a leader file whose `up` axis is "z" or "y"."""
    up = str(up).lower()
    if up not in ("y", "z"):
        raise unknown("up axis", up, ("y", "z"))
    table = read_table(Path(os.path.expanduser(path)))
    if not table.rows:
        raise InputError(f"'{table.path}' holds no keys. Write one a line, as {_FORMAT}.")
    columns, header_notes = _read_header(table)
    _check_shape(table, named=bool(columns))
    keys = np.array(table.numbers(columns or list(range(len(table.rows[0].cells)))))
    _check_times(table, keys[:, 0])
    if up == "y":
        for y in (2, 5) if keys.shape[1] == 8 else (2,):  # in the position and in the axis
            keys[:, [y, y + 1]] = keys[:, [y + 1, y]] * (-1.0, 1.0)
    rotations = _quaternions(table, keys[:, 4:7], keys[:, 7]) if keys.shape[1] == 8 else None
    return _closed(keys[:, 0], keys[:, 1:4], rotations, table.notes + header_notes)


def _check_shape(table: Table, *, named: bool) -> None:
    first = table.rows[0]
    for row in table.rows:
        count = len(row.cells)
        if count not in (4, 8) and not (named and count == len(first.cells)):
            raise table.error(
                row.line,
                f"found {count} column{'s' * (count != 1)} where a key has 4 or 8. Write {_FORMAT}"
                ", with one kind of separator, or start the line with # to skip it.",
            )
        if count != len(first.cells):
            raise table.error(
                row.line,
                f"found {count} columns, but line {first.line} has {len(first.cells)}. "
                "Give every key the same columns.",
            )
    if len(table.rows) < 2:
        raise table.error(first.line, "this is the only key. A path needs at least 2: add another.")


def _read_header(table: Table) -> tuple[list[int], list[str]]:
    """Return the columns that a header gives to t, x, y, z and any rotation, and user notes.

    No columns means that they are in their usual order.
    """
    for line, text in reversed(table.preamble):
        without_units = _UNIT.sub("", text.lower()).lstrip("#/% \t")
        names = [re.sub(r"[\W_]", "", cell) for cell in split_cells(without_units) if cell]
        if len(names) != len(table.rows[0].cells) or None in (found := _find_columns(names))[1:4]:
            continue
        notes = []
        if unit := _OTHER_UNITS.search(text.lower()):
            notes.append(
                f"Line {line} says '{unit[0]}', but keys are always read as seconds, metres and "
                "an axis with an angle in degrees. Convert the file if it holds anything else."
            )
        columns = [i for i in found if i is not None]
        unread = [name for i, name in enumerate(names) if i not in columns]
        if found[0] is None or len(columns) not in (4, 8) or len(unread) == 4:
            # Unknown names are harmless as long as the known ones are in their usual order.
            if all(i in (None, usual) for usual, i in enumerate(found)):
                return [], notes
            raise table.error(line, f"the header's columns are unclear. Write keys as {_FORMAT}.")
        if columns != sorted(columns):
            notes.append(f"The columns were read in the order that line {line} names them.")
        if unread:
            notes.append(f"These columns of line {line} were left out: {', '.join(unread)}.")
        return columns, notes
    return [], []


def _find_columns(names: list[str]) -> list[int | None]:
    found: list[int | None] = []
    for pattern in _COLUMN_NAMES:
        matches = (i for i, name in enumerate(names) if re.fullmatch(pattern, name))
        found.append(next((i for i in matches if i not in found), None))
    return found


def _check_times(table: Table, times: np.ndarray) -> None:
    wrong = np.flatnonzero(np.diff(times) <= 0)
    if wrong.size:
        i = wrong[0]
        cause = "repeats" if times[i + 1] == times[i] else f"comes before the {times[i]:.12g} s of"
        raise table.error(
            table.rows[i + 1].line,
            f"time {times[i + 1]:.12g} s {cause} line {table.rows[i].line}. "
            "Give each key a later time than the one above it.",
        )


def _quaternions(table: Table, axes: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(axes, axis=1)
    wrong = np.flatnonzero((lengths == 0) & (degrees % 360 != 0))
    if wrong.size:
        raise table.error(
            table.rows[wrong[0]].line,
            f"a turn of {degrees[wrong[0]]:g} degrees has the axis 0 0 0. "
            "Give it an axis, such as 0 0 1, or make the angle 0.",
        )
    half = np.radians(degrees) / 2
    scale = np.sin(half) / np.where(lengths > 0, lengths, 1.0)
    return np.column_stack([np.cos(half), axes * scale[:, None]])


def _closed(
    times: np.ndarray, positions: np.ndarray, rotations: np.ndarray | None, notes: list[str]
) -> LeaderPath:
    keys = np.arange(len(times))
    gap = np.linalg.norm(positions[-1] - positions[0])
    if gap > _ROUNDING * np.ptp(positions, axis=0).max():
        interval = np.diff(times).mean()
        times, keys = np.append(times, times[-1] + interval), np.append(keys, 0)
        notes.append(
            f"The path ends {gap:.3g} m from its start, so it was closed by one more segment "
            f"of {interval:.3g} s, the mean key interval."
        )
    else:
        keys[-1] = 0
        # One more segment, only to turn in, would stall the leader and change the loop's length.
        if rotations is not None and abs(rotations[-1] @ rotations[0]) < 1 - 1e-8:
            notes.append("The last key was given the first key's rotation, so that loops join.")
    return LeaderPath(
        times, positions[keys], None if rotations is None else rotations[keys], tuple(notes)
    )
