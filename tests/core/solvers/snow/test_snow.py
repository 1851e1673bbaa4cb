"""The snow's solver, against what the weather does."""

import math

import numpy as np
import pytest

from support.emitter_rig import Collider, cube_mesh, grid_mesh, hull, local, pose
from support.snow_rig import Rig, block

#: At the default 2 cm/h, a second is then an hour.
HOUR = {"time_lapse": 3600.0}
NO_FLAKES = {"snowfall": 0.0}


def assert_balanced(frame):
    """Assert that the ledger adds up, and that its settled snow is that of the cells."""
    held = frame["airborne"] + frame["settled"] + frame["gone"]
    assert held == pytest.approx(frame["entered"], rel=1e-6)
    on_cells = frame["depth"][:, 3].sum(dtype=float) * frame["cell_area"]
    assert on_cells == pytest.approx(frame["settled"], rel=1e-5, abs=1e-9)
    assert frame["depth"][:, 3].min(initial=0) >= 0


def heights(rig, chosen):
    """Return the snow's top on some cells, as a grid with NaN for the rest; and their spacing."""
    x, y, z, depth = rig.cells()
    side, which = math.sqrt(rig.read()["cell_area"]), chosen(x, y, z)
    i, j = (np.rint((v - v.min()) / side).astype(int) for v in (x, y))
    grid = np.full((i.max() + 1, j.max() + 1), np.nan)
    grid[i[which], j[which]] = (z + depth)[which]
    return grid, side


def steepest(grid, side):
    straight = [np.diff(grid, axis=0), np.diff(grid, axis=1)]
    across = [grid[1:, 1:] - grid[:-1, :-1], grid[1:, :-1] - grid[:-1, 1:]]
    rises = [*straight, *(rise / math.sqrt(2) for rise in across)]
    return math.degrees(math.atan(max(np.nanmax(np.abs(rise)) for rise in rises) / side))


def wall(half=1.5):
    return block((-0.1, -half, -1), (0.1, half, 1))


class TestEntering:
    def test_the_air_is_full_from_the_start_and_stays_so(self):
        rig = Rig(snowfall=1.5, flake_count=4000)
        for frame in (rig.read(), rig.run(30).read()):
            assert len(frame["id"]) == pytest.approx(6000, rel=0.04)
            layers = np.histogram(frame["position"][:, 2], 4, (0, 2))[0]
            np.testing.assert_allclose(layers, 1500, rtol=0.08)
        assert not len(Rig(start_full=False).read()["id"])

    def test_each_side_lets_in_its_share_of_snowfall_times_n_dot_v(self):
        rig = Rig(size=(4, 3, 2), wind=(2, -1, 0), start_full=False, lift_speed=1e4, **HOUR)
        frame = rig.run(6).read()
        # Left, back and top: area times speed. Snow in the air is 2 cm/s over 1 m/s of its volume.
        flows = np.array([3 * 2 * 2, 4 * 2 * 1, 4 * 3 * 1])
        assert frame["entered"] == pytest.approx(0.02 * flows.sum() / 4, rel=2e-3)
        counts = np.bincount(frame["id"] % 8, minlength=8)
        np.testing.assert_allclose(counts[[0, 3, 5]] / counts.sum(), flows / flows.sum(), atol=0.02)
        assert not counts[[1, 2, 4]].any()

    def test_flakes_keep_their_ids_and_ride_the_wind_plus_their_fall(self):
        rig = Rig(wind=(1, 0.5, 0), fall_speed=0.7, fall_random=0, stickiness=1, fps=30)
        before, after = rig.read(), rig.run(15).read()
        assert len(np.unique(after["id"])) == len(after["id"])
        _, early, late = np.intersect1d(before["id"], after["id"], return_indices=True)
        assert len(early) > 10_000
        moved = after["position"][late] - before["position"][early]
        np.testing.assert_allclose(moved, np.tile((0.5, 0.25, -0.35), (len(late), 1)), atol=1e-3)
        assert np.abs(after["velocity"] - (1, 0.5, -0.7)).max() < 0.01

    def test_keyed_snowfall_stops_and_the_air_clears(self):
        frame = Rig(snowfall=lambda t: 2.0 * (t < 0.5), fall_speed=4).run(36).read()
        assert (len(frame["id"]), frame["gone"]) == (0, 0)
        assert frame["settled"] == pytest.approx(frame["entered"])

    def test_time_lapse_changes_the_depth_and_not_the_flakes(self):
        slow, fast = (Rig(time_lapse=lapse).run(6).read() for lapse in (100, 1000))
        np.testing.assert_array_equal(slow["position"][-9000:], fast["position"][-9000:])
        assert fast["settled"] == pytest.approx(10 * slow["settled"], rel=0.01)

    def test_closed_sides_keep_flakes_in_and_an_open_floor_lets_them_out(self):
        closed = dict.fromkeys(("open_left", "open_right", "open_front", "open_back"), False)
        frame = Rig(turbulence=0.2, **closed).run(24).read()
        assert frame["gone"] == 0
        assert np.abs(frame["position"][:, :2]).max() <= 2
        frame = Rig(open_bottom=True).run(12).read()
        assert (frame["settled"], len(frame["depth"])) == (0, 0)
        assert frame["gone"] > 0
        assert_balanced(frame)


