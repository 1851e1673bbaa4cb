"""An explosion's shock on emitters, springs and flocks."""

import numpy as np
import pytest

from procanim_addon.core.physics.gas_wind.shock import Shock
from support import emitter_rig, explosion_rig, flock_rig, springs_rig
from support.contact_rig import ADDED, placed
from support.emitter_rig import WEIGHTLESS, Collider, cube_mesh, pose
from support.wind_rig import Blown

#: It leaves the origin 0.1 s in, and its air load is 400 kg/m².
SHOCK = Shock(frame=2.4, x=0, y=0, z=0, radius=2, speed=40, duration=0.2)
#: Too light to slow the air down.
DUST = {"mass": 1e-6, "radius": 0.01, **WEIGHTLESS}
FACING_X = (0, np.pi / 2, 0)


def air(distance):
    return 40 / (1 + np.square(distance) / 4) ** 0.75


@pytest.fixture
def hit(tmp_path):
    def hit(rig, shocks=(SHOCK,), **gas):
        Blown(rig, tmp_path, lambda *_: (0, 0, 0), shocks=shocks, **gas)
        return rig

    return hit


@pytest.fixture
def speeds(hit):
    """The speed at which dust is left, as a share of that in the open."""

    def speeds(positions, colliders):
        rig = hit(emitter_rig.Rig.of(positions, 0, colliders, **DUST)).run(5)
        found = np.linalg.norm(rig.exact().velocities, axis=1)
        return found / air(np.linalg.norm(positions, axis=1))

    return speeds


class TestParticles:
    @pytest.mark.parametrize(("fps", "substeps"), [(24, 0), (24, 7), (10, 1), (120, 0)])
    def test_each_flies_straight_out_from_when_the_front_arrives(self, hit, fps, substeps):
        starts = np.random.default_rng(0).normal(size=(200, 3)) * np.geomspace(1, 30, 200)[:, None]
        rig = emitter_rig.Rig.of(starts, 0, fps=fps, substeps=substeps, **DUST)
        hit(rig, clock=lambda frame: (frame * 24 / fps, 24 / fps))
        distances = np.linalg.norm(starts, axis=1, keepdims=True)
        velocities = starts / distances * air(distances)
        found = rig.run(fps).exact()
        np.testing.assert_allclose(found.velocities, velocities, atol=1e-3)
        flown = velocities * (1 - 0.1 - distances / 340)
        np.testing.assert_allclose(found.positions, starts + flown, atol=2e-3)

    @pytest.mark.parametrize("mass", [0.01, 10, 1e4])
    def test_a_heavy_one_takes_the_impulse_on_its_cross_section(self, hit, mass):
        rig = hit(emitter_rig.Rig.of((5, 0, 0), 0, mass=mass, radius=0.1, **WEIGHTLESS)).run(6)
        load = 400 * np.pi * 0.1**2
        assert rig.exact().velocities[0, 0] == pytest.approx(air(5) * load / (mass + load), 1e-4)

    def test_fast_ones_are_hit_once_and_later_ones_not_at_all(self, hit):
        starts = np.outer(np.linspace(5, 60, 100), (1, 0, 0))
        rig = hit(emitter_rig.Rig.of(starts, (150, 0, 0), substeps=5, **DUST)).run(20)
        gained = rig.exact().velocities[:, 0] - 150
        np.testing.assert_allclose(gained, air(starts[:, 0] + 15), atol=1e-3)
        steady = emitter_rig.Rig(matrix=pose((2, 0, 0)), rate=100.0, velocity=(0, 0, 0), **DUST)
        thrown = hit(steady).run(12).exact().velocities[:, 0] > 1
        assert thrown[:10].all()
        assert not thrown[11:].any()

    @pytest.mark.parametrize(
        ("clock", "gained"),
        [
            (lambda frame: ((frame - 5) / 2, 0.5), 0.5),
            (lambda frame: (frame % 8, 1), 3),
            (lambda frame: (frame + 9 * (frame > 1.1), 1), 0),
            (lambda frame: (20 - frame, -1), 0),
        ],
        ids=["late and slow", "looped", "cut past it", "backward"],
    )
    def test_it_follows_the_gas_as_that_plays(self, hit, clock, gained):
        rig = emitter_rig.Rig.of((5, 0, 0), 0, mass=400 * np.pi * 1e4, radius=1.0, **WEIGHTLESS)
        found = hit(rig, clock=clock).run(24).exact().velocities[0, 0]
        assert found * 1e4 == pytest.approx(gained * air(5), 1e-2)

    def test_shocks_add_up_and_strength_multiplies_them(self, hit):
        rig = emitter_rig.Rig.of((3, 0, 0), 0, gas_strength=2.0, **DUST)
        found = hit(rig, (SHOCK, SHOCK._replace(x=3, y=-4))).run(6).exact().velocities[0]
        np.testing.assert_allclose(found, [2 * air(3), 2 * air(4), 0], atol=1e-2)


