"""Puts a flock's perch into its job, and tells when that had too little room."""

from __future__ import annotations

import functools
from contextlib import suppress
from pathlib import Path

import numpy as np
from bpy.types import Object

from ....core.base.errors import InputError, ProcAnimError
from ....core.base.job import Arrays
from ....core.cache.bake_folder import Bake, is_bake_name
from ....core.solvers.flock.perching.layout import PERCH, SHARE, WIRES, spacing
from ...base.scenes import scene_of
from ...nodes import playback
from ...results.geometry import Points
from ...sampling import ground_arrays
from ...sampling.samples import Samples, Surface
from ...scene import simulation
from . import loop_nodes
from .posing import table


def static(obj: Object, samples: Samples) -> Arrays:
    """Return the perch's faces and wires. Raises InputError if it has neither."""
    parts, wires = ground_arrays.surfaces(obj, PERCH), [np.zeros((0, 2, 3))]
    for part in parts:
        mesh, matrix = samples.meshes[part], samples.matrices[part][0]
        wires.append(mesh.vertices[_loose_edges(mesh)] @ matrix[:3, :3].T + matrix[:3, 3])
    has_faces = any(len(samples.meshes[part].triangles) for part in parts)
    arrays = {WIRES: np.concatenate(wires)}
    if not np.isfinite(arrays[WIRES]).all():
        raise InputError("its perch is not at a finite place. Check its modifiers and constraints.")
    if not has_faces and not len(arrays[WIRES]):
        raise InputError(
            f"its perch '{simulation.stored(obj).perch.name}' has nothing to land on. "
            "Choose a mesh, a curve, or a collection with those in it."
        )
    if shared := share(obj):
        arrays[SHARE] = np.array(shared, float)
    return arrays | (ground_arrays.static(obj, samples, PERCH) if has_faces else {})


def share(obj: Object) -> list[float]:
    """Return its `SHARE` of a perch that other flocks have too, by their counts, or nothing."""
    flocks = [
        each
        for each in simulation.all_simulations(scene_of(obj))
        if simulation.is_kind(each, "flock") and table.role_of(each) == PERCH
        if simulation.stored(each).perch == simulation.stored(obj).perch
    ]
    if len(flocks) < 2 or obj not in flocks:
        return []
    flocks.sort(key=lambda each: (each.procanim.order, each.name))
    ends, own = (
        np.cumsum([0, *(simulation.stored(each).count for each in flocks)]),
        flocks.index(obj),
    )
    widest = spacing([build for each in flocks for build in table.builds_of(each)])
    lots = (ends[own : own + 2] / ends[-1]).tolist()
    return [simulation.stored(flocks[0]).seed, widest, int(ends[-1]), *lots]


def _loose_edges(mesh: Surface) -> np.ndarray:
    sides = np.stack([mesh.triangles, np.roll(mesh.triangles, 1, axis=1)], axis=-1).reshape(-1, 2)
    own, used = (np.sort(each, axis=1) @ np.array([1 << 32, 1]) for each in (mesh.edges, sides))
    return mesh.edges[~np.isin(own, used)]


class Boids(Points):
    """A flock's points."""

    def follow(self, obj: Object, folder: str) -> None:
        if modifier := playback.modifier_of(obj):
            loop_nodes.add(modifier)

    def remarks(self, obj: Object) -> list[str]:
        if simulation.stored(obj).perch and is_bake_name(obj.procanim.bake):
            with suppress(ProcAnimError, OSError, ValueError):  # Its status says what is wrong.
                room, count = _room(Path(obj.procanim.home, obj.procanim.bake))
                if room < count:
                    return [
                        f"Its perch has room for {room:,} of the {count:,} birds, so the others "
                        "keep flying. Add to the perch, or lower Count, Scale or Body Radius."
                    ]
        return []


@functools.lru_cache(16)
def _room(folder: Path) -> tuple[int, int]:
    """Return how many of a bake's birds have a spot, and how many there are."""
    bake = Bake(folder)
    if (manifest := bake.manifest()) is None:
        raise FileNotFoundError(folder)
    has_room = bake.read_columns(manifest, manifest.frame_start).get("has_room", np.zeros(0))
    return int(has_room.sum()), len(has_room)
