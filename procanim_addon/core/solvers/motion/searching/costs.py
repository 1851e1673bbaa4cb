"""The cost of showing each node at each frame, wherever the character stands.

Rates are by the second, so that the frame rate does not shift the balance. An ordinary transition
costs about 1.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....characters import planar
from ....characters.words.demands import Demand
from ..graphs.corpus import RUN, Corpus
from ..graphs.distance import PointClouds
from ..graphs.graph import Graph
from ..request import Constraint

#: The rate for each word that is missed, and the minimum cost of missing a whole demand.
_WORD_RATE, _WHOLE_DEMAND = 60.0, 250.0
_SPEED_RATE, _MAX_SPEED_RATE, _GAIT_RATE, _TURN_RATE = 2.0, 16.0, 16.0, 1.0
_GESTURE_RATE, _TRANSPLANT_RATE, _NOISE_RATE = 5.0, 4.0, 0.25
#: A jump that nobody asked for must cost more than any bridge to a clip that stands still.
_LEAP_RATE, _LEAP_SECONDS = 40.0, 0.25
#: For a clip that plays on request, while no demand wants any of it.
_UNASKED_RATE = 20.0
#: Once, for another frame than the one asked for, and then for each metre that it differs.
_WRONG_POSE, _POSE_DISTANCE = 300.0, 300.0
_LIMB_HEIGHT = 300.0  # For each square metre.


@dataclass(frozen=True, eq=False)
class Costs:
    """Each node's cost at each frame. Frames with equal costs share a row."""

    table: np.ndarray  # (r, n) float32, infinite for a node that may not be shown.
    row: np.ndarray  # (t,): the row of the table at each frame.
    #: (t,): a blend that is centred just after a frame must reach less far than this.
    clearance: np.ndarray
    poses: dict[int, np.ndarray] = field(default_factory=dict)  # By frame, the nodes asked for.


class Words(NamedTuple):
    """The costs of each combination of demands that is in force at some frame."""

    rates: list[np.ndarray]  # By mix and node.
    wanted: list[np.ndarray]  # By mix, a mask of the nodes that have a word which it wants.
    mix: np.ndarray  # (t,).


def misses(corpus: Corpus, demand: Demand) -> np.ndarray:
    """Return how many of a demand's words each node goes against."""
    wrong = [~corpus.holds(word) for word in demand.wanted]
    return np.sum([*wrong, *map(corpus.holds, demand.forbidden)], axis=0)


def word_rows(corpus: Corpus, demands: list[Demand], frames: np.ndarray) -> Words:
    """Return the costs of the demands on these frames of the scene."""
    active = [
        np.ones(len(frames), bool),
        *((d.first <= frames) & (frames <= d.last) for d in demands),
    ]
    mixes, row = np.unique(np.transpose(active), axis=0, return_inverse=True)
    rates = (max(_WORD_RATE, _WHOLE_DEMAND * corpus.fps / (d.last - d.first + 1)) for d in demands)
    each = np.array(
        [
            np.zeros(len(corpus)),
            *(rate * misses(corpus, d) for rate, d in zip(rates, demands, strict=True)),
        ]
    )
    wanted = np.zeros(each.shape, bool)
    for index, demand in enumerate(demands, 1):
        for word in demand.wanted:
            wanted[index] |= corpus.holds(word)
    return Words(
        [each[mix].sum(axis=0) for mix in mixes],
        [wanted[mix].any(axis=0) for mix in mixes],
        row.ravel(),
    )


def at_own_pace(corpus: Corpus, words: Words) -> Words:
    """Return the costs for a motion with no pace to keep, where "run" is the run as it was made."""
    extras = (_WORD_RATE / 2 * (wanted & corpus.paced) for wanted in words.wanted)
    return words._replace(rates=list(map(np.add, words.rates, extras)))


def nodes_asked(corpus: Corpus, constraint: Constraint) -> np.ndarray:
    """Return the nodes that show a pose constraint's frame: several, if its clip is a cycle."""
    nodes = corpus.nodes_of([clip.name for clip in corpus.clips].index(constraint.clip))
    return nodes[corpus.frames[nodes] == constraint.clip_frame]


def limb_points(corpus: Corpus, constraint: Constraint) -> np.ndarray:
    """Return (n, 3): the joint that a constraint moves, relative to each node's placement."""
    return corpus.pose.head(constraint.limb if constraint.kind == "limb" else "root")


