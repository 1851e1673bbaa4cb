"""A ramp setting's value: stops of (position, number) or (position, red, green, blue, alpha)."""

from __future__ import annotations

import json
import numbers
import re
from typing import Any, TypeAlias

Stops: TypeAlias = tuple[tuple[float, ...], ...]

MAX_STOPS = 32  # As many as Blender's colour ramp holds.
_MAX_VALUE = 100
_HEX = re.compile(r"#([0-9a-fA-F]{2}){3,4}")
_WANTED = (
    f"1 to {MAX_STOPS} stops with positions from 0 to 1 and values from 0 to {_MAX_VALUE}, such as "
)
_EXAMPLES = {False: "[[0, 1], [1, 0]]", True: '[[0, "#ffcc66"], [1, 1, 0.1, 0, 0.5]]'}


def checked(value: Any, colours: bool) -> Stops:
    """Return sorted stops from a list or from text. A ValueError says what is wanted."""
    try:
        given = _parse(value) if isinstance(value, str) else value
        stops = sorted((_stop(stop, colours) for stop in given), key=lambda stop: stop[0])
    except (TypeError, ValueError):
        stops = []
    if not 1 <= len(stops) <= MAX_STOPS:
        raise ValueError(_WANTED + _EXAMPLES[colours])
    return tuple(stops)


def _parse(text: str) -> Any:
    """Parse a list as Python or TOML writes it, or the shell-friendly `0:1,1:0` and `0:#fff000`."""
    if ":" not in text:
        return json.loads(text.translate(str.maketrans("()'", '[]"')))
    pairs = (part.split(":") for part in text.split(","))
    return [(float(at), what.strip() if "#" in what else float(what)) for at, what in pairs]


def _stop(stop: Any, colours: bool) -> tuple[float, ...]:
    position, *values = stop
    if colours and len(values) == 1:
        values = _from_hex(values[0]) if isinstance(values[0], str) else list(values[0])
    if colours and len(values) == 3:
        values.append(1)
    limits = [1, _MAX_VALUE, _MAX_VALUE, _MAX_VALUE, 1] if colours else [1, _MAX_VALUE]
    for number, limit in zip([position, *values], limits, strict=True):
        if isinstance(number, bool) or not isinstance(number, numbers.Real):
            raise TypeError
        if number < 0 or not number <= limit:
            raise ValueError
    return tuple(map(float, [position, *values]))


def _from_hex(code: str) -> list[float]:
    """Convert an sRGB hex colour to linear values."""
    if not _HEX.fullmatch(code):
        raise ValueError
    parts = [byte / 255 for byte in bytes.fromhex(code[1:])]
    linear = [c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts[:3]]
    return linear + parts[3:]