class TestShadows:
    @pytest.mark.parametrize("shape", ["box", cube_mesh()], ids=["box", "mesh"])
    def test_a_wall_shelters_what_is_behind_it_with_a_soft_edge(self, speeds, shape):
        wall = Collider(shape, pose((4, -20, 0), scale=(0.01, 20, 20)))
        across = np.linspace(-1.5, 1.5, 31)
        found = speeds([(8, y, 0) for y in across] + [(2, -3, 0)], [wall])
        # Half-way to the wall, a ball of radius 1 casts a penumbra as wide as itself.
        np.testing.assert_allclose(found[:-1], np.clip((across + 1) / 2, 0, 1), atol=0.1)
        assert (found[0], *found[-2:]) == pytest.approx((0, 1, 1), abs=1e-3)

    def test_it_does_not_pass_a_wall_beside_the_charge(self, speeds):
        wall = Collider("plane", pose((0.3, 0, 0), FACING_X, 30))
        assert speeds([(5, 0, 0), (-5, 0, 0)], [wall]) == pytest.approx([0, 1], abs=1e-3)

    def test_the_ground_that_the_charge_lies_on_casts_none(self, speeds):
        for ground in (Collider("plane", pose(), endless=True), Collider("plane", pose(scale=30))):
            assert speeds([(9, 0, 0.02), (0, 3, 3)], [ground]) == pytest.approx([1, 1], abs=1e-3)

    def test_a_container_elsewhere_casts_none(self, speeds):
        tank = Collider("box", pose((0, 20, 0)), container=True)
        assert speeds([(5, 0, 0)], [tank]) == pytest.approx([1], abs=1e-3)