class TestStillAir:
    @pytest.mark.parametrize("shape", ["box", "mesh", "sheet", "plane"])
    def test_an_even_sheet_with_none_under_a_roof(self, shape):
        low, high = (-1, -1.07, 0.9), (0.44, 0.5, 1.1)
        shapes = {"mesh": cube_mesh(), "sheet": grid_mesh(3)}
        rig = Rig([block(low, high, shapes.get(shape, shape))], **HOUR).run(48)
        x, y, z, depth = rig.cells()
        covered = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
        assert (z > 0.5).sum() == (covered & (z == 0)).sum() > 100
        assert depth[covered & (z == 0)].max() == 0
        # As it rises, the sheet also takes in the snow of the air that it replaces: 2% here.
        assert depth[~covered].mean() == pytest.approx(0.0408, rel=0.005)
        assert depth[~covered].std() < 0.015 * 0.04
        assert depth[z > 0.5].mean() == pytest.approx(0.0408, rel=0.03)
        assert_balanced(rig.read())

    @pytest.mark.parametrize("height", [-1e-7, 0, 1e-7, 0.3])
    def test_a_ground_collider_takes_the_place_of_the_floor(self, height):
        ground = Collider("plane", pose((0, 0, height)), endless=True)
        _, _, z, depth = Rig([ground], **HOUR).run(24).cells()
        assert len(z) == 32 * 32
        np.testing.assert_allclose(z, height, atol=1e-6)
        np.testing.assert_allclose(depth, 0.02, rtol=0.1)

    @pytest.mark.parametrize("shape", ["sphere", "cylinder", "box"])
    def test_cells_lie_on_the_upper_side_of_any_primitive(self, shape):
        matrix = pose((0.1, 0, 1), (0.5, 0.3, 0.2), np.array([0.9, 0.6, 0.4]))
        cells = Rig([Collider(shape, matrix)], **NO_FLAKES).read()["depth"]
        on_it = cells[cells[:, 2] > 0, :3]

        def size(points):
            x, y, z = np.abs(local(matrix, points)).T
            radius = np.hypot(x, y)
            sizes = {"sphere": np.hypot(radius, z), "cylinder": np.maximum(radius, z)}
            return sizes.get(shape, np.maximum(np.maximum(x, y), z))

        assert len(on_it) > 80
        np.testing.assert_allclose(size(on_it), 1, atol=2e-3)
        assert (size(np.add(on_it, (0, 0, 0.05))) > 1).all()

    @pytest.mark.parametrize("turn", [0.03, 0.77])
    def test_none_slides_through_a_steep_roof_that_is_askew_to_the_grid(self, turn):
        points, faces = hull(
            [(x, *yz) for x in (-1, 1) for yz in ((-1, -0.05), (1, -0.05), (0, 1.5))]
        )
        tent = Collider(
            (points, faces[(points[faces][..., 2] > 0).any(axis=1)]), pose(turn=(0, 0, turn))
        )
        x, y, z, depth = Rig([tent]).run(96).cells()
        along, across, _ = local(tent.matrix, np.column_stack([x, y, z])).T
        inside = (np.abs(along) < 0.9) & (np.abs(across) < 0.85) & (z < 0.01)
        assert inside.sum() > 100
        assert depth[inside].max() == 0 < depth.max()

    def test_turbulence_takes_nothing_from_the_snowfall(self):
        rig = Rig(turbulence=1.5).run(72)
        before = rig.cells()[3].mean()
        assert rig.run(96).cells()[3].mean() - before == pytest.approx(0.04, rel=0.1)

    def test_snow_melts_on_a_collider_that_kills(self):
        frame = Rig([block((-1, -1, -1), (1, 1, 0.5), kill=True)], **HOUR).run(24).read()
        assert frame["gone"] == pytest.approx(4 * 0.02, rel=0.05)
        assert frame["depth"][:, 2].max() == 0
        assert_balanced(frame)


