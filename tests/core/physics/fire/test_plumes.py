"""How smoke, heat, fuel and colour behave once they are in the gas."""

import numpy as np
import pytest

from procanim_addon.core.cache.grids import Voxels
from procanim_addon.core.physics.fire import matter, rows
from procanim_addon.core.physics.fire.flame_look import SHEET
from procanim_addon.core.physics.gas.layout import HEAT
from procanim_addon.core.physics.gas.solids import Solids
from support.plume_rig import Disc, Plume, active, flame_statistics

RATE = matter.rates(1.0).smoke
SEALED = {f"open_{side}": False for side in ("left", "right", "front", "back", "top")}


def warm(**given):
    return Disc((0, 0, 0.5), **{"smoke": 1, "heat": 1} | given)


class TestMass:
    @pytest.mark.parametrize(
        "settings",
        [{}, {"fps": 60}, {"resolution": 56}, {"upres": 2}, {"upres": 2, "markers": 5000}],
        ids=str,
    )
    def test_it_is_the_rate_times_the_time(self, settings):
        plume = Plume(warm(), box=(6, 6, 9), **settings).run(1.5)
        assert plume.mass() == pytest.approx(1.5 * RATE, rel=0.005)
        assert plume.centre()[2] > 1

    @pytest.mark.parametrize("markers", [0, 5000])
    @pytest.mark.parametrize("life", [0, 2])
    def test_it_fades_only_as_asked(self, life, markers):
        plume = Plume(warm(until=0.25), smoke_life=life, markers=markers, **SEALED).run(0.5)
        before = plume.mass()
        assert plume.run(1).mass() / before == pytest.approx(np.exp(-1) if life else 1, rel=0.01)

    @pytest.mark.parametrize("markers", [0, 5000])
    def test_it_leaves_by_an_open_side(self, markers):
        plume = Plume(warm(until=0.25), wind=(4, 0, 0), markers=markers)
        assert plume.run(0.25).mass() == pytest.approx(0.25 * RATE, rel=0.02)
        assert plume.run(1.25).mass() < 0.01 * RATE

    def test_a_puff_keeps_its_own_beside_a_strong_plume(self):
        puff = Disc((-3, 0, 1), smoke=1, until=0.25)
        plume = Plume(puff, Disc((2, 0, 0.5), smoke=3, heat=3), box=(10, 6, 8), resolution=50)
        positions, density, volume = plume.run(3).voxels()
        assert density[positions[:, 0] < -1].sum() * volume == pytest.approx(RATE / 4, rel=0.01)

    def test_all_fuel_ends_as_its_soot(self):
        plume = Plume(Disc((0, 0, 0.5), fuel=1, until=0.25), box=(8, 8, 12)).run(1.5)
        assert not len(plume.voxels("flame")[1])
        soot = plume.solver.fire.model.soot * matter.rates(1.0).fuel * 0.25
        gas = plume.solver.gas
        assert gas.view(rows.SMOKE).sum() * gas.domain.cell**3 == pytest.approx(soot, rel=0.005)

    def test_solid_cells_pass_their_share_to_the_gas(self):
        plume = Plume(warm(), resolution=12)
        gas = plume.solver.gas
        solid = np.indices(gas.domain.shape)[0] < 4
        gas.set_solids(Solids(solid, np.zeros((3, 0), int), np.zeros((3, 0))))
        plume.solver.fire.add(np.array([[1.9], [2.1], [2.2]]), np.ones(1), smoke=3.0)
        assert gas.view(rows.SMOKE)[~solid].sum() * 0.5**3 == pytest.approx(3)
        assert not gas.view(rows.SMOKE)[solid].any()

    @pytest.mark.parametrize("markers", [0, 5000])
    def test_a_sink_takes_its_share_of_its_cells(self, markers):
        plume = Plume(warm(), markers=markers).run(0.5)
        domain, before = plume.solver.gas.domain, plume.mass()
        centres = (np.indices(domain.shape).reshape(3, -1) + 0.5) * domain.cell
        plume.solver.fire.remove(centres, 0.75)
        assert plume.mass() == pytest.approx(before / 4, rel=0.01)


