"""New grains get room: packed into a mesh, or spaced out in a stream or a burst."""

import re

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from procanim_addon.core.base.errors import ProcAnimError
from procanim_addon.core.solvers.emitter import layout
from procanim_addon.core.solvers.emitter.extras import ROTATION, SPIN, Rows
from procanim_addon.core.solvers.emitter.packing import tile
from support.emitter_rig import WEIGHTLESS, Collider, Rig, ball_mesh, cube_mesh, local, pose

FILL = {"source": "volume", "fill": True, "mesh": cube_mesh(), "radius": 0.05}
BURST = {"source": "volume", "collide": True, "mesh": cube_mesh(), "radius": 0.1}


def overlaps(frame):
    """Return every overlap, as a share of the two radii."""
    positions, radii = frame["position"].astype(float), frame["radius"]
    a, b = cKDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray").T
    shares = 1 - np.linalg.norm(positions[a] - positions[b], axis=1) / (radii[a] + radii[b])
    return shares[shares > 1e-3]


def solid_volume(frame):
    return 4 / 3 * np.pi * np.sum(frame["radius"].astype(float) ** 3)


@pytest.mark.parametrize("radius_random", [0.2, 1.0])
def test_a_stretched_mirrored_and_far_mesh_is_packed_densely_without_overlap(radius_random):
    matrix = pose((500, -300, 80), (0.3, 0.5, 0.1), (1.5, -0.5, 0.8))
    frame = Rig(matrix=matrix, **FILL, radius_random=radius_random).read()
    assert not len(overlaps(frame))
    assert np.abs(local(matrix, frame["position"])).max() < 1.001
    assert solid_volume(frame) / (8 * 1.5 * 0.5 * 0.8) == pytest.approx(0.61, abs=0.02)
    assert frame["radius"].std() == pytest.approx(0.05 * radius_random / 3**0.5, rel=0.05)


def test_grains_of_one_size_do_not_crystallise():
    packed = tile.relaxed(0, 0.0)
    centres = packed.centres.T
    nearest = cKDTree(centres, boxsize=packed.width).query(centres, 13)[1][:, 1:]
    bonds = (centres[nearest] - centres[:, None] + packed.width / 2) % packed.width
    bonds -= packed.width / 2
    bonds /= np.linalg.norm(bonds, axis=2, keepdims=True)
    # Steinhardt's q6 of each grain's twelve bonds is 0.57 in fcc and 0.48 in hcp.
    cosines = np.einsum("nia,nja->nij", bonds, bonds)
    q6 = np.sqrt(np.polynomial.legendre.legval(cosines, [0] * 6 + [1]).mean(axis=(1, 2)))
    assert q6.mean() < 0.44
    assert np.mean(q6 > 0.55) < 0.03


def test_a_mesh_with_a_hole_and_flipped_faces_is_filled_like_a_sound_one():
    points, triangles = cube_mesh()
    lidless = triangles[~(points[triangles][:, :, 2] == 1).all(axis=1)]
    lidless[::3] = lidless[::3, ::-1]
    sound, broken = (Rig(**FILL | {"mesh": (points, t)}).read() for t in (triangles, lidless))
    assert np.array_equal(sound["position"], broken["position"])


@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_fill_is_clear_of_solids_and_inside_its_container(is_mesh):
    colliders = [
        Collider(ball_mesh() if is_mesh else "sphere", pose((0.4, 0, 0), scale=0.3)),
        Collider(cube_mesh() if is_mesh else "box", pose(scale=0.8), container=True),
        Collider("plane", pose((0, 0, -0.5)), endless=True),
    ]
    frame = Rig(colliders, **FILL, radius_random=0.2).read()
    positions, radii = frame["position"], frame["radius"]
    ball = np.linalg.norm(positions - (0.4, 0, 0), axis=1) - 0.3
    for distance in (ball, 0.8 - np.abs(positions).max(axis=1), positions[:, 2] + 0.5):
        assert -0.005 < (distance - radii).min() < 0.005
    assert not len(overlaps(frame))
    room_for_centres = 1.5 * 1.5 * 1.2 - 4 / 3 * np.pi * 0.35**3
    assert solid_volume(frame) / room_for_centres == pytest.approx(0.61, abs=0.02)


def test_too_many_are_refused_with_exactly_the_number_that_fits():
    with pytest.raises(ProcAnimError, match=r"burst is 5,000, but only .* Lower burst") as refusal:
        Rig(**BURST, burst=5000)
    fits = int(re.search(r"only ([\d,]+) grains", str(refusal.value))[1].replace(",", ""))
    frame = Rig(**BURST, burst=fits).read()
    assert (len(frame["id"]), len(overlaps(frame))) == (fits, 0)
    with pytest.raises(ProcAnimError, match=f"only {fits:,} grains"):
        Rig(**BURST, burst=fits + 1)


def test_a_mesh_inside_a_solid_collider_is_refused():
    with pytest.raises(ProcAnimError, match=r"no grains .* not inside a solid collider"):
        Rig([Collider("box", pose(scale=2))], **FILL)