class TestWind:
    def profile(self, rig):
        x, y, z, depth = rig.cells()
        return lambda a, b: depth[(x > a) & (x < b) & (np.abs(y) < 1) & (z == 0)].mean()

    def test_drifts_build_on_both_sides_of_a_wall(self):
        rig = Rig([wall()], (16, 8, 4), resolution=32, wind=(6, 0, 0), flake_count=4000, **HOUR)
        frame, (x, y, _, depth), between = rig.run(120).read(), rig.cells(), self.profile(rig)
        in_the_open = depth[np.abs(y) > 3].mean()
        assert between(-1, -0.2) > 2 * in_the_open
        assert between(0.2, 2) > 1.4 * in_the_open
        assert abs(x[depth.argmax()]) < 1
        assert frame["lifted"].any()
        assert_balanced(frame)
        for side in (lambda x, y, z: x < 0, lambda x, y, z: x > 0):
            assert steepest(*heights(rig, side)) <= 45.001

    def test_only_strong_wind_lifts_settled_snow(self):
        lying = {"start_depth": 0.1, **NO_FLAKES, **HOUR}
        gentle, strong = (Rig(wind=(speed, 0, 0), **lying).run(24).read() for speed in (3.9, 8))
        np.testing.assert_allclose(gentle["depth"][:, 3], 0.1)
        assert strong["settled"] < 0.7 * strong["entered"]
        assert strong["lifted"].all()
        assert len(strong["id"]) > 100
        assert_balanced(strong)

    def test_a_cell_keeps_its_share_of_what_lands(self):
        def settled(**settings):
            return Rig(erosion=0, stickiness=0.3, **settings).run(1).read()["settled"]

        assert settled(wind=(4, 0, 0)) / settled() == pytest.approx(0.3, rel=0.1)

    def test_snow_from_upwind_keeps_open_ground_covered(self):
        def depth(share):
            return Rig(wind=(6, 0, 0), blown_in=share, **HOUR).run(72).cells()[3].mean()

        assert depth(1) == pytest.approx(0.06, rel=0.4)
        assert depth(0) < 0.01

    @pytest.mark.parametrize("substeps", [0, 4])
    def test_a_gale_does_not_bury_open_ground(self, substeps):
        rig = Rig(size=(8, 8, 4), wind=(15, 0, 0), substeps=substeps, flake_count=3000).run(120)
        assert 0.5 < rig.cells()[3].mean() / 0.05 < 2

    def test_the_wind_sees_the_drifts(self):
        rig = Rig(wind=(2, 0, 0), start_depth=0.8, **NO_FLAKES).run(2)
        speeds = rig.solver.outputs()["wind"].velocity[..., 0]
        assert not speeds[:, :, :3].any()
        np.testing.assert_allclose(speeds[:, :, 3:], 2, rtol=0.05)

    @pytest.mark.parametrize("thin", [False, True])
    def test_nothing_gets_into_a_hut(self, thin):
        points, triangles = cube_mesh()
        floorless = points, triangles[points[triangles][:, :, 2].max(axis=1) > 0]
        matrix = pose((0, 0, 0.3), (0, 0, 0.4), 0.7)
        hut = Collider(floorless if thin else "box", matrix)
        rig = Rig([hut], wind=(7, 2, 0), turbulence=2, snowfall=10, flake_count=1000, **HOUR)
        for _ in range(12):
            assert np.abs(local(matrix, rig.run(4).read()["position"])).max(axis=1).min() > 0.999
        cells = rig.read()["depth"]
        within = np.abs(local(matrix, cells[:, :3])).max(axis=1) < 0.99
        assert within.any() == thin
        assert not cells[within, 3].any()
        assert cells[:, 3].max() > 0.3
        assert_balanced(rig.read())


