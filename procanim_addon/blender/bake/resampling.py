"""Checks a bake against fresh samples, where the fingerprint cannot see all of its inputs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

import bpy

from ...core.base.errors import ProcAnimError
from ...core.cache.manifest import Manifest
from ..kinds import adapters
from ..scene import simulation
from . import fingerprint, status, storage
from .jobs import sampler


def verify(objects: Iterable[bpy.types.Object]) -> None:
    """Mark as out of date the bakes whose inputs now sample differently.

    It takes as long as a bake's sampling, so a Blender with a window leaves it out.
    """
    for obj in objects if bpy.app.background else ():
        if simulation.is_linked(obj) or not adapters.result_of(obj).plays_from_cache:
            continue
        # Inputs that cannot be sampled here, such as Python drivers without trust, prove nothing.
        with contextlib.suppress(ProcAnimError):
            refuted, key = storage.session.refuted, (obj.session_uid, obj.procanim.bake)
            refuted.discard(key)
            manifest = storage.playing_manifest(obj)
            if manifest is None or fingerprint.vouches_for(obj, manifest):
                continue
            if status.status(obj).state == status.BAKED and not _samples_alike(obj, manifest):
                refuted.add(key)


def _samples_alike(obj: bpy.types.Object, manifest: Manifest) -> bool:
    with sampler(obj) as sample:
        job = sample.job(manifest.frame_start, manifest.frame_end)
        return job.revision_of(manifest) is not None and all(
            sample.chunk(job, index).digest() == known
            for index, known in enumerate(manifest.chunk_hashes)
        )
