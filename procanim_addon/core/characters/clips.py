"""A clip: one action of the character, at the scene's frame rate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

LOOPS = ("auto", "yes", "no")
ROLES = ("auto", "locomotion", "on_request")


@dataclass(frozen=True, eq=False)
class Clip:
    """A root trajectory and bone rotations, with a row for each frame."""

    name: str
    root: np.ndarray  # (f, 3): the head of the root bone.
    rotations: np.ndarray  # (f, j, 4), as `skeleton` says.
    frames: np.ndarray  # (f,) int: each row's frame in the action.
    #: Whether its end leads back to its start; "auto" looks at the poses.
    loop: str = "auto"
    #: (f,) bool by word, for every word of the vocabulary, once the clips are annotated.
    words: dict[str, np.ndarray] = field(default_factory=dict)
    #: For a transplant, the clip whose lower body it has, row for row.
    base: str = ""
    #: Whether it plays unasked; "auto" leaves that to `sorting.sort`.
    role: str = "auto"
    #: It was made from another clip, to go at another speed.
    paced: bool = False

    def __len__(self) -> int:
        return len(self.root)

    def rows(self, rows: np.ndarray | slice) -> Clip:
        """Return a clip of only these rows."""
        return replace(
            self,
            root=self.root[rows],
            rotations=self.rotations[rows],
            frames=self.frames[rows],
            words={word: holds[rows] for word, holds in self.words.items()},
        )


@dataclass(frozen=True)
class Mark:
    """A word with which the artist labels frames of a clip, ends included. A later mark wins."""

    clip: str
    word: str
    frames: tuple[int, int] | None = None  # None is the whole clip.
    holds: bool = True  # False says that these frames are not that.
