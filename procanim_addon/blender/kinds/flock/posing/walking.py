"""A herd's rows: standing, each gait, and the blends between them, all with the feet at zero."""

from __future__ import annotations

import itertools

import numpy as np

from .....core.solvers.flock.builds import ROWS_A_GAIT, Build
from . import shapes
from .shapes import Pose
from .sources import Cycle

#: Vertices within this share of the model's height from its lowest are on the ground.
_CONTACT = 0.02
_FEET = 0.08  # And those within this share are its feet.
#: A cycle is a gait if its feet push back by this share of the model's size, or more.
_MIN_STRIDE = 0.1


def measured(cycle: Cycle) -> Cycle:
    """Give a cycle the stride with which its lowest vertices keep still, if they push it ahead."""
    if len({len(pose.points) for pose in cycle.poses}) > 1 or len(cycle.poses) < 4:
        return cycle
    points = np.array([pose.points for pose in cycle.poses])
    low, high = shapes.box(cycle.poses)
    is_down = points[..., 2] < _floor(cycle.poses) + _CONTACT * (high - low)[2]
    pushes = (points - np.roll(points, -1, axis=0))[is_down & np.roll(is_down, -1, axis=0), 0]
    if not len(pushes) or np.mean(pushes > 0) < 0.65:
        return cycle
    stride = float(np.median(pushes[pushes > 0])) * len(points)
    return cycle._replace(stride=stride) if stride > _MIN_STRIDE * (high - low).max() else cycle


def _floor(poses: list[Pose]) -> float:
    """Return the height on which a cycle stands. It may leap, and a hoof may dip."""
    return float(np.quantile([shapes.box([pose])[0][2] for pose in poses], 0.25))


def _standing(gait: Cycle) -> Cycle:
    """Return the pose of a gait that is most like its average, for want of an idle."""
    if len({len(pose.points) for pose in gait.poses}) > 1:
        return Cycle(gait.poses[:1], 0.0)
    points = np.array([pose.points for pose in gait.poses])
    return Cycle([gait.poses[np.abs(points - points.mean(axis=0)).sum(axis=(1, 2)).argmin()]], 0.0)


def rows(idle: Cycle | None, gaits: list[Cycle], count: int) -> tuple[list[list[Pose]], Build]:
    """Return rows of `count` poses, and the model's build. With no gait, `idle` is all there is."""
    cycles = [idle or _standing(gaits[0]), *gaits]
    low, high = shapes.box(cycles[0].poses[:1] if gaits else cycles[0].poses)
    points = cycles[0].poses[0].points
    top = points[:, 2].min(initial=high[2]) + _FEET * (high - low)[2]
    feet = points[points[:, 2] <= top, :2] if len(points) else np.zeros((1, 2))
    x, y = middle = (feet.min(axis=0) + feet.max(axis=0)) / 2
    stance = np.abs(feet - middle).mean(axis=0).tolist()
    placed = []
    for cycle in cycles:
        offset = (-x, -y, -_floor(cycle.poses))
        placed.append(shapes.resampled([pose.moved(offset) for pose in cycle.poses], count))
    table = placed[:1]
    for slower, faster in itertools.pairwise([placed[0][:1] * count, *placed[1:]]):
        for step in range(1, ROWS_A_GAIT):
            table.append(
                [a.mixed(b, step / ROWS_A_GAIT) for a, b in zip(slower, faster, strict=True)]
            )
        table.append(faster)
    length, width = (2 * np.maximum(high[:2] - middle, middle - low[:2])).tolist()
    height = float(high[2] - low[2])
    strides, periods = [gait.stride for gait in gaits], [gait.period for gait in gaits]
    return table, Build(length, width, height, cycles[0].period, strides, periods, tuple(stance))
