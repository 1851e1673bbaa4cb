"""The curve types, and the conversion of control points to a chain of Béziers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.settings import Setting, number
from .b_spline import b_spline
from .bezier import bezier
from .catmull_rom import catmull_rom
from .chain import AUTOMATIC, C0, C1, C2, Chain, linear
from .natural import natural


@dataclass(frozen=True)
class CurveType:
    label: str
    tooltip: str
    smoothest: int  # The highest continuity that a point can have.
    on_curve: bool = True  # Whether the curve passes through all its control points.


TYPES = {
    "linear": CurveType("Linear", "Straight lines between the keys", C0),
    "bezier": CurveType(
        "Bézier", "Through every third point, shaped by the two between", C1, False
    ),
    "catmull_rom": CurveType("Catmull-Rom", "Smooth, through every key. Edits stay local", C1),
    "b_spline": CurveType(
        "B-Spline", "Very smooth, near the points, and never overshoots", C2, False
    ),
    "natural": CurveType("Natural", "Very smooth, through every key, like a bent rod", C2),
}

# fmt: off
TENSION = number("tension", 0.5, "Length of a Catmull-Rom curve's tangents. 0 gives straight lines",
                 maximum=1e6, soft_maximum=1.5)
DENSITY = Setting("density", "int", 8, "Number of keys per segment of the curve", minimum=1,
                  maximum=10_000, soft_maximum=32)
TOLERANCE = number("tolerance", 0.01, "Largest difference in value between the keys and the curve",
                   minimum=1e-7, soft_maximum=1)
# fmt: on

#: Points repeated on each side of a wrapped curve. A natural spline's ends reach furthest, and
#: their influence at least halves with each key.
_MARGIN, _NATURAL_MARGIN = 3, 34
#: Blender treats keys this many frames apart as one.
SAME_FRAME = 0.01


@dataclass(frozen=True)
class Style:
    """A curve type with its settings."""

    kind: str
    tension: float = 0.5
    period: float | None = None  # In frames, if the curve wraps.


def is_closed(frames: np.ndarray, period: float) -> bool:
    """Return whether the last point is one period after the first, and so the same point."""
    return len(frames) > 1 and bool(abs(frames[-1] - frames[0] - period) <= SAME_FRAME)


def spline(
    points: np.ndarray, style: Style, continuity: np.ndarray | None = None, lap_sign: int = 1
) -> Chain:
    """Return the curve of (frame, value) control points, which are in order of frame.

    A wrapped curve comes out as one whole period. `lap_sign` is -1 for a quaternion that makes a
    full turn, and so comes back negated.
    """
    if continuity is None:
        continuity = np.full(len(points), AUTOMATIC)
    frames = points[:, 0]
    if not np.isfinite(points).all():
        raise InputError("one of its keys is not a finite number. Delete that key.")
    if (crowded := frames[1:] <= frames[:-1]).any():
        raise InputError(f"it has two keys at frame {frames[crowded.argmax()]:g}. Delete one.")
    if style.period is None:
        return _open_spline(points, style, continuity)

    count = len(points) - is_closed(frames, style.period)
    if frames[count - 1] - frames[0] > style.period:
        raise InputError(
            f"its key at frame {frames[-1]:g} is outside the {style.period:g} frames that repeat "
            f"from frame {frames[0]:g}. Move that key, lengthen the animation or turn Wrap off."
        )
    margin = {"bezier": 0, "natural": _NATURAL_MARGIN}.get(style.kind, _MARGIN)
    lap, index = np.divmod(np.arange(-margin, count + 1 + margin), count)
    tiled = points[index]
    tiled[:, 0] += lap * style.period
    tiled[lap % 2 == 1, 1] *= lap_sign
    if style.kind == "bezier":
        chain = bezier(tiled, continuity[index], style.period)
    else:
        chain = _open_spline(tiled, style, continuity[index])
    first, last = np.searchsorted(chain.owners, (margin, margin + count))
    chain = chain[first : last + 1]
    return Chain(chain.points, chain.left, chain.right, index[chain.owners])


def _open_spline(points: np.ndarray, style: Style, continuity: np.ndarray) -> Chain:
    if len(points) < 3 or style.kind == "linear":
        return linear(points)
    if style.kind == "catmull_rom":
        return catmull_rom(points, continuity, style.tension)
    return {"bezier": bezier, "b_spline": b_spline, "natural": natural}[style.kind](
        points, continuity
    )


def short_way_signs(quaternions: np.ndarray) -> np.ndarray:
    """Return the sign that puts each of (n, 4) quaternions in the hemisphere of the last."""
    dots = np.sum(quaternions[1:] * quaternions[:-1], axis=1)
    return np.append(1, np.cumprod(np.where(dots < 0, -1, 1)))
