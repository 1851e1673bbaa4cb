"""Grains against each other: the search, the contact law, sleep and repeatability."""

import numpy as np
import pytest

from procanim_addon.core.compute import pool
from procanim_addon.core.physics.grains import pairs, stepper
from procanim_addon.core.physics.grains.layout import BATCH_ROWS, FIRST, LAST_LEVEL, SECOND
from procanim_addon.core.solvers.emitter import extras, layout
from support.emitter_rig import WEIGHTLESS, Collider, Rig, ball_mesh, pose
from support.grain_rig import (
    RADIUS,
    G,
    bin_of,
    block,
    floor,
    placed,
    row_of,
    speeds,
    worst_overlap,
)


def mixed_cloud(count, side):
    """Return positions, velocities and radii, of which three are eight times the rest."""
    rng = np.random.default_rng(1)
    radii = RADIUS * np.r_[8, 8, 8, rng.uniform(0.6, 1.4, count - 3)]
    return rng.uniform(0, side, (count, 3)), rng.normal(0, 0.3, (count, 3)), radii


@pytest.mark.parametrize("count", [5, 200, 2500])
def test_the_pairs_are_those_of_brute_force(count, monkeypatch):
    seen, find = [], pairs.find

    def spy(grains, *args):
        found = find(grains, *args)
        rows = np.concatenate([np.arange(first, first + n) for first, _, n, _ in found.regions])
        leaves = grains.leaves.reshape(-1, 20, 16).transpose(1, 0, 2).reshape(20, -1)
        seen.append((leaves[:8, :count].astype(float), found.firsts[rows], found.seconds[rows]))
        return found

    monkeypatch.setattr(pairs, "find", spy)
    positions, velocities, radii = mixed_cloud(count, 0.022 * count ** (1 / 3))
    placed(positions, velocities, radii=radii).run(1)
    (*start, radius), (*end, margin) = np.split(seen[0][0], 2)
    a, b = np.triu_indices(count, 1)
    offset = np.array([axis[a] - axis[b] for axis in start])
    path = np.array([axis[a] - axis[b] for axis in end]) - offset
    when = np.clip(-(offset * path).sum(0) / (path * path).sum(0), 0, 1)
    room = np.linalg.norm(offset + path * when, axis=0) - radius[a] - radius[b]
    room -= np.maximum(margin[a], margin[b])
    listed = seen[0][1].astype(int) * count + seen[0][2]
    assert len(set(listed)) == len(listed) > count
    assert set((a * count + b)[room < -1e-6]) <= set(listed) <= set((a * count + b)[room < 1e-6])


def test_each_pair_is_solved_once_and_no_two_threads_share_a_grain(monkeypatch):
    seen, make = [], stepper.Grains._make_batches

    def spy(self, grains, found, step):
        schedule, packed = make(self, grains, found, step)
        rows = np.concatenate([np.arange(first, first + n) for first, _, n, _ in found.regions])
        ends = packed.view(np.int32).reshape(-1, BATCH_ROWS, 16)[:, FIRST : SECOND + 1].copy()
        bounds = schedule.firsts[:-1, None] + schedule.starts[:, ::2]
        seen.append((found.firsts[rows], found.seconds[rows], ends, bounds))
        return schedule, packed

    monkeypatch.setattr(stepper.Grains, "_make_batches", spy)
    positions, velocities, radii = mixed_cloud(6000, 0.4)
    positions[0] = 0.2  # A stone among many blocks.
    placed(positions, velocities, radii=radii).run(1)
    firsts, seconds, ends, bounds = seen[0]
    real = ends[:, 0] != ends[:, 1]
    solved = zip(ends[:, 0][real], ends[:, 1][real], strict=True)
    assert sorted(solved) == sorted(zip(firsts, seconds, strict=True))
    for level in range(LAST_LEVEL):
        owned = np.concatenate([np.unique(ends[a:b]) for a, b in bounds[:, level : level + 2]])
        assert len(owned) == len(set(owned)) > 0
    assert (bounds[:, -1] > bounds[:, -2]).sum() > 1
    small = real & (np.bincount(np.r_[firsts, seconds])[ends] < 60).all(axis=1)
    for batch, lanes in zip(ends, small, strict=True):
        assert len(np.unique(batch[:, lanes])) == 2 * lanes.sum()


