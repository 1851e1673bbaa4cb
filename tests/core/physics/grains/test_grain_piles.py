"""What grains do in bulk: piles, deep beds, an hourglass, and wet sand."""

import functools

import numpy as np
import pytest

from support.emitter_rig import Collider, Rig, hull, pose
from support.grain_rig import (
    RADIUS,
    angle_of_repose,
    bin_of,
    block,
    floor,
    placed,
    speeds,
    worst_overlap,
)

SAND = {"collide": True, "radius": RADIUS, "radius_random": 0.15}


@functools.cache
def poured_angle(fps=24, **settings):
    grains = SAND | settings
    pour = {"rate": 2000.0, "duration": 3, "velocity": (0, 0, -0.5), "matrix": pose((0, 0, 0.4))}
    return angle_of_repose(Rig([floor()], fps=fps, **grains, **pour).run(4 * fps).exact().positions)


def test_poured_sand_stands_at_its_angle_of_repose():
    assert 28 < poured_angle() < 38


@pytest.mark.exhaustive
def test_the_angle_follows_the_friction_and_not_the_frame_rate():
    assert poured_angle(60) == pytest.approx(poured_angle(), abs=3)
    assert poured_angle(friction=0.1) + 3 < poured_angle(friction=0.25) < poured_angle() - 3
    assert poured_angle(friction=1.0, rolling_friction=0.5) > poured_angle() + 3


@pytest.mark.parametrize("friction", [0, 0.5])
def test_a_pile_100_deep_neither_sinks_nor_shivers(friction):
    """Without friction the walls bear none of the weight, and a few loose grains glide on."""
    positions, radii = block((5, 5, 190))
    rig = placed(positions, colliders=[bin_of(0.0585, 6)], radii=radii, friction=friction)
    rig.run(120)
    rested = rig.exact().positions
    assert rested[:, 2].max() > 100 * 2 * RADIUS
    assert worst_overlap(rig) < 0.05
    moved, share = (
        np.abs(rig.run(6).exact().positions - rested).max(axis=1),
        100 if friction else 99,
    )
    assert np.percentile(moved, share) < 0.01 * RADIUS
    assert np.percentile(speeds(rig), share) < 1e-3


def hopper(neck=0.075, width=0.17):
    """Return an open tube on a funnel, whose hole is at the origin."""
    angles = np.arange(24) * np.pi / 12
    rings = [(neck, 0), (width, 1.5 * (width - neck)), (width, 3)]
    points = [(r * np.cos(a), r * np.sin(a), z) for r, z in rings for a in angles]
    a = np.arange(48)
    b = a // 24 * 24 + (a + 1) % 24
    return np.float32(points), np.concatenate([[a, b, b + 24], [a, b + 24, a + 24]], axis=1).T


def column():
    angles = np.arange(24) * np.pi / 12
    return hull([(0.9 * np.cos(a), 0.9 * np.sin(a), z) for a in angles for z in (-1, 1)])


def test_an_hourglass_runs_at_a_steady_rate():
    drain = Collider("plane", pose((0, 0, -0.05)), endless=True, kill=True)
    source = {"matrix": pose((0, 0, 0.45), scale=np.array([0.17, 0.17, 0.3])), "source": "volume"}
    rig = Rig([Collider(hopper(), pose()), drain], mesh=column(), fill=True, **source, **SAND)
    left = []
    while len(left) < 20 and (count := len(rig.run(16).exact().positions)) > 1000:
        left.append(count)
        assert np.hypot(*rig.exact().positions[:, :2].T).max() < 0.17
    rates = -np.diff(left)
    assert left[0] > 3 * left[-1]
    assert np.abs(rates / rates.mean() - 1).max() < 0.1


def test_wet_sand_keeps_a_wall_that_dry_sand_does_not():
    def height(cohesion):
        mould = bin_of(0.07)
        mould.matrix = lambda t: pose((0, 0, 1), scale=np.array([0.07 + max(t - 1, 0)] * 2 + [2]))
        positions, radii = block((6, 6, 12))
        rig = placed(positions, colliders=[mould, floor()], radii=radii, cohesion=cohesion)
        before = rig.run(23).exact().positions[:, 2].mean()
        return rig.run(24).exact().positions[:, 2].mean() / before

    assert height(0.3) > 0.9
    assert height(0) < 0.6
