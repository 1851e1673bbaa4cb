"""Drives the motion solver without Blender, on the generated clips or on the CMU ones."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest

from procanim_addon.core.characters import generated
from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.characters.skeleton import Skeleton
from procanim_addon.core.solvers.motion.request import MotionRequest
from procanim_addon.core.solvers.motion.settings import SETTINGS
from procanim_addon.core.solvers.motion.synthesis import synthesise
from support import mocap

FPS = 24
DEFAULTS = {setting.name: setting.default for setting in SETTINGS} | {"seed": 0, "preroll": 0.0}


@dataclass(frozen=True)
class Library:
    skeleton: Skeleton
    clips: list
    marks: list
    walk: str  # The name of a straight walk.
    run: str
    jump: str

    def only(self, *names):
        return [clip for clip in self.clips if clip.name in names]

    def perform(
        self, frames, path=None, closed=False, clips=None, constraints=(), among=None, **settings
    ):
        marks = self.marks if settings.get("annotations") else []
        path = np.zeros((0, 3)) if path is None else path
        request = MotionRequest(
            self.skeleton, clips or self.clips, marks, list(constraints), [], path, closed
        )
        return synthesise(request, DEFAULTS | settings, FPS, 1, frames, surroundings=among)


@functools.cache
def library(name):
    if name == "generated":
        figure, clips = generated.figure(), generated.clips(FPS)
        return Library(figure, clips, generated.marks(FPS), "walk", "run", "jump")
    # Model-labelled, from CMU's descriptions.
    marks = [Mark(clip, "walk") for clip in ("16_15", "16_21", "16_17")]
    marks += [Mark(clip, "run") for clip in ("16_35", "16_45", "16_43")]
    marks += [Mark("16_01", "jump", (20, 42)), Mark("141_16", "wave", (12, 48))]
    return Library(mocap.skeleton(), mocap.clips(), marks, "16_15", "16_35", "16_01")


on_both = pytest.mark.parametrize("name", ["generated", pytest.param("cmu", marks=mocap.needed)])


def level(x, y):
    return np.column_stack([x, y, np.zeros(len(x))]).astype(float)


def circle(radius=5.0):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    return level(radius * np.cos(angles), radius * np.sin(angles))


def s_curve():
    x = np.linspace(0, 16, 200)
    return level(x, 2.5 * np.sin(x * np.pi / 8))


def square():
    return level([0, 8, 8, 0, 0], [0, 0, 8, 8, 0])


def line(length):
    return level([0, length], [0, 0])


def off_path(root, path):
    """Return each frame's distance from the nearest of the path's segments."""
    starts, spans = path[:-1, :2], np.diff(path[:, :2], axis=0)
    offsets = root[:, None, :2] - starts
    shares = np.clip(np.sum(offsets * spans, axis=-1) / np.sum(spans**2, axis=-1), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * spans, axis=-1).min(axis=1)


def speeds(root):
    return np.linalg.norm(np.gradient(root[:, :2], axis=0), axis=1) * FPS


def slide(skeleton, root, rotations, planted):
    """Return the mean speed, in m/s, of the stiller end of each planted foot."""
    displacements = np.diff(skeleton.pose(root, rotations).soles()[..., :2], axis=0)
    return (
        np.linalg.norm(displacements, axis=-1).min(axis=-1)[planted[1:] & planted[:-1]].mean() * FPS
    )


def skate(skeleton, root, rotations):
    """Return the speed of the balls of the feet while lowest: `slide`, judged by height alone."""
    balls = skeleton.pose(root, rotations).soles()[:, :, 1]
    low = balls[..., 2] < np.quantile(balls[..., 2], 0.3, axis=0)
    return np.linalg.norm(np.diff(balls[..., :2], axis=0), axis=-1)[low[1:] & low[:-1]].mean() * FPS


def jumps(skeleton, root, rotations):
    """Return how far each joint moves in the world, and how far it turns, from frame to frame."""
    heads = skeleton.pose(root, rotations).heads
    cosines = np.abs(np.sum(rotations[1:] * rotations[:-1], axis=-1))
    return np.linalg.norm(np.diff(heads, axis=0), axis=-1), 2 * np.arccos(np.minimum(cosines, 1))
