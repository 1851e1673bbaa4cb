"""The passes over all particles that threads share, against brute force and one thread."""

import numba
import numpy as np
import pytest

from procanim_addon.core.compute import pool
from procanim_addon.core.compute.recycling import Recycler
from procanim_addon.core.solvers.explosion import output, sampling, sorting, splat_sizes
from procanim_addon.core.solvers.explosion.particle_rows import DEAD, FUEL, SOOT, STATE, UNBURNT
from support.emitter_rig import Collider, pose
from support.explosion_rig import Rig, ball


def test_the_sort_puts_tracers_first_and_then_goes_by_place():
    rig = Rig([ball((0, 0, 2))], particle_count=40_000).run(8)
    particles, grid = rig.solver.fire.particles, rig.gas.grid
    table = particles.active
    tracer = (table[STATE] == SOOT) | (table[UNBURNT] < 0.15)
    bins = np.floor(table[:3] * grid["inv_cell"] / 2).clip(0, (grid["count"][:, None] - 1) // 2)
    wanted = np.lexsort([*bins[::-1], ~tracer])
    assert {DEAD, SOOT, FUEL} == set(table[STATE])
    found = sorting.spatial_order(particles.table, particles.count, grid, 1e9, Recycler())
    assert np.array_equal(found, wanted[table[STATE, wanted] != DEAD])


@pytest.mark.parametrize("upres", [1, 2, 4])
def test_each_particle_is_splatted_as_a_quartic_of_its_own_radius(upres):
    settings = {"volume": True, "upres": upres, "resolution": 24, "fade": 0, "adaptive": False}
    rig = Rig([ball((0, 0, 0.3))], particle_count=1500, **settings).run(6)
    fire, domain = rig.solver.fire, rig.gas.domain
    table, count, voxel = fire.particles.table, fire.particles.count, domain.cell / upres
    table[STATE, :count] = np.where(table[STATE, :count] == SOOT, SOOT, DEAD)
    opacity = output.opacities(table, count, rig.settings["smoke_life"], domain)
    shape, gap = np.array(domain.shape) * upres, fire._spacing / voxel / 2 ** (1 / 3)
    radii = splat_sizes.find_radii(table, opacity, np.float32(1 / voxel), shape, gap)[0][0]
    drawn = np.flatnonzero(radii)
    assert np.array_equal(drawn, np.flatnonzero(table[STATE, :count] == SOOT))
    centres, radii = table[:3, drawn, None] / voxel - 0.5, radii[drawn, None]
    out = [(np.arange(n) - centre) / radii for n, centre in zip(shape, centres, strict=True)]
    x, y, z = (np.maximum(1 - each**2, 0) ** 2 * (15 / 16) / radii for each in out)
    wanted = np.tensordot(x, y[:, :, None] * z[:, None], (0, 0)) * fire.soot_area / voxel**3

    grid, found = fire.outputs(True)[1]["density"], np.zeros(shape)
    found[tuple(map(slice, grid.first, np.add(grid.first, grid.values.shape)))] = grid.values
    assert np.abs(found - wanted).max() < 2e-3 * wanted.max()


@pytest.mark.parametrize("breakup", [0, 1])
def test_many_threads_give_the_bits_of_one(breakup, monkeypatch):
    def solved(threads):
        monkeypatch.setattr(pool, "THREADS", threads)
        box = Collider("box", pose((1, 0, 1), scale=(0.3, 1, 1)))
        settings = {"particle_count": 220_000, "resolution": 40, "upres": 3, "breakup": breakup}
        rig = Rig([ball((-3.2, 0, 0.6)), ball((0, 0, 1))], [box], volume=True, **settings).run(5)
        points, grids = rig.solver.fire.outputs(True)
        arrays = points, rig.gas.fields, *(grid.values for grid in grids.values())
        return [each.tobytes() for each in arrays]

    assert solved(1) == solved(13)


def test_a_run_is_sampled_as_single_lanes_are():
    @numba.njit
    def sample(fields, grid, points):
        sampling.to_velocities(fields, grid, points, 0b1101)

    gas = Rig([ball((0, 0, 2))], adaptive=False).run(3).gas
    points = np.random.default_rng(0).uniform(-1, 9, (4, 3, 16)).astype(np.float32)
    wanted = [gas.velocity(each) for each in points]
    wanted[1] = points[1].copy()
    sample(gas.fields, gas.grid, points.reshape(12, 16))
    assert np.array_equal(points, wanted)


@pytest.mark.parametrize("scale", [0.3, (6, 0.01, 0.01)], ids=["ball", "needle"])
def test_a_footprint_has_the_share_of_the_points_in_each_cell(scale):
    rig = Rig([ball((0, 0, 2))], adaptive=False)
    gas, [charge] = rig.gas, rig.solver.detonations.charges
    for at in ((4, 4, 0.1), (3, 4, 2), (3, 4, 2)):
        matrix = pose(at, (0.3, 0.6, 0.8), scale)
        points = matrix[:3, :3] @ charge.first_points(2048) + matrix[:3, 3:]
        counts = np.histogramdd(points.T, gas.domain.shape, [(0, 8)] * 3)[0]
        found = charge.footprint(matrix, gas, rough=True)
        assert np.array_equal(found.offsets, gas.offsets(np.argwhere(counts).T))
        assert found.weights == pytest.approx(counts[counts > 0] / counts.sum())


def test_a_step_leaves_no_sums_in_the_cells_that_a_larger_window_would_have(monkeypatch):
    monkeypatch.setattr(pool, "THREADS", 5)
    executor = Rig([ball((0, 0, 2))], particle_count=100_000).run(2).solver.fire._executor
    room = len(executor.cell_results)
    assert room > executor._cells
    assert not executor._sums[:, :room].any()
    assert not executor._marks[:room].any()
