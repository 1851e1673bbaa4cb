"""Bounces, rest and tightness, against closed forms and plain geometry."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull, cKDTree

from support.emitter_rig import (
    WEIGHTLESS,
    Collider,
    Rig,
    ball_mesh,
    cone_mesh,
    cube_mesh,
    grid_mesh,
    joined_cubes,
    local,
    pose,
    transformed,
    unit,
)

G = 9.81
SHEAR = np.array([[1, 0.4, 0.3, 0], [0, 1, -0.2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
POSES = {
    "plain": pose(),
    "rotated": pose((1, -2, 3), (0.4, 1.1, -0.7), 1.5),
    "uneven": pose((1, -2, 3), (0.4, 1.1, -0.7), (0.6, 1.7, 2.5)),
    "mirrored": pose((1, -2, 3), (0.4, 1.1, -0.7), (-0.6, 1.7, 1.2)),
    "sheared": SHEAR @ pose((1, -2, 3), (0.4, 1.1, -0.7), (0.6, 1.7, 1.2)),
}
FLOORS = {"plane": "plane", "two triangles": grid_mesh(), "fine mesh": grid_mesh(60)}
THIN = {"plane": "plane", "box": "box", "cylinder": "cylinder", "sphere": "sphere"}
THIN |= {"box mesh": cube_mesh(), "fine sheet": grid_mesh(30)}
CLOSED = {"box": "box", "sphere": "sphere", "cylinder": "cylinder"}
CLOSED |= {"box mesh": cube_mesh(), "ball mesh": ball_mesh()}


def each(table):
    return pytest.mark.parametrize("shape", table.values(), ids=table)


def random(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def gauge(shape, points):
    """Return a measure that is under 1 inside a unit shape, and over 1 outside."""
    if not isinstance(shape, str):
        planes = ConvexHull(shape[0]).equations
        return (points @ (planes[:, :3] / -planes[:, 3:]).T).max(axis=1)
    if shape == "cylinder":
        return np.maximum(np.hypot(*points[:, :2].T), np.abs(points[:, 2]))
    return np.linalg.norm(points, np.inf if shape == "box" else 2, axis=1)


def check_bounce(shape, matrix, points, normals, radius, container=False):
    """Shoot spheres to touch `points`, where the true normals are known, between two frames."""
    along = unit(np.cross(normals, random(len(points), 3)))
    velocity, when = 0.8 * along - 3 * normals, 0.029
    centres = points + normals * radius
    collider = Collider(shape, matrix, restitution=0.6, container=container)
    rig = Rig.of(centres - velocity * when, velocity, [collider], radius=radius, **WEIGHTLESS)
    position, after = rig.run(1).exact()
    expected = 0.8 * along + 0.6 * 3 * normals
    np.testing.assert_allclose(after, expected, atol=0.02)
    np.testing.assert_allclose(position, centres + expected * (1 / 24 - when), atol=5e-4)


@pytest.mark.parametrize("radius", [0, 0.08])
@pytest.mark.parametrize("matrix", POSES.values(), ids=POSES)
class TestNormals:
    angles = np.linspace(0, 6.2, 40)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])

    def normals(self, matrix, own):
        return unit(own @ np.linalg.inv(matrix[:3, :3]))

    @pytest.mark.parametrize("container", [False, True])
    @pytest.mark.parametrize("part", ["wall", "top", "bottom"])
    def test_cylinder(self, matrix, radius, part, container):
        up = np.array([0, 0, -1.0 if part == "bottom" else 1.0])
        points, own = 0.4 * self.ring + up, 0 * self.ring + up
        if part == "wall":
            points, own = self.ring + np.outer(0.5 * random(40), up), self.ring
        normals = self.normals(matrix, own) * (-1 if container else 1)
        check_bounce("cylinder", matrix, transformed(matrix, points), normals, radius, container)

    @pytest.mark.parametrize("container", [False, True])
    def test_sphere(self, matrix, radius, container):
        points = unit(random(3, 60).T)
        normals = self.normals(matrix, points) * (-1 if container else 1)
        check_bounce("sphere", matrix, transformed(matrix, points), normals, radius, container)

    @each({"box": "box", "mesh": cube_mesh()})
    def test_box(self, matrix, radius, shape):
        own = np.repeat(np.vstack([np.eye(3), -np.eye(3)]), 8, axis=0)
        points = transformed(matrix, np.where(own, own, 0.9 * random(48, 3)))
        check_bounce(shape, matrix, points, self.normals(matrix, own), radius)


@pytest.mark.parametrize("name", ["plain", "rotated", "uneven", "mirrored"])
@pytest.mark.parametrize("end", [1, -1])
def test_a_cylinders_rim_has_its_own_normal(name, end):
    matrix, ring, up = POSES[name], TestNormals.ring, np.array([[0.0, 0, end]])
    wall, cap = (unit(own @ np.linalg.inv(matrix[:3, :3])) for own in (ring, up))
    share = np.linspace(0.15, 0.85, len(ring))[:, None]
    normals = unit(wall * share + cap * (1 - share))
    check_bounce("cylinder", matrix, transformed(matrix, ring + up), normals, radius=0.08)


@each({"box": "box", "mesh": cube_mesh()})
def test_edges_and_corners_have_their_own_normals(shape):
    points = np.array([[1, 1, 0.3], [1, -0.2, -1], [1, 1, 1], [-1, 1, -1]], float)
    normals = unit(np.array([[1, 2, 0], [3, 0, -1], [1, 2, 3], [-2, 1, -1]], float))
    check_bounce(shape, pose(), points, normals, radius=0.1)


@each(FLOORS)
class TestOnAFloor:
    def floor(self, shape, turn=(0, 0, 0), **options):
        return [Collider(shape, pose(turn=turn, scale=10), **options)]

    @pytest.mark.parametrize("fps", [24, 60])
    def test_bounces_between_frames_follow_the_closed_form(self, shape, fps):
        floor = self.floor(shape, restitution=0.7)
        rig = Rig.of((0, 0, 1.1), (0.5, 0.2, 0), floor, radius=0.1, integrator="midpoint", fps=fps)
        speed = np.sqrt(2 * G) * 0.7 ** np.arange(9)
        starts = np.sqrt(2 / G) + np.cumsum(2 * speed / G) - 2 * speed / G - 2 * speed[0] / G
        for position in rig.frames(2 * fps):
            hop = np.searchsorted(starts, rig.seconds) - 1
            t = rig.seconds - starts[hop]
            expected = 0.5 * rig.seconds, 0.2 * rig.seconds, 0.1 + speed[hop] * t - G * t * t / 2
            np.testing.assert_allclose(position[0], expected, atol=1e-3)

    @pytest.mark.parametrize("integrator", ["euler", "symplectic", "midpoint", "rk4"])
    def test_resting_particles_lie_still(self, shape, integrator):
        floor = self.floor(shape, (0.2, 0.1, 0), friction=0.6)
        start = np.add(random(500, 3), (0, 0, 1.5))
        rig = Rig.of(start, random(3), floor, radius=0.02, drag=0.1, integrator=integrator).run(96)
        position, velocity = rig.exact()
        assert np.abs(velocity).max() == 0
        np.testing.assert_array_equal(rig.run(48).exact().positions, position)
        np.testing.assert_allclose(local(floor[0].matrix, position)[:, 2] * 10, 0.02, atol=2e-4)

    def test_friction_stops_a_slide_where_coulomb_says(self, shape):
        rig = Rig.of((0, 0, 0.1), (3, 4, 0), self.floor(shape, friction=0.4), radius=0.1).run(48)
        distance = 25 / (2 * 0.4 * G)
        np.testing.assert_allclose(
            rig.exact().positions[0], (0.6 * distance, 0.8 * distance, 0.1), atol=2e-3
        )

    def test_a_steep_slope_lets_go(self, shape):
        floor = self.floor(shape, (0, 0.5, 0), friction=0.3)
        position = Rig.of((0, 0, 0), (0, 0, 0), floor).run(24).exact().positions
        expected = G * (np.sin(0.5) - 0.3 * np.cos(0.5)) / 2
        assert np.linalg.norm(position) == pytest.approx(expected, rel=2e-3)

    def test_friction_at_a_bounce_is_in_proportion_to_the_impulse(self, shape):
        floor = self.floor(shape, restitution=0.5, friction=0.2)
        rig = Rig.of((0, 0, 0.1), [(3, 0, -4), (1, 0, -4)], floor, **WEIGHTLESS).run(1)
        np.testing.assert_allclose(rig.exact().velocities, [(1.8, 0, 2), (0, 0, 2)], atol=1e-4)

    def test_a_moving_floor_throws(self, shape):
        lift = Collider(shape, lambda t: pose((0, 0, 2 * t), scale=10), restitution=0.5)
        position, velocity = Rig.of((0.3, 0.1, 1), (0, 0, -1), [lift], **WEIGHTLESS).run(12).exact()
        np.testing.assert_allclose(velocity[0], (0, 0, 3.5), atol=1e-3)
        assert position[0, 2] == pytest.approx(2 / 3 + 3.5 / 6, abs=1e-3)

    def test_a_turntable_carries_what_rests_on_it(self, shape):
        table = Collider(shape, lambda t: pose(turn=(0, 0, t), scale=3), friction=1)
        rig = Rig.of((1, 0, 0.05), (0, 1, 0), [table], radius=0.05).run(48)
        np.testing.assert_allclose(
            rig.exact().positions[0], (np.cos(2), np.sin(2), 0.05), atol=5e-3
        )

    def test_it_has_edges_and_an_underside(self, shape):
        start, velocity = [(10.5, 0, 1), (0, 1, -1)], [(0, 0, -4), (0, 0, 4)]
        position = (
            Rig.of(start, velocity, self.floor(shape), **WEIGHTLESS).run(12).exact().positions
        )
        np.testing.assert_allclose(position[:, 2], (-1, -0.5), atol=1e-3)

    def test_born_on_it(self, shape):
        floor = self.floor(shape, (0.3, 0.2, 0))
        rig = Rig(floor, burst=3000, rate=1000, normal_speed=2)
        for position in rig.frames(12):
            assert local(floor[0].matrix, position)[:, 2].min() > 0

    def test_stick(self, shape):
        def spin(t):
            return pose((t, 0, 0), (2 * max(t - 0.25, 0), 0, 0), 3)

        start = random(50, 3) * (1, 1, 0) + (0, 0, 1)
        rig = Rig.of(start, (1, 0, -5), [Collider(shape, spin, stick=True)], radius=0.05).run(48)
        held = local(spin(2), rig.exact().positions) * 3
        np.testing.assert_allclose(held, start * (1, 1, 0.05), atol=2e-3)

    def test_kill(self, shape):
        start = [(0, 0, 1), (11, 0, 1), (0, 0, 3)]
        rig = Rig.of(start, (0, 0, -4), self.floor(shape, kill=True), **WEIGHTLESS)
        assert rig.run(12).read()["id"].tolist() == [1, 2]


def test_an_endless_plane_has_no_edge_and_no_underside():
    floor = [Collider("plane", pose(), endless=True)]
    position = (
        Rig.of([(500, 0, 1), (0, 0, -3)], (0, 0, 0), floor, radius=0.1).run(72).exact().positions
    )
    np.testing.assert_allclose(position[:, 2], 0.1, atol=0.005)


@each({"sphere": "sphere", "mesh": ball_mesh(3000)})
def test_sliding_in_a_bowl_keeps_a_pendulums_period(shape):
    bowl = [Collider(shape, pose(), restitution=0, container=True)]
    rig = Rig.of(0.99 * np.array([np.sin(0.4), 0, -np.cos(0.4)]), (0, 0, 0), bowl, radius=0.005)
    x = np.array([position[0, 0] for position in rig.frames(30)])
    assert x.argmin() + 1 == pytest.approx(24 * np.pi * np.sqrt(1 / G) * 1.01, abs=1)
    assert -x.min() == pytest.approx(np.sin(0.4), rel=0.1)


class TestTight:
    """Nothing gets through."""

    @pytest.mark.parametrize("radius", [0, 0.02])
    @pytest.mark.parametrize("who_moves", ["particles", "collider"])
    @each(THIN)
    def test_a_centimetre_at_200_metres_a_second(self, shape, who_moves, radius):
        tilt = pose(turn=(0.5, -0.3, 0.2))
        normal, speed = tilt[:3, 2], 200 * (who_moves == "collider")
        wall = Collider(
            shape, lambda t: pose(normal * speed * t) @ tilt @ pose(scale=(3, 3, 0.005))
        )
        start = transformed(tilt, random(100_000, 3) * (1.5, 1.5, 10) + (0, 0, 10.1))
        velocity = normal * (speed - 200) + random(100_000, 3)
        rig = Rig.of(start, velocity, [wall], radius=radius, **WEIGHTLESS).run(4)
        position, velocity = rig.exact()
        assert len(position) == 100_000
        assert (position @ normal).min() > speed * rig.seconds
        np.testing.assert_allclose(velocity @ normal, speed + 100, atol=3)

    @pytest.mark.parametrize("substeps", [0, 1])
    @pytest.mark.parametrize(("restitution", "friction", "radius"), [(0, 0, 0), (0.9, 0.5, 0.02)])
    @each(CLOSED)
    def test_a_spinning_container(self, shape, restitution, friction, radius, substeps):
        def spin(t):
            return pose((np.sin(3 * t), 0, 0), np.array([6, 8, 3]) * t, (1, 1.4, 0.7))

        drum = Collider(shape, spin, restitution, friction, container=True)
        velocity = random(3000, 3) * np.geomspace(0.1, 100, 3000)[:, None]
        rig = Rig.of(0.3 * random(3000, 3), velocity, [drum], radius=radius, substeps=substeps)
        for position in rig.frames(36):
            assert len(position) == 3000
            assert gauge(shape, local(spin(rig.seconds), position)).max() < 1

    @each({"box": cube_mesh(), "ball": ball_mesh()})
    def test_a_container_spun_by_its_vertices(self, shape):
        """As by an armature."""

        def spin(t):
            return pose((np.sin(3 * t), 0, 0), np.array([3, 4, 2]) * t, (1, 1.4, 0.7))

        drum = Collider(
            shape, pose(), 0, container=True, bend=lambda t: transformed(spin(t), shape[0])
        )
        velocity = random(3000, 3) * np.geomspace(0.1, 100, 3000)[:, None]
        rig = Rig.of(0.3 * random(3000, 3), velocity, [drum])
        for position in rig.frames(24):
            assert gauge(shape, local(spin(rig.seconds), position)).max() < 1

    @pytest.mark.parametrize(("rate", "radius"), [(0, 0), (0.5, 0.001), (2, 0.02)])
    def test_jammed_in_the_tip_of_a_cone(self, rate, radius):
        def spin(t):
            return pose((rate * t, 0, 0), (rate * t + 0.1, 0, 0), (0.3, 0.3, 1))

        cone = [Collider(cone_mesh(), spin, container=True)]
        rig = Rig(cone, burst=1000, normal_speed=1, radius=radius).run(72)
        assert gauge(cone_mesh(), local(spin(3), rig.read()["position"])).max() < 1

    @pytest.mark.parametrize("slope", [0.2, 0.4, 0.8])
    def test_particles_stop_rocking_in_a_crease(self, slope):
        walls = [
            Collider("plane", pose(turn=(0, s * slope, 0), scale=9), friction=0.1) for s in (1, -1)
        ]
        rig = Rig.of(np.add(0.3 * random(100, 3), (0, 0, 1)), (0, 0, 0), walls, radius=0.01).run(
            240
        )
        before = rig.exact().positions
        assert np.abs(rig.run(3).exact().positions - before).max() < 1e-4

    def test_a_spinning_container_of_six_thin_planes(self):
        def side(turn):
            return lambda t: pose(turn=np.array([3, 4, 2]) * t) @ pose(turn=turn) @ pose((0, 0, 1))

        tilts = (
            np.pi / 2 * np.array([(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0), (0, 1, 0), (0, 3, 0)])
        )
        walls = [Collider("plane", side(turn), friction=0.2) for turn in tilts]
        rig = Rig.of(0.5 * random(3000, 3), 20 * random(3000, 3), walls)
        for position in rig.frames(36):
            assert np.abs(local(pose(turn=np.array([3, 4, 2]) * rig.seconds), position)).max() < 1

    @pytest.mark.parametrize("radius", [0, 0.02])
    def test_a_container_that_deforms(self, radius):
        points, triangles = ball_mesh()

        def bend(t):
            return points * (1 + 0.3 * np.sin(9 * t) * np.sin(3 * points[:, :1] + 5 * t))

        bag = Collider((points, triangles), pose(), friction=0.2, container=True, bend=bend)
        rig = Rig.of(0.3 * random(2000, 3), 30 * random(2000, 3), [bag], radius=radius)
        position = rig.run(30).exact().positions
        # The bag stays star-shaped, so a point's own direction finds the face that bounds it.
        inverses = np.linalg.inv(bend(rig.seconds)[triangles].transpose(0, 2, 1))
        weights = np.einsum("tij,nj->nti", inverses, position)
        assert np.where(weights.min(axis=2) > -1e-6, weights.sum(axis=2), 0).max() < 1

    @pytest.mark.parametrize("restitution", [0, 0.9])
    @pytest.mark.parametrize("opening", [0.05, 0.5, 1.3])
    @each(FLOORS)
    def test_where_two_colliders_meet(self, shape, opening, restitution):
        """A V, whose sides end on the line that they share."""
        lying = pose((3, 0, 0), scale=(3, 30, 1))
        tilts = [(0, side * opening - np.pi / 2, 0) for side in (-1, 1)]
        walls = [Collider(shape, pose(turn=turn) @ lying, restitution) for turn in tilts]
        start = random(3000, 3) * (0.02, 1, 0.2) + (0, 0, 1)
        velocity = (random(3000, 3) * (0.1, 0.01, 0) - (0, 0, 1)) * np.linspace(0, 5, 3000)[:, None]
        rig = Rig.of(start, velocity * (40 if restitution == 0 and opening < 1 else 1), walls)
        for position in rig.frames(48):
            assert (position[:, 2] * np.tan(opening) - np.abs(position[:, 0])).min() > 0
        if restitution == 0 and opening < 1:
            assert np.median(position[:, 2]) < 0.03

    @each(CLOSED)
    def test_under_a_collider_that_stands_on_the_floor(self, shape):
        colliders = [Collider("plane", pose(scale=200), 0), Collider(shape, pose((0, 0, 0.95)), 0)]
        start = unit(random(3000, 3) * (1, 1, 0)) * 3 + (0, 0, 0.05)
        rig = Rig.of(start, -start * np.geomspace(1, 60, 3000)[:, None], colliders)
        for position in rig.frames(12):
            assert position[:, 2].min() > 0
            assert gauge(shape, position - (0, 0, 0.95)).min() > 1

    @each(CLOSED)
    def test_a_press_does_not_push_particles_through_the_floor(self, shape):
        def press(t):
            return pose((0, 0, 1.6 - 1.6 * np.sin(np.pi * t) ** 2), (0.1, 0, 0))

        colliders = [Collider(shape, press), Collider(grid_mesh(4), pose(scale=500), friction=0.5)]
        rig = Rig.of(random(1000, 3) * (1, 1, 0), (0, 0, 0), colliders, radius=0.01)
        for position in rig.frames(24):
            assert position[:, 2].min() > 0
        assert gauge(shape, local(press(rig.seconds), position)).min() > 1

    def test_a_pit_of_three_planes_holds_particles_still(self):
        tilts = np.arange(3) * 2 * np.pi / 3
        walls = [
            Collider("plane", pose(turn=(0, 0, a)) @ pose(turn=(1.3, 0, 0), scale=5)) for a in tilts
        ]
        rig = Rig.of(0.05 * random(300, 3) + (0, 0, 1), (0, 0, 0), walls, radius=0.02).run(120)
        position = rig.exact().positions
        np.testing.assert_allclose(position, [(0, 0, 0.02 / np.cos(1.3))] * 300, atol=1e-3)
        assert np.abs(rig.run(24).exact().positions - position).max() < 1e-4


@each({"box": "box", "mesh": cube_mesh()})
def test_a_collider_that_cuts_to_another_position_sweeps_nothing(shape):
    box = [Collider(shape, lambda t: pose((50 if t > 0.124 else -50, 0, 0)))]
    position, velocity = (
        Rig.of([(0, 0, 0), (50, 0, 0.9)], (0, 0, 0), box, **WEIGHTLESS).run(6).exact()
    )
    np.testing.assert_allclose(position, [(0, 0, 0), (50, 0, 1)], atol=0.01)
    assert not velocity.any()


def test_born_inside_parts_that_overlap():
    source = pose((0.5, 0, 0), scale=(1.4, 0.9, 0.9))
    rig = Rig([Collider(joined_cubes(), pose())], source, cube_mesh(), source="volume", burst=500)
    position = rig.read()["position"]
    assert len(position) == 500
    assert gauge("box", (position - (0.5, 0, 0)) / (1.5, 1, 1)).min() > 0.999


@each(CLOSED)
class TestBornInside:
    def test_it_starts_on_the_nearest_surface_at_its_own_speed(self, shape):
        solid = [Collider(shape, pose())]
        free = Rig(mesh=cube_mesh(), matrix=pose(scale=1.2), source="volume", burst=4000).read()
        rig = Rig(solid, pose(scale=1.2), cube_mesh(), source="volume", burst=4000, radius=0.05)
        born = rig.read()
        assert len(born["id"]) == 4000
        assert not born["velocity"].any()
        assert gauge(shape, born["position"]).min() > 1.03
        directions = unit(random(40_000, 3))
        skin = cKDTree(directions / gauge(shape, directions)[:, None])
        moved = np.linalg.norm(born["position"] - free["position"], axis=1)
        assert (moved - skin.query(free["position"])[0]).max() < 0.11

    def test_never_out_through_the_floor(self, shape):
        colliders = [Collider(shape, pose((0, 0, 0.9))), Collider("plane", pose(scale=9))]
        low = pose((0, 0, 0.1), scale=(0.5, 0.5, 0.1))
        position = (
            Rig(colliders, low, cube_mesh(), source="volume", burst=2000).run(2).read()["position"]
        )
        assert len(position) == 2000
        assert position[:, 2].min() > 0
        assert gauge(shape, position - (0, 0, 0.9)).min() > 1

    def test_a_container_claims_only_what_comes_from_inside(self, shape):
        jars = [Collider(shape, pose((x, 0, 0)), container=True) for x in (0, 5)]
        rig = Rig(jars, pose(scale=1.2), cube_mesh(), source="volume", burst=2000).run(12)
        assert len(rig.read()["id"]) == 2000
        assert gauge(shape, rig.read()["position"]).max() < 1
        rain = Rig(jars, pose((0, 0, 3)), burst=500, normal_speed=0.5)
        assert min(gauge(shape, position).min() for position in rain.frames(24)) > 1

    def test_from_its_own_faces(self, shape):
        mesh = cube_mesh() if isinstance(shape, str) else shape
        solid = [Collider(shape, POSES["mirrored"])]
        rig = Rig(solid, POSES["mirrored"], mesh, source="faces", burst=3000).run(3)
        assert len(rig.read()["id"]) == 3000
        assert gauge(shape, local(POSES["mirrored"], rig.read()["position"])).min() > 1
