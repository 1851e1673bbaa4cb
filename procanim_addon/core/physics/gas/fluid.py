"""Inviscid gas on a staggered grid, incompressible but for its expansion φ.

docs/methods/gas.md gives the equations. A step applies the forces and half of the last step's
pressure, advects the velocity, and projects it; the new velocity then advects the scalars. That
half of the pressure bends each parcel's path during advection; without it a vortex loses energy in
every step.
"""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Arrays
from ...cache.grids import WIND_WINDOW, Wind
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from . import (
    active_rows,
    advection,
    boundaries,
    filling,
    forces,
    heat,
    interpolation,
    projection,
    transfer,
)
from .boundaries import CELL_CENTRED
from .domain import Domain
from .layout import HEAT, make_grid, table_width, view_3d
from .limits import WIND_VOXELS
from .projection import EXPANSION, IS_GAS, LAST_PRESSURE, POTENTIAL
from .slab_executor import SlabExecutor, grain_of
from .stored_wind import as_halves
from .work_tables import work_tables

if TYPE_CHECKING:
    from .poisson_dct import DctSolver
    from .poisson_pcg import PcgSolver
    from .solids import Solids

#: The most steps in a frame. Beyond that, advection only loses accuracy.
MAX_STEPS = 64
#: Cells that a sweep can trace back at no extra cost.
_FREE_REACH = 14
#: Nanoseconds to sweep one cell of one field.
_SWEEP_COST = 0.6


@dataclass(frozen=True)
class GasParameters:
    """What acts on the gas during a step. Vectors are along the domain's axes."""

    wind: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # m/s, beyond the open sides.
    buoyancy: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # Minus gravity, scaled.
    confinement: float = 0.0  # m/s: vorticity confinement is this times the vorticity.
    confinement_heat: float = 0.0  # Confinement fades in gas cooler than this, in K; 0 never.
    noise: float = 0.0  # m/s²: swirling noise where hot gas meets cold.
    noise_size: float = 1.0  # m: the width of its largest swirls.
    noise_time: float = 0.0  # In their lifetimes.
    noise_offset: np.ndarray | tuple[float, ...] = (0.0, 0.0, 0.0)  # Picks the pattern.
    #: In a plume, the first scalar after the heat is smoke. Where there is `full_smoke` of it, it
    #: has all its `weight`, and confinement acts as in warm gas. 0 for a gas that is no plume.
    full_smoke: float = 0.0
    weight: tuple[float, ...] | np.ndarray = (0.0, 0.0, 0.0)  # m/s².
    noise_speed: float = 0.0  # m/s: a plume is stirred less where it moves less in the wind.
    ambient: float = 293.0  # K.
    max_temperature: float = 2200.0  # K: T_max.
    cooling: float = 0.0  # K/s at T_max.
    cooling_exponent: float = 4.0
    diffusion: float = 0.0  # m²/s.


