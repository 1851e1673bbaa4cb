"""A flock on a ground."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.physics.gas_wind.shock import Shock
from procanim_addon.core.physics.ground import layout
from procanim_addon.core.solvers.flock import builds
from procanim_addon.core.solvers.flock.herd.open_ground import OpenGround
from support.emitter_rig import Collider, pose
from support.flock_rig import Rig, assert_resumes, body_axes
from support.wind_rig import Blown

#: It walks at 1.5 m/s and gallops at 7.
HORSE = builds.Build(2.4, 0.6, 2.0, 3.0, [1.5, 3.5], [1.0, 0.5])


def hills(x, y):
    return 0.6 * np.sin(0.5 * x + 1) + 0.5 * np.sin(0.45 * y)


def mesh(height, half=30, cells=120):
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1)] * 2, indexing="ij")
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack(
        [first + np.array([0, cells + 1, 1]), first + np.array([1, cells + 1, cells + 2])]
    )
    return np.stack([x, y, height(x, y) + 0 * x], axis=-1).reshape(-1, 3), triangles


def herd(leader=None, height=lambda x, y: 0, half=30, models=(HORSE,), **settings):
    static = layout.arrays(*mesh(height, half)) | builds.arrays(list(models))
    return Rig(leader, static=static, **{"count": 16} | settings)


def spines(frames):
    """Return points along each horse's spine, round which it is 0.3 m thick."""
    forward = body_axes(frames["rotation"])[0][..., None, :]
    return frames["position"][..., None, :] + forward * np.linspace(-0.9, 0.9, 13)[:, None]


def closest(frames):
    points = spines(frames)[::3, ..., :2]
    owners = np.repeat(np.arange(points.shape[1]), points.shape[2])
    apart = pdist(owners[:, None]) > 0
    return min(pdist(each.reshape(-1, 2))[apart].min() for each in points)


def test_it_runs_over_hills_clear_of_itself_and_stands_where_the_leader_stops():
    frames = herd(lambda t: (min(5 * t, 18), 0, 9), hills).columns(240)
    x, y, z = frames["position"].T
    assert np.abs(z - hills(x, y)).max() < 0.06
    assert closest(frames) > 0.55
    assert np.hypot(x[:, -1].mean() - 18, y[:, -1].mean()) < 6  # It takes 4 m to pull up.
    assert (frames["pose_row"][48] == 2 * builds.ROWS_A_GAIT).mean() > 0.7
    assert not frames["pose_row"][-24:].any()
    assert not np.ptp(frames["position"][-24:], axis=0).any()
    assert np.diff(frames["cycles"][-24:], axis=0) == pytest.approx(1 / 24 / 3, 1e-3)


def test_a_body_pitches_with_the_slope_and_its_strides_add_up_to_the_way_along_it():
    frames = herd(
        lambda t: (1.5 * t, 0, 0), lambda x, y: 0.4 * x + 0.2 * y, count=1, spawn_radius=0
    ).columns(96)
    forward, _, up = body_axes(frames["rotation"][24:, 0])
    assert np.abs(forward @ (-0.4, -0.2, 1)).max() < 0.01
    assert 0.85 < up[:, 2].min() < 0.95
    way = np.linalg.norm(np.diff(frames["position"][24:, 0], axis=0), axis=1).sum()
    assert (frames["pose_row"][24:] == builds.ROWS_A_GAIT).all()
    assert np.ptp(frames["cycles"][24:]) * 1.5 == pytest.approx(way, 0.005)


def test_it_wheels_as_one_after_a_leader_that_doubles_back():
    frames = herd(
        lambda t: (10 * np.sin(0.6 * t), 4 * np.sin(1.2 * t), 0), half=90, count=200
    ).columns(240)
    forward = body_axes(frames["rotation"])[0]
    assert np.linalg.norm(forward.mean(axis=1), axis=-1).min() > 0.8
    assert np.linalg.norm(frames["velocity"], axis=-1).mean() > 3


@pytest.mark.parametrize("barrier", ["edge", "up", "down", "bounds", "wall"])
def test_it_stops_at(barrier):
    rise = {"up": 3, "down": -3}.get(barrier, 0)
    frames = herd(
        lambda t: (min(8 * t, 30), 0, 0),
        lambda x, y: rise * np.clip(x - 15, 0, 0.5) * 2,
        half=15 if barrier == "edge" else 30,
        bounds=[(-15, -15, -1), (15, 15, 1)] if barrier == "bounds" else None,
        colliders=[Collider("box", pose((16, 0, 0), scale=(1, 50, 3)))] * (barrier == "wall"),
        count=8,
    ).columns(260)
    assert 13 < spines(frames)[..., 0].max() < 15
    assert np.abs(frames["position"][..., 2]).max() < 0.05
    assert closest(frames) > 0.5
    assert (frames["pose_row"][-1] == 0).mean() > 0.7


