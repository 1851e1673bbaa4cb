"""Raises a ring of dust and throws smoking debris where a charge goes off near the ground."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...compute import randomness
from ...compute.blocks import Blocks
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.fire.model import FireModel
from ...physics.fire.parts import Part, Step
from ...physics.gas.fluid import Gas
from ...physics.gas.projection import IS_GAS
from . import ejecta
from .charges import Charge
from .ejecta import Crater, Ejecta
from .limits import TRAIL_PUFF
from .shocks import Detonations, blast_scales

#: In radii of its fireball: the height from which a charge stirs no ground, and how far above the
#: ground the points fly.
_MAX_HEIGHT, _CLEARANCE = 1.3, 0.02
#: The ring's puffs have keys from here on, and those of debris from 0.
_DUST_KEYS = 1 << 30
#: The ring takes the air along in this share of the time in which it slows down itself.
_COUPLING = 0.25
_GOLDEN = (math.sqrt(5) - 1) / 2
_STATE = "ejecta."


class Smoke(Protocol):
    """What takes the smoke: `ParticleFire` or `GridCharges`."""

    @property
    def puff(self) -> float:
        """The area in m² that one puff of a cloud should black out."""

    @property
    def max_puffs(self) -> float:
        """The most that the ring or the debris of a charge of strength 1 may leave."""

    def add_puffs(self, points: np.ndarray, area: float, is_dust: bool) -> None:
        """Add a puff of `area` m² at each of `points` (3, n), in the window's space."""


