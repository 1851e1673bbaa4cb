"""The explosion's solver: mass, heat and momentum must be conserved."""

import numpy as np
import pytest

from procanim_addon.core.cache import vdb
from procanim_addon.core.physics.fire import rows
from procanim_addon.core.physics.fire.model import AIR_DENSITY, AIR_HEAT_CAPACITY, FireModel
from procanim_addon.core.physics.gas.layout import HEAT
from procanim_addon.core.solvers.explosion import particle_rows
from procanim_addon.core.solvers.explosion.columns import FUEL, SOOT
from support.emitter_rig import Collider, cone_mesh, cube_mesh, grid_mesh, local, pose
from support.explosion_rig import DEFAULTS, SEALED, Charge, Rig, ball, jet
from support.gas_rig import divergence

STILL = {"gravity": (0, 0, 0), "swirl": 0, "cooling": 0}
INERT = {"ignition_temperature": 20_000, **STILL}


@pytest.fixture
def volumes(monkeypatch):
    """Pretend that OpenVDB is there. The grids are read before they would be written."""
    monkeypatch.setattr(vdb, "module_name", lambda: "openvdb")


def loose_fuel(fuel, **settings):
    """Return unlit particles in a wide ball, each with a velocity and heat of its own."""
    rig = Rig([ball((0, 0, 4), 1, by_heat=True)], fuel=fuel, **settings)
    rng, table = np.random.default_rng(0), rig.solver.fire.particles.table[:, :4000]
    table[particle_rows.STATE], table[particle_rows.FUSE] = particle_rows.FUEL, np.inf
    table[particle_rows.VELOCITY : particle_rows.VELOCITY + 3] = rng.normal(
        (9, -4, 2), 5, (4000, 3)
    ).T
    table[particle_rows.HEAT] = rng.uniform(0, 1000, 4000)
    return rig, FireModel(rig.settings).fuel_mass / 4000


def couple(rig, h):
    """Do the particles' part of a step, and return the gas that they made, in m³."""
    rig.solver.fire.burn(h, np.zeros(3))
    made = rig.gas.expansion.sum(dtype=float) * h * rig.gas.domain.cell**3
    rig.solver.fire.move(*np.eye(4)[None, None].repeat(2, axis=0))
    return made


def air_mass(rig):
    return AIR_DENSITY * rig.gas.domain.cell**3


def soot_and_fuel(rig, mass):
    """Return each particle's soot and fuel, in kg. Fuel holds the soot it has yet to give off."""
    table, count = rig.exact(), rig.settings["soot_count"]
    soot = table[particle_rows.STATE] == particle_rows.SOOT
    burnt = np.where(soot, 1, (1 - table[particle_rows.UNBURNT]) * count % 1) / count
    return mass * burnt * rig.settings["soot_yield"], mass * table[particle_rows.UNBURNT] * ~soot


def heat_held(rig, mass):
    held = (
        sum(soot_and_fuel(rig, mass))
        @ rig.exact()[particle_rows.HEAT]
        * rig.settings["heat_capacity"]
    )
    return held + rig.gas.view(HEAT).sum(dtype=float) * air_mass(rig) * AIR_HEAT_CAPACITY


