"""Springs, rods and solids against closed forms."""

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError, ProcAnimError
from support.emitter_rig import WEIGHTLESS, ball_mesh, cube_mesh, pose, transformed
from support.springs_rig import COTTON, Rig, Shape, chain, of_triangles, sheet, together

G = 9.81
INTEGRATORS = ["euler", "symplectic", "midpoint", "rk4", "xpbd"]
SHAPES = {
    "edges": sheet(5),
    "cloth": sheet(5),
    "all_pairs": of_triangles(*cube_mesh()),
    "solid": of_triangles(*ball_mesh(40)),
    "strands": chain([(np.cos(a), np.sin(a), a / 4) for a in np.linspace(0, 5, 12)]),
}
each_integrator = pytest.mark.parametrize("integrator", INTEGRATORS)
each_topology = pytest.mark.parametrize("topology", SHAPES)


def down(count, length=1.0):
    return chain(np.outer(np.linspace(0, length, count), (0, 0, -1)))


def volume(shape, position):
    return np.linalg.det(position[shape.triangles] - position.mean(axis=0)).sum() / 6


def oscillator(t, k=50, c=0.8, m=1):
    """Return the drop of a mass that is let go at its spring's rest length."""
    decay = c / (2 * m)
    rate = np.sqrt(k / m - decay**2)
    swing = np.exp(-decay * t) * (np.cos(rate * t) + decay / rate * np.sin(rate * t))
    return m * G / k * (1 - swing)


def hung(integrator, **more):
    settings = {"topology": "edges", "stiffness": 50, "damping": 0.8, "mass": 2}
    return Rig(down(2), pins=[0], integrator=integrator, **settings | more)


@each_integrator
def test_one_mass_is_a_damped_oscillator(integrator):
    drop = -1 - hung(integrator).frames(72)[:, 1, 2]
    tolerance = 1e-5 if integrator in ("midpoint", "rk4") else 1.5e-3
    np.testing.assert_allclose(drop, oscillator(np.arange(1, 73) / 24), atol=tolerance)


@pytest.mark.parametrize(("integrator", "order"), [*zip(INTEGRATORS, (1, 1, 2, 4, 1), strict=True)])
def test_each_integrator_converges_at_its_order(integrator, order):
    def error(substeps):
        drop = -1 - hung(integrator, substeps=substeps, fps=6).frames(6)[:, 1, 2]
        return np.abs(drop - oscillator(np.arange(1, 7) / 6)).max()

    coarse = {1: 128, 2: 8, 4: 2}[order]
    assert np.log2(error(coarse) / error(2 * coarse)) == pytest.approx(order, abs=0.25)


@each_integrator
def test_a_hanging_chain_stretches_by_hookes_law(integrator):
    settings = {"topology": "edges", "stiffness": 400, "damping": 1, "mass": 1.1, "drag": 15}
    position = Rig(down(11), pins=[0], integrator=integrator, **settings).run(72).position
    np.testing.assert_allclose(
        -np.diff(position[:, 2]) - 0.1, np.arange(10, 0, -1) * 0.1 * G / 400, rtol=0.01
    )


@each_integrator
@each_topology
def test_a_free_body_keeps_its_momentum(topology, integrator):
    settings = {"velocity": (1, -2, 0.5), "spin": (1, 2, 3), "stiffness": 200, "damping": 0.3}
    settings["pin_roots"] = False
    rig = Rig(SHAPES[topology], topology=topology, integrator=integrator, **settings, **WEIGHTLESS)
    mesh = rig.solver.members[0].body.mesh
    masses = rig.solver.members[0].body.masses[mesh.point_of_vertex, None]

    def momenta():
        return (masses * rig.velocity).sum(axis=0), (
            masses * np.cross(rig.position, rig.velocity)
        ).sum(axis=0)

    before, _ = momenta(), rig.run(24)
    assert np.abs(SHAPES[topology].strains(rig.position)).max() > 1e-4
    np.testing.assert_allclose(momenta()[0], (1, -2, 0.5), atol=1e-3)
    np.testing.assert_allclose(momenta()[1], before[1], atol=0.05)


