"""When, where and how particles are born, and the particles that they emit in turn."""

import numpy as np
import pytest
from scipy import stats

from procanim_addon.core.base import resources
from procanim_addon.core.base.errors import ProcAnimError
from procanim_addon.core.solvers.emitter import layout, solver
from support.emitter_rig import (
    WEIGHTLESS,
    Collider,
    Rig,
    cube_mesh,
    grid_mesh,
    joined_cubes,
    local,
    pose,
    transformed,
)

UNEVEN = pose((5, -2, 1), (0.4, 1.1, -0.7), (0.5, 2, -3))


def is_even(values, low=0, high=1):
    return stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-3


def born(count=20_000, **settings):
    return Rig(burst=count, **settings).read()


class TestWhen:
    @pytest.mark.parametrize("fps", [24, 29.97])
    def test_a_rate_spaces_births_evenly(self, fps):
        ages = Rig(rate=70, fps=fps).run(30).read()["age"]
        assert len(ages) == round(70 * 30 / fps)
        np.testing.assert_allclose(ages, 30 / fps - (np.arange(len(ages)) + 0.5) / 70, atol=4e-4)

    def test_a_keyed_rate_is_integrated(self):
        ages = Rig(rate=lambda t: 2000 * t).run(24).read()["age"]
        np.testing.assert_allclose(
            1 - ages[5:], np.sqrt((np.arange(5, 1000) + 0.5) / 1000), atol=1e-3
        )

    def test_delay_duration_and_repeated_bursts(self):
        rig = Rig(burst=3, burst_interval=0.25, delay=0.1, duration=0.75).run(24)
        np.testing.assert_allclose(rig.read()["age"], np.repeat([0.9, 0.65, 0.4], 3), atol=1e-3)
        assert len(Rig(rate=100, delay=0.1, duration=0.75).run(24).read()["id"]) == 75

    def test_a_burst_on_a_frame_shows_on_it_and_lives_its_lifetime(self):
        rig = Rig(burst=5, burst_interval=1, lifetime=0.5, substeps=7)
        counts = [len(rig.read()["id"]), *map(len, rig.frames(47))]
        assert counts == 2 * ([5] * 12 + [0] * 12)

    def test_ids_stay_with_their_particles_as_the_dead_are_cleared(self):
        rig = Rig(rate=3000, lifetime=0.3, lifetime_random=1, normal_speed=1, **WEIGHTLESS)
        early, late = rig.run(40).read(), rig.run(6).read()
        shared, before, after = np.intersect1d(early["id"], late["id"], return_indices=True)
        assert len(shared) > 100
        assert (np.diff(late["id"]) > 0).all()
        np.testing.assert_array_equal(early["velocity"][before], late["velocity"][after])
        assert rig.solver.state()["particles"].shape[1] < 1.5 * len(late["id"])

    def test_ids_go_on_past_what_a_float_holds(self):
        rig = Rig(rate=240)
        rig.solver.restore(rig.solver.state() | {"born": np.array(2**31 - 4)})
        assert rig.run(1).read()["id"].tolist() == list(range(2**31 - 4, 2**31 + 6))


