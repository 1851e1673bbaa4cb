"""One source: its shape, settings, masks and timing, and what it gives in a step."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ....base.job import Arrays, Chunk, Job
from ....base.settings import Values
from ...gas.fluid import Gas
from ...gas.layout import HEAT, view_3d
from ...gas.projection import IS_GAS
from .. import matter
from ..looping.timing import clock, lap_seconds, repeating, spell
from . import layout, stirring
from .boxes import reaches
from .cropping import cropped
from .layout import AT_ONCE, BALL, COLUMNS, FROM_BELOW, PARTICLES, VOLUME, named
from .noise import Noise
from .particles import ALL, Choice, Decoders, Particles
from .scatter import Points, Sweep, scatter, uncover
from .shapes import Ball, Body, Mesh, Shape, split

if TYPE_CHECKING:
    from .spreading import Front

#: The automatic width of a patch of noise, as a share of the source's, and its life in `time_of`.
_PATCH, _PATCH_LIFE = 0.3, 3.0
#: How much the time for which a spreading fire burns differs from place to place, as a share.
_UNEVEN_BURN = 0.35
#: Flame lights what it touches only after the fire has had time to spread so many cells.
_CATCHING_CELLS = 3


class Gift(NamedTuple):
    """What a source gives during part of a step."""

    points: Points  # All in the gas. Their shares are masked.
    body: Body
    values: Values  # Its settings then.
    seconds: float
    velocity: np.ndarray  # Its `velocity` setting, along the domain's axes.
    has_normals: bool  # Whether the points lie on faces.
    is_lit: bool  # Whether its fuel is alight.


def in_gas(points: Points, gas: Gas) -> Points:
    """Return the points that have a share and are in the gas, or can be nudged into it."""
    is_gas = view_3d(gas.grid, gas.pressure[IS_GAS])
    points = points.kept(points.shares > 0)
    return points.kept(uncover(points.position, points.normal, is_gas, gas.domain.cell))


class Source:
    """A source of a job. All its state is in its own rest space, or in the world."""

    def __init__(self, job: Job, index: int, decoders: Decoders) -> None:
        self._job, self._index = job, index
        self._kind, self._ignition = job.static[layout.KINDS][index].tolist()
        self._fixed = _named(job.static[layout.VALUES][index])
        self._duration = float(self._fixed["duration"]) or math.inf
        self._shape: Shape
        if self._kind == PARTICLES:
            self._shape = Particles(job, index, decoders, self._duration)
            self._duration, self._ignition = math.inf, AT_ONCE
        else:
            self._shape = Ball(index) if self._kind == BALL else Mesh(job, index)
        self._noise = Noise(np.random.default_rng([job.settings["seed"], index]))
        #: The width of the noise's patches, which is fixed when the source first gives.
        self._patch = float(self._fixed["noise_size"])
        self._front: Front | None = None
        #: The last chunk's samples of the settings, and the settings if they do not change in it.
        self._steady: tuple[np.ndarray | None, Values | None] = None, None

    def _seconds(self, frame: float) -> float:
        return (frame - self._job.first_frame) / self._job.fps

    def _random(self, frame: float) -> np.random.Generator:
        job = self._job
        tick = round((frame - job.first_frame) * 2**16)
        tick = tick % (job.period * 2**16) if job.period else tick
        return np.random.default_rng([self._job.settings["seed"], self._index, tick + 1])

    def _values(self, inputs: Chunk, start: float, end: float) -> Values:
        """Return the means of its settings between two frames."""
        samples = inputs.arrays[layout.VALUES]
        if self._steady[0] is not samples:
            own = samples[:, self._index]
            is_steady = (own == own[0]).all()
            self._steady = samples, _named(own[0].astype(float)) if is_steady else None
        if self._steady[1]:
            return self._steady[1]
        pieces = list(itertools.pairwise(split(start, end)))
        rows = np.array([inputs.at(layout.VALUES, (a + b) / 2)[self._index] for a, b in pieces])
        weights = np.array([[b - a + 1e-12] for a, b in pieces])
        return _named((rows * weights).sum(axis=0) / weights.sum())

    def _active(self, start: float, end: float) -> tuple[float, float]:
        """Return the part of the time between two frames in which any of it may give."""
        begins = float(self._fixed["start"])
        stops = begins + self._duration
        if self._ignition != AT_ONCE:
            last = self._front.times.max() if self._front else math.inf
            stops = last + self._duration * (1 + _UNEVEN_BURN)
        first, fps = self._job.first_frame, self._job.fps
        if self._job.period and self._ignition != AT_ONCE:
            return start, end  # Each of its places has its own spell. See `_burning`.
        if self._job.period:
            on = spell(self._job, begins, self._duration, end)
            lasts = self._duration if self._duration < lap_seconds(self._job) else math.inf
            return max(start, on), min(end, on + lasts * fps)
        return max(start, first + begins * fps), min(end, first + stops * fps)

    def _choose(self, ids: Choice) -> None:
        if isinstance(self._shape, Particles):
            self._shape.chosen = ids

    def paths(
        self, inputs: Chunk, start: float, end: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the ids (n,) of what gives between two frames: its particles, or all of it as 0.

        Also return world points (n, m, 3) round each, and a radius to add to those.
        """
        if not len(corners := self.corners(inputs, start, end)):
            return np.zeros(0, np.int64), np.zeros((0, 1, 3)), 0.0
        if not isinstance(self._shape, Particles):
            return np.zeros(1, np.int64), corners[None], 0.0
        start, end = self._active(start, end)
        early, late, _, ids = self._shape.swept(inputs, start, end)
        return ids, np.stack([early, late], axis=1), self._values(inputs, start, end)["radius"]

    def corners(self, inputs: Chunk, start: float, end: float, ids: Choice = ALL) -> np.ndarray:
        """Return world points (n, 3) round all that it gives between two frames."""
        self._choose(ids)
        start, end = self._active(start, end)
        if start >= end:
            return np.zeros((0, 3))
        values = self._values(inputs, start, end)
        is_lit = self._front is not None and np.isfinite(self._front.times[0])
        if (self._ignition > FROM_BELOW and not is_lit) or not _gives(values):
            return np.zeros((0, 3))
        return self._shape.corners(inputs, start, end, values["radius"])

    def speed(self, inputs: Chunk, start: float, end: float) -> float:
        """Return the speed that it may give the gas between two frames."""
        start, end = self._active(start, end)
        if start >= end:
            return 0.0
        values = self._values(inputs, start, end)
        early, late = (inputs.at(layout.MATRICES, t)[self._index, :3, 3] for t in (start, end))
        own = values["inherit"] * np.linalg.norm(late - early) * self._job.fps / (end - start)
        return float(np.linalg.norm(values["velocity"]) + abs(values["normal_speed"]) + own)

    def _bodies(
        self, inputs: Chunk, start: float, end: float, gas: Gas, sinks: bool
    ) -> Iterator[tuple[float, float, Values, Body]]:
        start, end = self._active(start, end)
        times = self._shape.times(inputs, start, end, gas.domain.cell) if start < end else []
        for a, b in itertools.pairwise(times):
            values = self._values(inputs, a, b)
            wanted = values["sink"] > 0 if sinks else _gives(values)
            if wanted and (body := self._shape.body(inputs, a, b, gas.domain, values["radius"])):
                yield a, b, values, body

    def feel_heat(self, inputs: Chunk, start: float, end: float, gas: Gas) -> None:
        """Catch fire from a window that it does not feed, if it is one that fire spreads over."""
        if self._ignition == AT_ONCE:
            return
        radius = self._values(inputs, start, end)["radius"]
        if reaches(gas.domain, self._shape.corners(inputs, start, end, radius)):
            collections.deque(self.gifts(inputs, start, end, gas), maxlen=0)

    def gifts(
        self, inputs: Chunk, start: float, end: float, gas: Gas, ids: Choice = ALL
    ) -> Iterator[Gift]:
        """Yield what it gives between two frames, piece by piece."""
        self._choose(ids)
        for a, b, values, body in self._bodies(inputs, start, end, gas, sinks=False):
            random, cell = self._random(a), gas.domain.cell
            sweep = self._shape.inside(body, cell, random) if self._kind == VOLUME else body.sweep
            points = scatter(cropped(sweep, gas.domain.size), cell, random)
            if not len(points.shares):
                continue
            if body.is_mirrored:
                points.normal[:] *= -1
            self._patch = self._patch or max(_PATCH * body.size, 2 * cell)
            if values["noise"]:
                self._make_patchy(points, values["noise"], clock(self._job, (a + b) / 2))
            if self._ignition != AT_ONCE and not self._front:
                self._cover(sweep, gas, self._seconds(a))
            points = in_gas(points, gas)
            if self._front:
                points = self._burning(self._front, points, gas, self._seconds(a), self._seconds(b))
            if len(points.shares):
                axes = inputs.at(layout.MATRICES, (a + b) / 2)[self._index, :3, :3]
                axes = axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30)
                velocity = gas.domain.direction(axes @ values["velocity"])
                on_faces = sweep.elements.shape[1] == 3
                is_lit = bool(values["heat"] > 0) or self._ignition != AT_ONCE
                seconds = (b - a) / self._job.fps
                yield Gift(points, body, values, seconds, velocity, on_faces, is_lit)

    def sinks(
        self, inputs: Chunk, start: float, end: float, gas: Gas
    ) -> Iterator[tuple[np.ndarray, float]]:
        """Yield points (3, n) in the cells that it empties, with its `sink` times the seconds."""
        if not inputs.arrays[layout.VALUES][:, self._index, COLUMNS["sink"]].any():
            return
        self._choose(ALL)
        for a, b, values, body in self._bodies(inputs, start, end, gas, sinks=True):
            random, cell = self._random(a), gas.domain.cell
            sweep = cropped(self._shape.inside(body, cell, random), gas.domain.size)
            points = scatter(sweep, 0.7 * cell, random)
            yield in_gas(points, gas).position, values["sink"] * (b - a) / self._job.fps

    def _make_patchy(self, points: Points, amount: float, seconds: float) -> None:
        """Move the shares into patches, keeping their sum."""
        life = _PATCH_LIFE * matter.time_of(self._patch)
        places, speed = points.rest / self._patch, self._fixed["noise_speed"]
        noise = repeating(
            lambda time: self._noise.at(places, time * speed / life),
            seconds,
            lap_seconds(self._job),
        )
        masked = points.shares * (1 - amount + 2 * amount * np.clip(0.3 + noise, 0, 1))
        if total := masked.sum():
            points.shares[:] = masked * (points.shares.sum() / total)

    def _new_front(self, sites: np.ndarray, spacing: float) -> Front:
        from .spreading import Front  # Only here, since SciPy takes a while to load.

        return Front(sites, spacing, float(self._fixed["spread_speed"]))

    def _cover(self, sweep: Sweep, gas: Gas, seconds: float) -> None:
        """Cover the source with sites for fire to spread over, and light the lowest if asked."""
        from .spreading import sites_among

        cell = gas.domain.cell
        points = scatter(
            sweep._replace(late=sweep.early), cell / 3, self._random(self._job.first_frame)
        )
        if not len((points := points.kept(points.shares > 0)).shares):
            return
        self._front = self._new_front(*sites_among(points.rest.T.astype(float), cell))
        if self._ignition == FROM_BELOW:
            # Of the places that are about equally low, the one furthest towards -X.
            x, _, z = gas.domain.to_world[:3, :3] @ points.position
            lowest = np.argmin(np.where(z < z.min() + cell, x, np.inf))
            if self._job.period:  # It is lit at its time in the range, and so on every lap.
                seconds = self._seconds(self._job.frame_start) + float(self._fixed["start"])
            self._front.light(self._front.nearest(points.rest[:, lowest, None]), seconds)

    def _burning(self, front: Front, points: Points, gas: Gas, start: float, end: float) -> Points:
        """Light what hot gas touches, and return the points that burn at their time."""
        sites = front.nearest(points.rest)
        heat = gas.fields[HEAT, stirring.cells_of(gas, points.position)]
        # A flame always warms the next cell, which would hurry the fire on by a cell a step.
        delay = _CATCHING_CELLS * gas.domain.cell / self._fixed["spread_speed"]
        hot = sites[heat >= matter.IGNITION_HEAT]
        is_lit = np.isfinite(front.times[0])
        if not (is_lit and self._job.period):  # A loop keeps to the times of its first lighting.
            front.light(hot, start + (delay if is_lit else 0))
        ages = start + points.time * (end - start) - front.times[sites]
        if lap := lap_seconds(self._job):
            ages[np.isfinite(ages)] %= lap
        burning = ages >= 0
        if self._duration < math.inf:
            uneven = np.clip(self._noise.at(points.rest / self._patch) / 2, -1, 1)
            burning &= ages < self._duration * (1 + _UNEVEN_BURN * uneven)
        return points.kept(burning)

    def state(self) -> Arrays:
        state = {"patch": np.array(self._patch)}
        if front := self._front:
            state |= {
                "sites": front.sites,
                "spacing": np.array(front.spacing),
                "times": front.times,
            }
        return {named(self._index, name): array.copy() for name, array in state.items()}

    def restore(self, state: Arrays) -> None:
        self._patch, self._front = float(state[named(self._index, "patch")]), None
        if (sites := state.get(named(self._index, "sites"))) is not None:
            self._front = self._new_front(sites, float(state[named(self._index, "spacing")]))
            self._front.times = state[named(self._index, "times")].copy()


def _named(row: np.ndarray) -> Values:
    return {name: row[at] for name, at in COLUMNS.items()}


def _gives(values: Values) -> bool:
    return any(values[name].any() for name in layout.GIVING)
