"""The bakes that a job reads: whether they are ready, and what the job keeps of them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.files import link_or_copy
from ...core.base.job import Arrays
from ...core.cache.bake_folder import Bake
from ...core.cache.manifest import Manifest
from ...core.physics.fire.sources import layout
from ...core.physics.fire.sources.boxes import placed
from ...core.physics.gas import domain
from ...core.physics.gas_wind import settings as wind
from ...core.solvers import group
from ...core.solvers.kind import Product
from ..nodes import playback
from ..scene import gas_source, retiming, sources
from . import graph, memo, status, storage
from .links import Edge

_UNREADY = {
    status.BAKING: "is still baking. Wait for that, then bake this again.",
    status.PARTLY_BAKED: "is only partly baked. Resume that first, or use Bake All.",
    status.CACHE_MISSING: "has lost its cache. Bake that first, or use Bake All.",
}


@dataclass(frozen=True)
class SourceBake:
    """A complete bake of another simulation, and what is read from it. It holds no bpy data."""

    bake: Bake
    manifest: Manifest
    product: Product
    #: The index in the job of the member that reads it.
    reader: int
    #: For particles, their place among that member's sources.
    index: int = 0

    @property
    def reference(self) -> str:
        """Its entry in `Manifest.reads`."""
        return f"{self.bake.folder.name}:{status.content_hash(self.manifest)}"

    def static(self) -> Arrays:
        """Return the job's static arrays for wind or particles. A surface is sampled as a mesh."""
        manifest = self.manifest
        if self.product is Product.PARTICLES:
            names = "kind", "settings", "frame_start", "fps"
            facts = {name: getattr(manifest, name) for name in names}
            facts["frame_end"] = manifest.last_frame
            text = json.dumps(facts | {"hash": status.content_hash(manifest)}, sort_keys=True)
            return {layout.named(self.index, layout.BAKE): np.array(text)}
        if self.product is not Product.WIND:
            return {}
        shocks = manifest.outputs[wind.OUTPUT].get("shocks")
        return ({wind.SHOCKS: np.array(shocks, float)} if shocks else {}) | {
            wind.HASH: np.array(status.content_hash(manifest)),
            wind.MATRIX: np.array(manifest.outputs[wind.OUTPUT]["matrix"]),
            wind.RANGE: np.array([manifest.frame_start, manifest.last_frame, manifest.fps], float),
        }

    def link_into(self, job_folder: Path, member_count: int) -> None:
        """Give a job its own links to the files, so the bake may be freed or moved meanwhile."""
        folder = group.member_folder(job_folder, self.reader, member_count)
        for frame in self.manifest.frames if self.product is Product.WIND else ():
            folder.mkdir(exist_ok=True)
            source = self.bake.frame_path(wind.OUTPUT, frame)
            link_or_copy(source, folder / source.name)
        for frame in self.manifest.frames if self.product is Product.PARTICLES else ():
            folder.mkdir(exist_ok=True)
            source = self.bake.frame_path("points", frame)
            link_or_copy(source, folder / layout.particle_file(self.index, frame))


@memo.unchanging()
def of(obj: bpy.types.Object, index: int) -> list[SourceBake]:
    """Return the cached bakes that a job's member reads. Refuse one that is not up to date."""
    graph.require_acyclic([obj])
    gas_source.require_sound(obj)
    return [_ready(edge, index) for edge in graph.own_edges(obj, graph.CACHED)]


def _refusal(edge: Edge, text: str) -> InputError:
    return InputError(f"its {edge.role} '{edge.source.name}' {text}")


def _ready(edge: Edge, reader: int) -> SourceBake:
    source = edge.source
    state, bake = status.status(source).state, storage.playing(source)
    if state != status.BAKED or bake is None or (manifest := bake.manifest()) is None:
        raise _refusal(edge, _UNREADY.get(state, f"is {state}. Bake that first, or use Bake All."))
    if fault := retiming.fault(source):
        raise _refusal(edge, fault)
    if edge.product is Product.SURFACE and playback.modifier_of(source) is None:
        raise _refusal(edge, "has lost its modifier. Bake that again to get it back.")
    return SourceBake(bake, manifest, edge.product, reader, edge.index)


def require_in_domain(obj: bpy.types.Object, read: list[SourceBake], static: Arrays) -> None:
    """Refuse an emitter among a gas's sources if none of its particles comes near the domain."""
    for each in (each for each in read if each.product is Product.PARTICLES):
        emitter, to_box = sources.of(obj)[each.index], np.linalg.pinv(static[domain.MATRIX])
        margin = sources.values(emitter)["radius"] * np.linalg.norm(to_box[:3, :3], axis=1)
        last = np.zeros((0, 3))
        for frame in each.manifest.frames:
            points = placed(to_box, each.bake.read_columns(each.manifest, frame)["position"])
            path, last = np.vstack([last, points]), points
            if len(path) and (path.min(0) < 1 + margin).all() and (path.max(0) > -1 - margin).all():
                break
        else:
            raise InputError(
                f"the particles of its source '{emitter.name}' are never in the domain, so they "
                "would give nothing. Move the emitter in, or enlarge the domain."
            )


def require_unchanged(surfaces: list[Edge], read: list[SourceBake]) -> None:
    """Refuse to go on sampling if a surface no longer plays the bake that the job began with."""
    names = {each.bake.folder.name for each in read}
    for edge in surfaces:
        if edge.source.procanim.bake not in names:
            raise _refusal(edge, "was freed or baked again while it was being read. Use Bake All.")
