"""A character's bones, and the poses that rotations give them.

Everything is in metres on the world's axes, with Z up and the floor at 0. A bone's rotation is
taken from the rest pose on those same axes, as in a BVH file, so bone rolls play no part: all
rotations at identity is the rest pose, whatever that looks like and wherever it faces. Only
`blender/characters` knows of rolls, rotation modes and the armature's transform.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import quaternions

SIDES = ("left", "right")
#: Each bone is named for the joint at its head: "hip" is the thigh and "shoulder" the upper arm.
LEG, ARM = ("hip", "knee", "foot", "toe"), ("shoulder", "elbow", "hand")
#: "spine" is the lowest bone that carries the upper body and no leg.
ROLES = ("root", "spine", "head", *(f"{s}_{part}" for s in SIDES for part in (*LEG, *ARM)))
#: A skeleton may lack the others.
NEEDED = ("root", *(f"{side}_{part}" for side in SIDES for part in LEG[:3]))
#: What begins the roles of each leg. On four legs the hind pair comes first, and there are no arms.
LEGS = (*SIDES, *(f"{side}_fore" for side in SIDES))


class Leg(NamedTuple):
    """The bones of a leg. An animal's has more joints between these, which IK leaves as posed."""

    hip: int
    knee: int
    foot: int
    toe: int | None


def bone_setting(role: str) -> str:
    return f"{role}_bone"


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
        """The horizontal direction that it faces at rest."""
        leftward = self.heads[self.roles["left_hip"]] - self.heads[self.roles["right_hip"]]
        return quaternions.unit(np.cross(leftward, quaternions.UP))

    @cached_property
    def legs(self) -> tuple[Leg, ...]:
        """The left and right leg, and then an animal's left and right foreleg."""
        roles = self.roles
        return tuple(
            Leg(roles[f"{n}_hip"], roles[f"{n}_knee"], roles[f"{n}_foot"], roles.get(f"{n}_toe"))
            for n in LEGS
            if f"{n}_hip" in roles
        )

    @cached_property
    def hinges(self) -> np.ndarray:
        """(legs, 3): the axis that each knee folds about at rest, for `limbs.reach`."""
        leftward = np.cross(quaternions.UP, self.forward)
        if len(self.legs) == 2:
            return np.array([leftward, leftward])
        # An animal's hock and elbow point backward.
        hip, knee, foot = self.heads[[leg[:3] for leg in self.legs]].swapaxes(0, 1)
        bend = np.cross(quaternions.unit(knee - hip), quaternions.unit(foot - knee)) @ leftward
        return np.outer(np.where(bend < -0.05, -1.0, 1.0), leftward)

    @cached_property
    def leg_length(self) -> float:
        """The mean length from hip to ankle, which scales every tolerance."""
        joints = self.heads[[leg[:3] for leg in self.legs]]
        return float(np.linalg.norm(np.diff(joints, axis=1), axis=-1).sum() / len(self.legs))

    @property
    def size(self) -> float:
        """Its scale, which is 1 for a grown person."""
        return self.leg_length / 0.85

    @cached_property
    def _generations(self) -> list[np.ndarray]:
        """The bones below the root, grouped by depth."""
        depths = np.zeros(len(self.names), int)
        for bone, parent in enumerate(self.parents[1:], 1):
            depths[bone] = depths[parent] + 1
        return [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]

    def line(self, bone: int) -> list[int]:
        """Return a bone's ancestors from the root, and then the bone."""
        return [*self.line(self.parents[bone]), bone] if bone >= 0 else []

    def below(self, bone: int) -> np.ndarray:
        """Return a mask of a bone and all its descendants."""
        mask = np.arange(len(self.names)) == bone
        for index in range(bone + 1, len(mask)):
            mask[index] = mask[self.parents[index]]
        return mask

    def pose(self, root: np.ndarray, rotations: np.ndarray) -> Pose:
        """Run forward kinematics on (f, 3) root positions and (f, j, 4) rotations."""
        heads = np.empty((len(self.names), len(root), 3))
        orientations = np.empty((len(self.names), len(root), 4))
        heads[0], orientations[0] = root, rotations[:, 0]
        for bones in self._generations:
            parents = self.parents[bones]
            above = orientations[parents]
            offsets = (self.heads[bones] - self.heads[parents])[:, None]
            heads[bones] = heads[parents] + quaternions.rotate(above, offsets)
            orientations[bones] = quaternions.product(above, rotations[:, bones].swapaxes(0, 1))
        return Pose(self, heads.swapaxes(0, 1), orientations.swapaxes(0, 1))

    def local(self, orientations: np.ndarray) -> np.ndarray:
        """Return the local rotations that give a pose these `orientations`."""
        rotations = quaternions.product(
            quaternions.inverse(orientations[:, self.parents]), orientations
        )
        rotations[:, 0] = orientations[:, 0]
        return rotations


@dataclass(frozen=True)
class Pose:
    """A skeleton's joint positions and orientations over some frames."""

    skeleton: Skeleton
    heads: np.ndarray  # (f, j, 3).
    orientations: (
        np.ndarray
    )  # (f, j, 4): each bone's rotation from rest, with those of its parents.

    def head(self, role: str) -> np.ndarray:
        return self.heads[:, self.skeleton.roles[role]]

    def tail(self, bone: int) -> np.ndarray:
        along = self.skeleton.tails[bone] - self.skeleton.heads[bone]
        return self.heads[:, bone] + quaternions.rotate(self.orientations[:, bone], along)

    def soles(self) -> np.ndarray:
        """Return (f, legs, 2, 3): for each of `Skeleton.legs`, its ankle and its ball."""
        feet = []
        for leg in self.skeleton.legs:
            ball = self.tail(leg.foot) if leg.toe is None else self.heads[:, leg.toe]
            feet.append(np.stack([self.heads[:, leg.foot], ball], axis=1))
        return np.stack(feet, axis=1)

    def facing(self) -> np.ndarray:
        """Return (f,) the pelvis's heading from +X toward +Y, with no jumps of a whole turn."""
        x, y, _ = self.skeleton.forward
        twist = 2 * np.arctan2(self.orientations[:, 0, 3], self.orientations[:, 0, 0])
        return np.unwrap(np.arctan2(y, x) + twist)
