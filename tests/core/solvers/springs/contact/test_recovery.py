"""What has crossed, or is about to be pinched, gets clear."""

import numpy as np
import pytest

from procanim_addon.core.compute import pool
from procanim_addon.core.solvers.springs.contact import redressing
from support.contact_rig import ADDED, Group, crossings, placed, tube
from support.emitter_rig import WEIGHTLESS, Collider, ball_mesh, cube_mesh, pose, transformed
from support.springs_rig import Rig, sheet, together

FLOATING = ADDED | WEIGHTLESS


def limb(radius=0.1, length=1.0):
    """Return a capsule about the X axis."""
    points, triangles = ball_mesh(400)
    points = points[:, [2, 0, 1]] * radius
    points[:, 0] += np.sign(points[:, 0]) * (length / 2 - radius)
    return points.astype(np.float32), triangles


def with_a_hole(points, triangles):
    return points, np.delete(triangles, points[triangles, 0].mean(axis=1).argmax(), axis=0)


def inside_out(points, triangles):
    return points, triangles[:, ::-1]


def half_flipped(points, triangles):
    flipped = np.random.default_rng(0).random(len(triangles)) < 0.5
    return points, np.where(flipped[:, None], triangles[:, ::-1], triangles)


def with_a_part_inside(points, triangles):
    """The inner part's surface is the nearest to the sleeve, and no way out."""
    return np.vstack([points, points * np.float32([0.9, 0.75, 0.75])]), np.vstack(
        [triangles, triangles + len(points)]
    )


@pytest.mark.parametrize("spoil", [with_a_hole, inside_out, half_flipped, with_a_part_inside])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_sleeve_gets_out_of_an_untidy_limb(spoil, mirror):
    sleeve = placed(tube(0.11, 0.3), pose((0, 0, -0.03)))
    rig = Rig(sleeve, [Collider(spoil(*limb()), pose(scale=(mirror, 1, 1)))], **ADDED)
    assert np.linalg.norm(rig.position[:, 1:], axis=1).min() < 0.085
    assert np.linalg.norm(rig.run(12).position[:, 1:], axis=1).min() > 0.097


def test_what_starts_wholly_inside_comes_out():
    rig = Rig(sheet(6, 0.2, 0.9), [Collider(cube_mesh(), pose())], **ADDED)
    np.testing.assert_allclose(rig.run(30).position[:, 2], 1, atol=0.01)


def test_a_container_brings_in_what_pokes_out_and_keeps_it():
    cloth = placed(sheet(12, 1.0), pose((0.55, 0, 0)))
    points = Rig(cloth, [Collider(cube_mesh(), pose(), container=True)], **ADDED).run(36).position
    assert np.abs(points).max() < 1
    assert np.median(points[:, 2]) < -0.9


@pytest.mark.parametrize(
    "height",
    [lambda x, y: 0.03 - 0.07 * np.exp(-(x * x + y * y) / 0.02), lambda x, y: 0.03 + 0.2 * x],
    ids=["a bump", "a hem"],
)
def test_the_smaller_part_of_a_sheet_comes_back_through_another(height):
    lower, upper = sheet(25, 0.6), sheet(22, 0.5)
    upper.points[:, 2] = height(*upper.points[:, :2].T)
    both = together(lower, upper)
    assert crossings((both.points, both.triangles)) > 50
    points = Rig(both, **FLOATING).run(12).position
    assert crossings((points, both.triangles)) == 0
    assert points[625:, 2].mean() > points[:625, 2].mean()


