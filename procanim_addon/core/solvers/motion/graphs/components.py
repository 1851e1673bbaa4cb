"""The strongly connected components of a graph of frames."""

from __future__ import annotations

import numpy as np

from .corpus import Corpus


def components(
    corpus: Corpus, pairs: np.ndarray, hold: int, among: np.ndarray | None = None
) -> np.ndarray:
    """A label by node, or -1 for a node on no cycle. A transition lands `hold` past its match."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    onward = np.flatnonzero(corpus.after > 0)
    sources = np.concatenate([onward, pairs[:, 0]])
    targets = np.concatenate([onward + 1, pairs[:, 1] + hold])
    if among is not None:
        inside = among[sources] & among[targets]
        sources, targets = sources[inside], targets[inside]
    links = coo_array((np.ones(len(sources)), (sources, targets)), shape=(len(corpus),) * 2)
    _, labels = connected_components(links, connection="strong")
    on_cycle = np.bincount(labels)[labels] > 1
    on_cycle[sources[sources == targets]] = True
    return np.where(on_cycle, labels, -1)


def largest(corpus: Corpus, labels: np.ndarray) -> np.ndarray:
    """A mask of the largest component. Travel counts for more, as a path needs it."""
    cyclic = labels >= 0
    if not cyclic.any():
        return cyclic
    return labels == np.bincount(labels[cyclic], worth(corpus)[cyclic]).argmax()


def worth(corpus: Corpus) -> np.ndarray:
    return 0.05 + np.minimum(corpus.speed / corpus.skeleton.size, 1)


def played(kept: np.ndarray, pairs: np.ndarray, hold: int) -> np.ndarray:
    """The kept nodes, and those that the transitions among them pass on their way in."""
    matches = pairs[kept[pairs[:, 0]] & kept[pairs[:, 1] + hold], 1]
    mask = kept.copy()
    mask[matches[:, None] + np.arange(1, hold)] = True
    return mask
