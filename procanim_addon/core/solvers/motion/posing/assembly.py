"""Plays a walk through the graph, with each transition blended."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import ground, quaternions
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from ..searching.search import Walk


@dataclass(frozen=True, eq=False)
class Take:
    """Frames that are not yet placed on the floor. The fields are as the corpus has them."""

    steps: np.ndarray
    root: np.ndarray
    rotations: np.ndarray
    planted: np.ndarray
    slip: np.ndarray
    swivel: np.ndarray
    blending: np.ndarray  # (t,) bool.

    def placed(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its root and rotations at these places."""
        rotations = self.rotations.copy()
        rotations[:, 0] = quaternions.product(quaternions.yaw(places[:, 2]), rotations[:, 0])
        return ground.turned(self.root, places[:, 2]) + places * (1, 1, 0), rotations


_POSTURE_SECONDS = 1.1
_LINEAR = ("steps", "root", "planted", "slip", "swivel")


def assemble(corpus: Corpus, graph: Graph, walk: Walk, clearance: np.ndarray) -> Take:
    """Steps are blended, not places: else a figure would lurch as it changes speed.

    `clearance` is as `Costs` has it.
    """
    count = len(walk.nodes)
    rows = {name: getattr(corpus, name)[walk.nodes].astype(float) for name in _LINEAR}
    rotations, blending = corpus.rotations[walk.nodes], np.zeros(count, bool)
    lasts = np.flatnonzero(walk.edges >= 0) - 1
    gaps = np.diff(lasts, prepend=-count, append=2 * count)
    for index, last in enumerate(lasts):
        edge = walk.edges[last + 1]
        half = _room(graph, walk, lasts, gaps, index)
        offsets = np.arange(max(-half, -last), min(half, count - 1 - last) + 1)
        frames, old, new = last + offsets, graph.source[edge] + offsets, graph.match[edge] + offsets
        share, onward = (ground.eased((offsets + k + half) / (2 * half)) for k in (0, 1))
        for name in _LINEAR:
            values = getattr(corpus, name)
            weight = (share + onward) / 2 if name == "steps" else share
            weight = weight.reshape(-1, *[1] * (values.ndim - 1))
            rows[name][frames] = (1 - weight) * values[old] + weight * values[new]
        rows["steps"][frames] += (onward - share)[:, None] * graph.fit[edge]
        rotations[frames] = quaternions.slerp(
            corpus.rotations[old], corpus.rotations[new], share[:, None]
        )
        blending[frames[np.abs(offsets) < half]] = True
    for index, last in enumerate(lasts):
        half = _room(graph, walk, lasts, gaps, index)
        longer = min(round(_POSTURE_SECONDS * corpus.fps / 2), clearance[last] - 1)
        if graph.bridge[walk.edges[last + 1]] and longer > half:
            pair = graph.source[walk.edges[last + 1]], graph.match[walk.edges[last + 1]]
            _ease_posture(corpus, rotations, pair, last, half, longer)
    take = Take(**rows, rotations=rotations, blending=blending)
    return replace(take, planted=take.planted > 0.5)


def evened(take: Take, stretch: float, fps: float) -> Take:
    """With strides stretched round each transition, so that a change of speed takes its time."""
    speed = np.maximum(np.hypot(*take.steps[:, :2].T), 1e-9)
    change = ground.smoothed(speed, _POSTURE_SECONDS * fps / 3) / speed - 1
    near = np.minimum(2 * ground.smoothed(take.blending, _POSTURE_SECONDS * fps / 4), 1)
    return _stretched(take, ground.smoothed(near * np.clip(change, -stretch, stretch), 0.05 * fps))


def paced(take: Take, speed: float, free: np.ndarray, stretch: float, fps: float) -> Take:
    """With the strides of the `free` frames stretched toward a speed."""
    own = ground.smoothed(np.hypot(*take.steps[:, :2].T) * fps, fps)
    change = np.clip(speed / np.maximum(own, 1e-9) - 1, -stretch, stretch)
    return _stretched(take, ground.smoothed(change * free, 0.3 * fps))


def _stretched(take: Take, share: np.ndarray) -> Take:
    return replace(take, steps=take.steps * (1 + np.outer(share, (1, 1, 0))))


def _ease_posture(
    corpus: Corpus, rotations: np.ndarray, pair: tuple[int, int], last: int, half: int, longer: int
) -> None:
    """Spread what the upper body differs by, such as a runner's bent arms, over a longer time.

    The blend itself cannot be that long, since clips end and their steps drift apart.
    """
    skeleton = corpus.skeleton
    if "spine" not in skeleton.roles:
        return
    upper, window = (
        np.flatnonzero(skeleton.below(skeleton.roles["spine"])),
        np.arange(-half, half + 1),
    )
    old, new = (corpus.rotations[(node + window)[:, None], upper] for node in pair)
    changes = quaternions.product(new, quaternions.inverse(old))
    change = quaternions.unit(np.sum(changes * np.copysign(1, changes[..., :1]), axis=0))
    offsets = np.arange(max(-longer, -last), min(longer, len(rotations) - 1 - last) + 1)
    slow, quick = (ground.eased((offsets + reach) / (2 * reach)) for reach in (longer, half))
    cells = (last + offsets)[:, None], upper
    early = quaternions.slerp(quaternions.IDENTITY, change, (slow - quick)[:, None])
    rotations[cells] = quaternions.product(early, rotations[cells])


def _room(graph: Graph, walk: Walk, lasts: np.ndarray, gaps: np.ndarray, index: int) -> int:
    """A transition's blend to either side. A long one gives way to a near neighbour."""
    half = graph.half[walk.edges[lasts[index] + 1]]
    for other, gap in ((index - 1, gaps[index]), (index + 1, gaps[index + 1])):
        if 0 <= other < len(lasts):
            theirs = graph.half[walk.edges[lasts[other] + 1]]
            half = min(half, max(gap - theirs, gap // 2))
    return int(half)
