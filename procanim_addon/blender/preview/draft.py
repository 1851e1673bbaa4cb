"""One preview: the lightened job of a simulation as it stood at one moment, and its frames."""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path

import bpy

from ...core import lighter, preview_orders, resources
from ...core.cache import Bake, Manifest
from ...core.errors import ProcAnimError
from ...core.files import save_arrays
from ...core.job import Chunk, chunk_path
from .. import simulation
from ..sampling import Sampler


class Draft:
    """Writes the job and its first chunk, or raises. Holds no bpy data."""

    def __init__(
        self, obj: bpy.types.Object, sample: Sampler, folder: Path, fingerprint: str
    ) -> None:
        self.bake, self.fingerprint = Bake(folder), fingerprint
        self._job = job = sample.job(*simulation.frame_range(obj))
        self.lowered = lighter.lowered(job)
        light = dataclasses.replace(job, settings=job.settings | self.lowered)
        kind = simulation.kind_of(obj)
        self.manifest = Manifest(
            job.kind, "", job.fps, job.frame_start, job.frame_end, light.settings, fingerprint, ""
        )
        resources.require(*kind.needs(light, len(self.manifest.frames)), folder, kind.bulk)
        first = sample.chunk(job, 0)
        self.bake.job_folder.mkdir(parents=True)
        self.bake.save_manifest(self.manifest)
        light.save(self.bake.job_folder)
        if job.gas:
            job.gas.lend(self.bake.job_folder)
        self._send(first)

    def _send(self, chunk: Chunk) -> None:
        lighter.thin(chunk, self.lowered)
        save_arrays(chunk_path(self.bake.job_folder, chunk.index), chunk.arrays)
        self._next_chunk = chunk.index + 1

    def lacks_inputs(self, frame: int) -> bool:
        """Whether more must be sampled before the worker can get to this frame."""
        return self._next_chunk <= min(self._job.chunk_index(frame - 1), self._job.chunk_count - 1)

    def feed(self, sample: Sampler, frame: int, deadline: float) -> None:
        while self.lacks_inputs(frame):
            self._send(sample.chunk(self._job, self._next_chunk))
            if time.monotonic() > deadline:
                break

    def catch_up(self) -> None:
        """Learn how far the worker has come. Raises what stopped it."""
        self.manifest = self.bake.manifest() or self.manifest
        if message := preview_orders.failure(self.bake):
            raise ProcAnimError(message)

    @property
    def last_frame(self) -> int:
        """The last that is finished."""
        return self.manifest.frame_start + self.manifest.finished - 1

    def reaches(self, frame: int) -> bool:
        return bool(self.manifest.finished) and (self.manifest.complete or self.last_frame >= frame)
