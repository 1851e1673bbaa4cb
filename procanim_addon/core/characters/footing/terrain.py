"""Lifts a motion from the level floor onto hills and stairs.

Through each stance a foot is moved by one rigid transform, onto its foothold. So it rolls from
heel to toe as it did on the level, and slides no more. Between stances the transforms are blended
and the foot is lifted clear. The body follows its feet, and the legs reach by two-bone IK.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...physics.ground import layout
from .. import contacts, limbs, planar, quaternions
from ..quaternions import UP
from ..skeleton import Pose, Skeleton
from . import footholds, levels, soles, swings, trunk
from .soles import ANKLE, BALL, HEEL, TIP

#: A foot that goes less far than this between two stances, in metres for a grown person, has only
#: shuffled. One that is off the ground for longer, in seconds, follows it as if it stepped.
_SHUFFLE, _LONGEST_SWING = 0.12, 1.5
_CREEP, _SWAY_SECONDS = 0.06, 0.25


class _Stance(NamedTuple):
    start: int
    stop: int
    leg: int


def follow(
    skeleton: Skeleton,
    root: np.ndarray,
    rotations: np.ndarray,
    planted: np.ndarray,
    heights: levels.Heights,
    fps: float,
    start_height: float = 0.0,
    first_frame: int = 1,
    carry: np.ndarray | None = None,
    origin: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the root (t, 3) and rotations (t, j, 4) of a level motion, once it is on the ground.

    `planted` is (t, legs). It begins on the storey that is nearest `start_height`. `carry` (t, 3)
    moves the body over the plan, and the steps shorten or lengthen to keep up. Raises InputError
    where there is nothing to stand on; `first_frame` and `origin` put that in the artist's terms.
    """
    rotations = soles.with_toes_bent(skeleton.pose(root, rotations), rotations)
    size, pose = skeleton.size, skeleton.pose(root, rotations)
    carry = np.zeros_like(root) if carry is None else carry
    points = soles.posed(pose)
    hips = pose.heads[:, [leg.hip for leg in skeleton.legs]]
    level = levels.along(heights, hips + carry[:, None], start_height, size)
    spans = sorted(
        stance
        for leg in range(len(skeleton.legs))
        for stance in _stances(planted[:, leg], points[:, leg, ANKLE], leg, size, fps)
    )
    stances, balls = _describe(spans, pose, points, planted, level, carry, fps)
    holds = footholds.choose(stances, heights, size)
    for index in np.flatnonzero(np.isnan(holds.heights))[:1]:
        place = stances.balls[index] + stances.levels[index] * UP
        raise _no_foothold(place, first_frame + spans[index].start, heights, size, origin)

    # For each stance: the point that its foot tilts about, where that goes, and the slope there.
    targets = stances.balls + holds.moves + holds.heights[:, None] * UP
    table = np.stack([balls, targets, holds.slopes, holds.moves], axis=1)
    pivots, targets, slopes, moves = _through_swings(spans, table, points[:, :, ANKLE])
    tilts = quaternions.between(UP, UP - slopes)
    feet = [leg.foot for leg in skeleton.legs]
    # A foot rises straight up, and not along the slope's normal.
    raised = pose.soles()[..., 2] - contacts.sole_heights(skeleton)
    if len(skeleton.legs) == 4:  # A hoof rolls over its tip, which raises both of its joints.
        raised = np.maximum(points[:, :, BALL:, 2], 0)
    lifts, rims = raised.min(axis=-1)[..., None, None] * UP, soles.rims(pose)
    joints = np.concatenate([pose.heads[:, feet, None], rims], axis=2) - pivots[:, :, None]
    joints = targets[:, :, None] + lifts + quaternions.rotate(tilts[:, :, None], joints - lifts)
    ankles, placed = joints[:, :, 0].copy(), joints[:, :, 1:]
    for leg, rows in _swings(spans):
        ankles[rows, leg] += swings.clearance(
            placed[rows, leg], rims[rows, leg, :, 2], targets[rows, leg, 2], heights, size, fps
        )

    travel = carry + planar.gaussian_smooth(moves.mean(axis=1), _SWAY_SECONDS * fps)
    floors = targets[..., 2] + np.sum(slopes * (placed.mean(axis=2) - targets), axis=-1)
    root = trunk.settle(pose, rotations, planted, travel, floors, ankles, fps)
    carried = skeleton.pose(root, rotations)
    for index, (bones, hinge) in enumerate(zip(skeleton.legs, skeleton.hinges, strict=True)):
        turn = quaternions.product(tilts[:, index], pose.orientations[:, bones.foot])
        limbs.reach(carried, rotations, list(bones[:3]), ankles[:, index], hinge, 0.0, turn)
    return root, rotations


