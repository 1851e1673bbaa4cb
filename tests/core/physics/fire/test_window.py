"""The gas fills only a window of its domain, so that cost follows the smoke and not the box."""

import numpy as np
import pytest

from procanim_addon.core.base import resources
from procanim_addon.core.base.errors import ProcAnimError
from procanim_addon.core.cache import vdb
from procanim_addon.core.cache.grids import Voxels
from procanim_addon.core.physics.fire import joining
from procanim_addon.core.physics.fire.dissolving import dissolve
from procanim_addon.core.physics.gas import window
from procanim_addon.core.physics.gas.domain import Domain
from support import explosion_rig
from support.emitter_rig import Collider, pose
from support.window_rig import CELL, KIND, Rig

BOX = np.array([6.4, 6.4, 6.4])
WHOLE = Domain((300, 211, 97), CELL, np.eye(4), np.array([[1, 1], [1, 1], [0, 1]], bool))
#: A flight of 14 m in a second, along no axis.
SKY = (30, 30, 30)


def flight(seconds):
    return np.array([-8, -6, 2]) + np.multiply((9, 6, 9), seconds)


@pytest.fixture
def volumes(monkeypatch):
    """Solvers return grids, whether or not this Python could write them."""
    monkeypatch.setattr(vdb, "module_name", lambda: "openvdb")


def bulk(positions, amounts):
    """Return the whole amount, its mean height, and the height under which nearly all of it is."""
    order = np.argsort(positions[:, 2])
    top = positions[order[np.searchsorted(np.cumsum(amounts[order]), 0.98 * amounts.sum())], 2]
    return amounts.sum(), np.average(positions[:, 2], weights=amounts), top


def dense(grid, shape):
    """Return a grid as OpenVDB would hold it, with each box written over those before."""
    result = np.zeros((*shape, *grid.values.shape[3:]), np.float32)
    for piece in (*grid.under, grid):
        whole = [np.array([(0, 0, 0), piece.values.shape[:3]])]
        for box in whole if piece.boxes is None else piece.boxes:
            result[window.slices(box + piece.first, 0)] = piece.values[window.slices(box, 0)]
    return result


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], name)


class TestFitting:
    def test_it_holds_the_padded_box_in_lengths_with_small_factors(self):
        random, present = np.random.default_rng(1), window.smallest(WHOLE)
        for _ in range(200):
            box = np.sort(random.integers(0, WHOLE.shape, (2, 3)), axis=0) + np.c_[[0, 1]]
            present = window.fitted(present, box, 8)
            low, high = window.box_of(present)
            assert (low >= 0).all()
            assert (high <= WHOLE.shape).all()
            assert (low <= np.maximum(box[0] - 8, 0)).all()
            assert (high >= np.minimum(box[1] + 8, WHOLE.shape)).all()
            assert (high - low <= 1.6 * (box[1] - box[0] + 40)).all()
            for length, limit in zip(present.shape[:2], WHOLE.shape, strict=False):
                assert length == limit or 30**9 % length == 0
            assert present.open[2, 0] == (low[2] > 0)
            assert window.fitted(present, box, 8) is present


