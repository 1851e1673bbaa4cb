"""The columns of an emitter's cache file, which nodes read too. See docs/cache.md."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.point_columns import PARTICLE, decode_particles
from .extra_rows import Column
from .extras import COLUMNS


class FloatCode(NamedTuple):
    """The format of a `_code` column, which is a small unsigned float.

    With e and f the whole and fractional parts of code / steps, it stands for
    (1 + f) * 2 ** (e + min_exponent). Code 0 is zero.
    """

    steps: int
    min_exponent: int


#: Velocity is (vx, vy, vz) * 2 ** (v_exponent - VELOCITY_BIAS).
VELOCITY_BIAS = 141
LONG_CODE, SHORT_CODE = FloatCode(2048, -16), FloatCode(16, -14)

ALWAYS = [
    *PARTICLE,
    ("age_code", "<u2"),
    ("v_exponent", "|u1"),
    ("flight_code", "|u1"),  # Seconds since the birth or the last bounce, rounded down.
]
#: Left out when every particle has the value in the bake's settings.
LIFETIME, RADIUS = [("lifetime_code", "<u2")], [("radius_code", "<u2")]
#: Left out when no particle emits others. `family` is a random byte that children inherit.
LINEAGE = [("generation", "|u1"), ("family", "|u1")]
#: Added to the generation of the parent, for a particle of its trail.
TRAIL = 128
#: Rows are written two bytes at a time.
_PADDING = [("padding_code", "|u1")]


class OptionalColumns(NamedTuple):
    """Which of the optional columns a bake stores."""

    lifetime: bool
    radius: bool
    lineage: bool


def row(optional: OptionalColumns, extras: Iterable[Column] = ()) -> np.dtype:
    """Return the type of a particle's row."""
    fields = LIFETIME * optional.lifetime + RADIUS * optional.radius + LINEAGE * optional.lineage
    fields = ALWAYS + fields + [(part, column.type) for column in extras for part in column.parts]
    return np.dtype(fields + _PADDING * (np.dtype(fields).itemsize % 2))


def _decode_float(code: np.ndarray, steps: int, min_exponent: int) -> np.ndarray:
    whole, part = np.divmod(code.astype(np.int32), steps)
    return np.where(code, np.ldexp(1 + part / steps, whole + min_exponent), 0).astype(np.float32)


def decode(stored: Arrays, settings: Values) -> Arrays:
    """Convert the columns that `ply.read` gives to plain quantities."""
    count = len(stored["position"])
    exponent = stored["v_exponent"].astype(np.int32)[:, None]
    arrays = decode_particles(stored, np.ldexp(np.float32(1), VELOCITY_BIAS - exponent)) | {
        "age": _decode_float(stored["age_code"], *LONG_CODE),
        "flight": _decode_float(stored["flight_code"], *SHORT_CODE),
    }
    for name in ("lifetime", "radius"):
        code = stored.get(f"{name}_code")
        constant = np.full(count, settings[name], np.float32)
        arrays[name] = constant if code is None else _decode_float(code, *LONG_CODE)
    for name, column in COLUMNS.items():
        if column.parts[0] in stored:
            arrays[name] = column.decode(stored)
        elif name in stored:  # `ply.read` knows a rotation.
            arrays[name] = stored[name]
    generation = stored.get("generation", np.zeros(count, np.uint8))
    return arrays | {"generation": generation % TRAIL, "trail": generation >= TRAIL}
