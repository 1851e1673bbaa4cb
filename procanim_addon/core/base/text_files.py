"""Reads the user's text files, in any encoding and within limits on their size."""

from __future__ import annotations

import io
import math
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

#: For files that hold names. The first encoding that fits wins, since a short "łódź" in UTF-8 looks
#: no better to the library than in cp1252. Latin-1 fits anything, and keeps at least the ASCII.
FIRST_FIT = {"cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"], "chunk_size": 1}
#: For tables of numbers, which scripts also write in UTF-16 and UTF-32 with no byte order mark.
#: Trying every encoding there is would take seconds on a large file.
BEST_GUESS = {
    "cp_isolation": [
        *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
        *("cp1252", "cp1250", "cp1251", "cp932", "latin_1"),
    ]
}
_BLOCK = 1 << 20


def _decode(path: Path, data: bytes, options: dict[str, Any]) -> tuple[str, str]:
    """Return the text and its encoding."""
    from charset_normalizer import from_bytes  # It comes with Blender, and takes a while to load.

    match = from_bytes(
        data, steps=1, threshold=math.inf, preemptive_behaviour=False, **options
    ).best()
    if match is None:
        raise _not_text(path)
    return str(match), match.encoding


def _not_text(path: Path) -> InputError:
    return InputError(f"'{path}' is not a text file. Save it as plain text, in UTF-8.")


def require_file(path: Path) -> int:
    """Return a regular file's size. Refuse a pipe or a device unopened, as a read may not end."""
    try:
        status = path.stat()
    except (FileNotFoundError, ValueError):
        raise InputError(f"There is no file '{path}'. Check its name and folder.") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise InputError(f"'{path}' is {what}. Choose a file.")
    return status.st_size


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"'{path}' cannot be read ({error.strerror}). Check its name and permissions."
    )


@contextmanager
def _opened(path: Path, max_bytes: int) -> Iterator[BinaryIO]:
    if require_file(path) > max_bytes:
        raise InputError(
            f"'{path}' is over {max_bytes / 1e6:g} MB. Choose another file, or split it."
        )
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise _unreadable(path, error) from None


def read(path: Path, max_bytes: int, options: dict[str, Any] = FIRST_FIT) -> str:
    """Return a file's text, with every line ending turned into a line feed."""
    with _opened(path, max_bytes) as file:
        text, _ = _decode(path, file.read(), options)
    if any(chr(code) in text for code in range(9)):
        raise _not_text(path)
    for ending in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(ending, "\n")
    return text


@contextmanager
def lines(
    path: Path, max_bytes: int, max_lines: int, max_length: int
) -> Iterator[Iterator[tuple[int, str]]]:
    """Yield an iterator over (number, line) that reads a large file lazily."""

    def numbered(text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(iter(partial(text.readline, max_length + 1), ""), 1):
            if len(line) > max_length:
                raise overlong(path, number, max_length)
            yield number, line.lstrip("\ufeff")

    with _opened(path, max_bytes) as file:
        _, encoding = _decode(path, file.read(_BLOCK), FIRST_FIT)
        file.seek(0)
        feeds = returns = 0
        for block in iter(partial(file.read, _BLOCK), b""):
            if b"\n" not in block and b"\r" not in block:
                break  # An overlong line, which is refused by its number when it is reached.
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            if max(feeds, returns) > max_lines:
                raise too_many_lines(path, max_lines)
        file.seek(0)
        with io.TextIOWrapper(file, encoding, errors="replace") as text:
            yield numbered(text)


def overlong(path: Path, line: int, max_length: int) -> InputError:
    return InputError(
        f"'{path}', line {line}: it is over {max_length:,} characters long. "
        "Check that this is the right file, and that it has kept its line breaks."
    )


def too_many_lines(path: Path, max_lines: int) -> InputError:
    return InputError(f"'{path}' has over {max_lines:,} lines. Shorten it, or split it.")
