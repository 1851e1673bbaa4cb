"""One preview: a simulation's job at lower quality, as it stood at one moment, and its frames."""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path

import bpy
import numpy as np

from ....core.base import resources
from ....core.base.errors import ProcAnimError
from ....core.base.files import link_or_copy, save_arrays
from ....core.base.job import CHUNK_FRAMES, Chunk, chunk_path
from ....core.cache.bake_folder import Bake
from ....core.cache.manifest import Manifest
from ....core.runtime import preview_requests
from ....core.solvers import group, live_settings
from ....core.solvers.kind import Kind
from ...scene import simulation
from ..jobs import Sampler

#: The chunks that a branch must skip; with fewer, the whole take is soon enough.
_WORTHWHILE = 4
#: How far a branch goes past the playhead, to play on while the whole take catches up.
_BRANCH_FRAMES = 48
_COLLIDER = "collider."


class Draft:
    """A preview's job and progress. Making one writes the job and its first chunk, or raises.

    It is either a whole bake from the first frame, or a *branch* off an earlier draft, which goes
    on from that one's state with the new inputs, as if they had been keyed to change there. It
    holds no bpy data.
    """

    def __init__(
        self, obj: bpy.types.Object, sample: Sampler, folder: Path, fingerprint: str
    ) -> None:
        self.bake, self.fingerprint = Bake(folder), fingerprint
        self._job = job = sample.job(*simulation.frame_range(obj))
        #: The frames of a branch.
        self.branch: range | None = None
        kind, count = simulation.kind_of(obj), len(sample.objects)
        self.lowered = live_settings.lowered(kind, job) if count == 1 else {}
        light = dataclasses.replace(job, settings=job.settings | self.lowered)
        names = [folder.name, *(f"{folder.name}_{index}" for index in range(1, count))]
        self._settings = group.member_settings(light)
        self.manifest = Manifest(
            job.kind, "", job.fps, job.frame_start, job.frame_end, {}, fingerprint, ""
        )
        self.manifest.unit_scale, self.manifest.group = job.unit_scale, names * (count > 1)
        self.manifest.settings = self._settings[0]
        #: Each member's preview, by its session_uid. `bake` and `manifest` are the first one's.
        self.bakes = {
            member.session_uid: Bake(folder.with_name(name))
            for member, name in zip(sample.objects, names, strict=True)
        }
        resources.require(*kind.total_needs(light, len(self.manifest.frames)), folder, kind.bulk)
        first = sample.chunk(job, 0)
        for bake, settings in zip(self.bakes.values(), self._settings, strict=True):
            bake.folder.mkdir(parents=True)
            bake.save_manifest(dataclasses.replace(self.manifest, settings=settings))
        self.bake.job_folder.mkdir()
        light.save(self.bake.job_folder)
        job.link_sources(self.bake.job_folder)
        self._names = [member.name for member in sample.objects]
        self._send(first)

    def branch_off(self, other: Draft, frame: int, kind: Kind) -> None:
        """Become a branch that shows the change at `frame`, if it can be and that saves time."""
        job = self._job
        frame = min(frame, job.last_frame)
        index = job.chunk_index(frame - CHUNK_FRAMES)
        start = job.first_frame + index * CHUNK_FRAMES
        state = preview_requests.snapshot(other.bake, start)
        if index >= _WORTHWHILE and state.exists() and self._can_follow(other, kind):
            link_or_copy(state, self.bake.checkpoint)
            self.branch = range(start, min(frame + _BRANCH_FRAMES, job.last_frame) + 1)
            self._next_chunk = index

    def _can_follow(self, other: Draft, kind: Kind) -> bool:
        """Return whether the two jobs differ only in what a solver lets change in mid-bake."""
        ours, theirs = self._job, other._job
        pairs = zip(self._settings, other._settings, strict=True)
        changed = (name for now, before in pairs for name in now if now[name] != before[name])
        return (
            not (ours.period or theirs.period)  # A loop closes onto its own lead-in.
            and list(self.bakes) == list(other.bakes)
            and (ours.first_frame, ours.fps) == (theirs.first_frame, theirs.fps)
            and all(kind.settings[name].keyable or name in kind.tunable for name in changed)
            and ours.static.keys() == theirs.static.keys()
            and all(_alike(name, rows, theirs.static[name]) for name, rows in ours.static.items())
        )

    def _send(self, chunk: Chunk) -> None:
        live_settings.lower_keyed(chunk, self.lowered)
        save_arrays(chunk_path(self.bake.job_folder, chunk.index), chunk.arrays)
        self._next_chunk = chunk.index + 1

    def lacks_inputs(self, frame: int) -> bool:
        """Return whether more must be sampled before the worker can get to this frame."""
        last = self.branch[-1] if self.branch else self._job.last_frame
        return self._next_chunk <= self._job.chunk_index(min(frame, last) - 1)

    def feed(self, sample: Sampler, frame: int, deadline: float) -> None:
        """Sample and send chunks up to a frame, or until a `time.monotonic` deadline."""
        while self.lacks_inputs(frame):
            self._send(sample.chunk(self._job, self._next_chunk))
            if time.monotonic() > deadline:
                break

    def catch_up(self) -> None:
        """Read how far the worker has come. Raise the error that stopped it, if any."""
        self.manifest = self.bake.manifest() or self.manifest
        if message := preview_requests.failure(self.bake):
            raise ProcAnimError(group.named(message, self._names, simulation.name_in))

    @property
    def last_frame(self) -> int:
        """The last finished frame."""
        return self.manifest.frame_start + self.manifest.finished - 1

    def reaches(self, frame: int) -> bool:
        """Return whether the preview has got to this frame, or as near to it as it will."""
        last = self.branch[-1] if self.branch else self._job.last_frame
        return bool(self.manifest.finished) and self.last_frame >= min(frame, last)


def _alike(name: str, one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape if name.startswith(_COLLIDER) else np.array_equal(one, other)
