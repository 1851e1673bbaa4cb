"""The CMU clips as the solver's arrays, read without Blender, and what each of them shows.

PROCANIM_MOCAP names their folder. The data is from mocap.cs.cmu.edu, a database created with
funding from NSF EIA-0196217. The groups below follow CMU's descriptions.
"""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from procanim_addon.core.characters.clips import Clip
from procanim_addon.core.characters.skeleton import Skeleton

FOLDER = Path(os.environ["PROCANIM_MOCAP"]).resolve() if os.environ.get("PROCANIM_MOCAP") else None
needed = pytest.mark.skipif(FOLDER is None, reason="PROCANIM_MOCAP names no folder of CMU clips")

UNIT = 0.056444
WALKS = [f"16_{n}" for n in (15, 21, 32, 11, 23, 13, 25, 17, 27, 19, 29, 33, 34)]
RUNS = [f"16_{n:02}" for n in (35, 45, 37, 48, 39, 49, 41, 51, 43, 53, 8, 57)]
JUMPS, WAVES = ["16_01", "16_03", "16_05"], ["14_24", "141_16"]

_PARTS = {"hip": "UpLeg", "knee": "Leg", "foot": "Foot", "toe": "ToeBase"}
_PARTS |= {"shoulder": "Arm", "elbow": "ForeArm", "hand": "Hand"}
BONES = {"root": "Hips", "spine": "LowerBack", "head": "Head"}
BONES |= {f"{s}_{p}": s.title() + name for s in ("left", "right") for p, name in _PARTS.items()}


def _z_up(vectors):
    return np.asarray(vectors, float)[..., [0, 2, 1]] * (1, -1, 1)


@functools.cache
def read(name):
    """A file's own skeleton, and its root and rotations at 120 fps, with any T-pose."""
    header, motion = (FOLDER / f"{name}.bvh").read_text().split("MOTION")
    names, parents, heads, tails, stack, words = [], [], [], {}, [], iter(header.split())
    for word in words:
        if word in ("ROOT", "JOINT"):
            parents.append(stack[-1] if stack else -1)
            stack.append(len(names))
            names.append(next(words))
        elif word == "End":
            stack.append(None)
        elif word == "}":
            stack.pop()
        elif word == "OFFSET":
            parent = stack[-2] if len(stack) > 1 else None
            position = _z_up([next(words) for _ in "xyz"]) * UNIT
            if parent is not None:
                position += heads[parent]
                tails.setdefault(parent, position)
            if stack[-1] is not None:
                heads.append(position)
    rows = np.loadtxt(motion.strip().splitlines()[2:])
    xyzw = Rotation.from_euler("ZYX", rows[:, 3:].reshape(-1, 3), degrees=True).as_quat()
    rotations = np.column_stack([xyzw[:, 3], _z_up(xyzw[:, :3])]).reshape(len(rows), -1, 4)
    roles = {role: names.index(bone) for role, bone in BONES.items()}
    ends = np.array([tails[bone] for bone in range(len(names))])
    skeleton = Skeleton(tuple(names), np.array(parents), np.array(heads), ends, roles)
    return skeleton, _z_up(rows[:, :3]) * UNIT, rotations


def skeleton():
    return read("16_15")[0]


def clips(names=None, fps=24):
    """Return captured clips on the skeleton of subject 16. `fps` must divide 120."""
    found = []
    for name in names or sorted(WALKS + RUNS + JUMPS + WAVES):
        own, root, rotations = read(name)
        rows = slice(name != "141_16", None, 120 // fps)
        root = root[rows] * skeleton().leg_length / own.leg_length
        found.append(Clip(name, root, rotations[rows], np.arange(len(root)) + 1))
    return found