class Gas:
    """The state of a gas, and its time step.

    `fields` has a row for each velocity component, the heat, and so many further `scalars`.
    """

    def __init__(
        self, domain: Domain, wind: np.ndarray | tuple[float, ...] = (0, 0, 0), scalars: int = 0
    ) -> None:
        self.scalars, self._wind, self._steps = scalars, np.array(wind, float), 0
        self._allocate(domain)

    def _allocate(self, domain: Domain) -> None:
        """Make the grid and the tables for a domain that holds nothing but the wind."""
        scalars = self.scalars
        self.domain, self.grid = domain, make_grid(domain.shape, domain.cell, domain.open)
        width, slab = (table_width(self.grid, slabs) for slabs in (domain.shape[0] + 3, 1))
        self.fields = filling.zeros(HEAT + 1 + scalars, width)
        self.pressure = filling.zeros(projection.ROWS, width)
        #: The fields before advection, and the velocity after it.
        self._forced = filling.zeros(len(self.fields), width)
        self._advected = filling.zeros(3, width)
        self._executor = SlabExecutor(self.grid)
        self._force_work = work_tables(forces.WORK_ROWS, slab)
        self._sweep_work = work_tables(advection.work_rows(1 + scalars), slab)
        self._dct: DctSolver | None = None
        self._pcg: PcgSolver | None = None
        self._mask = np.zeros(domain.shape, bool)
        #: Offsets of the mask's cells, and of those followed by the moving ones.
        self._masked = self._solid = np.zeros(0, np.int64)
        self._solid_velocity = np.zeros((3, 0), np.float32)
        self._peaks = np.zeros(domain.shape[0] + 1)
        #: Active rows (see `active_rows`): all, and those where `_forced` may hold scalars.
        self._all_rows = np.tile(np.array([0, domain.shape[1]], np.int64), (domain.shape[0], 1))
        self._all_boxes = active_rows.boxes(self.grid, self._all_rows)
        self._max_reach = advection.max_reach(self.grid)
        self._dirty = self._all_rows[:, ::-1]
        #: Two corners, outside which the last step left every scalar at zero.
        self.active_box = np.zeros((2, 3), np.int64)
        self._wind_points: np.ndarray | None = None
        #: The greatest velocity component, in m/s.
        self.max_speed = float(np.abs(self._wind).max())
        filling.fill(self.pressure[IS_GAS], 1)
        if self._wind.any():
            for row, speed in enumerate(self._wind):
                filling.fill(self.fields[row], speed)
            self._find_active_rows()  # Which closes the sides.
            self._fill_velocity_ghosts()

    def move_to(self, new: Domain) -> None:
        """Go on in another window of the same domain. Set the solids again, and then `settle`."""
        box, old = transfer.common(new, self.domain), (self.grid, self.fields, self.pressure)
        self._allocate(new)
        self.active_box[1] = new.shape
        if box:
            args = self.fields, self.pressure, *old, box
            self._executor.run(transfer.take_over, box.shape[0] + 1, *args, cost=3)

    def copy_in(self, new: Domain) -> Gas:
        """Return a second gas with what this one holds in another window, as `move_to` would."""
        other = copy.copy(self)
        other.move_to(new)
        return other

    def absorb(self, other: Gas) -> None:
        """Add what another window of the same domain holds within this one. Then `settle`.

        The two may have been one gas, so the stronger flow and heat are taken, and not their sum.
        """
        if box := transfer.common(self.domain, other.domain):
            self.active_box = np.array([(0, 0, 0), self.domain.shape], np.int64)
            args = self.fields, other.grid, other.fields, box, self._ambient()
            self._executor.run(transfer.absorb, box.shape[0] + 1, *args, cost=2)

    def _ambient(self) -> np.ndarray:
        """Return each field's value beyond the open sides."""
        ambient = np.zeros(len(self.fields), np.float32)
        ambient[:HEAT] = self._wind
        return ambient

    def settle(self) -> None:
        """Carry the flow on into the cells that `move_to` added, and round their solids."""
        last = self._forced[0]  # Which is free between steps.
        filling.copy(last, self.pressure[LAST_PRESSURE])
        self.project()
        filling.copy(self.pressure[LAST_PRESSURE], last)
        filling.fill(self.pressure[EXPANSION], 0)
        self._fill_ghosts(self.pressure, LAST_PRESSURE, CELL_CENTRED, -1.0)

    def refresh(self) -> None:
        """Renew what follows from `fields` and the last pressure, after those were rewritten."""
        self._fill_velocity_ghosts()
        self._fill_ghosts(self.pressure, LAST_PRESSURE, CELL_CENTRED, -1.0)
        self.max_speed = max(float(np.abs(self.view(row)).max()) for row in range(HEAT))
        self.active_box = active_rows.boxes(self.grid, self._find_active_rows())[-1]

    def view(self, row: int) -> np.ndarray:
        """Return one of `fields`, as [x, y, z]."""
        return view_3d(self.grid, self.fields[row], row)

    @property
    def background(self) -> np.ndarray:
        """The velocity beyond the open sides, in the last step."""
        return self._wind

    @property
    def expansion(self) -> np.ndarray:
        """The expansion rate φ as [x, y, z], in 1/s. It stays until it is changed."""
        return view_3d(self.grid, self.pressure[EXPANSION])

    def set_solids(self, solids: Solids, seconds: float = 1.0) -> None:
        """Set the solid cells and their velocities. `seconds` is the colliders' time step."""
        if not np.array_equal(solids.mask, self._mask):
            from .poisson_pcg import PcgSolver  # Only here, since it takes a while to load.

            self._mask, gas = solids.mask.copy(), ~solids.mask
            cells = np.unravel_index(np.flatnonzero(self._mask), gas.shape)  # `nonzero` is slow.
            self._masked = self.offsets(np.array(cells))
            view_3d(self.grid, self.pressure[IS_GAS])[:] = gas
            self.grid["has_solids"] = len(self._masked) > 0
            self._pcg = self._pcg or PcgSolver(self.grid)
            self._pcg.set_gas_cells(gas, self.pressure)
        elif not solids.moving.size and len(self._solid) == len(self._masked):
            return
        self._solid = np.concatenate([self._masked, self.offsets(solids.moving)])
        self._solid_velocity = np.zeros((3, len(self._solid)), np.float32)
        self._solid_velocity[:, len(self._masked) :] = solids.displacements / max(seconds, 1e-9)

    def offsets(self, indices: np.ndarray) -> np.ndarray:
        """Return where the cells with these (3, n) indices are in a row of `fields`."""
        x, y, _ = self.grid["stride"]
        return self.grid["first"] + x * indices[0] + y * indices[1] + indices[2]

    def indices(self, offsets: np.ndarray) -> np.ndarray:
        """Return the (3, n) indices of the cells at these offsets."""
        i, rest = np.divmod(offsets - self.grid["first"], self.grid["stride"][0])
        return np.array([i, *np.divmod(rest, self.grid["stride"][1])])

    def cfl_steps(self, seconds: float, cfl: float, expected: float = 0.0) -> int:
        """Return the steps that `seconds` take, at `max_speed` or an `expected` greater speed."""
        crossed = max(self.max_speed, expected) * seconds / self.domain.cell
        return max(math.ceil(min(crossed / cfl, MAX_STEPS)), 1) if crossed < math.inf else 1

    def step(self, h: float, parameters: GasParameters) -> None:
        """Advance the gas by `h` seconds."""
        if not self._steps:  # There is no pressure to go by yet, so find it in a short step.
            self.project()  # Else a sudden start would be taken for a lasting pressure.
            self._step(h / 8, parameters)
            h -= h / 8
        self._step(h, parameters)

    def _step(self, h: float, parameters: GasParameters) -> None:
        pressure_dt = 0.5 * h
        self._enforce_solids(self.fields)
        active = self._find_active_rows()
        self._apply_forces(h, parameters, pressure_dt, active)
        self._advect(h, range(HEAT), self._advected, self._all_boxes)
        self._project(self._advected, pressure_dt, 1 / h)
        if active[:, 1].any():
            boxes = active_rows.boxes(self.grid, self._diffuse_and_cool(h, parameters, active))
            self._advect(h, range(HEAT, len(self.fields)), self.fields, boxes)
            self.active_box = boxes[-1]
        self._steps += 1

    def project(self) -> None:
        """Project the present velocities, with no time passing."""
        self._project(self.fields[:HEAT], 0.0, 0.0)

    def _find_active_rows(self) -> np.ndarray:
        active = np.empty_like(self._all_rows)
        self._executor.run(active_rows.find, len(active), self.fields, active, cost=0.6)
        return active

    def _apply_forces(
        self, h: float, parameters: GasParameters, pressure_dt: float, active: np.ndarray
    ) -> None:
        wind_change = parameters.wind - self._wind
        given = vars(parameters) | {"h": h, "pressure_dt": pressure_dt, "wind_change": wind_change}
        record = np.array([tuple(map(given.get, forces.FORCES.names or ()))], forces.FORCES)[0]
        self._wind = np.array(parameters.wind, float)
        in_cold_air = parameters.confinement and not parameters.confinement_heat
        rows = self._all_rows if in_cold_air else active_rows.dilated(self.grid, active, 1)
        args = *self._force_work, self.fields, self.pressure, self._forced, record, rows
        self._executor.run_overlapping(forces.apply_forces, len(self._peaks), *args, cost=3)

    def _diffuse_and_cool(
        self, h: float, parameters: GasParameters, active: np.ndarray
    ) -> np.ndarray:
        """Leave the scalars in `_forced`, and return the rows that they can reach in this step."""
        diffusion = parameters.diffusion * h / self.domain.cell**2
        # Enough rounds to be smooth, and an odd number, to end in `_forced`.
        rounds = math.ceil(diffusion * 8) | 1
        reached = active_rows.dilated(self.grid, active, rounds + self._reach(h))
        written, self._dirty = active_rows.union(reached, self._dirty), reached
        source, target = self.fields, self._forced
        max_heat = float(parameters.max_temperature - parameters.ambient)
        loss = parameters.cooling * h / max_heat / rounds
        rates = diffusion / rounds, heat.Cooling(max_heat, loss, float(parameters.cooling_exponent))
        slabs = self.domain.shape[0]
        for _ in range(rounds):
            self._executor.run(heat.diffuse_and_cool, slabs, source, target, *rates, written)
            source, target = target, source
        return reached

    def _reach(self, h: float) -> int:
        """Return how many cells the gas can cross. A sweep's correction can add half to that."""
        crossed = 1.5 * self.max_speed * h / self.domain.cell
        return min(self._max_reach, math.ceil(crossed if crossed < 1e6 else 1e6) + 1)

    def _advect(self, h: float, rows: range, target: np.ndarray, boxes: np.ndarray) -> None:
        """Advect some rows of `_forced` into `target`, within `active_rows.boxes`."""
        x, y, _ = (boxes[-1, 1] - boxes[-1, 0]).tolist()
        ambient = self._ambient()
        # A velocity may have been pushed beyond the last speed, as by a jet.
        reach = min(max(2 * self._reach(h), _FREE_REACH), self._max_reach)
        slabs, x_first = x + (rows.start == 0), self._steps % 2 == 0
        tables = *self._sweep_work, self.fields, self._forced, target, rows.start, rows.stop
        for across in (True,) if x_first else (False, True):
            args = *tables, across, x_first, h, reach, ambient, boxes
            sweeps = (3 if x_first else 2 - across) * len(rows) * y
            cost = _SWEEP_COST * sweeps / self.domain.shape[1]
            self._executor.run(advection.advect, slabs, *args, cost=cost)

    def _project(self, advected: np.ndarray, pressure_dt: float, inv_h: float) -> None:
        self._enforce_solids(advected)
        if self._pcg and len(self._solid):
            self._pcg.solve(advected, self.pressure, pressure_dt, self.max_speed)
            self._fill_ghosts(self.pressure, POTENTIAL, CELL_CENTRED, -1.0)
        else:
            from .poisson_dct import DctSolver

            self._dct = self._dct or DctSolver(self.grid)
            self._dct.solve(advected, self.pressure)
        args = advected, self.pressure, self.fields, pressure_dt, inv_h, self._peaks
        self._executor.run(projection.subtract_gradient, len(self._peaks), *args, cost=1.5)
        self.max_speed = float(self._peaks.max())

    def _enforce_solids(self, fields: np.ndarray) -> None:
        if len(self._solid):
            boundaries.enforce(self.grid, fields, self._solid, self._solid_velocity)

    def _fill_velocity_ghosts(self) -> None:
        for row in range(HEAT):
            self._fill_ghosts(self.fields, row, row, 1.0)

    def _fill_ghosts(self, fields: np.ndarray, row: int, face_axis: int, open_sign: float) -> None:
        slabs, args = self.domain.shape[0] + (face_axis == 0), (fields, row, face_axis, open_sign)
        self._executor.run(boundaries.fill_ghosts, slabs, *args, cost=0.1)

    def velocity(self, points: np.ndarray) -> np.ndarray:
        """Return the velocity at (3, n) points of the domain's space."""
        count = points.shape[1]
        result = aligned(3, padded(count))
        result[:, :count] = points
        groups, args = result.shape[1] // WIDTH, (self.fields, self.grid, result)
        parallel(interpolation.sample_velocities, groups, *args, grain=grain_of(10 * WIDTH))
        return result[:, :count]

    def wind(self) -> Wind:
        """Return the velocity on the coarse grid that other simulations read."""
        domain = self.domain
        shape, size = _wind_voxels(domain)
        if self._wind_points is None:
            self._wind_points = np.empty((3, math.prod(shape)), np.float32)
            axes = np.indices(shape, sparse=True)
            for row, along, step in zip(self._wind_points, axes, size, strict=True):
                row.reshape(shape)[:] = (along + 0.5) * step
        return self.stored_wind(self.velocity(self._wind_points), domain, shape)

    def stored_wind(self, velocity: np.ndarray, domain: Domain, shape: tuple[int, ...]) -> Wind:
        """Return velocities (3, n) on voxels that fill a window, as other simulations read them."""
        halves = as_halves(velocity, domain.to_world[:3, :3])
        wind = Wind(halves.reshape(*shape, 3), domain.voxels_to_world(domain.size / shape))
        usual, size = _wind_voxels(domain.whole)
        if domain.shape == domain.whole.shape and shape == usual:
            return wind
        part = np.array((wind.to_world, domain.to_world[:3, :3] @ self._wind, usual), WIND_WINDOW)
        return Wind(wind.velocity, domain.whole.voxels_to_world(size), part)

    def state(self) -> Arrays:
        """Return a checkpoint. The solids are not part of it: set them before the next step."""
        numbers = np.array([*self._wind, self.max_speed, self._steps, *self.active_box.flat])
        fields, last = np.empty_like(self.fields), self.pressure[LAST_PRESSURE].copy()
        filling.copy(fields, self.fields)
        return {"gas.fields": fields, "gas.pressure": last, "gas.numbers": numbers}

    def restore(self, state: Arrays) -> None:
        self.fields[:], self.pressure[LAST_PRESSURE] = state["gas.fields"], state["gas.pressure"]
        numbers = state["gas.numbers"]
        self._wind, self.max_speed = numbers[:3].copy(), float(numbers[3])
        self._steps = int(numbers[4])
        self.active_box = numbers[5:].astype(np.int64).reshape(2, 3)


def _wind_voxels(domain: Domain) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the shape of the stored wind, and the size of its voxels."""
    counts = np.ceil(np.array(domain.shape) * min(WIND_VOXELS / max(domain.shape), 1) - 1e-9)
    return tuple(counts.astype(int)), domain.size / counts
