"""Follows sites on the source through each frame, and finds the moment that releases each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....base.job import SAMPLES_PER_FRAME, Arrays
from ..source_mesh import FRACTIONS, SourceMesh
from .releaser import Empty, Solid
from .settings import NEVER, ROUGH_REACH
from .sites import Sites

#: At a roughness of 1, how far from 0.5 the weight that releases may be.
_ROUGH_WEIGHT = 0.49
#: Within this share of a sample's motion, the side that a point is on may be only rounding.
_TOUCHING = 0.002


@dataclass(frozen=True)
class Moment:
    """All that moves, from one frame to the next."""

    frame: int
    mesh: SourceMesh
    #: The mesh on the next frame, if that has another topology or is read apart from this one.
    next_mesh: SourceMesh | None
    matrices: np.ndarray  # (samples, 3, 4): from the source's own space to the solver's.
    releaser: Empty | Solid | None
    by_weight: bool
    #: The fraction of the frame before which nothing is released.
    earliest: float

    def in_world(self, points: np.ndarray, sample: int) -> np.ndarray:
        matrix = self.matrices[sample]
        return np.einsum("wa,an->wn", matrix[:, :3], points) + matrix[:, 3:]

    def travel(self) -> float:
        """Return the furthest that a vertex of the source moves."""
        if self.mesh.samples is None and not np.ptp(self.matrices, axis=0).any():
            return 0.0
        path = [self.in_world(self.mesh.at(s).T, s) for s in range(SAMPLES_PER_FRAME + 1)]
        return float(np.linalg.norm(np.diff(path, axis=0), axis=1).max(axis=1, initial=0).sum())


class Watch:
    """Sites, and when each was released.

    `noise`, from 0 to 1, says how early each is at a roughness of 1. `size` is the source's, in
    metres.
    """

    def __init__(
        self, sites: Sites, noise: np.ndarray, roughness: float, size: float, on_vertices: bool
    ) -> None:
        self.sites, self._on_vertices = sites, on_vertices
        self._reach = noise * np.float32(roughness * ROUGH_REACH * size)
        self._threshold = 0.5 + (1 - 2 * noise) * np.float32(roughness * _ROUGH_WEIGHT)
        #: In frames.
        self.released_at = np.full(len(noise), NEVER, np.float32)

    @property
    def waiting(self) -> np.ndarray:
        """The indices of those that have not been released."""
        return np.flatnonzero(self.released_at == np.float32(NEVER))

    def advance(
        self, now: Moment, travel: float, are_probes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the sites that a frame releases, and the rising fractions of it at which it does.

        If the topology changes, `sites` is replaced. Only the waiting ones are then valid, unless
        they `are_probes`. Those outlast their faces, since the mesh is cut there already.
        """
        which, later, times = self.waiting, self.sites, np.full(len(self.released_at), np.inf)
        if now.next_mesh and len(now.mesh.vertices):
            moving = np.arange(len(times)) if are_probes else which
            later, lost = self.sites.moved_to(now.mesh, now.next_mesh, moving, self._on_vertices)
            lost &= not are_probes or later is self.sites
            times[moving[lost]] = moving[lost] * 0.6180339887 % 1  # Spread through the frame.
        if now.earliest < 1 and len(which):
            if now.by_weight:
                times[which] = np.minimum(times[which], self._by_weight(now, later, which))
            if now.releaser:
                start = now.in_world(self.sites.positions(now.mesh.at(0), which), 0)
                near = which[now.releaser.is_within(start, self._reach[which] + travel)]
                if len(near):
                    times[near] = np.minimum(times[near], self._by_object(now, now.releaser, near))
        released = which[times[which] <= 1]
        fractions = np.maximum(times[released], now.earliest if now.earliest < 1 else 0)
        order = np.argsort(fractions, kind="stable")
        self.released_at[released], self.sites = now.frame + fractions, later
        return released[order], fractions[order]

    def _by_weight(self, now: Moment, later: Sites, which: np.ndarray) -> np.ndarray:
        mesh, after = now.mesh, now.next_mesh
        assert mesh.weights is not None
        if mesh.weight_samples is not None:
            weights = self.sites.mix(np.ascontiguousarray(mesh.weight_samples.T), which)
        else:
            start = end = self.sites.mix(mesh.weights, which)
            if after and after.weights is not None and later is not self.sites:
                end = later.mix(after.weights, which)
            weights = start + (end - start) * FRACTIONS[:, None]
        return _first_zero(self._threshold[which] - weights)

    def _by_object(self, now: Moment, releaser: Empty | Solid, which: np.ndarray) -> np.ndarray:
        samples = range(SAMPLES_PER_FRAME + 1)
        path = np.array(
            [now.in_world(self.sites.positions(now.mesh.at(s), which), s) for s in samples]
        )
        found = [releaser.distances(path[sample], sample) for sample in samples]
        distances, directions = map(np.array, zip(*found, strict=True))
        margins = distances - self._reach[which]
        # A thin or fast object passes between two samples. It is then on the other side, and near.
        moves = (
            np.linalg.norm(np.diff(path, axis=0), axis=1) + 2 * releaser.travel / SAMPLES_PER_FRAME
        )
        swapped = np.sum(directions[:-1] * directions[1:], axis=1) < 0
        passed = swapped & (distances[:-1] + distances[1:] <= moves)
        passed |= distances[1:] < _TOUCHING * moves
        margins[1:] = np.where(passed, -np.abs(margins[1:]), margins[1:])
        return _first_zero(margins)

    def state(self, name: str) -> Arrays:
        arrays = vars(self.sites) | {"released_at": self.released_at}
        return {f"{name}.{key}": values.copy() for key, values in arrays.items()}

    def restore(self, name: str, state: Arrays) -> None:
        self.sites = Sites(**{key: state[f"{name}.{key}"] for key in vars(self.sites)})
        self.released_at = state[f"{name}.released_at"].copy()


def _first_zero(margins: np.ndarray) -> np.ndarray:
    """Return the fraction of the frame at which each column of samples first falls to 0, or inf."""
    times = np.full(margins.shape[1], np.inf)
    falls = np.flatnonzero(margins.min(axis=0) <= 0)
    sample = np.argmax(margins[:, falls] <= 0, axis=0)
    before, after = margins[np.maximum(sample - 1, 0), falls], margins[sample, falls]
    back = -after / np.maximum(before - after, 1e-30)
    times[falls] = np.where(sample > 0, sample - back, 0) / SAMPLES_PER_FRAME
    return times
