"""The motion graph: frames are nodes, and each leads to the next frame and to its transitions.

A transition leaves `source` for the frame after its `match`, with a blend centred there, and then
plays `hold` frames before another may begin.
"""

from __future__ import annotations

import contextlib
import hashlib
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ....base.files import load_arrays, save_arrays
from ....base.settings import Values
from . import components, transitions
from .bridges import WIDEST_BRIDGE, BridgeFinder
from .corpus import Corpus
from .distance import PointClouds

#: Of the stored graph. One of another version is built again.
FORMAT = 2
_SETTINGS = ("tolerance", "bridge_tolerance", "blend")
_BRIDGE_BLEND = 2.25  # Times an ordinary one.
#: A transition's cost grows with its squared distance over the threshold, and slowly past the cap.
_FIXED_COST, _COST_AT_THRESHOLD, _COST_CAP = 0.5, 0.8, 25.0


@dataclass(frozen=True, eq=False)
class Graph:
    """The transitions, sorted by source. The fields' names are stored in graph.npz."""

    hold: int
    kept: np.ndarray  # (n,) bool: the largest strongly connected component.
    source: np.ndarray
    match: np.ndarray
    distance: np.ndarray  # m, RMS.
    fit: np.ndarray  # (e, 3): the match's placement, relative to the source's.
    half: np.ndarray  # Frames of blend on each side.
    cost: np.ndarray
    bridge: np.ndarray  # bool.

    @property
    def pairs(self) -> np.ndarray:
        return np.column_stack([self.source, self.match])

    @property
    def played(self) -> np.ndarray:
        """The nodes that a walk in the kept component can show."""
        return components.played(self.kept, self.pairs, self.hold)

    @property
    def inside(self) -> np.ndarray:
        """A mask of the transitions within the kept component."""
        return self.kept[self.source] & self.kept[self.match + self.hold]


def half_blend(settings: Values, fps: float) -> int:
    """Return the frames of an ordinary blend on each side of its transition."""
    return max(round(settings["blend"] * fps / 2), 1)


def build(corpus: Corpus, settings: Values) -> Graph:
    """Find the transitions and bridges, their costs, and the component to keep."""
    half = half_blend(settings, corpus.fps)
    hold, clouds = 2 * half, PointClouds(corpus, half)
    limits = transitions.thresholds(corpus, settings["tolerance"])
    pairs = transitions.minima(corpus, clouds, limits, hold)
    if settings["bridge_tolerance"]:
        bridges = BridgeFinder(corpus, clouds, hold, settings["bridge_tolerance"]).find(pairs)
        pairs = np.concatenate([pairs, bridges])
    pairs = np.unique(pairs, axis=0)
    source, match = np.ascontiguousarray(pairs.T)
    fits = [clouds.fit(*part.T) for part in np.array_split(pairs, len(pairs) // 20_000 + 1)]
    distance, fit = map(np.concatenate, zip(*fits, strict=True))
    ratio = distance / np.maximum((limits[source] + limits[match]) / 2, 1e-3 * corpus.skeleton.size)
    bridge = ratio > 1.01
    room = np.minimum(corpus.before, corpus.after)[pairs].min(axis=1, initial=len(corpus))
    halves = np.where(bridge, np.minimum(round(_BRIDGE_BLEND * half), room), half)
    cost = np.minimum(_FIXED_COST + _COST_AT_THRESHOLD * ratio**2, _COST_CAP + ratio)
    kept = components.largest(corpus, components.components(corpus, pairs, hold))
    return Graph(hold, kept, source, match, distance, fit, halves, cost, bridge)


def played_at_widest(corpus: Corpus, graph: Graph) -> np.ndarray:
    """Return the nodes that could be shown if bridges were as wide as they can be set."""
    pairs, hold = graph.pairs[~graph.bridge], graph.hold
    finder = BridgeFinder(corpus, PointClouds(corpus, hold // 2), hold, WIDEST_BRIDGE)
    pairs = np.concatenate([pairs, finder.find(pairs)])
    kept = components.largest(corpus, components.components(corpus, pairs, hold))
    return components.played(kept, pairs, hold)


def load_or_build(corpus: Corpus, settings: Values, file: Path | None) -> tuple[Graph, bool]:
    """Return the graph, and whether `file` already held it for these clips and settings."""
    if file is None:
        return build(corpus, settings), False
    key = _key(corpus, settings)
    with contextlib.suppress(
        OSError, ValueError, EOFError, KeyError, TypeError, zipfile.BadZipFile
    ):
        stored = load_arrays(file)
        if stored.pop("format") == FORMAT and stored.pop("key") == key:
            return Graph(int(stored.pop("hold")), **stored), True
    graph = build(corpus, settings)
    arrays = {field.name: np.asarray(getattr(graph, field.name)) for field in fields(graph)}
    save_arrays(file, arrays | {"format": np.array(FORMAT), "key": np.array(key)})
    return graph, False


def _key(corpus: Corpus, settings: Values) -> str:
    plain = corpus.fps, [settings[name] for name in _SETTINGS], corpus.skeleton.size
    digest = hashlib.sha256(repr((plain, [(c.name, c.base) for c in corpus.clips])).encode())
    for array in (corpus.starts, corpus.steps, corpus.points, corpus.planted, corpus.on_request):
        digest.update(array.tobytes())
    return digest.hexdigest()