class TestSliding:
    @pytest.mark.parametrize("degrees", [20, 45])
    def test_no_slope_stays_above_the_angle_of_repose(self, degrees):
        roof = block((-1, -1, 1.2), (1, 1, 1.3))
        rig = Rig([roof], repose=math.radians(degrees), time_lapse=100_000)
        for _ in range(3):
            rig.run(8)
            for level in (lambda x, y, z: z == 0, lambda x, y, z: z > 0):
                assert steepest(*heights(rig, level)) <= degrees + 1e-3
        assert steepest(*heights(rig, lambda x, y, z: z == 0)) > 0.9 * degrees
        assert_balanced(rig.read())

    def test_snow_slides_off_a_steep_roof_and_stays_on_a_gentle_one(self):
        def on_roof(rise):
            ridge = [(0, y, 0.5 + rise) for y in (-1, 1)]
            eaves = [(x, y, 0.5) for x in (-0.8, 0.8) for y in (-1, 1)]
            rig = Rig([Collider(hull(ridge + eaves), pose())], **HOUR).run(24)
            x, y, z, depth = rig.cells()
            assert rig.read()["settled"] == pytest.approx(16 * 0.02, rel=0.05)
            below = (np.abs(np.abs(x) - 0.85) < 0.1) & (np.abs(y) < 1) & (z == 0)
            return depth[z > 0].mean(), depth[below].max()

        assert on_roof(0.3) == pytest.approx((0.02, 0.02), rel=0.15)
        stays, heap = on_roof(1.3)
        assert stays < 0.002
        assert heap > 0.06

    def test_cohesion_stands_on_a_post(self):
        def cap(cohesion):
            post = block((0, 0, -1), (0.25, 0.25, 1.2))
            _, _, z, depth = Rig([post], start_depth=0.6, cohesion=cohesion, **NO_FLAKES).cells()
            return depth[z > 0].max()

        assert cap(0) == pytest.approx(0.125, rel=0.06)
        assert cap(0.3) == pytest.approx(0.425, rel=0.06)

    def test_a_thin_wall_holds_snow_back_until_it_is_overtopped(self):
        def beyond(height):
            screen = Collider(grid_mesh(), pose((0.01, 0, 0), (0, np.pi / 2, 0), (height, 3, 1)))
            roof = block((0, -3, 1.9), (3, 3, 1.95))
            x, _, z, depth = Rig([screen, roof], start_depth=0.5, **NO_FLAKES).cells()
            return depth[(x > 0) & (z == 0)].sum()

        assert beyond(1.5) == 0
        assert beyond(0.2) > 1

    def test_a_full_domain_overflows(self):
        frame = Rig(time_lapse=1e7).run(12).read()
        assert frame["depth"][:, 3].max() <= 2
        assert frame["gone"] > 0
        assert_balanced(frame)