def test_it_comes_away_from_an_edge_when_the_leader_does():
    frames = herd(lambda t: (np.interp(t, (0, 4, 8, 14), (0, 40, 40, -10)), 0, 0), half=22, count=8)
    x = frames.columns(480)["position"][..., 0].mean(axis=1)
    assert x[192] > 17
    assert x[-1] < -3


def test_open_ground_reaches_nearly_to_an_edge_or_a_cliff_and_never_past():
    static = layout.arrays(*mesh(lambda x, y: hills(x, y) + 8 * np.clip(x - 10, 0, 0.5)))
    x, y, _ = (places := np.random.default_rng(0).uniform(-30, (10, 30, 0), (2000, 3))).T
    short = np.min([x + 30, 10 - x, 30 - np.abs(y)], axis=0) - OpenGround(static, 0.7).round(places)
    assert 0 < short.min() < short.max() < 0.5


@pytest.mark.parametrize("count", [1, 30])
def test_it_turns_round_in_a_corner_and_leaves_it(count):
    rig = herd(
        lambda t: (*[np.interp(t, (0, 5, 12, 19), (0, 35, 35, -12))] * 2, 0), half=22, count=count
    )
    frames = rig.columns(21 * 24)
    diagonal = frames["position"][..., :2].mean(axis=-1)
    assert diagonal[12 * 24].max() > 20
    assert diagonal[-1].mean() < 3
    assert diagonal[-1].max() < 15
    assert np.abs(spines(frames)[..., :2]).max() < 22
    assert count == 1 or closest({name: each[::4] for name, each in frames.items()}) > 0.45


def test_it_climbs_stairs():
    frames = herd(lambda t: (3 * t, 0, 0), lambda x, y: np.clip(x - 6, 0, 6) // 1 * 0.3, count=4)
    assert frames.columns(170)["position"][-1, :, 2] == pytest.approx(1.8)


def test_it_goes_round_a_collider_though_the_ground_is_one_too():
    colliders = [
        Collider("cylinder", pose((12, 0, 0), scale=(2, 2, 4))),
        Collider(mesh(hills), pose()),
    ]
    frames = herd(lambda t: (min(4 * t, 24), 0, 0), hills, colliders=colliders).columns(220)
    assert np.linalg.norm(spines(frames)[..., :2] - (12, 0), axis=-1).min() > 2.15
    assert frames["position"][-1, :, 0].min() > 14


def test_none_starts_in_a_collider_and_a_moving_one_pushes():
    plough = Collider("box", lambda t: pose((2 * t, 0, 0), scale=(2, 3, 3)))
    x, y, _ = herd(colliders=[plough], count=24).columns(48)["position"].T
    assert (np.maximum(np.abs(x - np.arange(49) / 12) - 2, np.abs(y) - 3) > 0.2).all()


def test_without_a_leader_it_keeps_going_at_min_speed_and_turns_at_the_edge():
    frames = herd(half=20, min_speed=3.0, count=6).columns(360)
    assert np.abs(frames["position"]).max() < 20
    assert np.linalg.norm(frames["velocity"][-72:], axis=-1).mean() > 2


@pytest.mark.parametrize("cause", ["predator", "blast"])
def test_a_standing_herd_bolts_from_a(cause, tmp_path):
    wolf = (lambda t: (-7, 0, 0 if t > 0.5 else 99)) if cause == "predator" else None
    rig = herd(lambda t: (0, 0, 0), predator=wolf, fear_radius=16.0, count=8)
    if cause == "blast":
        Blown(
            rig, tmp_path, lambda *_: (0, 0, 0), last=96, shocks=[Shock(12, -7, 0, 0, 2, 40, 0.2)]
        )
    frames = rig.columns(84)
    assert not frames["velocity"][10].any()
    before, after = np.linalg.norm(frames["position"][[0, -1]] - (-7, 0, 0), axis=-1)
    assert (after - before).mean() > 2
    assert not frames["position"][..., 2].any()


def test_each_variant_goes_by_its_own_gaits():
    foal = builds.Build(1.2, 0.3, 1.0, 0.0, [0.5], [0.5])
    frames = herd(lambda t: (5 * t, 0, 0), models=(HORSE, foal), count=2).columns(24)
    speed, variant = np.linalg.norm(frames["velocity"][-1], axis=1), frames["variant"][-1]
    assert frames["cadence"][-1] == pytest.approx(speed / np.array([3.5, 0.5])[variant], 0.01)


def test_a_checkpoint_holds_it_all():
    rock = [Collider("sphere", pose((8, 0, 0), scale=2))]
    assert_resumes(
        lambda: herd(lambda t: (5 * t, t * t, 0), hills, colliders=rock, trail=1.0), 20, 20
    )


def test_a_ground_that_is_too_steep_or_too_small_is_refused():
    with pytest.raises(InputError, match=r"no ground under the herd .* raise max_slope"):
        herd(height=lambda x, y: 2 * x)
    with pytest.raises(InputError, match=r"room for about \d+ animals .* count is 40"):
        herd(half=5, count=40)
