"""The fireball's fine detail: its noise, how that follows the smoke, and streamers."""

import numba
import numpy as np
import pytest
from scipy import ndimage

from procanim_addon.core.compute.lanes import load_vec, store
from procanim_addon.core.compute.trilinear import trilinear
from procanim_addon.core.solvers.explosion import blurring, breakup_noise, particle_rows
from support.emitter_rig import Collider, pose
from support.explosion_rig import Rig, ball

FINE = {"volume": True, "upres": 3, "resolution": 28, "particle_count": 12_000, "adaptive": False}


def grid(rig, name="density"):
    """Return a grid of the present frame on all of the domain's voxels."""
    voxels, whole = rig.solver.fire.outputs(True)[1][name], np.zeros((84, 84, 84))
    whole[tuple(map(slice, voxels.first, np.add(voxels.first, voxels.values.shape)))] = (
        voxels.values
    )
    return whole


def fine_part(values):
    return values - ndimage.gaussian_filter(values, 1.5)


def test_the_noise_tiles_and_its_displacement_has_no_divergence():
    tile = breakup_noise.texture().astype(float)
    assert np.array_equal(tile[0], tile[-1])
    tile = tile[:-1, :-1, :-1]
    assert np.mean(tile**2, axis=(0, 1, 2)) == pytest.approx([1 / 3] * 3 + [1], rel=0.1)
    waves = np.meshgrid(*[np.fft.fftfreq(len(tile))] * 3, indexing="ij")
    parts = [waves[axis] * np.fft.fftn(tile[..., axis]) for axis in range(3)]
    assert np.abs(sum(parts)).max() < 1e-4 * np.abs(parts[0]).max()
    steps = np.abs(tile - np.roll(tile, 1, axis=0))[..., 3].mean(axis=(1, 2))
    assert steps[0] < 1.5 * steps.mean()  # No seam.


def test_the_blur_is_that_of_scipy():
    values = np.random.default_rng(0).random((5, 2, 19, 4), np.float32)
    expected = values
    for axis in (0, 0, 1, 1, 2, 2):
        expected = ndimage.convolve1d(expected, [0.25, 0.5, 0.25], axis, mode="nearest")
    blurring.blur(values, 2)
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_breakup_adds_detail_and_leaves_the_simulation_and_the_shape_alone():
    plain, broken = (Rig([ball((0, 0, 2))], breakup=b, **FINE).run(10) for b in (0, 1))
    assert np.array_equal(plain.exact(), broken.exact()[: particle_rows.ROWS])
    before, after = grid(plain), grid(broken)
    assert np.std(fine_part(after)) / after.sum() > 1.4 * np.std(fine_part(before)) / before.sum()
    assert after.sum() / before.sum() == pytest.approx(1.25, 0.05)
    assert ndimage.center_of_mass(after) == pytest.approx(ndimage.center_of_mass(before), abs=2)


def test_the_detail_travels_with_the_smoke():
    """Smoke that is shifted by whole voxels looks the same, but only if its rest stays behind."""
    rig = Rig([ball((0, 0, 3))], breakup=1, fade=0, **FINE).run(8)
    particles, rest = rig.solver.fire.particles.active, slice(particle_rows.REST, None)
    particles[rest] = np.tile(particles[:3], (2, 1))
    before, step = fine_part(grid(rig)), 2 * 8 / 84
    particles[0] += step
    carried = np.roll(fine_part(grid(rig)), -2, axis=0)
    particles[rest] = np.tile(particles[:3], (2, 1))
    slipped = np.roll(fine_part(grid(rig)), -2, axis=0)
    assert np.std(carried - before) < 0.5 * np.std(slipped - before)


def test_a_thin_trail_is_not_pinched_into_beads():
    rig = Rig([ball((0, 0, 3))], breakup=1, fade=0, **FINE).run(30)
    particles = rig.solver.fire.particles.active
    particles[:3] = np.random.default_rng(0).normal(4, 0.05, particles[:3].shape)
    particles[0] = np.linspace(0.5, 7.5, particles.shape[1])
    particles[particle_rows.STATE], particles[particle_rows.PUFF] = particle_rows.SOOT, 0
    particles[particle_rows.REST :] = np.tile(particles[:3], (2, 1))
    along = grid(rig).sum(axis=(1, 2))[12:-12]
    assert along.min() > along.mean() / 3  # With whole billows it has gaps.


