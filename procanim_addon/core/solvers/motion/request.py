"""The motion request: all that the artist asks of a character, apart from its settings."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

import numpy as np

from ...base.job import Arrays
from ...characters.clips import Clip, Mark
from ...characters.skeleton import Skeleton

CONSTRAINTS = ("position", "heading", "placement", "pose", "limb")
LIMBS = ("left_hand", "right_hand", "left_foot", "right_foot", "head")
PARTS = ("left_arm", "right_arm", "arms", "upper_body")


@dataclass(frozen=True)
class Constraint:
    """Something that must hold at a frame of the scene. "placement" is position and heading."""

    name: str  # What the report calls it.
    kind: str
    frame: int
    point: tuple[float, float, float] = (0.0, 0.0, 0.0)  # For the root, only x and y count.
    heading: float = 0.0  # The way to face, from +X toward +Y.
    clip: str = ""  # With `clip_frame`, for "pose".
    clip_frame: int = 0
    limb: str = "right_hand"


@dataclass(frozen=True)
class Transplant:
    """A request to put a `part` of `donor`, or of some of its frames, on the rest of `base`."""

    base: str
    donor: str
    part: str = "arms"
    frames: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class MotionRequest:
    """A character, its clips, and what it should do.

    Points are in metres from the armature's origin, on the world's axes.
    """

    skeleton: Skeleton
    clips: list[Clip]
    marks: list[Mark] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    transplants: list[Transplant] = field(default_factory=list)
    #: (p, 3) points along the path, which are joined by straight lines. With none, it wanders.
    path: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    closed: bool = False  # The last point of the path leads back to the first.

    def arrays(self) -> Arrays:
        """Return the request as a job's static arrays, whose names are stored data."""
        skeleton = self.skeleton
        plain = {
            "names": skeleton.names,
            "roles": skeleton.roles,
            "clips": [(clip.name, clip.loop) for clip in self.clips],
            "marks": [asdict(mark) for mark in self.marks],
            "constraints": [asdict(constraint) for constraint in self.constraints],
            "transplants": [asdict(transplant) for transplant in self.transplants],
            "closed": self.closed,
        }
        if chosen := {clip.name: clip.role for clip in self.clips if clip.role != "auto"}:
            plain["clip_roles"] = chosen
        # The name "brief" is part of the job's hash.
        arrays = {"brief": np.array(json.dumps(plain, sort_keys=True)), "path": self.path}
        arrays |= {name: getattr(skeleton, name) for name in _OF_SKELETON}
        for index, clip in enumerate(self.clips):
            arrays |= {f"clip{index}.{name}": getattr(clip, name) for name in _OF_CLIP}
        return arrays

    @staticmethod
    def of(arrays: Arrays) -> MotionRequest:
        """Return the request that `arrays` stored."""
        plain = json.loads(str(arrays["brief"]), object_hook=_with_tuples)
        bones = {name: arrays[name] for name in _OF_SKELETON}
        roles = plain.get("clip_roles", {})
        clips = [
            Clip(name, arrays[f"clip{i}.root"], arrays[f"clip{i}.rotations"],
                 arrays[f"clip{i}.frames"], loop, role=roles.get(name, "auto"))
            for i, (name, loop) in enumerate(plain["clips"])
        ]  # fmt: skip
        return MotionRequest(
            Skeleton(plain["names"], roles=plain["roles"], **bones),
            clips,
            [Mark(**mark) for mark in plain["marks"]],
            [Constraint(**constraint) for constraint in plain["constraints"]],
            [Transplant(**transplant) for transplant in plain["transplants"]],
            arrays["path"],
            plain["closed"],
        )


_OF_SKELETON, _OF_CLIP = ("parents", "heads", "tails"), ("root", "rotations", "frames")


def _with_tuples(entries: dict[str, object]) -> dict[str, object]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in entries.items()}
