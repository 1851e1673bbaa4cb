"""Adds detail finer than the particles to their volume: billows, and torn edges.

The splatted grids are resampled on finer voxels, displaced by noise. The noise is looked up where
the smoke was a moment ago, its *rest position*, so it moves and stretches with the flow. Two such
layers fade in and out in turn, and each is reset while it is unseen (Neyret 2003). The simulation
itself is not touched, so no amount of breakup mixes the smoke into fog.

Once the fuel is spent, each layer comes back with larger billows than before, and the voxels grow
with them. Old smoke is wide and soft, and on the fire's voxels it would fill a disk.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...base.job import Arrays
from ...cache.grids import Voxels
from ...compute import pool
from ...compute.jit import parallel
from ...compute.lanes import WIDTH
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Record
from ...physics.fire.masks import dilated
from ...physics.fire.model import FireModel
from ...physics.fire.shading import shading_of
from ...physics.fire.trimming import trimmed
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import view_3d
from ...physics.gas.projection import IS_GAS
from ...physics.particle_buffer import ParticleBuffer
from ...physics.turbulence import shift_of
from . import breakup_kernels as kernels
from . import breakup_noise
from .blurring import blur
from .census import census
from .particle_rows import REST
from .splat import Splatted

#: Texels of the noise across a fireball; and the smallest texel, in voxels.
_TEXELS, _MIN_TEXEL = 150, 0.7
#: At a breakup of 1, the RMS displacements in texels: outward, and by the curl noise.
_BILLOW, _TEAR = 3.2, 1.5
#: The share of their heat that billows lose, which gives dark caps with bright cracks between.
_COOLING = 0.15
#: Heat levels off at the Max Temperature, or at this many K above the air if that is more.
_KNEE = 2700.0
#: The passes of the blur for the unsharp mask on the density.
_AROUND = 4
#: WARP's values for that mask, in young smoke and in old. Light shows a billow only if it is opaque
#: and has clear air round it, so young smoke is gathered into them. Old smoke would look curdled.
_MASK = {"sharpness": (4.0, 2.2), "roughness": (1.1, 0.3), "erosion": (0.75, 0.05)}
#: Smoke with gaps hides less, so there is this share more of it.
_THICKER = 0.25
#: A layer lasts while the smoke travels this many fireballs, but for at least so many frames.
_TRAVEL, _MIN_FRAMES = 0.22, 4
#: Smoke that has gone this many fireballs since a reset slips through the noise, which would
#: else be stretched flat by the blast.
_MAX_STEP = 0.09
#: Cells of the guide across a fireball, and the passes of blur that smooth it.
_GUIDE_CELLS, _BLURS = 30, 4
#: The passes of blur over which smoke is judged thin or bulky.
_BULK_BLURS = 8
#: The billows then grow by their first size in this many of the model's time scales, up to a limit.
_GROWTH_TIME, _MAX_GROWTH = 1.4, 2.5
#: Against the billows, the voxels of smoke may be this many times as wide as those of fire.
_COARSER = 1.5
#: Time scales for which spent fuel still glows. Coarser voxels would show on its edges.
_AFTERGLOW = 0.45
#: The most by which the layers age faster in a frame, to fall into step in a loop; and
#: the weight under which one may be changed for that.
_HURRY, _FAINT = 0.04, 0.4
#: The fewest values that are worth a thread.
_GRAIN = 15_000
#: The most ranges of the guide that are summed apart, since each looks at every particle.
_MAX_RANGES = 64
_IN_LOOP = "breakup.loop"
#: Returns the particles in each of the gas's windows, with that window.
Clouds = Callable[[], list[tuple[ParticleBuffer, Domain]]]


class Breakup:
    """Keeps the particles' rest positions, and resamples their grids."""

    def __init__(
        self, model: FireModel, fps: float, coarsens: bool, recycler: Recycler, clouds: Clouds
    ) -> None:
        """All the `clouds` share its layers and voxels, so that they can be joined."""
        self._clouds = clouds
        self._coarsens, self._recycler = coarsens, recycler
        self._model, self._settings, self._fps = model, model.settings, fps
        #: In lifetimes of a layer. The first is reset at whole numbers, and the second halfway.
        self._phase = 0.0
        #: Seconds since the fuel was spent, and each layer's billows over those of fire.
        self._calm, self._growths = 0.0, np.ones(2)
        #: In a loop: how far the phase is behind where it was a period ago, and its next step.
        self._lag, self._step = 0.0, 0.0

    def state(self) -> Arrays:
        state = {"breakup": np.array([self._phase, self._calm, *self._growths])}
        return state | {_IN_LOOP: np.array([self._lag, self._step])}

    def restore(self, state: Arrays) -> None:
        self._phase, self._calm = state["breakup"][:2].tolist()
        self._growths = state["breakup"][2:].copy()
        self._lag, self._step = state.get(_IN_LOOP, np.zeros(2)).tolist()

    def follow(self, past: Arrays) -> None:
        """Fall into step with the layers of an earlier `state`."""
        phase, self._calm, *growths = past["breakup"].tolist()
        self._lag, self._step = (phase - self._phase + 0.5) % 1 - 0.5, float(past[_IN_LOOP][1])
        # The least change of size gives another pattern, so a layer takes it while it hardly shows.
        np.copyto(self._growths, growths, where=self._weights() < _FAINT)

    def _weights(self) -> np.ndarray:
        return abs(np.sin(np.pi * (self._phase + np.array([0, 0.5]))))

    def begin_frame(self) -> None:
        """Age the layers by how far the smoke moves, and reset one that has faded out."""
        clouds = self._clouds()
        found = census(particles for particles, _ in clouds)
        self._calm = self._calm + 1 / self._fps if self._coarsens and found.is_spent else 0.0
        distance = found.rms_speed / self._fps
        before = self._phase
        step = min(1 / _MIN_FRAMES, distance / (_TRAVEL * self._settings["size"]))
        if self._settings.get("loop"):  # Decided a frame ahead, so that `follow` can replace it.
            step, self._step = self._step, step
        # A layer cannot grow younger, so one that is well ahead goes the long way round.
        self._phase += max(step + self._lag, 0) if abs(self._lag) < _HURRY else step + _HURRY
        if (half := int(2 * self._phase)) > int(2 * before):
            row = REST + 3 * (half % 2)
            for particles, domain in clouds:
                corner = domain.corner.astype(np.float32)[:, None]
                np.add(particles.active[:3], corner, out=particles.active[row : row + 3])
            growth = 1 + self._calm / (_GROWTH_TIME * self._model.time_scale)
            self._growths[half % 2] = min(growth, _MAX_GROWTH)

    def place(self, new: np.ndarray, domain: Domain) -> None:
        """Give new particles their rest positions."""
        new[REST : REST + 3] = new[REST + 3 : REST + 6] = new[:3] + domain.corner[:, None]

    def splat_upres(self, cell: float, gap: float) -> int:
        """Return the finest splat that is worth its cost, for particles `gap` metres apart."""
        return min(self._fine_upres(), max(round(cell / (1.5 * gap)), 1))

    def refined(
        self, coarse: Splatted, upres: int, particles: ParticleBuffer, gas: Gas
    ) -> dict[str, Voxels]:
        """Return the grids that were splatted at `upres`, broken up and on finer voxels."""
        domain = gas.domain
        fine = self._fine_upres()
        to_world = domain.voxels_to_world(domain.cell / fine)
        shown = [grid for grid in coarse.grids.values() if grid.values.size]
        if not shown:
            return trimmed(np.zeros((3, 0, 0, 0), np.float32), np.zeros(3, int), to_world)
        voxel, texel, size = domain.cell / fine, self._texel(domain.cell), self._settings["size"]
        # On the coarsest voxels, fewer passes reach as far.
        passes = _AROUND if fine > 1 else _AROUND // 2
        fields, filled, total = _packed(coarse, passes, self._recycler)
        reach = 2 * self._settings["breakup"] * math.hypot(_BILLOW, _TEAR) * texel
        corners = [np.add(grid.first, end) for grid in shown for end in (0, grid.values.shape)]
        ends = np.array([np.min(corners, axis=0) - 1, np.max(corners, axis=0) + 2]) * (fine / upres)
        ends += np.array([[-reach], [reach]]) / voxel
        low, high = np.clip(ends, 0, np.multiply(domain.shape, fine)).astype(int)
        start, spacing = (low + 0.5) * voxel, max(size / _GUIDE_CELLS, 3 * texel)
        spacing *= min(self._settings["upres"] / fine, _MAX_GROWTH)  # Old smoke is smooth.
        # The guide's nodes stay put as the smoke and the window grow, or the detail would flicker.
        past = (start + domain.corner) % spacing
        box = start - past, (high - low) * voxel + past
        guide = _guide(particles, gas, *box, spacing, _MAX_STEP * size, self._recycler)

        warp, first = self._warp(voxel, domain.cell / upres, texel), coarse.first
        warp["origin"] = start + domain.corner + shift_of(self._settings["seed"])
        warp["to_guide"], warp["guide_origin"] = voxel / spacing, past / spacing
        warp["fields_origin"] = start * upres / domain.cell - 0.5 - first
        # A closed side shows what lies against it, and not the emptiness beyond.
        last = np.multiply(domain.shape, upres) - 1 - first
        warp["fields_low"] = np.maximum(-first, 0)
        warp["fields_high"] = np.minimum(last, np.subtract(fields.shape[:3], 2))
        x, y, z = (high - low).tolist()
        starts = [_cell_starts(warp, guide, axis, count) for axis, count in enumerate((x, y))]
        args = warp, shading_of(self._model, 1, 1), guide, breakup_noise.texture(), fields, filled
        result = self._recycler.empty("refined", 3, x, y, padded(z))
        marks = np.empty((3, x, y, padded(z) // WIDTH), np.uint32)
        sums = np.empty((len(starts[0]) - 1) * marks.shape[3])
        # Old smoke has no flame, and then no heat. Unmarked voxels are cut off, whatever they hold.
        used = max(n + 1 for n, grid in enumerate(coarse.grids.values()) if grid.values.size)
        filling = *starts, z, result[:used], marks, sums
        parallel(kernels.resample, len(sums), *args, *filling, grain=1)
        # Else the smoke would pulse with the noise, and jump with `upres`.
        if found := float(sums.sum()):
            gain = (1 + _THICKER * min(self._settings["breakup"], 1)) * (fine / upres) ** 3
            scaling = result[0], marks[0], np.float32(gain * total / found)
            parallel(kernels.scale, x, *scaling, grain=_slabs_worth_a_thread(result[0]))
        grids = trimmed(result[..., :z], low, to_world, marks=marks)
        # The noise hides the rounding, except in the temperature, which light depends on steeply.
        return grids | {name: replace(grids[name], rounded=True) for name in ("density", "flame")}

    def _fine_upres(self) -> int:
        """Return `upres` while there is fire, and after that the least that the billows need."""
        wanted = self._settings["upres"]
        tables = (particles for particles, _ in self._clouds())
        if self._calm < _AFTERGLOW * self._model.time_scale or not census(tables).is_spent:
            return wanted
        return math.ceil(wanted / (_COARSER * self._growths.min()))

    def _texel(self, cell: float) -> float:
        return max(self._settings["size"] / _TEXELS, _MIN_TEXEL * cell / self._settings["upres"])

    def _warp(self, voxel: float, splatted: float, texel: float) -> Record:
        """Return a WARP with all but its positions, for voxels and texels of these sizes in m."""
        warp, amount = np.zeros(1, kernels.WARP)[0], self._settings["breakup"]
        warp["voxel"], warp["to_fields"] = voxel, voxel / splatted
        warp["to_texels"] = 1 / (texel * self._growths)
        warp["weights"] = self._weights()
        step = amount * texel / splatted
        warp["billow"], warp["tear"] = step * _BILLOW, step * _TEAR
        growth = warp["weights"] ** 2 @ self._growths
        for name, ends in _MASK.items():
            warp[name] = min(amount, 1) * np.interp(growth, (1, _MAX_GROWTH), ends)
        warp["cooling"] = min(amount, 1) * _COOLING
        warp["to_knee"] = min(amount, 1) ** 0.25 / max(self._model.max_heat, _KNEE)
        return warp


def _slabs_worth_a_thread(values: np.ndarray) -> int:
    return _GRAIN // max(values[:1].size, 1) + 1


def _cell_starts(warp: Record, guide: np.ndarray, axis: int, count: int) -> np.ndarray:
    """Return the first voxel of each of the guide's cells along an axis, and then their `count`."""
    places = np.arange(count) * float(warp["to_guide"]) + float(warp["guide_origin"][axis])
    return np.append(places.searchsorted(np.arange(guide.shape[axis + 1] - 1)), count)


def _packed(
    coarse: Splatted, passes: int, recycler: Recycler
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the grids and the blurred density as [x, y, z, 4].

    Also returns the marks of the voxels that are not empty in some grid, and the density's sum.
    """
    shape = coarse.values.shape[1:]
    fields, around = recycler.empty("packed", *shape, 4), recycler.empty("around", *shape)
    filled, sums = np.empty_like(coarse.marks[0]), np.empty(len(fields))
    blur(coarse.values[0], passes, around)
    given = coarse.values.reshape(3, -1), coarse.marks.reshape(3, -1), around.reshape(shape[0], -1)
    args = *given, fields.reshape(-1, 4), filled.reshape(-1), sums
    parallel(kernels.interleave, len(fields), *args, grain=_slabs_worth_a_thread(around))
    return fields, filled, float(sums.sum())


def _guide(
    particles: ParticleBuffer,
    gas: Gas,
    origin: np.ndarray,
    size: np.ndarray,
    spacing: float,
    max_step: float,
    recycler: Recycler,
) -> np.ndarray:
    """Return a coarse grid of where the smoke has come from and which way is out of it.

    It has nodes `spacing` apart from `origin` on. `breakup_kernels` describes its layers.
    """
    shape = (size / spacing).astype(int) + 2
    guide, filled = recycler.empty("guide", 3, *shape, 4), recycler.empty("filled", *shape)
    places = (each.astype(np.float32) for each in (gas.domain.corner, origin))
    args = particles.table, particles.count, *places, np.float32(1 / spacing), guide, filled
    ranges = min(2 * pool.threads_now(), _MAX_RANGES, 3 * particles.count // _GRAIN + 1)
    parallel(kernels.sum_offsets, len(filled), *args, grain=-(-len(filled) // ranges))
    blur(filled, _BULK_BLURS)
    blur(guide[:2], _BLURS, first_axis=1)
    grain = _slabs_worth_a_thread(guide[0])
    parallel(kernels.finish_guide, len(filled), guide, filled, np.float32(max_step), grain=grain)
    if gas.grid["has_solids"]:  # Or the noise would carry smoke through a thin wall.
        cells = (
            np.clip((start + spacing * np.arange(count)) // gas.domain.cell, 0, limit - 1)
            for start, count, limit in zip(origin, shape, gas.domain.shape, strict=True)
        )
        solid = view_3d(gas.grid, gas.pressure[IS_GAS]) == 0
        reach = max(round(spacing / gas.domain.cell), 1)  # No wall may fit between two nodes.
        guide[2, ..., 3] = ~dilated(solid, reach)[np.ix_(*(each.astype(int) for each in cells))]
    return guide
