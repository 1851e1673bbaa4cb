"""Inviscid gas on a staggered grid, incompressible but for its expansion φ.

docs/methods/gas.md gives the equations. A step pushes the gas with its forces and half of the last
step's pressure, lets it carry itself, and projects it; the new flow then carries the heat. That
half push bends each parcel's path as it is carried; without it a vortex loses energy in every step.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Arrays
from ...cache.grids import Voxels, Wind
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...geometry.neighbours import padded
from . import advection, boundaries, heat, interpolation, projection, pushes, spans
from .boundaries import NO_FACES
from .domain import Domain
from .layout import HEAT, cells, grid_of, table
from .limits import WIND_VOXELS
from .projection import EXPANSION, GAS, LAST, POTENTIAL
from .slabs import Slabs

if TYPE_CHECKING:
    from .conjugate import Conjugate
    from .solids import Solids
    from .transforms import Transforms

#: Steps a frame at the most. Beyond that, advection only loses accuracy.
MOST_STEPS = 64
#: Cells that a sweep can look back at no cost.
_NEAR = 14


@dataclass(frozen=True)
class GasParameters:
    """What acts on the gas during a step. Vectors are along the domain's axes."""

    wind: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # m/s, beyond the open sides.
    lift: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # Against gravity, times the buoyancy.
    swirl: float = 0.0  # m/s: confinement accelerates by this times the vorticity.
    swirl_heat: float = 0.0  # Confinement fades in gas that is cooler than so many K; 0 never.
    stir: float = 0.0  # m/s²: swirling noise where hot gas meets cold.
    stir_size: float = 1.0  # m: the width of its largest swirls.
    stir_time: float = 0.0  # In their lifetimes.
    stir_shift: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # Another pattern.
    ambient: float = 293.0  # K.
    hottest: float = 2200.0  # K: T_max.
    cooling: float = 0.0  # K/s at T_max.
    exponent: float = 4.0
    diffusion: float = 0.0  # m²/s.


