"""The types of result: points, a deformed mesh, a volume, an action.

This is the half that needs no Blender: how each is solved, written and read back.
`blender/results/` is the other half, which plays it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from ..base.errors import InputError, ProcAnimError
from ..base.job import KEPT, Arrays, Job
from ..base.settings import Values
from ..cache import flaws, voxel_rows
from ..cache.bake_folder import Bake
from ..cache.manifest import Manifest
from ..cache.outputs import Outputs
from ..physics.fire.flame_model import FlameModel
from . import group


class BakeLoop(Protocol):
    """The two ways in which the worker can run a solver. The result type picks one."""

    def step_frames(self, result: FrameSequence) -> None:
        """Advance a `Solver` frame by frame, with checkpoints, and write each frame."""

    def solve_whole(self) -> None:
        """Solve all frames in one call, and write them as one file."""


class ResultType(ABC):
    """What a kind's bake holds."""

    #: Whether each frame follows from those before it. Then inputs are sampled in chunks, settings
    #: can be keyed, a live preview is possible, and a shorter bake gives the same first frames.
    #: Otherwise every frame depends on the whole frame range.
    frame_by_frame: ClassVar[bool]
    #: Whether it moves the vertices of the object's own geometry, and adds none.
    moves_own_vertices: ClassVar[bool] = False
    #: What Blender raises when the solver refuses its inputs in the worker.
    refusal: ClassVar[type[ProcAnimError]]

    @abstractmethod
    def solve(self, loop: BakeLoop) -> None:
        """Run the bake in the way that this type needs."""

    @abstractmethod
    def read_frame(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        """Return one finished frame as plain quantities, in metres and seconds."""


def _as_stored(columns: Arrays, settings: Values) -> Arrays:
    return columns


@dataclass(frozen=True)
class FrameSequence(ResultType):
    """A result with files for each frame."""

    #: Turns the columns of a cache file into plain quantities, given the bake's settings.
    decode: Callable[[Arrays, Values], Arrays] = _as_stored

    frame_by_frame = True
    # `Kind.check` refuses bad inputs before the worker starts, so a later stop is a failure.
    refusal = ProcAnimError

    def solve(self, loop: BakeLoop) -> None:
        loop.step_frames(self)

    def statics(self, job: Job, solver: Any) -> Arrays:
        """Return the outputs that are written once for the whole bake."""
        return {}

    def write_files(self, bake: Bake, frame: int, outputs: Outputs) -> None:
        """Write a frame's files, and a thinned copy of many points for the viewport."""
        bake.write_files(frame, outputs, thin=True)

    def record_frame(self, bake: Bake, manifest: Manifest, frame: int, outputs: Outputs) -> None:
        """Describe those files in the manifest. Unlike them, frames are recorded in order."""
        bake.record_frame(manifest, frame, outputs, thin=True)

    def read_frame(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        return self.decode(bake.read_columns(manifest, frame), manifest.settings)


class Points(FrameSequence):
    """Points with attributes, and any meshes or wind that the solver makes beside them."""


class Volume(FrameSequence):
    """OpenVDB grids, with points beside them."""

    def read_voxels(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        """Return a row for each active voxel of a finished frame."""
        if "volume" not in manifest.outputs:
            raise InputError("its bake has no volume. Turn volume on, and bake again.")
        path = bake.frame_path("volume", frame)
        return voxel_rows.read(path, FlameModel(manifest.settings, 1, 1).ambient)


class DeformedMesh(FrameSequence):
    """New positions for the object's own vertices.

    Its solver also has `constants()`, which is like `outputs()` but called once a bake.
    """

    moves_own_vertices = True

    def statics(self, job: Job, solver: Any) -> Arrays:
        kept = [
            {n.removeprefix(KEPT): rows for n, rows in member.static.items() if n.startswith(KEPT)}
            for member in group.member_jobs(job)
        ]
        return group.join(kept) | solver.constants()

    def write_files(self, bake: Bake, frame: int, outputs: Outputs) -> None:
        """Write a frame's files with no thinned copy, since a mesh needs all its vertices."""
        bake.write_files(frame, outputs, thin=False)

    def record_frame(self, bake: Bake, manifest: Manifest, frame: int, outputs: Outputs) -> None:
        bake.record_frame(manifest, frame, outputs, thin=False)
        flaws.record(manifest.flaws, frame, outputs["points"])

    def read_frame(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        columns = super().read_frame(bake, manifest, frame)
        return columns | flaws.decoded(columns)


@dataclass(frozen=True)
class Action(ResultType):
    """A skeleton's motion, solved for all frames at once and stored as one file."""

    #: Picks one frame out of the stored arrays, given its row and the frame rate.
    decode_row: Callable[[Arrays, int, float], Arrays]

    frame_by_frame = False
    refusal = InputError  # Only the search can find that a request is impossible.

    def solve(self, loop: BakeLoop) -> None:
        loop.solve_whole()

    def read_frame(self, bake: Bake, manifest: Manifest, frame: int) -> Arrays:
        return self.decode_row(bake.read_action(), frame - manifest.frame_start, manifest.fps)