class TestMotion:
    @pytest.mark.parametrize(("heat", "weight"), [(-1, 0), (0, 3)])
    def test_cold_or_heavy_smoke_falls_and_spreads_on_the_floor(self, heat, weight):
        source = Disc((0, 0, 1.5), smoke=1, heat=heat, until=0.5)
        plume = Plume(source, box=(12, 12, 3), resolution=64, weight=weight).run(4)
        positions, density, _ = plume.voxels()
        assert plume.centre()[2] < 0.6
        assert np.average(np.hypot(*positions.T[:2]), weights=density) > 1.2
        assert plume.solver.gas.view(HEAT).min() >= -150

    def test_smoke_without_heat_stays_where_it_is(self):
        plume = Plume(warm(heat=0)).run(1)
        assert plume.solver.gas.max_speed == 0

    def test_swirl_breaks_up_a_plume(self):
        def lopsidedness(swirl):
            plume = Plume(warm(), swirl=swirl, flicker=0.0).run(1.5)
            smoke = plume.solver.gas.view(rows.SMOKE)
            return abs(smoke - smoke[::-1]).sum() / smoke.sum()

        assert lopsidedness(1.0) > max(0.3, 3 * lopsidedness(0.0))


class TestColour:
    @pytest.mark.parametrize("settings", [{}, {"upres": 2}, {"markers": 50_000}], ids=str)
    def test_colours_mix_by_their_amounts(self, settings):
        sources = warm(color=(1, 0, 0), smoke=3), warm(color=(0, 0, 1))
        plume = Plume(*sources, smoke_life=2, **settings).run(1)
        (_, density, _), (_, colors, _) = plume.voxels(), plume.voxels("color")
        errors = abs(colors - (0.75, 0, 0.25)).max(axis=1)
        assert np.average(errors, weights=density) < 0.04

    def test_fuel_tints_its_soot(self):
        plume = Plume(Disc((0, 0, 0.5), fuel=1, color=(0.2, 0.6, 1))).run(1)
        median = np.median(plume.voxels("color")[1], axis=0)
        assert median == pytest.approx((0.2, 0.6, 1), abs=0.02)

    def test_white_smoke_has_no_rows_and_no_grid_for_it(self):
        plume = Plume(warm()).run(0.25)
        assert len(plume.solver.gas.fields) == rows.SMOKE + 1
        assert "color" not in plume.solver.fire.grids()


class TestFlames:
    @pytest.mark.parametrize(
        "case",
        [
            {"resolution": 48},
            *(
                pytest.param(case, marks=pytest.mark.exhaustive)
                for case in (
                    {"resolution": 96},
                    {"fps": 60},
                    {"size": 0.1},
                    {"size": 9},
                    {"fuel": 2},
                )
            ),
        ],
        ids=str,
    )
    def test_they_are_as_tall_and_puff_as_fast_as_a_pool_fire(self, case):
        height, puffs = flame_statistics(**case)
        assert height == pytest.approx(3.7 * case.get("fuel", 1) ** 0.4 - 1.02, rel=0.2)
        assert puffs == pytest.approx(1.5, rel=0.35)

    @pytest.mark.parametrize("weak", [{"size": 0.15, "fuel": 1}, {"size": 1, "fuel": 0.1}], ids=str)
    def test_a_weak_fire_shows_beside_a_strong_one_and_is_lower(self, weak):
        discs = Disc((-2, 0, 0.5), fuel=1), Disc((2, 0, 0.5), **weak)
        positions, flame, _ = Plume(*discs, box=(7, 3, 5), resolution=56).run(1).voxels("flame")
        x, _, z = positions[flame > SHEET].T
        assert np.sum(x > 0) >= 4
        assert z[x > 0].max() < 0.6 * z[x < 0].max()

    def test_only_flames_glow(self):
        fire = Plume(Disc((0, 0, 0.5), fuel=1, heat=50)).run(1).solver.fire
        grids = fire.grids()
        positions, kelvin, _ = active(grids["temperature"])
        burning = {tuple(each) for each in active(grids["flame"])[0].round(4)}
        assert {tuple(each) for each in positions[kelvin > 1150].round(4)} == burning
        assert 1700 < kelvin.max() < 2200