class GroundBurst(Part):
    """Flies the `Ejecta` of each charge that has gone off. It must follow the `Detonations`.

    It keeps them in the space of the whole domain, in which the gas's window moves.
    """

    def __init__(
        self, job: Job, gas: Gas, colliders: Colliders, detonations: Detonations, smoke: Smoke
    ) -> None:
        self._job, self._gas, self._colliders = job, gas, colliders
        self._model, self._detonations, self._smoke = FireModel(job.settings), detonations, smoke
        self._blocks = Blocks(sphere_rows.ROWS)
        #: By the index of each charge that has gone off. Without ground, the nearness is 0.
        self._craters: dict[int, Crater] = {}
        #: By that index, and whether it is the dust.
        self.flying: dict[tuple[int, bool], Ejecta] = {}

    def needs_cells(self, inputs: Chunk, frame: float, until: float) -> np.ndarray:
        seconds, whole = (until - frame) / self._job.fps, self._gas.domain.whole
        found = [np.zeros((3, 0))]
        for each in self.flying.values():
            found += [each.positions, each.positions + each.velocities * seconds]
        points = np.hstack(found).T
        points = points[((points >= 0) & (points <= whole.size)).all(axis=1)]
        return points @ whole.to_world[:3, :3].T + whole.to_world[:3, 3]

    def expected_speed(self, inputs: Chunk, frame: float, until: float) -> float:
        rings = (each for each in self.flying.values() if each.is_dust)
        return max((float(np.abs(ring.velocities).max()) for ring in rings), default=0.0)

    def begin_lap(self, inputs: Chunk, frame: int) -> None:
        self._craters, self.flying = {}, {}

    def before_step(self, step: Step) -> None:
        rows, gravity = self._detonations.rows, self._gas.domain.direction(step.settings["gravity"])
        for index in np.flatnonzero(~np.isnan(rows[:, 0])).tolist():
            if index not in self._craters:
                self._craters[index] = self._crater(index, gravity)
                self._throw(index)
        for key, each in sorted(self.flying.items(), key=lambda item: item[0]):
            early, late = ((frame - rows[key[0], 0]) / self._job.fps for frame in step[2:4])
            before, h = each.positions.copy(), late - max(early, 0)
            if h > 0:
                self._fly(each, gravity, h)
                self._leave_smoke(self._charge(key[0]), each, before, late - h, late)
            if each.is_dust:
                self._push_air(each, h)
            if late >= each.lasting:
                del self.flying[key]

    def _charge(self, index: int) -> Charge:
        return self._detonations.charges[index]

    def _crater(self, index: int, gravity: np.ndarray) -> Crater:
        """Look for ground under a charge: a collider, or a closed side of the domain."""
        whole, charge = self._gas.domain.whole, self._charge(index)
        radius, _ = blast_scales(self._model, charge)
        down = gravity / np.linalg.norm(gravity) if gravity.any() else np.array([0, 0, -1.0])
        centre = whole.direction(self._detonations.rows[index, 1:] - whole.to_world[:3, 3])
        # From a little higher, since a charge may be half sunk.
        start = centre - down * (2 * _CLEARANCE * radius)
        path = down * (_MAX_HEIGHT * radius)
        found = [(1.0, -down)]
        for axis in np.flatnonzero(np.abs(down) > 0.5):
            side = int(down[axis] > 0)
            if not whole.open[axis, side]:
                share = max((side * whole.size[axis] - start[axis]) / path[axis], 0)
                found.append((share, np.eye(3)[axis] * (1 - 2 * side)))
        hit = self._swept(start[:, None], (start + path)[:, None], modes.CAST)[:, 0]
        if hit[sphere_rows.TOUCHED]:
            found.append((hit[sphere_rows.HIT_TIME], hit[sphere_rows.HIT_NORMAL :][:3]))
        share, normal = min(found, key=lambda each: each[0])
        along = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
        along /= np.linalg.norm(along)
        spot = start + path * share + normal * (_CLEARANCE * radius)
        axes = np.column_stack([along, np.cross(normal, along), normal])
        return Crater(self._within_walls(spot[:, None])[:, 0], axes, float(1 - share**2))

    def _throw(self, index: int) -> None:
        for make in (ejecta.dust_ring, ejecta.debris):
            each = make(self._model, self._charge(index), self._craters[index])
            if each.smoke:
                self.flying[index, each.is_dust] = each

    def _fly(self, each: Ejecta, gravity: np.ndarray, h: float) -> None:
        """Move the points under gravity and drag, and slide them along what they meet."""
        terminal, kept = (gravity / each.drag)[:, None], math.exp(-each.drag * h)
        slip = each.velocities - terminal
        ends = each.positions + terminal * h + slip * ((1 - kept) / each.drag)
        each.velocities[:] = terminal + slip * kept
        result = self._swept(each.positions, ends, modes.SLIDE, each.velocities, h)
        touched, corner = result[sphere_rows.TOUCHED] > 0, self._gas.domain.corner[:, None]
        ends[:, touched] = result[sphere_rows.END :][:3, touched] + corner
        each.velocities[:, touched] = result[sphere_rows.END_VELOCITY :][:3, touched]
        each.positions[:] = self._within_walls(ends)
        each.velocities[each.positions != ends] = 0

    def _leave_smoke(
        self, charge: Charge, each: Ejecta, before: np.ndarray, early: float, late: float
    ) -> None:
        """Add the puffs that are due between two times since the detonation."""
        puff = self._smoke.puff
        if not each.is_dust:
            puff = min(puff, TRAIL_PUFF * self._model.settings["size"] ** 2)
        total = max(min(each.smoke / puff, self._smoke.max_puffs * charge.strength), 1)
        keys = np.arange(*(math.ceil(total * each.share_left(t) - 0.5) for t in (early, late)))
        numbers = charge.uniforms(keys + _DUST_KEYS * each.is_dust, ejecta.STREAM + 3, 3)
        sums = np.cumsum(each.widths)
        # They take turns evenly. By chance, each trail would be a string of clots.
        owners = np.searchsorted(sums[:-1], keys * _GOLDEN % 1 * sums[-1])
        along = (each.times_of((keys + 0.5) / total) - early) / (late - early)
        centres = before[:, owners] + (each.positions - before)[:, owners] * along
        aside = randomness.directions(numbers) * (np.cbrt(numbers[2]) * each.widths[owners])
        if each.is_dust:  # It stands on the ground.
            normal = self._craters[charge.index].axes[:, 2]
            aside += np.outer(normal, 1.6 * np.abs(normal @ aside) - normal @ aside)
        rays = self._swept(centres, centres + aside, modes.CAST)
        aside *= np.where(rays[sphere_rows.TOUCHED] > 0, 0.9 * rays[sphere_rows.HIT_TIME], 1)
        domain = self._gas.domain
        points = self._within_walls(centres + aside) - domain.corner[:, None]
        inside = ((points >= 0) & (points <= domain.size[:, None])).all(axis=0)
        self._smoke.add_puffs(points[:, inside], each.smoke / total, each.is_dust)

    def _push_air(self, ring: Ejecta, h: float) -> None:
        """Take the air at the ring along with it, which rolls the dust up."""
        gas, domain = self._gas, self._gas.domain
        cells = np.floor((ring.positions - domain.corner[:, None]) / domain.cell).astype(np.int64)
        inside = ((cells >= 0) & (cells < np.reshape(domain.shape, (3, 1)))).all(axis=0)
        offsets, velocities = gas.offsets(cells[:, inside]), ring.velocities[:, inside]
        free = gas.pressure[IS_GAS, offsets] > 0
        offsets, velocities = offsets[free], velocities[:, free]
        blend = -math.expm1(-h * ring.drag / _COUPLING)
        for axis, stride in enumerate(gas.grid["stride"]):
            for faces in (offsets, offsets + stride):
                gas.fields[axis, faces] += blend * (velocities[axis] - gas.fields[axis, faces])

    def _within_walls(self, points: np.ndarray) -> np.ndarray:
        """Return points (3, n) that are kept inside the closed sides of the domain."""
        whole = self._gas.domain.whole
        skin = 1e-3 * whole.cell
        low, high = np.where(whole.open.T, [[-np.inf], [np.inf]], [[skin] * 3, whole.size - skin])
        return np.clip(points, low[:, None], high[:, None])

    def _swept(
        self,
        starts: np.ndarray,
        ends: np.ndarray,
        mode: int,
        velocities: np.ndarray | None = None,
        h: float = 1.0,
    ) -> np.ndarray:
        """Take paths (3, n) through the colliders, and return their `sphere_rows`."""
        table = np.zeros((sphere_rows.ROWS, starts.shape[1]))
        if not (len(self._colliders) and table.size):
            return table
        corner = self._gas.domain.corner[:, None]
        table[: sphere_rows.END + 3] = np.vstack([starts - corner, ends - corner])
        table[sphere_rows.END_TIME] = 1
        if velocities is not None:
            table[sphere_rows.START_VELOCITY :][:6] = np.vstack([velocities, velocities])
            table[sphere_rows.RADIUS] = 0.25 * _CLEARANCE * self._model.settings["size"] / 2

        def sweep(first: int, last: int, block: np.ndarray) -> None:
            block[sphere_rows.END_TIME], block[:, : last - first] = -1, table[:, first:last]
            collide(self._colliders.world, block, last - first, mode, h, np.inf, np.zeros(3))
            table[:, first:last] = block[:, : last - first]

        self._blocks.run(sweep, 0, starts.shape[1])
        return table

    def state(self) -> Arrays:
        craters = [[i, *c.centre, *c.axes.ravel(), c.nearness] for i, c in self._craters.items()]
        return {f"{_STATE}craters": np.reshape(craters, (-1, 14))} | {
            f"{_STATE}{index}.{is_dust:d}": np.array([each.positions, each.velocities])
            for (index, is_dust), each in self.flying.items()
        }

    def restore(self, state: Arrays) -> None:
        self._craters, self.flying = {}, {}
        for row in state[f"{_STATE}craters"]:
            self._craters[int(row[0])] = Crater(row[1:4], row[4:13].reshape(3, 3), float(row[13]))
            self._throw(int(row[0]))
        for (index, is_dust), each in list(self.flying.items()):
            if (name := f"{_STATE}{index}.{is_dust:d}") in state:
                each.positions[:], each.velocities[:] = state[name]
            else:
                del self.flying[index, is_dust]
