"""Where, when and how cloth rips, measured on the solver's outputs."""

import bpy  # noqa: F401 (it provides mathutils)
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from support.emitter_rig import Collider, ball_mesh, pose
from support.tear_rig import Cloth, irregular, pulled, quads

MESHES = pytest.mark.parametrize("mesh", [quads, irregular])


def frames_until_torn(cloth, limit=60):
    while not len(cloth.run(1).solver.outputs()["rips"]):
        assert cloth.frame < limit
    return cloth.frame


def drum(points, faces, speed, **options):
    """Return a square that is pinned all round, with a ball coming down on it."""
    ball = Collider("sphere", lambda t: pose((0.03, 0.05, 0.2 - speed * t), scale=0.15), 0)
    rim = np.abs(points[:, :2]).max(axis=1) > 0.499
    return Cloth(points, faces, pins=rim, colliders=[ball], tear_strain=0.2, **options)


def two_panels(gap):
    """Return two squares of half a metre side by side along X, and the stitches between them."""
    points, faces = quads(9, 0.5)
    shift = (0.25 + gap / 2, 0, 0)
    stitches = np.column_stack([np.arange(8, 81, 9), 81 + np.arange(0, 81, 9)])
    return np.vstack([points - shift, points + shift]), np.vstack([faces, faces + 81]), stitches


def test_cloth_that_cannot_tear_has_no_table_and_stretches():
    cloth = pulled(*quads(9), tear_strain=0).run(24)
    assert set(cloth.solver.outputs()) == {"points"}
    assert np.ptp(cloth.position[:, 0]) == pytest.approx(1.5)


@MESHES
@pytest.mark.parametrize("strain", [0.1, 0.4])
def test_a_pulled_sheet_tears_near_its_strain_in_one_rip_across(mesh, strain):
    cloth = pulled(*mesh(21), speed=strain * 24 / 20, tear_strain=strain, gravity=(0, 0, 0))
    # It would take 20 frames if the strain were even, but the held corners bear more.
    assert 14 <= frames_until_torn(cloth) <= 22
    cloth.run(16)
    assert len(cloth.pieces()) == 2
    assert cloth.rip_lengths() == [pytest.approx(1.1, abs=0.15)]
    assert cloth.worst_strain() < strain / 2


