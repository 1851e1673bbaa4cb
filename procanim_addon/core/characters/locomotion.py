"""Finds a character's idle and its gaits among its clips, each as one closed stride.

NumPy alone, so Blender's process can call it too. For two legs or four.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from . import contacts, cycles, planar, preparation, quaternions, sorting
from .clips import Clip
from .cycles import Cycle
from .footing.steadying import steadied
from .skeleton import Skeleton
from .sorting import Movement, Verdict

#: rad/s. A gait that turns less than this is straightened.
_STRAIGHT = 0.2
#: Of two gaits whose speeds are within this ratio, the better is kept.
_SAME_SPEED = 1.2
_SAMPLES = 48  # Of a stride, to find the strike.
_WORST_SEAM = 0.05  # m between the ends of a stride that is cut from a take, and as much a m/s.
_LONGEST_IDLE = 4.0  # s, when it is cut from a take.


@dataclass(frozen=True, eq=False)
class Gait:
    """One stride, or an idle's whole loop. Lengths are in metres, at the skeleton's own size."""

    name: str  # Of its clip.
    cycle: Cycle  # Centred on the skeleton's rest, and heading along `Skeleton.forward`.
    speed: float  # m/s, and 0 for an idle.
    turn_rate: float  # rad/s, to the left.
    strike: float  # The phase of `cycle` at which the first foot comes down.

    @property
    def period(self) -> float:
        """The seconds that one stride takes."""
        return self.cycle.period

    @property
    def stride(self) -> float:
        """The distance that one stride covers."""
        return self.speed * self.period

    def at(self, phases: np.ndarray) -> Clip:
        """Return a row on the spot for each phase, with its frame of the action in `frames`.

        The first foot strikes at whole phases, so equal phases of two gaits can be blended. Planted
        feet keep still if the figure is moved along `Skeleton.forward` by `stride` for each phase.
        """
        return self.cycle.on_the_spot(np.asarray(phases, float) + self.strike)


@dataclass(frozen=True, eq=False)
class Locomotion:
    """How a character gets about."""

    idle: Gait | None
    gaits: list[Gait]  # Straight ahead, from the slowest to the fastest. There may be none.
    turns: list[Gait]  # Those that go round a bend or turn on the spot.
    verdicts: dict[str, Verdict]  # By clip: what it was taken for, and why.
    clips: list[Clip]  # All of them, on the floor and travelling.


def of(skeleton: Skeleton, clips: list[Clip], fps: float) -> Locomotion:
    """Return the locomotion in clips that were read at `fps`, in place or not, looped or not."""
    clips = [preparation.grounded(skeleton, clip, fps) for clip in clips]
    return among([Movement(skeleton, preparation.trimmed(skeleton, c), fps) for c in clips])


def among(movements: list[Movement]) -> Locomotion:
    """Return the same as `of`, for clips that are grounded already."""
    verdicts = sorting.sort(movements)
    strides, rests = [], []
    for movement in movements:
        kind = verdicts[movement.clip.name].kind
        if kind == sorting.GAIT and not movement.fault and (found := _stride(movement)):
            strides.append(found)
        if kind != sorting.OTHER and len(movement.clip) >= 4 and (found := _rest(movement)):
            rests.append((found[0] + (kind != sorting.IDLE), found[1]))

    straight: list[Gait] = []
    turns = []
    for _, gait in sorted(strides, key=lambda found: found[0]):
        if gait.turn_rate:
            turns.append(gait)
        elif all(max(g.speed / gait.speed, gait.speed / g.speed) > _SAME_SPEED for g in straight):
            straight.append(gait)
    idle = min(rests, key=lambda found: found[0])[1] if rests else None
    clips = [movement.clip for movement in movements]
    return Locomotion(idle, sorted(straight, key=lambda gait: gait.speed), turns, verdicts, clips)


def _stride(movement: Movement) -> tuple[float, Gait] | None:
    """Return a clip's best stride, after a cost that is lower for a better one."""
    skeleton, clip, fps = movement.skeleton, movement.clip, movement.fps
    cost, cycle = 0.0, cycles.of(skeleton, clip, fps)
    if cycle is None or len(movement.steps) > 2 or not movement.going.all():
        # Not the steps in which it sets off or halts.
        under_way = movement.going & (movement.speeds > 0.75 * movement.speed)
        step = np.median(np.diff(movement.steps)) if len(movement.steps) > 1 else 0
        found = _best_loop(movement, under_way, round(1.6 * step), round(2.6 * step), steps=2)
        if found is None or found[0] > _WORST_SEAM * (1 + movement.speed):
            return None
        cost, cycle = found
    turns = abs(cycle.turn) > _STRAIGHT * cycle.period
    cycle, speed = _centred(skeleton, cycle, travels=True)
    if not turns and speed < 0.1 * skeleton.size:
        return None
    cycle = cycle if turns else steadied(skeleton, replace(cycle, turn=0.0))
    cost -= clip.role == "locomotion"
    return cost, Gait(clip.name, cycle, speed, cycle.turn / cycle.period, _strike(skeleton, cycle))


