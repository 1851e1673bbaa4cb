"""Checks a BVH file, and lays it out as Blender's importer needs it.

That importer reads by line, takes a file that is cut short for a whole one, and answers anything
else with a traceback.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...base import text_files
from ...base.errors import InputError
from ...base.typed_text import plain

_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
_AGAIN = "Export or download it again."
_MOTION = re.compile(r"[ \t}]*+(MOTION)\b", re.IGNORECASE)
_COUNTS = re.compile(r"Frames ?:? ?(\d+) Frame ?Time ?:? ?([^\s:]\S*)", re.IGNORECASE)
#: An hour of a hundred channels at 120 fps is about 350 MB.
_MAX_BYTES, _MAX_LINE_LENGTH = 500_000_000, 1_000_000
_HEADER_CHARACTERS, _HEADER_LINES = 2_000_000, 50_000
_MAX_JOINTS, _MAX_DEPTH = 2000, 200

_Lines = Iterator[tuple[int, str]]


def checked(path: Path, fps: float, max_frames: int) -> tuple[list[str], float]:
    """Return the lines to import, and their frames a second, or refuse the file.

    `max_frames` holds both for the file and for its motion at `fps`.
    """
    with text_files.lines(path, _MAX_BYTES, max_frames + _HEADER_LINES, _MAX_LINE_LENGTH) as read:
        lines = ((n, line) for n, line in read if line.lstrip()[:1] not in ("", "#"))
        hierarchy, number, rest = _up_to_motion(lines)
        counts, number, rest = _counts(lines, number, rest)
        header, columns = _hierarchy(hierarchy)
        seconds = _number(counts[2], number)
        if not 1e-4 <= seconds <= 1:
            raise InputError(
                f"its Frame Time is {counts[2][:30]}. Give the seconds a frame, such as 0.033333."
            )
        max_rows = int(max_frames / max(seconds * fps, 1))
        if float(counts[1]) > max_rows:
            raise _too_long(max_rows)
        motion = itertools.chain([(number, rest)], lines)
        rows = _rows(motion, int(float(counts[1])), max_rows, sum(c >= 0 for c in columns))
    if min(columns) < 0:
        rows = [" ".join(map([*row.split(), "0"].__getitem__, columns)) for row in rows]
    header += ["MOTION", f"Frames: {len(rows)}", f"Frame Time: {seconds}"]
    return header + rows, _rate(seconds, counts[2])


def _up_to_motion(lines: _Lines) -> tuple[list[tuple[int, str]], int, str]:
    """Return the lines up to the word MOTION, and the number and the rest of its line."""
    found, size = list[tuple[int, str]](), 0
    for number, line in lines:
        if not found and not re.match(r"\s*HIERARCHY", line, re.IGNORECASE):
            break
        if motion := _MOTION.match(line):
            return [*found, (number, line[: motion.end()])], number, line[motion.end() :]
        found.append((number, line))
        if (size := size + len(line)) > _HEADER_CHARACTERS or len(found) > _HEADER_LINES:
            raise InputError(
                f"it has no MOTION section by line {number}, where any skeleton has ended. {_AGAIN}"
            )
    if not found:
        raise InputError("it is not a BVH file, which starts with HIERARCHY. Choose another.")
    raise InputError(f"it is cut short: it ends before its MOTION section. {_AGAIN}")


def _counts(lines: _Lines, first: int, rest: str) -> tuple[re.Match[str], int, str]:
    """Return the frames and frame time, and the number and the rest of the line where they end."""
    text = ""
    for number, line in itertools.chain([(first, rest)], itertools.islice(lines, 7)):
        text = " ".join(f"{text} {line}".split())
        if counts := _COUNTS.match(text):
            return counts, number, text[counts.end() :]
    raise InputError(f"its MOTION lacks the lines 'Frames:' and 'Frame Time:'. {_AGAIN}")


def _rate(seconds: float, written: str) -> float:
    """Return the frame rate, allowing for a rounded frame time: 0.0083 means 120 fps."""
    whole, digits = round(1 / seconds), len(written.partition(".")[2])
    is_rounded = digits > 2 and abs(1 / whole - seconds) < min(10.0**-digits, seconds / 100)
    return float(whole) if is_rounded else 1 / seconds


def _number(word: str, line: int) -> float:
    try:
        value = float(plain(word))
    except ValueError:
        value = np.nan
    if not abs(value) < 1e9:
        fix = "Write numbers with a decimal point and spaces between." if "," in word else _AGAIN
        raise InputError(f"line {line} has '{word[:30]}' where a number belongs. {fix}")
    return value


def _words(lines: list[tuple[int, str]]) -> Iterator[tuple[str, int]]:
    """Yield words with their line numbers. A joint's name is one word, whatever spaces it has."""
    for number, line in lines:
        for part in re.split(r"([{}])", line):
            words = part.split()
            if words and words[0].upper() in ("ROOT", "JOINT", "END"):
                words = [words[0], "_".join(words[1:]) or "Joint"]
            yield from ((word, number) for word in words)


