"""The strongly connected components of a graph of frames."""

from __future__ import annotations

import numpy as np

from .corpus import Corpus


def components(
    corpus: Corpus, pairs: np.ndarray, hold: int, among: np.ndarray | None = None
) -> np.ndarray:
    """Label each node with its strongly connected component, or -1 if it is on no cycle.

    A transition lands `hold` frames past its match. With `among`, only those nodes are used.
    """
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
    """Return a mask of the largest component, by `node_weights`."""
    cyclic = labels >= 0
    if not cyclic.any():
        return cyclic
    return labels == np.bincount(labels[cyclic], node_weights(corpus)[cyclic]).argmax()


def node_weights(corpus: Corpus) -> np.ndarray:
    """Return each node's weight. Travelling frames count for more, as a path needs them."""
    return 0.05 + np.minimum(corpus.speed / corpus.skeleton.size, 1)


def played(kept: np.ndarray, pairs: np.ndarray, hold: int) -> np.ndarray:
    """Return a mask of the kept nodes, and of those that their transitions pass on the way in."""
    matches = pairs[kept[pairs[:, 0]] & kept[pairs[:, 1] + hold], 1]
    mask = kept.copy()
    mask[matches[:, None] + np.arange(1, hold)] = True
    return mask
