"""Builds a character's pose table from its clips, and links the rows."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ...base.errors import InputError
from .. import locomotion, planar
from ..clips import Mark
from ..skeleton import Skeleton
from . import gestures, ladder, strides, vocabulary
from .ladder import Ladder
from .poses import Poses, apart, best_loop, closed, facing_x
from .table import (
    CHANGING,
    EXITS,
    LINKS,
    MAX_LEGS,
    NONE,
    PASSING,
    SET_OFF,
    STANDING,
    STEPPING,
    TURNS,
    Repertoire,
)

#: Rows to a clip's second. Outside these, a frame takes several rows or a row several frames.
_MIN_RATE, _MAX_RATE = 16, 64
_LONGEST_IDLE = 6.0  # s.
#: A standing figure can leave every so many seconds, and takes at most this long to get to rest.
_EXIT_SECONDS = 0.2
_EXIT_SPEED = 0.8  # m/s, at which a joint goes to rest if there is the time.
#: The fraction of the way to the next rung's speed at which an agent takes that rung.
_HYSTERESIS = 0.65
_CHANGE_MARGIN = 0.08  # Of its last rung's speed, by which a gait is exceeded before it changes.
#: m. An idle whose feet are farther than this from side by side must gather them before it walks.
_SQUARE_ENOUGH = 0.09
_GATHER_SECONDS, _SETTLE_SECONDS = 0.3, 0.7
_SIDESTEP_RUNGS = 4  # The slowest ones, from which an agent steps aside.


def build(
    skeleton: Skeleton,
    found: locomotion.Locomotion,
    marks: list[Mark],
    fps: float,
    size: float = 1.0,
    word: str = "",
) -> Repertoire:
    """Return the table for a scene at `fps`, from clips that were read at that rate.

    Agents of `size` times the character take the root of that longer over everything, as the same
    Froude number asks. It has the gesture for `word`, if the character knows that.
    """
    if not found.gaits:
        raise InputError(_no_gait(found))
    rate = fps * math.sqrt(size)
    per_frame = math.ceil(_MIN_RATE / rate) if rate < _MIN_RATE else 1 / math.ceil(rate / _MAX_RATE)
    rate *= per_frame
    idle = _idle(skeleton, found.idle, rate) if found.idle else None
    walk = strides.sampled(skeleton, found.gaits[0], None)
    square = strides.squared(skeleton, walk, idle.rows([0]) if idle else None)
    idle = idle or square
    rest = idle.rows([0])
    offsets = (rest.pose(skeleton).soles() - square.pose(skeleton).soles())[..., :2]
    if np.linalg.norm(offsets, axis=-1).max() < _SQUARE_ENOUGH * skeleton.size:
        square = rest
    table, rungs = _Table(skeleton, rest, rate), ladder.of(skeleton, found.gaits, square, rate)

    idling = table.add(idle, STANDING)
    settle = idling[0] if square is rest else table.add_gathering(square)
    table.add_exits(idle, idling)
    runs = table.add_ladder(rungs, settle)
    if len(skeleton.legs) > 2:  # Two feet are near enough to each other to turn about.
        table.add_bends(rungs, runs)
    gesture_step = 0.0
    if word and (example := vocabulary.example(word, found.clips, marks)):
        gesture = gestures.of(skeleton, *example, fps, rest, rate)
        table.add_standing_gesture(gesture, idling)
        if gesture.arms.any():
            gesture_step = table.add_walking_gesture(gesture, rungs, runs)
    table.find_passing()
    ahead = zip(rungs.rungs[Ladder.ON_THE_SPOT :], runs[Ladder.ON_THE_SPOT :], strict=True)
    return Repertoire(
        skeleton,
        np.concatenate([poses.root for poses in table.poses]),
        np.concatenate([poses.rotations for poses in table.poses]).astype(np.float32),
        table.links,
        rate=fps * per_frame,
        clips=table.clips,
        idle=[int(idling[0]), len(idling)],
        strides=[[int(run[0]), len(run)] for rung, run in ahead if rung.gait >= 0],
        speeds=[float(rungs.speeds[0]), float(rungs.speeds[-1])],
        gesture_step=gesture_step,
    )


def _no_gait(found: locomotion.Locomotion) -> str:
    names = ", ".join(f"'{clip.name}'" for clip in found.clips[:3])
    more = f" and {len(found.clips) - 3} more" * (len(found.clips) > 3)
    return (
        f"has no gait: it does not walk or run straight ahead in {names}{more}. Select it, and use "
        "Import Clips to give it a walk cycle or a take of three steps or more."
    )


def _idle(skeleton: Skeleton, idle: locomotion.Gait, rate: float) -> Poses:
    """Return the idle's loop, starting from its most ordinary pose."""
    count = max(round(idle.period * rate), 1)
    poses = facing_x(skeleton, idle.at(np.arange(count) / count))
    if count > _LONGEST_IDLE * rate:
        lengths = range(round(_LONGEST_IDLE * rate / 2), round(_LONGEST_IDLE * rate))
        poses = closed(
            poses, *best_loop(poses.pose(skeleton).heads, lengths, np.zeros(len(lengths)))[:2]
        )
    joints = poses.pose(skeleton).heads
    middle = np.sum((joints - np.median(joints, axis=0)) ** 2, axis=(1, 2)).argmin()
    return poses.rows(np.roll(np.arange(len(poses)), -middle))


