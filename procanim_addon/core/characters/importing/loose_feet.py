"""Joins feet that were a rig's IK targets to their legs.

An export keeps the parents of such feet, which are the root or nothing, and moves them by their
locations. As ends of their legs they can be blended, mirrored and planted like any others.
"""

from __future__ import annotations

import numpy as np

from . import naming
from .bone_tree import Bones


def joined(bones: Bones) -> np.ndarray:
    """Return the bones' parents, with each loose foot under the shin that ends above it."""
    parents = np.array(bones.parents, int)
    if len(parents) < 7:
        return parents
    heights = bones.heads[:, 2] - bones.heads[:, 2].min()
    heights /= max(heights.max(), 1e-9)
    # The tips that exporters add are no feet.
    tips = {leaf for leaf in bones.leaves if naming.is_called(bones.names[leaf], "end|nub|site")}
    real = set(range(len(parents))) - tips
    ends = real - {bones.parents[bone] for bone in real}
    shins = [end for end in sorted(ends) if heights[end] < 0.5 and len(bones.lines[end]) > 2]
    found = []
    for foot in sorted(real):
        if heights[foot] > 0.2 or len(bones.lines[foot]) > 3:
            continue
        own = [foot, *bones.under(foot)]
        if heights[own].max() > 0.2 or not any(bones.deforming[bone] for bone in own):
            continue
        for shin in shins:
            if (gap := _gap(bones, shin, foot, real - set(own))) is not None:
                found.append((gap, shin, foot))
    taken: set[int] = set()
    fitting = {(shin, foot) for _, shin, foot in found}
    for _, shin, foot in sorted(found):
        above = bones.parents[foot]
        is_toe = (shin, above) in fitting and bones.parents.count(above) == 1
        if not is_toe and not taken & {shin, *bones.lines[foot], *bones.under(foot)}:
            parents[foot] = shin
            taken |= {shin, foot}
    # Legs come in pairs; one alone is a tail over a prop.
    return parents if len(taken) in (4, 8) else np.array(bones.parents, int)


def _gap(bones: Bones, shin: int, foot: int, others: set[int]) -> float | None:
    """Return how badly a bone would do as the foot of a shin, or None if it cannot be."""
    thigh, way = bones.parents[shin], bones.heads[foot] - bones.heads[shin]
    length, above = float(np.linalg.norm(way)), bones.distance(thigh, shin)
    if (
        thigh in bones.lines[foot]
        or -way[2] < 0.75 * length
        or not 0.4 * above < length < 2.5 * above
    ):
        return None
    # A target that has a foot beside it is only a target.
    if any(bones.distance(foot, b) < 0.1 * length and len(bones.lines[b]) > 3 for b in others):
        return None
    aimed = bones.tails[shin] - bones.heads[shin]
    off_line = np.linalg.norm(np.cross(way, aimed)) / (np.linalg.norm(aimed) + 1e-9)
    return min(float(off_line), float(np.hypot(*way[:2]))) + 0.1 * abs(length - above)
