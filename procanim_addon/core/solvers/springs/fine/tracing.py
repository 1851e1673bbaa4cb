"""Finds a mesh's *yarns*: runs of edges that go nearly straight on, as warp and weft do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.jit import bare_kernel

#: The cosine of the largest angle by which a yarn turns at a vertex.
_MIN_COSINE = 0.85
#: A longer yarn is cut, which bounds the work space of its solve.
_MAX_EDGES = 2048
#: A vertex with more edges than this, such as a sphere's pole, ends every yarn.
_MAX_VALENCE = 16


class Traced(NamedTuple):
    """Yarns, in which each edge is once. *End* 2 e + k is point k of edge e."""

    ends: np.ndarray  # Yarn by yarn, the end by which it enters each of its edges.
    firsts: np.ndarray  # (yarns + 1,): where each yarn starts in `ends`.
    colours: np.ndarray  # Yarns of one colour share no point.


def trace(points: np.ndarray, edges: np.ndarray) -> Traced:
    """Return the yarns of a mesh."""
    at = edges.ravel().astype(np.int64)
    along = points.take(edges[:, 1], axis=0) - points.take(edges[:, 0], axis=0)
    along /= np.maximum(np.sqrt(np.einsum("ea,ea->e", along, along)), 1e-300)[:, None]
    directions = np.hstack([along, -along]).reshape(-1, 3)
    by_point = np.argsort(at, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(at, minlength=len(points))))
    onward = np.full(len(at), -1)
    _find_straightest(starts, by_point, directions, onward)
    onward[onward[onward] != np.arange(len(at))] = -1

    # Open yarns that lie side by side start on the same side, so that they share cache lines.
    loose = np.flatnonzero(onward < 0)
    loose = loose[np.argsort(directions[loose] @ (-0.8, -0.5, -0.3), kind="stable")]
    # A ring's last edge is a yarn of its own. Those are scattered, as a row of them would show.
    seeds = np.append(loose, 2 * np.random.default_rng(0).permutation(len(edges)))
    ends, firsts = np.empty(len(edges), np.int64), np.zeros(len(edges) + 1, np.int64)
    count = _walk(seeds, onward, np.zeros(len(edges), bool), ends, firsts)
    traced = Traced(ends[: firsts[count]], firsts[: count + 1], np.empty(count, np.int64))
    _colour(traced, at, np.zeros(len(points), np.int64))
    return traced


@bare_kernel
def _find_straightest(
    starts: np.ndarray, by_point: np.ndarray, directions: np.ndarray, onward: np.ndarray
) -> None:
    """Find for each end the other one at its point that is most nearly opposite."""
    for point in range(len(starts) - 1):
        first, last = starts[point], starts[point + 1]
        for i in range(first, last if last - first <= _MAX_VALENCE else first):
            end, best = by_point[i], _MIN_COSINE
            for j in range(first, last):
                cosine = 0.0
                for axis in range(3):
                    cosine -= directions[end, axis] * directions[by_point[j], axis]
                if cosine > best:
                    onward[end], best = by_point[j], cosine


@bare_kernel
def _walk(
    seeds: np.ndarray, onward: np.ndarray, taken: np.ndarray, ends: np.ndarray, firsts: np.ndarray
) -> int:
    """Follow a yarn from each seed that none has passed yet, and return how many there are."""
    count = total = 0
    for seed in seeds:
        end = seed
        while end >= 0 and not taken[end // 2]:
            following = onward[end ^ 1]
            if (following == seed and end != seed) or total - firsts[count] == _MAX_EDGES:
                count += 1
                firsts[count] = total
            taken[end // 2], ends[total] = True, end
            total, end = total + 1, following
        if total > firsts[count]:
            count += 1
            firsts[count] = total
    return count


@bare_kernel
def _colour(traced: Traced, at: np.ndarray, used: np.ndarray) -> None:
    """Give each yarn the first colour that none on its points has, or 63 if there is none."""
    for yarn in range(len(traced.colours)):
        ends, taken = traced.ends[traced.firsts[yarn] : traced.firsts[yarn + 1]], 0
        for end in ends:
            taken |= used[at[end]] | used[at[end ^ 1]]
        traced.colours[yarn] = colour = trailing_zeros(~taken)
        for end in ends:
            used[at[end]] |= (colour < 63) << colour
            used[at[end ^ 1]] |= (colour < 63) << colour
