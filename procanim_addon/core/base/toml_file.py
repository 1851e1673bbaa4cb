"""Reads a TOML file that somebody typed."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from . import text_files
from .errors import InputError
from .typed_text import plain, require_within_limits

_MAX_BYTES = 250_000
#: A comment or a string. One that is never closed matches too, so that no text is scanned twice.
_PROSE = re.compile(
    r"""(\#[^\n]*+
    | "{3}(?:\\.|[^"\\]|"(?!""))*+"{0,5} | '{3}(?:[^']|'(?!''))*+'{0,5}
    | "(?:\\[^\n]|[^"\\\n])*+"? | '[^'\n]*+'?)""",
    re.VERBOSE | re.DOTALL,
)
#: tomllib's time and memory grow with the square of the parts of a dotted key.
_DEEP_KEY = re.compile(r"(?:\.[\w \t-]++){16}")


def text_of(path: Path) -> str:
    """Read a file, making look-alike characters plain except in strings, which may name files."""
    parts = _PROSE.split(text_files.read(path, _MAX_BYTES))
    return "".join(part if part.startswith(("'", '"')) else plain(part) for part in parts)


def parse(text: str) -> dict[str, Any]:
    """Parse TOML within limits on depth and size. The caller adds the file name to an error."""
    too_deep = InputError("it is nested too deeply. Compare it with the manual's example.")
    if _DEEP_KEY.search(_PROSE.sub("_", text)):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _mistyped(text, str(error)) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise InputError("it has a number of thousands of digits. Give a smaller one.") from None
    require_within_limits("it", table)
    return table


def _mistyped(text: str, cause: str) -> InputError:
    where = re.search(r"at line (\d+), column \d+\)$", cause)
    line = text.split("\n")[int(where[1]) - 1].strip() if where else ""
    fix = (
        "Write / in place of \\ in a path."
        if "\\" in line
        else 'Put "straight quotes" around words, paths and frames, and write numbers like 1.5.'
    )
    return InputError(f"{cause[-200:]}{line and f', in `{line[:80]}`'}. {fix}")
