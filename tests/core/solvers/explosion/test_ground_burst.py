"""The ring of dust and the debris of a charge near the ground."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.ndimage import map_coordinates

from procanim_addon.core.cache import vdb
from procanim_addon.core.solvers.explosion import particle_rows
from procanim_addon.core.solvers.explosion.ground_burst import GroundBurst
from support.emitter_rig import Collider, local, pose, transformed
from support.explosion_rig import Rig, ball

#: The fireball's radius is 1 m.
SMALL = {"size": 2.0, "resolution": 24, "particle_count": 3000, "box": (10, 10, 8)}


@pytest.fixture
def volumes(monkeypatch):
    monkeypatch.setattr(vdb, "module_name", lambda: "openvdb")


def burst(height=0.0, colliders=(), **settings):
    return Rig([ball((0, 0, height), 0.25)], colliders, **SMALL | settings)


def dust(rig):
    """Return the world positions of the dust's particles."""
    table, matrix = rig.exact(), rig.gas.domain.to_world
    is_soot = table[particle_rows.STATE] == particle_rows.SOOT
    own = table[:3, is_soot & (table[particle_rows.PUFF] > 0)]
    return transformed(matrix, own.T)


def flying(rig):
    return next(part for part in rig.solver.parts if isinstance(part, GroundBurst)).flying


def smoke_area(rig):
    density = rig.solver.outputs()["volume"].grids["density"]
    return density.values.sum() * np.linalg.det(density.to_world)