@pytest.mark.one_bpy
def test_a_knotted_heap_comes_undone_when_it_is_lifted():
    cloth, floor = sheet(28, 0.55), [Collider("plane", pose(scale=9))]
    cloth.points[:, 2] = 0.02 * np.sin(17 * cloth.points[:, 0] + 20 * cloth.points[:, 1] ** 2)
    hung, through_itself = pose((0, 0, 0.35), (1.45, 0.2, 0)), {"self_collision": False}
    heap = Rig(cloth, floor, matrix=hung, **ADDED | through_itself).run(24).position
    shift = heap[-1] - transformed(hung, cloth.points[-1])

    def lifted(seconds):
        return pose(np.add(shift, (0, 0, np.clip(seconds - 0.5, 0, 1.1)))) @ hung

    rig = Rig(cloth, floor, matrix=lifted, pins=[len(heap) - 1], **ADDED)
    member = rig.solver.members[0]
    member.state.positions[member.body.mesh.point_of_vertex, :3] = heap - member.body.origin
    knotted = crossings((heap, cloth.triangles))
    assert knotted > 300
    points = rig.run(60).position
    assert crossings((points, cloth.triangles)) < knotted / 5
    assert np.ptp(points[:, 2]) > 0.5


def closing_jaws():
    """Return a sheet between two balls, and their mesh, in which they pass 2 cm into each other."""
    points, triangles = ball_mesh(400)

    def jaws(seconds):
        apart = (0, 0, 0.13 - 0.04 * np.sin(np.pi * min(seconds, 1)))
        return np.vstack([points * 0.1 + apart, points * 0.1 - apart])

    mesh = jaws(0).astype(np.float32), np.vstack([triangles, triangles + len(points)])
    return sheet(24, 0.5), Collider(mesh, pose(), bend=jaws)


def test_a_pinch_makes_no_spike_and_lets_go():
    cloth, jaws = closing_jaws()
    rig = Rig(cloth, [jaws], pins=np.abs(cloth.points[:, 0]) > 0.249, **ADDED)
    frames = rig.frames(28)
    counts = [
        crossings((points, cloth.triangles), (jaws.bend(frame / 24), jaws.shape[1]))
        for frame, points in enumerate(frames, 1)
    ]
    assert counts[11] > 0
    assert counts[-4:] == [0] * 4
    assert max(cloth.strains(points).max() for points in frames) < 1


def crouching(seconds_to_crouch):
    """Return a skirt, and a hip and a thigh that swings up through the skirt's waistband."""
    upright = pose(turn=(0, np.pi / 2, 0))
    skirt = placed(tube(0.14, 0.4, 56, 23), pose((0, 0, -0.1)) @ upright)
    skirt.points[:, :2] *= 1.14 - 1.4 * skirt.points[:, 2:]
    (hip, hip_faces), (thigh, thigh_faces) = limb(0.12, 0.6), limb(0.075, 0.6)
    hip = transformed(pose((0, 0, 0.2)) @ upright, hip)

    def body(seconds):
        rise = np.clip((seconds - 0.2) / seconds_to_crouch, 0, 1)
        swing = pose((0.03, 0, -0.03), (0, np.pi / 2 - 1.95 * rise * rise * (3 - 2 * rise), 0))
        return np.vstack([hip, transformed(swing @ pose((0.22, 0, 0)), thigh)])

    mesh = body(0).astype(np.float32), np.vstack([hip_faces, thigh_faces + len(hip)])
    return skirt, Collider(mesh, pose(), bend=body)


@pytest.mark.one_bpy
@pytest.mark.parametrize("seconds", [0.4, 1.2])
def test_a_thigh_that_buries_a_waistband_traps_no_fold(seconds):
    skirt, wearer = crouching(seconds)
    pins, frames = skirt.points[:, 2] > 0.075, round(24 * seconds) + 8
    *earlier, points = Rig(skirt, [wearer], pins=pins, **ADDED).frames(frames)
    body = wearer.bend(frames / 24), wearer.shape[1]
    beside_pins = skirt.points[skirt.triangles, 2].max(axis=1) > 0.055
    assert crossings((points, skirt.triangles[beside_pins]), body) > 10
    assert crossings((points, skirt.triangles[~beside_pins]), body) == 0
    assert max(skirt.strains(each).max() for each in earlier) < 0.7


