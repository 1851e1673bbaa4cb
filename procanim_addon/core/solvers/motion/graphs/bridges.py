"""Finds *bridges*: transitions over the threshold, which join what pruning would else drop.

The best walk-to-run match in captured clips is several times worse than a walk-to-walk one, and a
threshold that let it in would let in any amount of rubbish.
"""

from __future__ import annotations

import numpy as np

from ....characters import planar
from .components import components, largest, node_weights, played
from .corpus import STAND, Corpus
from .distance import PointClouds

WIDEST_BRIDGE = 1.0  # m: the most that Bridge Tolerance can be.
#: Bridges each way between two groups: enough that one is always coming up.
_EACH_WAY = 4
#: Every group is joined to this many of the largest.
_HUB_COUNT = 4
_MIN_SECONDS = 0.5
#: At most this many frames of either side are compared, which bounds the memory.
_MAX_FRAMES = 3000
#: What it adds to a distance, in m, if the feet are wholly out of step.
_OUT_OF_STEP = 0.12
_CRAMPED = 0.6
#: Of the tolerance, for a loop, which is seen again and again.
_LOOP_TOLERANCE = 0.3
#: Under this RMS speed of the joints, in m/s, a standing figure does nothing.
_CALM = 0.15


class BridgeFinder:
    """Finds bridges of up to `tolerance` metres, as pairs of a source node and its match."""

    def __init__(self, corpus: Corpus, clouds: PointClouds, hold: int, tolerance: float) -> None:
        self._corpus, self._clouds, self._hold = corpus, clouds, hold
        self._limit = tolerance * corpus.skeleton.size
        # A roll is unlike any walk, but whoever asks for one wants it even so.
        widths = np.where(corpus.on_request, WIDEST_BRIDGE, tolerance)
        self._limits = (widths * corpus.skeleton.size).astype(np.float32)
        self._shortest = max(round(_MIN_SECONDS * corpus.fps), 2)
        near = np.arange(len(corpus))[:, None] + np.arange(-1, 2) * max(hold // 4, 1)
        feet = corpus.planted[np.clip(near, 0, len(corpus) - 1)].reshape(len(corpus), -1)
        self._feet = np.where(feet, 1, -1).astype(np.float32)

    def find(self, pairs: np.ndarray) -> np.ndarray:
        """Return (b, 2) further pairs, given the ordinary ones."""
        found = self._to_transplants()
        found += self._loops(_stacked(pairs, *found))
        found += self._idle_loops(_stacked(pairs, *found))
        found += self._between_groups(_stacked(pairs, *found))
        found += self._to_leftovers(_stacked(pairs, *found))
        return _stacked(*found)

    def _to_transplants(self) -> list[np.ndarray]:
        """Join each transplant to its base. They have the same legs, so any frame will do."""
        corpus, found = self._corpus, []
        names = [clip.name for clip in corpus.clips]
        for index, clip in enumerate(corpus.clips):
            if clip.base in names:
                pairs = np.column_stack([*map(corpus.nodes_of, (index, names.index(clip.base)))])
                fits = self._clouds.whole[pairs[:, 0]] & (corpus.after[pairs[:, 0]] >= self._hold)
                pairs = pairs[fits][:: max(self._hold // 2, 1)]
                found += [pairs, pairs[:, ::-1]]
        return found

    def _loops(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Give each clip its best loop, in a gait with no cycle, such as a very short run."""
        corpus, found = self._corpus, []
        cyclic = components(corpus, pairs, self._hold) >= 0
        for gait in np.setdiff1d(corpus.gait, corpus.gait[cyclic]):
            for clip in np.unique(corpus.clip[corpus.gait == gait]):
                own = (corpus.clip == clip) & (corpus.gait == gait)
                found.append(self._best(own, own, 1, loop=self._shortest))
        return found

    def _idle_loops(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Loop calm moments if there is no idle clip, lest it jump or wave to pass time."""
        corpus, hold = self._corpus, self._hold
        calm = (corpus.gait == STAND) & (corpus.joint_speed < _CALM * corpus.skeleton.size)
        within = pairs[corpus.clip[pairs[:, 0]] == corpus.clip[pairs[:, 1]]]
        if (components(corpus, within, hold, calm) >= 0).any():
            return []
        nodes, found = np.arange(len(corpus)), []
        for start, stop in planar.true_runs(calm & self._clouds.whole):
            if stop - start > hold:
                own = (start <= nodes) & (nodes < stop)
                found.append(self._best(own, own, 1, loop=hold))
        pairs = _stacked(pairs, *found)
        resting = components(corpus, pairs, hold, calm) >= 0
        moving = (components(corpus, pairs, hold) >= 0) & (corpus.gait != STAND)
        found.append(self._best(moving, resting, _EACH_WAY))
        return [*found, self._best(resting, moving, _EACH_WAY)]

    def _between_groups(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Join groups directly, since a long way round is no use to a demand.

        A group is one gait of one component.
        """
        corpus = self._corpus
        labels = components(corpus, pairs, self._hold)
        keys = np.where(labels >= 0, labels * 3 + corpus.gait, -1)
        groups = [keys == key for key in np.unique(keys[keys >= 0])]
        groups = [group for group in groups if group.sum() >= self._shortest]
        groups.sort(key=lambda group: -node_weights(corpus)[group].sum())
        # The largest of each gait is a hub, however small.
        firsts = {int(corpus.gait[group][0]): i for i, group in reversed(list(enumerate(groups)))}
        hubs = list(dict.fromkeys([*firsts.values(), *range(len(groups))]))[:_HUB_COUNT]
        ranks = np.argsort(np.argsort([np.median(corpus.speed[group]) for group in groups]))
        found = []
        for start, leaving in enumerate(groups):
            next_in_speed = np.flatnonzero(np.abs(ranks - ranks[start]) == 1).tolist()
            for end in range(len(groups)) if start in hubs else sorted({*hubs, *next_in_speed}):
                direct = np.sum(leaving[pairs[:, 0]] & groups[end][pairs[:, 1] + self._hold])
                if start != end and direct < _EACH_WAY:
                    found.append(self._best(leaving, groups[end], _EACH_WAY))
        return found

    def _to_leftovers(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Add a way in and a way out for long stretches on no cycle, such as a jump."""
        corpus, hold = self._corpus, self._hold
        kept = largest(corpus, components(corpus, pairs, hold))
        unused = ~played(kept, pairs, hold) & self._clouds.whole
        if not kept.any():
            return []
        found = []
        for start, stop in planar.true_runs(unused):
            if stop - start < self._shortest:
                continue
            third, nodes = (stop - start) // 3 + 1, np.arange(len(corpus))
            if not kept[start - 1]:
                opening = (nodes >= start + hold) & (nodes < min(start + hold + third, stop))
                found.append(self._best(kept, opening, 2))
            if not kept[stop]:
                found.append(self._best((nodes >= stop - third) & (nodes < stop), kept, 2))
        return found

    def _best(
        self, leaving: np.ndarray, landing: np.ndarray, count: int, loop: int = 0
    ) -> np.ndarray:
        """Return the best few pairs from one mask to another, with sources well apart.

        With `loop`, only those that lead back by at least so many frames.
        """
        corpus, hold, whole = self._corpus, self._hold, self._clouds.whole
        sources = np.flatnonzero(leaving & whole)
        targets = np.flatnonzero(np.roll(landing, -hold) & whole & (corpus.after >= hold))
        sources, targets = (n[:: len(n) // _MAX_FRAMES + 1] for n in (sources, targets))
        apart = np.sqrt(np.maximum(self._clouds.squares(sources, targets), 0))
        limits = np.maximum(self._limits[sources, None], self._limits[targets])
        apart[self._clouds.of_poses(apart, sources, targets) > limits] = np.inf
        apart[np.abs(sources[:, None] - targets) < hold] = np.inf
        if loop:
            apart[sources[:, None] < targets + loop] = np.inf
            apart[apart > _LOOP_TOLERANCE * self._limit] = np.inf
        # A long blend needs frames on both sides, which the ends of a clip lack.
        room = np.minimum(corpus.before, corpus.after)
        cramped = (1 + _CRAMPED * np.maximum(1 - room / (0.9 * hold), 0)).astype(np.float32)
        apart *= np.maximum(cramped[sources, None], cramped[targets])
        out_of_step = 0.5 - self._feet[sources] @ self._feet[targets].T / (2 * self._feet.shape[1])
        apart += out_of_step * np.float32(_OUT_OF_STEP * corpus.skeleton.size)
        found: list[tuple[int, int]] = []
        while apart.size and len(found) < count:
            row, column = np.unravel_index(apart.argmin(), apart.shape)
            if np.isinf(apart[row, column]):
                break
            found.append((int(sources[row]), int(targets[column])))
            apart[np.abs(sources - sources[row]) < hold] = np.inf
        return np.array(found, int).reshape(-1, 2)


def _stacked(*pairs: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros((0, 2), int), *pairs])
