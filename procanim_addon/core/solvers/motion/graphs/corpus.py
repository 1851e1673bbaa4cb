"""All the clips' frames as one sequence of nodes, each relative to its placement on the floor.

A placement is the root's track with the sway of the steps smoothed out, so that steering does not
fight that sway. It faces along its own +X.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....characters import contacts, planar, quaternions
from ....characters.clips import Clip
from ....characters.footing.planting import swivels
from ....characters.skeleton import Pose, Skeleton

_SWAY_SECONDS = 0.2
STAND, WALK, RUN = range(3)
#: The speeds between those, in m/s for a grown person.
_GAITS = (0.35, 2.0)


@dataclass(frozen=True, eq=False)
class Corpus:
    """The prepared clips, end to end. A node is one frame of one clip."""

    skeleton: Skeleton
    clips: list[Clip]
    fps: float
    clip: np.ndarray  # (n,) each node's clip.
    starts: np.ndarray  # Each clip's first node, and then n.
    placements: np.ndarray  # (n, 3), as captured.
    steps: np.ndarray  # (n, 3) to the next placement.
    root: np.ndarray  # (n, 3), relative to the placement, as are the next two.
    rotations: np.ndarray  # (n, j, 4).
    pose: Pose
    planted: np.ndarray  # (n, legs) bool.
    slip: np.ndarray  # (n, legs, 2): m/s of each foot's ankle and ball over the floor.
    swivel: np.ndarray  # (n, legs): how far each foot turns about Z by the next frame.

    @staticmethod
    def of(skeleton: Skeleton, clips: list[Clip], fps: float) -> Corpus:
        starts = np.cumsum([0, *map(len, clips)], dtype=np.int64)
        root = np.concatenate([clip.root for clip in clips])
        rotations = np.concatenate([clip.rotations for clip in clips])
        pose = skeleton.pose(root, rotations)
        track, soles = np.column_stack([root[:, :2], pose.facing()]), pose.soles()
        parts = [slice(*ends) for ends in itertools.pairwise(starts)]
        placements = np.concatenate(
            [planar.gaussian_smooth(track[p], _SWAY_SECONDS * fps, True) for p in parts]
        )
        steps = np.concatenate([planar.to_steps(placements[p]) for p in parts])
        planted = [contacts.of_soles(soles[p], root[p], skeleton.size, fps) for p in parts]
        displacements = np.concatenate([np.gradient(soles[p, ..., :2], axis=0) for p in parts])
        swivel = np.concatenate([swivels(skeleton, pose.orientations[p]) for p in parts])

        origins, back = placements * (1, 1, 0), quaternions.yaw(-placements[:, 2])
        rotations[:, 0] = quaternions.product(back, rotations[:, 0])
        heads = planar.rotate_z(pose.heads - origins[:, None], -placements[:, 2:])
        pose = Pose(skeleton, heads, quaternions.product(back[:, None], pose.orientations))
        return Corpus(
            skeleton=skeleton,
            clips=clips,
            fps=fps,
            clip=np.repeat(np.arange(len(clips), dtype=np.int64), np.diff(starts)),
            starts=starts,
            placements=placements,
            steps=steps,
            root=heads[:, 0],
            rotations=rotations,
            pose=pose,
            planted=np.concatenate(planted),
            slip=np.linalg.norm(displacements, axis=-1) * fps,
            swivel=swivel,
        )

    def __len__(self) -> int:
        return len(self.clip)

    @cached_property
    def frames(self) -> np.ndarray:
        """Each node's frame in its action."""
        return np.concatenate([clip.frames for clip in self.clips])

    @cached_property
    def before(self) -> np.ndarray:
        """How many frames of its clip lie before each node."""
        return np.arange(len(self)) - self.starts[self.clip]

    @cached_property
    def after(self) -> np.ndarray:
        """How many frames of its clip lie after each node."""
        return self.starts[self.clip + 1] - 1 - np.arange(len(self))

    @cached_property
    def speed(self) -> np.ndarray:
        return np.hypot(self.steps[:, 0], self.steps[:, 1]) * self.fps

    @cached_property
    def gait(self) -> np.ndarray:
        return self.gait_at(self.speed)

    def gait_at(self, speed: np.ndarray) -> np.ndarray:
        return np.digitize(speed / self.skeleton.size, _GAITS)

    @cached_property
    def points(self) -> np.ndarray:
        """The joints that poses are compared by, as (n, p, 3).

        Fingers and twist bones are left out, since they only repeat the others.
        """
        roles = self.skeleton.roles
        joints = [bone for role, bone in roles.items() if not role.endswith(("foot", "toe"))]
        soles = self.pose.soles().reshape(len(self), -1, 3)
        return np.concatenate([self.pose.heads[:, sorted(joints)], soles], axis=1)

    @cached_property
    def joint_speed(self) -> np.ndarray:
        """The RMS speed of `points` relative to the placement, in m/s."""
        parts = np.split(self.points, self.starts[1:-1])
        squares = [np.sum(np.gradient(part, axis=0) ** 2, axis=-1).mean(axis=-1) for part in parts]
        means = [planar.gaussian_smooth(square, 0.15 * self.fps) for square in squares]
        return np.sqrt(np.concatenate(means)) * self.fps

    @cached_property
    def paced(self) -> np.ndarray:
        """A mask of the nodes of gaits that were made for the speeds between the clips'."""
        return np.array([clip.paced for clip in self.clips])[self.clip]

    @cached_property
    def on_request(self) -> np.ndarray:
        """A mask of the nodes of clips that are there only because something asks for them."""
        return np.array([clip.role == "on_request" for clip in self.clips])[self.clip]

    def holds(self, word: str) -> np.ndarray:
        """Return a mask of the nodes that have a word."""
        return np.concatenate([c.words.get(word, np.zeros(len(c), bool)) for c in self.clips])

    def nodes_of(self, clip: int) -> np.ndarray:
        return np.arange(self.starts[clip], self.starts[clip + 1])
