"""Tells whether a clip is a cycle, and closes it so that it can be played at any phase.

A cycle's last frame seldom repeats its first. Some stop a frame short, and one that was made at
another rate stops any fraction of a frame short. So the *gap*, the time from the last frame to the
first one's return, is measured from how fast the joints move at the two ends.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from . import planar, quaternions
from .clips import Clip
from .skeleton import Skeleton

#: The longest gap is a frame of the slowest usual rate, and what is lost in rounding both ends.
_GAP_SECONDS, _GAP_FRAMES = 1 / 24, 1.5
#: A gap within this many frames of none, or of one frame, is taken to be just that.
_WHOLE = 0.2
#: How far the ends may miss each other: in m for a grown person, and in seconds of their motion.
_MISS, _MISS_SECONDS = 0.008, 0.005
_BY_SEAM = 0.3  # s.
#: A seam eases if the joints slow to this fraction of their lowest speed in the rest of the cycle.
_EASED = 0.7
_LIVELY = 0.2  # m/s of the joints. Only a figure that never rests is seen to hesitate.
#: Less turning and travel than this in a cycle, in rad and m, is an error of measurement.
_STRAIGHT, _IN_PLACE = 0.05, 0.02


@dataclass(frozen=True, eq=False)
class Cycle:
    """One period of a motion: poses on the spot, and the steady travel that carries them."""

    clip: Clip  # The poses on the spot, without a repeat of the first.
    phases: np.ndarray  # (f,) of those rows, rising from 0 to below 1.
    period: float  # s.
    turn: float  # rad in a period, to the left.
    #: Where a period takes the origin, with the floor as the complex plane.
    shift: complex

    def on_the_spot(self, phases: np.ndarray) -> Clip:
        """Return a row for each phase, without the travel. Whole phases are the first row."""
        count, phases = len(self.clip), np.asarray(phases, float) % 1
        around = np.arange(-1, count + 2)
        rows, knots = around % count, self.phases[around % count] + around // count
        rotations = quaternions.continuous(self.clip.rotations[rows])
        nearest = np.rint(np.interp(phases, knots, around)).astype(int) % count
        return replace(
            self.clip.rows(nearest),
            root=planar.cubic(knots, self.clip.root[rows], phases),
            rotations=quaternions.unit(planar.cubic(knots, rotations, phases)),
        )

    def travelling(self, phases: np.ndarray) -> Clip:
        """Return a row for each phase, which may run over any number of periods."""
        return _carried(self.on_the_spot(phases), self.turn, self.shift, phases)


def of(skeleton: Skeleton, clip: Clip, fps: float) -> Cycle | None:
    """Return the clip as a cycle, or None if it is not one. Its `loop` overrules the poses."""
    if clip.loop == "no" or len(clip) < 4:
        return None
    shapes = shapes_of(skeleton, clip)
    gap = _gap(shapes, fps)
    if clip.loop == "auto" and not _closes(shapes, gap, skeleton.size, fps):
        return None
    if not gap and len(clip) > 4 and _rms(shapes[-1] - shapes[0]) < 1e-3 * skeleton.size:
        # An exporter rounds a cycle's length up, and holds the last pose for the rest of a frame.
        part = _gap(shapes[:-1], fps)
        if 0 < part < 1 and _closes(shapes[:-1], part, skeleton.size, fps):
            return closed(skeleton, clip, fps, 0.0, part)
    return closed(skeleton, clip, fps, gap)


def nearly_closes(skeleton: Skeleton, clip: Clip, fps: float) -> bool:
    """Return whether a clip's ends are no further apart than a frame's motion, popping or not."""
    shapes = shapes_of(skeleton, clip)
    miss = shapes[0] - shapes[-1] - _gap(shapes, fps) * _seam_step(shapes)
    return bool(_rms(miss) < _GAP_SECONDS * fps * _rms(np.diff(shapes, axis=0)).mean())


def shapes_of(skeleton: Skeleton, clip: Clip) -> np.ndarray:
    """Return (f, p, 3): the main joints, as seen from the floor under the pelvis."""
    pose = skeleton.pose(clip.root, clip.rotations)
    joints = pose.heads[:, sorted(set(skeleton.roles.values()))]
    points = np.concatenate([joints, pose.soles()[:, :, 1]], axis=1)
    return planar.rotate_z(points - clip.root[:, None] * (1, 1, 0), -pose.facing()[:, None])


def _rms(offsets: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.sum(offsets**2, axis=-1), axis=-1))


def _seam_step(rows: np.ndarray) -> np.ndarray:
    """Return the change in a frame that the two ends suggest for the gap between them."""
    return (rows[-1] - rows[-2] + rows[1] - rows[0]) / 2


def _unforeseen(gap: float) -> float:
    """Return how many third differences a smooth motion strays from `_seam_step` over a gap."""
    return gap * (gap + 1) * (gap + 2) / 12


def _gap(shapes: np.ndarray, fps: float) -> float:
    # A limb's swing curves, so it is faster in the middle of a gap than at the two ends.
    curving = (np.diff(shapes[:3], 2, axis=0) - np.diff(shapes[-3:], 2, axis=0))[0] / 12
    gap = 0.0
    for _ in range(2):
        step = _seam_step(shapes) - (gap + 1) * curving
        gap = np.sum((shapes[0] - shapes[-1]) * step) / max(np.sum(step**2), 1e-12)
        gap = float(np.clip(gap, -1, _GAP_FRAMES + _GAP_SECONDS * fps))
    return float(round(gap)) if min(abs(gap), abs(gap - 1)) < _WHOLE else gap


def _closes(shapes: np.ndarray, gap: float, size: float, fps: float) -> bool:
    """Return whether the end leads to the start in `gap` frames, in pose and in velocity."""
    step, near = _seam_step(shapes), max(round(_BY_SEAM * fps), 4)
    # A hard landing in the middle of a take is no excuse for a pop between its two calm ends.
    jerk = max(_rms(np.diff(end, 3, axis=0)).max() for end in (shapes[:near], shapes[-near:]))
    slack = min(_unforeseen(abs(gap)) * jerk, 0.5 * abs(gap) * _rms(step))
    slack += _MISS * size + _MISS_SECONDS * fps * _rms(step)
    if _rms(shapes[0] - shapes[-1] - gap * step) > slack:
        return False
    # Half a swing also ends where it began, but it comes back the other way.
    leaving, arriving = shapes[1] - shapes[0], shapes[-1] - shapes[-2]
    roughest = _rms(np.diff(shapes, 2, axis=0)).max() * (1 + max(gap, 0))
    bounce = _rms(leaving - arriving) - 1.25 * roughest
    return bool(np.sum(leaving * arriving) > 0 or bounce * fps < _LIVELY * size)


def closed(
    skeleton: Skeleton, clip: Clip, fps: float, gap: float = 0.0, last_step: float = 1.0
) -> Cycle:
    """Return the cycle whose first row returns `gap` frames after the clip's last row.

    What the two ends still differ by is spread over the whole cycle. The last row comes `last_step`
    frames after the one before it.
    """
    times = np.arange(len(clip), dtype=float)
    period = times[-1] + gap
    turn, shift = _travel(skeleton, clip, gap)
    still = _carried(clip, turn, shift, -times / period)
    rotations = quaternions.continuous(still.rotations)
    sides = np.copysign(1, np.sum(rotations[0] * rotations[-1], axis=-1, keepdims=True))
    about_middle = times / period - 0.5
    rotations = rotations + _miss(rotations, gap, sides) * about_middle[:, None, None]
    root = still.root + _miss(still.root, gap, 1.0) * about_middle[:, None]
    still = replace(still, root=root, rotations=quaternions.unit(rotations), loop="no")

    count = int(np.ceil(period - _WHOLE))
    still, times = still.rows(slice(count)), times[:count]
    durations = np.diff(times, append=period)
    track = _carried(still, turn, shift, times / period).root[:, :2] @ (1, 1j)
    ways = np.abs(np.diff(track, append=track[0] * np.exp(1j * turn) + shift))
    # The root hesitates with the limbs, or else it went on steadily while they did.
    root_hesitates = (ways / durations)[[0, -1]].min() < _EASED * np.median(ways)
    durations[-1] *= last_step
    if abs(shift) > skeleton.leg_length / 2:  # Anything but a gait may mean to pause.
        shapes = shapes_of(skeleton, still)
        lengths = ways if root_hesitates else _rms(np.roll(shapes, -1, axis=0) - shapes)
        durations = _without_easing(lengths, durations, _LIVELY * skeleton.size / fps)
    phases = (np.cumsum(durations) - durations) / durations.sum()
    if root_hesitates:
        still = _carried(still, turn, shift, times / period - phases)
    else:
        turn, shift = turn * durations.sum() / period, shift * durations.sum() / period
    return Cycle(still, phases, float(durations.sum() / fps), turn, shift)


def _travel(skeleton: Skeleton, clip: Clip, gap: float) -> tuple[float, complex]:
    """Return the turn and the shift that take the first row to its return."""
    facing = skeleton.pose(clip.root, clip.rotations).facing()
    steps = planar.to_steps(np.column_stack([clip.root[:, :2], facing]))
    x, y, swing = gap * (steps[0] + steps[-1]) / 2
    turn = float(planar.wrap_angle(facing[-1] + swing - facing[0]))
    turn *= abs(turn) > _STRAIGHT + abs(gap) * np.abs(steps[:, 2]).mean()
    start, end = clip.root[[0, -1], :2] @ (1, 1j)
    end += (x + 1j * y) * np.exp(1j * facing[-1])
    if abs(end - start) < _IN_PLACE * skeleton.size:
        end = start
    return turn, complex(end - start * np.exp(1j * turn))


def _carried(clip: Clip, turn: float, shift: complex, phases: np.ndarray) -> Clip:
    """Move each row along the arc that makes one `turn` and one `shift` for a whole phase."""
    angles = turn * phases
    chords = phases * np.sinc(angles / (2 * np.pi)) / np.sinc(turn / (2 * np.pi))
    moved = shift * chords * np.exp(0.5j * (angles - turn))
    root = planar.rotate_z(clip.root, angles) + np.column_stack(
        [moved.real, moved.imag, 0 * angles]
    )
    rotations = clip.rotations.copy()
    rotations[:, 0] = quaternions.product(quaternions.yaw(angles), rotations[:, 0])
    return replace(clip, root=root, rotations=rotations)


def _miss(rows: np.ndarray, gap: float, sides: np.ndarray | float) -> np.ndarray:
    """Return how far the end falls short of the start, beyond what motion in the gap explains."""
    ends = np.stack([rows[0] * sides, rows[1] * sides, rows[-2], rows[-1]])
    miss = ends[0] - ends[-1] - gap * _seam_step(ends)
    jerk = np.linalg.norm(np.diff(rows, 3, axis=0), axis=-1, keepdims=True).max(axis=0)
    length = np.maximum(np.linalg.norm(miss, axis=-1, keepdims=True), 1e-12)
    return miss * np.maximum(1 - _unforeseen(abs(gap)) * jerk / length, 0)


def _without_easing(lengths: np.ndarray, durations: np.ndarray, lively: float) -> np.ndarray:
    """Shorten the frames in which a cycle slows into its seam, as Bézier keys make it do.

    `lengths` are how far it moves in each. Away from the seam, all must be over `lively`.
    """
    near = max(len(lengths) // 6, 1)
    speeds = lengths / durations
    slowest = speeds[near:-near].min(initial=np.inf)
    if not lively < slowest < np.inf or speeds.min() > _EASED * slowest:
        return durations
    # The other foot's step shows how fast it would have gone.
    opposite = np.maximum(np.roll(speeds, len(speeds) // 2), slowest)
    shortened = durations.copy()
    for rows in (np.arange(near), -1 - np.arange(near)):
        slow = rows[np.logical_and.accumulate(speeds[rows] < opposite[rows])]
        shortened[slow] = np.maximum(lengths[slow] / opposite[slow], 1e-3)
    return shortened
