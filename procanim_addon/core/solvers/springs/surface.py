"""A mesh's area vectors, and the constraint that keeps each closed part's volume."""

from __future__ import annotations

import numpy as np

from ...compute.float4 import gather_edges, scatter_add
from ...compute.jit import aligned, bare_helper, bare_kernel, routine
from ...compute.lanes import WIDTH
from ...compute.vectors import Record, cross
from .batches import offsets, uncoloured_batch
from .integration import clear
from .mesh import Mesh
from .model import Batch, Surface

# Columns of `Surface.volumes`. The last holds the constraint's inverse mass, then its multiplier.
_REST, _VOLUME, _WORK = range(3)
#: For each patch, after the vertices' area vectors: a cache line of its own.
_SPARE_ROWS = 4


def build_surface(mesh: Mesh, ends: np.ndarray) -> Surface:
    """Return the surface of a mesh whose patches have the `Partition.ends` given."""
    inside_out = mesh.volumes[mesh.parts[mesh.triangles[:, 0]]] < 0
    triangles = np.where(inside_out[:, None], mesh.triangles[:, ::-1], mesh.triangles)
    volumes = np.zeros((len(mesh.volumes), 3))
    volumes[:, _REST] = np.abs(mesh.volumes)
    batches = _by_patch(triangles, ends)
    return Surface(
        triangles=np.hstack([batch.indices for batch in batches]),
        starts=np.column_stack([ends, offsets(batches)]).astype(np.int64),
        parts=mesh.parts,
        anchors=np.unique(mesh.parts, return_index=True)[1],
        volumes=volumes,
        area_vectors=aligned(ends[-1] + _SPARE_ROWS * len(batches), 4),
    )


def _by_patch(triangles: np.ndarray, ends: np.ndarray) -> list[Batch]:
    """Return each patch's columns of `Surface.triangles`."""
    owners = np.repeat(np.arange(len(ends) - 1, dtype=np.int8), np.diff(ends)).take(triangles.T)
    a, b, c = owners
    touching = [np.arange(len(a)), np.flatnonzero(b != a), np.flatnonzero((c != a) & (c != b))]
    patches = np.concatenate([own[some] for own, some in zip(owners, touching, strict=True)])
    order = np.concatenate(touching)[np.argsort(patches, kind="stable")]
    firsts = np.append(0, np.cumsum(np.bincount(patches, minlength=len(ends) - 1)))

    def batch(patch: int) -> Batch:
        own = triangles.take(order[firsts[patch] : firsts[patch + 1]], axis=0)
        first, last = int(ends[patch]), int(ends[patch + 1])
        spare = int(ends[-1]) + _SPARE_ROWS * patch
        written = np.where((first <= own) & (own < last), own, spare)
        return uncoloured_batch(np.hstack([own, written]), [], [first] * 3 + [spare] * 3)

    return [batch(patch) for patch in range(len(ends) - 1)]


@bare_kernel
def update_area_vectors(
    first: int,
    last: int,
    surface: Surface,
    positions: np.ndarray,
    displacements: np.ndarray,
    ahead: np.float32,
) -> None:
    """Fill some patches' `surface.area_vectors` for the shape `ahead` substeps from now."""
    triangles, starts, areas = surface.triangles, surface.starts, surface.area_vectors
    clear(areas[starts[first, 0] : starts[last, 0]])
    for i in range(starts[first, 1], starts[last, 1], WIDTH):
        ab = gather_edges(positions, displacements, ahead, triangles, 1, i)
        ac = gather_edges(positions, displacements, ahead, triangles, 2, i)
        third = cross(ab, ac) * (1 / 6)
        for corner in range(3, 6):
            scatter_add(areas, triangles, corner, i, third)


@routine
def solve_volumes(
    surface: Surface,
    positions: np.ndarray,
    displacements: np.ndarray,
    out: np.ndarray,
    step: Record,
) -> None:
    """Keep each closed part's volume, implicitly or explicitly as in `constraints`."""
    ahead = np.float32(step.implicit)
    update_area_vectors(
        np.int64(0), len(surface.starts) - 1, surface, positions, displacements, ahead
    )
    parts, volumes, gradients = surface.parts, surface.volumes, surface.area_vectors
    for part in range(len(volumes)):
        volumes[part, _VOLUME] = volumes[part, _WORK] = 0
    lag = step.damping / (step.stiffness * step.h)  # Substeps by which damping looks ahead.
    for i in range(len(parts)):
        part, x, y, z = parts[i], gradients[i, 0], gradients[i, 1], gradients[i, 2]
        # From a vertex of the part itself, so that rounding follows its size and not its position.
        anchor = np.uint32(surface.anchors[part])
        u, v, w = _offset(positions, displacements, anchor, np.uint32(i), ahead)
        volumes[part, _VOLUME] += (x * u + y * v + z * w) * (1 / 3)
        if step.implicit:
            volumes[part, _WORK] += (x * x + y * y + z * z) * displacements[i, 3]
        else:
            growth = x * displacements[i, 0] + y * displacements[i, 1] + z * displacements[i, 2]
            volumes[part, _VOLUME] += growth * lag
    for part in range(len(volumes)):
        rest, inverse_mass = volumes[part, _REST], volumes[part, _WORK]
        spring = step.bulk_modulus * step.h * step.h / rest if rest > 0 else 0.0
        volumes[part, _WORK] = (
            spring * (volumes[part, _VOLUME] - rest) / (1 + spring * inverse_mass)
        )
    for i in range(len(parts)):
        push = np.float32(volumes[parts[i], _WORK]) * displacements[i, 3]
        for axis in range(3):
            out[i, axis] -= push * gradients[i, axis]


@bare_helper
def _offset(
    x: np.ndarray, dx: np.ndarray, a: np.uint32, b: np.uint32, ahead: np.float32
) -> tuple[float, float, float]:
    """Return the vector from vertex `a` to `b`, `ahead` substeps from now."""
    return (
        x[b, 0] - x[a, 0] + (dx[b, 0] - dx[a, 0]) * ahead,
        x[b, 1] - x[a, 1] + (dx[b, 1] - dx[a, 1]) * ahead,
        x[b, 2] - x[a, 2] + (dx[b, 2] - dx[a, 2]) * ahead,
    )