class TestWhere:
    def test_a_fast_circling_source_leaves_an_even_curved_trail(self):
        def whirl(t):
            return pose((2 * np.cos(30 * t), 2 * np.sin(30 * t), 0))

        position = Rig(matrix=whirl, rate=5000, **WEIGHTLESS).run(5).read()["position"]
        np.testing.assert_allclose(np.linalg.norm(position, axis=1), 2, atol=1e-3)
        np.testing.assert_allclose(
            np.linalg.norm(np.diff(position, axis=0), axis=1), 0.012, rtol=0.01
        )

    def test_a_source_that_cuts_to_another_position_leaves_nothing_between(self):
        rig = Rig(matrix=lambda t: pose((9 * (t >= 0.125), 0, 0)), rate=5000, inherit_velocity=1)
        assert set(rig.run(6).read()["position"][:, 0]) == {0, 9}

    def test_each_vertex_in_turn(self):
        mesh = grid_mesh(5)
        position = born(72, source="vertices", mesh=mesh, matrix=UNEVEN)["position"]
        distances = np.linalg.norm(position[:, None] - transformed(UNEVEN, mesh[0]), axis=2)
        assert ((distances < 1e-5).sum(axis=0) == 2).all()

    def test_vertices_by_weight(self):
        position = born(source="vertices", mesh=grid_mesh(), weights=[0, 0.25, 0, 1])["position"]
        assert position[:, 0].min() == 1
        assert np.mean(position[:, 1] > 0) == pytest.approx(0.8, abs=0.01)

    def test_faces_evenly_by_their_area_in_the_world(self):
        own = local(UNEVEN, born(source="faces", mesh=cube_mesh(), matrix=UNEVEN)["position"])
        on = np.abs(np.abs(own) - 1) < 1e-5
        np.testing.assert_allclose(on.mean(axis=0), np.array([6, 1.5, 1]) / 8.5, atol=0.01)
        assert is_even(own[on[:, 0], 1], -1, 1)

    def test_weights_blend_across_a_face(self):
        position = born(source="faces", mesh=grid_mesh(), weights=[0, 1, 0, 1])["position"]
        assert is_even(((position[:, 0] + 1) / 2) ** 2)
        assert is_even(position[:, 1], -1, 1)

    def test_a_hollow_volume_is_filled_evenly(self):
        points, triangles = cube_mesh()
        mesh = np.vstack([points, points / 2]), np.vstack([triangles, triangles[:, ::-1] + 8])
        own = local(UNEVEN, born(source="volume", mesh=mesh, matrix=UNEVEN)["position"])
        assert is_even(np.abs(own).max(axis=1) ** 3, 1 / 8, 1)
        assert np.abs(own.mean(axis=0)).max() < 0.02

    @pytest.mark.parametrize("flipped", [[], [3]])
    def test_parts_that_overlap_are_filled_once_unless_a_face_is_flipped(self, flipped):
        points, triangles = joined_cubes()
        triangles[flipped] = triangles[flipped, ::-1]
        x = born(source="volume", mesh=(points, triangles))["position"][:, 0]
        assert is_even(x, -1, 2) == (not flipped)
        assert is_even(x[x > 1], 1, 2)

    def test_a_sheet_has_no_volume(self):
        points, triangles = grid_mesh()
        with pytest.raises(ProcAnimError, match=r"no volume.*set source to faces"):
            born(source="volume", mesh=(transformed(UNEVEN, points).astype("f4"), triangles))

    def test_a_deforming_volume_carries_its_births(self):
        mesh = cube_mesh()

        def swing(t):
            return transformed(pose((24 * t, 0, 0), (0, 0, 2 * t), 0.1), mesh[0])

        rig = Rig(
            mesh=mesh, bend=swing, source="volume", rate=2400, inherit_velocity=1, **WEIGHTLESS
        )
        found = rig.run(2).read()
        start = found["position"] - found["velocity"] * found["age"][:, None]
        offset = start - np.outer(2 / 24 - found["age"], (24, 0, 0))
        assert np.abs(offset).max() < 0.12
        np.testing.assert_allclose(
            found["velocity"] - (24, 0, 0), np.cross((0, 0, 2), offset), atol=0.01
        )

    def test_a_deforming_source_emits_from_where_it_is_and_passes_that_on(self):
        mesh = grid_mesh(2)
        settings = {"source": "faces", "rate": 500, "inherit_velocity": 1, **WEIGHTLESS}
        found = Rig(mesh=mesh, bend=lambda t: mesh[0] + (0, 0, 3 * t), **settings).run(12).read()
        np.testing.assert_allclose(found["position"][:, 2], 1.5, atol=1e-4)
        np.testing.assert_allclose(found["velocity"], [(0, 0, 3)] * 250, atol=1e-3)


