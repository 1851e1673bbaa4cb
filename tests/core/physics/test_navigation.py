"""The walkable grid and its fields, against closed forms and brute force."""

import math

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from procanim_addon.core.physics.ground import probe
from procanim_addon.core.physics.navigation import (
    building,
    clearance,
    crowding,
    marching,
    regions,
    scenery,
    storeys,
)
from support.route_rig import box, door_poses, from_box, heightfield, pose, shape, square

WALKER = scenery.Walker(0.25, 1.8, 0.4, math.tan(math.radians(40)))


class Scene:
    def __init__(self, *parts, half=10, ground=None, cell=None):
        ground = ground or scenery.level(np.zeros(3))
        lattice = building.lattice_over(np.array([[-half] * 2, [half] * 2], float), WALKER)
        if cell:
            count = int(2 * half / cell) + 2
            lattice = lattice._replace(cell=cell, nx=count, ny=count)
        self.floor = building.floor_of([ground], list(parts), WALKER)
        self.grid = building.build(lattice, scenery.joined([ground, *parts]), self.floor, WALKER)
        self.islands = storeys.islands(self.grid.links, self.grid.free)

    def field(self, goal, plain=False):
        area = scenery.sheet([goal], np.zeros((1, 3), np.int32))
        cost = marching.costs(self.grid)
        cost[np.isfinite(cost) & plain] = 1
        return marching.march(self.grid, cost, regions.locate(self.grid, self.islands, area))

    def length(self, start, goal, plain=False):
        return marching.routes_from(self.grid, self.field(goal, plain), [start])[0][0]

    def walk(self, start, goal):
        field, path = self.field(goal), [np.array(start, float)]
        while np.linalg.norm(path[-1] - goal) > 0.4:
            point = path[-1] + [*0.08 * marching.routes_from(self.grid, field, path[-1:])[1][0], 0]
            point[2] = probe.probe(self.floor, point, 0.4)[0]
            path.append(point)
            assert len(path) < 1500, f"stuck at {point}"
        return np.array(path)


def test_on_open_ground_routes_are_straight():
    scene, points = Scene(), np.random.default_rng(0).uniform(-9, 9, (500, 3)) * (1, 1, 0)
    lengths, directions = marching.routes_from(scene.grid, scene.field((1, 2, 0)), points)
    offsets = (1, 2) - points[:, :2]
    true = np.linalg.norm(offsets, axis=1)
    assert np.abs(lengths - true).max() < 0.12
    assert (directions * offsets / true[:, None]).sum(axis=1)[true > 0.5].min() > math.cos(0.07)


def test_the_way_round_a_pillar_is_two_tangents_and_an_arc():
    scene, reach = Scene(shape("cylinder", pose((0, 0, 1), (3, 3, 1)))), 3.25
    true = 2 * math.sqrt(64 - reach**2) + 2 * reach * math.asin(reach / 8)
    assert scene.length((-8, 0, 0), (8, 0, 0), plain=True) == pytest.approx(true, rel=0.02)
    berth = np.linalg.norm(scene.walk((-8, 0, 0), (8, 0, 0))[:, :2], axis=1).min() - 3
    assert 0.6 < berth < 1.4


def test_among_boxes_lengths_match_a_visibility_graph():
    random = np.random.default_rng(1)
    spots = [(x, y, 1) for x in (-5, 0, 5) for y in (-5, 0, 5)]
    poses = [pose(at, (random.uniform(1, 1.9), 0.3, 1), random.uniform(0, 3)) for at in spots]
    turns = np.linspace(0, math.tau, 16, endpoint=False)
    ring = 0.26 * np.c_[np.cos(turns), np.sin(turns)]
    corners = [(m @ (x, y, 0, 1))[:2] + ring for m in poses for x in (-1, 1) for y in (-1, 1)]
    points = np.vstack([[(-8, -7)], random.uniform(-8, 8, (60, 2)), *corners])
    points = points[np.min([from_box(points, m) for m in poses], axis=0) > 0.255]
    lengths = np.linalg.norm(points[:, None] - points, axis=2)
    a, b = np.nonzero(np.triu(lengths < 11))
    lines = (points[a] + np.linspace(0, 1, 24)[:, None, None] * (points[b] - points[a])).reshape(
        -1, 2
    )
    is_clear = (
        np.min([from_box(lines, m) for m in poses], axis=0).reshape(24, -1).min(axis=0) > 0.24
    )
    graph = np.zeros_like(lengths)
    graph[a[is_clear], b[is_clear]] = lengths[a, b][is_clear]
    true = dijkstra(graph, directed=False, indices=0)[1:40]
    scene = Scene(*(shape("box", m) for m in poses))
    field = scene.field((-8, -7, 0), plain=True)
    found = marching.routes_from(scene.grid, field, np.c_[points[1:40], np.zeros(39)])[0]
    # Fast marching is of the first order, and errs most behind corners.
    assert found == pytest.approx(true, rel=0.05)
    assert np.mean(found / true) < 1.025


