"""A character's bones, and the poses that rotations give them.

Everything is in metres on the world's axes, with Z up and the floor at 0. A bone's rotation is
taken from the rest pose on those same axes, as in a BVH file, so bone rolls play no part: all
rotations at identity is the rest pose, whatever that looks like and wherever it faces.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import quaternions

SIDES = ("left", "right")
#: Each bone is named for the joint at its head: "hip" is the thigh and "shoulder" the upper arm.
LEG, ARM = ("hip", "knee", "foot", "toe"), ("shoulder", "elbow", "hand")
#: "spine" is the lowest bone that carries the upper body and no leg.
ROLES = ("root", "spine", "head", *(f"{s}_{part}" for s in SIDES for part in (*LEG, *ARM)))
#: A skeleton may lack the others.
NEEDED = ("root", *(f"{side}_{part}" for side in SIDES for part in LEG[:3]))


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The root, which is the pelvis, and all below it. A parent comes before its children."""

    names: tuple[str, ...]
    parents: np.ndarray  # (j,), -1 for the root.
    heads: np.ndarray  # (j, 3) at rest.
    tails: np.ndarray  # (j, 3) at rest.
    roles: dict[str, int]  # A limb's bones need not be each other's direct children.

    @cached_property
    def forward(self) -> np.ndarray:
        """The level direction that it faces at rest."""
        leftward = self.heads[self.roles["left_hip"]] - self.heads[self.roles["right_hip"]]
        return quaternions.unit(np.cross(leftward, quaternions.UP))

    @cached_property
    def leg_length(self) -> float:
        """From hip to ankle: the measure that scales every tolerance."""
        legs = [[self.roles[f"{side}_{part}"] for part in LEG[:3]] for side in SIDES]
        return float(np.linalg.norm(np.diff(self.heads[legs], axis=1), axis=-1).sum() / 2)

    @property
    def size(self) -> float:
        """1 for a grown person."""
        return self.leg_length / 0.85

    @cached_property
    def _generations(self) -> list[np.ndarray]:
        """The bones below the root, by how far below."""
        depths = np.zeros(len(self.names), int)
        for bone, parent in enumerate(self.parents[1:], 1):
            depths[bone] = depths[parent] + 1
        return [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]

    def below(self, bone: int) -> np.ndarray:
        """A mask of a bone and all that hangs from it."""
        mask = np.arange(len(self.names)) == bone
        for index in range(bone + 1, len(mask)):
            mask[index] = mask[self.parents[index]]
        return mask

    def pose(self, root: np.ndarray, rotations: np.ndarray) -> Pose:
        """Forward kinematics of (f, 3) root positions and (f, j, 4) rotations."""
        heads = np.empty((len(self.names), len(root), 3))
        turns = np.empty((len(self.names), len(root), 4))
        heads[0], turns[0] = root, rotations[:, 0]
        for bones in self._generations:
            parents = self.parents[bones]
            above, offsets = turns[parents], (self.heads[bones] - self.heads[parents])[:, None]
            heads[bones] = heads[parents] + quaternions.rotate(above, offsets)
            turns[bones] = quaternions.product(above, rotations[:, bones].swapaxes(0, 1))
        return Pose(self, heads.swapaxes(0, 1), turns.swapaxes(0, 1))

    def local(self, turns: np.ndarray) -> np.ndarray:
        """The rotations that give a pose these `turns`."""
        rotations = quaternions.product(quaternions.inverse(turns[:, self.parents]), turns)
        rotations[:, 0] = turns[:, 0]
        return rotations


@dataclass(frozen=True)
class Pose:
    skeleton: Skeleton
    heads: np.ndarray  # (f, j, 3).
    turns: np.ndarray  # (f, j, 4): each bone's rotation from rest, with those of its parents.

    def head(self, role: str) -> np.ndarray:
        return self.heads[:, self.skeleton.roles[role]]

    def tail(self, bone: int) -> np.ndarray:
        along = self.skeleton.tails[bone] - self.skeleton.heads[bone]
        return self.heads[:, bone] + quaternions.rotate(self.turns[:, bone], along)

    def soles(self) -> np.ndarray:
        """(f, 2, 2, 3): for the left and right foot, its ankle and its ball."""
        roles, feet = self.skeleton.roles, []
        for side in SIDES:
            toe, foot = f"{side}_toe", f"{side}_foot"
            ball = self.head(toe) if toe in roles else self.tail(roles[foot])
            feet.append(np.stack([self.head(foot), ball], axis=1))
        return np.stack(feet, axis=1)

    def facing(self) -> np.ndarray:
        """(f,) the angle of the pelvis from +X toward +Y, with no jumps of a whole turn."""
        x, y, _ = self.skeleton.forward
        twist = 2 * np.arctan2(self.turns[:, 0, 3], self.turns[:, 0, 0])
        return np.unwrap(np.arctan2(y, x) + twist)
