"""Charges: where their fuel lies, when they go off, and what that does to the gas."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Job
from ...compute import randomness
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import HEAT
from ...physics.gas.projection import IS_GAS
from . import charges_layout as names

#: Random streams of each charge. The particles' own streams lie below the first.
_FIRST_STREAM, _STREAMS = 100, 32
#: Points that stand for a charge on the grid: for each cell that it covers, and at least and most.
_POINTS_A_CELL, _FEWEST_POINTS, _MOST_POINTS = 24, 2048, 500_000
_NUDGES = ((0, 0, 0), (0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, -1))


@dataclass(frozen=True)
class Footprint:
    """The cells of gas that a charge covers."""

    places: np.ndarray  # In a row of the gas's fields.
    shares: np.ndarray  # Of the charge in each; they add up to 1.

    def warm(self, gas: Gas, heat: float) -> None:
        gas.fields[HEAT, self.places] = np.maximum(gas.fields[HEAT, self.places], heat)


class Charge:
    """One charge's shape, in its own space."""

    def __init__(
        self, job: Job, index: int, kind: np.ndarray, values: np.ndarray, matrix: np.ndarray
    ) -> None:
        self.index, self.shape, self.by_heat = index, int(kind[0]), bool(kind[1])
        self.time, self.strength = float(values[names.TIME]), float(values[names.STRENGTH])
        self.duration = float(values[names.DURATION]) or math.inf
        self._seed, self._mesh = job.settings["seed"], None
        self._points = np.zeros((3, 0), np.float32)
        self._volume = 4 / 3 * math.pi
        if self.shape == names.MESH:
            from ...physics.volume_sampler import (
                Volume,  # Only here, since it takes a while to load.
            )

            vertices, triangles = (job.static[n(index)] for n in (names.vertices, names.triangles))
            self._mesh = Volume(vertices, triangles)
            corners = (vertices - vertices.mean(axis=0))[triangles].astype(float)
            self._volume = abs(np.linalg.det(corners).sum()) / 6
        self.first_radius, self.first_speed = self.radius(matrix), float(values[names.SPEED])

    def numbers(self, keys: np.ndarray, first: int, count: int) -> np.ndarray:
        """The keys' random numbers in some of this charge's streams, as (count, keys)."""
        stream = _FIRST_STREAM + self.index * _STREAMS + first
        return randomness.uniforms(self._seed, keys.astype(np.uint32), stream, count)

    def points(self, keys: np.ndarray) -> np.ndarray:
        """(3, n), evenly through it."""
        if self._mesh is None:
            numbers = self.numbers(keys, 0, 3)
            return randomness.directions(numbers) * np.cbrt(numbers[2])
        points = self._mesh.points(self._seed, keys.astype(np.uint32))
        if points is None:
            raise ProcAnimError(
                "one of its charges has next to no volume to fill. "
                "Close that mesh or give it some thickness, or set its shape to sphere."
            )
        return points

    def first_points(self, count: int) -> np.ndarray:
        if count > self._points.shape[1]:
            self._points = self.points(np.arange(count))
        return self._points[:, :count]

    def volume(self, matrix: np.ndarray) -> float:
        return max(self._volume * abs(np.linalg.det(matrix[:3, :3])), 1e-30)

    def radius(self, matrix: np.ndarray) -> float:
        """That of a ball as large."""
        return (self.volume(matrix) * 3 / 4 / math.pi) ** (1 / 3)

    def footprint(self, matrix: np.ndarray, gas: Gas, rough: bool = False) -> Footprint:
        domain = gas.domain
        wanted = _POINTS_A_CELL * self.volume(matrix) / domain.cell**3 * (not rough)
        points = placed(
            matrix, self.first_points(int(np.clip(wanted, _FEWEST_POINTS, _MOST_POINTS)))
        )
        indices = np.floor(np.clip(points / domain.cell, -1, 1e6)).astype(np.int64)
        inside = ((indices >= 0) & (indices < np.reshape(domain.shape, (3, 1)))).all(axis=0)
        indices = indices[:, inside]
        # A small charge that rests on a collider can lie wholly in that one's solid cells.
        for nudge in _NUDGES:
            places = gas.offsets(np.clip(indices.T + nudge, 0, np.subtract(domain.shape, 1)).T)
            places, counts = np.unique(places[gas.pressure[IS_GAS, places] > 0], return_counts=True)
            if len(places):
                break
        return Footprint(places, counts / max(counts.sum(), 1))


def placed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return matrix[:3, :3] @ points + matrix[:3, 3:]


def blast(x: float) -> float:
    """The share of a detonation's gas that is out after x of its times.

    The rate peaks at x = 0.76, dips below zero at 4, and has settled by BLAST_TIMES.
    """
    x = min(max(x, 0), BLAST_TIMES)
    return 1 - math.exp(-x) * (1 + x - x * x / 2)


BLAST_TIMES = 14.0
#: The steepest that `blast` gets.
BLAST_PEAK = 0.58