class TestHow:
    def test_velocity_turns_with_the_source_but_does_not_scale(self):
        velocity = born(1, velocity=(1, 2, 2), matrix=UNEVEN)["velocity"][0]
        expected = pose(turn=(0.4, 1.1, -0.7))[:3, :3] @ (1, 2, -2)
        np.testing.assert_allclose(velocity, expected, atol=1e-3)

    @pytest.mark.parametrize("aim", [(0, 0, 2), (0, 0, -2), (1.2, -1.6, 0)])
    @pytest.mark.parametrize("spread", [0.3, np.pi])
    def test_spread_fills_a_cone_evenly(self, aim, spread):
        velocity = born(velocity=aim, spread=spread)["velocity"].astype(float)
        np.testing.assert_allclose(np.linalg.norm(velocity, axis=1), 2, atol=1e-3)
        assert is_even(velocity @ aim / 4, np.cos(spread), 1)
        assert np.linalg.norm(np.cross(velocity.mean(axis=0), aim)) < 0.05

    def test_normal_speed_points_out_of_a_sheared_and_mirrored_mesh(self):
        matrix = np.diag([1, 3, 1, 1]) @ UNEVEN
        found = born(500, source="faces", mesh=cube_mesh(), matrix=matrix, normal_speed=2)
        own = local(matrix, found["position"])
        normals = (np.sign(own) * (np.abs(own) > 1 - 1e-5)) @ np.linalg.inv(matrix[:3, :3])
        expected = 2 * normals / np.linalg.norm(normals, axis=1, keepdims=True)
        np.testing.assert_allclose(found["velocity"], expected, atol=1e-3)

    def test_inherited_velocity_includes_spin(self):
        def spin(t):
            return pose((0, 0, 4 * t), (0, 0, 20 * t))

        mesh = np.array([(1.5, 0, 0)], "f4"), np.zeros((0, 3), "i4")
        rig = Rig(
            mesh=mesh, matrix=spin, source="vertices", rate=960, inherit_velocity=0.5, **WEIGHTLESS
        )
        angle = 20 * (np.arange(160) + 0.5) / 960
        expected = np.column_stack([-15 * np.sin(angle), 15 * np.cos(angle), 2 + 0 * angle])
        np.testing.assert_allclose(rig.run(4).read()["velocity"], expected, atol=0.02)

    def test_randomness_is_even_and_independent(self):
        random = {f"{name}_random": 0.5 for name in ("lifetime", "radius", "velocity", "mass")}
        random |= {"normal_speed_random": 0.5, "inherit_random": 0.5}
        source = {"source": "faces", "mesh": grid_mesh(), "matrix": lambda t: pose((0, t, 0))}
        speeds = {"velocity": (1, 0, 0), "inherit_velocity": 1, "normal_speed": 1}
        rig = Rig(burst=20_000, lifetime=1, radius=1, **source, **speeds, **random)
        found, mass = rig.read(), rig.solver.state()["particles"][layout.MASS]
        series = [found["lifetime"], found["radius"], mass, *found["velocity"].T]
        assert all(is_even(values, 0.5, 1.5) for values in series)
        assert np.abs(np.corrcoef(series) - np.eye(6)).max() < 0.03