@each_topology
@pytest.mark.parametrize("stiffness", [1, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("substeps", [0, 1])
def test_xpbd_stays_bounded_at_any_stiffness(topology, stiffness, substeps):
    rig = Rig(SHAPES[topology], pins=[0], topology=topology, stiffness=stiffness, substeps=substeps)
    assert np.abs(rig.frames(24)).max() < 10
    if stiffness > 1e5 and not substeps:
        assert np.abs(SHAPES[topology].strains(rig.position)).max() < 0.01


@pytest.mark.parametrize("integrator", INTEGRATORS[:4])
def test_too_few_forced_steps_are_named(integrator):
    with pytest.raises(ProcAnimError, match=r"at frame \d+ .*blew up.*Raise substeps from 1.*xpbd"):
        hung(integrator, stiffness=1e5, substeps=1).run(24)


def test_an_explicit_integrator_refuses_what_would_take_for_ever():
    with pytest.raises(InputError, match=r"euler would need .* Set integrator to xpbd"):
        hung("euler", stiffness=1e9, damping=0).run(1)


@pytest.mark.parametrize("count", [32, 96])
def test_cotton_hung_from_two_corners_hardly_stretches(count):
    shape = sheet(count)
    frames = Rig(shape, pins=[0, count - 1], **COTTON).frames(48)
    assert frames[-1, :, 2].min() < -1.5
    assert max(np.abs(shape.strains(position)).mean() for position in frames) < 0.02
    assert shape.strains(frames[-1]).max() < 0.6


def test_a_flat_sheet_that_is_squeezed_buckles():
    shape = sheet(12)

    def squeeze(t):
        return shape.points * (1 - min(t, 0.5), 1, 1)

    sides = np.abs(shape.points[:, 0]) > 0.99
    assert np.ptp(Rig(shape, pins=sides, bend=squeeze, **WEIGHTLESS).run(24).position[:, 2]) > 0.1


@pytest.mark.parametrize("count", [6, 21])
@pytest.mark.parametrize("quads", [True, False])
def test_cloths_stiffness_is_that_of_the_material(count, quads):
    shape = sheet(count, size=1, quads=quads)
    settings = {"stiffness": 100, "shear": 0, "gravity": (0, G, 0), "drag": 30}
    position = Rig(shape, pins=list(range(count)), **settings).run(48).position
    assert position[-count:, 1].mean() - 0.5 == pytest.approx(G / 200, rel=0.03 if quads else 0.6)


@pytest.mark.parametrize("count", [11, 21])
def test_a_sheet_droops_as_its_bend_length_says(count):
    shape = sheet(count, size=0.2)
    settings = {"bend_length": 0.2, "drag": 20, "stiffness": 1e7, "substeps": 1000}
    tip = Rig(shape, pins=list(range(2 * count)), **settings).run(48).position[-count:, 2].mean()
    free = 0.2 - 0.1 / (count - 1)
    assert -tip == pytest.approx(free**4 / (8 * 0.2**3), rel=0.15)


def test_a_mostly_pinned_sheet_bends_as_under_an_explicit_integrator():
    def tip(integrator):
        shape, denim = (
            sheet(21, size=0.2),
            {"area_density": 0.45, "bend_length": 0.065, "drag": 0.2},
        )
        rig = Rig(
            shape, pins=shape.points[:, 0] < 0.005, integrator=integrator, bend_damping=0, **denim
        )
        return rig.run(24).position[230, 2]

    assert tip("xpbd") == pytest.approx(tip("symplectic"), rel=0.1)


class TestStrands:
    @pytest.mark.parametrize(
        ("count", "integrator"), [(6, "symplectic"), (6, "xpbd"), (16, "xpbd"), (200, "xpbd")]
    )
    def test_a_level_strand_sags_as_a_cantilever(self, count, integrator):
        shape = chain(np.outer(np.linspace(0, 1, count), (1, 0, 0)))
        settings = {"stiffness": 1e5, "drag": 10, "integrator": integrator}
        tip = Rig(shape, topology="strands", hold=1.2, **settings).run(48).position[-1]
        assert -tip[2] == pytest.approx(1 / (8 * 1.2**3), rel=0.1)

    @pytest.mark.parametrize("count", [12, 150])
    def test_a_curl_follows_its_root_and_keeps_its_shape(self, count):
        def turn(t):
            return pose((min(t, 1), 0, 0), np.array([1, 2, 0.5]) * min(t, 1))

        shape = chain([(np.cos(a), np.sin(a), a / 4) for a in np.linspace(0, 5, count)])
        order = np.append(0, 1 + np.random.default_rng(0).permutation(count - 1))
        shape.points, shape.edges = shape.points[order], np.argsort(order)[shape.edges]
        rig = Rig(shape, topology="strands", matrix=turn, hold=2, drag=10, **WEIGHTLESS).run(120)
        np.testing.assert_allclose(rig.position, transformed(turn(1), shape.points), atol=0.01)

    def test_each_strand_hangs_from_its_own_root(self):
        shape = together(*(chain(np.linspace((0, y, 0), (1, y, 0), 9)) for y in (0, 1)))
        position = Rig(shape, topology="strands", hold=0, drag=5, stiffness=1e5).run(96).position
        np.testing.assert_allclose(position[[8, 17]], [(0, 0, -1), (0, 1, -1)], atol=0.01)


class TestSolid:
    def test_it_keeps_its_volume_and_sags_alike_at_any_resolution(self):
        def sag(count):
            shape = of_triangles(*ball_mesh(count))
            settings = {"topology": "solid", "stiffness": 12, "damping": 1, "drag": 3}
            rig = Rig(shape, pins=shape.points[:, 2] > 0.5, **settings)
            volumes = [volume(shape, position) for position in rig.frames(48)]
            np.testing.assert_allclose(volumes, volume(shape, shape.points), rtol=0.005)
            return shape.points[:, 2].min() - rig.position[:, 2].min()

        assert 0.1 < sag(200) == pytest.approx(sag(1000), rel=0.15)

    def test_an_open_mesh_is_refused(self):
        with pytest.raises(InputError, match="not closed"):
            Rig(sheet(3), topology="solid")


class TestPins:
    def test_they_follow_a_deforming_mesh_under_any_transform(self):
        shape, matrix = sheet(6), lambda t: pose((t, 0, 9), (t, 0.3, 0), (1, -2, 1))

        def bend(t):
            return shape.points + np.array([0, 0, t])

        position = Rig(shape, pins=[0, 5], matrix=matrix, bend=bend).run(12).position
        np.testing.assert_allclose(
            position[[0, 5]], transformed(matrix(0.5), bend(0.5))[[0, 5]], atol=1e-5
        )

    @pytest.mark.parametrize("integrator", ["rk4", "xpbd"])
    def test_a_weight_under_one_is_a_spring(self, integrator):
        weights = np.array([0.2, 0.5, 0.9])
        dots = Shape(np.eye(3), np.zeros((0, 2), int), np.zeros((0, 3), int))
        rig = Rig(dots, pins=weights, topology="edges", integrator=integrator).run(120)
        sag = np.eye(3)[:, 2] - rig.position[:, 2]
        np.testing.assert_allclose(sag, G / 100 * (1 - weights) / weights, rtol=0.01)

    @pytest.mark.parametrize("integrator", ["symplectic", "xpbd"])
    def test_a_limit_holds_each_vertex_near_the_animation(self, integrator):
        shape, matrix = sheet(8), lambda t: pose((3 * t * t, 0, 0))
        limits = np.linspace(0, 1, 64)
        rig = Rig(shape, limits=limits, limit_distance=0.3, matrix=matrix, integrator=integrator)
        away = np.linalg.norm(rig.run(24).position - transformed(matrix(1), shape.points), axis=1)
        assert (away <= 0.3 * limits + 1e-4).all()
        assert away.max() > 0.25


class TestForces:
    def test_a_level_sheet_falls_at_its_terminal_speed(self):
        rig = Rig(sheet(6), area_density=0.2, air_resistance=True).run(48)
        np.testing.assert_allclose(rig.velocity[:, 2], -np.sqrt(0.2 * G / (0.6 * 1.35)), rtol=0.01)

    def test_wind_lifts_a_tilted_sheet(self):
        rig = Rig(sheet(6), matrix=pose(turn=(0, 0.4, 0)), wind=(5, 0, 0), mass=1000, **WEIGHTLESS)
        force = rig.run(1).velocity.mean(axis=0) * 24 * 1000
        across = 0.6 * 25 * 4 * 1.3 * np.sin(0.4)
        np.testing.assert_allclose(
            force, (across * np.sin(0.4) + 3, 0, across * np.cos(0.4)), atol=0.2
        )

    @pytest.mark.parametrize("inside_out", [False, True])
    def test_pressure_swells_a_balloon_by_laplaces_law(self, inside_out):
        points, triangles = ball_mesh(400)
        shape = of_triangles(points, triangles[:, ::-1] if inside_out else triangles)
        position = Rig(shape, pressure=20, drag=20, damping=1, **WEIGHTLESS).run(24).position
        # Even triangles pull with 1.5 times the stiffness, when stretched both ways.
        assert np.linalg.norm(position, axis=1).mean() - 1 == pytest.approx(20 / 3000, rel=0.3)

    def test_it_floats_by_its_density(self):
        water = {"fluid_density": 1000, "density": 250, "fluid_drag": 20}
        position = Rig(down(41), topology="all_pairs", **water).run(144).position
        assert np.mean(position[:, 2] < 0) == pytest.approx(0.25, abs=0.03)

    def test_a_charged_body_circles(self):
        field = {"charge": 2, "mass": 0.5, "magnetic_field": (0, 0, 1.5), "velocity": (3, 0, 0)}
        path = Rig(sheet(3), **field, **WEIGHTLESS).frames(26).mean(axis=1)
        np.testing.assert_allclose(np.hypot(path[:, 0], path[:, 1] + 0.5), 0.5, rtol=0.01)

    def test_separate_parts_flock(self):
        centres = np.array([(0, 0, 0), (2, 0, 0), (0, 1, 0), (50, 0, 0)], float)
        shape = together(*(chain([c - 0.1, c + 0.1]) for c in centres))
        rules = {"flock_range": 5, "cohesion": 2, "avoidance": 3, "alignment": 0}
        found = Rig(shape, topology="edges", fps=240, **rules, **WEIGHTLESS).run(1).velocity * 240
        away = centres[0] - centres[1:3]
        expected = -2 * away.mean(axis=0) + 3 * (away / (away**2).sum(axis=1)[:, None]).sum(axis=0)
        np.testing.assert_allclose(found[[0, 1, 6]], [expected, expected, (0, 0, 0)], atol=0.01)


@each_topology
def test_an_untidy_mesh_bakes(topology):
    """A doubled vertex on an edge of no length, a fin, a sliver, and loose parts."""
    points, triangles = cube_mesh()
    a, b, _ = triangles[0]
    extra = [points[a], (3, 3, 3), (points[a] + points[b]) / 2]
    fins = [(a, b, 9), (8, b, 10)]
    shape = of_triangles(np.vstack([points, extra]), np.vstack([triangles, fins, np.fliplr(fins)]))
    shape.edges = np.vstack([shape.edges, (a, 8)])
    shape = together(shape, chain([(5, 0, 0), (6, 0, 0), (6, 0, 0)]), chain([(9, 9, 9)]))
    rig = Rig(shape, pins=[9], topology=topology, self_collision=True).run(24)
    assert np.abs(rig.position).max() < 12
    np.testing.assert_array_equal(rig.position[a], rig.position[8])
    assert topology == "all_pairs" or rig.position[-1, 2] == pytest.approx(9 - G / 2, abs=0.02)


def test_all_pairs_refuses_a_large_mesh():
    with pytest.raises(InputError, match=r"2,500 vertices by 3,123,750 springs.*topology to solid"):
        Rig(sheet(50), topology="all_pairs")