class Gas:
    """`fields` has a row for each velocity component, the heat, and whatever else is `carried`."""

    def __init__(
        self, domain: Domain, wind: np.ndarray | tuple[float, ...] = (0, 0, 0), carried: int = 0
    ) -> None:
        self.domain, self.grid = domain, grid_of(domain.shape, domain.cell, domain.open)
        self.fields = table(self.grid, HEAT + 1 + carried)
        self.pressure = table(self.grid, projection.ROWS)
        self._pushed, self._moved = table(self.grid, len(self.fields)), table(self.grid, 3)
        self._slabs = Slabs(self.grid, pushes.WORK_ROWS)
        self._sweeps = Slabs(self.grid, advection.work_rows(1 + carried))
        self._transforms: Transforms | None = None
        self._conjugate: Conjugate | None = None
        self._mask = np.zeros(domain.shape, bool)
        self._still = self._solid = np.zeros(0, np.int64)
        self._solid_velocity = np.zeros((3, 0), np.float32)
        self._wind, self._steps = np.array(wind, float), 0
        self._peaks = np.zeros(domain.shape[0] + 1)
        #: Spans: of every row, and outside which `_pushed` holds nothing but velocities.
        self._everywhere = np.tile(np.array([0, domain.shape[1]], np.int64), (domain.shape[0], 1))
        self._spoilt = self._everywhere[:, ::-1]
        #: Two corners, outside which the last step left nothing but air.
        self.box = np.zeros((2, 3), int)
        self._wind_points: np.ndarray | None = None
        #: The greatest velocity component, in m/s.
        self.max_speed = float(np.abs(self._wind).max())
        self.pressure[GAS] = 1
        self.fields[:HEAT] = self._wind[:, None]
        self._hold(self.fields)
        for row in range(HEAT):
            self._mirror(self.fields, row, row, 1.0)

    def view(self, row: int) -> np.ndarray:
        """One of `fields`, as [x, y, z]."""
        return cells(self.grid, self.fields[row], row)

    @property
    def expansion(self) -> np.ndarray:
        """φ as [x, y, z], in 1/s. It stays until it is changed."""
        return cells(self.grid, self.pressure[EXPANSION])

    def set_solids(self, solids: Solids, seconds: float = 1.0) -> None:
        """`seconds` is the length of the colliders' step."""
        if not np.array_equal(solids.mask, self._mask):
            from .conjugate import Conjugate  # Only here, since it takes a while to load.

            self._mask, gas = solids.mask.copy(), ~solids.mask
            self._still = self.places(np.array(np.nonzero(self._mask)))
            cells(self.grid, self.pressure[GAS])[:] = gas
            self.grid["solids"] = len(self._still) > 0
            self._conjugate = self._conjugate or Conjugate(self.grid)
            self._conjugate.set_gas(gas)
        elif not solids.moving.size and len(self._solid) == len(self._still):
            return
        self._solid = np.concatenate([self._still, self.places(solids.moving)])
        self._solid_velocity = np.zeros((3, len(self._solid)), np.float32)
        self._solid_velocity[:, len(self._still) :] = solids.displacements / max(seconds, 1e-9)

    def places(self, indices: np.ndarray) -> np.ndarray:
        """Where the cells (3, n) are in a row of `fields`."""
        x, y, _ = self.grid["stride"]
        return self.grid["first"] + x * indices[0] + y * indices[1] + indices[2]

    def indices(self, places: np.ndarray) -> np.ndarray:
        """The reverse of `places`."""
        i, rest = np.divmod(places - self.grid["first"], self.grid["stride"][0])
        return np.array([i, *np.divmod(rest, self.grid["stride"][1])])

    def cfl_steps(self, seconds: float, cfl: float, expected: float = 0.0) -> int:
        """How many steps that time takes, at the present speed or an `expected` greater one."""
        crossed = max(self.max_speed, expected) * seconds / self.domain.cell
        return max(math.ceil(min(crossed / cfl, MOST_STEPS)), 1) if crossed < math.inf else 1

    def step(self, h: float, air: GasParameters) -> None:
        if not self._steps:  # There is no pressure to go by yet, so find it in a short step.
            self.project()  # Else a sudden start would be taken for a lasting pressure.
            self._step(h / 8, air)
            h -= h / 8
        self._step(h, air)

    def _step(self, h: float, air: GasParameters) -> None:
        kick = 0.5 * h
        self._hold(self.fields)
        filled = np.empty_like(self._everywhere)
        self._slabs.run(spans.find, len(filled), self.fields, filled)
        self._push(h, air, kick, filled)
        self._carry(h, range(HEAT), self._moved, self._everywhere)
        self._project(kick, 1 / h)
        if filled[:, 1].any():
            reached = self._spread_and_cool(h, air, filled)
            self._carry(h, range(HEAT, len(self.fields)), self.fields, reached)
            self.box = spans.box_round(self.grid, reached)
        self._steps += 1

    def project(self) -> None:
        """Project the present velocities, with no time passing."""
        self._moved[:] = self.fields[:HEAT]
        self._project(0.0, 0.0)

    def _push(self, h: float, air: GasParameters, kick: float, filled: np.ndarray) -> None:
        push = np.zeros(1, pushes.PUSH)[0]
        given = vars(air) | {"h": h, "kick": kick, "gust": air.wind - self._wind}
        for name in pushes.PUSH.names or ():
            push[name] = given[name]
        self._wind = np.array(air.wind, float)
        tables = self.fields, self.pressure, self._pushed
        in_cold_air = air.swirl and not air.swirl_heat
        forced = self._everywhere if in_cold_air else spans.widened(self.grid, filled, 1)
        self._slabs.run_with_work(pushes.accelerate, len(self._peaks), *tables, push, forced)

    def _spread_and_cool(self, h: float, air: GasParameters, filled: np.ndarray) -> np.ndarray:
        """Returns the spans that what is in the `filled` ones can reach in this step."""
        sharing, span = air.diffusion * h / self.domain.cell**2, air.hottest - air.ambient
        # Enough rounds to be smooth, and an odd number, to end in `_pushed`.
        rounds = math.ceil(sharing * 8) | 1
        reached = spans.widened(self.grid, filled, rounds + self._reach(h))
        written, self._spoilt = spans.union(reached, self._spoilt), reached
        source, target = self.fields, self._pushed
        cooling = float(span), air.cooling * h / span / rounds, float(air.exponent)
        for _ in range(rounds):
            self._mirror(source, HEAT, NO_FACES, 1.0)
            self._slabs.run(
                heat.spread_and_cool,
                self.domain.shape[0],
                source,
                target,
                sharing / rounds,
                *cooling,
                written,
            )
            source, target = target, source
        return reached

    def _reach(self, h: float) -> int:
        """In cells. A sweep's correction can add half to the way that the gas goes."""
        crossed = 1.5 * self.max_speed * h / self.domain.cell
        return min(advection.furthest(self.grid), math.ceil(crossed if crossed < 1e6 else 1e6) + 1)

    def _carry(self, h: float, rows: range, target: np.ndarray, within: np.ndarray) -> None:
        box = spans.box_round(self.grid, within)
        boxes = np.tile(box, (len(within) + 1, 1, 1))
        boxes[:-1, :, 1] = within
        ambient = np.zeros(len(self.fields), np.float32)
        ambient[:HEAT] = self._wind
        # A velocity may have been pushed beyond the last speed, as by a jet.
        reach = min(max(2 * self._reach(h), _NEAR), advection.furthest(self.grid))
        slabs = box[1, 0] - box[0, 0] + (rows.start == 0)
        x_first = self._steps % 2 == 0
        tables = self.fields, self._pushed, target, rows.start, rows.stop
        for across in (True,) if x_first else (False, True):
            self._sweeps.run_with_work(
                advection.carry, slabs, *tables, across, x_first, h, reach, ambient, boxes
            )

    def _project(self, kick: float, per_h: float) -> None:
        self._hold(self._moved)
        if self._conjugate and len(self._solid):
            self._conjugate.solve(self._moved, self.pressure, kick, self.max_speed)
            self._mirror(self.pressure, POTENTIAL, NO_FACES, -1.0)
        else:
            from .transforms import Transforms

            self._transforms = self._transforms or Transforms(self.grid)
            self._transforms.solve(self._moved, self.pressure)
            boundaries.mirror_ends(self.grid, self.pressure, POTENTIAL, NO_FACES, -1.0)
        tables = self._moved, self.pressure, self.fields
        self._slabs.run(projection.apply, len(self._peaks), *tables, kick, per_h, self._peaks)
        self.max_speed = float(self._peaks.max())
        for row in range(HEAT):
            boundaries.mirror_ends(self.grid, self.fields, row, row, 1.0)
        boundaries.mirror_ends(self.grid, self.pressure, LAST, NO_FACES, -1.0)

    def _hold(self, fields: np.ndarray) -> None:
        boundaries.hold(self.grid, fields, self._solid, self._solid_velocity)

    def _mirror(self, fields: np.ndarray, row: int, faces: int, across_open: float) -> None:
        slabs = self.domain.shape[0] + (faces == 0)
        self._slabs.run(boundaries.mirror_slabs, slabs, fields, row, faces, across_open)
        boundaries.mirror_ends(self.grid, fields, row, faces, across_open)

    def velocity(self, points: np.ndarray) -> np.ndarray:
        """At (3, n) points."""
        count = points.shape[1]
        result = aligned(3, padded(count))
        result[:, :count] = points
        parallel(
            interpolation.velocities,
            result.shape[1] // WIDTH,
            self.fields,
            self.grid,
            result,
            grain=400,
        )
        return result[:, :count]

    def wind(self) -> Wind:
        domain = self.domain
        counts = np.ceil(np.array(domain.shape) * min(WIND_VOXELS / max(domain.shape), 1) - 1e-9)
        shape, size = tuple(counts.astype(int)), domain.size / counts
        if self._wind_points is None:
            centres = (np.indices(shape).reshape(3, -1) + 0.5) * size[:, None]
            self._wind_points = centres.astype(np.float32)
        velocity = domain.to_world[:3, :3].astype(np.float32) @ self.velocity(self._wind_points)
        held = np.clip(velocity, -6e4, 6e4, out=velocity)  # What a float16 holds.
        halves = np.stack(list(held.astype(np.float16)), axis=-1)
        return Wind(halves.reshape(*shape, 3), domain.voxels_to_world(size))

    def velocity_voxels(self, shown: list[Voxels]) -> Voxels:
        """At the cells' centres, in a box round some other grids of this domain."""
        domain, to_world = self.domain, self.domain.voxels_to_world(self.domain.cell)
        corners = [
            np.linalg.inv(to_world) @ grid.to_world @ [*np.add(grid.first, reach), 1]
            for grid in shown
            for reach in ((0, grid.values.shape) if grid.values.size else ())
        ]
        low = np.clip(np.min(corners or [np.zeros(4)], axis=0)[:3] - 2, 0, domain.shape).astype(int)
        high = np.clip(np.max(corners or [np.zeros(4)], axis=0)[:3] + 3, 0, domain.shape).astype(
            int
        )
        values = np.empty((*high - low, 3), np.float32)
        turn = domain.to_world[:3, :3].astype(np.float32, order="C")
        self._slabs.run(interpolation.at_centres, len(values), self.fields, low, turn, values)
        return Voxels(values, (int(low[0]), int(low[1]), int(low[2])), to_world)

    def state(self) -> Arrays:
        """The solids are not part of it: set them again before the next step."""
        numbers = np.array([*self._wind, self.max_speed, self._steps, *self.box.flat])
        last = self.pressure[LAST].copy()
        return {"gas.fields": self.fields.copy(), "gas.pressure": last, "gas.numbers": numbers}

    def restore(self, state: Arrays) -> None:
        self.fields[:], self.pressure[LAST] = state["gas.fields"], state["gas.pressure"]
        numbers = state["gas.numbers"]
        self._wind, self.max_speed, self._steps = (
            numbers[:3].copy(),
            float(numbers[3]),
            int(numbers[4]),
        )
        self.box = numbers[5:].astype(int).reshape(2, 3)