@pytest.mark.parametrize("cohesion", [0, 0.5])
def test_contacts_conserve_momentum_and_add_no_energy(cohesion):
    positions, radii = block((9, 9, 9), spacing=0.03)
    positions, radii = np.vstack([positions, (0.25, 0, 0.15)]), np.r_[radii, 0.08]
    velocities = np.cross((0, 1, 2), positions) - 4 * (positions - (0, 0, 0.15))
    rig = placed(positions, velocities, radii=radii, cohesion=cohesion, **WEIGHTLESS)

    def totals():
        (positions, velocities), spins = rig.exact(), row_of(rig, extras.SPIN)
        own = 0.4 * radii[:, None] ** 2 * spins
        energy = (velocities**2).sum(1) + (own * spins).sum(1)
        return [
            radii**3 @ each for each in (velocities, np.cross(positions, velocities) + own, energy)
        ]

    before, after = totals(), rig.run(12) and totals()
    assert np.allclose(after[0], before[0], rtol=0, atol=1e-5 * np.linalg.norm(before[0]))
    assert np.allclose(after[1], before[1], rtol=0, atol=0.01 * np.linalg.norm(before[1]))
    assert after[2] < 0.8 * before[2]


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_head_on_hit_follows_newton(restitution):
    positions, velocities = [(0, 0, 0), (0.1, 0, 0)], [(2, 0, 0), (0, 0, 0)]
    rig = placed(positions, velocities, radii=[0.01, 0.02], restitution=restitution, **WEIGHTLESS)
    wanted = np.array([1 - 8 * restitution, 1 + restitution]) * 2 / 9
    assert np.allclose(rig.run(3).exact().velocities[:, 0], wanted, atol=1e-3)


def test_overlapping_births_part_without_gaining_speed():
    positions = np.random.default_rng(0).normal(0, 0.01, (300, 3))
    positions[:100] = 0
    rig = placed(positions, **WEIGHTLESS).run(36)
    assert worst_overlap(rig) < 0.035
    assert speeds(rig).max() == 0
    assert np.linalg.norm(rig.exact().positions, axis=1).max() < 0.13


@pytest.mark.parametrize(("weights", "holds"), [(8, True), (12, False)])
def test_a_bond_holds_its_stated_weight(weights, holds):
    """The lower grain hangs from one that sticks to a ceiling, as if it were half of a pair."""
    ceiling = Collider("box", pose((0, 0, 1)), stick=True)
    gravity = lambda t: (0, 0, G if t < 0.2 else -2 * weights * G)  # noqa: E731
    rig = placed(
        [(0, 0, -0.011), (0, 0, -0.04)], colliders=[ceiling], cohesion=0.1, gravity=gravity
    )
    assert (rig.run(12).exact().positions[1, 2] > -0.032) == holds


def test_a_big_grain_rests_on_small_ones():
    positions, radii = block((9, 9, 5))
    positions, radii = np.vstack([positions, (0, 0, 0.2)]), np.r_[radii, 0.07]
    rig = placed(positions, colliders=[bin_of(0.105)], radii=radii).run(48)
    assert rig.exact().positions[-1, 2] > 0.07 + 3 * RADIUS
    assert speeds(rig).max() < 1e-3
    assert worst_overlap(rig) < 0.05


@pytest.mark.parametrize("cause", ["death", "wind", "trapdoor", "hit", "friction"])
def test_a_sleeping_heap_wakes(cause):
    def after(late, early):
        return lambda t: late if t > 2 else early

    positions, radii = block((5, 5, 6))
    ground, settings = floor(restitution=0), {}
    if cause == "wind":
        settings = {"drag": 2.0, "wind": after((10, 0, 0), (0, 0, 0))}
    elif cause == "trapdoor":
        ground.matrix = lambda t: pose((0, 0, -max(t - 2, 0)))
    elif cause == "friction":
        settings = {"friction": after(0.0, 0.5)}
    elif cause == "hit":
        positions, radii = np.vstack([positions, (0, 0, 0.5 * G * 2.05**2)]), np.r_[radii, 0.03]
    rig = placed(positions, colliders=[ground], radii=radii, **settings).run(44)
    rested = rig.exact().positions[:150]
    assert np.array_equal(rig.run(2).exact().positions[:150], rested)
    assert not row_of(rig, extras.SPIN).any()
    kept = np.ones(150, bool)
    if cause == "death":
        state, kept = rig.solver.state(), rested[:, 2] > 0.015
        state["particles"][layout.LIFETIME, np.flatnonzero(~kept)] = layout.DEAD
        rig.solver.restore(state)
    moved = rig.run(10).exact().positions[: kept.sum()] - rested[kept]
    assert np.median(np.linalg.norm(moved, axis=1)) > 0.5 * RADIUS


def test_results_are_the_same_on_any_threads_and_after_resuming(monkeypatch):
    def pouring():
        bowl = Collider(ball_mesh(), pose(scale=0.3), container=True)
        paddle = Collider("box", lambda t: pose((t - 0.3, 0, -0.2), scale=0.04))
        grains = {"collide": True, "radius": RADIUS, "radius_random": 0.3, "cohesion": 0.05}
        return Rig([bowl, paddle], rate=8000.0, lifetime=0.35, velocity=(0, 0, -2), **grains)

    whole = pouring().run(6)
    halfway = whole.solver.state()
    wanted = whole.run(5).solver.state()
    monkeypatch.setattr(pool, "THREADS", 3)
    resumed = pouring()
    resumed.solver.restore(halfway)
    resumed.frame = 6
    found = resumed.run(5).solver.state()
    assert len(wanted["grains.pair_counts"]) > 2048
    assert [name for name in wanted if wanted[name].tobytes() != found[name].tobytes()] == []