def test_resuming_gives_the_same_volume():
    whole, resumed = (Rig([ball((0, 0, 2))], breakup=1, streamers=5, **FINE) for _ in range(2))
    resumed.solver.restore(whole.run(4).solver.state())
    resumed.frame = 4
    assert np.array_equal(grid(whole.run(4)), grid(resumed.run(4)))


def test_old_smoke_gets_coarser_voxels_and_keeps_its_mass_and_place_also_after_resuming():
    def density(rig):
        return rig.solver.fire.outputs(True)[1]["density"]

    settings = FINE | {"breakup": 1, "size": 1.5, "burn_time": 0.2, "particle_count": 4000}
    whole, resumed = (Rig([ball((0, 0, 1))], box=(5, 5, 8), **settings) for _ in range(2))
    seen, masses, heights = [], [], []
    for frame in range(1, 61):
        voxels = density(whole.run(1))
        voxel = voxels.to_world[0, 0]
        seen.append(round(whole.gas.domain.cell / voxel))
        masses.append(voxels.values.sum() * voxel**3)
        heights.append((ndimage.center_of_mass(voxels.values)[2] + voxels.first[2] + 0.5) * voxel)
        if frame == 57:
            resumed.solver.restore(whole.solver.state())
            resumed.frame = frame
    assert seen == sorted(seen, reverse=True)
    for step in seen.index(2), seen.index(1):
        assert masses[step] == pytest.approx(masses[step - 1], rel=0.1)
        assert heights[step] == pytest.approx(heights[step - 1], abs=0.2)
    assert np.array_equal(density(resumed.run(3)).values, voxels.values)


def test_a_new_charge_in_old_smoke_gets_the_full_detail():
    settings = FINE | {"breakup": 1, "size": 1.5, "burn_time": 0.2, "particle_count": 4000}
    rig = Rig([ball((-2.5, 0, 1)), ball((2.5, 0, 1), time=1.5)], box=(8, 5, 8), **settings)
    old, new = (rig.run(n).solver.fire.outputs(True)[1]["density"].to_world for n in (35, 2))
    assert old[0, 0] > new[0, 0] == pytest.approx(rig.gas.domain.cell / 3)


def test_breakup_carries_no_smoke_through_a_wall():
    wall = Collider("box", pose((1, 0, 4), scale=(0.02, 5, 5)))
    plain, broken = (
        grid(Rig([ball((0, 0, 2))], [wall], breakup=b, streamers=8, **FINE).run(10)) for b in (0, 3)
    )
    assert broken[50].sum() > 0
    assert (
        np.flatnonzero(broken.any(axis=(1, 2)))[-1]
        <= np.flatnonzero(plain.any(axis=(1, 2)))[-1] + 2
    )


def test_streamers_leave_unbroken_spikes_all_round_the_fireball():
    def burnt(count):
        rig = Rig([ball((0, 0, 2))], box=(14, 14, 12), streamers=count, particle_count=20_000)
        return rig.run(9).read()["position"] - (0, 0, 2)

    reach, points = np.linalg.norm(burnt(0), axis=1).max(), burnt(12)
    distances = np.linalg.norm(points, axis=1)
    far = points[distances > reach]
    assert distances.max() > 1.3 * reach
    assert 20 < len(far) < 0.05 * len(points)
    assert np.histogram(np.arctan2(far[:, 1], far[:, 0]), 3, (-np.pi, np.pi))[0].all()
    assert np.diff(np.sort(distances))[:-3].max() < 0.15


def test_trilinear_interpolation_is_that_of_scipy():
    @numba.njit
    def interpolate(values, points, result):
        three, fourth = trilinear(values, load_vec(points, 0, 0))
        store(result, 0, 0, three)
        store(result, 3, 0, fourth)

    random, result = np.random.default_rng(0), np.zeros((4, 16), np.float32)
    values = random.random((5, 3, 9, 4), np.float32)
    points = random.random((3, 16), np.float32) * np.float32([[4], [2], [8]])
    interpolate(values, points, result)
    expected = [ndimage.map_coordinates(values[..., n], points, order=1) for n in range(4)]
    np.testing.assert_allclose(result, expected, atol=1e-6)