class TestSprings:
    @pytest.mark.parametrize(("fps", "mass"), [(24, 100.0), (24, 4000.0), (60, 4000.0)])
    def test_a_solid_takes_the_impulse_on_its_near_side(self, hit, fps, mass):
        points, triangles = emitter_rig.ball_mesh(120)
        ball = springs_rig.of_triangles(points * 0.5 + (20, 0, 0), triangles)
        settings = {"topology": "solid", "mass": mass, "stiffness": mass * 200, **WEIGHTLESS}
        rig = springs_rig.Rig(ball, fps=fps, air_density=0.0, **settings)
        hit(rig, clock=lambda frame: (frame * 24 / fps, 24 / fps)).run(fps // 2)
        load = 400 * np.pi / 4
        expected = [air(20) * load / (mass + load), 0, 0]
        np.testing.assert_allclose(rig.velocity.mean(axis=0), expected, atol=0.06 * expected[0])

    def test_a_light_sheet_goes_as_far_as_the_air(self, hit):
        shape = placed(springs_rig.sheet(6, 0.3), pose((20, 0, 0), FACING_X))
        rig = hit(springs_rig.Rig(shape, area_density=1e-4, stiffness=1.0, **WEIGHTLESS)).run(12)
        assert rig.position[:, 0].mean() - 20 == pytest.approx(air(20) * 0.2 / 2, 0.1)

    def test_hanging_cloth_flies_out_alike_at_any_frame_rate_and_stays_whole(self, hit):
        shape, reached = placed(springs_rig.sheet(21, 1.5), pose((3, 0, 0), FACING_X)), []
        for fps in (24, 60):
            pins = list(np.flatnonzero(shape.points[:, 2] > 0.74))
            rig = springs_rig.Rig(shape, pins=pins, fps=fps, stiffness=1000, **ADDED)
            hit(rig, clock=lambda frame, fps=fps: (frame * 24 / fps, 24 / fps))
            path = rig.frames(fps // 2)
            reached.append(path[..., 0].max() - 3)
            assert max(np.percentile(shape.strains(each), 99) for each in path) < 0.25
            assert np.abs(shape.strains(path[-1])).max() < 0.1
        assert reached[0] > 1
        assert reached[0] == pytest.approx(reached[1], 0.05)

    def test_a_rope_with_no_drag_is_thrown(self, hit):
        rope = springs_rig.chain([(5, y, 0) for y in np.linspace(-0.5, 0.5, 11)])
        rig = springs_rig.Rig(rope, topology="strands", pin_roots=False, mass=4.0, **WEIGHTLESS)
        # It presents 0.01 m², for a load as great as its mass.
        assert hit(rig).run(8).velocity[:, 0].mean() == pytest.approx(air(5) / 2, 0.15)


def test_boids_scatter_outward_and_the_nearer_go_further(hit):
    settings = {"count": 400, "max_force": 0.0, "spawn_speed": 0.0, "spawn_radius": 30.0}
    x, *_ = hit(flock_rig.Rig(**settings)).run(12)
    before, after = np.linalg.norm(x[[0, -1]], axis=2)
    assert (after > before).all()
    near, far = (after - before)[before < 12], (after - before)[before > 25]
    assert near.mean() > 2 * far.mean() > 0.5
    assert near.std() > 0.2 * near.mean()


@pytest.mark.parametrize("kind", ["emitter", "springs", "flock"])
def test_a_checkpoint_holds_a_front_that_is_on_its_way(hit, kind):
    def start():
        rig = {
            "emitter": lambda: emitter_rig.Rig(burst=20, spread=3.0, normal_speed=1.0, **DUST),
            "springs": lambda: springs_rig.Rig(springs_rig.sheet(5)),
            "flock": lambda: flock_rig.Rig(count=20),
        }[kind]()
        return hit(rig, [SHOCK._replace(z=-20, speed=400)])

    whole, resumed, unhit = start(), start(), start()
    whole.run(3)
    state = whole.solver.state()
    resumed.solver.restore(state)
    unhit.solver.restore({name: a for name, a in state.items() if not name.startswith("shock")})
    resumed.frame = unhit.frame = 3
    rigs = whole, resumed, unhit
    for rig in rigs:
        rig.run(3)
    first, second, third = (rig.solver.outputs()["points"].tobytes() for rig in rigs)
    assert first == second != third


class TestDetonations:
    def test_each_charge_sends_one_from_where_it_is_as_it_goes_off(self):
        def moving(seconds):
            return pose((8 * seconds - 1, 0, 2), scale=0.3)

        charges = [
            explosion_rig.Charge(moving, values={"time": 0.11, "strength": 8.0}),
            explosion_rig.ball((0.5, 0, 2), by_heat=True),
            explosion_rig.ball((3, 3, 7), by_heat=True),
            explosion_rig.jet((-3, -3, 1), strength=0.01),
        ]
        rig = explosion_rig.Rig(charges, resolution=16, particle_count=1000, size=2.0)
        assert not rig.run(2).solver.outputs()["wind"].shocks
        timed, heated = rig.run(5).solver.outputs()["wind"].shocks
        assert timed[:5] == pytest.approx((0.11 * 24, -0.12, 0, 2, 2))
        assert heated[1:5] == pytest.approx((0.5, 0, 2, 1))
        assert timed.frame < heated.frame < 7
        assert timed.speed == pytest.approx(heated.speed * 2**0.5)

    @pytest.mark.parametrize("setting", ["shock", "violence"])
    def test_there_may_be_none(self, setting):
        rig = explosion_rig.Rig(resolution=12, particle_count=200, **{setting: 0.0})
        assert not rig.run(1).solver.outputs()["wind"].shocks
