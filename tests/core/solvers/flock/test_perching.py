"""Birds that land on a perch."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from procanim_addon.core.base.errors import InputError
from procanim_addon.core.physics.gas_wind.shock import Shock
from procanim_addon.core.physics.ground import layout as ground
from procanim_addon.core.solvers.flock import builds
from procanim_addon.core.solvers.flock.perching.layout import PERCH, WIRES
from support.emitter_rig import Collider, cube_mesh, grid_mesh, pose, transformed
from support.flock_rig import Rig, assert_resumes, body_axes
from support.wind_rig import Blown

#: Its roof is 6 m wide, at Z -2.
HOUSE = pose((0, 0, -5), scale=3)


def placed(mesh, matrix):
    return ground.arrays(transformed(matrix, mesh[0]), mesh[1], PERCH)


def birds(faces=None, wires=(), height=2, **settings):
    static = {WIRES: np.reshape(wires, (-1, 2, 3)).astype(float)}
    static |= placed(cube_mesh(), HOUSE) if faces is None else faces
    static |= builds.arrays([builds.Build(0.3, 0.1, 0.2)])
    plain = {"count": 40, "min_speed": 3.0, "spawn_radius": 1.5}
    return Rig(lambda t: (6 * np.cos(t), 6 * np.sin(t), height), static=static, **plain | settings)


def test_they_land_one_by_one_slowing_and_flaring_and_stand_upright_and_apart():
    frames = birds(landing=lambda t: float(t > 0.2)).columns(190)
    down, position = frames["perched"].sum(axis=1), frames["position"]
    assert (down[0], down[-1]) == (0, 40)
    assert np.diff(down.astype(int)).max() <= 4
    assert position[-1, :, 2] == pytest.approx(-2, abs=1e-4)
    assert pdist(position[-1]).min() >= 0.85 * 0.3 - 1e-4
    forward, _, up = body_axes(frames["rotation"])
    assert up[-1, :, 2].min() > 0.999
    assert (frames["pose_row"][-1] == builds.PERCHED_ROW).all()
    assert not np.ptp(position[-6:], axis=0).any()
    touch, each = frames["perched"].argmax(axis=0), np.arange(40)
    assert np.linalg.norm(frames["velocity"][touch - 1, each], axis=1).max() < 1
    assert forward[touch - 4, each, 2].min() > 0.4
    assert (frames["pose_row"][touch - 2, each] == builds.FLARE_ROW).all()
    # No jumps: the cached velocity is what moves them.
    mean = (frames["velocity"][1:] + frames["velocity"][:-1]) / 2
    assert np.linalg.norm(np.diff(position, axis=0) - mean / 24, axis=-1).max() < 0.12


def test_landing_is_the_share_that_is_down_from_the_first_frame_on():
    frames = birds(landing=lambda t: 0.75 if t < 0.5 else 0.25).columns(60)
    assert frames["perched"].sum(axis=1)[[0, 10, -1]].tolist() == [30, 30, 10]
    assert frames["position"][-1, frames["perched"][-1] == 0, 2].min() > -1.5


@pytest.mark.parametrize("cause", ["predator", "blast"])
def test_they_go_up_and_settle_again_after_a(cause, tmp_path):
    hawk = (lambda t: (0, 0, -0.5 if 0.5 < t < 1 else 99)) if cause == "predator" else None
    rig = birds(predator=hawk, count=20)
    if cause == "blast":
        Blown(rig, tmp_path, lambda *_: (0, 0, 0), shocks=[Shock(12, 0, 0, 1, 2, 40, 0.2)])
    frames = rig.columns(380)
    assert frames["perched"].sum(axis=1)[[10, 30, -1]].tolist() == [20, 0, 20]
    over = (np.abs(frames["position"][:24, :, :2]) < 3).all(axis=-1)
    assert frames["position"][:24, :, 2][over].min() > -2.001  # Though it drives them down.


def test_they_stand_across_a_wire_and_the_rest_keep_flying():
    frames = birds({}, [(-2, 1, 0), (2, 1, 0)], landing=lambda t: float(t > 0)).columns(200)
    down = frames["perched"][-1] > 0
    assert 9 <= down.sum() == frames["has_room"][0].sum() <= 16
    assert np.abs(frames["position"][-1, down, 1:] - (1, 0)).max() < 1e-5
    assert np.abs(body_axes(frames["rotation"][-1, down])[0][:, 1]).min() > 0.99
    assert np.linalg.norm(frames["velocity"][-1, ~down], axis=1).min() > 2.9


@pytest.mark.parametrize("colliders", [[], [Collider("box", HOUSE)]])
def test_from_below_they_go_round_the_walls_and_over_the_eaves(colliders):
    rig = birds(height=-5, colliders=colliders, landing=lambda t: float(t > 3))
    frames = rig.columns(300)
    assert frames["position"][72, :, 2].mean() < -3
    assert np.abs(frames["position"] - (0, 0, -5)).max(axis=-1).min() > 2.999
    assert frames["perched"][-1].all()


def test_they_keep_out_of_a_house_without_a_floor_as_they_land_in_its_yard_and_leave():
    (points, triangles), (yard, halves) = cube_mesh(), grid_mesh()
    shell = triangles[points[triangles, 2].max(axis=1) > 0]
    points = np.vstack([transformed(HOUSE, points), yard * 5 + (0, 0, -8)])
    faces = ground.arrays(points, np.vstack([shell, halves + 8]), PERCH)
    frames = birds(faces, height=-6, count=80, landing=lambda t: float(2 < t < 14)).columns(370)
    assert (
        np.abs(frames["position"][..., :2])
        .max(axis=-1)[np.abs(frames["position"][..., 2] + 5.01) < 3]
        .min()
        > 3
    )
    assert (frames["position"][330, :, 2] < -7.99).sum() > 30
    assert frames["perched"][330].mean() > 0.95
    assert not frames["perched"][-1].any()


def test_no_spot_is_inside_a_collider_and_a_perch_without_any_is_refused():
    yard = placed(grid_mesh(), pose((0, 0, -3), scale=5))
    frames = birds(yard, colliders=[Collider("box", HOUSE)]).columns(0)
    assert np.abs(frames["position"][0, :, :2]).max(axis=1).min() > 3
    with pytest.raises(InputError, match="no room for a bird"):
        birds(placed(grid_mesh(), pose(turn=(1.3, 0, 0))))


def test_a_checkpoint_holds_it_all():
    assert_resumes(lambda: birds(landing=lambda t: 0.3 if t < 0.1 or t > 3 else 1), 60, 40)