def _rest(movement: Movement) -> tuple[float, Gait] | None:
    """Return a loop in which a clip stands, after its cost."""
    skeleton, clip, fps = movement.skeleton, movement.clip, movement.fps
    stays = movement.fault and (movement.resting.mean() > 0.9 or not movement.resting.any())
    cycle = cycles.of(skeleton, clip, fps) if stays and movement.upright.all() else None
    cost = 0.0
    if cycle is None:
        longest = max((b - a for a, b in planar.true_runs(movement.resting)), default=0)
        longest = min(longest - 1, round(_LONGEST_IDLE * fps))
        found = _best_loop(movement, movement.resting, max(longest // 2, 4), longest)
        if found is None:
            return None
        cost, cycle = found[0] + 1 / found[1].period, found[1]
    cost -= clip.role == "locomotion"
    return cost, Gait(clip.name, _centred(skeleton, cycle, travels=False)[0], 0.0, 0.0, 0.0)


def _best_loop(
    movement: Movement, usable: np.ndarray, shortest: int, longest: int, steps: int = 0
) -> tuple[float, Cycle] | None:
    """Close the stretch of a take whose ends are most alike, and return the cost of that too."""
    shapes, velocity, fps = movement.shapes, movement.velocity, movement.fps
    states = np.concatenate([shapes, 0.1 * fps * np.gradient(shapes, axis=0)], axis=-1)
    unusable, headings = np.cumsum(~usable), np.cumsum(velocity[:, 2]) / fps
    taken = np.searchsorted(movement.steps, np.arange(len(shapes)), "right")
    best = np.inf, 0, 0
    for lag in range(max(shortest, 4), min(longest + 1, len(shapes))):
        costs = np.sqrt(np.sum((states[lag:] - states[:-lag]) ** 2, axis=-1).mean(axis=-1))
        costs += 0.1 * np.abs(velocity[lag:, 0] - velocity[:-lag, 0])
        costs += 0.1 * np.abs(headings[lag:] - headings[:-lag])
        costs[(unusable[lag:] != unusable[:-lag]) | ~usable[:-lag]] = np.inf
        costs[taken[lag:] - taken[:-lag] != steps] = np.inf
        best = min(best, (float(costs.min()), int(costs.argmin()), lag))
    cost, start, lag = best
    if not lag or np.isinf(cost):
        return None
    stretch = movement.clip.rows(slice(start, start + lag + 1))
    return cost, cycles.closed(movement.skeleton, stretch, fps)


def _centred(skeleton: Skeleton, cycle: Cycle, travels: bool) -> tuple[Cycle, float]:
    """Return a cycle over the skeleton's rest and heading its way, and the cycle's speed."""
    even = cycle.on_the_spot(np.arange(_SAMPLES) / _SAMPLES)
    centre, forward = even.root[:, :2].mean(axis=0) @ (1, 1j), skeleton.forward[:2] @ (1, 1j)
    chord = centre * (np.exp(1j * cycle.turn) - 1) + cycle.shift
    way = chord * np.exp(-0.5j * cycle.turn) / np.sinc(cycle.turn / (2 * np.pi)) * travels
    if abs(way) > skeleton.leg_length / 2 and abs(cycle.turn) < _STRAIGHT * cycle.period:
        angle = np.angle(forward / way)
    else:
        facing = skeleton.pose(even.root, even.rotations).facing().mean()
        angle = planar.wrap_angle(np.angle(forward) - facing)
        # A clip that was made facing ahead may stand with its hips askew.
        angle *= abs(angle) > 0.4
    root = planar.rotate_z(cycle.clip.root - (centre.real, centre.imag, 0), angle)
    rotations = cycle.clip.rotations.copy()
    rotations[:, 0] = quaternions.product(quaternions.yaw(angle), rotations[:, 0])
    clip = replace(cycle.clip, root=root + skeleton.heads[0] * (1, 1, 0), rotations=rotations)
    turn, rest = cycle.turn * travels, skeleton.heads[0, :2] @ (1, 1j)
    shift = way * np.exp(1j * angle)
    if abs(turn) > _STRAIGHT * cycle.period:
        shift = chord * np.exp(1j * angle) - rest * (np.exp(1j * turn) - 1)
    return replace(cycle, clip=clip, turn=turn, shift=complex(shift)), abs(way) / cycle.period


def _strike(skeleton: Skeleton, cycle: Cycle) -> float:
    """Return the phase at which the first foot's longest contact begins."""
    clip = cycle.travelling(np.arange(3 * _SAMPLES) / _SAMPLES)
    down = contacts.planted(skeleton, clip, _SAMPLES / cycle.period)[:, 0]
    runs = [run for run in planar.true_runs(down) if _SAMPLES <= run[0] < 2 * _SAMPLES]
    if runs:
        return max(runs, key=lambda run: run[1] - run[0])[0] / _SAMPLES % 1
    # A foot that never keeps still comes down about when it is foremost.
    reach = cycles.shapes_of(skeleton, clip)[:_SAMPLES, -len(skeleton.legs), 0]
    return int(reach.argmax()) / _SAMPLES