class TestDust:
    def test_a_low_ring_runs_out_all_round_and_beyond_the_fire(self):
        x, y, z = dust(burst(dust=1.0).run(12)).T
        assert np.histogram(np.arctan2(y, x), 12)[0].min() > len(x) / 30
        assert 1.7 < np.median(np.hypot(x, y)) < 3
        assert z.min() >= 0
        assert np.median(z) < 0.4

    def test_its_amount_and_reach_do_not_depend_on_the_steps(self):
        coarse, fine = (
            dust(burst(dust=1.0, fps=fps, substeps=steps).run(fps * 3 // 4))
            for fps, steps in ((24, 0), (48, 2))
        )
        assert len(coarse) == pytest.approx(len(fine), 0.01)
        reaches = [np.hypot(*each.T[:2]).mean() for each in (coarse, fine)]
        assert reaches[0] == pytest.approx(reaches[1], 0.05)

    def test_a_higher_charge_raises_less_and_one_with_no_ground_none(self):
        low, higher, high = (len(dust(burst(z, dust=1.0).run(6))) for z in (0, 0.9, 1.5))
        assert low > 2 * higher > high == 0
        assert not len(dust(burst(0.3, dust=1.0, open_bottom=True).run(6)))

    def test_it_runs_along_a_sloping_collider_and_stops_at_a_wall(self):
        slope = pose((0, 0, 3), (0.25, 0, 0), 20)
        wall = Collider("box", pose((1.5, 0, 3), scale=(0.02, 9, 9)))
        found = dust(burst(3.3, [Collider("plane", slope), wall], dust=1.0).run(10))
        heights = (found - (0, 0, 3)) @ slope[:3, 2] / 20
        assert heights.min() > -1e-3
        assert np.median(heights) < 0.4
        assert found[:, 0].min() < -2
        assert 1.3 < found[:, 0].max() < 1.5

    @pytest.mark.usefixtures("volumes")
    @pytest.mark.parametrize(("particle_count", "soot"), [(0, 1.0), (3000, 1.0), (3000, 0.0)])
    def test_it_adds_to_the_volume_what_it_should(self, particle_count, soot):
        settings = {"volume": True, "particle_count": particle_count, "smoke_life": 1e4}
        settings["soot"] = soot
        rig, plain = (burst(dust=amount, **settings).run(1) for amount in (4.0, 0.0))
        expected = flying(rig)[0, True].smoke
        added = smoke_area(rig.run(15)) - smoke_area(plain.run(15))
        # Up to half of a particle's splat lies under the floor.
        assert (0.5 if particle_count else 0.75) < added / expected < 1.25

    @pytest.mark.usefixtures("volumes")
    def test_a_grid_tells_it_from_the_soot(self):
        rig = burst(dust=1.0, volume=True).run(8)
        grid = rig.solver.outputs()["volume"].grids["dust"]

        def shares(positions):
            indices = local(grid.to_world, positions) - grid.first
            return map_coordinates(grid.values, indices.T, order=1, mode="nearest")

        ring, everything = dust(rig), transformed(rig.gas.domain.to_world, rig.exact()[:3].T)
        assert shares(everything).sum() == pytest.approx(len(ring), 0.35)
        assert shares(ring).mean() > 1.5 * shares(everything).mean()

    @pytest.mark.usefixtures("volumes")
    @pytest.mark.parametrize("particle_count", [0, 3000])
    @pytest.mark.parametrize("soot", [0.0, 1.0])
    def test_the_ring_shows_as_dust_and_the_fireball_as_soot(self, particle_count, soot):
        settings = {"volume": True, "soot": soot, "particle_count": particle_count}
        rig, plain = (burst(dust=d, smoke_life=1e4, **settings).run(16) for d in (4.0, 0.0))
        grids = rig.solver.outputs()["volume"].grids
        density, grid = grids["density"], grids["dust"]
        weights = density.values[density.values > 0]
        places = transformed(density.to_world, np.argwhere(density.values > 0) + density.first)
        indices = local(grid.to_world, places) - grid.first
        shares = map_coordinates(grid.values, indices.T, order=0, mode="grid-constant")
        expected = 1 - smoke_area(plain) / smoke_area(rig)
        assert np.average(shares, weights=weights) == pytest.approx(expected, abs=0.1)
        if soot:
            out = np.hypot(*places.T[:2])
            ring, core = (np.average(shares[at], weights=weights[at]) for at in (out > 2, out < 1))
            assert ring > 2 * core


class TestDebris:
    @pytest.mark.parametrize("fps", [24, 60])
    def test_pieces_fly_under_gravity_and_drag(self, fps):
        rig = burst(debris=8, fps=fps).run(fps // 12)
        pieces = flying(rig)[0, False]
        assert pieces.positions.shape == (3, 8)

        def rates(_, state):
            velocities = state.reshape(2, 3, -1)[1]
            return np.ravel([velocities, np.c_[[0, 0, -9.81]] - pieces.drag * velocities])

        start = np.ravel([pieces.positions, pieces.velocities])
        expected = solve_ivp(rates, (0, 0.25), start, rtol=1e-8).y[:24, -1].reshape(3, -1)
        rig.run(fps // 4)
        np.testing.assert_allclose(pieces.positions, expected, atol=1e-4)

    def test_each_leaves_an_unbroken_trail(self):
        rig, path = burst(debris=1, swirl=0.0), []
        for _ in range(8):
            path.append(flying(rig.run(1))[0, False].positions[:, 0].copy())
        smoke = rig.exact()[:3].T + rig.gas.domain.corner
        along = np.linspace(path[4], path[-1], 30)
        assert np.linalg.norm(path[4] - path[0]) > 1
        assert np.linalg.norm(smoke - along[:, None], axis=2).min(axis=1).max() < 0.15


@pytest.mark.parametrize("particle_count", [0, 3000])
def test_a_checkpoint_holds_what_is_in_flight(particle_count):
    settings = {"dust": 1.0, "debris": 5, "particle_count": particle_count, "resolution": 48}
    whole, resumed = (burst(0.2, **settings) for _ in range(2))
    resumed.solver.restore(whole.run(3).solver.state())
    resumed.frame = 3
    first, second = (rig.run(3).solver.state() for rig in (whole, resumed))
    assert first.keys() == second.keys()
    for name, array in first.items():
        assert array.tobytes() == second[name].tobytes(), name
