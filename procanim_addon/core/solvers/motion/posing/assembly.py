"""Plays a walk through the graph, with each transition blended."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....characters import planar, quaternions
from ....characters.footing.planting import Footwork
from ..graphs.corpus import Corpus
from ..graphs.graph import Graph
from ..searching.search import GraphWalk


@dataclass(frozen=True, eq=False)
class LocalMotion:
    """Frames that are not yet placed on the floor. The fields are as in `Corpus`."""

    steps: np.ndarray
    root: np.ndarray
    rotations: np.ndarray
    planted: np.ndarray
    slip: np.ndarray
    swivel: np.ndarray
    blending: np.ndarray  # (t,) bool.

    @property
    def footwork(self) -> Footwork:
        return Footwork(self.planted, self.slip, self.swivel)

    def placed(self, placements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return its root and rotations at these placements."""
        rotations = self.rotations.copy()
        rotations[:, 0] = quaternions.product(quaternions.yaw(placements[:, 2]), rotations[:, 0])
        return planar.rotate_z(self.root, placements[:, 2]) + placements * (1, 1, 0), rotations


_POSTURE_SECONDS = 1.1
_LINEAR = ("steps", "root", "planted", "slip", "swivel")


def assemble(corpus: Corpus, graph: Graph, walk: GraphWalk, clearance: np.ndarray) -> LocalMotion:
    """Play a walk, blending each transition.

    Steps are blended, not placements: else a figure would lurch as it changes speed.

    `clearance` is as `Costs` has it.
    """
    count = len(walk.nodes)
    rows = {name: getattr(corpus, name)[walk.nodes].astype(float) for name in _LINEAR}
    rotations, blending = corpus.rotations[walk.nodes], np.zeros(count, bool)
    lasts = np.flatnonzero(walk.edges >= 0) - 1
    gaps = np.diff(lasts, prepend=-count, append=2 * count)
    for index, last in enumerate(lasts):
        edge = walk.edges[last + 1]
        half = _blend_half_width(graph, walk, lasts, gaps, index)
        offsets = np.arange(max(-half, -last), min(half, count - 1 - last) + 1)
        frames, old, new = last + offsets, graph.source[edge] + offsets, graph.match[edge] + offsets
        fraction, onward = (planar.smoothstep((offsets + k + half) / (2 * half)) for k in (0, 1))
        for name in _LINEAR:
            values = getattr(corpus, name)
            weight = (fraction + onward) / 2 if name == "steps" else fraction
            weight = weight.reshape(-1, *[1] * (values.ndim - 1))
            rows[name][frames] = (1 - weight) * values[old] + weight * values[new]
        rows["steps"][frames] += (onward - fraction)[:, None] * graph.fit[edge]
        rotations[frames] = quaternions.slerp(
            corpus.rotations[old], corpus.rotations[new], fraction[:, None]
        )
        blending[frames[np.abs(offsets) < half]] = True
    for index, last in enumerate(lasts):
        half = _blend_half_width(graph, walk, lasts, gaps, index)
        longer = min(round(_POSTURE_SECONDS * corpus.fps / 2), clearance[last] - 1)
        if graph.bridge[walk.edges[last + 1]] and longer > half:
            pair = graph.source[walk.edges[last + 1]], graph.match[walk.edges[last + 1]]
            _ease_posture(corpus, rotations, pair, last, half, longer)
    motion = LocalMotion(**rows, rotations=rotations, blending=blending)
    return replace(motion, planted=motion.planted > 0.5)


def smooth_speed(motion: LocalMotion, stretch: float, fps: float) -> LocalMotion:
    """Stretch the strides round each transition, so that a change of speed is gradual."""
    speed = np.maximum(np.hypot(*motion.steps[:, :2].T), 1e-9)
    change = planar.gaussian_smooth(speed, _POSTURE_SECONDS * fps / 3) / speed - 1
    near = np.minimum(2 * planar.gaussian_smooth(motion.blending, _POSTURE_SECONDS * fps / 4), 1)
    return _stretched(
        motion, planar.gaussian_smooth(near * np.clip(change, -stretch, stretch), 0.05 * fps)
    )


def match_speed(
    motion: LocalMotion, speed: float, free: np.ndarray, stretch: float, fps: float
) -> LocalMotion:
    """Stretch the strides of the `free` frames toward a speed."""
    own = planar.gaussian_smooth(np.hypot(*motion.steps[:, :2].T) * fps, fps)
    change = np.clip(speed / np.maximum(own, 1e-9) - 1, -stretch, stretch)
    return _stretched(motion, planar.gaussian_smooth(change * free, 0.3 * fps))


def _stretched(motion: LocalMotion, fraction: np.ndarray) -> LocalMotion:
    return replace(motion, steps=motion.steps * (1 + np.outer(fraction, (1, 1, 0))))


def _ease_posture(
    corpus: Corpus, rotations: np.ndarray, pair: tuple[int, int], last: int, half: int, longer: int
) -> None:
    """Blend the upper body's change of posture, such as a runner's bent arms, more slowly.

    The blend itself cannot be that long, since clips end and their steps drift apart.
    """
    skeleton = corpus.skeleton
    if "spine" not in skeleton.roles:
        return
    upper = np.flatnonzero(skeleton.below(skeleton.roles["spine"]))
    window = np.arange(-half, half + 1)
    old, new = (corpus.rotations[(node + window)[:, None], upper] for node in pair)
    changes = quaternions.product(new, quaternions.inverse(old))
    change = quaternions.unit(np.sum(changes * np.copysign(1, changes[..., :1]), axis=0))
    offsets = np.arange(max(-longer, -last), min(longer, len(rotations) - 1 - last) + 1)
    slow, quick = (planar.smoothstep((offsets + reach) / (2 * reach)) for reach in (longer, half))
    cells = (last + offsets)[:, None], upper
    early = quaternions.slerp(quaternions.IDENTITY, change, (slow - quick)[:, None])
    rotations[cells] = quaternions.product(early, rotations[cells])


def _blend_half_width(
    graph: Graph, walk: GraphWalk, lasts: np.ndarray, gaps: np.ndarray, index: int
) -> int:
    """Return a transition's blend to either side, in frames: less if a neighbour is near."""
    half = graph.half[walk.edges[lasts[index] + 1]]
    for other, gap in ((index - 1, gaps[index]), (index + 1, gaps[index + 1])):
        if 0 <= other < len(lasts):
            theirs = graph.half[walk.edges[lasts[other] + 1]]
            half = min(half, max(gap - theirs, gap // 2))
    return int(half)
