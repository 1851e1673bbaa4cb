"""Guides that carry a groom, and the grid that gives hair volume and friction."""

import tracemalloc

import numpy as np
import pytest

from procanim_addon.core.solvers.springs.mesh import weld
from procanim_addon.core.solvers.springs.strands.hair_grid import HairGrid
from support.emitter_rig import Collider, ball_mesh, pose, transformed
from support.grooms import HEAD_RADIUS, bends, bob, segment_lengths
from support.springs_rig import KIND, Rig, chain, together

HAIR = {"topology": "strands", "mass": 0.1, "drag": 0.15, "friction": 0.3, "substeps": 80}
HAIR |= {"thickness": 0.002, "self_collision": False}
FULL = {"hair_volume": 1, "hair_friction": 0.3}


def hair(strands, colliders=(), **settings):
    firmness = {"stiffness": 1000 / len(strands), "damping": 1 / len(strands)}
    return Rig(together(*map(chain, strands)), colliders, **HAIR | firmness | settings)


def turning(t):
    return pose((0.1 * min(t, 0.5), 0, 0), np.array([1, 0, 7]) * min(t, 0.5))


def test_guides_carry_the_rest_as_simulating_it_all_would():
    strands = bob(400, 9)
    every, some = (hair(strands, matrix=turning, hold=0.6, guides=n) for n in (0, 80))
    assert (len(every.solver.constants()["springs"]), len(some.solver.constants()["springs"])) == (
        400 * 8,
        80 * 8,
    )
    np.testing.assert_allclose(some.position, strands.reshape(-1, 3), atol=1e-6)
    wanted, found = (rig.run(8).position.reshape(strands.shape) for rig in (every, some))
    rigid = transformed(turning(8 / 24), strands)
    error, motion = (np.linalg.norm(wanted - x, axis=2).mean() for x in (found, rigid))
    assert motion > 0.005
    assert error < 0.2 * motion
    np.testing.assert_allclose(found[:, 0], rigid[:, 0], atol=1e-6)
    np.testing.assert_allclose(segment_lengths(found), segment_lengths(strands), rtol=1e-3)
    slip = np.linalg.norm(some.velocity - every.velocity, axis=1).mean()
    assert slip < 0.2 * np.linalg.norm(every.velocity, axis=1).mean()


def test_hairs_of_any_length_and_number_of_points_are_carried():
    line = np.linspace((0, 0, 0), (0.2, 0, 0), 40)
    ends = [40, 40, 21, 2, 1, 40, 30, 40]
    strands = [line[:end] + np.array([0, 0.002 * i, 0]) for i, end in enumerate(ends)]
    strands[5][3] = strands[5][2]
    rig = hair(strands, hold=0.6, guides=2, drag=3).run(24)
    now = np.split(rig.position, np.cumsum(ends)[:-1])
    for before, after in zip(strands, now, strict=True):
        np.testing.assert_allclose(after[0], before[0], atol=1e-6)
        np.testing.assert_allclose(segment_lengths(after), segment_lengths(before), atol=1e-6)
    assert now[0][-1, 2] < -0.05
    # Its guide has 11 rods, whose corners must not show.
    assert bends(now[0]).max() < 7


def test_a_restored_groom_shows_and_goes_on_as_an_unbroken_one():
    unbroken, other = (hair(bob(60), matrix=turning, guides=20, **FULL) for _ in range(2))
    other.solver.restore(unbroken.run(3).solver.state())
    other.frame = 3
    assert np.array_equal(other.position, unbroken.position)
    assert np.array_equal(other.run(2).position, unbroken.run(2).position)


@pytest.mark.parametrize("guides", [0, 10])
def test_roots_twist_with_a_skinned_head(guides):
    strands = bob(30)
    upward = np.array([0, 0, 0.01])  # So that a turn about Z moves no root edge's direction.
    strands = np.concatenate([strands[:, :1] - upward, strands], axis=1)

    def skinned(t):
        return transformed(pose(turn=(0, 0, 5 * min(t, 0.5))), strands.reshape(-1, 3))

    rig = hair(strands, bend=skinned, hold=1.5, gravity=(0, 0, 0), drag=2, guides=guides)
    np.testing.assert_allclose(rig.run(30).position, skinned(1), atol=0.003)