@pytest.mark.parametrize("fuel", [0.1, 20], ids=["light", "heavy"])
class TestCoupling:
    @pytest.mark.parametrize("h", [1e-3, 0.04, 0.2])
    def test_drag_conserves_momentum(self, fuel, h):
        rig, mass = loose_fuel(fuel, **INERT)
        before = rig.exact()[particle_rows.VELOCITY : particle_rows.VELOCITY + 3]
        couple(rig, h)
        after = rig.exact()[particle_rows.VELOCITY : particle_rows.VELOCITY + 3]
        given = np.array([rig.gas.view(axis).sum(dtype=float) for axis in range(3)]) * air_mass(rig)
        np.testing.assert_allclose(given, mass * (before - after).sum(axis=1), rtol=1e-4)
        assert given[0] > 0.01 * mass * before[0].sum()
        assert np.sum(after**2) < np.sum(before**2)

    @pytest.mark.parametrize("h", [1e-3, 0.04, 1000])
    def test_heat_is_conserved_and_never_overshoots(self, fuel, h):
        rig, mass = loose_fuel(fuel, **INERT, **SEALED)
        before, spread = heat_held(rig, mass), rig.exact()[particle_rows.HEAT].std()
        couple(rig, h)
        assert heat_held(rig, mass) == pytest.approx(before, rel=1e-5)
        assert rig.exact()[particle_rows.HEAT].std() < 0.99 * spread
        for heat in (rig.exact()[particle_rows.HEAT], rig.gas.view(HEAT)):
            assert 0 <= heat.min() < heat.max() <= 1000


def test_a_lone_grain_slows_and_cools_as_its_equations_say():
    settings = {"grain_radius": 0.001, "grain_drag": 2, "heat_exchange": 5000}
    rig, _ = loose_fuel(1e-5, **INERT, **settings)
    before = rig.exact()
    for _ in range(100):
        couple(rig, 0.001)
    grain = 4 / 3 * np.pi * 0.001**3 * 800
    speeds = [np.linalg.norm(table[3:6], axis=0) for table in (before, rig.exact())]
    np.testing.assert_allclose(1 / speeds[1], 1 / speeds[0] + 0.1 * 2 * 0.001**2 / grain, rtol=1e-3)
    decay = np.exp(-0.1 * 5000 * 0.001**2 / (grain * DEFAULTS["heat_capacity"]))
    np.testing.assert_allclose(
        rig.exact()[particle_rows.HEAT], before[particle_rows.HEAT] * decay, rtol=1e-3, atol=0.01
    )


class TestBurning:
    @pytest.mark.parametrize("h", [0.013, 0.3])
    @pytest.mark.parametrize("soot_count", [1, 3])
    def test_burnt_mass_accounts_for_heat_gas_and_soot(self, h, soot_count):
        rig, mass = loose_fuel(1, soot_count=soot_count, **STILL, **SEALED)
        start, gas, settings = heat_held(rig, mass), 0, rig.settings
        for _ in range(round(1.5 / h)):
            gas += couple(rig, h)
            soot, fuel = soot_and_fuel(rig, mass)
            burnt = 4000 * mass - fuel.sum()
            assert gas == pytest.approx(burnt * settings["gas_yield"], rel=1e-3)
            assert soot.sum() == pytest.approx(burnt * settings["soot_yield"], rel=1e-3)
            made = heat_held(rig, mass) - start
            assert made == pytest.approx(burnt * settings["heat_yield"] * 1e6, rel=1e-3)
        assert burnt > 3000 * mass
        assert np.sum(rig.read()["kind"] == SOOT) > 3000 * soot_count

    def test_the_grid_alone_keeps_account_of_its_fuel(self):
        rig = Rig(particle_count=0, smoke_life=1e5, resolution=32)
        for frames in (1, 5, 12):
            rig.run(frames)
            burnt = rig.gas.view(rows.SMOKE).sum() / FireModel(rig.settings).extinction
            held = [rig.gas.view(rows.FUEL).sum(), burnt]
            assert sum(held) * 0.25**3 == pytest.approx(FireModel(rig.settings).fuel_mass, rel=0.01)
        assert held[1] > 2 * held[0]

    def test_only_what_was_hot_enough_burns_and_at_a_fixed_rate(self):
        rig, _ = loose_fuel(1e-5, heat_yield=0, soot_count=0, burn_time=2, **STILL)
        hot = rig.exact()[particle_rows.HEAT] >= 700 - 293
        for _ in range(10):
            couple(rig, 0.05)
        assert rig.exact()[particle_rows.HEAT].max() < 1
        burn_time = FireModel(rig.settings).burn_time
        np.testing.assert_allclose(
            rig.exact()[particle_rows.UNBURNT], 1 - hot * 0.5 / burn_time, atol=1e-5
        )

    @pytest.mark.parametrize(
        "colliders", [[], [Collider("box", pose((0.5, 0, 1), scale=(0.3, 2, 1)))]]
    )
    def test_all_the_gas_that_is_made_leaves_by_the_open_sides(self, colliders):
        rig, flows = (
            Rig([ball((0, 0, 1))], colliders, fps=48, substeps=1, burn_time=0.1, **STILL),
            [],
        )
        for _ in range(36):
            flows.append(divergence(rig.run(1).gas).sum() * rig.gas.domain.cell**3 / 48)
        model = FireModel(rig.settings)
        made = model.blast_volume + model.fuel_mass * rig.settings["gas_yield"]
        assert sum(flows) == pytest.approx(made, rel=0.01)

    def test_a_detonation_peaks_dips_below_zero_and_settles(self):
        rig = Rig(fps=96, substeps=1, gas_yield=0, **STILL)
        flows = np.array([divergence(rig.run(1).gas).sum() for _ in range(48)])
        assert flows.argmax() < 4 < flows.argmin() < 20
        assert -0.2 * flows.max() < flows.min() < -0.02 * flows.max()
        assert abs(flows[-1]) < 1e-3 * flows.max()