def test_a_few_tiny_grains_are_spread_over_all_of_a_large_volume():
    positions = Rig(**BURST | {"radius": 1e-6}, burst=4000).read()["position"]
    counts = np.histogramdd(positions, [[-1, 0, 1]] * 3)[0]
    assert counts.sum() == 4000
    assert np.abs(counts - 500).max() < 100


def test_a_point_burst_starts_as_a_ball_that_flies_apart():
    frame = Rig(collide=True, burst=2000, radius=0.01, normal_speed=2.0, **WEIGHTLESS).read()
    distances = np.linalg.norm(frame["position"], axis=1)
    assert not len(overlaps(frame))
    assert distances.max() < 0.01 * (2000 / 0.08) ** (1 / 3)
    assert np.mean(np.sum(frame["position"] * frame["velocity"], axis=1)) > 1.6 * distances.mean()


@pytest.mark.parametrize(("fps", "speed"), [(24, 1.0), (60, 1.0), (24, 0.0)])
def test_a_dense_stream_from_a_point_is_as_wide_as_its_rate_needs(fps, speed):
    stream = {"rate": 6000.0, "radius": 0.01, "radius_random": 0.2, "velocity": (0, 0, -speed)}
    frame = Rig(collide=True, fps=fps, **stream).run(fps // 3).read()
    assert len(frame["id"]) == 2000
    assert np.sum(overlaps(frame) > 0.05) < 20
    # Those born while one falls by its own width must lie side by side.
    side_by_side = 6000 * (np.sqrt(speed**2 + 2 * 9.81 * 0.02) - speed) / 9.81
    cover = side_by_side * 0.01**2 / np.percentile(np.hypot(*frame["position"][:, :2].T), 95) ** 2
    assert 0.2 < cover < 0.9
    assert np.percentile(np.hypot(*frame["velocity"][:, :2].T), 95) < 0.1


def test_a_stream_too_wide_for_its_tube_stays_in_it():
    tube = Collider("cylinder", pose(scale=(0.05, 0.05, 5)), container=True)
    rig = Rig([tube], collide=True, rate=3000.0, radius=0.01, velocity=(0, 0, -1)).run(4)
    positions = rig.read()["position"]
    assert len(positions) == 500
    assert np.hypot(*positions[:, :2].T).max() < 0.05


def test_grains_start_turned_at_random_and_turn_by_their_spin():
    rig = Rig(**BURST | {"radius": 0.001}, burst=2000, **WEIGHTLESS)
    before = Rotation.from_quat(np.roll(rig.read()["rotation"], -1, axis=1))
    assert np.abs(before.as_matrix().mean(axis=0)).max() < 0.05

    state, spins = rig.solver.state(), np.random.default_rng(0).normal(0, 60, (3, 2000))
    state["particles"][Rows(rig.job)[SPIN], :2000] = spins
    rig.solver.restore(state)
    frame = rig.run(5).read()
    order = np.argsort(frame["id"])
    after = Rotation.from_quat(np.roll(frame["rotation"][order], -1, axis=1))
    expected = Rotation.from_rotvec(spins.T * 5 / 24) * before
    angles = np.linalg.norm(spins, axis=0) * 5 / 24
    assert np.all((after * expected.inv()).magnitude() < 2e-4 + 5e-5 * angles)
    assert np.abs(frame["spin"][order] - spins.T).max() < 0.02


def test_the_living_of_several_blocks_are_written_with_their_own_rotations():
    rig = Rig(**BURST | {"radius": 0.001}, burst=40_000, **WEIGHTLESS)
    state = rig.solver.state()
    table = state["particles"][:, :40_000]
    table[layout.LIFETIME, 17_000:35_000:3] = layout.DEAD
    rig.solver.restore(state)
    expected = table[Rows(rig.job)[ROTATION]].T[table[layout.LIFETIME] > 0]
    assert len(expected) == 34_000
    assert np.abs(rig.read()["rotation"] - expected).max() < 1e-4


def test_a_plain_emitter_has_no_extra_rows_or_columns():
    rig = Rig(burst=10)
    assert ROTATION not in Rows(rig.job)
    assert len(rig.solver.state()["particles"]) == layout.PARTICLE_ROWS
    assert rig.solver.outputs()["points"].itemsize == 26


def test_a_late_fill_and_a_stream_beside_a_moving_collider_resume_exactly():
    def rig():
        ball = Collider(ball_mesh(40), lambda t: pose((2 * t - 0.5, 0, 0), scale=0.4))
        return Rig([ball], **FILL | {"radius": 0.12}, collide=True, delay=0.11, rate=500.0)

    whole, resumed = rig().run(2), rig()
    resumed.solver.restore(whole.solver.state())
    resumed.frame = whole.frame
    ends = [each.run(4).solver.outputs()["points"] for each in (whole, resumed)]
    assert len(ends[0]) > 500
    assert ends[0].tobytes() == ends[1].tobytes()
