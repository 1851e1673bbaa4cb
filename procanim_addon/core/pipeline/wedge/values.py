"""The values to try for one setting, as people type them and as they are labelled."""

from __future__ import annotations

import itertools
import math
import numbers
import re
from collections.abc import Iterable
from typing import Any

from ...base.errors import InputError
from ...base.settings import POINTERS, RAMPS, Setting
from ...base.typed_text import require_within_limits

#: More would make a sheet that nobody can read.
MAX_VARIANTS = 256
_MAX_LIST_LENGTH, _MAX_ASSIGNMENTS = 100_000, 10_000

#: A comma between brackets, as in (0,0,1),(0,0,2).
_BETWEEN_VECTORS = re.compile(r"(?<=[)\]])\s*,\s*(?=[(\[])")
_BETWEEN_NUMBERS = re.compile(r" ?, ?| (?=[-+.\d])")


def listed(setting: Setting, given: Any) -> list[Any]:
    """Return the unchecked values in a text or an iterable. Refuse too many without counting."""
    if isinstance(given, str):
        if len(given) > _MAX_LIST_LENGTH:
            raise InputError(
                f"the values for {setting.name} are over {_MAX_LIST_LENGTH:,} characters long. "
                "Try fewer."
            )
        given = split(setting, given)
    found = list(itertools.islice(_each(given), MAX_VARIANTS + 1))
    if len(found) > MAX_VARIANTS:
        raise InputError(
            f"{setting.name} has over {MAX_VARIANTS} values, and a wedge takes {MAX_VARIANTS} "
            "variants. Try fewer values."
        )
    for value in found:
        require_within_limits(setting.name, value)
    return found


def assignments(given: Iterable[str] | str) -> list[str]:
    """Return one NAME.setting=VALUE, or several, as a list."""
    found = list(itertools.islice(_each(given), _MAX_ASSIGNMENTS + 1))
    if len(found) > _MAX_ASSIGNMENTS:
        raise InputError(f"Over {_MAX_ASSIGNMENTS:,} settings are named. Name each one once.")
    return found


def _each(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def split(setting: Setting, text: str) -> list[str]:
    """Split typed values at commas; at `;` if they hold commas, or at `|` if they hold that too."""
    if "|" in text and setting.as_text:
        parts = text.split("|")
    elif ";" in text or setting.type in RAMPS or setting.as_text:
        parts = text.split(";")
    elif setting.type == "vector":
        parts = _BETWEEN_VECTORS.split(text)
    elif setting.type in ("int", "float"):
        parts = _BETWEEN_NUMBERS.split(" ".join(text.split()))
        if any(re.match(r"0\d", part) for part in parts[1:]):
            raise InputError(
                f"'{text}' seems to have commas inside its numbers. Write them as in 0.05,1000."
            )
    else:
        parts = text.split(",")
    return [part.strip() for part in parts if part.strip()]


def in_degrees(setting: Setting, text: str) -> str:
    """Mark bare angles as degrees, which is what the sidebar means by them."""
    if not setting.unit.startswith("rad"):
        return text
    return re.sub(r"(?<=[\d.])(?=\s*(?:[,;]|$)|\s+[-+.\d])", "°", text)


def label(setting: Setting, value: Any) -> str:
    """Return a checked value as a short text that can be typed again."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if setting.type in RAMPS:
        return " ".join(f"{at:g}:{','.join(f'{n:.3g}' for n in rest)}" for at, *rest in value)
    if isinstance(value, tuple | list):
        return ", ".join(label(setting, part) for part in value)
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, float):
        return f"{math.degrees(value):g}°" if setting.unit.startswith("rad") else f"{value:g}"
    return value or "none"


def short_names(targets: list[str]) -> dict[str, str]:
    """Map each NAME.setting to a caption: without its NAME, if all have the same one."""
    alike = len({target.rpartition(".")[0] for target in targets}) == 1
    return {target: target.rpartition(".")[2] if alike else target for target in targets}


def suggested(setting: Setting, now: Any) -> str:
    """Return values around the present one, as text, which also shows how they are typed."""
    if setting.type in ("bool", "enum"):
        return ", ".join(setting.choices or ("off", "on"))
    if setting.type in (*POINTERS, "text"):
        return now
    if setting.type in RAMPS:
        return str([list(stop) for stop in now])
    if setting.type == "vector":
        doubled = tuple(2 * part for part in now) if any(now) else (0.0, 0.0, 1.0)
        return "; ".join(label(setting, vector) for vector in (now, doubled))
    low, high = setting.limits
    step = min(setting.soft_maximum or high, 4) / 4
    near = (now, now + 1, now + 2) if setting.name == "seed" else (now / 2, now, now * 2)
    fitting = (type(low)(min(max(n, low), high)) for n in (near if now else (0, step, 2 * step)))
    return ", ".join(dict.fromkeys(label(setting, number) for number in fitting))