class TestPlume:
    @pytest.mark.parametrize("wind", [(0, 0, 0), (1, 0.3, 0)])
    def test_it_is_the_plume_of_the_full_box(self, wind):
        full, grown = (Rig(BOX, adaptive=on, wind=wind).run(48) for on in (False, True))
        assert grown.work < full.work / 3
        np.testing.assert_allclose(bulk(*grown.smoke()), bulk(*full.smoke()), rtol=0.04)

    def test_a_box_of_64_times_the_volume_costs_under_twice_as_much(self):
        # Without swirl, whose pattern starts at the box's corner.
        small, large = (Rig(box, swirl=0).run(40) for box in (BOX, 4 * BOX))
        assert large.work < 1.3 * small.work
        np.testing.assert_allclose(bulk(*large.smoke()), bulk(*small.smoke()), rtol=0.04)
        assert np.all(np.divide(KIND.needs(large.job, 48), KIND.needs(small.job, 48)) < 2)

    def test_a_closed_top_and_an_obstacle_act_once_the_window_reaches_them(self):
        ball = Collider("sphere", pose((0.1, 0, 1.9), scale=0.4))
        full, grown = (
            Rig((6.4, 6.4, 2.8), colliders=[ball], open_top=False, adaptive=on)
            for on in (False, True)
        )
        full.run(72), grown.run(72)
        positions, amounts = grown.smoke()
        assert amounts[positions[:, 2] > 2.6].sum() > 0.02 * amounts.sum()
        assert not (np.linalg.norm(positions - (0.1, 0, 1.9), axis=1) < 0.25).any()
        np.testing.assert_allclose(bulk(positions, amounts), bulk(*full.smoke()), rtol=0.05)

    def test_a_far_collider_changes_nothing_and_takes_no_steps(self):
        fan = Collider("box", lambda seconds: pose((9, 0, 2), (0, 0, 20 * seconds), 0.5))
        alone, beside = Rig(4 * BOX).run(10), Rig(4 * BOX, colliders=[fan]).run(10)
        assert beside.work == alone.work
        assert_same(beside.solver.state(), alone.solver.state())

    def test_it_shrinks_again_when_the_smoke_has_gone(self):
        rig = Rig(4 * BOX, smoke_life=0.3, cooling=50).run(1)
        ball = rig.solver.parts[0]
        ball.needs_cells = lambda *_: np.array([(-4, -4, 0), (4, 4, 4.0)])
        assert rig.run(1).solver.gas.domain.cells > 80 * 80 * 40
        rig.solver.parts.remove(ball)
        assert rig.run(12).solver.gas.domain.cells <= window.SMALL_DOMAIN

    def test_the_stored_wind_is_as_fine_as_the_window(self):
        rig = Rig((100, 100, 100), wind=(1, 0, 0)).run(24)
        wind, gas = rig.solver.outputs()["wind"], rig.solver.gas
        matrix = wind.window["matrix"]
        assert np.diag(matrix)[:3].max() < 2 * CELL
        np.testing.assert_allclose(wind.window["background"], (1, 0, 0))
        np.testing.assert_allclose(np.diag(wind.to_world)[:3] * wind.window["domain_shape"], 100)
        fastest = np.unravel_index(wind.velocity[..., 2].argmax(), wind.velocity.shape[:3])
        assert np.linalg.norm((matrix @ [*fastest, 1])[:3] - (0.5, 0, 1)) < 1.2
        assert wind.velocity[..., 2].max() > 0.6 * gas.view(2).max() > 0.3

    def test_it_stops_clearly_when_it_outgrows_the_memory(self, monkeypatch):
        monkeypatch.setattr(resources, "available_memory", lambda: 8_000_000)
        rig = Rig(4 * BOX).run(4)
        with pytest.raises(ProcAnimError, match=r"spread so far .* 8 MB is free.* frames so far"):
            rig.run(200)


class TestExplosion:
    @staticmethod
    def rig(**settings):
        wall = Collider("box", pose((2.5, 0, 1), scale=(0.2, 2, 1)))
        charges = [
            explosion_rig.ball((0, 0, 1)),
            explosion_rig.ball((-6, 5, 1), time=0.5, strength=0.2),
        ]
        return explosion_rig.Rig(charges, [wall], (24, 24, 16), resolution=64, **settings)

    @pytest.mark.parametrize("count", [8000, 0])
    def test_it_is_the_fireball_of_the_full_box(self, volumes, count):
        found = []
        for adaptive in (False, True):
            rig = self.rig(adaptive=adaptive, particle_count=count, volume=True).run(30)
            grid = rig.solver.outputs()["volume"].grids["density"]
            centres = (np.argwhere(grid.values) + grid.first) @ grid.to_world[:3, :3].T
            found.append(bulk(centres + grid.to_world[:3, 3], grid.values[grid.values > 0]))
        assert rig.gas.domain.cells < rig.gas.domain.whole.cells / 2
        np.testing.assert_allclose(*found, rtol=0.05)

    def test_waiting_fuel_stays_where_it_is_as_the_window_moves(self):
        rig = self.rig()
        ordered = (f["position"][np.argsort(f["id"])] for f in (rig.read(), rig.run(6).read()))
        first, later = (positions[positions[:, 0] < -5] for positions in ordered)
        np.testing.assert_allclose(first.mean(axis=0), (-6, 5, 1), atol=0.05)
        np.testing.assert_allclose(later, first, atol=1e-4)

    def test_resuming_gives_the_same_bits(self):
        unbroken, resumed = self.rig().run(9), self.rig()
        resumed.solver.restore(unbroken.solver.state())
        resumed.frame = unbroken.frame
        assert_same(resumed.run(8).solver.state(), unbroken.run(8).solver.state())

    def test_only_a_lasting_sample_of_points_is_written_beside_a_volume(self, volumes):
        def rig(**settings):
            return explosion_rig.Rig(particle_count=60_000, upres=1, **settings)

        sampled, every = rig(volume=True), rig(volume=True, all_points=True)
        before, whole = sampled.read()["id"], every.read()["id"]
        assert len(whole) == len(rig(volume=False).read()["id"]) == 60_000
        assert 4000 < len(before) < 20_000
        after = sampled.run(2).read()["id"]
        np.testing.assert_array_equal(np.sort(after[after < 60_000]), np.sort(before))


