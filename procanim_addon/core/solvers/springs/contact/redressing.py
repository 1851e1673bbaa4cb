"""Puts a garment back on when a limb has gone through it and does not come out.

After a bad frame of animation, an arm may be out of its sleeve for good: no contour says how it got
there. But a garment that is skinned to its wearer has an animated pose, in which it is worn.
"""

from __future__ import annotations

import numpy as np

from ....base.job import Chunk
from ..member import Member
from ..settings import VERTICES
from ..time_step import Interval
from .layers import LAYER_REACH
from .records import CROSSES_COLLIDER, IGNORES_COLLIDERS, THREADED

#: With this fraction of its vertices in a collider or caught on one, a garment is in no mere pinch.
_ACCIDENT = 0.06
#: In seconds: how long it may go on crossing after that, or after a limb went right through it;
#: how long putting it back on takes; and how long it is then left alone to settle.
_PATIENCE, _DURATION, _SETTLING = 0.3, 0.15, 0.3
#: The wait starts again whenever the vertices that cross have fallen to this fraction. Going back
#: is a visible jump, and leaves the animated pose's own crossings to undo.
_PROGRESS = 0.7
#: A garment has come off if its middle is this fraction of its size from that of its animated pose.
_ASTRAY = 0.2


def _in_accident(flags: np.ndarray) -> bool:
    return bool(np.mean(flags & IGNORES_COLLIDERS > 0) > _ACCIDENT)


class Redressing:
    """Times each member. `clocks` and `counts` are part of a checkpoint."""

    def __init__(self, members: list[Member]) -> None:
        self._members = members
        #: In seconds: how long each has been crossing, or if negative, has yet to move and settle.
        self.clocks = np.zeros(len(members))
        #: How many vertices of each crossed as its wait last started.
        self.counts = np.zeros(len(members))
        #: Which stopped crossing in the present step, and may have done so by coming off.
        self._cleared = np.zeros(len(members), bool)

    def due(self, chunks: list[Chunk], frame: float) -> list[int]:
        """Return the members that have waited long enough, and the layers that lie against those.

        A garment that went back alone would pass through the others, and knot them.
        """
        if self.clocks.max() <= _PATIENCE and not self._cleared.any():
            return []
        able = [i for i, own in enumerate(chunks) if self.clocks[i] >= 0 and self._has_pose(i, own)]
        late = [i for i in able if self.clocks[i] > _PATIENCE or self._is_off(i, chunks[i], frame)]
        self._cleared[:] = False
        return [
            i for i in able if i in late or any(self._are_layers(i, j, chunks, frame) for j in late)
        ]

    def _is_off(self, index: int, inputs: Chunk, frame: float) -> bool:
        """Return whether a member with no pins has just got clear of its wearer altogether."""
        body, state = self._members[index].body, self._members[index].state
        if not self._cleared[index] or len(body.held):
            return False
        offsets = state.positions[: body.count, :3] - body.animated_pose(inputs, frame).points
        return bool(np.linalg.norm(offsets.mean(axis=0)) > _ASTRAY * np.sqrt(body.area))

    def _are_layers(self, one: int, other: int, chunks: list[Chunk], frame: float) -> bool:
        """Return whether two members lie against each other in their animated poses."""
        from scipy.spatial import KDTree  # Slow to import, and few bakes get here.

        bodies = {i: self._members[i].body for i in (one, other)}
        a, b = (
            own.animated_pose(chunks[i], frame).points + own.origin for i, own in bodies.items()
        )
        reach = LAYER_REACH * max(body.mesh.spacing for body in bodies.values())
        return bool(KDTree(a).query(b, distance_upper_bound=reach)[0].min() < reach)

    def _has_pose(self, index: int, inputs: Chunk) -> bool:
        body = self._members[index].body
        if VERTICES not in inputs.arrays or body.strands:
            return False
        # The animation knows nothing of rips, nor of the seams that the bake has closed.
        return not (body.rips and len(body.rips.cuts)) and not (
            body.seams and body.seams.closing_time
        )

    def decide(self, index: int, flags: np.ndarray) -> None:
        """Send a member back to its animated pose, if the `flags` it has there are sound."""
        sound = not _in_accident(flags) and not (flags & THREADED).any()
        self.clocks[index] = -(_DURATION + _SETTLING) if sound else 0

    def move(self, index: int, inputs: Chunk, interval: Interval) -> bool:
        """Take a member one step toward its animated pose, if it is on its way. Return whether."""
        left, seconds = -self.clocks[index] - _SETTLING, interval.substeps * interval.h
        if left <= -_SETTLING / 2:
            return False
        body, state = self._members[index].body, self._members[index].state
        start, end = (
            body.animated_pose(inputs, interval.frame + fraction).points
            for fraction in (interval.start, interval.end)
        )
        positions = state.positions[: body.count, :3]
        if left > 0:
            positions += (start - positions) * min(seconds / left, 1)
        # For a while after too, or the stretch of the animated pose would snap it about.
        state.displacements[: body.count, :3] = (end - start) / interval.substeps
        return True

    def count(self, index: int, flags: np.ndarray, seconds: float) -> None:
        """Advance a member's clock by a step in which its vertices had `flags`."""
        clock, count = self.clocks[index], np.count_nonzero(flags & CROSSES_COLLIDER)
        if not clock or _in_accident(flags):
            self.counts[index] = count
        elif clock > 0 and count < _PROGRESS * self.counts[index]:
            clock, self.counts[index] = seconds, count
        if clock < 0:
            clock = min(clock + seconds, 0)
        elif _in_accident(flags):
            clock += seconds / 2  # It is given longer while that lasts.
        elif (flags & (CROSSES_COLLIDER if clock else THREADED)).any():
            clock += seconds
        else:
            clock, self._cleared[index] = 0, clock > 0
        self.clocks[index] = clock