class TestMovingColliders:
    STILL = {"start_depth": 0.05, "lift_speed": 1e4, "creep": 0, **NO_FLAKES}

    def test_snow_rides_on_a_collider(self):
        cart = Collider("box", lambda t: pose((t - 1, 0, 0.6 + t / 2), (0, 0, t), (0.5, 0.5, 0.1)))
        rig = Rig([cart], **self.STILL).run(24)
        x, _, z, depth = rig.cells()
        assert depth[z > 1].sum() * rig.read()["cell_area"] == pytest.approx(0.05, rel=0.15)
        assert np.average(x[z > 1], weights=depth[z > 1]) == pytest.approx(0, abs=0.15)
        assert_balanced(rig.read())

    def test_snow_rides_on_a_mesh_that_bends(self):
        points, triangles = grid_mesh(4)
        sheet = Collider(
            (points, triangles), pose((0, 0, 0.5)), bend=lambda t: points * (1, 1, 0) + (0, 0, t)
        )
        _, _, z, depth = Rig([sheet], **self.STILL).run(12).cells()
        np.testing.assert_allclose(z[z > 0], 1, atol=1e-5)
        np.testing.assert_allclose(depth[z > 0], 0.05, rtol=1e-4)

    def test_a_collider_that_tips_over_sheds_its_snow(self):
        tray = Collider("box", lambda t: pose((0, 0, 1), (0, 2 * t, 0), (0.5, 0.5, 0.05)))
        rig = Rig([tray], **self.STILL).run(18)
        _, _, z, depth = rig.cells()
        assert depth[z > 0].sum() < 0.1 * 0.05 * 64
        assert rig.read()["gone"] == 0
        assert_balanced(rig.read())

    def test_a_plough_pushes_nothing_into_a_hut(self):
        hut = Collider("box", pose((1, 0, 0.4), scale=(0.5, 0.8, 0.5)), container=True)
        plough = Collider("box", lambda t: pose((min(t - 1.5, 0), 0, 0.3), scale=(0.48, 0.6, 0.4)))
        x, y, z, depth = Rig([hut, plough], snowfall=0, start_depth=0.2).run(48).cells()
        assert depth[(np.abs(x - 1) < 0.5) & (np.abs(y) < 0.8) & (z < 0.1)].max() == 0

    def test_a_plough_leaves_a_track_and_loses_no_snow(self):
        plough = Collider("box", lambda t: pose((2 * t - 1.5, 0, 0), scale=(0.2, 0.5, 0.8)))
        rig = Rig([plough], **self.STILL).run(24)
        x, y, z, depth = rig.cells()
        assert not depth[(x < 0) & (x > -1.5) & (np.abs(y) < 0.2) & (z == 0)].any()
        assert depth.max() > 0.12
        assert rig.read()["gone"] == 0
        assert_balanced(rig.read())


@pytest.mark.one_bpy
class TestRepeatable:
    def test_a_restored_solver_goes_on_bit_for_bit(self):
        def rig():
            mover = Collider("sphere", lambda t: pose((min(t, 0.3), 1, 0.2), scale=0.4))
            return Rig([wall(0.8), mover], wind=(6, 1, 0), turbulence=1, time_lapse=40_000)

        whole, states = rig(), {}
        for frame in (4, 10):
            states[frame] = whole.run(frame - whole.frame).solver.state()
        expected = whole.run(4).solver.state()
        for frame, state in states.items():
            resumed = rig()
            resumed.solver.restore(state)
            resumed.frame = frame
            for name, array in resumed.run(14 - frame).solver.state().items():
                np.testing.assert_array_equal(array, expected[name], err_msg=name)

    @pytest.mark.parametrize("other", [{"fps": 8}, {"substeps": 3}, {"at": (1000, -1000, 1000)}])
    def test_drifts_do_not_depend_on_steps_or_position(self, other):
        def drifts(at=(0, 0, 0), fps=24, **settings):
            fence = block(np.add(at, (-0.1, -1, -1)), np.add(at, (0.1, 1, 0.6)))
            rig = Rig(
                [fence], (8, 4, 2), at, fps, wind=(5, 0, 0), flake_count=3000, **HOUR, **settings
            ).run(2 * fps)
            x, _, _, depth = rig.cells()
            return np.histogram(x - at[0], 4, (-4, 4), weights=depth)[0]

        np.testing.assert_allclose(drifts(**other), drifts(), rtol=0.1)
