"""An armature at rest as a tree of joints, with the measures by which limbs are recognised."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Limb = tuple[int, int, int]
Roles = dict[str, int]


@dataclass(frozen=True, eq=False)
class Bones:
    """An armature's bones at rest, by index."""

    names: Sequence[str]
    parents: Sequence[int]
    heads: np.ndarray
    tails: np.ndarray
    deforming: Sequence[bool]

    @cached_property
    def lines(self) -> list[list[int]]:
        """For each bone, its ancestors from the top, and then itself."""
        lines = [[bone] for bone in range(len(self.names))]
        for line in lines:
            while self.parents[line[0]] >= 0:
                line.insert(0, int(self.parents[line[0]]))
        return lines

    @cached_property
    def positions(self) -> list[list[float]]:
        """The heads as plain numbers, which are far quicker one at a time."""
        return self.heads.tolist()

    @cached_property
    def leaves(self) -> list[int]:
        return sorted(set(range(len(self.names))) - set(self.parents))

    @cached_property
    def branches(self) -> Counter[int]:
        """For each bone, how many of its children have children. Twist bones have none."""
        return Counter(self.parents[bone] for bone in set(self.parents) - {-1})

    def under(self, bone: int) -> list[int]:
        """Return a bone's descendants."""
        return [other for other, line in enumerate(self.lines) if bone in line[:-1]]

    def fork(self, bones: Iterable[int]) -> int | None:
        """Return the lowest common ancestor of these bones, which may be one of them."""
        levels = zip(*(self.lines[bone] for bone in bones), strict=False)
        return next((level[0] for level in reversed(list(levels)) if len(set(level)) == 1), None)

    def distance(self, a: int, b: int) -> float:
        return math.dist(self.positions[a], self.positions[b])

    def skipped(self, limb: Limb) -> Iterator[tuple[float, float]]:
        """Yield how far along its segment, and how far off it, each extra joint of a limb is.

        Twist bones lie on the segment, near its middle. Both measures are fractions of its length.
        """
        for upper, lower in itertools.pairwise(limb):
            line, way = self.lines[lower], self.heads[lower] - self.heads[upper]
            for bone in line[len(self.lines[upper]) : -1]:
                offset = self.heads[bone] - self.heads[upper]
                along = float(offset @ way / (way @ way))
                yield along, float(np.linalg.norm(offset - along * way) / np.linalg.norm(way))

    def merit(self, limb: Sequence[int], hint: str) -> float:
        """Return a score from 0 to 1, to choose between copies of a limb in a control rig."""
        named = any(re.search(hint, self.names[bone], re.IGNORECASE) for bone in limb)
        return (named + 2 * all(self.deforming[bone] for bone in limb)) / 3


def bones_from(
    names: Sequence[str],
    parents: Sequence[int] | np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    deforming: Sequence[bool] | None,
) -> Bones:
    points = (np.asarray(ends, float).reshape(-1, 3) for ends in (heads, tails))
    flags = [True] * len(names) if deforming is None else deforming
    return Bones(list(names), list(map(int, parents)), next(points), next(points), flags)


def parents_first(parents: Sequence[int] | np.ndarray) -> list[int]:
    """Return the bones in their own order, but with none before its parent."""
    order: dict[int, None] = {}

    def visit(bone: int) -> None:
        if bone >= 0 and bone not in order:
            visit(int(parents[bone]))
            order[bone] = None

    for bone in range(len(parents)):
        visit(bone)
    return list(order)