def test_soft_hair_keeps_its_volume_and_does_not_kink():
    def shaken(t, scale=1):
        phase = np.pi * np.clip(t - 0.5, 0, 1)
        turn = np.array([0.5 * np.sin(2 * phase), 0, 1.1 * np.sin(4 * phase)]) * np.sin(phase)
        return pose(turn=turn, scale=scale)

    strands, head = bob(200), [Collider("sphere", lambda t: shaken(t, HEAD_RADIUS))]
    heights, kinks = [], []
    for settings in ({}, FULL):
        rig = hair(strands, head, matrix=shaken, hold=0.1, **settings)
        frames = rig.frames(38).reshape(-1, *strands.shape)[:, :, 2:]
        heights.append(np.linalg.norm(frames[11], axis=2)[strands[:, 2:, 2] > 0].mean())
        kinks.append(np.count_nonzero(bends(frames) > 60))  # The sharpest one is down to chance.
    flat, full = np.array(heights) - HEAD_RADIUS
    modelled = np.linalg.norm(strands[:, 2:], axis=2)[strands[:, 2:, 2] > 0].mean() - HEAD_RADIUS
    assert flat < 0.3 * modelled < 0.75 * modelled < full < modelled
    assert kinks[1] < 20 < 80 < kinks[0]


def test_a_scalp_does_not_stand_its_hair_on_end():
    strands, head = bob(100), [Collider(ball_mesh(600), pose(scale=HEAD_RADIUS))]
    now = hair(strands, head, hold=0.5, **FULL).run(12).position.reshape(strands.shape)
    rise = np.linalg.norm(now[:, 1], axis=1) - np.linalg.norm(strands[:, 1], axis=1)
    assert rise.max() < 0.001


def test_volume_does_not_hold_up_hair_that_sticks_out():
    roots = bob(100)[:, :1]
    strands = roots * np.linspace(1, 3, 10)[:, None]
    tips = hair(strands, hold=0.2, **FULL).run(16).position.reshape(strands.shape)[:, -1]
    assert np.median(tips[:, 2] - roots[:, 0, 2]) < -0.12


def test_nor_hair_without_roots():
    rig = hair(bob(30), pin_roots=False, drag=0, **FULL).run(6)
    np.testing.assert_allclose(rig.velocity[:, 2], -9.81 / 4, rtol=0.01)


def test_hair_keeps_as_much_lift_on_a_head_that_travels_and_has_turned():
    def lift(speed, turn):
        def head(t, scale=1):
            return pose((speed * t, 0, 0), (0, 0, turn * min(t, 0.5)), scale)

        strands, ball = bob(100), [Collider("sphere", lambda t: head(t, HEAD_RADIUS))]
        rig = hair(strands, ball, matrix=head, hold=0.2, drag=0, velocity=(speed, 0, 0), **FULL)
        now = transformed(np.linalg.inv(head(1)), rig.run(24).position).reshape(strands.shape)
        return np.linalg.norm(now[strands[..., 2] > 0], axis=1).mean() - HEAD_RADIUS

    assert lift(1, 3) == pytest.approx(lift(0, 0), rel=0.1)


class TestGrid:
    @pytest.fixture
    def grid(self):
        shape = together(*map(chain, bob(150)))
        mesh = weld(shape.points, shape.edges.astype("i4"), np.zeros((0, 3), "i4"), False)
        masses = np.random.default_rng(1).uniform(1, 3, len(mesh.points))
        return HairGrid(mesh, masses), mesh.points, masses

    def test_hair_that_only_travels_feels_nothing(self, grid):
        grid, points, _ = grid
        velocities = np.tile([3.0, -1, 2], (len(points), 1))
        found = grid.accelerations(points + 7.3, velocities, FULL, 1 / 96)
        assert np.abs(found).max() < 0.01

    def test_friction_keeps_momentum_and_takes_energy(self, grid):
        grid, points, masses = grid
        before = np.random.default_rng(0).normal(0, 0.1, points.shape)
        change = grid.accelerations(points, before, FULL | {"hair_volume": 0}, 0.01) * 0.01
        # Each point takes the mean of what lies round it, which keeps momentum only nearly.
        assert np.abs(masses @ change).max() < 0.01 * masses @ np.abs(change[:, 0])
        kept = masses @ np.sum((before + change) ** 2, axis=1) / (masses @ np.sum(before**2, 1))
        assert kept == pytest.approx(np.exp(-2 * 30 * 0.01), abs=0.06)

    def test_pressure_pushes_packed_hair_apart_and_lets_spread_hair_be(self, grid):
        grid, points, masses = grid
        packed, spread = (
            grid.accelerations(points * scale, 0 * points, FULL, 1 / 96) for scale in (0.8, 1.5)
        )
        assert np.average(np.sum(packed * points, axis=1), weights=masses) > 0.3
        assert np.abs(spread).mean() < 0.01 * np.abs(packed).mean()


def test_the_memory_foreseen_for_a_guided_groom_is_about_what_it_takes():
    hair(bob(100), guides=20).run(1).solver.outputs()  # Loading the kernels takes memory too.
    groom = together(*map(chain, bob(8000)))
    tracemalloc.start()
    try:
        rig = Rig(groom, **HAIR | {"guides": 100})
        rig.run(1).solver.outputs()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < KIND.needs(rig.job, 1)[0] < 3 * peak