class TestCharges:
    def test_fuel_fills_its_charges_by_their_strength(self):
        cone = Charge(pose((2, 0, 3), (1, 0, 0), (0.5, 1, 1)), cone_mesh(), values={"strength": 3})
        first = Rig([ball((-2, 0, 2), 0.5), cone]).read()
        assert (set(first["kind"]), set(first["temperature"])) == ({FUEL}, {293})
        left = first["position"][:, 0] < 0
        assert (left.sum(), len(left)) == (1000, 4000)
        radii = np.linalg.norm(first["position"][left] - (-2, 0, 2), axis=1)
        assert (radii.max(), radii.mean()) == pytest.approx((0.5, 0.375), rel=0.02)
        x, y, z = local(cone.matrix, first["position"][~left]).T
        assert (np.hypot(x, y) < (z + 1) / 2 + 1e-4).all()
        assert z.mean() == pytest.approx(0.5, abs=0.03)

    def test_a_charge_carries_its_fuel_until_its_own_time(self):
        thrown = Charge(
            lambda t: pose((-6 + 16 * t, 0, 2), (0, 0, 5 * t), 0.3), values={"time": 0.5}
        )
        rig = Rig([thrown]).run(12)
        waiting = rig.read()
        assert np.linalg.norm(waiting["position"] - (2, 0, 2), axis=1).max() < 0.31
        np.testing.assert_allclose(waiting["velocity"].mean(axis=0), (16, 0, 0), atol=0.1)
        assert (len(waiting["id"]), waiting["temperature"].max()) == (4000, 293)
        assert np.median(rig.run(1).read()["temperature"]) > 1000

    @pytest.mark.parametrize(
        "path",
        [
            lambda t: pose((0, 0, min(-3 + 12 * t, 2)), scale=0.3),
            lambda t: pose((min(-4 + 10 * t, 0), 0, 2), scale=0.3),
            lambda t: pose((0, 0, 2), scale=min(t, 0.3)),
        ],
        ids=["through the floor", "through a collider", "from no size"],
    )
    def test_fuel_arrives_with_its_charge(self, path):
        wall = Collider("box", pose((-2, 0, 2), scale=(0.6, 1, 1)))
        rig = Rig([Charge(path, values={"time": 1})], [wall])
        for _ in range(20):
            assert rig.run(1).read()["position"][:, 2].min(initial=0) >= 0
        radii = np.linalg.norm(rig.read()["position"] - (0, 0, 2), axis=1)
        assert (len(radii), radii.mean()) == (4000, pytest.approx(0.225, rel=0.02))
        assert not rig.read()["velocity"].any()

    @pytest.mark.parametrize("count", [4000, 0])
    def test_heat_sets_off_a_near_charge_and_not_a_far_one(self, count):
        charges = [ball((-2, 0, 1)), *(ball((x, 0, 1.3), 0.25, True) for x in (-1.1, 3))]
        rig = Rig(charges, particle_count=count, resolution=32).run(16)
        first, near, far = rig.solver.state()["fired"]
        assert first == 0 < near < 0.6
        assert far == np.inf

    @pytest.mark.parametrize("by_heat", [False, True])
    def test_a_jet_sprays_along_its_axis_for_its_duration(self, by_heat):
        spray = jet(
            (-3, 0, 2), (0, np.pi / 2, 0), by_heat=by_heat, time=0.25, duration=0.5, speed=12
        )
        rig = Rig([spray], soot_count=0, burn_time=9, resolution=32, **STILL)
        counts = [len(rig.run(6).read()["id"]) for _ in range(4)]
        assert counts == pytest.approx([0, 2000, 4000, 4000], abs=1)
        sprayed = rig.read()
        along, *aside = sprayed["position"].mean(axis=0) - (-3, 0, 2)
        assert along > 1 > 3 * np.abs(aside).max()
        assert (sprayed["temperature"].max() > 400) != by_heat

    def test_a_jets_particles_do_not_pile_up(self):
        rig = Rig([jet((0, 0, 1), speed=1, strength=0.05)], smoke_life=0.5, burn_time=0.1, **SEALED)
        early = len(rig.run(24).read()["id"])
        rig.run(72)
        assert rig.solver.fire.particles.count < 1.5 * early