class TestChildren:
    def test_a_burst_at_the_position_and_time_of_death(self):
        children = {"death_burst": 400, "child_speed": 2, "child_inherit": 0.5, "child_size": 0.25}
        rig = Rig(burst=1, velocity=(4, 0, 0), lifetime=0.3, radius=1, **children, **WEIGHTLESS)
        found = rig.run(12).read()
        assert (found["generation"].tolist(), set(found["radius"])) == ([1] * 400, {0.25})
        offsets = found["position"] - (4 * 0.3 + 2 * 0.2, 0, 0)
        np.testing.assert_allclose(np.linalg.norm(offsets, axis=1), 0.4, atol=1e-4)
        assert len(rig.run(20).read()["id"]) == 0

    def test_generations_follow_each_other_even_within_a_step(self):
        rig = Rig(burst=2, lifetime=0.01, death_burst=3, child_lifetime=0.012, generations=3)
        assert rig.run(1).read()["generation"].tolist() == [3] * 54

    def test_children_do_not_depend_on_the_steps(self):
        def cloud(**steps):
            chain = {"death_burst": 5, "generations": 2, "child_lifetime": 0.3, "trail_rate": 20}
            rig = Rig(rate=20, lifetime=0.2, integrator="rk4", **chain, **steps)
            return np.sort(rig.run(rig.job.fps).read()["position"], axis=0)

        np.testing.assert_allclose(cloud(fps=24), cloud(fps=60, substeps=3), atol=3e-3)

    @pytest.mark.parametrize("kill", [False, True])
    def test_a_hit_splashes_off_the_surface(self, kill):
        floor = [Collider("plane", pose(scale=9), restitution=0, kill=kill)]
        splash = {"hit_burst": 300, "hit_speed": 2, "child_speed": 1, "child_inherit": 0}
        start, velocity = [(0, 0, 0.5), (3, 0, 0.1)], [(0, 0, -5), (0, 0, -1)]
        found = Rig.of(start, velocity, floor, **splash, **WEIGHTLESS).run(12).read()
        position = found["position"][found["generation"] == 1]
        assert (len(position), len(found["id"])) == (300, 300 if kill else 302)
        assert position[:, 2].min() > 0
        np.testing.assert_allclose(np.linalg.norm(position, axis=1), 0.4, atol=1e-3)

    def test_children_of_a_spinning_container_stay_in_it(self):
        def spin(t):
            return pose(turn=np.array([6, 8, 3]) * t)

        drum = [Collider("box", spin, container=True)]
        brood = {"hit_burst": 2, "death_burst": 2, "child_speed": 9, "trail_rate": 10}
        rig = Rig(drum, rate=300, lifetime=0.4, normal_speed=9, **brood)
        for position in rig.frames(24):
            assert np.abs(local(spin(rig.seconds), position)).max() < 1
        assert len(position) > 3000

    def test_a_trail_lies_evenly_along_the_path(self):
        trail = {"trail_rate": 200, "trail_lifetime": 0.25, "trail_speed": 0}
        found = Rig(burst=1, velocity=(10, 0, 0), **trail, **WEIGHTLESS).run(12).read()
        shed = found["position"][found["trail"], 0]
        assert len(shed) == 50
        np.testing.assert_allclose(np.diff(shed), 0.05, atol=1e-4)

    @pytest.mark.parametrize("height", [0, 0.3])
    def test_a_trail_goes_on_through_slides_and_bounces(self, height):
        floor, trail = (
            [Collider("plane", pose(scale=9), 0.8)],
            {"trail_rate": 200, "trail_lifetime": 9},
        )
        found = Rig.of((0, 0, height), (2, 0, 0), floor, **trail).run(24).read()
        assert found["trail"].sum() == 200
        assert found["position"][:, 2].min() > 0

    def test_a_chain_that_outgrows_memory_is_stopped(self, monkeypatch):
        monkeypatch.setattr(resources, "available_memory", lambda: 10**6)
        with pytest.raises(ProcAnimError, match=r"chain of emitters ran away.*Lower generations"):
            Rig(burst=1, lifetime=0.1, death_burst=9, child_lifetime=0.1, generations=8).run(24)


def test_flight_counts_from_the_last_bounce():
    floor = [Collider("plane", pose(scale=9))]
    found = Rig.of([(0, 0, 1), (20, 0, 1)], (0, 0, -5), floor, **WEIGHTLESS).run(12).read()
    assert (found["flight"] <= (0.3, 0.5)).all()
    np.testing.assert_allclose(found["flight"], (0.3, 0.5), rtol=1 / 15)


def test_millions_move_in_their_wider_blocks_as_others_do(monkeypatch):
    def bounced():
        ground = Collider("plane", pose((0, 0, -0.1)), endless=True)
        return Rig([ground], burst=70_000, normal_speed=3.0).run(3).exact()

    wanted = bounced()
    monkeypatch.setattr(solver, "_MANY", 1000)
    found = bounced()
    assert -0.1 <= wanted.positions[:, 2].min() < -0.05
    assert (found.positions == wanted.positions).all()
    assert (found.velocities == wanted.velocities).all()
