"""Feet on hills and stairs, on two legs and four."""

import functools

import numpy as np
import pytest

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters import contacts, generated, planar, preparation, quaternions
from procanim_addon.core.characters.footing import planting, soles, terrain
from procanim_addon.core.characters.generated import horse
from support.ground_rig import above, hills, knee_jerk, stairs, under
from support.motion_rig import FPS, slide

GROUNDS = {
    "hills": hills,
    "sideways": lambda x, y: 0.4 * y + 0 * x,
    "up": stairs(tread=0.4),
    "down": lambda x, y: -stairs(tread=0.4)(x, y),
    "askew": lambda x, y: stairs(tread=0.3)(0.8 * x + 0.6 * y, y),
}
on_any_legs = pytest.mark.parametrize("figure", [generated, horse], ids=["two", "four"])


@functools.cache
def walk(figure):
    """Return a skeleton, and the root, rotations and contacts of a few strides along X."""
    skeleton = figure.figure()
    clip = next(clip for clip in figure.clips(FPS) if clip.name == "walk")
    clip = preparation.looped(skeleton, clip, 50, FPS)
    way = clip.root[-1] - clip.root[0]
    turn, rotations = -np.arctan2(way[1], way[0]), clip.rotations.copy()
    rotations[:, 0] = quaternions.product(quaternions.yaw(turn), rotations[:, 0])
    root = planar.rotate_z(clip.root - clip.root[0] * (1, 1, 0), turn)
    return skeleton, root, rotations, contacts.planted(skeleton, clip, FPS)


def slip(skeleton, root, rotations, planted):
    """Return the mean speed, in any direction, of the stillest point of each planted sole."""
    moves = np.linalg.norm(np.diff(soles.posed(skeleton.pose(root, rotations)), axis=0), axis=-1)
    return moves.min(axis=-1)[planted[1:] & planted[:-1]].mean() * FPS


@on_any_legs
@pytest.mark.parametrize("name", GROUNDS)
def test_feet_keep_to_the_ground(figure, name):
    (skeleton, *level, planted), ground = walk(figure), GROUNDS[name]
    moved = terrain.follow(skeleton, *level, planted, under(ground), FPS)
    gaps = above(ground, skeleton, *moved).min(axis=-1)
    before = above(lambda x, y: 0, skeleton, *level).min(axis=-1)
    assert np.abs(gaps - before)[planted[:-1]].max() < 0.02
    assert above(ground, skeleton, *moved, between=4).min() > min(before.min(), 0) - 0.01
    assert slip(skeleton, *moved, planted) < slip(skeleton, *level, planted) + 0.005
    assert knee_jerk(skeleton, *moved) < knee_jerk(skeleton, *level) + 0.3


@on_any_legs
def test_a_level_ground_only_raises_it(figure):
    skeleton, root, rotations, planted = walk(figure)
    moved = terrain.follow(skeleton, root, rotations, planted, under(lambda x, y: 0 * x + 3), FPS)
    joints = [0, *(bone for leg in skeleton.legs for bone in leg[:3])]
    change = (skeleton.pose(*moved).heads - skeleton.pose(root, rotations).heads)[:, joints]
    assert np.abs(change - (0, 0, 3)).max() < 2e-3


@on_any_legs
def test_on_a_ramp_the_feet_tilt_and_only_an_animal_pitches(figure):
    skeleton, root, rotations, planted = walk(figure)
    moved = terrain.follow(skeleton, root, rotations, planted, under(lambda x, y: 0.3 * x), FPS)
    now, before = (skeleton.pose(*each).orientations for each in (moved, (root, rotations)))
    turns = quaternions.angle_between(now, before)
    assert np.allclose(turns[:, [leg.foot for leg in skeleton.legs]], np.arctan(0.3), atol=1e-3)
    assert np.median(turns[:, 0]) == (
        pytest.approx(0.3, abs=0.1) if figure is horse else pytest.approx(0)
    )


def test_a_planted_hoof_that_lifts_a_little_goes_straight_up_on_a_slope():
    skeleton, root, rotations, planted = walk(horse)
    bobbing = root + np.outer(1 + np.sin(np.arange(len(root)) / 2), (0, 0, 0.015))
    slope = under(lambda x, y: 0.4 * y)
    moved = [terrain.follow(skeleton, r, rotations, planted, slope, FPS) for r in (bobbing, root)]
    balls = [skeleton.pose(*each).soles()[:, :, 1, 1] for each in moved]
    sideways = np.diff(balls[0] - balls[1], axis=0)[planted[1:] & planted[:-1]]
    assert np.median(np.abs(sideways)) * FPS < 0.01


@on_any_legs
def test_locking_stops_a_drift(figure):
    skeleton, root, rotations, planted = walk(figure)
    drifting = root + np.outer(np.arange(len(root)), (0.1, 0.1, 0)) / FPS
    assert slide(skeleton, drifting, rotations, planted) > 0.1
    assert (
        slide(skeleton, *planting.lock(skeleton, drifting, rotations, planted, FPS), planted) < 0.02
    )


def test_it_steps_over_a_gap_and_passes_a_railing():
    skeleton, *level, planted = walk(generated)

    def ground(x, y):
        return np.where(np.abs(x - 3) < 0.15, np.nan, 0) + 2 * (y > 0.16)

    points = soles.posed(
        skeleton.pose(*terrain.follow(skeleton, *level, planted, under(ground), FPS))
    )
    assert np.abs(points[:, :, soles.ARCH, 0][planted] - 3).min() > 0.14
    assert points[..., 2].max() < 0.4


@pytest.mark.parametrize("frames", [1, 2, 5])
@pytest.mark.parametrize("down", [True, False])
def test_a_few_frames(frames, down):
    skeleton, root, rotations, _ = walk(generated)
    level, planted = (root[:frames], rotations[:frames]), np.full((frames, 2), down)
    moved = terrain.follow(skeleton, *level, planted, under(hills), FPS)
    assert np.allclose(moved[0][:, 2] - root[:frames, 2], hills(0, 0), atol=0.15)


@pytest.mark.parametrize(
    ("beyond", "message"),
    [(np.nan, "no ground under its foot"), (2, "rises by 2.00 m"), (-3, "drops by 3.00 m")],
)
def test_nowhere_to_stand_is_refused_with_the_place(beyond, message):
    ground = under(lambda x, y: np.where(x < 3, 0, beyond))
    with pytest.raises(
        InputError, match=rf"{message} at X 1[34]\.\d\d m, Y -?0\.\d\d m.* frame 1\d\d"
    ):
        terrain.follow(*walk(generated), ground, FPS, first_frame=101, origin=np.array([10, 0, 0]))