def _stances(
    planted: np.ndarray, track: np.ndarray, leg: int, size: float, fps: float
) -> list[_Stance]:
    """Return the spans through which one foot keeps a foothold. They include both end frames."""
    held = planted.copy()
    held[[0, -1]] = True
    for start, stop in planar.true_runs(~held):
        pieces = int(np.ceil((stop - start) / (_LONGEST_SWING * fps)))
        if pieces > 1:
            held[np.linspace(start - 1, stop, 2 * pieces + 1).round().astype(int)] = True
    for start, stop in planar.true_runs(~held):
        way = np.linalg.norm(track[stop, :2] - track[start - 1, :2])
        is_cut_short = not (planted[start - 1] and planted[stop]) and stop - start < 0.15 * fps
        held[start:stop] = way < _SHUFFLE * size or is_cut_short
    return [_Stance(start, stop, leg) for start, stop in planar.true_runs(held)]


def _describe(
    spans: list[_Stance],
    pose: Pose,
    points: np.ndarray,
    planted: np.ndarray,
    level: np.ndarray,
    carry: np.ndarray,
    fps: float,
) -> tuple[footholds.Stances, np.ndarray]:
    """Return the stances, and where their balls are in the level motion before the carry."""
    skeleton, flattest, passing = pose.skeleton, [], []
    for start, stop, leg in spans:
        own = points[start:stop, leg]
        flattest.append(start + (np.ptp(own[..., 2], axis=1) - planted[start:stop, leg]).argmin())
        # The foot belongs where the body is as it passes over.
        hip = pose.heads[start:stop, skeleton.legs[leg].hip]
        apart = np.linalg.norm(hip - points[flattest[-1], leg, ANKLE], axis=1)
        passing.append(start + apart.argmin())
    starts, stops, legs = np.transpose(spans)
    rest, creep = soles.at_rest(skeleton), _CREEP * skeleton.size
    along = quaternions.unit(rest[:, BALL] - rest[:, ANKLE])[:, None]
    outlines = np.sum((rest - rest[:, [BALL]]) * along, axis=-1)[legs]
    balls, directions = points[flattest, legs, BALL] * (1, 1, 0), soles.directions(pose)
    for outline, ball, row, span in zip(outlines, balls, flattest, spans, strict=True):
        # A foot creeps a little as it lands and leaves, and needs room for that too.
        covered = (points[span.start : span.stop, span.leg] - ball) @ directions[row, span.leg]
        outline[HEEL] = max(min(covered.min(), outline[HEEL]), outline[HEEL] - creep)
        outline[TIP] = min(max(covered.max(), outline[TIP]), outline[TIP] + creep)
    facing = planar.gaussian_smooth(pose.facing(), _SWAY_SECONDS * fps)[passing]
    return footholds.Stances(
        balls + carry[passing],
        directions[flattest, legs],
        planar.rotate_z(np.array([1.0, 0, 0]), facing),
        outlines,
        level[passing, legs],
        (starts == 0) | (stops == len(points)),
    ), balls


def _swings(spans: list[_Stance]) -> list[tuple[int, slice]]:
    """Return each swing's leg, and its frames with the planted one on either side."""
    pairs = itertools.pairwise(sorted(spans, key=lambda span: span.leg))
    return [(a.leg, slice(a.stop - 1, b.start + 1)) for a, b in pairs if a.leg == b.leg]


def _through_swings(spans: list[_Stance], table: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """Spread the stances' vectors (n, k, 3) over the frames, as (k, t, legs, 3)."""
    found = np.empty((*tracks.shape[:2], *table.shape[1:]))
    for (start, stop, leg), row in zip(spans, table, strict=True):
        found[start:stop, leg] = row
    for leg, rows in _swings(spans):
        first, last = found[rows.start, leg], found[rows.stop - 1, leg]
        found[rows, leg] = first + swings.progress(tracks[rows, leg])[:, None, None] * (
            last - first
        )
    return np.moveaxis(found, 2, 0)


def _no_foothold(
    place: np.ndarray, frame: int, heights: levels.Heights, size: float, origin: np.ndarray | None
) -> InputError:
    step = float(heights(place[None] + levels.MAX_STEP * size * UP)[0] - place[2])
    point, advice = place if origin is None else place + origin, "keep it away from there"
    if not abs(step) > levels.MAX_STEP * size:
        return layout.missing("its foot", point, advice, frame)
    x, y = np.round(point[:2], 2) + 0.0
    return InputError(
        f"its ground {'rises' if step > 0 else 'drops'} by {abs(step):.2f} m at X {x:.2f} m, "
        f"Y {y:.2f} m, too far to step on frame {frame}. Add stairs or a ramp, or {advice}."
    )
