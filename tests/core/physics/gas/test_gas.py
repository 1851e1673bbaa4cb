"""The gas solver, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import fft, integrate, ndimage

from procanim_addon.core.base.job import Job
from procanim_addon.core.physics.gas import active_rows
from procanim_addon.core.physics.gas.domain import MATRIX, Domain
from procanim_addon.core.physics.gas.fluid import GasParameters
from procanim_addon.core.physics.gas.layout import HEAT
from procanim_addon.core.physics.gas.settings import CFL, OPENINGS
from procanim_addon.core.physics.gas.solids import Voxeliser, voxelise
from support.emitter_rig import Collider, ball_mesh, cube_mesh, grid_mesh, joined_cubes, local, pose
from support.gas_rig import (
    CLOSED,
    ON_THE_GROUND,
    OPEN,
    colliders_of,
    divergence,
    energy,
    gas_in,
    positions,
    solids_of,
)

MIXED = [[1, 0], [0, 1], [1, 0]]
CLUTTER = (
    Collider("sphere", pose((0.8, 1, 1), scale=0.5)),
    Collider(grid_mesh(), pose((2, 1, 1), (0.2, 1.4, 0), 0.8)),
    Collider(cube_mesh(), pose((2.9, 1.5, 0.5), (0.2, 1.4, 0), 0.3)),
)
PARTITION = Collider(grid_mesh(), pose((1.8, 1, 1), (0, 1.3, 0.2), 9))


def stirred(gas):
    rng = np.random.default_rng(0)
    for axis in range(3):
        gas.view(axis)[:] = rng.normal(size=gas.view(axis).shape)
    gas.expansion[:] = 10 * rng.normal(size=gas.domain.shape) + 3
    return gas


class TestProjection:
    @pytest.mark.parametrize(
        "colliders", [(), CLUTTER, (PARTITION,)], ids=["empty", "solids", "wall"]
    )
    @pytest.mark.parametrize(
        "open_sides", [OPEN, ON_THE_GROUND, MIXED, CLOSED, [[0, 1], [0, 0], [0, 0]]]
    )
    # Among solids, only the larger takes a step by transforms.
    @pytest.mark.parametrize("shape", [(37, 22, 29), (48, 35, 47)])
    def test_leaves_under_a_thousandth_of_the_divergence(self, shape, open_sides, colliders):
        gas = stirred(gas_in(shape, open_sides=open_sides, colliders=colliders))
        free = ~solids_of(gas.domain, colliders).mask
        before = (divergence(gas) - gas.expansion)[free]
        gas.project()
        left = divergence(gas) - gas.expansion
        regions, count = ndimage.label(free)
        reached = {
            int(n) for a, s in np.argwhere(open_sides) for n in np.unique(regions.take(-s, a))
        }
        for region in set(range(1, count + 1)) - reached:
            left[regions == region] += gas.expansion[regions == region].mean()
        assert np.abs(left[free]).max() < 1e-3 * np.abs(before).max()
        assert np.linalg.norm(left[free]) < 1e-3 * np.linalg.norm(before)
        assert not np.abs(gas.view(0)[:-1][~free]).any()

    @pytest.mark.parametrize(
        "shape", [(2, 2, 2), (64, 2, 3), (3, 70, 2), (2, 5, 131), (13, 16, 15)]
    )
    @pytest.mark.parametrize("solid", [False, True])
    def test_a_box_of_any_proportions(self, shape, solid):
        corner = [Collider("box", pose(scale=0.1))] * solid
        gas = stirred(gas_in(shape, colliders=corner))
        free, before = ~solids_of(gas.domain, corner).mask, divergence(gas) - gas.expansion
        gas.step(0.01, GasParameters())
        assert np.abs(divergence(gas) - gas.expansion)[free].max() < 1e-3 * np.abs(before).max()

    @pytest.mark.parametrize("shape", [(128, 45, 33), (6, 127, 17), (98, 32, 48)])
    @pytest.mark.parametrize("open_sides", [(0, 0), (1, 1), (0, 1), (1, 0)])
    def test_an_empty_box_agrees_with_scipys_transforms(self, shape, open_sides):
        gas = gas_in(shape, open_sides=[open_sides, open_sides, (1, 1)])
        gas.expansion[:] = rhs = np.random.default_rng(0).normal(size=shape)
        gas.project()
        there, back = (fft.dstn, fft.idstn) if open_sides[0] else (fft.dctn, fft.idctn)
        kind, lowest = (
            2 if open_sides[0] == open_sides[1] else 4,
            (sum(open_sides) / 2, sum(open_sides) / 2, 1),
        )
        frequencies = (np.moveaxis(np.indices(shape), 0, -1) + lowest) / shape
        modes = fft.dst(there(rhs, kind, axes=(0, 1))) / np.sum(
            2 - 2 * np.cos(np.pi * frequencies), -1
        )
        potential = 0.1 * fft.idst(back(modes, kind, axes=(0, 1)))
        np.testing.assert_allclose(gas.view(0)[1:-1], -np.diff(potential, axis=0), atol=2e-6)

    @pytest.mark.parametrize("colliders", [(), (Collider("box", pose(scale=0.2)),)])
    def test_a_point_source(self, colliders):
        gas = gas_in((41, 41, 41), open_sides=OPEN, colliders=colliders)
        gas.expansion[20, 20, 20] = 5000  # 5 m³/s.
        gas.project()
        for low, high in ((19, 22), (12, 29), (4, 37)):
            inner = slice(low, high)
            faces = (np.moveaxis(gas.view(axis), axis, 0)[:, inner, inner] for axis in range(3))
            assert sum((f[high] - f[low]).sum() for f in faces) * 0.01 == pytest.approx(5, rel=2e-3)
        way = np.array([[1, 0, 0], [0, 0.6, 0.8], [-0.6, 0.48, -0.64]]).T
        inverse_square = way * 5 / (4 * np.pi * 0.7**2)
        np.testing.assert_allclose(gas.velocity(2.05 + 0.7 * way), inverse_square, atol=0.04)

    def test_wind_goes_round_a_ball_as_potential_flow(self):
        ball = Collider("sphere", pose((3.2, 3.2, 3.2), scale=0.6))
        gas = gas_in((64, 64, 64), open_sides=OPEN, colliders=[ball], wind=(2, 0, 0))
        gas.project()
        ahead, beside = gas.velocity(np.array([[2.2, 3.2, 3.2], [3.2, 4.2, 3.2]]).T)[0]
        assert (ahead, beside) == pytest.approx((2 * (1 - 0.6**3), 2 * (1 + 0.6**3 / 2)), abs=0.07)

    @pytest.mark.parametrize("how", ["plane", "mesh", "bending"])
    def test_a_moving_wall_is_a_piston(self, how):
        def moving(t):
            return pose((0.5, 0.5, 1 + 3 * t), scale=2)

        piston = {
            "plane": Collider("plane", moving),
            "mesh": Collider(grid_mesh(), moving),
            "bending": Collider(
                grid_mesh(), moving(0), bend=lambda t: grid_mesh()[0] + np.array([0, 0, 1.5 * t])
            ),
        }[how]
        gas = gas_in((10, 10, 30), open_sides=[[0, 0], [0, 0], [1, 1]], colliders=[piston])
        gas.project()
        np.testing.assert_allclose(gas.view(2), 3, atol=0.02)


def taylor_green(plane):
    shape = np.full(3, 64)
    shape[3 - sum(plane)] = 2
    gas = gas_in(tuple(shape), 2 * np.pi / 64, CLOSED)
    for own, other, sign in ((*plane, 1), (*plane[::-1], -1)):
        at = positions(gas, own)
        gas.view(own)[:] = sign * np.sin(at[own]) * np.cos(at[other])
    gas.project()
    return gas


class TestAdvection:
    @pytest.mark.parametrize("plane", [(0, 1), (1, 2), (0, 2)])
    @pytest.mark.parametrize("frames", [151, 1], ids=["24 fps", "longest steps"])
    def test_a_taylor_green_vortex_keeps_its_energy(self, plane, frames):
        gas = taylor_green(plane)
        start, pattern = energy(gas), gas.view(plane[0]).copy()
        steps = frames * gas.cfl_steps(2 * np.pi / frames, CFL.default)
        for _ in range(steps):
            gas.step(2 * np.pi / steps, GasParameters())
        assert 0.95 < energy(gas) / start < 1.01
        assert np.abs(gas.view(plane[0]) - pattern).max() < 0.15

    def test_confinement_feeds_a_vortex(self):
        gas = taylor_green((0, 2))
        start = energy(gas)
        for _ in range(20):
            gas.step(0.05, GasParameters(confinement=0.1))
        assert energy(gas) > 1.04 * start

    def test_it_is_second_order(self):
        def error(cells):
            """Return the mean error of a spot advected by the vortex, against SciPy's paths."""
            gas = gas_in((cells, 2, cells), np.pi / cells, CLOSED)
            for own, other, sign in ((0, 2, 1), (2, 0, -1)):
                at = positions(gas, own)
                gas.view(own)[:] = sign * np.sin(at[own]) * np.cos(at[other])
            gas.project()
            x, _, z = positions(gas, HEAT)

            def spot(x, z):
                return np.exp(-3 * ((x - 1.2) ** 2 + (z - 1.6) ** 2))

            def back(_, position):
                x, z = position.reshape(2, -1)
                return np.concatenate([-np.sin(x) * np.cos(z), np.cos(x) * np.sin(z)])

            gas.view(HEAT)[:] = 100 * spot(x, z)
            for _ in range(cells // 2):
                gas.step(4 / cells, GasParameters())
            ends = integrate.solve_ivp(back, (0, 2), np.ravel([x, z]), rtol=1e-8, atol=1e-8).y
            return np.abs(gas.view(HEAT).ravel() - 100 * spot(*ends[:, -1].reshape(2, -1))).mean()

        assert error(32) / error(64) > 3.5

    @pytest.mark.parametrize("wind", [(7, -3, 2), (-0.5, 0.3, -9)])
    def test_a_sharp_block_rides_the_wind_and_makes_no_new_extremes(self, wind):
        gas = gas_in((48, 48, 48), open_sides=OPEN, wind=wind)
        gas.view(HEAT)[19:29, 19:29, 19:29] = 100
        for _ in range(4):
            gas.step(0.04, GasParameters(wind=wind))
        heat = gas.view(HEAT)
        assert (heat.min(), heat.max()) == (0, 100)
        assert heat.sum() == pytest.approx(1e5, rel=0.01)
        np.testing.assert_allclose(
            ndimage.center_of_mass(heat), 23.5 + 1.6 * np.array(wind), atol=0.15
        )
        for _ in range(20):
            gas.step(0.04, GasParameters(wind=wind))
        assert gas.view(HEAT).max() < 1e-2

    def test_skipping_inactive_rows_changes_nothing(self, monkeypatch):
        def plume():
            gas = gas_in((40, 44, 21), wind=(2, -3, 0), scalars=1)
            gas.view(HEAT)[8:13, 30:36, 3:9] = 900
            gas.view(HEAT + 1)[25:28, 20:23, 5:9] = 1
            air = GasParameters(
                wind=(2, -3, 0),
                buoyancy=(0, 0, 9.8),
                confinement=1,
                confinement_heat=40,
                diffusion=1e-4,
            )
            for _ in range(6):
                gas.step(0.03, air)
            return gas

        skipping = plume()
        monkeypatch.setattr(active_rows, "dilated", lambda *_: np.tile([0, 44], (40, 1)))
        whole = plume()
        assert np.prod(np.diff(skipping.active_box, axis=0)) < np.prod(
            np.diff(whole.active_box, axis=0)
        )
        for row in range(HEAT + 2):
            np.testing.assert_array_equal(skipping.view(row), whole.view(row))

    def test_the_air_follows_a_changing_wind(self):
        gas = gas_in((12, 12, 12))
        for speed in range(10):
            gas.step(0.04, GasParameters(wind=(speed, 0, 0)))
        np.testing.assert_allclose(gas.view(0), 9, atol=1e-3)

    def test_steps_follow_the_cfl_number(self):
        gas = gas_in((8, 8, 8), wind=(0, 24, 0))
        assert (
            gas.cfl_steps(1 / 24, 4),
            gas.cfl_steps(1 / 24, 0.9),
            gas.cfl_steps(1 / 24, 4, 47),
        ) == (
            3,
            12,
            5,
        )


class TestHeat:
    @pytest.mark.parametrize("exponent", [1, 2.5, 4])
    @pytest.mark.parametrize("steps", [1, 30])
    def test_cooling_matches_its_equation(self, exponent, steps):
        gas, start = gas_in((4, 4, 4), open_sides=CLOSED), np.array([-50, 300, 1500, 6000.0])
        gas.view(HEAT)[:] = start
        for _ in range(steps):
            gas.step(
                1.5 / steps,
                GasParameters(
                    cooling=2000, cooling_exponent=exponent, ambient=300, max_temperature=2100
                ),
            )

        def slope(_, heat):
            return -2000 * (np.maximum(heat, 0) / 1800) ** exponent

        solved = integrate.solve_ivp(slope, (0, 1.5), start, "LSODA", rtol=1e-9).y[:, -1]
        np.testing.assert_allclose(gas.view(HEAT)[1, 2], solved, rtol=1e-4)

    @pytest.mark.parametrize("steps", [1, 40])
    def test_diffusion_spreads_as_a_gaussian(self, steps):
        gas = gas_in((31, 31, 31), open_sides=CLOSED)
        gas.view(HEAT)[15, 15, 15] = 1e6
        for _ in range(steps):
            gas.step(1 / steps, GasParameters(diffusion=0.04))
        heat = gas.view(HEAT).astype(float)
        assert heat.min() >= 0
        assert heat.sum() == pytest.approx(1e6, rel=1e-4)
        for position in positions(gas, HEAT):
            assert np.average((position - 1.55) ** 2, weights=heat) == pytest.approx(0.08, rel=1e-3)

    def test_a_warm_ball_starts_to_rise_at_two_thirds_of_its_buoyancy(self):
        gas = gas_in((48, 48, 48), open_sides=OPEN)
        gas.view(HEAT)[:] = 3 * (np.linalg.norm(np.array(positions(gas, HEAT)) - 2.4, axis=0) < 0.6)
        gas.step(0.1, GasParameters(buoyancy=(0, 0, 9.81), ambient=300))
        assert gas.view(2)[24, 24, 24] == pytest.approx(2 / 3 * 0.1 * 9.81 / 100, rel=0.03)


class TestSolids:
    domain = Domain((30, 26, 22), 0.1, np.eye(4), OPEN)

    def centres(self):
        return (np.indices(self.domain.shape).reshape(3, -1).T + 0.5) * 0.1

    @pytest.mark.parametrize(
        ("shape", "norm"), [("sphere", 2), (ball_mesh(), 2), ("box", np.inf), (cube_mesh(), np.inf)]
    )
    def test_a_solid_is_filled(self, shape, norm):
        matrix = pose((1.5, 1.2, 0.3), (0.3, 0.5, 1), (1, 0.7, 0.9))
        mask = solids_of(self.domain, [Collider(shape, matrix)]).mask.ravel()
        depth = np.linalg.norm(local(matrix, self.centres()), norm, axis=1)
        assert mask[depth < 0.97].all()
        assert not mask[depth > 1.09].any()

    def test_solid_cells_are_reused_only_while_the_colliders_stand_still(self):
        slider = Collider(cube_mesh(), lambda t: pose((0.5 + 12 * min(t, 2 / 24), 1, 1), scale=0.3))
        colliders, chunk = colliders_of([slider])
        voxeliser, found = Voxeliser(self.domain, colliders), []
        for frame in range(5):
            colliders.move(chunk, frame, 0, 1)
            found.append(voxeliser.solids())
            np.testing.assert_array_equal(found[-1].mask, voxelise(self.domain, colliders).mask)
        assert [bool(solids.moving.size) for solids in found] == [True, True, False, False, False]
        assert found[1] is not found[2] is found[4]

    def test_parts_that_overlap_are_filled(self):
        mask = solids_of(self.domain, [Collider(joined_cubes(), pose((1, 1, 1), scale=0.6))]).mask
        assert mask[5:21, 5:15, 5:15].all()

    @pytest.mark.parametrize("shape", ["plane", "box", grid_mesh(7)], ids=["plane", "box", "mesh"])
    def test_no_wall_leaks(self, shape):
        rotations = [(0, 0, 0), (0, np.pi / 2, 0), *np.random.default_rng(1).normal(size=(12, 3))]
        for rotation in rotations:
            matrix = pose((1.5, 1.3, 1.1), rotation, (9, 9, 1e-3 if shape == "box" else 1))
            mask = solids_of(self.domain, [Collider(shape, matrix)]).mask
            regions, side = ndimage.label(~mask)[0].ravel(), local(matrix, self.centres())[:, 2] > 0
            assert set(regions[side]) & set(regions[~side]) <= {0}
            assert mask.mean() < 0.07

    @pytest.mark.parametrize("shape", ["sphere", ball_mesh()])
    def test_a_container_is_hollow(self, shape):
        mask = solids_of(self.domain, [Collider(shape, pose((1.5, 1.3, 1.1)), container=True)]).mask
        regions = ndimage.label(~mask)[0]
        assert 0 != regions[15, 13, 11] != regions[0, 0, 0] != 0

    @pytest.mark.parametrize("shape", ["plane", grid_mesh()])
    def test_a_floor_at_the_bottom_leaves_the_box_empty(self, shape):
        assert not solids_of(self.domain, [Collider(shape, pose(scale=50))]).mask.any()


def test_the_grid_fits_a_turned_and_mirrored_box():
    matrix = pose((5, 6, 7), (0.3, 0.2, 1), (-4, 1.02, 2))
    settings = {"resolution": 40} | {side.name: side.default for side in OPENINGS}
    domain = Domain.of(Job("explosion", 1, settings, 24, 1, 2, {MATRIX: matrix}))
    assert (domain.shape, domain.cell) == ((40, 10, 20), pytest.approx(0.2))
    corners = [(domain.to_world @ [*corner, 1])[:3] for corner in ((0, 0, 0), domain.size)]
    np.testing.assert_allclose(np.abs(local(matrix, corners)), 1, atol=0.02)
    assert np.linalg.det(domain.to_world) == pytest.approx(1)