@pytest.mark.parametrize(("count", "fps"), [(11, 24), (41, 24), (21, 60), (21, 12)])
def test_the_time_of_tearing_depends_on_neither_the_mesh_nor_the_frame_rate(count, fps):
    cloth = pulled(*quads(count), speed=0.25, fps=fps, gravity=(0, 0, 0))
    assert frames_until_torn(cloth) / fps == pytest.approx(0.75, abs=0.13)
    assert len(cloth.run(fps // 2).pieces()) == 2


@MESHES
def test_a_violent_jerk_makes_a_few_long_rips_and_no_confetti(mesh):
    cloth = pulled(*mesh(33), speed=5).run(10)
    assert 2 <= len(cloth.pieces()) <= 4
    assert min(cloth.pieces()) >= 16
    lengths = cloth.rip_lengths()
    assert len(lengths) <= 4
    assert lengths[0] >= 1
    assert sum(lengths) < 3.5


@MESHES
def test_a_ball_bursts_through_a_drum_and_leaves_flaps(mesh):
    cloth = drum(*mesh(25), speed=1.5).run(22)
    assert len(cloth.pieces()) <= 2
    assert 0.5 < cloth.rip_lengths()[0] < 3
    assert len(cloth.rip_lengths()) <= 2
    assert cloth.worst_strain() < 0.5


@MESHES
def test_a_rip_follows_a_painted_line(mesh):
    points, faces = mesh(33)
    off_line = np.abs(points[:, 0] - 0.2 - 0.12 * np.sin(6 * points[:, 1]))
    weakness = np.clip(2 - off_line / 0.03, 0, 1)
    cloth = pulled(points, faces, weakness=weakness, tear_strain=1, gravity=(0, 0, 0))
    assert 3 <= frames_until_torn(cloth) <= 6  # At a tenth of the strain.
    cloth.run(12)
    assert len(cloth.pieces()) == 2
    assert np.percentile(off_line[cloth.ripped_edges()], 90) < 0.06


@pytest.mark.parametrize("pins", [list(range(41)), [0, 40]], ids=["border", "corners"])
def test_cotton_bears_its_own_weight_as_it_swings(pins):
    points, faces = quads(41)
    weakness = np.abs(points[:, 1]) < 0.05
    cloth = Cloth(points, faces, pins=pins, weakness=weakness, tear_strain=0.25).run(24)
    assert cloth.rip_lengths() == []


def test_a_weight_tears_a_strip_at_the_load_that_its_stiffness_gives():
    """The top of a hanging strip is stretched by its weight over its stiffness."""
    points, faces = quads(21)
    critical = 0.2 * 1000 / 0.15

    def gravity(seconds):
        return (0, critical * seconds / 2, 0)

    cloth = Cloth(points, faces, pins=list(range(21)), gravity=gravity, tear_strain=0.2)
    assert frames_until_torn(cloth, 80) / 24 == pytest.approx(2, rel=0.3)
    assert np.median(points[cloth.run(6).ripped_edges(), 1]) < -0.3
    assert len(cloth.pieces()) >= 2


def test_a_keyed_strain_holds_the_cloth_until_its_key():
    cloth = pulled(*quads(13), tear_strain=lambda seconds: 0.2 * (seconds > 0.75))
    assert frames_until_torn(cloth) in (19, 20)


def test_rips_only_add_rows_and_keep_the_numbers_of_copies():
    cloth, before = drum(*quads(17), speed=3), None
    for _ in range(12):
        rips = cloth.run(1).solver.outputs()["rips"]
        if before is not None:
            keys = ["vertex", "next", "previous"]
            assert rips[keys][: len(before)].tolist() == before[keys].tolist()
            owners = dict(rips[["torn_vertex", "vertex"]].tolist())
            assert dict(before[["torn_vertex", "vertex"]].tolist()).items() <= owners.items()
        before = rips
    position, faces = cloth.torn()
    assert np.array_equal(np.unique(faces), np.arange(len(position)))
    assert len(position) > 17 * 17 + 8
    # A vertex that keeps its number is where the points' file has it.
    np.testing.assert_array_equal(position[: 17 * 17], cloth.position)


def test_tearing_keeps_the_mass_and_the_momentum():
    points, faces = quads(15)
    options = {"gravity": (0, 0, 0), "air_resistance": False, "stiffness": 50}
    cloth = Cloth(points, faces, spin=(0, 0, 40), velocity=(1, 0, 0), tear_strain=0.1, **options)
    position, torn = cloth.run(12).torn()
    assert len(cloth.pieces()) > 1
    # Each quad is two triangles, which share their first and third corners.
    centre = (position[torn] * np.array([2, 1, 2, 1])[:, None] / 6).sum(axis=1).mean(axis=0)
    np.testing.assert_allclose(centre, (0.5, 0, 0), atol=0.01)


@pytest.mark.parametrize("turned", [False, True])
def test_a_balloon_bursts_and_loses_its_pressure(turned):
    points, faces = ball_mesh(400)
    cloth = Cloth(
        points * 0.3,
        faces[:, ::-1] if turned else faces,
        pressure=lambda seconds: 3000 * seconds,
        gravity=(0, 0, 0),
        tear_strain=0.2,
    )
    frames_until_torn(cloth)
    cloth.run(24)
    assert cloth.rip_lengths()[0] > 0.5
    assert len(cloth.pieces()) <= 6
    assert np.linalg.norm(cloth.velocity, axis=1).max() < 5


@pytest.mark.parametrize("along_seam", [True, False])
def test_a_sewn_garment_tears_along_its_seam_or_across_it(along_seam):
    points, faces, stitches = two_panels(0.1)
    axis = 0 if along_seam else 1
    side = np.sign(points[:, axis]) * (np.abs(points[:, axis]) > 0.999 * points[:, axis].max())

    def bend(seconds):
        moved = points.copy()
        moved[:, 0] -= np.sign(points[:, 0]) * 0.05 * min(seconds / 0.15, 1)
        moved[:, axis] += side * max(seconds - 0.5, 0) * 0.3
        return moved

    weakness = np.isin(np.arange(162), stitches) * 0.7 * along_seam
    options = {"pins": np.abs(side), "bend": bend, "gravity": (0, 0, 0), "tear_strain": 0.2}
    cloth = Cloth(points, faces, weakness, stitches, **options).run(12)

    def gaps():
        return np.linalg.norm(np.subtract(*cloth.position[stitches.T]), axis=1)

    assert gaps().max() == 0
    cloth.run(20)
    assert cloth.worst_strain() < 0.1
    if along_seam:
        assert gaps().min() > 0.1
        assert cloth.pieces() == [64, 64]
    else:
        assert np.count_nonzero(gaps()) <= 1
        assert len(cloth.pieces()) == 4  # Two halves of each of the artist's panels.


def test_a_mirrored_object_tears_alike():
    cloth = pulled(*quads(13), matrix=np.diag([1, -1, 1, 1.0])).run(20)
    assert len(cloth.pieces()) == 2
    assert cloth.worst_strain() < 0.1


def test_a_restored_solver_goes_on_with_the_same_bits():
    """At 25 fps the windows in which strain is averaged do not end with the frames."""

    def make():
        return drum(*quads(17), speed=2, fps=25, self_collision=True)

    unbroken, states = make(), []
    for _ in range(12):
        states.append(unbroken.run(1).solver.state())
    wanted = unbroken.solver.outputs()
    assert len(wanted["rips"])
    for frame in (2, 5, 7):
        resumed = make()
        resumed.solver.restore(states[frame - 1])
        resumed.frame = frame
        outputs = resumed.run(12 - frame).solver.outputs()
        assert all(outputs[name].tobytes() == wanted[name].tobytes() for name in wanted)


def test_a_preview_may_turn_tearing_on_or_off_in_mid_bake():
    whole, torn = pulled(*quads(9), tear_strain=0).run(16), pulled(*quads(9)).run(16)
    for source, strain in ((whole, 0.2), (torn, 0)):
        branch = pulled(*quads(9), tear_strain=strain)
        branch.solver.restore(source.solver.state())
        branch.frame = 16
        assert len(branch.run(8).pieces()) >= 2


def test_the_pieces_of_a_torn_sheet_still_collide_with_each_other():
    """A level sheet is pulled in two, and its hanging halves are then swung into each other."""
    points, faces = quads(13)
    side = np.sign(points[:, 0]) * (np.abs(points[:, 0]) > 0.499)

    def bend(seconds):
        apart = np.interp(seconds, (0, 0.4, 1, 1.6), (0, 0.2, 0.2, -0.47))
        return points + np.outer(side * apart, (1, 0, 0))

    def crossings(self_collision):
        options = {"pins": np.abs(side), "bend": bend, "self_collision": self_collision}
        cloth, count = Cloth(points, faces, tear_strain=0.2, **options).run(30), 0
        assert len(cloth.pieces()) == 2
        for _ in range(10):
            position, torn = cloth.run(2).torn()
            tree = BVHTree.FromPolygons(position.tolist(), torn.tolist())
            count += sum(not set(torn[a]) & set(torn[b]) for a, b in tree.overlap(tree))
        return count

    assert crossings(False) > 20
    assert crossings(True) == 0


def test_a_crossing_is_reported_on_the_frames_where_a_rip_grows():
    points, faces = quads(13)
    post = Collider("box", lambda t: pose((0.46 + 0.5 * t, 0.03, 0), scale=(0.01, 0.01, 0.2)))
    held = np.abs(points[:, 0]) > 0.4

    def bend(seconds):
        return points + np.sign(points) * (0.5 * seconds, 0, 0)

    cloth = Cloth(points, faces, pins=held, bend=bend, colliders=[post], tear_strain=0.2)
    frames = [cloth.run(1).solver.outputs() for _ in range(12)]
    assert len(frames[-1]["rips"])
    assert all("crossed" in frame["points"].dtype.names for frame in frames)