def _in_phase(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return for each row of a loop the row of another that comes next at the same phase."""
    phases = np.arange(len(rows)) / len(rows)
    return others[np.rint(phases * len(others) + 1).astype(int) % len(others)]


class _Table:
    """The rows so far. Each method that adds a run of them links it to those before."""

    def __init__(self, skeleton: Skeleton, rest: Poses, rate: float) -> None:
        self.skeleton, self.rest, self.rate = skeleton, rest, rate
        self.poses: list[Poses] = []
        self.clips: list[str] = []
        self.links: np.ndarray = np.zeros(0, LINKS)
        self._set_off = SET_OFF  # Where it goes from rest, to walk.

    def add(self, poses: Poses, mode: int, gesturing: bool = False) -> np.ndarray:
        """Add poses as a loop with no way out, and return their rows."""
        rows = len(self.links) + np.arange(len(poses))
        # Not concatenated, which would leave the padding undefined and so change the job's hash.
        grown = np.zeros(rows[-1] + 1, LINKS)
        grown.view(np.uint8)[: self.links.nbytes] = self.links.view(np.uint8)
        self.links, links = grown, grown[rows[0] :]
        self.poses.append(poses)
        self.clips += [poses.clip] * (poses.clip not in self.clips)
        for name in EXITS:
            links[name] = NONE
        links["following"], links["mode"], links["gesturing"] = np.roll(rows, -1), mode, gesturing
        links["step"], links["sidestep"], links["turn"] = poses.step, poses.sidestep, poses.turn
        links["longer"], links["shorter"] = np.inf, -np.inf
        links["clip"], links["clip_frame"] = self.clips.index(poses.clip), poses.frames
        legs, balls = len(self.skeleton.legs), poses.pose(self.skeleton).soles()[:, :, 1, :2]
        links["feet"][:, :legs], links["planted"] = balls, poses.planted @ 2 ** np.arange(legs)
        return rows

    def add_gathering(self, square: Poses) -> int:
        """Add the steps from the idle's stance to a square one and back. Return the way back."""
        counts = (round(seconds * self.rate) | 1 for seconds in (_GATHER_SECONDS, _SETTLE_SECONDS))
        out, back = (strides.stepping_to(self.skeleton, self.rest, square, n) for n in counts)
        gather, settle = (
            self.add(out, STANDING),
            self.add(back.rows(slice(None, None, -1)), STANDING),
        )
        self._set_off = int(gather[0])
        self.links["faster"][gather] = [*gather[1:], SET_OFF]
        ahead = np.ceil((1 - np.arange(len(settle)) / len(settle)) * len(gather)).astype(int)
        self.links["faster"][settle] = np.append(gather, SET_OFF)[ahead]
        self.links["following"][[gather[-1], settle[-1]]] = settle[0], 0
        return int(settle[0])

    def add_exits(self, poses: Poses, rows: np.ndarray) -> None:
        """Give standing rows their ways into the steps on the spot, by way of the rest."""
        longest = max(round(_EXIT_SECONDS * self.rate), 2)
        seconds = apart(self.skeleton, poses, self.rest) / (_EXIT_SPEED * self.skeleton.size)
        counts = np.minimum((seconds * self.rate).astype(int), longest)
        self.links["faster"][rows[counts == 0]] = self._set_off
        for index in np.flatnonzero(counts[::longest]) * longest:
            weights = np.arange(1, counts[index] + 1) / (counts[index] + 1)
            held = poses.rows([index] * counts[index])
            way = self.add(strides.standing_on(self.skeleton, held, self.rest, weights), STANDING)
            self.links["following"][way[-1]] = 0
            self.links["faster"][[rows[index], *way]] = [*way, self._set_off]

    def add_ladder(self, rungs: Ladder, settle: int) -> list[np.ndarray]:
        """Add every stride, and return the rows of each rung."""
        runs = [self.add(r.poses, STEPPING if r.gait >= 0 else CHANGING) for r in rungs.rungs]
        self._climb(runs)
        for (a, lower), (b, upper) in itertools.pairwise(zip(rungs.rungs, runs, strict=True)):
            if a.gait >= 0 > b.gait:
                self.links["longer"][lower] = a.poses.step * (1 + _CHANGE_MARGIN)
            if b.gait >= 0 > a.gait:
                self.links["shorter"][upper] = b.poses.step * (1 - _CHANGE_MARGIN)
        still = runs[Ladder.ON_THE_SPOT]
        balls = rungs.rungs[Ladder.ON_THE_SPOT].poses.pose(self.skeleton).soles()[:, :, 1, 2]
        lift = (balls - balls.min(axis=0)).max(axis=1)
        self.links["stop"][still[lift <= np.quantile(lift, 0.3)]] = settle
        for poses, way, back in zip(
            rungs.sidesteps, ("left", "right"), ("right", "left"), strict=True
        ):
            aside = self.add(poses, STEPPING)
            for run in runs[:_SIDESTEP_RUNGS]:
                self.links[way][run] = _in_phase(run, aside)
            for name in (back, "faster", "slower"):
                self.links[name][aside] = _in_phase(aside, still)
            self.links["longer"][aside] = self.links["longer"][runs[_SIDESTEP_RUNGS - 1][0]]
            self.links["shorter"][aside] = self.links["step"][runs[0][0]]
        return runs

    def add_bends(self, rungs: Ladder, runs: list[np.ndarray]) -> None:
        """Add every other stride of the slowest gait along arcs, at `TURNS` to each side."""
        walks = np.flatnonzero([rung.gait == 0 for rung in rungs.rungs])
        chosen = walks[Ladder.ON_THE_SPOT :: 2]
        nearest = np.abs(walks[:, None] - chosen).argmin(axis=1)
        for sign, way, back in ((1, "bend_left", "bend_right"), (-1, "bend_right", "bend_left")):
            wider = [runs[index] for index in walks]
            for level, speed in enumerate(TURNS):
                turn = sign * speed / (self.rate * math.sqrt(self.skeleton.size))
                bent = [
                    strides.bent(self.skeleton, rungs.rungs[i].poses, turn, self.rate)
                    for i in chosen
                ]
                own = [self.add(poses, STEPPING) for poses in bent]
                self._climb(own)
                for run, index in zip(wider, range(len(own)) if level else nearest, strict=True):
                    self.links[way][run] = _in_phase(run, own[index])
                for run, other in zip(
                    own, wider if level else [wider[i] for i in chosen], strict=True
                ):
                    self.links[back][run] = _in_phase(run, other)
                # Past either end, it goes on by the straight strides.
                for end, link, limit, by in (
                    (0, "slower", "shorter", -1),
                    (-1, "faster", "longer", 1),
                ):
                    if (index := chosen[end] + by) < len(runs):
                        self.links[link][own[end]] = _in_phase(own[end], runs[index])
                        self.links[limit][own[end]] = self.links[limit][runs[chosen[end]][0]]
                wider = own

    def _climb(self, runs: list[np.ndarray]) -> None:
        """Link runs of rising speed."""
        for lower, upper in itertools.pairwise(runs):
            slow, fast = self.links["step"][[lower[0], upper[0]]]
            self.links["faster"][lower] = _in_phase(lower, upper)
            self.links["slower"][upper] = _in_phase(upper, lower)
            self.links["longer"][lower] = slow + _HYSTERESIS * (fast - slow)
            self.links["shorter"][upper] = fast - _HYSTERESIS * (fast - slow)

    def find_passing(self) -> None:
        """Mark the rows of each run at which a change of stride moves the planted feet least."""
        links, cuts = self.links, np.cumsum([len(poses) for poses in self.poses])[:-1]
        natural, slack = links[links["following"]], 0.005 * self.skeleton.size
        for name, bit in PASSING.items():
            other = links[np.where(links[name] >= 0, links[name], links["following"])]
            bits = (links["planted"] | natural["planted"]) & other["planted"]
            moves = np.linalg.norm(other["feet"] - natural["feet"], axis=-1)
            # With two feet down, the body cannot make up for the moves of both.
            jumps = np.sum(moves * (bits[:, None] >> np.arange(MAX_LEGS) & 1), axis=1)
            hidden = [run <= np.quantile(run, 0.35) + slack for run in np.split(jumps, cuts)]
            links["passing"][np.concatenate(hidden)] |= bit

    def add_standing_gesture(self, gesture: gestures.Gesture, idling: np.ndarray) -> None:
        rows = self.add(gesture.standing, STANDING, gesturing=True)
        self.links["following"][rows[-1]] = idling[0]
        if gesture.loop:
            first, last = rows[list(gesture.loop)]
            self.links["following"][last - 1], self.links["toggle"][last - 1] = first, last
        self.add_exits(gesture.standing, rows)
        # It starts from rest, so by the idle's ways out. Those end in the idle's first row.
        self.links["toggle"][idling] = np.where(
            self.links["faster"][idling] == self._set_off, rows[0], self.links["faster"][idling]
        )
        if gesture.loop:
            # A long loop is left before its end, once the word is over.
            within = rows[gesture.loop[0] : gesture.loop[1] - 1]
            within = within[: max(len(within) - round(self.rate), 0)]
            for row in within[:: max(round(self.rate), 1)]:
                self.links["toggle"][row] = self._eased_out(gesture.standing, row - rows[0])

    def _eased_out(self, poses: Poses, index: int) -> int:
        """Add a calm way from a standing row to the idle, and return its first row."""
        count = round(2.5 * _EXIT_SECONDS * self.rate)
        ending = poses.rows(np.minimum(index + 1 + np.arange(count), len(poses) - 1))
        weights = planar.smoothstep(np.arange(1, count + 1) / (count + 1))
        ending = strides.standing_on(self.skeleton, ending, self.rest, weights)
        way = self.add(ending, STANDING)
        self.links["following"][way[-1]] = 0
        return int(way[0])

    def add_walking_gesture(
        self, gesture: gestures.Gesture, rungs: Ladder, runs: list[np.ndarray]
    ) -> float:
        """Add the gesture to every other rung of the slowest gait, and return the longest step."""
        walks = [index for index, rung in enumerate(rungs.rungs) if rung.gait == 0]
        chosen = sorted({*walks[Ladder.ON_THE_SPOT :: 2], walks[-1]})
        gesturing = [self.add(gesture.on(rungs.rungs[i].poses), STEPPING, True) for i in chosen]
        self._climb(gesturing)
        for index, rows in zip(chosen, gesturing, strict=True):
            plain, lead = runs[index], len(runs[index]) // 2
            end = rows[lead + len(plain) - 1]
            self.links["following"][end], self.links["toggle"][end] = rows[lead], end + 1
            self.links["following"][rows[-1]] = plain[-lead]
            # A change of rung there would skip the loop's end, or begin the gesture anew.
            for name in ("faster", "slower"):
                self.links[name][[end - 1, end, *rows[-2:]]] = NONE
        for index in walks[Ladder.ON_THE_SPOT :]:
            nearest = int(np.abs(np.subtract(chosen, index)).argmin())
            self.links["toggle"][runs[index][-(len(runs[index]) // 2) - 1]] = gesturing[nearest][0]
        top = rungs.rungs[walks[-1]].poses
        self._add_drops(gesture.on(top), gesturing[-1], top, runs[walks[-1]])
        return float(top.step * (1 + _CHANGE_MARGIN))

    def _add_drops(self, poses: Poses, rows: np.ndarray, top: Poses, plain: np.ndarray) -> None:
        """Add quick ways out of a gesture at the fastest walk, to break into a run."""
        count, lead = max(round(_EXIT_SECONDS * self.rate), 2), len(top) // 2
        weights = planar.smoothstep(np.arange(1, count + 1) / (count + 1))
        for index in range(0, lead + len(top), count):
            ahead = index + 1 + np.arange(count + 1)
            phases = (ahead - lead) % len(top)
            held = poses.rows(np.minimum(ahead[:-1], len(poses) - 1))
            way = self.add(held.mixed(top.rows(phases[:-1]), weights), CHANGING)
            for name in ("following", "faster", "slower"):
                self.links[name][way] = [*way[1:], plain[phases[-1]]]
            self.links["faster"][rows[index]] = way[0]
        self.links["longer"][rows] = top.step * (1 + 2 * _CHANGE_MARGIN)