@pytest.mark.parametrize("floor", ["plane", (sheet(4, 2).points, sheet(4, 2).triangles)])
def test_rugs_that_are_modelled_in_the_floor_stay_on_it(floor):
    rugs = [Rig(placed(sheet(n, n / 8), pose((0, 0, -1e-6))), **ADDED) for n in (7, 11)]
    small, large = Group(rugs, [Collider(floor, pose())]).run(6).positions
    assert 0 < large[:, 2].min() < large[:, 2].max() < small[:, 2].min() < 0.02


def test_cloth_slides_off_a_limb_that_is_right_through_it():
    skirt = placed(tube(0.25, 0.6, 40, 16), pose(turn=(0, np.pi / 2, 0)))
    leg = Collider(limb(0.06, 0.5), pose((0.2, 0, -0.12), (0, 0.5, 0)))
    solid = transformed(leg.matrix, leg.shape[0]), leg.shape[1]
    assert crossings((skirt.points, skirt.triangles), solid) > 20
    points = Rig(skirt, [leg], pins=skirt.points[:, 2] > 0.29, **ADDED).run(30).position
    assert crossings((points, skirt.triangles), solid) == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("skinned", [True, False])
def test_a_skinned_sleeve_that_is_knocked_through_its_arm_is_put_back(skinned, seed):
    sleeve = tube(0.16, 1.2, along=30)
    arm = Collider(limb(0.1, 6), pose())
    bend = (lambda _: sleeve.points) if skinned else None
    rig = Rig(sleeve, [arm], bend=bend, **FLOATING | {"drag": 1, "seed": seed})
    member = rig.solver.members[0]
    # Across the arm, which then goes in at one side of it and out at the other.
    member.state.positions[: member.body.count, :2] = member.body.mesh.points[:, 1::-1] * (1, -1)
    points = rig.run(36).position
    worn = np.linalg.norm(points - sleeve.points, axis=1).max() < 0.15
    assert worn == skinned


@pytest.mark.one_bpy
def test_its_layers_are_put_back_with_it_but_not_an_animated_tent_round_it(monkeypatch):
    monkeypatch.setattr(redressing, "_PATIENCE", 0.03)
    sleeve, tent = tube(0.16, 1.2, along=30), tube(1.5, 2, 60, 14)
    cuff = placed(tube(0.2, 0.3), pose((0.7, 0, 0)))
    shapes, settings = (sleeve, cuff, tent), FLOATING | {"drag": 1}
    rigs = [Rig(each, bend=lambda _, points=each.points: points, **settings) for each in shapes]
    group = Group(rigs, [Collider(limb(0.1, 6), pose())])
    knocked, *others = group.solver.members
    knocked.state.positions[: len(sleeve.points), :2] = sleeve.points[:, 1::-1] * (1, -1)
    for member in others:
        member.state.positions[: member.body.count, 0] += 0.5
    moved = zip(group.run(24).positions, shapes, strict=True)
    distances = [np.linalg.norm(now - shape.points, axis=1).max() for now, shape in moved]
    assert distances == pytest.approx([0, 0, 0.5], abs=0.15)


def test_a_tangle_gives_the_same_bits_on_any_threads_and_after_a_checkpoint(monkeypatch):
    cloth, jaws = closing_jaws()
    both = together(cloth, placed(sheet(40, 0.45), pose((0, 0, 0.005), (0.05, 0, 0.3))))
    whole = Rig(both, [jaws], **FLOATING).run(9)
    assert whole.solver.members[0].crossed.any()
    saved = whole.solver.state()

    monkeypatch.setattr(pool, "THREADS", 5)
    resumed = Rig(both, [jaws], **FLOATING)
    resumed.solver.restore(saved)
    resumed.frame = whole.frame
    np.testing.assert_array_equal(resumed.frames(3), whole.frames(3))
