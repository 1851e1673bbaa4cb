"""A particle in a cache file. docs/cache.md describes the columns, which nodes read too."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.point_columns import PARTICLE, decode_particles

#: Velocity is (vx, vy, vz) * 2 ** (v_exponent - VELOCITY_BIAS).
VELOCITY_BIAS = 141
#: A `_code` column is a small float: with e, f the whole and fractional parts of code / steps, it
#: stands for (1 + f) * 2 ** (e + lowest). Code 0 is zero. These are (steps, lowest).
LONG_CODE, SHORT_CODE = (2048, -16), (16, -14)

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


def row(lifetime: bool, radius: bool, lineage: bool) -> np.dtype:
    """A particle's type, with the optional columns that are asked for."""
    return np.dtype(ALWAYS + LIFETIME * lifetime + RADIUS * radius + LINEAGE * lineage)


def _number(code: np.ndarray, steps: int, lowest: int) -> np.ndarray:
    whole, part = np.divmod(code.astype(np.int32), steps)
    return np.where(code, np.ldexp(1 + part / steps, whole + lowest), 0).astype(np.float32)


def decode(stored: Arrays, settings: Values) -> Arrays:
    """What `ply.read` gives, as plain quantities."""
    count = len(stored["position"])
    exponent = stored["v_exponent"].astype(np.int32)[:, None]
    arrays = decode_particles(stored, np.ldexp(np.float32(1), VELOCITY_BIAS - exponent)) | {
        "age": _number(stored["age_code"], *LONG_CODE),
        "flight": _number(stored["flight_code"], *SHORT_CODE),
    }
    for name in ("lifetime", "radius"):
        code = stored.get(f"{name}_code")
        same = np.full(count, settings[name], np.float32)
        arrays[name] = same if code is None else _number(code, *LONG_CODE)
    generation = stored.get("generation", np.zeros(count, np.uint8))
    return arrays | {"generation": generation % TRAIL, "trail": generation >= TRAIL}
