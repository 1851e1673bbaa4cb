"""How a job stores a surface to stand on, under its setting's name. No Numba here."""

from __future__ import annotations

import numpy as np

from ...base.errors import InputError
from ...base.job import Arrays

#: The setting that most kinds have. A flock has a "perch" too.
GROUND = "ground"


def arrays(points: np.ndarray, triangles: np.ndarray, name: str = GROUND) -> Arrays:
    """Return a job's static arrays for triangles (t, 3) over points (v, 3) in the world.

    The points are stored from their own centre, so that float32 serves far from the origin.
    """
    origin = (points.min(axis=0).astype(float) + points.max(axis=0)) / 2
    return {
        f"{name}.origin": origin,
        f"{name}.points": (points - origin).astype(np.float32),
        f"{name}.triangles": np.asarray(triangles, np.int32),
    }


def is_in(static: Arrays, name: str = GROUND) -> bool:
    return f"{name}.origin" in static


def stored(static: Arrays, name: str = GROUND) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the origin (3,), the points (v, 3) from there, and the triangles (t, 3)."""
    return static[f"{name}.origin"], static[f"{name}.points"], static[f"{name}.triangles"]


def bounds(static: Arrays, name: str = GROUND) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest corner of its box in the world."""
    origin, points, _ = stored(static, name)
    return origin + points.min(axis=0), origin + points.max(axis=0)


def memory(static: Arrays, name: str = GROUND) -> int:
    """Return the bytes that the worker needs at most to build its probe."""
    return 350 * len(stored(static, name)[2]) if is_in(static, name) else 0


def missing(who: str, point: np.ndarray, advice: str, frame: float | None = None) -> InputError:
    """Return the error for a place in the world, such as under "its left foot", with no ground."""
    when = "" if frame is None else f" on frame {frame:g}"
    x, y = np.round(point[:2], 2) + 0.0
    return InputError(
        f"there is no ground under {who} at X {x:.2f} m, Y {y:.2f} m{when}. "
        f"Extend the ground there, or {advice}."
    )