class TestTrail:
    def test_a_slanted_trail_goes_on_in_pieces_and_looks_like_one(self, volumes):
        cut, one = Rig(SKY, flight, smoke=6), Rig(SKY, flight, smoke=6)
        one.solver._divides = False
        cut.run(32), one.run(32)
        assert len(cut.solver.clouds.pieces) >= 2
        assert cut.work < 0.75 * one.work
        grids = [rig.solver.outputs()["volume"].grids["density"] for rig in (cut, one)]
        np.testing.assert_array_equal(grids[0].to_world, grids[1].to_world)
        # The smoke in each metre of height: no gap and no double at a seam.
        layers = [dense(g, (300,) * 3).sum(axis=(0, 1)).reshape(-1, 10).sum(1) for g in grids]
        assert layers[0].sum() == pytest.approx(layers[1].sum(), rel=0.01)
        np.testing.assert_allclose(layers[0][3:13], layers[1][3:13], rtol=0.12)

    def test_resuming_gives_the_same_bits(self):
        post = Collider("box", pose(np.add(flight(0.2), (0, 0, 1)), scale=0.3))
        unbroken, resumed = (Rig(SKY, flight, [post]) for _ in range(2))
        assert unbroken.run(17).solver.clouds.pieces[0].gas.grid["has_solids"]
        resumed.solver.restore(unbroken.solver.state())
        resumed.frame = unbroken.frame
        assert_same(resumed.run(12).solver.state(), unbroken.run(12).solver.state())
        assert len(resumed.solver.clouds.pieces) == 2

    def test_pieces_that_have_faded_are_dropped(self):
        rig = Rig(SKY, flight, smoke_life=0.2, cooling=50)
        counts = [len(rig.run(1).solver.clouds.pieces) for _ in range(44)]
        assert max(counts) < np.diff(counts).clip(0).sum()

    def test_joined_pieces_add_their_smoke_and_mix_their_colours(self):
        random, shape = np.random.default_rng(0), (12, 12, 12)
        windows = [WHOLE.window(np.full(3, n), np.full(3, n + 6)) for n in (0, 2, 4, 6)]
        pieces = []
        for each in windows:
            smoke = random.random((6, 6, 6), np.float32) * (random.random((6, 6, 6)) > 0.3)
            color = random.random((6, 6, 6, 3), np.float32) * (smoke > 0)[..., None]
            values = {"density": smoke, "flame": smoke**2, "color": color}
            own = {n: Voxels(v, (0, 0, 0), each.voxels_to_world(CELL)) for n, v in values.items()}
            pieces.append(joining.rebased(own, each))
        smoke, flame, color = (np.array([dense(p[n], shape) for p in pieces]) for n in values)
        found = {n: dense(grid, shape) for n, grid in joining.joined(pieces, windows).items()}
        np.testing.assert_allclose(found["density"], smoke.sum(axis=0), atol=1e-6)
        np.testing.assert_array_equal(found["flame"], flame.max(axis=0))
        mixed = (color * smoke[..., None]).sum(axis=0)
        np.testing.assert_allclose(found["color"] * found["density"][..., None], mixed, atol=1e-5)


class TestSides:
    def test_no_smoke_shows_at_the_sides_of_a_window(self, volumes):
        rig = Rig(4 * BOX, wind=(2, 0, 0), smoke=10)
        for _ in range(12):
            grid = rig.run(4).solver.outputs()["volume"].grids["density"]
            low, high = window.box_of(rig.solver.gas.domain)
            assert (np.subtract(grid.first, low)[:2] >= 2).all()
            assert (high - grid.first - grid.values.shape >= 2).all()

    def test_thick_smoke_ends_gradually_and_unevenly_under_the_top(self):
        values = np.full((60, 60, 97), 20, np.float32)
        dissolve(Voxels(values, (100, 70, 0), WHOLE.voxels_to_world(CELL)), WHOLE, 0.06, 0)
        assert (values[..., :55] == 20).all()
        assert not values[..., -1].any()
        opaque, clear = ((values > density).sum(axis=2) for density in (3, 0.1))
        assert (clear - opaque).min() >= 6
        assert np.ptp(opaque) >= 3