class TestColliders:
    def test_no_particle_enters_a_solid(self):
        solids = {
            np.inf: Collider(cube_mesh(), pose((-0.7, 0, 1), (0.3, 0.2, 0), 0.5)),
            2: Collider("sphere", lambda t: pose((3 - 6 * t, 0.3, 2), scale=0.7)),
        }
        rig = Rig([ball((0, 0, 1), 0.5)], list(solids.values()), violence=2)
        closest = np.inf
        for _ in range(20):
            position = rig.read()["position"].astype(float)
            for norm, solid in solids.items():
                depth = np.linalg.norm(local(solid.at(rig.frame / 24), position), norm, axis=1)
                assert depth.min() > 1 - 1e-4
                closest = min(closest, depth.min())
            rig.run(1)
        assert closest < 1.01

    @pytest.mark.parametrize("shape", ["plane", grid_mesh()], ids=["plane", "mesh"])
    @pytest.mark.parametrize("substeps", [0, 1])
    def test_nothing_passes_a_wall_that_seals_the_domain(self, shape, substeps):
        wall = Collider(shape, pose((0.6, 0, 1), (0, 1.4, 0.2), 20))
        behind = ball((1.2, 0, 1), 0.2, by_heat=True, strength=1e-3)
        rig = Rig([ball((0, 0, 1)), behind], [wall], violence=3, substeps=substeps, resolution=32)
        for _ in range(16):
            beyond = local(wall.matrix, rig.run(1).read()["position"])[:, 2] > 0
            assert beyond.sum() == 4
        assert rig.solver.state()["fired"][1] == np.inf

    @pytest.mark.parametrize("height", [1.0, 1.1, 1.2])
    def test_smoke_does_not_cling_to_a_floor_that_lies_between_cells(self, height):
        floor = Collider("plane", pose((0, 0, height), scale=20), endless=True)
        rig = Rig([ball((0, 0, height + 0.35))], [floor], box=(10, 10, 10), resolution=32).run(48)
        assert np.mean(rig.read()["position"][:, 2] < height + 0.16) < 0.03

    @pytest.mark.parametrize("count", [4000, 0])
    def test_a_small_charge_on_a_collider_goes_off(self, count):
        floor = Collider("plane", pose((0, 0, 1.1), scale=20), endless=True)
        small = ball((0, 0, 1.15), 0.05)
        rig = Rig([small], [floor], box=(10, 10, 10), resolution=32, particle_count=count).run(12)
        assert np.sum(rig.gas.view(HEAT) > 500) * (10 / 32) ** 3 > 3

    @pytest.mark.parametrize("lowered", [False, True])
    def test_nothing_is_left_in_a_collider_that_meets_a_closed_side(self, lowered):
        press = Collider("box", lambda t: pose((0, 0, max(5 - 8 * t, 1)), scale=(2, 2, 1)))
        solid = press if lowered else Collider("box", pose((0, 0, 0.05), scale=(5, 5, 0.05)))
        rig = Rig([ball((0, 0, 1.5 if lowered else 0.1))], [solid])
        for _ in range(5):
            position = local(solid.at(rig.frame / 24), rig.read()["position"])
            assert len(position) > 500
            assert np.abs(position).max(axis=1).min() > 1 - 1e-3
            rig.run(4)

    def test_a_closed_box_keeps_every_particle(self):
        end = Rig([ball((0, 0, 0.1))], box=(2, 2, 3), violence=3, **SEALED).run(60).read()
        assert (len(end["id"]), len(set(end["id"])), set(end["kind"])) == (8000, 8000, {SOOT})
        assert (np.abs(end["position"] - (0, 0, 1.5)) <= (1, 1, 1.5)).all()