def _hierarchy(numbered: list[tuple[int, str]]) -> tuple[list[str], list[int]]:
    """Return the hierarchy's lines, and each channel's column in the file, or -1 if it lacks it."""
    words = _words(numbered)
    lines, columns = [next(words)[0]], list[int]()
    width = 0

    def take(*expected: str) -> tuple[str, int]:
        word, line = next(words, ("MOTION", numbered[-1][0]))
        if expected and word.upper() not in expected:
            wanted = " or ".join(f"'{each}'" for each in expected)
            raise InputError(f"line {line} has '{word[:30]}' where {wanted} belongs. {_AGAIN}")
        return word, line

    def channels() -> str:
        nonlocal width
        word, line = take()
        if not 0 <= (count := int(_number(word, line))) <= 9:
            raise InputError(f"line {line} gives a joint {count:,} channels. {_AGAIN}")
        known = [name.upper() for name in _CHANNELS]
        named = [take(*known)[0].lower() for _ in range(count)]
        if len(set(named)) < count:
            raise InputError(f"a joint in it lists a channel twice. {_AGAIN}")
        # The importer wants all three channels of a kind, and a hinge may have only one.
        kinds = {name[1:] for name in named} | {"rotation"}
        lacking = [name for name in _CHANNELS if name[1:] in kinds and name not in named]
        columns.extend([*range(width, width + count), *[-1] * len(lacking)])
        width += count
        return f"CHANNELS {count + len(lacking)} {' '.join(named + lacking)}"

    depth = joints = 0
    while True:
        keyword = take(*(("JOINT", "END", "}") if depth else ("ROOT", "MOTION")))[0].upper()
        if keyword == "MOTION":
            break
        if keyword == "}":
            lines.append("}")
            depth -= 1
            continue
        if (joints := joints + 1) > _MAX_JOINTS or depth > _MAX_DEPTH:
            raise InputError(
                f"its skeleton has over {_MAX_JOINTS:,} joints, or a chain of over {_MAX_DEPTH}. "
                "Export the body's bones alone."
            )
        name = take()[0]
        lines += ["End Site" if keyword == "END" else f"{keyword} {name}", take("{")[0]]
        lines.append(" ".join([take("OFFSET")[0], *(str(_number(*take())) for _ in "xyz")]))
        if keyword == "END":
            lines.append(take("}")[0])
        else:
            take("CHANNELS")
            lines.append(channels())
            depth += 1
    if not width:
        raise InputError(f"it has no joints that move. {_AGAIN}")
    return lines, columns


def _rows(lines: _Lines, count: int, max_rows: int, width: int) -> list[str]:
    rows: list[str] = []
    for number, line in lines:
        row = plain(line).strip()
        if not (words := row.split()):
            continue
        if len(words) < width and next(lines, None) is None:
            raise _cut_short(len(rows), count)
        try:
            are_numbers = np.abs(np.array(words, float)).max() < 1e9
        except ValueError:
            are_numbers = False
        for word in () if are_numbers else words:
            _number(word, number)
        if len(words) != width:
            raise InputError(
                f"line {number} has {len(words)} numbers, but its joints have {width} channels. "
                + _AGAIN
            )
        rows.append(row)
        if len(rows) > max_rows:
            raise _too_long(max_rows)
    if len(rows) < count:
        raise _cut_short(len(rows), count)
    if not rows:
        raise InputError("it has a skeleton but no frames. Choose a file with motion.")
    return rows


def _too_long(max_rows: int) -> InputError:
    return InputError(f"it is over {max_rows:,} frames long. Split it into clips.")


def _cut_short(found: int, count: int) -> InputError:
    of = f" of its {count}" if found < count else ""
    return InputError(f"it is cut short: it ends after {found}{of} frames. {_AGAIN}")