@pytest.mark.parametrize("cell", [0.1, 0.35])
def test_clearance_is_the_signed_distance_from_boxes(cell):
    poses = [pose((-2, 0, 1), (1.5, 0.6, 1), 0.5), pose((2.5, 1, 1), (2, 0.04, 1), 2.0)]
    scene = Scene(*(shape("box", m) for m in poses), half=6, cell=cell)
    points = np.random.default_rng(2).uniform(-5, 5, (40_000, 3)) * (1, 1, 0)
    true = np.min([from_box(points, m) for m in poses], axis=0)
    found, away = clearance.from_walls(scene.grid, points)
    assert np.abs(found - true)[(true > 0.1) & (true < 3)].max() < 0.02
    assert np.abs(found - true)[true > 3].max() < 2 * cell
    assert np.mean(np.abs(found - true)[true < 0.1] < 0.02) > 0.98
    points[:, :2] += 0.02 * away
    gained = np.min([from_box(points, m) for m in poses], axis=0) - true
    assert np.mean(gained[true > 0.1] > 0.019) > 0.97


def test_sight_matches_brute_force():
    matrix = pose((0, 0, 1), (2, 0.01, 1), 0.7)
    scene = Scene(shape("box", matrix), half=8)
    a, b = np.random.default_rng(3).uniform(-7, 7, (2, 600, 3)) * (1, 1, 0)
    lines = a + np.linspace(0, 1, 200)[:, None, None] * (b - a)
    least = from_box(lines.reshape(-1, 3), matrix).reshape(200, -1).min(axis=0)
    seen = clearance.in_sight(scene.grid, a, b, 0.5)
    assert seen[least > 0.55].all()
    assert not seen[least < 0.15].any()
    assert (least < 0.15).sum() > 50


@pytest.mark.parametrize("turn", [0, 0.3, math.pi / 4])
@pytest.mark.parametrize(("width", "is_open"), [(1.2, True), (0.3, False)])
def test_at_the_cell_of_a_300_m_scene_a_door_is_open_and_a_slit_is_not(turn, width, is_open):
    large = building.lattice_over(np.array([[0, 0], [300, 300.0]]), WALKER)
    assert large.nx * large.ny < 1e6
    walls = [shape("box", m) for m in door_poses(width, 60, turn, thickness=0.6)]
    across = np.array([-5 * math.sin(turn), 5 * math.cos(turn), 0])
    length = Scene(*walls, cell=large.cell).length(across, -across)
    assert length == (pytest.approx(10, rel=0.08) if is_open else np.inf)


@pytest.mark.parametrize("cell", [0.1, 0.35, 2.0])
def test_a_single_face_never_leaks(cell):
    corners = [(-40, -13, 0), (40, 13, 0), (40, 13, 0.6), (-40, -13, 0.6)]
    face = scenery.sheet(corners, np.array([(0, 1, 2), (0, 2, 3)]))
    assert Scene(face, cell=cell).length((0, 6, 0), (0, -6, 0)) == np.inf


def test_memory_is_bounded_in_any_scene():
    for size in ((5e4, 5e4), (1e7, 10)):
        lattice = building.lattice_over(np.array([(0, 0), size]), WALKER)
        assert lattice.nx * lattice.ny < 1.6 * building.MAX_COLUMNS


