"""The scenes of `input_scenes` as test parameters, and a digest of what is sampled from one."""

import pytest

from procanim_addon.blender.scene import simulation
from support import input_scenes
from support.mesh_rig import sample

QUICK = ("nla", "easing_and_curve_modifiers", "inverse_kinematics")
EVERY = [
    pytest.param(name, marks=() if name in QUICK else pytest.mark.exhaustive)
    for name in input_scenes.SCENES
]


def samples(obj):
    job, chunks = sample(obj, *simulation.frame_range(obj))
    return [part.digest() for part in (job, *chunks)]
