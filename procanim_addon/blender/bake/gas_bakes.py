"""Puts the bake of a simulation's gas into its job."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.files import link_or_copy
from ...core.base.job import Arrays
from ...core.cache.bake_folder import Bake, Manifest
from ...core.physics.gas_wind import settings as names
from ..scene import gas_source
from . import status, storage

_UNREADY = {
    status.BAKING: "is still baking. Wait for that, then bake this again.",
    status.PARTLY_BAKED: "is only partly baked. Resume that first, or use Bake All.",
    status.CACHE_MISSING: "has lost its cache. Bake that first, or use Bake All.",
}


@dataclass(frozen=True)
class GasBake:
    bake: Bake
    manifest: Manifest

    @property
    def reference(self) -> str:
        """Its entry in `Manifest.reads`."""
        return f"{self.bake.folder.name}:{status.content_hash(self.manifest)}"

    def static(self) -> Arrays:
        manifest = self.manifest
        return {
            names.HASH: np.array(status.content_hash(manifest)),
            names.MATRIX: np.array(manifest.outputs[names.OUTPUT]["matrix"]),
            names.RANGE: np.array([manifest.frame_start, manifest.frame_end, manifest.fps], float),
        }

    def lend(self, job_folder: Path) -> None:
        """Give a job its own links to the wind, so that the gas may be freed or moved meanwhile."""
        for frame in self.manifest.frames:
            source = self.bake.frame_path(names.OUTPUT, frame)
            link_or_copy(source, job_folder / source.name)


def of(obj: bpy.types.Object) -> GasBake | None:
    """None for a simulation without a gas. Refuses one that is not baked as it now stands."""
    gas_source.require_sound(obj)
    gas = gas_source.of(obj)
    if gas is None:
        return None
    state, bake = status.status(gas).state, storage.playing(gas)
    if state != status.BAKED or bake is None or (manifest := bake.manifest()) is None:
        why = _UNREADY.get(state, f"is {state}. Bake that first, or use Bake All.")
        raise InputError(f"its gas '{gas.name}' {why}")
    return GasBake(bake, manifest)