def bulk(rig):
    """Return the height and the width of the cloud."""
    position = rig.read()["position"]
    return position[:, 2].mean(), position[:, :2].std(axis=0).mean()


class TestTheEffect:
    def test_a_preview_has_the_size_and_timing_of_the_final(self):
        preview, final = Rig(resolution=24), Rig(resolution=80, particle_count=30_000)
        for frames in (3, 9, 12):
            assert bulk(preview.run(frames)) == pytest.approx(bulk(final.run(frames)), rel=0.2)

    def test_size_is_the_fireballs_width_at_any_scale(self):
        small, large = (
            Rig(resolution=32).run(10),
            Rig(resolution=32, size=12, box=(32,) * 3, fps=12),
        )
        np.testing.assert_allclose(bulk(large.run(10)), 4 * np.array(bulk(small)), rtol=0.02)
        low, high = np.percentile(small.read()["position"][:, :2], (0.5, 99.5), axis=0)
        assert (high - low).mean() == pytest.approx(3, rel=0.25)

    def test_fire_rises_against_gravity_in_a_turned_domain(self):
        domain = pose((0, 0, 4), (1, 0.4, 2), 4)
        rig = Rig([ball((0, 0, 3))], domain=domain, open_bottom=True, resolution=32).run(20)
        now = rig.read()
        *aside, up = now["position"].mean(axis=0) - (0, 0, 3)
        assert up > 0.8 > 2 * np.abs(aside).max()
        *aside, up = now["velocity"].mean(axis=0)
        assert up > 4 * np.abs(aside).max()

    def test_velocity_is_how_particles_move(self):
        rig = Rig(fps=96).run(40)
        before, after = rig.read(), rig.run(1).read()
        _, early, late = np.intersect1d(before["id"], after["id"], return_indices=True)
        moved = (after["position"][late] - before["position"][early]) * 96
        assert np.median(np.abs(moved - after["velocity"][late])) < 0.01 < np.median(np.abs(moved))


def voxel_positions(voxels):
    indices = np.indices(voxels.values.shape[:3]).reshape(3, -1).T + voxels.first
    return indices @ voxels.to_world[:3, :3].T + voxels.to_world[:3, 3]