class TestFineVoxels:
    def test_detail_adds_what_interpolation_would_not(self):
        plume = Plume(warm(), upres=3).run(1.5)
        settings = plume.job.settings

        def roughness():
            return np.sum(np.diff(plume.solver.fire.grids()["density"].values, 2, axis=2) ** 2)

        swirled, centre = roughness(), plume.centre()
        settings["swirl"] = 0.0
        assert swirled > 2 * roughness()
        assert centre == pytest.approx(plume.centre(), abs=0.1)

    def test_markers_keep_a_thread_thinner_than_a_cell(self):
        def width(markers):
            source = Disc((-1.5, 0.03, 3), 0.01, smoke=1)
            plume = Plume(source, wind=(2, 0, 0), upres=4, markers=markers, size=1.0).run(1)
            positions, density, _ = plume.voxels()
            assert np.ptp(positions[:, 0]) == pytest.approx(2, abs=0.5)
            return np.sqrt(np.cov(positions[:, 2], aweights=density))

        assert width(5000) < min(0.03, width(0) / 2)

    def test_sparse_markers_blend_into_even_smoke(self):
        plume = Plume(warm(heat=0), upres=3, markers=3000)
        # One marker in three voxels, at random in a cube of 21 voxels.
        points = np.random.default_rng(0).uniform(1.5, 1.5 + 21 / 18, (3, 100_000))
        plume.solver.fire.add(points, np.full(100_000, 1e-5), smoke=10.0)
        plume.solver.fire._markers.advance(1.0, 1.0)
        grid = plume.solver.fire.grids()["density"]
        middle = tuple(slice(n // 2 - 6, n // 2 + 6) for n in grid.values.shape)
        # Spread over the eight nearest voxels, they would vary by 0.95.
        assert grid.values[middle].std() < 0.95 / 3 * grid.values[middle].mean()
        assert plume.mass() == pytest.approx(10, rel=0.005)

    def test_markers_are_bounded_and_keep_their_mass(self):
        plume = Plume(warm(heat=0), markers=72, resolution=12, fps=6).run(40)
        assert plume.solver.state()["markers.table"].shape[1] <= 20 * 72
        assert plume.mass() == pytest.approx(40 * RATE, rel=0.005)

    def test_a_restored_solver_shows_the_same_voxels(self):
        one, other = (
            Plume(warm(fuel=1, color=(1, 0.5, 0)), upres=2, markers=3000, resolution=72)
            for _ in range(2)
        )
        other.solver.restore(one.run(0.5).solver.state())
        other.frame = one.frame
        grids, again = (each.run(0.25).solver.fire.grids() for each in (one, other))
        for name, grid in grids.items():
            np.testing.assert_array_equal(grid.values, again[name].values)

    def test_an_explosions_particles_are_added_as_white_smoke(self):
        fire = Plume(warm(color=(1, 0, 0)), upres=2).run(0.5).solver.fire
        own = fire.grids()["density"]
        copy = Voxels(own.values * 3, own.first, own.to_world)
        far = Voxels(np.full((2, 2, 2), 2000, np.float32), (1, 1, 60), own.to_world)
        both = fire.grids(over={"density": copy, "temperature": far})
        np.testing.assert_allclose(active(both["density"])[1], 4 * active(own)[1], rtol=1e-4)
        assert np.median(active(both["color"])[1], axis=0) == pytest.approx((1, 0.75, 0.75), 0.01)
        positions, kelvin, _ = active(both["temperature"])
        np.testing.assert_allclose(positions[kelvin == 2000], active(far)[0])
