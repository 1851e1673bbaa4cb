"""A library such as a game's vendor sells, made from the generated clips."""

import functools
from dataclasses import replace

import numpy as np

from procanim_addon.core.characters import generated, quaternions
from procanim_addon.core.characters.generated.body import posed
from procanim_addon.core.characters.generated.gaits import RUN, WALK, Track, locomotion

SKELETON = generated.figure()
LEFTWARD = np.cross(quaternions.UP, SKELETON.forward)
_STEADY, _STRAIGHT = {0: 1, 1: 1}, {0: 0, 1: 0}


def strides(phases, gait=WALK, name="walk"):
    """Return the generated gait, travelling, at any phases. It is exact between frames too."""
    track = Track(gait, 6, _STEADY, _STRAIGHT)
    return posed(name, locomotion(gait, track, 1 + np.asarray(phases, float)), "auto")


def stride_of(gait):
    return np.linalg.norm(np.diff(strides([0, 1], gait).root, axis=0))


def in_place(phases, gait=WALK, name="walk"):
    clip = strides(phases, gait, name)
    travel = np.outer(np.add(phases, 1) * stride_of(gait), SKELETON.forward)
    return replace(clip, root=clip.root - travel)


def bent(clip, name, role, angles):
    """Return a clip with one bone pitched forward."""
    rotations, bone = clip.rotations.copy(), SKELETON.roles[role]
    rotations[:, bone] = quaternions.product(
        quaternions.about(LEFTWARD, angles), rotations[:, bone]
    )
    return replace(clip, name=name, rotations=rotations)


@functools.cache
def clips():
    """At 24 fps and in place: a slow walk, runs at five and seven times its speed, and others."""
    own = {clip.name: replace(clip, loop="auto") for clip in generated.clips(24)}
    walk, jog, sprint = (
        in_place(np.linspace(0, 1, frames + 1), gait, name)
        for name, gait, frames in (("walk", WALK, 32), ("jog", RUN, 11), ("sprint", RUN, 8))
    )
    somersault = bent(
        strides(np.linspace(0, 2, 37), RUN), "", "root", np.linspace(0, 2 * np.pi, 37)
    )
    stand = own["stand"]
    return (
        replace(stand.rows(np.zeros(5, int)), name="pose"),
        replace(somersault, name="somersault"),
        bent(in_place(np.linspace(0, 1, 25)), "sneak", "spine", 1.5),
        replace(walk.rows(slice(None, None, -1)), name="retreat"),
        bent(stand, "aim", "right_shoulder", -1.6),
        bent(stand, "bow", "spine", 1.3 * np.sin(np.linspace(0, np.pi, len(stand))) ** 2),
        *(own["jump"], own["wave"], stand, walk, jog, sprint),
    )
