"""Corrects the body's travel by what its planted feet would otherwise slide."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....characters import planar
from ....characters.footing.planting import slips, twists
from ....characters.skeleton import Skeleton
from .assembly import LocalMotion


def anchored(skeleton: Skeleton, motion: LocalMotion, fps: float) -> LocalMotion:
    """Move the body with its feet, in blends and on two feet, so that errors cannot pile up."""
    counts = motion.planted[1:] & motion.planted[:-1]
    counts &= (motion.blending[1:] | motion.blending[:-1] | counts.all(axis=1))[:, None]
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    steps = motion.steps.copy()
    for columns in ([2], [0, 1]):  # The turn first, since that moves the feet too.
        placements = planar.integrate_steps(np.zeros(3), steps)
        pose = skeleton.pose(*motion.placed(placements))
        errors = np.dstack([slips(pose.soles(), motion.footwork), twists(pose, motion.footwork)])
        error = planar.rotate_z(np.sum(errors * fractions[..., None], axis=1), -placements[:-1, 2])
        if len(error):
            steps[:-1, columns] -= planar.gaussian_smooth(error, 0.08 * fps)[:, columns]
    return replace(motion, steps=steps)