@pytest.mark.usefixtures("volumes")
class TestVolume:
    @pytest.mark.parametrize("upres", [1, 4])
    def test_it_holds_the_particles_soot_where_they_are(self, upres):
        domain = pose((10, 0, 4), (0, 0, 0.7), 4)
        rig = Rig([ball((10.5, 0, 3))], domain=domain, volume=True, upres=upres).run(12)
        density, model = rig.solver.outputs()["volume"].grids["density"], FireModel(rig.settings)
        soot = soot_and_fuel(rig, model.fuel_mass / 4000)[0] / rig.settings["soot_yield"]
        total = density.values.sum(dtype=float) * (8 / 24 / upres) ** 3
        assert total == pytest.approx(soot.sum() * model.extinction, rel=0.01)
        centre = np.average(voxel_positions(density), axis=0, weights=density.values.ravel())
        np.testing.assert_allclose(centre, np.average(rig.read()["position"], 0, soot), atol=0.01)

    @pytest.mark.parametrize("count", [4000, 0])
    def test_fire_turns_to_smoke_that_fades_before_an_open_side(self, count):
        rig = Rig(volume=True, volume_velocity=True, particle_count=count, box=(6, 6, 6))
        early = rig.run(4).solver.outputs()["volume"].grids
        assert 0.5 < early["flame"].values.max() <= 1
        assert early["temperature"].values.max() > 1800
        late = rig.run(44).solver.outputs()["volume"].grids
        assert late["flame"].values.sum() < 0.05 * early["flame"].values.sum()
        height, density = voxel_positions(late["density"])[:, 2], late["density"].values.ravel()
        assert height[density > 0].max() < 5.85
        unfaded = Rig(volume=True, particle_count=count, box=(6, 6, 6), fade=0).run(48)
        whole = unfaded.solver.outputs()["volume"].grids["density"]
        level, thick = voxel_positions(whole)[:, 2], whole.values.ravel()
        assert density[height > 5.55].sum() < 0.5 * thick[level > 5.55].sum()
        assert density[height < 5].sum() > 0.7 * thick[level < 5].sum()
        velocity = late["velocity"].values.reshape(-1, 3)
        kept = velocity.any(axis=1)
        positions, velocity = voxel_positions(late["velocity"])[kept], velocity[kept]
        cell, voxel = (np.linalg.det(late[name].to_world) for name in ("velocity", "density"))
        assert len(velocity) * cell > np.count_nonzero(density) * voxel
        np.testing.assert_allclose(
            velocity, rig.gas.velocity(np.add(positions, (3, 3, 0)).T).T, atol=1e-3
        )

    def test_the_grid_alone_makes_about_the_same_fireball(self):
        def cloud(count):
            rig = Rig(volume=True, particle_count=count, resolution=48).run(20)
            density = rig.solver.outputs()["volume"].grids["density"]
            positions, weights = voxel_positions(density), density.values.ravel()
            width = np.sqrt(np.trace(np.cov(positions[:, :2].T, aweights=weights)))
            return positions[weights > 2, 2].max(), width

        assert cloud(0) == pytest.approx(cloud(10_000), rel=0.25)


@pytest.mark.parametrize("count", [3000, 0])
def test_a_restored_solver_goes_on_bit_for_bit(count, volumes):
    def scene():
        charges = [ball((0, 0, 1)), ball((1, 0, 1.5), by_heat=True), jet((-2, 0, 1), time=0.05)]
        paddle = Collider(cube_mesh(), lambda t: pose((min(9 * t, 2) - 1, 1, 2), scale=0.5))
        return Rig(charges, [paddle], particle_count=count, volume=True, wind=(1, 0, 0))

    for cut in (1, 7):
        whole, resumed = scene().run(cut), scene()
        resumed.solver.restore(whole.solver.state())
        resumed.frame = cut
        ends = [rig.run(5).solver.outputs() for rig in (whole, resumed)]
        assert ends[0]["points"].tobytes() == ends[1]["points"].tobytes()
        np.testing.assert_array_equal(*(end["volume"].grids["density"].values for end in ends))
