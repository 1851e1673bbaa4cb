"""Rows of numbers from text files, as people type them and as spreadsheets save them."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from . import text_files
from .errors import InputError
from .typed_text import plain

_MAX_VALUE = 1e15
#: Room for the most keys that a leader can have, with their rotations.
_MAX_BYTES, _MAX_LINES, _MAX_CELLS = 50_000_000, 510_000, 5_000_000
_MAX_LINE_LENGTH, _MAX_TITLES, _MAX_PREAMBLE = 4000, 100, 1_000_000
# A spreadsheet's #N/A or #REF! is a broken value, not a comment.
_COMMENT = re.compile(r'(^\s*"?%|^```|//|#(?!N/A|DIV/0!|REF!|VALUE!|NUM!|NULL!|NAME\?)).*')
_NUMBER = re.compile(r"[+-]?(\d++([.,]\d*+)?|[.,]\d++)([eE][+-]?\d++)?")
_MISTYPED_NUMBER = re.compile(r"[-+.,\dOolI]+|[+-]?(?i:nan|inf|infinity)")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """A text file's rows of cells, with the text above them and notes for the user."""

    path: Path
    preamble: list[tuple[int, str]]  #: line number and text of titles, headers and top comments
    rows: list[Row]
    notes: list[str]

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"'{self.path}', line {line}: {message}")

    def numbers(self, columns: list[int]) -> list[list[float]]:
        """Parse the cells of some columns as finite numbers, written with either decimal mark."""
        cells = [row.cells[i] for row in self.rows for i in columns]
        certain = "".join(cell for cell in cells if not _DECIMAL_OR_THOUSANDS.fullmatch(cell))
        marks = {mark for mark in ".," if mark in certain} or {"."}
        return [[self._number(row, i, marks) for i in columns] for row in self.rows]

    def _number(self, row: Row, column: int, decimal_marks: set[str]) -> float:
        cell = row.cells[column]
        dotted = cell.replace(",", ".")
        if not cell:
            problem = "is empty. Fill in a number."
        elif not _NUMBER.fullmatch(cell):
            problem = (
                f"holds '{cell[:40]}', which is not a number. Write one like -1234.5, "
                "with no unit or thousands separator, or start the line with # to skip it."
            )
        elif _DECIMAL_OR_THOUSANDS.fullmatch(cell) and decimal_marks != {cell[-4]}:
            problem = (
                f"holds '{cell}', which could mean {dotted} or {dotted.replace('.', '')}. "
                "Use decimal points throughout the file, and no thousands separators."
            )
        elif abs(float(dotted)) > _MAX_VALUE:
            problem = f"holds '{cell[:40]}', which is too large. Keep it under {_MAX_VALUE:g}."
        else:
            return float(dotted)
        raise self.error(row.line, f"column {column + 1} {problem}")


def read_table(path: Path) -> Table:
    """Split a file into its rows of data and the text above them.

    The rows end with the first that has another number of cells, which is the caller's to refuse.
    """
    preamble, rows, notes = [], list[Row](), []
    titles = size = 0
    lines = _lines(path)
    for line, text in enumerate(map(plain, lines), start=1):
        cells = split_cells(_COMMENT.sub("", text))
        if cells and (rows or not _is_heading(cells)):
            if not rows and sum(map(bool, cells)) * (len(lines) - line) > _MAX_CELLS:
                raise InputError(
                    f"'{path}' has over {_MAX_CELLS:,} cells. Delete the unused columns."
                )
            rows.append(Row(line, cells))
            if len(cells) != len(rows[0].cells):
                break
        elif not rows and text.strip():
            preamble.append((line, text))
            titles, size = titles + bool(cells), size + len(text) + 1
            if titles > _MAX_TITLES or size > _MAX_PREAMBLE:
                raise InputError(
                    f"'{path}' starts with over {_MAX_TITLES} lines of words, or a megabyte of "
                    "comments. Check that it is the right file, or delete those lines."
                )
            if any(_NUMBER.fullmatch(cell) for cell in cells):
                notes.append(f"Line {line} ('{text.strip()[:40]}') was skipped as a title.")
    # A table need not start in a spreadsheet's first column.
    margin = min((next(i for i, c in enumerate(row.cells) if c) for row in rows), default=0)
    return Table(path, preamble, [Row(row.line, row.cells[margin:]) for row in rows], notes)


def _lines(path: Path) -> list[str]:
    text = text_files.read(path, _MAX_BYTES, text_files.BEST_GUESS).rstrip()
    if text.count("\n") >= _MAX_LINES:
        raise text_files.too_many_lines(path, _MAX_LINES)
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        if len(line) > _MAX_LINE_LENGTH:
            raise text_files.overlong(path, number, _MAX_LINE_LENGTH)
    return lines


def split_cells(text: str) -> list[str]:
    """Split a line into cells, without the empty ones at its end.

    A line has one kind of separator. Otherwise '0 1,5 2', which lacks a column, would pass as four.
    """
    text = text.strip().rstrip(";,| \t")
    delimiter = next((mark for mark in ";|" if mark in text), None)
    if delimiter is None and (re.search(r",\s|\s,", text) or not re.search(r"\s", text)):
        delimiter = ","
    try:
        cells = text.split()
        if delimiter:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # an overlong cell, which is then refused as not a number
        cells = [text]
    cells = [cell.strip("\"' \t") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_heading(cells: list[str]) -> bool:
    """Return whether a line above the data is a title or header, and not data with a typo."""
    words = " ".join(cells).replace(",", " ").split()
    numbers = sum(bool(_NUMBER.fullmatch(w) or _MISTYPED_NUMBER.fullmatch(w)) for w in words)
    if len(cells) > 3 and _NUMBER.fullmatch(cells[0]):
        return False
    if any(re.match(r"\W*[^\W\d]{2}", w) and not _MISTYPED_NUMBER.fullmatch(w) for w in words):
        return numbers < 3 or 2 * numbers < len(words)
    is_rule = all(re.fullmatch(r"[-=_*:]+", word) for word in words)
    return is_rule or not (numbers or any(re.match(r"\W*\d", word) for word in words))