@pytest.mark.parametrize(("lintel", "is_open"), [(2.1, True), (1.2, False)])
def test_a_building_of_one_mesh_is_entered_under_its_lintel(lintel, is_open):
    walls = [box((x, 0, 1.5), (0.1, 4, 1.5)) for x in (-4, 4)] + [box((0, 4, 1.5), (4, 0.1, 1.5))]
    front = [shape("box", pose((0, -4, 0)) @ m) for m in door_poses(1.2, 8)]
    over = [box((0, -4, (3 + lintel) / 2), (0.6, 0.05, (3 - lintel) / 2)), square((0, 0, 3), 4.1)]
    whole = scenery.joined([*walls, *front, *over, box((0, 0, 0), (4, 4, 0.15))])
    scene = Scene(scenery.mesh(whole.points, whole.triangles))
    if not is_open:
        assert scene.length((0, 8, 0), (2, 2, 0.15)) == np.inf
        return
    path = scene.walk((1, 8, 0), (2, 2, 0.15))
    doorway = path[np.abs(path[:, :2] - (0, -4)).max(axis=1) < 0.6]
    assert len(doorway)
    assert path[:, 2].max() == pytest.approx(0.15, abs=1e-3)


@pytest.mark.parametrize("cell", [0.1, 0.35])
def test_stairs_are_climbed_and_the_cliff_beside_them_is_not(cell):
    steps = [box((6, -3 + 0.28 * n, 0), (1, 0.14, 0.18 * (n + 1))) for n in range(11)]
    scene = Scene(box((0, 5, 0), (9, 5.06, 2.16)), *steps, cell=cell)
    path = scene.walk((-5, -2, 0), (-5, 2, 2.16))
    on_stairs = path[(path[:, 2] > 0.4) & (path[:, 2] < 2)]
    assert np.abs(on_stairs[:, 0] - 6).max() < 0.8
    assert np.abs(np.diff(path[:, 2])).max() < 0.4
    edge = clearance.from_walls(scene.grid, np.array([(-3, 0.24, 2.16), (-3, -0.16, 2.16)]))
    assert edge[0] == pytest.approx([0.3, -0.1], abs=0.03)
    assert edge[1][:, 1].min() > 0.99


def test_a_bridge_is_crossed_on_top_and_underneath():
    profile = [(-9, 0), (-3, 3), (3, 3), (9, 0)]
    points = [(x, y, z) for x, z in profile for y in (-0.7, 0.7)]
    deck = scenery.sheet(points, np.array([(n, n + 1, n + 2) for n in range(6)]))
    scene = Scene(deck, half=12, cell=0.35)
    assert scene.length((0, -6, 0), (0, 6, 0)) == pytest.approx(12, abs=0.3)
    path = scene.walk((0.5, 0, 0), (0, 0, 3))
    assert path[:, 0].max() > 8
    assert np.abs(path[path[:, 2] > 0.6, 1]).max() < 0.5


def test_routes_skirt_a_hill_and_keep_off_a_steep_one():
    def hill(height):
        return heightfield(lambda x, y: height * np.exp(-(x * x + y * y) / 9), 10)

    gentle = Scene(ground=hill(2.2), half=11)
    assert gentle.walk((-8, 0.1, 0), (8, 0, 0))[:, 2].max() < 0.8
    assert gentle.length((-8, 0, 0), (0, 0, 2.2)) == pytest.approx(8, abs=0.2)
    assert Scene(ground=hill(6), half=11).length((-8, 0, 0), (0, 0, 6)) == np.inf


def test_the_grounds_rim_is_a_drop():
    scene = Scene(ground=square((0, 0, 0), 4, 0.4), half=7, cell=0.35)
    points = np.random.default_rng(4).uniform(-5, 5, (4000, 3)) * (1, 1, 0)
    true = -from_box(points, pose((0, 0, 0), (4, 4, 1), 0.4))
    errors = np.abs(clearance.from_walls(scene.grid, points)[0] - true)[np.abs(true - 0.3) < 0.3]
    assert np.quantile(errors, 0.95) < 0.03
    assert errors.max() < 0.25


def test_density_adds_up_to_the_weights():
    grid = Scene().grid
    found = crowding.density(grid, np.array([(0, 0, 0), (3, 1, 0)]), np.array([1, 2]), 1.5)
    assert found.sum() * grid.lattice.cell**2 == pytest.approx(3, rel=0.01)
