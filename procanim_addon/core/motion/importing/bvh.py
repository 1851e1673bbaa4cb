"""Checks a BVH file, and lays it out as Blender's importer needs it.

That importer reads by line, takes a file that is cut short for a whole one, and answers anything
else with a traceback.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from ...errors import InputError

_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]
_AGAIN = "Export or download it again."
_MOTION = re.compile(r"^[ \t}]*(MOTION)\b", re.IGNORECASE | re.MULTILINE)
_COUNTS = re.compile(r"\s*Frames\s*:?\s*(\d+)\s+Frame\s*Time\s*:?\s*(\S+)", re.IGNORECASE)


def checked(text: str) -> tuple[str, float]:
    """The text to import, and its frames a second."""
    text = "\n".join("" if line.lstrip().startswith("#") else line for line in text.splitlines())
    if not re.match(r"\s*HIERARCHY", text, re.IGNORECASE):
        raise InputError("it is not a BVH file, which starts with HIERARCHY. Choose another.")
    motion = _MOTION.search(text)
    if motion is None:
        raise InputError(f"it is cut short: it ends before its MOTION section. {_AGAIN}")
    counts = _COUNTS.match(text, motion.end())
    if counts is None:
        raise InputError(f"its MOTION lacks the lines 'Frames:' and 'Frame Time:'. {_AGAIN}")
    header, columns = _hierarchy(text[: motion.start(1)])
    seconds = _number(counts[2], text.count("\n", 0, counts.end()) + 1)
    if not 1e-4 <= seconds <= 1:
        raise InputError(
            f"its Frame Time is {counts[2]}. Give the seconds a frame, such as 0.033333."
        )
    rows = _rows(text, counts.end(), int(counts[1]), sum(c >= 0 for c in columns))
    if min(columns) < 0:
        rows = [" ".join(map([*row.split(), "0"].__getitem__, columns)) for row in rows]
    lines = [*header, "MOTION", f"Frames: {len(rows)}", f"Frame Time: {seconds}", *rows, ""]
    return "\n".join(lines), _rate(seconds, counts[2])


def _rate(seconds: float, written: str) -> float:
    """0.0083 means 120 fps."""
    whole, digits = round(1 / seconds), len(written.partition(".")[2])
    is_rounded = digits > 2 and abs(1 / whole - seconds) < min(10.0**-digits, seconds / 100)
    return float(whole) if is_rounded else 1 / seconds


def _number(word: str, line: int) -> float:
    try:
        value = float(word)
    except ValueError:
        value = np.nan
    if not abs(value) < 1e9:
        fix = "Write numbers with a decimal point and spaces between." if "," in word else _AGAIN
        raise InputError(f"line {line} has '{word[:30]}' where a number belongs. {fix}")
    return value


def _words(text: str) -> Iterator[tuple[str, int]]:
    """With their lines. A joint's name is one word, whatever spaces it has."""
    for number, line in enumerate(text.splitlines(), 1):
        for part in re.split(r"([{}])", line):
            words = part.split()
            if words and words[0].upper() in ("ROOT", "JOINT", "END"):
                words = [words[0], "_".join(words[1:]) or "Joint"]
            yield from ((word, number) for word in words)


def _hierarchy(text: str) -> tuple[list[str], list[int]]:
    """Its lines, and for each channel in them the file's column, or -1 for one that it lacks."""
    words = _words(text)
    lines, columns = [next(words)[0]], [-1]

    def take(*expected: str) -> tuple[str, int]:
        word, line = next(words, ("MOTION", text.count("\n") + 1))
        if expected and word.upper() not in expected:
            wanted = " or ".join(f"'{each}'" for each in expected)
            raise InputError(f"line {line} has '{word[:30]}' where {wanted} belongs. {_AGAIN}")
        return word, line

    def channels() -> str:
        count = int(_number(*take()))
        known = [name.upper() for name in _CHANNELS]
        named = [take(*known)[0].lower() for _ in range(count)]
        if len(set(named)) < count:
            raise InputError(f"a joint in it lists a channel twice. {_AGAIN}")
        # The importer wants all three channels of a kind, and a hinge may have only one.
        kinds = {name[1:] for name in named} | {"rotation"}
        lacking = [name for name in _CHANNELS if name[1:] in kinds and name not in named]
        first = max(columns) + 1
        columns.extend([*range(first, first + count), *[-1] * len(lacking)])
        return f"CHANNELS {count + len(lacking)} {' '.join(named + lacking)}"

    depth = 0
    while True:
        keyword = take(*(("JOINT", "END", "}") if depth else ("ROOT", "MOTION")))[0].upper()
        if keyword == "MOTION":
            break
        if keyword == "}":
            lines.append("}")
            depth -= 1
            continue
        name = take()[0]
        lines += ["End Site" if keyword == "END" else f"{keyword} {name}", take("{")[0]]
        lines.append(" ".join([take("OFFSET")[0], *(str(_number(*take())) for _ in "xyz")]))
        if keyword == "END":
            lines.append(take("}")[0])
        else:
            take("CHANNELS")
            lines.append(channels())
            depth += 1
    if max(columns) < 0:
        raise InputError(f"it has no joints that move. {_AGAIN}")
    return lines, columns[1:]


def _rows(text: str, start: int, count: int, width: int) -> list[str]:
    numbered = enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)
    rows = {number: line for number, line in numbered if line.strip()}
    for place, (number, row) in enumerate(rows.items(), 1):
        words = row.split()
        if len(words) < width and place == len(rows):
            raise _cut_short(place - 1, count)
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
    if len(rows) < count:
        raise _cut_short(len(rows), count)
    if not rows:
        raise InputError("it has a skeleton but no frames. Choose a file with motion.")
    return list(rows.values())


def _cut_short(found: int, count: int) -> InputError:
    of = f" of its {count}" if found < count else ""
    return InputError(f"it is cut short: it ends after {found}{of} frames. {_AGAIN}")
