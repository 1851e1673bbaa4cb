"""A perching bird's rows: flight, flare, folding and perched, with the perched feet at zero."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .....core.characters import planar, quaternions
from .....core.solvers.flock.builds import FOLDING_ROWS, Build
from . import shapes
from .shapes import Pose
from .sources import Cycle

#: A model has wings if it is this wide for its length, and their outer half this thin for the span.
_WIDE, _THIN = 0.7, 0.2
_BODY = 0.15  # The body's share of the span.
_UPRIGHT = np.radians(22)  # A body that flies level is up to this much nose up on its feet.


def folded(flight: Cycle) -> Cycle:
    """Return the model standing with its wings laid back along its body, if it has any."""
    pose = max(flight.poses, key=lambda pose: np.ptp(shapes.box([pose]), axis=0)[1])
    low, high = shapes.box([pose])
    (length, span, _), middle = high - low, (low[1] + high[1]) / 2
    x, y, z = (pose.points - (0, middle, 0)).T
    outer = np.abs(y) > span / 4
    if span <= _WIDE * length or np.ptp(z[outer]) > _THIN * span or np.ptp(x[outer]) > 0.45 * span:
        return Cycle(flight.poses[:1], 0.0)
    body = _BODY * span / 2
    out = np.maximum(np.abs(y) - body, 0) / (span / 2 - body)
    wing = out > 0
    root = wing & (out <= max(0.3, out[wing].min()))
    shoulder, back = x[root].max(), z[~wing].max(initial=low[2]) - 0.4 * body
    chord = np.minimum(x - shoulder, 0)
    laid = np.column_stack(
        [
            shoulder + 0.4 * chord * (1 - out) - 0.9 * out * min(span / 2, shoulder - low[0]),
            np.sign(y) * (body * (1.05 - 0.75 * out**2) + 0.05 * (z - z[root].mean())) + middle,
            back - 1.1 * body * (1 - out**2) * chord / min(chord[root].min(), -1e-9),
        ]
    )
    points = pose.points + planar.smoothstep(np.minimum(out / 0.1, 1))[:, None] * (
        laid - pose.points
    )
    centre = (low + high) / 2
    # It leans back until its tail would be lower than its belly or its feet.
    belly = points[np.where(wing, np.inf, points[:, 2] + 0.2 * np.abs(x - centre[0])).argmin()]
    behind = (points - belly)[points[:, 0] < belly[0] - 0.1 * length]
    angle = np.clip(np.arctan2(behind[:, 2], -behind[:, 0]).min(initial=_UPRIGHT), 0, _UPRIGHT)
    tilt = quaternions.about(np.array([0, 1, 0]), -angle)
    return Cycle([replace(pose, points=quaternions.rotate(tilt, points - centre) + centre)], 0.0)


def rows(
    flight: Cycle, flare: Cycle, perched: Cycle, count: int, feet: np.ndarray | None = None
) -> tuple[list[list[Pose]], Build]:
    """Return rows of `count` poses, and the build. `feet` are under its middle unless given."""
    still = perched.poses[0]
    low, high = shapes.box([still])
    if feet is None:
        feet = np.array([*(low + high)[:2] / 2, low[2]])
    raised = max(flare.poses, key=lambda pose: shapes.box([pose])[1][2])
    steps = len(FOLDING_ROWS)
    folding = [[raised.mixed(still, (step + 0.5) / (steps + 0.5))] for step in range(steps)]
    table = [flight.poses, flare.poses, *folding, perched.poses]
    placed = [shapes.resampled([pose.moved(-feet) for pose in row], count) for row in table]
    length, width, height = (high - low).tolist()
    return placed, Build(length, width, height, perched.period)
