"""Text as people type and save it: in any encoding, and with frame ranges and sizes in it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from .errors import InputError

_MAX_BYTES = 50_000_000
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u2212\u2013", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\ufeff\u200b\x1a", "")
)
_STRING = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')""")


def plain(text: str) -> str:
    """Without the dashes and spaces that word processors and web pages put in for plain ones."""
    return text.translate(_LOOKALIKES)


def frame_range(text: str) -> tuple[int, int] | None:
    """From "1-72", "1:72", "1..72" or one frame. The ends may be the wrong way round."""
    match = re.fullmatch(r"\s*(-?\d+)\s*(?:(?:-|:|\.\.)\s*(-?\d+))?\s*", plain(text))
    return (int(match[1]), int(match[2] or match[1])) if match else None


def picture_size(text: str) -> tuple[int, int] | None:
    """From "1280x720"."""
    match = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", text)
    return (int(match[1]), int(match[2])) if match else None


def read_toml(path: Path) -> str:
    """A TOML file's text, `plain` but for its strings: those may name files and scenes."""
    parts = _STRING.split(re.sub(r"\r\n?", "\n", _read(path)))
    return "".join(part if place % 2 else plain(part) for place, part in enumerate(parts))


def read_text(path: Path) -> str:
    return plain(_read(path))


def _read(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Choose a text file.")
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"There is no file '{path}'. Check its name and folder.") from None
    except OSError as error:
        raise InputError(
            f"'{path}' cannot be read ({error.strerror}). Check its name and permissions."
        ) from None
    text = _decode(data)
    if re.search(r"[\x00-\x08]", text):
        raise InputError(f"'{path}' is not a text file. Save it as plain text or CSV.")
    if len(data) > _MAX_BYTES:
        raise InputError(f"'{path}' is over {_MAX_BYTES // 10**6} MB. Use fewer rows.")
    return text


def _decode(data: bytes) -> str:
    for marks, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(marks):
            return data.decode(encoding, errors="replace")
    # In UTF-16 without a mark, every other byte of a digit is zero.
    for high_bytes, encoding in ((data[1::2], "utf-16-le"), (data[::2], "utf-16-be")):
        if 2 * high_bytes.count(0) > len(high_bytes):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # Digits are the same in every legacy code page; only titles and comments can suffer.
        return data.decode("cp1252", errors="replace")