class CostModel:
    """Gives nodes their costs for words and constraints, and then for any list of speeds.

    `constraints` are by frame, counted from 0.
    """

    def __init__(
        self,
        corpus: Corpus,
        graph: Graph,
        words: Words,
        constraints: dict[int, list[Constraint]],
        seed: int,
    ) -> None:
        self._corpus, self._mix, leaps = corpus, words.mix, _leaps(corpus)
        self._words = [
            rate + _LEAP_RATE * (leaps & ~wanted) + _UNASKED_RATE * _unasked(corpus, wanted)
            for rate, wanted in zip(words.rates, words.wanted, strict=True)
        ]
        self._poses: dict[int, np.ndarray] = {}
        usable, count = graph.played, len(self._mix)
        self._extras: dict[int, np.ndarray] = {}
        self._clearance = np.full(count, count + 1000)
        for frame, constraint in ((f, c) for f in constraints for c in constraints[f]):
            if constraint.kind == "pose":
                asked = self._poses[frame] = nodes_asked(corpus, constraint)
                # A clip's first and last frames are on no cycle, but a motion can start or end so.
                usable[corpus.nodes_of(corpus.clip[asked[0]])] = True
                squares = PointClouds(corpus, 0).squares(asked[:1], slice(None))[0]
                extra = _WRONG_POSE + _POSE_DISTANCE * np.sqrt(np.maximum(squares, 0))
                extra[asked] = 0
                away = np.abs(np.arange(count) + 0.5 - frame) + 0.5
                self._clearance = np.minimum(self._clearance, away.astype(int) + 1)
            elif constraint.kind == "limb":
                heights = limb_points(corpus, constraint)[:, 2] - constraint.point[2]
                extra = _LIMB_HEIGHT * np.minimum((heights / corpus.skeleton.size) ** 2, 0.5)
                extra -= extra.min()
            else:
                continue
            self._extras[frame] = self._extras.get(frame, 0) + extra
        # People slow down for a corner, which must not count against the clips that turn one.
        turning = planar.gaussian_smooth(np.abs(corpus.steps[:, 2]), 0.3 * corpus.fps) * corpus.fps
        self._straight = corpus.speed * (1 + np.clip(1.5 * (turning - 0.35), 0, 0.8))
        self._steady = turning < 0.6
        bias = _bias(corpus, self._straight, seed) + _TURN_RATE * np.maximum(turning - 0.35, 0)
        self._bias = np.where(usable, bias, np.inf)

    def costs(self, speeds: np.ndarray) -> Costs:
        """Return the costs of a motion that should have these speeds, one a frame in m/s."""
        corpus, size = self._corpus, self._corpus.skeleton.size
        count = len(speeds)
        special = np.where(np.isin(np.arange(count), list(self._extras)), np.arange(count), -1)
        kinds = np.column_stack([self._mix[:count], speeds, special])
        rows, row = np.unique(kinds, axis=0, return_inverse=True)
        table = np.empty((len(rows), len(corpus)), np.float32)
        for index, (mix, speed, frame) in enumerate(rows):
            off = np.maximum(corpus.speed - speed, 0) + np.maximum(speed - self._straight, 0)
            off /= 0.25 * size + 0.15 * speed
            rate = np.minimum(_SPEED_RATE * off**2, _MAX_SPEED_RATE + off)
            rate += _GAIT_RATE * (corpus.gait != corpus.gait_at(speed)) * (self._steady)
            rate += self._bias + self._words[int(mix)]
            table[index] = rate / corpus.fps + self._extras.get(int(frame), 0)
        poses = {frame: nodes for frame, nodes in self._poses.items() if frame < count}
        return Costs(table, row.ravel(), self._clearance[:count], poses)


def _unasked(corpus: Corpus, wanted: np.ndarray) -> np.ndarray:
    """Return a mask of the clips that play on request, and that have none of the `wanted` nodes."""
    return corpus.on_request & ~np.isin(corpus.clip, corpus.clip[wanted])


def _leaps(corpus: Corpus) -> np.ndarray:
    """Return a mask of long flights that are no part of a run, with their crouch and landing."""
    leaps, margin = np.zeros(len(corpus), bool), round(_LEAP_SECONDS * corpus.fps)
    for start, stop in planar.true_runs(~corpus.planted.any(axis=1) & (corpus.gait != RUN)):
        if stop - start > margin:
            first = start - min(margin, corpus.before[start])
            leaps[first : stop + min(margin, corpus.after[stop - 1])] = True
    return leaps


def _bias(corpus: Corpus, speed: np.ndarray, seed: int) -> np.ndarray:
    """Return a cost rate that keeps out unasked-for gestures, and breaks ties by the seed."""
    size, roles = corpus.skeleton.size, corpus.skeleton.roles
    gesturing = np.maximum((corpus.joint_speed - 0.6 * speed) / size - 0.1, 0)
    for hand in sorted({"left_hand", "right_hand"} & roles.keys()):
        raised = corpus.pose.head(hand)[:, 2] - corpus.root[:, 2] - 0.08 * speed
        gesturing += np.maximum(raised / size - 0.15, 0)
    noise = np.random.default_rng([seed, 2]).random(len(corpus.clips)) * _NOISE_RATE
    by_clip = noise + [_TRANSPLANT_RATE * bool(clip.base) for clip in corpus.clips]
    return _GESTURE_RATE * gesturing + by_clip[corpus.clip]
